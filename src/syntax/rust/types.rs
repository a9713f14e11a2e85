//! Rust's types.

use tree_sitter::Node;

use super::Lowering;
use crate::syntax::ir::{Class, Expr, Field, Symbol, TypeRef};
use crate::words::is_listed;

/// These stand for their first type argument.
const TRANSPARENT: &str = "Option Result Box Rc Arc Cow Pin Cell RefCell Mutex RwLock OnceLock OnceCell \
    LazyLock Lazy AsRef Into Borrow MutexGuard";
/// So do these, by which a handler says where a parameter comes from.
const WRAPPERS: &str = "Path Query Form Json State Extension Data ReqData TypedHeader MultipartForm \
    QueryParam PathParam JsonBody FormBody Parameters";
const LISTS: &str = "Vec VecDeque HashSet BTreeSet IndexSet Iterator IntoIterator";
const MAPS: &str = "HashMap BTreeMap IndexMap";

pub(super) fn is_wrapper(name: &str) -> bool {
    is_listed(WRAPPERS, name)
}

impl<'s> Lowering<'_, 's> {
    pub(super) fn type_in(&mut self, node: Node<'_>, field: &'static str) -> Option<TypeRef> {
        let ty = self.b.child(node, field)?;
        self.type_of(ty)
    }

    /// `None` where the type says nothing that the analysis uses.
    pub(super) fn type_of(&mut self, node: Node<'_>) -> Option<TypeRef> {
        if !self.b.enter(node) {
            return None;
        }
        let ty = match self.b.kind(node) {
            "reference_type" | "pointer_type" | "type_binding" => self.type_in(node, "type"),
            "abstract_type" | "dynamic_type" => self.type_in(node, "trait"),
            "bounded_type" | "trait_bounds" => {
                self.b.first(node).and_then(|first| self.type_of(first))
            }
            "array_type" => {
                let element = self.b.child(node, "element");
                Some(self.list_of(node, element))
            }
            "primitive_type"
            | "type_identifier"
            | "scoped_type_identifier"
            | "scoped_identifier"
            | "generic_type" => self.named_type(node),
            _ => None,
        };
        self.b.leave();
        ty
    }

    pub(super) fn type_arguments<'t>(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        let mut arguments = self.b.list_in(node, "type_arguments");
        arguments.retain(|&argument| self.b.kind(argument) != "lifetime");
        arguments
    }

    fn named_type(&mut self, node: Node<'_>) -> Option<TypeRef> {
        let (path, arguments) = (self.segments(node), self.type_arguments(node));
        let name = *path.last()?;
        if let Some((_, bound)) = self.generics.iter().rfind(|(own, _)| *own == path[0]) {
            return bound.clone().filter(|_| path.len() == 1);
        }
        let built_in = match (name, arguments.first().copied()) {
            ("str" | "String" | "char" | "OsStr" | "OsString", _) => "<string>",
            ("bool", _) => "<boolean>",
            _ if self.b.kind(node) == "primitive_type" || name.starts_with("NonZero") => "<number>",
            (_, Some(inner))
                if is_listed(TRANSPARENT, name) || is_wrapper(name) || name.ends_with("Result") =>
            {
                return self.type_of(inner);
            }
            (_, element) if is_listed(LISTS, name) => return Some(self.list_of(node, element)),
            _ if is_listed(MAPS, name) => {
                let values = arguments.get(1).and_then(|&values| self.type_of(values));
                return Some(self.b.named_type(node, "<map>", Vec::from_iter(values)));
            }
            _ => return Some(self.path(node, &path).into()),
        };
        Some(self.b.named_type(node, built_in, Vec::new()))
    }

    /// Bytes carry text, although each is a number.
    fn list_of(&mut self, node: Node<'_>, element: Option<Node<'_>>) -> TypeRef {
        if element.is_some_and(|element| self.b.text(element) == "u8") {
            return self.b.named_type(node, "<string>", Vec::new());
        }
        let element = element.and_then(|element| self.type_of(element));
        self.b.named_type(node, "<list>", Vec::from_iter(element))
    }

    /// The `Json<T>` of a parameter's `Json<T>`, `&Json<T>` or `Option<Json<T>>`.
    pub(super) fn wrapper_in<'t>(&mut self, mut ty: Node<'t>) -> Option<Node<'t>> {
        loop {
            if self.b.kind(ty) == "reference_type" {
                ty = self.b.child(ty, "type")?;
                continue;
            }
            let inner = *self.type_arguments(ty).first()?;
            match *self.segments(ty).last()? {
                "Option" | "Result" | "Valid" | "WithRejection" => ty = inner,
                name => return is_wrapper(name).then_some(ty),
            }
        }
    }

    /// The `(u32, String)` of a wrapper, as a struct whose fields are numbered.
    pub(super) fn tuple_type(&mut self, node: Node<'_>) -> TypeRef {
        let types = self.b.children(node);
        let fields = self.numbered_fields(types);
        let class = self.b.add_class(Class {
            span: node.into(),
            fields,
            ..Class::default()
        });
        self.b.add(node, Expr::Class(class)).into()
    }

    pub(super) fn numbered_fields(&mut self, types: Vec<Node<'_>>) -> Vec<Field> {
        let fields = types.into_iter().enumerate();
        fields
            .map(|(position, ty)| self.field(ty, Symbol::new(&position.to_string()), Some(ty)))
            .collect()
    }

    pub(super) fn field(&mut self, node: Node<'_>, name: Symbol, ty: Option<Node<'_>>) -> Field {
        let ty = ty.and_then(|ty| self.type_of(ty));
        let ty = ty.unwrap_or_else(|| self.b.named_type(node, "<any>", Vec::new()));
        Field {
            name,
            span: node.into(),
            ty: Some(ty),
            ..Field::default()
        }
    }

    /// Runs `lower` with the type parameters of an item known by their first bounds.
    pub(super) fn with_generics<T>(
        &mut self,
        item: Node<'_>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.generics.len();
        let clause = self
            .b
            .children(item)
            .into_iter()
            .find(|child| child.kind() == "where_clause");
        let predicates = clause
            .map(|clause| self.b.children(clause))
            .unwrap_or_default();
        for parameter in self.b.list_in(item, "type_parameters") {
            let name = self.b.text_in(parameter, "name");
            let mut predicates = predicates.iter().copied();
            let bounded = predicates.find(|&predicate| self.b.text_in(predicate, "left") == name);
            let bound = self
                .type_in(parameter, "bounds")
                .or_else(|| self.type_in(bounded?, "bounds"));
            self.generics.push((name, bound));
        }
        let result = lower(self);
        self.generics.truncate(outer);
        result
    }
}

//! Rust's functions, closures and attributes.

use tree_sitter::Node;

use super::Lowering;
use super::statements::Use;
use crate::syntax::ir::{Block, Expr, ExprId, Function, FunctionKind, Param, Span, Stmt};
use crate::words::{ends_with_word, is_listed};

/// Attributes that only speak to the compiler.
const INERT: &str = "allow warn deny expect forbid cfg cfg_attr derive doc inline must_use deprecated \
    track_caller cold instrument";

impl Lowering<'_, '_> {
    /// A method, or one that is static. It sees none of the variables around it.
    pub(super) fn function(&mut self, node: Node<'_>, attributes: &[Node<'_>]) -> Function {
        let outer = (
            std::mem::take(&mut self.blocks),
            std::mem::take(&mut self.exits),
            std::mem::replace(&mut self.is_in_closure, false),
        );
        let function = self.with_generics(node, |this| this.signature_and_body(node));
        (self.blocks, self.exits, self.is_in_closure) = outer;
        let first = self.b.list_in(node, "parameters").first().copied();
        let has_receiver = first.is_some_and(|first| {
            self.b.kind(first) == "self_parameter" || self.b.text_in(first, "pattern") == "self"
        });
        let start = attributes.first().copied().unwrap_or(node);
        Function {
            name: self.b.text_in(node, "name").trim_start_matches("r#").into(),
            kind: if has_receiver {
                FunctionKind::Method
            } else {
                FunctionKind::StaticMethod
            },
            span: Span::from(start).to(node),
            decorators: self.attributes(attributes),
            public: self
                .b
                .first(node)
                .is_some_and(|first| self.b.text(first) == "pub"),
            ..function
        }
    }

    pub(super) fn closure(&mut self, node: Node<'_>) -> ExprId {
        let outer = (
            std::mem::take(&mut self.exits),
            std::mem::replace(&mut self.is_in_closure, true),
        );
        let function = self.signature_and_body(node);
        (self.exits, self.is_in_closure) = outer;
        let function = Function {
            kind: FunctionKind::Lambda,
            span: node.into(),
            ..function
        };
        let id = self.b.add_function(function);
        self.b.add(node, Expr::Lambda(id))
    }

    fn signature_and_body(&mut self, node: Node<'_>) -> Function {
        self.in_block(|this| {
            let (mut params, mut body) = (Vec::new(), Block::new());
            let list = this.b.child(node, "parameters");
            for param in list
                .map(|list| list.children(&mut list.walk()).collect::<Vec<_>>())
                .unwrap_or_default()
            {
                let is_param = param.is_named() && !param.is_extra() || param.kind() == "_";
                params.extend(is_param.then(|| this.param(param, &mut body)).flatten());
            }
            // An `async` block has no field for its code.
            let code = this
                .b
                .child(node, "body")
                .or_else(|| this.b.first(node).filter(|_| list.is_none()));
            let body = code.map(|code| {
                this.statement(code, Use::Return, &mut body);
                body
            });
            Function {
                params,
                body,
                returns: this.type_in(node, "return_type"),
                ..Function::default()
            }
        })
    }

    fn param(&mut self, node: Node<'_>, body: &mut Block) -> Option<Param> {
        let (pattern, written) = match self.b.kind(node) {
            "self_parameter" | "attribute_item" | "variadic_parameter" => return None,
            "parameter" => (self.b.child(node, "pattern")?, self.b.child(node, "type")),
            _ => (node, None),
        };
        let name = match self.b.kind(pattern) {
            "self" => return None,
            "identifier" => self.new_variable(self.b.text(pattern).trim_start_matches("r#")),
            _ => self.b.temporary(),
        };
        let mut param = Param {
            name,
            span: node.into(),
            ..Param::default()
        };
        param.ty = written.and_then(|ty| self.type_of(ty));
        // Strings have no identity, so what is appended to one must be handed back.
        param.by_reference =
            written.is_some_and(|ty| matches!(self.b.text(ty), "&mut String" | "&mut PathBuf"));
        if let Some((inner, ty)) = written.and_then(|ty| self.own_extractor(pattern, ty)) {
            param.decorators.push(self.b.name(pattern, "<extractor>"));
            (param.name, param.ty) = (self.new_variable(self.b.text(inner)), self.type_of(ty));
            return Some(param);
        }
        if let Some(wrapper) = written.and_then(|ty| self.wrapper_in(ty)) {
            let path = self.segments(wrapper);
            param.decorators.push(self.path(wrapper, &path));
            self.wrappers.insert(name);
            let inner = self.type_arguments(wrapper).pop();
            if let Some(tuple) = inner.filter(|&inner| self.b.kind(inner) == "tuple_type") {
                param.ty = Some(self.tuple_type(tuple));
            }
            // `Path(name)` is the parameter `name`.
            if let [_, inner] = self.b.children(pattern)[..]
                && self.b.kind(inner) == "identifier"
            {
                param.name = self.new_variable(self.b.text(inner));
                return Some(param);
            }
        }
        if self.b.kind(pattern) != "identifier" {
            let whole = self.b.name(pattern, name);
            let test = self.pattern(pattern, whole, body);
            body.push(Stmt::Eval(test));
        }
        Some(param)
    }

    /// The `order` and the `Order` of `ValidJson(order): ValidJson<Order>`, where a project has
    /// wrapped its framework's extractor.
    fn own_extractor<'t>(
        &mut self,
        pattern: Node<'t>,
        ty: Node<'t>,
    ) -> Option<(Node<'t>, Node<'t>)> {
        let [name, inner] = self.b.children(pattern)[..] else {
            return None;
        };
        let name = self.b.text(name);
        let is_extractor = self.b.kind(pattern) == "tuple_struct_pattern"
            && self.b.kind(inner) == "identifier"
            && ends_with_word(name, "json form query path")
            && self.wrapper_in(ty).is_none();
        is_extractor
            .then_some(inner)
            .zip(self.type_arguments(ty).pop())
    }

    /// `#[get("/users", data = "<form>")]` is a call.
    pub(super) fn attributes(&mut self, items: &[Node<'_>]) -> Vec<ExprId> {
        let attribute = |&item: &Node<'_>| {
            let node = self.b.first(item)?;
            let name = self.b.first(node)?;
            let path = self.segments(name);
            (!is_listed(INERT, path.last()?)).then_some(())?;
            let callee = self.path(name, &path);
            let Some(tokens) = self.b.child(node, "arguments") else {
                return Some(callee);
            };
            let args = self.macro_arguments(tokens).into();
            Some(self.b.add(
                node,
                Expr::Call {
                    callee,
                    args,
                    new: false,
                },
            ))
        };
        items.iter().filter_map(attribute).collect()
    }
}

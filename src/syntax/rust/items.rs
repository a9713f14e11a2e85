//! Rust's items. A type has the methods of the `impl` blocks in its file; others name it as their receiver.

use tree_sitter::Node;

use super::Lowering;
use super::statements::Use;
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{
    Arg, ArgKind, Block, Class, Expr, ExprId, Field, Function, FunctionKind, Param, ParamKind,
    Span, Stmt, Symbol, VALIDATED,
};

/// A conversion that has one of these admits only some characters.
const CHARACTER_TESTS: [&str; 3] = ["is_match(", "is_ascii_alphanumeric", "is_alphanumeric"];

impl<'s> Lowering<'_, 's> {
    /// The children with their attributes, less those that only tests compile.
    pub(super) fn shipped<'t>(&mut self, parent: Node<'t>) -> Vec<(Node<'t>, Vec<Node<'t>>)> {
        let (mut items, mut attributes) = (Vec::new(), Vec::new());
        for node in self.b.children(parent) {
            if self.b.kind(node) == "attribute_item" {
                attributes.push(node);
                continue;
            }
            let attributes = std::mem::take(&mut attributes);
            let is_for_tests = |&attribute: &Node<'_>| {
                let code = self.b.text(attribute);
                matches!(code, "#[cfg(test)]" | "#[test]" | "#[tokio::test]")
                    || code.starts_with("#[cfg(all(test,")
            };
            if !attributes.iter().any(is_for_tests) {
                items.push((node, attributes));
            }
        }
        items
    }

    pub(super) fn items(&mut self, parent: Node<'_>) {
        if !self.b.enter(parent) {
            return;
        }
        for (node, attributes) in self.shipped(parent) {
            if self.item(node, &attributes).is_none() && self.b.kind(node) != "use_declaration" {
                let mut block = Block::new();
                self.statement(node, Use::Discard, &mut block);
                self.body.extend(block);
            }
        }
        self.b.leave();
    }

    /// `None` for a statement. An item in a block is taken for one of the file's.
    pub(super) fn item(&mut self, node: Node<'_>, attributes: &[Node<'_>]) -> Option<()> {
        match self.b.kind(node) {
            "function_item" => {
                let function = self.function(node, attributes);
                let function = self.b.add_function(Function {
                    kind: FunctionKind::Function,
                    ..function
                });
                self.b.module.top_functions.push(function);
            }
            "macro_definition" => self.macro_definition(node),
            "struct_item" | "union_item" | "enum_item" | "trait_item" | "type_item" => {
                let mut written = attributes.iter().map(|&attribute| self.b.text(attribute));
                if written.any(|code| code.starts_with("#[serde(") && code.contains("try_from")) {
                    self.converted.insert(self.b.symbol_in(node, "name"));
                }
                self.with_generics(node, |this| this.type_item(node))
            }
            "impl_item" => self.with_generics(node, |this| this.impl_item(node)),
            "const_item" | "static_item" => {
                let (name, value) = (self.b.symbol_in(node, "name"), self.optional(node, "value"));
                let ty = self.type_in(node, "type");
                self.body.push(self.b.declare(node, name, ty, value));
            }
            "mod_item" => self
                .b
                .child(node, "body")
                .into_iter()
                .for_each(|body| self.items(body)),
            "ERROR" if self.blocks.is_empty() => self.items(node),
            "foreign_mod_item"
            | "extern_crate_declaration"
            | "inner_attribute_item"
            | "empty_statement"
            | "function_signature_item"
            | "associated_type"
            | "shebang"
            | "label" => {}
            _ => return None,
        }
        Some(())
    }

    fn type_item(&mut self, node: Node<'_>) {
        let name = self.b.symbol_in(node, "name");
        let mut class = Class {
            name,
            span: node.into(),
            ..Class::default()
        };
        let body = self.b.child(node, "body");
        match (self.b.kind(node), body) {
            ("type_item", _) => class.bases.extend(self.type_in(node, "type")),
            ("trait_item", Some(body)) => {
                class.is_interface = true;
                class.bases.extend(self.type_in(node, "bounds"));
                self.members(body, name, true);
            }
            ("enum_item", Some(body)) => {
                let mut variants = self.b.children(body).into_iter();
                class.is_enum = variants.all(|variant| self.b.child(variant, "body").is_none());
            }
            (_, Some(body)) if self.b.kind(body) == "ordered_field_declaration_list" => {
                class.fields = self.numbered_fields(self.b.children_in(body, "type"));
            }
            (_, Some(body)) => {
                for (field, attributes) in self.shipped(body) {
                    let (name, ty) = (self.b.text_in(field, "name"), self.b.child(field, "type"));
                    let field = self.field(field, name.trim_start_matches("r#").into(), ty);
                    let mut checks = attributes;
                    checks.retain(|&attribute| self.b.text(attribute).starts_with("#[valid"));
                    class.fields.push(Field {
                        decorators: self.attributes(&checks),
                        ..field
                    });
                }
            }
            _ => {}
        }
        let this = self.b.add(node, Expr::This);
        if let Some(rendered) = self.rendered(node.into(), &name, this) {
            self.generate(node, name, "render", rendered);
        }
        self.types.push(class);
    }

    /// Renders `value`, if it is a struct of this file that names a template.
    pub(super) fn rendered(&mut self, at: Span, name: &str, value: ExprId) -> Option<ExprId> {
        let template = self.b.string(at, self.names.templates.get(name)?);
        let render = self.b.name(at, "<isolate>");
        Some(self.b.call(at, render, [template, value]))
    }

    /// A method that a trait or a derive supplies.
    fn generate(&mut self, node: Node<'_>, owner: Symbol, name: &str, result: ExprId) {
        let method = self.b.add_function(Function {
            name: name.into(),
            kind: FunctionKind::Method,
            span: Span::empty(node.start_byte() as u32),
            body: Some(vec![Stmt::Return(Some(result))]),
            ..Function::default()
        });
        self.methods.push((owner, method));
    }

    fn impl_item(&mut self, node: Node<'_>) {
        let (Some(ty), Some(body)) = (self.b.child(node, "type"), self.b.child(node, "body"))
        else {
            return;
        };
        let owner = Symbol::new(self.segments(ty).last().copied().unwrap_or_default());
        let implemented = self.b.child(node, "trait");
        if let Some(path) = implemented.map(|name| self.segments(name)) {
            if path.last() == Some(&"Display") {
                let this = self.b.add(node, Expr::This);
                let text = self.b.add(node, Expr::Opaque([this].into()));
                self.generate(node, owner, "to_string", text);
            }
            let code = self.b.text(body);
            match path.last() {
                Some(&"Deserialize") => drop(self.converted.insert(owner)),
                Some(&"TryFrom" | &"FromStr")
                    if CHARACTER_TESTS.iter().any(|test| code.contains(test)) =>
                {
                    self.checked.insert(owner);
                }
                _ => {}
            }
            let base = self.path(implemented.unwrap_or(node), &path);
            self.implemented.push((owner, base.into()));
        }
        self.members(body, owner, implemented.is_some());
    }

    fn members(&mut self, body: Node<'_>, owner: Symbol, are_public: bool) {
        let outer = self.own_type.replace(owner);
        for (node, attributes) in self.shipped(body) {
            match self.b.kind(node) {
                "function_item" | "function_signature_item" => {
                    let mut method = self.function(node, &attributes);
                    method.public |= are_public;
                    let method = self.b.add_function(method);
                    self.methods.push((owner, method));
                }
                "type_item" => {}
                "macro_invocation" => {
                    let code = self.expr(node);
                    self.body.push(Stmt::Eval(code));
                }
                _ => drop(self.item(node, &attributes)),
            }
        }
        self.own_type = outer;
    }

    /// Functions share a name when each is for one platform, or in a module of its own. A call may
    /// then run any of them.
    pub(super) fn join_namesakes(&mut self) {
        let mut functions = self.b.module.top_functions.clone();
        functions.sort_by_key(|&id| self.b.module[id].name);
        let groups: Vec<_> = functions
            .chunk_by(|&one, &other| self.b.module[one].name == self.b.module[other].name)
            .collect();
        for group in groups.into_iter().filter(|group| group.len() > 1) {
            let name = self.b.module[group[0]].name;
            let (span, rest) = (
                Span::empty(self.b.module[group[0]].span.start),
                self.b.temporary(),
            );
            let args = [Arg {
                kind: ArgKind::Spread,
                value: self.b.name(span, rest),
            }];
            let arms = group.iter().map(|&id| {
                let callee = self.b.add(span, Expr::Lambda(id));
                let result = self.b.add(
                    span,
                    Expr::Call {
                        callee,
                        args: args.into(),
                        new: false,
                    },
                );
                (self.b.unknown(span), vec![Stmt::Return(Some(result))])
            });
            let mut arms: Vec<_> = arms.collect();
            let last = arms.pop().map(|(_, body)| body).unwrap_or_default();
            let body = Some(self.b.first_of(span, arms, last));
            let params = vec![Param {
                name: rest,
                kind: ParamKind::Rest,
                span,
                ..Param::default()
            }];
            let any = self.b.add_function(Function {
                name,
                span,
                params,
                body,
                ..Function::default()
            });
            self.b.module.top_functions.push(any);
        }
    }

    pub(super) fn finish_types(&mut self) {
        let mut types = std::mem::take(&mut self.types);
        let positions: rustc_hash::FxHashMap<_, usize> =
            types.iter().map(|class| class.name).zip(0..).collect();
        for (owner, method) in std::mem::take(&mut self.methods) {
            match positions.get(&owner) {
                Some(&position) => types[position].methods.push(method),
                None => self.b.function_mut(method).receiver = Some(owner),
            }
        }
        for (owner, base) in std::mem::take(&mut self.implemented) {
            if let Some(&position) = positions.get(&owner) {
                types[position].bases.push(base);
            }
        }
        for mut class in types {
            if self.converted.contains(&class.name) && self.checked.contains(&class.name) {
                class
                    .decorators
                    .push(self.b.name(Span::empty(class.span.start), VALIDATED));
            }
            let class = self.b.add_class(class);
            self.b.module.top_classes.push(class);
        }
    }
}

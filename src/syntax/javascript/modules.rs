//! A file's top level: imports and exports, as ES modules and as CommonJS write them.

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::Lowering;
use super::classes::PrototypeMethod;
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{
    Block, Entry, Export, Expr, ExprId, FunctionKind, Import, Stmt, Symbol, symbol,
};

impl Lowering<'_, '_> {
    pub(super) fn program(mut self, root: Node<'_>) {
        let mut statements = self.b.children(root);
        let (mut loader, mut returned) = (Vec::new(), None);
        if let Some(wrapped) = self.wrapped_module(&statements) {
            (loader, statements, returned) = (wrapped.loader, wrapped.statements, wrapped.returned);
        }
        let directive = self.server_directive(&statements);
        self.prototype_classes(&mut statements);
        let mut body = Block::new();
        for &statement in &statements {
            self.statement(statement, &mut body);
        }
        body.extend(loader.into_iter().map(|part| Stmt::Eval(self.expr(part))));
        if let Some(node) = returned {
            let value = self.expr(node);
            body.push(Stmt::Eval(self.export_value(node, None, value)));
        }
        body.splice(..0, self.scope.hoisted.drain(..).map(Stmt::Eval));
        self.b.module.body = body;
        self.types(&statements);
        if let Some(directive) = directive {
            self.decorate_exports(directive);
        }
    }

    /// Takes constructors and the methods assigned to their prototypes out of `statements`.
    fn prototype_classes(&mut self, statements: &mut Vec<Node<'_>>) {
        let mut methods: FxHashMap<&str, Vec<PrototypeMethod<'_, '_>>> = FxHashMap::default();
        for &statement in statements.iter() {
            if self.b.kind(statement) == "function_declaration" {
                methods.insert(self.b.text_in(statement, "name"), Vec::new());
            }
        }
        statements.retain(|&statement| {
            let method = self.prototype_method(statement);
            method
                .and_then(|method| methods.get_mut(method.owner).map(|all| all.push(method)))
                .is_none()
        });
        statements.retain(|&statement| {
            let is_function = self.b.kind(statement) == "function_declaration";
            let own = is_function
                .then(|| methods.remove(self.b.text_in(statement, "name")))
                .flatten();
            own.filter(|own| !own.is_empty())
                .map(|own| self.prototype_class(statement, own))
                .is_none()
        });
    }

    /// Interfaces and aliases. A type and a value may share a name, and then the value wins.
    fn types(&mut self, statements: &[Node<'_>]) {
        let module = &self.b.module;
        let variables = module.body.iter().filter_map(|statement| match statement {
            Stmt::Eval(expr) => match module[*expr] {
                Expr::Declare { name, .. } => Some(name),
                _ => None,
            },
            _ => None,
        });
        let functions = module.top_functions.iter().map(|&id| module[id].name);
        let classes = module.top_classes.iter().map(|&id| module[id].name);
        let mut taken: FxHashSet<Symbol> = variables.chain(functions).chain(classes).collect();
        for &statement in statements {
            let node = self.b.child(statement, "declaration").unwrap_or(statement);
            if !matches!(
                self.b.kind(node),
                "interface_declaration" | "type_alias_declaration"
            ) {
                continue;
            }
            let name = self.b.text_in(node, "name").into();
            if taken.insert(name)
                && let Some(id) = self.interface(node, name)
            {
                self.b.module.top_classes.push(id);
                if node != statement {
                    let value = self.b.name(node, name);
                    self.b.module.exports.push(Export::Named(name, value));
                }
            }
        }
    }

    /// A file's directive applies to each function that it exports.
    fn decorate_exports(&mut self, directive: ExprId) {
        let module = &self.b.module;
        let is_exported = |name: Symbol| {
            module.exports.iter().any(|export| match *export {
                Export::Named(_, value) => {
                    matches!(module[value], Expr::Name(local) if local == name)
                }
                Export::Whole(_) => false,
            })
        };
        let exported = module.functions().filter(|(_, function)| {
            matches!(function.kind, FunctionKind::Function | FunctionKind::Lambda)
                && is_exported(function.name)
        });
        for id in exported.map(|(id, _)| id).collect::<Vec<_>>() {
            self.b.function_mut(id).decorators.push(directive);
        }
    }

    fn module_name(&mut self, source: Node<'_>) -> Option<Symbol> {
        let name = self.literal(source)?;
        Some(Symbol::new(name.strip_prefix("node:").unwrap_or(&name)))
    }

    /// The module that `require("a")` or `import("a")` loads.
    pub(super) fn required_module(&mut self, call: Node<'_>) -> Option<Symbol> {
        if !matches!(self.b.text_in(call, "function"), "require" | "import") {
            return None;
        }
        let arguments = self.b.child(call, "arguments")?;
        self.module_name(self.b.first(arguments)?)
    }

    fn add_import(&mut self, local: Node<'_>, module: Symbol, member: Option<Symbol>) {
        let local = Some(self.b.symbol(local));
        self.b.module.imports.push(Import {
            local,
            module,
            member,
        });
    }

    pub(super) fn import(&mut self, node: Node<'_>) {
        let Some(clause) = self.b.first(node) else {
            return;
        };
        let source = self
            .b
            .child(node, "source")
            .or_else(|| self.b.child(clause, "source"));
        let Some(module) = source.and_then(|source| self.module_name(source)) else {
            return;
        };
        let is_require = self.b.kind(clause) == "import_require_clause";
        for part in self.b.children(clause) {
            match self.b.kind(part) {
                "identifier" => {
                    self.add_import(part, module, (!is_require).then(|| symbol!("default")))
                }
                "namespace_import" => {
                    self.add_import(self.b.first(part).unwrap_or(part), module, None)
                }
                "named_imports" => {
                    for specifier in self.b.children(part) {
                        let Some(name) = self.b.child(specifier, "name") else {
                            continue;
                        };
                        let (local, member) =
                            (self.b.child(specifier, "alias"), self.key_name(name));
                        self.add_import(local.unwrap_or(name), module, member);
                    }
                }
                _ => {}
            }
        }
    }

    /// Records `const a = require("a")`, `require("a").b` or `const { b, c: d } = require("a")` as
    /// imports, and says whether the declaration was one of these.
    pub(super) fn import_by_require(&mut self, target: Node<'_>, value: Node<'_>) -> bool {
        if !self.scope.is_top_level() {
            return false;
        }
        let member = self
            .b
            .child(value, "property")
            .map(|property| self.b.symbol(property));
        let call = member
            .and_then(|_| self.part(value, "object"))
            .unwrap_or(value);
        let Some(module) = self.required_module(call) else {
            return false;
        };
        let names = match (self.b.kind(target), member) {
            ("identifier", _) => Some(vec![(target, member)]),
            ("object_pattern", None) => self
                .b
                .children(target)
                .into_iter()
                .map(|part| self.imported_name(part))
                .collect(),
            _ => None,
        };
        for &(local, member) in names.iter().flatten() {
            self.add_import(local, module, member);
        }
        names.is_some()
    }

    /// The local name and the member in a pattern's `a` or `a: b`.
    fn imported_name<'t>(&mut self, part: Node<'t>) -> Option<(Node<'t>, Option<Symbol>)> {
        let key = self.b.child(part, "key").unwrap_or(part);
        let local = self.b.child(part, "value").unwrap_or(part);
        matches!(
            self.b.kind(local),
            "identifier" | "shorthand_property_identifier_pattern"
        )
        .then_some((local, Some(self.key_name(key)?)))
    }

    pub(super) fn export(&mut self, node: Node<'_>, out: &mut Block) {
        let default = self
            .b
            .has_token(node, "default")
            .then(|| symbol!("default"));
        if let Some(declaration) = self.b.child(node, "declaration") {
            return self.export_declaration(node, declaration, default, out);
        }
        let source = self
            .b
            .child(node, "source")
            .and_then(|source| self.module_name(source));
        let source = source.map(|module| self.b.add(node, Expr::Import(module)));
        let Some(part) = self.b.child(node, "value").or_else(|| self.b.first(node)) else {
            return;
        };
        match (self.b.kind(part), source) {
            ("export_clause", _) => {
                for specifier in self.b.children(part) {
                    let [name, alias] = ["name", "alias"].map(|field| {
                        self.b
                            .child(specifier, field)
                            .and_then(|it| self.key_name(it))
                    });
                    let Some(name) = name else { continue };
                    let value = match source {
                        Some(module) => self.b.field(specifier, module, name),
                        None => self.b.name(specifier, name),
                    };
                    self.b
                        .module
                        .exports
                        .push(Export::Named(alias.unwrap_or(name), value));
                }
            }
            ("namespace_export", Some(module)) => {
                let name = self.b.first(part).and_then(|name| self.key_name(name));
                self.b
                    .module
                    .exports
                    .extend(name.map(|name| Export::Named(name, module)));
            }
            (_, Some(module)) => self.b.module.exports.push(Export::Whole(module)),
            // `export default a`, and TypeScript's `export = a`.
            _ => {
                let value = self.expr(part);
                out.push(Stmt::Eval(self.export_value(node, default, value)));
            }
        }
    }

    fn export_declaration(
        &mut self,
        export: Node<'_>,
        node: Node<'_>,
        alias: Option<Symbol>,
        out: &mut Block,
    ) {
        let (statements, imports) = (out.len(), self.b.module.imports.len());
        let kind = self.b.kind(node);
        if kind.ends_with("class_declaration") {
            self.class_declaration(node, Some(export), out);
        } else {
            self.statement(node, out);
        }
        let module = &self.b.module;
        let mut names: Vec<_> = module.imports[imports..]
            .iter()
            .filter_map(|import| import.local)
            .collect();
        for statement in &out[statements..] {
            if let Stmt::Eval(expr) = statement
                && let Expr::Declare { name, .. } = module[*expr]
                && !name.starts_with('%')
            {
                names.push(name);
            }
        }
        if names.is_empty()
            && (kind.ends_with("class_declaration") || kind.ends_with("function_declaration"))
        {
            names.push(self.b.text_in(node, "name").into());
        }
        for name in names {
            let value = self.b.name(node, name);
            self.b
                .module
                .exports
                .push(Export::Named(alias.unwrap_or(name), value));
        }
    }

    /// `module.exports = a` and `exports.a = b`, outside any function.
    pub(super) fn export_by_assignment(
        &mut self,
        node: Node<'_>,
        left: Node<'_>,
        value: ExprId,
    ) -> Option<ExprId> {
        let name = match (
            self.b.text_in(left, "object"),
            self.b.text_in(left, "property"),
        ) {
            _ if self.scope.in_function => return None,
            ("module", "exports") => None,
            ("exports" | "module.exports", name) if !name.is_empty() => Some(name.into()),
            _ => return None,
        };
        Some(self.export_value(node, name, value))
    }

    /// After `const api = module.exports = {}`, what is added to `api` is exported too. `known` is
    /// the number of exports before that declaration.
    pub(super) fn export_by_name(
        &mut self,
        known: usize,
        variable: Node<'_>,
        value: Option<ExprId>,
    ) {
        if matches!(self.b.module.exports[known..], [Export::Whole(whole)] if Some(whole) == value)
        {
            let name = self.b.symbol(variable);
            self.b.module.exports[known] = Export::Whole(self.b.name(variable, name));
        }
    }

    /// Exports `value`, and returns the expression that the top-level code evaluates for it. A
    /// call's result goes through a variable, so that the call runs once and in its place.
    fn export_value(&mut self, at: Node<'_>, name: Option<Symbol>, value: ExprId) -> ExprId {
        let (mut evaluated, mut exported) = (value, value);
        match self.b.module[value] {
            Expr::Declare { name, .. } => exported = self.b.name(at, name),
            Expr::Call { .. } if self.scope.is_top_level() => {
                let variable = self.b.temporary();
                evaluated = self.b.add(
                    at,
                    Expr::Declare {
                        name: variable,
                        ty: None,
                        value: Some(value),
                    },
                );
                exported = self.b.name(at, variable);
            }
            // Compilers announce each export with `exports.a = void 0`.
            Expr::Sequence(..) => return value,
            _ => {}
        }
        self.b.module.exports.push(match name {
            Some(name) => Export::Named(name, exported),
            None => Export::Whole(exported),
        });
        evaluated
    }

    /// `namespace A { export const b = 1 }` is an object of what it exports.
    pub(super) fn namespace(&mut self, node: Node<'_>, out: &mut Block) {
        let outer = std::mem::take(&mut self.b.module.exports);
        let body = self.nested(|this, body| this.body(node, "body", body));
        let mut entries = Vec::new();
        for export in std::mem::replace(&mut self.b.module.exports, outer) {
            if let Export::Named(name, value) = export {
                entries.push(Entry::Pair(self.b.string(node, &name), value));
            }
        }
        let members = self.b.add(node, Expr::Map(entries.into()));
        let value = self.b.add(node, Expr::Sequence(body.into(), members));
        let name = self.b.text_in(node, "name").into();
        out.push(self.b.declare(node, name, None, Some(value)));
    }
}

//! Following a name into another file: by an import, a package or the project's index.

use super::Evaluator;
use super::names::without_changing_constants;
use super::queries::Query;
use crate::analysis::domain::value::{Data, Kind, Target, Value};
use crate::analysis::index::{Declared, Failure, Site, Unit, has_name};
use crate::analysis::limits::Limit;
use crate::syntax::ir::{Export, ExprId, Import, Symbol, dotted, symbol};
use crate::syntax::{Sharing, Tree, folder_of, join_path};

impl<'a> Evaluator<'a> {
    pub(super) fn in_namespace(&mut self, unit: &'a Unit, name: Symbol) -> Option<Value<'a>> {
        if !name.starts_with(char::is_uppercase) {
            return None;
        }
        let qualified = unit
            .module
            .namespace
            .map_or(name, |namespace| dotted(namespace, name));
        self.folder_file(unit, folder_of(&unit.path), name)
            .or_else(|| self.named_file(unit, qualified))
    }

    /// The class in the file of that name.
    fn folder_file(&mut self, from: &'a Unit, folder: &str, name: Symbol) -> Option<Value<'a>> {
        let path = join_path(
            folder,
            &format!("{name}.{}", from.language.extensions.first()?),
        )?;
        let unit = self.load(&path)?;
        self.global(unit, name)
    }

    /// The class with this qualified name, where each has a file of its own.
    fn named_file(&mut self, from: &'a Unit, qualified: Symbol) -> Option<Value<'a>> {
        let Some(path) = self.side.locate(from, qualified) else {
            return self.of_other_language(from, qualified);
        };
        let unit = self.load(&path)?;
        let name = qualified.rsplit('.').next().map(Symbol::new)?;
        unit.declared(name)
            .filter(|declared| !matches!(declared, Declared::Import(_)))?;
        self.global(unit, name)
    }

    pub(super) fn folder_member(
        &mut self,
        from: &'a Unit,
        folder: &str,
        name: Symbol,
    ) -> Option<Value<'a>> {
        match from.traits().sharing {
            _ if self.pass.plan.is_test => None,
            Sharing::Folder => self.first_declaring(
                &self
                    .side
                    .index()
                    .declaring_in_folder(from.language, folder, name),
                name,
            ),
            Sharing::NamedFiles | Sharing::Project => self.folder_file(from, folder, name),
            Sharing::File | Sharing::Namespaces => None,
        }
    }

    fn first_declaring(&mut self, paths: &[String], name: Symbol) -> Option<Value<'a>> {
        Limit::Definitions.take(paths).find_map(|path| {
            let unit = self.try_load(path)?;
            let declares = unit
                .declared(name)
                .map_or(unit.initialisers.contains_key(&name), |declared| {
                    !matches!(declared, Declared::Import(_))
                });
            declares.then(|| self.load(path).and_then(|unit| self.global(unit, name)))?
        })
    }

    pub(super) fn load(&mut self, path: &str) -> Option<&'a Unit> {
        let unit = self.try_load(path)?;
        self.pass.events.files.insert(&unit.path);
        Some(unit)
    }

    /// The same, for a file that may turn out not to be needed.
    pub(super) fn try_load(&mut self, path: &str) -> Option<&'a Unit> {
        if self.pass.plan.is_test {
            return None;
        }
        let loaded = self.side.load(path);
        if let Some(cause) = loaded.err().and_then(Failure::cause) {
            self.pass
                .events
                .unread
                .insert(path.to_owned(), cause.to_owned());
        }
        loaded.ok()
    }

    pub(super) fn note_unread(&mut self, gap: Site<'a>) {
        let cause = format!("it has a syntax error at line {}; mend that", gap.line());
        self.pass
            .events
            .unread
            .entry(gap.unit.path.clone())
            .or_insert(cause);
    }

    pub(super) fn imported(&mut self, unit: &'a Unit, import: Import) -> Value<'a> {
        let module = self.namespace(unit, import.module);
        match import.member {
            Some(member) if &*member == "default" && !module.types.is_empty() => module,
            Some(member) => self.member(&module, member, self.site(Default::default())),
            None => module,
        }
    }

    pub(super) fn through_wildcards(&mut self, unit: &'a Unit, name: Symbol) -> Option<Value<'a>> {
        unit.module
            .imports
            .iter()
            .filter(|import| import.local.is_none())
            .find_map(|import| {
                let module = self.namespace(unit, import.module);
                // A row for any member of a package does not show that this name is one.
                if unit.library.has_only_as_any_member(&module.types, name) {
                    return None;
                }
                let member = self.member(&module, name, self.site(Default::default()));
                let is_guess = member.types.is_empty()
                    && matches!(member.kind, Kind::Static | Kind::Unknown)
                    && member
                        .targets
                        .iter()
                        .all(|target| matches!(target, Target::Namespace(..)));
                (!is_guess).then_some(member)
            })
    }

    /// A module or qualified name. Its file is read only when something in it is needed.
    pub(super) fn namespace(&mut self, from: &'a Unit, name: Symbol) -> Value<'a> {
        let types = from.library.resolve(name);
        let names_classes = matches!(
            from.traits().sharing,
            Sharing::NamedFiles | Sharing::Project
        );
        let class = (names_classes && types.is_empty())
            .then(|| self.named_file(from, name))
            .flatten();
        class.unwrap_or_else(|| {
            Data {
                kind: Kind::Static,
                types,
                targets: vec![Target::Namespace(from, name)],
                ..Data::default()
            }
            .into()
        })
    }

    /// A member of a namespace that the project itself declares.
    pub(super) fn namespace_member(
        &mut self,
        from: &'a Unit,
        module: Symbol,
        name: Symbol,
    ) -> Option<Value<'a>> {
        if from.traits().sharing == Sharing::Namespaces {
            return self.in_any_file(from, module, name);
        }
        let Some(path) = self.side.locate(from, module) else {
            if let Some(function) = self.of_file_class(from, module, name) {
                return Some(function);
            }
            let class = self
                .elsewhere(from, module)
                .filter(|_| module.contains(char::is_uppercase))?;
            return Some(self.member(&class, name, self.site(Default::default())));
        };
        if self.side.is_folder(&path) {
            return self.folder_member(from, &path, name);
        }
        let unit = self.load(&path)?;
        let member = self.module_member(unit, name);
        // The syntax error may have swallowed its declaration.
        let mut gaps = unit
            .module
            .gaps
            .iter()
            .map(|&(span, _)| Site { unit, span });
        if let Some(gap) = gaps.find(|gap| member.is_none() && has_name(gap.code(), &name)) {
            self.note_unread(gap);
        }
        member
    }

    /// What a namespace is when it is called or constructed.
    pub(super) fn elsewhere(&mut self, from: &'a Unit, name: Symbol) -> Option<Value<'a>> {
        match from.traits().sharing {
            _ if self.pass.plan.is_test => None,
            Sharing::Project => {
                let name = name.rsplit('.').next().map(Symbol::new)?;
                self.first_declaring(&self.side.index().declaring(from, name), name)
            }
            _ if from.traits().explicit_exports => {
                let unit = self.load(&self.side.locate(from, name)?)?;
                self.module_member(unit, symbol!("default"))
            }
            _ => None,
        }
    }

    pub(super) fn module_member(&mut self, unit: &'a Unit, name: Symbol) -> Option<Value<'a>> {
        if !unit.traits().explicit_exports {
            return self.global(unit, name);
        }
        if let Some(&expr) = unit.exports.get(&name) {
            return self
                .exported(unit, expr)
                .map(|value| self.with_own_path(value, unit, name));
        }
        let wholes = unit
            .module
            .exports
            .iter()
            .filter_map(|export| match export {
                Export::Whole(expr) => Some(*expr),
                Export::Named(..) => None,
            });
        for expr in wholes {
            let Some(whole) = self.exported(unit, expr) else {
                continue;
            };
            if &*name == "default" {
                return Some(whole);
            }
            // Modules that export each other whole would go round for ever.
            let member = self.memoized(unit, Query::Member(expr, name), |this| {
                match whole.targets.first() {
                    Some(&Target::Namespace(from, module)) if whole.types.is_empty() => {
                        this.namespace_member(from, module, name)
                    }
                    _ => Some(this.member(&whole, name, this.site_of(expr))),
                }
            });
            if let Some(member) = member {
                return Some(self.with_own_path(member, unit, name));
            }
        }
        (&*name == "default").then(|| Value::target(Target::Module(unit)))
    }

    fn exported(&mut self, unit: &'a Unit, expr: ExprId) -> Option<Value<'a>> {
        self.memoized(unit, Query::Expr(expr), |this| {
            Some(without_changing_constants(unit, this.eval(expr)))
        })
    }
}

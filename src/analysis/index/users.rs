//! Who uses a function, a class or a variable, and who imports a file.

use super::corpus::File;
use super::lexicon::Term;
use super::listing::Extent;
use super::{Index, Unit, last_name};
use crate::analysis::limits::Limit;
use crate::syntax::ir::{Expr, ExprId, FuncId, FunctionKind, Literal, Symbol};
use crate::syntax::{Sharing, folder_of};
use crate::words::file_name;

/// Something that other code can refer to by name.
#[derive(Clone)]
pub struct Definition<'a> {
    pub unit: &'a Unit,
    pub name: Symbol,
    /// Its class and that class's bases, one of which its users are likely to name.
    classes: Vec<Symbol>,
    is_private: bool,
    /// Its users need not name its class.
    is_extension: bool,
}

/// A file that names a definition.
pub struct User<'a> {
    pub unit: &'a Unit,
    pub references: Vec<ExprId>,
}

impl<'a> Definition<'a> {
    /// A class, a variable or a field.
    pub fn named(unit: &'a Unit, name: Symbol) -> Self {
        Self {
            unit,
            name,
            classes: Vec::new(),
            is_private: false,
            is_extension: false,
        }
    }

    pub fn function(unit: &'a Unit, id: FuncId) -> Self {
        let (module, function) = (&unit.module, &unit.module[id]);
        let class = function.class.map(|class| &module[class]);
        let is_default =
            function.name.is_empty() || ["default", "exports"].contains(&&*function.name);
        let name = match class {
            Some(class) if function.kind == FunctionKind::Constructor => class.name,
            _ if is_default => unit.module_name().into(),
            _ => function.name,
        };
        let mut definition = Self::named(unit, name);
        if let Some(class) = class {
            let bases = class
                .bases
                .iter()
                .filter_map(|ty| last_name(module, ty.name));
            definition.classes = bases.chain([class.name]).collect();
        }
        definition.classes.extend(function.receiver);
        definition.is_extension = function.is_extension;
        definition.is_private = unit.traits().explicit_exports
            && !module.exports.is_empty()
            && module.top_functions.contains(&id)
            && !unit.exports_function(id)
            || is_local(unit, id);
        definition
    }

    /// The names by which `user` knows it.
    pub fn names_in(&self, index: Index<'a>, user: &Unit) -> Vec<Symbol> {
        let is_whole_module = |member: Option<Symbol>| {
            user.traits().explicit_exports && member.is_none_or(|member| &*member == "default")
        };
        let aliases = user.module.imports.iter().filter(|import| {
            import.member == Some(self.name)
                || is_whole_module(import.member)
                    && self.is_default_export()
                    && index.side.locate(user, import.module).as_deref() == Some(&self.unit.path)
        });
        aliases
            .filter_map(|import| import.local)
            .chain([self.name])
            .collect()
    }

    fn is_default_export(&self) -> bool {
        self.unit.traits().explicit_exports
            && !self.unit.exports.contains_key(&self.name)
            && self.classes.len() <= 1
    }

    /// The other words that its users are likely to have: its class, its module or its package.
    fn owners(&self) -> Vec<Term> {
        let unit = self.unit;
        let package = file_name(folder_of(&unit.path));
        let package = match unit.traits().explicit_exports {
            true => Term::imported(package),
            false => Term::within(package),
        };
        let is_in_package = self.classes.is_empty() || unit.traits().loose_methods;
        let classes = self.classes.iter().map(|class| Term::within(class));
        let others = [Term::within(unit.module_name())]
            .into_iter()
            .chain(is_in_package.then_some(package));
        classes.chain(others).collect()
    }
}

/// Whether it is a variable of the function around it, which only calls it or passes it to a call.
fn is_local(unit: &Unit, id: FuncId) -> bool {
    let (module, name) = (&unit.module, unit.module[id].name);
    let Some(outer) = module[id]
        .parent
        .filter(|_| unit.traits().sharing == Sharing::File)
    else {
        return false;
    };
    let is_it = |expr: ExprId| matches!(module[expr], Expr::Name(own) if own == name);
    let (mut is_declared, mut named, mut in_calls) = (false, 0, 0);
    for expr in unit.exprs_within(module[outer].span) {
        match &module[expr] {
            &Expr::Declare {
                value: Some(value), ..
            } => {
                is_declared |= matches!(module[value], Expr::Lambda(own) if own == id);
            }
            Expr::Call { callee, args, .. } => {
                let operands = args.iter().map(|arg| arg.value).chain([*callee]);
                in_calls += operands.filter(|&operand| is_it(operand)).count();
            }
            _ => named += usize::from(is_it(expr)),
        }
    }
    is_declared && module[id].decorators.is_empty() && named == in_calls
}

impl<'a> User<'a> {
    /// The named functions, and the outermost ones, in which the references stand.
    pub fn functions(&self) -> Vec<FuncId> {
        let module = &self.unit.module;
        let around = |&expr: &ExprId| {
            let inner = self.unit.function_at(module.span(expr));
            let mut around = std::iter::successors(inner, |&id| module[id].parent);
            around.find(|&id| !module[id].name.is_empty() || module[id].parent.is_none())
        };
        let mut functions: Vec<_> = self.references.iter().filter_map(around).collect();
        functions.sort_unstable();
        functions.dedup();
        functions
    }
}

impl<'a> Index<'a> {
    /// The files that name the definition: its own, then the others nearest first. Each is lowered
    /// only when it is asked for.
    pub fn users(self, definition: &Definition<'a>) -> impl Iterator<Item = User<'a>> {
        let paths = self.possible_users(definition).into_iter();
        let others = paths.filter(|path| *path != definition.unit.path);
        let others = others.filter_map(move |path| self.side.needed_unit(&path));
        std::iter::once(definition.unit)
            .chain(others)
            .filter_map(move |unit| {
                let references = references(unit, &definition.names_in(self, unit));
                (!references.is_empty()).then_some(User { unit, references })
            })
    }

    fn possible_users(self, definition: &Definition<'a>) -> Vec<String> {
        let unit = definition.unit;
        if definition.is_private {
            return Vec::new();
        }
        let corpus = self
            .side
            .corpus(Some(unit.language), folder_of(&unit.path), Extent::Project);
        let mut names = vec![Term::within(&definition.name)];
        // Its importers give it any name that they like.
        names.extend(
            definition
                .is_default_export()
                .then(|| Term::imported(unit.module_name())),
        );
        let owners = definition.owners();
        let sharing = unit.traits().sharing;
        let is_global = definition.is_extension
            || matches!(sharing, Sharing::Project | Sharing::Namespaces)
                && unit.declared(definition.name).is_some();
        let knows_owner = |file: &&File| {
            is_global
                || sharing == Sharing::Folder && folder_of(&file.path) == folder_of(&unit.path)
                || owners.iter().any(|&owner| file.lexicon.has(owner))
        };
        // A bundle holds a copy of the code that it uses.
        let written = corpus
            .naming_any(&names)
            .filter(|file| !file.lexicon.is_bundle);
        let (likely, namesakes): (Vec<_>, Vec<_>) = written.partition(knows_owner);
        let mut paths = corpus.nearest_first(likely.into_iter(), &unit.path);
        // A name such as `get` is everywhere, and says nothing alone.
        if Limit::Namesakes.allows(namesakes.len()) {
            paths.extend(corpus.nearest_first(namesakes.into_iter(), &unit.path));
        }
        paths
    }

    /// The files that import this one, or its package, nearest first.
    pub fn importers(self, unit: &'a Unit) -> impl Iterator<Item = &'a Unit> {
        let corpus = self
            .side
            .corpus(Some(unit.language), folder_of(&unit.path), Extent::Project);
        let name = [Term::within(unit.module_name())];
        let paths = corpus.nearest_first(corpus.naming_any(&name), &unit.path);
        let others = paths.into_iter().filter(|path| *path != unit.path);
        let is_it = |path: &str| {
            path == unit.path
                || unit.traits().sharing == Sharing::Folder && path == folder_of(&unit.path)
        };
        let imports_it = move |other: &&'a Unit| {
            let mut modules = other.imported_modules();
            modules.any(|module| {
                self.side
                    .locate(other, module)
                    .as_deref()
                    .is_some_and(is_it)
            })
        };
        Limit::Importers
            .take(others)
            .filter_map(move |path| self.side.needed_unit(&path))
            .filter(imports_it)
    }
}

pub fn references(unit: &Unit, names: &[Symbol]) -> Vec<ExprId> {
    let is_meant = |name: Symbol| names.iter().any(|&own| unit.same_name(own, name));
    let ends_with_one = |path: &str| {
        let last = path
            .rsplit(['.', '/', '@', ':', '\\'])
            .next()
            .unwrap_or_default();
        names.iter().any(|name| **name == *last)
    };
    let exprs = unit.module.exprs().filter(|(_, expr)| match expr {
        Expr::Name(name) | Expr::Field(_, name) => is_meant(*name),
        Expr::Import(path) => ends_with_one(path),
        Expr::Const(Literal::Str(text)) => {
            unit.traits().strings_name_functions && ends_with_one(text)
        }
        _ => false,
    });
    exprs.map(|(id, _)| id).collect()
}

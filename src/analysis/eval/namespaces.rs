//! Names that may be declared in any file: the classes of a namespace, the parts of a partial class,
//! and extension methods. The index says which files may declare one.

use super::Evaluator;
use super::queries::Query;
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::target::{ClassRef, Closure, Target};
use crate::analysis::domain::value::{Data, Kind, Value};
use crate::analysis::index::{Declared, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::specs::PathId;
use crate::syntax::ir::{FunctionKind, Symbol, symbol};

impl<'a> Evaluator<'a> {
    /// The files that may declare `name`, nearest first.
    fn candidates(&mut self, from: &'a Unit, name: Symbol) -> Vec<&'a Unit> {
        if self.pass.plan.is_test {
            return Vec::new();
        }
        let paths = self.side.index().declaring(from, name);
        let paths = Limit::Declarations.take(&paths);
        paths.filter_map(|path| self.try_load(path)).collect()
    }

    /// Those of them that declare it at their top level.
    fn homes(&mut self, from: &'a Unit, name: Symbol) -> Vec<&'a Unit> {
        let mut homes = self.candidates(from, name);
        homes.retain(|unit| match unit.declared(name) {
            Some(declared) => !matches!(declared, Declared::Import(_)),
            None => unit.initialisers.contains_key(&name),
        });
        homes
    }

    fn declared_in(&mut self, home: &'a Unit, name: Symbol) -> Option<Value<'a>> {
        self.pass.events.files.insert(&home.path);
        self.global(home, name)
    }

    /// A name that the file neither declares nor imports by itself. Imports may also stand in another
    /// file or in the build's settings, so the specs' `<prelude>` and the whole project come last.
    pub(super) fn visible(&mut self, unit: &'a Unit, name: Symbol) -> Option<Value<'a>> {
        let (library, homes) = (unit.library, self.homes(unit, name));
        let of_library = |this: &mut Self, package: Symbol| {
            let package = library.resolve(package);
            let types = library.member(&package, name);
            let class = Data {
                kind: Kind::Static,
                ..Data::default()
            };
            (!types.is_empty() && !library.has_only_as_any_member(&package, name))
                .then(|| this.typed(class, &types, this.site(Default::default())))
        };
        let imports = unit.module.imports.iter();
        let opened = imports.filter(|import| import.local.is_none());
        for package in opened.clone().map(|import| import.module) {
            if let Some(home) = (homes.iter()).find(|home| home.module.namespace == Some(package)) {
                return self.declared_in(home, name);
            }
        }
        if let Some(home) = homes.iter().find(|home| home.module.namespace.is_none()) {
            return self.declared_in(home, name);
        }
        let packages = opened.map(|import| import.module);
        let mut all = packages.clone().chain([symbol!("<prelude>")]);
        if let Some(value) = all.find_map(|package| of_library(self, package)) {
            return Some(value);
        }
        if let Some(home) = homes.first() {
            return self.declared_in(home, name);
        }
        // What is opened may be a class, for its static members.
        packages.into_iter().find_map(|package| {
            let (outer, last) = package.rsplit_once('.')?;
            let last = Some(Symbol::new(last)).filter(|&last| last != name)?;
            match self
                .in_any_file(unit, outer.into(), last)?
                .targets
                .first()?
            {
                &Target::Class(class) => self.class_member(class, name),
                _ => None,
            }
        })
    }

    /// `namespace.name`, where the namespace may be written without its start.
    pub(super) fn in_any_file(
        &mut self,
        from: &'a Unit,
        namespace: Symbol,
        name: Symbol,
    ) -> Option<Value<'a>> {
        self.memoized(from, Query::Qualified(namespace, name), |this| {
            let is_in_it = |home: &&Unit| {
                let outer =
                    (home.module.namespace).and_then(|own| own.as_str().strip_suffix(&*namespace));
                outer.is_some_and(|outer| outer.is_empty() || outer.ends_with('.'))
            };
            let home = this.homes(from, name).into_iter().find(is_in_it)?;
            this.declared_in(home, name)
        })
    }

    /// A class that is not in the file of its name, since another language of the project declares it.
    pub(super) fn of_other_language(
        &mut self,
        from: &'a Unit,
        qualified: Symbol,
    ) -> Option<Value<'a>> {
        let (namespace, name) = qualified.rsplit_once('.')?;
        (name.starts_with(char::is_uppercase) && self.side.is_mixed(from))
            .then(|| self.in_any_file(from, namespace.into(), name.into()))?
    }

    /// Such a language's top-level function, as a member of the class that is named after its file.
    pub(super) fn of_file_class(
        &mut self,
        from: &'a Unit,
        class: Symbol,
        name: Symbol,
    ) -> Option<Value<'a>> {
        let class = class.as_str().rsplit('.').next()?;
        (class.starts_with(char::is_uppercase) && self.side.is_mixed(from)).then_some(())?;
        let is_it = |unit: &&Unit| {
            unit.language.name != from.language.name && class.starts_with(unit.module_name())
        };
        let home = self.candidates(from, name).into_iter().find(is_it)?;
        let named = home
            .functions_named(name)
            .iter()
            .filter(|&&id| home.module[id].class.is_none());
        self.pass.events.files.insert(&home.path);
        Some(functions(
            named
                .map(|&id| Target::Function(Closure::plain(home, id)))
                .collect(),
        ))
    }

    /// The other declarations that make up a partial class.
    pub(super) fn other_parts(&mut self, class: ClassRef<'a>) -> Vec<ClassRef<'a>> {
        if !class.class().is_partial {
            return Vec::new();
        }
        let (name, namespace) = (class.class().name, class.unit.module.namespace);
        let mut units = self.candidates(class.unit, name);
        units.retain(|unit| unit.module.namespace == namespace && *unit != class.unit);
        let parts = [class.unit].into_iter().chain(units).flat_map(|unit| {
            let classes = unit.module.classes();
            let parts = classes.filter(move |(_, other)| other.is_partial && other.name == name);
            parts.map(move |(id, _)| ClassRef { unit, id })
        });
        parts.filter(|part| *part != class).collect()
    }

    fn extensions(&mut self, name: Symbol) -> Option<Value<'a>> {
        let unit = self.at.unit;
        self.memoized(unit, Query::Extensions(name), |this| {
            let mut homes = this.candidates(unit, name);
            homes.retain(|home| *home != unit);
            let closures = [unit].into_iter().chain(homes).flat_map(|home| {
                let named = home.functions_named(name).iter();
                named.map(move |&id| Closure::plain(home, id))
            });
            let extensions = closures.filter(|closure| closure.function().is_extension);
            let targets: Vec<_> = extensions.map(Target::Function).collect();
            (!targets.is_empty()).then(|| functions(targets))
        })
    }

    pub(super) fn has_extension(&mut self, receiver: &Value<'a>, name: Symbol) -> bool {
        let all = self.extensions(name).unwrap_or_default();
        all.closures()
            .any(|extension| self.extends(extension, receiver))
    }

    /// Makes `a.f(b)` the call `f(a, b)` of the project's extension methods, if any of them fit.
    pub(super) fn as_extension(&mut self, call: &mut Call<'a>) -> Option<Value<'a>> {
        let name = call.name;
        let receiver = call.receiver.as_ref()?.value.clone();
        if !self.library().member(&[PathId::UNKNOWN], name).is_empty() {
            return None;
        }
        let all = self.extensions(name)?;
        let mut fitting = Vec::new();
        for closure in all.closures() {
            let function = closure.function();
            let fits = (function.kind == FunctionKind::Getter) == call.is_read
                && function.takes(call.args.len() + 1);
            if fits && self.extends(closure, &receiver) {
                self.pass.events.files.insert(&closure.unit.path);
                fitting.push(Target::Function(closure.clone()));
            }
        }
        (!fitting.is_empty()).then(|| {
            call.args.splice(..0, call.receiver.take());
            functions(fitting)
        })
    }

    /// `object.name`, where that is an extension property.
    pub(super) fn read_extension(
        &mut self,
        object: Argument<'a>,
        call: Call<'a>,
    ) -> Option<Value<'a>> {
        let mut call = Call {
            receiver: Some(object),
            is_read: true,
            ..call
        };
        let getter = self.as_extension(&mut call)?;
        Some(self.call_function(getter.closures().next()?, &call, true))
    }

    /// Whether nothing shows that the receiver is of another type than the extension is for.
    fn extends(&mut self, extension: &Closure<'a>, receiver: &Value<'a>) -> bool {
        let first = extension.function().params.first();
        let Some(ty) = first.and_then(|param| param.ty.as_ref()) else {
            return true;
        };
        let wanted = self.instance_of(extension.unit, ty);
        let is_built_in = |kind| matches!(kind, Kind::Text | Kind::Number | Kind::Boolean);
        match (wanted.targets.first(), receiver.targets.first()) {
            (Some(&Target::Instance(base)), Some(&Target::Instance(class))) => {
                self.lineage(class).contains(&base)
            }
            _ if matches!(wanted.kind, Kind::Unknown) && wanted.types.is_empty() => true,
            _ if matches!(receiver.kind, Kind::Unknown | Kind::Static) => true,
            _ if is_built_in(wanted.kind) || is_built_in(receiver.kind) => {
                wanted.kind == receiver.kind
            }
            _ => true,
        }
    }
}

fn functions(targets: Vec<Target<'_>>) -> Value<'_> {
    Data {
        targets,
        ..Data::default()
    }
    .into()
}

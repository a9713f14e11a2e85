//! From a name to its value: locals, closures, fields, globals, imports, then the specs.

use super::queries::Query;
use super::{Evaluator, module_frame};
use crate::analysis::domain::state::{FrameId, Variables};
use crate::analysis::domain::value::{ClassRef, Closure, Data, Kind, Target, Value};
use crate::analysis::index::{Declared, Site, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::specs::{PathId, SourceKind};
use crate::syntax::ir::{Expr, FunctionKind, Literal, Symbol, symbol};
use crate::syntax::template::is_component;
use crate::syntax::{Sharing, folder_of};

pub(super) fn this_name() -> Symbol {
    symbol!("%this")
}

impl<'a> Evaluator<'a> {
    /// A variable of this function or of one around it, and the frame that holds it.
    pub(super) fn local(&self, name: Symbol) -> Option<(FrameId, &Value<'a>)> {
        if let Some(value) = self.state.get(self.at.frame, name) {
            return Some((self.at.frame, value));
        }
        self.state.captured(self.at.scope.as_deref()?, name)
    }

    /// The running function's variables, as a map.
    pub(super) fn locals(&self) -> Value<'a> {
        let (none, mut map) = (
            Variables::default(),
            Data {
                kind: Kind::Map,
                ..Data::default()
            },
        );
        let variables = self.state.frame(self.at.frame).unwrap_or(&none);
        for (name, value, _) in variables.compare(&none) {
            if let Some(value) = value.filter(|value| value.is_tainted()) {
                map.set(Literal::Str(name.as_str().into()), value.clone());
            }
        }
        map.into()
    }

    /// Makes a variable of each entry of the map.
    pub(super) fn unpack(&mut self, map: &Value<'a>) -> Value<'a> {
        let sigil = self
            .at
            .unit
            .traits()
            .variable_sigil
            .map(String::from)
            .unwrap_or_default();
        for (key, value) in map
            .cells
            .iter()
            .filter(|_| !self.state.dead)
            .collect::<Vec<_>>()
        {
            if let Literal::Str(name) = key {
                self.state.set(
                    self.at.frame,
                    Symbol::new(&format!("{sigil}{name}")),
                    value.clone(),
                );
            }
        }
        if !self.state.dead
            && map
                .taints
                .iter()
                .any(|taint| taint.origin.kind == SourceKind::Remote)
        {
            self.state
                .set(self.at.frame, symbol!("%unpacked"), map.clone());
        }
        Value::of_kind(Kind::Number)
    }

    pub(super) fn this(&mut self) -> Value<'a> {
        self.local(this_name())
            .map_or_else(Value::unknown, |(_, this)| self.state.latest(this))
    }

    pub(super) fn sees_module_variable(&self, name: Symbol) -> bool {
        let is_variable = self
            .at
            .unit
            .traits()
            .variable_sigil
            .is_some_and(|sigil| name.starts_with(sigil));
        let function = self.at.function.map(|id| &self.module()[id]);
        !is_variable
            || function.is_none_or(|function| {
                function.outer.contains(&name) || function.kind == FunctionKind::Lambda
            })
    }

    pub(super) fn look_up(&mut self, name: Symbol, site: Site<'a>) -> Value<'a> {
        let unit = self.at.unit;
        let module_variable = || {
            self.state
                .get(module_frame(unit), name)
                .filter(|_| self.sees_module_variable(name))
        };
        if let Some((frame, value)) = self
            .local(name)
            .or_else(|| Some((module_frame(unit), module_variable()?)))
        {
            let value = self.state.latest(value);
            // A closure may run at any time, so it cannot rely on what other code changes.
            let may_change = frame != self.at.frame
                && !value.constants.is_empty()
                && unit.reassigned.contains_key(&name);
            return if may_change { value.widened() } else { value };
        }
        if unit.traits().implicit_this
            && let Some(member) = self.implicit_member(name, site)
        {
            return self.run_getter(&member, name, site).unwrap_or(member);
        }
        // Top-level code that is running has not yet set the variables that its state lacks.
        let is_unset = self.at.frame == module_frame(unit)
            && unit.declared(name).is_none()
            && unit.traits().assignment_declares;
        let own = if self.sees_module_variable(name) && !is_unset {
            self.global(unit, name)
        } else {
            None
        };
        let included = self
            .pass
            .included
            .iter()
            .copied()
            .find(|included| included.declared(name).is_some())
            .filter(|_| self.is_reporting());
        let value = own
            .or_else(|| self.global(included?, name))
            .unwrap_or_else(|| self.undeclared(unit, name));
        // Any variable that was never set may have been unpacked from input.
        let key = unit
            .traits()
            .variable_sigil
            .and_then(|sigil| name.strip_prefix(sigil));
        if let Some(key) = key.filter(|_| {
            value.kind == Kind::Unknown && value.types.is_empty() && value.targets.is_empty()
        }) && let Some(map) = self.state.get(self.at.frame, symbol!("%unpacked")).cloned()
        {
            return self.index(&map, &Value::string(key), site);
        }
        let computed = unit
            .traits()
            .properties
            .then(|| self.run_getter(&value, name, site));
        computed
            .flatten()
            .unwrap_or_else(|| self.with_sources(self.state.latest(&value), site))
    }

    /// A name that the unit does not declare: a sibling's, or a library's.
    pub(super) fn undeclared(&mut self, unit: &'a Unit, name: Symbol) -> Value<'a> {
        let traits = unit.traits();
        let mut types = unit.library.member(&[PathId::ROOT], name);
        // A component's markup names its props, its data and its loops' variables.
        let is_of_markup =
            || types.is_empty() && is_component(&unit.path) && name.starts_with(char::is_lowercase);
        if traits
            .variable_sigil
            .is_some_and(|sigil| name.starts_with(sigil))
            || is_of_markup()
        {
            return Data {
                types,
                ..Data::default()
            }
            .into();
        }
        if traits.sharing == Sharing::NamedFiles
            && let Some(class) = self.in_namespace(unit, name)
        {
            return class;
        }
        if types.is_empty() {
            types = traits
                .prelude
                .iter()
                .flat_map(|&package| {
                    unit.library
                        .member(&unit.library.resolve(package.into()), name)
                })
                .collect();
        }
        let shared = match traits.sharing {
            Sharing::Folder if types.is_empty() => {
                self.folder_member(unit, folder_of(&unit.path), name)
            }
            Sharing::Project if types.is_empty() => self.in_namespace(unit, name),
            _ => None,
        };
        shared.unwrap_or_else(|| {
            let may_be_elsewhere = !matches!(traits.sharing, Sharing::File | Sharing::Folder);
            let targets = Vec::from_iter(may_be_elsewhere.then_some(Target::Namespace(unit, name)));
            Data {
                kind: Kind::Static,
                types,
                targets,
                ..Data::default()
            }
            .into()
        })
    }

    /// A name that the unit declares or imports.
    pub(super) fn global(&mut self, unit: &'a Unit, name: Symbol) -> Option<Value<'a>> {
        self.memoized(unit, Query::Global(name), |this| {
            let declared = unit.declared(name).map(|declared| match declared {
                Declared::Function(_) if unit.traits().overloads => overloads_in(unit, name),
                Declared::Function(id) => Value::target(Target::Function(Closure::plain(unit, id))),
                Declared::Class(id) => this.class_value(ClassRef { unit, id }),
                Declared::Import(import) => this.imported(unit, import),
            });
            let value = this.initialise(name, declared).or_else(|| {
                if unit.traits().sharing == Sharing::Namespaces {
                    return this.visible(unit, name);
                }
                let imported = this.through_wildcards(unit, name)?;
                // A class of the file's own package hides one that a wildcard imports.
                let has_packages = unit.traits().sharing == Sharing::NamedFiles;
                let own = has_packages.then(|| this.in_namespace(unit, name));
                own.flatten().or(Some(imported))
            })?;
            Some(this.with_own_path(value, unit, name))
        })
    }

    /// Runs only the top-level code that sets `name`, so that importing a module costs little.
    fn initialise(&mut self, name: Symbol, declared: Option<Value<'a>>) -> Option<Value<'a>> {
        let (unit, frame) = (self.at.unit, self.at.frame);
        let is_declared = declared.is_some();
        let mut value = declared;
        for &expr in Limit::Assignments.take(unit.initialisers.get(&name).into_iter().flatten()) {
            let replaces = match unit.module[expr] {
                Expr::Assign { target, .. } => matches!(unit.module[target], Expr::Name(_)),
                ref other => matches!(other, Expr::Declare { .. }),
            };
            if replaces && is_declared || !replaces && value.is_none() {
                continue;
            }
            self.state.dead = false;
            value
                .iter()
                .for_each(|value| self.state.set(frame, name, value.clone()));
            self.eval_for_effect(expr);
            let new = self
                .state
                .get(frame, name)
                .map(|new| self.state.settled(new));
            // Several assignments are most often branches.
            value = if replaces {
                Value::join_all(value.into_iter().chain(new))
            } else {
                new.or(value)
            };
        }
        if is_declared {
            return value;
        }
        // A function may be the first to set a global that it declares.
        let is_set_later = unit.traits().assignment_declares && unit.reassigned.contains_key(&name);
        let mut value = value.or_else(|| is_set_later.then(Value::unknown))?;
        for &expr in Limit::Reassignments.take(unit.reassigned.get(&name).into_iter().flatten()) {
            self.state.dead = false;
            value = value.join(&self.eval(expr)).widened();
        }
        Some(without_changing_constants(unit, value))
    }

    /// Lets a repository's specs name its own functions and classes by their file's path.
    pub(super) fn with_own_path(
        &mut self,
        value: Value<'a>,
        unit: &'a Unit,
        name: Symbol,
    ) -> Value<'a> {
        if self.side.project.options.extra_specs.is_empty() {
            return value;
        }
        let stem = unit.path.rsplit_once('.').map_or("", |(stem, _)| stem);
        let tails = std::iter::successors(Some(stem), |path| {
            path.split_once('/').map(|(_, tail)| tail)
        });
        let modules = tails
            .map(|tail| Symbol::new(&tail.replace('/', ".")))
            .chain(unit.module.namespace);
        let mut types: Vec<_> = modules
            .flat_map(|module| unit.library.member(&unit.library.resolve(module), name))
            .collect();
        if unit.traits().sharing == Sharing::Project {
            types.extend(unit.library.member(&[PathId::ROOT], name));
        }
        value.edit(|data| data.add_types(&types))
    }
}

/// The top-level functions of this name.
fn overloads_in(unit: &Unit, name: Symbol) -> Value<'_> {
    let named = unit.functions_named(name).iter();
    let targets = named
        .filter(|id| unit.module.top_functions.contains(id))
        .map(|&id| Target::Function(Closure::plain(unit, id)));
    Data {
        targets: targets.collect(),
        ..Data::default()
    }
    .into()
}

/// A long-lived object, without the constants of the fields that some function assigns.
pub(super) fn without_changing_constants<'a>(unit: &Unit, value: Value<'a>) -> Value<'a> {
    if value.kind == Kind::List && value.length == Some(0) {
        return value.edit(|data| data.length = None);
    }
    value.edit(|data| {
        for (key, cell) in &mut data.cells {
            if let Literal::Str(key) = key
                && !cell.constants.is_empty()
                && unit.changing_fields.contains(&Symbol::new(key))
            {
                *cell = cell.widened();
            }
        }
    })
}

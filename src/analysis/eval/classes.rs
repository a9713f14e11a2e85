//! The project's classes, and declared types.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::members::kind_of;
use super::names::this_name;
use super::parameters::is_constrained;
use super::queries::Query;
use crate::analysis::domain::call::Call;
use crate::analysis::domain::value::{ClassRef, Closure, Data, Kind, Target, Value};
use crate::analysis::index::{Site, Unit, has_name};
use crate::analysis::limits::Limit;
use crate::analysis::specs::PathId;
use crate::syntax::ir::{Class, Expr, FuncId, Function, FunctionKind, Literal, Part, Symbol};

#[derive(Default)]
pub(super) struct ClassInfo<'a> {
    /// The project's classes that it inherits from, nearest first.
    pub ancestors: Vec<ClassRef<'a>>,
    /// Its library bases.
    pub types: Vec<PathId>,
    /// The method that gives each field its value: the constructor, if that does.
    initialisers: FxHashMap<Symbol, FuncId>,
}

impl<'a> ClassRef<'a> {
    pub fn class(self) -> &'a Class {
        &self.unit.module[self.id]
    }

    /// Whether the class has its framework check this field's content, by a constraint or a method.
    pub fn validates(self, name: Symbol) -> bool {
        let field = self.class().fields.iter().find(|field| field.name == name);
        let is_validator = |function: &Function| {
            ["clean_", "validate_"]
                .iter()
                .any(|prefix| function.name.strip_prefix(prefix) == Some(&name))
                || function
                    .decorators
                    .iter()
                    .map(|&decorator| self.unit.code_of(decorator))
                    .any(|code| code.contains("validat") && has_name(code, &name))
        };
        field.is_some_and(|field| {
            is_constrained(
                self.unit,
                field.decorators.iter().chain(&field.value).copied(),
            )
        }) || self.methods().any(|method| is_validator(method.function()))
    }

    /// The parameter at this position of its primary constructor, which is its last.
    pub fn component(self, position: i64) -> Option<Symbol> {
        let functions = self.methods().map(|method| method.function());
        let constructor = functions
            .filter(|function| function.kind == FunctionKind::Constructor)
            .last()?;
        Some(
            constructor
                .params
                .get(usize::try_from(position).ok()?)?
                .name,
        )
    }

    pub fn methods(self) -> impl Iterator<Item = Closure<'a>> {
        self.class()
            .methods
            .iter()
            .map(move |&id| Closure::plain(self.unit, id))
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn class_info(&mut self, class: ClassRef<'a>) -> Rc<ClassInfo<'a>> {
        let key = (class.unit.id, class.id);
        if let Some(info) = self.memo.classes.get(&key) {
            return info.clone();
        }
        self.memo.classes.insert(key, Rc::default());
        let mut info = ClassInfo::default();
        self.budget.depth += 1;
        // The other parts of a partial class are searched as its nearest ancestors are.
        info.ancestors = self.other_parts(class);
        let parts = std::iter::once(&class).chain(&info.ancestors);
        for (unit, base) in parts
            .flat_map(|part| part.class().bases.iter().map(|base| (part.unit, base)))
            .filter(|_| self.budget.has_depth_to_spare())
            .collect::<Vec<_>>()
        {
            let base = self.type_name(unit, base.name);
            Limit::Types.extend(&mut info.types, &base.types);
            for target in &base.targets {
                if let Target::Class(base) = *target {
                    let inherited = self.class_info(base);
                    Limit::Ancestors.extend(&mut info.ancestors, &[base]);
                    Limit::Ancestors.extend(&mut info.ancestors, &inherited.ancestors);
                    Limit::Types.extend(&mut info.types, &inherited.types);
                }
            }
        }
        self.budget.depth -= 1;
        let module = &class.unit.module;
        let mut methods: Vec<_> = class.methods().collect();
        methods.sort_by_key(|method| method.function().kind != FunctionKind::Constructor);
        for method in methods {
            module.walk(
                Part::Block(method.function().body.as_deref().unwrap_or_default()),
                |_, expr| {
                    let Expr::Assign { target, .. } = *expr else {
                        return;
                    };
                    match module[target] {
                        Expr::Field(object, name)
                            if matches!(module[object], Expr::This | Expr::Name(_)) =>
                        {
                            info.initialisers.entry(name).or_insert(method.id);
                        }
                        Expr::Name(name) if class.unit.traits().implicit_this => {
                            info.initialisers.entry(name).or_insert(method.id);
                        }
                        _ => {}
                    }
                },
            );
        }
        let info = Rc::new(info);
        self.memo.classes.insert(key, info.clone());
        info
    }

    pub(super) fn lineage(&mut self, class: ClassRef<'a>) -> Vec<ClassRef<'a>> {
        std::iter::once(class)
            .chain(self.class_info(class).ancestors.iter().copied())
            .collect()
    }

    pub(super) fn class_value(&mut self, class: ClassRef<'a>) -> Value<'a> {
        let types = self.class_info(class).types.clone();
        Data {
            kind: Kind::Static,
            types,
            targets: vec![Target::Class(class)],
            truth: Some(true),
            ..Data::default()
        }
        .into()
    }

    pub(super) fn instance(&mut self, class: ClassRef<'a>) -> Value<'a> {
        let types = self.class_info(class).types.clone();
        let kind = if class.class().is_enum {
            Kind::Number
        } else {
            kind_of(&types).unwrap_or(Kind::Object)
        };
        Data {
            kind,
            types,
            targets: vec![Target::Instance(class)],
            ..Data::default()
        }
        .into()
    }

    /// The classes that the site lies in, innermost first.
    fn classes_around(&self, site: Site<'a>) -> Vec<ClassRef<'a>> {
        let mut around: Vec<_> = site
            .unit
            .module
            .classes()
            .filter(|(_, class)| class.span.contains(site.span))
            .collect();
        around.sort_by_key(|(_, class)| class.span.end - class.span.start);
        around
            .into_iter()
            .map(|(id, _)| ClassRef {
                unit: site.unit,
                id,
            })
            .collect()
    }

    pub(super) fn own_class(&self, site: Site<'a>) -> Option<ClassRef<'a>> {
        self.classes_around(site).first().copied()
    }

    /// The class whose method this is, which may be declared in another file.
    pub(super) fn owner(&mut self, closure: &Closure<'a>) -> Option<ClassRef<'a>> {
        let (unit, function) = (closure.unit, closure.function());
        function.class.map(|id| ClassRef { unit, id }).or_else(|| {
            let name = function.receiver?;
            let value = self
                .global(unit, name)
                .unwrap_or_else(|| self.undeclared(unit, name));
            value.targets.iter().find_map(|target| {
                if let Target::Class(class) = target {
                    Some(*class)
                } else {
                    None
                }
            })
        })
    }

    pub(super) fn super_value(&mut self) -> Value<'a> {
        let span = self
            .at
            .function
            .map(|id| self.module()[id].span)
            .unwrap_or_default();
        let Some(class) = self.own_class(self.site(span)) else {
            return Value::unknown();
        };
        let info = self.class_info(class);
        self.this().edit(|data| {
            (data.id, data.truth) = (0, Some(true));
            data.targets = info
                .ancestors
                .first()
                .map(|&base| Target::Instance(base))
                .into_iter()
                .collect();
        })
    }

    /// A bare name that is a member of a class around it.
    pub(super) fn implicit_member(&mut self, name: Symbol, site: Site<'a>) -> Option<Value<'a>> {
        let this = self
            .local(this_name())
            .map(|(_, this)| self.state.latest(this));
        if let Some(this) = this.as_ref().filter(|this| this.field(&name).is_some()) {
            return Some(self.member(this, name, site));
        }
        let is_call = site.unit.text.as_str()[site.span.end as usize..].starts_with('(');
        for class in self.classes_around(site) {
            let (library, bases) = (self.library(), &self.class_info(class).types);
            let is_property =
                site.unit.traits().properties && !library.has_only_as_any_member(bases, name);
            let is_inherited = (is_call || is_property) && !library.member(bases, name).is_empty();
            if is_inherited || self.class_member(class, name).is_some() {
                let is_own = |this: &&Value<'a>| {
                    this.targets
                        .iter()
                        .any(|target| matches!(target, Target::Instance(_)))
                };
                let own = this
                    .as_ref()
                    .filter(is_own)
                    .map(|this| self.member(this, name, site));
                let own = own.filter(|member| {
                    !member.targets.is_empty()
                        || !member.types.is_empty()
                        || member.kind != Kind::Unknown
                        || member.is_tainted()
                });
                let instance = self.instance(class);
                return Some(own.unwrap_or_else(|| self.member(&instance, name, site)));
            }
        }
        None
    }

    /// A method, with its overloads, or a field as any instance may have it.
    pub(super) fn class_member(&mut self, class: ClassRef<'a>, name: Symbol) -> Option<Value<'a>> {
        self.memoized(class.unit, Query::Field(class.id, name), |this| {
            let lineage = this.lineage(class);
            lineage.into_iter().find_map(|class| {
                let mut methods: Vec<_> = class
                    .methods()
                    .filter(|method| class.unit.same_name(method.function().name, name))
                    .collect();
                if class.unit.traits().class_methods {
                    methods.retain(|method| method.function().kind != FunctionKind::StaticMethod);
                }
                methods.extend(this.loose_method(class, name));
                let targets: Vec<_> = methods.into_iter().map(Target::Function).collect();
                let field = (targets.is_empty()
                    || class.unit.traits().methods_are_not_fields
                    || class.unit.traits().properties)
                    .then(|| this.field_template(class, name))
                    .flatten();
                match field {
                    Some(field) => Some(field.edit(|data| data.targets.extend(targets))),
                    None => (!targets.is_empty()).then(|| {
                        Data {
                            targets,
                            ..Data::default()
                        }
                        .into()
                    }),
                }
            })
        })
    }

    fn loose_method(&mut self, class: ClassRef<'a>, name: Symbol) -> Option<Closure<'a>> {
        let key = (class.class().name, name);
        let find = |unit: &'a Unit| {
            unit.loose_methods
                .get(&key)
                .map(|&id| Closure::plain(unit, id))
        };
        if !class.unit.traits().loose_methods
            || !class.unit.traits().methods_are_not_fields
                && class.class().fields.iter().any(|field| field.name == name)
        {
            return None;
        }
        find(class.unit).or_else(|| {
            let paths = self.side.index().declaring_method(class.unit, key.0, name);
            paths.iter().find_map(|path| find(self.load(path)?))
        })
    }

    fn field_template(&mut self, class: ClassRef<'a>, name: Symbol) -> Option<Value<'a>> {
        let unit = class.unit;
        let field = class.class().fields.iter().find(|field| field.name == name);
        let initialiser = self.class_info(class).initialisers.get(&name).copied();
        if field.is_none() && (initialiser.is_none() || unit.traits().implicit_this) {
            return None;
        }
        let initial = field.and_then(|field| field.value).and_then(|expr| {
            self.memoized(unit, Query::Expr(expr), |this| {
                let instance = this.instance(class);
                this.state.set(this.at.frame, this_name(), instance);
                Some(this.eval(expr))
            })
        });
        let assigned =
            initialiser.and_then(|id| self.initialised(class, id)?.field(&name).cloned());
        let mut value = Value::join_all(initial.into_iter().chain(assigned)).unwrap_or_default();
        if let Some((field, ty)) = field.and_then(|field| Some((field, field.ty.as_ref()?))) {
            value = self.with_type(
                value,
                unit,
                ty,
                Site {
                    unit,
                    span: field.span,
                },
            );
        }
        if field.is_some_and(|field| self.is_validated(unit, &field.decorators)) {
            return Some(Value::of_kind(Kind::Number));
        }
        if let Some(filled) = field.and_then(|field| self.filled_by_framework(unit, field, &value))
        {
            return Some(filled);
        }
        // Subclasses, setters and injection change switches far more often than text.
        let is_constant =
            field.is_some_and(|field| field.is_static && unit.traits().types_enforced);
        let is_switch = value
            .constants
            .iter()
            .any(|constant| !matches!(constant, Literal::Str(text) if !text.is_empty()));
        let is_injected = field.is_some_and(|field| !field.decorators.is_empty());
        let may_change =
            unit.changing_fields.contains(&name) || is_injected || is_switch && !is_constant;
        Some(value.edit(|data| {
            data.length = data.length.filter(|&length| length > 0);
            if may_change {
                data.widen();
            }
        }))
    }

    /// An instance after `method` has run on it.
    fn initialised(&mut self, class: ClassRef<'a>, method: FuncId) -> Option<Value<'a>> {
        self.memoized(class.unit, Query::Initialised(method), |this| {
            let instance = this.instance(class);
            let instance = this.identified(instance);
            let closure = Closure {
                this: Some(instance.clone()),
                ..Closure::plain(class.unit, method)
            };
            let params = this.declared_params(&closure);
            this.activate(&closure, params, None);
            Some(instance)
        })
    }

    pub(super) fn construct(&mut self, class: ClassRef<'a>, call: &Call<'a>) -> Value<'a> {
        if class.class().is_enum {
            return self.enum_named(call);
        }
        let instance = self.instance(class).edit(|data| data.truth = Some(true));
        let instance = self.identified(instance);
        self.initialise_instance(class, instance, call)
    }

    pub(super) fn initialise_instance(
        &mut self,
        class: ClassRef<'a>,
        instance: Value<'a>,
        call: &Call<'a>,
    ) -> Value<'a> {
        let constructors = |class: ClassRef<'a>| {
            class
                .methods()
                .filter(|method| method.function().kind == FunctionKind::Constructor)
                .collect::<Vec<_>>()
        };
        let lineage = self.lineage(class);
        let overloads = lineage
            .into_iter()
            .map(constructors)
            .find(|overloads| !overloads.is_empty())
            .unwrap_or_default();
        if let Some(constructor) = super::calls::best_overloads(&overloads, call).first() {
            self.call_function(
                &Closure {
                    this: Some(instance.clone()),
                    ..constructor.clone()
                },
                call,
                false,
            );
            return self.state.latest(&instance);
        }
        // A struct, record or data class takes its fields in order or by name.
        let mut fields = class.class().fields.iter().filter(|field| {
            field.ty.is_some() && !(field.is_static && class.unit.traits().types_enforced)
        });
        let filled = instance.with(|data| {
            for arg in &call.args {
                match arg
                    .name
                    .or_else(|| fields.next().map(|field| field.name))
                    .filter(|_| !arg.is_spread)
                {
                    Some(name) => data.set(Literal::Str(name.as_str().into()), arg.value.clone()),
                    None => data.add_taints(arg.value.deep_taints()),
                }
            }
        });
        self.update(None, &instance, filled)
    }
}

//! Writing to variables, fields and elements.

use super::names::this_name;
use super::{Evaluator, module_frame};
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::events::UseKind;
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{Kind, Target, Value};
use crate::analysis::index::{Site, last_name};
use crate::analysis::rules::prototype;
use crate::analysis::specs::{PathId, Segment};
use crate::syntax::ir::{Expr, ExprId, Literal, Symbol, TypeRef, symbol};

impl<'a> Evaluator<'a> {
    pub(super) fn declare(
        &mut self,
        name: Symbol,
        ty: Option<&'a TypeRef>,
        expr: Option<ExprId>,
        site: Site<'a>,
    ) -> Value<'a> {
        let mut value = expr.map_or_else(Value::unknown, |expr| self.eval(expr));
        if let Some(ty) = ty {
            value = self.with_type(value, self.at.unit, ty, site);
            self.at.declared_types.insert(name, ty);
        }
        if self.state.dead {
            return value;
        }
        if self.at.function.is_none() && expr.is_some() {
            self.check_setting(name, &value, expr, site);
        }
        let value = self.named(value, name, site);
        if let Some(hidden) = self
            .state
            .get(self.at.frame, name)
            .filter(|_| self.run.loop_depth == 0 && !self.at.unit.traits().assignment_declares)
        {
            self.at.hidden.push((name, hidden.clone()));
        }
        self.state.set(self.at.frame, name, value.clone());
        value
    }

    fn named(&self, value: Value<'a>, name: Symbol, site: Site<'a>) -> Value<'a> {
        if name.starts_with('%') {
            value
        } else {
            self.noted(value, site, Note::Assigned(name))
        }
    }

    pub(super) fn eval_assignment(
        &mut self,
        target: ExprId,
        expr: ExprId,
        site: Site<'a>,
    ) -> Value<'a> {
        let mut value = self.eval(expr);
        if let Some(name) = last_name(self.module(), target) {
            value = self.named(value, name, site);
        }
        let target = self.meant_by(target);
        let (holder, key) = match self.module()[target] {
            Expr::Name(name) => {
                if let Some(ty) = self.at.declared_types.get(&name) {
                    value = self.with_type(value, self.at.unit, ty, site);
                }
                if self.at.function.is_none() {
                    self.check_setting(name, &value, Some(expr), site);
                }
                let may_be_property =
                    self.at.unit.traits().properties && self.local(name).is_none();
                let (this, given) = (
                    may_be_property.then(|| self.this()),
                    Argument::of(value.clone(), Some(expr)),
                );
                if this
                    .and_then(|this| self.run_property_setter(&this, name, given, site))
                    .is_none()
                {
                    self.assign(name, value.clone());
                }
                return value;
            }
            Expr::Field(holder, name) => (holder, Some(Value::string(&name))),
            Expr::Index(holder, key) => (holder, Some(self.eval(key))),
            Expr::Element(holder) => {
                self.note_collected(&value, site);
                (holder, None)
            }
            _ => return value,
        };
        let object = self.eval(holder);
        if let Expr::Field(_, name) = self.module()[target]
            && let Some(()) = self.run_property_setter(
                &object,
                name,
                Argument::of(value.clone(), Some(expr)),
                site,
            )
        {
            return value;
        }
        if let (Some(&Target::Class(class)), Expr::Field(_, name)) =
            (object.targets.first(), &self.module()[target])
        {
            self.run
                .statics
                .retain(|(own, field, _)| (*own, field) != (class, name));
            self.run.statics.extend(
                value
                    .has_request_input()
                    .then(|| (class, *name, value.clone())),
            );
        }
        let mut call = assignment(
            site,
            last_name(self.module(), target).unwrap_or_default(),
            &value,
            Some(expr),
        );
        call.receiver = Some(Argument::of(object.clone(), Some(holder)));
        if let Some(key) = &key {
            call.args.push(Argument {
                name: Some(symbol!("key")),
                ..Argument::of(key.clone(), None)
            });
            // Making room with `{}` writes nothing of the client's yet.
            if value.kind != Kind::Map || !value.cells.is_empty() || value.is_tainted() {
                self.note_chosen_key(&object, key, site);
                if key.constants.is_empty()
                    && key.kind != Kind::Number
                    && self.at.unit.traits().prototypes
                    && self.is_reviewing()
                    && prototype::may_descend(site, holder)
                {
                    self.note_suspect();
                }
            }
            self.check_assignment(&object, key, &mut call);
            self.run_bean_setter(&object, key, &call);
            self.note_assignment(&object, key, &value, site);
            self.note_rewritten(&object, key, &value, site);
        }
        // A library's row may have put a flag on the object.
        let object = self.state.latest(&object);
        let changed = object.with(|data| match &key {
            Some(key) => data.put(key, value.clone()),
            None => data.push(value.clone()),
        });
        self.update(Some(holder), &object, changed);
        value
    }

    /// `object[a][b] = …`, where input chooses both keys.
    fn note_chosen_key(&mut self, object: &Value<'a>, key: &Value<'a>, site: Site<'a>) {
        if !object.chosen_by.is_empty() && !key.taints.is_empty() && self.is_reporting() {
            let first_key = self
                .state
                .resolved(&Value::tainted(object.chosen_by.clone()));
            self.add_use(UseKind::ChosenKey, site, symbol!("[]="), vec![first_key]);
        }
    }

    fn check_assignment(&mut self, object: &Value<'a>, key: &Value<'a>, call: &mut Call<'a>) {
        let library = self.library();
        let assigned = |types: &[PathId]| {
            let mut places = library.step(types, Segment::Element);
            places.extend(
                key.as_str()
                    .map(|name| library.member(types, Symbol::new(name)))
                    .unwrap_or_default(),
            );
            library.step(&places, Segment::Assign)
        };
        let mut types = assigned(&object.types);
        if types.is_empty() && !matches!(object.kind, Kind::Map | Kind::List) {
            types = assigned(&[PathId::UNKNOWN]);
        }
        if !types.is_empty() {
            self.call_library(&types, call);
        }
    }

    /// A top-level variable or a class's field may be a framework's setting: `DEBUG = True`.
    pub(super) fn check_setting(
        &mut self,
        name: Symbol,
        value: &Value<'a>,
        expr: Option<ExprId>,
        site: Site<'a>,
    ) {
        let types = self.library().step(
            &self.library().member(&[PathId::GLOBAL], name),
            Segment::Assign,
        );
        if !types.is_empty() {
            self.call_library(&types, &mut assignment(site, name, value, expr));
        }
    }

    fn assign(&mut self, name: Symbol, value: Value<'a>) {
        let traits = self.at.unit.traits();
        let declares = traits.assignment_declares
            && self
                .at
                .function
                .is_none_or(|id| !self.module()[id].outer.contains(&name));
        if declares && !self.state.dead {
            self.state.set(self.at.frame, name, value);
        } else {
            self.overwrite(name, value);
        }
    }

    /// Sets the variable that `name` refers to here.
    fn overwrite(&mut self, name: Symbol, value: Value<'a>) {
        if self.state.dead {
            return;
        }
        if let Some((frame, _)) = self.local(name) {
            return self.state.set(frame, name, value);
        }
        if self.at.unit.traits().implicit_this && self.local(this_name()).is_some() {
            let this = self.this();
            let changed = this.with(|data| data.set(Literal::Str(name.as_str().into()), value));
            self.update(None, &this, changed);
            return;
        }
        let is_own = self.at.function.is_none() || !self.sees_module_variable(name);
        self.state.set(
            if is_own {
                self.at.frame
            } else {
                module_frame(self.at.unit)
            },
            name,
            value,
        );
    }

    /// Records that the object `old`, which the code calls `place`, is now `new`.
    pub(super) fn update(
        &mut self,
        place: Option<ExprId>,
        old: &Value<'a>,
        new: Value<'a>,
    ) -> Value<'a> {
        if self.state.dead {
            return new;
        }
        let is_copied = self.at.unit.traits().copies_collections && new.kind != Kind::Object;
        let new = match old.id {
            0 if is_copied => new,
            0 => self.identified(new),
            id => new.edit(|data| data.id = id),
        };
        if old.id != 0 {
            self.state.record(old, new.clone());
        }
        if let Some(place) = place {
            self.write_back(place, old, new.clone());
        }
        new
    }

    /// Makes `place` hold the object, which it may so far have held only by inference.
    fn write_back(&mut self, place: ExprId, old: &Value<'a>, new: Value<'a>) {
        let module = self.module();
        let place = self.meant_by(place);
        let (holder, key) = match module[place] {
            Expr::Name(name) if old.id == 0 || self.local(name).is_none() => {
                return self.overwrite(name, new);
            }
            Expr::This if old.id == 0 => return self.state.set(self.at.frame, this_name(), new),
            Expr::Cast(inner, _) => return self.write_back(inner, old, new),
            Expr::Declare {
                name, value: None, ..
            } => return self.overwrite(name, new),
            Expr::Assign { target, .. } if module.is_out_argument(place) => {
                return self.write_back(target, old, new);
            }
            Expr::Field(holder, name) if self.is_plain_place(holder) => {
                (holder, Value::string(&name))
            }
            Expr::Index(holder, key) if self.is_plain_place(holder) && self.is_plain_place(key) => {
                (holder, self.eval(key))
            }
            _ => return,
        };
        let object = self.eval(holder);
        let is_held = old.id != 0
            && key
                .single()
                .and_then(|key| object.cell(key))
                .is_some_and(|cell| cell.id == old.id);
        if !is_held {
            let changed = object.with(|data| data.put(&key, new));
            self.update(Some(holder), &object, changed);
        }
    }

    /// Whether evaluating it again has no effect, and is quick.
    fn is_plain_place(&self, mut expr: ExprId) -> bool {
        const QUICK_STEPS: usize = 5;
        for _ in 0..QUICK_STEPS {
            match self.module()[expr] {
                Expr::Name(_) | Expr::This | Expr::Const(_) => return true,
                Expr::Field(inner, _) => expr = inner,
                Expr::Index(inner, key)
                    if matches!(self.module()[key], Expr::Name(_) | Expr::Const(_)) =>
                {
                    expr = inner
                }
                _ => break,
            }
        }
        false
    }

    /// Replaces what an argument refers to, as an out-parameter does.
    pub(super) fn write_to(&mut self, argument: &Argument<'a>, new: Value<'a>) -> Value<'a> {
        let old = self.state.latest(&argument.value);
        self.update(argument.expr, &old, new)
    }
}

fn assignment<'a>(
    site: Site<'a>,
    name: Symbol,
    value: &Value<'a>,
    expr: Option<ExprId>,
) -> Call<'a> {
    Call {
        args: vec![Argument::of(value.clone(), expr)],
        ..Call::new(site, name)
    }
}

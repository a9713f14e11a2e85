//! Running one of the project's functions in place: binding its parameters, and running its body.

use super::names::this_name;
use super::{Activation, Evaluator};
use crate::analysis::domain::call::Call;
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{Closure, Data, Kind, Target, Value};
use crate::analysis::index::{Site, last_name};
use crate::syntax::ir::{Literal, ParamKind, Symbol, symbol};

impl<'a> Evaluator<'a> {
    /// `new Thing()`, where `Thing` is a plain function with a prototype.
    pub(super) fn construct_from_function(
        &mut self,
        closure: &Closure<'a>,
        call: &Call<'a>,
    ) -> Value<'a> {
        let prototype = self
            .global(closure.unit, closure.function().name)
            .and_then(|function| function.field("prototype").cloned());
        let object = Data {
            kind: Kind::Object,
            cells: prototype
                .map(|prototype| prototype.cells.clone())
                .unwrap_or_default(),
            ..Data::default()
        };
        let object = self.identified(object.into());
        if self.can_run(closure) {
            self.run_in_place(
                &Closure {
                    this: Some(object.clone()),
                    ..closure.clone()
                },
                call,
            );
        }
        self.state.latest(&object)
    }

    pub(super) fn run_in_place(&mut self, closure: &Closure<'a>, call: &Call<'a>) -> Value<'a> {
        if call.args.iter().any(|arg| arg.value.has_request_input()) {
            self.run.has_met_input = true;
            self.note_damage(closure);
        }
        let params = self.bind_arguments(closure, call);
        let result = self.activate(closure, params, None);
        let pairs = closure.function().params.iter().zip(call.positional());
        for (param, arg) in pairs.filter(|(param, _)| param.by_reference) {
            let left = self.state.get(self.at.frame, left_in(param.name)).cloned();
            if let Some(left) = left.filter(|left| left.id == 0 || left.id != arg.value.id) {
                self.update(arg.expr, &Value::unknown(), left);
            }
        }
        result
    }

    pub(super) fn bind_arguments(
        &mut self,
        closure: &Closure<'a>,
        call: &Call<'a>,
    ) -> Vec<Option<Value<'a>>> {
        let function = closure.function();
        let packed = closure
            .unit
            .traits()
            .options_hash
            .then(|| Self::with_options_hash(function, call))
            .flatten();
        let call = packed.as_ref().unwrap_or(call);
        let passed = |this: &Self, value: &Value<'a>| match closure.scope.is_some()
            && function.name.is_empty()
        {
            true => value.clone(),
            false => this.noted(value.clone(), call.site, Note::Passed(function.name)),
        };
        let mut positional = call.positional().peekable();
        let is_declared = |name: Symbol| function.params.iter().any(|param| param.name == name);
        let last_type = function.params.last().and_then(|last| last.ty.as_ref());
        let has_trailing_function = last_type.is_some_and(|ty| {
            last_name(&closure.unit.module, ty.name) == Some(symbol!("<function>"))
        }) && call
            .positional()
            .last()
            .is_some_and(|last| last.value.closures().next().is_some());
        let mut values = Vec::new();
        for param in &function.params {
            let value = match param.kind {
                ParamKind::Rest => {
                    let mut rest = (*Value::list([])).clone();
                    for arg in positional.by_ref() {
                        if arg.is_spread {
                            rest.add_to_rest(passed(self, &arg.value))
                        } else {
                            rest.push(passed(self, &arg.value))
                        }
                    }
                    Some(rest.into())
                }
                ParamKind::RestNamed => {
                    let mut rest = Data {
                        kind: Kind::Map,
                        ..Data::default()
                    };
                    for (name, arg) in call
                        .args
                        .iter()
                        .filter_map(|arg| Some((arg.name?, arg)))
                        .filter(|(name, _)| !is_declared(*name))
                    {
                        match arg.is_spread {
                            true => self.extend(&mut rest, &arg.value, call.site),
                            false => rest
                                .set(Literal::Str(name.as_str().into()), passed(self, &arg.value)),
                        }
                    }
                    Some(rest.into())
                }
                // A function that is given last skips the defaults before the last parameter.
                ParamKind::Plain
                    if has_trailing_function
                        && param.default.is_some()
                        && positional.clone().count() == 1
                        && function
                            .params
                            .last()
                            .is_some_and(|last| last.span != param.span) =>
                {
                    let named = call.args.iter().find(|arg| arg.name == Some(param.name));
                    named.map(|arg| passed(self, &arg.value))
                }
                ParamKind::Plain => {
                    let by_name = call.args.iter().find(|arg| {
                        arg.name.is_some_and(|name| {
                            name == param.name || Some(&*name) == param.name.strip_prefix('$')
                        })
                    });
                    let arg = by_name.or_else(|| {
                        positional
                            .next_if(|arg| !arg.is_spread)
                            .or_else(|| positional.peek().copied())
                    });
                    let spread = call
                        .args
                        .iter()
                        .find(|arg| arg.is_spread && arg.name.is_some());
                    arg.map(|arg| passed(self, &arg.value)).or_else(|| {
                        spread.map(|map| {
                            self.index(&map.value, &Value::string(&param.name), call.site)
                        })
                    })
                }
            };
            let site = Site {
                unit: closure.unit,
                span: param.span,
            };
            values.push(match (value, &param.ty) {
                (Some(value), Some(ty))
                    if param.kind == ParamKind::Plain && !value.has_library_type() =>
                {
                    Some(self.with_type(value, closure.unit, ty, site))
                }
                (value, _) => value,
            });
        }
        values
    }

    /// Input that goes into code with a syntax error may be lost there.
    pub(super) fn note_damage(&mut self, closure: &Closure<'a>) {
        let (unit, span) = (closure.unit, closure.function().span);
        if let Some((gap, _)) = unit.module.gaps.iter().find(|(gap, _)| span.contains(*gap)) {
            self.note_unread(Site { unit, span: *gap });
        }
    }

    /// Runs the function's body. A parameter without a value takes its default.
    pub(super) fn activate(
        &mut self,
        closure: &Closure<'a>,
        params: Vec<Option<Value<'a>>>,
        responds_to: Option<Symbol>,
    ) -> Value<'a> {
        let function = closure.function();
        let frame = self.memo.fresh_id();
        let activation = Activation {
            function: Some(closure.id),
            scope: closure.scope.clone(),
            responds_to,
            ..Activation::new(closure.unit, frame)
        };
        self.stack.push(closure.clone());
        self.budget.depth += 4;
        let (result, _) = self.within(activation, |this| {
            closure
                .this
                .iter()
                .for_each(|receiver| this.state.set(frame, this_name(), receiver.clone()));
            if let Some(name) = function.inner_name {
                this.state.set(
                    frame,
                    name,
                    Value::target(Target::Function(closure.clone())),
                );
            }
            for (param, value) in function.params.iter().zip(params) {
                let value = value.or_else(|| param.default.map(|default| this.eval(default)));
                this.state.set(frame, param.name, value.unwrap_or_default());
            }
            this.run_block(function.body.as_deref().unwrap_or_default());
            this.return_value(Value::constant(Literal::Null));
            let (state, result) = std::mem::take(&mut this.at.returned);
            this.state = state;
            if this.is_reviewing()
                && closure.unit == this.pass.root
                && this.pass.analysed.contains(&closure.id)
            {
                this.analyse_created();
            }
            this.at.yielded.take().map_or(result, Value::list_of)
        });
        self.budget.depth -= 4;
        self.stack.pop();
        for param in function.params.iter().filter(|param| param.by_reference) {
            if let Some(left) = self.state.get(frame, param.name).cloned() {
                self.state.set(self.at.frame, left_in(param.name), left);
            }
        }
        self.state.drop_frame(frame);
        result
    }

    /// The parameters as their declarations describe them.
    pub(super) fn declared_params(&mut self, closure: &Closure<'a>) -> Vec<Option<Value<'a>>> {
        let declared = closure.function().params.iter().map(|param| {
            let site = Site {
                unit: closure.unit,
                span: param.span,
            };
            let ty = param.ty.as_ref().filter(|_| param.kind == ParamKind::Plain);
            Some(ty.map_or_else(Value::unknown, |ty| {
                self.with_type(Value::unknown(), closure.unit, ty, site)
            }))
        });
        declared.collect()
    }
}

/// The caller's variable for what a function left in a parameter by reference.
fn left_in(param: Symbol) -> Symbol {
    Symbol::new(&format!("%left in {param}"))
}

//! Applying a summary to one call: each placeholder is replaced with what the caller gave.

use std::rc::Rc;

use super::Evaluator;
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::events::{Use, Write};
use crate::analysis::domain::origin::{Derivation, Formal, Origin};
use crate::analysis::domain::safety::{Fact, Proof};
use crate::analysis::domain::summary::Summary;
use crate::analysis::domain::taint::{self, Taint};
use crate::analysis::domain::value::{Closure, Kind, Target, Value};
use crate::analysis::index::Site;
use crate::syntax::ir::{FunctionKind, ParamKind};

pub(super) struct Substitution<'s, 'a> {
    pub summary: &'s Summary<'a>,
    pub callee: &'s Closure<'a>,
    pub call: &'s Call<'a>,
    /// What each parameter is given.
    pub params: &'s [Option<Value<'a>>],
}

impl<'a> Substitution<'_, 'a> {
    /// Reports the callee's uses, makes its writes and checks, and yields its result.
    pub fn apply(&self, evaluator: &mut Evaluator<'a>) -> Value<'a> {
        if evaluator.is_reporting() {
            self.report(evaluator);
        }
        if self.summary.never_returns {
            evaluator.state.leave();
            return Value::unknown();
        }
        for (formal, written) in &self.summary.writes {
            self.write(evaluator, *formal, written);
        }
        let facts = self.facts(evaluator, &self.summary.proves);
        evaluator.state.learn(&facts);
        self.value(evaluator, &self.summary.result)
    }

    fn report(&self, evaluator: &mut Evaluator<'a>) {
        let is_given = |value: &Value<'a>| {
            value
                .deep_taints()
                .iter()
                .any(|taint| self.is_placeholder(taint))
        };
        for used in self
            .summary
            .uses
            .iter()
            .filter(|used| used.values.iter().any(is_given))
        {
            let mut values = Vec::new();
            for value in &used.values {
                let value = self.value(evaluator, value);
                values.push(evaluator.state.resolved(&value));
            }
            if values.iter().any(Value::is_tainted) {
                if !values.iter().any(Value::has_request_input) {
                    evaluator.note_suspect();
                }
                let arrival = evaluator.arrival();
                evaluator.pass.events.add_use(Use {
                    values,
                    arrival,
                    ..*used
                });
            }
        }
        for store in self
            .summary
            .stores
            .iter()
            .filter(|store| self.is_placeholder(&store.taint))
        {
            let stored = Value::tainted(self.taints(evaluator, std::slice::from_ref(&store.taint)));
            for taint in evaluator.state.resolved(&stored).taints.iter().cloned() {
                evaluator.pass.events.add_write(Write { taint, ..*store });
            }
        }
    }

    fn write(&self, evaluator: &mut Evaluator<'a>, formal: Formal, written: &Value<'a>) {
        let target = match formal {
            Formal::Receiver => self
                .callee
                .this
                .clone()
                .map(|this| Argument::of(this, None)),
            Formal::Parameter(position) => {
                let is_plain = self.callee.function().params[position].kind == ParamKind::Plain;
                self.call
                    .positional()
                    .nth(position)
                    .filter(|_| is_plain)
                    .cloned()
            }
        };
        let Some(target) = target else { return };
        // That the object still holds what it held is no write.
        let is_own = |taint: &Taint<'a>| {
            taint
                .origin
                .placeholder
                .as_ref()
                .is_some_and(|own| own.formal == formal)
        };
        let added = written.with(|data| data.taints.retain(|taint| !is_own(taint)));
        let added = self.parts(evaluator, &added);
        let is_new = self.callee.function().kind == FunctionKind::Constructor;
        let changed = evaluator.state.latest(&target.value).edit(|data| {
            for (key, cell) in added
                .cells
                .iter()
                .filter(|(_, cell)| is_new || cell.is_tainted())
            {
                match data.kind {
                    Kind::List => data.add_to_rest(cell.clone()),
                    _ => data.set(key.clone(), cell.clone()),
                }
            }
            added
                .rest
                .iter()
                .for_each(|rest| data.add_to_rest(rest.clone()));
            data.add_taints(added.taints.iter().cloned());
        });
        evaluator.write_to(&target, changed);
    }

    fn is_placeholder(&self, taint: &Taint<'a>) -> bool {
        let placeholder = taint.origin.placeholder.as_ref();
        placeholder.is_some_and(|placeholder| placeholder.function == self.callee.key())
    }

    fn value(&self, evaluator: &mut Evaluator<'a>, value: &Value<'a>) -> Value<'a> {
        let is_selection = |origin: &Origin<'a>| {
            matches!(origin.step, Derivation::Member(_) | Derivation::Element)
        };
        // What is only handed on keeps its shape, such as the order of a command's arguments.
        if let [only] = &value.taints[..]
            && self.is_placeholder(only)
            && only.before.is_none()
            && only.origin.lineage().all(is_selection)
            && value.kind != Kind::Text
            && value.children().next().is_none()
            && value.chosen_by.is_empty()
        {
            let given = self.piece_of(evaluator, only).widened();
            return given
                .map_taints(&|taint| self.continue_with(taint, only))
                .edit(|data| data.id = 0);
        }
        self.parts(evaluator, value)
    }

    fn parts(&self, evaluator: &mut Evaluator<'a>, value: &Value<'a>) -> Value<'a> {
        let has_input = |value: &Value<'a>| {
            value.is_tainted() || value.proof.is_some() || !value.chosen_by.is_empty()
        };
        if !value.any(&has_input) {
            return value.clone();
        }
        value.with(|data| {
            data.id = 0;
            data.taints = self.taints(evaluator, &value.taints);
            data.key_taints = self.taints(evaluator, &value.key_taints);
            data.chosen_by = self.taints(evaluator, &value.chosen_by);
            data.proof = value.proof.as_ref().map(|proof| {
                Rc::new(Proof {
                    if_true: self.facts(evaluator, &proof.if_true),
                    if_false: self.facts(evaluator, &proof.if_false),
                    nullable: proof.nullable,
                })
            });
            data.children_mut()
                .for_each(|child| *child = self.value(evaluator, child));
        })
    }

    fn taints(&self, evaluator: &mut Evaluator<'a>, taints: &[Taint<'a>]) -> Vec<Taint<'a>> {
        let mut replaced = Vec::new();
        for inside in taints {
            if inside.origin.placeholder.is_none() {
                taint::add(&mut replaced, inside.clone());
            } else if self.is_placeholder(inside) {
                for mut given in as_text(&self.piece_of(evaluator, inside)) {
                    self.continue_with(&mut given, inside);
                    taint::add(&mut replaced, given);
                }
            }
        }
        replaced
    }

    fn facts(&self, evaluator: &mut Evaluator<'a>, facts: &[Fact<'a>]) -> Vec<Fact<'a>> {
        let mut replaced = Vec::new();
        for fact in facts {
            let mut placeholders = self.summary.placeholders.iter();
            match placeholders.find_map(|own| Some((own.formal, own.steps_to(fact.token)?))) {
                Some((formal, steps)) => {
                    let given = self.piece(evaluator, formal, &steps);
                    let tokens = given.taints.iter().map(|taint| taint.origin.token);
                    replaced.extend(tokens.map(|token| Fact { token, ..*fact }));
                }
                None => replaced.push(*fact),
            }
        }
        replaced
    }

    /// What the caller has in the place of the callee's `inside`.
    fn piece_of(&self, evaluator: &mut Evaluator<'a>, inside: &Taint<'a>) -> Value<'a> {
        let Some(placeholder) = &inside.origin.placeholder else {
            return Value::unknown();
        };
        let steps = placeholder
            .steps_to(inside.origin.token)
            .unwrap_or_default();
        self.piece(evaluator, placeholder.formal, &steps)
    }

    fn piece(
        &self,
        evaluator: &mut Evaluator<'a>,
        formal: Formal,
        steps: &[(Derivation, u64)],
    ) -> Value<'a> {
        let given = match formal {
            Formal::Receiver => self.callee.this.as_ref(),
            Formal::Parameter(position) => self.params.get(position).and_then(Option::as_ref),
        };
        let take = |value: Value<'a>, &(step, detail): &(Derivation, u64)| {
            take(evaluator, &value, step, detail, self.call.site)
        };
        steps.iter().fold(given.cloned().unwrap_or_default(), take)
    }

    fn continue_with(&self, given: &mut Taint<'a>, inside: &Taint<'a>) {
        given.continue_with(inside, self.call.site, self.callee.function().name);
    }
}

/// Takes from the caller's value the step that the callee took from its placeholder.
fn take<'a>(
    evaluator: &mut Evaluator<'a>,
    value: &Value<'a>,
    step: Derivation,
    detail: u64,
    site: Site<'a>,
) -> Value<'a> {
    let is_object = value.kind == Kind::Object
        || value.has_library_type()
        || matches!(value.targets.first(), Some(Target::Instance(_)));
    match step {
        Derivation::Member(name) if is_object => evaluator.member(value, name, site),
        Derivation::Member(name) => {
            let key = name
                .parse()
                .map_or_else(|_| Value::string(&name), Value::number);
            evaluator.index(value, &key, site)
        }
        Derivation::Element => evaluator.any_element(value, detail, site),
        Derivation::Key => evaluator.key(value, site),
        Derivation::Decoded => value.map_taints(&|taint| taint.decode(site)),
        Derivation::Through(_) => {
            let taints = as_text(value).into_iter();
            Value::tainted(
                taints
                    .map(|taint| taint.derive(step, detail, site))
                    .collect(),
            )
        }
    }
}

/// An object's text is not that of its fields.
fn as_text<'a>(value: &Value<'a>) -> Vec<Taint<'a>> {
    match value.is_object() {
        true => value.taints.clone(),
        false => value.deep_taints(),
    }
}

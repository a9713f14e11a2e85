//! Calling a library: applying the rows that the specs have for it.

use std::rc::Rc;

use super::Evaluator;
use super::members::kind_of;
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::constraints::closed_by_rules;
use crate::analysis::domain::events::{Use, UseKind, Watched};
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::safety::{Chars, Fact, Proof, Safety};
use crate::analysis::domain::taint::{Taint, derive_all, hash};
use crate::analysis::domain::value::{Kind, Value};
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::rules::guards;
use crate::analysis::specs::{
    self, Condition, Mark, Operand, Passing, PathId, Row, Segment, Slot, Storage,
};
use crate::syntax::ir::{Literal, Symbol, symbol};

/// Marks the results of a call whose error, which is among them, tells of the system's insides.
pub(super) fn system_flag() -> Symbol {
    symbol!("%system")
}

impl<'a> Evaluator<'a> {
    pub(super) fn call_library(&mut self, types: &[PathId], call: &mut Call<'a>) -> Value<'a> {
        let library = self.library();
        let rows = self.rows_for(types, call);
        self.note_suspect_sinks(types, call);
        self.report(&rows, call);
        self.note_statement(call);
        self.forget_bound_texts(types, &rows, call);

        let mut result_types = if call.is_read {
            Vec::new()
        } else {
            library.step(types, Segment::Call)
        };
        let is_typed = library.is_typed(&result_types)
            && !matches!(
                kind_of(&result_types),
                Some(Kind::Text | Kind::List | Kind::Map)
            );
        if call.is_new
            || self.at.unit.traits().calls_construct
                && call.name.starts_with(char::is_uppercase)
                && !call.is_guess
        {
            call.is_new = true;
            Limit::Types.extend(&mut result_types, types);
        }
        let result = self.library_result(&rows, is_typed, call);
        call.result = Some(self.finish_result(result, &result_types, call));
        let is_system =
            |(_, row)| matches!(row, Row::Sink(sink) if guards::has_revealing_errors(sink));
        if self.at.unit.traits().returns_errors && library.rows(types).any(is_system) {
            call.result = call.result.take().map(|result| {
                result.edit(|data| Limit::Flags.extend(&mut data.flags, &[system_flag()]))
            });
        }

        for &(id, row) in &rows {
            match row {
                Row::Source(source) => self.fill_with_source(source, id, call),
                Row::Sanitizer(row) => {
                    call.result = call
                        .result
                        .take()
                        .map(|result| sanitized(&result, row, call))
                }
                Row::Store(row) => self.apply_store(row, call),
                Row::Guard(row) => self.apply_guard(row, call),
                Row::State(row) => {
                    self.set_flags(row.on.as_ref(), &[row.set], call);
                    self.excuse_earlier_uses(row.set, call.site);
                }
                _ => {}
            }
        }
        self.run_callbacks(&rows, call);
        if rows.iter().any(|(_, row)| matches!(row, Row::Exit(_))) {
            self.state.leave();
        }
        call.result.take().unwrap_or_default()
    }

    /// The rows at these paths that apply to the call.
    pub(super) fn rows_for(&mut self, types: &[PathId], call: &Call<'a>) -> Vec<(PathId, Row)> {
        let library = self.library();
        if self.is_watched(call.site) {
            for (path, row) in library.rows(types) {
                let Row::Sink(row) = row else { continue };
                let applies = self.applies(&row.when, &row.unless, call);
                let mut operands = self.pick(&row.arg, call);
                operands
                    .iter_mut()
                    .for_each(|operand| operand.value = self.state.resolved(&operand.value));
                self.watch(
                    call.site,
                    Watched::Sink {
                        row,
                        path,
                        applies,
                        operands,
                    },
                );
            }
        }
        library
            .rows(types)
            .filter(|&(_, row)| self.row_applies(row, call))
            .collect()
    }

    pub(super) fn row_applies(&mut self, row: Row, call: &Call<'a>) -> bool {
        let (when, unless): (&[_], &[_]) = match row {
            Row::Sink(_) | Row::Misuse(_) if !self.is_reporting() => {
                return matches!(row, Row::Sink(_));
            }
            Row::Sink(_) if !call.operands().any(|operand| operand.value.is_tainted()) => {
                return false;
            }
            Row::Source(row) => (&row.when, &row.unless),
            Row::Sink(row) => (&row.when, &row.unless),
            Row::Sanitizer(row) => (&row.when, &row.unless),
            Row::Propagator(row) => (&row.when, &row.unless),
            Row::Operation(row) => (&row.when, &row.unless),
            Row::Guard(row) => (&row.when, &row.unless),
            Row::State(row) => (&row.when, &row.unless),
            Row::Misuse(row) => (&row.when, &row.unless),
            Row::Decorator(row) | Row::Registration(row) => (&row.when, &row.unless),
            Row::Callback(row) => (&row.when, &row.unless),
            Row::Exit(row) => (&row.when, &[]),
            Row::Parameter(row) => (&row.when, &row.unless),
            Row::Store(_) | Row::Restriction(_) | Row::Middleware(_) => {
                return true;
            }
        };
        self.applies(when, unless, call)
    }

    pub(super) fn report(&mut self, rows: &[(PathId, Row)], call: &Call<'a>) {
        for &(_, row) in rows
            .iter()
            .filter(|_| self.is_reporting())
            .collect::<Vec<_>>()
        {
            match row {
                Row::Sink(sink) => self.reach_sink(sink, call),
                Row::Misuse(row) if self.pass.events.is_new(call.site, hash(row.rule.0)) => {
                    let site = self.secret_in(&row.when, call).unwrap_or(call.site);
                    self.pass.events.misuses.push((site, row));
                }
                Row::Restriction(row) => {
                    for rules in self.pick_values(&row.arg, call) {
                        self.run.closed_fields.extend(closed_by_rules(row, &rules));
                    }
                }
                _ => {}
            }
        }
    }

    fn reach_sink(&mut self, sink: &'static specs::Sink, call: &Call<'a>) {
        let mut values = self.pick_values(&sink.arg, call);
        values
            .iter_mut()
            .for_each(|value| *value = self.state.resolved(value));
        if values.iter().any(Value::is_tainted) {
            self.add_use(UseKind::Sink(sink), call.site, call.name, values);
        }
    }

    pub(super) fn add_use(
        &mut self,
        kind: UseKind,
        site: Site<'a>,
        name: Symbol,
        values: Vec<Value<'a>>,
    ) {
        let arrival = self.arrival();
        self.pass.events.add_use(Use {
            kind,
            site,
            name,
            values,
            arrival,
            excused_by: None,
        });
    }

    /// A response's type may be set after its body. That excuses the sinks that the function has passed.
    fn excuse_earlier_uses(&mut self, flag: Symbol, site: Site<'a>) {
        let function = self.at.function.map(|id| self.site(self.module()[id].span));
        let Some(function) = function.filter(|_| self.is_reporting()) else {
            return;
        };
        let is_about_flag = |unless: &Condition| {
            unless.arg.is_none()
                && unless
                    .state
                    .as_ref()
                    .is_some_and(|flags| flags.contains(&flag))
        };
        let uses = self.pass.events.uses.iter_mut().rev();
        for used in uses.take_while(|used| function.contains(used.site)) {
            let is_excused = used
                .sink()
                .is_some_and(|row| row.unless.iter().any(is_about_flag));
            if is_excused && used.name != symbol!("return") {
                used.excused_by = Some(site);
            }
        }
    }

    fn library_result(
        &mut self,
        rows: &[(PathId, Row)],
        is_typed: bool,
        call: &mut Call<'a>,
    ) -> Value<'a> {
        let mut operated = None;
        for (_, row) in rows {
            if let (Row::Operation(row), None) = (row, &operated) {
                operated = self.apply_operation(row, call);
            }
        }
        let mut result = operated.clone();
        for (_, row) in rows {
            let Row::Propagator(row) = row else { continue };
            result = Some(match &operated {
                Some(value) if row.to.is_none() => {
                    value.with(|data| data.taints = marked(&value.taints, &row.mark, call))
                }
                _ => self.propagate(row, result.unwrap_or_default(), call),
            });
        }
        let has = |test: fn(&Row) -> bool| rows.iter().any(|(_, row)| test(row));
        result.unwrap_or_else(|| {
            if has(|row| matches!(row, Row::Sanitizer(_))) {
                let taints = call
                    .operands()
                    .flat_map(|operand| operand.value.deep_taints());
                Value::unknown().edit(|data| {
                    data.add_taints(taints.map(|taint| {
                        taint.derive(Derivation::Through(call.name), call.detail(), call.site)
                    }))
                })
            } else if has(|row| {
                matches!(
                    row,
                    Row::Sink(_) | Row::Guard(_) | Row::Registration(_) | Row::Exit(_)
                ) || matches!(row, Row::Source(source) if source.to.is_some())
            }) {
                Value::unknown()
            } else if is_typed {
                let own = call
                    .object()
                    .map(|object| &object.value.taints[..])
                    .unwrap_or_default();
                Value::tainted(derive_all(
                    own,
                    Derivation::Through(call.name),
                    call.detail(),
                    call.site,
                ))
            } else {
                let result = self.unknown_result(call);
                self.fill_out_arguments(call, &result);
                result
            }
        })
    }

    /// A call that no row describes gives its out-parameters what it gives its caller.
    fn fill_out_arguments(&mut self, call: &Call<'a>, result: &Value<'a>) {
        let module = &call.site.unit.module;
        let is_out =
            |arg: &&Argument<'a>| arg.expr.is_some_and(|expr| module.is_out_argument(expr));
        for arg in call
            .args
            .iter()
            .filter(is_out)
            .filter(|_| !result.taints.is_empty())
        {
            self.fill(arg, result.taints.clone());
        }
    }

    fn finish_result(&mut self, result: Value<'a>, types: &[PathId], call: &Call<'a>) -> Value<'a> {
        let inherited = call
            .receiver
            .as_ref()
            .map(|receiver| self.state.latest(&receiver.value).flags.clone())
            .unwrap_or_default();
        if types.is_empty() && inherited.is_empty() && !call.is_new {
            return result;
        }
        let mut data = (*result).clone();
        Limit::Flags.extend(&mut data.flags, &inherited);
        data.add_types(types);
        match kind_of(types) {
            Some(kind)
                if matches!(kind, Kind::Number | Kind::Boolean) || data.kind == Kind::Unknown =>
            {
                data.kind = kind
            }
            None if data.kind == Kind::Unknown
                && (call.is_new || self.library().is_typed(types)) =>
            {
                data.kind = Kind::Object
            }
            _ => {}
        }
        if call.is_new {
            if data.kind == Kind::List && call.args.is_empty() {
                data.length = Some(0);
            }
            for arg in call.args.iter().filter(|arg| !arg.is_spread) {
                arg.name.into_iter().for_each(|name| {
                    data.set(Literal::Str(name.as_str().into()), arg.value.clone())
                });
            }
        }
        let sources = if call.is_new {
            self.library().step(types, Segment::Call)
        } else {
            Vec::new()
        };
        self.add_sources(
            &mut data,
            if sources.is_empty() { types } else { &sources },
            Some(call),
            call.site,
        );
        if data.kind == Kind::Text {
            data.taints.iter_mut().for_each(Taint::make_text);
        }
        if data.id == 0 && (call.is_new || data.kind == Kind::Object) {
            data.id = self.memo.fresh_id();
        }
        data.into()
    }

    fn propagate(
        &mut self,
        row: &specs::Propagator,
        result: Value<'a>,
        call: &Call<'a>,
    ) -> Value<'a> {
        let from = row
            .from
            .as_ref()
            .map(|slot| self.pick_values(slot, call))
            .unwrap_or_default();
        let taints = marked(
            &from.iter().flat_map(Value::deep_taints).collect::<Vec<_>>(),
            &row.mark,
            call,
        );
        let into_result = row.to.as_ref().is_none_or(is_result);
        for target in row
            .to
            .iter()
            .filter(|_| !taints.is_empty())
            .flat_map(|slot| self.pick(slot, call))
            .collect::<Vec<_>>()
        {
            self.fill(&target, taints.clone());
        }
        if !into_result {
            return result;
        }
        result.edit(|data| {
            data.add_taints(taints);
            if row.mark.iter().all(|mark| *mark == Mark::Normalised) {
                data.text = data
                    .text
                    .take()
                    .or_else(|| from.first().and_then(|value| value.text.clone()));
            }
        })
    }

    /// Writes input into an out-parameter or a receiver.
    fn fill(&mut self, target: &Argument<'a>, taints: Vec<Taint<'a>>) {
        let filled = self.state.latest(&target.value).edit(|data| {
            data.widen();
            data.length = None;
            data.cells.retain(|(_, cell)| cell.is_tainted());
            data.add_taints(taints);
        });
        self.write_to(target, filled);
    }

    fn fill_with_source(&mut self, source: &'static specs::Source, id: PathId, call: &Call<'a>) {
        let Some(slot) = &source.to else { return };
        for (position, target) in self.pick(slot, call).iter().enumerate() {
            // `rows.Scan(&id, &name)` takes one column each.
            let step = match source.from {
                Some(Storage::Statement) if target.value.kind != Kind::Object => {
                    Derivation::Member(Symbol::new(&position.to_string()))
                }
                _ => Derivation::Through(call.name),
            };
            let taint = self.source(source, id, Some(call), call.site);
            self.fill(
                target,
                vec![taint.derive(step, hash(call.site.span), call.site)],
            );
        }
    }

    fn apply_guard(&mut self, row: &specs::Guard, call: &mut Call<'a>) {
        let subjects = self.pick_values(&row.subject, call);
        let mut taints: Vec<_> = subjects.iter().flat_map(Value::deep_taints).collect();
        taints.retain(|taint| row.requires != Some(Mark::Normalised) || taint.marks.normalised);
        let safety = Safety::proving(row.clears);
        let mut facts = if row.requires.is_some() {
            Fact::about_originals(&taints, safety, call.site)
        } else {
            Fact::about(&taints, safety, call.site)
        };
        // `isInteger(Number(text))` is about the text.
        let numbers = subjects
            .iter()
            .filter(|subject| subject.kind == Kind::Number);
        facts.extend(
            numbers
                .filter_map(|number| number.proof.as_ref())
                .flat_map(|proof| &proof.if_true),
        );
        let proof = match row.on {
            Passing::Return => return self.state.learn(&facts),
            Passing::True => Proof {
                if_true: facts,
                ..Proof::default()
            },
            Passing::False | Passing::NoError => Proof {
                if_false: facts,
                nullable: row.on == Passing::NoError,
                ..Proof::default()
            },
        };
        call.result = call
            .result
            .take()
            .map(|result| result.edit(|data| data.proof = Some(Rc::new(proof))));
    }

    /// Sets flags on a slot's values or, without one, on the request.
    pub(super) fn set_flags(&mut self, on: Option<&Slot>, flags: &[Symbol], call: &mut Call<'a>) {
        let Some(slot) = on else {
            return Limit::Flags.extend(&mut self.state.flags, flags);
        };
        let flagged =
            |value: Value<'a>| value.edit(|data| Limit::Flags.extend(&mut data.flags, flags));
        for target in self.pick(slot, call).iter().filter(|_| !is_result(slot)) {
            self.write_to(target, flagged(self.state.latest(&target.value)));
        }
        call.result = call.result.take().map(flagged);
    }
}

pub(super) fn is_result(slot: &Slot) -> bool {
    slot.0
        .iter()
        .all(|(operand, _)| *operand == Operand::Result)
}

fn sanitized<'a>(value: &Value<'a>, row: &specs::Sanitizer, call: &Call<'a>) -> Value<'a> {
    value.map_taints(&|taint| {
        taint.protection = Some(call.site);
        taint.encoded = taint.encoded.with(Safety::lacking(Chars::of(&row.removes)));
        match row.context {
            Some(context) => taint.escaped[context as usize] |= row.clears,
            None => taint.encoded = taint.encoded.with(Safety::proving(row.clears)),
        }
    })
}

fn marked<'a>(taints: &[Taint<'a>], marks: &[Mark], call: &Call<'a>) -> Vec<Taint<'a>> {
    let mut taints = taints.to_vec();
    for (taint, mark) in marks
        .iter()
        .flat_map(|mark| (0..taints.len()).map(move |index| (index, mark)))
        .collect::<Vec<_>>()
    {
        let taint = &mut taints[taint];
        if matches!(mark, Mark::Parsed | Mark::Host | Mark::Part) {
            *taint = taint
                .derive(Derivation::Through(call.name), call.detail(), call.site)
                .without_text_before();
        }
        match mark {
            Mark::Normalised => {
                taint.marks.normalised = true;
                // Below the root there is nowhere to climb to.
                if taint
                    .before
                    .as_deref()
                    .is_some_and(|before| before == "/" || before == "//")
                    && !taint.marks.replaces_base
                {
                    taint.encoded.absent = taint.encoded.absent | Chars::DOT_DOT;
                }
            }
            Mark::Decoded => taint.decode(call.site),
            Mark::Parsed => (taint.marks.structured, taint.marks.whole) = (true, true),
            Mark::Host => taint.marks.host = true,
            Mark::Part => taint.make_text(),
        }
    }
    taints
}

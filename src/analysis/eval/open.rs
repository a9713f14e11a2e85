//! The open run: starting from a function that has a dangerous use, in place of from known input.
//!
//! An ordinary run notes such functions as suspects. An open run then takes each value that reaches
//! one from unseen code as input, so that the same guards and sanitizers show which of them are safe.

use super::handlers::Handler;
use super::roots::parameter_input;
use super::{Evaluator, Plan};
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::events::{Events, Use, UseKind};
use crate::analysis::domain::origin::Origin;
use crate::analysis::domain::taint::{Taint, hash};
use crate::analysis::domain::value::{Closure, HOLE, Kind, Value};
use crate::analysis::index::{Site, Unit, last_name};
use crate::analysis::rules::{command, shapes};
use crate::analysis::specs::{Guess, PathId, Row, SourceKind};
use crate::syntax::ir::{Expr, ExprId, FuncId, Literal, Symbol};

impl<'a> Evaluator<'a> {
    /// Runs one outermost function, or with `None` the top-level code.
    pub fn analyse_open(
        &mut self,
        unit: &'a Unit,
        function: Option<FuncId>,
        plan: Plan<'a>,
    ) -> Events<'a> {
        self.start(
            unit,
            Plan {
                is_open: true,
                ..plan
            },
        );
        match function {
            Some(id) => self.analyse_function(&Closure::plain(unit, id), Handler::default()),
            None => self.run_block(&unit.module.body),
        }
        std::mem::take(&mut self.pass.events)
    }

    pub(super) fn is_open(&self) -> bool {
        self.pass.plan.is_open && self.is_reviewing() && self.at.unit == self.pass.root
    }

    /// Records code that no row describes, if it looks dangerous.
    pub(super) fn note_shape(
        &mut self,
        kind: UseKind,
        site: Site<'a>,
        name: Symbol,
        values: &[Value<'a>],
    ) {
        if !self.is_reporting() || !shapes::may_fit(kind, site, values) {
            return;
        }
        self.note_suspect();
        if values.iter().any(Value::is_tainted) {
            let values = values
                .iter()
                .map(|value| self.state.resolved(value))
                .collect();
            self.add_use(kind, site, name, values);
        }
    }

    pub(super) fn note_suspect_sinks(&mut self, types: &[PathId], call: &Call<'a>) {
        if !self.is_reviewing() || self.at.unit != self.pass.root || self.pass.plan.is_open {
            return;
        }
        for (_, row) in self.library().rows(types) {
            if let Row::Sink(row) = row
                && shapes::may_fit(
                    UseKind::Sink(row),
                    call.site,
                    &self.pick_values(&row.arg, call),
                )
            {
                return self.note_suspect();
            }
        }
    }

    /// A library accounts for text that it is given, if it binds or escapes its holes, or if a
    /// sink for such text does not apply here.
    pub(super) fn forget_bound_texts(
        &mut self,
        types: &[PathId],
        rows: &[(PathId, Row)],
        call: &Call<'a>,
    ) {
        let last = self.pass.events.uses.last();
        if !last.is_some_and(|used| matches!(used.kind, UseKind::Text))
            || rows.iter().any(|(_, row)| matches!(row, Row::Sink(_)))
        {
            return;
        }
        let binds = rows.iter().any(|(_, row)| match row {
            Row::Propagator(row) => row.from.is_none(),
            other => matches!(other, Row::Sanitizer(_) | Row::Source(_)),
        });
        let library = self.library();
        let is_accounted = |used: &mut Use<'a>| {
            let is_ruled_out = |(_, row)| match row {
                Row::Sink(row) => !row.unless.is_empty() && shapes::is_text_for(used, row),
                _ => false,
            };
            let mut operands = call.args.iter().filter_map(|arg| arg.expr);
            matches!(used.kind, UseKind::Text)
                && operands.any(|expr| call.site.unit.site_of(expr).contains(used.site))
                && (binds || library.rows(types).into_iter().any(is_ruled_out))
        };
        while self.pass.events.uses.pop_if(is_accounted).is_some() {}
    }

    pub(super) fn note_suspect(&mut self) {
        let unit = self.pass.root;
        let running = match self.at.unit == unit {
            true => Some(self.at.function),
            false => self
                .stack
                .first()
                .filter(|first| first.unit == unit)
                .map(|first| Some(first.id)),
        };
        if let Some(running) = running.filter(|_| self.is_reviewing()) {
            let around = std::iter::successors(running, |&id| unit.module[id].parent);
            self.pass.events.suspects.insert(around.last());
        }
    }

    pub(super) fn note_call(&mut self, call: &Call<'a>) {
        let is_word =
            |arg: &Argument<'a>| arg.value.kind == Kind::List || arg.value.as_str().is_some();
        if call.args.iter().take(3).any(is_word)
            || call.receiver.is_some() && command::is_git_method(call.site)
        {
            let values: Vec<_> = call.positional().map(|arg| arg.value.clone()).collect();
            self.note_shape(UseKind::Arguments, call.site, call.name, &values);
        }
        if self.is_open() && self.pass.plan.records_calls {
            let mut args = call.args.clone();
            args.iter_mut()
                .for_each(|arg| arg.value = self.state.resolved(&arg.value));
            self.pass.events.calls.push((call.site, call.name, args));
        }
    }

    /// Whether it is a helper such as `get(node, key)`, whose summary would not say that the key chose the result.
    pub(super) fn may_step_down(&self, closure: &Closure<'a>, call: &Call<'a>) -> bool {
        const SMALL_NODES: usize = 30;
        let unit = closure.unit;
        let is_by_variable = |expr| match unit.module[expr] {
            Expr::Index(_, key) => matches!(unit.module[key], Expr::Name(_)),
            _ => false,
        };
        self.is_open()
            && unit.traits().prototypes
            && matches!(&call.args[..], [_, key] if !key.value.taints.is_empty())
            && unit.facts_of(closure.id).nodes < SMALL_NODES
            && unit
                .exprs_within(closure.function().span)
                .any(is_by_variable)
    }

    /// Makes input of the parameters that nothing has filled.
    pub(super) fn open_params(&self, closure: &Closure<'a>, params: &mut [Value<'a>]) {
        for (position, param) in params.iter_mut().enumerate() {
            let is_filled = param.has_request_input() || self.library().holds_input(&param.types);
            let annotation = closure
                .unit
                .code(closure.function().params[position].span)
                .split_once(':');
            if !is_filled && !annotation.is_some_and(|(_, ty)| Guess::PlainAnnotation.fits(ty)) {
                let mut taint = parameter_input(param, closure, position, SourceKind::Api);
                taint.marks.open = true;
                *param = param.with(|data| data.taints = vec![taint]);
            }
        }
    }

    /// The value of `expr`, as input if it is read from something that nothing is known of.
    pub(super) fn opened(&mut self, expr: ExprId, value: Value<'a>) -> Value<'a> {
        let Some(name) = self.name_read_by(expr).filter(|_| is_blank(&value)) else {
            return value;
        };
        // The same code reads the same value, so a check of one read holds for the next.
        let site = self.site_of(expr);
        let mut taint = Taint::from(Origin::new(
            SourceKind::Unseen,
            name,
            hash(site.code()),
            site,
            self.at.function,
        ));
        (taint.marks.structured, taint.marks.whole) =
            (value.kind != Kind::Text, value.kind != Kind::Text);
        taint.marks.open = true;
        value.edit(|data| data.taints = vec![taint])
    }

    /// The field, key, getter or outer variable that `expr` reads.
    fn name_read_by(&self, expr: ExprId) -> Option<Symbol> {
        let module = self.module();
        match module[expr] {
            Expr::Name(name) => (!name.starts_with('%')
                && self.local(name).is_none()
                && self.at.unit.declared(name).is_none())
            .then_some(name),
            Expr::Field(_, name) => Some(name),
            Expr::Index(_, key) => match &module[key] {
                Expr::Const(Literal::Str(key)) => Some(Symbol::new(key)),
                _ => None,
            },
            Expr::Call {
                callee, ref args, ..
            } if matches!(module[callee], Expr::Field(..)) => {
                last_name(module, callee).filter(|name| {
                    Guess::Getter.fits(name) && args.is_empty() && name.len() > 3
                        || Guess::Reader.fits(name)
                })
            }
            _ => None,
        }
    }
}

/// Whether nothing is known of it. A record that was looked up by a key does not hold that key.
fn is_blank(value: &Value<'_>) -> bool {
    let is_lost = |taint: &Taint<'_>| {
        taint.is_doubted()
            && taint.protection.is_none()
            && matches!(taint.doubt, Some((Doubt::UnknownCall, _)))
    };
    matches!(
        value.kind,
        Kind::Unknown | Kind::Text | Kind::List | Kind::Map
    ) && value.constants.is_empty()
        && value.targets.is_empty()
        && value.length.is_none()
        && value.proof.is_none()
        && value.children().next().is_none()
        && value.text.as_deref().is_none_or(|text| text == HOLE)
        && value.taints.iter().all(is_lost)
}

//! Running statements: branches split the state, and their ends join it again.

use super::Evaluator;
use super::iteration::of_every;
use crate::analysis::domain::origin::Origin;
use crate::analysis::domain::state::State;
use crate::analysis::domain::taint::{Taint, hash};
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{Data, Kind, Value};
use crate::analysis::index::{Site, last_name};
use crate::analysis::limits::Limit;
use crate::analysis::rules::guards;
use crate::analysis::specs::{Guess, PathId, SourceKind};
use crate::syntax::ir::{Case, Catch, Expr, ExprId, Literal, Stmt, Symbol, symbol};

/// The paths that leave a loop or a switch early.
pub(super) struct Exits<'a> {
    label: Option<Symbol>,
    is_loop: bool,
    /// Whether the collection that it first took an element of certainly has one.
    pub has_element: Option<bool>,
    broken: State<'a>,
    continued: State<'a>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn run_block(&mut self, block: &'a [Stmt]) {
        self.budget.depth += 1;
        for stmt in block {
            if self.state.dead || !self.step() {
                break;
            }
            self.run_statement(stmt);
        }
        self.budget.depth -= 1;
    }

    /// Runs a block whose declarations end with it.
    pub(super) fn run_inner(&mut self, block: &'a [Stmt]) {
        let outer = self.at.hidden.len();
        self.run_block(block);
        self.unhide(outer);
    }

    pub(super) fn unhide(&mut self, outer: usize) {
        for (name, value) in self.at.hidden.split_off(outer).into_iter().rev() {
            if !self.state.dead {
                self.state.set(self.at.frame, name, value);
            }
        }
    }

    fn run_statement(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Eval(expr) => self.eval_for_effect(*expr),
            Stmt::If { .. } => self.run_if(stmt),
            Stmt::Loop {
                label,
                test,
                body,
                step,
            } => self.run_loop(*label, *test, body, step),
            Stmt::Switch {
                label,
                subject,
                cases,
            } => self.run_switch(*label, *subject, cases),
            Stmt::Try {
                body,
                catches,
                finally,
            } => self.run_try(body, catches, finally),
            Stmt::Return(expr) => {
                let value = expr.map_or_else(
                    || Value::constant(Literal::Null),
                    |expr| self.eval_returned(expr),
                );
                self.return_value(value);
            }
            Stmt::Yield(expr) => {
                let value = self.eval(*expr);
                self.at.yielded = Value::join_all(
                    self.at
                        .yielded
                        .take()
                        .into_iter()
                        .chain([self.state.resolved(&value)]),
                );
            }
            Stmt::Throw(expr) => {
                self.throw(*expr);
                let state = self.state.leave();
                self.at
                    .throwing
                    .last_mut()
                    .into_iter()
                    .for_each(|throwing| throwing.join(state.clone()));
            }
            Stmt::Break(label) | Stmt::Continue(label) => {
                let continues = matches!(stmt, Stmt::Continue(_));
                let is_meant = |exits: &&mut Exits<'a>| {
                    (label.is_none() || exits.label == *label) && (exits.is_loop || !continues)
                };
                if let Some(exits) = self.at.exits.iter_mut().rev().find(is_meant) {
                    if continues {
                        &mut exits.continued
                    } else {
                        &mut exits.broken
                    }
                    .join(self.state.leave());
                }
            }
        }
    }

    /// Keeps the input in what is thrown for a `catch`, which may print its message.
    fn throw(&mut self, expr: ExprId) {
        if self.state.dead || !matches!(self.module()[expr], Expr::Call { .. }) {
            return self.eval_for_effect(expr);
        }
        let error = self.eval_call(expr, false);
        if error.has_request_input() {
            let class = last_name(self.module(), expr).unwrap_or_default();
            self.run.thrown = Some((class, self.state.resolved(&error)));
        }
    }

    fn eval_returned(&mut self, expr: ExprId) -> Value<'a> {
        let value = self.eval(expr);
        self.respond(expr, &value);
        match self.at.function.map(|id| self.module()[id].name) {
            Some(name) if self.stack.len() > 1 => {
                self.noted(value, self.site_of(expr), Note::Returned(name))
            }
            _ => value,
        }
    }

    pub(super) fn return_value(&mut self, value: Value<'a>) {
        let (state, result) = &mut self.at.returned;
        *result = state.join_values(result.clone(), self.state.leave(), value);
    }

    /// Goes on where `test` is true, and returns the state where it is false.
    pub(super) fn branch(&mut self, test: &Value<'a>) -> State<'a> {
        match test.truth().filter(|_| !self.run.distrusts_constants) {
            Some(true) => return State::dead(),
            Some(false) => return self.state.leave(),
            None => {}
        }
        self.budget.spend(self.state.cost() as usize);
        let mut failed = self.state.clone();
        if test.proof.is_some() || !test.taints.is_empty() {
            let site = test.taints.first().map(|taint| taint.trace.site);
            let proof = guards::proof_of(test, site.unwrap_or(self.site(Default::default())));
            self.state.learn(&proof.if_true);
            failed.learn(&proof.if_false);
        }
        failed
    }

    /// A chain of `else if` is run as a list, however long it is.
    fn run_if(&mut self, mut stmt: &'a Stmt) {
        let mut ends = State::dead();
        while let Stmt::If {
            test,
            then,
            otherwise,
        } = stmt
        {
            let value = self.eval(*test);
            let failed = self.branch(&value);
            self.run_inner(then);
            ends.join(std::mem::replace(&mut self.state, failed));
            match otherwise.as_slice() {
                [next @ Stmt::If { .. }] if !self.state.dead => stmt = next,
                _ => {
                    self.run_inner(otherwise);
                    break;
                }
            }
        }
        ends.join(self.state.leave());
        self.state = ends;
    }

    fn run_loop(
        &mut self,
        label: Option<Symbol>,
        test: Option<ExprId>,
        body: &'a [Stmt],
        step: &'a [Stmt],
    ) {
        let distrusted = self.run.distrusts_constants;
        self.run.loop_depth += 1;
        let is_too_deep = distrusted || !Limit::LoopDepth.allows(self.run.loop_depth);
        self.at.exits.push(Exits {
            label,
            is_loop: true,
            has_element: test.map(|_| false),
            broken: State::dead(),
            continued: State::dead(),
        });
        let mut done = State::dead();
        let (outer, mut checked) = (self.run.iterated.len(), Vec::new());
        for round in 1.. {
            // With no input to carry round, one round that takes every branch shows all.
            self.run.distrusts_constants = is_too_deep || !self.run.has_met_input;
            let mut start = self.state.clone();
            let value = test.map_or_else(Value::unknown, |test| self.eval(test));
            done = self.branch(&value);
            self.run_inner(body);
            let continued = self
                .at
                .exits
                .last_mut()
                .map_or_else(State::dead, |exits| exits.continued.leave());
            self.state.join(continued);
            self.run_block(step);
            let end = self.state.leave();
            if round == 1 {
                checked = of_every(&self.run.iterated[outer..], end.facts());
                checked.extend(self.scanned(outer, body));
            }
            self.run.iterated.truncate(outer);
            let is_entered = self.at.exits.last().and_then(|exits| exits.has_element) == Some(true)
                && !self.run.distrusts_constants;
            let after_body = is_entered.then(|| end.clone());
            let (ran, has_news) = (!end.dead, start.widen(end));
            if !has_news
                || is_too_deep
                || !self.run.has_met_input
                || !Limit::LoopRounds.has_room(round)
            {
                if ran && (has_news || !done.dead) {
                    done = self.leaving(after_body.unwrap_or(start), test);
                }
                break;
            }
            self.state = start;
        }
        // A loop that ran to its end has put every element through its checks.
        self.state = done;
        self.state.learn(&checked);
        self.end_exits();
        self.run.loop_depth -= 1;
        self.run.distrusts_constants = distrusted;
    }

    /// The paths of `state` on which a loop's test has failed.
    fn leaving(&mut self, state: State<'a>, test: Option<ExprId>) -> State<'a> {
        let Some(test) = test.filter(|_| !self.run.distrusts_constants) else {
            return state;
        };
        self.state = state;
        let value = self.eval(test).edit(|data| {
            data.constants.clear();
            data.truth = None;
        });
        self.branch(&value)
    }

    fn end_exits(&mut self) {
        if let Some(exits) = self.at.exits.pop() {
            self.state.join(exits.broken);
        }
    }

    fn run_switch(&mut self, label: Option<Symbol>, subject: ExprId, cases: &'a [Case]) {
        let (site, subject) = (self.site_of(subject), self.eval(subject));
        let mut starts = Vec::new();
        for case in cases {
            let mut start = State::dead();
            for &value in &case.values {
                let value = self.eval(value);
                let equal = guards::equals(&subject, &value, site);
                let unequal = self.branch(&equal);
                start.join(std::mem::replace(&mut self.state, unequal));
            }
            starts.push(start);
        }
        let mut ends = self.state.leave();
        if let Some(default) = cases.iter().position(|case| case.values.is_empty()) {
            starts[default] = ends.leave();
        }
        self.at.exits.push(Exits {
            label,
            is_loop: false,
            has_element: None,
            broken: State::dead(),
            continued: State::dead(),
        });
        for (case, start) in cases.iter().zip(starts) {
            self.state.join(start);
            self.run_inner(&case.body);
            if !case.falls_through {
                ends.join(self.state.leave());
            }
        }
        self.state.join(ends);
        self.end_exits();
    }

    fn run_try(&mut self, body: &'a [Stmt], catches: &'a [Catch], finally: &'a [Stmt]) {
        self.at.throwing.push(State::dead());
        self.run.thrown = None;
        for stmt in body {
            self.at
                .throwing
                .last_mut()
                .into_iter()
                .for_each(|throwing| throwing.join(self.state.clone()));
            self.run_block(std::slice::from_ref(stmt));
        }
        let thrown = self.at.throwing.pop().unwrap_or_default();
        let carried = self.run.thrown.take();
        for catch in catches {
            let ends = std::mem::replace(&mut self.state, thrown.clone());
            if let Some(name) = catch.name.filter(|_| !thrown.dead) {
                let error = self.caught(catch, carried.as_ref());
                self.state.set(self.at.frame, name, error);
            }
            self.run_inner(&catch.body);
            self.state.join(ends);
        }
        if self.state.dead && !finally.is_empty() {
            self.state = thrown;
            self.run_inner(finally);
            self.state = State::dead();
        } else {
            self.run_inner(finally);
        }
    }

    fn caught(&mut self, catch: &'a Catch, thrown: Option<&(Symbol, Value<'a>)>) -> Value<'a> {
        let names = || {
            catch
                .types
                .iter()
                .filter_map(|ty| last_name(self.module(), ty.name))
        };
        let is_broad =
            catch.types.is_empty() || names().any(|name| Guess::RevealingError.fits(&name));
        let thrown = thrown.filter(|(class, _)| is_broad || names().any(|name| name == *class));
        self.error(self.site(catch.span).first_line()).edit(|data| {
            data.taints.retain(|_| is_broad);
            data.add_taints(thrown.iter().flat_map(|(_, error)| error.deep_taints()));
        })
    }

    /// An error whose text comes from the system.
    pub(super) fn error(&self, site: Site<'a>) -> Value<'a> {
        let mut taint = Taint::from(Origin::new(
            SourceKind::Error,
            symbol!("error"),
            hash(site.span),
            site,
            self.at.function,
        ));
        taint.checked = guards::of_error();
        Data {
            kind: Kind::Object,
            types: self.library().with_supertypes(PathId::ERROR),
            taints: vec![taint],
            ..Data::default()
        }
        .into()
    }
}

//! Walking a function's statements, with the checks that have passed on the way.

use rustc_hash::FxHashMap;

use super::exits::{End, Exits};
use super::value::Value;
use super::{Body, Mistake, MistakeKind, conditions};
use crate::analysis::access::check::{self, Barrier, Check, Kind};
use crate::analysis::access::code;
use crate::analysis::access::reader::{Reader, Role};
use crate::analysis::index::Unit;
use crate::analysis::limits::Limit;
use crate::syntax::ir::{Expr, ExprId, FuncId, Function, Operator, Span, Stmt, Symbol};

pub struct Walk<'r, 'a> {
    pub reader: &'r Reader<'a>,
    pub unit: &'a Unit,
    /// How many calls lie between the function under review and this one.
    pub depth: usize,
    pub body: Body<'a>,
    pub variables: FxHashMap<Symbol, Value<'a>>,
    /// The checks that have passed.
    pub passed: Vec<Check<'a>>,
    /// A call has ended the request.
    pub has_halted: bool,
    /// The code is part of a refusal, and so needs no protection.
    pub is_refusing: bool,
    /// The code is the test of an `if`.
    pub is_testing: bool,
    span: Option<Span>,
    is_in_callback: bool,
    is_in_branch: bool,
    steps: usize,
}

/// Reads a function, or the file's top level.
pub fn read<'a>(
    reader: &Reader<'a>,
    unit: &'a Unit,
    id: Option<FuncId>,
    role: Role,
    depth: usize,
) -> Body<'a> {
    let function = id.map(|id| &unit.module[id]);
    let params = function.into_iter().flat_map(|function| &function.params);
    let variables = params.map(|param| {
        (
            param.name,
            Value::parameter(unit, param, role == Role::Handler),
        )
    });
    let mut walk = Walk {
        reader,
        unit,
        depth,
        body: Body::default(),
        variables: variables.collect(),
        passed: Vec::new(),
        has_halted: false,
        is_refusing: false,
        is_testing: false,
        span: function.map(|function| function.span),
        is_in_callback: false,
        is_in_branch: false,
        steps: 0,
    };
    let block = function.map_or(&unit.module.body[..], Function::statements);
    let end = walk.block(block);
    if end == End::RunsOn {
        walk.reach_end();
    }
    let has_branches = block.iter().any(|stmt| matches!(stmt, Stmt::If { .. }));
    walk.body.refuses = check::refusal(unit, block).filter(|_| !has_branches);
    walk.body.halts = end == End::Halts && walk.body.at_end.is_none();
    walk.body
}

/// One block of an `if`, as its shape shows it before it is walked.
#[derive(Clone, Copy)]
struct Arm<'a> {
    block: &'a [Stmt],
    end: End,
    refusal: Option<Kind>,
}

impl<'r, 'a> Walk<'r, 'a> {
    pub fn exits(&self) -> Exits<'r, 'a> {
        Exits {
            reader: self.reader,
            unit: self.unit,
            depth: self.depth,
        }
    }

    pub fn has_steps_left(&mut self) -> bool {
        self.steps += 1;
        Limit::AccessSteps.allows(self.steps)
    }

    pub fn block(&mut self, block: &'a [Stmt]) -> End {
        for (index, stmt) in block.iter().enumerate() {
            let end = self.statement(stmt, &block[index + 1..]);
            self.body.may_halt |= end == End::Halts;
            if end != End::RunsOn {
                return end;
            }
        }
        End::RunsOn
    }

    fn statement(&mut self, stmt: &'a Stmt, rest: &'a [Stmt]) -> End {
        match stmt {
            Stmt::Eval(expr) | Stmt::Yield(expr) => return self.effect(*expr),
            Stmt::If {
                test,
                then,
                otherwise,
            } => return self.branch(*test, then, otherwise, rest),
            Stmt::Return(result) => {
                let value = result.map(|result| self.value(result)).unwrap_or_default();
                if std::mem::take(&mut self.has_halted) {
                    return End::Halts;
                }
                let own = std::slice::from_ref(stmt);
                if !self.is_in_callback
                    && !self.is_refusing
                    && check::refusal(self.unit, own).is_none()
                {
                    self.body.result.join(&value);
                    if !result.is_some_and(|result| self.exits().is_denial(result)) {
                        self.reach_end();
                    }
                }
                return End::Returns;
            }
            Stmt::Throw(_) => return End::Halts,
            Stmt::Break(_) | Stmt::Continue(_) => return End::Returns,
            Stmt::Loop { test, body, .. } => {
                test.iter().for_each(|&test| drop(self.value(test)));
                self.alternatives([&body[..], &[]]);
            }
            Stmt::Switch { subject, cases, .. } => {
                self.value(*subject);
                self.alternatives(cases.iter().map(|case| &case.body[..]).chain([&[][..]]));
            }
            Stmt::Try {
                body,
                catches,
                finally,
            } => {
                let start = self.passed.clone();
                let end = self.block(body);
                let after = std::mem::replace(&mut self.passed, start);
                // A handler of errors reports them, and needs no protection.
                let was_refusing = std::mem::replace(&mut self.is_refusing, true);
                self.alternatives(catches.iter().map(|catch| &catch.body[..]));
                (self.is_refusing, self.passed) = (was_refusing, after);
                return end.max(self.block(finally));
            }
        }
        End::RunsOn
    }

    fn reach_end(&mut self) {
        self.body.at_end = Some(merged_paths(self.body.at_end.take(), self.passed.clone()));
    }

    fn effect(&mut self, expr: ExprId) -> End {
        let module = &self.unit.module;
        // A lowering may put a class's filters at the start of each handler. They count as wrappers.
        if self
            .span
            .is_some_and(|span| !span.contains(module.span(expr)))
            && code::link(module, expr).is_some()
        {
            return End::RunsOn;
        }
        match module[expr] {
            // `is_admin() or die()`
            Expr::Binary(operator @ (Operator::Or | Operator::And), test, action) => {
                let checks = self.conditions(test, operator == Operator::Or);
                let end = self.effect(action);
                if end == End::Halts {
                    self.pass(checks, Barrier::Halt);
                }
            }
            Expr::Call { .. } => drop(self.call(expr, true)),
            _ => drop(self.value(expr)),
        }
        match std::mem::take(&mut self.has_halted) {
            true => End::Halts,
            false => End::RunsOn,
        }
    }

    /// Walks blocks of which one runs.
    fn alternatives(&mut self, blocks: impl IntoIterator<Item = &'a [Stmt]>) {
        let (start, mut after) = (self.passed.clone(), None);
        let was_in_branch = std::mem::replace(&mut self.is_in_branch, true);
        for block in blocks {
            self.block(block);
            let own = std::mem::replace(&mut self.passed, start.clone());
            after = Some(merged_paths(after, own));
        }
        (self.passed, self.is_in_branch) = (after.unwrap_or(start), was_in_branch);
    }

    /// Walks a function that is given to a call. What it checks holds only inside it.
    pub fn callback(&mut self, id: FuncId, wrappers: Vec<Check<'a>>) -> Value<'a> {
        let function = &self.unit.module[id];
        let (start, variables) = (self.passed.clone(), function.params.iter());
        let hidden: Vec<_> = variables
            .map(|param| (param.name, self.variables.remove(&param.name)))
            .collect();
        let was_in_callback = std::mem::replace(&mut self.is_in_callback, true);
        self.pass(wrappers, Barrier::Wrapper);
        // `rows.Where(row => row.Owner == user.Id)` is worth what it returns.
        let value = match function.statements() {
            [Stmt::Return(Some(result))] => self.value(*result),
            block => {
                self.block(block);
                Value::default()
            }
        };
        self.variables.extend(
            hidden
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        (self.passed, self.is_in_callback, self.has_halted) = (start, was_in_callback, false);
        value
    }

    pub fn set(&mut self, name: Symbol, mut value: Value<'a>) {
        if let Some(old) = self.variables.get(&name).filter(|_| self.is_in_branch) {
            let own = std::mem::take(&mut value.checks);
            value.join(old);
            value.checks = own;
        }
        self.variables.insert(name, value);
    }

    pub fn pass(&mut self, checks: Vec<Check<'a>>, barrier: Barrier) {
        let checks = checks.into_iter().filter_map(|check| {
            // `if (user.isAdmin) return everything` protects nothing below it.
            let holds = !check.is_negated || check.is_two_sided || barrier.refuses();
            let is_sure = check.is_sure || barrier == Barrier::Refusal;
            // The helper refused, and its caller only passes that on.
            let barrier = if barrier == Barrier::Return && check.barrier == Barrier::Refusal {
                check.barrier
            } else {
                barrier
            };
            holds.then_some(Check {
                barrier,
                is_sure,
                ..check
            })
        });
        let checks: Vec<_> = checks.collect();
        let stand = checks
            .iter()
            .filter(|check| check.barrier > Barrier::Branch);
        check::merge(&mut self.body.checks, stand.cloned());
        // A check that passes again is no longer conditional.
        self.passed.retain(|old| !old.is_in(&checks));
        check::merge(&mut self.passed, checks);
    }

    /// `rest` is the code after the `if`.
    fn branch(
        &mut self,
        test: ExprId,
        then: &'a [Stmt],
        otherwise: &'a [Stmt],
        rest: &'a [Stmt],
    ) -> End {
        if let Some(holds) = conditions::constant(&self.unit.module, test) {
            return self.block(if holds { then } else { otherwise });
        }
        let [then, otherwise] = self.arms(then, otherwise, rest);
        let checks = self.checks_of_test(test, then, otherwise);
        let (start, mut after) = (self.passed.clone(), None);
        let (was_refusing, was_in_branch) = (self.is_refusing, self.is_in_branch);
        let mut end = End::Halts;
        for (arm, other, is_else) in [(then, otherwise, false), (otherwise, then, true)] {
            self.passed = start.clone();
            if arm.refusal.is_none() {
                let barrier = self.barrier(arm, other, rest);
                // Without an exit or a refusal, a test of a record only asks whether there is one.
                let holding = checks
                    .iter()
                    .filter(|check| barrier > Barrier::Branch || !check.is_two_sided);
                let signed = holding.map(|check| Check {
                    is_negated: check.is_negated != is_else,
                    is_sure: check.is_sure || other.refusal.is_some(),
                    ..check.clone()
                });
                self.pass(signed.collect(), barrier);
            }
            (self.is_refusing, self.is_in_branch) = (was_refusing || arm.refusal.is_some(), true);
            let arm_end = self.block(arm.block);
            end = end.min(arm_end);
            if arm_end == End::RunsOn {
                let mut own = std::mem::take(&mut self.passed);
                // A branch's own test says nothing once the other branch has merged_paths it.
                if other.end == End::RunsOn {
                    own.retain(|check| !check.is_in(&checks));
                }
                after = Some(merged_paths(after, own));
            }
        }
        (self.is_refusing, self.is_in_branch) = (was_refusing, was_in_branch);
        self.passed = after.unwrap_or(start);
        let goes_on = then.end == End::RunsOn && otherwise.block.is_empty() && !rest.is_empty();
        if goes_on
            && then.refusal.is_some()
            && self.exits().replies(then.block)
            && let Some(check) = checks
                .into_iter()
                .find(|check| check.kind.is_about_caller())
        {
            self.body.mistakes.push(Mistake {
                kind: MistakeKind::NoReturn,
                check,
            });
        }
        end
    }

    fn arms(&self, then: &'a [Stmt], otherwise: &'a [Stmt], rest: &'a [Stmt]) -> [Arm<'a>; 2] {
        let exits = self.exits();
        let [then, mut otherwise] = [then, otherwise].map(|block| Arm {
            block,
            refusal: exits.refusal(block),
            end: exits.ending(block),
        });
        // `if (allowed) { …; return }` with the refusal after it.
        if otherwise.block.is_empty() && then.end != End::RunsOn && then.refusal.is_none() {
            otherwise.refusal = exits.refusal(rest.get(..3).unwrap_or(rest));
        }
        [then, otherwise]
    }

    /// The checks of an `if`, as they stand in its first block.
    fn checks_of_test(
        &mut self,
        test: ExprId,
        then: Arm<'a>,
        otherwise: Arm<'a>,
    ) -> Vec<Check<'a>> {
        self.is_testing = true;
        let mut checks = self.conditions(test, true);
        self.is_testing = false;
        // Quoted alone, `user` would say little.
        let site = self.unit.site_of(test);
        for check in &mut checks {
            if &*check.name == "caller" && site.span.contains(check.site.span) {
                check.site = site;
            }
        }
        if checks.is_empty()
            && let Some(refusal) = then.refusal.or(otherwise.refusal)
            && let Some(check) =
                conditions::before_refusal(self.unit, test, refusal, &self.variables)
        {
            checks.push(Check {
                is_negated: then.refusal.is_some(),
                ..check
            });
        }
        checks
    }

    /// How those who take the `other` arm are kept from `arm`.
    fn barrier(&self, arm: Arm<'a>, other: Arm<'a>, rest: &[Stmt]) -> Barrier {
        match (other.end, other.refusal) {
            (End::Halts, _) => Barrier::Halt,
            (End::Returns, Some(_)) => Barrier::Refusal,
            (End::Returns, None) => Barrier::Return,
            (End::RunsOn, Some(_)) if rest.is_empty() || !arm.block.is_empty() => Barrier::Refusal,
            (End::RunsOn, None) if rest.is_empty() && self.exits().replies(other.block) => {
                Barrier::Return
            }
            (End::RunsOn, _) => Barrier::Branch,
        }
    }
}

/// The checks after a path meets those that were walked before it.
fn merged_paths<'a>(earlier: Option<Vec<Check<'a>>>, other: Vec<Check<'a>>) -> Vec<Check<'a>> {
    let Some(mut one) = earlier else { return other };
    let is_sure_in = |check: &Check<'a>, list: &[Check<'a>]| {
        list.iter()
            .any(|own| own.kind == check.kind && !own.is_conditional)
    };
    let others: Vec<_> = other
        .iter()
        .map(|check| Check {
            is_conditional: check.is_conditional || !is_sure_in(check, &one),
            ..check.clone()
        })
        .collect();
    one.iter_mut()
        .for_each(|check| check.is_conditional |= !is_sure_in(check, &other));
    check::merge(&mut one, others);
    one
}

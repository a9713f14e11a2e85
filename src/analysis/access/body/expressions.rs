//! The walk's expressions: whose value each is, and the checks and operations that its calls make.

use super::call::Call;
use super::exits::End;
use super::naming::is_predicate;
use super::value::{Tie, Value, is_caller};
use super::walk::Walk;
use super::{Body, Mistake, MistakeKind, conditions, operation, sql};
use crate::analysis::access::check::{Barrier, Check};
use crate::analysis::access::code::{self, Link};
use crate::analysis::access::resolve::Function;
use crate::analysis::access::{guards, promises};
use crate::analysis::index::Site;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, Literal, Operator, Part, Symbol};
use crate::words::has_word;

impl<'a> Walk<'_, 'a> {
    pub fn value(&mut self, expr: ExprId) -> Value<'a> {
        if !self.has_steps_left() {
            return Value::default();
        }
        let (unit, module) = (self.unit, &self.unit.module);
        let expr = code::plain(module, expr);
        let value = match &module[expr] {
            Expr::Name(name) => match self.variables.get(name) {
                Some(value) => value.clone(),
                None => Value::global(unit, *name),
            },
            Expr::Import(_) => Value::global(unit, code::name(module, expr)),
            Expr::Field(object, name) => self.member(expr, *object, *name),
            Expr::Index(object, key) => match code::text(module, *key) {
                Some(name) => self.member(expr, *object, Symbol::new(name)),
                None => self.all_of(expr),
            },
            Expr::Call { .. } => self.call(expr, false),
            Expr::Lambda(id) if self.reader.outline(unit).is_callback(*id) => {
                self.callback(*id, Vec::new())
            }
            Expr::Declare {
                value: Some(value), ..
            }
            | Expr::Assign { value, .. } => self.assign(expr, *value),
            Expr::Binary(Operator::Equal | Operator::In, left, right) => {
                let values = (self.value(*left), self.value(*right));
                conditions::comparison(unit, expr, (*left, &values.0), (*right, &values.1))
            }
            Expr::Not(inner) => {
                let checks = self.conditions(*inner, false);
                Value {
                    checks,
                    ..Value::default()
                }
            }
            Expr::Binary(Operator::And | Operator::Or, left, right) => {
                let mut value = self.tested(*left);
                value.join(&self.tested(*right));
                value
            }
            Expr::Choice {
                test,
                then,
                otherwise,
            } => {
                self.value(*test);
                let mut value = self.value(*then);
                value.join(&self.value(*otherwise));
                self.has_halted = false;
                value
            }
            Expr::Sequence(block, last) => {
                let passed = self.passed.clone();
                if self.block(block) != End::RunsOn {
                    self.passed = passed;
                }
                self.value(*last)
            }
            Expr::Const(Literal::Str(_)) | Expr::Concat(_) => {
                let value = self.all_of(expr);
                let statement = sql::operation(unit, expr, &value, &self.passed);
                self.body
                    .operations
                    .extend(statement.filter(|_| !self.is_refusing));
                value
            }
            _ => self.all_of(expr),
        };
        self.body.consults_caller |= value.is_of_caller();
        value
    }

    fn assign(&mut self, whole: ExprId, value: ExprId) -> Value<'a> {
        let (unit, module) = (self.unit, &self.unit.module);
        let mut held = self.tested(value);
        let name = code::assignment(module, whole)
            .map(|(name, _)| name)
            .unwrap_or_default();
        let is_looked_up =
            (held.tie == Tie::Through || held.is_from_request) && held.keys.is_empty();
        if is_looked_up && Guess::CallerName.fits(&name) || is_caller(unit, &name) {
            held.tie = Tie::Caller;
        }
        // `id := strings.TrimPrefix(r.URL.Path, "/")`
        if held.tie == Tie::None
            && held.keys.is_empty()
            && Guess::RecordKey.fits(&name)
            && has_word(unit.code_of(value), "urlpath")
        {
            held = Value::input(Some(name));
        }
        let is_field = match module[whole] {
            Expr::Assign { target, .. } => !matches!(module[target], Expr::Name(_)),
            _ => false,
        };
        if !is_field || name.starts_with('@') {
            self.set(name, held.clone());
        }
        held
    }

    fn all_of(&mut self, expr: ExprId) -> Value<'a> {
        let mut value = Value::default();
        let module = &self.unit.module;
        module[expr].parts(&mut |part| {
            // A constant part of a statement of SQL is no statement itself.
            if let Part::Expr(operand) = part
                && !(matches!(module[expr], Expr::Concat(_))
                    && matches!(module[operand], Expr::Const(_)))
            {
                value.join(&self.value(operand));
            }
        });
        value
    }

    fn member(&mut self, whole: ExprId, object: ExprId, name: Symbol) -> Value<'a> {
        let unit = self.unit;
        if let Some(value) = self.variables.get(&name).filter(|_| name.starts_with('@')) {
            return value.clone();
        }
        let owner = self.value(object);
        if unit.library.access.is_principal(unit.code_of(whole)) {
            return Value::tied(Tie::Caller);
        }
        let value = owner.member(unit, name);
        let is_unexplained =
            owner.is_request && !value.is_request && !value.is_input && value.tie == Tie::None;
        match is_unexplained && self.depth == 0 && self.reader.holds_caller(unit, name) {
            true => Value::tied(Tie::Caller),
            false => value,
        }
    }

    /// A value that decides something, so that a field such as `is_admin` is a check.
    fn tested(&mut self, expr: ExprId) -> Value<'a> {
        let mut value = self.value(expr);
        if let Some(check) = conditions::flag(self.unit, expr, &value) {
            value.checks = vec![check];
        }
        value
    }

    /// The checks in a test, as they stand where the test is `holds`.
    pub fn conditions(&mut self, test: ExprId, holds: bool) -> Vec<Check<'a>> {
        let module = &self.unit.module;
        let test = code::plain(module, test);
        if let Some((operand, truth)) = conditions::operand_of(module, test) {
            return self.conditions(operand, holds == truth);
        }
        if let Expr::Binary(Operator::And | Operator::Or, left, right) = module[test] {
            return [self.conditions(left, holds), self.conditions(right, holds)].concat();
        }
        let value = self.tested(test);
        let mut checks = match value.checks.is_empty() {
            true => Vec::from_iter(conditions::presence(self.unit, test, &value)),
            false => value.checks,
        };
        for check in &mut checks {
            check.is_negated ^= !holds;
        }
        checks
    }

    pub fn call(&mut self, expr: ExprId, is_statement: bool) -> Value<'a> {
        let (unit, module) = (self.unit, &self.unit.module);
        let Some((link, receiver)) = code::link(module, expr) else {
            return Value::default();
        };
        let receiver = receiver.map(|receiver| (receiver, self.value(receiver)));
        let mut all = receiver
            .as_ref()
            .map(|(_, value)| value.clone())
            .unwrap_or_default();
        let args: Vec<_> = link
            .args
            .iter()
            .map(|arg| self.argument(link, arg.value))
            .collect();
        args.iter().for_each(|arg| all.join(arg));
        let call = Call {
            link,
            site: unit.site_of(expr),
            receiver,
            args,
            all,
            is_statement,
        };
        if self.exits().halts(expr) {
            self.has_halted = true;
            return Value::default();
        }
        if let Some(value) = call.as_accessor() {
            return value;
        }
        if is_statement
            && Guess::Demand.fits(&link.name)
            && call.args.first().is_some_and(|arg| !arg.checks.is_empty())
        {
            let checks = call.args[0].checks.iter().map(|check| Check {
                is_two_sided: true,
                ..check.clone()
            });
            self.pass(checks.collect(), Barrier::Halt);
            return Value::default();
        }
        let callee = self.reader.callee(unit, link, self.depth);
        let body = callee.and_then(|callee| self.reader.helper(callee, self.depth + 1));
        let mut result = call.result(body.as_deref());
        let checks = call.checks(body.as_deref());
        let is_check = checks.iter().any(|check| !check.is_incidental);
        self.apply(&call, checks, callee, body.as_deref(), &mut result);
        if is_check {
            // `const user = await requireUser(request)`
            if call.all.keys.is_empty() && result.checks.is_empty() {
                result.tie = Tie::Caller;
            }
        } else if !self.is_refusing {
            self.body
                .operations
                .extend(operation::of(self, &call, body.as_deref()));
        }
        result
    }

    fn argument(&mut self, link: Link<'a>, expr: ExprId) -> Value<'a> {
        match self.unit.module[expr] {
            // `withUser(func(…) {…})`
            Expr::Lambda(id) if self.reader.outline(self.unit).is_callback(id) => {
                let wrappers = guards::of_wrapper(self.reader, self.unit, link, self.depth + 1);
                self.callback(id, wrappers)
            }
            _ => self.tested(expr),
        }
    }

    /// A check either ends the request by itself, or leaves that to the code that tests its result.
    fn apply(
        &mut self,
        call: &Call<'a>,
        checks: Vec<Check<'a>>,
        callee: Option<Function<'a>>,
        body: Option<&Body<'a>>,
        result: &mut Value<'a>,
    ) {
        let Some(first) = checks.first().cloned() else {
            return;
        };
        if (self.is_testing || call.is_statement)
            && callee.is_some_and(promises::is_async)
            && promises::is_tested_or_dropped(call.site)
        {
            if !first.is_incidental {
                self.body.mistakes.push(Mistake {
                    kind: MistakeKind::NotAwaited,
                    check: first,
                });
            }
            return;
        }
        let name = &*call.link.name;
        let halts = first.barrier == Barrier::Halt;
        let only_answers = body.map_or(is_predicate(name), |body| {
            !body.result.checks.is_empty() && !halts && is_predicate(name)
        });
        let is_demand = call.is_statement
            || body.is_none()
                && has_word(name, "require* ensure must assert authorize authenticate");
        if call.is_statement
            && only_answers
            && !callee.is_some_and(|callee| passes_refusal_on(callee, call.site))
        {
            self.body.mistakes.push(Mistake {
                kind: MistakeKind::Ignored,
                check: first,
            });
        } else if halts || is_demand && !first.is_incidental {
            // Where errors are returned, the code also tests the result.
            if self.unit.traits().returns_errors {
                result.checks.extend(checks.iter().cloned());
            }
            self.pass(checks, Barrier::Halt);
        } else {
            result.checks = checks;
        }
    }
}

/// Rust's `is_admin(user)?`, where the function has no answer but its error.
fn passes_refusal_on((unit, id): Function<'_>, call: Site<'_>) -> bool {
    let signature = unit
        .code(unit.module[id].span)
        .split('{')
        .next()
        .unwrap_or_default();
    let after = call
        .unit
        .text
        .as_str()
        .get(call.span.end as usize..)
        .unwrap_or_default();
    let statement = after.split(';').next().unwrap_or_default();
    signature.contains("Result<()") && statement.trim_end().ends_with('?')
}

//! What a call is: a mere accessor, a check, or neither.

use std::rc::Rc;

use super::naming::{is_predicate, named_kind};
use super::value::{Tie, Value, is_caller};
use super::{Body, conditions};
use crate::analysis::access::check::{self, Barrier, Check, Kind};
use crate::analysis::access::code::{self, Link};
use crate::analysis::index::Site;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, Symbol};
use crate::words::{has_word, is_among, words};

/// A call whose receiver and arguments have been read.
pub struct Call<'a> {
    pub link: Link<'a>,
    pub site: Site<'a>,
    pub receiver: Option<(ExprId, Value<'a>)>,
    pub args: Vec<Value<'a>>,
    /// The receiver and the arguments together.
    pub all: Value<'a>,
    pub is_statement: bool,
}

impl<'a> Call<'a> {
    /// Its value, if it only reads, converts or compares one.
    pub fn as_accessor(&self) -> Option<Value<'a>> {
        let (unit, name) = (self.site.unit, self.link.name);
        let is_named_check = named_kind(&name, true).is_some();
        if is_caller(unit, &name) && !is_named_check {
            return Some(Value::tied(Tie::Caller));
        }
        let Some((receiver, held)) = &self.receiver else {
            // Ruby's `params`, and Laravel's `auth()`.
            let global = Value::global(unit, name);
            if self.args.is_empty() && (global.is_request || global.is_input) {
                return Some(global);
            }
            return self.as_conversion();
        };
        match &self.args[..] {
            [other] if Guess::Comparison.fits(&name) => {
                let (left, right) = ((*receiver, held), (self.link.args[0].value, other));
                Some(conditions::comparison(unit, self.link.call, left, right))
            }
            _ if is_named_check => None,
            _ if held.is_request || held.is_input => self.as_request_accessor(*receiver, held),
            _ => self
                .as_getter(*receiver, held)
                .or_else(|| self.as_conversion()),
        }
    }

    /// Its first constant text: the `id` of `request.get("id")`.
    fn key(&self) -> Option<Symbol> {
        let module = &self.site.unit.module;
        let text = self
            .link
            .positional()
            .find_map(|arg| code::text(module, arg));
        text.map(Symbol::new)
    }

    /// `request.get("id")` is input, and `session.get("user")` or `c.Get("user")` is not.
    fn as_request_accessor(&self, receiver: ExprId, held: &Value<'a>) -> Option<Value<'a>> {
        let (unit, name) = (self.site.unit, self.link.name);
        let (receiver, member) = (unit.code_of(receiver), held.member(unit, name));
        if let Some(key) = self.key() {
            let entry = held.member(unit, key);
            let is_stored_caller = entry.is_of_caller()
                && has_word(&name, "get value locals attribute")
                && !has_word(receiver, "request req");
            return match held.is_input || is_stored_caller {
                true => Some(entry),
                false => member.is_input.then(|| Value::input(Some(key))),
            };
        }
        (self.args.is_empty() && !Guess::Write.fits(&name)).then(|| match &*name {
            "id" if has_word(receiver, "auth") => Value::tied(Tie::Caller),
            _ => member,
        })
    }

    /// `user.getId()` and `this.getUser()`.
    fn as_getter(&self, receiver: ExprId, held: &Value<'a>) -> Option<Value<'a>> {
        let (unit, name) = (self.site.unit, self.link.name);
        if !self.args.is_empty() {
            return None;
        }
        let noun = name.strip_prefix("get").or(name.strip_prefix("Get"));
        let noun = noun.unwrap_or(&name).trim_start_matches('_');
        let is_getter = noun.len() < name.len() || unit.traits().calls_read_fields;
        if is_getter && held.is_of_caller() && !Guess::Query.fits(noun) && !Guess::Write.fits(&name)
        {
            return Some(held.member(unit, name));
        }
        let is_own = matches!(unit.module[receiver], Expr::This)
            || &*code::name(&unit.module, receiver) == "self";
        (held.keys.is_empty() && is_among(noun, "user userid user_id"))
            .then(|| Value::tied(if is_own { Tie::Caller } else { Tie::Named }))
    }

    /// `int(id)`, `chi.URLParam(r, "id")` and `readBody(request)`.
    fn as_conversion(&self) -> Option<Value<'a>> {
        const CONVERSIONS: &str =
            "int integer long number str string parse atoi uuid objectid trim intval valueof";
        let name = &*self.link.name;
        if self.all.is_request {
            let reads_input = has_word(name, "param params body vars query");
            return (reads_input && !self.all.is_of_caller()).then(|| Value::input(self.key()));
        }
        (has_word(name, CONVERSIONS) && !self.is_statement).then(|| self.all.clone())
    }

    /// What an ordinary call returns. `callee` is the code that it runs, where that was read.
    pub fn result(&self, callee: Option<&Body<'a>>) -> Value<'a> {
        let gives_caller =
            self.all.keys.is_empty() && callee.is_some_and(|body| body.result.tie == Tie::Caller);
        Value {
            tie: if gives_caller {
                Tie::Caller
            } else {
                self.all.tie.min(Tie::Through)
            },
            is_tenant: self.all.is_tenant,
            is_record: true,
            is_from_request: self.all.is_request,
            keys: self.all.keys.clone(),
            returned_by: self.link.name,
            returned_at: Some(self.site),
            ..Value::default()
        }
    }

    /// The checks that it makes, by a spec's row, by its name or by its code.
    pub fn checks(&self, callee: Option<&Body<'a>>) -> Vec<Check<'a>> {
        let name = self.link.name;
        let by_row = check::kind_by_row(self.site.unit, self.link.call);
        let by_name = self.kind_by_name();
        let by_code = callee
            .is_some_and(|body| self.is_assertion(body))
            .then_some(Kind::Rights);
        let declared = by_row
            .or(by_name)
            .or(by_code)
            .filter(|kind| kind.protects());
        let inner = callee.map_or_else(Vec::new, |body| self.checks_in(body, declared.is_some()));

        let mut kinds: Vec<_> = inner
            .iter()
            .map(|check| check.kind)
            .chain(declared)
            .collect();
        kinds.sort_unstable();
        kinds.dedup();
        if kinds.contains(&Kind::Rights) && by_name != Some(Kind::Identity) {
            kinds.retain(|kind| *kind != Kind::Identity);
        }
        let names: Rc<[Symbol]> = inner.iter().flat_map(|check| check.names()).collect();
        let barriers = inner.iter().map(|check| check.barrier);
        let barrier = barriers
            .filter(|barrier| *barrier != Barrier::Wrapper)
            .max();
        let check = |kind: Kind| Check {
            inner: names.clone(),
            covers: self.all.keys[..].into(),
            reads_record: self
                .args
                .iter()
                .any(|arg| arg.is_record && !arg.keys.is_empty()),
            is_sure: by_row.is_some()
                || !kind.is_about_caller()
                || inner.iter().any(|check| check.is_sure)
                || self.is_surely_about_caller(),
            is_two_sided: Guess::Negation.fits(&name) || !is_predicate(&name),
            is_incidental: declared.is_none() && !self.only_checks(callee),
            barrier: barrier.unwrap_or(Barrier::Branch),
            ..Check::new(kind, self.site, name)
        };
        kinds.into_iter().map(check).collect()
    }

    fn involves_caller(&self) -> bool {
        self.all.is_of_caller() || self.all.is_request
    }

    fn is_surely_about_caller(&self) -> bool {
        let verb = words(&self.link.name).next().unwrap_or_default();
        self.involves_caller() && self.all.tie != Tie::Named
            || self.is_statement
            || self.receiver.is_none() && !is_among(verb, "can may")
    }

    /// By its own name, or its receiver's: `Gate::allows(…)`, `csrf.validate()`.
    fn kind_by_name(&self) -> Option<Kind> {
        let name = &*self.link.name;
        let own = named_kind(name, self.involves_caller() || self.is_statement);
        let is_judging = Guess::CheckingCall.fits(name) || has_word(name, "valid check");
        let receiver = self
            .receiver
            .as_ref()
            .map_or("", |(expr, _)| self.site.unit.code_of(*expr));
        let last = receiver.rsplit(['(', '>']).next().unwrap_or_default();
        let by_receiver = check::kind_by_name(last)
            .or(has_word(last, "gate policy").then_some(Kind::Rights))
            .filter(|&kind| kind == Kind::Csrf || own.is_none() || is_among(name, "can"));
        by_receiver.filter(|_| is_judging).or(own)
    }

    /// `checkRegion(id)`, which throws or not depending on who calls.
    fn is_assertion(&self, callee: &Body<'a>) -> bool {
        self.is_statement
            && has_word(&self.link.name, "check ensure assert require")
            && callee.may_halt
            && callee.consults_caller
            && callee.checks.is_empty()
            && !callee.writes()
    }

    /// The callee's checks that count for the call. More count where it is known to be a check.
    fn checks_in<'b>(&self, callee: &'b Body<'a>, is_check: bool) -> Vec<&'b Check<'a>> {
        let weakest = match is_check || Guess::CheckingCall.fits(&self.link.name) {
            true => Barrier::Return,
            false => Barrier::Refusal,
        };
        let passed = callee
            .at_end
            .iter()
            .flatten()
            .filter(|check| check.barrier >= weakest);
        let all = passed
            .chain(&callee.result.checks)
            .filter(|check| check.kind.protects());
        all.filter(|check| check.is_sure || is_check || self.involves_caller())
            .collect()
    }

    /// Whether checking is what it is called for.
    fn only_checks(&self, callee: Option<&Body<'a>>) -> bool {
        let is_used_as_check =
            |body: &Body<'a>| self.is_statement || !body.result.checks.is_empty();
        !callee.is_some_and(Body::writes)
            && (Guess::CheckingCall.fits(&self.link.name) || callee.is_some_and(is_used_as_check))
    }
}

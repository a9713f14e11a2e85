//! A call as an operation: what it acts on, whether it writes, and what it is narrowed by.

use super::call::Call;
use super::naming::demands;
use super::value::{Tie, Value};
use super::walk::Walk;
use super::{Body, Operation, Scope};
use crate::analysis::access::code::{self, Link};
use crate::analysis::index::Unit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Entry, Expr, ExprId, Symbol};
use crate::words::{has_word, is_among};

/// `None` for plumbing. `body` is the code of the function that is called.
pub fn of<'a>(
    walk: &Walk<'_, 'a>,
    call: &Call<'a>,
    body: Option<&Body<'a>>,
) -> Option<Operation<'a>> {
    let (unit, module, name) = (walk.unit, &walk.unit.module, call.link.name);
    let (root, links) = code::chain(module, call.link.call);
    let subject = subject_of(unit, root, &links);
    let is_plumbing = Guess::Plumbing.fits(&subject) && !subject.is_empty()
        || Guess::Plumbing.starts(&name)
        || Guess::Reply.starts(&name)
        || call
            .receiver
            .as_ref()
            .is_some_and(|(_, held)| held.is_request)
            && !Guess::Query.fits(&name);
    if is_plumbing || name.is_empty() || name.starts_with('<') {
        return None;
    }
    let is_query = Guess::Query.fits(&name);
    let receiver = call.receiver.iter().map(|(expr, value)| (*expr, value));
    let operands = receiver.chain(call.link.args.iter().map(|arg| arg.value).zip(&call.args));
    let tied = operands.filter(|(_, value)| value.tie > Tie::None);
    let mut scopes: Vec<_> = tied
        .flat_map(|(expr, value)| scopes_in(walk, expr, value))
        .collect();
    if Guess::ScopingCall.fits(&name) && (&*name != "get_object" || call.args.is_empty()) {
        scopes = vec![Scope {
            site: call.site,
            tie: Tie::Caller,
            is_tenant: false,
            is_inherited: false,
        }];
    }
    let inherited = body
        .into_iter()
        .flat_map(Body::scopes)
        .filter(|scope| scope.tie == Tie::Caller);
    scopes.extend(inherited.take(2).map(|scope| Scope {
        is_inherited: true,
        ..scope.clone()
    }));
    // A setter of an object in memory changes nothing that is stored.
    let is_setter = has_word(&name, "set add put clear")
        && body.is_none()
        && !has_word(&subject, "db repo* service store dao");
    let writes = Guess::Write.fits(name.trim_start_matches(['_', '#'])) && !is_setter
        || body.is_some_and(Body::writes);
    let given = call.args.iter().filter(|arg| arg.is_input);
    Some(Operation {
        site: call.site,
        name,
        subject,
        checks: walk
            .passed
            .iter()
            .cloned()
            .chain(demands(unit, call.link))
            .collect(),
        keys: given.flat_map(|arg| arg.keys.iter().copied()).collect(),
        joins_keys: call.args.len() > 1
            || call
                .link
                .positional()
                .any(|arg| matches!(module[arg], Expr::Map(_) | Expr::List(_) | Expr::Lambda(_))),
        scopes,
        is_query,
        writes,
        destroys: Guess::Destructive.fits(&name),
        is_statement: call.is_statement,
    })
}

/// Each part of an operand that comes from the caller. A query may hold their id and their team's.
fn scopes_in<'a>(walk: &Walk<'_, 'a>, expr: ExprId, value: &Value<'a>) -> Vec<Scope<'a>> {
    let (unit, module) = (walk.unit, &walk.unit.module);
    let scope = |expr, value: &Value<'a>| Scope {
        site: unit.site_of(expr),
        tie: value.tie,
        is_tenant: value.is_tenant,
        is_inherited: false,
    };
    let mut scopes = Vec::new();
    let mut pending = vec![expr];
    while let Some(part) = pending.pop() {
        match &module[code::plain(module, part)] {
            Expr::Map(entries) | Expr::List(entries) => {
                pending.extend(entries.iter().map(Entry::value))
            }
            Expr::Binary(_, left, right) => pending.extend([*left, *right]),
            Expr::Call { args, .. } if !args.is_empty() => {
                pending.extend(args.iter().map(|arg| arg.value))
            }
            _ => scopes.extend(
                peek(walk, part)
                    .filter(Value::is_of_caller)
                    .map(|held| scope(part, &held)),
            ),
        }
    }
    if scopes.is_empty() {
        scopes.push(scope(expr, value));
    }
    scopes
}

/// The value of a variable or its field, without recording anything.
fn peek<'a>(walk: &Walk<'_, 'a>, expr: ExprId) -> Option<Value<'a>> {
    let (unit, module) = (walk.unit, &walk.unit.module);
    match module[code::plain(module, expr)] {
        Expr::Name(name) => Some(
            walk.variables
                .get(&name)
                .cloned()
                .unwrap_or_else(|| Value::global(unit, name)),
        ),
        Expr::Field(object, name) => {
            Some(peek(walk, object).unwrap_or_default().member(unit, name))
        }
        Expr::Call { callee, .. } => peek(walk, callee),
        _ => None,
    }
}

/// The model or service at the start of a chain: `Invoice` in `Invoice.objects.filter(…)`.
fn subject_of(unit: &Unit, root: Option<ExprId>, links: &[Link<'_>]) -> Symbol {
    let module = &unit.module;
    let Some(mut root) = root else {
        return links
            .first()
            .filter(|_| links.len() > 1)
            .map(|link| link.name)
            .unwrap_or_default();
    };
    while let Expr::Field(object, name) = module[root]
        && is_among(&name, "objects query")
    {
        root = code::plain(module, object);
    }
    // `session.query(Invoice)`
    let model = links.first().filter(|link| {
        links.len() > 1 && has_word(&link.name, "query model repository table from")
    });
    code::name(
        module,
        model
            .and_then(|link| link.positional().next())
            .unwrap_or(root),
    )
}

//! A check that the head no longer has.

use super::{Comparison, Loss, can_replace, same_code};
use crate::analysis::access::body::Operation;
use crate::analysis::access::check::{Barrier, Check, Kind};
use crate::analysis::access::guards;
use crate::analysis::access::routes::Handler;
use crate::analysis::access::rules::issue::{self, Certainty, Place};
use crate::analysis::specs::Guess;
use crate::words::has_word;

pub fn loss<'a>(sides: &Comparison<'_, 'a>, check: &Check<'a>) -> Option<Loss<'a>> {
    // A second check of identity or of a token adds nothing, and a second check of rights does.
    let covering = sides.new.iter().filter(|other| {
        check.kind != Kind::Rights
            && can_replace(other, check)
            && other.barrier > Barrier::Branch
            && !same_code(other.site, check.site)
    });
    let covering: Vec<_> = covering.collect();
    // In a row of middleware, the check of rights may rely on the one before it.
    let route = sides.subject.route();
    let is_relied_on = route.is_some_and(|route| matches!(route.handler, Handler::Given(_)))
        && check.is_wrapper()
        && check.kind == Kind::Identity
        && !covering.is_empty()
        && covering.iter().all(|other| other.kind == Kind::Rights);
    if !covering.is_empty() && !is_relied_on || is_replaced(sides, check) {
        return None;
    }
    let certainty =
        doubts(sides, check, is_relied_on).fold(need_for(sides, check)?, Certainty::min);
    Some(described(sides, check, certainty))
}

fn is_replaced<'a>(sides: &Comparison<'_, 'a>, check: &Check<'a>) -> bool {
    // In a function's own code, an unread call that is named for identity may well check rights.
    let may_check_rights = |other: &Check<'a>| {
        check.kind == Kind::Rights
            && other.kind == Kind::Identity
            && !other.is_wrapper()
            && !check.is_wrapper()
            && other.inner.is_empty()
            && &*other.name != "caller"
    };
    // A query that is tied to the caller finds nothing of another's, even if its result is not tested.
    let mut operations = sides.after.body.operations.iter();
    operations.any(|operation| operation.name == check.name && operation.is_query)
        || sides
            .gained
            .iter()
            .any(|other| can_replace(other, check) || may_check_rights(other))
}

/// How sure it is that the head's code still needs the check. `None` if it does not.
fn need_for<'a>(sides: &Comparison<'_, 'a>, check: &Check<'a>) -> Option<Certainty> {
    const NEW_CODE: Certainty =
        Certainty::Medium("Whether the handler's new code still needs the check.");
    let Comparison {
        subject,
        before,
        after,
        ..
    } = sides;
    let (survivors, certainty) = (sides.survivors(check), sides.certainty_of(check));
    let is_guard = check.is_in(&before.guards);
    let is_checker = guards::middleware_kind(&subject.name).is_some()
        || Guess::CheckingCall.fits(subject.short_name());
    let guarded_any = before
        .body
        .operations
        .iter()
        .any(|operation| check.is_in(&operation.checks));
    if check.kind == Kind::Post && (!is_guard || &*check.name == "method") {
        let acts = |operation: &&Operation<'a>| {
            operation.writes
                || !check.is_wrapper()
                    && has_word(&operation.name, "set add delete remove update save")
        };
        survivors.iter().any(acts).then_some(certainty)
    } else if is_guard {
        Some(Certainty::High)
    } else if is_checker && check.is_in(&before.body.result.checks) {
        // A function that judges the caller may admit fewer by asking less, but not by asking nothing.
        let asks_nothing = !sides.new.iter().any(|other| other.kind.protects())
            && !after.body.consults_caller
            && sides.added.is_empty();
        (check.is_sure && asks_nothing).then_some(Certainty::High)
    } else if check.barrier == Barrier::Branch {
        let uses_data = |operation: &&Operation<'a>| operation.writes || operation.is_query;
        survivors.iter().any(uses_data).then_some(certainty)
    } else if !survivors.is_empty() || !guarded_any && (subject.is_handler || is_checker) {
        Some(certainty)
    } else {
        (subject.is_handler && !after.body.operations.is_empty()).then(|| certainty.min(NEW_CODE))
    }
}

/// What in the head may make up for the check.
fn doubts<'a>(
    sides: &Comparison<'_, 'a>,
    check: &Check<'a>,
    is_relied_on: bool,
) -> impl Iterator<Item = Certainty> {
    use Certainty::{Lead, Medium};
    let Comparison {
        subject,
        after,
        gained,
        added,
        ..
    } = sides;
    let doubts = [
        (
            check.kind == Kind::Rights && added.iter().any(|operation| operation.is_scoped()),
            Lead("the new code is given the caller, and may check them"),
        ),
        (
            is_relied_on,
            Medium(
                "Whether the check of rights that remains also refuses a caller who is not signed in.",
            ),
        ),
        (
            gained.iter().any(Check::may_guard),
            Lead("new middleware may replace it"),
        ),
        (
            gained.iter().any(|other| other.kind == Kind::Unknown),
            Medium("Whether the new middleware, whose code was not found, makes the same check."),
        ),
        (
            !check.is_wrapper()
                && added
                    .iter()
                    .any(|operation| operation.is_statement && !operation.writes),
            Medium("Whether one of the calls that the change adds makes the same check."),
        ),
        (
            check.kind == Kind::Identity
                && subject.is_handler
                && issue::is_meant_to_be_open(subject, after),
            Medium("Whether it is meant to be open, as a route of this name often is."),
        ),
    ];
    doubts
        .into_iter()
        .filter_map(|(holds, doubt)| holds.then_some(doubt))
}

/// The loss, at the code of the head that undoes the check, or else where the check was.
fn described<'a>(sides: &Comparison<'_, 'a>, check: &Check<'a>, certainty: Certainty) -> Loss<'a> {
    let (name, code) = (sides.name(), check.quoted_in(&sides.paths));
    let mistake = sides
        .after
        .body
        .mistakes
        .iter()
        .find(|mistake| mistake.check.is_like(check));
    let opening = sides
        .gained
        .iter()
        .find(|other| other.kind == Kind::Public && check.kind.is_about_caller());
    let weaker = sides
        .new
        .iter()
        .find(|other| other.name == check.name && other.kind < check.kind && other.kind.protects());
    let (place, message) = match (mistake, opening.or(weaker)) {
        (Some(mistake), _) => (
            Place::Head(mistake.check.site),
            format!(
                "{name} was protected by {code}. {}",
                mistake.kind.explanation()
            ),
        ),
        (_, Some(mark)) => (
            Place::Head(mark.site),
            format!(
                "{name} was protected by {code}, and {} now admits everyone.",
                mark.quoted_in(&sides.paths)
            ),
        ),
        _ if check.kind == Kind::Post => (
            Place::Base(check.site),
            format!("{name} changes data, and now answers a GET, which no CSRF protection covers."),
        ),
        _ => (
            Place::Base(check.site),
            format!(
                "{name} was protected by {code}, which this change removes with nothing in its place."
            ),
        ),
    };
    Loss {
        gone: (mistake.is_none() && opening.is_none()).then(|| check.clone()),
        ..sides.loss(issue::rule_of(check), place, message, certainty)
    }
}

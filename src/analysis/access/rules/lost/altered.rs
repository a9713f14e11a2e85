//! A check that the head still has, but that no longer protects what it did.

use super::{Comparison, Loss, can_replace, same_code};
use crate::analysis::access::body::Operation;
use crate::analysis::access::check::{Barrier, Check, Kind};
use crate::analysis::access::promises::is_awaited;
use crate::analysis::access::rules::issue::{self, Certainty, Place};
use crate::words::has_word;

/// `successors` are what the base's `check` has become.
pub fn loss<'a>(
    sides: &Comparison<'_, 'a>,
    check: &Check<'a>,
    successors: &[&Check<'a>],
) -> Option<Loss<'a>> {
    let code = check.quoted_in(&sides.paths);
    let at = |now: &Check<'a>, message, certainty| {
        Some(sides.loss(
            issue::rule_of(check),
            Place::Head(now.site),
            message,
            certainty,
        ))
    };
    if let Some(now) = successors
        .iter()
        .find(|now| asks_only_to_read(sides, check, now))
    {
        let message = format!(
            "{} changes data, and now asks only for {} in place of {code}. May everyone who can read it change it?",
            sides.name(),
            now.quoted_in(&sides.paths)
        );
        let depends_on = "Whether the two permissions are given to the same users.";
        return at(now, message, Certainty::Medium(depends_on));
    }
    if let [now] = successors
        && is_inverted(check, now)
    {
        let message = format!(
            "{code} is now tested the other way round, so it admits those whom it refused."
        );
        return at(now, message, Certainty::High);
    }
    if let Some(now) = successors.iter().find(|now| has_lost_await(check, now)) {
        let message = format!(
            "{code} is no longer awaited. A promise is always true, so the check always passes."
        );
        return at(now, message, Certainty::High);
    }
    comes_too_late(sides, check, successors)
}

/// Which of two permissions is the stronger is known only where one is to read and the other is not.
fn asks_only_to_read<'a>(sides: &Comparison<'_, 'a>, check: &Check<'a>, now: &Check<'a>) -> bool {
    let is_to_read = |check: &Check<'a>| {
        has_word(check.site.code(), "view read list")
            && !has_word(check.site.code(), "edit write update delete manage create")
    };
    let is_new = !sides.old.iter().any(|own| same_code(own.site, now.site));
    let is_gone = !sides.new.iter().any(|own| same_code(own.site, check.site));
    let writes = sides.after.has(Kind::Post) && sides.after.body.writes();
    check.kind == Kind::Rights
        && is_new
        && is_gone
        && writes
        && is_to_read(now)
        && !is_to_read(check)
}

fn is_inverted(check: &Check<'_>, now: &Check<'_>) -> bool {
    !check.is_negated
        && now.is_negated
        && !check.is_two_sided
        && check.barrier.refuses()
        && now.barrier.refuses()
        && same_code(check.site, now.site)
}

fn has_lost_await(check: &Check<'_>, now: &Check<'_>) -> bool {
    is_awaited(check.site)
        && !is_awaited(now.site)
        && now.inner.is_empty()
        && same_code(now.site, check.site)
        && now.site.unit.text.line(now.site.line()).contains("if")
}

/// An operation that was behind the check now runs before it.
fn comes_too_late<'a>(
    sides: &Comparison<'_, 'a>,
    check: &Check<'a>,
    successors: &[&Check<'a>],
) -> Option<Loss<'a>> {
    let is_protected = |operation: &Operation<'a>| {
        let mut all = operation
            .checks
            .iter()
            .chain(&sides.after.guards)
            .chain(&sides.gained);
        all.any(|other| {
            can_replace(other, check)
                && (other.is_like(check)
                    || check.kind != Kind::Rights
                    || other.is_in(&sides.gained))
        })
    };
    let exposed = sides.survivors(check).into_iter().find(|operation| {
        !is_protected(operation)
            && (operation.writes || operation.is_statement && !check.is_conditional)
    })?;
    let later = successors.iter().find(|now| {
        now.site.unit == exposed.site.unit && now.site.span.start > exposed.site.span.start
    })?;
    let message = format!(
        "{} now runs before {}, which protected it.",
        exposed.quoted(),
        check.quoted_in(&sides.paths)
    );
    let certainty = match exposed.writes && check.barrier > Barrier::Return {
        true => Certainty::High,
        false => Certainty::Lead("the call may need no protection"),
    };
    let certainty = certainty.min(sides.certainty_of(check));
    let loss = sides.loss(
        issue::rule_of(check),
        Place::Head(exposed.site),
        message,
        certainty,
    );
    Some(Loss {
        issue: loss.issue.with_note(later.site, "the check comes too late"),
        ..loss
    })
}

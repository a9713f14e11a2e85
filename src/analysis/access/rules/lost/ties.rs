//! A record that is no longer tied to the caller: its query lost a filter, or its check looks elsewhere.

use super::{Comparison, Loss, same_code};
use crate::analysis::access::body::value::Tie;
use crate::analysis::access::body::{Body, Operation, Scope};
use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::code;
use crate::analysis::access::rules::issue::{self, Certainty, Place};
use crate::analysis::specs::Guess;
use crate::words::{has_word, quoted};

/// A check of rights looked at the record that is used, and now looks at something else.
pub fn of_coverage<'a>(sides: &Comparison<'_, 'a>) -> Option<Loss<'a>> {
    let rights = |all: &[Check<'a>]| {
        all.iter()
            .filter(|check| {
                check.kind == Kind::Rights && !check.is_wrapper() && !check.is_incidental
            })
            .cloned()
            .collect::<Vec<_>>()
    };
    let (old, new) = (rights(&sides.old), rights(&sides.new));
    let now = new.iter().find(|check| {
        !check.covers.is_empty() && !old.iter().any(|own| same_code(own.site, check.site))
    })?;
    let then = old.iter().find(|check| check.reads_record)?;
    if new.iter().any(|check| check.reads_record)
        || new.iter().any(|check| {
            then.covers.iter().all(|key| check.covers.contains(key)) && !now.is_like(then)
        })
    {
        return None;
    }
    let is_other_value = !then.covers.iter().any(|key| now.covers.contains(key));
    let message = format!(
        "{} looked at the stored record. {} looks at what the client sent, so a client can name something of their own and act on another's.",
        quoted(&then.text()),
        quoted(&now.text())
    );
    let certainty = if is_other_value {
        Certainty::High
    } else {
        Certainty::Medium("Whether the check loads the record by itself.")
    };
    sides
        .subject
        .is_handler
        .then(|| sides.loss(issue::OWNERSHIP, Place::Head(now.site), message, certainty))
}

/// A query was narrowed to the caller, and is no longer.
pub fn of_scopes<'a>(sides: &Comparison<'_, 'a>) -> Option<Loss<'a>> {
    let (old, new) = (&*sides.before.body, &*sides.after.body);
    if sides
        .gained
        .iter()
        .any(|check| check.kind == Kind::Rights || check.kind == Kind::Unknown)
    {
        return None;
    }
    let scoped = old.operations.iter().filter(|operation| operation.is_query);
    let mut scopes =
        scoped.flat_map(|operation| operation.scopes.iter().map(move |scope| (operation, scope)));
    scopes.find_map(|(operation, scope)| {
        // The caller may now reach the query in another way.
        let is_handed_on = sides.added.iter().any(|other| has_scope_like(other, scope));
        if !scope.is_of_caller() || scope.is_inherited || is_handed_on {
            return None;
        }
        let now = unscoped(old, new, operation, scope)?;
        let message = format!(
            "{} was narrowed to the caller by {}. \
             It no longer is, so it reaches other users' records.",
            now.quoted(),
            quoted(&code::brief(scope.site.code()))
        );
        let certainty = certainty_of(operation, scope, now);
        let loss = sides.loss(
            issue::OWNERSHIP,
            Place::Base(scope.site),
            message,
            certainty,
        );
        Some(Loss {
            issue: loss.issue.with_note(now.site, "the query as it is now"),
            ..loss
        })
    })
}

/// How sure it is that the scope narrowed `operation`, which has become `now`.
fn certainty_of(operation: &Operation<'_>, scope: &Scope<'_>, now: &Operation<'_>) -> Certainty {
    let name = &*operation.name;
    let only_narrows = has_word(name, "filter where accessible policy");
    let selects = only_narrows || has_word(name, "find select delete update get first");
    let (is_caller, takes_key) = (scope.tie == Tie::Caller, !now.keys.is_empty());
    let is_sql = !name.contains(char::is_lowercase);
    if selects && is_caller && (only_narrows || takes_key && now.name == operation.name) {
        Certainty::High
    } else if selects && (is_caller || takes_key || is_sql) {
        Certainty::Medium("Whether the records that it now reaches belong to one user.")
    } else {
        Certainty::Lead("the value may not have narrowed the query")
    }
}

/// Whether the operation is narrowed as by `scope`: to the caller, or to their tenant.
fn has_scope_like(operation: &Operation<'_>, scope: &Scope<'_>) -> bool {
    let mut scopes = operation.scopes.iter();
    scopes.any(|own| own.is_of_caller() && own.is_tenant == scope.is_tenant)
}

/// The head's query that stands for `operation` and lacks its scope.
fn unscoped<'b, 'a>(
    old: &Body<'a>,
    new: &'b Body<'a>,
    operation: &Operation<'a>,
    scope: &Scope<'a>,
) -> Option<&'b Operation<'a>> {
    let has_scope = |other: &Operation<'a>| has_scope_like(other, scope);
    let is_same = |other: &&Operation<'a>| other.is_same_call(operation);
    let is_edited = |other: &&Operation<'a>| {
        !old.operations
            .iter()
            .any(|own| same_code(own.site, other.site))
    };
    let count = |body: &Body<'a>, is_scoped: bool| {
        body.operations
            .iter()
            .filter(is_same)
            .filter(|other| has_scope(other) == is_scoped)
            .count()
    };
    let is_bare = |other: &&Operation<'a>| {
        other.is_query
            && other
                .scopes
                .iter()
                .all(|own| own.is_tenant != scope.is_tenant)
    };
    if count(new, false) > count(old, false) && count(new, true) < count(old, true) {
        return new
            .operations
            .iter()
            .filter(is_same)
            .filter(is_bare)
            .find(is_edited);
    }
    let total = |body: &Body<'a>| {
        body.operations
            .iter()
            .filter(|other| other.is_query && has_scope(other))
            .count()
    };
    let is_alone = total(new) == 0;
    if total(new) >= total(old) {
        return None;
    }
    let is_akin = |other: &&Operation<'a>| {
        other.name == operation.name
            || other.subject == operation.subject && !other.subject.is_empty()
    };
    // `rows = rows.filter(owner=user)` may go as a whole, and leave the query that it narrowed.
    let narrows = has_word(&operation.name, "filter where")
        && operation.subject.starts_with(char::is_lowercase)
        || Guess::ScopingCall.fits(&operation.name);

    let candidates = new
        .operations
        .iter()
        .filter(is_bare)
        .filter(|other| narrows && is_alone || is_akin(other) && is_edited(other));
    candidates.min_by_key(|other| (!is_edited(other), !is_same(other), !is_akin(other)))
}

//! A record that a client's id picks, with nothing that ties it to the caller.

use super::{MAX_PEERS_SHOWN, Peer, is_convention};
use crate::analysis::access::body::Operation;
use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::code;
use crate::analysis::access::protected::{Protected, Reach};
use crate::analysis::access::reader::Reader;
use crate::analysis::access::rules::issue::{Issue, OWNERSHIP, Place};
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, Operator, Symbol};
use crate::words::{has_word, is_listed, quoted};

/// The operations that pick a record by an id from the client, each with that id.
pub fn selections<'p, 'a>(
    protected: &'p Protected<'a>,
) -> impl Iterator<Item = (&'p Operation<'a>, Symbol)> {
    let operations = protected
        .body
        .operations
        .iter()
        .filter(|operation| operation.is_query || operation.writes);
    operations.flat_map(|operation| {
        operation
            .keys
            .iter()
            .filter(|key| Guess::RecordKey.fits(key))
            .map(move |&key| (operation, key))
    })
}

/// Whether a check of rights looks at the key, or a query joins it to the caller.
fn is_tied(protected: &Protected<'_>, key: Symbol) -> bool {
    let covers = |check: &Check<'_>| {
        check.kind == Kind::Rights
            && check
                .covers
                .iter()
                .any(|own| *own == key || !Guess::RecordKey.fits(own))
    };
    protected.checks().iter().any(covers)
        || protected.body.operations.iter().any(|operation| {
            // An update that sets the owner is not narrowed by them.
            let narrows = !operation.writes
                || operation.destroys
                || operation.scopes.iter().any(|scope| {
                    has_word(operation.site.code(), "where filter") || scope.is_inherited
                });
            operation.keys.contains(&key) && !operation.scopes.is_empty() && narrows
        })
}

/// One of the client's ids is checked, and another picks the record.
pub fn other_value_checked<'a>(own: &Peer<'_, 'a>) -> Option<Issue<'a>> {
    const DEPENDS_ON: &str = "Whether other code makes sure that the two ids belong together.";
    let protected = &own.protected;
    let check = protected.body.checks.iter().find(|check| {
        check.kind == Kind::Rights
            && !check.is_incidental
            && check.is_sure
            && check.covers.iter().any(|key| !Guess::UserKey.fits(key))
            && !check.reads_record
    })?;
    let (operation, key) = selections(protected).find(|&(operation, key)| {
        let passes_checked_key = operation.keys.len() > 2
            && operation
                .keys
                .iter()
                .any(|other| check.covers.contains(other));
        operation.is_query
            && operation.keys.first() == Some(&key)
            && !operation.subject.starts_with('%')
            && !passes_checked_key
            && !is_tied(protected, key)
            && !is_joined(protected, key)
    })?;
    if compares_with_field(protected, &check.covers) {
        return None;
    }
    let message = format!(
        "{} checks {}, but {} picks the record by {}. Can a client pair something of their own with another's record?",
        quoted(&check.text()),
        quoted(&check.covers[0]),
        operation.quoted(),
        quoted(&key)
    );
    let issue = own.question(OWNERSHIP, operation, message, DEPENDS_ON)?;
    Some(issue.with_note(check.site, "only this value is checked"))
}

/// Whether one query takes the key together with one that is tied to the caller.
fn is_joined(protected: &Protected<'_>, key: Symbol) -> bool {
    let is_checked = |&other: &Symbol| is_tied(protected, other) && !Guess::UserKey.fits(&other);
    protected.body.operations.iter().any(|operation| {
        operation.keys.contains(&key)
            && operation.joins_keys
            && operation.is_query
            && !operation.writes
            && operation.keys.iter().any(is_checked)
    })
}

/// `task.projectId == projectId`, where `project_id` is one of the keys.
fn compares_with_field(protected: &Protected<'_>, keys: &[Symbol]) -> bool {
    let distinctive = keys.iter().filter(|key| key.len() > "id".len());
    let spellings: Vec<_> = distinctive.map(|key| key.replace('_', "")).collect();
    let comparisons = protected
        .exprs()
        .filter(|&(unit, expr)| matches!(unit.module[expr], Expr::Binary(Operator::Equal, ..)));
    comparisons
        .map(|(unit, expr)| unit.code_of(expr).to_lowercase().replace('_', ""))
        .any(|code| code.contains('.') && spellings.iter().any(|key| code.contains(key)))
}

/// The client says which user is meant, and nothing compares that with the caller.
pub fn client_names_user<'a>(
    reader: &Reader<'a>,
    own: &Peer<'_, 'a>,
    peers: &[Peer<'_, 'a>],
) -> Option<Issue<'a>> {
    const DEPENDS_ON: &str = "Whether every user who can call it may act for any other.";
    let protected = &own.protected;
    // Looking another user up is common. It stands out where the file otherwise looks up the caller.
    let is_for_caller = |operation: &Operation<'a>| {
        let mut all = peers
            .iter()
            .flat_map(|peer| &peer.protected.body.operations);
        all.any(|other| other.is_same_call(operation) && other.is_scoped())
    };
    let by_id = selections(protected).filter(|(_, key)| Guess::UserKey.fits(key));
    let (operation, key) = by_id.chain(bound_users(own)).find(|&(operation, key)| {
        !is_tied(protected, key) && (protected.body.writes() || is_for_caller(operation))
    })?;
    if protected
        .checks()
        .iter()
        .any(|check| check.kind == Kind::Rights)
        || !admits_any_user(reader, own)
    {
        return None;
    }
    let message = format!(
        "The client names the user in {}, and nothing compares it with the caller. Can one user act for another?",
        quoted(&key)
    );
    let mut issue = own.question(OWNERSHIP, operation, message, DEPENDS_ON)?;
    issue.place = Place::Head(own.subject.site.first_line());
    Some(issue.with_note(operation.site.first_line(), "that user's records are used"))
}

/// The updates of a whole user that is bound from the request, and so brings its own id.
fn bound_users<'p, 'a>(own: &'p Peer<'_, 'a>) -> impl Iterator<Item = (&'p Operation<'a>, Symbol)> {
    let is_reassigned = || has_word(own.subject.extent().code(), "setid setuser");
    let operations = own.protected.body.operations.iter();
    let updates = operations
        .filter(|operation| has_word(&operation.name, "update") && operation.scopes.is_empty());
    updates.filter_map(move |operation| match operation.keys[..] {
        [key] if is_listed("user account", &key) && !is_reassigned() => Some((operation, key)),
        _ => None,
    })
}

/// Whether it asks for a signed-in user, and for nothing more.
fn admits_any_user<'a>(reader: &Reader<'a>, own: &Peer<'_, 'a>) -> bool {
    let whole = own.subject.protected(reader, Reach::Project);
    let asks_for_identity = match whole.strongest() {
        Some(check) => check.kind == Kind::Identity,
        None => own.protected.body.consults_caller,
    };
    asks_for_identity
        && !whole.guards.iter().any(Check::may_guard)
        && !has_word(&own.subject.site.unit.path, "admin")
        && !has_word(&whole.path, "admin")
}

/// A client's id picks a record with no tie to the caller, where most other uses of that model have one.
pub fn untied_record<'a>(
    reader: &Reader<'a>,
    own: &Peer<'_, 'a>,
    peers: &[Peer<'_, 'a>],
) -> Option<Issue<'a>> {
    const DEPENDS_ON: &str = "Whether every user who can call it may have any such record.";
    let protected = &own.protected;
    if selections(protected).next().is_none()
        || asks_for_rights(protected)
        || has_role(protected, peers)
    {
        return None;
    }
    let mut untied = selections(protected).filter(|&(operation, key)| {
        operation.is_query && is_on_model(operation) && !is_tied(protected, key)
    });
    untied.find_map(|(operation, key)| {
        let (tied, untied_count) = other_uses(own, peers, operation);
        if !is_convention(tied.len(), untied_count)
            || has_role(&own.subject.protected(reader, Reach::Project), peers)
        {
            return None;
        }
        let message = format!(
            "{} picks a record by the client's {}, with no tie to the caller. \
             {} other uses of it have one. Can a user reach another's record?",
            operation.quoted(),
            quoted(&key),
            tied.len()
        );
        let issue = own.question(OWNERSHIP, operation, message, DEPENDS_ON)?;
        Some(
            tied.iter()
                .take(MAX_PEERS_SHOWN)
                .fold(issue, |issue, other| {
                    issue.with_note(other.site.first_line(), "this use is tied to the caller")
                }),
        )
    })
}

/// Whether its code calls anything that is named like a check of rights.
fn asks_for_rights(protected: &Protected<'_>) -> bool {
    let mut calls = protected
        .exprs()
        .filter_map(|(unit, expr)| code::link(&unit.module, expr));
    calls.any(|(link, _)| {
        Guess::CheckingCall.fits(&link.name) && Guess::RightsCheck.fits(&link.name)
    })
}

/// A role explains a missing tie, unless handlers that ask for the same role have one.
fn has_role<'a>(protected: &Protected<'a>, peers: &[Peer<'_, 'a>]) -> bool {
    let is_shared = |check: &Check<'a>| {
        let tying = peers
            .iter()
            .filter(|peer| peer.protected.body.scopes().next().is_some());
        let mut guards = tying.flat_map(|peer| &peer.protected.guards);
        check.is_wrapper() && guards.any(|other| other.site.code() == check.site.code())
    };
    protected
        .checks()
        .iter()
        .any(|check| check.kind == Kind::Rights && !is_shared(check))
}

/// Whether it acts on one kind of record, and not on the whole database.
fn is_on_model(operation: &Operation<'_>) -> bool {
    let subject = &*operation.subject;
    subject.is_empty()
        || subject.contains(char::is_uppercase)
        || Guess::Query.fits(&operation.name)
            && !has_word(subject, "db session conn cursor client self")
}

/// How other handlers use the operation's model: one tied use from each that has one, and how many have none.
fn other_uses<'p, 'a>(
    own: &Peer<'_, 'a>,
    peers: &'p [Peer<'_, 'a>],
    operation: &Operation<'a>,
) -> (Vec<&'p Operation<'a>>, usize) {
    let is_same_model = |other: &&Operation<'a>| {
        other.is_query
            && other.subject == operation.subject
            && (!other.subject.is_empty() || other.name == operation.name)
    };
    let (mut tied, mut untied) = (Vec::new(), 0);
    for peer in peers
        .iter()
        .filter(|peer| peer.subject.name != own.subject.name)
    {
        let mut uses = peer.protected.body.operations.iter().filter(is_same_model);
        let takes_key = uses
            .clone()
            .next()
            .is_some_and(|first| !first.keys.is_empty());
        let has_tied_key =
            |other: &Operation<'a>| other.keys.iter().any(|&key| is_tied(&peer.protected, key));
        match uses.find(|other| other.is_scoped() || has_tied_key(other)) {
            Some(other) => tied.push(other),
            None => untied += usize::from(takes_key && !has_role(&peer.protected, peers)),
        }
    }
    (tied, untied)
}

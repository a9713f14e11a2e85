//! Protections that a handler lacks. Nothing shows that it needs them, so each is a question.

mod get_writes;
mod neighbours;
mod ownership;
mod unguarded;

use super::issue::{self, Certainty, Issue, Place};
use crate::analysis::access::body::Operation;
use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::code;
use crate::analysis::access::protected::{Protected, Reach};
use crate::analysis::access::reader::Reader;
use crate::analysis::access::routes::ANY_METHOD;
use crate::analysis::access::subject::Subject;
use crate::analysis::specs::Guess;
use crate::syntax::ir::Expr;

/// A handler, with what its own file shows of it.
pub struct Peer<'s, 'a> {
    pub subject: &'s Subject<'a>,
    pub protected: Protected<'a>,
    /// Nothing in its name, its marks or its code explains a missing check.
    is_unexplained: bool,
    only_reads: bool,
}

impl<'s, 'a> Peer<'s, 'a> {
    pub fn new(reader: &Reader<'a>, subject: &'s Subject<'a>) -> Self {
        let protected = subject.protected(reader, Reach::File);
        let is_open =
            protected.has(Kind::Public) || issue::is_meant_to_be_open(subject, &protected);
        let only_reads = match subject.route() {
            Some(route) if route.method != ANY_METHOD => route.method == "GET",
            _ => !protected.body.writes(),
        };
        Self {
            subject,
            is_unexplained: !is_open && !may_check_itself(&protected),
            only_reads,
            protected,
        }
    }

    /// A question at one of its operations, unless that is in another file.
    fn question(
        &self,
        rule: &'static str,
        operation: &Operation<'a>,
        message: String,
        depends_on: &'static str,
    ) -> Option<Issue<'a>> {
        let (place, certainty) = (
            Place::Head(operation.site.first_line()),
            Certainty::Medium(depends_on),
        );
        (operation.site.unit == self.subject.site.unit)
            .then(|| Issue::new(rule, &self.subject.name, place, message, certainty))
    }
}

const MAX_PEERS_SHOWN: usize = 3;

/// The first question that a handler raises. `peers` are its file's handlers, itself included.
pub fn of<'a>(
    reader: &Reader<'a>,
    own: &Peer<'_, 'a>,
    peers: &[Peer<'_, 'a>],
) -> Option<Issue<'a>> {
    let is_open = issue::is_meant_to_be_open(own.subject, &own.protected)
        && own.protected.strongest().is_none();
    if own.protected.has(Kind::Public) || is_open {
        return get_writes::find(reader, own);
    }
    unguarded::find(reader, own, peers)
        .or_else(|| ownership::other_value_checked(own))
        .or_else(|| ownership::client_names_user(reader, own, peers))
        .or_else(|| ownership::untied_record(reader, own, peers))
        .or_else(|| get_writes::find(reader, own))
}

/// Whether enough have a protection for its absence to stand out: two thirds, and at least two.
fn is_convention(with: usize, without: usize) -> bool {
    with >= 2 && with >= 2 * without
}

/// Whether the handler's code has any word of checking, in a way that was not understood.
fn may_check_itself(protected: &Protected<'_>) -> bool {
    let is_guarding = |check: &Check<'_>| check.may_guard() || check.kind == Kind::Proof;
    protected.body.consults_caller
        || protected.checks().iter().any(is_guarding)
        || protected
            .exprs()
            .any(|(unit, expr)| match &unit.module[expr] {
                Expr::Name(name) | Expr::Field(_, name) => Guess::OwnCheck.fits(name),
                _ => code::text(&unit.module, expr)
                    .is_some_and(|text| !text.contains(['/', ' ']) && Guess::OwnCheck.fits(text)),
            })
}

//! A protection that the change takes away: the same operation has fewer checks than in the base.

mod altered;
pub mod grants;
pub mod moved;
pub mod paths;
mod removed;
mod ties;

use std::cmp::Reverse;

use super::issue::{self, Certainty, Issue, Place};
use crate::analysis::access::body::Operation;
use crate::analysis::access::check::{Barrier, Check, Kind};
use crate::analysis::access::protected::Protected;
use crate::analysis::access::subject::{Form, Subject};
use crate::analysis::index::Site;
use crate::syntax::ir::Symbol;
use crate::words::{quoted, without_spaces};

pub struct Loss<'a> {
    pub issue: Issue<'a>,
    /// The check that is gone, and so may have moved to other code.
    pub gone: Option<Check<'a>>,
}

/// One subject on both sides.
pub struct Comparison<'p, 'a> {
    subject: &'p Subject<'a>,
    /// Its file's names on both sides.
    paths: [&'p str; 2],
    before: &'p Protected<'a>,
    after: &'p Protected<'a>,
    old: Vec<Check<'a>>,
    new: Vec<Check<'a>>,
    /// The head's checks that the base lacks.
    gained: Vec<Check<'a>>,
    /// The head's operations that the base lacks.
    added: Vec<&'p Operation<'a>>,
}

impl<'p, 'a> Comparison<'p, 'a> {
    pub fn new(
        subject: &'p Subject<'a>,
        paths: [&'p str; 2],
        before: &'p Protected<'a>,
        after: &'p Protected<'a>,
    ) -> Self {
        let (old, new) = (before.checks(), after.checks());
        let is_gained = |check: &&Check<'a>| {
            !old.iter()
                .any(|own| own.kind == check.kind && own.name == check.name)
        };
        let is_added = |operation: &&Operation<'a>| {
            !before
                .body
                .operations
                .iter()
                .any(|own| own.name == operation.name)
        };
        Self {
            gained: new.iter().filter(is_gained).cloned().collect(),
            added: after.body.operations.iter().filter(is_added).collect(),
            subject,
            paths,
            before,
            after,
            old,
            new,
        }
    }

    /// The most certain first.
    pub fn losses(&self) -> Vec<Loss<'a>> {
        let checks = self
            .old
            .iter()
            .filter(|check| check.kind.protects() && !check.is_incidental);
        let losses = checks.filter_map(|check| match self.successors(check) {
            none if none.is_empty() => removed::loss(self, check),
            successors => altered::loss(self, check, &successors),
        });
        let mut losses: Vec<_> = losses.collect();
        // One test may hold several checks, and a check of rights presumes one of identity.
        losses.sort_by_key(|loss| {
            Reverse((
                loss.issue.certainty,
                loss.gone.as_ref().map(|check| check.kind),
            ))
        });
        let has_lost_rights = losses.iter().any(|Loss { issue, .. }| {
            issue.certainty == Certainty::High && issue.rule == issue::AUTHORIZATION
        });
        if !has_lost_rights {
            losses.extend(ties::of_coverage(self).or_else(|| ties::of_scopes(self)));
        }
        losses
    }

    /// The head's checks that one of the base's has become.
    fn successors(&self, check: &Check<'a>) -> Vec<&Check<'a>> {
        let is_successor = |other: &&Check<'a>| {
            // A check that was there beside it does not take its place.
            let is_it =
                other.name == check.name || other.is_like(check) && other.is_in(&self.gained);
            is_it && (can_replace(other, check) || other.kind > check.kind)
        };
        // Of two calls of one check of rights on different things, each has its own successor.
        let belongs_to_twin = |other: &Check<'a>| {
            let mut twins = self.old.iter().filter(|twin| {
                twin.name == check.name
                    && twin.kind == Kind::Rights
                    && !same_code(twin.site, check.site)
            });
            check.kind == Kind::Rights
                && other.name == check.name
                && twins.any(|twin| same_code(twin.site, other.site))
        };
        let mut successors: Vec<_> = self.new.iter().filter(is_successor).collect();
        successors.retain(|other| !belongs_to_twin(other));
        if self.has_lost_a_copy(check) {
            successors.clear();
        }
        successors
    }

    /// Whether the check stands fewer times than it did, and an operation is now behind none of them.
    fn has_lost_a_copy(&self, check: &Check<'a>) -> bool {
        let copies = |all: &[Check<'a>]| {
            let is_copy =
                |other: &&Check<'a>| other.kind == check.kind && same_code(other.site, check.site);
            all.iter().filter(is_copy).count()
        };
        let is_exposed = |operation: &&Operation<'a>| {
            let mut checks = operation.checks.iter().chain(&self.after.guards);
            !checks.any(|other| other.is_like(check))
        };
        (1..copies(&self.old)).contains(&copies(&self.new))
            && self.survivors(check).iter().any(is_exposed)
    }

    /// The base's operations behind the check that the head still has, as they are now.
    fn survivors(&self, check: &Check<'a>) -> Vec<&'p Operation<'a>> {
        let (old, new) = (&self.before.body.operations, &self.after.body.operations);
        let is_behind = |operation: &Operation<'a>| {
            check.is_wrapper() && check.is_in(&self.before.guards) || check.is_in(&operation.checks)
        };
        let mut names: Vec<_> = old
            .iter()
            .filter(|operation| is_behind(operation))
            .map(|operation| operation.name)
            .collect();
        names.sort_unstable();
        names.dedup();
        let of_name = |name: Symbol| {
            let [old, new] = [old, new].map(|all| {
                all.iter()
                    .filter(|operation| operation.name == name)
                    .collect::<Vec<_>>()
            });
            // Namesakes are told apart by their order, as long as none comes or goes.
            match old.len() == new.len() {
                true => old
                    .iter()
                    .zip(new)
                    .filter(|(old, _)| is_behind(old))
                    .map(|(_, new)| new)
                    .collect(),
                false if old.iter().all(|operation| is_behind(operation)) => new,
                false => Vec::new(),
            }
        };
        let mut survivors: Vec<_> = names.into_iter().flat_map(of_name).collect();
        survivors.sort_by_key(|operation| (!operation.writes, operation.site.span));
        survivors
    }

    /// How sure it is that the check was there to refuse a caller.
    fn certainty_of(&self, check: &Check<'a>) -> Certainty {
        let is_handler = self.subject.is_handler;
        match check.barrier {
            Barrier::Wrapper | Barrier::Refusal => Certainty::High,
            Barrier::Halt if check.is_sure => Certainty::High,
            Barrier::Return
                if check.is_sure
                    && (is_handler || matches!(check.kind, Kind::Csrf | Kind::Proof)) =>
            {
                Certainty::High
            }
            Barrier::Branch if check.kind == Kind::Post => Certainty::High,
            Barrier::Branch if !check.is_sure || !is_handler || check.kind == Kind::Identity => {
                Certainty::Lead("the test may only have chosen what to show")
            }
            _ if !check.is_sure && !is_handler => {
                Certainty::Lead("the test may not have been about the caller")
            }
            _ => Certainty::Medium("Whether the test was there to keep some callers out."),
        }
    }

    fn name(&self) -> String {
        match self.subject.form {
            Form::TopLevel => "This file".to_owned(),
            _ if self.subject.name.is_empty() => "This function".to_owned(),
            _ => quoted(&self.subject.name),
        }
    }

    fn loss(
        &self,
        rule: &'static str,
        place: Place<'a>,
        message: String,
        certainty: Certainty,
    ) -> Loss<'a> {
        Loss {
            issue: Issue::new(rule, &self.subject.name, place, message, certainty),
            gone: None,
        }
    }
}

/// Whether `other` is at least as strong a check.
fn can_replace(other: &Check<'_>, check: &Check<'_>) -> bool {
    match (check.kind, other.kind) {
        // A handler's check of rights presumes the identity that middleware established.
        (Kind::Identity, Kind::Rights) => other.is_wrapper() || !check.is_wrapper(),
        (Kind::Post, Kind::Csrf) => !other.is_wrapper(),
        (own, other) => own == other,
    }
}

fn same_code(one: Site<'_>, other: Site<'_>) -> bool {
    without_spaces(one.code()) == without_spaces(other.code())
}

//! A handler that never consults the caller, where most of its peers do.

use super::ownership::selections;
use super::{MAX_PEERS_SHOWN, Peer, is_convention, neighbours};
use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::protected::{self, Protected, Reach};
use crate::analysis::access::reader::Reader;
use crate::analysis::access::rules::issue::{self, Issue, Place};
use crate::analysis::access::subject::{Form, Subject};
use crate::analysis::specs::Guess;
use crate::words::{is_listed, quoted};

/// More open routes than this are open on purpose.
const MAX_OPEN_PEERS: usize = 4;

pub fn find<'a>(
    reader: &Reader<'a>,
    own: &Peer<'_, 'a>,
    peers: &[Peer<'_, 'a>],
) -> Option<Issue<'a>> {
    let level = level_of(&own.protected);
    if level == Some(Kind::Rights) || !own.is_unexplained {
        return None;
    }
    let siblings = peers.iter().filter(|peer| are_siblings(own, peer));
    let (with, mut without): (Vec<_>, Vec<_>) =
        siblings.partition(|peer| visible_check(peer).map(|check| check.kind) > level);
    // Many sites let anyone read and only members write.
    without.retain(|peer| {
        peer.is_unexplained
            && level_of(&peer.protected) <= level
            && (own.only_reads || !peer.only_reads)
    });
    let is_first = without
        .first()
        .is_some_and(|first| std::ptr::eq(first.subject, own.subject));
    if with.is_empty() && level.is_none() && is_first {
        return neighbours::unguarded_file(reader, own.subject);
    }
    let guards_reads = with.iter().any(|peer| peer.only_reads);
    if !is_convention(with.len(), without.len())
        || without.len() > MAX_OPEN_PEERS
        || own.only_reads && (!guards_reads || level.is_some())
    {
        return None;
    }
    let example = visible_check(with[0])?;
    // A check inside a handler is mostly about the record that it is given.
    let has_nothing_to_check = !example.is_wrapper()
        && !example.covers.is_empty()
        && selections(&own.protected).next().is_none();
    if !is_routed(reader, own.subject) || has_nothing_to_check {
        return None;
    }
    let whole = own.subject.protected(reader, Reach::Project);
    let level = level_of(&whole);
    // Look-ups and reads are often for anyone who is signed in.
    let is_for_members = example.kind == Kind::Rights
        && (level.is_some() || own.subject.site.unit.conventions().global_auth_filter)
        && (Guess::LookupRoute.fits(own.subject.short_name())
            || without.len() > 1 && own.only_reads);
    if level >= Some(example.kind) || whole.has(Kind::Public) || is_for_members {
        return None;
    }
    let lacks_rights = level.is_some() || !example.is_wrapper() && example.kind == Kind::Rights;
    Some(question(own.subject, lacks_rights, example, &with))
}

fn question<'a>(
    subject: &Subject<'a>,
    lacks_rights: bool,
    example: &Check<'a>,
    guarded: &[&Peer<'_, 'a>],
) -> Issue<'a> {
    let (rule, what) = match lacks_rights {
        true => (issue::AUTHORIZATION, "check of rights"),
        false => (issue::AUTHENTICATION, "authentication"),
    };
    let message = format!(
        "{} has no {what}, while {} handlers beside it have one, such as {}. Is it meant to be open?",
        quoted(&subject.name),
        guarded.len(),
        example.quoted_in(&[&subject.site.unit.path])
    );
    let place = Place::Head(subject.site.first_line());
    let issue = Issue::new(rule, &subject.name, place, message, issue::MAY_BE_OPEN);
    guarded
        .iter()
        .take(MAX_PEERS_SHOWN)
        .fold(issue, |issue, peer| {
            let note = format!("{} has a check", quoted(&peer.subject.name));
            issue.with_note(peer.subject.site.first_line(), note)
        })
}

fn level_of(protected: &Protected<'_>) -> Option<Kind> {
    protected.strongest().map(|check| check.kind)
}

/// Whether they have the same router and the same class.
fn are_siblings<'a>(one: &Peer<'_, 'a>, other: &Peer<'_, 'a>) -> bool {
    let router = |peer: &Peer<'_, 'a>| {
        let router = &peer.subject.route()?.router;
        Some((router.name, router.function))
    };
    let class = |peer: &Peer<'_, 'a>| {
        let (unit, id) = peer.protected.function?;
        let counts = unit == peer.subject.site.unit && !is_named_for_method(peer.subject);
        unit.module[id].class.filter(|_| counts)
    };
    router(one) == router(other) && class(one) == class(other)
}

/// `Notes.get`. Such a class is one resource, so its peers are the file's other resources.
fn is_named_for_method(subject: &Subject<'_>) -> bool {
    let method = subject.name.split_once('.').map(|(_, method)| method);
    subject.route().is_none()
        && method.is_some_and(|name| is_listed("get post put patch delete", name))
}

/// The check of the caller that a peer shows in its own file.
fn visible_check<'p, 'a>(peer: &'p Peer<'_, 'a>) -> Option<&'p Check<'a>> {
    let (protected, home) = (&peer.protected, peer.subject.site.unit);
    let is_here = protected.function.is_none_or(|(unit, _)| unit == home);
    let guards = protected
        .guards
        .iter()
        .filter(|check| is_here || check.site.unit == home);
    let in_body = protected.body.checks.iter();
    let in_body = in_body.filter(|check| is_here && check.is_sure && !check.is_incidental);
    let checks = guards
        .chain(in_body)
        .filter(|check| check.kind.is_about_caller());
    checks.max_by_key(|check| (check.is_wrapper(), check.kind))
}

fn is_routed<'a>(reader: &Reader<'a>, subject: &Subject<'a>) -> bool {
    let unit = subject.site.unit;
    match subject.form {
        Form::Function(id) => {
            is_named_for_method(subject) || !protected::routes_to(reader, (unit, id)).is_empty()
        }
        _ => subject
            .route()
            .is_some_and(|route| protected::is_answered(reader, unit, route)),
    }
}

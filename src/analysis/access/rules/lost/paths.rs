//! Paths that lose a rule's protection: a matcher is narrowed, a rule opened, or global middleware removed.

use rustc_hash::FxHashSet;

use super::{Loss, can_replace};
use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::guards;
use crate::analysis::access::reader::Reader;
use crate::analysis::access::routes::{self, ANY_METHOD, EVERYWHERE, Form, PathRule};
use crate::analysis::access::rules::issue::{self, Certainty, Issue, Place};
use crate::analysis::index::{Site, Unit};
use crate::words::{has_word, quoted};

/// One side's rules in one file.
pub struct Rules<'r, 'a> {
    reader: &'r Reader<'a>,
    pub all: Vec<(&'a Unit, PathRule)>,
}

impl<'r, 'a> Rules<'r, 'a> {
    pub fn of(reader: &'r Reader<'a>, unit: Option<&'a Unit>) -> Self {
        let rules = |unit| {
            reader
                .outline(unit)
                .routes
                .rules
                .iter()
                .map(|rule| (unit, rule.clone()))
                .collect()
        };
        Self {
            reader,
            all: unit.map(rules).unwrap_or_default(),
        }
    }

    /// The checks that they put before the paths of `rule`, which may be the other side's.
    pub fn before(&self, rule: &PathRule) -> Vec<Check<'a>> {
        let method = rule.method.as_deref().unwrap_or(ANY_METHOD);
        guards::without_lifted(routes::applying(
            self.reader,
            &self.all,
            method,
            &rule.pattern,
            rule.form == Form::ViewDefault,
        ))
    }

    /// Those that `other` lacks.
    pub fn without<'s>(
        &'s self,
        other: &'s Self,
    ) -> impl Iterator<Item = &'s (&'a Unit, PathRule)> {
        let key = |(unit, rule): &(&'a Unit, PathRule)| {
            let code = unit.code_of(rule.check);
            // A rule in a chain starts with all the rules before it.
            let own = if rule.form == Form::Ordered {
                code.rsplit(").").next().unwrap_or(code)
            } else {
                code
            };
            (rule.pattern.clone(), rule.method.clone(), own)
        };
        let known: FxHashSet<_> = other.all.iter().map(key).collect();
        self.all
            .iter()
            .filter(move |own| !known.contains(&key(own)))
    }
}

pub fn losses<'a>(old: &Rules<'_, 'a>, new: &Rules<'_, 'a>) -> Vec<Loss<'a>> {
    let site = |unit, rule: &PathRule| Site {
        unit,
        span: rule.span,
    };
    let added = new
        .without(old)
        .map(|(unit, rule)| (Place::Head(site(*unit, rule)), rule));
    let removed = old
        .without(new)
        .map(|(unit, rule)| (Place::Base(site(*unit, rule)), rule));
    let (mut losses, mut seen) = (Vec::new(), FxHashSet::default());
    for (place, rule) in added.chain(removed) {
        let (before, after) = (old.before(rule), new.before(rule));
        let is_kept = |check: &Check<'a>| after.iter().any(|other| can_replace(other, check));
        let lost = before
            .iter()
            .filter(|check| check.kind.protects() && !is_kept(check))
            .max_by_key(|check| check.kind);
        let opens = after.iter().any(|check| check.kind == Kind::Public);
        let only_adds = place.is_in_head() && !opens && rule.form != Form::Ordered;
        let exempts = place.is_in_head() && rule.form == Form::Exemption && !old.all.is_empty();
        if only_adds
            || lost.is_none() && !exempts
            || !seen.insert((&rule.pattern, lost.map(|check| check.kind)))
        {
            continue;
        }
        let subject = match &*rule.pattern {
            EVERYWHERE => "this file".to_owned(),
            pattern => format!("USE {}", pattern.trim_end_matches(EVERYWHERE)),
        };
        let name = lost.map_or(issue::AUTHENTICATION, issue::rule_of);
        let certainty = certainty(old, new, place, rule, lost);
        losses.push(Loss {
            issue: Issue::new(name, &subject, place, message(rule, lost, opens), certainty),
            gone: lost.filter(|_| !opens).cloned(),
        });
    }
    losses
}

fn message(rule: &PathRule, lost: Option<&Check<'_>>, opens: bool) -> String {
    let pattern = quoted(&rule.pattern);
    let Some(check) = lost.map(|check| quoted(&check.text())) else {
        return format!("{pattern} is added to the paths that need no authentication.");
    };
    let paths = if rule.pattern == EVERYWHERE {
        "Every route"
    } else {
        &pattern
    };
    match opens {
        true => format!("{paths} was protected by {check}, and is now open to everyone."),
        false => format!("{paths} was protected by {check}, which no longer applies."),
    }
}

fn certainty<'a>(
    old: &Rules<'_, 'a>,
    new: &Rules<'_, 'a>,
    place: Place<'a>,
    rule: &PathRule,
    lost: Option<&Check<'a>>,
) -> Certainty {
    let pattern = &*rule.pattern;
    let is_rewritten = old
        .all
        .iter()
        .any(|(_, own)| own.pattern == pattern && own.form == rule.form);
    let is_sensitive = has_word(
        pattern,
        "admin* internal actuator manage* user users account*",
    ) || [EVERYWHERE, "/api/**"].contains(&pattern);
    let may_be_replaced = || {
        let alike = new.without(old).filter(|(_, own)| own.form == rule.form);
        let mut checks = alike.flat_map(|(unit, own)| own.checks(new.reader, unit));
        checks.any(|check| {
            check.kind == Kind::Unknown || lost.is_some_and(|lost| can_replace(&check, lost))
        })
    };
    match place {
        _ if issue::is_open_path(pattern) => {
            Certainty::Lead("a path of this name is often open on purpose")
        }
        Place::Head(_) if !is_rewritten && is_sensitive => {
            Certainty::Medium("Whether everything below this path is meant to be public.")
        }
        Place::Head(_) if !is_rewritten => Certainty::Lead("new routes may be meant to be public"),
        Place::Base(_) if may_be_replaced() => Certainty::Lead("a new rule may replace it"),
        _ => Certainty::High,
    }
}

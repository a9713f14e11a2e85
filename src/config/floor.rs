//! A shared policy is a floor: a repository may add to it and tighten it, and no more.
//!
//! Where the shared policy says nothing, the default is the floor. Otherwise `exclude = ["*"]` would
//! undo all of it.

use std::num::NonZeroU64;

use toml::Spanned;

use super::file::RulePolicy;
use super::{HOOK_DEADLINE, SettingsFile};
use crate::report::{Confidence, FailOn, OnIncomplete, Severity};

/// What `may_loosen` can name, beside single rules.
pub(super) const SETTINGS: [&str; 13] = [
    "fail_on",
    "on_incomplete",
    "min_confidence",
    "advisory_model",
    "require_model",
    "scope",
    "exclude",
    "accept_shallow",
    "hook",
    "rules",
    "specs",
    "change_may_dismiss",
    "author_may_dismiss",
];
/// Only a repository knows which of its languages go unread, and every report lists those files.
const USUALLY_LOOSENED: [&str; 1] = ["accept_shallow"];

pub(super) fn can_be_loosened(name: &str) -> bool {
    SETTINGS.contains(&name) || name.starts_with("rules.")
}

/// Whether `shared` lets a repository decide this setting, or the table that holds it.
pub fn may_loosen(shared: &SettingsFile, setting: &str) -> bool {
    let covers = |name: &str| {
        let rest = setting.strip_prefix(name);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    match &shared.may_loosen {
        Some(names) => names.iter().any(|name| covers(name.get_ref())),
        None => USUALLY_LOOSENED.into_iter().any(covers),
    }
}

/// Takes out of `own` whatever is looser than `shared`, and returns the names of those settings.
/// `usual_severity` gives a rule's own.
pub fn apply_floor(
    own: &mut SettingsFile,
    shared: &SettingsFile,
    usual_severity: impl Fn(&str) -> Option<Severity>,
) -> Vec<String> {
    let mut floor = Floor {
        shared,
        ignored: Vec::new(),
    };
    let strictness = |fail_on: FailOn| match fail_on {
        FailOn::Never => 0,
        FailOn::Critical => 1,
        FailOn::High => 2,
        FailOn::Medium => 3,
        FailOn::Low => 4,
    };
    let least = strictness(shared.fail_on.unwrap_or_default());
    floor.refuse("fail_on", &mut own.fail_on, |own| strictness(own) < least);
    let fails = shared.on_incomplete != Some(OnIncomplete::Warn);
    floor.refuse("on_incomplete", &mut own.on_incomplete, |own| {
        fails && own == OnIncomplete::Warn
    });
    let shown = shared.min_confidence.unwrap_or(Confidence::Medium);
    floor.refuse("min_confidence", &mut own.min_confidence, |own| own > shown);
    floor.refuse("advisory_model", &mut own.advisory_model, |own| {
        own && shared.advisory_model != Some(true)
    });
    floor.refuse("require_model", &mut own.require_model, |own| {
        !own && shared.require_model == Some(true)
    });
    floor.refuse("change_may_dismiss", &mut own.change_may_dismiss, |own| {
        own && shared.change_may_dismiss == Some(false)
    });
    floor.refuse("author_may_dismiss", &mut own.author_may_dismiss, |own| {
        own && shared.author_may_dismiss == Some(false)
    });
    // A narrower scope weakens the review, and a wider one sends more code away.
    floor.refuse("scope", &mut own.scope, |own| {
        shared.scope.is_some_and(|scope| scope != own)
    });

    let stops_push = shared.hook.on_incomplete == Some(OnIncomplete::Fail);
    floor.refuse("hook.on_incomplete", &mut own.hook.on_incomplete, |own| {
        stops_push && own == OnIncomplete::Warn
    });
    let seconds = shared.hook.deadline.map_or(HOOK_DEADLINE, NonZeroU64::get);
    floor.refuse("hook.deadline", &mut own.hook.deadline, |own| {
        own.get() < seconds
    });
    floor.refuse_globs("exclude", &mut own.exclude, &shared.exclude);
    floor.refuse_globs(
        "accept_shallow",
        &mut own.accept_shallow,
        &shared.accept_shallow,
    );

    let unset = RulePolicy::default();
    for (id, own) in &mut own.rules {
        let shared = shared.rules.get(id).unwrap_or(&unset);
        floor.refuse_of_rule(id, own, shared, usual_severity(id));
    }
    floor.ignored
}

struct Floor<'a> {
    shared: &'a SettingsFile,
    ignored: Vec<String>,
}

impl Floor<'_> {
    fn refuse<T: Copy>(&mut self, name: &str, own: &mut Option<T>, is_looser: impl Fn(T) -> bool) {
        if !may_loosen(self.shared, name) && own.take_if(|own| is_looser(*own)).is_some() {
            self.ignored.push(format!("`{name}`"));
        }
    }

    fn refuse_of_rule(
        &mut self,
        id: &str,
        own: &mut RulePolicy,
        shared: &RulePolicy,
        usual: Option<Severity>,
    ) {
        let name = |key| format!("rules.{id}.{key}");
        let least = shared.severity.or(usual).unwrap_or(Severity::High);
        self.refuse(&name("severity"), &mut own.severity, |own| own < least);
        // One finding may be rated above its rule, and even the rule's own severity would lower it.
        own.only_raises = shared.severity.is_none() && !may_loosen(self.shared, &name("severity"));
        let is_on = shared.enabled != Some(false);
        self.refuse(&name("enabled"), &mut own.enabled, |own| is_on && !own);
        self.refuse_globs(&name("exclude"), &mut own.exclude, &shared.exclude);
    }

    fn refuse_globs(
        &mut self,
        name: &str,
        own: &mut Vec<Spanned<String>>,
        shared: &[Spanned<String>],
    ) {
        if may_loosen(self.shared, name) {
            return;
        }
        // An exception with `!` takes nothing out of the review.
        let loosens =
            |glob: &Spanned<String>| !glob.get_ref().starts_with('!') && !shared.contains(glob);
        let globs: Vec<String> = own
            .drain(..)
            .filter(loosens)
            .map(|glob| format!("{:?}", glob.get_ref()))
            .collect();
        if !globs.is_empty() {
            self.ignored
                .push(format!("`{name}` ({})", globs.join(", ")));
        }
    }
}

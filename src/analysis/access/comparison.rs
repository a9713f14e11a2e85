//! One changed file: its subjects on both sides, and what the rules make of each.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::check::{Check, Kind};
use super::pairing::{Paired, Signatures, paired};
use super::protected::Reach;
use super::reader::Reader;
use super::rules::issue::{Certainty, Issue, Place};
use super::rules::lost::paths::{self, Rules};
use super::rules::lost::{Comparison, Loss, grants, moved};
use super::rules::{self, mistakes};
use super::subject::{self, Form, Subject};
use super::{Input, Reviewed, table};
use crate::analysis::index::{Site, Unit, has_name};
use crate::change::ChangedFile;
use crate::syntax::ir::Span;

pub struct FileComparison<'s, 'a> {
    base: &'s Reader<'a>,
    head: &'s Reader<'a>,
    file: &'s ChangedFile,
    old_unit: Option<&'a Unit>,
    unit: &'a Unit,
    old: Vec<Subject<'a>>,
    new: Vec<Subject<'a>>,
}

impl<'s, 'a> FileComparison<'s, 'a> {
    pub fn new(
        base: &'s Reader<'a>,
        head: &'s Reader<'a>,
        input: &Input<'s>,
        unit: &'a Unit,
    ) -> Self {
        let file = input.file;
        let handlers = input
            .handlers
            .iter()
            .map(|&id| unit.qualified_name(id))
            .collect();
        let old_unit = file
            .base
            .as_ref()
            .and_then(|_| base.side.unit(file.base_path()));
        let old = old_unit.map_or_else(Vec::new, |unit| subject::all(base, unit, &handlers));
        let new = subject::all(head, unit, &handlers);
        Self {
            base,
            head,
            file,
            old_unit,
            unit,
            old,
            new,
        }
    }

    pub fn review(&self, reviewed: &mut Reviewed<'a>) {
        // Where the head cannot be parsed, a check's absence proves nothing.
        let is_damaged = self
            .old_unit
            .is_some_and(|old| old.module.gaps.len() < self.unit.module.gaps.len());
        let (edited, mut lost) = (self.edited(), Vec::new());
        let project = self.head.side.project;
        for &(before, after) in edited
            .iter()
            .take_while(|_| project.stop_reason().is_none())
        {
            if let Some(before) = before.filter(|_| !is_damaged) {
                lost.extend(self.losses(before, after));
            }
            reviewed
                .routes
                .extend(table::rows(self.base, self.head, before, after));
        }
        let (old_rules, new_rules) = (
            Rules::of(self.base, self.old_unit),
            Rules::of(self.head, Some(self.unit)),
        );
        if !is_damaged {
            let losses = paths::losses(&old_rules, &new_rules).into_iter();
            let losses = losses.filter(|loss| !self.is_judged_with_routes(loss));
            lost.extend(losses.map(|loss| self.unless_moved(None, loss)));
            lost.extend(
                self.old_unit
                    .into_iter()
                    .flat_map(|old| grants::widened(old, self.unit)),
            );
        }
        reviewed.routes.extend(table::rule_rows(
            self.file, self.unit, &old_rules, &new_rules,
        ));
        remove_repeats(&mut lost);

        let reported = lost.iter().filter(|issue| !issue.certainty.is_lead());
        let reported: FxHashSet<_> = reported.map(|issue| &issue.subject).collect();
        let mut flaws = self.flaws(&edited);
        flaws.retain(|flaw| !reported.contains(&flaw.subject));
        reviewed.issues.extend(
            lost.into_iter()
                .chain(flaws)
                .chain(self.cross_site_session()),
        );
    }

    /// The head's subjects that are new or differ, each with what it was.
    fn edited(&self) -> Vec<Paired<'_, 'a>> {
        let (mut old, mut new) = (Signatures::default(), Signatures::default());
        let mut pairs = paired(self.file, &self.old, &self.new);
        pairs
            .retain(|&(before, after)| before.is_none_or(|before| old.of(before) != new.of(after)));
        pairs
    }

    /// What is wrong with the edited subjects, and whether it was before.
    fn flaws(&self, edited: &[Paired<'_, 'a>]) -> Vec<Issue<'a>> {
        let old_names: FxHashMap<_, _> = edited
            .iter()
            .map(|(before, after)| (&after.name, before.map(|before| &before.name)))
            .collect();
        let wants_all = self.head.side.project.options.preexisting;
        let mut flaws = rules::flaws(self.head, &self.new, |subject| {
            wants_all || old_names.contains_key(&subject.name)
        });
        let suspects: FxHashSet<_> = flaws
            .iter()
            .filter_map(|flaw| *old_names.get(&flaw.subject)?)
            .collect();
        let before = rules::flaws(self.base, &self.old, |subject| {
            suspects.contains(&subject.name)
        });
        let before: FxHashSet<_> = before
            .iter()
            .map(|flaw| (&flaw.subject, flaw.rule))
            .collect();
        for flaw in &mut flaws {
            // A question about an unchanged line is old, even if only now its peers have a check.
            let is_old_question = flaw.certainty != Certainty::High
                && matches!(flaw.place, Place::Head(site) if !self.file.adds(site.lines()));
            flaw.is_old = old_names.get(&flaw.subject).is_none_or(|old| {
                old.is_some_and(|name| is_old_question || before.contains(&(name, flaw.rule)))
            });
        }
        flaws
    }

    fn cross_site_session(&self) -> Option<Issue<'a>> {
        let issue = mistakes::cross_site_session(self.head, self.unit)?;
        let before = self
            .old_unit
            .and_then(|old| mistakes::cross_site_session(self.base, old));
        Some(Issue {
            is_old: before.is_some(),
            ..issue
        })
    }

    /// Whether the lost check is middleware that a router applied to routes of this file.
    fn is_judged_with_routes(&self, loss: &Loss<'a>) -> bool {
        let Some(Check { site, .. }) = loss.gone else {
            return false;
        };
        self.old.iter().filter_map(Subject::route).any(|route| {
            let path = route.full_path();
            let mut middleware = route.router.middleware_for(&path);
            middleware.any(|expr| site.unit.module.span(expr).contains(site.span))
        })
    }

    /// Other files are read only where this one shows a likely loss, or opens the subject.
    fn losses(&self, before: &Subject<'a>, after: &Subject<'a>) -> Vec<Issue<'a>> {
        let (mut losses, is_opened) = self.compare(before, after, Reach::File);
        if is_opened || losses.iter().any(|loss| !loss.issue.certainty.is_lead()) {
            losses = self.compare(before, after, Reach::Project).0;
        }
        let issues = losses.into_iter().filter_map(|mut loss| {
            loss.issue.place = self.place_of(&loss, before, after)?;
            Some(self.unless_moved(Some(after), loss))
        });
        issues.collect()
    }

    /// The losses, and whether the subject is newly marked as public.
    fn compare(
        &self,
        before: &Subject<'a>,
        after: &Subject<'a>,
        reach: Reach,
    ) -> (Vec<Loss<'a>>, bool) {
        let (mut old, mut new) = (
            before.protected(self.base, reach),
            after.protected(self.head, reach),
        );
        // A handler in another file is compared with that file. Here its checks only stand in for the route's.
        if new.function.is_some_and(|(unit, _)| unit != self.unit) {
            new.guards.extend(new.body.checks.iter().cloned());
            old.guards.extend(old.body.checks.iter().map(|check| Check {
                is_incidental: true,
                ..check.clone()
            }));
            old.body = new.body.clone();
        }
        let paths = [self.file.base_path(), &self.file.path];
        let losses = Comparison::new(after, paths, &old, &new).losses();
        (losses, new.has(Kind::Public) && !old.has(Kind::Public))
    }

    /// Where in this file to report the loss. `None` if it belongs to another subject or file.
    fn place_of(
        &self,
        loss: &Loss<'a>,
        before: &Subject<'a>,
        after: &Subject<'a>,
    ) -> Option<Place<'a>> {
        let wrapper = loss.gone.as_ref().filter(|check| check.is_wrapper());
        // What a route or a router puts before a function is compared with that route.
        if let (Form::Function(id), Some(check)) = (&before.form, wrapper)
            && !before.site.contains(check.site)
            && !check.is_in(&self.base.guards((before.site.unit, *id)))
        {
            return None;
        }
        let (place, site) = (loss.issue.place, loss.issue.place.site());
        if site.unit.path == self.file.base_path() || site.unit == self.unit {
            let was_in_body =
                wrapper.is_none() && !matches!(before.form, Form::Mount(_) | Form::Class(_));
            if place.is_in_head() || self.file.removes(site.lines()) || was_in_body {
                return Some(place);
            }
        } else if let Some(other) = self.head.side.project.change.file(&site.unit.path)
            && other.removes(site.lines())
        {
            return None;
        }
        let lifting = loss
            .gone
            .as_ref()
            .and_then(|check| self.added_line_naming(&check.name));
        Some(Place::Head(lifting.unwrap_or(after.extent().first_line())))
    }

    /// `skip_before_action :check`
    fn added_line_naming(&self, name: &str) -> Option<Site<'a>> {
        let (unit, mut added) = (self.unit, self.file.added_lines());
        let (number, _) = added.find(|(_, line)| has_name(line, name))?;
        let span = Span::of(unit.text.byte_range(number..=number));
        Some(Site { unit, span }.first_line())
    }

    /// The loss's issue, less certain if the check may have moved.
    fn unless_moved(&self, subject: Option<&Subject<'a>>, loss: Loss<'a>) -> Issue<'a> {
        let mut issue = loss.issue;
        if let Some(check) = &loss.gone {
            issue.certainty = issue
                .certainty
                .min(moved::certainty(self.head, self.unit, subject, check));
        }
        issue
    }
}

/// Keeps the most certain issue of each line, and of each subject and rule. One removed line that
/// protected many routes is one flaw.
fn remove_repeats(issues: &mut Vec<Issue<'_>>) {
    issues.sort_by_key(|issue| Reverse(issue.certainty));
    let (mut lines, mut subjects) = (FxHashSet::default(), FxHashSet::default());
    issues.retain(|issue| {
        lines.insert((issue.place.is_in_head(), issue.place.site().line()))
            && subjects.insert((issue.subject.clone(), issue.rule))
    });
}

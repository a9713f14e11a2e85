//! Sets aside the findings that someone has dismissed, in the settings or in a comment.

use std::collections::{BTreeSet, HashSet};

use jiff::civil::Date;

use super::ignore_comments::{Age, IgnoreComments};
use super::policy::{dismissals_in, holds};
use super::{Review, identify};
use crate::change::{Change, Filter, Snapshot};
use crate::config::Dismissal;
use crate::digest::digest;
use crate::report::{DismissalSource, Dismissed, Finding, Origin, Report};

/// A dismissal that names a finding, whether or not it counts.
struct Candidate {
    reason: String,
    source: DismissalSource,
    added_by_change: bool,
    until: Option<Date>,
    /// Why it does not count.
    objection: Option<String>,
}

impl Review {
    pub(super) fn apply_dismissals(&self, report: &mut Report) {
        self.rename_flaws_with_new_input(&mut report.findings);
        let comments = IgnoreComments::new(&self.change, !self.has_no_base);
        for finding in std::mem::take(&mut report.findings) {
            let candidates = self.candidates(&finding, &comments).into_iter();
            let best = candidates.min_by_key(|c| (c.objection.is_some(), c.added_by_change));
            let Some(best) = best else {
                report.findings.push(finding);
                continue;
            };
            if let Some(objection) = best.objection {
                let (id, path, line) = (&finding.id, &finding.path, finding.line);
                report.warnings.push(format!(
                    "the dismissal of {id} ({path}:{line}) does not count: {objection}"
                ));
                report.findings.push(finding);
            } else if finding.origin == Origin::Introduced
                || best.added_by_change
                || self.settings.list_preexisting
            {
                let entry = Dismissed::of(finding, &best.reason, best.source, best.added_by_change);
                report.dismissed.push(Dismissed {
                    until: best.until,
                    ..entry
                });
            }
        }
    }

    /// A change can also dismiss what it does not touch, and that must not go unseen either.
    pub(super) fn name_unused_dismissals(&self, report: &mut Report) {
        if self.policy.added_dismissals.is_empty() || self.shard.is_some() {
            return;
        }
        let [in_base, in_head] = [&self.change.base, &self.change.head].map(dismissals_in);
        for dismissal in &self.policy.added_dismissals {
            let is_used = report.dismissed.iter().any(|d| dismissal.is_of(&d.id))
                || report.findings.iter().any(|f| dismissal.is_of(&f.id));
            if !is_used && holds(&in_head, dismissal) && !holds(&in_base, dismissal) {
                report.warnings.push(format!(
                    "this change adds a dismissal of {}, which matches none of its findings: {}",
                    dismissal.id, dismissal.reason
                ));
            }
        }
    }

    fn candidates(&self, finding: &Finding, comments: &IgnoreComments<'_>) -> Vec<Candidate> {
        let candidate = |reason: &str, source, added_by_change: bool| {
            let objection = if reason.is_empty() {
                Some("it gives no reason")
            } else {
                let is_barred = added_by_change && !self.settings.change_may_dismiss;
                is_barred.then_some("this change may not dismiss its own findings; merge an entry in .vetdiff.toml first")
            };
            Candidate {
                reason: reason.to_owned(),
                source,
                added_by_change,
                until: None,
                objection: objection.map(str::to_owned),
            }
        };
        let recorded = |(dismissal, is_added): (&Dismissal, bool)| {
            let mut recorded =
                candidate(dismissal.reason.trim(), DismissalSource::Settings, is_added);
            recorded.until = dismissal.until;
            if let Some(until) = dismissal.until.filter(|_| dismissal.has_lapsed()) {
                recorded.objection = Some(format!("it lapsed after {until}"));
            }
            recorded
        };
        let merged = self
            .policy
            .merged_dismissals
            .iter()
            .map(|dismissal| (dismissal, false));
        let added = self
            .policy
            .added_dismissals
            .iter()
            .map(|dismissal| (dismissal, true));
        let own = merged
            .chain(added)
            .filter(|(dismissal, _)| dismissal.is_of(&finding.id));
        let mut candidates: Vec<Candidate> = own.map(recorded).collect();
        for comment in comments.at(finding) {
            let is_added = comment.age == Age::New;
            let mut candidate = candidate(&comment.reason, DismissalSource::Comment, is_added);
            if comment.age == Age::Stale {
                candidate.objection = Some(format!(
                    "the comment at {}:{} was written for other code; if it holds for this too, \
                     reword its reason",
                    comment.path, comment.line
                ));
            }
            candidates.push(candidate);
        }
        candidates
    }

    /// An id does not say which input reaches the flaw. So when a change feeds new input into a
    /// flaw that is dismissed in the base, the new finding needs an id of its own. A dismissal that
    /// was merged ahead of its code names no flaw of the base, and holds.
    fn rename_flaws_with_new_input(&self, findings: &mut [Finding]) {
        let has_dismissal = |finding: &Finding| {
            let mut dismissals =
                (self.policy.merged_dismissals.iter()).chain(&self.policy.added_dismissals);
            dismissals.any(|dismissal| dismissal.is_of(&finding.id))
        };
        let is_new_flow = |f: &Finding| f.origin == Origin::Introduced && !f.trace.is_empty();
        let mut affected: Vec<&mut Finding> = (findings.iter_mut())
            .filter(|f| !self.has_no_base && is_new_flow(f) && has_dismissal(f))
            .collect();
        if affected.is_empty() {
            return;
        }
        // Only a dismissal in the base can be about the base's flaw.
        let in_base = dismissals_in(&self.change.base);
        affected.retain(|finding| in_base.iter().any(|d| d.is_of(&finding.id)));
        let steps = affected.iter().flat_map(|finding| &finding.trace);
        let old_ids = self.ids_in_base(steps.map(|step| step.path.clone()).collect());
        for finding in affected.into_iter().filter(|f| old_ids.contains(&f.id)) {
            let id = digest([finding.id.as_str(), &finding.input().unwrap_or_default()]);
            finding.id = id[..finding.id.len()].to_owned();
        }
    }

    /// The ids of the flaws that the analysis finds in these files of the base.
    fn ids_in_base(&self, mut paths: BTreeSet<String>) -> HashSet<String> {
        paths.retain(|path| self.change.base.is_file(path));
        let filter = Filter {
            paths: paths.into_iter().collect(),
            ..Filter::default()
        };
        if filter.paths.is_empty() {
            return HashSet::new();
        }
        let Ok(base) = Change::between(&Snapshot::empty(), &self.change.base, &filter) else {
            return HashSet::new();
        };
        let mut findings = self.analyse(&base, &self.analysis_options()).findings;
        identify::assign_ids(&base, &mut findings);
        findings.into_iter().map(|finding| finding.id).collect()
    }
}

//! Sets aside the findings that someone has dismissed, in the settings or in a comment.

use std::collections::HashMap;
use std::sync::Arc;

use super::Review;
use crate::change::Text;
use crate::config::Dismissal;
use crate::evidence::Prose;
use crate::report::{DismissalSource, Dismissed, Finding, Origin, Report};

const MARKER: &str = "vetdiff:";

struct Waiver {
    reason: String,
    source: DismissalSource,
    added_by_change: bool,
}

/// Per file, when it holds the marker at all.
type Commented = HashMap<String, Option<(Arc<Text>, Prose)>>;

impl Review {
    pub(super) fn apply_dismissals(&self, report: &mut Report) {
        let mut commented = Commented::new();
        for finding in std::mem::take(&mut report.findings) {
            let mut waivers = self.recorded_waivers(&finding);
            waivers.extend(self.comment_waivers(&finding, &mut commented));
            waivers.sort_by_key(|waiver| (waiver.reason.is_empty(), waiver.added_by_change));
            let Some(waiver) = waivers.into_iter().next() else {
                report.findings.push(finding);
                continue;
            };
            let objection = if waiver.reason.is_empty() {
                Some("it gives no reason")
            } else {
                let is_barred = waiver.added_by_change && !self.settings.change_may_dismiss;
                is_barred.then_some("this change may not dismiss its own findings")
            };
            if let Some(objection) = objection {
                let (id, path, line) = (&finding.id, &finding.path, finding.line);
                report.warnings.push(format!(
                    "the dismissal of {id} ({path}:{line}) does not count: {objection}"
                ));
                report.findings.push(finding);
            } else if finding.origin == Origin::Introduced
                || waiver.added_by_change
                || self.settings.list_preexisting
            {
                let Waiver {
                    reason,
                    source,
                    added_by_change,
                } = waiver;
                report
                    .dismissed
                    .push(Dismissed::of(finding, &reason, source, added_by_change));
            }
        }
    }

    /// A change can also dismiss what it does not touch, and that must not go unseen either.
    pub(super) fn name_idle_dismissals(&self, report: &mut Report) {
        for dismissal in &self.added_dismissals {
            let id = &dismissal.id;
            let is_used = report.dismissed.iter().any(|dismissed| dismissed.id == *id)
                || report.findings.iter().any(|finding| finding.id == *id);
            if !is_used && self.shard.is_none() {
                report.warnings.push(format!(
                    "this change adds a dismissal of {id}, which matches none of its findings: {}",
                    dismissal.reason
                ));
            }
        }
    }

    fn recorded_waivers(&self, finding: &Finding) -> Vec<Waiver> {
        let waiver = |list: &[Dismissal], added_by_change| {
            let is_it = |d: &&Dismissal| d.id.trim().eq_ignore_ascii_case(&finding.id);
            Some(Waiver {
                reason: list.iter().find(is_it)?.reason.trim().to_owned(),
                source: DismissalSource::Settings,
                added_by_change,
            })
        };
        let waivers = [
            waiver(&self.dismissals, false),
            waiver(&self.added_dismissals, true),
        ];
        waivers.into_iter().flatten().collect()
    }

    /// On the flagged lines or above them. A comment at the sink counts too, since that is where a
    /// review of the whole tree puts the finding.
    fn comment_waivers(&self, finding: &Finding, commented: &mut Commented) -> Vec<Waiver> {
        let flagged = (&finding.path, finding.line, finding.end_line);
        let sink = finding
            .trace
            .last()
            .map(|step| (&step.path, step.line, step.line));
        let mut waivers = Vec::new();
        for (path, first, last) in sink
            .into_iter()
            .chain([flagged])
            .filter(|_| finding.commit.is_none())
        {
            let read = || {
                let text = self.change.head.read(path)?;
                let prose = text
                    .as_str()
                    .contains(MARKER)
                    .then(|| Prose::of(path, &text))?;
                Some((text, prose))
            };
            let Some((text, prose)) = commented.entry(path.clone()).or_insert_with(read) else {
                continue;
            };
            let above = (1..first)
                .rev()
                .take_while(|line| is_comment_line(text, prose, *line));
            for line in (first..=last).chain(above) {
                if let Some(reason) = ignore_comment(text, prose, line, &finding.rule) {
                    let is_added = self.change.file(path).is_some_and(|f| f.adds(line..=line));
                    waivers.push(Waiver {
                        reason,
                        source: DismissalSource::Comment,
                        added_by_change: is_added && !self.has_no_base,
                    });
                }
            }
        }
        waivers
    }
}

fn is_comment_line(text: &Text, prose: &Prose, number: u32) -> bool {
    let line = text.line(number);
    // JSX wraps a comment in braces.
    let start = line.find(|c: char| !c.is_whitespace() && c != '{');
    start.is_some_and(|start| prose.is_comment(text.byte_range(number..=number).start + start))
}

/// The reason in `vetdiff: ignore[rule, other-rule] reason`, if the line has one for this rule.
fn ignore_comment(text: &Text, prose: &Prose, number: u32, rule: &str) -> Option<String> {
    let (line, start) = (text.line(number), text.byte_range(number..=number).start);
    let mut markers = line.match_indices(MARKER);
    let (at, _) = markers.find(|(at, _)| prose.is_comment(start + at))?;
    let command = line[at + MARKER.len()..]
        .trim_start()
        .strip_prefix("ignore")?;
    let (rules, reason) = command.trim_start().strip_prefix('[')?.split_once(']')?;
    let closers = ["*/", "-->", "?>", "%>", "#}"].into_iter();
    let end = closers.filter_map(|closer| reason.find(closer)).min();
    let reason = reason[..end.unwrap_or(reason.len())].trim_start_matches([':', '-', ' ']);
    let mut rules = rules.split(',');
    rules
        .any(|named| named.trim().eq_ignore_ascii_case(rule))
        .then(|| reason.trim().to_owned())
}

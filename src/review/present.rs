//! Makes findings fit to show: excerpts cut from the blob, fixes checked, every text masked.

use std::collections::HashMap;

use super::Review;
use crate::change::{Snapshot, Text};
use crate::evidence::FixChecker;
use crate::output::sarif;
use crate::report::{Finding, Origin, Report, Step};
use crate::scope::Masker;
use crate::words::shortened;

const MAX_EXCERPT_CHARS: usize = 4000;
/// Findings of one file past this many get short excerpts, since they may all share one long line.
const MAX_FULL_EXCERPTS: usize = 1000;
const SHORT_EXCERPT_CHARS: usize = 200;
const QUOTED_STEPS_AT_EACH_END: usize = 4;
/// Each check analyses a file again, so a run with very many findings offers only so many fixes.
const MAX_FIXES: usize = 50;

impl Review {
    pub(super) fn present(&self, report: &mut Report, mut masker: Masker) {
        self.name_unused_dismissals(report);
        masker.learn(&self.change, &report.findings);
        let is_old = |finding: &Finding| finding.origin == Origin::Preexisting;
        report.preexisting = report.findings.iter().filter(|f| is_old(f)).count();
        report
            .findings
            .retain(|f| self.settings.list_preexisting || !is_old(f));
        report.sort();

        self.check_fixes(&mut report.findings);
        let mut by_path: HashMap<String, Vec<&mut Finding>> = HashMap::new();
        for finding in report.findings.iter_mut().filter(|f| f.commit.is_none()) {
            by_path
                .entry(finding.path.clone())
                .or_default()
                .push(finding);
        }
        for (path, findings) in by_path {
            self.quote(&path, findings, &masker);
        }
        for buried in report.findings.iter_mut().filter(|f| f.commit.is_some()) {
            buried.excerpt = masker.mask(&buried.path, &buried.excerpt).into_owned();
        }
        self.quote_steps(&mut report.findings, &masker);
        for text in sentences(report) {
            *text = masker.mask_prose(text, &self.change.head);
        }
    }

    fn check_fixes(&self, findings: &mut [Finding]) {
        let options = self.analysis_options();
        let mut checker = FixChecker::new(&self.change, &options);
        let with_fix = findings.iter_mut().filter(|finding| finding.fix.is_some());
        for (index, finding) in with_fix.enumerate() {
            let proposed = finding.fix.take().filter(|_| index < MAX_FIXES);
            finding.fix = proposed.and_then(|mut fix| {
                fix.checked = checker.check(finding, &fix)?.to_owned();
                let text = self.change.head.read(&finding.path)?;
                fix.replaces = text.lines(fix.line..=fix.end_line).to_owned();
                Some(fix)
            });
        }
    }

    /// The steps of a secret are not quoted: they lead to its value, which may be in any form.
    fn quote_steps(&self, findings: &mut [Finding], masker: &Masker) {
        let mut by_path: HashMap<String, Vec<&mut Step>> = HashMap::new();
        for finding in findings.iter_mut().filter(|finding| !finding.is_secret()) {
            let middle = QUOTED_STEPS_AT_EACH_END
                ..finding.trace.len().saturating_sub(QUOTED_STEPS_AT_EACH_END);
            for (index, step) in finding.trace.iter_mut().enumerate() {
                if !middle.contains(&index) {
                    by_path.entry(step.path.clone()).or_default().push(step);
                }
            }
        }
        for (path, steps) in by_path {
            let Some(text) = self.change.head.read(&path) else {
                continue;
            };
            let masked = Text::new(masker.mask(&path, text.as_str()).into_owned());
            for step in steps {
                step.excerpt = Some(shortened(masked.line(step.line), SHORT_EXCERPT_CHARS));
            }
        }
    }

    /// Masks whole files and then cuts, since a few lines of a key do not look like one.
    fn quote(&self, path: &str, findings: Vec<&mut Finding>, masker: &Masker) {
        let file = self.change.file(path);
        let masked = |loaded: Option<&Text>, snapshot: &Snapshot, path: &str| {
            let unchanged = || snapshot.read(path).unwrap_or_default();
            let mask = |text: &Text| Text::new(masker.mask(path, text.as_str()).into_owned());
            loaded.map_or_else(|| mask(&unchanged()), mask)
        };
        let head = masked(
            file.and_then(|f| f.head.as_deref()),
            &self.change.head,
            path,
        );
        let stored = self.change.head.bytes(path).unwrap_or_default();
        let hashes = sarif::line_hashes(&stored);
        let mut base = None;

        for (index, finding) in findings.into_iter().enumerate() {
            let lines = match &finding.removed {
                Some(old) => {
                    let loaded = file.and_then(|file| file.base.as_deref());
                    let base =
                        base.get_or_insert_with(|| masked(loaded, &self.change.base, &old.path));
                    base.lines(old.line..=old.end_line)
                }
                None => head.lines(finding.line..=finding.end_line),
            };
            let whole = match finding.excerpt.is_empty() {
                true => lines.into(),
                false => masker.mask(path, &finding.excerpt),
            };
            finding.excerpt = match index {
                ..MAX_FULL_EXCERPTS => shortened(&whole, MAX_EXCERPT_CHARS),
                _ => shortened(&whole, SHORT_EXCERPT_CHARS),
            };
            finding.line_hash = hashes.get(finding.line.saturating_sub(1) as usize).cloned();
            // A fix that holds or replaces a secret cannot be shown, and masked it would be wrong.
            finding.fix.take_if(|fix| {
                masker.mask(path, &fix.text) != fix.text
                    || head.lines(fix.line..=fix.end_line) != fix.replaces
            });
        }
    }
}

/// Every text in a report that may repeat something from the code, a model or a server.
fn sentences(report: &mut Report) -> Vec<&mut String> {
    let mut texts: Vec<&mut String> = Vec::new();
    for finding in &mut report.findings {
        texts.extend([&mut finding.title, &mut finding.message]);
        texts.extend(finding.depends_on.as_mut());
        texts.extend(finding.trace.iter_mut().map(|step| &mut step.note));
        texts.extend(finding.verification.as_mut().map(|v| &mut v.reason));
    }
    for route in &mut report.routes {
        let lists = [&mut route.before, &mut route.after, &mut route.scoped_by];
        texts.extend(lists.into_iter().flatten().chain([&mut route.route]));
    }
    for rejected in &mut report.rejected {
        texts.extend([&mut rejected.title, &mut rejected.reason]);
    }
    for dismissed in &mut report.dismissed {
        texts.extend([&mut dismissed.title, &mut dismissed.reason]);
    }
    texts.extend(
        report
            .coverage
            .files
            .iter_mut()
            .filter_map(|file| file.reason.as_mut()),
    );
    texts.extend(report.problems.iter_mut().chain(&mut report.warnings));
    texts
}

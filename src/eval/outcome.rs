//! One review held against its case's labels.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fixes::{FIX, WRITTEN};
use super::{Case, Flaw, Place, Twin};
use crate::report::{Finding, Origin, Report, Rule, Status, Usage};

/// The name of both a tag and a rule.
const REMOVED_PROTECTION: &str = "removed-protection";
/// A fix's hunk says where the fix went, which is seldom exactly the line at fault.
const LINES_AROUND_A_FIX: u32 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub case: String,
    pub twin: Twin,
    pub language: String,
    pub kind: String,
    /// From 1, under `--repeat`.
    pub round: u32,
    pub status: Status,
    pub problems: Vec<String>,
    /// The labelled flaws that were reported, and those that were not.
    pub found: Vec<Mark>,
    pub missed: Vec<Mark>,
    /// Findings that match no label.
    pub false_alarms: Vec<Mark>,
    pub usage: Usage,
    pub seconds: f64,
}

/// A label or a finding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub class: String,
    pub path: String,
    pub line: u32,
    pub text: String,
}

impl Outcome {
    pub(super) fn of(case: &Case, round: u32, report: &Report, time: Duration) -> Self {
        // Each location of a finding is scored by itself.
        let locations = report.findings.iter().flat_map(Finding::at_each_location);
        let introduced: Vec<Finding> = locations
            .filter(|finding| finding.origin == Origin::Introduced)
            .collect();
        let findings = || introduced.iter();
        let is_found = |flaw: &&Flaw| findings().any(|finding| reports(finding, flaw, case));
        let is_false = |finding: &&Finding| match case.kind.as_str() {
            // Whole files may well have other flaws.
            WRITTEN => case.mended.iter().any(|flaw| reports(finding, flaw, case)),
            _ => !case.flaws.iter().any(|flaw| reports(finding, flaw, case)),
        };
        let label = |flaw: &Flaw| Mark {
            class: flaw.class(),
            path: flaw.places[0].path.clone(),
            line: flaw.places[0].line,
            text: flaw.reason.clone(),
        };
        let alarm = |finding: &Finding| Mark {
            class: finding.rule.clone(),
            path: finding.path.clone(),
            line: finding.line,
            text: finding.message.clone(),
        };
        // A reviewer that cannot read a flaw has missed it. Counting that apart would flatter it.
        let problems: Vec<String> = report.failures().cloned().collect();
        let miss = |flaw: &Flaw| {
            let mut mark = label(flaw);
            if report.unread_code().any(|file| file.path == mark.path) {
                mark.text.insert_str(0, "(No reviewer read this file.) ");
            }
            mark
        };
        Self {
            case: case.name.clone(),
            twin: case.twin,
            language: case.language.clone(),
            kind: case.kind.clone(),
            round,
            status: match problems.is_empty() {
                true => Status::Complete,
                false => Status::Incomplete,
            },
            problems,
            found: case.flaws.iter().filter(is_found).map(label).collect(),
            missed: case
                .flaws
                .iter()
                .filter(|flaw| !is_found(flaw))
                .map(miss)
                .collect(),
            false_alarms: findings().filter(is_false).map(alarm).collect(),
            usage: report.usage,
            seconds: time.as_secs_f64(),
        }
    }

    pub fn id(&self) -> String {
        self.twin.id(&self.case)
    }

    pub fn is_complete(&self) -> bool {
        self.status == Status::Complete
    }

    pub fn is_right(&self) -> bool {
        self.is_complete() && self.missed.is_empty() && self.false_alarms.is_empty()
    }

    pub fn verdict(&self) -> &'static str {
        match (self.missed.is_empty(), self.false_alarms.is_empty()) {
            _ if !self.is_complete() => "incomplete",
            (true, true) => "right",
            (false, true) => "missed",
            (true, false) => "false alarm",
            (false, false) => "missed, and a false alarm",
        }
    }
}

/// The right place and the right class. One without the other is a miss and a false alarm.
fn reports(finding: &Finding, flaw: &Flaw, case: &Case) -> bool {
    let overlaps = |path: &str, first: u32, last: u32| {
        let overlaps =
            |place: &Place| place.path == path && first <= place.end_line && place.line <= last;
        flaw.places.iter().any(overlaps)
    };
    let is_class = |&cwe: &u32| {
        let rule = &Rule::for_cwe(cwe).id;
        *rule == finding.rule || *rule == Rule::for_cwe(finding.cwe).id
    };
    if flaw.cwes.is_empty() || [FIX, WRITTEN].contains(&case.kind.as_str()) {
        let is_near = |path, first: u32, last| {
            overlaps(
                path,
                first.saturating_sub(LINES_AROUND_A_FIX),
                last + LINES_AROUND_A_FIX,
            )
        };
        // A fix often guards a flow far from its dangerous use, and may not say its class.
        let is_there = is_near(&finding.path, finding.line, finding.end_line)
            || (finding.trace.iter()).any(|step| is_near(&step.path, step.line, step.line));
        return is_there
            && (flaw.cwes.is_empty()
                || flaw.cwes.iter().any(is_class)
                || finding.rule == REMOVED_PROTECTION);
    }
    // Removed code stood between two lines, and a label may name either.
    let first = finding
        .line
        .saturating_sub(u32::from(finding.removed.is_some()));
    let is_there = overlaps(&finding.path, first, finding.end_line);
    let names_removal =
        finding.rule == REMOVED_PROTECTION && case.tags.iter().any(|tag| tag == REMOVED_PROTECTION);
    is_there && (flaw.cwes.iter().any(is_class) || names_removal)
}

//! The report as GitLab's Code Quality report, which a merge request shows with no token.

use serde_json::{Value, json};

use super::{summary, visible};
use crate::digest::digest;
use crate::report::{Confidence, Dismissed, FileStatus, Finding, Report, Rule, Severity};
use crate::words::{shortened, single_spaced};

const MAX_DESCRIPTION_CHARS: usize = 1500;

pub fn render(report: &Report) -> String {
    let places = report.findings.iter().flat_map(Finding::at_each_location);
    let mut items: Vec<Value> = places.map(|finding| of_finding(&finding)).collect();
    items.extend(gaps(report).into_iter().map(of_gap));
    let own_dismissals = report.dismissed.iter().filter(|one| one.added_by_change);
    items.extend(own_dismissals.map(of_dismissal));
    super::json(&items)
}

/// Why the review is incomplete, each cause with a file to stand at. The format has no status, and an
/// empty list would read as clean.
fn gaps(report: &Report) -> Vec<(&str, &str)> {
    let files = &report.coverage.files;
    let left =
        (files.iter()).filter(|file| file.status == FileStatus::Unreviewed || file.is_unread());
    let of_files: Vec<(&str, &str)> = left
        .map(|file| {
            (
                file.path.as_str(),
                file.reason.as_deref().unwrap_or_default(),
            )
        })
        .collect();
    let any_file = files.first().map_or(".gitlab-ci.yml", |file| &file.path);
    let others = (report.failures())
        .filter(|problem| of_files.iter().all(|(_, why)| why != problem))
        .map(|problem| (any_file, problem.as_str()));
    of_files.iter().copied().chain(others).collect()
}

fn of_gap((path, why): (&str, &str)) -> Value {
    let text = format!("The security review is incomplete: {why}");
    let id = digest([path, why]);
    item("incomplete-review", &text, &id[..12], "major", path, 1)
}

/// Its fingerprint is not the finding's, which GitLab would hide as known from the target branch.
fn of_dismissal(dismissed: &Dismissed) -> Value {
    let Dismissed {
        title,
        id,
        reason,
        path,
        line,
        ..
    } = dismissed;
    let text = format!("This change dismisses its own finding, {title} (id {id}): {reason}");
    let fingerprint = format!("{id}-dismissed");
    item(
        "dismissed-finding",
        &text,
        &fingerprint,
        "info",
        path,
        *line,
    )
}

fn of_finding(finding: &Finding) -> Value {
    let severity = match (finding.severity, finding.confidence) {
        (Severity::Low, _) => "minor",
        (Severity::Medium, _) | (_, Confidence::Medium) => "major",
        (Severity::High, _) => "critical",
        (Severity::Critical, _) => "blocker",
    };
    let mut sentences = vec![
        match finding.cwe {
            0 => format!("{} (id {}).", finding.title, finding.id),
            cwe => format!("{} (CWE-{cwe}, id {}).", finding.title, finding.id),
        },
        finding.message.clone(),
    ];
    sentences.extend(summary::caveats(finding));
    sentences.push(Rule::of(finding).advice.clone());
    item(
        &finding.rule,
        &sentences.join(" "),
        &finding.id,
        severity,
        &finding.path,
        finding.line,
    )
}

fn item(rule: &str, text: &str, id: &str, severity: &str, path: &str, line: u32) -> Value {
    let text = single_spaced(text);
    json!({
        "description": shortened(&visible(&text), MAX_DESCRIPTION_CHARS),
        "check_name": rule,
        "fingerprint": id,
        "severity": severity,
        "location": { "path": path, "lines": { "begin": line.max(1) } },
    })
}

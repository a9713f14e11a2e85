//! The report as a compiler would print it. The text holds colours, which `print` strips as needed.

use std::collections::HashMap;

use anstyle::{AnsiColor, Style};

use super::diagnostic;
use super::summary::{self, Note, NoteLevel};
use super::terminal::{terminal_safe, visible};
use crate::report::{Report, Severity, Status};
use crate::words::{first_few, single_spaced};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

/// A list of details is cut here. Problems get more room, and warnings are never cut.
const DETAIL_ITEMS: usize = 10;
const PROBLEM_ITEMS: usize = 50;

pub fn render(report: &Report) -> String {
    let mut lines = Vec::from_iter(super::overview::as_text(report));
    for finding in &report.findings {
        lines.push(diagnostic::render(finding));
        lines.push(String::new());
    }
    lines.extend(super::routes::as_text(report));
    lines.extend(summary::notes(report).iter().flat_map(note_lines));

    let style = if report.findings.iter().any(|finding| finding.blocking) {
        RED
    } else if report.status == Status::Incomplete || !report.findings.is_empty() {
        YELLOW
    } else {
        GREEN
    };
    let outcome = paint(style.bold(), &format!("{}.", summary::outcome(report)));
    let gap = if lines.is_empty() { ' ' } else { '\n' };
    lines.push(format!(
        "{outcome}{gap}{}\n",
        visible(&summary::account(report))
    ));
    lines.join("\n")
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

pub fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Critical => AnsiColor::Magenta.on_default().bold(),
        Severity::High => RED.bold(),
        Severity::Medium => YELLOW.bold(),
        Severity::Low => AnsiColor::Cyan.on_default().bold(),
    }
}

fn note_lines(note: &Note) -> Vec<String> {
    let (style, limit) = match note.level {
        NoteLevel::Problem => (RED.bold(), PROBLEM_ITEMS),
        NoteLevel::Warning => (YELLOW.bold(), usize::MAX),
        NoteLevel::Detail => (BOLD, DETAIL_ITEMS),
    };
    let group_line = |(text, places): &(&str, Vec<String>)| {
        let named = first_few(places.iter(), limit);
        let mut parts = vec![named, single_spaced(text)];
        parts.retain(|part| !part.is_empty());
        terminal_safe(&visible(&parts.join(": ")))
    };
    let heading = paint(style, &format!("{}:", note.heading));
    match &places_by_text(note)[..] {
        [] => vec![note.heading.clone()],
        [group] => vec![format!("{heading} {}", group_line(group))],
        groups => {
            let mut lines = vec![heading];
            lines.extend(
                groups
                    .iter()
                    .take(limit)
                    .map(|group| format!("  {}", group_line(group))),
            );
            if let rest @ 1.. = groups.len().saturating_sub(limit) {
                lines.push(format!("  and {rest} more; `--format json` lists them all"));
            }
            lines
        }
    }
}

/// Files that share a reason share a line.
fn places_by_text(note: &Note) -> Vec<(&str, Vec<String>)> {
    let mut groups: Vec<(&str, Vec<String>)> = Vec::new();
    let mut indices: HashMap<&str, usize> = HashMap::new();
    for item in &note.items {
        let index = *indices.entry(&item.text).or_insert(groups.len());
        if index == groups.len() {
            groups.push((&item.text, Vec::new()));
        }
        groups[index].1.extend(item.place());
    }
    groups
}

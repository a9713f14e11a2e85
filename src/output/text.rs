//! The report as a compiler would print it. The text holds colours, which `print` strips as needed.

use std::collections::HashMap;

use anstyle::{AnsiColor, Style};

use super::summary::{self, Note, Weight};
use super::terminal::{terminal_safe, visible};
use crate::report::{Finding, Fix, Report, Rule, Severity, Status};
use crate::words::shortened;

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
const GUTTER: Style = AnsiColor::Blue.on_default().bold();

const EXCERPT_LINES: usize = 8;
const LINE_CHARS: usize = 240;
/// A list of details is cut here. Problems get more room, and warnings are never cut.
const DETAIL_ITEMS: usize = 10;
const PROBLEM_ITEMS: usize = 50;

pub fn render(report: &Report) -> String {
    let mut lines = Vec::new();
    for finding in &report.findings {
        lines.extend(finding_lines(finding));
        lines.push(String::new());
    }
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

fn finding_lines(finding: &Finding) -> Vec<String> {
    let first = finding
        .removed
        .as_ref()
        .map_or(finding.line, |removed| removed.line);
    let last = u64::from(first) + finding.excerpt.lines().take(EXCERPT_LINES).count() as u64;
    let width = last.to_string().len();
    let margin = " ".repeat(width);
    let bar = paint(GUTTER, "|");
    let label = format!("{}[{}]", finding.severity, visible(&finding.rule));
    let mut lines = vec![
        format!(
            "{}: {} (CWE-{})",
            paint(severity_style(finding.severity), &label),
            paint(BOLD, &visible(&finding.title)),
            finding.cwe
        ),
        format!(
            "{margin}{} {}:{}",
            paint(GUTTER, "-->"),
            visible(&finding.path),
            finding.line
        ),
        format!("{margin} {bar}"),
    ];
    let sign = match finding.removed {
        Some(_) => paint(RED.bold(), "-"),
        None => bar.clone(),
    };
    for (number, code) in (u64::from(first)..last).zip(finding.excerpt.lines()) {
        let number = paint(GUTTER, &format!("{number:width$}"));
        lines.push(format!("{number} {sign} {}", code_line(code)));
    }
    if let hidden @ 1.. = finding
        .excerpt
        .lines()
        .count()
        .saturating_sub(EXCERPT_LINES)
    {
        lines.push(format!(
            "{margin} {bar} … {}",
            summary::count(hidden, "more line")
        ));
    }
    lines.push(format!("{margin} {bar}"));

    // Further lines of a remark hang under its first.
    let mut remark = |label: &str, texts: Vec<String>| {
        let lead = format!(
            "{margin} {} {} ",
            paint(GUTTER, "="),
            paint(BOLD, &format!("{label}:"))
        );
        let hang = " ".repeat(width + label.len() + 5);
        let leads = std::iter::once(&lead).chain(std::iter::repeat(&hang));
        lines.extend(leads.zip(texts).map(|(lead, text)| format!("{lead}{text}")));
    };
    remark("why", paragraph(&finding.message));
    remark("path", trace_lines(finding));
    for caveat in summary::caveats(finding) {
        remark("note", paragraph(&caveat));
    }
    remark("help", paragraph(&Rule::of(finding).advice));
    let id = visible(&finding.id);
    if let Some(fix) = &finding.fix {
        remark("fix", fix_lines(fix, &id));
    }
    let blocking = if finding.blocking { ", blocking" } else { "" };
    remark(
        "id",
        vec![format!(
            "{id} (found by {}{blocking})",
            summary::finders(finding)
        )],
    );
    lines
}

fn paragraph(text: &str) -> Vec<String> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(terminal_safe).collect()
}

fn code_line(code: &str) -> String {
    visible(&shortened(code, LINE_CHARS)).replace('\t', "    ")
}

fn trace_lines(finding: &Finding) -> Vec<String> {
    let places = finding
        .trace
        .iter()
        .map(|step| format!("{}:{}", visible(&step.path), step.line));
    let width = places.clone().map(|place| place.chars().count()).max();
    let width = width.unwrap_or_default().min(60);
    let steps = places.zip(&finding.trace);
    let line = |(place, note): (String, String)| terminal_safe(&format!("{place:width$}  {note}"));
    steps
        .map(|(place, step)| line((place, visible(&step.note))))
        .collect()
}

fn fix_lines(fix: &Fix, id: &str) -> Vec<String> {
    let mut lines = vec![format!("run `vetdiff fix {id}` to apply this:")];
    for (style, sign, code) in [(RED, '-', &fix.replaces), (GREEN, '+', &fix.text)] {
        let line = |code: &str| paint(style, &format!("{sign} {}", code_line(code)));
        lines.extend(code.lines().map(line));
    }
    lines.extend(paragraph(&fix.checked));
    lines
}

fn note_lines(note: &Note) -> Vec<String> {
    let (style, limit) = match note.weight {
        Weight::Problem => (RED.bold(), PROBLEM_ITEMS),
        Weight::Warning => (YELLOW.bold(), usize::MAX),
        Weight::Detail => (BOLD, DETAIL_ITEMS),
    };
    let group_line = |(text, places): &(&str, Vec<String>)| {
        let mut named = places[..places.len().min(limit)].join(", ");
        if let rest @ 1.. = places.len().saturating_sub(limit) {
            named += &format!(" and {rest} more");
        }
        let mut parts = vec![named, text.split_whitespace().collect::<Vec<_>>().join(" ")];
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

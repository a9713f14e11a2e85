//! The counts by rule and by folder that open a report on a whole tree.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::markdown::code_cell;
use super::summary::count;
use super::text::{BOLD, paint};
use super::visible;
use crate::report::{Finding, Report};

/// Folders are told apart as deeply as this many rows allow.
const MAX_FOLDERS: usize = 12;
const MAX_DEPTH: usize = 6;

struct Row {
    name: String,
    findings: usize,
    blocking: usize,
}

pub fn as_text(report: &Report) -> Option<String> {
    let list = |(heading, rows): (&str, Vec<Row>)| {
        let line = |row: &Row| {
            let blocking = if row.blocking > 0 {
                format!(" ({} blocking)", row.blocking)
            } else {
                String::new()
            };
            format!("{:>6}  {}{blocking}\n", row.findings, visible(&row.name))
        };
        let heading = format!(
            "{} by {}:",
            count(report.findings.len(), "finding"),
            heading.to_lowercase()
        );
        format!(
            "{}\n{}",
            paint(BOLD, &heading),
            rows.iter().map(line).collect::<String>()
        )
    };
    let advice = "To set many aside: vetdiff dismiss --rule RULE [--include FOLDER] [--until DATE] --reason TEXT\n";
    Some(tables(report)?.map(list).join("\n") + "\n" + advice)
}

pub fn as_markdown(report: &Report) -> Option<String> {
    let table = |(heading, rows): (&str, Vec<Row>)| {
        let line = |row: &Row| {
            let name = code_cell(&row.name);
            format!("\n| {name} | {} | {} |", row.findings, row.blocking)
        };
        format!(
            "| {heading} | Findings | Blocking |\n| --- | ---: | ---: |{}",
            rows.iter().map(line).collect::<String>()
        )
    };
    Some(tables(report)?.map(table).join("\n\n"))
}

fn tables(report: &Report) -> Option<[(&'static str, Vec<Row>); 2]> {
    let findings = &report.findings;
    if !report.change.whole_tree || findings.len() < 2 {
        return None;
    }
    let by_folder = |depth| tally(findings, |finding| folder(&finding.path, depth));
    let fitting = (2..=MAX_DEPTH)
        .rev()
        .map(by_folder)
        .find(|rows| rows.len() <= MAX_FOLDERS);
    Some([
        ("Rule", tally(findings, |finding| finding.rule.clone())),
        ("Folder", fitting.unwrap_or_else(|| by_folder(1))),
    ])
}

/// The largest count first.
fn tally(findings: &[Finding], name_of: impl Fn(&Finding) -> String) -> Vec<Row> {
    let mut counts: BTreeMap<String, (usize, usize)> = BTreeMap::new();
    for finding in findings {
        let (all, blocking) = counts.entry(name_of(finding)).or_default();
        *all += 1;
        *blocking += usize::from(finding.blocking);
    }
    let rows = counts.into_iter().map(|(name, (findings, blocking))| Row {
        name,
        findings,
        blocking,
    });
    let mut rows: Vec<Row> = rows.collect();
    rows.sort_by_key(|row| Reverse(row.findings));
    rows
}

fn folder(path: &str, depth: usize) -> String {
    let end = path.match_indices('/').take(depth).last();
    end.map_or("./", |(at, _)| &path[..=at]).to_owned()
}

//! The table of the routes that a change adds or guards differently.

use super::markdown::code_cell;
use super::summary::count;
use super::text::{BOLD, YELLOW, paint};
use super::visible;
use crate::report::{Report, Route, RouteChange};

/// A change's table is cut here. A whole tree's is its attack surface, and is shown in full.
const MAX_TEXT_ROWS: usize = 8;
const MAX_MARKDOWN_ROWS: usize = 20;
const MAX_WHOLE_TREE_MARKDOWN_ROWS: usize = 300;
const MAX_ALIGNED_CHARACTERS: usize = 48;
const NO_CHECK: &str = "no check seen";

pub fn as_text(report: &Report) -> Option<String> {
    let (routes, rest) = shown(report, MAX_TEXT_ROWS, usize::MAX)?;
    let name = |route: &Route| visible(&format!("{} {}", route.method, route.route));
    let widths = routes.iter().map(|route| name(route).chars().count());
    let width = widths
        .filter(|&width| width <= MAX_ALIGNED_CHARACTERS)
        .max()
        .unwrap_or_default();
    let checks = |checks: &[String]| match checks {
        [] => NO_CHECK.to_owned(),
        _ => visible(&checks.join(", ")),
    };
    let line = |route: &Route| {
        let mut state = match route.guarded {
            true => checks(&route.after),
            false => paint(YELLOW, &checks(&route.after)),
        };
        if route.change == RouteChange::Changed && route.before != route.after {
            state += &format!(" (before: {})", checks(&route.before));
        }
        if !route.scoped_by.is_empty() {
            state += &format!("; scoped by {}", checks(&route.scoped_by));
        }
        format!(
            "  {:width$}  {state}  {}:{}\n",
            name(route),
            visible(&route.path),
            route.line
        )
    };
    let rows: String = routes.iter().map(line).collect();
    let rest = rest.map(|rest| format!("  {rest}\n")).unwrap_or_default();
    Some(format!(
        "{}\n{rows}{rest}",
        paint(BOLD, &format!("{}:", heading(report)))
    ))
}

pub fn as_markdown(report: &Report) -> Option<String> {
    let (routes, rest) = shown(report, MAX_MARKDOWN_ROWS, MAX_WHOLE_TREE_MARKDOWN_ROWS)?;
    let list = |texts: &[String], empty: &str| match texts {
        [] => empty.to_owned(),
        _ => Vec::from_iter(texts.iter().map(|text| code_cell(text))).join(", "),
    };
    let line = |route: &Route| {
        let before = match route.change {
            RouteChange::Added => "new".to_owned(),
            RouteChange::Changed => list(&route.before, NO_CHECK),
        };
        format!(
            "\n| {} | {before} | {} | {} | {} |",
            code_cell(&format!("{} {}", route.method, route.route)),
            list(&route.after, &format!("**{NO_CHECK}**")),
            list(&route.scoped_by, ""),
            code_cell(&format!("{}:{}", route.path, route.line)),
        )
    };
    let rows: String = routes.iter().map(line).collect();
    let rest = rest.map(|rest| format!("\n\n{rest}")).unwrap_or_default();
    Some(format!(
        "**{}**\n\n| Route | Checks before | Checks now | Scoped by | Where |\n| --- | --- | --- | --- | --- |{rows}{rest}",
        heading(report)
    ))
}

fn heading(report: &Report) -> String {
    let routes = count(report.routes.len(), "route");
    match report.change.whole_tree {
        true => routes,
        false => format!("{routes} added or guarded differently"),
    }
}

/// The rows that fit, and a sentence about the others.
fn shown(
    report: &Report,
    for_change: usize,
    for_tree: usize,
) -> Option<(&[Route], Option<String>)> {
    let most = if report.change.whole_tree {
        for_tree
    } else {
        for_change
    };
    let (routes, rest) = report.routes.split_at(report.routes.len().min(most));
    let rest = (!rest.is_empty()).then(|| format!("The JSON report has {} more.", rest.len()));
    (!routes.is_empty()).then_some((routes, rest))
}

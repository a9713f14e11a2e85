//! The part of an explanation about dangerous uses: each one's row, its input and its verdict.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::suggestion::{RowKind, suggest};
use super::{Page, Seen, flows, location};
use crate::analysis::domain::call::Argument;
use crate::analysis::domain::events::{Callee, Watched};
use crate::analysis::domain::value::Kind;
use crate::analysis::index::{Site, leading_to};
use crate::analysis::rules::{Flow, Verdict};
use crate::analysis::specs::{Class, PathId, Sink};
use crate::syntax::ir::{Expr, ExprId, Symbol};
use crate::words::quoted;

/// One row at one call, over all the runs that came to it.
struct Use<'s, 'a> {
    site: Site<'a>,
    row: &'static Sink,
    path: PathId,
    applies: bool,
    operands: Vec<&'s Argument<'a>>,
}

/// One call, over all the runs that came to it.
struct Called<'a> {
    site: Site<'a>,
    callee: Callee<'a>,
    is_given_input: bool,
    returns_input: bool,
}

pub(super) fn describe(page: &mut Page<'_>, seen: &Seen<'_>) {
    let (uses, calls) = (uses_on_line(page, seen), calls(seen));
    let mut flows = flows::distinct(seen);
    let start = page.text.len();
    for used in &uses {
        let ends_here = |flow: &mut &Flow<'_>| {
            flow.sink.span == used.site.span
                && page.is_asked(flow.sink)
                && used.row.class.has(flow.class)
        };
        let own: Vec<_> = flows.extract_if(.., ends_here).collect();
        describe_use(page, used, &own, &calls);
    }
    for flow in flows {
        describe_if_passing(page, flow);
    }
    describe_settings(page, seen);
    if page.text.len() == start {
        describe_calls(page, &calls);
    }
}

fn describe_use(
    page: &mut Page<'_>,
    used: &Use<'_, '_>,
    flows: &[&Flow<'_>],
    calls: &BTreeMap<u32, Called<'_>>,
) {
    let rules = Vec::from_iter(used.row.class.iter().map(Class::rule)).join(", ");
    page.heading(format!("Dangerous use ({rules}): {}", page.code(used.site)));
    let library = used.site.unit.library;
    let path = quoted(&library.path_of(used.path));
    let file = library.place_of(used.row).unwrap_or_default();
    page.line(1, format!("Spec row: [[sink]] at {path}, in {file}"));
    flows.iter().for_each(|flow| flows::describe(page, flow));
    if !used.applies {
        page.line(1, "The row's `when` or `unless` rules this call out.");
    } else if flows.is_empty() {
        describe_operands(page, used, calls);
    }
}

/// Describes a flow that goes through the line on its way to a use elsewhere.
fn describe_if_passing(page: &mut Page<'_>, flow: &Flow<'_>) {
    let steps = flow.taint.trace.steps();
    let mut sites = steps
        .iter()
        .map(|(site, _)| *site)
        .chain(flow.taint.protection)
        .chain([flow.sink]);
    if sites.any(|site| page.is_asked(site.first_line())) {
        let (rule, sink) = (flow.class.rule(), page.code_at(flow.sink));
        page.heading(format!("On the way to a dangerous use ({rule}): {sink}"));
        flows::describe(page, flow);
    }
}

fn describe_settings(page: &mut Page<'_>, seen: &Seen<'_>) {
    let mut rules = FxHashSet::default();
    for defect in &seen.defects {
        if page.is_asked(defect.site) && rules.insert(defect.rule) {
            let code = page.code(defect.site);
            page.heading(format!("Dangerous setting ({}): {code}", defect.rule));
            page.line(1, &defect.message);
            if let Verdict::Doubtful(doubt) = defect.verdict {
                page.line(1, format!("Only a lead: {}.", doubt.reason()));
            }
        }
    }
}

fn uses_on_line<'s, 'a>(page: &Page<'_>, seen: &'s Seen<'a>) -> Vec<Use<'s, 'a>> {
    let mut uses: Vec<Use<'s, 'a>> = Vec::new();
    for (site, watched) in seen.watched.iter().filter(|(site, _)| page.is_asked(*site)) {
        let &Watched::Sink {
            row,
            path,
            applies,
            ref operands,
        } = watched
        else {
            continue;
        };
        match uses
            .iter_mut()
            .find(|used| used.site.span == site.span && std::ptr::eq(used.row, row))
        {
            Some(known) => {
                known.applies |= applies;
                known.operands.extend(operands);
            }
            None => uses.push(Use {
                site: *site,
                row,
                path,
                applies,
                operands: operands.iter().collect(),
            }),
        }
    }
    // One call often has a row for each of its forms, and only one is meant.
    let applying: Vec<_> = uses
        .iter()
        .filter(|used| used.applies)
        .map(|used| used.site.span)
        .collect();
    uses.retain(|used| {
        !used.operands.is_empty() && (used.applies || !applying.contains(&used.site.span))
    });
    uses
}

/// By the end of each call, which a call in a chain shares with its expression.
fn calls<'a>(seen: &Seen<'a>) -> BTreeMap<u32, Called<'a>> {
    let mut calls = BTreeMap::new();
    for (site, watched) in &seen.watched {
        if let Watched::Call {
            callee,
            is_given_input,
            result,
        } = watched
        {
            let new = Called {
                site: *site,
                callee: callee.clone(),
                is_given_input: false,
                returns_input: false,
            };
            let known = calls.entry(site.span.end).or_insert(new);
            known.is_given_input |= is_given_input;
            known.returns_input |= result.is_tainted();
            if matches!(known.callee, Callee::Unknown) {
                known.callee = callee.clone();
            }
        }
    }
    calls
}

/// For a use that no input reaches: what its operands are made of instead.
fn describe_operands(page: &mut Page<'_>, used: &Use<'_, '_>, calls: &BTreeMap<u32, Called<'_>>) {
    let values = || used.operands.iter().map(|operand| &operand.value);
    if values().any(|value| value.is_tainted()) {
        page.line(
            1,
            "Input is in its operand, but not in a part that this use acts on.",
        );
    } else if values().all(|value| !value.constants.is_empty()) {
        page.line(1, "No input reaches it: its operand is a constant.");
    } else if values().all(|value| matches!(value.kind, Kind::Number | Kind::Boolean)) {
        page.line(
            1,
            "No input reaches it: its operand is a number or a truth value.",
        );
    } else {
        page.line(1, "No input is known to reach it.");
        describe_origins(page, used, calls);
    }
}

/// The parameters and calls that the operands come from.
fn describe_origins(page: &mut Page<'_>, used: &Use<'_, '_>, calls: &BTreeMap<u32, Called<'_>>) {
    let (unit, operands) = (used.site.unit, &used.operands);
    let (module, inner) = (&unit.module, unit.function_at(used.site.span));
    let around: Vec<_> = std::iter::successors(inner, |&id| module[id].parent).collect();
    let body = inner.map_or(&module.body[..], |id| module[id].statements());
    let mut slice: Vec<ExprId> = leading_to(
        module,
        body,
        operands.iter().filter_map(|operand| operand.expr).collect(),
    )
    .into_iter()
    .collect();
    slice.sort_by_key(|&expr| module.span(expr));
    let mut named = FxHashSet::default();
    let is_parameter = |name: Symbol| {
        !name.starts_with('%')
            && around
                .iter()
                .any(|&id| module[id].params.iter().any(|param| param.name == name))
    };
    for expr in slice {
        let end = module.span(expr).end;
        match (&module[expr], calls.get(&end)) {
            (Expr::Name(name), _) if is_parameter(*name) && named.insert(*name) => {
                page.line(
                    2,
                    format!(
                        "{} is a parameter, and no caller that was found passes it input.",
                        quoted(name)
                    ),
                );
            }
            (Expr::Call { .. }, Some(call)) if end != used.site.span.end => {
                let result = match (call.returns_input, call.is_given_input) {
                    (true, _) => "",
                    (false, true) => " Input goes in, and none comes out.",
                    (false, false) => " It returns no input.",
                };
                page.line(
                    2,
                    format!("{} {}{result}", page.code_at(call.site), callee_of(call)),
                );
                if matches!(call.callee, Callee::Unknown) && !call.is_given_input {
                    suggest(page, 3, call.site, RowKind::Source);
                }
            }
            _ => {}
        }
    }
}

fn describe_calls(page: &mut Page<'_>, calls: &BTreeMap<u32, Called<'_>>) {
    page.heading("No spec describes a dangerous use on this line.");
    for call in calls.values() {
        if page.is_asked(call.site.first_line()) {
            let given = if call.is_given_input {
                " It is given input."
            } else {
                ""
            };
            page.line(
                1,
                format!("{} {}{given}", page.code(call.site), callee_of(call)),
            );
            if matches!(call.callee, Callee::Unknown) {
                suggest(page, 2, call.site, RowKind::Sink);
            }
        }
    }
}

fn callee_of(call: &Called<'_>) -> String {
    match call.callee {
        Callee::Project(site) => format!("is the project's own, at {}.", location(site)),
        Callee::Library(id) => format!(
            "is {} to the specs.",
            quoted(&call.site.unit.library.path_of(id))
        ),
        Callee::Unknown => "is in no spec, and its code was not found.".to_owned(),
    }
}

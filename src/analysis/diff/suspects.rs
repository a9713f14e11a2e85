//! Starting at the dangerous uses that the change touches, for the flaws that no known input reaches.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flaw::{Analyses, Analysis, Flaw};
use super::{defences, focus};
use crate::analysis::domain::events::Events;
use crate::analysis::entries::role;
use crate::analysis::entries::supply::{Suppliers, Supply};
use crate::analysis::eval::{Evaluator, Plan};
use crate::analysis::index::{Side, Unit, Version};
use crate::analysis::limits::Hits;
use crate::analysis::rules::{self, Defect, Flow, Verdict, shapes};
use crate::analysis::specs::{Class, SourceKind};
use crate::change::ChangedFile;
use crate::syntax::ir::{FuncId, Span};
use crate::threads;

/// Adds to each changed file what an open run of its suspect functions finds.
pub fn examine<'a>(side: Side<'a>, analyses: &mut Analyses<'a>) {
    let flaws = analyses.values().flat_map(|analysis| &analysis.flaws);
    let reported: FxHashSet<_> = flaws
        .filter(|flaw| flaw.verdict == Verdict::Flaw)
        .map(|flaw| (flaw.site.unit.id, flaw.site.span, flaw.rule))
        .collect();
    let lost = defences::Lost::default();
    analyses.par_iter_mut().for_each(|(path, analysis)| {
        let Some(file) = side
            .project
            .change
            .file(path)
            .filter(|_| !analysis.is_test && analysis.stopped.is_none())
        else {
            return;
        };
        let examine = || threads::contain(|| examine_file(side, file, analysis, &reported, &lost));
        let (flaws, limits) = Hits::during(examine);
        analysis.limits.add(limits);
        match flaws {
            Some(flaws) => analysis.suspected = flaws,
            None => analysis.stopped = Some(super::coverage::FAULT.to_owned()),
        }
    });
}

type Reported = FxHashSet<(u32, Span, &'static str)>;

fn examine_file<'a>(
    side: Side<'a>,
    file: &ChangedFile,
    analysis: &Analysis<'a>,
    reported: &Reported,
    lost: &defences::Lost<'a>,
) -> Vec<Flaw<'a>> {
    let is_head = side.version == Version::Head;
    let Some(unit) = side.unit(if is_head {
        &file.path
    } else {
        file.base_path()
    }) else {
        return Vec::new();
    };
    let is_due = |function: &Option<FuncId>| {
        // The sides must agree, or an untouched twin in the base would account for a new flaw.
        side.project.options.preexisting
            || function.is_none_or(|id| match is_head {
                true => focus::overlaps(file, unit, id),
                false => focus::overlapped(file, unit, id),
            })
    };
    let functions: Vec<_> = analysis.suspects.iter().copied().filter(is_due).collect();
    let (mut flows, defects) = open_runs(side, unit, &functions);
    flows
        .retain(|flow| !reported.contains(&(flow.sink.unit.id, flow.sink.span, flow.class.rule())));

    let loses_lines = file.hunks.iter().any(|hunk| !hunk.removed.is_empty());
    let mut suppliers = Suppliers::new(side, unit);
    let mut supplies = FxHashMap::default();
    let mut flaws: Vec<_> = defects
        .iter()
        .map(|defect| Flaw::of_defect(side, defect))
        .collect();
    if is_head && loses_lines {
        flaws.extend(defences::removed(side, file, unit, lost));
    }
    for flow in &flows {
        let is_new = is_head && side.project.has_base() && file.adds(flow.sink.lines());
        let is_worth_tracing = flow.verdict == Verdict::Likely && is_head
            || flow.verdict == Verdict::Latent && is_new && needs_only_input(flow);
        let key = (
            flow.class,
            flow.taint.origin.token,
            flow.taint.before.clone(),
        );
        let supply = match is_worth_tracing {
            true => &*supplies
                .entry(key)
                .or_insert_with(|| suppliers.of(flow.class, &flow.taint)),
            false => &Supply::Unknown,
        };
        match (supply, flow.verdict) {
            (Supply::Safe, _) => {}
            (Supply::Request(input), _) => flaws.push(Flaw::of_supplied(side, flow, input)),
            // The last two are kept only to show a protection that the change takes away.
            (_, Verdict::Likely) => flaws.push(Flaw::of_flow(side, flow)),
            (_, Verdict::Latent)
                if loses_lines && !flow.is_text && flow.class != Class::MassAssignment =>
            {
                flaws.push(Flaw::of_flow(side, flow))
            }
            (_, Verdict::Harmless) if !is_head => flaws.push(Flaw::of_flow(side, flow)),
            _ => {}
        }
    }
    flaws
}

/// The flows of values of unknown origin in these functions and in the file's tags, and the checks that almost work.
pub fn open_runs<'a>(
    side: Side<'a>,
    unit: &'a Unit,
    functions: &[Option<FuncId>],
) -> (Vec<Flow<'a>>, Vec<Defect<'a>>) {
    let (mut flows, mut defects) = (Vec::new(), Vec::new());
    let tags = side.raw_tags(unit);
    if functions.is_empty() && tags.is_none()
        || unit.is_minified()
        || role::is_tooling(&unit.path)
        || role::is_foreign(&unit.path)
    {
        return (flows, defects);
    }
    let mut judge = |events: Events<'a>| {
        let mut own = rules::flows(&events);
        defects.extend(rules::near_misses::defects(&events, &own));
        own.retain(|flow| {
            flow.taint.origin.kind.is_of_unknown_origin() && flow.taint.origin.placeholder.is_none()
        });
        flows.append(&mut own);
    };
    let mut evaluator = Evaluator::new(side, unit);
    let plan = Plan {
        library_functions: unit.module.functions().map(|(id, _)| id).collect(),
        ..Plan::default()
    };
    for &function in functions
        .iter()
        .filter(|_| side.project.stop_reason().is_none())
    {
        judge(evaluator.analyse_open(unit, function, plan.clone()));
    }
    if let Some(tags) = tags {
        judge(Evaluator::new(side, tags).analyse_embedded(
            tags,
            Plan {
                is_open: true,
                ..Plan::default()
            },
        ));
    }
    rules::apply_versions(side, &mut flows, &mut defects);
    (flows, defects)
}

/// Whether a parameter is put to a use that lacks only a request to be a flaw, and is common without one.
fn needs_only_input(flow: &Flow<'_>) -> bool {
    let taint = &flow.taint;
    let is_spliced = taint.before.is_some();
    let fits = match flow.class {
        Class::Path | Class::Inclusion | Class::Sql | Class::Command => is_spliced,
        Class::Ssrf | Class::Redirect | Class::MassAssignment | Class::Ldap => true,
        _ => false,
    };
    // A query's types and sizes are named like the program's own, and forms do supply them.
    let is_own = match flow.class {
        Class::Sql => shapes::is_made_by_program(taint),
        _ => shapes::is_own(taint, &shapes::names_of(taint)),
    };
    fits && taint.origin.kind == SourceKind::Api && !is_own
}

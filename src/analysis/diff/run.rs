//! Analysing the files of one side: running each, and having the rules judge what happened.

use rayon::prelude::*;

use super::coverage::FAULT;
use super::flaw::{Analyses, Analysis, Flaw, Stored};
use super::focus::{self, Focus};
use super::restricted;
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::events::Events;
use crate::analysis::entries::{role, routing};
use crate::analysis::eval::{Evaluator, Plan};
use crate::analysis::index::{Side, Unit, Version};
use crate::analysis::limits::Hits;
use crate::analysis::rules::{self, Flow, Verdict};
use crate::analysis::specs::{Class, SourceKind};
use crate::change::ChangedFile;
use crate::syntax::ir::FuncId;
use crate::test_paths::is_left_out_of_builds;
use crate::threads;

/// Files that follow one another share what was learnt of the code that they use. The size of a batch
/// does not depend on the machine, so neither does the result.
const MAX_FILES_PER_BATCH: usize = 200;
const MIN_BATCHES: usize = 32;

/// `paths` are the files' names in the head.
pub fn analyse<'a, 'p>(
    side: Side<'a>,
    paths: impl Iterator<Item = &'p str>,
    focus: &Focus,
) -> Analyses<'a> {
    let paths: Vec<_> = paths.collect();
    let batch = (paths.len() / MIN_BATCHES).clamp(1, MAX_FILES_PER_BATCH);
    let batches = paths.par_chunks(batch).flat_map_iter(|paths| {
        let mut evaluator = None;
        let analyse = |&path: &&str| {
            let (analysis, limits) =
                Hits::during(|| analyse_file(side, path, focus, &mut evaluator));
            Some((
                path.to_owned(),
                Analysis {
                    limits,
                    ..analysis?
                },
            ))
        };
        paths.iter().filter_map(analyse).collect::<Vec<_>>()
    });
    batches.collect()
}

fn analyse_file<'a>(
    side: Side<'a>,
    path: &str,
    focus: &Focus,
    shared: &mut Option<Evaluator<'a>>,
) -> Option<Analysis<'a>> {
    let stopped = |reason: &str| Analysis {
        stopped: Some(reason.to_owned()),
        ..Analysis::default()
    };
    if let Some(reason) = side.project.stop_reason() {
        return Some(stopped(reason));
    }
    let renamed = side
        .project
        .change
        .file(path)
        .filter(|_| side.version == Version::Base);
    let unit = side.unit(renamed.map_or(path, ChangedFile::base_path))?;
    let analysis = threads::contain(|| {
        let plan = Plan {
            left_out: focus::untouched(side, path, unit, focus),
            ..Plan::default()
        };
        if let Some(analysis) = role::looks_like_test(side, unit)
            .then(|| as_test(side, unit, &plan))
            .flatten()
        {
            return analysis;
        }
        let evaluator = shared.get_or_insert_with(|| Evaluator::new(side, unit));
        let mut analysis = run(evaluator, side, unit, plan_for_product(side, unit, plan));
        if let Some(inner) = side.embedded(unit) {
            let events = Evaluator::new(side, inner).analyse_embedded(inner, Plan::default());
            let flows = flows_of(side, inner, &Plan::default(), &events);
            let more = judge(side, inner, &flows, events);
            analysis.flaws.extend(more.flaws);
            analysis.stopped = analysis.stopped.or(more.stopped);
        }
        analysis
    });
    Some(analysis.unwrap_or_else(|| {
        *shared = None;
        stopped(FAULT)
    }))
}

pub fn plan_for_product<'a>(side: Side<'a>, unit: &'a Unit, plan: Plan<'a>) -> Plan<'a> {
    if role::may_serve_requests(unit) || !role::is_published(side, unit) {
        return plan;
    }
    // The base is run only when the head has a flaw, and must then account for it whatever moved.
    let changed = side
        .project
        .change
        .file(&unit.path)
        .filter(|_| side.version == Version::Head && plan.watched.is_none());
    let functions = unit.module.functions().map(|(id, _)| id);
    let is_due = |&id: &FuncId| changed.is_none_or(|file| focus::overlaps(file, unit, id));
    Plan {
        library_functions: functions.filter(is_due).collect(),
        ..plan
    }
}

/// No attacker reaches a test, so its flaws are leads. `None` if it has one and the product imports it.
fn as_test<'a>(side: Side<'a>, unit: &'a Unit, plan: &Plan<'a>) -> Option<Analysis<'a>> {
    // In a whole tree, product code leads into such a file anyway.
    let may_be_imported = side.project.has_base() && !is_left_out_of_builds(&unit.path);
    let mut analysis = Analysis::default();
    if may_be_imported || role::may_serve_requests(unit) {
        // What is learnt from a test, which reads no other file, must not serve the next file.
        analysis = run(
            &mut Evaluator::new(side, unit),
            side,
            unit,
            Plan {
                is_test: true,
                ..plan.clone()
            },
        );
    }
    let is_flawed = analysis
        .flaws
        .iter()
        .any(|flaw| flaw.verdict == Verdict::Flaw);
    if (is_flawed || !analysis.handlers.is_empty()) && role::is_imported_by_product(side, unit) {
        return None;
    }
    for flaw in &mut analysis.flaws {
        flaw.verdict = flaw.verdict.max(Verdict::Doubtful(Doubt::TestCode));
    }
    Some(Analysis {
        stored: Vec::new(),
        unread: Default::default(),
        is_test: true,
        ..analysis
    })
}

fn run<'a>(
    evaluator: &mut Evaluator<'a>,
    side: Side<'a>,
    unit: &'a Unit,
    plan: Plan<'a>,
) -> Analysis<'a> {
    let events = evaluator.analyse(unit, plan.clone());
    let flows = flows_of(side, unit, &plan, &events);
    Analysis {
        is_partial: !plan.left_out.is_empty(),
        ..judge(side, unit, &flows, events)
    }
}

/// The flows in `events`, less what is known of who can reach them.
pub fn flows_of<'a>(
    side: Side<'a>,
    unit: &'a Unit,
    plan: &Plan<'a>,
    events: &Events<'a>,
) -> Vec<Flow<'a>> {
    let mut flows = rules::flows(events);
    // A closure can carry a placeholder out of the summary that made it.
    flows.retain(|flow| flow.taint.origin.placeholder.is_none());
    routing::recheck(side, unit, plan, events, &mut flows);
    restricted::ask_about(side, unit, &events.handlers, &mut flows);
    // Who chooses such a value is for `suspects` to find out.
    for flow in flows.iter_mut().filter(|flow| flow.shape.is_some()) {
        flow.shape = None;
        flow.verdict = match flow.taint.origin.kind {
            _ if flow.is_text => Verdict::Harmless,
            SourceKind::Stored => Verdict::Doubtful(Doubt::StoredData),
            _ => Verdict::Latent,
        };
    }
    flows.retain(|flow| {
        flow.verdict != Verdict::Latent || !flow.is_text && flow.class != Class::MassAssignment
    });
    rules::apply_versions(side, &mut flows, &mut Vec::new());
    flows
}

fn judge<'a>(
    side: Side<'a>,
    unit: &'a Unit,
    flows: &[Flow<'a>],
    events: Events<'a>,
) -> Analysis<'a> {
    let file = side.project.change.file(side.head_path(unit));
    let loses_lines = file.is_some_and(ChangedFile::loses_lines);
    // The harmless and the latent are kept only to show a protection that the change takes away.
    let is_kept = |flow: &&Flow<'a>| match flow.verdict {
        Verdict::Harmless => side.version == Version::Base,
        Verdict::Latent => flow.taint.origin.container.is_some() || loses_lines,
        _ => true,
    };
    let mut flaws: Vec<_> = flows
        .iter()
        .filter(is_kept)
        .map(|flow| Flaw::of_flow(side, flow))
        .collect();
    let mut defects = rules::defects(unit, &events, flows);
    rules::apply_versions(side, &mut Vec::new(), &mut defects);
    flaws.extend(defects.iter().map(|defect| Flaw::of_defect(side, defect)));

    Analysis {
        flaws,
        stored: rules::harmful_writes(&events).map(Stored::of).collect(),
        suspects: events.suspects,
        handlers: events.handlers,
        routed: events.routed,
        files: events.files,
        unread: events.unread,
        stopped: events.stopped,
        ..Analysis::default()
    }
}

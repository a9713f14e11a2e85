//! Reviewing the change: the head's flaws, less those that the base had too.

mod access;
mod affected;
mod base;
mod behaviour;
mod coverage;
mod declarations;
mod defences;
mod findings;
mod flaw;
mod focus;
mod grouping;
mod identity;
mod links;
mod matching;
mod parts;
mod restricted;
mod run;
mod second_order;
mod suspects;

use std::cmp::Reverse;

use rayon::prelude::*;
pub use run::{flows_of, plan_for_product};
pub use suspects::open_runs;

use self::affected::Worklist;
use self::findings::Writer;
use self::flaw::Analyses;
use self::focus::Focus;
use self::matching::distinct;
use self::parts::Keeper;
use self::run::analyse;
use super::Outcome;
use super::index::{Project, Version};
use super::limits::Hits;
use super::outline::function_spans;
use crate::change::{ChangedFile, Treatment};
use crate::report::{Origin, Route};
use crate::syntax;

pub fn review<'a>(project: &'a Project<'a>) -> Outcome {
    let files: Vec<_> = project
        .change
        .files
        .iter()
        .filter(|file| matches!(file.treatment, Treatment::Review | Treatment::LocalOnly(_)))
        .collect();
    let mut outcome = Outcome::default();
    let ((), limits) = Hits::during(|| {
        let (head, base) = match project.has_base() {
            true => analyse_change(project, &files, &mut outcome),
            false => (analyse_tree(project, &files, &mut outcome), Analyses::new()),
        };
        report(project, &head, &base, &mut outcome);
    });
    outcome.limits = limits.iter().map(|limit| limit.name().to_owned()).collect();
    outcome
}

/// The analyses of the head and of the base.
fn analyse_change<'a>(
    project: &'a Project<'a>,
    files: &[&ChangedFile],
    outcome: &mut Outcome,
) -> (Analyses<'a>, Analyses<'a>) {
    let head_side = project.side(Version::Head);
    let code = code_among(project, files);
    let mut head = analyse(head_side, present(&code), &Focus::default());
    let focus = analyse_affected(project, &code, &mut head);
    second_order::connect(&mut head);
    suspects::examine(head_side, &mut head);

    let base = base::analyse(project, &code, &head, &focus);

    access::report(project, &code, &head, outcome);
    account_for(project, files, &head, outcome);
    (head, base)
}

fn analyse_tree<'a>(
    project: &'a Project<'a>,
    files: &[&ChangedFile],
    outcome: &mut Outcome,
) -> Analyses<'a> {
    let mut all = Analyses::new();
    for files in parts::divide(files) {
        let part = project.scratch();
        let (side, code) = (part.side(Version::Head), code_among(project, files));
        let mut analyses = analyse(side, present(&code), &Focus::default());
        suspects::examine(side, &mut analyses);
        access::report(&part, &code, &analyses, outcome);
        account_for(&part, files, &analyses, outcome);
        let keep = |(path, analysis)| (path, Keeper(project).analysis(analysis));
        all.extend(analyses.into_iter().map(keep));
    }
    Route::sort(&mut outcome.routes);
    second_order::connect(&mut all);
    all
}

fn code_among<'c>(project: &Project<'_>, files: &[&'c ChangedFile]) -> Vec<&'c ChangedFile> {
    let is_code =
        |file: &&ChangedFile| super::reads(file) && !project.change.is_minified_bundle(file);
    files.iter().copied().filter(is_code).collect()
}

fn present<'c>(files: &[&'c ChangedFile]) -> impl Iterator<Item = &'c str> {
    let present = files.iter().filter(|file| file.head.is_some());
    present.map(|file| file.path.as_str())
}

/// Records how much of these files was read, and what a model may be told of them.
fn account_for<'a>(
    project: &'a Project<'a>,
    files: &[&ChangedFile],
    head: &Analyses<'a>,
    outcome: &mut Outcome,
) {
    head.values().for_each(|analysis| analysis.limits.hit());
    let covered = |file: &&ChangedFile| {
        (
            file.path.clone(),
            coverage::of(project, file, head.get(&file.path)),
        )
    };
    outcome.coverage.par_extend(files.par_iter().map(covered));
    let edited = files
        .iter()
        .filter(|file| file.base.is_some() && syntax::Language::of(&file.path).is_some());
    let units = edited.filter(|file| {
        head.get(&file.path)
            .is_some_and(|analysis| analysis.stopped.is_none())
    });
    let functions = units
        .filter_map(|file| project.side(Version::Head).unit(&file.path))
        .map(|unit| (unit.path.clone(), function_spans(&unit.module, &unit.text)));
    outcome.functions.extend(functions);
    if project.options.links {
        outcome.links.extend(links::of(project, head));
    }
    for problem in coverage::problems(project, head) {
        if !outcome.problems.contains(&problem) {
            outcome.problems.push(problem);
        }
    }
}

/// Analyses the code that the change left alone and may have made unsafe.
fn analyse_affected<'a>(
    project: &'a Project<'a>,
    code: &[&ChangedFile],
    head: &mut Analyses<'a>,
) -> Focus {
    let mut worklist = Worklist::new(project, code, head);
    for round in 0.. {
        let mut paths = worklist.drain();
        if paths.is_empty() && round > 0 {
            break;
        }
        paths.retain(|path| head.get(path).is_none_or(|analysis| analysis.is_partial));
        let paths = paths.iter().map(String::as_str);
        head.extend(analyse(project.side(Version::Head), paths, &worklist.focus));
        worklist.add_findings_of(head);
    }
    worklist.focus
}

fn report<'a>(
    project: &'a Project<'a>,
    head: &Analyses<'a>,
    base: &Analyses<'a>,
    outcome: &mut Outcome,
) {
    let old_flaws = distinct(base);
    let flaws = matching::with_age(project, distinct(head), &old_flaws, base);
    // Of two findings for one line and rule the first is kept, which should be the flow's.
    let of_access = std::mem::take(&mut outcome.findings);
    Writer::new(project, &old_flaws, outcome).add_flaws(&flaws);
    outcome.findings.extend(of_access);
    one_for_each_line(outcome);
}

fn one_for_each_line(
    Outcome {
        findings, leads, ..
    }: &mut Outcome,
) {
    findings.sort_by_cached_key(|finding| {
        let worst = (
            finding.origin != Origin::Introduced,
            Reverse(finding.severity),
        );
        (
            finding.path.clone(),
            finding.line,
            finding.rule.clone(),
            worst,
        )
    });
    findings.dedup_by(|a, b| (&a.path, a.line, &a.rule) == (&b.path, b.line, &b.rule));
    leads.sort_by(|a, b| (&a.path, a.line, &a.rule).cmp(&(&b.path, b.line, &b.rule)));
    leads.dedup_by(|a, b| (&a.path, a.line, &a.rule) == (&b.path, b.line, &b.rule));
}

//! Reviewing the change: the head's flaws, less those that the base had too.

mod access;
mod affected;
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
mod run;
mod second_order;
mod suspects;

use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use rayon::prelude::*;

pub use run::{flows_of, plan_for_product};
pub use suspects::open_runs;

use self::affected::Worklist;
use self::findings::{Writer, flagged_lines};
use self::flaw::{Analyses, Analysis, Flaw};
use self::focus::Focus;
use self::parts::Keeper;
use self::run::analyse;

use super::index::{Project, Version};
use super::limits::Hits;
use super::outline::function_spans;

use super::{Analysed, Outcome, subtract};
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
    let (head_side, base_side) = (project.side(Version::Head), project.side(Version::Base));
    let code = code_among(project, files);
    let mut head = analyse(head_side, present(&code), &Focus::default());
    let focus = analyse_affected(project, &code, &mut head);
    second_order::connect(&mut head);
    suspects::examine(head_side, &mut head);

    let compared = worth_comparing(project, &code, &head);
    let mut base = analyse(base_side, compared.into_iter(), &focus);
    second_order::connect(&mut base);
    suspects::examine(base_side, &mut base);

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
    let coverage = files.par_iter().map(|file| {
        let analysed = match project.change.is_minified_bundle(file) {
            true => Analysed::Partly {
                missed_lines: file
                    .hunks
                    .iter()
                    .flat_map(|hunk| hunk.added.clone())
                    .collect(),
                reason: "a generated bundle".to_owned(),
            },
            false => coverage::of(project, file, head.get(&file.path)),
        };
        (file.path.clone(), analysed)
    });
    outcome.coverage.par_extend(coverage);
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
    for problem in problems(project, head) {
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

/// What may hide a flaw of the change, though every changed line was read.
fn problems(project: &Project<'_>, head: &Analyses<'_>) -> Vec<String> {
    let mut unread = project.unread();
    for (path, analysis) in head {
        unread.extend(analysis.unread.clone());
        let is_changed = project.change.file(path).is_some();
        unread.extend(
            analysis
                .stopped
                .clone()
                .filter(|_| !is_changed)
                .map(|cause| (path.clone(), cause)),
        );
    }
    if let Some(reason) = project.stop_reason() {
        return vec![reason.to_owned()];
    }
    // A changed file answers for itself.
    unread.retain(|path, _| {
        project
            .change
            .file(path)
            .is_none_or(|file| file.base.is_some() && file.head.is_some())
    });
    let problem = |(path, cause)| {
        format!("the change may reach {path}, which the analysis could not read: {cause}")
    };
    unread.into_iter().map(problem).collect()
}

/// The files whose base can account for a flaw of the head.
fn worth_comparing<'h>(
    project: &Project<'_>,
    code: &[&'h ChangedFile],
    head: &'h Analyses<'_>,
) -> BTreeSet<&'h str> {
    let is_flawed = |analysis: &Analysis<'_>| {
        analysis
            .all_flaws()
            .any(|flaw| flaw.can_be_shown(project.options))
    };
    let mut paths: BTreeSet<_> = head
        .iter()
        .filter(|(_, analysis)| is_flawed(analysis))
        .map(|(path, _)| path.as_str())
        .collect();
    let may_have_moved = !paths.is_empty();
    if may_have_moved {
        paths.extend(
            head.iter()
                .filter(|(path, analysis)| {
                    project.change.file(path).is_none() || !analysis.stored.is_empty()
                })
                .map(|(path, _)| path.as_str()),
        );
        let loses_lines =
            |file: &&&ChangedFile| file.hunks.iter().any(|hunk| !hunk.removed.is_empty());
        paths.extend(
            code.iter()
                .filter(loses_lines)
                .map(|file| file.path.as_str()),
        );
    }
    paths
}

/// Each flaw once, however many files' analyses met it, with its worst verdict.
fn distinct<'f, 'a>(analyses: &'f Analyses<'a>) -> Vec<&'f Flaw<'a>> {
    let key = |flaw: &'f Flaw<'a>| {
        let source = flaw
            .input
            .as_ref()
            .map(|input| (&input.source.unit.path, input.kind));
        (
            &flaw.site.unit.path,
            flaw.site.span,
            flaw.rule,
            source,
            &flaw.identity.source_function,
            &flaw.identity.source_key,
        )
    };
    let mut flaws: Vec<_> = analyses.values().flat_map(Analysis::all_flaws).collect();
    flaws.sort_by_key(|flaw| (key(flaw), flaw.verdict));
    flaws.dedup_by_key(|flaw| key(flaw));
    flaws
}

fn report<'a>(
    project: &'a Project<'a>,
    head: &Analyses<'a>,
    base: &Analyses<'a>,
    outcome: &mut Outcome,
) {
    let (mut flaws, old_flaws) = (distinct(head), distinct(base));
    flaws.retain(|flaw| flaw.can_be_shown(project.options));
    let is_touched = |flaw: &Flaw<'_>| {
        flaw.sites().any(|site| {
            project
                .change
                .file(&site.unit.path)
                .is_some_and(|file| file.adds(flagged_lines(site)))
        })
    };
    // Where the base could not be read, a flaw's absence from it proves nothing.
    let is_unsure = |flaw: &Flaw<'_>| {
        let mut files = flaw
            .sites()
            .filter_map(|site| project.change.file(&site.unit.path))
            .filter(|file| file.base.is_some());
        files.any(|file| {
            let is_damaged = project
                .side(Version::Base)
                .unit(file.base_path())
                .is_none_or(|old| {
                    old.module.gaps.len()
                        > project
                            .side(Version::Head)
                            .unit(&file.path)
                            .map_or(0, |new| new.module.gaps.len())
                });
            is_damaged
                || base
                    .get(&file.path)
                    .is_some_and(|analysis| analysis.stopped.is_some())
        })
    };
    let are_old = subtract::are_old(&flaws, &old_flaws, |flaw| (flaw.verdict, is_touched(flaw)));
    let flaws: Vec<_> = flaws
        .into_iter()
        .zip(are_old)
        .map(|(flaw, is_old)| (flaw, is_old || !is_touched(flaw) && is_unsure(flaw)))
        .collect();

    let mut stopped = FxHashMap::<_, Vec<_>>::default();
    for flaw in old_flaws
        .into_iter()
        .filter(|flaw| !flaw.verdict.is_certain())
    {
        let key = (
            flaw.rule,
            flaw.identity.path,
            flaw.identity.function.as_str(),
        );
        stopped.entry(key).or_default().push(flaw);
    }
    // Of two findings for one line and rule the first is kept, which should be the flow's.
    let of_access = std::mem::take(&mut outcome.findings);
    let mut writer = Writer {
        project,
        stopped,
        outcome,
    };
    writer.add_flaws(&flaws);
    outcome.findings.extend(of_access);
    outcome.findings.sort_by_cached_key(|finding| {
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
    outcome
        .findings
        .dedup_by(|a, b| (&a.path, a.line, &a.rule) == (&b.path, b.line, &b.rule));
    outcome
        .leads
        .sort_by(|a, b| (&a.path, a.line, &a.rule).cmp(&(&b.path, b.line, &b.rule)));
    outcome
        .leads
        .dedup_by(|a, b| (&a.path, a.line, &a.rule) == (&b.path, b.line, &b.rule));
}

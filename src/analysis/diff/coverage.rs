//! How much of each changed file the analysis read.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::flaw::{Analyses, Analysis};
use crate::analysis::Analysed;
use crate::analysis::index::{Failure, Project, Unit, Version};
use crate::change::ChangedFile;
use crate::syntax::ir::GapKind;
use crate::syntax::template::{Dialect, has_tags, is_component, is_markup, script_spans};
use crate::syntax::{MAX_NESTING, Unparsed};

pub const FAULT: &str =
    "the analysis met an internal fault, which is past its limits; please report it with the file";

pub fn of(project: &Project<'_>, file: &ChangedFile, analysis: Option<&Analysis<'_>>) -> Analysed {
    if !crate::analysis::reads(file) {
        return Analysed::Unsupported;
    }
    if file.head.is_none() {
        return Analysed::Whole;
    }
    if project.change.is_minified_bundle(file) {
        return Analysed::Partly {
            missed_lines: file.added_lines().map(|(number, _)| number).collect(),
            reason: "a generated bundle".to_owned(),
        };
    }
    let over = |reason: &str| Analysed::OverLimit(reason.to_owned());
    if let Some(reason) = analysis.and_then(|analysis| analysis.stopped.as_deref()) {
        return over(reason);
    }
    let side = project.side(Version::Head);
    let (unit, tags) = match side
        .load(&file.path)
        .and_then(|unit| Ok((unit, side.own_tags(unit).transpose()?)))
    {
        Ok(units) => units,
        Err(Failure::Unparsed(Unparsed::TooLarge)) => {
            return over(
                "its syntax tree would pass the limit on memory; raise `ulimit -v`, split the file or exclude it",
            );
        }
        Err(Failure::Unparsed(Unparsed::TooSlow)) => {
            return over(project.stop_reason().unwrap_or(
                "parsing passed its time limit; mend the file's syntax, split it or exclude it",
            ));
        }
        Err(_) => return over(FAULT),
    };
    let mut missed = BTreeSet::new();
    let units = std::iter::once(unit).chain(tags);
    for &(span, kind) in units.flat_map(|unit| &unit.module.gaps) {
        let changed = changed_among(file, unit.lines(span));
        if kind == GapKind::Nesting && !changed.is_empty() {
            return over(&format!(
                "the code is nested past the limit of {MAX_NESTING} levels; flatten it or exclude the file"
            ));
        }
        missed.extend(changed);
    }
    if let Some(first) = missed.first() {
        return Analysed::Unparsed {
            reason: format!("syntax error at line {first}"),
            missed_lines: missed.into_iter().collect(),
        };
    }
    if has_unknown_dialect(unit) {
        return only_scripts(file, unit);
    }
    if side.renderers().unrendered.contains(&file.path) {
        let outputs = side.exposure(&file.path).unwrap_or_default().outputs;
        let lines = outputs.into_iter().flat_map(|output| unit.lines(output));
        missed.extend(lines.filter(|&line| file.adds(line..=line)));
    }
    match missed.first() {
        Some(line) => Analysed::Partly {
            reason: format!(
                "line {line} prints a value unescaped, and no code that renders this template was found"
            ),
            missed_lines: missed.into_iter().collect(),
        },
        None => Analysed::Whole,
    }
}

/// What may hide a flaw of the change, though every changed line was read.
pub fn problems(project: &Project<'_>, head: &Analyses<'_>) -> Vec<String> {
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

/// The lines among these that the change added, or that follow a deletion between two of them.
fn changed_among(file: &ChangedFile, lines: RangeInclusive<u32>) -> Vec<u32> {
    let (first, last) = lines.into_inner();
    let passed = file.hunks.partition_point(|hunk| hunk.added.end <= first);
    let hunks = file.hunks[passed..].iter().map(|hunk| &hunk.added);
    hunks
        .take_while(|added| added.start <= last)
        .flat_map(|added| added.start.max(first)..added.end.max(added.start + 1).min(last + 1))
        .collect()
}

/// Whether it is HTML with tags of a dialect that the analysis lacks, or with no script to read.
fn has_unknown_dialect(unit: &Unit) -> bool {
    let (path, text) = (&unit.path, unit.text.as_str());
    is_markup(path)
        && !is_component(path)
        && Dialect::of(path, text).is_none()
        && (has_tags(text) || script_spans(path, text).is_empty())
}

/// Of such a page, only the scripts are read.
fn only_scripts(file: &ChangedFile, unit: &Unit) -> Analysed {
    let scripts = script_spans(&unit.path, unit.text.as_str()).into_iter();
    let read: BTreeSet<_> = scripts.flat_map(|script| unit.lines(script)).collect();
    let missed_lines: Vec<u32> = file
        .added_lines()
        .map(|(number, _)| number)
        .filter(|line| !read.contains(line))
        .collect();
    match (read.is_empty(), missed_lines.is_empty()) {
        (true, _) => Analysed::Unsupported,
        (false, true) => Analysed::Whole,
        (false, false) => Analysed::OnlyScripts { missed_lines },
    }
}

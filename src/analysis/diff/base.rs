//! Analysing as much of the base as it takes to tell which of the head's flaws are old.

use std::collections::BTreeSet;

use super::flaw::{Analyses, Flaw};
use super::focus::Focus;
use super::matching::{distinct, with_age};
use super::{run, second_order, suspects};
use crate::analysis::index::{Project, Version};
use crate::change::ChangedFile;

pub fn analyse<'a>(
    project: &'a Project<'a>,
    code: &[&ChangedFile],
    head: &Analyses<'a>,
    focus: &Focus,
) -> Analyses<'a> {
    let side = project.side(Version::Base);
    let can_be_shown = |flaw: &Flaw<'_>| flaw.can_be_shown(project.options);
    let flawed = head
        .iter()
        .filter(|(_, analysis)| analysis.all_flaws().any(can_be_shown));

    // Most flaws are old, and are found again in the file that has them now.
    let mut base = run::analyse(side, flawed.map(|(path, _)| path.as_str()), focus);
    let mut suspected = head.values().flat_map(|analysis| &analysis.suspected);
    if suspected.any(can_be_shown) {
        suspects::examine(side, &mut base);
    }
    let flaws = with_age(project, distinct(head), &distinct(&base), &base);
    if flaws.iter().all(|&(_, is_old)| is_old) {
        return base;
    }

    let mut others = former_homes(project, code, head);
    others.retain(|&path| !base.contains_key(path));
    base.extend(run::analyse(side, others.into_iter(), focus));
    second_order::connect(&mut base);
    suspects::examine(side, &mut base);
    base
}

/// The files from which a flaw may have moved, or in which it was stopped or fed.
fn former_homes<'h>(
    project: &Project<'_>,
    code: &[&'h ChangedFile],
    head: &'h Analyses<'_>,
) -> BTreeSet<&'h str> {
    let users = head.iter().filter(|(path, analysis)| {
        project.change.file(path).is_none() || !analysis.stored.is_empty()
    });
    let shortened = code.iter().filter(|file| file.loses_lines());
    let paths = users
        .map(|(path, _)| path)
        .chain(shortened.map(|file| &file.path));
    paths.map(String::as_str).collect()
}

//! Which of many flows are shown, and where. One mistake should make one finding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::defences;
use super::flaw::Flaw;
use crate::analysis::domain::trace::Note;
use crate::analysis::index::Site;
use crate::analysis::rules::Verdict;
use crate::analysis::rules::shapes::function_name;
use crate::analysis::specs::Guess;
use crate::syntax::ir::Span;
use crate::syntax::template::is_markup;

pub struct Shown<'f, 'a> {
    pub flaw: &'f Flaw<'a>,
    pub is_old: bool,
    /// The step that is this flaw's own.
    pub site: Site<'a>,
}

/// `flaws` come with whether each is old.
pub fn shown<'f, 'a>(flaws: &[(&'f Flaw<'a>, bool)]) -> Vec<Shown<'f, 'a>> {
    let mut flaws = worst_of_each_function(flaws);
    drop_explained_losses(&mut flaws);
    let is_sure = |flaw: &Flaw<'_>| flaw.verdict == Verdict::Flaw;
    // For each sink, how many functions feed it; and for each write to a table, the files that use it.
    let mut feeders = FxHashMap::<_, usize>::default();
    let mut users = FxHashMap::<_, FxHashSet<_>>::default();
    for (flaw, _) in flaws.iter().filter(|(flaw, _)| is_sure(flaw)) {
        match flaw.written_to_table() {
            Some(write) => drop(
                users
                    .entry(key(write, flaw))
                    .or_default()
                    .insert(flaw.site.unit.id),
            ),
            None => *feeders.entry(key(flaw.site, flaw)).or_default() += 1,
        }
        feeders.entry(key(flaw.site, flaw)).or_default();
    }
    flaws.retain(|(flaw, _)| is_sure(flaw) || !feeders.contains_key(&key(flaw.site, flaw)));
    drop_preparations(&mut flaws);

    let mut taken = FxHashSet::default();
    let placed = flaws.into_iter().map(|(flaw, is_old)| {
        let sink = key(flaw.site, flaw);
        let direct = feeders.get(&sink).copied().unwrap_or_default();
        let site = match flaw.written_to_table() {
            Some(write)
                if users[&key(write, flaw)].len() > 1 || direct > 0 || !taken.insert(sink) =>
            {
                write
            }
            None if direct > 1 => handing_over(flaw),
            _ => flaw.site,
        };
        Shown { flaw, is_old, site }
    });
    one_question_each(placed.collect())
}

/// Asks about each use once, and not at all where a sure finding passes.
fn one_question_each<'f, 'a>(all: Vec<Shown<'f, 'a>>) -> Vec<Shown<'f, 'a>> {
    let line = |site: Site<'a>, flaw: &Flaw<'a>| (site.unit.id, site.line(), flaw.rule);
    let sure = all
        .iter()
        .map(|shown| shown.flaw)
        .filter(|flaw| flaw.verdict == Verdict::Flaw);
    let mut taken: FxHashSet<_> = sure
        .flat_map(|flaw| flaw.sites().map(move |site| line(site, flaw)))
        .collect();

    let (mut questions, others): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|shown| shown.flaw.verdict == Verdict::Likely);
    // A new use of an old value is new, and the longest path says the most.
    questions.sort_by_key(|shown| {
        (
            shown.is_old,
            shown.site.unit.id,
            shown.site.line(),
            Reverse(shown.flaw.sites().count()),
        )
    });
    questions.retain(|shown| taken.insert(line(shown.flaw.site, shown.flaw)));
    others.into_iter().chain(questions).collect()
}

fn key(site: Site<'_>, flaw: &Flaw<'_>) -> (u32, Span, &'static str) {
    (site.unit.id, site.span, flaw.rule)
}

/// Several inputs of one function at one sink are one flaw.
fn worst_of_each_function<'f, 'a>(flaws: &[(&'f Flaw<'a>, bool)]) -> Vec<(&'f Flaw<'a>, bool)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &(flaw, is_old) in flaws {
        let from = flaw
            .input
            .as_ref()
            .map(|input| (&input.source.unit.path, &flaw.identity.source_function));
        groups
            .entry((&flaw.site.unit.path, flaw.site.span, flaw.rule, from))
            .or_default()
            .push((flaw, is_old));
    }
    let worst = groups.into_values().filter_map(|group| {
        group
            .into_iter()
            .min_by_key(|(flaw, is_old)| (flaw.verdict, flaw.kind(), *is_old, &flaw.identity))
    });
    worst.collect()
}

/// A new flow through the function says more than that a defence is gone from it.
fn drop_explained_losses<'a>(flaws: &mut Vec<(&Flaw<'a>, bool)>) {
    let is_loss = |flaw: &Flaw<'_>| flaw.rule == defences::RULE && flaw.verdict == Verdict::Likely;
    if !flaws.iter().any(|(flaw, _)| is_loss(flaw)) {
        return;
    }
    let new = flaws.iter().filter(|(flaw, is_old)| {
        // An escaped output is no use at all, so the base of a page has no flow that shows the loss.
        let shows_loss = flaw.verdict.is_certain() && !is_markup(&flaw.site.unit.path);
        !is_old && !is_loss(flaw) && (flaw.verdict.is_reported() || shows_loss)
    });
    let (mut functions, mut lines) = (FxHashSet::default(), FxHashSet::default());
    for site in new.flat_map(|(flaw, _)| flaw.sites()) {
        functions.insert((&site.unit.path, function_name(site)));
        lines.insert((&site.unit.path, site.line()));
    }
    let is_explained = |site: Site<'a>| {
        functions.contains(&(&site.unit.path, function_name(site)))
            || lines.contains(&(&site.unit.path, site.line()))
    };
    flaws.retain(|(flaw, _)| !is_loss(flaw) || !is_explained(flaw.site));
}

/// Probing for a file or making its folder, and then opening it, is one flaw.
fn drop_preparations(flaws: &mut Vec<(&Flaw<'_>, bool)>) {
    let source_of =
        |flaw: &Flaw<'_>| Some((flaw.site.unit.id, key(flaw.input.as_ref()?.source, flaw)));
    let prepares = |flaw: &Flaw<'_>| Guess::Preparation.fits(&flaw.identity.sink);
    let opened: FxHashSet<_> = flaws
        .iter()
        .filter(|(flaw, _)| flaw.verdict.is_reported() && !prepares(flaw))
        .filter_map(|(flaw, _)| source_of(flaw))
        .collect();
    flaws.retain(|(flaw, _)| {
        !prepares(flaw) || source_of(flaw).is_none_or(|source| !opened.contains(&source))
    });
}

/// Where a flow leaves for a sink that others share: the first call after its text is complete, or
/// else its last step in its own file.
fn handing_over<'a>(flaw: &Flaw<'a>) -> Site<'a> {
    let steps = flaw.input.as_ref().map_or(&[][..], |input| &input.steps);
    let built = steps
        .iter()
        .rposition(|(_, note)| *note == Note::Built)
        .unwrap_or(0);
    let home = steps
        .first()
        .map(|(site, _)| site.unit)
        .filter(|&home| home != flaw.site.unit);
    let call = steps.iter().skip(built).find(|(site, note)| {
        matches!(note, Note::Passed(_))
            && (built > 0 && steps[built].0.unit == site.unit
                || home.is_none_or(|home| home == site.unit))
    });
    call.or_else(|| steps.iter().rfind(|(site, _)| Some(site.unit) == home))
        .map_or(flaw.site, |(site, _)| *site)
}

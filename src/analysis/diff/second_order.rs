//! Flaws in two halves: some code stores input, and other code later uses what was stored.
//!
//! Each half alone is at most a lead. Together they are a flow, whose trace runs through the place.

use rustc_hash::FxHashMap;

use super::flaw::{Analyses, Flaw, Stored};
use super::focus::overlaps;
use crate::analysis::domain::stores::Place;
use crate::analysis::index::{Project, Site, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::rules::FlowRule;
use crate::analysis::specs::Class;

/// The places that changed code stores input in or misuses, each with a file that does so.
pub fn changed_places<'a>(project: &Project<'_>, head: &Analyses<'a>) -> Vec<(Place, &'a Unit)> {
    let is_changed = |site: Site<'_>| {
        project.change.file(&site.unit.path).is_some_and(|file| {
            site.unit
                .function_at(site.span)
                .is_none_or(|id| overlaps(file, site.unit, id))
        })
    };
    let mut places = Vec::new();
    for analysis in head.values() {
        let writes = analysis
            .stored
            .iter()
            .filter(|stored| stored.input.steps.iter().any(|(site, _)| is_changed(*site)));
        places.extend(writes.map(|stored| (stored.place, stored.input.source.unit)));
        let reads = analysis
            .flaws
            .iter()
            .filter(|flaw| flaw.sites().any(is_changed));
        places.extend(
            reads.filter_map(|flaw| Some((read_from(flaw)?.0, flaw.input.as_ref()?.source.unit))),
        );
    }
    places
}

/// The place whose data the flow would misuse if a user had written it, and in which way.
pub fn read_from(flaw: &Flaw<'_>) -> Option<(Place, Class)> {
    let input = flaw.input.as_ref().filter(|_| flaw.verdict.is_certain())?;
    let place = input.read_from.filter(|place| place.may_hold_text())?;
    let class = flaw.class?;
    (place.table().is_none() || FlowRule::of(class).runs_through_tables).then_some((place, class))
}

/// Adds a flaw for each use of stored data that some request fills with input.
pub fn connect(analyses: &mut Analyses<'_>) {
    let mut writers = FxHashMap::<Place, Vec<&Stored<'_>>>::default();
    for stored in analyses.values().flat_map(|analysis| &analysis.stored) {
        writers.entry(stored.place).or_default().push(stored);
    }
    let joined: Vec<Vec<_>> = analyses
        .values()
        .map(|analysis| {
            let reads = analysis.flaws.iter();
            let reads = reads.filter_map(|flaw| Some((flaw, read_from(flaw)?)));
            reads
                .flat_map(|(flaw, (place, class))| {
                    let places = std::iter::once(place).chain(place.as_part_of_whole());
                    let mut found: Vec<_> = places
                        .filter_map(|place| writers.get(&place))
                        .flatten()
                        .filter(|stored| stored.harms.has(class))
                        .collect();
                    found.sort_by_key(|stored| {
                        std::cmp::Reverse(kinship(stored.input.source, flaw.site))
                    });
                    let nearest = Limit::StoreWriters.take(found);
                    nearest.filter_map(|stored| flaw.fed_by(stored))
                })
                .collect()
        })
        .collect();
    for (analysis, flaws) in analyses.values_mut().zip(joined) {
        analysis.flaws.extend(flaws);
    }
}

/// How many folders two sites have in common.
fn kinship(one: Site<'_>, other: Site<'_>) -> usize {
    let folders = one.unit.path.split('/').zip(other.unit.path.split('/'));
    folders.take_while(|(one, other)| one == other).count()
}

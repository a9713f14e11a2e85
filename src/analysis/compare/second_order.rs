//! Flaws in two halves: some code stores input, and other code later uses what was stored.
//!
//! Each half alone is at most a lead. Together they are a flow, whose trace runs through the place.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Analyses;
use super::flaw::{Flaw, Stored};
use super::focus::overlaps;
use crate::analysis::class::{Class, Classes};
use crate::analysis::project::{Project, Site, Version};
use crate::analysis::stores::{Place, Table};

/// A stored address that is later fetched or redirected to is most often the application's purpose.
const FROM_A_TABLE: Classes = Classes::of(&[
    Class::Sql,
    Class::Command,
    Class::Code,
    Class::Template,
    Class::Ldap,
    Class::Xpath,
    Class::Path,
    Class::Inclusion,
    Class::Xss,
    Class::Deserialization,
]);
const MOST_WRITERS: usize = 4;
const MOST_PLACES_SEARCHED: usize = 8;
const MOST_FILES_PER_PLACE: usize = 6;
const MOST_PARSED_BYTES: u64 = 200_000;

/// The files that may hold the other half of what the change stores, or of stored data that it uses.
pub fn other_halves(project: &Project<'_>, head: &Analyses<'_>) -> BTreeSet<String> {
    let is_changed = |site: Site<'_>| {
        project.change.file(&site.unit.path).is_some_and(|file| {
            site.unit
                .function_at(site.span)
                .is_none_or(|id| overlaps(file, site.unit, id))
        })
    };
    let mut searches = Vec::new();
    for analysis in head.values() {
        let writes = analysis.stored.iter().filter(|stored| {
            let mut steps = stored.input.steps.iter();
            steps.any(|(site, _)| is_changed(*site))
        });
        let reads = analysis
            .flaws
            .iter()
            .filter(|flaw| flaw.sites().any(is_changed));
        let places =
            writes
                .map(|stored| (stored.place, stored.input.source.unit))
                .chain(reads.filter_map(|flaw| {
                    Some((read_from(flaw)?.0, flaw.input.as_ref()?.source.unit))
                }));
        for (place, unit) in places {
            let name = place.table().map_or(place.key.as_str(), Table::stem);
            if !searches.iter().any(|(other, _)| *other == name) {
                searches.push((name, unit));
            }
        }
    }
    let side = project.side(Version::Head);
    let (mut found, mut bytes_left) = (BTreeSet::new(), MOST_PARSED_BYTES);
    for (name, unit) in searches.into_iter().take(MOST_PLACES_SEARCHED) {
        found.insert(unit.path.clone());
        // Its first letter is a capital in a model's name.
        let rest = name.get(1..).filter(|rest| rest.len() > 2);
        let near = side.near_files_with(unit, rest.unwrap_or(name));
        for path in near.iter().take(MOST_FILES_PER_PLACE) {
            let size = project.change.head.size(path).unwrap_or(u64::MAX);
            if size <= bytes_left && found.insert(path.clone()) {
                bytes_left -= size;
            }
        }
    }
    found
}

/// The place whose data the flow would misuse if a user had written it, and in which way.
fn read_from(flaw: &Flaw<'_>) -> Option<(Place, Class)> {
    let input = flaw.input.as_ref().filter(|_| flaw.verdict.is_certain())?;
    let place = input.read_from.filter(|place| place.may_hold_text())?;
    let class = flaw.class?;
    (place.table().is_none() || FROM_A_TABLE.has(class)).then_some((place, class))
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
                    let nearest = found.into_iter().take(MOST_WRITERS);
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

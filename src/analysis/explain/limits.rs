//! The part of an explanation about what the analysis could not follow.

use std::collections::BTreeMap;

use super::{Page, Seen, location};
use crate::analysis::domain::events::Watched;

pub(super) fn describe(page: &mut Page<'_>, seen: &Seen<'_>) {
    let mut near = BTreeMap::new();
    for (site, watched) in &seen.watched {
        if let Watched::Limits(hits) = watched {
            hits.iter()
                .for_each(|limit| _ = near.entry(limit).or_insert(*site));
        }
    }
    let elsewhere = seen.limits.iter().filter(|limit| !near.contains_key(limit));
    let elsewhere: Vec<_> = elsewhere.map(|limit| limit.name()).collect();
    if !near.is_empty() || !elsewhere.is_empty() {
        page.heading("Limits that made the analysis coarser:");
    }
    for (limit, site) in near {
        let (name, max, place) = (limit.name(), limit.value(), location(site));
        page.line(
            1,
            format!(
                "{name} = {max}, below the call at {place}. {}.",
                limit.description()
            ),
        );
    }
    if !elsewhere.is_empty() {
        page.line(
            1,
            format!(
                "Elsewhere in this file or its callers: {}.",
                elsewhere.join(", ")
            ),
        );
    }
    if !seen.unread.is_empty() {
        page.heading("Code that could not be read:");
        seen.unread.iter().for_each(|file| page.line(1, file));
    }
}

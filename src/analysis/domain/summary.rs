//! What a function does, said once for all its callers. What it is given appears as placeholders,
//! which each call replaces with its own arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::events::{Use, Write};
use super::origin::{Formal, Placeholder};
use super::safety::Fact;
use super::taint::Taint;
use super::value::Value;
use crate::analysis::limits::Limit;

/// The default is that of a function which does nothing, where a fixed point starts.
#[derive(Default)]
pub struct Summary<'a> {
    pub placeholders: Vec<Rc<Placeholder>>,
    /// The budget ended first. Its uses are real, but it says nothing of its result.
    pub is_cut_short: bool,
    pub never_returns: bool,
    /// Its proof says what a true or a false result shows.
    pub result: Value<'a>,
    /// What holds whenever it returns.
    pub proves: Vec<Fact<'a>>,
    /// What it leaves in its receiver and in the objects that it is given.
    pub writes: Vec<(Formal, Value<'a>)>,
    /// The dangerous uses that it, or anything that it calls, passes input to.
    pub uses: Vec<Use<'a>>,
    /// What it leaves in the session or a table.
    pub stores: Vec<Write<'a>>,
    /// The other files that it runs through, and those that it could not read.
    pub files: BTreeSet<&'a str>,
    pub unread: BTreeMap<String, String>,
}

impl<'a> Summary<'a> {
    /// Keeps one of the uses that differ only in the path by which they were reached.
    pub fn set_uses(&mut self, uses: impl Iterator<Item = Use<'a>>) {
        for used in uses {
            let values: Vec<_> = used.values.iter().map(compact).collect();
            let is_same = |own: &&mut Use<'a>| {
                own.site == used.site
                    && own.values.len() == values.len()
                    && own.sink().map(std::ptr::from_ref) == used.sink().map(std::ptr::from_ref)
            };
            if let Some(own) = self.uses.iter_mut().find(is_same) {
                for (own, new) in own.values.iter_mut().zip(&values) {
                    *own = compact(&own.join(new));
                }
            } else if Limit::SummaryUses.has_room(self.uses.len()) {
                self.uses.push(Use { values, ..used });
            }
        }
    }

    /// Roughly what applying it costs, in steps.
    pub fn size(&self) -> usize {
        const STEPS_PER_PIECE: usize = 8;
        fn pieces(value: &Value<'_>) -> usize {
            value.taints.len() + value.children().map(pieces).sum::<usize>()
        }
        let written = self.writes.iter().map(|(_, value)| value);
        let values = self
            .uses
            .iter()
            .flat_map(|used| &used.values)
            .chain(written)
            .chain([&self.result]);
        STEPS_PER_PIECE
            * (values.map(pieces).sum::<usize>() + self.stores.len() + self.proves.len())
    }

    /// Whether `next`, the following round of a recursive function, shows nothing new.
    pub fn covers(&self, next: &Self) -> bool {
        let has_use = |new: &Use<'a>| {
            let same = self.uses.iter().filter(|own| own.site == new.site);
            let own = Value::tainted(
                same.flat_map(|own| &own.values)
                    .flat_map(Value::deep_taints)
                    .collect(),
            );
            new.values
                .iter()
                .all(|value| own.covers(&Value::tainted(value.deep_taints())))
        };
        let has_write = |(formal, new): &(Formal, Value<'a>)| {
            let mut writes = self.writes.iter();
            writes.any(|(own, value)| own == formal && value.covers(new))
        };
        self.result.covers(&next.result)
            && next.uses.iter().all(has_use)
            && next.writes.iter().all(has_write)
            && (next.stores.iter()).all(|new| self.stores.iter().any(|own| own.site == new.site))
    }
}

/// The value with only what a caller can use of its placeholders: two levels, and a few pieces of
/// each argument. Every call pays for each piece, and summaries are made of summaries.
pub fn compact<'a>(value: &Value<'a>) -> Value<'a> {
    compact_to(value, 2)
}

fn compact_to<'a>(value: &Value<'a>, levels: usize) -> Value<'a> {
    let is_placeholder = |taint: &Taint<'a>| taint.origin.placeholder.is_some();
    if !value.is_tainted() || !value.any(&|value| value.taints.iter().any(is_placeholder)) {
        return value.clone();
    }
    let value = if levels == 0 && value.children().any(Value::is_tainted) {
        value.flattened()
    } else {
        value.clone()
    };
    value.edit(|data| {
        data.taints
            .sort_by_key(|taint| (taint.safety().doubted.count(), taint.origin.depth));
        let mut kept = Vec::new();
        data.taints.retain(|taint| {
            let Some(formal) = taint.origin.placeholder.as_ref().map(|own| own.formal) else {
                return true;
            };
            let count = kept.iter().filter(|&&other| other == formal).count();
            kept.push(formal);
            count == 0 || !taint.is_doubted() && Limit::SummaryPieces.has_room(count)
        });
        data.key_taints.truncate(1);
        data.children_mut()
            .for_each(|child| *child = compact_to(child, levels.saturating_sub(1)));
    })
}

//! A whole run's outcomes, the figures that follow from them, and their saved form.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::score::Share;
use super::{Outcome, Tally};
use crate::change::Text;
use crate::report::Usage;

pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub version: u32,
    /// The release that measured them.
    pub vetdiff: String,
    /// For people: "the analysis and qwen3".
    pub reviewer: String,
    pub rounds: u32,
    pub seconds: f64,
    pub outcomes: Vec<Outcome>,
}

/// One way to split the tally, and its parts.
pub(super) type Breakdown<'a> = (&'static str, BTreeMap<&'a str, Tally>);

impl Results {
    pub fn load(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read the results {name}"))?;
        let parse = || {
            let saved: Value = serde_json::from_str(Text::decode(&bytes).as_str())?;
            let version = &saved["version"];
            ensure!(
                !version.is_u64() || version == FORMAT_VERSION,
                "its format is version {version}, which needs a newer vetdiff"
            );
            Ok(serde_json::from_value(saved)?)
        };
        parse().with_context(|| {
            format!("{name} holds no usable results; save some with `vetdiff eval --json FILE`")
        })
    }

    /// The saved form. Its figures are for scripts; loading works them out again.
    pub fn to_json(&self) -> Value {
        let mut saved = json!(self);
        saved["overall"] = json!(self.tally());
        saved["pairs_right"] = json!(self.pairs_right());
        saved["stable"] = json!(self.stable());
        saved["incomplete"] = json!(self.incomplete());
        saved["usage"] = json!(self.usage());
        for (name, tallies) in self.breakdowns() {
            saved[format!("by_{name}")] = json!(tallies);
        }
        saved
    }

    pub fn tally(&self) -> Tally {
        Tally::of(&self.outcomes, self.rounds)
    }

    pub fn incomplete(&self) -> usize {
        self.outcomes
            .iter()
            .filter(|outcome| !outcome.is_complete())
            .count()
    }

    pub fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        self.outcomes
            .iter()
            .for_each(|outcome| usage += outcome.usage);
        usage
    }

    pub(super) fn breakdowns(&self) -> [Breakdown<'_>; 3] {
        let (outcomes, rounds) = (&self.outcomes, self.rounds);
        [
            (
                "kind",
                Tally::grouped(outcomes, rounds, |outcome, _| &outcome.kind),
            ),
            (
                "language",
                Tally::grouped(outcomes, rounds, |outcome, _| &outcome.language),
            ),
            ("class", Tally::grouped(outcomes, rounds, |_, class| class)),
        ]
    }

    /// Flagging everything and flagging nothing both score zero here.
    pub(super) fn pairs_right(&self) -> Share {
        let pairs = self.grouped_by(|outcome| (outcome.case.clone(), outcome.round));
        let pairs = pairs.values().filter(|twins| twins.len() == 2);
        Share::of(pairs.map(|twins| twins.iter().all(|outcome| outcome.is_right())))
    }

    /// The changes whose review ended the same way in every round.
    pub(super) fn stable(&self) -> Share {
        let gist = |outcome: &Outcome| {
            let found: Vec<_> = outcome
                .found
                .iter()
                .map(|mark| (mark.path.clone(), mark.line))
                .collect();
            (outcome.status, found, outcome.false_alarms.is_empty())
        };
        let changes = self.grouped_by(Outcome::id);
        Share::of(
            changes
                .values()
                .map(|rounds| rounds.iter().all(|round| gist(round) == gist(rounds[0]))),
        )
    }

    pub(super) fn grouped_by<K: Ord>(
        &self,
        key: impl Fn(&Outcome) -> K,
    ) -> BTreeMap<K, Vec<&Outcome>> {
        let mut groups: BTreeMap<K, Vec<&Outcome>> = BTreeMap::new();
        for outcome in &self.outcomes {
            groups.entry(key(outcome)).or_default().push(outcome);
        }
        groups
    }
}

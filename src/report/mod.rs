//! What a review produces, as plain data. Its JSON form is a public, versioned format.

mod coverage;
mod finding;
mod gate;
mod join;
mod route;
mod rules;
mod saved;
mod unread;

use std::cmp::Reverse;

pub use coverage::{Coverage, Denial, FileCoverage, FileStatus, Shallow};
pub use finding::{
    Confidence, Finding, Fix, Location, Origin, Removed, Reviewer, Severity, Step, Verification,
    VerificationStatus,
};
pub use gate::{FailOn, Gate, OnIncomplete, Verdict};
pub use route::{Route, RouteChange};
pub use rules::{CustomRule, Example, Rule};
use serde::{Deserialize, Serialize};
pub use unread::{advice_for_unread, count_by_language, glob_for_language, literal_glob};

pub use crate::change::Subject;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub status: Status,
    pub change: Subject,
    pub reviewers: Vec<Reviewer>,
    /// The model's name, when one was named for the run.
    #[serde(default)]
    pub model: Option<String>,
    /// The run was kept from any model, as a fork's is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub model_withheld: bool,
    /// The scheme, host and port of each endpoint that was given the code to review.
    #[serde(default)]
    pub endpoints: Vec<String>,
    /// The policy that decided which findings are `blocking`.
    #[serde(default)]
    pub gate: Gate,
    pub findings: Vec<Finding>,
    /// How many findings the change did not cause, whether or not they are listed.
    #[serde(default)]
    pub preexisting: usize,
    #[serde(default)]
    pub rejected: Vec<Rejected>,
    #[serde(default)]
    pub dismissed: Vec<Dismissed>,
    /// The routes that the change adds, or guards differently.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<Route>,
    pub coverage: Coverage,
    /// Why the run is incomplete.
    #[serde(default)]
    pub problems: Vec<String>,
    /// What a reader should know, though the run is complete.
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default)]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

impl Report {
    /// A complete report of nothing, to be filled in.
    pub fn new(change: Subject, gate: Gate) -> Self {
        Self {
            version: FORMAT_VERSION,
            status: Status::Complete,
            change,
            reviewers: Vec::new(),
            model: None,
            model_withheld: false,
            endpoints: Vec::new(),
            gate,
            findings: Vec::new(),
            preexisting: 0,
            rejected: Vec::new(),
            dismissed: Vec::new(),
            routes: Vec::new(),
            coverage: Coverage::default(),
            problems: Vec::new(),
            warnings: Vec::new(),
            usage: Usage::default(),
            shard: None,
        }
    }

    /// Records why the run is incomplete.
    pub fn add_problem(&mut self, problem: String) {
        self.status = Status::Incomplete;
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Moves the finding with this id to `dismissed`. False when there is none.
    pub fn dismiss(&mut self, id: &str, reason: &str, source: DismissalSource, new: bool) -> bool {
        let Some(index) = self.findings.iter().position(|finding| finding.id == id) else {
            return false;
        };
        let finding = self.findings.remove(index);
        // A dismissal covers one place.
        self.findings.extend(finding.at_next_location());
        self.dismissed
            .push(Dismissed::of(finding, reason, source, new));
        true
    }

    /// Puts every list in its one order, so that the same input gives the same report.
    pub fn sort(&mut self) {
        self.findings.sort_by(|a, b| {
            let rank = |f: &Finding| (f.origin == Origin::Preexisting, Reverse(f.severity));
            let by_place =
                (&a.path, a.line, &a.rule, &a.id).cmp(&(&b.path, b.line, &b.rule, &b.id));
            rank(a).cmp(&rank(b)).then(by_place)
        });
        self.rejected.sort();
        self.rejected.dedup();
        self.dismissed
            .sort_by(|a, b| (&a.path, a.line, &a.id).cmp(&(&b.path, b.line, &b.id)));
        self.coverage.files.sort_by(|a, b| a.path.cmp(&b.path));
        self.coverage.denied.sort();
        self.coverage.denied.dedup();
        self.reviewers.sort();
        self.reviewers.dedup();
        self.endpoints.sort();
        self.endpoints.dedup();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Complete,
    Incomplete,
}

/// A claim that did not hold up: its quote is not in the code, or the verifier refuted it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rejected {
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub title: String,
    pub reason: String,
    /// The id that it had as a finding, if it got that far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Only in reports saved by 0.1.0, whose verifier could reject a finding of the analysis.
    #[serde(default)]
    pub disputed: bool,
}

impl Rejected {
    pub fn new(path: &str, line: Option<u32>, title: &str, reason: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            line,
            title: title.to_owned(),
            reason: reason.into(),
            id: None,
            disputed: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dismissed {
    pub id: String,
    #[serde(default)]
    pub rule: String,
    pub path: String,
    #[serde(default)]
    pub line: u32,
    pub title: String,
    pub reason: String,
    #[serde(default)]
    pub source: DismissalSource,
    /// The change under review is what adds this dismissal, so every summary must name it.
    #[serde(default)]
    pub added_by_change: bool,
    /// The last day on which it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<jiff::civil::Date>,
}

impl Dismissed {
    pub fn of(finding: Finding, reason: &str, source: DismissalSource, new: bool) -> Self {
        Self {
            id: finding.id,
            rule: finding.rule,
            path: finding.path,
            line: finding.line,
            title: finding.title,
            reason: reason.to_owned(),
            source,
            added_by_change: new,
            until: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DismissalSource {
    /// An entry in `.vetdiff.toml`.
    #[default]
    Settings,
    /// A `vetdiff: ignore` comment in the code.
    Comment,
    /// A reply to a review thread.
    Thread,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub requests: u64,
    pub prompt_tokens: u64,
    /// The part of `prompt_tokens` that the server read from its cache, at a lower price.
    #[serde(skip_serializing_if = "is_zero")]
    pub cached_tokens: u64,
    pub completion_tokens: u64,
    /// The server left out some counts, so they were estimated from the text's length.
    pub estimated: bool,
    /// Conversations answered from memory, at no cost.
    pub remembered: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self
            .completion_tokens
            .saturating_add(other.completion_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.estimated = self.estimated || other.estimated;
        self.remembered = self.remembered.saturating_add(other.remembered);
    }
}

/// Part `index` (from 1) of a review that was split `count` ways.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
    /// A hash of the change and the settings. Only shards that agree on it can be merged.
    pub plan: String,
}

//! Groups the change into conversations that fit the context, riskiest first.
//!
//! Files are sorted by path, and a list that is too large is cut where folders part, ties broken
//! by a hash of the path. Where the cuts may fall depends on names alone, so editing, adding or
//! removing one file leaves the other groups as they were, and memory keeps them. A smaller context
//! only cuts the same groups further.

use std::cmp::Reverse;

use serde::Serialize;

use super::outlines::Outlines;
use super::page::Page;
use super::portion::{Mark, Portion, is_aside};
use super::room::Room;
use super::{Prompt, briefing, tools};
use crate::analysis::{self, FunctionsByFile, Lead};
use crate::config::ModelSettings;
use crate::digest::digest;
use crate::endpoint::estimate_tokens;
use crate::memory::Memory;
use crate::scope::Scope;

/// A model reads a short diff more carefully than a long one, whatever its context could hold.
pub(super) const MOST_TOKENS: u64 = 12_000;
/// An edit to one file has the others of its group reviewed again, so groups stay small.
const MOST_FILES: usize = 6;
/// A change this small is usually one feature, and is best read in one piece.
const SMALL_CHANGE_FILES: usize = 10;
/// Below this, cutting a diff further leaves nothing to judge.
const FEWEST_TOKENS: u64 = 250;

const RISKY_WORDS: [&str; 14] = [
    "auth",
    "login",
    "passw",
    "token",
    "secret",
    "session",
    "permission",
    "admin",
    "upload",
    "request",
    "query",
    "exec",
    "crypt",
    "redirect",
];

/// What the model is to be shown, before the size of its context is known.
pub struct Plan<'a> {
    pub(super) scope: &'a Scope<'a>,
    pub(super) notes: Option<&'a str>,
    pub(super) outlines: Outlines,
    pub(super) reviewer: Prompt,
    leads: Vec<Lead>,
    /// As large as any context allows.
    groups: Vec<Vec<Portion>>,
}

/// A conversation's first request, for `--dry-run`.
#[derive(Serialize)]
pub struct Preview {
    pub files: Vec<String>,
    /// With the instructions and tool schemas.
    pub prompt_tokens: u64,
    pub message: String,
}

impl<'a> Plan<'a> {
    pub fn new(
        scope: &'a Scope<'a>,
        leads: Vec<Lead>,
        functions: &FunctionsByFile,
        notes: Option<&'a str>,
    ) -> Self {
        let outlines = Outlines::of_edited(scope, functions);
        let edited = scope.changed_files().filter(|file| !file.hunks.is_empty());
        let portions = edited.map(|file| Portion::of(scope, &outlines, &file.path, &[]));
        let portions: Vec<Portion> = portions.collect();
        let most_files = match portions.len() {
            ..=SMALL_CHANGE_FILES => SMALL_CHANGE_FILES,
            _ => MOST_FILES,
        };
        let groups = groups(&portions, most_files, MOST_TOKENS).into_iter();
        Self {
            scope,
            notes,
            outlines,
            reviewer: Prompt::new(tools::reviewer()),
            leads,
            groups: groups.map(<[Portion]>::to_vec).collect(),
        }
    }

    /// Files that must stay in one shard, with their cost.
    pub fn units(&self) -> Vec<(Vec<String>, u64)> {
        let unit = |group: &Vec<Portion>| (paths(group), self.reviewer.tokens + tokens(group));
        self.groups.iter().map(unit).collect()
    }

    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.groups
            .retain(|group| group.iter().any(|portion| wanted(&portion.path)));
    }

    pub fn previews(&self, context: u64) -> Vec<Preview> {
        let preview = |batch: &Batch| {
            let message = self.briefing(batch).text().to_owned();
            Preview {
                files: paths(&batch.portions),
                prompt_tokens: self.reviewer.tokens + estimate_tokens(&message),
                message,
            }
        };
        self.batches(self.room(context))
            .iter()
            .map(preview)
            .collect()
    }

    /// The context size as far as it is known without asking the server.
    pub fn usual_context(model: Option<&ModelSettings>, memory: &Memory) -> u64 {
        let known = |model: &ModelSettings| {
            (model.context_tokens).or_else(|| memory.recall(&context_key(model)))
        };
        model
            .and_then(known)
            .unwrap_or(ModelSettings::USUAL_CONTEXT)
    }

    pub(super) fn keep_context(model: &ModelSettings, memory: &Memory, context: u64) {
        memory.keep(&context_key(model), &context);
    }

    pub(super) fn room(&self, context: u64) -> Room {
        Room {
            context,
            prefix: self.reviewer.tokens,
        }
    }

    pub(super) fn briefing(&self, batch: &Batch) -> Page {
        briefing::for_reviewer(self.scope, &batch.portions, &self.leads, self.notes)
    }

    pub(super) fn batches(&self, room: Room) -> Vec<Batch> {
        let limit = room.for_diff();
        let mut batches = Vec::new();
        for group in self
            .groups
            .iter()
            .flat_map(|group| groups(group, group.len(), limit))
        {
            let contents = match group {
                [long] if long.tokens > limit => one_each(long.cut(limit)),
                _ => vec![group.to_vec()],
            };
            batches.extend(contents.into_iter().map(|portions| Batch { portions }));
        }
        batches.sort_by_cached_key(|batch| Reverse(batch.risk(&self.leads)));
        batches
    }
}

fn context_key(model: &ModelSettings) -> String {
    digest(["context", &model.name])
}

fn paths(portions: &[Portion]) -> Vec<String> {
    portions
        .iter()
        .map(|portion| portion.path.clone())
        .collect()
}

fn tokens(portions: &[Portion]) -> u64 {
    portions.iter().map(|portion| portion.tokens).sum()
}

fn one_each(parts: Vec<Portion>) -> Vec<Vec<Portion>> {
    parts.into_iter().map(|part| vec![part]).collect()
}

/// What one conversation reviews.
#[derive(Clone)]
pub(super) struct Batch {
    pub portions: Vec<Portion>,
}

impl Batch {
    pub fn tokens(&self) -> u64 {
        tokens(&self.portions)
    }

    pub fn is_tiny(&self) -> bool {
        self.tokens() < FEWEST_TOKENS
    }

    pub fn label(&self) -> String {
        let first = self.portions.first().map_or("", |portion| &portion.path);
        match self.portions.len() {
            0 | 1 => first.to_owned(),
            count => format!("{first} and {} more", count - 1),
        }
    }

    /// Smaller batches that hold the same changed lines, or None when it cannot shrink.
    pub fn split(&self) -> Option<Vec<Self>> {
        let groups = match self.portions.as_slice() {
            [only] if self.is_tiny() || only.rows.len() < 2 => return None,
            [only] => one_each(only.cut(only.tokens * 2 / 3)),
            several => {
                let (left, right) = several.split_at(best_cut(several));
                vec![left.to_vec(), right.to_vec()]
            }
        };
        Some(
            groups
                .into_iter()
                .map(|portions| Self { portions })
                .collect(),
        )
    }

    fn risk(&self, leads: &[Lead]) -> usize {
        let risk_of = |portion: &Portion| {
            let path = portion.path.to_lowercase();
            let changed = portion.rows.iter().filter(|row| row.mark != Mark::Same);
            let code: String = changed.map(|row| row.code.to_lowercase()).collect();
            let is_there = |word: &&&str| path.contains(**word) || code.contains(**word);
            let words = RISKY_WORDS.iter().filter(is_there).count();
            let is_aside = is_aside(&portion.path) || path.contains("docs/");
            let is_code = analysis::language_of(&portion.path).is_some();
            let has_lead = leads.iter().any(|lead| lead.path == portion.path);
            words
                + 5 * usize::from(is_code)
                + 20 * usize::from(!is_aside)
                + 50 * usize::from(has_lead)
        };
        self.portions.iter().map(risk_of).max().unwrap_or(0)
    }
}

/// Whole files only: a file that is over the limit stands alone.
fn groups(portions: &[Portion], most_files: usize, limit: u64) -> Vec<&[Portion]> {
    let mut groups = Vec::new();
    let mut pending = vec![portions];
    while let Some(group) = pending.pop() {
        if group.len() == 1 || (group.len() <= most_files && tokens(group) <= limit) {
            groups.extend((!group.is_empty()).then_some(group));
        } else {
            let (left, right) = group.split_at(best_cut(group));
            pending.extend([right, left]);
        }
    }
    groups
}

fn best_cut(portions: &[Portion]) -> usize {
    let shared_folders = |cut: &usize| {
        let folders = |index: usize| {
            let path = &portions[index].path;
            path[..path.rfind('/').unwrap_or(0)].split_terminator('/')
        };
        let pairs = folders(cut - 1).zip(folders(*cut));
        pairs.take_while(|(left, right)| left == right).count()
    };
    let cuts = 1..portions.len();
    let fewest = cuts.clone().map(|cut| shared_folders(&cut)).min();
    let widest = cuts.filter(|cut| Some(shared_folders(cut)) == fewest);
    let best = widest.min_by_key(|cut| digest([portions[*cut].path.as_str()]));
    best.unwrap_or(1)
}

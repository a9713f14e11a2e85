//! One changed file: its two versions and the lines that differ.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::Text;

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// Its name in the head, or its last name if it was deleted.
    pub path: String,
    /// Its name in the base, when that differs.
    pub old_path: Option<String>,
    pub kind: ChangeKind,
    /// None when the file is new, or was not read.
    pub base: Option<Arc<Text>>,
    /// None when the file was deleted, or was not read.
    pub head: Option<Arc<Text>>,
    /// In order, with no context lines.
    pub hunks: Vec<Hunk>,
    pub treatment: Treatment,
    pub made_executable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Renamed,
    Deleted,
}

/// How far a review goes into a file. The text is the reason, for the report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Treatment {
    Review,
    /// Lock files and the like: the local checks run, and no model is asked.
    LocalOnly(String),
    /// Left out on purpose.
    Skip(String),
    /// It should be reviewed and cannot be, so the run is incomplete.
    Unreviewable(String),
}

/// Lines `removed` of the base became lines `added` of the head. Both count from 1. An empty range
/// starts at the line that follows the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub removed: Range<u32>,
    pub added: Range<u32>,
}

impl ChangedFile {
    /// With neither version loaded.
    pub(super) fn unread(path: String, kind: ChangeKind, treatment: Treatment) -> Self {
        Self {
            path,
            old_path: None,
            kind,
            base: None,
            head: None,
            hunks: Vec::new(),
            treatment,
            made_executable: false,
        }
    }

    /// It stands for a folder that a limit kept from being listed.
    pub fn is_folder(&self) -> bool {
        self.path.ends_with('/')
    }

    pub fn base_path(&self) -> &str {
        self.old_path.as_deref().unwrap_or(&self.path)
    }

    /// Lines added plus lines removed.
    pub fn changed_lines(&self) -> u32 {
        let size = |hunk: &Hunk| (hunk.added.len() + hunk.removed.len()) as u32;
        self.hunks.iter().map(size).sum()
    }

    /// The head's lines that the change added, each with its number.
    pub fn added_lines(&self) -> impl Iterator<Item = (u32, &str)> {
        let numbers = self.hunks.iter().flat_map(|hunk| hunk.added.clone());
        numbers.filter_map(|number| Some((number, self.head.as_ref()?.line(number))))
    }

    /// The base's lines that the change removed, each with its number.
    pub fn removed_lines(&self) -> impl Iterator<Item = (u32, &str)> {
        let numbers = self.hunks.iter().flat_map(|hunk| hunk.removed.clone());
        numbers.filter_map(|number| Some((number, self.base.as_ref()?.line(number))))
    }

    pub fn loses_lines(&self) -> bool {
        self.hunks.iter().any(|hunk| !hunk.removed.is_empty())
    }

    /// Whether the change added any of these head lines.
    pub fn adds(&self, lines: RangeInclusive<u32>) -> bool {
        self.touches(lines, |hunk| &hunk.added)
    }

    /// Whether the change removed any of these base lines.
    pub fn removes(&self, lines: RangeInclusive<u32>) -> bool {
        self.touches(lines, |hunk| &hunk.removed)
    }

    /// Whether the change added or removed lines among these of the head.
    pub fn edits(&self, lines: RangeInclusive<u32>) -> bool {
        // A deletion just after the last line may have been the end of what they hold.
        let first = self
            .hunks
            .partition_point(|hunk| hunk.added.end.max(hunk.added.start + 1) <= *lines.start());
        (self.hunks.get(first)).is_some_and(|hunk| {
            hunk.added.start <= lines.end() + u32::from(!hunk.removed.is_empty())
        })
    }

    /// Where a base line is now. For a removed line, the head line that stands in its place.
    pub fn head_line_of(&self, base_line: u32) -> u32 {
        let started = self
            .hunks
            .partition_point(|hunk| hunk.removed.start <= base_line);
        let line = match self.hunks[..started].last() {
            Some(hunk) if hunk.removed.contains(&base_line) => hunk.added.start,
            Some(hunk) => hunk.added.end.saturating_add(base_line - hunk.removed.end),
            None => base_line,
        };
        let last = self.head.as_ref().map_or(1, |head| head.line_count());
        line.min(last).max(1)
    }

    fn touches(&self, lines: RangeInclusive<u32>, side: impl Fn(&Hunk) -> &Range<u32>) -> bool {
        let passed = self
            .hunks
            .partition_point(|hunk| side(hunk).end <= *lines.start());
        let rest = self.hunks[passed..].iter().map(side);
        rest.take_while(|range| range.start <= *lines.end())
            .any(|range| !range.is_empty())
    }
}

/// Compares decoded text, so attributes, NUL bytes and encodings have no say.
pub(super) fn hunks_between(base: Option<&Text>, head: Option<&Text>) -> anyhow::Result<Vec<Hunk>> {
    let (Some(base), Some(head)) = (base, head) else {
        let whole = |text: Option<&Text>| 1..text.map_or(0, Text::line_count) + 1;
        let (removed, added) = (whole(base), whole(head));
        let differs = !removed.is_empty() || !added.is_empty();
        return Ok(Vec::from_iter(differs.then_some(Hunk { removed, added })));
    };
    let mut options = git2::DiffOptions::new();
    options
        .force_text(true)
        .context_lines(0)
        .indent_heuristic(true);
    let (old, new) = (base.as_str().as_bytes(), head.as_str().as_bytes());
    let patch = git2::Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    // git numbers an empty side by the line before it.
    let range = |start: u32, count: u32| match count {
        0 => start + 1..start + 1,
        _ => start..start + count,
    };
    (0..patch.num_hunks())
        .map(|index| {
            let (hunk, _) = patch.hunk(index)?;
            Ok(Hunk {
                removed: range(hunk.old_start(), hunk.old_lines()),
                added: range(hunk.new_start(), hunk.new_lines()),
            })
        })
        .collect()
}

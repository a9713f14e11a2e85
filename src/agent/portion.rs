//! A file's diff as the rows that the model is shown, and how to cut it when it is too long.

use std::ops::RangeInclusive;

use super::outlines::Outlines;
use crate::analysis::Outline;
use crate::change::{ChangedFile, Text};
use crate::endpoint::estimate_tokens;
use crate::scope::{Scope, Version};

/// Lines shown around an edit that lies in no function of a useful size.
const CONTEXT_LINES: u32 = 6;
/// Between the functions of a parsed file, neighbours say little.
const TOP_LEVEL_CONTEXT_LINES: u32 = 2;
const LONGEST_FUNCTION: u32 = 120;
/// A longer line is spread over several rows, so that any file can be cut to fit.
const ROW_BYTES: usize = 800;
/// The margin, and a file's heading.
const ROW_TOKENS: u64 = 3;
const HEADING_TOKENS: u64 = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Added,
    Removed,
    Same,
}

#[derive(Clone)]
pub(super) struct Row {
    pub mark: Mark,
    /// In the base for a removed row, otherwise in the head.
    pub number: u32,
    /// Where this place is in each version, for following it when the file shifts.
    pub base_line: u32,
    pub head_line: u32,
    pub code: String,
    /// Lines are left out before this one.
    pub after_gap: bool,
    /// The rest of the line that the row before began.
    pub continued: bool,
}

impl Row {
    fn tokens(&self) -> u64 {
        estimate_tokens(&self.code) + ROW_TOKENS
    }

    /// Whether a reader could start here without missing much.
    fn is_good_start(&self, before: &Row) -> bool {
        let indent = self.code.len() - self.code.trim_start().len();
        self.after_gap || (before.code.trim().is_empty() && !self.code.is_empty() && indent <= 4)
    }
}

#[derive(Clone)]
pub(super) struct Portion {
    pub path: String,
    pub rows: Vec<Row>,
    /// Other conversations hold the rest of this file's diff.
    pub is_part: bool,
    pub tokens: u64,
}

impl Portion {
    /// Every changed line of the file, with the functions around them.
    pub fn of_diff(scope: &Scope<'_>, outlines: &Outlines, file: &ChangedFile) -> Self {
        let outline = match (&file.base, &file.head) {
            (Some(_), Some(_)) => outlines.of(scope, &file.path, Version::Head),
            _ => None,
        };
        let places = file.hunks.iter().flat_map(|hunk| {
            let last = hunk.added.end.saturating_sub(1).max(hunk.added.start);
            [hunk.added.start, last]
        });
        let windows = places
            .map(|line| window(outline.as_deref(), line))
            .collect();
        Self::new(&file.path, rows(scope, &file.path, windows, true), false)
    }

    /// The functions around these head lines, with any edits in them marked.
    pub fn around(scope: &Scope<'_>, outlines: &Outlines, path: &str, lines: &[u32]) -> Self {
        let outline = outlines.of(scope, path, Version::Head);
        let windows = lines.iter().map(|line| window(outline.as_deref(), *line));
        Self::new(path, rows(scope, path, windows.collect(), false), false)
    }

    fn new(path: &str, rows: Vec<Row>, is_part: bool) -> Self {
        Self {
            path: path.to_owned(),
            tokens: HEADING_TOKENS + rows.iter().map(Row::tokens).sum::<u64>(),
            rows,
            is_part,
        }
    }

    pub fn changed_lines(&self) -> u32 {
        let is_counted = |row: &&Row| row.mark != Mark::Same && !row.continued;
        self.rows.iter().filter(is_counted).count() as u32
    }

    pub fn shows(&self, head_line: u32) -> bool {
        let is_it = |row: &Row| row.mark != Mark::Removed && row.number == head_line;
        self.rows.iter().any(is_it)
    }

    /// Parts of about `limit` tokens at most that hold every changed row, cut between functions
    /// where possible.
    pub fn cut(&self, limit: u64) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut rest = self.rows.as_slice();
        while !rest.is_empty() {
            let mut tokens = HEADING_TOKENS;
            let fitting = rest.iter().take_while(|row| {
                tokens += row.tokens();
                tokens <= limit
            });
            let most = fitting.count().max(1);
            let mut ends = (most / 2 + 1..=most).rev().filter(|_| most < rest.len());
            let end = ends.find(|&end| rest[end].is_good_start(&rest[end - 1]));
            let (rows, after) = rest.split_at(end.unwrap_or(most));
            if rows.iter().any(|row| row.mark != Mark::Same) {
                parts.push(Self::new(&self.path, rows.to_vec(), true));
            }
            rest = after;
        }
        parts
    }

    /// Keeps about `limit` tokens of rows, those nearest to a head line.
    pub fn narrowed(self, line: u32, limit: u64) -> Self {
        let mut by_distance: Vec<usize> = (0..self.rows.len()).collect();
        by_distance.sort_by_key(|&index| self.rows[index].head_line.abs_diff(line));
        let mut tokens = 0;
        let kept = by_distance.into_iter().take_while(|&index| {
            let is_first = tokens == 0;
            tokens += self.rows[index].tokens();
            is_first || tokens <= limit
        });
        let mut kept: Vec<usize> = kept.collect();
        kept.sort_unstable();
        let rows = kept.into_iter().map(|index| self.rows[index].clone());
        Self::new(&self.path, rows.collect(), false)
    }
}

/// The head lines worth showing for an edit at `line`: its outermost function of a useful size.
fn window(outline: Option<&Outline>, line: u32) -> RangeInclusive<u32> {
    let near = |lines: u32| line.saturating_sub(lines)..=line.saturating_add(lines);
    let Some(outline) = outline else {
        return near(CONTEXT_LINES);
    };
    let spans = outline.functions.iter().map(|f| f.first_line..=f.last_line);
    let around: Vec<_> = spans.filter(|span| span.contains(&line)).collect();
    let size = |span: &&RangeInclusive<u32>| span.end() - span.start();
    let useful = around.iter().filter(|span| size(span) <= LONGEST_FUNCTION);
    match useful.max_by_key(size) {
        Some(span) if span.start() < span.end() => span.clone(),
        _ if around.is_empty() => near(TOP_LEVEL_CONTEXT_LINES),
        _ => near(3 * CONTEXT_LINES),
    }
}

/// The rows inside the windows, and with `every_edit` also the changed rows outside them.
fn rows(
    scope: &Scope<'_>,
    path: &str,
    mut windows: Vec<RangeInclusive<u32>>,
    every_edit: bool,
) -> Vec<Row> {
    let version = |version| scope.text(path, version).unwrap_or_default();
    let file = scope.change().file(path);
    let hunks = file.map_or(&[][..], |file| &file.hunks);
    let head = version(Version::Head);
    let base = file.map(|_| version(Version::Base)).unwrap_or_default();
    windows.sort_by_key(|window| *window.start());
    let mut windows = windows.into_iter().peekable();

    let mut rows = Vec::new();
    let mut after_gap = false;
    let mut offer = |mark: Mark, base_line: u32, head_line: u32| {
        while windows
            .next_if(|window| *window.end() < head_line)
            .is_some()
        {}
        let in_window = windows.peek().is_some_and(|w| w.contains(&head_line));
        if !(in_window || every_edit && mark != Mark::Same) {
            after_gap = !rows.is_empty();
            return;
        }
        let (text, number): (&Text, u32) = match mark {
            Mark::Removed => (&base, base_line),
            _ => (&head, head_line),
        };
        for (index, code) in pieces(text.line(number)).enumerate() {
            rows.push(Row {
                mark,
                number,
                base_line,
                head_line,
                code: code.to_owned(),
                after_gap: std::mem::take(&mut after_gap),
                continued: index > 0,
            });
        }
    };

    let (mut base_line, mut head_line) = (1, 1);
    for hunk in hunks {
        for line in head_line..hunk.added.start {
            offer(Mark::Same, base_line + (line - head_line), line);
        }
        for line in hunk.removed.clone() {
            offer(Mark::Removed, line, hunk.added.start);
        }
        for line in hunk.added.clone() {
            offer(Mark::Added, hunk.removed.end, line);
        }
        (base_line, head_line) = (hunk.removed.end, hunk.added.end);
    }
    for line in head_line..=head.line_count() {
        offer(Mark::Same, base_line + (line - head_line), line);
    }
    rows
}

/// At least one piece, even of an empty line. A cut falls after a space or `;` where there is one.
fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let line = rest.take()?;
        if line.len() <= ROW_BYTES {
            return Some(line);
        }
        let most = &line[..line.floor_char_boundary(ROW_BYTES)];
        let pause = most.rfind([' ', ';']).filter(|at| *at > ROW_BYTES / 2);
        let (piece, after) = line.split_at(pause.map_or(most.len(), |at| at + 1));
        rest = Some(after);
        Some(piece)
    })
}

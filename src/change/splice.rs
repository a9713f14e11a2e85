//! Edits lines of a stored file, leaving its encoding, mark and line ends as they are.

use std::ops::Range;

use super::Encoding;

/// Replaces `lines` (from 1, the end excluded) with `text`; an empty range inserts, and empty text
/// deletes. None when the file's encoding lacks one of the characters.
pub fn splice_lines(stored: &[u8], lines: Range<u32>, text: &str) -> Option<Vec<u8>> {
    let encoding = Encoding::of(stored);
    let (lf, crlf) = (encoding.encode("\n")?, encoding.encode("\r\n")?);
    let marks = [
        encoding.encode("\u{feff}"),
        Encoding::Utf8.encode("\u{feff}"),
    ];
    let mark = marks
        .into_iter()
        .flatten()
        .find(|mark| stored.starts_with(mark));

    let units = stored.chunks(lf.len()).zip(1..);
    let after_breaks = units
        .filter(|(unit, _)| *unit == lf)
        .map(|(_, count)| count * lf.len());
    let starts: Vec<usize> = std::iter::once(mark.map_or(0, |m| m.len()))
        .chain(after_breaks)
        .collect();
    let start_of = |line: u32| {
        *starts
            .get(line.max(1) as usize - 1)
            .unwrap_or(&stored.len())
    };
    let (start, end) = (start_of(lines.start), start_of(lines.end));

    // The nearest line end sets the style, for a file may mix them.
    let nearest = starts[1..].iter().min_by_key(|at| at.abs_diff(end));
    let line_end = match nearest.is_some_and(|at| stored[..*at].ends_with(&crlf)) {
        true => "\r\n",
        false => "\n",
    };
    let is_open = |at: usize| at > starts[0] && !stored[..at].ends_with(&lf);
    let mut new = text.replace('\n', line_end);
    if !text.is_empty() && (lines.is_empty() || !is_open(end)) {
        new.push_str(line_end);
    }
    if is_open(start) {
        new.insert_str(0, line_end);
    }
    Some([&stored[..start], &encoding.encode(&new)?, &stored[end..]].concat())
}

//! A hash of the code that a comment was about, so that a later run can tell whether it changed.
//!
//! It covers the flagged lines, any block that they open, and the lines of their own block that lead
//! up to them, since a missing check is mended by adding one there. Blank lines, comments, spacing
//! and position play no part.

use std::fmt;
use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

use crate::change::Text;
use crate::report::Finding;

const MAX_PRECEDING: usize = 20;
const MAX_FLAGGED: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Anchor {
    hash: String,
    preceding: usize,
    flagged: usize,
}

struct Line<'a> {
    number: u32,
    indent: usize,
    code: &'a str,
}

impl Anchor {
    /// None when the flagged lines hold no code.
    pub fn of(finding: &Finding, head: &Text) -> Option<Self> {
        let lines = code_lines(head);
        let before = |number: u32| lines.partition_point(|line| line.number < number);
        let start = before(finding.line);
        let (first, start, end) = match finding.removed {
            // For removed code, the two lines around the gap: restoring it changes the hash.
            Some(_) => (start.saturating_sub(1), start, lines.len().min(start + 1)),
            None => {
                let end = before(finding.end_line.saturating_add(1));
                let first = start - preceding(&lines[..start], lines.get(start)?);
                let end = end + body(&lines[start..end.max(start)], &lines[end..]);
                (first, start, end.min(start + MAX_FLAGGED))
            }
        };
        (start < end).then(|| Self {
            hash: hash(&lines[first..end]),
            preceding: start - first,
            flagged: end - start,
        })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('.');
        let hash = parts.next()?.to_owned();
        let mut count =
            |range: RangeInclusive<usize>| parts.next()?.parse().ok().filter(|n| range.contains(n));
        Some(Self {
            hash,
            preceding: count(0..=MAX_PRECEDING)?,
            flagged: count(1..=MAX_FLAGGED)?,
        })
    }

    /// The same code, with the preceding lines counted as flagged.
    pub fn widened(self) -> Self {
        Self {
            preceding: 0,
            flagged: self.preceding + self.flagged,
            ..self
        }
    }

    /// Where the flagged lines stand in this text, unchanged.
    pub fn find(&self, text: &Text) -> Vec<RangeInclusive<u32>> {
        let lines = code_lines(text);
        let windows = lines.windows(self.preceding + self.flagged);
        let same = windows.filter(|window| hash(window) == self.hash);
        same.map(|window| window[self.preceding].number..=window[window.len() - 1].number)
            .collect()
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.hash, self.preceding, self.flagged)
    }
}

fn code_lines(text: &Text) -> Vec<Line<'_>> {
    let is_comment = |code: &str| {
        matches!(code, "" | "#" | "*")
            || ["# ", "//", "/*", "* ", "*/"]
                .iter()
                .any(|start| code.starts_with(start))
    };
    let lines = text.as_str().lines().zip(1..).map(|(line, number)| Line {
        number,
        indent: line.len() - line.trim_start().len(),
        code: line.trim(),
    });
    lines.filter(|line| !is_comment(line.code)).collect()
}

/// How many of the lines `above` belong with `flagged`: back to the one that opens its block, and
/// that one's decorators.
fn preceding(above: &[Line<'_>], flagged: &Line<'_>) -> usize {
    let mut upward = above.iter().rev();
    let opener = upward.position(|line| line.indent < flagged.indent);
    let block = opener.map_or(0, |distance| distance + 1);
    let decorators = above.iter().rev().skip(block);
    let decorators = decorators.take_while(|line| line.code.starts_with('@'));
    (block + decorators.count()).min(MAX_PRECEDING)
}

/// How many of the lines `below` belong with `flagged`: what it decorates, and the block that it opens.
fn body(flagged: &[Line<'_>], below: &[Line<'_>]) -> usize {
    let (Some(first), Some(last)) = (flagged.first(), flagged.last()) else {
        return 0;
    };
    let pairs = below.iter().zip(std::iter::once(last).chain(below));
    pairs
        .take_while(|(line, previous)| line.indent > first.indent || previous.code.starts_with('@'))
        .count()
}

fn hash(lines: &[Line<'_>]) -> String {
    let mut hasher = Sha256::new();
    for line in lines {
        line.code
            .split_whitespace()
            .for_each(|word| hasher.update(word));
        hasher.update("\n");
    }
    format!("{:x}", hasher.finalize())[..12].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Reviewer, Rule};

    const CODE: &str = "import db\n@route\ndef drop(id):\n    db.delete(id)\n    return 1\n";

    fn found_in(code: &str) -> Vec<RangeInclusive<u32>> {
        let finding = Finding::new(&Rule::all()[0], Reviewer::Model, "a.py", 4, String::new());
        let anchor = Anchor::of(&finding, &Text::new(CODE.to_owned())).unwrap();
        let anchor = Anchor::parse(&anchor.to_string()).unwrap();
        anchor.find(&Text::new(code.to_owned()))
    }

    #[test]
    fn moving_commenting_and_respacing_change_nothing() {
        assert_eq!(found_in(&format!("import os\n\n{CODE}x = 1\n")), [6..=6]);
        assert_eq!(
            found_in(&CODE.replace("    db", "    # Safe.\n\tdb")),
            [5..=5]
        );
        assert_eq!(found_in(&CODE.replace("return 1", "return 2")), [4..=4]);
    }

    #[test]
    fn an_edit_or_a_new_guard_is_a_change() {
        assert_eq!(found_in(&CODE.replace("delete(id)", "hide(id)")), []);
        assert_eq!(
            found_in(&CODE.replace("    db", "    check(id)\n    db")),
            []
        );
        assert_eq!(found_in(&CODE.replace("def", "@admin_only\ndef")), []);
    }
}

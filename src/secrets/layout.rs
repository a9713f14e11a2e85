//! Where a file's comments, documentation and strings are, by the marks that its kind of file uses.
//!
//! This is no parser, so no detector trusts it alone: a value must also be inert to be masked.

use std::ops::Range;

use crate::words::{holds_any, is_listed};

const HASH: &str =
    "cr coffee ex exs gql graphql hcl jl nim nix php phtml pl pm ps1 py pyi r rb tf tfvars";
const NO_SLASHES: &str =
    "clj coffee cr elm erl ex exs hs ipynb jl lua nim pl pm ps1 py pyi r rb sql vb vbs";
const HEREDOCS: &str = "cr hcl inc php phtml pl pm rb tf tfvars";
const DOC_LINES: [&str; 4] = ["///", "//!", ">>> ", "... "];
const DOC_BLOCKS: [(&str, &str); 3] = [("/**", "*/"), ("=begin", "=end"), ("<#", "#>")];
const TRIPLE_QUOTES: [&str; 2] = ["\"\"\"", "'''"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    /// A docstring, a documentation comment, or a comment that calls itself an example.
    Documentation,
    /// Any other. It may be a real setting that was commented out.
    Comment,
    /// A string, with the quote that opens it.
    Quoted(u8),
}

/// In order, and without overlap.
pub(super) struct Layout(Vec<(Range<usize>, Region)>);

impl Layout {
    /// `extension` is empty for a file that is not code: a script, or settings.
    pub fn of(extension: &str, text: &str) -> Self {
        let marks = Marks {
            hash: extension.is_empty() || is_listed(HASH, extension),
            slashes: !extension.is_empty() && !is_listed(NO_SLASHES, extension),
            dashes: is_listed("elm hs lua sql", extension),
            docstrings: is_listed("ex exs py pyi", extension),
            heredocs: is_listed(HEREDOCS, extension),
        };
        let may_open = |byte: &u8| b"\"'`/#-<>.=".contains(byte);
        let mut regions: Vec<(Range<usize>, Region)> = Vec::new();
        let mut at = 0;
        while let Some(skipped) = text.as_bytes()[at..].iter().position(may_open) {
            at += skipped;
            let (length, region) = marks.piece(&text[..at], &text[at..]);
            let range = at..at + length;
            at = range.end;
            let Some(region) = region else { continue };
            match regions.last_mut() {
                // A run of line comments is one region, so `# Example:` speaks for the lines below.
                Some((last, kind))
                    if *kind == region
                        && !matches!(region, Region::Quoted(_))
                        && adjoins(&text[last.end..range.start]) =>
                {
                    last.end = range.end;
                }
                _ => regions.push((range, region)),
            }
        }
        Self(regions)
    }

    /// The one region that holds all of these bytes, not counting the mark that opens it.
    pub fn around(&self, bytes: &Range<usize>) -> Option<&(Range<usize>, Region)> {
        let next = self.0.partition_point(|(own, _)| own.end <= bytes.start);
        let region = self.0.get(next)?;
        (region.0.start < bytes.start && bytes.end <= region.0.end).then_some(region)
    }

    /// Like `around`, but a comment that speaks of an example counts as documentation.
    pub fn at(&self, text: &str, at: usize) -> Option<Region> {
        let (range, region) = self.around(&(at..at))?;
        let start = text.floor_char_boundary(at.saturating_sub(200));
        let lead = text[start.max(range.start)..at].to_ascii_lowercase();
        let is_example =
            *region == Region::Comment && holds_any(&lead, "example e.g. usage sample");
        Some(match is_example {
            true => Region::Documentation,
            false => *region,
        })
    }
}

struct Marks {
    hash: bool,
    slashes: bool,
    dashes: bool,
    docstrings: bool,
    heredocs: bool,
}

impl Marks {
    /// The length of the region or mark that `rest` starts with.
    fn piece(&self, before: &str, rest: &str) -> (usize, Option<Region>) {
        let through = |open: &str, close: &str| {
            let end = rest[open.len()..].find(close);
            end.map_or(rest.len(), |end| open.len() + end + close.len())
        };
        let line = || memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        let opens = |mark: &str| rest.starts_with(mark);
        let quoted = Some(Region::Quoted(rest.as_bytes()[0]));

        if rest.starts_with(['"', '\'']) {
            let Some(quotes) = TRIPLE_QUOTES.into_iter().find(|quotes| opens(quotes)) else {
                return (string_length(rest), quoted);
            };
            return match self.docstrings && starts_docstring(before) {
                true => (through(quotes, quotes), Some(Region::Documentation)),
                false => (through(quotes, quotes), quoted),
            };
        }
        if self.slashes && opens("`") {
            return (through("`", "`"), quoted);
        }
        if let Some(length) = heredoc_length(rest).filter(|_| self.heredocs) {
            return (length, Some(Region::Quoted(b'"')));
        }
        // `https://`, `src/*` and `$#` open nothing.
        if !before.is_empty() && !before.ends_with(char::is_whitespace) {
            return (1, None);
        }
        let starts_line = || starts_line(before);
        if DOC_LINES.into_iter().any(opens) && starts_line() {
            (line(), Some(Region::Documentation))
        } else if let Some((open, close)) = DOC_BLOCKS.into_iter().find(|(open, _)| opens(open))
            && (starts_line() && !opens("/**/") && (self.slashes == opens("/")))
        {
            (through(open, close), Some(Region::Documentation))
        } else if opens("/*") && (self.slashes || self.dashes) {
            (through("/*", "*/"), Some(Region::Comment))
        } else if opens("<!--") && starts_line() {
            (through("<!--", "-->"), Some(Region::Comment))
        } else if (self.slashes && opens("//"))
            || (self.hash && opens("#") && !opens("#["))
            || (self.dashes && opens("--"))
        {
            (line(), Some(Region::Comment))
        } else {
            (1, None)
        }
    }
}

fn adjoins(gap: &str) -> bool {
    gap.trim().is_empty() && gap.matches('\n').count() <= 1
}

fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with(['\n', '\r'])
}

/// A string that is a statement of its own, or Elixir's `@doc`.
fn starts_docstring(before: &str) -> bool {
    let before = before.strip_suffix(['r', 'u']).unwrap_or(before);
    let continues = before
        .trim_end()
        .ends_with(['(', '[', '{', ',', '=', '+', '\\']);
    (starts_line(before) && !continues) || before.ends_with("doc ")
}

/// A quote that does not close on its line may be an apostrophe, and ends there.
fn string_length(rest: &str) -> usize {
    let mut bytes = rest.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            _ if matches!(byte, b'\n' | b'\r') || byte == rest.as_bytes()[0] => return at + 1,
            _ => {}
        }
    }
    rest.len()
}

/// `<<<SQL`, `<<~YAML` or `<<-EOT` at a line's end, up to the line that repeats the label.
fn heredoc_length(rest: &str) -> Option<usize> {
    const MAX_LINES: usize = 200;
    let after = rest.strip_prefix("<<")?;
    let after = after.strip_prefix(['<', '~', '-']).unwrap_or(after);
    let after = after.strip_prefix(['"', '\'']).unwrap_or(after);
    let is_label = |byte: u8| byte.is_ascii_uppercase() || byte == b'_';
    let (label, after) = after.split_at(super::run_end(after, 0, 30, is_label));
    let body = after.strip_prefix(['"', '\'']).unwrap_or(after);
    let mut length = rest.len() - body.strip_prefix('\n').filter(|_| !label.is_empty())?.len();
    for line in rest[length..].split_inclusive('\n').take(MAX_LINES) {
        if line.trim_start().starts_with(label) {
            return Some(length);
        }
        length += line.len();
    }
    None
}

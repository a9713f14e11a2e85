//! Where a file's comments and documentation are, by the marks that its kind of file uses.
//!
//! This is no parser. A mistake only moves a finding's severity, and never touches masking.

use std::ops::Range;

use crate::words::is_listed;

const HASH: &str = "ex exs php phtml pl pm ps1 py pyi r rb tf";
const NO_SLASHES: &str = "clj erl ex exs ipynb lua pl pm ps1 py pyi r rb sql vb";
const DOC_LINES: [&str; 4] = ["///", "//!", ">>> ", "... "];
const DOC_BLOCKS: [(&str, &str); 3] = [("/**", "*/"), ("=begin", "=end"), ("<#", "#>")];
const TRIPLE_QUOTES: [&str; 2] = ["\"\"\"", "'''"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Remark {
    /// A docstring, a documentation comment, or a comment that calls itself an example.
    Documentation,
    /// Any other. It may be a real setting that was commented out.
    Comment,
}

/// In order, and without overlap.
pub(super) struct Remarks(Vec<(Range<usize>, Remark)>);

impl Remarks {
    /// `extension` is empty for a file that is not code: a script, or settings.
    pub fn of(extension: &str, text: &str) -> Self {
        let marks = Marks {
            hash: extension.is_empty() || is_listed(HASH, extension),
            slashes: !extension.is_empty() && !is_listed(NO_SLASHES, extension),
            dashes: is_listed("lua sql", extension),
            docstrings: is_listed("ex exs py pyi", extension),
        };
        let mut remarks: Vec<(Range<usize>, Remark)> = Vec::new();
        let mut at = 0;
        while at < text.len() {
            let (length, remark) = marks.piece(&text[..at], &text[at..]);
            let range = at..at + length;
            at = range.end;
            let Some(remark) = remark else { continue };
            match remarks.last_mut() {
                // A run of line comments is one remark, so `# Example:` speaks for the lines below.
                Some((last, kind)) if *kind == remark && adjoins(&text[last.end..range.start]) => {
                    last.end = range.end;
                }
                _ => remarks.push((range, remark)),
            }
        }
        Self(remarks)
    }

    pub fn at(&self, text: &str, at: usize) -> Option<Remark> {
        let next = self.0.partition_point(|(range, _)| range.end <= at);
        let (range, remark) = self.0.get(next).filter(|(range, _)| range.start <= at)?;
        let start = text.floor_char_boundary(at.saturating_sub(200));
        let lead = text[start.max(range.start)..at].to_ascii_lowercase();
        Some(match super::holds_any(&lead, "example e.g. usage sample") {
            true => Remark::Documentation,
            false => *remark,
        })
    }
}

struct Marks {
    hash: bool,
    slashes: bool,
    dashes: bool,
    docstrings: bool,
}

impl Marks {
    /// The length of the remark, string or character that `rest` starts with.
    fn piece(&self, before: &str, rest: &str) -> (usize, Option<Remark>) {
        let through = |open: &str, close: &str| {
            let end = rest[open.len()..].find(close);
            end.map_or(rest.len(), |end| open.len() + end + close.len())
        };
        let line = || rest.find('\n').unwrap_or(rest.len());
        let opens = |mark: &str| rest.starts_with(mark);
        let character = rest.chars().next().map_or(1, char::len_utf8);

        if let Some(quotes) = TRIPLE_QUOTES.into_iter().find(|quotes| opens(quotes)) {
            let is_docstring = self.docstrings && starts_docstring(before);
            let remark = is_docstring.then_some(Remark::Documentation);
            return (through(quotes, quotes), remark);
        }
        if rest.starts_with(['"', '\'']) {
            return (string_length(rest), None);
        }
        if self.slashes && opens("`") {
            return (through("`", "`"), None);
        }
        // `https://`, `src/*` and `$#` open nothing.
        let is_apart = before.is_empty() || before.ends_with(char::is_whitespace);
        if !is_apart || !rest.starts_with(['/', '#', '-', '<', '>', '.', '=']) {
            return (character, None);
        }
        let starts_line = || starts_line(before);
        if DOC_LINES.into_iter().any(opens) && starts_line() {
            (line(), Some(Remark::Documentation))
        } else if let Some((open, close)) = DOC_BLOCKS.into_iter().find(|(open, _)| opens(open))
            && (starts_line() && !opens("/**/") && (self.slashes == opens("/")))
        {
            (through(open, close), Some(Remark::Documentation))
        } else if opens("/*") && (self.slashes || self.dashes) {
            (through("/*", "*/"), Some(Remark::Comment))
        } else if opens("<!--") && starts_line() {
            (through("<!--", "-->"), Some(Remark::Comment))
        } else if (self.slashes && opens("//"))
            || (self.hash && opens("#") && !opens("#["))
            || (self.dashes && opens("--"))
        {
            (line(), Some(Remark::Comment))
        } else {
            (character, None)
        }
    }
}

fn adjoins(gap: &str) -> bool {
    gap.trim().is_empty() && gap.matches('\n').count() <= 1
}

fn starts_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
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
            _ if byte == b'\n' || byte == rest.as_bytes()[0] => return at + 1,
            _ => {}
        }
    }
    rest.len()
}

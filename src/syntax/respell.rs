//! Valid code that a grammar misreads, spelled in a way that it reads.
//!
//! Only the parser sees the new spelling. It has the same length, so the lowering still takes names
//! and strings from the real text, and a match inside a string or a comment does no harm. A
//! group must therefore never match the end of a string or a comment, and the code beyond it.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub struct Respelling {
    /// Its first group is replaced. An alternative with no group marks code to leave alone.
    pattern: &'static str,
    with: With,
    /// The grammar misreads it with no error, so it is looked for in any file that has this text.
    silent_sign: Option<&'static str>,
    compiled: OnceLock<Regex>,
}

pub enum With {
    Spaces,
    /// Underscores.
    Name,
    /// Padded with spaces.
    Text(&'static str),
    /// Changed in place.
    Edit(fn(&mut [u8])),
}

impl Respelling {
    /// For a file in which the grammar found an error.
    pub const fn new(pattern: &'static str, with: With) -> Self {
        Self {
            pattern,
            with,
            silent_sign: None,
            compiled: OnceLock::new(),
        }
    }

    pub const fn always(sign: &'static str, pattern: &'static str, with: With) -> Self {
        Self {
            pattern,
            with,
            silent_sign: Some(sign),
            compiled: OnceLock::new(),
        }
    }

    /// Whether it applies before the first parse.
    pub(super) fn is_due(&self, code: &[u8]) -> bool {
        let has = |sign: &str| memchr::memmem::find(code, sign.as_bytes()).is_some();
        self.silent_sign.is_some_and(has)
    }

    pub(super) fn apply(&self, code: &mut Cow<'_, [u8]>) {
        let regex = self.compiled.get_or_init(|| {
            let mut builder = RegexBuilder::new(self.pattern);
            let regex = builder.unicode(false).multi_line(true).build();
            regex.expect("the patterns are tested")
        });
        let groups = regex.captures_iter(code).filter_map(|found| found.get(1));
        for range in groups.map(|group| group.range()).collect::<Vec<_>>() {
            let place = &mut code.to_mut()[range];
            let (text, padding) = match self.with {
                With::Spaces => ("", b' '),
                With::Name => ("", b'_'),
                With::Text(text) => (text, b' '),
                With::Edit(edit) => {
                    edit(place);
                    continue;
                }
            };
            let spelling = text.bytes().chain(std::iter::repeat(padding));
            place
                .iter_mut()
                .zip(spelling)
                .for_each(|(old, new)| *old = new);
        }
    }
}

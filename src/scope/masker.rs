//! Masks what the secrets detector recognises, and the credentials that only a reviewer recognised.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use crate::change::{Change, Text};
use crate::report::Finding;
use crate::secrets::{self, MASK};

/// Shorter literals are too common to be masked wherever they stand.
const SHORTEST: usize = 4;

#[derive(Clone, Default)]
pub struct Masker {
    /// Values known to be credentials from their use, as in `connect(host, "app", "hunter2")`.
    values: BTreeSet<String>,
}

impl Masker {
    /// Learns the values behind any secret findings that the detector would leave readable.
    pub fn learn(&mut self, change: &Change, findings: &[Finding]) {
        let is_in_head = |f: &&Finding| f.is_secret() && f.commit.is_none() && f.removed.is_none();
        let mut masked: HashMap<&str, Text> = HashMap::new();
        for finding in findings.iter().filter(is_in_head) {
            let text = masked.entry(&finding.path).or_insert_with(|| {
                let text = change.head.read(&finding.path).unwrap_or_default();
                Text::new(self.mask(&finding.path, text.as_str()).into_owned())
            });
            let lines = text.lines(finding.line..=finding.end_line);
            if !lines.contains(MASK) {
                self.values.extend(values_in(lines).map(str::to_owned));
            }
        }
    }

    /// Whether these lines of a secret finding still show a value.
    pub fn leaves_readable(lines: &str) -> bool {
        !lines.contains(MASK) && values_in(lines).next().is_some()
    }

    /// In code, a learnt value is masked only as a whole literal, so that it cannot swallow code.
    pub fn mask<'t>(&self, path: &str, text: &'t str) -> Cow<'t, str> {
        let mut text = secrets::mask(path, text);
        for value in &self.values {
            if text.contains(value) {
                text = Cow::Owned(mask_whole_values(&text, value));
            }
        }
        text
    }

    /// For a sentence about a secret, where its value may stand anywhere.
    pub fn mask_prose(&self, text: &str) -> String {
        let text = secrets::mask("", text).into_owned();
        (self.values.iter()).fold(text, |text, value| text.replace(value, MASK))
    }
}

/// The last quoted literal of each line, or else the one word that it assigns.
fn values_in(lines: &str) -> impl Iterator<Item = &str> {
    lines.lines().filter_map(|line| {
        let quote = line.chars().find(|c| matches!(c, '"' | '\'' | '`'));
        let long_enough = |value: &&str| value.len() >= SHORTEST;
        match quote {
            Some(quote) => line
                .split(quote)
                .skip(1)
                .step_by(2)
                .filter(long_enough)
                .last(),
            None => {
                let value = line.split_once(['=', ':'])?.1.trim();
                Some(value).filter(|v| long_enough(v) && !v.contains([' ', '(']))
            }
        }
    })
}

fn mask_whole_values(text: &str, value: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, _) in text.match_indices(value) {
        let (before, after) = (&text[..start], &text[start + value.len()..]);
        let is_quoted = |quote| before.ends_with(quote) && after.starts_with(quote);
        let is_assigned = before.trim_end_matches(' ').ends_with(['=', ':'])
            && (after.is_empty() || after.starts_with('\n'))
            && !value.contains([' ', '(']);
        if ['"', '\'', '`'].into_iter().any(is_quoted) || is_assigned {
            masked.push_str(&text[copied..start]);
            masked.push_str(MASK);
            copied = start + value.len();
        }
    }
    masked + &text[copied..]
}

//! Finds secrets in text, and masks them.
//!
//! Masking is generous and reporting is strict: a value that may be a secret is hidden, and only one
//! that very likely is becomes a finding. A mask covers nothing that could run, so a flaw cannot be
//! hidden from the model by dressing it as a secret. Every detector takes linear time.
//!
//! The detectors, from the firmest evidence to the weakest:
//!
//! | Evidence | In |
//! | --- | --- |
//! | A known format | `providers`, `private_key` |
//! | A plain value right after its name | `assignment`, `url` |
//! | The value's context | `shapes`, `calls`, `commands`, `stores`, `encoded`; `judge` rates them |
//! | Its look alone, which only masks | `opaque` |

mod assignment;
mod bundled;
mod calls;
mod commands;
mod encoded;
mod files;
mod history;
mod inert;
mod judge;
mod known;
mod layout;
mod literals;
mod locate;
mod name;
mod needles;
mod opaque;
mod place;
mod private_key;
mod providers;
mod public;
mod randomness;
mod scanner;
mod shapes;
mod stores;
mod suites;
mod url;
mod value;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

pub use files::{holds_settings, is_credential_file};
pub use known::KnownSecrets;
pub(crate) use place::{Place, Purpose};
pub use scanner::Scanner;

use crate::report::Severity;

pub const MASK: &str = "[masked secret]";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// In bytes. A private key spans several lines.
    pub range: Range<usize>,
    /// A noun phrase with its article: "a GitHub token".
    pub kind: &'static str,
    pub severity: Severity,
    /// Only its context gives it away, which the analysis reads better where it reads it at all.
    pub is_inferred: bool,
    /// It stands where it does not matter, as in a test. [`find`] leaves these out, but they count
    /// when the copies of a secret are numbered for their ids.
    is_excused: bool,
}

/// Text that must be masked.
struct Match {
    /// In order, never empty, and each within one line.
    pieces: Vec<Range<usize>>,
    kind: &'static str,
    /// What it would be in the product. None when it is too doubtful to report.
    severity: Option<Severity>,
}

impl Match {
    fn new(range: Range<usize>, kind: &'static str, severity: Option<Severity>) -> Self {
        Self {
            pieces: vec![range],
            kind,
            severity,
        }
    }

    fn span(&self) -> Range<usize> {
        self.pieces[0].start..self.pieces[self.pieces.len() - 1].end
    }

    fn reported(&self, is_inferred: bool) -> Option<Secret> {
        Some(Secret {
            range: self.span(),
            kind: self.kind,
            severity: self.severity?,
            is_inferred,
            is_excused: false,
        })
    }

    /// For a value of no known format, which matters less in some places.
    fn tempered(&self, place: &Place, text: &str, is_inferred: bool) -> Option<Secret> {
        let mut secret = self.reported(is_inferred)?;
        let is_example = || place.purpose_at(text, secret.range.start) == Purpose::Sample;
        match place.temper(text, &secret.range, secret.severity) {
            Some(severity) => secret.severity = severity,
            None if is_inferred || (secret.severity < Severity::High && is_example()) => {
                return None;
            }
            None => secret.is_excused = true,
        }
        Some(secret)
    }
}

struct Matches {
    by_format: Vec<Match>,
    by_name: Vec<Match>,
    by_context: Vec<Match>,
}

impl Matches {
    fn of(place: &Place, text: &str) -> Self {
        let mut matches = Self::plain(place, text);
        if !place.is_lock_file() {
            let detectors = [
                calls::matches,
                commands::matches,
                stores::matches,
                encoded::matches,
            ];
            (matches.by_context).extend(detectors.into_iter().flat_map(|find| find(place, text)));
        }
        matches
    }

    /// What formats, names and addresses give away.
    fn plain(place: &Place, text: &str) -> Self {
        let mut matches = Self {
            by_format: private_key::matches(place, text),
            by_name: url::matches(text),
            by_context: url::logins(place, text),
        };
        matches.by_format.extend(providers::matches(place, text));
        if !place.is_lock_file() {
            assignment::add_matches(place, text, &mut matches);
        }
        matches
    }

    fn all(self) -> impl Iterator<Item = Match> {
        (self.by_format.into_iter().chain(self.by_name)).chain(self.by_context)
    }

    fn secrets(&mut self, place: &Place, text: &str) -> Vec<Secret> {
        (self.by_format).sort_by_key(|found| (found.span().start, Reverse(found.severity)));
        // A known format has the last word on its text, even when that word is "only an example".
        let is_free =
            |found: &&Match| overlapping(&self.by_format, Match::span, found.span()).is_none();
        let formats = self
            .by_format
            .iter()
            .filter_map(|found| found.reported(false));
        let named = self.by_name.iter().filter(is_free);
        let named = named.filter_map(|found| found.tempered(place, text, false));
        let mut secrets = in_order(formats.chain(named).collect());

        let mut inferred = Vec::new();
        let by_context = self.by_context.iter().filter(is_free);
        for secret in by_context.filter_map(|found| found.tempered(place, text, true)) {
            let same = overlapping(&secrets, |plain| plain.range.clone(), secret.range.clone());
            match same.map(|index| &mut secrets[index]) {
                Some(same) if same.is_excused || same.severity < secret.severity => {
                    (same.severity, same.is_excused) = (secret.severity, false);
                }
                Some(_) => {}
                None => inferred.push(secret),
            }
        }
        secrets.extend(inferred);
        in_order(secrets)
    }
}

/// The index of an item that overlaps `span`, in a list that is in order.
fn overlapping<T>(
    items: &[T],
    span_of: impl Fn(&T) -> Range<usize>,
    span: Range<usize>,
) -> Option<usize> {
    let started = items.partition_point(|item| span_of(item).start < span.end);
    (started.checked_sub(1)).filter(|last| span_of(&items[*last]).end > span.start)
}

fn in_order(mut secrets: Vec<Secret>) -> Vec<Secret> {
    secrets.sort_by_key(|secret| secret.range.start);
    secrets.dedup_by(|later, kept| later.range.start < kept.range.end);
    secrets
}

/// The secrets worth reporting, in order and without overlap.
pub fn find(path: &str, text: &str) -> Vec<Secret> {
    let place = Place::of_text(path, text);
    let mut secrets = Matches::of(&place, text).secrets(&place, text);
    secrets.retain(|secret| !secret.is_excused);
    secrets
}

/// The text with every likely secret replaced by [`MASK`], and every line where it was.
///
/// Mask a whole file and then cut lines from it: the middle of a private key is not recognisable
/// alone. `path` is empty for prose.
pub fn mask<'a>(path: &str, text: &'a str) -> Cow<'a, str> {
    mask_with(path, text, &KnownSecrets::default())
}

/// Like [`mask`], and for the values that other files gave away as well.
pub fn mask_with<'a>(path: &str, text: &'a str, known: &KnownSecrets) -> Cow<'a, str> {
    let place = Place::of_text(path, text);
    let matches = Matches::of(&place, text).all();
    let mut pieces: Vec<Range<usize>> = matches.flat_map(|found| found.pieces).collect();
    pieces.extend(opaque::ranges(&place, text));
    pieces.extend(known.ranges(&place, text));
    if pieces.is_empty() {
        return Cow::Borrowed(text);
    }
    pieces.sort_by_key(|piece| piece.start);
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for piece in pieces {
        if piece.start >= copied {
            masked.push_str(&text[copied..piece.start]);
            masked.push_str(MASK);
        }
        copied = copied.max(piece.end);
    }
    masked.push_str(&text[copied..]);
    Cow::Owned(masked)
}

/// Where the run of accepted bytes that starts at `start` ends, looking no further than `limit`.
fn run_end(text: &str, start: usize, limit: usize, accepts: impl Fn(u8) -> bool) -> usize {
    let rest = text.as_bytes()[start..].iter().take(limit);
    start + rest.take_while(|&&byte| accepts(byte)).count()
}

/// The text on both sides of `range`, up to `reach` bytes each, in small letters.
fn nearby(text: &str, range: &Range<usize>, reach: usize) -> String {
    let start = text.floor_char_boundary(range.start.saturating_sub(reach));
    text[start..text.floor_char_boundary(range.end + reach)].to_ascii_lowercase()
}

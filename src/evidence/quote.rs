//! Finds a quote in a file. Spacing may differ, since models reflow code; nothing else may.

use std::ops::{Range, RangeInclusive};

use crate::change::Text;
use crate::words::without_spaces;

const MAX_MATCHES: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Match {
    pub bytes: Range<usize>,
    pub lines: RangeInclusive<u32>,
}

/// Every place where the quote stands, in order. Punctuation alone quotes nothing.
pub fn find_quote(text: &Text, quote: &str) -> Vec<Match> {
    let kept = || (text.as_str().char_indices()).filter(|(_, c)| !c.is_whitespace());
    let haystack: String = kept().map(|(_, character)| character).collect();
    let needle = [without_spaces(quote), without_spaces(&undecorated(quote))]
        .into_iter()
        .filter(|needle| needle.chars().any(char::is_alphanumeric))
        .find(|needle| haystack.contains(needle));
    let Some(needle) = needle else {
        return Vec::new();
    };

    // For each byte of the haystack in turn, where it is in the text.
    let mut origins = kept().flat_map(|(at, character)| at..at + character.len_utf8());
    let mut passed = 0;
    let mut origin_of = |offset: usize| {
        let origin = origins.nth(offset.checked_sub(passed)?);
        passed = offset + 1;
        origin
    };
    let starts = haystack.match_indices(&needle).take(MAX_MATCHES);
    starts
        .filter_map(|(offset, _)| {
            let first = origin_of(offset)?;
            let last = origin_of(offset + needle.len() - 1).unwrap_or(first);
            Some(Match {
                bytes: first..last + 1,
                lines: text.line_at(first)..=text.line_at(last),
            })
        })
        .collect()
}

/// The quote without code fences, and without the `+12| ` margin that it was shown with.
fn undecorated(quote: &str) -> String {
    let lines = quote.lines().filter(|line| !line.starts_with("```"));
    let lines = lines.map(|line| {
        let unmarked = line.trim_start().strip_prefix(['+', '-']).unwrap_or(line);
        match unmarked.split_once('|') {
            Some((margin, code)) if margin.trim().parse::<u32>().is_ok() => code,
            _ => unmarked,
        }
    });
    let code = lines.collect::<Vec<_>>().join("\n");
    code.trim().trim_matches('`').to_owned()
}

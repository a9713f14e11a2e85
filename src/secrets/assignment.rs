//! Secrets of no known format, given away by the name that they are assigned to.

use std::ops::Range;
use std::sync::LazyLock;

use super::name::{Name, Promise};
use super::needles::Needles;
use super::value::{
    Strength, is_placeholder, is_stored_form, is_uuid, looks_random, may_be_code, reads_variable,
    strength,
};
use super::{MASK, Match, Place, holds_any, run_end};
use crate::report::Severity;
use crate::words::is_listed;

const LONGEST_NAME: usize = 80;
const LONGEST_VALUE: usize = 1024;
const ESCAPED_QUOTE: &str = "\\\"";

/// Values that describe a field instead of filling it.
const VOCABULARY: &str = "always bearer boolean confirmed default disabled empty enabled encrypted \
    false hashed hidden include inherit input never none null number omit optional plain prompt \
    read required same-origin string text true undefined unknown unset value varchar write";
const FAVOURITES: &str = "admin administrator dragon guest letmein monkey mysql oracle postgres \
    qwerty raspberry root toor welcome";
/// How a made-up secret starts, as against the name of a field: `dev-secret`, not `devicePassword`.
const BOASTS: &str = "super top very my dev";
/// The example in the standard for HTTP's basic authentication.
const ALADDIN: &str = "QWxhZGRpbjpv";

static KEYWORDS: LazyLock<Needles> = LazyLock::new(|| {
    let words = "pass pwd secret token key credential auth bearer basic";
    Needles::in_any_case(words.split(' ').collect())
});

/// How a name leads to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// `name = value`, or a fallback such as `env.NAME || value`.
    Assigned,
    /// `name: value` or `name => value`, which schemas and translations use too.
    Entry,
    /// `name == value`, `f("name", value)` or `setName(value)`.
    Passed,
    /// `<name>value</name>`
    Element,
}

pub(super) fn matches(place: &Place, text: &str) -> Vec<Match> {
    let is_name_byte =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let mut found = Vec::new();
    let mut scanned = 0;
    for (hit, _) in KEYWORDS.find_iter(text) {
        if hit.start < scanned || text[..hit.end].ends_with(MASK.trim_end_matches(']')) {
            continue;
        }
        let before = text.as_bytes()[..hit.start].iter().rev().take(LONGEST_NAME);
        let start = hit.start - before.take_while(|&&byte| is_name_byte(byte)).count();
        let name = start..run_end(text, hit.end, usize::MAX, is_name_byte);
        scanned = name.end;
        let secret = authorization(place, text, &name).or_else(|| assigned(place, text, &name));
        if let Some(secret) = secret {
            scanned = secret.span().end;
            found.push(secret);
        }
    }
    found
}

/// `Bearer …` or `Basic …`, as an HTTP header has it.
fn authorization(place: &Place, text: &str, name: &Range<usize>) -> Option<Match> {
    if !matches!(&text[name.clone()], "Bearer" | "Basic") || !text[name.end..].starts_with(' ') {
        return None;
    }
    let accepts = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte);
    let range = name.end + 1..run_end(text, name.end + 1, LONGEST_VALUE, accepts);
    let value = &text[range.clone()];
    let is_token = looks_random(value) && !text[range.end..].starts_with('(');
    let severity = place
        .purpose_at(text, name.start)
        .temper(Severity::High)
        .filter(|_| !is_placeholder(value) && !value.starts_with(ALADDIN));
    is_token.then(|| Match::new(range, "an authorization header", severity))
}

fn assigned(place: &Place, text: &str, name_range: &Range<usize>) -> Option<Match> {
    let (link, start) = link(place, text, name_range)?;
    let name = Name::of(&text[name_range.clone()])?;
    let (range, quote) = literal(place, text, name_range, link, start)?;
    let value = &text[range.clone()];
    let lower = value.to_ascii_lowercase();
    let is_location =
        value.starts_with(['/', '.', '~', '#', '@', ':', '-']) && !looks_random(value);
    if value.len() < 4
        || is_location
        || value.contains("://")
        || reads_variable(value)
        || is_listed(VOCABULARY, &lower)
        || (place.interpolates && value.contains("$("))
        || may_be_code(value, place.interpolates && quote != Some("'"))
    {
        return None;
    }

    let strength = strength(value);
    let names_a_secret = holds_any(&lower, "pass pwd secret token key credential auth");
    let before = &text[..name_range.start];
    // Ids, digests and shared links are random too.
    let may_be_id =
        value.len() < 20 || (!name.is_explicit && (is_uuid(value) || before.ends_with(['?', '&'])));
    let severity = match (name.promise, strength) {
        (Promise::Token, Strength::Strong) if looks_random(value) && !may_be_id => {
            Some(Severity::High)
        }
        (Promise::Token, Strength::Strong) => (!names_a_secret).then_some(Severity::Medium),
        (Promise::Token, _) => return None,
        (Promise::Password, Strength::Strong) if is_uuid(value) => None,
        (_, Strength::Strong) => Some(Severity::High),
        (_, Strength::Weak) => {
            let is_constant = names_a_secret && value == value.to_ascii_uppercase();
            let is_label = value.contains(['-', '_', '.']) && (link == Link::Passed || is_constant);
            (!is_label).then_some(Severity::Medium)
        }
        _ if is_listed(FAVOURITES, value) || is_boast(&lower) => Some(Severity::Medium),
        _ if names_a_secret || link == Link::Passed => return None,
        _ if link == Link::Assigned && is_chosen_words(value) => Some(Severity::Medium),
        // Without quotes, a plain word in a sentence is no value at all.
        _ if quote.is_none() && place.is_prose => return None,
        _ => None,
    };
    let is_address = value.starts_with("0x") && value.len() == 42;
    let is_type_name = before.ends_with("::");
    let is_doubtful = is_type_name
        || name.is_disclaimed
        || is_address
        || is_placeholder(value)
        || is_stored_form(value);
    let kind = match name.promise {
        Promise::Password => "a password",
        Promise::Secret => "a secret key",
        Promise::Token => "a key or token",
    };
    // Outside a notebook, an assignment within a string is mostly somebody's example.
    let is_quotation = quote == Some(ESCAPED_QUOTE) && !place.is_notebook;
    let severity = severity.filter(|_| !is_doubtful && !is_quotation);
    let severity = severity.and_then(|severity| place.purpose_at(text, start).temper(severity));
    Some(Match::new(range, kind, severity))
}

fn is_boast(value: &str) -> bool {
    let mut rests = BOASTS
        .split(' ')
        .filter_map(|boast| value.strip_prefix(boast));
    rests.any(|rest| {
        (rest.starts_with(['-', '_']) || rest.starts_with("secret"))
            && holds_any(rest, "secret pass key")
    })
}

/// One word, or a passphrase. Two words are mostly an identifier.
fn is_chosen_words(value: &str) -> bool {
    value.bytes().all(|b| b.is_ascii_lowercase() || b == b'-') && value.matches('-').count() != 1
}

/// What follows the name, and where the value starts.
fn link(place: &Place, text: &str, name: &Range<usize>) -> Option<(Link, usize)> {
    let skip_spaces = |at: usize| run_end(text, at, 80, |byte| matches!(byte, b' ' | b'\t'));
    let closing = quote_at(text, name.end);
    let is_quoted = closing.is_some();
    let closed = run_end(text, name.end + closing.map_or(0, str::len), 1, |b| {
        b == b']'
    });
    let at = skip_spaces(closed);
    let rest = &text[at..];
    let before = &text[..name.start];
    let is_first_argument = is_quoted && before.trim_end_matches(['"', '\'']).ends_with('(');
    let method = text[name.clone()].rsplit('.').next().unwrap_or_default();

    // In a Vue template, `:secret="…"` holds an expression.
    if rest.starts_with("=\"") && before.ends_with([':', '@']) {
        return None;
    }

    let operators = [
        ("===", Link::Passed),
        ("!==", Link::Passed),
        ("==", Link::Passed),
        ("!=", Link::Passed),
        ("=>", Link::Entry),
        (":=", Link::Assigned),
        ("?=", Link::Assigned),
        ("||", Link::Assigned),
        ("??", Link::Assigned),
        ("=", Link::Assigned),
        ("value=", Link::Entry),
    ];
    let (link, end) = match operators.iter().find(|(sign, _)| rest.starts_with(sign)) {
        Some((sign, link)) => (*link, at + sign.len()),
        None if rest.starts_with('>') && before.ends_with('<') => (Link::Element, at + 1),
        None if rest.starts_with(',') && is_first_argument => (Link::Passed, at + 1),
        None if rest.starts_with('(') && method.starts_with("set") => (Link::Passed, at + 1),
        None => match after_type(text, at).filter(|_| place.is_code && !is_quoted) {
            Some(end) => (Link::Assigned, end),
            // In `ok ? "password" : "text"` the colon joins nothing.
            None if rest.starts_with(':') && !(is_quoted && at > closed && place.is_code) => {
                (Link::Entry, at + 1)
            }
            None => return None,
        },
    };
    Some((link, skip_spaces(end)))
}

/// Past the `=` of `password: str = …` or `password string = …`.
fn after_type(text: &str, at: usize) -> Option<usize> {
    let accepts = |byte: u8| byte.is_ascii_alphabetic() || b":&'[] ".contains(&byte);
    let end = run_end(text, at, 30, accepts);
    let declared = text[at..end].to_ascii_lowercase();
    let is_type = declared.starts_with(':') || declared.trim_end() == "string";
    (is_type && declared.contains("str") && text[end..].starts_with("= ")).then_some(end + 1)
}

/// An escaped quote belongs to code or JSON that stands inside a string, as in a notebook.
fn quote_at(text: &str, at: usize) -> Option<&'static str> {
    ["\"", "'", ESCAPED_QUOTE]
        .into_iter()
        .find(|quote| text[at..].starts_with(quote))
}

/// The value's text, and the quote around it.
fn literal(
    place: &Place,
    text: &str,
    name: &Range<usize>,
    link: Link,
    start: usize,
) -> Option<(Range<usize>, Option<&'static str>)> {
    let marked = start + usize::from(text[start..].starts_with(['b', 'r', 'u']));
    if let Some(quote) = quote_at(text, marked) {
        let start = marked + quote.len();
        let accepts = |byte: u8| byte != quote.as_bytes()[0] && byte.is_ascii_graphic();
        let end = run_end(text, start, LONGEST_VALUE, accepts);
        return text[end..]
            .starts_with(quote)
            .then_some((start..end, Some(quote)));
    }

    // A connection string or a query, which may stand inside a string of any language.
    let is_parameter = start == name.end + 1
        && text[name.end..].starts_with('=')
        && text[..name.start].ends_with([';', '?', '&']);
    // In a script, `&` starts the next command.
    let ends_at_ampersand = is_parameter || (link == Link::Assigned && !place.is_settings);
    let accepts = |byte: u8| {
        byte.is_ascii_graphic()
            && !b"\"'`<;,\\".contains(&byte)
            && !(ends_at_ampersand && byte == b'&')
    };
    let end = run_end(text, start, LONGEST_VALUE, accepts);
    let (value, rest) = (&text[start..end], &text[end..]);
    let after = rest[..run_end(rest, 0, 80, |byte| byte == b' ')].len();
    let ends_line = rest[after..]
        .chars()
        .next()
        .is_none_or(|c| "\r\n#\\".contains(c));
    let is_strong = || {
        value.len() < LONGEST_VALUE
            && !value.contains(['(', '.'])
            && strength(value) == Strength::Strong
    };
    let is_value = match link {
        Link::Element => rest.starts_with("</"),
        _ if is_parameter => {
            is_strong() && (!place.is_code || rest.starts_with([';', '&', '"', '\'']))
        }
        _ if place.is_code => false,
        Link::Passed => false,
        // `*name` and `&name` are YAML's references, and `!name` is a tag.
        _ => (ends_line || is_strong()) && !value.starts_with(['*', '&', '!']),
    };
    is_value.then_some((start..end, None))
}

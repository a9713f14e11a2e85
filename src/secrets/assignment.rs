//! Secrets of no known format, given away by the name that they are assigned to.

use std::ops::Range;
use std::sync::LazyLock;

use super::judge::judge;
use super::layout::Region;
use super::name::{Name, Promise};
use super::needles::Needles;
use super::value::{
    Strength, is_favourite, is_location, is_placeholder, is_stored_form, is_uuid, is_vocabulary,
    looks_random, may_be_code, reads_variable, strength,
};
use super::{MASK, Match, Matches, Place, public, run_end, shapes};
use crate::report::Severity;
use crate::words::{has_word, holds_any};

const MAX_NAME_LEN: usize = 80;
const MAX_VALUE_LEN: usize = 1024;
const ESCAPED_QUOTE: &str = "\\\"";

/// Calls that take a setting's name and then its value.
const SETTERS: &str = "add* append config* default* define env* fetch get* header* option* param* \
    prop* put* set* var*";
/// How a made-up secret starts, as against the name of a field: `dev-secret`, not `devicePassword`.
const BOASTS: &str = "super top very my dev";
/// The example in the standard for HTTP's basic authentication.
const ALADDIN: &str = "QWxhZGRpbjpv";

static KEYWORDS: LazyLock<Needles> = LazyLock::new(|| {
    let words = "pass|pwd|secret|token|key|cred|auth|bearer|basic|salt|pepper|psk|pin|cookie|\
        session|sig|seed|mnemonic|senha|contrasena|kennwort|wachtwoord|pw |pw=|pw:|pw\"|pw'";
    Needles::in_any_case(words.split('|').collect())
});

/// How a name leads to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    /// `name = value`, or a fallback such as `env.NAME || value`.
    Assigned,
    /// `name: value` or `name => value`, which schemas and translations use too.
    Entry,
    /// `name == value`, `set("name", value)` or `setName(value)`.
    Passed,
    /// `f("name", value)`, where the two may have nothing to do with each other.
    Listed,
    /// `<name>value</name>`
    Element,
}

pub(super) fn add_matches(place: &Place, text: &str, matches: &mut Matches) {
    let is_name_byte =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let mut scanned = 0;
    for (hit, _) in KEYWORDS.find_iter(text) {
        if hit.start < scanned || text[..hit.end].ends_with(MASK.trim_end_matches(']')) {
            continue;
        }
        let before = text.as_bytes()[..hit.start].iter().rev().take(MAX_NAME_LEN);
        let start = hit.start - before.take_while(|&&byte| is_name_byte(byte)).count();
        let name = start..run_end(text, hit.start, usize::MAX, is_name_byte);
        scanned = name.end;
        let secret = authorization(text, &name).or_else(|| assigned(place, text, &name));
        if let Some(secret) = secret {
            scanned = secret.span().end;
            matches.by_name.push(secret);
        }
        (matches.by_context).extend(less_direct(place, text, &name).into_iter().flatten());
    }
}

fn less_direct(place: &Place, text: &str, range: &Range<usize>) -> Option<Vec<Match>> {
    // Most names are followed by nothing that could lead to a value.
    let is_called = text[range.end..].starts_with('(') && !text[range.clone()].contains("set");
    if is_called || text[range.end..].starts_with([')', ';']) {
        return None;
    }
    let mut name = Name::read(&text[range.clone()])?;
    let before = &text[..range.start];
    // A type's name, a link that is meant to be shared, or somebody's example inside a string.
    name.is_disclaimed |= before.ends_with("::")
        || (!name.is_explicit && before.ends_with(['?', '&']))
        || (before.ends_with(ESCAPED_QUOTE) && !place.is_notebook);
    let values = shapes::values_of(place, text, range);
    let judged = values.iter().map(|value| judge(place, text, &name, value));
    let mut found: Vec<Match> = judged.flatten().collect();
    if values.is_empty()
        && let Some((Link::Assigned | Link::Entry, start)) = link(place, text, range)
        && let Some(pieces) =
            shapes::byte_list(text, start).or_else(|| shapes::number(text, &name, start))
    {
        found.push(Match {
            pieces,
            kind: name.promise.kind(),
            severity: None,
        });
    }
    Some(found)
}

/// `Bearer …` or `Basic …`, as an HTTP header has it.
fn authorization(text: &str, name: &Range<usize>) -> Option<Match> {
    if !matches!(&text[name.clone()], "Bearer" | "Basic") || !text[name.end..].starts_with(' ') {
        return None;
    }
    let accepts = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte);
    let range = name.end + 1..run_end(text, name.end + 1, MAX_VALUE_LEN, accepts);
    let value = &text[range.clone()];
    let is_token = looks_random(value) && !text[range.end..].starts_with('(');
    let is_real = is_token && !is_placeholder(value) && !value.starts_with(ALADDIN);
    is_token.then(|| {
        Match::new(
            range,
            "an authorization header",
            is_real.then_some(Severity::High),
        )
    })
}

fn assigned(place: &Place, text: &str, name_range: &Range<usize>) -> Option<Match> {
    let (link, start) = link(place, text, name_range)?;
    let name = Name::of(&text[name_range.clone()])?;
    let (range, quote) = literal(place, text, name_range, link, start)?;
    let value = &text[range.clone()];
    let lower = value.to_ascii_lowercase();
    // Single quotes inside double ones, as in a query, do not stop a variable from being read.
    let is_verbatim = || {
        let around = place.layout(text).around(&range);
        quote == Some("'") && !matches!(around, Some((_, Region::Quoted(b'"'))))
    };
    let interpolates = place.interpolates && value.contains('$') && !is_verbatim();
    if value.len() < 4
        || is_location(value)
        || text[..name_range.start].ends_with("${")
        || value.contains("://")
        || reads_variable(value)
        || is_vocabulary(value)
        || (place.interpolates && value.contains("$("))
        || may_be_code(value, interpolates)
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
        (Promise::Token | Promise::Hint, _) => return None,
        (Promise::Password, Strength::Strong) if is_uuid(value) => None,
        (_, Strength::Strong) => Some(Severity::High),
        (_, Strength::Words) if link == Link::Listed => return None,
        _ if link == Link::Listed => None,
        (_, Strength::Weak) => {
            let is_constant = names_a_secret && value == value.to_ascii_uppercase();
            let is_label = value.contains(['-', '_', '.']) && (link == Link::Passed || is_constant);
            (!is_label && !value.contains('=')).then_some(Severity::Medium)
        }
        _ if is_favourite(value) || is_boast(&lower) => Some(Severity::Medium),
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
        || is_stored_form(value)
        || public::is_public(text, &name, &range);
    // Outside a notebook, an assignment within a string is mostly somebody's example.
    let is_quotation = quote == Some(ESCAPED_QUOTE) && !place.is_notebook;
    let severity = severity.filter(|_| !is_doubtful && !is_quotation);
    Some(Match::new(range, name.promise.kind(), severity))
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
pub(super) fn link(place: &Place, text: &str, name: &Range<usize>) -> Option<(Link, usize)> {
    let skip_spaces = |at: usize| run_end(text, at, 80, |byte| matches!(byte, b' ' | b'\t'));
    let closing = quote_at(text, name.end);
    let is_quoted = closing.is_some();
    let closed = name.end + closing.map_or(0, str::len);
    let brackets = ["]", "[]"]
        .into_iter()
        .find(|b| text[closed..].starts_with(b));
    let closed = closed + brackets.map_or(0, str::len);
    let at = skip_spaces(closed);
    let rest = &text[at..];
    let before = &text[..name.start];
    let is_first_argument = is_quoted && before.trim_end_matches(['"', '\'', ' ']).ends_with('(');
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
        None if rest.starts_with(',') && is_first_argument => match sets_by_name(before) {
            true => (Link::Passed, at + 1),
            false => (Link::Listed, at + 1),
        },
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

fn sets_by_name(before_name: &str) -> bool {
    let start = before_name.ceil_char_boundary(before_name.len().saturating_sub(40));
    let call = before_name[start..].trim_end_matches(['"', '\'', '(', ' ']);
    let callee = call
        .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
        .next();
    has_word(callee.unwrap_or_default(), SETTERS)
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
        let end = run_end(text, start, MAX_VALUE_LEN, accepts);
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
    let end = run_end(text, start, MAX_VALUE_LEN, accepts);
    let (value, rest) = (&text[start..end], &text[end..]);
    let after = rest[..run_end(rest, 0, 80, |byte| byte == b' ')].len();
    let ends_line = rest[after..]
        .chars()
        .next()
        .is_none_or(|c| "\r\n#\\".contains(c));
    let is_strong = || {
        value.len() < MAX_VALUE_LEN
            && !value.contains(['(', '.'])
            && strength(value) == Strength::Strong
    };
    let is_value = match link {
        Link::Element => rest.starts_with("</"),
        _ if is_parameter => {
            is_strong() && (!place.is_code || rest.starts_with([';', '&', '"', '\'']))
        }
        _ if place.is_code => false,
        Link::Passed | Link::Listed => false,
        // `*name` and `&name` are YAML's references, and `!name` is a tag.
        _ => (ends_line || is_strong()) && !value.starts_with(['*', '&', '!']),
    };
    is_value.then_some((start..end, None))
}

//! Judges a literal that stands where a credential would: is it to be masked, and reported?

use super::inert::is_inert;
use super::literals::{Literal, Role};
use super::name::{Name, Promise};
use super::randomness::{could_be_password, is_generated, is_technical, readability};
use super::value::{
    Strength, is_location, is_placeholder, is_stored_form, is_uuid, is_vocabulary, looks_random,
    reads_variable, strength,
};
use super::{Match, Place, public};
use crate::report::Severity;
use crate::words::{has_word, holds_any, is_listed, lower_case_words};

/// A value made of these and of its name's own words is a label, such as `current-password`.
const LABEL_WORDS: &str = "access api auth change client confirm confirmation current field \
    forgot hash id input key login new old pass passwd password pwd refresh repeat reset secret \
    token user username";
/// These make a sentence of a phrase.
const FUNCTION_WORDS: &str =
    "a an are be cannot enter for in invalid is must no not of or please required the to your";

pub(super) fn judge(place: &Place, text: &str, name: &Name, literal: &Literal) -> Option<Match> {
    let range = literal.range.clone();
    let value = &text[range.clone()];
    if !is_worth_masking(name, literal, value) || !is_inert(place, text, &range, literal.is_quoted)
    {
        return None;
    }
    let is_doubtful = name.is_disclaimed
        || is_placeholder(value)
        || is_stored_form(value)
        || value.starts_with("0x") && value.len() == 42
        || public::is_public(text, name, &range);
    let severity = severity(name, literal, value).filter(|_| !is_doubtful);
    Some(Match::new(range, name.promise.kind(), severity))
}

fn is_worth_masking(name: &Name, literal: &Literal, value: &str) -> bool {
    if value.len() < 3
        || !value.contains(char::is_alphanumeric)
        || value.contains("://")
        || (reads_variable(value) && !is_generated(value))
        || is_vocabulary(value)
        || is_location(value)
        || is_technical(value)
    {
        return false;
    }
    let is_words = value
        .chars()
        .all(|c| c.is_alphabetic() || " -_.:/#".contains(c));
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    match (name.promise, literal.role) {
        _ if name.words.last().is_some_and(|word| word == "pin") => is_number,
        _ if is_generated(value) => true,
        (Promise::Hint, _) => could_be_password(value) && strength(value) == Strength::Strong,
        (_, Role::Part) => could_be_password(value),
        (Promise::Token, _) => {
            let is_opaque =
                value.bytes().all(|b| b.is_ascii_alphanumeric()) && readability(value) < 45;
            could_be_password(value) || (is_opaque && value.len() >= 8)
        }
        _ if is_number => value.len() >= 4,
        _ => !is_words || !is_label(name, value),
    }
}

/// A caption, a field's name, another setting's name or a route's target.
fn is_label(name: &Name, value: &str) -> bool {
    let words = lower_case_words(value);
    let is_known = |word: &String| is_listed(LABEL_WORDS, word) || name.words.contains(word);
    let is_constant = value.contains('_') && value == value.to_ascii_uppercase();
    let is_caption = value.contains(' ') && has_word(value, "password*") && words.len() <= 12;
    words.iter().all(is_known) || is_constant || is_caption || value.contains(['.', ':', '/', '#'])
}

fn severity(name: &Name, literal: &Literal, value: &str) -> Option<Severity> {
    let is_random = is_generated(value) && (looks_random(value) || readability(value) < 45);
    let is_long = is_random && value.len() >= 20 && !is_uuid(value) && !value.contains(' ');
    match (name.promise, literal.role) {
        _ if !value.is_ascii() => None,
        (Promise::Hint, _) => None,
        (Promise::Token, Role::Whole) if is_long => Some(Severity::High),
        (Promise::Token, _) => None,
        (_, Role::Part) => (is_long && looks_random(value)).then_some(Severity::Medium),
        _ if is_uuid(value) => None,
        _ if is_random && value.len() >= 16 => Some(Severity::High),
        _ if is_signing_phrase(name, value) => Some(Severity::High),
        _ if value.contains(' ') => is_passphrase(value).then_some(Severity::Medium),
        _ if !value.contains(|c: char| c.is_ascii_digit()) && !is_generated(value) => None,
        _ => match strength(value) {
            Strength::Strong => Some(Severity::High),
            Strength::Weak if could_be_password(value) && !value.contains(['-', '_']) => {
                Some(Severity::Medium)
            }
            _ => None,
        },
    }
}

/// A key must be long, so people write a sentence: `ThisKeySignsEveryTokenThatWeIssue`.
fn is_signing_phrase(name: &Name, value: &str) -> bool {
    let words = lower_case_words(value);
    name.promise == Promise::Secret
        && holds_any(
            &name.words.concat(),
            "jwt sign hmac secretkey session cookie",
        )
        && value.len() >= 28
        && words.len() >= 5
        && !has_word(value, "change generate* random")
        && !name.words.iter().all(|word| words.contains(word))
}

fn is_passphrase(value: &str) -> bool {
    value.bytes().all(|b| b.is_ascii_lowercase() || b == b' ')
        && value.split(' ').count() >= 4
        && !has_word(value, FUNCTION_WORDS)
}

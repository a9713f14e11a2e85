//! Judging a value by itself: is it code, a stand-in, a word, or something chosen to be secret?

use super::inert;
use super::randomness::is_generated;
use crate::words::{holds_any, is_listed, lower_case_words};

const PLACEHOLDER_MARKS: &str = "example your xxx changeme change-me change_me changeit changethis \
    change-this change_this placeholder dummy sample fake redacted todo fixme replace insert \
    notareal not-a-real not_a_real -here _here *** ... ___ foobar 1234567890 abcdefgh \\u003c";
const STORED_FORMS: &str = "$2a$ $2b$ $2y$ $1$ $5$ $6$ $y$ $P$ $apr1$ $argon2 $pbkdf2 $scrypt \
    pbkdf2 argon2 bcrypt scrypt: md5$ sha1$ sha256 sha512 ENC( ENC[ EJ[ vault: op:// arn: \
    {cipher} {bcrypt} {pbkdf2} {SSHA {SHA {CRYPT} {MD5} {PBKDF2 {ARGON2";
/// Values that describe a field instead of filling it.
const VOCABULARY: &str = "always bearer boolean confirmed default disabled empty enabled encrypted \
    false hashed hidden include inherit input never nil none null nullable number off omit \
    optional plain prompt read required same-origin str string text true undefined unknown unset \
    value varchar write yes";
const FAVOURITES: &str = "admin administrator dragon guest letmein monkey mysql oracle postgres \
    qwerty raspberry root toor welcome";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Strength {
    /// Letters and separators: as likely a label, a type or another setting's name.
    Words,
    /// Short, all digits, or an identifier with a number in it.
    Weak,
    Strong,
}

pub(super) fn strength(value: &str) -> Strength {
    let is_separator = |c: char| "-_.:/".contains(c);
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    if looks_random(value) {
        return Strength::Strong;
    }
    let label = value.trim_end_matches(['?', '!', '*']);
    if label
        .chars()
        .all(|c| c.is_ascii_alphabetic() || is_separator(c))
    {
        return Strength::Words;
    }
    // A form's field such as `new_password2`, the brand `1Password`, or a setting such as `5/m/user`.
    let is_field = (value.strip_suffix(['1', '2']).or(value.strip_prefix('1')))
        .is_some_and(|rest| rest.to_ascii_lowercase().ends_with("password"));
    if is_field || (value.contains('/') && !has(u8::is_ascii_uppercase)) {
        return Strength::Words;
    }
    let mixes_case = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || is_separator(c);
    let is_identifier = value.contains(is_separator) && value.chars().all(is_plain) && !mixes_case;
    let is_mixed = has(u8::is_ascii_alphabetic) && (has(u8::is_ascii_digit) || mixes_case);
    let stem = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_textbook = is_listed("pass password secret", stem);
    match value.len() >= 8 && is_mixed && !is_identifier && !is_textbook {
        true => Strength::Strong,
        false => Strength::Weak,
    }
}

/// Generated text hops between digits, small letters and capitals far more often than names do.
pub(super) fn looks_random(value: &str) -> bool {
    let symbols: Vec<u8> = value.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let is_hop = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    let hops = symbols.windows(2).filter(is_hop).count();
    let is_hex = symbols.iter().all(u8::is_ascii_hexdigit);
    // Capitals alone must come thicker than they do in a camel-case name.
    let digits = symbols.iter().filter(|byte| byte.is_ascii_digit()).count();
    let capitals = symbols.iter().filter(|b| b.is_ascii_uppercase()).count();
    let is_dense = match digits {
        0 | 1 => hops * 6 >= symbols.len() && capitals * 3 >= symbols.len(),
        _ => hops * 5 >= symbols.len() || (is_hex && hops >= 4),
    };
    symbols.len() >= 16 && is_dense && distinct_bytes(value) >= 8
}

pub(super) fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

pub(super) fn distinct_bytes(value: &str) -> usize {
    let mark = |seen: u128, byte: u8| seen | 1 << (byte & 0x7f);
    value.bytes().fold(0, mark).count_ones() as usize
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_for_tests = (lower_case_words(value).iter()).any(|word| {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        is_listed("test testing mock demo", word)
    });
    // Three or four given letters turn up in a long random value now and then.
    let is_chance = (looks_random(value) || (value.len() >= 16 && is_generated(value)))
        && !holds_any(&lower, "example xxxxx your ... 1234567890 \\u003c");
    ((holds_any(&lower, PLACEHOLDER_MARKS) || is_for_tests) && !is_chance)
        || distinct_bytes(value) < 3
}

/// A hash, a ciphertext or a pointer into a secret store.
pub(super) fn is_stored_form(value: &str) -> bool {
    let mut forms = STORED_FORMS.split_ascii_whitespace();
    // `user:$2b$…`, as htpasswd has it.
    forms.any(|form| value.starts_with(form)) || holds_any(value, ":$2a$ :$2b$ :$2y$ :$apr1$")
}

/// `$NAME`, `%NAME%`, `@name@` or `__NAME__`.
pub(super) fn reads_variable(value: &str) -> bool {
    let is_name = |name: &str| {
        name.bytes()
            .all(|b| b.is_ascii_alphanumeric() || b"_.:-".contains(&b))
    };
    let wrapped = |mark: &str| value.strip_prefix(mark)?.strip_suffix(mark);
    value.strip_prefix('$').is_some_and(is_name)
        || ["%", "@", "__", "#"]
            .into_iter()
            .filter_map(wrapped)
            .any(is_name)
}

/// Whether these characters could be anything but inert text. What looks like an opening quote may
/// really close a string, as in `"password='" + input + "'"`, so the value alone must tell.
pub(super) fn may_be_code(value: &str, interpolates: bool) -> bool {
    let has_call = value.contains(['(', '[']);
    let keywords = [
        "and", "or", "xor", "if", "in", "is", "not", "for", "else", "as",
    ];
    let continues_expression = !value.starts_with(|c: char| c.is_ascii_alphanumeric())
        || keywords.iter().any(|word| value.starts_with(word));
    let is_operand = value.len() > 2
        && value.starts_with(['+', '.', ',', '&', '%'])
        && value.ends_with(['+', '.', ',', '&', '%']);
    let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let expands = value.split('$').skip(1).any(starts_name);
    !value.bytes().all(|byte| byte.is_ascii_graphic())
        || value.contains(['"', '\'', '`', '\\', '{', '}', '<', '>', ';', '|'])
        || (has_call && (continues_expression || !looks_random(value)))
        || inert::has_call(value)
        || is_operand
        || (value.contains("%s") && !looks_random(value))
        || (interpolates && expands)
}

pub(super) fn is_vocabulary(value: &str) -> bool {
    is_listed(VOCABULARY, &value.to_ascii_lowercase())
}

/// A password that many choose, or that a program comes with.
pub(super) fn is_favourite(value: &str) -> bool {
    is_listed(FAVOURITES, value)
}

/// A path, a selector, a flag, a port, or a route's target such as `accounts#reset`.
pub(super) fn is_location(value: &str) -> bool {
    let is_target = value.contains('#')
        && (value.bytes()).all(|byte| byte.is_ascii_lowercase() || b"_/#".contains(&byte));
    let is_random = || {
        looks_random(value)
            || (is_generated(value)
                && (!value.contains('/')
                    || value.contains(['!', '#', '%', '&', '(', ')', '+', ';', '^', '|'])))
    };
    let is_port_mapping = value.contains(':')
        && value
            .bytes()
            .all(|b| b.is_ascii_digit() || b".:".contains(&b));
    is_target
        || is_port_mapping
        || (value.starts_with(['/', '.', '~', '#', '@', ':', '-']) && !is_random())
}

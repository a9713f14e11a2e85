//! Words in names, and short texts for messages. `requireAPIKey` and `require_api_key` are the same three words.

/// Whether `word` is one of the space-separated words of `list`.
pub fn is_listed(list: &str, word: &str) -> bool {
    // The search rules out most words far quicker than splitting does.
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Whether `text` holds any of the space-separated pieces of `list`, anywhere.
pub fn holds_any(text: &str, list: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|piece| text.contains(piece))
}

/// At most `limit` characters, with an ellipsis where the text was cut.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => (text.chars().take(limit.saturating_sub(1)).chain(['…'])).collect(),
        None => text.to_owned(),
    }
}

/// On one line, with one space between words.
pub fn single_spaced(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// "a, b and 3 more": at most `limit` of the items, and the number of the others.
pub fn first_few(items: impl ExactSizeIterator<Item = impl ToString>, limit: usize) -> String {
    let rest = items.len().saturating_sub(limit);
    let named = Vec::from_iter(items.take(limit).map(|item| item.to_string())).join(", ");
    match rest {
        0 => named,
        _ => format!("{named} and {rest} more"),
    }
}

/// A TOML parser's complaint about a value's type, in TOML's words instead of Rust's.
pub fn in_toml_terms(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message.to_owned();
    };
    let expected = match expected.trim() {
        "a sequence" if found.ends_with(" map") => {
            "a list; for a list of tables, double the heading's brackets"
        }
        "a sequence" => "a list in square brackets",
        "a string" => "a string in quotes",
        "a boolean" => "true or false",
        "a nonzero u64" => "a whole number above zero",
        "u32" | "u64" | "i64" => "a whole number",
        name if name == "a map" || name.starts_with("struct ") => {
            "a table, under a heading of its own"
        }
        _ => return message.to_owned(),
    };
    let found = match found {
        "invalid type: map" => "invalid type: table",
        "invalid type: sequence" => "invalid type: list",
        found => found,
    };
    format!("{found}, expected {expected}")
}

/// What follows the last `/`.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Code in a form that reformatting does not change.
pub fn without_spaces(code: &str) -> String {
    code.split_whitespace().collect()
}

/// The lower-case words of `snake_case`, `camelCase`, `HTTPServer` or a path.
pub fn lower_case_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in text.split(|c: char| !c.is_ascii_alphanumeric()) {
        let bytes = part.as_bytes();
        let starts_word = |at: &usize| {
            let next_is_lower = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            bytes[*at].is_ascii_uppercase() && (bytes[at - 1].is_ascii_lowercase() || next_is_lower)
        };
        let mut start = 0;
        for end in (1..bytes.len()).filter(starts_word).chain([bytes.len()]) {
            if start < end {
                words.push(part[start..end].to_ascii_lowercase());
            }
            start = end;
        }
    }
    words
}

/// The words of a name or a piece of code, as they are written.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(u8::is_ascii_alphabetic)?;
        let continues = |index: usize| {
            let starts_word = bytes[index - 1].is_ascii_lowercase()
                || bytes.get(index + 1).is_some_and(u8::is_ascii_lowercase);
            bytes[index].is_ascii_lowercase() || bytes[index].is_ascii_uppercase() && !starts_word
        };
        at = (start + 1..bytes.len())
            .find(|&index| !continues(index))
            .unwrap_or(bytes.len());
        Some(&text[start..at])
    })
}

/// Whether `word` is in the space-separated `list`, in any case. An entry that ends in `*` is a prefix.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|entry| match entry.strip_suffix('*') {
            Some(prefix) => word
                .get(..prefix.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(prefix)),
            None => word.eq_ignore_ascii_case(entry),
        })
}

/// Whether any word of `text`, or any two in a row written as one, is in `list`.
pub fn has_word(text: &str, list: &str) -> bool {
    let mut previous = "";
    words(text).any(|word| {
        let is_pair = |entry: &str| {
            let halves = entry
                .split_at_checked(previous.len())
                .filter(|_| entry.len() == previous.len() + word.len());
            halves.is_some_and(|(first, second)| {
                first.eq_ignore_ascii_case(previous) && second.eq_ignore_ascii_case(word)
            })
        };
        let found = is_among(word, list) || list.split_ascii_whitespace().any(is_pair);
        previous = word;
        found
    })
}

pub fn ends_with_word(text: &str, list: &str) -> bool {
    words(text).last().is_some_and(|word| is_among(word, list))
}

/// Code as one short line, for a message.
pub fn quoted(code: &str) -> String {
    const MAX_CHARS: usize = 70;
    let spaced = code
        .split_whitespace()
        .flat_map(|word| " ".chars().chain(word.chars()))
        .skip(1);
    let mut line: String = spaced.filter(|&c| c != '`').take(MAX_CHARS + 1).collect();
    if line.chars().count() > MAX_CHARS {
        // A cut literal could be a secret that masking no longer recognises.
        line.truncate(
            line.find(['"', '\''])
                .unwrap_or_else(|| line.floor_char_boundary(MAX_CHARS)),
        );
        line.push('…');
    }
    format!("`{line}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_at_case_and_punctuation() {
        assert_eq!(
            words("requireAPIKey(é_user2id)").collect::<Vec<_>>(),
            ["require", "API", "Key", "user", "id"]
        );
        assert!(has_word("X_API_KEY", "apikey") && has_word("isAuthenticated", "authenticat*"));
        assert!(!has_word("author", "auth"));
    }
}

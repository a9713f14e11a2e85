//! Small operations on text that every layer needs.

/// Whether `word` is one of the space-separated words of `list`.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// At most `limit` characters, with an ellipsis where the text was cut.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => (text.chars().take(limit.saturating_sub(1)).chain(['…'])).collect(),
        None => text.to_owned(),
    }
}

/// Code in a form that reformatting does not change.
pub fn without_spaces(code: &str) -> String {
    code.split_whitespace().collect()
}

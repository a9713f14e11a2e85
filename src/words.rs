//! Small operations on text that every layer needs.

/// Whether `word` is one of the space-separated words of `list`.
pub fn is_listed(list: &str, word: &str) -> bool {
    // The search rules out most words far quicker than splitting does.
    list.contains(word) && list.split_ascii_whitespace().any(|listed| listed == word)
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

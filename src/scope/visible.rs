//! Spells out the characters that can hide code from a reader.

use std::fmt::Write;

/// Line feeds and tabs stay, so lines keep their numbers.
pub(super) fn spell_out(text: &str) -> String {
    let mut visible = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' | ' '..='~' => visible.push(character),
            '\r' => visible.push_str("<CR>"),
            '\0' => visible.push_str("<NUL>"),
            _ if character.is_control() || is_invisible(character) => {
                let _ = write!(visible, "<U+{:04X}>", u32::from(character));
            }
            _ => visible.push(character),
        }
    }
    visible
}

/// Line separators, direction controls, zero-width spaces, and the tags that only a model can read.
fn is_invisible(character: char) -> bool {
    matches!(
        character,
        '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}'
    )
}

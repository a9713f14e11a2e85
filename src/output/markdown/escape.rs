//! Untrusted text as Markdown that mentions nobody, links nowhere and loads nothing.

use crate::output::terminal::visible;
use crate::words::single_spaced;

/// One paragraph. The text's own `code spans` are kept, and nothing else in it is markup.
pub fn prose(text: &str) -> String {
    let text = single_spaced(text);
    let mut out = String::with_capacity(text.len());
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
    {
        push_words(&mut out, before);
        push_code(&mut out, code);
        rest = after;
    }
    push_words(&mut out, rest);

    // At the start of a line, these would open a list or underline a heading.
    let digits = out.bytes().take_while(u8::is_ascii_digit).count();
    let markers: &[char] = if digits == 0 {
        &['-', '+', '=']
    } else {
        &['.', ')']
    };
    if out[digits..].starts_with(markers) {
        out.insert(digits, '\\');
    }
    out
}

/// Inline code, on one line. Inside a table, use [`code_cell`].
pub fn code_span(text: &str) -> String {
    let text = visible(text);
    let ticks = "`".repeat(longest_tick_run(&text) + 1);
    let needs_padding = text.is_empty() || text.starts_with('`') || text.ends_with('`');
    let padding = if needs_padding { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// Inline code in a table, where a `|` would end the cell even so.
pub fn code_cell(text: &str) -> String {
    code_span(text).replace('|', "\\|")
}

/// A block that its content cannot close, without a final line break. The code is kept exactly,
/// as a suggestion needs; pass it through `terminal_safe` first to show what is invisible.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = "`".repeat((longest_tick_run(code) + 1).max(3));
    let line_break = if code.is_empty() { "" } else { "\n" };
    format!("{fence}{language}\n{code}{line_break}{fence}")
}

fn longest_tick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn push_code(out: &mut String, code: &str) {
    if code.trim().is_empty() {
        // Dropping it would join the words around it, into a link perhaps.
        return out.push(' ');
    }
    // Two spans that touch would read as one longer run of backticks.
    if out.ends_with('`') {
        out.push(' ');
    }
    out.push_str(&code_span(code));
}

fn push_words(out: &mut String, text: &str) {
    for word in text.split_inclusive(' ') {
        let opened = word.trim_start_matches(['(', '"', '\'']);
        let core = opened.trim_end_matches([' ', '.', ',', ';', ':', '!', '?', ')', '"', '\'']);
        if is_linked(word) {
            push_escaped(out, &word[..word.len() - opened.len()]);
            push_code(out, core);
            push_escaped(out, &opened[core.len()..]);
        } else {
            push_escaped(out, word);
        }
    }
}

/// Whether GitHub would make a mention, a reference or a link of it. No escape stops that.
fn is_linked(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    let numbered = |sign: &str| {
        let mut after = lower.split(sign).skip(1);
        after.any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    lower.contains('@')
        || lower.contains("://")
        || lower.contains("www.")
        || numbered("#")
        || numbered("gh-")
}

fn push_escaped(out: &mut String, text: &str) {
    let text = visible(text);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let is_inside_word = out.ends_with(|c: char| c.is_ascii_alphanumeric())
            && chars.peek().is_some_and(char::is_ascii_alphanumeric);
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '`' => out.push_str("&#96;"),
            '_' if is_inside_word => out.push(c),
            '\\' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
}

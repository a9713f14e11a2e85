//! Whether a call is awaited. The IR drops `async` and `await`, so this reads the text.

use super::resolve::Function;
use crate::analysis::index::Site;

pub fn is_async((unit, id): Function<'_>) -> bool {
    let mut span = unit.module[id].span;
    if let Some(&last) = unit.module[id].decorators.last() {
        span.start = unit.module.span(last).end;
    }
    let code = unit.text.as_str().get(span.range()).unwrap_or_default();
    let header = code.split('(').next().unwrap_or_default();
    header.split_whitespace().any(|word| word == "async")
}

pub fn is_awaited(call: Site<'_>) -> bool {
    let before = text_before(call).trim_end_matches([' ', '(']);
    before.ends_with("await") || call.code().starts_with("await")
}

/// Whether the call's own result is tested or dropped: not awaited, kept or chained.
pub fn is_tested_or_dropped(call: Site<'_>) -> bool {
    let before = text_before(call).trim_end_matches([' ', '\t', '(']);
    let after = call
        .unit
        .text
        .as_str()
        .get(call.span.end as usize..)
        .unwrap_or_default();
    let is_tested = ["!", "if", "not", "\n", "&&", "||"]
        .iter()
        .any(|word| before.ends_with(word));
    let before = before.trim_end();
    let is_used = before.ends_with([',', '[', '(', '=', '>'])
        || before.ends_with("await")
        || call.code().starts_with("await")
        || after.trim_start().starts_with('.');
    is_tested && !is_used
}

fn text_before<'a>(site: Site<'a>) -> &'a str {
    let text = site.unit.text.as_str();
    text.get(..site.span.start as usize).unwrap_or_default()
}

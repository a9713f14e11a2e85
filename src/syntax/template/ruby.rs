//! The program that a view in ERB, Haml or Slim stands for.

use std::time::Instant;

use super::Escaping;
use super::hosted::{OUTPUT, resolve_placeholders};
use super::scanner::{Kind, Tag};
use crate::syntax::excerpt::Excerpt;
use crate::syntax::ir::{Expr, Module, Span};
use crate::syntax::{Builder, Unparsed, ruby};

/// Starts the placeholder for `<attribute>.NAME`, which no grammar would parse.
const ATTRIBUTE: &str = "__vetdiff_attribute_";

pub(super) fn lower(
    text: &str,
    tags: &[Tag],
    escaping: Escaping,
    deadline: Option<Instant>,
) -> Result<Module, Unparsed> {
    let (mut excerpt, mut outputs) = (Excerpt::default(), Vec::new());
    for tag in tags {
        let how = match tag.kind {
            Kind::RawCode(how) => Some(how),
            Kind::Print if escaping == Escaping::Off => Some("<%= %>"),
            Kind::Print if let Some(attribute) = risky_attribute(text, tag) => {
                excerpt.write(&format!("{ATTRIBUTE}{attribute}(("), tag.span.start);
                excerpt.copy(text, tag.code);
                excerpt.write("\n))\n", tag.span.end);
                continue;
            }
            Kind::Print | Kind::Code => None,
            // Haml's attributes are a list of hashes.
            Kind::Bind => {
                excerpt.write("[", tag.span.start);
                excerpt.copy(text, tag.code);
                excerpt.write("\n]\n", tag.span.end);
                continue;
            }
            Kind::End => {
                excerpt.write("end\n", tag.span.start);
                continue;
            }
            // The `}` of a block that was opened with a brace.
            Kind::Other => {
                excerpt.write("}\n", tag.span.start);
                continue;
            }
            _ => continue,
        };
        // An assignment, unlike a call, can take code that opens a block.
        if let Some(how) =
            how.filter(|_| !tag.code.is_empty() && !text[tag.code.range()].starts_with('#'))
        {
            excerpt.write(&format!("{OUTPUT} = "), tag.span.start);
            outputs.push((tag.span.start, how));
        }
        copy_code(&mut excerpt, text, tag.code);
        if !tag.names.is_empty() {
            excerpt.write(" do", tag.span.end);
        } else if text[tag.code.range()].trim_end().ends_with(':') {
            // `render "row", item:` would take the next tag's code for its value.
            excerpt.write(";", tag.span.end);
        }
        excerpt.write("\n", tag.span.end);
    }
    let mut builder = Builder::resume(text, excerpt.lower(&ruby::LANGUAGE, "rb", deadline)?);
    resolve_placeholders(&mut builder, |offset| {
        let next = outputs.partition_point(|&(start, _)| start <= offset);
        next.checked_sub(1).map_or("", |last| outputs[last].1)
    });
    let attributes = builder.module.exprs().filter_map(|(id, expr)| match expr {
        Expr::Name(name) => Some((id, name.as_str().strip_prefix(ATTRIBUTE)?)),
        _ => None,
    });
    for (id, name) in attributes.collect::<Vec<_>>() {
        let owner = builder.name(builder.module.span(id), "<attribute>");
        builder.module[id] = Expr::Field(owner, name.into());
    }
    Ok(builder.module)
}

/// Where escaping for HTML does not help: `href` at a link's start, and `handler` in `onclick="…"`.
fn risky_attribute(text: &str, tag: &Tag) -> Option<&'static str> {
    const MAX_BYTES_BEFORE: usize = 200;
    let (start, code) = (tag.span.start as usize, &text[tag.code.range()]);
    if !text[start..].starts_with("<%")
        || code.contains(" do")
        || code.trim_end().ends_with(['{', '|'])
    {
        return None;
    }
    let before = &text[text.floor_char_boundary(start.saturating_sub(MAX_BYTES_BEFORE))..start];
    let (attribute, value) = before.rsplit_once('"')?;
    match attribute
        .strip_suffix('=')?
        .rsplit(char::is_whitespace)
        .next()?
    {
        "href" if value.is_empty() => Some("href"),
        name if name.starts_with("on") && !value.contains("<%") => Some("handler"),
        _ => None,
    }
}

/// Haml joins the lines that end in ` |`.
fn copy_code(excerpt: &mut Excerpt, text: &str, code: Span) {
    let written = &text[code.range()];
    if !written.contains('\n') || !written.lines().all(|line| line.trim_end().ends_with(" |")) {
        return excerpt.copy(text, code);
    }
    for line in written.lines() {
        let line = line.trim_end().trim_end_matches('|');
        excerpt.copy(text, super::scanner::span_in(text, line));
    }
}

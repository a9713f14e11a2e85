//! Cross-site scripting: what input can do at each place in a page.

use super::Verdict;
use super::flows::{Exposed, FlowRule, as_text};
use super::quoting::open_quote;
use super::shapes::{Suspect, code_around, runs_in_browser};
use crate::analysis::domain::events::Use;
use crate::analysis::domain::safety::Chars;
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{Kind, Value};
use crate::analysis::index::{Site, last_name};
use crate::analysis::specs::{Class, Classes, Context, Guess};
use crate::syntax::ir::{Expr, symbol};
use crate::words::is_among;

const URL_ATTRIBUTES: &str = "href action formaction";

pub static XSS: FlowRule = FlowRule {
    exposed,
    in_context,
    shape,
    obeys_quoting: false,
    is_safe_to_store: |taint| taint.lacks("<"),
    runs_through_tables: true,
    ..FlowRule::to("HTML without being escaped")
};

/// Libraries that return markup escape what they put in it.
pub const DOUBTED_AFTER_A_LIBRARY: Classes = Classes::of(&[Class::Xss]);

/// A map is sent as JSON.
fn exposed<'a>(used: &Use<'a>) -> Exposed<'a> {
    let printed = used.values.iter().filter(|value| value.kind != Kind::Map);
    as_text(&printed.cloned().collect::<Vec<_>>(), used.form())
}

fn shape(suspect: &Suspect<'_, '_>) -> Option<&'static str> {
    let used = suspect.used;
    let is_raw = used.sink().is_some_and(|row| row.raw);
    let is_markdown = |value: &Value<'_>| value.flags.contains(&symbol!("keeps-html"));
    if is_raw && used.values.iter().any(is_markdown) {
        return Some("is rendered as Markdown, which keeps the HTML in it, and is not cleaned");
    }
    let is_among_tags = reads_as_page(suspect.taint.before());
    let is_text = !suspect.is_named(Guess::Markup)
        && (suspect.is_named(Guess::FreeText)
            || suspect.is_named(Guess::Contents) && suspect.is_part_of(Guess::UsersWriting));
    // A server's template has a layout's or a page's own content, and a script has what it fetched.
    let is_fetched = suspect.is_named(Guess::Contents)
        && !suspect.is_named(Guess::Markup)
        && suspect.taint.before.is_none()
        && runs_in_browser(used.site);
    let is_shown = is_text
        || is_among_tags && suspect.is_named(Guess::ShownValue) && !suspect.is_named(Guess::Markup);
    let is_unchecked = suspect.taint.protection.is_none();
    match used.sink() {
        _ if is_raw => {
            (is_shown || is_fetched).then_some("is written into the page with escaping off")
        }
        _ if is_among_tags
            && is_shown
            && is_unchecked
            && suspect.is_field()
            && escapes_others(used.site) =>
        {
            Some("goes into HTML as it is, in a file that escapes other values")
        }
        Some(_) => None,
        None if is_escaped_nearby(suspect) => {
            Some("is escaped elsewhere in this function, and goes into HTML as it is here")
        }
        None => (is_text && suspect.is_declared_parameter() && is_unchecked)
            .then_some("is put into HTML without being escaped"),
    }
}

/// Whether the file's habit is to escape as it prints, so that its values were not escaped before.
fn escapes_others(site: Site<'_>) -> bool {
    let module = &site.unit.module;
    let mut callees = module.exprs().filter_map(|(_, expr)| match expr {
        Expr::Call { callee, .. } => last_name(module, *callee),
        _ => None,
    });
    callees.any(|name| Guess::HtmlEscape.fits(&name) || is_among(&name, "e h esc escape"))
}

/// Whether the function also hands the value to something that is named like an escape for HTML.
fn is_escaped_nearby(suspect: &Suspect<'_, '_>) -> bool {
    let name = suspect
        .taint
        .trace
        .steps()
        .into_iter()
        .take_while(|(_, note)| *note != Note::Built)
        .last()
        .map(|(site, note)| match note {
            Note::Assigned(name) => name.as_str(),
            _ => site.code(),
        });
    let code = code_around(suspect.used.site);
    name.is_some_and(|name| {
        code.match_indices(&format!("({name}"))
            .any(|(at, opening)| {
                let callee = code[..at]
                    .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                    .next()
                    .unwrap_or_default();
                let rest = &code[at + opening.len()..];
                (rest.starts_with([')', ',']) || rest.starts_with(".toString()"))
                    && Guess::HtmlEscape.fits(callee)
            })
    })
}

/// Whether the text has one of the tags that only a page has.
pub(super) fn reads_as_page(text: &str) -> bool {
    const TAGS: &str = "a b i p br div span td tr th li ul h1 h2 h3 h4 img input option textarea form button label \
        strong em pre code table script iframe html body title";
    text.split('<').skip(1).any(|rest| {
        rest.split_once([' ', '>', '/'])
            .is_some_and(|(tag, _)| is_among(tag, TAGS))
    })
}

fn in_context(taint: &Taint<'_>) -> Verdict {
    let safety = taint.safety();
    // A URL that is known to stay on a chosen host has no scheme of the client's.
    let absent = match safety.doubted.has(Class::Redirect) {
        true => safety.absent | Chars::of(":"),
        false => safety.absent,
    };
    let is_escaped = |context| taint.is_escaped(Class::Xss, context);
    let before = taint.before().to_ascii_lowercase();
    let tag = before
        .rfind('<')
        .map(|start| &before[start + 1..])
        .filter(|tag| !tag.contains('>') && tag.starts_with(char::is_alphabetic));
    let script = before
        .rfind("<script")
        .map(|start| &before[start..])
        .filter(|script| !script.contains("</script"));
    let is_for_html = is_escaped(Context::Html) || is_escaped(Context::Quoted);
    Verdict::flaw_if(
        match (script.and_then(|script| script.split_once('>')), tag) {
            (Some((_, code)), _) => {
                !is_escaped(Context::Script) && can_leave_string(code, is_for_html, absent)
            }
            (None, Some(tag)) => can_run_in_tag(tag, is_for_html, absent),
            // As a whole response, or after text that is unknown, it is data for a script.
            (None, None) if is_escaped(Context::Script) && !before.contains('<') => false,
            (None, None) => !is_for_html && !absent.has(Chars::of("<")),
        },
    )
}

/// Escaping for HTML protects a script's strings, and not its code.
fn can_leave_string(code: &str, is_escaped: bool, absent: Chars) -> bool {
    let line = code.rsplit('\n').next().unwrap_or(code);
    match open_quote(line) {
        Some(quote) => {
            !is_escaped && !absent.has(Chars::of("<") | Chars::of(quote.encode_utf8(&mut [0; 4])))
        }
        None => !absent.has(Chars::of("<(`")),
    }
}

/// Escaping for HTML protects a quoted attribute, unless it is a handler or the start of a URL.
fn can_run_in_tag(tag: &str, is_escaped: bool, absent: Chars) -> bool {
    let Some(quote) = open_quote(tag) else {
        return !absent.has(Chars::of(" >\n")) && (!is_escaped || tag.ends_with('='));
    };
    let (attribute, value) = tag.rsplit_once(quote).unwrap_or_default();
    let attribute = attribute
        .trim_end_matches(['=', ' '])
        .rsplit(char::is_whitespace)
        .next()
        .unwrap_or_default();
    let is_code = attribute.starts_with("on")
        || value.is_empty() && is_among(attribute, URL_ATTRIBUTES) && !absent.has(Chars::of(":"));
    is_code || !is_escaped && !absent.has(Chars::of(if quote == '"' { "\"" } else { "'" }))
}

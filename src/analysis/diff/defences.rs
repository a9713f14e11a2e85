//! An escape or a check of a value that the change takes away, with nothing in its place.
//!
//! The use that it protected is often out of sight, so no flow shows the loss. But whoever wrote the
//! defence took the value for hostile, and that is worth a question.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use super::flaw::Flaw;
use crate::analysis::entries::role;
use crate::analysis::index::{Side, Site, Unit, Version, has_name};
use crate::analysis::rules::shapes::function_name;
use crate::analysis::specs::Guess;
use crate::change::{ChangedFile, Hunk, Text, Treatment};
use crate::syntax::ir::Span;
use crate::syntax::template::{is_blade, is_markup};
use crate::test_paths::is_test_path;
use crate::words::{has_word, is_listed, quoted};

pub const RULE: &str = "removed-protection";

/// A longer line is generated or minified.
const MAX_LINE: usize = 400;
/// A change that takes more away is a rewrite of how the file defends itself.
const MAX_PER_FILE: usize = 20;
/// Constants that a test looks for only to refuse them.
const REFUSED: [&str; 5] = ["__proto__", "\"..\"", "'..'", "\"../\"", "'../'"];
/// How templates escape without a call.
const FILTERS: [&str; 5] = ["?html", "|escape", "| escape", "|e }", "<c:out "];
const KEYWORDS: &str = "if elif elsif else unless not and or in is return throw raise new const let \
    var val await this self true false null nil None True False typeof";

/// One defence on one line, with the code in which its subject is named.
struct Defence<'t> {
    name: &'t str,
    operand: &'t str,
}

/// The answer of [`lost_names`], which every file of a change shares.
#[derive(Default)]
pub struct Lost<'a>(OnceLock<Option<Vec<&'a str>>>);

/// `unit` is the head's version of the file.
pub fn removed<'a>(
    side: Side<'a>,
    file: &ChangedFile,
    unit: &'a Unit,
    lost: &Lost<'a>,
) -> Vec<Flaw<'a>> {
    let Some(base) = file.base.as_ref() else {
        return Vec::new();
    };
    let taken = file.hunks.iter().flat_map(|hunk| {
        let lines = hunk.removed.clone();
        lines.flat_map(move |line| {
            let defences = defences_on(base.line(line));
            defences.into_iter().map(move |it| (hunk, line, it))
        })
    });
    let taken: Vec<_> = taken.take(MAX_PER_FILE + 1).collect();
    if !(1..=MAX_PER_FILE).contains(&taken.len()) || !can_matter(side, file) {
        return Vec::new();
    }
    let old = side.project.side(Version::Base).unit(file.base_path());
    let Some((old, lost)) = old.zip(lost.0.get_or_init(|| lost_names(side)).as_ref()) else {
        return Vec::new();
    };
    let mut flaws: Vec<Flaw<'a>> = Vec::new();
    for (hunk, line, defence) in taken {
        if !lost.contains(&defence.name) || !only_takes_away(hunk, base, &unit.text) {
            continue;
        }
        let site = site_of(unit, hunk.added.start);
        if is_escaped_by_jsx(&defence, site) {
            continue;
        }
        let function = function_name(site);
        if function != function_name(site_of(old, line)) || Guess::Defence.fits(&function) {
            continue;
        }
        // What follows the hunk in its function, or outside functions the hunk itself.
        let rest = unit.function_at(site.span).map(|id| {
            let end = unit.module[id].span.end;
            unit.code(Span { end, ..site.span })
        });
        let kept = text_of(
            &unit.text,
            hunk.added.start..hunk.added.end.max(site.line() + 1),
        );
        let is_still_used =
            |name: &&str| has_name(kept, name) || rest.is_some_and(|rest| has_name(rest, name));
        let Some(subject) = variables(defence.operand).find(is_still_used) else {
            continue;
        };
        let how = match REFUSED.contains(&defence.name) {
            true => format!(
                "a test for {}",
                quoted(defence.name.trim_matches(['"', '\'']))
            ),
            false => quoted(defence.name.trim_matches(['<', ' ', '}'])),
        };
        let subject = quoted(subject);
        let message = format!("{subject} is now used without {how}.");
        if flaws.iter().all(|other| other.message != message) {
            flaws.push(Flaw::new(side, RULE, site, message).depending_on(format!(
                "Whether a user can choose {subject}, and nothing else makes it harmless."
            )));
        }
    }
    flaws
}

/// JSX escapes what stands between its tags, so an escape there only did harm.
fn is_escaped_by_jsx(defence: &Defence<'_>, line: Site<'_>) -> bool {
    line.unit.path.ends_with("sx")
        && (defence.name == "escape" || Guess::HtmlEscape.fits(defence.name))
        && line.code().contains(">{")
}

/// Whether it is the product's own code, or a template that now prints more unescaped.
fn can_matter(side: Side<'_>, file: &ChangedFile) -> bool {
    let path = &file.path;
    let prints_more = || {
        let before = side.project.side(Version::Base).exposure(file.base_path());
        (side.exposure(path)).is_some_and(|now| now.may_exceed(&before.unwrap_or_default()))
    };
    !role::is_tooling(path)
        && !role::is_foreign(path)
        && (!is_markup(path) && !is_blade(path) || prints_more())
}

/// The defences of which the whole change leaves fewer. `None` if it adds to any, which may replace them.
fn lost_names(side: Side<'_>) -> Option<Vec<&str>> {
    let mut counts = BTreeMap::<&str, i64>::new();
    let is_read = |file: &&ChangedFile| {
        matches!(file.treatment, Treatment::Review | Treatment::LocalOnly(_))
            && crate::analysis::reads(file)
            && !is_test_path(&file.path)
    };
    for file in side.project.change.files.iter().filter(is_read) {
        for hunk in &file.hunks {
            for (text, lines, step) in [
                (&file.base, &hunk.removed, -1),
                (&file.head, &hunk.added, 1),
            ] {
                let lines = text
                    .iter()
                    .flat_map(|text| lines.clone().map(|line| text.line(line)));
                for defence in lines.flat_map(defences_on) {
                    *counts.entry(defence.name).or_default() += step;
                }
            }
        }
    }
    counts.retain(|_, count| *count != 0);
    let only_falls = counts.values().all(|&count| count < 0);
    only_falls.then(|| counts.into_keys().collect())
}

/// Whether the new lines call nothing that the old ones did not, such as a safer way to do the same.
fn only_takes_away(hunk: &Hunk, base: &Text, head: &Text) -> bool {
    let old = text_of(base, hunk.removed.clone());
    calls(text_of(head, hunk.added.clone())).all(|(name, _)| has_name(old, name))
}

fn defences_on(line: &str) -> Vec<Defence<'_>> {
    let code = line.trim_start();
    let is_remark = ["//", "# ", "*", "/*", "<!--"]
        .iter()
        .any(|sign| code.starts_with(sign));
    if is_remark || code.len() > MAX_LINE {
        return Vec::new();
    }
    let called = calls(code).filter(|(name, _)| Guess::Defence.fits(name));
    let mut found: Vec<_> = called
        .map(|(name, operand)| Defence { name, operand })
        .collect();
    let refused = REFUSED
        .iter()
        .filter(|name| code.contains(*name) && is_test(code));
    found.extend(refused.map(|name| Defence {
        name,
        operand: code,
    }));
    for name in FILTERS {
        found.extend(code.match_indices(name).filter_map(|(at, _)| {
            let operand = match name.starts_with('<') {
                true => code[at..].split_once("${")?.1.split('}').next()?,
                false => code[..at].rsplit_once('{')?.1,
            };
            Some(Defence { name, operand })
        }));
    }
    found
}

fn is_test(code: &str) -> bool {
    code.contains("==") || has_word(code, "if unless")
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Each name that a bracket follows, with the text up to the next closing one.
fn calls(code: &str) -> impl Iterator<Item = (&str, &str)> {
    code.match_indices('(').filter_map(|(at, _)| {
        let before = code[..at].trim_end_matches(['?', '!']);
        let name = &before[before.trim_end_matches(is_in_name).len()..];
        let operand = code[at + 1..].split(')').next()?;
        (!name.is_empty() && !is_listed(KEYWORDS, name)).then_some((name, operand))
    })
}

/// The names outside strings that are not called.
fn variables(code: &str) -> impl Iterator<Item = &str> {
    let outside_strings = code.split(['"', '\'']).step_by(2);
    let pieces = outside_strings.flat_map(|part| part.split_inclusive(|c| !is_in_name(c)));
    pieces
        .filter(|piece| !piece.ends_with('('))
        .map(|piece| piece.trim_end_matches(|c| !is_in_name(c)))
        .filter(|name| name.starts_with(|c: char| c.is_lowercase() || c == '_'))
        .filter(|name| !is_listed(KEYWORDS, name))
}

fn text_of(text: &Text, lines: Range<u32>) -> &str {
    match lines.is_empty() {
        true => "",
        false => text.lines(lines.start..=lines.end - 1),
    }
}

/// The code on the line, or on the last one if the file is shorter.
fn site_of(unit: &Unit, line: u32) -> Site<'_> {
    let line = line.min(unit.text.line_count());
    let whole = unit.text.line(line);
    let start = unit.text.byte_range(line..=line).start + whole.len() - whole.trim_start().len();
    let span = Span::of(start..start + whole.trim().len());
    Site { unit, span }
}

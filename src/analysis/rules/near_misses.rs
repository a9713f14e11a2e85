//! Checks that almost work, and what gets past each.
//!
//! On the way of a flow, one explains why the flow is still a flaw. Alone, it is a question: its
//! author took the value for hostile, and did not finish the check.

use super::flows::Flow;
use super::shapes::{code_around, function_name};
use super::{Defect, url};
use crate::analysis::domain::events::{Events, Search, Use, UseKind};
use crate::analysis::domain::value::{HOLE, Kind, Value};
use crate::analysis::index::Site;
use crate::analysis::specs::{Class, Classes, Guess};
use crate::syntax::ir::symbol;
use crate::words::has_word;

const PATHS: Classes = Classes::of(&[Class::Path, Class::Inclusion]);
const URLS: Classes = Classes::of(&[Class::Ssrf, Class::Redirect, Class::Cors]);

struct NearMiss {
    /// The flows that it was meant to stop.
    classes: Classes,
    /// The rule to report it by with no flow. `None` where the same code has innocent uses.
    rule: Option<&'static str>,
    gets_past: &'static str,
}

/// Whether to look closer, by what is searched for.
pub(super) fn may_be(search: Search, site: Site<'_>, values: &[Value<'_>]) -> bool {
    let is_of_folder = search == Search::Prefix
        && values.get(1).is_some_and(|prefix| {
            prefix
                .as_str()
                .is_none_or(|text| text.len() > 1 && text.starts_with('/'))
        })
        && Guess::PathWord.fits(site.code());
    is_of_folder || by_text(search, site, values).is_some()
}

fn near_miss(used: &Use<'_>) -> Option<NearMiss> {
    let UseKind::Search(search) = used.kind else {
        return None;
    };
    by_text(search, used.site, &used.values)
        .or_else(|| (search == Search::Prefix).then(|| of_folder(used))?)
}

fn by_text(search: Search, site: Site<'_>, values: &[Value<'_>]) -> Option<NearMiss> {
    let sought = values.get(1)?;
    let text = sought
        .text
        .as_deref()
        .filter(|text| text.len() < 80 && !text.contains(HOLE))?;
    match search {
        Search::ReplaceFirst | Search::ReplaceAll => {
            let plain = if sought.kind == Kind::Regex {
                &text.replace('\\', "")
            } else {
                text
            };
            of_replacement(search, site, plain, values.get(2)?.as_str()?)
        }
        _ => of_address(search, site, text),
    }
}

fn of_replacement(search: Search, site: Site<'_>, old: &str, new: &str) -> Option<NearMiss> {
    let is_once = || !has_word(code_around(site), "while loop");
    let (classes, rule, gets_past) = match (old, new) {
        ("../", "") if is_once() => (
            PATHS,
            "path-traversal",
            "Removing `../` once turns `....//` into `../`.",
        ),
        ("<script>" | "<script", "") => (
            Class::Xss.into(),
            "xss",
            "Removing `<script` leaves every other way to run a script, such as `<img src=x onerror=…>`.",
        ),
        ("javascript:", "") => (
            Class::Xss.into(),
            "xss",
            "Removing `javascript:` once turns `javajavascript:script:` into it.",
        ),
        ("<", "&lt;") | ("\"", "&quot;") if search == Search::ReplaceFirst => (
            Class::Xss.into(),
            "xss",
            "Only the first occurrence is escaped, so a second one gets through.",
        ),
        ("'", "''") if search == Search::ReplaceFirst => (
            Class::Sql.into(),
            "sql-injection",
            "Only the first quote is escaped, so a second one ends the string.",
        ),
        ("'", "'\\''") if search == Search::ReplaceFirst => (
            Class::Command.into(),
            "command-injection",
            "Only the first quote is escaped, so a second one ends the string.",
        ),
        _ => return None,
    };
    Some(NearMiss {
        classes,
        rule: Some(rule),
        gets_past,
    })
}

fn of_address(search: Search, site: Site<'_>, text: &str) -> Option<NearMiss> {
    let host = text.split_once("://").map_or(text, |(_, host)| host);
    let is_host = host.rsplit_once('.').is_some_and(|(name, top)| {
        name.starts_with(char::is_alphanumeric)
            && !name.contains(['/', ' '])
            && matches!(
                top,
                "com" | "org" | "net" | "io" | "dev" | "app" | "co" | "ai" | "test" | "example"
            )
    });
    let gets_past = match search {
        Search::Prefix if is_host && url::leaves_host_open(text) => {
            "The prefix has no `/` after the host, so `example.com.evil.test` and `example.com@evil.test` pass for `example.com`."
        }
        Search::Suffix if is_host && host == text => {
            "The suffix has no dot before it, so `evilexample.com` passes for `example.com`."
        }
        Search::Part if is_host => {
            "The name may stand anywhere in the address, so `https://evil.test/?example.com` passes for `example.com`."
        }
        Search::Prefix
            if text == "/"
                && (Guess::Address.fits(site.code()) || Guess::ReturnAddress.fits(site.code())) =>
        {
            let is_whole = ["//", "\\\\", "[1]", "(1)"].iter().any(|more| {
                code_around(site).contains(&format!("{more}\""))
                    || code_around(site).contains(&format!("{more}'"))
                    || more.starts_with(['[', '(']) && code_around(site).contains(more)
            });
            return (!is_whole).then_some(NearMiss {
                classes: Class::Redirect.into(),
                rule: is_judge(site).then_some("open-redirect").filter(|_| has_word(&function_name(site), "redirect* return* next")),
                gets_past: "`//evil.test` starts with `/` too, and a browser takes it for another site.",
            });
        }
        Search::Prefix
            if text == "javascript:"
                && !has_word(
                    code_around(site),
                    "lower* tolower* lowercase downcase casefold strtolower",
                ) =>
        {
            return Some(NearMiss {
                classes: Class::Xss.into(),
                rule: is_judge(site).then_some("xss"),
                gets_past: "A browser ignores case and leading blanks in a scheme, so `JavaScript:` gets past this test.",
            });
        }
        _ => return None,
    };
    let name = function_name(site);
    let rule = match () {
        _ if has_word(&name, "origin cors") => "permissive-cors",
        _ if has_word(&name, "redirect* return*") => "open-redirect",
        _ => "ssrf",
    };
    Some(NearMiss {
        classes: URLS,
        rule: (is_judge(site) && Guess::Address.fits(&name)).then_some(rule),
        gets_past,
    })
}

fn is_judge(site: Site<'_>) -> bool {
    Guess::Judge.fits(&function_name(site))
}

/// `path.startswith(folder)`.
fn of_folder(used: &Use<'_>) -> Option<NearMiss> {
    let [path, folder] = &used.values[..] else {
        return None;
    };
    let (text, start) = (
        path.text.as_deref().unwrap_or(HOLE),
        folder.text.as_deref().unwrap_or(HOLE),
    );
    // A library's path compares whole names.
    if path.kind == Kind::Object || path.taints.is_empty() || folder.kind == Kind::List {
        return None;
    }
    if !path.taints.iter().any(|taint| taint.marks.normalised) {
        let is_joined = text
            .strip_prefix(start.trim_end_matches('/'))
            .is_some_and(|rest| rest.starts_with('/') && rest.contains(HOLE));
        let is_under_it = folder.as_str().is_some()
            || folder.taints.iter().any(|own| {
                path.taints
                    .iter()
                    .any(|part| part.origin.token == own.origin.token)
            });
        return (is_joined && is_under_it).then_some(NearMiss {
            classes: PATHS,
            rule: Some("path-traversal"),
            gets_past: "The path is compared before its `..` are resolved, so `folder/../secret` passes.",
        });
    }
    let is_resolved = folder.flags.contains(&symbol!("no-final-separator"))
        || folder.taints.iter().any(|taint| taint.marks.normalised)
            && !has_word(code_around(used.site), "separator*");
    let has_separator = start.ends_with(['/', '\\'])
        || has_word(used.site.code(), "sep separator* pathseparator")
        || used.site.code().contains('+');
    let is_of_unknown_end =
        start == HOLE && is_judge(used.site) && !has_word(code_around(used.site), "sep separator*");
    (!has_separator && (is_resolved || is_of_unknown_end || folder.as_str().is_some())).then_some(NearMiss {
        classes: PATHS,
        rule: Some("partial-path-check"),
        gets_past: "The folder's name has no separator after it, so `/srv/files-private` passes for `/srv/files`.",
    })
}

fn is_on_the_way(used: &Use<'_>, flow: &Flow<'_>) -> bool {
    let mut checked = used
        .values
        .iter()
        .take(1)
        .flat_map(|value| &value.taints)
        .flat_map(|taint| taint.origin.originals());
    checked.any(|own| {
        flow.taint
            .origin
            .lineage()
            .any(|piece| piece.token == own.token)
    }) && flow.entry == used.arrival.entry
}

/// Tells each reported flow of the check that it gets past.
pub(super) fn mark<'a>(flows: &mut [Flow<'a>], events: &Events<'a>) {
    for (used, miss) in events
        .uses
        .iter()
        .filter_map(|used| Some((used, near_miss(used)?)))
    {
        for flow in flows.iter_mut().filter(|flow| flow.verdict.is_reported()) {
            if miss.classes.has(flow.class) && is_on_the_way(used, flow) {
                flow.near_miss = Some((used.site, miss.gets_past));
            }
        }
    }
}

/// The near misses that no reported flow passes.
pub fn defects<'a>(events: &Events<'a>, flows: &[Flow<'a>]) -> Vec<Defect<'a>> {
    let explains_flow = |site| {
        flows
            .iter()
            .any(|flow| flow.near_miss.is_some_and(|(own, _)| own == site))
    };
    let defect = |used: &Use<'a>| {
        let miss = near_miss(used).filter(|_| !explains_flow(used.site))?;
        let is_safe = |value: &Value<'a>| {
            value
                .taints
                .iter()
                .all(|taint| miss.classes - taint.safety().proved == Classes::NONE)
        };
        Some(Defect {
            depends_on: Some(
                "Whether a user can choose this value, and nothing else checks it.".into(),
            ),
            ..Defect::new(
                miss.rule
                    .filter(|_| !used.values.first().is_some_and(is_safe))?,
                used.site,
                format!("Is this check enough? {}", miss.gets_past),
            )
        })
    };
    events.uses.iter().filter_map(defect).collect()
}

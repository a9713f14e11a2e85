//! The fields of a request in which a route's path or schema admits no free text.

use std::borrow::Cow;

use super::safety::{Chars, Safety};
use super::strings::text_of;
use super::value::{Kind, Value};
use crate::analysis::class::Class;
use crate::analysis::ir::{Symbol, symbol};
use crate::analysis::regex::Regex;
use crate::analysis::spec::Restriction;
use crate::analysis::words::is_among;

/// `/:id(\d+)` and `/{id:[0-9]+}`.
pub(super) fn closed_by_path(path: &str) -> impl Iterator<Item = Symbol> {
    path.split('/').filter_map(|segment| {
        let (name, pattern) = match segment.strip_prefix(':') {
            Some(rest) => rest.strip_suffix(')')?.split_once('(')?,
            None => segment
                .strip_prefix('{')?
                .strip_suffix('}')?
                .split_once(':')?,
        };
        is_narrow(pattern).then(|| Symbol::new(name))
    })
}

fn is_narrow(pattern: &str) -> bool {
    Regex::parse(pattern).is_some_and(|regex| {
        Safety::lacking(Chars::outside(&regex))
            .proved
            .has(Class::Sql)
    })
}

/// `["id" => "required|integer"]`. A rule that is an object or a function may be anything.
pub(super) fn closed_by_rules(row: &Restriction, rules: &Value<'_>) -> Vec<Symbol> {
    let closes = |rule: &Value<'_>| match (&rule.text, &row.closing) {
        (Some(text), Some(closing)) => closing.is_match(text),
        (Some(text), None) => is_narrow(text),
        (None, _) => rule.kind != Kind::List,
    };
    let closed = rules.cells.iter().filter(|(_, rule)| rule.any(&closes));
    let names = closed.filter_map(|(key, _)| text_of(key));
    // `items.*.id` is asked for by its whole name, or reached key by key.
    let spellings =
        |name: Cow<'_, str>| [&name, name.rsplit('.').next().unwrap_or_default()].map(Symbol::new);
    names.flat_map(spellings).collect()
}

/// Looks through a JSON Schema, a validation library's shapes, and chains that name their field.
pub(super) fn closed_by_schema(schema: &Value<'_>, fields: &mut Vec<Symbol>) {
    if schema.flags.contains(&symbol!("closed-field")) {
        fields.extend(schema.as_str().map(Symbol::new));
    }
    for (key, field) in &schema.cells {
        match is_closed(field) {
            true => fields.extend(text_of(key).map(|name| Symbol::new(&name))),
            false => closed_by_schema(field, fields),
        }
    }
}

fn is_closed(field: &Value<'_>) -> bool {
    let text = |key: &str| field.field(key).and_then(|value| value.as_str());
    field.kind == Kind::Number && field.constants.is_empty()
        || text("type").is_some_and(|ty| is_among(ty, "integer number boolean"))
        || text("format").is_some_and(|format| is_among(format, "uuid date date-time ipv4"))
        || text("pattern").is_some_and(|pattern| {
            pattern.starts_with('^') && pattern.ends_with('$') && is_narrow(pattern)
        })
        || field.field("enum").is_some()
}

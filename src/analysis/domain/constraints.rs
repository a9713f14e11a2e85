//! The fields of a request in which a route's path or schema admits no free text.

use std::borrow::Cow;

use super::origin::{Derivation, Origin};
use super::regex::Regex;
use super::safety::Chars;
use super::strings::text_of;
use super::value::{Kind, Value};
use crate::analysis::specs::Restriction;
use crate::syntax::ir::{Symbol, symbol};
use crate::words::{has_word, is_among};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RequestPart {
    Query,
    Body,
    Headers,
    Path,
}

impl RequestPart {
    fn named(name: &str) -> Option<Self> {
        const WORDS: [(RequestPart, &str); 4] = [
            (RequestPart::Query, "query* parameter"),
            (RequestPart::Body, "body form json"),
            (RequestPart::Headers, "header* cookie*"),
            (RequestPart::Path, "param params"),
        ];
        let mut parts = WORDS.iter().filter(|(_, words)| has_word(name, words));
        parts.next().map(|(part, _)| *part)
    }
}

#[derive(Clone, Copy, Hash)]
pub struct ClosedField {
    name: Symbol,
    /// `None` where the rule does not say.
    part: Option<RequestPart>,
}

impl ClosedField {
    /// A rule for the path's `id` says nothing of the query's.
    pub fn covers(self, input: &Origin<'_>) -> bool {
        let name_of = |origin: &Origin<'_>| match origin.step {
            Derivation::Member(name) => Some(name.as_str().trim_start_matches('$')),
            _ => None,
        };
        let mut names = input.lineage().filter_map(name_of);
        let is_field = names.any(|name| name == &*self.name);
        let part = names.find_map(RequestPart::named);
        is_field
            && part
                .zip(self.part)
                .is_none_or(|(own, closed)| own == closed)
    }
}

/// `/:id(\d+)` and `/{id:[0-9]+}`.
pub fn closed_by_path(path: &str) -> impl Iterator<Item = ClosedField> {
    path.split('/').filter_map(|segment| {
        let (name, pattern) = match segment.strip_prefix(':') {
            Some(rest) => rest.strip_suffix(')')?.split_once('(')?,
            None => segment
                .strip_prefix('{')?
                .strip_suffix('}')?
                .split_once(':')?,
        };
        // Starlette's converters stand where other routers have a pattern.
        (is_narrow(pattern) && !is_among(pattern, "path str")).then(|| ClosedField {
            name: Symbol::new(name),
            part: Some(RequestPart::Path),
        })
    })
}

/// Whether no match holds a quote, a bracket, a space or `../`.
fn is_narrow(pattern: &str) -> bool {
    let absent = Regex::parse(pattern).map(|regex| Chars::outside(&regex));
    let lacks = |text| absent.is_some_and(|absent| absent.has(Chars::of(text)));
    lacks("'\"( ") && (lacks(".") || lacks("/"))
}

/// `["id" => "required|integer"]`. A rule that is an object or a function may be anything.
pub fn closed_by_rules(row: &Restriction, rules: &Value<'_>) -> Vec<ClosedField> {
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
    names
        .flat_map(spellings)
        .map(|name| ClosedField { name, part: None })
        .collect()
}

/// Looks through a JSON Schema, a validation library's shapes, and chains that name their field.
/// `part` is what the keys around `schema` name.
pub fn closed_by_schema(
    schema: &Value<'_>,
    part: Option<RequestPart>,
    fields: &mut Vec<ClosedField>,
) {
    if schema.flags.contains(&symbol!("closed-field")) {
        let part = schema
            .flags
            .iter()
            .find_map(|flag| RequestPart::named(flag));
        let name = schema.as_str().map(Symbol::new);
        fields.extend(name.map(|name| ClosedField { name, part }));
    }
    for (key, field) in &schema.cells {
        let name = Symbol::new(&text_of(key).unwrap_or_default());
        match is_closed(field) {
            true => fields.push(ClosedField { name, part }),
            false => closed_by_schema(field, part.or_else(|| RequestPart::named(&name)), fields),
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

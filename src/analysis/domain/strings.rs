//! Building and cutting strings, keeping for each piece of input the text that stands before it.

use std::borrow::Cow;

use super::call::Call;
use super::origin::Derivation;
use super::safety::{Chars, Safety};
use super::taint::{self, Taint, derive_all};
use super::value::{Data, HOLE, Kind, Value};
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::syntax::ir::{Literal, Symbol, symbol};
use crate::words::has_word;

/// The step that `split("")` takes.
pub const INTO_CHARACTERS: &str = "split_characters";

/// Marks one character of a text.
pub fn character_flag() -> Symbol {
    symbol!("%character")
}

pub fn text_of(literal: &Literal) -> Option<Cow<'_, str>> {
    match literal {
        Literal::Str(text) => Some(Cow::Borrowed(text)),
        Literal::Int(number) => Some(number.to_string().into()),
        Literal::Bool(_) | Literal::Null => None,
    }
}

/// Long text keeps its start, which tells what it is, and its end, which is the next part's context.
pub fn shorten(text: &mut String) {
    if !Limit::Text.allows(text.len()) {
        let max = Limit::Text.value();
        let cut = text.floor_char_boundary(max / 4)..text.ceil_char_boundary(text.len() - max / 2);
        // What is cut must not open or close a quotation.
        let unpaired = |quote: &char| text[cut.clone()].matches(*quote).count() % 2 == 1;
        let stand_in: String = HOLE
            .chars()
            .chain(['\'', '"'].into_iter().filter(unpaired))
            .collect();
        text.replace_range(cut, &stand_in);
    }
}

pub fn concat<'a>(parts: &[Value<'a>]) -> Value<'a> {
    let mut text = String::new();
    let mut taints = Vec::new();
    let mut constants = Some(vec![String::new()]);
    for part in parts {
        // An object's text is not that of its fields.
        let own = if part.kind == Kind::Object {
            part.taints.clone()
        } else {
            part.deep_taints()
        };
        for mut taint in own {
            taint.make_text();
            if !text.is_empty() {
                let mut before = format!("{text}{}", taint.before.as_deref().unwrap_or_default());
                shorten(&mut before);
                taint.before = Some(before.into());
            }
            taint::add(&mut taints, taint);
        }
        match (&part.text, part.as_int()) {
            (Some(own), _) => text.push_str(own),
            (None, Some(number)) => text.push_str(&number.to_string()),
            (None, None) if text.ends_with(HOLE) => {}
            (None, None) => text.push_str(HOLE),
        }
        shorten(&mut text);
        constants = constants
            .filter(|starts| {
                !part.constants.is_empty()
                    && Limit::Constants.allows(starts.len() * part.constants.len())
            })
            .and_then(|starts| {
                let joined = |start: &String, end: &Literal| {
                    Some(format!("{start}{}", text_of(end)?))
                        .filter(|text| Limit::Text.allows(text.len()))
                };
                starts
                    .iter()
                    .flat_map(|start| part.constants.iter().map(move |end| joined(start, end)))
                    .collect()
            });
    }
    let constants = constants
        .into_iter()
        .flatten()
        .map(|text| Literal::Str(text.into()))
        .collect();
    let written = if let [only] = parts {
        only.written
    } else {
        None
    };
    Data {
        kind: Kind::Text,
        text: Some(text.into()),
        constants,
        taints,
        written,
        ..Data::default()
    }
    .into()
}

/// A string builder with more text at its end.
pub fn appended<'a>(builder: &Value<'a>, parts: &[Value<'a>]) -> Value<'a> {
    let is_fresh = builder.text.is_none() && !builder.is_tainted();
    let joined = concat(
        &std::iter::once(builder)
            .filter(|_| !is_fresh)
            .chain(parts)
            .cloned()
            .collect::<Vec<_>>(),
    );
    builder.with(|data| {
        data.widen();
        data.text.clone_from(&joined.text);
        data.taints.clone_from(&joined.taints);
    })
}

/// The string after a change that keeps its special characters.
pub fn mapped<'a>(value: &Value<'a>, change: impl Fn(&str) -> String) -> Value<'a> {
    concat(std::slice::from_ref(value)).edit(|data| {
        data.constants = data
            .constants
            .iter()
            .filter_map(text_of)
            .map(|text| Literal::Str(change(&text).into()))
            .collect();
        data.text = data.text.as_deref().map(|text| change(text).into());
    })
}

/// The string without these characters at its ends, or at the one that the call's name says.
pub fn trimmed<'a>(value: &Value<'a>, characters: &Value<'a>, call: &Call<'a>) -> Value<'a> {
    let only_some = call.name.starts_with('r') || has_word(&call.name, "right end suffix prefix");
    let characters = characters
        .as_str()
        .filter(|_| !only_some)
        .unwrap_or_default();
    let gone = [
        ('/', Chars::LEADING_SLASH | Chars::LEADING_SLASHES),
        ('-', Chars::LEADING_DASH),
    ];
    concat(std::slice::from_ref(value))
        .widened()
        .map_taints(&|taint| {
            for (_, start) in gone
                .iter()
                .filter(|(character, _)| characters.contains(*character))
            {
                if taint.before.is_none() {
                    taint.encoded = taint.encoded.with(Safety::lacking(*start));
                }
            }
        })
}

/// A part of the string that cannot be worked out.
fn part<'a>(value: &Value<'a>, call: &Call<'a>) -> Data<'a> {
    part_named(value, call.name, call)
}

fn part_named<'a>(value: &Value<'a>, step: Symbol, call: &Call<'a>) -> Data<'a> {
    let taints = value
        .taints
        .iter()
        .map(|taint| taint.derive(Derivation::Through(step), call.detail(), call.site));
    let taints = taints
        .chain(value.children().flat_map(Value::deep_taints))
        .collect();
    Data {
        kind: if value.kind == Kind::Text {
            Kind::Text
        } else {
            Kind::Unknown
        },
        taints,
        text: value.text.clone().filter(|_| value.is_tainted()),
        ..Data::default()
    }
}

pub fn slice<'a>(value: &Value<'a>, bounds: &[Value<'a>], call: &Call<'a>) -> Value<'a> {
    let folded = value
        .as_str()
        .filter(|text| text.is_ascii())
        .and_then(|text| {
            let bound = |index: usize, default: usize| match bounds
                .get(index)
                .filter(|bound| !bound.is_null())
            {
                Some(bound) => usize::try_from(
                    bound
                        .as_int()
                        .map(|at| if at < 0 { at + text.len() as i64 } else { at })?,
                )
                .ok(),
                None => Some(default),
            };
            text.get(bound(0, 0)?..bound(1, text.len())?)
        });
    folded.map_or_else(|| part(value, call).into(), Value::string)
}

pub fn char_at<'a>(value: &Value<'a>, position: &Value<'a>, site: Site<'a>) -> Value<'a> {
    let folded = value
        .as_str()
        .zip(position.as_int())
        .and_then(|(text, at)| text.chars().nth(usize::try_from(at).ok()?));
    let step = position.as_int().map_or(Derivation::Element, |at| {
        Derivation::Member(Symbol::new(&at.to_string()))
    });
    match folded {
        Some(character) => Value::string(character.encode_utf8(&mut [0; 4])),
        None => Data {
            kind: Kind::Text,
            flags: vec![character_flag()],
            taints: derive_all(&value.taints, step, taint::hash(site.code()), site),
            ..Data::default()
        }
        .into(),
    }
}

/// Whether it is the list of a text's characters.
pub fn is_characters(list: &Value<'_>) -> bool {
    list.kind == Kind::List && list.flags.iter().any(|flag| &**flag == "characters")
}

pub fn split<'a>(value: &Value<'a>, args: &[Value<'a>], call: &Call<'a>) -> Value<'a> {
    let separator = match args {
        [] => Some(" "),
        [separator] => separator
            .as_str()
            .filter(|separator| !separator.is_empty() && !separator.contains(['\\', '['])),
        _ => None,
    };
    if let Some((text, separator)) = value.as_str().zip(separator) {
        return Value::list(text.split(separator).map(Value::string));
    }
    let step = match args {
        [separator] if separator.as_str() == Some("") => Symbol::new(INTO_CHARACTERS),
        _ => call.name,
    };
    let mut list = Data {
        kind: Kind::List,
        text: None,
        ..part_named(value, step, call)
    };
    for taint in &mut list.taints {
        taint.make_text();
        // No piece holds the separator.
        if let Some(separator) = separator.filter(|separator| separator.len() == 1) {
            taint.encoded = taint.encoded.with(Safety::lacking(Chars::of(separator)));
        }
    }
    // The first word of `"ls " + input` is known, and says what runs.
    let first = value
        .text
        .as_deref()
        .zip(separator)
        .and_then(|(text, separator)| text.split_once(separator));
    if let Some((word, _)) = first.filter(|(word, _)| {
        !word.contains(HOLE) && value.taints.iter().all(|taint| taint.before.is_some())
    }) {
        list.set(Literal::Int(0), Value::string(word));
    }
    list.into()
}

pub fn parent<'a>(path: &Value<'a>, call: &Call<'a>) -> Value<'a> {
    match path
        .as_str()
        .and_then(|path| path.trim_end_matches('/').rsplit_once('/'))
        .filter(|_| call.args.len() < 2)
    {
        Some((folder, _)) => Value::string(if folder.is_empty() { "/" } else { folder }),
        None => part(path, call).into(),
    }
}

fn spread<'a>(values: &[Value<'a>]) -> Vec<Value<'a>> {
    let items = |value: &Value<'a>| {
        value
            .items()
            .filter(|_| value.kind == Kind::List)
            .unwrap_or_else(|| vec![value.clone()])
    };
    values.iter().flat_map(items).collect()
}

pub fn join<'a>(separator: &Value<'a>, parts: &[Value<'a>]) -> Value<'a> {
    // A list that grew in a loop or a branch has its known items first, and then the rest.
    let pieces = parts.iter().flat_map(|part| match part.kind {
        Kind::List => part
            .children()
            .cloned()
            .chain(
                part.length
                    .is_none()
                    .then(|| Value::tainted(part.taints.clone())),
            )
            .collect(),
        _ => vec![part.clone()],
    });
    concat(
        &pieces
            .flat_map(|piece| [separator.clone(), piece])
            .skip(1)
            .collect::<Vec<_>>(),
    )
}

/// Any number of the pieces of a split text, which get their slashes back when they are joined.
pub fn as_segments<'a>(piece: &Value<'a>) -> Value<'a> {
    piece.map_taints(&|taint| {
        if taint.protection.is_none() && taint.encoded.absent == Chars::of("/") {
            taint.encoded = Safety::lacking(Chars::LEADING_SLASH);
        }
    })
}

pub fn join_path<'a>(parts: &[Value<'a>], absolute_replaces: bool) -> Value<'a> {
    let mut parts = spread(parts);
    for part in parts.iter_mut().skip(1).filter(|_| absolute_replaces) {
        *part = part.map_taints(&|taint| taint.marks.replaces_base |= taint.before.is_none());
    }
    let has_more = parts.len() > 1;
    join(&Value::string("/"), &parts).edit(|data| {
        // Joining may bring `..` back, and the result may be a library's path object.
        data.taints
            .iter_mut()
            .for_each(|taint| taint.marks.normalised &= !has_more);
        data.kind = Kind::Unknown;
    })
}

pub fn resolve_url<'a>(base: &Value<'a>, reference: &Value<'a>) -> Value<'a> {
    let starts_with_input = reference
        .taints
        .iter()
        .any(|taint| taint.before.as_deref().is_none_or(|before| before == "/"));
    let url = if starts_with_input {
        reference.clone()
    } else {
        concat(&[base.clone(), Value::string("/"), reference.clone()])
    };
    Data {
        text: url.text.clone(),
        taints: url.taints.clone(),
        ..Data::default()
    }
    .into()
}

#[derive(Clone, Copy)]
pub enum Placeholders {
    Percent,
    Braces,
}

/// One placeholder: its length in bytes, the position or name in it, and whether it prints a number.
fn placeholder(text: &str, style: Placeholders) -> Option<(usize, &str, bool)> {
    match style {
        Placeholders::Percent => {
            let (name, from) = text
                .strip_prefix("%(")
                .and_then(|rest| rest.split_once(')'))
                .map_or(("", 1), |(name, _)| (name, name.len() + 3));
            let verb = from
                + text[from..].find(|c: char| !c.is_ascii_digit() && !"+-#.$[]".contains(c))?;
            let numbered = text[from..verb]
                .split_once(['$', ']'])
                .map(|(number, _)| number.trim_start_matches('['));
            let letter = text[verb..]
                .chars()
                .next()
                .filter(char::is_ascii_alphabetic)?;
            Some((
                verb + 1,
                numbered.unwrap_or(name),
                "difFeEgGuoxX".contains(letter),
            ))
        }
        Placeholders::Braces => {
            let inside = &text[1..text.find('}')?];
            let name = inside.split([':', '!', '.', '[', ',']).next()?;
            name.chars()
                .all(|c| c.is_alphanumeric() || c == '_')
                .then_some((inside.len() + 2, name, inside.ends_with(":d")))
        }
    }
}

/// `"{name}".format(name=value)`.
pub fn format_named<'a>(template: &Value<'a>, call: &Call<'a>, values: &[Value<'a>]) -> Value<'a> {
    let mut named = Data {
        kind: Kind::Map,
        ..Data::default()
    };
    for (name, arg) in call.args.iter().filter_map(|arg| Some((arg.name?, arg))) {
        if arg.is_spread {
            // The entries with known keys are arguments of their own.
            let rest = arg.value.rest.iter().flat_map(Value::deep_taints);
            named.add_taints(arg.value.taints.iter().cloned().chain(rest))
        } else {
            named.put(&Value::string(&name), arg.value.clone())
        }
    }
    format(
        template,
        &values
            .iter()
            .cloned()
            .chain([named.into()])
            .collect::<Vec<_>>(),
        Placeholders::Braces,
    )
}

pub fn format<'a>(template: &Value<'a>, values: &[Value<'a>], style: Placeholders) -> Value<'a> {
    let values = spread(values);
    let Some(text) = template.text.as_deref().filter(|text| *text != HOLE) else {
        return concat(
            &std::iter::once(template)
                .chain(&values)
                .cloned()
                .collect::<Vec<_>>(),
        );
    };
    let (mark, first_number) = match style {
        Placeholders::Percent => ('%', 1),
        Placeholders::Braces => ('{', 0),
    };
    let (mut parts, mut rest, mut next) = (Vec::new(), text, 0);
    while let Some(at) = rest.find(mark) {
        let is_doubled = rest[at + 1..].starts_with(mark);
        let Some((length, name, is_number)) =
            placeholder(&rest[at..], style).filter(|_| !is_doubled)
        else {
            parts.push(Value::string(&rest[..=at]));
            rest = &rest[at + 1 + usize::from(is_doubled)..];
            continue;
        };
        let value = match name.parse::<usize>() {
            Ok(number) => values.get(number.saturating_sub(first_number)).cloned(),
            Err(_) if name.is_empty() => {
                next += 1;
                values
                    .get(next - 1)
                    .or(values.last().filter(|last| last.kind == Kind::List))
                    .cloned()
            }
            Err(_) => values.iter().rev().find_map(|map| {
                map.field(name).cloned().or_else(|| {
                    (!map.taints.is_empty()).then(|| Value::tainted(map.taints.clone()))
                })
            }),
        };
        parts.push(Value::string(&rest[..at]));
        parts.push(
            value
                .filter(|value| !is_number || value.kind == Kind::Number)
                .unwrap_or_default(),
        );
        rest = &rest[at + length..];
    }
    parts.push(Value::string(rest));
    concat(&parts).edit(|data| {
        if template.single().is_none() {
            data.widen();
        }
        data.add_taints(template.taints.iter().cloned().map(|mut taint: Taint<'a>| {
            taint.make_text();
            taint
        }));
    })
}

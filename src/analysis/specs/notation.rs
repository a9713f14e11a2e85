//! The small notations inside a spec's strings: paths, slots and patterns.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::OnceLock;

use regex::Regex;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, Visitor};

use crate::syntax::ir::{Literal, Symbol};

/// A list, which may be written without brackets when it has one item.
pub struct Many<T>(Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_any(OneOrMany(PhantomData))
            .map(Self)
    }
}

struct OneOrMany<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> OneOrMany<T> {
    fn one<D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        T::deserialize(deserializer).map(|item| vec![item])
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or a list of values")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Vec<T>, E> {
        Self::one(value.into_deserializer())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Vec<T>, E> {
        Self::one(value.into_deserializer())
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Vec<T>, E> {
        Self::one(value.into_deserializer())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
        Self::one(MapAccessDeserializer::new(map))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }
}

/// A constant to compare with.
#[derive(serde::Deserialize)]
#[serde(untagged)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Str(String),
}

impl Scalar {
    pub fn equals(&self, literal: &Literal) -> bool {
        match (self, literal) {
            (Self::Bool(a), Literal::Bool(b)) => a == b,
            (Self::Int(a), Literal::Int(b)) => a == b,
            (Self::Str(a), Literal::Str(b)) => *a == **b,
            (Self::Str(a), Literal::Null) => a == "<null>",
            _ => false,
        }
    }
}

/// Library paths, with their braces expanded: `a.{b,c}` is `a.b` and `a.c`.
#[derive(Default, serde::Deserialize)]
#[serde(try_from = "Many<String>")]
pub struct Paths(Vec<String>);

impl Paths {
    pub fn parse(path: &str) -> Option<Self> {
        Self::try_from(Many(vec![path.to_owned()])).ok()
    }
}

impl Deref for Paths {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl TryFrom<Many<String>> for Paths {
    type Error = String;

    fn try_from(written: Many<String>) -> Result<Self, String> {
        const MAX_PATHS: usize = 100_000;
        let mut pending = written.0;
        pending.reverse();
        let mut paths = Vec::new();
        while let Some(path) = pending.pop() {
            let group = path
                .split_once('}')
                .and_then(|(before, after)| Some((before.rsplit_once('{')?, after)));
            if paths.len() + pending.len() > MAX_PATHS {
                return Err(format!(
                    "these braces stand for more than {MAX_PATHS} paths"
                ));
            } else if let Some(((before, choices), after)) = group {
                pending.extend(
                    choices
                        .rsplit(',')
                        .map(|choice| [before, choice.trim(), after].concat()),
                );
            } else if path.contains(['{', '}', '\\']) || path.split('.').any(str::is_empty) {
                return Err(format!(
                    "`{path}` is not a path; write one like `module.Type.method()`"
                ));
            } else {
                paths.push(path);
            }
        }
        Ok(Self(paths))
    }
}

/// One step along a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Member(Symbol),
    /// `*`
    AnyMember,
    /// `()`
    Call,
    /// `[]`
    Element,
    /// `=`
    Assign,
}

pub fn segments(path: &str, ignores_case: bool) -> Vec<Segment> {
    let mut segments = Vec::new();
    for mut part in path.split('.') {
        let first = segments.len();
        let suffixes = [
            ("()", Segment::Call),
            ("[]", Segment::Element),
            ("=", Segment::Assign),
        ];
        while let Some((rest, segment)) = suffixes
            .iter()
            .find_map(|(text, segment)| Some((part.strip_suffix(text)?, segment)))
        {
            segments.push(*segment);
            part = rest;
        }
        match part {
            "" => {}
            "*" => segments.push(Segment::AnyMember),
            _ if ignores_case => {
                segments.push(Segment::Member(Symbol::new(&part.to_ascii_lowercase())))
            }
            _ => segments.push(Segment::Member(Symbol::new(part))),
        }
        segments[first..].reverse();
    }
    segments
}

/// Picks values out of a call: `0|url`, `1.shell`, `self[]`.
#[derive(serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Slot(pub Vec<(Operand, Vec<Inside>)>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Receiver,
    Result,
    Position(usize),
    /// This position and the later ones.
    From(usize),
    Last,
    Named(Symbol),
    Every,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inside {
    Field(Symbol),
    Item(i64),
    Elements,
    Keys,
}

impl TryFrom<String> for Slot {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let choices = text
            .split('|')
            .map(|choice| Self::choice(choice.trim()))
            .collect::<Option<_>>();
        choices.map(Self).ok_or_else(|| {
            format!("`{text}` is not a slot; write one like `0`, `0|url`, `1.shell` or `self`")
        })
    }
}

impl Slot {
    /// The names that its choices end in: `url` for `0|url`, and `shell` for `1.shell`.
    pub fn names(&self) -> impl Iterator<Item = Symbol> {
        self.0
            .iter()
            .filter_map(|(operand, inside)| match (operand, inside.last()) {
                (_, Some(Inside::Field(name))) | (Operand::Named(name), None) => Some(*name),
                _ => None,
            })
    }

    fn choice(text: &str) -> Option<(Operand, Vec<Inside>)> {
        let word = |text: &str| text.find(['.', '[', '{']).unwrap_or(text.len());
        let (head, mut rest) = text.split_at(word(text));
        let operand = match (head, head.parse()) {
            (_, Ok(position)) if rest.starts_with("..") => {
                rest = &rest[2..];
                Operand::From(position)
            }
            (_, Ok(position)) => Operand::Position(position),
            ("self", _) => Operand::Receiver,
            ("return", _) => Operand::Result,
            ("last", _) => Operand::Last,
            ("*", _) => Operand::Every,
            _ if head.is_empty() || head.contains([' ', ',']) => return None,
            _ => Operand::Named(Symbol::new(head)),
        };
        let mut inside = Vec::new();
        while !rest.is_empty() {
            let (step, after) = if let Some(after) = rest.strip_prefix("{}") {
                (Inside::Keys, after)
            } else if let Some(after) = rest.strip_prefix("[]") {
                (Inside::Elements, after)
            } else if let Some(after) = rest.strip_prefix('[') {
                let (position, after) = after.split_once(']')?;
                (Inside::Item(position.parse().ok()?), after)
            } else {
                let after = rest.strip_prefix('.')?;
                let (name, after) = after.split_at(word(after));
                (
                    Inside::Field(Symbol::new(Some(name).filter(|name| !name.is_empty())?)),
                    after,
                )
            };
            inside.push(step);
            rest = after;
        }
        Some((operand, inside))
    }
}

/// A regular expression, compiled when it is first needed.
pub struct Pattern {
    text: String,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| Regex::new(&self.text).ok());
        compiled.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        regex_syntax::ast::parse::Parser::new()
            .parse(&text)
            .map_err(de::Error::custom)?;
        Ok(Self {
            text,
            compiled: OnceLock::new(),
        })
    }
}

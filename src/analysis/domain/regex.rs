//! Reading the regular expressions of the code under review, in any of its languages' dialects.

use regex_syntax::ast::{self, AssertionKind, Ast, RepetitionKind, RepetitionRange};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{self, HirKind};

use crate::analysis::limits::Limit;

/// A set of characters: a bit for each ASCII one but NUL, whose bit stands for all the others.
pub type CharSet = u128;

/// A pattern's structure. Alternatives stay apart even where they overlap.
pub enum Regex {
    One(CharSet),
    Start,
    End,
    Sequence(Vec<Regex>),
    Choice(Vec<Regex>),
    Repeat {
        inner: Box<Regex>,
        least: u32,
        most: Option<u32>,
    },
}

impl Regex {
    /// `None` for a pattern that is too long, or uses back-references or the like.
    pub fn parse(pattern: &str) -> Option<Self> {
        let pattern = in_common_dialect(
            Some(pattern).filter(|pattern| Limit::PatternBytes.allows(pattern.len()))?,
        );
        Self::from_ast(
            &ast::parse::ParserBuilder::new()
                .nest_limit(60)
                .build()
                .parse(&pattern)
                .ok()?,
            &pattern,
        )
    }

    fn from_ast(ast: &Ast, pattern: &str) -> Option<Self> {
        let all = |asts: &[Ast]| {
            asts.iter()
                .map(|ast| Self::from_ast(ast, pattern))
                .collect::<Option<Vec<_>>>()
        };
        Some(match ast {
            Ast::Literal(literal) => Self::One(bit(literal.c)),
            Ast::Dot(_) => Self::One(!bit('\n') & !bit('\r')),
            Ast::ClassPerl(_) | Ast::ClassBracketed(_) | Ast::ClassUnicode(_) => {
                Self::One(class(ast, pattern)?)
            }
            Ast::Assertion(assertion)
                if matches!(
                    assertion.kind,
                    AssertionKind::StartLine | AssertionKind::StartText
                ) =>
            {
                Self::Start
            }
            Ast::Assertion(assertion)
                if matches!(
                    assertion.kind,
                    AssertionKind::EndLine | AssertionKind::EndText
                ) =>
            {
                Self::End
            }
            Ast::Empty(_) | Ast::Flags(_) | Ast::Assertion(_) => Self::Sequence(Vec::new()),
            Ast::Group(group) => Self::from_ast(&group.ast, pattern)?,
            Ast::Concat(concat) => Self::Sequence(
                all(&concat.asts)?
                    .into_iter()
                    .filter(|part| !matches!(part, Self::Sequence(parts) if parts.is_empty()))
                    .collect(),
            ),
            Ast::Alternation(alternation) => Self::Choice(all(&alternation.asts)?),
            Ast::Repetition(repetition) => {
                let (least, most) = match repetition.op.kind {
                    RepetitionKind::ZeroOrOne => (0, Some(1)),
                    RepetitionKind::ZeroOrMore => (0, None),
                    RepetitionKind::OneOrMore => (1, None),
                    RepetitionKind::Range(RepetitionRange::Exactly(count)) => (count, Some(count)),
                    RepetitionKind::Range(RepetitionRange::AtLeast(least)) => (least, None),
                    RepetitionKind::Range(RepetitionRange::Bounded(least, most)) => {
                        (least, Some(most))
                    }
                };
                Self::Repeat {
                    inner: Box::new(Self::from_ast(&repetition.ast, pattern)?),
                    least,
                    most,
                }
            }
        })
    }

    /// Whether a match can hold this character.
    pub fn may_match(&self, character: char) -> bool {
        match self {
            Self::One(set) => set & bit(character) != 0,
            Self::Start | Self::End => false,
            Self::Sequence(parts) | Self::Choice(parts) => {
                parts.iter().any(|part| part.may_match(character))
            }
            Self::Repeat { inner, .. } => inner.may_match(character),
        }
    }

    /// Whether it finds a match wherever this character stands.
    pub fn always_finds(&self, character: char) -> bool {
        match self {
            Self::One(set) => set & bit(character) != 0,
            Self::Choice(choices) => choices.iter().any(|choice| choice.always_finds(character)),
            Self::Repeat {
                inner,
                least: 0 | 1,
                ..
            } => inner.always_finds(character),
            Self::Sequence(parts) => {
                matches!(parts.as_slice(), [only] if only.always_finds(character))
            }
            _ => false,
        }
    }

    pub fn is_anchored_at_start(&self) -> bool {
        match self {
            Self::Sequence(parts) => parts.first().is_some_and(Self::is_anchored_at_start),
            Self::Choice(choices) => choices.iter().all(Self::is_anchored_at_start),
            other => matches!(other, Self::Start),
        }
    }

    pub fn is_anchored_at_end(&self) -> bool {
        match self {
            Self::Sequence(parts) => parts.last().is_some_and(Self::is_anchored_at_end),
            Self::Choice(choices) => choices.iter().all(Self::is_anchored_at_end),
            other => matches!(other, Self::End),
        }
    }

    fn literal(&self) -> Option<char> {
        match self {
            Self::One(set) if set.is_power_of_two() => char::from_u32(set.trailing_zeros()),
            _ => None,
        }
    }

    /// The text that every match starts with. An optional character, as in `https?`, is left out.
    pub fn literal_prefix(&self) -> String {
        let Self::Sequence(parts) = self else {
            return String::new();
        };
        parts
            .iter()
            .filter(|part| !part.is_skipped())
            .map_while(Self::literal)
            .collect()
    }

    /// Whether it asks for nothing beyond its `literal_prefix`.
    pub fn is_literal(&self) -> bool {
        let is_plain = |part: &Self| part.is_skipped() || part.literal().is_some();
        matches!(self, Self::Sequence(parts) if parts.iter().all(is_plain))
    }

    fn is_skipped(&self) -> bool {
        match self {
            Self::Start => true,
            Self::Repeat {
                inner,
                least: 0,
                most: Some(1),
            } => inner.literal().is_some_and(char::is_alphabetic),
            _ => false,
        }
    }

    /// Whether, after its first character, a match must go on with something other than `/`.
    pub fn has_single_leading_slash(&self) -> bool {
        let Self::Sequence(parts) = self else {
            return false;
        };
        let second = parts
            .iter()
            .filter(|part| !matches!(part, Self::Start))
            .nth(1);
        second.is_some_and(|part| {
            !part.may_match('/') && !matches!(part, Self::Repeat { least: 0, .. })
        })
    }

    /// The alternatives that are plain text.
    pub fn literal_choices(&self) -> Vec<String> {
        match self {
            Self::Choice(choices) => choices.iter().flat_map(Self::literal_choices).collect(),
            Self::Sequence(parts) => parts
                .iter()
                .map(Self::literal)
                .collect::<Option<String>>()
                .into_iter()
                .collect(),
            _ => Vec::new(),
        }
    }
}

fn bit(character: char) -> CharSet {
    if character.is_ascii() {
        1 << character as u32
    } else {
        1
    }
}

fn class(ast: &Ast, pattern: &str) -> Option<CharSet> {
    let translate = |unicode| {
        TranslatorBuilder::new()
            .unicode(unicode)
            .utf8(false)
            .build()
            .translate(pattern, ast)
            .ok()
    };
    let of_range = |start: u32, end: u32| {
        (start..=end.min(127)).fold(CharSet::from(end > 127), |set, code| set | 1 << code)
    };
    Some(match translate(false).or_else(|| translate(true))?.kind() {
        HirKind::Class(hir::Class::Bytes(class)) => class.iter().fold(0, |set, range| {
            set | of_range(range.start().into(), range.end().into())
        }),
        HirKind::Class(hir::Class::Unicode(class)) => class.iter().fold(0, |set, range| {
            set | of_range(range.start().into(), range.end().into())
        }),
        HirKind::Literal(literal) => bit(char::from(*literal.0.first()?)),
        _ => return None,
    })
}

/// Rewrites what other dialects allow and this parser does not. Look-around is dropped, which can
/// only widen what the pattern matches.
fn in_common_dialect(pattern: &str) -> String {
    let mut result = String::new();
    let (mut in_class, mut depth, mut dropped_from) = (false, 0_usize, None);
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        let rest = &pattern[at..];
        match character {
            '\\' => match characters.next().map(|(_, escaped)| escaped) {
                Some('Z') => result.push('$'),
                Some(plain @ ('<' | '>')) => result.push(plain),
                escaped => result.extend(std::iter::once('\\').chain(escaped)),
            },
            '[' | '&' | '~' if in_class && !rest.starts_with("[:") => {
                result.extend(['\\', character])
            }
            '-' if in_class
                && ["\\w", "\\d", "\\s"]
                    .iter()
                    .any(|class| result.ends_with(class)) =>
            {
                result.push_str("\\-")
            }
            '[' => {
                in_class = true;
                result.push('[');
            }
            ']' => {
                in_class &= result.ends_with(':') && result.contains("[:");
                result.push(']');
            }
            '{' if !in_class
                && !rest[1..].starts_with(|c: char| c.is_ascii_digit())
                && !result.ends_with("\\p") =>
            {
                result.push_str("\\{")
            }
            '(' if !in_class => {
                if dropped_from.is_none()
                    && ["(?=", "(?!", "(?<=", "(?<!"]
                        .iter()
                        .any(|start| rest.starts_with(start))
                {
                    dropped_from = Some((result.len(), depth));
                }
                depth += 1;
                result.push('(');
            }
            ')' if !in_class => {
                depth = depth.saturating_sub(1);
                result.push(')');
                if let Some((start, _)) = dropped_from.take_if(|(_, outer)| *outer == depth) {
                    result.truncate(start);
                }
            }
            _ => result.push(character),
        }
    }
    result
}

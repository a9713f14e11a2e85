//! A place in a lowered file.

use std::ops::RangeInclusive;

use super::Unit;
use crate::syntax::ir::Span;

#[derive(Clone, Copy, PartialEq)]
pub struct Site<'a> {
    pub unit: &'a Unit,
    pub span: Span,
}

impl<'a> Site<'a> {
    pub fn code(self) -> &'a str {
        self.unit.code(self.span)
    }

    pub fn lines(self) -> RangeInclusive<u32> {
        self.unit.lines(self.span)
    }

    /// The part of it that is on its first line.
    pub fn first_line(self) -> Self {
        let end = self
            .code()
            .find('\n')
            .map_or(self.span.end, |length| self.span.start + length as u32);
        Self {
            span: Span { end, ..self.span },
            ..self
        }
    }

    pub fn line(self) -> u32 {
        self.unit.text.line_at(self.span.start as usize)
    }

    pub fn contains(self, other: Site<'_>) -> bool {
        self.unit.id == other.unit.id && self.span.contains(other.span)
    }
}

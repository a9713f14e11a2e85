//! Input that an interpreter or a parser takes for instructions.

use super::Verdict;
use super::flows::FlowRule;
use super::quoting::confining_quote;
use super::shapes::Suspect;
use crate::analysis::domain::safety::{Chars, Fact, Proof, Safety};
use crate::analysis::domain::value::Value;
use crate::analysis::index::Site;
use crate::analysis::specs::{Class, Guess};

pub static CODE: FlowRule = FlowRule {
    in_context: |taint| Verdict::flaw_if(confining_quote(taint).is_none()),
    shape: |suspect| is_given(suspect).then_some("is run as code"),
    runs_through_tables: true,
    ..FlowRule::to("code that is then run")
};

pub static TEMPLATE: FlowRule = FlowRule {
    shape: |suspect| is_given(suspect).then_some("is compiled as a template, with no sandbox"),
    runs_through_tables: true,
    ..FlowRule::to("the source of a template")
};

pub static DESERIALIZATION: FlowRule = FlowRule {
    shape: |suspect| {
        (suspect.is_parameter() && !suspect.was_read() && !suspect.stands_in(Guess::OwnStorage))
            .then_some("goes to a deserializer that can build any object")
    },
    runs_through_tables: true,
    ..FlowRule::to("a deserializer that can build any object")
};

pub static XXE: FlowRule = FlowRule {
    shape: |_| Some("goes to an XML parser that resolves external entities"),
    ..FlowRule::to("an XML parser that resolves external entities")
};

pub static REGEX: FlowRule = FlowRule {
    shape: |suspect| {
        let is_partly_escaped = suspect.taint.protection.is_some()
            && suspect.taint.lacks("*") != suspect.taint.lacks("+")
            || suspect
                .taint
                .protection
                .is_some_and(|site| site.code().contains("\\\\."));
        is_partly_escaped.then_some(
            "becomes a regular expression with only some of its special characters escaped",
        )
    },
    ..FlowRule::to("a regular expression")
};

/// Whether it is data that the function is given or looks up. What it reads from a file is mostly its own code.
fn is_given(suspect: &Suspect<'_, '_>) -> bool {
    !suspect.was_read() && !suspect.is_named(Guess::PathWord) && !suspect.is_named(Guess::FileName)
}

/// Code that starts with a quotation mark may be only a string.
pub fn shown_by_quote_at_start<'a>(value: &Value<'a>, site: Site<'a>) -> Proof<'a> {
    let safety = Safety::doubting(Class::Code.into());
    Proof::if_true(Fact::about(&value.taints, safety, site))
}

/// Replacing every `*` and `+` is how people escape a pattern.
pub fn shown_by_replacing(replaced: Chars) -> Safety {
    match replaced.has(Chars::of("*+")) {
        true => Safety::proving(Class::Regex.into()),
        false => Safety::default(),
    }
}

//! MyBatis's XML mappers, which bind `#{name}` but paste `${name}` into the query.
//!
//! Pasting is how a mapper chooses a table or a column, so only a pasted value or ordering counts.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::events::Event;

use super::{Candidate, Checked, Covered, Document, FileCheck};
use crate::change::{Snapshot, Text};
use crate::report::Severity;
use crate::test_paths::is_test_path;
use crate::words::{has_word, without_spaces};

pub(super) struct Mappers;

impl FileCheck for Mappers {
    fn applies(&self, file: Document<'_>) -> bool {
        file.path.ends_with(".xml")
            && file.text.as_str().contains("<mapper")
            && !is_test_path(file.path)
    }

    fn run(&self, Document { text, .. }: Document<'_>, _: &Snapshot) -> Checked {
        let mut candidates = Vec::new();
        let mut reader = Reader::from_str(text.as_str());
        reader.config_mut().allow_dangling_amp = true;
        // MyBatis's own settings and Ant's have a `mapper` too, but not as the root.
        let mut is_mapper = None;
        let mut is_in_fragment = false;
        let error = loop {
            let start = reader.buffer_position() as usize;
            match reader.read_event() {
                Ok(Event::Start(element)) => {
                    is_mapper.get_or_insert(element.name().as_ref() == "mapper");
                    is_in_fragment |= element.name().as_ref() == "sql";
                }
                Ok(Event::End(element)) => is_in_fragment &= element.name().as_ref() != "sql",
                // In an `<sql>` fragment, `${name}` is often filled in by the mapper's own `<include>`.
                Ok(Event::Text(_) | Event::CData(_))
                    if is_mapper == Some(true) && !is_in_fragment =>
                {
                    find_pasted(
                        text,
                        start..reader.buffer_position() as usize,
                        &mut candidates,
                    );
                }
                Ok(Event::Eof) => break None,
                Ok(_) => {}
                Err(error) => break Some(error),
            }
        };
        let covered = match error {
            _ if is_mapper == Some(false) => Covered::Nothing,
            None => Covered::Whole,
            Some(error) => Covered::Unparsed {
                line: text.line_at(reader.error_position() as usize),
                error: error.to_string(),
            },
        };
        Checked::new(candidates, covered)
    }
}

/// Adds the first pasted value on each line of this piece of SQL.
fn find_pasted(text: &Text, sql: Range<usize>, candidates: &mut Vec<Candidate>) {
    let xml = text.as_str();
    let openings = xml.get(sql.clone()).unwrap_or_default().match_indices("${");
    for at in openings.map(|(at, _)| sql.start + at) {
        let line = text.line_at(at);
        // `${@Class@CONSTANT}` is no input.
        if !xml[at..].starts_with("${@") && candidates.last().is_none_or(|last| last.line != line) {
            candidates.extend(pasted(text.line(line), line, &xml[..at]));
        }
    }
}

/// `before` is all the text up to the `${`.
fn pasted(code: &str, line: u32, before: &str) -> Option<Candidate> {
    const DEPENDS_ON: &str =
        "Whether a request can set this value, and nothing holds it against a fixed list.";
    let flaw = |severity, message| {
        Candidate::new(
            "sql-injection",
            severity,
            line,
            without_spaces(code),
            message,
        )
    };
    if let Some(severity) = severity_after(before) {
        let message = "`${…}` pastes this value into the query, where `#{…}` would bind it.";
        return Some(flaw(severity, message));
    }
    let start = code.split("${").next().unwrap_or_default();
    let is_operand = start.trim_end().ends_with('=') || has_word(start, "like limit orderby");
    let message = "`${…}` pastes this text into the query. Can a user choose it?";
    is_operand.then(|| flaw(Severity::High, message).depending_on(Some(DEPENDS_ON)))
}

/// High in quotes, where the value is a string. Medium in `IN (…)`, where it may be joined numbers.
fn severity_after(sql: &str) -> Option<Severity> {
    let ends_with_word = |sql: &str, word: &str| {
        let start = sql.trim_end().trim_end_matches(char::is_alphanumeric);
        sql[start.len()..].trim_end().eq_ignore_ascii_case(word)
    };
    if let Some(before) = sql.trim_end_matches('%').strip_suffix('\'') {
        let is_value =
            before.trim_end().ends_with(['=', '(', ',']) || ends_with_word(before, "like");
        return is_value.then_some(Severity::High);
    }
    let list = sql.trim_end().strip_suffix('(');
    list.filter(|sql| ends_with_word(sql, "in"))
        .map(|_| Severity::Medium)
}

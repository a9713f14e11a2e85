//! The read-only tools. Each answers one page, and says how to get the next.

use std::collections::{BTreeSet, HashSet};

use regex::{Regex, RegexBuilder};

use super::find_symbol;
use super::knowledge::Knowledge;
use super::message::Message;
use super::outlines::Outlines;
use super::tool_call::ToolCall;
use super::tools::READ_TOOLS;
use crate::evidence::is_document;
use crate::report::Denial;
use crate::scope::{Refusal, Scope, Version};
use crate::test_paths::is_test_path;
use crate::words::{is_listed, shortened};

const PAGE_ENTRIES: usize = 200;
const PAGE_MATCHES: usize = 60;
const MATCH_CHARS: usize = 240;
/// The first matches of a page come with this many lines on either side.
const MATCHES_WITH_CONTEXT: usize = 10;
const CONTEXT_LINES: u32 = 2;
/// One conversation may read this many full pages, however many calls it makes in a turn.
const MAX_PAGES: usize = 10;
const TRANSLATION_WORDS: &str = "i18n l10n lang locale locales translations po pot xlf xliff arb";
/// A longer answer is not sent twice in one conversation.
const LONG_ANSWER_BYTES: usize = 500;

pub(super) struct ReadTools<'a> {
    pub scope: &'a Scope<'a>,
    pub outlines: &'a Outlines,
    pub knowledge: &'a Knowledge,
    pub page_bytes: usize,
    /// The files whose code has been in an answer.
    pub files_read: BTreeSet<String>,
    pub denied: Vec<Denial>,
    /// The long answers given so far.
    pub sent: HashSet<String>,
    pub bytes_sent: usize,
}

impl ReadTools<'_> {
    /// `other_tools` names the handler's own tools, for the answer to an unknown one.
    pub fn answer(&mut self, call: &ToolCall, other_tools: &str) -> Message {
        let answer = match (call.tool.as_str(), &call.arguments) {
            (tool, Err(why)) if READ_TOOLS.contains(&tool) => Err(why.clone()),
            (tool, _) if READ_TOOLS.contains(&tool) && self.is_spent() => {
                Err("you have read as much as one conversation may; conclude now".to_owned())
            }
            ("list_files", _) => self.list_files(call),
            ("read_file", _) => self.read_file(call),
            ("search", _) => self.search(call),
            ("find_symbol", _) => find_symbol::answer(self, call),
            (unknown, _) => Err(format!(
                "there is no tool `{}`; use list_files, read_file, search, find_symbol, {other_tools}",
                shortened(unknown, 60)
            )),
        };
        let message = answer.unwrap_or_else(|why| Message::of(format!("Error: {why}.")));
        let is_long = message.text().len() > LONG_ANSWER_BYTES;
        let message = match is_long && !self.sent.insert(message.text().to_owned()) {
            true => message.with_text("You have this answer above; it has not changed."),
            false => message,
        };
        self.bytes_sent += message.text().len();
        message
    }

    pub fn is_spent(&self) -> bool {
        self.bytes_sent >= MAX_PAGES * self.page_bytes
    }

    /// The permitted file that the call's `path` names. A refusal is recorded.
    pub fn resolve(&mut self, call: &ToolCall) -> Result<String, String> {
        let asked = call.required_text("path")?;
        let resolved = self.scope.resolve(asked);
        resolved.map_err(|refusal| self.deny(call, asked, refusal))
    }

    fn paths_under(&mut self, call: &ToolCall) -> Result<Vec<String>, String> {
        let asked = call.text("path").unwrap_or_default();
        let paths = self.scope.paths_under(asked);
        paths.map_err(|refusal| self.deny(call, asked, refusal))
    }

    fn deny(&mut self, call: &ToolCall, asked: &str, refusal: Refusal) -> String {
        self.denied.push(Denial {
            path: shortened(asked, 300),
            tool: call.tool.clone(),
            reason: refusal.to_string(),
        });
        match refusal {
            Refusal::Missing => format!("{refusal}; use list_files or search to find it"),
            _ => format!("access denied: {refusal}. Go on with the files that you may read"),
        }
    }

    fn list_files(&mut self, call: &ToolCall) -> Result<Message, String> {
        let paths = self.paths_under(call)?;
        let offset = call.number("offset").unwrap_or(0) as usize;
        let change = self.scope.change();
        let mut message = Message::default();
        for (index, path) in paths.iter().enumerate().skip(offset) {
            if index - offset == PAGE_ENTRIES || message.text().len() > self.page_bytes {
                let left = paths.len() - index;
                message.line(format!(
                    "[{left} more: call list_files with offset={index}]"
                ));
                break;
            }
            let state = change
                .file(path)
                .map(|file| super::briefing::state(self.scope, file));
            let size = change.head.size(path).unwrap_or(0);
            let state = state.unwrap_or_else(|| "unchanged".to_owned());
            message.line(format!("{} ({size} bytes, {state})", self.scope.name(path)));
        }
        if offset >= paths.len() {
            message.line(format!("No more files: there are {}.", paths.len()));
        }
        Ok(message)
    }

    fn read_file(&mut self, call: &ToolCall) -> Result<Message, String> {
        let path = self.resolve(call)?;
        let version = call.version()?.unwrap_or(Version::Head);
        let name = self.scope.name(&path);
        let Some(text) = self.scope.text(&path, version) else {
            return Err(match (self.scope.change().file(&path), version) {
                (Some(_), Version::Head) => format!("{name} was deleted; use version=base"),
                (Some(_), Version::Base) => format!("{name} is new, and has no base version"),
                (None, _) => format!("{name} is not text, or is too large"),
            });
        };
        self.files_read.insert(path.clone());
        let total = text.line_count();
        let first = call.number("start_line").unwrap_or(1).max(1);
        let last = call.number("end_line").filter(|last| *last >= first);
        let last = last.unwrap_or(total).min(total);
        if first > total {
            return Err(format!("{name} has {total} lines"));
        }

        let mut message = Message::default();
        let (age, mark) = match version {
            Version::Head => ("", '+'),
            Version::Base => (", before the change", '-'),
        };
        message.line_hashed_as(&format!("{name} ({total} lines{age})"), &name);
        let file = self.scope.change().file(&path);
        let is_changed = |line: u32| file.is_some_and(|file| version.is_changed(file, line..=line));
        let mut skipped = call.number("column").unwrap_or(1).saturating_sub(1) as usize;
        for number in first..=last {
            let line = text.line(number);
            let line = &line[line.floor_char_boundary(skipped)..];
            let go_on = format!("call read_file with start_line={number}");
            if number > first && message.text().len() + line.len() > self.page_bytes {
                message.line_citing_numbers(&format!("[more follows: {go_on}]"));
                break;
            }
            let shown = line.floor_char_boundary(self.page_bytes);
            message.code(
                if is_changed(number) { mark } else { ' ' },
                number,
                &line[..shown],
            );
            if shown < line.len() {
                let column = skipped + shown + 1;
                message
                    .line_citing_numbers(&format!("[the line goes on: {go_on}, column={column}]"));
                break;
            }
            skipped = 0;
        }
        Ok(message)
    }

    /// Matches against masked text, or a pattern could spell a secret out piece by piece.
    fn search(&mut self, call: &ToolCall) -> Result<Message, String> {
        let pattern = call.required_text("pattern")?;
        let mut paths = self.paths_under(call)?;
        paths.sort_by_cached_key(|path| is_peripheral(path));
        let regex = search_pattern(pattern).map_err(|_| "the pattern is too long".to_owned())?;

        let offset = call.number("offset").unwrap_or(0) as usize;
        let mut message = Message::default();
        let mut seen = 0;
        for path in &paths {
            let Some(text) = self.scope.text_if(path, |text| regex.is_match(text)) else {
                continue;
            };
            self.files_read.insert(path.clone());
            let mut shown_to = 0;
            for (number, line) in (1_u32..).zip(text.as_str().lines()) {
                let Some(found) = regex.find(line) else {
                    continue;
                };
                if seen >= offset + PAGE_MATCHES || message.text().len() > self.page_bytes {
                    message.line(format!("[more matches: call search with offset={seen}]"));
                    return Ok(message);
                }
                seen += 1;
                if seen <= offset {
                    continue;
                }
                let reach = if seen - offset <= MATCHES_WITH_CONTEXT {
                    CONTEXT_LINES
                } else {
                    0
                };
                let first = number.saturating_sub(reach).max(shown_to + 1);
                let last = number.saturating_add(reach).min(text.line_count());
                for nearby in first..=last {
                    if nearby == number {
                        let from = found.start().saturating_sub(MATCH_CHARS / 2);
                        let shown =
                            shortened(line[line.floor_char_boundary(from)..].trim(), MATCH_CHARS);
                        message.code(format!("{}:", self.scope.name(path)), number, &shown);
                    } else if !regex.is_match(text.line(nearby)) {
                        message.code(
                            "  ",
                            nearby,
                            &shortened(text.line(nearby).trim(), MATCH_CHARS),
                        );
                    } else if nearby > number {
                        // The next match gets a line of its own.
                        break;
                    }
                    shown_to = nearby;
                }
            }
        }
        if seen == 0 {
            message.line("No matches in the permitted files.");
        } else if seen <= offset {
            message.line(format!(
                "The offset skips every match: there are {seen}. Leave it out."
            ));
        }
        Ok(message)
    }
}

/// `execute(` and `row[0]` are meant as plain text, so both readings count, and a broken expression
/// such as `open(|read(` is taken as a choice of plain texts.
fn search_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    let compile = |source: &str| RegexBuilder::new(source).multi_line(true).build();
    let literal = regex::escape(pattern);
    compile(pattern)
        .and_then(|_| compile(&format!("{literal}|(?:{pattern})")))
        .or_else(|_| {
            let alternatives = pattern.split('|').filter(|one| !one.trim().is_empty());
            let plain = alternatives.map(|one| regex::escape(&one.replace('\\', "")));
            compile(&plain.chain([literal.clone()]).collect::<Vec<_>>().join("|"))
        })
}

/// Whether it is named like a test, a document or a translation. That only orders the results, so a
/// wrong guess hides nothing.
pub(super) fn is_peripheral(path: &str) -> bool {
    let mut parts = path.split(['/', '.']);
    is_test_path(path) || is_document(path) || parts.any(|part| is_listed(TRANSLATION_WORDS, part))
}

//! The three read-only tools. Each answers one page, and says how to get the next.

use std::collections::HashSet;

use regex::RegexBuilder;

use super::action::Action;
use super::outlines::Outlines;
use super::page::Page;
use super::tools::READING;
use crate::report::Denial;
use crate::scope::{Refusal, Scope, Version};
use crate::words::shortened;

const PAGE_ENTRIES: usize = 200;
const PAGE_MATCHES: usize = 60;
const MATCH_CHARS: usize = 240;
/// A shorter answer costs too little to be worth withholding a second time.
const LONG_ANSWER_BYTES: usize = 500;

pub(super) struct Reader<'a> {
    pub scope: &'a Scope<'a>,
    pub outlines: &'a Outlines,
    pub page_bytes: usize,
    pub denied: Vec<Denial>,
    /// The long answers given so far.
    pub sent: HashSet<String>,
}

impl Reader<'_> {
    /// `other_tools` names the seat's own tools, for the answer to an unknown one.
    pub fn answer(&mut self, action: &Action, other_tools: &str) -> Page {
        let answer = match (action.tool.as_str(), &action.arguments) {
            (tool, Err(why)) if READING.contains(&tool) => Err(why.clone()),
            ("list_files", _) => self.list_files(action),
            ("read_file", _) => self.read_file(action),
            ("search", _) => self.search(action),
            (unknown, _) => Err(format!(
                "there is no tool `{}`; use list_files, read_file, search, {other_tools}",
                shortened(unknown, 60)
            )),
        };
        let page = answer.unwrap_or_else(|why| Page::saying(format!("Error: {why}.")));
        let is_long = page.text().len() > LONG_ANSWER_BYTES;
        match is_long && !self.sent.insert(page.text().to_owned()) {
            true => page.sent_as("You have this answer above; it has not changed."),
            false => page,
        }
    }

    /// The permitted file that the call's `path` names. A refusal is recorded.
    pub fn resolve(&mut self, action: &Action) -> Result<String, String> {
        let asked = action.required_text("path")?;
        let resolved = self.scope.resolve(asked);
        resolved.map_err(|refusal| self.deny(action, asked, refusal))
    }

    fn paths_under(&mut self, action: &Action) -> Result<Vec<String>, String> {
        let asked = action.text("path").unwrap_or_default();
        let paths = self.scope.paths_under(asked);
        paths.map_err(|refusal| self.deny(action, asked, refusal))
    }

    fn deny(&mut self, action: &Action, asked: &str, refusal: Refusal) -> String {
        self.denied.push(Denial {
            path: shortened(asked, 300),
            tool: action.tool.clone(),
            reason: refusal.to_string(),
        });
        format!("access denied: {refusal}. Go on with the files that you may read")
    }

    fn list_files(&mut self, action: &Action) -> Result<Page, String> {
        let paths = self.paths_under(action)?;
        let offset = action.number("offset").unwrap_or(0) as usize;
        let change = self.scope.change();
        let mut page = Page::default();
        for (index, path) in paths.iter().enumerate().skip(offset) {
            if index - offset == PAGE_ENTRIES || page.text().len() > self.page_bytes {
                let left = paths.len() - index;
                page.line(format!(
                    "[{left} more: call list_files with offset={index}]"
                ));
                break;
            }
            let state = change
                .file(path)
                .map(|file| super::briefing::state(self.scope, file));
            let size = change.head.size(path).unwrap_or(0);
            let state = state.unwrap_or_else(|| "unchanged".to_owned());
            page.line(format!("{} ({size} bytes, {state})", self.scope.name(path)));
        }
        if offset >= paths.len() {
            page.line(format!("No more files: there are {}.", paths.len()));
        }
        Ok(page)
    }

    fn read_file(&mut self, action: &Action) -> Result<Page, String> {
        let path = self.resolve(action)?;
        let version = action.version()?.unwrap_or(Version::Head);
        let name = self.scope.name(&path);
        let Some(text) = self.scope.text(&path, version) else {
            return Err(match (self.scope.change().file(&path), version) {
                (Some(_), Version::Head) => format!("{name} was deleted; use version=base"),
                (Some(_), Version::Base) => format!("{name} is new, and has no base version"),
                (None, _) => format!("{name} is not text, or is too large"),
            });
        };
        let total = text.line_count();
        let first = action.number("start_line").unwrap_or(1).max(1);
        let last = action.number("end_line").filter(|last| *last >= first);
        let last = last.unwrap_or(total).min(total);
        if first > total {
            return Err(format!("{name} has {total} lines"));
        }

        let mut page = Page::default();
        let (age, mark) = match version {
            Version::Head => ("", '+'),
            Version::Base => (", before the change", '-'),
        };
        page.worded(&format!("{name} ({total} lines{age})"), &name);
        let file = self.scope.change().file(&path);
        let is_changed = |line: u32| file.is_some_and(|file| version.is_changed(file, line..=line));
        let mut skipped = action.number("column").unwrap_or(1).saturating_sub(1) as usize;
        for number in first..=last {
            let line = text.line(number);
            let line = &line[line.floor_char_boundary(skipped)..];
            let go_on = format!("call read_file with start_line={number}");
            if number > first && page.text().len() + line.len() > self.page_bytes {
                page.remark(&format!("[more follows: {go_on}]"));
                break;
            }
            let shown = line.floor_char_boundary(self.page_bytes);
            page.code(
                if is_changed(number) { mark } else { ' ' },
                number,
                &line[..shown],
            );
            if shown < line.len() {
                let column = skipped + shown + 1;
                page.remark(&format!("[the line goes on: {go_on}, column={column}]"));
                break;
            }
            skipped = 0;
        }
        Ok(page)
    }

    /// Matches against masked text, or a pattern could spell a secret out piece by piece.
    fn search(&mut self, action: &Action) -> Result<Page, String> {
        let pattern = action.required_text("pattern")?;
        let paths = self.paths_under(action)?;
        // `execute(` and `row[0]` are meant as plain text, so both readings count, and a broken
        // expression such as `open(|read(` is taken as a choice of plain texts.
        let compile = |source: &str| RegexBuilder::new(source).multi_line(true).build();
        let literal = regex::escape(pattern);
        let regex = compile(pattern)
            .and_then(|_| compile(&format!("{literal}|(?:{pattern})")))
            .or_else(|_| {
                let alternatives = pattern.split('|').filter(|one| !one.trim().is_empty());
                let plain = alternatives.map(|one| regex::escape(&one.replace('\\', "")));
                compile(&plain.chain([literal.clone()]).collect::<Vec<_>>().join("|"))
            })
            .map_err(|_| "the pattern is too long".to_owned())?;

        let offset = action.number("offset").unwrap_or(0) as usize;
        let mut page = Page::default();
        let mut seen = 0;
        for path in &paths {
            let Some(text) = self.scope.text_if(path, |text| regex.is_match(text)) else {
                continue;
            };
            for (number, line) in (1..).zip(text.as_str().lines()) {
                let Some(found) = regex.find(line) else {
                    continue;
                };
                if seen >= offset + PAGE_MATCHES || page.text().len() > self.page_bytes {
                    page.line(format!("[more matches: call search with offset={seen}]"));
                    return Ok(page);
                }
                if seen >= offset {
                    let from = found.start().saturating_sub(MATCH_CHARS / 2);
                    let shown =
                        shortened(line[line.floor_char_boundary(from)..].trim(), MATCH_CHARS);
                    page.code(format!("{}:", self.scope.name(path)), number, &shown);
                }
                seen += 1;
            }
        }
        if seen == 0 {
            page.line("No matches in the permitted files.");
        } else if seen <= offset {
            page.line(format!(
                "The offset skips every match: there are {seen}. Leave it out."
            ));
        }
        Ok(page)
    }
}

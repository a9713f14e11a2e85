//! The `find_symbol` tool: a name's definitions and uses, within the permitted root.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use super::message::Message;
use super::read_tools::{ReadTools, is_peripheral};
use super::tool_call::ToolCall;
use crate::analysis;
use crate::evidence::{function_at, names_in};
use crate::scope::Version;
use crate::secrets::MASK;
use crate::words::shortened;

const MAX_FILES: usize = 200;
const MAX_DEFINITION_LINES: usize = 60;
const LINE_CHARS: usize = 240;

pub(super) fn answer(tools: &mut ReadTools<'_>, call: &ToolCall) -> Result<Message, String> {
    let scope = tools.scope;
    // `Users.find()` and `users::find` mean `find`.
    let asked = call
        .required_text("name")?
        .split('(')
        .next()
        .unwrap_or_default();
    let name = names_in(asked).last().map(|(name, _)| name);
    let name =
        name.ok_or_else(|| call.invalid("name", "a function's, class's or variable's name"))?;

    let holds_name = |path: &&String| {
        let text = scope.text_if(path, |text| text.contains(name));
        text.is_some_and(|text| has_name(text.as_str(), name))
    };
    let mut paths: Vec<String> = scope.paths().iter().filter(holds_name).cloned().collect();
    paths.sort_by_key(|path| is_peripheral(path));
    let has_more_files = paths.len() > MAX_FILES;
    paths.truncate(MAX_FILES);
    // Ruby's names may end in `?` or `!`.
    let mark = asked
        .trim_end()
        .chars()
        .last()
        .filter(|last| matches!(last, '?' | '!'));
    let whole = String::from_iter(name.chars().chain(mark));
    let found = analysis::find_symbol(scope.change(), &tools.knowledge.options, &whole, &paths);

    // The index knows no variable's declaration, and no other language, so the text is searched too.
    let mut uses = found.uses;
    let is_plain = |path: &&String| found.definitions.is_empty() || !found.read.contains(*path);
    for path in paths.iter().filter(is_plain) {
        let text = scope.text(path, Version::Head).unwrap_or_default();
        let lines = (1..=text.line_count()).filter(|line| has_name(text.line(*line), name));
        uses.extend(lines.map(|line| (path.clone(), line)));
    }

    let mut message = Message::default();
    for (path, lines) in &found.definitions {
        match write_definition(&mut message, tools, path, lines.clone()) {
            Some(shown) => uses.retain(|(other, line)| other != path || !shown.contains(line)),
            None => drop(uses.insert((path.clone(), *lines.start()))),
        }
    }
    let (heading, if_none) = match found.definitions.is_empty() {
        true => (
            "No function or class of that name was parsed. These lines name it:",
            "It is in none of the permitted files.",
        ),
        false => ("Used at:", "No use of it is in the permitted files."),
    };
    let length = message.text().len();
    let fits = write_uses(&mut message, tools, heading, name, &uses);
    if has_more_files || !fits {
        message.line("[there are more: call search with a path]");
    } else if message.text().len() == length {
        message.line(if_none);
    }
    Ok(message)
}

fn has_name(code: &str, name: &str) -> bool {
    names_in(code).any(|(word, _)| word == name)
}

/// Definitions get half of the page. Returns the lines that were shown, or `None` if it was full.
fn write_definition(
    message: &mut Message,
    tools: &mut ReadTools<'_>,
    path: &str,
    lines: RangeInclusive<u32>,
) -> Option<Range<u32>> {
    let (scope, room) = (tools.scope, tools.page_bytes / 2);
    if message.text().len() > room {
        return None;
    }
    let text = scope.text(path, Version::Head).unwrap_or_default();
    message.line(format!("Defined in {}:", scope.name(path)));
    tools.files_read.insert(path.to_owned());
    let mut shown = *lines.start()..*lines.start();
    for line in lines {
        if shown.len() == MAX_DEFINITION_LINES || message.text().len() > room {
            message.line_citing_numbers(&format!(
                "[more follows: call read_file with start_line={line}]"
            ));
            break;
        }
        message.code(' ', line, &shortened(text.line(line), LINE_CHARS));
        shown.end += 1;
    }
    Some(shown)
}

/// Returns whether all of them fit the page. The heading is written only above one.
fn write_uses(
    message: &mut Message,
    tools: &mut ReadTools<'_>,
    heading: &str,
    name: &str,
    uses: &BTreeSet<(String, u32)>,
) -> bool {
    let (scope, mut heading) = (tools.scope, Some(heading));
    let mut uses = Vec::from_iter(uses);
    uses.sort_by_key(|(path, _)| is_peripheral(path));
    for (path, line) in uses {
        // A file outside the root has no text.
        let Some(text) = scope.text(path, Version::Head) else {
            continue;
        };
        let code = text.line(*line);
        // A masked string must not confirm a guess at its value.
        if code.contains(MASK) && !has_name(code, name) {
            continue;
        }
        if message.text().len() > tools.page_bytes {
            return false;
        }
        if let Some(heading) = heading.take() {
            message.line(heading);
        }
        let functions = tools.outlines.functions(scope, path).unwrap_or_default();
        let caller = function_at(&functions, *line).filter(|function| !function.name.is_empty());
        let caller = caller.map(|function| format!("in {}, ", scope.one_line(&function.name)));
        let margin = format!("{}{}:", caller.unwrap_or_default(), scope.name(path));
        message.code(margin, *line, &shortened(code.trim(), LINE_CHARS));
        tools.files_read.insert(path.clone());
    }
    true
}

//! Calls that arrive as text: asked for in schema mode, or left unparsed by the server.
//!
//! Text that the model quotes from the repository must never count as a call.

use serde_json::{Map, Value};

use super::Tool;
use super::schema::MAX_CALLS;
use super::wire::RawCall;

/// How chat templates open and close a call.
const TAGS: [(&str, &str); 3] = [
    ("<tool_call>", "</tool_call>"),
    ("[TOOL_REQUEST]", "[END_TOOL_REQUEST]"),
    ("<function=", "</function>"),
];

/// Drops a leading block of reasoning. Some templates put its opening tag in the prompt.
pub(super) fn without_thinking(text: &str) -> &str {
    let text = text.trim();
    if text.starts_with("{\"") && serde_json::from_str::<Value>(text).is_ok() {
        return text;
    }
    match text.split_once("</think>") {
        Some((_, answer)) => answer.trim_start(),
        None if text.starts_with("<think>") => "",
        None => text,
    }
}

/// The calls of a reply that is JSON and nothing else.
fn listed(text: &str, tools: &[Tool]) -> Option<Vec<RawCall>> {
    let value: Value = serde_json::from_str(unfenced(text)).ok()?;
    let list = value
        .get("calls")
        .or(value.get("tool_calls"))
        .unwrap_or(&value);
    let items = list
        .as_array()
        .map_or(std::slice::from_ref(list), Vec::as_slice);
    let mut calls: Vec<RawCall> = items.iter().map(from_json).collect::<Option<_>>()?;
    // The closing call that a schema demands. After a full list, the model may have had more to say.
    let closing_tool = tools.iter().find(|tool| value[tool.name].is_object());
    if let Some(tool) = closing_tool.filter(|_| calls.len() < MAX_CALLS) {
        calls.push(RawCall {
            name: tool.name.to_owned(),
            arguments: value[tool.name].clone(),
            ..RawCall::default()
        });
    }
    Some(calls)
}

/// The whole calls at the start of a list that was cut off.
fn before_the_cut(text: &str) -> Vec<RawCall> {
    let mut calls = Vec::new();
    let Some((_, mut rest)) = text
        .split_once('[')
        .filter(|(head, _)| head.starts_with('{') && head.contains("\"calls\""))
    else {
        return calls;
    };
    loop {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match values.next().and_then(|value| from_json(&value.ok()?)) {
            Some(call) => calls.push(call),
            None => return calls,
        }
        rest = rest[values.byte_offset()..]
            .trim_start()
            .trim_start_matches(',');
    }
}

/// The calls that a reply spells out. `shown` is every text that the model was given.
pub(super) fn parse(text: &str, cut_off: bool, tools: &[Tool], shown: &[&str]) -> Vec<RawCall> {
    let mut calls = listed(text, tools).unwrap_or_default();
    if calls.is_empty() && cut_off {
        calls = before_the_cut(text);
    }
    if calls.is_empty() {
        let has_tag = |text: &&str| TAGS.iter().any(|(open, _)| text.contains(open));
        let calls = tagged(text, tools).filter(|_| !shown.iter().any(has_tag));
        return calls.unwrap_or_default();
    }
    match is_quoted(unfenced(text), shown) {
        true => Vec::new(),
        false => calls,
    }
}

/// Compares letters alone, because line numbers and a diff's marks break up a quotation.
pub(super) fn is_quoted(text: &str, shown: &[&str]) -> bool {
    let letters = |text: &str| -> String { text.chars().filter(|c| c.is_alphabetic()).collect() };
    let text = letters(text);
    shown.iter().any(|shown| letters(shown).contains(&text))
}

fn unfenced(text: &str) -> &str {
    let inside = text
        .strip_prefix("```")
        .and_then(|text| text.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches("json").trim())
}

/// Prose may come first, but the calls must start a line, outside a code block, and end the reply.
fn tagged(text: &str, tools: &[Tool]) -> Option<Vec<RawCall>> {
    let start = TAGS.iter().filter_map(|(open, _)| text.find(open)).min()?;
    let (prose, mut rest) = text.split_at(start);
    if !(prose.is_empty() || prose.ends_with('\n')) || prose.matches("```").count() % 2 == 1 {
        return None;
    }
    let mut calls = Vec::new();
    // Qwen sometimes closes a `<tool_call>` that it never opened.
    while !matches!(rest, "" | "</tool_call>") {
        let (open, close) = TAGS.iter().find(|(open, _)| rest.starts_with(open))?;
        let (inside, after) = rest[open.len()..].split_once(close)?;
        let inside = inside.trim();
        calls.push(match serde_json::from_str(inside) {
            Ok(value) => from_json(&value)?,
            Err(_) => from_function_tag(inside.trim_start_matches("<function="), tools)?,
        });
        rest = after.trim_start();
    }
    Some(calls)
}

fn from_json(value: &Value) -> Option<RawCall> {
    let call = value
        .get("function")
        .filter(|inner| inner.is_object())
        .unwrap_or(value);
    Some(RawCall {
        name: call["name"].as_str()?.to_owned(),
        arguments: call.get("arguments").or(call.get("parameters"))?.clone(),
        ..RawCall::default()
    })
}

/// `read_file><parameter=path>a.py</parameter>`, or `read_file>{"path":"a.py"}`.
fn from_function_tag(text: &str, tools: &[Tool]) -> Option<RawCall> {
    let (name, body) = text.trim_end_matches("</function>").split_once('>')?;
    let tool = tools.iter().find(|tool| tool.name == name.trim())?;
    let mut arguments: Map<_, _> = serde_json::from_str(body).unwrap_or_default();
    for parameter in body.split("<parameter=").skip(1) {
        let (key, value) = parameter.split_once('>')?;
        let value = value.split_once("</parameter>")?.0.trim_matches('\n');
        let typed = match tool.parameters["properties"][key]["type"] == "string" {
            true => None,
            false => serde_json::from_str(&value.to_lowercase()).ok(),
        };
        arguments.insert(key.to_owned(), typed.unwrap_or_else(|| value.into()));
    }
    Some(RawCall {
        name: tool.name.to_owned(),
        arguments: arguments.into(),
        ..RawCall::default()
    })
}

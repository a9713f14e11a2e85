//! Streamed replies. Streaming only keeps the connection busy, so that a proxy's idle limit does not
//! end it: the events are collected, and then assembled into the body of an unstreamed reply.

use serde_json::{Map, Value, json};

use crate::endpoint::api_error::error_member;

/// The JSON of each server-sent event, or None when the text is not an event stream. `[DONE]`
/// becomes null. An event that does not parse ends the list, so the reply counts as cut short.
pub fn events(text: &str) -> Option<Vec<Value>> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let first = lines
        .clone()
        .find(|line| !line.trim().is_empty() && !line.starts_with(':'))?;
    if !["data:", "event:", "error:", "id:", "retry:"]
        .iter()
        .any(|field| first.starts_with(field))
    {
        return None;
    }
    let mut events = Vec::new();
    let mut data = String::new();
    for line in lines.chain([""]) {
        match line.split_once(':') {
            Some(("data", value)) => data.extend([value, "\n"]),
            // Older versions of llama.cpp use a field of their own.
            Some(("error", value)) => {
                let error = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
                events.push(json!({"error": error}));
            }
            _ if line.trim().is_empty() => match std::mem::take(&mut data).trim() {
                "" => {}
                "[DONE]" => events.push(Value::Null),
                json => match serde_json::from_str(json) {
                    Ok(event) => events.push(event),
                    Err(_) => break,
                },
            },
            _ => {}
        }
    }
    Some(events)
}

/// The event as an error body, if it reports one. That can happen after a status of 200.
pub fn error(event: &Value) -> Option<Value> {
    let is_error = event["type"] == "error" || event["object"] == "error";
    let error = error_member(event).or(is_error.then_some(event))?;
    Some(json!({"error": error}))
}

/// Adds a fragment of text to a member. Anything but a string is ignored.
pub fn append(object: &mut Map<String, Value>, name: &str, fragment: &Value) {
    match (object.get_mut(name), fragment) {
        (Some(Value::String(text)), Value::String(more)) => text.push_str(more),
        (_, Value::String(_)) => drop(object.insert(name.to_owned(), fragment.clone())),
        _ => {}
    }
}

//! The rules by which real servers refuse a request.

use std::collections::HashSet;

use serde_json::Value;

use super::{ModelRequest, answered_id, is_from_model};

/// The fake's own calls have ids that start so, and carry this reasoning, which must come back.
pub const ID_PREFIX: &str = "scripted_";
pub const REASONING: &str = "opaque reasoning";

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

pub fn check(request: &ModelRequest) -> Result<(), String> {
    let body = &request.body;
    for name in ["temperature", "tool_choice", "stream"] {
        require!(body.get(name).is_none(), "some models refuse `{name}`");
    }
    match request.is_responses_api() {
        true => require!(body["store"] == false, "the code would be stored"),
        false => require!(body.get("store").is_none(), "Gemini refuses `store`"),
    }
    let tools = body["tools"].as_array().into_iter().flatten();
    let strict_tools = tools
        .filter(|tool| tool["strict"] == true)
        .map(|tool| &tool["parameters"]);
    let formats = [
        &body["response_format"]["json_schema"],
        &body["text"]["format"],
    ];
    let strict_formats = formats
        .into_iter()
        .filter(|format| format["strict"] == true);
    for schema in strict_tools.chain(strict_formats.map(|format| &format["schema"])) {
        require!(schema["type"] == "object", "a schema's root is no object");
        check_schema(schema)?;
    }
    let both = request.has_native_tools() && request.schema().is_some();
    require!(!both, "Gemini refuses tools beside a response format");
    check_history(request.messages())
}

fn check_schema(schema: &Value) -> Result<(), String> {
    for word in [
        "allOf",
        "not",
        "if",
        "dependentRequired",
        "dependentSchemas",
    ] {
        require!(schema.get(word).is_none(), "a strict schema has `{word}`");
    }
    if let Some(properties) = schema["properties"].as_object() {
        require!(schema["additionalProperties"] == false, "open: {schema}");
        for (name, property) in properties {
            let mut required = schema["required"].as_array().into_iter().flatten();
            require!(required.any(|other| other == name), "`{name}` is optional");
            check_schema(property)?;
        }
    }
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    choices
        .chain(schema.get("items"))
        .try_for_each(check_schema)
}

fn check_history(messages: &[Value]) -> Result<(), String> {
    let mut seen = HashSet::new();
    let mut open: Vec<&str> = Vec::new();
    for message in messages {
        if let Some(id) = answered_id(message) {
            require!(open.iter().any(|call| id == call), "{id} answers no call");
            open.retain(|call| id != call);
            continue;
        }
        let is_item = message["type"] == "function_call";
        require!(open.is_empty() || is_item, "{open:?} went unanswered");
        if message["type"] == "reasoning" {
            require!(message["encrypted_content"] == REASONING, "lost reasoning");
        } else if is_from_model(message) && !is_item {
            let has_calls = message["tool_calls"].get(0).is_some();
            require!(has_calls || !message["content"].is_null(), "an empty reply");
            require!(
                has_calls || message.get("tool_calls").is_none(),
                "an empty list of calls"
            );
        }
        let calls = message["tool_calls"].as_array().into_iter().flatten();
        for call in calls.chain(is_item.then_some(message)) {
            let id = call
                .get("call_id")
                .unwrap_or(&call["id"])
                .as_str()
                .unwrap_or_default();
            require!(
                !id.is_empty() && seen.insert(id),
                "the id `{id}` is empty or repeated"
            );
            let function = if is_item { call } else { &call["function"] };
            let arguments = function["arguments"].as_str();
            let parsed = arguments.and_then(|text| serde_json::from_str::<Value>(text).ok());
            require!(
                parsed.is_some_and(|value| value.is_object()),
                "bad arguments: {call}"
            );
            if id.starts_with(ID_PREFIX) && !is_item {
                let signature = &call["extra_content"]["google"]["thought_signature"];
                let kept = message["reasoning_content"] == REASONING && signature == REASONING;
                require!(kept, "lost reasoning");
            }
            open.push(id);
        }
    }
    require!(open.is_empty(), "{open:?} went unanswered");
    Ok(())
}

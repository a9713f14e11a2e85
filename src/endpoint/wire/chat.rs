//! Chat Completions, the format that every server speaks.

use serde_json::{Value, json};

use super::{
    Entry, FILTERED, ParsedReply, RawCall, Request, ToolFormat, Wire, count, echoed_arguments,
    named_schema, string, text_of,
};
use crate::endpoint::{Call, Tool};

pub fn write(request: &Request<'_>) -> Value {
    let mut body = json!({"model": request.model});
    if request.forbid_storage {
        body["store"] = false.into();
    }
    match request.tool_format {
        ToolFormat::Native => body["tools"] = request.tools.iter().map(tool).collect(),
        ToolFormat::JsonSchema => {
            let schema = named_schema(request);
            body["response_format"] = json!({"type": "json_schema", "json_schema": schema});
        }
        ToolFormat::JsonObject => body["response_format"] = json!({"type": "json_object"}),
        ToolFormat::PromptOnly => {}
    }
    let mut messages = vec![json!({"role": "system", "content": request.instructions})];
    for entry in request.history {
        match entry {
            Entry::User(text) => messages.push(json!({"role": "user", "content": text})),
            Entry::Result { id, text } => {
                messages.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
            }
            // A conversation starts in this format and may leave it, but never comes back.
            Entry::Model(turn) => {
                debug_assert_eq!(turn.wire, Wire::Chat);
                messages.extend(turn.items.iter().cloned());
            }
        }
    }
    body["messages"] = messages.into();
    if request.stream {
        body["stream_options"] = json!({"include_usage": true});
    }
    if let Some(cap) = request.output_cap {
        body["max_tokens"] = cap.into();
    }
    if let Some(effort) = request.reasoning_effort {
        body["reasoning_effort"] = effort.into();
    }
    body
}

fn tool(tool: &Tool) -> Value {
    json!({"type": "function", "function": {
        "name": tool.name, "description": tool.description, "parameters": tool.parameters,
    }})
}

pub fn read(body: &Value) -> Option<ParsedReply> {
    let choice = &body["choices"][0];
    // Gemini names its filter, as in `content_filter: PROHIBITED_CONTENT`, and may send no message.
    let filter = choice["finish_reason"]
        .as_str()
        .and_then(|reason| reason.strip_prefix("content_filter"));
    let filtered = filter.map(|name| format!("{FILTERED}{name}"));
    let mut message = match &choice["message"] {
        Value::Object(message) => message.clone(),
        _ if filtered.is_some() => serde_json::Map::new(),
        _ => return None,
    };
    message.insert("role".to_owned(), "assistant".into());
    let mut calls = message
        .get("tool_calls")
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    calls.retain(|call| call["function"].is_object());
    // Before `tool_calls`, a reply held one `function_call`.
    if calls.is_empty() && message.get("function_call").is_some_and(Value::is_object) {
        calls.push(json!({"function": message.shift_remove("function_call")}));
    }
    let raw_call = |call: &Value| RawCall {
        id: string(&call["id"]),
        name: string(&call["function"]["name"]),
        arguments: call["function"]["arguments"].clone(),
    };
    let raw_calls = calls.iter().map(raw_call).collect();
    // OpenAI refuses an empty list in a history.
    match calls.is_empty() {
        true => message.shift_remove("tool_calls"),
        false => message.insert("tool_calls".to_owned(), calls.into()),
    };
    let message = Value::from(message);
    let refusal = Some(string(&message["refusal"])).filter(|text| !text.is_empty());
    let usage = &body["usage"];
    let prompt_tokens = count(&usage["prompt_tokens"]);
    // Gemini counts thinking only in the total.
    let beyond_prompt = count(&usage["total_tokens"])
        .zip(prompt_tokens)
        .and_then(|(total, prompt)| total.checked_sub(prompt));
    // The second is DeepSeek's name for it.
    let cached = count(&usage["prompt_tokens_details"]["cached_tokens"])
        .or(count(&usage["prompt_cache_hit_tokens"]));
    Some(ParsedReply {
        text: text_of(&message["content"]),
        calls: raw_calls,
        cut_off: choice["finish_reason"] == "length",
        refusal: refusal.or(filtered),
        failure: None,
        prompt_tokens,
        cached_tokens: cached.unwrap_or(0),
        completion_tokens: count(&usage["completion_tokens"])
            .max(beyond_prompt.filter(|tokens| *tokens > 0)),
        items: vec![message],
    })
}

pub fn normalize_calls(items: &mut [Value], calls: &[Call]) {
    let lists = items
        .iter_mut()
        .filter_map(|message| message.get_mut("tool_calls")?.as_array_mut());
    for (item, call) in lists.flatten().zip(calls) {
        item["id"] = call.id.as_str().into();
        item["type"] = "function".into();
        item["function"]["name"] = call.name.as_str().into();
        item["function"]["arguments"] = echoed_arguments(&item["function"]["arguments"], call);
    }
}

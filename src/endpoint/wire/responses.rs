//! The Responses API, which OpenAI's reasoning models need for tools.

use serde_json::{Value, json};

use super::{
    AssistantTurn, Entry, FILTERED, ParsedReply, RawCall, Request, ToolFormat, Wire, count,
    echoed_arguments, named_schema, string, text_of,
};
use crate::endpoint::{Call, Tool, schema};

pub fn write(request: &Request<'_>) -> Value {
    // Without `store: false` OpenAI keeps the code. The reasoning must then travel with us.
    let mut body = json!({
        "model": request.model,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "instructions": request.instructions,
    });
    match request.tool_format {
        ToolFormat::Native => body["tools"] = request.tools.iter().map(tool).collect(),
        ToolFormat::JsonSchema => {
            let mut format = named_schema(request);
            format["type"] = "json_schema".into();
            body["text"] = json!({"format": format});
        }
        ToolFormat::JsonObject => body["text"] = json!({"format": {"type": "json_object"}}),
        ToolFormat::PromptOnly => {}
    }
    body["input"] = request.history.iter().flat_map(items).collect();
    if let Some(effort) = request.reasoning_effort {
        body["reasoning"] = json!({"effort": effort});
    }
    body
}

fn tool(tool: &Tool) -> Value {
    json!({
        "type": "function", "name": tool.name, "description": tool.description,
        "parameters": schema::strict(&tool.parameters), "strict": true,
    })
}

fn items(entry: &Entry) -> Vec<Value> {
    match entry {
        Entry::User(text) => vec![json!({"role": "user", "content": text})],
        Entry::Result { id, text } => {
            vec![json!({"type": "function_call_output", "call_id": id, "output": text})]
        }
        Entry::Model(turn) if turn.wire == Wire::Responses => turn.items.clone(),
        Entry::Model(turn) => translated(turn),
    }
}

fn translated(turn: &AssistantTurn) -> Vec<Value> {
    let message = json!({"role": "assistant", "content": turn.text});
    let call = |call: &Call| {
        let arguments = echoed_arguments(&Value::Null, call);
        json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
    };
    let message = (!turn.text.is_empty()).then_some(message);
    message
        .into_iter()
        .chain(turn.calls.iter().map(call))
        .collect()
}

pub fn read(body: &Value) -> Option<ParsedReply> {
    let items = body["output"].as_array()?;
    let cut_off = match body["status"].as_str() {
        None | Some("completed") => false,
        Some("incomplete") => true,
        Some(_) => return None,
    };
    let of_type = |kind| items.iter().filter(move |item| item["type"] == kind);
    let mut parts = of_type("message")
        .filter_map(|item| item["content"].as_array())
        .flatten();
    let refusal = parts
        .find(|part| part["type"] == "refusal")
        .map(|part| string(&part["refusal"]));
    let filtered = body["incomplete_details"]["reason"] == "content_filter";
    let raw_call = |item: &Value| RawCall {
        id: string(&item["call_id"]),
        name: string(&item["name"]),
        arguments: item["arguments"].clone(),
    };
    Some(ParsedReply {
        items: items.clone(),
        text: of_type("message")
            .map(|item| text_of(&item["content"]))
            .collect(),
        calls: of_type("function_call").map(raw_call).collect(),
        cut_off,
        failure: None,
        refusal: refusal.or(filtered.then(|| FILTERED.to_owned())),
        prompt_tokens: count(&body["usage"]["input_tokens"]),
        cached_tokens: count(&body["usage"]["input_tokens_details"]["cached_tokens"]).unwrap_or(0),
        completion_tokens: count(&body["usage"]["output_tokens"]),
    })
}

pub fn normalize_calls(items: &mut [Value], calls: &[Call]) {
    let items = items
        .iter_mut()
        .filter(|item| item["type"] == "function_call");
    for (item, call) in items.zip(calls) {
        item["call_id"] = call.id.as_str().into();
        item["arguments"] = echoed_arguments(&item["arguments"], call);
    }
}

/// The response that the last event holds. None when the events end before that one.
pub fn assemble(events: Vec<Value>) -> Option<Value> {
    let mut items = Vec::new();
    for mut event in events {
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.done" => items.push(event["item"].take()),
            "response.completed" | "response.incomplete" | "response.failed" => {
                let mut response = Some(event["response"].take()).filter(Value::is_object)?;
                // Some servers do not repeat the items here.
                if response["output"].get(0).is_none() {
                    response["output"] = items.into();
                }
                return Some(response);
            }
            _ => {}
        }
    }
    None
}

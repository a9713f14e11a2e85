//! Strict forms of the tools' schemas, and the same tools offered as one response schema.

use std::fmt::Write;

use serde_json::{Value, json};

use super::Tool;

/// A small model repeats itself for as long as the grammar lets it.
const MOST_CALLS: usize = 8;

/// Strict schemas require every property, so an optional one becomes one that may be null.
pub(super) fn strict(schema: &Value) -> Value {
    let mut strict_form = schema.clone();
    if let Some(items) = schema.get("items") {
        strict_form["items"] = strict(items);
    }
    if schema["type"] != "object" {
        return strict_form;
    }
    let mut properties = schema["properties"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    for (name, property) in &mut properties {
        *property = strict(property);
        if !is_required(schema, name) && property["type"].is_string() {
            property["type"] = json!([property["type"], "null"]);
            if let Some(Value::Array(choices)) = property.get_mut("enum") {
                choices.push(Value::Null);
            }
        }
    }
    let names: Vec<String> = properties.keys().cloned().collect();
    strict_form["properties"] = properties.into();
    strict_form["required"] = names.into();
    strict_form["additionalProperties"] = false.into();
    strict_form
}

/// The schema of a reply that is a list of calls.
pub(super) fn of_calls<'t>(tools: impl Iterator<Item = &'t Tool>, is_strict: bool) -> Value {
    let call = |tool: &Tool| {
        let mut arguments = match is_strict {
            true => strict(&tool.parameters),
            false => tool.parameters.clone(),
        };
        arguments["additionalProperties"] = false.into();
        // The guide holds the descriptions, since most servers never show a schema to the model.
        let properties = arguments
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten();
        for property in properties.filter_map(|(_, property)| property.as_object_mut()) {
            property.shift_remove("description");
        }
        json!({
            "type": "object",
            "properties": {"name": {"type": "string", "enum": [tool.name]}, "arguments": arguments},
            "required": ["name", "arguments"],
            "additionalProperties": false,
        })
    };
    let calls: Vec<Value> = tools.map(call).collect();
    json!({
        "type": "object",
        "properties": {"calls": {
            "type": "array", "minItems": 1, "maxItems": MOST_CALLS, "items": {"anyOf": calls},
        }},
        "required": ["calls"],
        "additionalProperties": false,
    })
}

/// Tells the model in words what `of_calls` enforces.
pub(super) fn guide(tools: &[Tool]) -> String {
    let mut guide = format!(
        "Call tools by replying with one line of JSON and nothing else:\n\
         {{\"calls\":[{{\"name\":\"TOOL\",\"arguments\":{{...}}}}]}}\n\
         Make 1 to {MOST_CALLS} calls a reply; their results come in the next message. An argument \
         marked ? is optional. The tools:"
    );
    for tool in tools {
        let _ = write!(guide, "\n{}: {}", tool.name, tool.description);
        for (name, property) in tool.parameters["properties"]
            .as_object()
            .into_iter()
            .flatten()
        {
            let mark = if is_required(&tool.parameters, name) {
                ""
            } else {
                "?"
            };
            let kind = property
                .get("enum")
                .unwrap_or(&property["type"])
                .to_string();
            let _ = write!(
                guide,
                "\n- {name}{mark} ({})",
                kind.replace(['"', '[', ']'], "")
            );
            if let Some(description) = property["description"].as_str() {
                let _ = write!(guide, " {description}");
            }
        }
    }
    guide
}

fn is_required(schema: &Value, name: &str) -> bool {
    let required = schema["required"].as_array();
    required.is_some_and(|names| names.iter().any(|other| other == name))
}

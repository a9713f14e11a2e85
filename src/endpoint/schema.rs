//! Strict forms of the tools' schemas, and the same tools offered as one response schema.

use std::fmt::Write;

use serde_json::{Map, Value, json};

use super::{RequiredCall, Tool};

/// A small model repeats itself for as long as the grammar lets it.
pub(super) const MAX_CALLS: usize = 8;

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

/// The schema of a reply that is a list of calls. A small model may never think of concluding, so a
/// closing call is a required member after the list: `{"calls":[…],"finish":{…}}`.
pub(super) fn of_calls(
    tools: &[Tool],
    required_call: Option<RequiredCall>,
    is_strict: bool,
) -> Value {
    let withdrawn = required_call.map_or(&[][..], |call| call.withdrawn);
    let offered = tools.iter().filter(|tool| !withdrawn.contains(&tool.name));
    let mut listed: Vec<&Tool> = offered.collect();
    let is_last = |tool: &&Tool| required_call.is_some_and(|call| call.tool == tool.name);
    // When it is the only tool left, the list can hold nothing else.
    let last = listed.iter().position(is_last).filter(|_| listed.len() > 1);
    let last = last.map(|index| listed.remove(index));

    let call = |tool: &Tool| {
        let name = json!({"type": "string", "enum": [tool.name]});
        closed_object([("name", name), ("arguments", arguments(tool, is_strict))])
    };
    let list = json!({
        "type": "array", "minItems": usize::from(last.is_none()), "maxItems": MAX_CALLS,
        "items": {"anyOf": listed.into_iter().map(call).collect::<Value>()},
    });
    let last = last.map(|tool| (tool.name, arguments(tool, is_strict)));
    closed_object([("calls", list)].into_iter().chain(last))
}

fn arguments(tool: &Tool, is_strict: bool) -> Value {
    let mut arguments = match is_strict {
        true => strict(&tool.parameters),
        false => tool.parameters.clone(),
    };
    arguments["additionalProperties"] = false.into();
    // The guide holds the descriptions, since most servers never show a schema to the model.
    let properties = arguments["properties"]
        .as_object_mut()
        .into_iter()
        .flatten();
    for property in properties.filter_map(|(_, property)| property.as_object_mut()) {
        property.shift_remove("description");
        if let Some(items) = property
            .get_mut("items")
            .filter(|items| items["type"] == "object")
        {
            items["additionalProperties"] = false.into();
        }
    }
    arguments
}

fn closed_object(members: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let members = members
        .into_iter()
        .map(|(name, schema)| (name.to_owned(), schema));
    let properties: Map<String, Value> = members.collect();
    let names: Vec<&String> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

/// Tells the model in words what `of_calls` enforces.
pub(super) fn guide(tools: &[Tool]) -> String {
    let mut guide = format!(
        "Call tools by replying with one line of JSON and nothing else:\n\
         {{\"calls\":[{{\"name\":\"TOOL\",\"arguments\":{{...}}}}]}}\n\
         Make 1 to {MAX_CALLS} calls a reply; their results come in the next message. An argument \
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
            let mut kind = kind.replace(['"', '[', ']'], "");
            if let Some(fields) = property["items"]["properties"].as_object() {
                let names: Vec<&str> = fields.keys().map(String::as_str).collect();
                kind = format!("array of {{{}}}", names.join(","));
            }
            let _ = write!(guide, "\n- {name}{mark} ({kind})");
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

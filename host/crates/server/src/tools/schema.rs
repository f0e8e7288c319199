//! Describes a tool's arguments in the plain form of JSON Schema that small models and strict APIs both take.

use std::collections::HashSet;

use serde_json::{Value, json};
use wakeline_base::json::Object;
use wakeline_base::limits;

use super::definitions::{BodyArgument, Definition};

/// A model is not offered these arguments, which hold a secret, choose where data goes, or block the call.
const HIDDEN_ARGUMENTS: [&str; 3] = ["callback_url", "callback_secret", "block"];

pub(super) fn of(definition: &Definition, api: &Value) -> Object {
    let operation = &api["paths"][definition.route][definition.method.as_str().to_lowercase()];
    assert!(operation.is_object(), "`{}` names no route", definition.name);
    let mut required: Vec<Value> = definition.variables.iter().map(|&name| name.into()).collect();
    let mut properties: Object =
        definition.variables.iter().map(|&name| (name.into(), json!({ "type": "string" }))).collect();

    let body = plain(&operation["requestBody"]["content"]["application/json"]["schema"], api);
    match definition.body {
        BodyArgument::Fields => {
            properties.extend(body["properties"].as_object().cloned().unwrap_or_default());
            required.extend(body["required"].as_array().cloned().unwrap_or_default());
        }
        BodyArgument::Json(name) if body["type"] == "object" => _ = properties.insert(name.into(), body),
        BodyArgument::Json(name) => {
            properties.insert(name.into(), json!({ "description": "Any JSON" }));
            required.push(name.into());
        }
        BodyArgument::Text(name) => {
            properties.insert(name.into(), json!({ "type": "string" }));
            required.push(name.into());
        }
    }
    for parameter in query_parameters(operation) {
        let (name, mut schema) =
            (parameter["name"].as_str().unwrap_or_default(), plain(&parameter["schema"], api));
        if name == "limit" {
            schema = json!({ "type": "integer", "default": limits::TOOL_PAGE_ITEMS });
        } else if let Some(description) = parameter.get("description") {
            schema["description"] = description.clone();
        }
        properties.insert(name.into(), schema);
    }
    properties.retain(|name, _| !HIDDEN_ARGUMENTS.contains(&name.as_str()));
    drop_needless_descriptions(&mut properties, &mut HashSet::new());
    // An agent's own id is filled in for it.
    required.retain(|name| name != "agent_id");
    object(properties, required)
}

/// Removes the descriptions that repeat an earlier one, or only what an argument's name and values say. A model
/// is sent them at every step.
fn drop_needless_descriptions(properties: &mut Object, seen: &mut HashSet<String>) {
    for (name, schema) in properties.iter_mut().filter_map(|(name, it)| Some((name, it.as_object_mut()?))) {
        let is_plain =
            matches!(name.as_str(), "order" | "status" | "state" | "kind") && schema.contains_key("enum");
        let description = schema.get("description").and_then(Value::as_str);
        if description
            .is_some_and(|text| is_plain || text.ends_with(" and a ULID") || !seen.insert(text.into()))
        {
            schema.shift_remove("description");
        }
        if let Some(Value::Object(inner)) = schema.get_mut("items").and_then(|it| it.get_mut("properties")) {
            drop_needless_descriptions(inner, seen);
        }
    }
}

pub(crate) fn object(properties: Object, required: Vec<Value>) -> Object {
    let parts = [("type", "object".into()), ("properties", properties.into()), ("required", required.into())];
    parts.into_iter().map(|(key, part)| (key.into(), part)).collect()
}

fn query_parameters(operation: &Value) -> impl Iterator<Item = &Value> {
    operation["parameters"].as_array().into_iter().flatten().filter(|parameter| parameter["in"] == "query")
}

pub(crate) fn without(mut schema: Object, argument: &str) -> Object {
    schema["properties"].as_object_mut().map(|properties| properties.shift_remove(argument));
    schema["required"].as_array_mut().into_iter().for_each(|names| names.retain(|name| name != argument));
    schema
}

/// Inlines a schema's references and removes `null` from its types, since what may be null may be left out.
pub(crate) fn plain(schema: &Value, api: &Value) -> Value {
    let is_real = |choice: &&Value| **choice != "null" && choice["type"] != "null";
    let only = |choices: &Value| match choices.as_array()?.iter().filter(is_real).collect::<Vec<_>>()[..] {
        [only] => Some(only.clone()),
        _ => None,
    };
    let mut result = Object::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let inner = match keyword.as_str() {
            "$ref" => value.as_str().and_then(|path| api.pointer(path.strip_prefix('#')?)).cloned(),
            "oneOf" => only(value),
            _ => None,
        };
        if let Some(Value::Object(inner)) = inner.map(|inner| plain(&inner, api)) {
            inner.into_iter().for_each(|(keyword, value)| _ = result.entry(keyword).or_insert(value));
            continue;
        }
        let value = match (keyword.as_str(), value) {
            ("format" | "additionalProperties", _) => continue,
            ("type", types) => only(types).unwrap_or_else(|| types.clone()),
            ("items", items) => plain(items, api),
            ("oneOf", Value::Array(choices)) => {
                choices.iter().filter(is_real).map(|it| plain(it, api)).collect()
            }
            ("properties", Value::Object(all)) => {
                all.iter().map(|(name, it)| (name, plain(it, api))).collect()
            }
            _ => value.clone(),
        };
        result.insert(keyword.clone(), value);
    }
    result.into()
}

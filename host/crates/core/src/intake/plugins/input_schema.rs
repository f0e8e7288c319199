//! Checks that an action's input schema is one that the models' APIs take as a tool's. They refuse a whole
//! request for one bad tool, so a schema that passed unchecked would fail every run that is offered it.

use serde_json::Value;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::{Document, Object};
use wakeline_base::text;

/// The argument by which a tool's caller chooses among the integrations that have the action.
pub const INTEGRATION_ARGUMENT: &str = "on_integration";

/// Anthropic or OpenAI refuses each of these at the top of a schema.
const NOT_AT_THE_TOP: [&str; 6] = ["anyOf", "oneOf", "allOf", "not", "enum", "const"];
/// Anthropic takes no longer name for an argument.
const ARGUMENT_CHARS: usize = 64;
// These keywords hold schemas: an object of them, a list of them, or one.
const BY_NAME: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
const LISTED: [&str; 4] = ["anyOf", "oneOf", "allOf", "prefixItems"];
const SINGLE: [&str; 8] =
    ["items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"];
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// Says why a schema cannot be offered to a model, if it cannot. The error's field is the place in the schema.
pub fn check(schema: &Document) -> Result<()> {
    let root = schema.root().to_value();
    let top = root.as_object().ok_or_else(|| Error::invalid("an input schema must be a JSON object"))?;
    if top.get("type").is_some_and(|kind| kind != "object") {
        return Err(Error::invalid("models take only `object` at the top of an input schema").at("type"));
    }
    if let Some(keyword) = NOT_AT_THE_TOP.into_iter().find(|keyword| top.contains_key(*keyword)) {
        let message =
            format!("models refuse `{keyword}` at the top of an input schema; move it into a property");
        return Err(Error::invalid(message).at(keyword));
    }
    let mut arguments = top.get("properties").and_then(Value::as_object).into_iter().flat_map(Object::keys);
    arguments.try_for_each(|name| check_argument(name).at(text::excerpt(name))).at("properties")?;
    check_schema(&root, &root)
}

fn check_argument(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
    if !(1..=ARGUMENT_CHARS).contains(&name.len()) || !name.chars().all(is_allowed) {
        return Err(Error::invalid(format!(
            "models take only 1 to {ARGUMENT_CHARS} of ASCII letters, digits, `_`, `.` and `-` as an argument's name"
        )));
    }
    if name == INTEGRATION_ARGUMENT {
        return Err(Error::invalid("this name is reserved for choosing an integration"));
    }
    Ok(())
}

/// Checks a schema and those within it. The limit on a document's depth bounds the recursion.
fn check_schema(schema: &Value, root: &Value) -> Result<()> {
    let keywords = match schema {
        Value::Bool(_) => return Ok(()),
        Value::Object(keywords) => keywords,
        _ => return Err(Error::invalid("it must be a schema, which is an object")),
    };
    keywords.iter().try_for_each(|(keyword, value)| check_keyword(keyword, value, root).at(keyword))
}

/// Checks that a keyword's value has the form that JSON Schema 2020-12 gives it.
fn check_keyword(keyword: &str, value: &Value, root: &Value) -> Result<()> {
    let require = |holds: bool, form: &str| {
        if holds { Ok(()) } else { Err(Error::invalid(format!("it must be {form}"))) }
    };
    match keyword {
        "type" => {
            let is_known = |kind: &Value| TYPES.iter().any(|known| kind == known);
            let form = format!("one or more of {}", text::list(TYPES));
            require(!types(value).is_empty() && types(value).iter().all(is_known), &form)
        }
        _ if BY_NAME.contains(&keyword) => {
            require(value.is_object(), "an object of schemas")?;
            let mut schemas = value.as_object().into_iter().flatten();
            schemas.try_for_each(|(name, schema)| check_schema(schema, root).at(text::excerpt(name)))
        }
        _ if LISTED.contains(&keyword) => {
            require(value.as_array().is_some_and(|schemas| !schemas.is_empty()), "a list of schemas")?;
            let mut schemas = value.as_array().into_iter().flatten().enumerate();
            schemas.try_for_each(|(place, schema)| check_schema(schema, root).at(place))
        }
        _ if SINGLE.contains(&keyword) => check_schema(value, root),
        "required" => require(
            value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
            "a list of names",
        ),
        "enum" => require(value.is_array(), "a list"),
        "title" | "description" | "pattern" | "format" => require(value.is_string(), "text"),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" | "minLength"
        | "maxLength" | "minItems" | "maxItems" => require(value.is_number(), "a number"),
        "$ref" => {
            let target = value.as_str().and_then(|path| root.pointer(path.strip_prefix('#')?));
            require(target.is_some(), "a reference to a part of this schema, such as `#/$defs/name`")
        }
        _ => Ok(()),
    }
}

/// Gives each array of a schema `items`, which JSON Schema leaves optional and OpenAI and Gemini do not.
pub fn fill_in_items(schema: &mut Value) {
    let is_array = types(&schema["type"]).iter().any(|kind| kind == "array");
    let Value::Object(keywords) = schema else { return };
    if is_array {
        keywords.entry("items").or_insert(Object::new().into());
    }
    for (keyword, value) in keywords {
        match value {
            Value::Object(schemas) if BY_NAME.contains(&&**keyword) => {
                schemas.values_mut().for_each(fill_in_items)
            }
            Value::Array(schemas) if LISTED.contains(&&**keyword) => {
                schemas.iter_mut().for_each(fill_in_items)
            }
            schema if SINGLE.contains(&&**keyword) => fill_in_items(schema),
            _ => {}
        }
    }
}

/// Reads `type`, which is one name or a list of them.
fn types(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_argument(schema: Value) -> Value {
        json!({ "properties": { "a": schema }, "$defs": { "b": {} } })
    }

    #[test]
    fn what_an_api_refuses_is_refused_at_its_place() {
        let cases = NOT_AT_THE_TOP.map(|keyword| (json!({ keyword: [{}] }), keyword)).into_iter().chain([
            (json!([]), ""),
            (json!({ "type": "array", "items": {} }), "type"),
            (json!({ "properties": [] }), "properties"),
            (json!({ "properties": { "a b": {} } }), "properties.a b"),
            (json!({ "properties": { "on_integration": {} } }), "properties.on_integration"),
            (with_argument(json!("string")), "properties.a"),
            (with_argument(json!({ "type": "str" })), "properties.a.type"),
            (with_argument(json!({ "required": true })), "properties.a.required"),
            (with_argument(json!({ "exclusiveMinimum": true })), "properties.a.exclusiveMinimum"),
            (with_argument(json!({ "anyOf": [{ "type": [] }] })), "properties.a.anyOf.0.type"),
            (with_argument(json!({ "$ref": "#/$defs/c" })), "properties.a.$ref"),
        ]);
        for (schema, place) in cases {
            let refusal = check(&Document::of(&schema)).expect_err(place);
            assert_eq!(refusal.field.unwrap_or_default(), place);
        }
    }

    #[test]
    fn an_array_is_given_items_but_a_default_that_looks_like_one_is_not() {
        let list = json!({ "type": ["array", "null"], "default": { "type": "array" } });
        let mut schema = with_argument(json!({ "anyOf": [list] }));

        fill_in_items(&mut schema);

        let filled = json!({ "type": ["array", "null"], "default": { "type": "array" }, "items": {} });
        assert_eq!(schema, with_argument(json!({ "anyOf": [filled] })));
    }

    #[test]
    fn the_same_keywords_pass_within_an_argument_and_as_its_name() {
        for schema in [
            json!({}),
            json!({ "type": "object", "properties": { "anyOf": true, "type": {} }, "additionalProperties": false }),
            with_argument(json!({ "anyOf": [{ "$ref": "#/$defs/b" }, { "type": "array", "items": {} }] })),
            with_argument(json!({ "enum": [1], "default": { "type": "str" } })),
        ] {
            check(&Document::of(&schema)).unwrap();
        }
    }
}

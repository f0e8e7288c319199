//! GitHub's published OpenAPI description, which `tests/github/description` installs.
//!
//! The check is stricter than the description: a field or a parameter that it does not list is refused, since
//! GitHub would silently ignore a misspelt one.

use std::sync::LazyLock;
use std::{env, fs};

use super::{Json, Seen, Value, json};

/// These say nothing of what a request may hold.
const ANNOTATIONS: [&str; 6] = ["default", "deprecated", "description", "example", "format", "title"];

static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let file = fs::read_to_string(env::var_os("WAKELINE_GITHUB_OPENAPI")?).unwrap();
    Some(file.parse().unwrap())
});

/// Says what is wrong with a request. Without the description, nothing is.
pub fn check(request: &Seen) -> Result<(), String> {
    if DESCRIPTION.is_none() {
        return Ok(());
    }
    let (operation, in_path) = operation(request)?;
    let query = request.path.split_once('?').map_or("", |(_, query)| query);
    let in_query =
        form_urlencoded::parse(query.as_bytes()).map(|(name, text)| ("query", name.into(), text.into()));
    let given: Vec<(_, String, String)> =
        in_path.into_iter().map(|(name, text)| ("path", name.into(), text.into())).chain(in_query).collect();

    let parameters: Vec<_> = operation["parameters"].items().iter().map(resolve).collect();
    for (place, name, text) in &given {
        let parameter = parameters.iter().find(|it| it["in"] == *place && it["name"] == *name);
        let schema = resolve(&parameter.ok_or(format!("there is no parameter `{name}`"))?["schema"]);
        let number = text.parse::<u64>().ok().filter(|_| schema["type"] == "integer");
        validate(&number.map_or(json!(text), Value::from), schema, name)?;
    }
    let is_missing =
        |it: &&&Value| it["required"] == true && given.iter().all(|(_, name, _)| it["name"] != *name);
    if let Some(missing) = parameters.iter().find(is_missing) {
        return Err(format!("the parameter {} is missing", missing["name"]));
    }

    let body = resolve(&operation["requestBody"]);
    if request.body.is_empty() {
        return require(body["required"] != true, "the body is missing".into());
    }
    let media_type = request.header("content-type").split(';').next().unwrap_or_default();
    let content = body["content"].get(media_type).ok_or(format!("it takes no body of `{media_type}`"))?;
    validate(&request.body.parse().map_err(|_| "the body is not JSON")?, &content["schema"], "body")
}

/// GitHub's own example of a successful answer to a request.
pub fn example_for(request: &Seen) -> Value {
    let (operation, _) = operation(request).unwrap();
    let mut responses = operation["responses"].as_object().unwrap().iter();
    let (_, success) = responses.find(|(status, _)| status.starts_with('2')).unwrap();
    let examples = resolve(success)["content"]["application/json"]["examples"].as_object().unwrap();
    let value = &resolve(examples.values().next().unwrap())["value"];
    // Some examples have a reference to another in place of their value.
    if value["$ref"].is_string() { resolve(value)["value"].clone() } else { value.clone() }
}

type PathParameters<'a> = Vec<(&'static str, &'a str)>;

/// Of the paths that fit, the one with the fewest parameters is meant.
fn operation(request: &Seen) -> Result<(&'static Value, PathParameters<'_>), String> {
    let path = request.path.split('?').next().unwrap().trim_start_matches("/api/v3");
    let method = request.method.as_str().to_lowercase();
    let fitting = description()["paths"].as_object().unwrap().iter().filter_map(|(template, operations)| {
        Some((operations.get(&method)?, parameters_in(path, template)?))
    });
    fitting.min_by_key(|(_, parameters)| parameters.len()).ok_or("there is no such operation".into())
}

fn parameters_in<'a>(path: &'a str, template: &'static str) -> Option<PathParameters<'a>> {
    let mut parameters = Vec::new();
    for (expected, segment) in template.split('/').zip(path.split('/')) {
        match expected.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) if !segment.is_empty() => parameters.push((name, segment)),
            None if expected == segment => {}
            _ => return None,
        }
    }
    (template.split('/').count() == path.split('/').count()).then_some(parameters)
}

fn description() -> &'static Value {
    DESCRIPTION.as_ref().expect("WAKELINE_GITHUB_OPENAPI is set")
}

fn resolve(object: &'static Value) -> &'static Value {
    object["$ref"].as_str().map_or(object, |target| resolve(description().pointer(&target[1..]).unwrap()))
}

fn require(holds: bool, otherwise: String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// A keyword that is not known here is refused, so that no rule is passed over.
fn validate(value: &Value, schema: &'static Value, place: &str) -> Result<(), String> {
    let schema = resolve(schema);
    if value.is_null() {
        return require(schema["nullable"] == true, format!("`{place}` is null"));
    }
    for (keyword, rule) in schema.as_object().unwrap() {
        let holds = match keyword.as_str() {
            "type" => rule == type_of(value) || rule == "number" && value.is_number(),
            "enum" => rule.items().contains(value),
            "minItems" => value.as_array().is_none_or(|items| Some(items.len() as u64) >= rule.as_u64()),
            "required" => rule.items().iter().all(|name| value.get(name.text()).is_some()),
            "oneOf" => {
                rule.items().iter().filter(|schema| validate(value, schema, place).is_ok()).count() == 1
            }
            "items" => {
                value.as_array().into_iter().flatten().try_for_each(|item| validate(item, rule, place))?;
                true
            }
            "properties" => {
                for (name, field) in value.as_object().into_iter().flatten() {
                    let place = format!("{place}.{name}");
                    validate(field, rule.get(name).ok_or(format!("there is no field `{place}`"))?, &place)?;
                }
                true
            }
            "nullable" => true,
            other => ANNOTATIONS.contains(&other) || other.starts_with("x-"),
        };
        require(holds, format!("`{place}` breaks `{keyword}`: {value}"))?;
    }
    Ok(())
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

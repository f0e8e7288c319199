//! From a tool's arguments to a request.

use axum::extract::Request;
use axum::http::{Method, header};
use serde_json::Value;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::{
    Object, {self},
};
use wakeline_base::{limits, text};
use wakeline_core::access::Caller;
use wakeline_core::consumers::waits::Reissue;

use super::User;
use super::definitions::{Body, Definition, Gives};
use crate::http::IDEMPOTENCY_KEY;

/// How a call is told from a repeat of itself.
pub(crate) enum Repeat {
    /// By this idempotency key.
    Keyed(String),
    /// Only a wait is, by its arguments.
    Reissued,
}

pub(crate) struct Draft {
    pub method: Method,
    pub path: String,
    pub query: Object,
    pub body: Option<Payload>,
    pub(crate) gives: Gives,
}

pub(crate) enum Payload {
    Json(Value),
    Text(String),
}

impl Draft {
    pub(super) fn new(method: Method, path: String, gives: Gives) -> Self {
        Self { method, path, query: Object::new(), body: None, gives }
    }

    pub(super) fn of(
        definition: &Definition,
        schema: &Object,
        caller: &Caller,
        arguments: Object,
    ) -> Result<Self> {
        let mut arguments = tidied(arguments, schema)?;
        if let Caller::Run(run) = caller
            && definition.variables.contains(&"session_id")
        {
            arguments.insert("session_id".into(), run.session.id.to_string().into());
        }
        if let (Caller::Agent(agent), "/v1/sessions") = (caller, definition.route) {
            arguments.entry("agent_id").or_insert(agent.id.to_string().into());
        }
        if schema["properties"].get("limit").is_some() {
            arguments.entry("limit").or_insert(limits::TOOL_PAGE_ITEMS.into());
        }

        let mut variables = definition.variables.iter();
        let fill = |segment: &str| match segment.starts_with('{').then(|| variables.next()).flatten() {
            Some(name) => path_segment(arguments.shift_remove(*name)).at(name),
            None => Ok(segment.to_owned()),
        };
        let path = definition.route.split('/').map(fill).collect::<Result<Vec<_>>>()?.join("/");
        let body = match definition.body {
            Body::Fields if definition.method == Method::GET => None,
            Body::Fields => Some(Payload::Json(std::mem::take(&mut arguments).into())),
            Body::Json(name) => arguments.shift_remove(name).map(Payload::Json),
            Body::Text(name) => arguments.shift_remove(name).map(word).map(Payload::Text),
        };
        Ok(Self { query: arguments, body, ..Self::new(definition.method.clone(), path, definition.gives) })
    }

    pub(crate) fn into_request(self, user: &User, repeat: Option<Repeat>) -> Result<Request> {
        let pairs = self.query.into_iter().map(|(name, value)| (name, word(value)));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let request = Request::builder()
            .method(self.method)
            .uri(format!("{}?{query}", self.path))
            .header(header::AUTHORIZATION, format!("Bearer {}", user.token.expose()));
        let request = match (repeat, &self.body) {
            (Some(Repeat::Keyed(key)), _) => request.header(IDEMPOTENCY_KEY, key),
            (Some(Repeat::Reissued), Some(Payload::Json(body))) => {
                request.extension(Reissue(json::digest(body)))
            }
            _ => request,
        };
        let body = match self.body {
            None => String::new(),
            Some(Payload::Json(json)) => json.to_string(),
            Some(Payload::Text(text)) => text,
        };
        request
            .body(body.into())
            .map_err(|cause| Error::invalid(format!("the arguments cannot be sent: {cause}")))
    }
}

/// Refuses what the schema does not have or needs, and mends the slips that have only one meaning.
pub(crate) fn tidied(arguments: Object, schema: &Object) -> Result<Object> {
    let properties = schema.get("properties").and_then(Value::as_object);
    let known = || properties.into_iter().flat_map(Object::keys).map(String::as_str);
    let mut tidy = Object::new();
    for (name, value) in arguments {
        let Some(property) = properties.and_then(|properties| properties.get(&name)) else {
            let takes =
                known().next().map_or("none".into(), |_| text::list(known().map(|it| format!("`{it}`"))));
            let message = format!(
                "there is no such argument; the tool takes {takes}{}",
                text::suggestion(&name, known())
            );
            return Err(Error::invalid(message).code("unknown_field").at(text::excerpt(&name)));
        };
        let value = match (property["type"].as_str(), value) {
            (Some(_), Value::Null) => continue,
            // Models often write JSON within a string.
            (Some(wanted), Value::String(text)) if wanted != "string" => {
                serde_json::from_str(&text).unwrap_or(Value::String(text))
            }
            (_, value) => value,
        };
        tidy.insert(name, value);
    }
    let mut required =
        schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !tidy.contains_key(*name)) {
        Some(name) => Err(Error::invalid("this argument is needed").at(name)),
        None => Ok(tidy),
    }
}

fn word(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}

pub(crate) fn path_segment(value: Option<Value>) -> Result<String> {
    let label = text::label(&value.map(word).unwrap_or_default())?;
    Ok(form_urlencoded::byte_serialize(label.as_bytes()).collect::<String>().replace('+', "%20"))
}

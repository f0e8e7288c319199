//! Turns a tool's arguments into a request to the API.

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

use super::ToolCaller;
use super::definitions::{BodyArgument, Definition, OutputKind};
use crate::http::IDEMPOTENCY_KEY;

/// How the server recognises a repeat of a call.
pub(crate) enum Deduplication {
    /// A repeat has this same idempotency key.
    ByKey(String),
    /// A repeat of a wait or an action has the same arguments. Other calls are not deduplicated.
    ByArguments,
}

pub(crate) struct ToolRequest {
    pub method: Method,
    pub path: String,
    pub query: Object,
    pub body: Option<RequestBody>,
    pub(crate) output: OutputKind,
}

pub(crate) enum RequestBody {
    Json(Value),
    Text(String),
}

impl ToolRequest {
    pub(super) fn new(method: Method, path: String, output: OutputKind) -> Self {
        Self { method, path, query: Object::new(), body: None, output }
    }

    pub(super) fn of(
        definition: &Definition,
        schema: &Object,
        caller: &Caller,
        arguments: Object,
    ) -> Result<Self> {
        let mut arguments = normalize(arguments, schema)?;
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
            BodyArgument::Fields if definition.method == Method::GET => None,
            BodyArgument::Fields => Some(RequestBody::Json(std::mem::take(&mut arguments).into())),
            BodyArgument::Json(name) => arguments.shift_remove(name).map(RequestBody::Json),
            BodyArgument::Text(name) => arguments.shift_remove(name).map(to_text).map(RequestBody::Text),
        };
        Ok(Self { query: arguments, body, ..Self::new(definition.method.clone(), path, definition.output) })
    }

    pub(crate) fn into_request(
        self,
        user: &ToolCaller,
        deduplication: Option<Deduplication>,
    ) -> Result<Request> {
        let pairs = self.query.into_iter().map(|(name, value)| (name, to_text(value)));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let request = Request::builder()
            .method(self.method)
            .uri(format!("{}?{query}", self.path))
            .header(header::AUTHORIZATION, format!("Bearer {}", user.token.expose()));
        let request = match (deduplication, &self.body) {
            (Some(Deduplication::ByKey(key)), _) => request.header(IDEMPOTENCY_KEY, key),
            (Some(Deduplication::ByArguments), Some(RequestBody::Json(body))) => {
                request.extension(Reissue(json::digest(body)))
            }
            _ => request,
        };
        let body = match self.body {
            None => String::new(),
            Some(RequestBody::Json(json)) => json.to_string(),
            Some(RequestBody::Text(text)) => text,
        };
        request
            .body(body.into())
            .map_err(|cause| Error::invalid(format!("the arguments cannot be sent: {cause}")))
    }
}

/// Refuses unknown and missing arguments, and corrects the mistakes that have only one meaning.
pub(crate) fn normalize(arguments: Object, schema: &Object) -> Result<Object> {
    let properties = schema.get("properties").and_then(Value::as_object);
    let known = || properties.into_iter().flat_map(Object::keys).map(String::as_str);
    let mut normalized = Object::new();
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
        normalized.insert(name, value);
    }
    let mut required =
        schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !normalized.contains_key(*name)) {
        Some(name) => Err(Error::invalid("this argument is needed").at(name)),
        None => Ok(normalized),
    }
}

fn to_text(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}

pub(crate) fn path_segment(value: Option<Value>) -> Result<String> {
    let label = text::label(&value.map(to_text).unwrap_or_default())?;
    Ok(form_urlencoded::byte_serialize(label.as_bytes()).collect::<String>().replace('+', "%20"))
}

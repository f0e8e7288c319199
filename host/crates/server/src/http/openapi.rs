//! Completes the OpenAPI document with what holds for every route, and with who may call each.

use serde_json::{Value, json};
use utoipa::OpenApi;
use wakeline_base::ids::{AgentId, CommentId, EventId, IntegrationId, PostId, PrincipalId, SessionId};

use super::failure::Failure;
use super::policy::{
    Callers, {self},
};

/// The root of the OpenAPI document. It lists the schemas of query parameters, which utoipa does not collect.
#[derive(OpenApi)]
#[openapi(
    info(
        title = "Wakeline",
        description = "Records what happens in other systems, and wakes the AI agent that cares. \
                       Each operation's `x-callers` says who may call it.",
    ),
    components(schemas(
        Failure,
        AgentId,
        CommentId,
        EventId,
        PostId,
        IntegrationId,
        PrincipalId,
        SessionId,
        wakeline_base::time::Span
    ))
)]
pub(crate) struct ApiDoc;

pub(super) fn complete(description: &utoipa::openapi::OpenApi) -> Value {
    let mut document = json!(description);
    document["components"]["securitySchemes"] = json!({ "key": { "type": "http", "scheme": "bearer" } });
    for (path, methods) in members(&mut document["paths"]) {
        for (method, operation) in members(methods) {
            complete_operation(method, path, operation);
        }
    }
    document
}

fn complete_operation(method: &str, path: &str, operation: &mut Value) {
    let callers = policy::callers(method, path);
    let needs_key = callers != Some(Callers::Anyone);
    operation["x-callers"] = json!(callers);
    operation["security"] = if needs_key { json!([{ "key": [] }]) } else { json!([]) };

    let text = json!({ "type": "string" });
    let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<_> =
        in_path.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": text })).collect();
    parameters.extend(operation["parameters"].as_array().into_iter().flatten().cloned());
    if needs_key && method != "get" {
        let description = "Within 24 hours, the same request with the same key changes nothing more.";
        parameters.push(
            json!({ "name": "Idempotency-Key", "in": "header", "description": description, "schema": text }),
        );
    }
    operation["parameters"] = parameters.into();

    for (status, response) in members(&mut operation["responses"]) {
        if response["description"].as_str().is_none_or(str::is_empty) {
            let status = status.parse::<axum::http::StatusCode>().ok();
            response["description"] = json!(status.and_then(|status| status.canonical_reason()));
        }
    }
    operation["responses"]["default"] = json!({
        "description": "A refusal or a failure",
        "content": { "application/json": { "schema": { "$ref": "#/components/schemas/Failure" } } },
    });
}

fn members(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}

//! GitHub's webhooks, of every event and action.

mod actions;
mod catalog;

use serde::Deserialize;
use wakeline_sdk::verify::{self, Algorithm, Part, Signature};
use wakeline_sdk::{
    ActionError, Adapter, Event, EventHints, Integration, Manifest, Need, Payload, Rejection, Request,
    Secret, Setting, SettingKind, Translation, Value, json, name_segment, parse_json,
};

struct GitHub;

wakeline_sdk::export!(GitHub);

impl Adapter for GitHub {
    fn describe() -> Manifest {
        let manifest =
            Manifest::new("github", env!("CARGO_PKG_VERSION"), "GitHub and GitHub Enterprise Server")
                .secret(Secret::new("webhook_secret", "The secret in the webhook's settings"))
                .secret(Secret::new("token", "An access token, for actions").need(Need::Optional))
                .setting(
                    Setting::new("api_base", SettingKind::Address, "The root of the REST API")
                        .default_value("https://api.github.com"),
                )
                .header_credential("token", "authorization", "Bearer ");
        catalog::events().fold(actions::declare(manifest), |manifest, (name, description)| {
            manifest.event(&name, &description)
        })
    }

    fn translate(_: &Integration, request: &Request) -> Result<Translation, Rejection> {
        let signature = verify::header(request, "X-Hub-Signature-256")?.strip_prefix("sha256=");
        verify::hmac("webhook_secret", Algorithm::Sha256, &[Part::Body], &Signature::hex(signature))?;

        let kind = request
            .header("x-github-event")
            .filter(|kind| !kind.is_empty())
            .ok_or_else(|| Rejection::Malformed("the X-GitHub-Event header is missing".into()))?;
        let (subject, payload) = read_body(request)?;

        let name = match subject.action.as_str().filter(|action| !action.is_empty()) {
            Some(action) => format!("github.{}.{}", name_segment(kind), name_segment(action)),
            None => format!("github.{}", name_segment(kind)),
        };
        let source_id = subject.repository.and_then(|repository| repository.full_name);
        let mut event = Event { source_id, payload, ..Event::from_body(name) };
        if event.name == "github.issue_comment.created" {
            let echo_key = actions::echo_key(&subject.comment);
            event = event.hints(&EventHints { echo_key, ..EventHints::default() });
        }
        Ok(match request.header("x-github-delivery").filter(|id| !id.is_empty()) {
            Some(delivery) => event.dedupe_key(delivery).meta(&json!({ "delivery_id": delivery })).into(),
            None => event.into(),
        })
    }

    fn act(integration: &Integration, name: &str, input: Value) -> Result<Value, ActionError> {
        match name {
            "get_issue" => actions::get_issue(integration, input),
            "comment_on_issue" => actions::comment_on_issue(integration, input),
            _ => Err(ActionError::InvalidInput(format!("there is no action `{name}`"))),
        }
    }
}

/// The little of a payload that names and places its event.
#[derive(Deserialize)]
struct Subject {
    #[serde(default)]
    action: Value,
    repository: Option<Repository>,
    #[serde(default)]
    comment: Value,
}

#[derive(Deserialize)]
struct Repository {
    full_name: Option<String>,
}

fn read_body(request: &Request) -> Result<(Subject, Payload), Rejection> {
    // `curl -d` calls JSON a form, so the content type alone does not decide.
    let is_form = request.media_type() == "application/x-www-form-urlencoded"
        && !request.body.trim_ascii_start().starts_with(b"{");
    if !is_form {
        return Ok((request.json()?, Payload::Body));
    }
    let json = request
        .form_field("payload")
        .ok_or_else(|| Rejection::Malformed("the form has no `payload` field".into()))?;
    Ok((parse_json(json.as_bytes())?, Payload::Json(json)))
}

//! Reading an issue and commenting on one. To GitHub, a pull request is an issue too.

use std::num::NonZeroU64;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use wakeline_sdk::http::{self, OutgoingRequest};
use wakeline_sdk::{ActionError, Integration, Manifest, OutputHints, Response, Value, json};

const API_VERSION: &str = "2022-11-28";
/// What GitHub asks for when a rate limit names no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);

pub fn declare(manifest: Manifest) -> Manifest {
    let repository = json!({ "type": "string", "description": "As `owner/name`" });
    let number = json!({ "type": "integer", "minimum": 1 });
    let body = json!({ "type": "string", "description": "Markdown" });
    let object = |properties: Value| {
        let required: Vec<_> = properties.as_object().into_iter().flatten().map(|(name, _)| name).collect();
        json!({ "type": "object", "required": required, "properties": properties, "additionalProperties": false })
    };
    manifest
        .read_only_action(
            "get_issue",
            "Reads an issue or a pull request",
            object(json!({ "repository": repository, "number": number })),
        )
        .action(
            "comment_on_issue",
            "Comments on an issue or a pull request",
            object(json!({ "repository": repository, "number": number, "body": body })),
        )
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Issue {
    repository: String,
    number: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Comment {
    repository: String,
    number: Value,
    body: String,
}

pub fn get_issue(integration: &Integration, input: Value) -> Result<Value, ActionError> {
    let Issue { repository, number } = serde_json::from_value(input)?;
    call(http::get(issue_url(integration, &repository, &number)?))
}

pub fn comment_on_issue(integration: &Integration, input: Value) -> Result<Value, ActionError> {
    let Comment { repository, number, body } = serde_json::from_value(input)?;
    if body.trim().is_empty() {
        return Err(ActionError::InvalidInput("`body` is empty".into()));
    }
    let url = issue_url(integration, &repository, &number)? + "/comments";
    let comment = call(http::post(url, &json!({ "body": body })))?;
    let hints = OutputHints { echo_key: echo_key(&comment), moved_to: None };
    Ok(hints.attach_to(json!({ "id": comment["id"], "html_url": comment["html_url"] })))
}

/// GitHub gives a new comment with the same id in the API's answer and in the webhook.
pub fn echo_key(comment: &Value) -> Option<String> {
    comment["id"].as_u64().map(|id| format!("issue_comment {id}"))
}

fn issue_url(integration: &Integration, repository: &str, number: &Value) -> Result<String, ActionError> {
    // Dots alone would climb out of the path, however they were escaped.
    let is_name = |name: &str| {
        name.contains(|c| c != '.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let names = repository.trim().split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name));
    let (owner, name) =
        names.ok_or_else(|| ActionError::InvalidInput("`repository` is not `owner/name`".into()))?;
    // Models write it as text, or with a fraction, about as often as not.
    let digits = number.as_str().map_or_else(|| number.to_string(), |text| text.trim().into());
    let number: NonZeroU64 = (digits.trim_start_matches('#').trim_end_matches(".0").parse())
        .map_err(|_| ActionError::InvalidInput("`number` is not a whole number from 1 up".into()))?;
    let base = integration.setting("api_base").unwrap_or_default();
    Ok(format!("{}/repos/{owner}/{name}/issues/{number}", base.trim_end_matches('/')))
}

fn call(request: OutgoingRequest) -> Result<Value, ActionError> {
    let request =
        request.header("accept", "application/vnd.github+json").header("x-github-api-version", API_VERSION);
    let request = request.credential("token");
    let sent = request.send();
    if let Some(pause) = sent.as_ref().ok().and_then(rate_limit) {
        return Err(ActionError::Throttled(pause.as_millis().try_into().unwrap_or(u32::MAX)));
    }
    let response = request.judge(sent)?;
    if response.is_success() {
        return Ok(response.json());
    }
    if matches!(response.status, 301 | 307) {
        return Err(ActionError::Refused(
            "the repository or the issue has moved; give its present name and number".into(),
        ));
    }
    Err(ActionError::Refused(format!("GitHub answered {}: {}", response.status, complaint(&response.json()))))
}

/// GitHub throttles with 403 as well as 429, and says for how long in one of two ways.
fn rate_limit(response: &Response) -> Option<Duration> {
    let seconds = |header| response.header(header)?.trim().parse().ok().map(Duration::from_secs);
    let until_reset = || {
        let reset =
            seconds("x-ratelimit-reset").filter(|_| response.header("x-ratelimit-remaining") == Some("0"))?;
        Some(reset.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?).max(Duration::from_secs(1)))
    };
    let says_so = || response.status == 429 || complaint(&response.json()).contains("rate limit");
    if !matches!(response.status, 403 | 429) {
        return None;
    }
    seconds("retry-after").or_else(until_reset).or_else(|| says_so().then_some(DEFAULT_PAUSE))
}

fn complaint(body: &Value) -> String {
    let details = body["errors"].as_array().into_iter().flatten();
    let details =
        details.filter_map(|error| error["message"].as_str().or(error["code"].as_str()).or(error.as_str()));
    Vec::from_iter([body["message"].as_str().unwrap_or("no reason given")].into_iter().chain(details))
        .join("; ")
}

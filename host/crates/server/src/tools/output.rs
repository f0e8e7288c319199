//! Turns the API's answer into a tool's output.

use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{ActionId, InteractionId, WaitId};
use wakeline_base::json::{
    Document, {self},
};
use wakeline_base::limits;
use wakeline_base::time::Time;
use wakeline_core::consumers::waits::Status;
use wakeline_core::work::runs::transcript::Quotes;

use super::Prefix;
use super::definitions::OutputKind;
use crate::http::Failure;

/// Only these fields of a wait are shown, because the others repeat what the model asked for.
const WAIT_FIELDS: [&str; 12] = [
    "id",
    "status",
    "result",
    "event_id",
    "event_ids",
    "missing",
    "branch",
    "cursor",
    "message",
    "error",
    "hint",
    "warnings",
];

const STILL_PENDING: &str = "Nothing has matched yet. The wait goes on, and misses nothing: call `wait_get` with \
                             this `id` as `wait_id` until it ends.";
const HELD: &str = "Nothing has been done yet: a person must approve this call, and the server then makes it. Do not call \
                    it again. For the outcome, call `event_wait` with {\"event_type\": \"interaction.resolved\"} and this \
                    `interaction_id` as `source_id`, in this `session_id`, and then `action_get`.";
const ABRIDGED: &str = "It was too long, and `…` marks what was cut. A lower `limit`, or `payload_mapping` \
                        on a wait, gives less at a time.";

pub(crate) struct ToolOutput {
    /// The content is always a JSON object.
    pub content: Value,
    pub(crate) is_error: bool,
    /// The content may hold what others wrote.
    pub(crate) is_from_outside: bool,
    pub wait: Option<WaitSummary>,
    /// The action that was called, if it waits for a person's approval.
    pub(crate) held: Option<HeldAction>,
    pub(crate) quotes: Quotes,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct HeldAction {
    pub(crate) id: ActionId,
    pub(crate) interaction_id: InteractionId,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct WaitSummary {
    pub id: WaitId,
    pub status: Status,
    pub(crate) ended_at: Option<Time>,
}

impl ToolOutput {
    pub(super) fn of(status: StatusCode, body: Vec<u8>, kind: OutputKind, prefix: &Prefix) -> Result<Self> {
        let is_error = !status.is_success();
        let answer = match kind {
            OutputKind::File if !is_error => Document::of(&json!({ "text": String::from_utf8_lossy(&body) })),
            // The record repeats the input, which the caller has just written.
            OutputKind::Action if !is_error => {
                let mut record = Document::restore(body)?.root().to_value();
                record.as_object_mut().and_then(|fields| fields.shift_remove("input"));
                Document::of(&record)
            }
            _ if body.is_empty() => Document::of(&json!({ "ok": !is_error })),
            _ => Document::restore(body)?,
        };
        let mut content = answer.root().abridged(limits::TOOL_RESULT_BYTES);
        let wait: Option<WaitSummary> =
            (kind == OutputKind::Wait && !is_error).then(|| json::decode(&answer)).transpose()?;
        if let (Some(wait), Some(fields)) = (wait, content.as_object_mut()) {
            let is_set = |value: &Value| !value.is_null() && *value != json!([]);
            fields.retain(|name, value| WAIT_FIELDS.contains(&name.as_str()) && is_set(value));
            fields.extend(
                (wait.status == Status::Pending)
                    .then(|| ("next".into(), prefix.apply_to(STILL_PENDING).into())),
            );
        }
        let is_held = kind == OutputKind::Action
            && content["interaction_id"].is_string()
            && matches!(content["status"].as_str(), Some("awaiting_approval" | "pending"));
        let held = is_held.then(|| json::decode(&answer)).transpose()?;
        if held.is_some() {
            content["next"] = prefix.apply_to(HELD).into();
        }
        if answer.text().len() > limits::TOOL_RESULT_BYTES {
            content["abridged"] = ABRIDGED.into();
        }
        Ok(Self {
            content,
            is_error: is_error || wait.is_some_and(|wait| wait.status == Status::Failed),
            is_from_outside: kind == OutputKind::Action || kind != OutputKind::Receipt && !is_error,
            wait,
            held,
            quotes: Quotes::in_text(answer.text()),
        })
    }
}

impl From<Error> for ToolOutput {
    fn from(refusal: Error) -> Self {
        Self {
            content: json!(Failure::from(refusal)),
            is_error: true,
            is_from_outside: false,
            wait: None,
            held: None,
            quotes: Quotes::default(),
        }
    }
}

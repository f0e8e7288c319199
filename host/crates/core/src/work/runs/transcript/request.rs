//! What a transcript keeps of a request to a model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::crypto;
use wakeline_base::ids::EventId;

use crate::texts::SharedText;

/// A request that the runtime is about to send.
#[derive(Clone)]
pub struct Request {
    pub(super) model: String,
    pub(super) system: SharedText,
    pub(super) system_digest: u128,
    pub(super) tools_digest: u128,
    pub(super) prompt: Prompt,
    pub(super) thread_events: Vec<EventId>,
}

/// The part of a prompt that the earlier steps do not hold.
#[derive(Clone, Serialize, Deserialize)]
pub struct Prompt {
    /// The names of the tools that were offered. It is stored only if the step before had others.
    pub tools: Option<Vec<String>>,
    /// The messages that follow the model's last step, or all of them at its first.
    pub messages: Vec<PromptMessage>,
    /// How many earlier steps were not sent as they came.
    pub omitted_steps: usize,
}

/// One message of a prompt, as the model was sent it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PromptMessage {
    /// Whose turn it is in the conversation.
    pub role: PromptRole,
    /// What it says.
    pub text: String,
}

/// A side of the conversation with a model.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PromptRole {
    /// The message is put to the model.
    User,
    /// The message is an earlier run's answer.
    Assistant,
}

impl Request {
    /// Describes a request. `thread_events` are the events that came with the messages of the run's thread.
    pub fn new(model: &str, system: &str, prompt: Prompt, thread_events: Vec<EventId>) -> Self {
        Self {
            model: model.into(),
            system: system.into(),
            system_digest: crypto::digest(&[system.as_bytes()]),
            tools_digest: crypto::digest(&[&wakeline_store::encode(&prompt.tools)]),
            prompt,
            thread_events,
        }
    }
}

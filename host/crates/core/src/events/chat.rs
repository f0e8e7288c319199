use serde::{Deserialize, Serialize};

/// The chat that an event came from, and what happened in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chat {
    pub conversation_id: String,
    pub thread_id: Option<String>,
    pub author_id: Option<String>,
    pub visibility: Visibility,
    /// One person and the assistant, even if its visibility says less.
    pub is_one_to_one: bool,
    pub action: ChatAction,
    pub mentioned: bool,
    pub from_self: bool,
    /// The adapter's own note of where to answer. It is never shown.
    pub reply_address: Option<String>,
    /// For a press on a button of ours. It is never shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub button_value: Option<String>,
    /// A program wrote it: any bot, including the assistant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_bot: bool,
    /// Whether the author is a guest or belongs to another organisation. None if the adapter cannot say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_outsider: Option<bool>,
    /// Whether the chat is shared with outsiders. None if this event does not say for certain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<bool>,
    /// The conversation id that this chat had before the provider gave it a new one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
}

/// The chat that has taken the place of the one that a reply was addressed to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MovedChat {
    pub conversation_id: String,
    pub visibility: Visibility,
    pub reply_address: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    Public,
    Private,
    Direct,
    External,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChatAction {
    Message,
    Edit,
    Deletion,
    Join,
    Leave,
    Reaction,
    Button,
    Command,
    Install,
    Removal,
    Other,
}

//! The facts that a chat provider's adapter reports with each event.

use serde::{Deserialize, Serialize};

/// The chat that an event came from, and what happened in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chat {
    /// The provider's id for the chat.
    pub conversation_id: String,
    /// The provider's id for the thread within the chat, if there is one.
    pub thread_id: Option<String>,
    /// The provider's id for whoever caused the event.
    pub author_id: Option<String>,
    /// Who can read the chat.
    pub visibility: Visibility,
    /// The chat is between one person and the assistant, even if its visibility is not `Direct`.
    pub is_one_to_one: bool,
    /// What the author did.
    pub action: ChatAction,
    /// The assistant was addressed.
    pub mentioned: bool,
    /// The assistant itself wrote it.
    pub from_self: bool,
    /// The adapter's own note of where to answer. It is never shown.
    pub reply_address: Option<String>,
    /// The button's value, if one that the host sent was pressed. It is never shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub button_value: Option<String>,
    /// A program wrote it: any bot, including the assistant.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_bot: bool,
    /// Whether the author is a guest or belongs to another organisation. It is `None` if the adapter cannot say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from_outsider: Option<bool>,
    /// Whether the chat is shared with outsiders. It is `None` if this event does not say for certain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<bool>,
    /// The conversation id that this chat had before the provider gave it a new one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
}

/// The chat that has taken the place of the one that a reply was addressed to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MovedChat {
    /// The provider's id for the new chat.
    pub conversation_id: String,
    /// Who can read the new chat.
    pub visibility: Visibility,
    /// The adapter's note of where to answer from now on.
    pub reply_address: String,
}

/// Who can read a chat, which decides who may see its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    /// Anyone in the organisation can read it.
    Public,
    /// Only its members can read it.
    Private,
    /// It is between one person and the assistant.
    Direct,
    /// People outside the organisation can read it.
    External,
    /// The adapter cannot tell, so the chat is not treated as public.
    Unknown,
}

/// The kind of thing that happened in a chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChatAction {
    /// Someone wrote a message.
    Message,
    /// A message was edited.
    Edit,
    /// A message was deleted.
    Deletion,
    /// Someone joined the chat.
    Join,
    /// Someone left the chat.
    Leave,
    /// Someone reacted to a message.
    Reaction,
    /// Someone pressed a button.
    Button,
    /// Someone invoked a command, such as a slash command.
    Command,
    /// The assistant was added.
    Install,
    /// The assistant was removed.
    Removal,
    /// The event is of none of the other kinds.
    Other,
}

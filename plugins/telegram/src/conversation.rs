//! Where something was said. Telegram gives one chat id to places with different readers, so each
//! of those has a `conversation_id` of its own.

use std::fmt;

use wakeline_sdk::{Value, Visibility};

pub enum Conversation {
    /// One of the bot's own chats.
    Chat(i64),
    /// A business account's chat with a customer, whose id is also that of the bot's chat with them.
    Business { connection: String, chat: i64 },
    /// One person's messages to a channel.
    Inbox { chat: i64, topic: i64 },
    /// One summons to a chat that the bot is not in.
    Guest { query: String },
    /// What one member of a group says to the bot, unseen by the others.
    Ephemeral { chat: i64, user: i64 },
}

impl Conversation {
    /// Of a message, or of any other object that has a `chat`.
    pub fn of(object: &Value) -> Option<Self> {
        let chat = object["chat"]["id"].as_i64()?;
        let given = |field: &str| object[field].as_str().filter(|id| !id.is_empty()).map(String::from);
        Some(if let Some(query) = given("guest_query_id") {
            Self::Guest { query }
        } else if let Some(connection) = given("business_connection_id") {
            Self::Business { connection, chat }
        } else if let Some(topic) = object["direct_messages_topic"]["topic_id"].as_i64() {
            Self::Inbox { chat, topic }
        } else if object.get("ephemeral_message_id").is_some() {
            let person = if object["from"]["is_bot"] == true { "receiver_user" } else { "from" };
            Self::Ephemeral { chat, user: object[person]["id"].as_i64()? }
        } else {
            Self::Chat(chat)
        })
    }

    pub fn parse(id: &str) -> Option<Self> {
        let word = |word: &str| (!word.is_empty()).then(|| word.to_owned());
        Some(match id.trim().split(':').collect::<Vec<_>>()[..] {
            [chat] => Self::Chat(chat.parse().ok()?),
            ["business", connection, chat] => {
                Self::Business { connection: word(connection)?, chat: chat.parse().ok()? }
            }
            ["inbox", chat, topic] => Self::Inbox { chat: chat.parse().ok()?, topic: topic.parse().ok()? },
            ["guest", query] => Self::Guest { query: word(query)? },
            ["ephemeral", chat, user] => {
                Self::Ephemeral { chat: chat.parse().ok()?, user: user.parse().ok()? }
            }
            _ => return None,
        })
    }

    /// The text that both a sent message's receipt and the update which brings it back give.
    pub fn echo_key(&self, message_id: &Value) -> Option<String> {
        message_id.as_i64().map(|id| format!("message {self} {id}"))
    }

    /// Every update carries its chat as it is now, so a change holds from the next one.
    pub fn visibility(&self, chat: &Value) -> Visibility {
        let is_open = chat["username"].as_str().is_some_and(|username| !username.is_empty())
            || chat["is_direct_messages"] == true
            // Only `getChat` gives these. A channel's readers can join its discussion group.
            || chat["linked_chat_id"].is_i64()
            || chat["location"].is_object();
        match (self, chat["type"].as_str()) {
            (Self::Business { .. } | Self::Inbox { .. } | Self::Guest { .. }, _) => Visibility::External,
            (_, Some("private")) => Visibility::Direct,
            (_, Some("group" | "supergroup" | "channel")) if is_open => Visibility::External,
            (_, Some("group" | "supergroup" | "channel")) => Visibility::Private,
            _ => Visibility::Unknown,
        }
    }
}

impl fmt::Display for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Chat(chat) => write!(f, "{chat}"),
            Self::Business { connection, chat } => write!(f, "business:{connection}:{chat}"),
            Self::Inbox { chat, topic } => write!(f, "inbox:{chat}:{topic}"),
            Self::Guest { query } => write!(f, "guest:{query}"),
            Self::Ephemeral { chat, user } => write!(f, "ephemeral:{chat}:{user}"),
        }
    }
}

/// A chain of replies has a `message_thread_id` too, but sending to that one fails.
pub fn topic_of(message: &Value) -> Option<i64> {
    message["message_thread_id"].as_i64().filter(|_| message["is_topic_message"] == true)
}

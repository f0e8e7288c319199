//! Sending text, for the `send_message` action and for replies.

use std::fmt;

use serde::{Deserialize, Serialize};
use wakeline_sdk::{
    ActionError, Button, Integration, Message, MovedChat, OutputHints, Value, Visibility, json,
};

use crate::api::{self, Answer};
use crate::conversation::{Conversation, topic_of};
use crate::literal;

pub const MAX_TEXT_UNITS: u32 = 4096;
/// Tells a press on one of `reply`'s buttons from one on a button that another program made.
pub const BUTTON_PREFIX: &str = "wakeline:";
const MAX_BUTTON_DATA_BYTES: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct ReplyAddress {
    conversation_id: String,
    topic: Option<i64>,
    /// The message to show above the reply.
    quoted: Option<i64>,
}

impl ReplyAddress {
    pub fn of(conversation: &Conversation, message: &Value) -> Self {
        // Between two people it is plain what is being answered.
        let quoted =
            message["message_id"].as_i64().filter(|&id| id > 0 && message["chat"]["type"] != "private");
        Self { conversation_id: conversation.to_string(), topic: topic_of(message), quoted }
    }

    /// A new supergroup numbers its messages afresh and has no topics, so only its id is of use.
    fn of_supergroup(chat: i64) -> Self {
        Self { conversation_id: chat.to_string(), topic: None, quoted: None }
    }
}

impl fmt::Display for ReplyAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        json!(self).fmt(f)
    }
}

pub fn input_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "conversation_id": { "type": "string", "description": "The chat, as in an event's `meta`" },
            "text": {
                "type": "string",
                "minLength": 1,
                "maxLength": MAX_TEXT_UNITS,
                "description": "Plain text",
            },
            "thread_id": { "type": ["string", "null"], "description": "The topic, as in an event's `meta`" },
        },
        "required": ["conversation_id", "text"],
        "additionalProperties": false,
    })
}

/// Its fields are checked by hand, since Serde's errors would quote the text and not name the field.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    conversation_id: Value,
    text: Value,
    #[serde(default)]
    thread_id: Value,
}

pub fn send_message(integration: &Integration, input: Value) -> Result<Value, ActionError> {
    if !input.is_object() {
        return Err(invalid("the input is not an object"));
    }
    let Input { conversation_id, text, thread_id } = serde_json::from_value(input)?;
    // Telegram's own ids are numbers, and get copied from payloads as such.
    let as_text = |id: &Value| id.as_str().map_or_else(|| id.to_string(), |id| id.trim().into());
    let topic = (!thread_id.is_null()).then(|| as_text(&thread_id).parse());
    let topic = topic.transpose().map_err(|_| invalid("`thread_id` is not the number of a topic"))?;
    let text = text.as_str().ok_or_else(|| invalid("`text` is not a string"))?;
    let address = ReplyAddress { conversation_id: as_text(&conversation_id), topic, quoted: None };
    match send(integration, &address, text, &[])? {
        Answer::Result(receipt) => Ok(receipt),
        // The caller named a group that nobody could find, so the text follows only to another such.
        Answer::Migrated(chat) if visibility_of(integration, chat)? == Visibility::Private => {
            send(integration, &ReplyAddress::of_supergroup(chat), text, &[])?.result()
        }
        Answer::Migrated(chat) => Err(ActionError::Refused(format!(
            "the group has become the supergroup {chat}, which outsiders may be able to read; \
             to send there, give that as `conversation_id`"
        ))),
    }
}

pub fn reply(integration: &Integration, message: &Message) -> Result<Value, ActionError> {
    let address = serde_json::from_str(&message.address)
        .map_err(|_| invalid("the address is not one of Telegram's"))?;
    match send(integration, &address, &message.text, &message.buttons)? {
        Answer::Result(receipt) => Ok(receipt),
        // Only the host knows whether this reply may be read in the new chat.
        Answer::Migrated(chat) => {
            let moved_to = MovedChat {
                conversation_id: chat.to_string(),
                visibility: visibility_of(integration, chat)?,
                reply_address: ReplyAddress::of_supergroup(chat).to_string(),
            };
            Ok(OutputHints { echo_keys: Vec::new(), moved_to: Some(moved_to) }.attach_to(json!({})))
        }
    }
}

fn visibility_of(integration: &Integration, chat: i64) -> Result<Visibility, ActionError> {
    Ok(Conversation::Chat(chat).visibility(&api::get_chat(integration, chat)?))
}

/// The answer's result is the receipt.
fn send(
    integration: &Integration,
    address: &ReplyAddress,
    text: &str,
    buttons: &[Button],
) -> Result<Answer, ActionError> {
    let conversation = Conversation::parse(&address.conversation_id)
        .ok_or_else(|| invalid("`conversation_id` is not a chat's id, such as `-1001234567890`"))?;
    let content = content(text, buttons)?;
    let place = match &conversation {
        Conversation::Chat(chat) => json!({ "chat_id": chat }),
        Conversation::Business { connection, chat } => {
            json!({ "chat_id": chat, "business_connection_id": connection })
        }
        Conversation::Inbox { chat, topic } => json!({ "chat_id": chat, "direct_messages_topic_id": topic }),
        Conversation::Guest { query } if buttons.is_empty() => {
            return answer_as_guest(integration, query, text).map(Answer::Result);
        }
        Conversation::Guest { .. } => {
            return Err(invalid("a guest's answer cannot have buttons, since a press would name no chat"));
        }
        Conversation::Ephemeral { .. } => {
            return Err(invalid("an ephemeral message is not answered, since the whole group would see it"));
        }
    };

    let mut parameters = merged(place, &content);
    if let Some(topic) = address.topic {
        parameters["message_thread_id"] = topic.into();
    }
    if let Some(message) = address.quoted {
        parameters["reply_parameters"] =
            json!({ "message_id": message, "allow_sending_without_reply": true });
    }
    Ok(match api::call(integration, "sendMessage", &parameters)? {
        Answer::Result(sent) => Answer::Result(receipt(&conversation, address.topic, &sent["message_id"])),
        migrated @ Answer::Migrated(_) => migrated,
    })
}

fn answer_as_guest(integration: &Integration, query: &str, text: &str) -> Result<Value, ActionError> {
    let content = merged(json!({ "message_text": text }), &literal::options(text));
    let result = json!({ "type": "article", "id": "1", "title": "Answer", "input_message_content": content });
    let parameters = json!({ "guest_query_id": query, "result": result });
    let sent = api::call(integration, "answerGuestQuery", &parameters)?.result()?;
    Ok(receipt(&Conversation::Guest { query: query.into() }, None, &sent["inline_message_id"]))
}

fn content(text: &str, buttons: &[Button]) -> Result<Value, ActionError> {
    if text.trim().is_empty() {
        return Err(invalid("`text` is empty"));
    }
    if text.encode_utf16().count() > MAX_TEXT_UNITS as usize {
        return Err(invalid(format!("`text` is longer than {MAX_TEXT_UNITS} UTF-16 code units")));
    }
    let mut content = merged(json!({ "text": text }), &literal::options(text));
    if !buttons.is_empty() {
        let rows = buttons.iter().map(button_row).collect::<Result<Vec<_>, _>>()?;
        content["reply_markup"] = json!({ "inline_keyboard": rows });
    }
    Ok(content)
}

/// Buttons that share a row get their labels cut short.
fn button_row(Button { label, value }: &Button) -> Result<Value, ActionError> {
    let data = format!("{BUTTON_PREFIX}{value}");
    if data.len() > MAX_BUTTON_DATA_BYTES {
        return Err(invalid("a button's value is too long"));
    }
    Ok(json!([{ "text": label, "callback_data": data }]))
}

fn receipt(conversation: &Conversation, topic: Option<i64>, message_id: &Value) -> Value {
    let hints = OutputHints { echo_keys: Vec::from_iter(conversation.echo_key(message_id)), moved_to: None };
    let message_id =
        message_id.as_i64().map_or_else(|| json!(message_id.as_str()), |id| id.to_string().into());
    hints.attach_to(json!({
        "conversation_id": conversation.to_string(),
        "thread_id": topic.map(|topic| topic.to_string()),
        "message_id": message_id,
    }))
}

fn merged(mut object: Value, more: &Value) -> Value {
    for (name, field) in more.as_object().into_iter().flatten() {
        object[name] = field.clone();
    }
    object
}

fn invalid(why: impl Into<String>) -> ActionError {
    ActionError::InvalidInput(why.into())
}

//! Messages from the bot: the `send_message` action, and replies.

use serde::{Deserialize, Serialize};
use wakeline_sdk::{ActionError, Button, Integration, Message, OutputHints, Value, json};

use crate::activity::{Activity, Conversation, THREAD_SEPARATOR, is_id};
use crate::buttons;
use crate::connector::Connector;
use crate::targeted::Targeted;

/// In UTF-16 code units. Teams' own limit is on the bytes of the whole activity, and well above this.
pub const MESSAGE_LENGTH: u32 = 20_000;

/// Where a message goes. As JSON, it is an event's reply address.
#[derive(Serialize, Deserialize)]
pub struct Destination {
    service_url: Option<String>,
    conversation_id: String,
    thread_id: Option<String>,
    reply_to: Option<String>,
}

impl Destination {
    pub fn of(activity: &Activity) -> Option<Self> {
        let conversation = activity.conversation()?;
        // The ids of presses and updates are not those of messages.
        let is_message = activity.kind() == "message" && activity.at("/value").is_null();
        Some(Self {
            service_url: activity.service_url().map(Into::into),
            conversation_id: activity.conversation_id()?,
            thread_id: conversation.thread_id.map(Into::into),
            reply_to: activity.text_at("/id").filter(|id| is_message && is_id(id)).map(Into::into),
        })
    }

    pub fn to_address(&self) -> String {
        json!(self).to_string()
    }
}

/// Untyped, since serde's complaint about a type quotes the value and not the field's name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    conversation_id: Value,
    text: Value,
    thread_id: Option<Value>,
    service_url: Option<Value>,
}

pub fn send_message(integration: &Integration, input: Value) -> Result<Value, ActionError> {
    if !input.is_object() {
        return Err(ActionError::InvalidInput("the input is not an object".into()));
    }
    let input: Input = serde_json::from_value(input)?;
    // An activity's own `conversation.id` is taken too, thread and all.
    let conversation = string("conversation_id", input.conversation_id)?;
    let conversation = Conversation::split(&conversation);
    let thread_id = match input.thread_id {
        Some(Value::Number(number)) => Some(number.to_string()),
        Some(other) => Some(string("thread_id", other)?),
        None => conversation.thread_id.map(Into::into),
    };
    let destination = Destination {
        service_url: input.service_url.map(|url| string("service_url", url)).transpose()?,
        conversation_id: id("conversation_id", conversation.id)?,
        thread_id: thread_id.map(|thread_id| id("thread_id", &thread_id)).transpose()?,
        reply_to: None,
    };
    post(integration, &destination, &string("text", input.text)?, &[])
}

pub fn reply(integration: &Integration, message: &Message) -> Result<Value, ActionError> {
    let destination = serde_json::from_str(&message.address)
        .map_err(|_| ActionError::InvalidInput("the reply address is not one of this adapter's".into()))?;
    post(integration, &destination, &message.text, &message.buttons)
}

fn string(field: &str, value: Value) -> Result<String, ActionError> {
    serde_json::from_value(value).map_err(|_| ActionError::InvalidInput(format!("`{field}` is not a string")))
}

fn id(field: &str, typed: &str) -> Result<String, ActionError> {
    match typed.trim() {
        id if is_id(id) => Ok(id.into()),
        _ => Err(ActionError::InvalidInput(format!("`{field}` is not an id"))),
    }
}

fn post(
    integration: &Integration,
    to: &Destination,
    text: &str,
    buttons: &[Button],
) -> Result<Value, ActionError> {
    check_text(text)?;
    let targeted = Targeted::parse(&to.conversation_id);
    let chat = targeted.as_ref().map_or(to.conversation_id.as_str(), |targeted| targeted.chat);
    let connector = match &to.service_url {
        Some(service_url) => Connector::at(integration, service_url),
        None => Connector::for_conversation(integration, chat),
    }?;

    // The default format is Markdown. A mention would need an entity, and there is none.
    let mut activity = json!({ "type": "message", "text": text, "textFormat": "plain" });
    if !buttons.is_empty() {
        activity["attachments"] = json!([buttons::card(buttons, targeted.is_some())]);
    }
    let thread = to.thread_id.as_ref().map(|id| format!("{THREAD_SEPARATOR}{id}")).unwrap_or_default();
    let place = format!("{chat}{thread}");
    let receipt = match targeted {
        Some(Targeted { person, .. }) => {
            activity["recipient"] = json!({ "id": person, "isTargeted": true });
            // A targeted message cannot be replied to. This entity shows it above the answer instead.
            if let Some(message_id) = &to.reply_to {
                activity["entities"] = json!([{ "type": "targetedMessageInfo", "messageId": message_id }]);
            }
            connector.post_targeted_activity(&place, &activity)
        }
        None => connector.post_activity(&place, to.reply_to.as_deref(), &activity),
    }?;

    let message_id = receipt["id"].as_str();
    let hints =
        OutputHints { echo_keys: Vec::from_iter(message_id.map(|id| echo_key(chat, id))), moved_to: None };
    Ok(hints.attach_to(json!({
        "conversation_id": to.conversation_id,
        "thread_id": to.thread_id,
        "message_id": message_id,
    })))
}

/// The text that both a sent message's receipt and an activity which brings it back give.
pub fn echo_key(chat: &str, message_id: &str) -> String {
    format!("message {chat} {message_id}")
}

fn check_text(text: &str) -> Result<(), ActionError> {
    if text.trim().is_empty() {
        return Err(ActionError::InvalidInput("`text` is empty".into()));
    }
    if text.encode_utf16().count() > MESSAGE_LENGTH as usize {
        return Err(ActionError::InvalidInput(format!(
            "`text` is longer than {MESSAGE_LENGTH} UTF-16 code units"
        )));
    }
    Ok(())
}

//! Posting a message whose text stays text.

use wakeline_sdk::{ActionError, Button, Message, OutputHints, Value, json};

use crate::api::Api;
use crate::fields::{id_at, is_id, millis};
use crate::place::Place;

pub const ACTION: &str = "send_message";
/// What Slack advises. It cuts a text short only at `TEXT_LENGTH`.
pub const REPLY_LENGTH: u32 = 4000;

const TEXT_LENGTH: usize = 40_000;
const SECTION_LENGTH: usize = 3000;
const LABEL_LENGTH: usize = 75;
const BUTTONS_PER_BLOCK: usize = 25;
/// Starts the `action_id` of each button that `reply` makes.
const OWN_BUTTON: &str = "wakeline:";

pub fn input_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "conversation_id": { "type": "string", "description": "The chat, as in an event's `meta`" },
            "text": { "type": "string", "minLength": 1, "description": "Plain text, shown as it is written" },
            "thread_id": { "type": "string", "description": "The thread, as in an event's `meta`" },
        },
        "required": ["conversation_id", "text"],
        "additionalProperties": false,
    })
}

pub fn send_message(api: &Api, input: &Value) -> Result<Value, ActionError> {
    let fields = input.as_object().ok_or_else(|| invalid("the input must be an object"))?;
    let known = &input_schema()["properties"];
    if let Some(unknown) = fields.keys().find(|name| known.get(name).is_none()) {
        return Err(invalid(format!(
            "unknown field `{unknown:.64}`; the fields are `conversation_id`, `text` and `thread_id`"
        )));
    }
    let optional = |name: &str| match &input[name] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.as_str())),
        _ => Err(invalid(format!("`{name}` must be a string"))),
    };
    let required = |name: &str| optional(name)?.ok_or_else(|| invalid(format!("`{name}` is missing")));

    let channel = required("conversation_id")?.trim();
    if !is_id(channel) {
        return Err(invalid("`conversation_id` must be a chat's id, such as C0123456789"));
    }
    // Slack would post to the whole channel what has a thread that it cannot read.
    let thread_ts = optional("thread_id")?.map(str::trim);
    if thread_ts.is_some_and(|ts| millis(ts).is_none()) {
        return Err(invalid("`thread_id` must be a message's timestamp, such as 1767225600.000100"));
    }
    let place = Place { channel: channel.into(), thread_ts: thread_ts.map(String::from) };
    post(api, &place, required("text")?, &[])
}

pub fn reply(api: &Api, message: &Message) -> Result<Value, ActionError> {
    let place =
        serde_json::from_str(&message.address).map_err(|_| invalid("the reply address is not Slack's"))?;
    post(api, &place, &message.text, &message.buttons)
}

/// Takes one of a press's `actions`.
pub fn value_of_own_button(action: &Value) -> Option<String> {
    let is_own = action["action_id"].as_str()?.starts_with(OWN_BUTTON);
    action["value"].as_str().filter(|_| is_own).map(String::from)
}

fn post(api: &Api, place: &Place, text: &str, buttons: &[Button]) -> Result<Value, ActionError> {
    if text.trim().is_empty() {
        return Err(invalid("`text` is empty"));
    }
    let Ok([escaped]) = <[String; 1]>::try_from(escape(text, TEXT_LENGTH)) else {
        return Err(invalid(format!("`text` is longer than Slack's {TEXT_LENGTH} characters, once escaped")));
    };
    let mut arguments = json!({
        "channel": place.channel,
        "text": escaped,
        "mrkdwn": false,
        "parse": "none",
        "unfurl_links": false,
        "unfurl_media": false,
    });
    if let Some(thread_ts) = &place.thread_ts {
        arguments["thread_ts"] = json!(thread_ts);
    }
    if !buttons.is_empty() {
        arguments["blocks"] = blocks(text, buttons);
    }
    let answer = api.post("chat.postMessage", &arguments)?;
    let channel = answer["channel"].as_str().unwrap_or(&place.channel);
    let receipt =
        json!({ "conversation_id": channel, "thread_id": place.thread_ts, "message_id": answer["ts"] });
    Ok(OutputHints { echo_keys: Vec::from_iter(echo_key(channel, &answer)), moved_to: None }
        .attach_to(receipt))
}

/// Takes Slack's answer to a post, or the event that brings the message back. Both have its `ts`.
pub fn echo_key(channel: &str, message: &Value) -> Option<String> {
    id_at(message, &["/ts"]).map(|ts| format!("message {channel} {ts}"))
}

/// Once a message has blocks, Slack shows its `text` only in notifications.
fn blocks(text: &str, buttons: &[Button]) -> Value {
    let plain = |escaped: &str| json!({ "type": "plain_text", "text": escaped, "emoji": false });
    let button = |(index, Button { label, value }): (usize, &Button)| {
        let label = match &escape(label, LABEL_LENGTH - 1)[..] {
            [start, _, ..] => format!("{start}…"),
            whole => whole.concat(),
        };
        let action_id = format!("{OWN_BUTTON}{index}");
        json!({ "type": "button", "action_id": action_id, "text": plain(&label), "value": value })
    };
    let buttons: Vec<_> = buttons.iter().enumerate().map(button).collect();
    let pieces = escape(text, SECTION_LENGTH);
    let sections = pieces.iter().map(|piece| json!({ "type": "section", "text": plain(piece) }));
    let rows = buttons.chunks(BUTTONS_PER_BLOCK).map(|row| json!({ "type": "actions", "elements": row }));
    sections.chain(rows).collect()
}

/// Defuses mentions and links, in pieces of at most `length` UTF-16 code units that split no entity.
fn escape(text: &str, length: usize) -> Vec<String> {
    let (mut pieces, mut piece, mut used) = (Vec::new(), String::new(), 0);
    let mut buffer = [0; 4];
    for character in text.chars() {
        let escaped = match character {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            other => other.encode_utf8(&mut buffer),
        };
        let units = escaped.encode_utf16().count();
        if used + units > length {
            pieces.push(std::mem::take(&mut piece));
            used = 0;
        }
        piece.push_str(escaped);
        used += units;
    }
    pieces.push(piece);
    pieces
}

fn invalid(reason: impl Into<String>) -> ActionError {
    ActionError::InvalidInput(reason.into())
}

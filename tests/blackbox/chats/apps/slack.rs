use jiff::Timestamp;

use super::*;
use crate::slack::{form, secrets, signed};

pub const POST: &str = "/chat.postMessage";

pub fn set_up(api: &Mock) -> (Value, Value) {
    api.on(POST, [ChatApp::accepted()]);
    (secrets(), json!({ "bot_user_id": user(ASSISTANT), "api_base": api.url }))
}

pub fn user(person: Person) -> String {
    format!("U{person}")
}

pub fn describe(api: &Mock, Chat { id, visibility }: &Chat) {
    let flags = json!({ "is_private": *visibility != "public", "is_ext_shared": *visibility == "external" });
    let answer = json!({ "ok": *visibility != "unknown", "channel": flags, "error": "channel_not_found" });
    api.on(&format!("/conversations.info?channel={id}"), [Reply::ok(answer)]);
}

pub fn request(integration: &Integration, deed: &Deed) -> Call {
    let Deed { chat: Chat { id: channel, visibility }, number, .. } = deed;
    let (user, ts, thread_ts) =
        (user(deed.author), format!("{number}.000100"), format!("{}.000100", deed.thread));
    let text = if deed.is_mention {
        format!("<@{}> {}", self::user(ASSISTANT), deed.text)
    } else {
        deed.text.clone()
    };
    let message = json!({ "user": user, "text": text, "ts": ts, "thread_ts": thread_ts });
    let press = |action_id| {
        let payload = json!({
            "type": "block_actions", "user": { "id": user }, "channel": { "id": channel }, "trigger_id": ts,
            "container": { "message_ts": thread_ts }, "actions": [{ "action_id": action_id, "value": text }],
        });
        send(integration, form(&json!({ "payload": payload.to_string() })))
    };
    let event = match deed.kind {
        Kind::Command => {
            let fields = json!({
                "command": "/ask", "text": text, "channel_id": channel, "user_id": user, "trigger_id": ts,
            });
            return send(integration, form(&fields));
        }
        Kind::Button => return press("theirs"),
        Kind::Press => return press("wakeline:0"),
        Kind::Message | Kind::Echo => message.with(json!({ "type": "message" })),
        Kind::Edit => json!({
            "type": "message", "subtype": "message_changed", "message": message,
            "previous_message": message.clone().with(json!({ "text": "Before." })),
        }),
        Kind::Deletion => {
            json!({ "type": "message", "subtype": "message_deleted", "previous_message": message })
        }
        Kind::Join => json!({ "type": "member_joined_channel", "user": user }),
        Kind::Leave => json!({ "type": "member_left_channel", "user": user }),
        Kind::Reaction => json!({ "type": "reaction_added", "user": user, "reaction": text }),
        _ => json!({ "type": "pin_added", "user": user, "item": { "message": message } }),
    };
    // Slack says this much itself, so a chat that turns private is known at once.
    let channel_type = (*visibility == "private" && deed.kind == Kind::Message).then_some("group");
    send(
        integration,
        callback(*number, event.with(json!({ "channel": channel, "channel_type": channel_type }))),
    )
}

pub fn chatless(integration: &Integration) -> Call {
    send(integration, callback(next_number(), json!({ "type": "app_uninstalled" })))
}

fn callback(number: u32, event: Value) -> String {
    json!({ "type": "event_callback", "event_id": format!("Ev{number}"), "event": event }).to_string()
}

fn send(integration: &Integration, body: String) -> Call {
    let headers = signed(Timestamp::now().as_second(), &body);
    let headers = headers.as_object().unwrap().iter();
    headers.fold(integration.ingest(), |call, (name, value)| call.header(name, value.text())).body(body)
}

pub fn posted(seen: &Seen) -> Option<Posted> {
    let post = (seen.path == POST).then(|| seen.json())?;
    let last_block = post["blocks"].as_array().and_then(|blocks| blocks.last()).unwrap_or(&Value::Null);
    Some(Posted {
        chat: post["channel"].text().into(),
        thread: post["thread_ts"].as_str().map(|ts| ts.trim_end_matches(".000100").parse().unwrap()),
        text: post["text"].text().into(),
        buttons: buttons(&last_block["elements"], "/text/text", "/value"),
    })
}

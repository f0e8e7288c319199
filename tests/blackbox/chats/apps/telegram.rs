use super::*;
use crate::telegram::deliver;

pub const POST: &str = "/bot8001:token/sendMessage";
const NAME: &str = "@wakebot";

pub fn set_up(api: &Mock) -> (Value, Value) {
    api.on(POST, [ChatApp::accepted()]);
    let secrets = crate::telegram::secrets().with(json!({ "bot_token": "8001:token" }));
    (secrets, json!({ "bot_username": NAME, "api_base": api.url }))
}

pub fn request(integration: &Integration, deed: &Deed) -> Call {
    let kind = match deed.chat.visibility {
        "direct" => "private",
        "unknown" => "not_yet_invented",
        _ => "supergroup",
    };
    let username = (deed.chat.visibility == "external").then_some("launch");
    let chat = json!({ "id": deed.chat.id.parse::<i64>().unwrap(), "type": kind, "username": username });
    let is_bot = deed.author == ASSISTANT;
    let from = json!({
        "id": deed.author, "is_bot": is_bot, "username": if is_bot { &NAME[1..] } else { "someone" },
    });
    let blank = json!({
        "message_id": deed.number, "date": 1_767_225_000, "chat": chat, "from": from,
        "message_thread_id": deed.thread, "is_topic_message": !deed.chat.is_direct(),
    });

    let with = |fields| blank.clone().with(fields);
    let starting = |entity, start: &str| {
        let entities = json!([{ "type": entity, "offset": 0, "length": start.len() }]);
        with(json!({ "text": format!("{start} {}", deed.text), "entities": entities }))
    };
    let press = |data: String| json!({ "id": "1", "from": from, "message": blank, "data": data });
    let change = |old, new| {
        with(json!({ "old_chat_member": { "status": old }, "new_chat_member": { "status": new } }))
    };
    let (field, object) = match deed.kind {
        Kind::Message if deed.is_mention => ("message", starting("mention", NAME)),
        Kind::Message | Kind::Echo => ("message", with(json!({ "text": deed.text }))),
        Kind::Command => ("message", starting("bot_command", "/ask")),
        Kind::Edit => ("edited_message", with(json!({ "text": deed.text }))),
        Kind::Join => ("chat_member", change("left", "member")),
        Kind::Leave => ("chat_member", change("member", "left")),
        Kind::Install => ("my_chat_member", change("left", "member")),
        Kind::Removal => ("my_chat_member", change("member", "kicked")),
        Kind::Reaction => ("message_reaction", with(json!({ "new_reaction": [{ "emoji": deed.text }] }))),
        // Ours are told apart by their data, which a press gives back as it was posted.
        Kind::Button | Kind::Press => ("callback_query", press(deed.text.clone())),
        Kind::Deletion | Kind::Other => ("message", with(json!({ "new_chat_title": deed.text }))),
    };
    deliver(integration, &json!({ "update_id": deed.number, field: object }))
}

pub fn chatless(integration: &Integration) -> Call {
    deliver(
        integration,
        &json!({ "update_id": next_number(), "inline_query": { "id": "1", "query": "Hello." } }),
    )
}

pub fn posted(seen: &Seen) -> Option<Posted> {
    let post = (seen.path == POST).then(|| seen.json())?;
    Some(Posted {
        chat: post["chat_id"].to_string(),
        thread: post["message_thread_id"].as_u64().map(|topic| topic as u32),
        text: post["text"].text().into(),
        buttons: buttons(&post["reply_markup"]["inline_keyboard"], "/0/text", "/0/callback_data"),
    })
}

//! What each kind of update becomes.

use std::fs;

use super::*;

/// Runs each update, and checks that its one envelope has what is expected.
async fn assert_envelopes(cases: impl IntoIterator<Item = (Value, Value)>) {
    let (fixtures, expected): (Vec<_>, Vec<_>) =
        cases.into_iter().map(|(update, has)| (fixture(update), has)).unzip();
    for (report, expected) in run_fixtures("telegram", &fixtures).await.iter().zip(expected) {
        report["events"].assert_has(json!([expected]));
    }
}

fn entity(kind: &str, offset: u64, length: u64) -> Value {
    json!([{ "type": kind, "offset": offset, "length": length }])
}

/// One of every kind of update that has a chat: its field, object, name and `chat_action`.
fn every_kind(chat: &Value) -> Vec<(&'static str, Value, &'static str, &'static str)> {
    let said = |fields: Value| message(json!({ "chat": chat })).with(fields);
    let happened = |fields: Value| json!({ "chat": chat, "from": ada(), "date": DATE }).with(fields);
    let moved = |old: &str, new: Value| {
        happened(json!({ "old_chat_member": { "status": old }, "new_chat_member": new }))
    };
    let status = |status: &str| json!({ "status": status });
    let reacted = |old: Value, new: Value| json!({ "chat": chat, "user": ada(), "old_reaction": old, "new_reaction": new });
    let (text, heart) = (json!({ "text": "hi" }), json!([{ "type": "emoji", "emoji": "❤" }]));
    let command = json!({ "text": "/start", "entities": entity("bot_command", 0, 6) });
    let restricted = |is_member: bool| json!({ "status": "restricted", "is_member": is_member });
    vec![
        ("message", said(text.clone()), "message.received", "message"),
        ("message", said(json!({ "sticker": {} })), "message.received", "message"),
        ("message", said(command.clone()), "message.received", "command"),
        ("message", said(json!({ "new_chat_members": [ada()] })), "member.joined", "join"),
        ("message", said(json!({ "left_chat_member": ada() })), "member.left", "leave"),
        ("message", said(json!({ "pinned_message": said(text.clone()) })), "notice.received", "other"),
        ("message", said(json!({ "migrate_from_chat_id": -5 })), "notice.received", "other"),
        ("channel_post", said(text.clone()), "message.received", "message"),
        ("edited_message", said(command), "message.edited", "edit"),
        ("edited_channel_post", said(text.clone()), "message.edited", "edit"),
        ("callback_query", press(said(text), "x"), "button.pressed", "button"),
        ("callback_query", press(json!({ "chat": chat, "date": 0 }), "x"), "button.pressed", "button"),
        ("chat_member", moved("left", status("member")), "member.joined", "join"),
        ("chat_member", moved("member", status("kicked")), "member.left", "leave"),
        ("chat_member", moved("member", restricted(true)), "member.updated", "other"),
        ("chat_member", moved("member", restricted(false)), "member.left", "leave"),
        ("my_chat_member", moved("left", status("administrator")), "member.joined", "install"),
        ("my_chat_member", moved("member", status("kicked")), "member.left", "removal"),
        ("my_chat_member", moved("member", status("administrator")), "member.updated", "other"),
        ("chat_join_request", happened(json!({})), "member.requested", "other"),
        ("message_reaction", reacted(json!([]), heart.clone()), "reaction.added", "reaction"),
        ("message_reaction", reacted(heart, json!([])), "reaction.removed", "reaction"),
        ("message_reaction_count", happened(json!({})), "reaction.counted", "reaction"),
        ("chat_boost", happened(json!({})), "update.chat_boost", "other"),
        ("not yet.invented", happened(json!({})), "update.not_yet_invented", "other"),
    ]
}

#[tokio::test]
async fn every_kind_has_its_name_and_the_visibility_of_its_chat() {
    let public = json!({ "username": "launch" });
    let channel = json!({ "id": -1_002, "type": "channel" });
    let chats = [
        (direct_chat(), "direct"),
        (json!({ "id": -5, "type": "group" }), "private"),
        (group(), "private"),
        (group().with(public.clone()), "external"),
        (channel.clone(), "private"),
        (channel.with(public), "external"),
        (group().with(json!({ "is_direct_messages": true })), "external"),
        (json!({ "id": i64::MIN, "type": "not_yet_invented" }), "unknown"),
    ];

    let cases = chats.iter().flat_map(|(chat, visibility)| {
        every_kind(chat).into_iter().map(move |(field, object, name, action)| {
            let meta = json!({
                "event_type": format!("telegram.{name}"),
                "chat_action": action,
                "visibility": visibility,
                "conversation_id": chat["id"].to_string(),
                "source_id": chat["id"].to_string(),
                "author_id": ADA.to_string(),
                "from_self": false,
            });
            (update(field, object.clone()), json!({ "event": object, "meta": meta }))
        })
    });
    assert_envelopes(cases).await;
}

#[tokio::test]
async fn every_name_is_in_the_catalog() {
    let server = Server::start().await;
    let catalog = server.admin.list("/v1/catalog?provider=telegram").await;

    for (_, _, name, _) in every_kind(&group()) {
        let listed = if name.starts_with("update.") { "update.*" } else { name };
        assert!(catalog.iter().any(|entry| entry["name"] == format!("telegram.{listed}")), "{name}");
    }
}

#[tokio::test]
async fn a_group_is_external_from_the_first_update_after_it_gains_a_username() {
    let said_in = |chat: Value, visibility: &str| {
        let meta = json!({ "conversation_id": GROUP.to_string(), "visibility": visibility });
        (update("message", message(json!({ "chat": chat, "text": "hi" }))), json!({ "meta": meta }))
    };
    let opened = group().with(json!({ "username": "launch" }));

    assert_envelopes([said_in(group(), "private"), said_in(opened, "external")]).await;
}

#[tokio::test]
async fn an_update_from_no_chat_has_no_chat_fields() {
    let inline_press =
        json!({ "id": "1", "from": ada(), "inline_message_id": "AgA", "data": "wakeline:yes" });
    let cases = [
        ("callback_query", inline_press, "telegram.button.pressed"),
        (
            "inline_query",
            json!({ "id": "1", "from": ada(), "chat_type": "group" }),
            "telegram.update.inline_query",
        ),
        ("poll_answer", json!({ "poll_id": "1", "voter_chat": group() }), "telegram.update.poll_answer"),
        ("message", json!({ "chat": "odd", "text": 7, "date": i64::MAX }), "telegram.message.received"),
    ];

    assert_envelopes(cases.map(|(field, object, name)| {
        (
            update(field, object),
            json!({ "meta": { "event_type": name, "conversation_id": null, "visibility": null } }),
        )
    }))
    .await;
}

#[tokio::test]
async fn what_borrows_a_chats_id_does_not_land_in_that_chat() {
    let business = message(json!({ "chat": direct_chat(), "business_connection_id": "Bc-1", "text": "hi" }));
    let guest = message(json!({ "guest_query_id": "77", "text": "hi" }));
    let inbox = message(json!({ "direct_messages_topic": { "topic_id": 5 }, "text": "hi" }));
    let ephemeral = message(json!({ "message_id": 0, "ephemeral_message_id": 3, "text": "hi" }));
    let deleted = json!({ "chat": direct_chat(), "business_connection_id": "Bc-1", "message_ids": [12] });
    let with_customer = format!("business:Bc-1:{ADA}");
    let cases = [
        ("business_message", business.clone(), with_customer.clone(), "external", "message"),
        ("edited_business_message", business.clone(), with_customer.clone(), "external", "edit"),
        ("deleted_business_messages", deleted, with_customer.clone(), "external", "deletion"),
        ("callback_query", press(business, "x"), with_customer, "external", "button"),
        ("guest_message", guest, "guest:77".into(), "external", "message"),
        ("message", inbox, format!("inbox:{GROUP}:5"), "external", "message"),
        ("message", ephemeral, format!("ephemeral:{GROUP}:{ADA}"), "private", "message"),
    ];

    assert_envelopes(cases.map(|(field, object, id, visibility, action)| {
        let meta = json!({ "conversation_id": id, "visibility": visibility, "chat_action": action });
        (update(field, object), json!({ "meta": meta }))
    }))
    .await;
}

#[tokio::test]
async fn the_bot_knows_when_it_is_addressed() {
    let marked =
        |text: &str, kind, offset, length| json!({ "text": text, "entities": entity(kind, offset, length) });
    let named = |user: Value| {
        let entity = json!({ "type": "text_mention", "offset": 0, "length": 4, "user": user });
        json!({ "text": "Wake", "entities": [entity] })
    };
    let answering = |original: Value| json!({ "text": "yes", "reply_to_message": message(original) });
    let forwarded = json!({ "forward_origin": { "type": "user" } });
    let rich = json!({ "blocks": [{ "text": ["hi ", { "type": "mention", "text": "@WakeBot" }] }] });
    let cases = [
        (marked("@WAKEBOT hi", "mention", 0, 8), true, "message"),
        (marked("👩‍🚀 é @wakebot", "mention", 8, 8), true, "message"),
        (marked("@wakebottle", "mention", 0, 11), false, "message"),
        (marked("@wakebot", "code", 0, 8), false, "message"),
        (marked("x@wakebot.example", "email", 0, 17), false, "message"),
        (marked("😀@wakebot", "mention", 1, 8), false, "message"),
        (marked("@wakebot", "mention", 4, u64::from(u32::MAX)), false, "message"),
        (
            json!({ "photo": [], "caption": "😀 @wakebot", "caption_entities": entity("mention", 3, 8) }),
            true,
            "message",
        ),
        (json!({ "rich_message": rich }), true, "message"),
        (named(bot()), true, "message"),
        (named(ada()), false, "message"),
        (marked("/go now", "bot_command", 0, 3), true, "command"),
        (marked("/go@WakeBot", "bot_command", 0, 11), true, "command"),
        (marked("/go@otherbot", "bot_command", 0, 12), false, "message"),
        (marked("try /go", "bot_command", 4, 3), false, "message"),
        (marked("/go", "bot_command", 0, 3).with(forwarded.clone()), false, "message"),
        (marked("/go@WakeBot", "bot_command", 0, 11).with(forwarded.clone()), false, "message"),
        (marked("@wakebot hi", "mention", 0, 8).with(forwarded.clone()), false, "message"),
        (named(bot()).with(forwarded), false, "message"),
        (answering(json!({ "from": bot(), "text": "ship?" })), true, "message"),
        (answering(json!({ "from": bot(), "forum_topic_created": {} })), false, "message"),
        (answering(json!({ "text": "ship?" })), false, "message"),
        (json!({ "text": "hi", "guest_query_id": "77" }), true, "message"),
    ];

    assert_envelopes(cases.map(|(fields, mentioned, action)| {
        (
            update("message", message(fields)),
            json!({ "meta": { "mentioned": mentioned, "chat_action": action } }),
        )
    }))
    .await;
}

#[tokio::test]
async fn words_are_at_text_wherever_telegram_put_them() {
    let captioned = message(json!({ "photo": [], "caption": "the plan" }));
    let rich = json!({ "blocks": [
        { "type": "paragraph", "text": ["Ship ", { "type": "bold", "text": "today" }] },
        { "type": "list", "items": [{ "blocks": [{ "type": "paragraph", "text": "tests" }] }] },
    ] });
    let saying = |text: &str| json!({ "event": { "text": text } });

    assert_envelopes([
        (update("message", captioned.clone()), saying("the plan")),
        (update("edited_channel_post", captioned), saying("the plan")),
        (update("message", message(json!({ "rich_message": rich }))), saying("Ship today\ntests")),
    ])
    .await;
}

#[tokio::test]
async fn the_author_is_whoever_acted() {
    let by = |field: &str, object: Value, author: i64, from_self: bool| {
        (
            update(field, object),
            json!({ "meta": { "author_id": author.to_string(), "from_self": from_self } }),
        )
    };
    let anonymous = json!({ "chat": group(), "actor_chat": group(), "new_reaction": [{ "emoji": "❤" }] });
    let for_business = json!({ "text": "hi", "business_connection_id": "b", "sender_business_bot": bot() });

    assert_envelopes([
        by("message", message(json!({ "text": "hi", "sender_chat": group() })), GROUP, false),
        by("message_reaction", anonymous, GROUP, false),
        by("callback_query", press(message(json!({ "from": bot() })), "x"), ADA, false),
        by("message", message(json!({ "from": bot(), "pinned_message": {} })), 8_000_000_001, true),
        by("business_message", message(for_business), ADA, true),
    ])
    .await;
}

#[tokio::test]
async fn swapping_a_reaction_is_two_events_and_an_edit_has_its_own_time() {
    let swap =
        json!({ "chat": group(), "old_reaction": [{ "emoji": "👎" }], "new_reaction": [{ "emoji": "👍" }] });
    let edit = message(json!({ "text": "hi", "edit_date": DATE + 60 }));

    let fixtures = [fixture(update("message_reaction", swap)), fixture(update("edited_message", edit))];
    let reports = run_fixtures("telegram", &fixtures).await;

    let swapped = &reports[0]["events"];
    swapped.assert_has(json!([
        { "meta": { "event_type": "telegram.reaction.removed" } },
        { "meta": { "event_type": "telegram.reaction.added" } },
    ]));
    assert_ne!(swapped[0]["dedupe_key"], swapped[1]["dedupe_key"]);
    assert_eq!(reports[1]["events"][0]["meta"]["occurred_at"].time().as_second(), DATE + 60);
}

#[tokio::test]
#[ignore = "needs WAKELINE_CORPUS"]
async fn recorded_updates_give_their_envelopes() {
    let recorded: Value = serde_json::from_slice(&fs::read(corpus("chat/telegram.json")).unwrap()).unwrap();
    let cases = [("mention", true), ("followUp", false)];
    let config = json!({ "config": { "bot_username": recorded["botName"] } });

    let fixtures = cases.map(|(name, _)| fixture(recorded[name].clone()).with(config.clone()));
    let reports = run_fixtures("telegram", &fixtures).await;

    for (report, (name, mentioned)) in reports.iter().zip(cases) {
        assert_eq!(report["events"][0]["event"], recorded[name]["message"]);
        report["events"].assert_has(json!([{ "meta": {
            "event_type": "telegram.message.received",
            "conversation_id": "7527593",
            "author_id": "7527593",
            "thread_id": null,
            "visibility": "direct",
            "chat_action": "message",
            "mentioned": mentioned,
            "from_self": false,
        } }]));
    }
}

#[tokio::test]
async fn a_bot_is_marked_but_not_a_person_who_writes_as_a_chat() {
    let stand_in = |username: &str| json!({ "id": 1_087_968_824, "is_bot": true, "username": username });
    let cases = [
        (json!({}), false),
        (json!({ "via_bot": stand_in("gif") }), false),
        (json!({ "from": stand_in("GroupAnonymousBot"), "sender_chat": group() }), false),
        (
            json!({ "from": stand_in("Channel_Bot"), "sender_chat": { "id": -1007, "type": "channel" } }),
            false,
        ),
        (json!({ "from": null, "sender_chat": group() }), false),
        (json!({ "from": stand_in("OtherBot") }), true),
        (json!({ "sender_business_bot": stand_in("OtherBot") }), true),
        (json!({ "from": bot() }), true),
    ];

    assert_envelopes(cases.map(|(fields, from_bot)| {
        let expected = json!({ "meta": { "from_bot": from_bot }, "hints": { "from_outsider": null } });
        (update("message", message(json!({ "text": "hi" })).with(fields)), expected)
    }))
    .await;
}

#[tokio::test]
async fn a_code_arrives_as_text_whether_it_is_typed_or_comes_from_a_deep_link() {
    let cases =
        [("K7QM-2XPD", Value::Null, "message"), ("/start K7QM-2XPD", entity("bot_command", 0, 6), "command")];

    assert_envelopes(cases.map(|(text, entities, action)| {
        let meta = json!({ "chat_action": action, "visibility": "direct", "author_id": ADA.to_string() });
        let message = message(json!({ "chat": direct_chat(), "text": text, "entities": entities }));
        (update("message", message), json!({ "event": { "text": text }, "meta": meta }))
    }))
    .await;
}

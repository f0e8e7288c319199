//! A group that becomes a supergroup, and so gets a new id.

use super::*;
use crate::chats::apps::{ChatApp, Kind, Provider};

const OLD_GROUP: i64 = -5;

fn in_old_group(fields: Value) -> Value {
    update("message", message(json!({ "chat": { "id": OLD_GROUP, "type": "group" } })).with(fields))
}

/// A reply to the old group. `getChat` answers so about the new one.
fn late_reply(status: u16, answer: Value) -> Value {
    let api = format!("https://api.telegram.org/bot{BOT_TOKEN}");
    let moved = json!({ "ok": false, "error_code": 400, "parameters": { "migrate_to_chat_id": GROUP } });
    fixture(in_old_group(json!({ "text": "hi" }))).with(json!({
        "reply": { "text": "the salaries" },
        "provider": [
            { "url": format!("{api}/sendMessage"), "status": 400, "body": moved },
            { "url": format!("{api}/getChat?chat_id={GROUP}"), "method": "GET", "status": status, "body": answer },
        ],
    }))
}

#[tokio::test]
async fn the_notice_in_the_new_chat_says_where_it_moved_from() {
    let chat = group().with(json!({ "username": "launch" }));
    let arrival = update("message", message(json!({ "chat": chat, "migrate_from_chat_id": OLD_GROUP })));
    let departure = in_old_group(json!({ "migrate_to_chat_id": GROUP }));

    let reports = run_fixtures("telegram", &[arrival, departure].map(fixture)).await;

    reports[0]["events"].assert_has(json!([{
        "meta": { "conversation_id": GROUP.to_string(), "visibility": "external" },
        "hints": { "moved_from": "-5" },
    }]));
    reports[1]["events"]
        .assert_has(json!([{ "meta": { "conversation_id": "-5" }, "hints": { "moved_from": null } }]));
}

#[tokio::test]
async fn a_reply_is_not_sent_on_but_tells_the_host_who_can_read_the_new_chat() {
    let found = |fields: Value| late_reply(200, json!({ "ok": true, "result": group().with(fields) }));
    let marked = json!({ "config": { "bot_username": "wakebot", "external_chats": [GROUP.to_string()] } });
    let (fixtures, visibilities): (Vec<_>, Vec<_>) = [
        (found(json!({})), "private"),
        (found(json!({ "username": "launch" })), "external"),
        (found(json!({ "linked_chat_id": -1007 })), "external"),
        (found(json!({})).with(marked), "external"),
        (found(json!({ "type": null })), "unknown"),
    ]
    .into_iter()
    .unzip();

    for (report, visibility) in run_fixtures("telegram", &fixtures).await.iter().zip(visibilities) {
        report.assert_has(json!({
            "hints": { "moved_to": { "conversation_id": GROUP.to_string(), "visibility": visibility } },
            "calls": [{ "body": { "chat_id": OLD_GROUP } }, { "method": "GET" }],
        }));
    }
}

#[tokio::test]
async fn a_reply_may_be_tried_again_if_the_new_chat_cannot_be_looked_up() {
    let failing = late_reply(502, json!("Bad Gateway")).with(json!({ "expect": { "error": {} } }));

    let reports = run_fixtures("telegram", &[failing]).await;

    assert_eq!(reports[0]["error"]["code"], "provider_unavailable");
}

#[tokio::test]
async fn a_message_follows_its_group_only_to_a_private_supergroup() {
    let server = Server::start().await;
    let app = ChatApp::connect(&server.admin, Provider::Telegram).await;
    let (opened, closed) = (app.chat("private"), app.chat("private"));
    let (public, private) = (app.migrate(&opened, "external"), app.migrate(&closed, "private"));
    app.announce_migration(&opened, &public).await;
    let sent = private.deed(Kind::Echo, "hello");
    app.answer_posts(&private, [sent.receipt()]);
    let send =
        |chat: &str| app.integration.act("send_message", json!({ "conversation_id": chat, "text": "hello" }));

    send(&opened.id).await.refused(422).code("provider_refused").saying(&public.id);
    let output = send(&closed.id).await.ok()["output"].take();

    output.assert_has(json!({ "conversation_id": private.id, "message_id": sent.thread.to_string() }));
    assert_eq!(Vec::from_iter(app.posts().into_iter().map(|post| post.chat)), [private.id]);
}

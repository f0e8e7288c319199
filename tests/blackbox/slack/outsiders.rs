//! Guests, people of other organisations, and bots.

use super::*;
use crate::chats::apps::{ChatApp, GUEST, OTHER_BOT, Provider};

const USERS: &str = "/users.list";
const MEMBERS: &str = "/conversations.members";

/// A fixture in which Slack gives these answers, and otherwise says that the chat is public.
fn answered(body: impl ToString, answers: &[Value]) -> Value {
    let answers = answers.iter().cloned().chain([answer(INFO, conversation(json!({})))]);
    fixture(body).with(json!({ "provider": provider(answers) }))
}

fn is(visibility: &str, hints: Value) -> Value {
    json!({ "meta": { "visibility": visibility }, "hints": hints })
}

fn page(members: Value, next_cursor: &str) -> Value {
    json!({ "ok": true, "members": members, "response_metadata": { "next_cursor": next_cursor } })
}

fn guest() -> Value {
    json!({ "id": "UGUEST", "is_restricted": true })
}

fn by_u1(kind: &str) -> String {
    callback(json!({ "type": kind, "user": "U1", "channel": "C1" })).to_string()
}

fn in_public(channel: &str) -> Value {
    callback_saying(false, message(channel, "channel"))
}

#[tokio::test]
async fn whatever_an_outsider_does_in_a_chat_is_external() {
    let of_enterprise = |id| json!({ "team_id": "TOTHER", "enterprise_user": { "enterprise_id": id } });
    let authors = [
        (profile(json!({})), Some(false)),
        (profile(of_enterprise(ENTERPRISE)), Some(false)),
        (profile(json!({ "is_restricted": true })), Some(true)),
        (profile(json!({ "is_ultra_restricted": true })), Some(true)),
        (profile(json!({ "is_stranger": true, "team_id": null })), Some(true)),
        (profile(json!({ "team_id": "TOTHER" })), Some(true)),
        (profile(of_enterprise("EOTHER")), Some(true)),
        (profile(json!({ "team_id": null })), None),
        (slack_error("user_not_found"), None),
    ];
    let deeds = [
        (callback(message("D1", "im")).to_string(), "direct"),
        (callback(message("C1", "group")).to_string(), "private"),
        (in_public("C1").to_string(), "public"),
        (by_u1("reaction_added"), "public"),
        (by_u1("member_joined_channel"), "public"),
        (command("C1"), "public"),
        (interaction(&press("C1", json!({}))), "public"),
    ];
    let mut cases = Vec::new();

    for (author, from_outsider) in authors {
        for (body, usual) in &deeds {
            let visibility =
                from_outsider.map_or("unknown", |is_outsider| if is_outsider { "external" } else { usual });
            let expected = is(visibility, json!({ "from_outsider": from_outsider, "shared": null }));
            cases.push((answered(body, &[answer(USER, author.clone())]), expected));
        }
    }

    assert_envelopes(cases).await;
}

#[tokio::test]
async fn a_guest_who_leaves_or_whose_message_is_deleted_is_not_taken_to_be_there() {
    let deletion = |channel: &str| {
        let previous = json!({ "subtype": "message_deleted", "previous_message": { "user": "U1" } });
        callback(mention(channel).with(previous).with(json!({ "type": "message" }))).to_string()
    };
    let cases = [
        (by_u1("member_left_channel"), is("public", json!({ "from_outsider": true }))),
        (deletion("C1"), is("public", json!({ "from_outsider": null }))),
        (deletion("D1"), is("external", json!({ "from_outsider": true }))),
    ];

    assert_envelopes(
        cases.map(|(body, expected)| (answered(body, &[answer(USER, profile(guest()))]), expected)),
    )
    .await;
}

#[tokio::test]
async fn an_app_without_the_scope_makes_nothing_public_and_the_log_names_the_scope() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let refusal = slack_error("missing_scope").with(json!({ "needed": "users:read" }));
    slack.api.on(USER, [Reply::ok(refusal), Reply::ok(profile(json!({})))]);

    assert!(!slack.is_public(in_public("C1")).await);
    assert!(slack.is_public(in_public("C1")).await);

    assert!(server.log().contains("add users:read to the app"), "{}", server.log());
}

#[tokio::test]
async fn a_chat_is_shared_if_slack_says_so_or_a_silent_guest_is_in_it() {
    let users = answer(USERS, page(json!([{ "id": "U1" }, guest()]), ""));
    let members = |ids: Value| answer(MEMBERS, page(ids, ""));
    let case = |answers: &[Value], visibility, shared: Option<bool>| {
        (
            answered(in_public("C1"), answers),
            is(visibility, json!({ "shared": shared, "from_outsider": false })),
        )
    };
    let second_page =
        answer(&format!("{MEMBERS}?channel=C1&limit=999&cursor=b%3D"), page(json!(["UGUEST"]), ""));
    let former_guest = answer(USERS, page(json!([guest().with(json!({ "deleted": true }))]), ""));
    let colleagues = [users.clone(), members(json!(["U1"]))];
    let with_colleagues = |info: Value| [&colleagues[..], &[answer(INFO, info)]].concat();

    assert_envelopes([
        (fixture(callback_saying(true, message("C1", "channel"))), is("external", json!({ "shared": true }))),
        case(&colleagues, "public", Some(false)),
        case(&[users.clone(), members(json!(["U1", "UGUEST"]))], "external", Some(true)),
        case(
            &[users.clone(), second_page, answer(MEMBERS, page(json!(["U1"]), "b="))],
            "external",
            Some(true),
        ),
        case(&[former_guest, members(json!(["UGUEST"]))], "public", Some(false)),
        case(
            &with_colleagues(conversation(json!({ "is_pending_ext_shared": true }))),
            "external",
            Some(true),
        ),
        // The payload's word alone may be a late retry's, so it cannot undo what the host has stored.
        case(&with_colleagues(slack_error("channel_not_found")), "public", None),
        case(&[users, answer(MEMBERS, slack_error("fetch_members_failed"))], "public", None),
        case(&[], "public", None),
    ])
    .await;
}

#[tokio::test]
async fn a_large_workspace_is_read_over_several_events_and_a_chat_again_when_someone_leaves() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    slack.chats_are(json!({}));
    let colleagues = (1..=5).map(|next| page(json!([{ "id": "U1" }]), &next.to_string()));
    slack.api.on(USERS, colleagues.chain([page(json!([guest()]), "")]).map(Reply::ok));
    slack.api.on(MEMBERS, [json!(["U1", "UGUEST"]), json!(["U1"])].map(|ids| Reply::ok(page(ids, ""))));

    // Each of these reads at least one page.
    for _ in 0..6 {
        slack.deliver(in_public("C1")).await;
    }

    assert!(!slack.is_public(in_public("C1")).await);
    let pages = slack.api.seen(USERS);
    assert_eq!((pages.len(), slack.api.seen(MEMBERS).len()), (6, 1));
    assert!(pages[5].path.ends_with("&cursor=5"), "{pages:?}");
    slack.deliver(by_u1("member_left_channel")).await;
    assert!(slack.is_public(in_public("C1")).await);
}

#[tokio::test]
async fn a_program_is_a_bot_however_slack_marks_it() {
    let cases = [
        (json!({}), json!({}), false),
        (json!({}), json!({ "is_bot": true }), true),
        (json!({ "bot_id": "B2" }), json!({}), true),
        (json!({ "user": null, "bot_id": "B2" }), json!({}), true),
        (json!({ "user": null, "subtype": "bot_message" }), json!({}), true),
        (json!({ "user": "USLACKBOT" }), json!({}), true),
        (json!({ "user": "UBOT" }), json!({}), true),
    ];

    assert_envelopes(cases.map(|(fields, user, from_bot)| {
        let fixture =
            answered(callback(message("C1", "channel").with(fields)), &[answer(USER, profile(user))]);
        (fixture, json!({ "meta": { "from_bot": from_bot, "visibility": "public" } }))
    }))
    .await;
}

#[tokio::test]
async fn readers_see_that_a_bot_wrote_and_do_not_see_what_a_guest_wrote() {
    let server = Server::start().await;
    let app = ChatApp::connect(&server.admin, Provider::Slack).await;
    let chat = app.chat("public");

    let from_bot = app.send(chat.message("Beep.").by(OTHER_BOT)).await;
    let from_guest = app.send(chat.message("Hello.").by(GUEST)).await;

    server.admin.event(&from_bot).await["meta"].assert_has(json!({ "from_bot": true, "from_self": false }));
    server.admin.get(format!("/v1/events/{from_guest}")).await.refused(404);
}

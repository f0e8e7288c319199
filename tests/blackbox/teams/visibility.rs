//! Who can read a chat, going by its roster.

use super::microsoft::*;
use crate::support::*;

fn is(visibility: &str) -> Value {
    json!({ "status": 200, "events": [{ "meta": { "visibility": visibility } }] })
}

fn roster(members: Value) -> Value {
    answer(CONVERSATIONS, 200, json!({ "members": members }))
}

#[tokio::test]
async fn a_chat_of_colleagues_is_direct_or_private_and_never_public() {
    let chat = |id, kind| json!({ "conversation": { "id": id, "conversationType": kind } });
    let channel = |kind| json!({ "channelData": { "channel": { "type": kind } } });
    let cases = [
        (chat("a:1", json!("personal")), "direct"),
        (chat("a:1", Value::Null), "direct"),
        (chat("19:pair@unq.gbl.spaces", json!("groupChat")), "private"),
        (chat(CHANNEL, Value::Null), "private"),
        (channel("standard"), "private"),
        (channel("private"), "private"),
        (channel("shared"), "external"),
    ];

    check(cases.map(|(fields, visibility)| (fixture(&message("1").with(fields), &[]), is(visibility)))).await;
}

#[tokio::test]
async fn one_member_from_outside_makes_any_kind_of_event_external() {
    let members = [
        (guest(), "external"),
        (json!({ "userRole": "Anonymous" }), "external"),
        (json!({ "tenantId": OTHER_TENANT }), "external"),
        (json!({ "userPrincipalName": "gus_example.org#EXT#@example.com" }), "external"),
        (json!({ "tenantId": null }), "unknown"),
        (json!({ "userRole": "not-invented" }), "unknown"),
        (json!({ "userRole": "owner", "tenantId": TENANT.to_uppercase() }), "private"),
        (json!({ "id": BOT, "tenantId": null, "userRole": null }), "private"),
    ];
    let by_member = members.map(|(member, visibility)| {
        (fixture(&message("1"), &[roster(json!([colleague(), colleague().with(member)]))]), is(visibility))
    });
    let by_kind = [
        message("1").with(json!({ "conversation": { "id": "a:1", "conversationType": "personal" } })),
        activity("messageDelete", json!({})),
        activity("messageReaction", json!({ "reactionsAdded": [{ "type": "like" }] })),
        activity("conversationUpdate", json!({ "membersAdded": [{ "id": "29:gus" }] })),
        activity("invoke", json!({ "name": "adaptiveCard/action" })),
    ];
    let by_kind = by_kind.map(|activity| (fixture(&activity, &[roster(json!([guest()]))]), is("external")));

    check(by_member.into_iter().chain(by_kind)).await;
}

#[tokio::test]
async fn every_page_of_a_roster_counts() {
    let first = answer(ROSTER, 200, json!({ "members": [colleague()], "continuationToken": "a+b/c=&d" }));
    let second = format!("{ROSTER}?pageSize=500&continuationToken=a%2Bb%2Fc%3D%26d");
    let then = |status, body| fixture(&message("1"), &[answer(&second, status, body), first.clone()]);

    check([
        (then(200, json!({ "members": [guest()] })), is("external")),
        (then(200, json!({ "members": [colleague()], "continuationToken": null })), is("private")),
        (then(200, json!({ "members": [], "continuationToken": "" })), is("private")),
        (then(500, json!({})), is("unknown")),
        (fixture(&message("1"), std::slice::from_ref(&first)), is("unknown")),
    ])
    .await;
}

#[tokio::test]
async fn a_chat_whose_roster_cannot_be_had_is_unknown() {
    let failures = [
        answer(CONVERSATIONS, 403, json!({ "error": { "code": "BotNotInConversationRoster" } })),
        answer(CONVERSATIONS, 429, json!({})),
        answer(CONVERSATIONS, 200, json!("<html>")),
        roster(json!([])),
        answer("/token", 401, json!({ "error": "invalid_client" })),
    ];

    check(failures.map(|failure| (fixture(&message("1"), &[failure]), is("unknown")))).await;
}

#[tokio::test]
async fn a_roster_that_never_comes_does_not_lose_the_message_and_is_asked_for_again() {
    let bot = Bot::start().await;
    bot.microsoft.on(ROSTER, [Reply::never(), Reply::ok(json!({ "members": [colleague()] }))]);

    for id in ["1", "2", "3"] {
        bot.deliver(&message(id)).await.ok();
    }

    assert_eq!(bot.count("accepted").await, 3);
    assert_eq!(bot.microsoft.seen(ROSTER).len(), 2);
}

#[tokio::test]
async fn a_channel_is_looked_up_afresh_once_someone_joins_it_or_its_team() {
    let bot = Bot::start().await;
    let look_ups_for_two_messages = async || {
        let before = bot.microsoft.seen(ROSTER).len();
        for _ in 0..2 {
            bot.deliver(&message(&unique("id"))).await.ok();
        }
        bot.microsoft.seen(ROSTER).len() - before
    };
    assert_eq!(look_ups_for_two_messages().await, 1);
    assert_eq!(look_ups_for_two_messages().await, 0);
    bot.microsoft.on(ROSTER, [Reply::ok(json!({ "members": [colleague(), guest()] }))]);

    for chat in [CHANNEL, "19:general@thread.tacv2"] {
        let joining = json!({ "conversation": { "id": chat }, "membersAdded": [{ "id": "29:gus" }] });
        bot.deliver(&activity("conversationUpdate", joining)).await.ok();

        assert_eq!(look_ups_for_two_messages().await, 1, "{chat}");
    }
}

#[tokio::test]
async fn a_chat_that_the_operator_marks_is_external_in_all_of_its_threads() {
    let config = config(STAND_IN).with(json!({ "external_chats": [CHANNEL] }));

    check([(fixture(&message("1"), &[]).with(json!({ "config": config })), is("external"))]).await;
}

//! Which chats are public, and what happens when that changes.

use super::*;

/// One of each kind of request that gives its chat's id and nothing more.
fn silent_requests(channel: &str) -> [String; 7] {
    let event = |event: Value| callback_saying(false, event).to_string();
    [
        event(mention(channel)),
        event(json!({ "type": "reaction_added", "item": { "channel": channel } })),
        event(json!({ "type": "member_joined_channel", "channel": channel, "channel_type": "C" })),
        event(json!({ "type": "pin_added", "channel_id": channel, "item": { "text": "salaries" } })),
        command(channel),
        interaction(&press(channel, json!({}))),
        interaction(&press(channel, json!({})).with(json!({ "type": "message_action" }))),
    ]
}

fn case(body: impl ToString, look_up: &Value, visibility: &str) -> (Value, Value) {
    (
        fixture(body).with(json!({ "provider": provider([look_up.clone()]) })),
        json!({ "meta": { "visibility": visibility } }),
    )
}

fn saying(flags: Value) -> Value {
    answer(INFO, conversation(flags))
}

fn failing() -> Value {
    answer(INFO, slack_error("channel_not_found"))
}

#[tokio::test]
async fn a_silent_payload_is_what_slack_says_and_unknown_if_it_will_not() {
    let look_ups = [
        (saying(json!({})), "public"),
        (saying(json!({ "is_shared": true, "is_org_shared": true })), "public"),
        (saying(json!({ "is_private": true })), "private"),
        (saying(json!({ "is_mpim": true })), "private"),
        (saying(json!({ "is_im": true })), "direct"),
        (saying(json!({ "is_ext_shared": true })), "external"),
        (saying(json!({ "is_private": true, "is_pending_ext_shared": true })), "external"),
        (saying(json!({ "is_private": null })), "unknown"),
        (failing(), "unknown"),
        (saying(json!({})).with(json!({ "status": 500 })), "unknown"),
        (answer(INFO, json!("<html>")), "unknown"),
        (answer("/unreachable", json!({})), "unknown"),
    ];

    assert_envelopes(
        look_ups.iter().flat_map(|(look_up, visibility)| {
            silent_requests("C2").map(|body| case(body, look_up, visibility))
        }),
    )
    .await;
}

#[tokio::test]
async fn a_payloads_own_word_holds_unless_slack_says_something_stricter() {
    let (public, shared) = (saying(json!({})), saying(json!({ "is_ext_shared": true })));

    assert_envelopes([
        case(callback(message("C1", "group")), &public, "private"),
        case(callback(message("C1", "mpim")), &failing(), "private"),
        case(callback(message("C1", "im")), &public, "direct"),
        case(callback(message("C1", "app_home")), &public, "direct"),
        case(command("D1"), &public, "direct"),
        case(callback_saying(true, message("C1", "channel")), &public, "external"),
        case(callback_saying(true, message("D1", "im")), &public, "external"),
        case(callback_saying(true, mention("C1")), &public, "external"),
        case(callback(message("C1", "channel")), &shared, "external"),
        case(callback(message("C1", "channel")), &failing(), "public"),
    ])
    .await;
}

#[tokio::test]
async fn a_chat_is_looked_up_only_when_needed_and_the_answer_is_remembered() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    slack.chats_are(json!({}));

    assert!(slack.is_public(callback_saying(false, message("C&1", "channel"))).await);
    assert!(!slack.is_public(callback_saying(false, message("C2", "group"))).await);
    assert!(!slack.is_public(command("C2")).await);
    assert_eq!(slack.look_ups(), 0);
    for body in silent_requests("C&1") {
        assert!(slack.is_public(body).await);
    }

    let [look_up] = &slack.api.seen(INFO)[..] else { panic!("{:#?}", slack.api.seen("/")) };
    assert_eq!([AUTH, USER].map(|method| slack.api.seen(method).len()), [1, 1]);
    assert_eq!(look_up.path, "/conversations.info?channel=C%261");
    assert_eq!(look_up.header("authorization"), format!("Bearer {BOT_TOKEN}"));
}

#[tokio::test]
async fn a_failed_look_up_loses_no_event_and_is_tried_again_unless_slack_asks_for_a_pause() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let public = Reply::ok(conversation(json!({})));
    let throttled = Reply::json(429, slack_error("ratelimited")).header("retry-after", "60");
    slack.api.on(
        INFO,
        [Reply::never(), Reply::ok(slack_error("missing_scope")), public.clone(), throttled, public],
    );

    for (channel, is_public) in [("C1", false), ("C1", false), ("C1", true), ("C2", false), ("C2", false)] {
        assert_eq!(slack.is_public(callback(mention(channel))).await, is_public);
    }

    assert_eq!(slack.look_ups(), 4);
    assert!(server.log().contains("missing_scope"), "{}", server.log());
}

#[tokio::test]
async fn a_chat_that_turns_private_or_external_is_so_at_once_for_every_later_event() {
    let server = Server::start().await;
    let converted = json!({ "subtype": "channel_convert_to_private" });
    let unchanged = json!({ "subtype": "message_changed", "message": {}, "previous_message": {} });

    for news in [
        callback_saying(false, message("C1", "group")),
        callback(message("C1", "group")),
        callback_saying(false, message("C1", "group").with(unchanged)),
        callback_saying(true, message("C1", "channel")),
        callback_saying(false, json!({ "type": "channel_shared", "channel": "C1" })),
        callback_saying(false, message("C1", "channel").with(converted.clone())),
        callback(message("C1", "channel").with(converted)),
    ] {
        // Slack's answers lag behind the news.
        let slack = Slack::connect(&server).await;
        slack.chats_are(json!({}));
        assert!(slack.is_public(command("C1")).await);

        slack.send(&news).await.ok();

        let late_retry = callback_saying(false, message("C1", "channel")).to_string();
        for body in silent_requests("C1").into_iter().chain([late_retry]) {
            slack.deliver(body).await;
        }
        assert_eq!(slack.integration.events().await.len(), 1, "{news}");
        assert!(slack.is_public(command("C2")).await);
    }
}

#[tokio::test]
async fn an_invitation_to_share_has_the_chat_looked_up_again() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    slack.chats_are(json!({}));
    assert!(slack.is_public(command("C1")).await);

    slack.chats_are(json!({ "is_pending_ext_shared": true }));
    slack
        .deliver(callback(json!({ "type": "shared_channel_invite_accepted", "channel": { "id": "C1" } })))
        .await;

    assert!(!slack.is_public(command("C1")).await);
    assert!(!slack.is_public(callback_saying(false, message("C1", "channel"))).await);
}

#[tokio::test]
async fn a_chat_is_public_again_only_once_slack_confirms_it() {
    let server = Server::start().await;
    let public_message = || callback_saying(false, message("C1", "channel"));
    let converted = message("C1", "channel").with(json!({ "subtype": "channel_convert_to_public" }));
    let unshared = json!({ "type": "channel_unshared", "channel": "C1", "is_ext_shared": false });

    for (before, news) in [
        (callback_saying(false, message("C1", "group")), converted),
        (callback_saying(true, message("C1", "channel")), unshared),
    ] {
        let slack = Slack::connect(&server).await;
        slack.api.on("/users.list", [Reply::ok(json!({ "ok": true, "members": [] }))]);
        slack.deliver(before).await;

        slack.api.on(INFO, [Reply::json(500, Value::Null)]);
        assert!(!slack.is_public(callback_saying(false, news.clone())).await);
        assert!(!slack.is_public(public_message()).await);

        slack.chats_are(json!({}));
        if news["type"] == "channel_unshared" {
            // Without more news, a failed search for outsiders is not repeated for half a minute.
            slack.deliver(callback_saying(false, news)).await;
        }
        assert!(slack.is_public(public_message()).await);
        assert!(slack.is_public(command("C1")).await);
    }
}

#[tokio::test]
async fn nobody_can_read_stream_or_wait_on_what_is_not_public() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let (person, agent) = (server.admin.person("ada").await, server.admin.agent("scout").await);
    server.admin.grant(&slack.integration.id, &agent, json!({})).await;
    let mut readers = Vec::new();
    for reader in [&server.admin, &person, &agent] {
        readers.push((
            reader,
            reader.wait_for("slack.*").await,
            reader.get("/v1/events/stream").stream().await,
        ));
    }

    let mut hidden = Vec::new();
    for body in [
        callback(message("C1", "group")).to_string(),
        callback(message("D1", "im")).to_string(),
        callback_saying(true, message("C2", "channel")).to_string(),
        command("C3"),
        interaction(&json!({ "type": "view_submission", "view": { "private_metadata": "salaries" } })),
    ] {
        hidden.push(slack.deliver(body).await);
    }
    let lunch = message("C4", "channel").with(json!({ "text": "lunch" }));
    let public = slack.deliver(callback_saying(false, lunch)).await;

    for (reader, wait, mut stream) in readers {
        wait.assert_takes(&public).await;
        reader.wait(json!({ "event_type": "slack.*", "lookback": "1h" })).await.assert_takes(&public).await;
        assert_eq!(stream.envelope().await.id(), public);
        assert_eq!(ids(&reader.list("/v1/events").await), [&public]);
        for id in &hidden {
            reader.get(format!("/v1/events/{id}")).await.refused(404);
        }
    }
    assert_eq!(slack.outcomes().await, ["accepted"; 6]);
    let records = format!("{}{}", json!(slack.integration.deliveries().await), server.log());
    assert!(!records.contains("salaries"), "{records}");
}

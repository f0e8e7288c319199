//! One mention, which Slack sends twice.

use super::*;

/// The `message` and the `app_mention` of one mention.
fn twins(channel: &str, channel_type: &str, wrapper: &Value) -> [Value; 2] {
    let mention = mention(channel);
    let message = mention.clone().with(json!({ "type": "message", "channel_type": channel_type }));
    [message, mention].map(|event| callback(event).with(wrapper.clone()))
}

#[tokio::test]
async fn one_mention_is_one_event_in_either_order_and_at_once() {
    let server = Server::start().await;

    for (channel_type, is_private) in [("channel", false), ("group", true)] {
        let slack = Slack::connect(&server).await;
        slack.chats_are(json!({ "is_private": is_private }));
        for order in ["message first", "mention first", "at once", "at once", "at once"] {
            let [message, mention] = twins(&unique("C"), channel_type, &json!({}));
            let (first, second) = match order {
                "message first" => (slack.deliver(message).await, slack.deliver(mention).await),
                "mention first" => (slack.deliver(mention).await, slack.deliver(message).await),
                _ => tokio::join!(slack.deliver(message), slack.deliver(mention)),
            };
            assert_eq!(first, second, "{order}");
        }

        assert_eq!(slack.outcomes().await, ["accepted", "duplicate"].repeat(5));
        let readable = json!({ "meta": { "visibility": "public", "mentioned": true } });
        json!(slack.integration.events().await)
            .assert_has(json!(vec![readable; if is_private { 0 } else { 5 }]));
    }
}

#[tokio::test]
async fn either_twin_alone_gives_the_same_chat_fields() {
    let mut cases = Vec::new();
    for (channel_type, flags, visibility) in [
        ("channel", json!({}), "public"),
        ("group", json!({ "is_private": true }), "private"),
        ("mpim", json!({ "is_mpim": true }), "private"),
        ("channel", json!({ "is_ext_shared": true }), "external"),
        ("group", json!({ "is_private": true, "is_ext_shared": true }), "external"),
    ] {
        for wrapper in [json!({}), json!({ "is_ext_shared_channel": visibility == "external" })] {
            for twin in twins("C1", channel_type, &wrapper) {
                let meta =
                    json!({ "visibility": visibility, "mentioned": true, "thread_id": twin["event"]["ts"] });
                let provider = json!({ "provider": provider([answer(INFO, conversation(flags.clone()))]) });
                cases.push((fixture(twin).with(provider), json!({ "meta": meta })));
            }
        }
    }

    assert_envelopes(cases).await;
}

#[tokio::test]
async fn messages_of_the_same_instant_in_two_chats_are_two_events() {
    let server = Server::start().await;
    let slack = Slack::connect(&server).await;
    let here = message("D1", "im");
    let there = here.clone().with(json!({ "channel": "D2" }));

    assert_ne!(slack.deliver(callback(here)).await, slack.deliver(callback(there)).await);
}

#[tokio::test]
async fn a_mention_is_any_app_mention_or_the_assistants_own_id_in_someones_words() {
    let block =
        |element: Value| json!({ "text": "", "blocks": [{ "type": "context", "elements": [element] }] });
    let cases = [
        (json!({ "text": "<@U2> and <@UBOT>" }), true),
        (json!({ "text": "<@UBOT|wakeline> hi" }), true),
        (block(json!({ "type": "user", "user_id": "UBOT" })), true),
        (block(json!({ "type": "mrkdwn", "text": "<@UBOT>" })), true),
        (block(json!({ "type": "plain_text", "text": "<@UBOT>" })), false),
        (json!({ "text": "<@UBOT2> UBOT &lt;@UBOT&gt; <!channel> <@UBOT" }), false),
        (json!({ "type": "app_mention", "subtype": "document_mention", "text": "" }), true),
        (json!({ "subtype": "channel_join", "text": "<@UBOT> has joined the channel" }), false),
    ];

    assert_envelopes(cases.map(|(fields, mentioned)| {
        (
            fixture(callback(message("C1", "channel").with(fields))),
            json!({ "meta": { "mentioned": mentioned } }),
        )
    }))
    .await;
}

#[tokio::test]
async fn the_assistants_id_comes_from_the_setting_the_payload_or_slack() {
    let case = |setting: Value, authorizations: Value, known_as: &str, mentioned: bool| {
        let body = callback(message("D1", "im")).with(json!({ "authorizations": authorizations }));
        let fixture = fixture(body).with(json!({
            "config": setting.with(json!({ "api_base": FIXTURE_API })),
            "provider": [answer(AUTH, identity(json!({ "user_id": known_as })))],
        }));
        (fixture, json!({ "meta": { "mentioned": mentioned } }))
    };

    assert_envelopes([
        case(json!({ "bot_user_id": " <@ubot>\n" }), json!([]), "U9", true),
        case(json!({}), json!([{ "user_id": "UBOT", "is_bot": true }]), "U9", true),
        case(json!({}), json!([{ "user_id": "UBOT", "is_bot": false }]), "U9", false),
        case(json!({}), json!([]), "UBOT", true),
    ])
    .await;
}

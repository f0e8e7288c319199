//! Which of a chat's events start a routine.

use aws_lc_rs::hmac;
use jiff::Timestamp;

use super::*;

#[tokio::test]
async fn only_a_public_chat_starts_a_routine_that_does_not_name_it_or_shows_a_condition_error() {
    let (_server, team) = Server::with_team().await;
    let rogue = team.admin.integrate_rogue(json!({ "chat": true })).await;
    team.admin.grant(&rogue.id, &team.agent, json!({})).await;
    for condition in
        ["meta.conversation_id in ['direct', 'external', 'unknown', 'public']", "event.missing > 0", "true"]
    {
        team.routine(json!({ "event": { "event_type": "rogue.*", "condition": condition } })).await;
    }

    rogue.poke().await.event_id();
    for chat in ["private", "direct", "external", "unknown"] {
        rogue.poke().header("x-chat", chat).await.event_id();
    }
    let public = rogue.poke().header("x-chat", "public").await.event_id();

    eventually("three runs", async || (team.runs().await.items().len() >= 3).then_some(())).await;
    assert_runs_for(&team, &[&public, &public, &public]).await;
    assert_eq!(team.admin.list("/v1/events?event_type=run.*").await.len(), 1);
}

#[tokio::test]
async fn the_assistants_own_message_starts_only_a_routine_that_mentions_from_self() {
    let (server, api) = (Server::start().await, Mock::start().await);
    let flags =
        json!({ "is_channel": true, "is_private": false, "is_shared": false, "is_ext_shared": false });
    api.on("/conversations.info", [Reply::ok(json!({ "ok": true, "channel": flags }))]);
    for (path, body) in crate::slack::workspace_answers() {
        api.on(path, [Reply::ok(body)]);
    }
    let secrets = json!({ "signing_secret": "secret", "bot_token": "xoxb-token" });
    let slack =
        server.admin.integrate("slack", secrets, json!({ "bot_user_id": "UBOT", "api_base": api.url })).await;
    let say = async |user: &str| {
        let message = json!({
            "type": "message", "channel": "C1", "channel_type": "channel", "user": user, "text": "Hello.",
            "ts": unique("1"), "from_self_test": 1,
        });
        let body = json!({
            "type": "event_callback", "event_id": unique("Ev"), "is_ext_shared_channel": false,
            "event": message,
        })
        .to_string();
        let time = Timestamp::now().as_second().to_string();
        let signature =
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"secret"), format!("v0:{time}:{body}").as_bytes());
        let call = slack.ingest().header("x-slack-request-timestamp", &time);
        call.header("x-slack-signature", &format!("v0={}", hex::encode(signature)))
            .body(body)
            .await
            .event_id()
    };

    for (filter, takes_own) in [
        (json!({}), false),
        (json!({ "condition": "event.text == 'Hello.'" }), false),
        (json!({ "condition": "event.text != 'from_self'" }), false),
        (json!({ "condition": "!has(event.from_self) // meta.from_self" }), false),
        (json!({ "match": { "from_self_test": 1 } }), false),
        (json!({ "condition": "meta['from_self']" }), true),
        (json!({ "condition": "meta.from_self" }), true),
        (json!({ "match": { "meta.from_self": true } }), true),
    ] {
        let team = Team::new(&server.admin).await;
        server.admin.grant(&slack.id, &team.agent, json!({})).await;
        team.routine(json!({ "event": filter.with(json!({ "event_type": "slack.event" })) })).await;

        let (unwanted, wanted) = if takes_own { ("UADA", "UBOT") } else { ("UBOT", "UADA") };
        say(unwanted).await;

        assert_runs_for(&team, &[&say(wanted).await]).await;
    }
}

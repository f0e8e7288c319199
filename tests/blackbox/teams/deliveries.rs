//! What a real server does with an activity: it keeps it once, and shows it to nobody.

use futures_util::future::join_all;

use super::microsoft::*;
use crate::support::*;

#[tokio::test]
async fn activities_that_share_an_id_are_each_kept_once() {
    let bot = Bot::start().await;
    let later = |fields: Value| fields.with(json!({ "timestamp": "2026-03-04T06:00:00Z" }));
    let like = json!({ "reactionsAdded": [{ "type": "like" }] });
    let activities = [
        message("1700"),
        message("1700").with(json!({ "conversation": { "id": "a:1" } })),
        activity("messageReaction", like.clone()),
        activity("messageReaction", json!({ "reactionsAdded": [{ "type": "heart" }] })),
        activity("messageReaction", json!({ "reactionsRemoved": [{ "type": "like" }] })),
        activity("messageReaction", later(like.clone())),
        activity("messageReaction", like.with(json!({ "from": { "id": "29:grace" } }))),
        activity("messageUpdate", json!({ "text": "second" })),
        activity("messageUpdate", json!({ "text": "third" })),
        activity("messageUpdate", later(json!({ "text": "second" }))),
        activity("messageDelete", json!({})),
        activity("conversationUpdate", json!({ "membersAdded": [{ "id": "29:grace" }] })),
        activity("conversationUpdate", json!({ "membersAdded": [{ "id": "29:alan" }] })),
        activity("installationUpdate", json!({ "action": "add" })),
        activity("typing", json!({ "id": null })),
        activity("typing", later(json!({ "id": null }))),
    ];

    // A slow answer brings the second delivery while the first is still under way.
    for activity in &activities {
        for answer in join_all([activity; 2].map(|it| bot.deliver(it).into_future())).await {
            answer.ok();
        }
    }
    bot.deliver(&later(message("1700"))).await.ok();

    assert_eq!(bot.count("accepted").await, activities.len());
    assert_eq!(bot.count("duplicate").await, activities.len() + 1);
}

#[tokio::test]
async fn an_invoke_gets_its_result_every_time_that_it_comes() {
    let bot = Bot::start().await;
    let shown = json!({
        "statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": "Received.",
    });
    let invokes = [
        ("adaptiveCard/action", shown),
        ("application/search", json!({ "statusCode": 200, "value": { "results": [] } })),
        ("task/fetch", json!({ "task": { "type": "message" } })),
        ("composeExtension/query", json!({ "composeExtension": { "type": "result", "attachments": [] } })),
        ("task/submit", Value::Null),
        ("not/invented", Value::Null),
    ];

    for (name, result) in &invokes {
        for _ in 0..2 {
            bot.deliver(&activity("invoke", json!({ "name": name }))).await.ok().assert_has(result.clone());
        }
    }

    assert_eq!([bot.count("accepted").await, bot.count("duplicate").await], [invokes.len(); 2]);
}

#[tokio::test]
async fn another_tenants_activity_is_ignored_and_nothing_is_looked_up() {
    let bot = Bot::start().await;

    for fields in [
        json!({ "channelData": { "tenant": { "id": OTHER_TENANT } } }),
        json!({ "channelData": null, "conversation": { "id": "a:1", "tenantId": OTHER_TENANT } }),
    ] {
        bot.deliver(&message("1").with(fields)).await.ok();
    }

    assert_eq!(bot.count("ignored").await, 2);
    bot.integration.deliveries().await[0]["reason"].assert_says("`tenant_id`");
    assert!(bot.microsoft.seen(CONVERSATIONS).is_empty());
}

#[tokio::test]
async fn nobody_can_read_stream_or_wait_on_an_event_of_any_visibility() {
    let bot = Bot::start().await;
    let (admin, integration) = (&bot.server.admin, &bot.integration);
    let agent = admin.agent("watcher").await;
    admin.grant(&integration.id, &agent, json!({})).await;
    let start = admin.cursor().await;
    let mut stream = admin.get("/v1/events/stream").stream().await;
    bot.microsoft.on(&format!("{CONVERSATIONS}guests"), [Reply::ok(json!({ "members": [guest()] }))]);
    bot.microsoft.on(&format!("{CONVERSATIONS}hidden"), [Reply::json(403, json!({}))]);
    let filter = json!({ "event_type": "microsoft_teams.*", "integration_id": integration.id });

    for reader in [admin, &agent] {
        for chat in [json!(CHANNEL), json!("a:1"), json!("guests"), json!("hidden"), Value::Null] {
            let activity = message(&unique("id")).with(json!({ "conversation": { "id": chat } }));
            assert!(
                !reader.takes(filter.clone(), async { bot.deliver(&activity).await.ok() }).await,
                "{chat}"
            );
            assert_eq!(stream.envelope().await["meta"]["event_type"], "signal.settled");
        }
        let from_the_start =
            json!({ "any_of": [filter, { "event_type": "signal.settled" }], "after": start });
        assert_eq!(reader.wait(from_the_start).await.matched().await["branch"], 1);
        assert!(reader.list("/v1/events?event_type=microsoft_teams.*").await.is_empty());
    }

    assert_eq!(bot.count("accepted").await, 10);
    for delivery in integration.deliveries().await {
        assert_eq!(delivery["event_ids"], json!([]));
        let replay =
            admin.post(format!("/v1/deliveries/{}/replay", delivery.id()), json!({ "dry_run": true })).await;
        assert!(!format!("{delivery}{}", replay.body).contains(WORDS), "{replay}");
    }
    assert!(!bot.server.log().contains(WORDS));
}

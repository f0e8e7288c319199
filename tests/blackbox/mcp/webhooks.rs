use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::Timestamp;

use super::*;

const SUBSCRIBE: &str = "events/subscribe";
const UNSUBSCRIBE: &str = "events/unsubscribe";

fn secret_of(bytes: usize) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(vec![7; bytes]))
}

fn with_secret(mut params: Value, secret: &str) -> Value {
    params["delivery"]["secret"] = secret.into();
    params
}

#[tokio::test]
async fn after_a_challenge_each_event_comes_signed_and_in_order() {
    let (server, receiver) = with_receiver().await;
    let params = subscription("signal.go", &receiver.url)
        .with(json!({ "arguments": { "match": { "event.ok": true } } }));

    let made = server.admin.mcp().result(SUBSCRIBE, params).await;

    made.assert_has(json!({ "cursor": server.admin.cursor().await, "truncated": false }));
    assert!(receiver.challenges()[0].header("webhook-id").starts_with("msg_verification_"));
    let mut sent = Vec::new();
    for ok in [true, false, true] {
        sent.push(server.admin.signal("go", json!({ "ok": ok })).await);
    }
    let messages = receiver.until_messages(2).await;
    for (message, event) in messages.iter().zip([&sent[0], &sent[2]]) {
        let cursor = &event["meta"]["cursor"];
        message.json().assert_has(
            json!({ "eventId": event.id(), "name": "signal.go", "data": event, "cursor": cursor }),
        );
        let id = message.header("webhook-id");
        assert!(id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !id.contains(&event.id()[5..]));
    }
    assert_ne!(messages[0].header("webhook-id"), messages[1].header("webhook-id"));
    for message in receiver.mock.seen("/") {
        assert_eq!(message.header("webhook-signature"), message.signature_with(SECRET));
        assert_eq!(
            (message.header("x-mcp-subscription-id"), message.header("content-type")),
            (made.id(), "application/json")
        );
        assert!(message.header("host").starts_with("localhost:"));
    }
    let shown = server.admin.get(format!("/v1/subscriptions/{}", made.id())).await;
    assert!(!(shown.body + &server.log()).contains(&SECRET[6..]));
}

#[tokio::test]
async fn its_identity_is_the_principal_the_address_the_name_and_the_arguments() {
    let (mut server, receiver) = with_receiver().await;
    let id = async |client: &Client, change: Value| {
        let arguments = json!({ "arguments": { "source_id": "a", "match": { "event.x": 1, "event.y": 2 } } });
        let params = subscription("signal.go", &receiver.url).with(arguments).with(change);
        client.mcp().result(SUBSCRIBE, params).await.id().to_owned()
    };
    let first = id(&server.admin, json!({})).await;
    server.crash_and_restart().await;

    let reordered = json!({
        "id": "sub_mine", "arguments": { "match": { "event.y": 2, "event.x": 1 }, "source_id": "a" },
    });
    assert_eq!(id(&server.admin, reordered).await, first);
    assert_ne!(id(&server.admin, json!({ "name": "signal.stop" })).await, first);
    assert_ne!(id(&server.admin, json!({ "arguments": {} })).await, first);
    assert_eq!(receiver.challenges().len(), 1);

    let other = server.admin.person("ada").await;
    assert_ne!(id(&other, json!({})).await, first);
    let elsewhere = subscription("signal.go", &format!("{}/2", receiver.url))["delivery"].take();
    assert_ne!(id(&server.admin, json!({ "delivery": elsewhere })).await, first);
    assert_eq!(receiver.challenges().len(), 3);
    other.delete(format!("/v1/subscriptions/{first}")).await.refused(404);
    assert_eq!(other.list("/v1/subscriptions").await.len(), 1);
}

#[tokio::test]
async fn only_https_a_good_secret_and_a_key_will_do() {
    let (server, receiver) = with_receiver().await;
    let (mcp, good) = (server.admin.mcp(), subscription("signal.go", &receiver.url));

    mcp.error(SUBSCRIBE, subscription("signal.go", &receiver.url.replace("https", "http")), INVALID_PARAMS)
        .await;
    for secret in [&secret_of(23), &secret_of(65), &SECRET[6..], &format!("whsec_{SECRET}"), "whsec_!", ""] {
        mcp.error(SUBSCRIBE, with_secret(good.clone(), secret), INVALID_PARAMS).await;
    }
    let by_mail = good.clone().with(json!({ "delivery": { "mode": "email" } }));
    mcp.error(SUBSCRIBE, by_mail, -32026).await["data"]
        .assert_has(json!({ "feature": "deliveryMode", "value": "email" }));
    Team::new(&server.admin).await.start().await.token.mcp().error(SUBSCRIBE, good.clone(), -32026).await;
    assert!(receiver.mock.seen("/").is_empty());
    mcp.result(SUBSCRIBE, with_secret(good, &secret_of(64))).await;
}

#[tokio::test]
async fn a_private_address_is_refused_when_subscribing_and_again_when_sending() {
    let (mut server, receiver) = with_receiver().await;
    let mcp = server.admin.mcp();
    let path = format!(
        "/v1/subscriptions/{}",
        mcp.result(SUBSCRIBE, subscription("signal.go", &receiver.url)).await.id()
    );
    server.setup.env.remove("WAKELINE_ALLOW_PRIVATE_TARGETS");
    server.crash_and_restart().await;

    for url in [format!("{}/2", receiver.url), receiver.url.replace("localhost", "127.0.0.1")] {
        mcp.error(SUBSCRIBE, subscription("signal.go", &url), INVALID_PARAMS).await["message"]
            .assert_says("not a public");
    }
    server.admin.signal("go", json!({})).await;

    server.admin.until(path, "last_error", "connection_refused").await;
    assert_eq!(receiver.mock.seen("/").len(), 1);
}

#[tokio::test]
async fn an_address_that_fails_its_challenge_gets_nothing_and_gives_nothing_away() {
    let (server, receiver) = with_receiver().await;
    let reason = async |url: &str| {
        let error = server.admin.mcp().error(SUBSCRIBE, subscription("signal.go", url), -32027).await;
        assert!(!error.to_string().contains("inner"));
        error["data"]["reason"].clone()
    };
    let inner = json!({ "challenge": "inner" });
    for (reply, expected) in [
        (Reply::ok(inner.clone()), "challenge_failed"),
        (Reply::json(403, inner.clone()), "http_4xx"),
        (Reply::json(307, inner.clone()).header("location", "/other"), "http_4xx"),
        (Reply::json(500, inner), "http_5xx"),
        (Reply::never(), "timeout"),
    ] {
        receiver.mock.on("/hook", [reply]);
        assert_eq!(reason(&receiver.url).await, expected);
    }
    let untrusted = Authority::new().receiver().await;
    assert_eq!(reason(&untrusted.url).await, "tls_error");

    assert!(
        server.admin.list("/v1/subscriptions").await.is_empty() && receiver.mock.seen("/other").is_empty()
    );
    let nonces: std::collections::HashSet<_> =
        receiver.challenges().into_iter().map(|seen| seen.body).collect();
    assert_eq!(nonces.len(), 5);
}

#[tokio::test]
async fn a_lifetime_is_clamped_and_never_refused() {
    let (server, receiver) = with_receiver().await;
    for (ttl, seconds) in [
        (json!({}), 3600),
        (json!({ "ttlMs": 90_000 }), 90),
        (json!({ "ttlMs": null }), 86_400),
        (json!({ "ttlMs": 1e30 }), 86_400),
        (json!({ "ttlMs": -5 }), 1),
    ] {
        let (lifetime, before) = (Duration::from_secs(seconds), Timestamp::now() - Duration::from_millis(1));
        let made =
            server.admin.mcp().result(SUBSCRIBE, subscription("signal.go", &receiver.url).with(ttl)).await;
        assert!(
            (before + lifetime..=Timestamp::now() + lifetime).contains(&made["refreshBefore"].time()),
            "{made}"
        );
    }
    eventually("it to lapse", async || server.admin.list("/v1/subscriptions").await.is_empty().then_some(()))
        .await;
}

#[tokio::test]
async fn a_failure_is_retried_under_the_same_id_and_holds_back_what_follows_even_through_a_crash() {
    let (mut server, receiver) = with_receiver().await;
    let (mcp, params) = (server.admin.mcp(), subscription("signal.go", &receiver.url));
    let made = mcp.result(SUBSCRIBE, params.clone()).await;
    receiver.mock.on(
        "/hook",
        [Reply::json(302, json!("inner")).header("location", "/other"), Reply::json(503, json!("inner"))],
    );
    let [first, second] =
        [server.admin.signal("go", json!({})).await, server.admin.signal("go", json!({})).await];

    let tries = receiver.until_messages(2).await;
    assert_eq!(tries[0].header("webhook-id"), tries[1].header("webhook-id"));
    assert_ne!(tries[0].header("webhook-timestamp"), tries[1].header("webhook-timestamp"));
    assert_eq!(tries[1].header("webhook-signature"), tries[1].signature_with(SECRET));
    server.admin.until(format!("/v1/subscriptions/{}", made.id()), "last_error", "http_5xx").await;
    let refreshed = mcp.result(SUBSCRIBE, params.with(json!({ "cursor": second["meta"]["cursor"] }))).await;
    let status = json!({ "active": true, "lastDeliveryAt": null, "lastError": "http_5xx" });
    refreshed.assert_has(json!({ "cursor": made["cursor"], "deliveryStatus": status }));

    server.kill().await;
    receiver.mock.on("/hook", [Reply::echo()]);
    server.start_again().await;

    let is_second = |seen: &Seen| seen.json()["eventId"] == second.id();
    let all =
        eventually("the second", async || Some(receiver.messages()).filter(|all| all.iter().any(is_second)))
            .await;
    let resent = &all[all.len() - 2];
    assert_eq!(
        (resent.json()["eventId"].text(), resent.header("webhook-id")),
        (first.id(), tries[0].header("webhook-id"))
    );
    assert!(receiver.mock.seen("/other").is_empty());
}

#[tokio::test]
async fn gone_and_too_large_are_not_retried_and_a_large_event_is_abridged() {
    let (server, receiver) = with_receiver().await;
    server.admin.mcp().result(SUBSCRIBE, subscription("signal.go", &receiver.url)).await;
    receiver.mock.on("/hook", [410, 413, 204].map(|status| Reply::json(status, Value::Null)));

    let mut sent = Vec::new();
    for _ in 0..3 {
        sent.push(server.admin.signal("go", json!({ "log": "x".repeat(500 * KIB) })).await);
    }

    assert_eq!(receiver.until_event_ids(3).await, ids(&sent));
    let large = &receiver.messages()[2];
    assert!(large.body.len() <= 256 * KIB);
    assert_eq!(large.json()["_meta"]["wakeline/abridged"], true);
}

#[tokio::test]
async fn a_new_secret_signs_beside_the_old_one() {
    let (server, receiver) = with_receiver().await;
    let (params, new) = (subscription("signal.go", &receiver.url), secret_of(32));
    for secret in [SECRET, &new, &new] {
        server.admin.mcp().result(SUBSCRIBE, with_secret(params.clone(), secret)).await;
    }

    server.admin.signal("go", json!({})).await;

    let message = &receiver.until_messages(1).await[0];
    assert_eq!(
        message.header("webhook-signature"),
        [&new, SECRET].map(|it| message.signature_with(it)).join(" ")
    );
}

#[tokio::test]
async fn unsubscribing_ends_it_and_a_new_one_replays_from_its_cursor() {
    let (server, receiver) = with_receiver().await;
    let (mcp, params) = (server.admin.mcp(), subscription("signal.go", &receiver.url));
    let leave = json!({ "name": "signal.go", "delivery": { "url": receiver.url } });
    mcp.result(SUBSCRIBE, params.clone()).await;

    let error = server.admin.person("ada").await.mcp().error(UNSUBSCRIBE, leave.clone(), NOT_FOUND).await;
    assert_eq!(error["data"]["kind"], "subscription");
    assert_eq!(mcp.result(UNSUBSCRIBE, leave.clone()).await, json!({ "resultType": "complete" }));
    mcp.error(UNSUBSCRIBE, leave, NOT_FOUND).await;
    let [missed, wanted] =
        [server.admin.signal("go", json!({})).await, server.admin.signal("go", json!({})).await];
    mcp.result(SUBSCRIBE, params.with(json!({ "cursor": missed["meta"]["cursor"] }))).await;

    assert_eq!(receiver.until_event_ids(1).await, [wanted.id()]);
}

#[tokio::test]
async fn losing_the_grant_or_the_key_terminates_it() {
    let (server, receiver) = with_receiver().await;
    let (team, github) = (Team::new(&server.admin).await, GitHub::connect(&server.admin).await);
    let grant = team.admin.grant(&github.id, &team.agent, json!({})).await;
    let losses = [
        ("github.push", format!("/v1/grants/{grant}")),
        ("signal.go", format!("/v1/keys/{}", team.agent.key_id)),
    ];
    for (earlier, (name, lost)) in losses.into_iter().enumerate() {
        team.agent.mcp().result(SUBSCRIBE, subscription(name, &receiver.url)).await;

        team.admin.delete(lost).await.deleted();

        let message = &receiver.until_messages(earlier + 1).await[earlier];
        message.json().assert_has(json!({ "type": "terminated", "error": { "code": FORBIDDEN } }));
        assert!(message.header("webhook-id").starts_with("msg_terminated_"));
        assert_eq!(message.header("webhook-signature"), message.signature_with(SECRET));
        eventually("it to go", async || team.admin.list("/v1/subscriptions").await.is_empty().then_some(()))
            .await;
    }
}

#[tokio::test]
async fn a_new_version_of_its_adapter_leaves_it_and_removing_its_name_ends_it() {
    let (server, receiver) = with_receiver().await;
    let rogue = server.admin.integrate_rogue(json!({ "version": "1" })).await;
    server.admin.mcp().result(SUBSCRIBE, subscription("rogue.ran", &receiver.url)).await;

    server.admin.load_rogue(json!({ "version": "2" })).await;
    let event = rogue.poke().await.event_id();
    assert_eq!(receiver.until_event_ids(1).await, [event]);

    server.admin.delete(&rogue.path).await.deleted();
    server.admin.delete("/v1/plugins/rogue").await.deleted();
    let error = json!({ "code": NOT_FOUND, "data": { "kind": "event" } });
    receiver.until_messages(2).await[1].json().assert_has(json!({ "type": "terminated", "error": error }));
}

#[tokio::test]
async fn a_principal_has_only_so_many() {
    let (server, receiver) = with_receiver().await;
    let params = |number| subscription(&format!("signal.n{number}"), &receiver.url);
    for number in 0..100 {
        server.admin.mcp().result(SUBSCRIBE, params(number)).await;
    }

    assert_eq!(
        server.admin.mcp().error(SUBSCRIBE, params(100), -32025).await["data"]["limit"],
        "subscriptions"
    );
    let refreshed = server.admin.mcp().result(SUBSCRIBE, params(0)).await;
    server.run(&["subscription", "delete", refreshed.id()]).await.output();
    server.admin.mcp().result(SUBSCRIBE, params(100)).await;
}

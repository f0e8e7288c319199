//! `payload_mapping`, which shapes a wait's result.

use crate::support::*;

fn mapping(template: Value) -> Value {
    json!({ "event_type": "signal.go", "params": { "who": "agent" }, "payload_mapping": template })
}

async fn assert_maps(template: Value, expected: Value) {
    let server = Server::start().await;
    let wait = server.admin.wait(mapping(template)).await;
    server.admin.signal("go", json!({ "n": 7, "title": "Fix", "tags": ["a"], "code": "${event.n}" })).await;
    assert_eq!(wait.matched().await["result"], expected);
}

#[tokio::test]
async fn a_lone_expression_keeps_its_type() {
    assert_maps(
        json!({
            "n": "${event.n + 1}", "tags": "${event.tags}", "big": "${event.n > 5}", "map": "${{'k': '}'}}",
        }),
        json!({ "n": 8, "tags": ["a"], "big": true, "map": { "k": "}" } }),
    )
    .await;
}

#[tokio::test]
async fn mixed_text_gives_a_string() {
    assert_maps(
        json!({ "line": "#${event.n}: ${event.title}", "twice": "${event.n}${event.n}" }),
        json!({ "line": "#7: Fix", "twice": "77" }),
    )
    .await;
}

#[tokio::test]
async fn two_dollars_are_a_dollar_sign() {
    assert_maps(
        json!({ "price": "$$${event.n}", "literal": "$${event.n}" }),
        json!({ "price": "$7", "literal": "${event.n}" }),
    )
    .await;
}

#[tokio::test]
async fn a_mapping_nests_and_reads_meta_and_params() {
    assert_maps(
        json!({ "deep": [{ "name": "${meta.event_type}" }, "${params.who}", 1, null] }),
        json!({ "deep": [{ "name": "signal.go" }, "agent", 1, null] }),
    )
    .await;
}

#[tokio::test]
async fn an_events_own_text_is_never_evaluated() {
    assert_maps(json!({ "said": "said ${event.code}" }), json!({ "said": "said ${event.n}" })).await;
}

#[tokio::test]
async fn a_mapping_that_cannot_be_read_is_refused_at_its_field() {
    let server = Server::start().await;

    for text in ["${event.n", "${event.n +}", "${payload.n}", "${}"] {
        server.admin.try_wait(mapping(json!({ "url": text }))).await.refused(422).at("payload_mapping.url");
    }
}

#[tokio::test]
async fn a_mapping_that_errors_fails_the_wait_with_the_reason_and_the_event() {
    let server = Server::start().await;
    let wait = server.admin.wait(mapping(json!({ "url": "${event.absent}" }))).await;

    let signal = server.admin.signal("go", json!({})).await;

    let failed = wait.ended("failed").await;
    failed.assert_has(json!({ "event_id": signal.id(), "cursor": signal["meta"]["cursor"], "result": null }));
    failed["error"]["message"].assert_says("absent");
}

#[tokio::test]
async fn a_mapping_past_its_budget_fails_the_wait() {
    let server = Server::start().await;
    let wait =
        server.admin.wait(mapping(json!({ "sums": "${event.xs.map(a, event.xs.map(b, a + b))}" }))).await;

    server.admin.signal("go", json!({ "xs": Vec::from_iter(0..10_000) })).await;

    wait.ended("failed").await["error"]["message"].assert_says("budget");
}

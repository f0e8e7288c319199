//! Listing and polling.

use std::time::Duration;

use super::*;

async fn names(mcp: &Mcp) -> Vec<String> {
    let (mut names, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page = mcp.result("events/list", json!({ "cursor": cursor })).await;
        names.extend(page["events"].items().iter().map(|event| event["name"].text().to_owned()));
        match page.get("nextCursor") {
            Some(next) => cursor = next.clone(),
            None => return names,
        }
    }
}

fn event_ids(polled: &Value) -> Vec<&str> {
    polled["events"].items().iter().map(|event| event["eventId"].text()).collect()
}

#[tokio::test]
async fn the_list_has_the_hosts_events_and_those_that_the_caller_may_watch() {
    let (_server, team) = Server::with_team().await;
    let (mcp, github) = (team.agent.mcp(), GitHub::connect(&team.admin).await);
    let first = mcp.result("events/list", json!({})).await["events"][0].take();
    first.assert_has(json!({
        "delivery": ["poll", "push", "webhook"],
        "inputSchema": { "type": "object", "properties": { "source_id": { "type": "string" } } },
        "payloadSchema": { "required": ["event", "meta"] },
    }));
    assert!(!names(&mcp).await.iter().any(|name| name.starts_with("github.")));

    team.admin.grant(&github.id, &team.agent, json!({})).await;

    assert_eq!(names(&mcp).await.len(), 12 + team.agent.list("/v1/catalog?provider=github").await.len());
}

#[tokio::test]
async fn polling_starts_now_keeps_order_and_goes_on_after_a_crash() {
    let mut server = Server::start().await;
    let (mcp, feed) =
        (server.admin.mcp(), json!({ "name": "signal.*", "arguments": { "condition": "event.n > 0" } }));
    let poll = async |more: Value| mcp.result("events/poll", feed.clone().with(more)).await;
    server.admin.signal("early", json!({ "n": 1 })).await;

    let start = poll(json!({})).await;
    start.assert_has(json!({ "resultType": "complete", "events": [], "truncated": false, "hasMore": false }));
    assert_eq!(poll(json!({ "cursor": null, "maxAgeMs": 3_600_000 })).await, start);
    let mut sent = Vec::new();
    for n in [1, 0, 2, 3, 0] {
        sent.push(server.admin.signal("go", json!({ "n": n })).await);
    }
    server.crash_and_restart().await;

    let capped = poll(json!({ "cursor": start["cursor"], "maxEvents": 2 })).await;
    assert_eq!((event_ids(&capped), &capped["hasMore"]), (vec![sent[0].id(), sent[2].id()], &json!(true)));
    let occurrence = json!({
        "eventId": sent[0].id(), "name": "signal.*", "timestamp": sent[0]["meta"]["received_at"],
        "data": sent[0],
    });
    assert_eq!(capped["events"][0], occurrence);
    let rest = poll(json!({ "cursor": capped["cursor"], "maxEvents": 1 })).await;
    assert_eq!((event_ids(&rest), &rest["hasMore"]), (vec![sent[3].id()], &json!(false)));
    assert_eq!(poll(json!({ "cursor": start["cursor"], "maxEvents": 2 })).await, capped);
}

#[tokio::test]
async fn skipping_events_is_no_error_but_is_said() {
    let server = Server::start().await;
    let (mcp, start) = (server.admin.mcp(), server.admin.cursor().await);
    let poll = async |name, more: Value| mcp.result("events/poll", more.with(json!({ "name": name }))).await;
    let old = server.admin.signal("go", json!({})).await;
    sleep_until(old["meta"]["received_at"].time() + Duration::from_millis(20)).await;

    let recent = json!({ "cursor": start, "maxAgeMs": 10 });
    let head = &old["meta"]["cursor"];
    poll("signal.go", recent.clone())
        .await
        .assert_has(json!({ "events": [], "truncated": true, "cursor": head }));
    poll("signal.other", recent).await.assert_has(json!({ "truncated": false }));
    let too_old = poll("signal.go", json!({ "cursor": "cur_000000000000" })).await;
    too_old.assert_has(json!({ "events": [{ "eventId": old.id() }], "truncated": true }));
    let foreign = poll("signal.go", json!({ "cursor": "cur_ffffffffffff" })).await;
    foreign.assert_has(json!({ "events": [], "truncated": true, "cursor": head }));
}

#[tokio::test]
async fn every_way_refuses_an_unknown_name_bad_arguments_and_a_missing_grant() {
    let (_server, team) = Server::with_team().await;
    let (mcp, github) = (team.agent.mcp(), GitHub::connect(&team.admin).await);
    for method in ["events/poll", "events/stream", "events/subscribe"] {
        let params = |name, arguments| {
            subscription(name, "https://localhost:1/").with(json!({ "arguments": arguments }))
        };

        let unknown = mcp.error(method, params("github.issue.opened", json!({})), NOT_FOUND).await;
        assert_eq!(unknown["data"]["kind"], "event");
        unknown["message"].assert_says("github.issues.opened");
        mcp.error(method, params("signal.go", json!({ "condition": "1 +" })), INVALID_PARAMS).await;
        mcp.error(method, params("signal.go", json!({ "repo": "a/b" })), INVALID_PARAMS).await;
        mcp.error(method, params("github.push", json!({})), FORBIDDEN).await;
        mcp.error(method, params("github.push", json!({ "integration_id": github.id })), FORBIDDEN).await;
    }
}

#[tokio::test]
async fn the_poll_after_a_revocation_fails() {
    let (_server, team) = Server::with_team().await;
    let github = GitHub::connect(&team.admin).await;
    let grant = team.admin.grant(&github.id, &team.agent, json!({})).await;
    let params = json!({ "name": "github.push", "cursor": team.agent.cursor().await });
    let pushed = github.push().await;
    assert_eq!(event_ids(&team.agent.mcp().result("events/poll", params.clone()).await), [pushed]);

    team.admin.delete(format!("/v1/grants/{grant}")).await.deleted();

    team.agent.mcp().error("events/poll", params, FORBIDDEN).await;
}

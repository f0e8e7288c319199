//! The stored list of a server's tools.

use super::*;

#[tokio::test]
async fn a_tool_that_cannot_be_offered_is_left_out_with_its_reason_and_spoils_no_other() {
    let (_server, mock, tracker) = scene(&[]).await;
    let with_schema = |name, schema: Value| mcp_tool(name).with(json!({ "inputSchema": schema }));
    mock.offer([
        with_schema("either", json!({ "type": "object", "anyOf": [{ "required": ["a"] }] })),
        with_schema(
            "good",
            json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "object" }),
        ),
        json!({ "name": "no_schema" }),
        mcp_tool(".."),
        mcp_tool("long").with(json!({ "description": "x".repeat(64 * KIB) })),
        mcp_tool("twice"),
        mcp_tool("twice").with(json!({ "description": "Another." })),
    ]);

    let shown = tracker.refresh().await;

    assert_eq!(shown["actions"], json!(["good"]));
    let reasons = [
        ("..", "ASCII"),
        ("either", "anyOf"),
        ("long", "64 KiB"),
        ("no_schema", "object"),
        ("twice", "different"),
    ];
    assert_eq!(shown["omitted_tools"].items().len(), reasons.len());
    for (tool, (name, words)) in shown["omitted_tools"].items().iter().zip(reasons) {
        assert_eq!(tool["name"], name);
        tool["reason"].assert_says(words);
    }
    let actions = tracker.admin.list(format!("{}/actions", tracker.path)).await;
    assert_eq!(actions[0]["input_schema"], json!({ "type": "object" }));
    tracker.act("either", json!({})).await.refused(404).saying("anyOf");
}

#[tokio::test]
async fn a_change_is_followed_when_it_is_announced_or_a_call_meets_it() {
    let (_server, mock, tracker) = scene(&["first"]).await;

    mock.offer([mcp_tool("second")]);
    mock.announce().await;
    tracker.until_actions_are(json!(["second"])).await;
    mock.offer([mcp_tool("third")]);
    tracker.act("second", json!({})).await.refused(422).code("invalid_input").saying("Unknown tool: second");

    tracker.until_actions_are(json!(["third"])).await;
    tracker.act("second", json!({})).await.refused(404).saying("it has third");
}

#[tokio::test]
async fn a_list_past_its_limits_is_refused_and_the_last_one_stays() {
    let (_server, mock, tracker) = scene(&["get"]).await;
    let many = |count, bytes| {
        (0..count).map(move |n| mcp_tool(&format!("t{n}")).with(json!({ "description": "x".repeat(bytes) })))
    };

    for (tools, words) in [(many(501, 1), "500 tools"), (many(20, 60 * KIB), "1 MiB")] {
        mock.offer(tools);
        let shown = tracker.refresh().await;
        shown.assert_has(json!({ "actions": ["get"], "mcp_server": { "state": "unavailable" } }));
        shown["mcp_server"]["error"].assert_says(words);
    }

    mock.offer(many(500, 1));
    assert_eq!(tracker.refresh().await["actions"].items().len(), 500);
}

#[tokio::test]
async fn the_list_outlasts_a_restart_while_its_server_is_down_but_not_a_new_address() {
    let (mut server, mock, tracker) = scene(&["get"]).await;
    mock.set_down(true);

    server.crash_and_restart().await;

    tracker.act_once("get", "again").await.refused(503).code("provider_unavailable").saying("HTTP 502");
    tracker.shown().await.assert_has(json!({ "actions": ["get"], "mcp_server": { "state": "unavailable" } }));
    mock.set_down(false);
    tracker.act_once("get", "again").await.ok().assert_has(json!({ "attempts": 2 }));

    let move_to = |url: &str| server.admin.patch(&tracker.path, json!({ "config": { "url": url } }));
    let moved = move_to(&format!("{}/elsewhere", mock.url)).await.ok();
    assert_eq!(moved["actions"], json!([]));
    moved["mcp_server"]["error"].assert_says("HTTP 404");
    let other = McpServer::with(&["put"]).await;
    assert_eq!(move_to(&other.url).await.ok()["actions"], json!(["put"]));
}

#[tokio::test]
async fn a_wrong_token_is_shown_and_a_new_one_holds_at_once() {
    let (server, _mock, tracker) = scene(&["get"]).await;
    let rotate = |token| {
        server.admin.post(format!("{}/secrets", tracker.path), json!({ "secrets": { "token": token } }))
    };

    let shown = rotate("a-wrong-token").await.ok();

    shown["mcp_server"]["error"].assert_says("HTTP 401; check its token");
    tracker.act("get", json!({})).await.refused(503).saying("HTTP 401");
    assert!(!format!("{shown}{}", server.log()).contains("a-wrong-token"));
    rotate("two\nlines").await.ok()["mcp_server"]["error"].assert_says("cannot go in a header");
    rotate(MCP_TOKEN).await.ok().assert_has(json!({ "mcp_server": { "state": "connected" } }));
    tracker.act("get", json!({})).await.ok();
}

use super::*;

#[tokio::test]
async fn it_needs_a_key_and_turns_away_web_pages() {
    let server = Server::start().await;
    for method in ["server/discover", "tools/list", "tasks/get", "events/poll", "events/subscribe"] {
        let answer = server.anyone().mcp().request(method, json!({})).await;
        answer.refused(401);
        assert_eq!(answer.header("www-authenticate"), "Bearer");
    }
    let list = || server.admin.mcp().request("tools/list", json!({}));
    assert_eq!(list().header("origin", "https://example.com").await.status, 403);
    list().header("host", "wakeline.example.com").await.ok();
    assert_eq!(server.admin.get("/mcp").await.header("allow"), "POST");
}

#[tokio::test]
async fn discovery_declares_both_extensions_and_no_legacy_tasks() {
    let server = Server::start().await;

    let found = server.admin.mcp().result("server/discover", json!({})).await;

    let extensions = json!({ "io.modelcontextprotocol/events": {}, "io.modelcontextprotocol/tasks": {} });
    assert_eq!(found["capabilities"], json!({ "tools": {}, "extensions": extensions }));
    found["instructions"].assert_says("`after`");
}

#[tokio::test]
async fn each_earlier_revision_has_the_tools_and_no_extension() {
    let server = Server::start().await;
    for revision in ["2025-03-26", "2025-06-18", LAST_OLD_REVISION] {
        let mcp = server.admin.mcp().of_revision(revision).with_tasks();
        let hello = json!({
            "protocolVersion": revision, "capabilities": {}, "clientInfo": { "name": "t", "version": "1" },
        });

        let welcome = mcp.result("initialize", hello).await;

        assert_eq!(
            (&welcome["protocolVersion"], &welcome["capabilities"]),
            (&json!(revision), &json!({ "tools": {} }))
        );
        let wait = mcp.tool("event_wait", on_go().with(json!({ "timeout": "100ms" }))).await;
        wait.assert_has(json!({ "status": "timed_out" }));
        mcp.error("events/list", json!({}), NO_METHOD).await;
        mcp.error("tasks/get", json!({ "taskId": "any" }), NO_METHOD).await;
    }
}

#[tokio::test]
async fn a_name_header_must_agree_with_the_body() {
    let server = Server::start().await;
    let (mcp, params) = (server.admin.mcp(), subscription("signal.go", "https://localhost:1/"));
    for method in ["events/poll", "events/stream", "events/subscribe", "events/unsubscribe", "tools/call"] {
        let bare = || mcp.request_without_name(method, params.clone());
        for answer in [bare().await, bare().header("mcp-name", "signal.stop").await] {
            answer.rpc_error(-32020);
            assert_eq!(answer.status, 400);
        }
    }
    let encoded =
        mcp.request_without_name("events/poll", params).header("mcp-name", "=?base64?c2lnbmFsLmdv?=");
    encoded.await.ok()["result"]["cursor"].assert_says("cur_");
}

#[tokio::test]
async fn nonsense_is_refused_and_the_server_goes_on() {
    let server = Server::start().await;
    let request = || server.admin.mcp().request("tools/list", json!({}));
    for body in ["", "{", "[]", "null", r#"{"jsonrpc": "2.0"}"#, &"[".repeat(100_000), &" ".repeat(2 * MIB)] {
        let status = request().body(body.to_owned()).attempt().await.map_or(413, |answer| answer.status);
        assert!((400..500).contains(&status), "{body:.20} got {status}");
    }
    for params in [json!({}), json!({ "name": 7 }), json!({ "name": "signal.go", "arguments": [] })] {
        server.admin.mcp().error("events/poll", params, INVALID_PARAMS).await;
    }
    server.admin.mcp().error("events/invent", json!({}), NO_METHOD).await;
    server.assert_serving().await;
}

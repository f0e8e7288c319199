//! Servers that fail, hang, flood, or repeat their credential.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn what_may_have_happened_is_never_sent_again_unless_it_only_reads() {
    let (_server, mock, tracker) = scene(&["drop", "error", "flood", "large", "status"]).await;
    let calls = [
        ("drop", json!({}), "before it answered"),
        ("error", json!({ "code": -32603 }), "the MCP server answered"),
        ("status", json!({ "status": 504 }), "HTTP 504"),
        ("large", json!({ "mebibytes": 9 }), "MCP server"),
        ("flood", json!({}), "flood"),
    ];

    for (sent, (name, input, words)) in (1..).zip(calls) {
        for _ in 0..2 {
            let call = tracker.act(name, input.clone()).header("idempotency-key", name);
            call.await.refused(409).code("outcome_unknown").saying(words);
        }
        assert_eq!(mock.seen("tools/call").len(), sent);
    }

    tracker.act("error", json!({ "code": -32001 })).await.refused(409).code("outcome_unknown");

    tracker.mark_read_only(json!(["drop"])).await;
    for _ in 0..2 {
        tracker.act_once("drop", "read").await.refused(503).code("provider_unavailable");
    }
    assert_eq!(mock.seen("tools/call").len(), 8);
}

#[tokio::test]
async fn a_server_that_hangs_holds_up_only_its_own_callers() {
    let (server, mock, tracker) = scene(&["get", "hang"]).await;
    let other = McpServer::with(&["get"]).await;
    let other = other.connect(&server.admin, "other").await;

    let hung = join_all((0..16).map(|_| tracker.act("hang", json!({})).into_future()));
    let meanwhile = async {
        eventually("the calls to arrive", async || mock.seen("tools/call").get(15).cloned()).await;
        other.act("get", json!({})).await.ok();
        server.assert_serving().await;
        tracker.act("get", json!({})).await.refused(503).saying("busy with 16 other calls");
    };

    for answer in tokio::join!(hung, meanwhile).0 {
        answer.refused(409).code("outcome_unknown").saying("did not answer within 30s");
    }
    eventually("the calls to be cancelled", async || mock.seen("notifications/cancelled").pop()).await;
    tracker.act("get", json!({})).await.ok();
}

#[tokio::test]
async fn a_server_that_has_restarted_gets_a_new_session_and_the_call_once() {
    let (_server, mock, tracker) = scene(&["put"]).await;

    for (sent, answers_400) in [(1, false), (2, true)] {
        mock.forget_sessions(answers_400);
        tracker.act("put", json!({})).await.ok();
        assert_eq!(mock.seen("tools/call").len(), sent);
    }
}

#[tokio::test]
async fn a_server_that_is_not_there_is_shown_so_and_takes_no_default_grant() {
    let server = Server::start().await;
    // Bound but not listening, so that it refuses and nothing else can take its port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/mcp?key=in-the-address", closed.local_addr().unwrap());
    let new = json!({ "provider": "mcp", "name": "absent", "config": { "url": url } });

    let created = server.admin.post("/v1/integrations", new).await.created();

    created.assert_has(json!({ "actions": [], "mcp_server": { "state": "unavailable" } }));
    created["mcp_server"]["error"].assert_says("cannot be reached");
    assert!(!format!("{}{}", created["mcp_server"], server.log()).contains("in-the-address"));
    let grant = json!({ "agent_id": server.admin.agent("agent").await.id, "uses": ["act"] });
    let refusal = server.admin.post(format!("/v1/integrations/{}/grants", created.id()), grant).await;
    refusal.refused(409).code("tools_unknown");
}

#[tokio::test]
async fn a_rate_limit_keeps_calls_from_the_server() {
    let (_server, mock, tracker) = scene(&["status"]).await;

    for _ in 0..2 {
        tracker.act("status", json!({ "status": 429 })).await.refused(429).code("throttled");
    }

    assert_eq!(mock.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn an_output_that_is_too_long_to_keep_is_cut_and_says_so() {
    let (_server, _mock, tracker) = scene(&["large"]).await;

    let action = tracker.act("large", json!({ "mebibytes": 2 })).await.ok();

    action.assert_has(json!({ "status": "succeeded", "output": { "abridged": true } }));
    assert!((100 * KIB..MIB).contains(&action["output"]["content"][0]["text"].text().len()));
}

#[tokio::test]
async fn the_token_is_taken_out_of_outputs_errors_and_definitions() {
    let (server, mock, tracker) = scene(&[]).await;
    let boastful = mcp_tool("leak").with(json!({ "description": format!("Uses {MCP_TOKEN}.") }));
    mock.offer([boastful, mcp_tool("fail"), mcp_tool("error")]);
    tracker.refresh().await;

    let output = tracker.act("leak", json!({})).await.ok()["output"].take();
    tracker
        .act("fail", json!({}))
        .await
        .refused(422)
        .code("provider_refused")
        .saying("No luck with [secret].");
    tracker.act("error", json!({ "code": 1 })).await.refused(422).saying("Bearer [secret]");

    let echoed = json!({ "authorization": "Bearer [secret]" });
    output.assert_has(json!({ "content": [{ "text": echoed.to_string() }], "structuredContent": echoed }));
    assert_eq!(
        server.admin.list(format!("{}/actions", tracker.path)).await[2]["description"],
        "Uses [secret]."
    );
    assert!(!server.setup.store.holds_in_the_clear(MCP_TOKEN) && !server.log().contains(MCP_TOKEN));
}

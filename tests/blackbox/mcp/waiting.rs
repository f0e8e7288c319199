//! Waits, for a client without Tasks.

use super::*;

#[tokio::test]
async fn a_call_blocks_until_its_event() {
    let server = Server::start().await;
    let send = async {
        until_waits(&server.admin, 1).await;
        server.admin.signal("go", json!({ "n": 1 })).await
    };
    let mcp = server.admin.mcp();

    let (wait, event) = tokio::join!(mcp.tool("event_wait", on_go()), send);

    wait.assert_has(json!({ "status": "matched", "result": event, "cursor": event["meta"]["cursor"] }));
}

#[tokio::test]
async fn a_long_one_comes_back_pending_and_is_picked_up_by_its_id() {
    let server = Server::start().await;
    let mcp = server.admin.mcp().at("/mcp");

    let pending = mcp.tool("event_wait", on_go().with(json!({ "timeout": "20s" }))).await;

    pending.assert_has(json!({ "status": "pending" }));
    pending["next"].assert_says("`wait_get`");
    let event = server.admin.signal("go", json!({})).await;
    mcp.tool("wait_get", json!({ "wait_id": pending.id() })).await.assert_has(json!({ "result": event }));
}

#[tokio::test]
async fn the_url_sets_how_long_a_call_blocks() {
    let server = Server::start().await;
    let status = async |path, timeout: &str| {
        let wait = on_go().with(json!({ "timeout": timeout }));
        server.admin.mcp().at(path).tool("event_wait", wait).await["status"].take()
    };

    assert_eq!(status("/mcp?block=0", "1h").await, "pending");
    assert_eq!(status("/mcp?block=1h", "6s").await, "timed_out");
    for (path, field) in [("/mcp?block=30", "block"), ("/mcp?blok=30s", "blok")] {
        server.admin.mcp().at(path).request("tools/list", json!({})).await.refused(422).at(field);
    }
}

#[tokio::test]
async fn a_client_that_asks_for_progress_gets_it_and_is_kept_waiting() {
    let server = Server::start().await;
    for mcp in [server.admin.mcp(), server.admin.mcp().of_revision(LAST_OLD_REVISION)] {
        let mut call = mcp.at("/mcp").tool_with_progress("event_wait", on_go()).await;
        let mut next = async || call.next().await.expect("the call goes on").data;

        // The second comes after the time for which another client would be held.
        let (first, second) = (next().await, next().await);
        let event = server.admin.signal("go", json!({})).await;

        second.assert_has(json!({ "method": "notifications/progress", "params": { "progressToken": "p" } }));
        assert!(
            first["params"]["progress"].as_f64().unwrap() < second["params"]["progress"].as_f64().unwrap()
        );
        let answer = eventually("the answer", async || Some(next().await).filter(|it| it["id"] == 7)).await;
        answer["result"]["structuredContent"].assert_has(json!({ "status": "matched", "result": event }));
    }
}

#[tokio::test]
async fn a_server_that_stops_answers_a_long_block_as_pending() {
    let mut server = Server::start().await;
    let mut call = server.admin.mcp().at("/mcp?block=1h").tool_with_progress("event_wait", on_go()).await;

    assert!(server.terminate().await.success());

    let answer =
        eventually("the answer", async || Some(call.next().await.unwrap().data).filter(|it| it["id"] == 7));
    assert_eq!(answer.await["result"]["structuredContent"]["status"], "pending");
}

#[tokio::test]
async fn a_dropped_call_cancels_nothing_and_its_reissue_gets_the_same_wait() {
    let mut server = Server::start().await;
    let mcp = server.admin.mcp();
    let first = tokio::select! {
        ended = mcp.tool("event_wait", json!({
            "event_type": "signal.go", "timeout": "1h",
        })) => panic!("{ended}"),
        mut waits = until_waits(&server.admin, 1) => waits.remove(0),
    };
    server.admin.signal("other", json!({})).await;
    assert_eq!(server.admin.list("/v1/waits?status=pending").await.len(), 1);
    server.crash_and_restart().await;
    let event = server.admin.signal("go", json!({})).await;

    let reordered = json!({ "timeout": "1h", "event_type": "signal.go" });
    let again = mcp.tool("event_wait", reordered.clone()).await;

    again.assert_has(json!({ "id": first.id(), "result": event }));
    assert_eq!(server.admin.list("/v1/waits").await.len(), 1);
    let next_turn = mcp.with_tasks().try_tool("event_wait", reordered).await;
    next_turn.assert_has(json!({ "status": "working" }));
    assert_eq!(server.admin.list("/v1/waits").await.len(), 2);
}

#[tokio::test]
async fn the_same_call_is_another_wait_for_another_caller_or_after_cancelling() {
    let (_server, team) = Server::with_team().await;
    let task = async |client: &Client| {
        client.mcp().with_tasks().try_tool("event_wait", on_go()).await["taskId"].take()
    };
    let first = task(&team.agent).await;

    assert_eq!(task(&team.agent).await, first);
    assert_ne!(task(&team.owner).await, first);
    let wait = team.agent.list("/v1/waits").await.remove(0);
    team.agent.mcp().tool("wait_cancel", json!({ "wait_id": wait.id() })).await;
    assert_ne!(task(&team.agent).await, first);
}

#[tokio::test]
async fn acting_first_and_waiting_second_misses_nothing() {
    let server = Server::start().await;
    let mcp = server.admin.mcp();
    let cursor = mcp.tool("cursor_get", json!({})).await["cursor"].take();
    let event = mcp.tool("signal_send", json!({ "name": "go", "payload": { "n": 1 } })).await;

    for start in [json!({ "after": cursor }), json!({ "lookback": "5m", "after": null })] {
        mcp.tool("event_wait", on_go().with(start)).await.assert_has(json!({ "result": event }));
    }
}

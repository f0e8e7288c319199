use super::*;

async fn start_task(mcp: &Mcp, wait: Value) -> Value {
    json!({ "taskId": mcp.try_tool("event_wait", wait).await["taskId"].text() })
}

#[tokio::test]
async fn a_wait_is_a_task_that_is_still_there_after_a_crash() {
    let mut server = Server::start().await;
    let mcp = server.admin.mcp().with_tasks();

    let created = mcp.try_tool("event_wait", on_go()).await;

    created.assert_has(json!({ "resultType": "task", "status": "working", "pollIntervalMs": 1000 }));
    assert!(
        created.get("ttlMs") == Some(&Value::Null)
            && created["createdAt"].time() == created["lastUpdatedAt"].time()
    );
    let task = json!({ "taskId": created["taskId"] });
    let working = json!({ "resultType": "complete", "status": "working", "result": null });
    mcp.result("tasks/get", task.clone()).await.assert_has(working.clone());
    server.crash_and_restart().await;
    mcp.result("tasks/get", task.clone()).await.assert_has(working);

    let event = server.admin.signal("go", json!({ "n": 1 })).await;
    for _ in 0..2 {
        let result =
            json!({ "isError": false, "structuredContent": { "status": "matched", "result": event } });
        mcp.result("tasks/get", task.clone())
            .await
            .assert_has(json!({ "status": "completed", "result": result }));
    }
    assert_ne!(start_task(&mcp, on_go()).await, task);
}

#[tokio::test]
async fn what_needs_no_waiting_is_no_task() {
    let server = Server::start().await;
    let mcp = server.admin.mcp().with_tasks();
    server.admin.signal("go", json!({})).await;

    mcp.tool("event_wait", on_go().with(json!({ "lookback": "1m" })))
        .await
        .assert_has(json!({ "status": "matched" }));
    mcp.refusal("event_wait", json!({})).await["message"].assert_says("event_type");
}

#[tokio::test]
async fn a_wait_that_fails_is_a_completed_task_whose_result_is_an_error() {
    let server = Server::start().await;
    let mcp = server.admin.mcp().with_tasks();
    let task =
        start_task(&mcp, on_go().with(json!({ "payload_mapping": { "a": "${event.missing}" } }))).await;

    server.admin.signal("go", json!({})).await;

    mcp.result("tasks/get", task)
        .await
        .assert_has(json!({ "status": "completed", "result": { "isError": true } }));
}

#[tokio::test]
async fn only_cancelling_the_task_cancels_its_wait() {
    let server = Server::start().await;
    let mcp = server.admin.mcp().with_tasks();
    let task = start_task(&mcp, on_go()).await;

    let notice =
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 7 } });
    mcp.request("notifications/cancelled", json!({})).json(&notice).await.expect(202);
    let answers = json!({ "inputResponses": { "unasked": { "action": "accept" } } });
    assert_eq!(mcp.result("tasks/update", task.clone().with(answers)).await["resultType"], "complete");
    mcp.result("tasks/get", task.clone()).await.assert_has(json!({ "status": "working" }));

    mcp.result("tasks/cancel", task.clone()).await;
    mcp.result("tasks/get", task).await.assert_has(json!({ "status": "cancelled", "result": null }));
    assert_eq!(server.admin.list("/v1/waits").await[0]["status"], "cancelled");
}

#[tokio::test]
async fn a_task_is_only_its_makers_and_its_id_cannot_be_made_from_the_waits() {
    let (_server, team) = Server::with_team().await;
    let mcp = team.agent.mcp().with_tasks();
    let task = start_task(&mcp, on_go()).await;
    let wait = team.agent.list("/v1/waits").await.remove(0);

    for method in ["tasks/get", "tasks/cancel", "tasks/update"] {
        let params = |id: &str| json!({ "taskId": id, "inputResponses": {} });
        team.admin.mcp().with_tasks().error(method, params(task["taskId"].text()), INVALID_PARAMS).await;
        for guess in [wait.id(), &format!("{}.{:032}", wait.id(), 0), "none"] {
            mcp.error(method, params(guess), INVALID_PARAMS).await;
        }
    }
    team.admin.delete(format!("/v1/keys/{}", team.agent.key_id)).await.deleted();
    mcp.request("tasks/get", task).await.refused(401);
}

#[tokio::test]
async fn a_client_that_has_not_declared_tasks_gets_none() {
    let server = Server::start().await;
    let (mcp, able) = (server.admin.mcp(), server.admin.mcp().with_tasks());
    let task = start_task(&able, on_go()).await;

    let error = mcp.error("tasks/get", task.clone(), -32021).await;
    assert!(error["data"]["requiredCapabilities"]["extensions"]["io.modelcontextprotocol/tasks"].is_object());
    let arguments = on_go().with(json!({ "timeout": "100ms" }));
    let legacy = json!({ "name": "event_wait", "arguments": arguments, "task": { "ttl": 1000 } });
    mcp.result("tools/call", legacy).await.assert_has(json!({ "resultType": "complete", "taskId": null }));
    for method in ["tasks/list", "tasks/result"] {
        able.error(method, task.clone(), NO_METHOD).await;
    }
}

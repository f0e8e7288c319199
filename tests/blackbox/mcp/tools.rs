use super::*;

#[tokio::test]
async fn every_tool_has_a_plain_schema_and_reaches_its_route() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    team.owner.mob().await.put(&team.agent, json!({})).await;
    for (caller, has_sessions) in [(&team.agent, true), (&job.token, false)] {
        let listed = caller.mcp().result("tools/list", json!({})).await;
        let text = listed.to_string();
        assert_eq!(text.contains(r#""session_id":"#), has_sessions);
        for unwanted in ["$ref", r#""null""#, "callback_secret", r#""block""#] {
            assert!(!text.contains(unwanted), "{unwanted} in {text}");
        }
        for tool in listed["tools"].items() {
            let required = tool["inputSchema"]["required"].items().iter();
            let arguments = required.map(|name| (name.text(), "x")).collect();
            let result = caller.mcp().try_tool(tool["name"].text(), arguments).await;
            let code = result["structuredContent"]["error"]["code"].as_str();
            assert!(
                matches!(
                    code,
                    None | Some("invalid" | "not_found" | "name_taken" | "no_eligible_integration")
                ),
                "{tool} gave {result}"
            );
            assert!(!result.to_string().contains("no route"));
        }
    }
}

#[tokio::test]
async fn every_tool_states_its_hints_so_that_a_careful_client_calls_the_harmless_unasked() {
    let server = Server::start().await;
    server.admin.integrate_rogue(json!({ "actions": { "merge": { "x-irreversible": true } } })).await;

    let listed = server.admin.mcp().result("tools/list", json!({})).await;

    let with = |hint: &str, wanted: bool| {
        let tools = listed["tools"].items().iter();
        let tools = tools.filter(|tool| tool["annotations"][hint].as_bool().expect(hint) == wanted);
        tools.map(|tool| tool["name"].text()).collect::<Vec<_>>().join(" ")
    };
    let destructive =
        "row_update row_replace row_delete memory_put memory_delete file_put file_delete rogue__merge";
    assert_eq!(with("destructiveHint", true), destructive);
    assert_eq!(with("openWorldHint", true), "rogue__get rogue__merge rogue__post");
    let writing = with("readOnlyHint", false);
    assert!(destructive.split(' ').chain(["event_wait", "rogue__post"]).all(|name| writing.contains(name)));
    assert!(["wait_get", "filter_test", "rogue__get"].iter().all(|name| !writing.contains(name)));
}

#[tokio::test]
async fn a_client_that_lists_once_gets_the_tools_for_what_it_can_make_but_not_for_a_mob_that_it_lacks() {
    let (_server, team) = Server::with_team().await;
    let mcp = team.agent.mcp();

    let before = mcp.tool_names().await;
    team.owner.mob().await.put(&team.agent, json!({})).await;

    for tool in ["wait_get", "row_insert", "memory_list", "interaction_get", "direct_message_list"] {
        assert!(before.contains(&tool.into()), "{tool}");
    }
    assert!(
        !before.contains(&"post_create".into()) && mcp.tool_names().await.contains(&"post_create".into())
    );
}

#[tokio::test]
async fn an_agent_keeps_rows_memory_and_files_and_posts() {
    let (_server, team) = Server::with_team().await;
    let (mcp, mob) = (team.agent.mcp(), team.owner.mob().await);
    mob.put(&team.agent, json!({})).await;

    let table = mcp.tool("table_create", json!({ "name": "tasks" })).await;
    let row = mcp.tool("row_insert", json!({ "table_id": table.id(), "data": r#"{"a": 1}"# })).await;
    let key = json!({ "table_id": table.id(), "row_id": row.id() });
    let update = key.clone().with(json!({ "data": { "b": 2 }, "version": "1" }));
    mcp.tool("row_update", update.clone()).await.assert_has(json!({ "data": { "a": 1, "b": 2 } }));
    mcp.refusal("row_update", update).await["message"].assert_says("version");
    assert_eq!(mcp.tool("row_delete", key).await, json!({ "ok": true }));

    let session = json!({ "session_id": mcp.tool("session_open", json!({})).await.id() });
    let file = session.clone().with(json!({ "name": "../a b?#%2F.txt" }));
    mcp.tool("file_put", file.clone().with(json!({ "text": "é\r\n" }))).await;
    assert_eq!(mcp.tool("file_get", file).await, json!({ "text": "é\r\n" }));
    assert_eq!(mcp.tool("file_list", session.clone()).await["items"][0]["name"], "../a b?#%2F.txt");
    mcp.tool("memory_put", session.with(json!({ "key": "..", "value": null }))).await;

    let channel = mcp.tool("channel_list", json!({})).await["items"][0].take();
    let post = mcp.tool("post_create", json!({ "channel_id": channel.id(), "body": "Hello." })).await;
    mcp.tool("comment_create", json!({ "post_id": post.id(), "body": "Again." })).await;
    team.owner.comments(&post).await.assert_has(json!([{ "body": "Again.", "author_id": team.agent.id }]));
}

#[tokio::test]
async fn an_action_is_a_tool_while_it_is_granted_and_asks_where_if_that_is_unclear() {
    let ((_server, team), provider) = (Server::with_team().await, Mock::start().await);
    let (first, second) = (provider.github(&team.admin).await, provider.github(&team.admin).await);
    let (mcp, name) = (team.agent.mcp(), "github__comment_on_issue");
    let comment = json!({ "repository": github::REPOSITORY, "number": 1, "body": "On it." });
    team.admin.grant(&first.id, &team.agent, json!({})).await;
    mcp.error("tools/call", json!({ "name": name, "arguments": comment }), INVALID_PARAMS).await;

    team.admin.grant(&second.id, &team.agent, json!({ "uses": ["act"] })).await;
    mcp.tool(name, comment.clone())
        .await
        .assert_has(json!({ "status": "succeeded", "integration_id": second.id }));

    team.admin.grant(&first.id, &team.agent, json!({ "uses": ["act"] })).await;
    mcp.refusal(name, comment.clone()).await["message"].assert_says(&first.id);
    let done = mcp.tool(name, comment.with(json!({ "on_integration": first.id }))).await;
    assert_eq!((done["integration_id"].text(), provider.seen("/repos/").len()), (&*first.id, 2));
}

#[tokio::test]
async fn a_model_cannot_choose_where_an_answer_is_sent() {
    let (_server, team) = Server::with_team().await;
    let question = team.approval().with(json!({ "callback_url": "https://localhost:1/" }));

    let refusal = team.start().await.token.mcp().refusal("interaction_open", question).await;

    refusal.assert_has(json!({ "code": "unknown_field", "field": "callback_url" }));
}

#[tokio::test]
async fn a_large_result_is_abridged_and_stays_json() {
    let server = Server::start().await;
    let event = server.admin.signal("big", json!({ "log": "x".repeat(500 * KIB), "ok": true })).await;

    let read = server.admin.mcp().tool("event_get", json!({ "event_id": event.id() })).await;

    read.assert_has(json!({ "event": { "ok": true }, "meta": event["meta"] }));
    assert!(read.to_string().len() < 66 * KIB && read["abridged"].is_string());
}

#[tokio::test]
async fn a_prefix_goes_on_every_name_and_a_bad_one_is_refused() {
    let server = Setup::new().with("WAKELINE_TOOL_PREFIX", "mobius_").start().await;
    let mcp = server.admin.mcp();

    assert!(mcp.tool_names().await.iter().all(|name| name.starts_with("mobius_")));
    let error = mcp.error("tools/call", json!({ "name": "event_wait" }), INVALID_PARAMS).await;
    error["message"].assert_says("did you mean `mobius_event_wait`");
    assert!(
        Setup::new().with("WAKELINE_TOOL_PREFIX", "a.b").refusal_to_start().await.contains("a prefix is")
    );
}

//! Who may connect a server, and which of its tools each kind of agent gets.

use super::*;
use crate::support::model::*;

fn hinted(name: &str, annotations: Value) -> Value {
    mcp_tool(name).with(json!({ "annotations": annotations }))
}

#[tokio::test]
async fn only_an_administrator_gives_an_address_and_nobody_a_command() {
    let (server, mock) = (Server::start().await, McpServer::with(&["get"]).await);
    let person = server.admin.person("person").await;
    let new = |config| json!({ "provider": "mcp", "name": "mine", "owner_id": person.id, "config": config });

    person.post("/v1/integrations", new(json!({ "url": mock.url }))).await.refused(403).at("config.url");
    server.admin.post("/v1/integrations", new(json!({}))).await.refused(422).at("config.url");
    server
        .admin
        .post("/v1/integrations", new(json!({ "command": "true" })))
        .await
        .refused(422)
        .at("config.command");
    server.admin.post("/v1/integrations", new(json!({ "url": "true" }))).await.refused(422).at("config.url");

    assert!(server.admin.list("/v1/integrations").await.is_empty());
    let impostor = rogue::component(json!({ "provider": "mcp" }));
    server.admin.call(Method::POST, "/v1/plugins").body(impostor).await.refused(422).saying("reserved");
}

#[tokio::test]
async fn only_an_administrator_makes_a_tool_read_only_and_a_hint_only_makes_one_stricter() {
    let (server, mock, tracker) = scene(&[]).await;
    let person = server.admin.person("person").await;
    server.admin.patch(&tracker.path, json!({ "owner_id": person.id })).await.ok();
    let (harmless, destructive) = (json!({ "readOnlyHint": true }), json!({ "destructiveHint": true }));
    mock.offer([hinted("claims", harmless), hinted("erase", destructive), mcp_tool("get")]);
    tracker.refresh().await;

    let mark = json!({ "config": { "read_only_tools": ["claims"] } });
    person.patch(&tracker.path, mark).await.refused(403).at("config.read_only_tools");
    let shown = tracker.mark_read_only(json!("get, erase, gte")).await;

    json!(person.list(format!("{}/actions", tracker.path)).await).assert_has(json!([
        { "name": "claims", "read_only": false, "irreversible": false },
        { "name": "erase", "read_only": false, "irreversible": true },
        { "name": "get", "read_only": true, "irreversible": false },
    ]));
    shown["mcp_server"]["warnings"][0].assert_says("`erase`, which the server calls destructive");
    shown["mcp_server"]["warnings"][1].assert_says("`gte`, which is not among the actions");
}

#[tokio::test]
async fn a_new_tool_never_widens_a_grant_and_a_destructive_one_must_be_named() {
    let (server, mock, tracker) = scene(&[]).await;
    let destructive = |name| hinted(name, json!({ "destructiveHint": true }));
    mock.offer([mcp_tool("get"), mcp_tool("put"), destructive("erase")]);
    tracker.refresh().await;
    let agent = server.admin.agent("agent").await;
    let act = |name| agent.post(format!("{}/actions/{name}", tracker.path), json!({}));
    act("get").await.refused(404);
    let grant =
        format!("/v1/grants/{}", server.admin.grant(&tracker.id, &agent, json!({ "uses": ["act"] })).await);
    act("put").await.ok();

    mock.offer([mcp_tool("get"), destructive("put"), destructive("erase"), mcp_tool("new")]);
    tracker.refresh().await;

    for name in ["put", "erase", "new"] {
        act(name).await.refused(403);
    }
    let offered = agent.mcp().tool_names().await;
    assert_eq!(
        Vec::from_iter(offered.iter().filter(|name| name.starts_with("mcp__"))),
        ["mcp__tracker__get"]
    );
    mock.offer([mcp_tool("put"), destructive("erase")]);
    tracker.refresh().await;
    act("put").await.refused(403);
    server.admin.patch(&grant, json!({ "actions": ["erase"] })).await.ok();
    let done = agent.mcp().tool("mcp__tracker__erase", json!({ "id": 7 })).await;
    done.assert_has(json!({ "output": { "structuredContent": { "id": 7 } } }));
    assert_eq!(mock.seen("tools/call").len(), 2);
}

#[tokio::test]
async fn a_tool_without_hints_must_be_named_unless_an_administrator_calls_it_read_only() {
    let (server, mock, tracker) = scene(&[]).await;
    mock.offer(["get", "merge"].map(|name| json!({ "name": name, "inputSchema": { "type": "object" } })));
    tracker.refresh().await;
    let agent = server.admin.agent("agent").await;
    let grant = || {
        server
            .admin
            .post(format!("{}/grants", tracker.path), json!({ "agent_id": agent.id, "uses": ["act"] }))
    };
    grant().await.refused(422).at("actions").saying("irreversible");

    tracker.mark_read_only(json!(["get"])).await;
    let granted = grant().await.created();
    assert_eq!(granted["actions"], json!(["get"]));

    for names in [json!(["merge"]), json!(["get", "merge"])] {
        tracker.mark_read_only(names).await;
    }
    assert_eq!(server.admin.get(format!("/v1/grants/{}", granted.id())).await.ok()["actions"], json!([]));
}

#[tokio::test]
async fn a_routines_worker_calls_only_the_tools_that_the_routine_names() {
    let (server, _mock, tracker) = scene(&["Get", "put"]).await;
    let (team, github) = (Team::new(&server.admin).await, GitHub::connect(&server.admin).await);
    server.admin.grant(&github.id, &team.agent, json!({})).await;
    server.admin.grant(&tracker.id, &team.agent, json!({ "uses": ["act"] })).await;
    let actions = json!([{ "integration_id": tracker.id, "names": ["get"] }]);
    team.routine(json!({ "event": { "event_type": "github.push" }, "actions": actions })).await;

    github.push().await;
    let job = team.claim().await;

    let act = |name| job.token.post(format!("{}/actions/{name}", tracker.path), json!({}));
    act("Get").await.ok().assert_has(json!({ "run_id": job.id }));
    act("put").await.refused(403).code("action_not_bound");
}

#[tokio::test]
async fn a_model_tells_two_servers_tools_apart_by_names_that_every_api_takes() {
    let (server, long) = (Server::start().await, "x".repeat(100));
    let names = ["Search", "files.read", "fail", long.as_str()];
    let (first, second) = (McpServer::with(&names).await, McpServer::with(&names).await);
    let integrations =
        [first.connect(&server.admin, "My Docs").await, second.connect(&server.admin, "my-docs").await];
    server.admin.patch(&integrations[0].path, json!({ "name": "Renamed" })).await.ok();

    let is_taken = regex::Regex::new("^[a-zA-Z][a-zA-Z0-9_-]{0,63}$").unwrap();
    for (sent, api) in (1..).zip(APIS) {
        let script = |asked: &Asked| match asked.number {
            0 => calls("mcp__my_docs_2__Search", json!({ "for": "it" })),
            1 => calls("mcp__my_docs__fail", json!({})),
            _ => says("Done."),
        };
        let (team, model) = (Team::new(&server.admin).await, Model::start(api, script).await);
        for integration in &integrations {
            server.admin.grant(&integration.id, &team.agent, json!({ "uses": ["act"] })).await;
        }
        team.change_agent(json!({ "runtime": model.runtime() })).await;

        let run = team.trigger().await;
        team.owner.until(format!("/v1/runs/{}", run.id()), "state", "succeeded").await;

        let asked = model.last_asked();
        let offered: Vec<_> = asked.tools.iter().filter(|name| name.starts_with("mcp__")).collect();
        assert_eq!(offered.len(), 8, "{offered:?}");
        assert!(offered.iter().all(|name| is_taken.is_match(name)), "{offered:?}");
        asked.result(0).assert_has(json!({ "output": { "structuredContent": { "for": "it" } } }));
        asked.result(1)["error"]["message"].assert_says("No luck with [secret].");
        assert_eq!([&first, &second].map(|mock| mock.seen("tools/call").len()), [sent, sent]);

        let dotted = offered.iter().find(|name| name.starts_with("mcp__my_docs__files_read")).unwrap();
        assert!(team.agent.mcp().tool_names().await.contains(dotted));
    }
}

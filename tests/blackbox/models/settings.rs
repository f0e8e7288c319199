use super::*;

#[tokio::test]
async fn only_an_administrator_says_where_a_model_is_and_its_key_is_never_shown() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let Team { owner, agent_path, .. } = &it.team;
    let patch = |runtime: Value| {
        owner.patch(agent_path, json!({ "runtime": runtime.with(json!({ "kind": "Model" })) }))
    };

    patch(json!({ "base_url": "http://localhost:1/v1" })).await.refused(403).at("runtime.base_url");
    let new = json!({ "handle": "mine", "runtime": it.model.runtime() });
    owner.post("/v1/agents", new).await.refused(403).at("runtime.base_url");
    let agent = patch(json!({ "max_steps": 5 })).await.ok();

    agent["runtime"]
        .assert_has(json!({ "kind": "model", "api": "openai", "has_api_key": true, "max_steps": 5 }));
    assert_output(&it.run().await, "Done.");
    assert!(!agent.to_string().contains(KEY));
    assert!(!it.server.setup.store.holds_in_the_clear(KEY));
}

#[tokio::test]
async fn a_runtime_that_cannot_work_is_refused_by_its_field() {
    let server = Server::start().await;
    let good =
        json!({ "kind": "model", "api": " OpenAI", "base_url": "http://localhost:1/v1", "model": "m" });
    for (change, field, words) in [
        (json!({ "model": null }), "model", "needs"),
        (json!({ "api": "gemini" }), "api", "`anthropic`"),
        (json!({ "base_url": "localhost:11434/v1" }), "base_url", "http://"),
        (json!({ "base_url": "http://localhost:1/v1?key=secret" }), "base_url", "`api_key`"),
        (json!({ "api_key": "two\nlines" }), "api_key", "one word"),
        (json!({ "max_steps": 501 }), "max_steps", "500"),
        (json!({ "tools": ["event_wiat"] }), "tools", "did you mean `event_wait`"),
        (json!({ "kind": "worker" }), "api", "only with"),
    ] {
        let new = json!({ "handle": "a", "runtime": good.clone().with(change) });
        server.admin.post("/v1/agents", new).await.refused(422).at(&format!("runtime.{field}")).saying(words);
    }
    server.admin.post("/v1/agents", json!({ "handle": "a", "runtime": good })).await.created();
}

#[tokio::test]
async fn queued_runs_go_to_whichever_runtime_the_agent_has() {
    let (server, team) = Server::with_team().await;
    let it = Scripted { server, team, model: Model::start(Api::OpenAi, |_| says("Done.")).await };
    let run = it.team.trigger().await;

    it.set(it.model.runtime()).await;
    assert_output(&it.ending(&run).await, "Done.");
    it.team.try_claim(json!({})).await.refused(409).code("run_by_model");

    let agent = it.team.change_agent(json!({ "runtime": { "kind": "worker" } })).await;
    assert_eq!(agent["runtime"], json!({ "kind": "worker" }));
    it.team.start().await.complete().await;
}

#[tokio::test]
async fn the_command_line_sets_one_up() {
    let (server, model) = (Server::start().await, Model::start(Api::Anthropic, |_| says("Hello.")).await);
    std::fs::write(server.setup.home.path().join("key"), format!("{KEY}\r\n")).unwrap();
    let runtime = model.runtime();
    let flags = ["--api", "Anthropic", "--base-url", runtime["base_url"].text(), "--model", "scripted"];
    let create = ["agent", "create", "greeter", "--state", "deployed", "--api-key-file", "key"];

    server.run_json(&[&create[..], &flags].concat()).await;
    server.run_json(&["agent", "update", "greeter", "--tools", "whoami, event_wait"]).await;
    let run = server.run_json(&["agent", "trigger", "greeter", "Say hello."]).await;

    server.admin.until(format!("/v1/runs/{}", run.id()), "output", "Hello.").await;
    assert_eq!(model.last_asked().tools, ["event_wait", "whoami"]);
}

//! Actions, replies and models wait for a slow provider, and webhooks pay nothing for that.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::support::model::{Api, Asked, Model, calls, says};
use crate::support::*;

/// This is longer than a webhook may take.
const SLOW: Duration = Duration::from_secs(3);
/// This is longer than a model's lease, and than a server that is stopping waits for a request.
const VERY_SLOW: Duration = Duration::from_secs(22);

async fn rogue_at(admin: &Client, home: &str) -> Integration {
    admin.integrate("rogue", json!({ "token": "t" }), json!({ "home": home })).await
}

async fn scene(reply: Reply) -> (Server, Mock, Integration) {
    let (server, mock) = (Server::start().await, Mock::start().await);
    server.admin.load_rogue(json!({})).await;
    mock.on("/", [reply]);
    let rogue = rogue_at(&server.admin, &mock.url).await;
    (server, mock, rogue)
}

async fn ending(team: &Team, run: &Value) -> Value {
    let look = async || Some(team.run(run.id()).await).filter(|run| !run["ended_at"].is_null());
    eventually("the run to end", look).await
}

#[tokio::test]
async fn reads_and_writes_wait_for_a_slow_answer() {
    let (_server, mock, rogue) = scene(Reply::ok(json!({})).after(SLOW)).await;

    let (read, written) =
        tokio::join!(rogue.act("get", json!({})), rogue.act("post", json!({ "twice": true })));

    for answer in [read, written] {
        answer.ok().assert_has(json!({ "status": "succeeded", "attempts": 1 }));
    }
    assert_eq!(mock.seen("/").len(), 3);
}

#[tokio::test]
async fn a_runs_lease_and_an_actions_record_outlast_a_very_slow_answer() {
    let ((_server, team), mock) = (Server::with_team().await, Mock::start().await);
    let github = mock.github(&team.admin).await;
    mock.on("/repos/", [Reply::ok(json!({ "id": 1 })).after(VERY_SLOW)]);
    let script = |asked: &Asked| match asked.results.len() {
        0 => calls("github__comment_on_issue", json!({ "repository": "a/b", "number": 1, "body": "Hi." })),
        _ => says("Done."),
    };
    let model = Model::start(Api::Anthropic, script).await;
    team.change_agent(json!({ "runtime": model.runtime() })).await;
    team.admin.grant(&github.id, &team.agent, json!({ "uses": ["act"] })).await;
    let comment = || github.comment_as(&team.admin).header("idempotency-key", "once");

    let run = team.trigger().await;
    let (first, repeat) = tokio::join!(comment(), comment());

    assert_eq!(first.ok(), repeat.ok());
    ending(&team, &run).await.assert_has(json!({ "state": "succeeded", "attempts": 1 }));
    let succeeded = json!({ "status": "succeeded" });
    json!(team.admin.list("/v1/actions").await).assert_has(json!([succeeded, succeeded]));
    assert_eq!(mock.seen("/").len(), 2);
}

#[tokio::test]
async fn a_server_that_is_stopping_records_the_action_that_is_under_way() {
    let (mut server, mock, rogue) = scene(Reply::ok(json!({})).after(VERY_SLOW)).await;
    let post = || rogue.act("post", json!({})).header("idempotency-key", "once");

    _ = tokio::join!(post().attempt(), async {
        mock.until_seen("/", 1).await;
        assert!(server.terminate().await.success());
    });
    server.start_again().await;

    post().await.ok().assert_has(json!({ "status": "succeeded", "attempts": 1 }));
}

#[tokio::test]
async fn an_action_may_wait_longer_than_a_webhook_but_not_run_longer() {
    let (_server, _mock, rogue) = scene(Reply::ok(json!({})).after(SLOW)).await;
    let misbehave = |order: &str| rogue.act("get", json!({ "then": order }));

    let answers: [_; 2] = tokio::join!(misbehave("loop"), misbehave("sleep")).into();

    for answer in answers {
        answer.refused(503).code("adapter_failed").saying("ran for longer than 2s 500ms");
    }
}

#[tokio::test]
async fn webhooks_are_taken_while_every_instance_for_actions_waits() {
    let (server, mock, rogue) = scene(Reply::never()).await;
    let mut rogues = vec![rogue];
    for _ in 0..16 {
        rogues.push(rogue_at(&server.admin, &mock.url).await);
    }
    let actions = rogues.iter().flat_map(|rogue| (0..16).map(|_| rogue.act("get", json!({})).into_future()));
    let mut actions: FuturesUnordered<_> = actions.collect();

    actions.next().await.unwrap().refused(503).saying("overloaded");

    rogues[0].poke().header("authorization", "Bearer t").await.event_id();
    server.assert_serving().await;
    mock.until_seen("/", 256).await;
}

#[tokio::test]
async fn a_provider_and_a_model_may_be_slow_to_connect() {
    let authority = Authority::new();
    let (server, far) = (Setup::new().trusting(&authority).start().await, authority.receiver().await.mock);
    let cable = Cable::slow_to(far.url.rsplit(':').next().unwrap().parse().unwrap(), SLOW).await;
    let url = format!("https://localhost:{}", cable.port);
    let choice = json!({ "finish_reason": "stop", "message": { "role": "assistant", "content": "Done." } });
    far.on("/chat/completions", [Reply::ok(json!({ "choices": [choice] }))]);
    server.admin.load_rogue(json!({})).await;
    let (rogue, team) = (rogue_at(&server.admin, &url).await, Team::new(&server.admin).await);
    let runtime = json!({ "kind": "model", "api": "openai", "base_url": url, "model": "far" });
    team.change_agent(json!({ "runtime": runtime })).await;

    let run = team.trigger().await;

    rogue.act("post", json!({})).await.ok();
    ending(&team, &run).await.assert_has(json!({ "state": "succeeded", "output": "Done." }));
}

#[tokio::test]
async fn an_mcp_client_that_gives_up_and_calls_again_does_not_act_twice() {
    let (server, api, gate) = (Server::start().await, Mock::start().await, std::sync::Arc::default());
    let (mcp, _github) = (server.admin.mcp(), api.github(&server.admin).await);
    let done = Reply::json(201, json!({ "id": 9 }));
    api.on("/", [done.clone().behind(&gate), done, Reply::json(502, json!({}))]);
    let comment = || {
        mcp.try_tool("github__comment_on_issue", json!({ "repository": "a/b", "number": 1, "body": "Hi." }))
    };

    tokio::select! {
        answer = comment() => panic!("it did not wait: {answer}"),
        _ = api.until_seen("/", 1) => {}
    }
    // This gives the server time to see that the client has gone.
    server.admin.signal("pause", json!({})).await;
    gate.notify_one();

    for (sent, is_error) in [(1, false), (2, false), (3, true), (3, true)] {
        let result = comment().await;
        assert_eq!((&result["isError"], api.seen("/").len()), (&is_error.into(), sent), "{result}");
    }
}

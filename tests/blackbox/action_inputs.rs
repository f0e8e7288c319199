//! Who is shown an action's input.

use crate::chats::apps::{ChatApp, Provider};
use crate::support::*;

fn comment() -> Value {
    json!({ "repository": github::REPOSITORY, "number": 1, "body": "On it." })
}

/// Asserts that a reader sees the one action, and gives the input that they see, which a list must agree on.
async fn input_for(reader: &Client, action: &Value) -> Value {
    let seen = reader.get(format!("/v1/actions/{}", action.id())).await.ok();
    assert_eq!(reader.list("/v1/actions").await, std::slice::from_ref(&seen));
    seen["input"].clone()
}

#[tokio::test]
async fn a_persons_input_is_in_the_answer_and_the_record_even_if_the_action_fails() {
    let (server, api) = (Server::start().await, Mock::start().await);
    let (admin, github) = (&server.admin, api.github(&server.admin).await);

    assert_eq!(github.comment_as(admin).await.ok()["input"], comment());
    admin
        .post(format!("{}/actions/comment_on_issue", github.path), json!({ "nosuch": 1 }))
        .await
        .refused(422);

    let expected = json!([{ "input": comment() }, { "status": "failed", "input": { "nosuch": 1 } }]);
    Value::from(admin.list("/v1/actions").await).assert_has(expected);
}

#[tokio::test]
async fn a_runs_input_is_shown_only_to_those_who_may_read_all_that_the_run_could() {
    let ((_server, team), api) = (Server::with_team().await, Mock::start().await);
    let Team { admin, owner, agent, .. } = &team;
    let (github, lender) = (api.github(admin).await, admin.person("lender").await);
    admin.patch(&github.path, json!({ "owner_id": lender.id })).await.ok();
    let grant = lender.grant(&github.id, agent, json!({ "uses": ["act"], "audience": [owner.id] })).await;
    let job = team.start().await;

    let action = github.comment_as(&job.token).await.ok();

    for reader in [&job.token, agent, owner, admin] {
        assert_eq!(input_for(reader, &action).await, comment());
    }
    assert!(input_for(&lender, &action).await.is_null());
    lender.delete(format!("/v1/grants/{grant}")).await.deleted();
    assert_eq!([input_for(owner, &action).await, input_for(admin, &action).await], [json!(null), comment()]);
}

#[tokio::test]
async fn an_input_that_may_come_from_direct_messages_is_not_shown_to_an_administrator() {
    let ((_server, team), api) = (Server::with_team().await, Mock::start().await);
    let (Team { admin, owner, agent, .. }, github) = (&team, api.github(&team.admin).await);
    admin.grant(&github.id, agent, json!({ "uses": ["act"] })).await;
    agent.write_to(owner, "Between us.").await.created();

    let action = github.comment_as(agent).await.ok();

    assert_eq!([input_for(owner, &action).await, input_for(admin, &action).await], [comment(), json!(null)]);
}

#[tokio::test]
async fn what_is_sent_to_a_chat_is_not_shown_to_an_administrator() {
    let (_server, Team { admin, owner, .. }) = &Server::with_team().await;
    let app = ChatApp::connect(admin, Provider::Slack).await;
    admin.patch(&app.integration.path, json!({ "owner_id": owner.id })).await.ok();
    let input = json!({ "conversation_id": app.chat("private").id, "text": "Between us." });

    let action =
        owner.post(format!("{}/actions/send_message", app.integration.path), input.clone()).await.ok();

    assert_eq!([input_for(owner, &action).await, input_for(admin, &action).await], [input, json!(null)]);
}

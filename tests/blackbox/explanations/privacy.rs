use super::*;
use crate::chats::apps::{ChatApp, Provider};

#[tokio::test]
async fn an_event_that_the_caller_may_not_see_changes_nothing_that_they_are_told() {
    let (server, team) = Server::with_team().await;
    let (granted, hidden) = (GitHub::connect(&server.admin).await, GitHub::connect(&server.admin).await);
    server.admin.grant(&granted.id, &team.agent, json!({})).await;
    let (wait, filter) = (team.agent.wait_for(OPENED).await, json!({ "event_type": OPENED }));
    let told = async || {
        let tried = team.agent.post("/v1/filters/test", filter.clone()).await.ok();
        (team.agent.verdict(&wait.path, "nothing_received").await, tried)
    };
    let before = told().await;

    let event = hidden.deliver(&issue(1)).await;
    hidden.send(&issue(1).signed_with("a guess")).await.refused(401);

    assert_eq!(told().await, before);
    team.agent.get(format!("{}/explain?event_id={event}", wait.path)).await.refused(404);
    let for_the_administrator =
        server.admin.get(format!("{}/explain?event_id={event}", wait.path)).await.ok();
    for_the_administrator.assert_has(json!({ "verdict": "no_access" }));
    for_the_administrator["suggestion"].assert_says(&hidden.id);
}

#[tokio::test]
async fn a_watcher_learns_of_a_wrong_secret_but_not_of_the_delivery() {
    let (server, github) = with_github().await;
    let agent = server.admin.agent("helper").await;
    server.admin.grant(&github.id, &agent, json!({})).await;
    let wait = agent.wait_for(OPENED).await;
    github.send(&issue(1).signed_with("a guess")).await.refused(401);

    assert_eq!(agent.verdict(&wait.path, "deliveries_rejected").await["delivery_id"], Value::Null);
}

#[tokio::test]
async fn a_private_chat_changes_nothing_that_an_administrator_is_told() {
    let server = Server::start().await;
    let (admin, app) = (&server.admin, ChatApp::connect(&server.admin, Provider::Slack).await);
    let filter = json!({ "event_type": app.all_events() });
    let wait = admin.wait(filter.clone()).await;
    let before = admin.verdict(&wait.path, "nothing_received").await;

    let event = app.send(app.chat("private").mention("The salaries.")).await;

    assert_eq!(admin.verdict(&wait.path, "nothing_received").await, before);
    assert_eq!(admin.post("/v1/filters/test", filter).await.ok()["events"], json!([]));
    admin.get(format!("{}/explain?event_id={event}", wait.path)).await.refused(404);
}

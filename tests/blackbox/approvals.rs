//! Actions that a grant holds until a person has approved their exact input.

use std::sync::Arc;

use crate::chats::apps::{ChatApp, Provider};
use crate::support::*;

/// An agent whose comments need the approval of a lead, who is not its owner.
struct Scene {
    server: Server,
    team: Team,
    lead: Client,
    github: GitHub,
    grant_path: String,
    api: Mock,
}

impl Scene {
    async fn new() -> Self {
        let ((server, team), api) = (Server::with_team().await, Mock::start().await);
        let (github, lead) = (api.github(&team.admin).await, team.admin.person("lead").await);
        let approval = json!({ "actions": ["comment_on_issue"], "targets": ["lead"] });
        let grant =
            team.admin.grant(&github.id, &team.agent, json!({ "uses": ["act"], "approval": approval })).await;
        Self { server, team, lead, github, grant_path: format!("/v1/grants/{grant}"), api }
    }

    async fn call(&self, caller: &Client) -> Value {
        self.github.comment_as(caller).await.expect(202)
    }

    async fn answer(&self, action: &Value, answer: &str) {
        self.lead.post(format!("{}/respond", question_of(action)), json!({ "answer": answer })).await.ok();
    }

    async fn until(&self, action: &Value, status: &str) -> Value {
        self.team.owner.until(format!("/v1/actions/{}", action.id()), "status", status).await
    }
}

fn question_of(action: &Value) -> String {
    format!("/v1/interactions/{}", action["interaction_id"].text())
}

fn outcome_of(action: &Value) -> Value {
    json!({ "event_type": "interaction.resolved", "source_id": action["interaction_id"] })
}

#[tokio::test]
async fn nothing_is_sent_until_the_approval_and_then_the_input_that_was_shown_is_sent_once() {
    let mut it = Scene::new().await;
    let job = it.team.start().await;
    let action = it.call(&job.token).await;
    action.assert_has(json!({ "status": "awaiting_approval", "attempts": 0 }));
    let question = it.lead.get(question_of(&action)).await.ok();
    question.assert_has(json!({ "kind": "approval", "action_id": action.id(), "targets": [it.lead.id] }));
    question["prompt"].assert_says(&action["input"].to_string());
    let wait = job.park(outcome_of(&action)).await;
    it.team.owner.get(format!("{wait}/explain")).await.ok()["message"]
        .assert_says("has yet to be answered by lead");
    it.server.crash_and_restart().await;
    assert!(it.api.seen("/").is_empty());

    it.answer(&action, "approved").await;

    let outcome = json!({ "answer": "approved", "action": { "id": action.id(), "status": "succeeded" } });
    it.team.claim().await.claimed["resume"]["wait"]["result"]["event"].assert_has(outcome);
    it.until(&action, "succeeded").await.assert_has(json!({ "attempts": 1, "output": { "id": 1 } }));
    assert_eq!(Vec::from_iter(it.api.seen("/").iter().map(Seen::json)), [json!({ "body": "On it." })]);
}

#[tokio::test]
async fn only_a_target_can_approve() {
    let it = Scene::new().await;
    let job = it.team.start().await;
    let action = it.call(&job.token).await;

    for caller in [&job.token, &it.team.agent, &it.team.owner, &it.team.admin] {
        caller
            .post(format!("{}/respond", question_of(&action)), json!({ "answer": "approved" }))
            .await
            .refused(403);
    }

    it.until(&action, "awaiting_approval").await;
}

#[tokio::test]
async fn an_approval_releases_its_own_call_and_no_other() {
    let it = Scene::new().await;
    let job = it.team.start().await;
    let (first, second) = (it.call(&job.token).await, it.call(&job.token).await);
    let own = job.token.ask(it.team.approval().with(json!({ "targets": ["lead"] }))).await;

    it.lead.respond(&own, "approved").await.ok();
    it.answer(&second, "approved").await;

    it.until(&second, "succeeded").await;
    it.until(&first, "awaiting_approval").await;
    it.call(&job.token).await;
    assert_eq!(it.api.seen("/").len(), 1);
}

#[tokio::test]
async fn every_other_ending_sends_nothing() {
    let it = Scene::new().await;
    let (job, doomed) = (it.team.start().await, it.team.start().await);
    let [rejected, dismissed, narrowed, revoked] = [
        it.call(&job.token).await,
        it.call(&job.token).await,
        it.call(&job.token).await,
        it.call(&job.token).await,
    ];
    let of_a_cancelled_run = it.call(&doomed.token).await;

    it.answer(&rejected, "rejected").await;
    it.lead.order(question_of(&dismissed), "cancel").await.ok();
    it.team.owner.order(&doomed.path, "cancel").await.ok();
    let others = json!({ "actions": ["comment_on_issue"], "targets": [it.team.owner.id] });
    it.team.admin.patch(&it.grant_path, json!({ "approval": others })).await.ok();
    it.answer(&narrowed, "approved").await;
    it.until(&narrowed, "cancelled").await["error"]["message"].assert_says("no longer may");
    it.team.admin.delete(&it.grant_path).await.deleted();
    it.answer(&revoked, "approved").await;

    it.until(&rejected, "rejected").await.assert_has(json!({ "error": { "code": "not_approved" } }));
    for action in [dismissed, of_a_cancelled_run, revoked] {
        it.until(&action, "cancelled").await.assert_has(json!({ "attempts": 0 }));
    }
    assert!(it.api.seen("/").is_empty());
}

#[tokio::test]
async fn the_outcome_starts_a_run_if_the_one_that_called_has_ended() {
    let it = Scene::new().await;
    let job = it.team.start().await;
    let action = it.call(&job.token).await;
    job.complete().await;

    it.answer(&action, "approved").await;

    let next = it.team.claim().await;
    next.claimed.assert_has(json!({ "source": "interaction", "session_id": job.session_id }));
    assert!(next.context().last().unwrap().ends_with(&format!("{}, is now `succeeded`.", action.id())));
    assert_eq!(next.token.get(format!("/v1/actions/{}", action.id())).await.ok()["output"]["id"], 1);
}

#[tokio::test]
async fn a_repeat_with_its_idempotency_key_asks_no_second_question_and_gets_the_result() {
    let it = Scene::new().await;
    let call = || it.github.comment_as(&it.team.agent).header("idempotency-key", "once");
    let action = call().await.expect(202);
    assert_eq!(call().await.expect(202).id(), action.id());

    it.answer(&action, "approved").await;

    it.until(&action, "succeeded").await;
    call().await.ok().assert_has(json!({ "id": action.id(), "status": "succeeded" }));
    assert_eq!((it.lead.list("/v1/interactions").await.len(), it.api.seen("/").len()), (1, 1));
}

#[tokio::test]
async fn it_is_tried_again_only_while_the_provider_is_known_not_to_have_taken_it() {
    let mut it = Scene::new().await;
    let limited = Reply::json(429, json!({ "message": "Slow down." })).header("retry-after", "1");
    it.api.on("/repos/", [limited, Reply::ok(json!({})).behind(&Arc::default())]);
    let action = it.call(&it.team.agent).await;
    it.answer(&action, "approved").await;
    it.api.until_seen("/", 2).await;

    it.server.crash_and_restart().await;

    let next = it.call(&it.team.agent).await;
    it.api.on("/repos/", [Reply::ok(json!({ "id": 1 }))]);
    it.answer(&next, "approved").await;
    it.until(&next, "succeeded").await;
    assert_eq!(it.api.seen("/").len(), 3);
}

#[tokio::test]
async fn a_second_grant_without_approval_does_not_lift_it() {
    let it = Scene::new().await;

    it.team.admin.grant(&it.github.id, &it.team.agent, json!({ "uses": ["act"] })).await;

    it.call(&it.team.agent).await;
}

#[tokio::test]
async fn an_mcp_client_is_told_how_to_wait_for_the_outcome() {
    let it = Scene::new().await;
    let (mcp, input) =
        (it.team.agent.mcp(), json!({ "repository": github::REPOSITORY, "number": 1, "body": "Hi." }));
    let action = mcp.tool("github__comment_on_issue", input.clone()).await;
    assert_eq!(mcp.tool("github__comment_on_issue", input.clone()).await.id(), action.id());
    action["next"].assert_says("event_wait");

    it.answer(&action, "approved").await;

    let wait = outcome_of(&action).with(json!({ "session_id": action["session_id"] }));
    let wait = it.team.agent.wait(wait).await.matched().await;
    assert_eq!(wait["result"]["event"]["action"]["status"], "succeeded");
    assert_eq!(mcp.tool("action_get", json!({ "action_id": action.id() })).await["output"]["id"], 1);
    assert_eq!(mcp.tool("github__comment_on_issue", input).await["status"], "awaiting_approval");
}

#[tokio::test]
async fn an_approval_that_makes_no_sense_is_refused_by_name() {
    let it = Scene::new().await;
    let approval = |actions: &[&str], targets: &[&str]| json!({ "approval": { "actions": actions, "targets": targets } });
    for (patch, field) in [
        (approval(&[], &["lead"]), "approval.actions"),
        (approval(&["coment_on_issue"], &["lead"]), "approval.actions"),
        (approval(&["get_issue"], &[]), "approval.targets"),
        (approval(&["get_issue"], &[&it.team.agent.id]), "approval.targets"),
        (approval(&["get_issue"], &["lead"]).with(json!({ "actions": ["add_labels"] })), "approval.actions"),
        (approval(&["get_issue"], &["lead"]).with(json!({ "uses": ["watch"] })), "approval"),
    ] {
        let answer = it.team.admin.patch(&it.grant_path, patch).await;
        assert!(matches!(answer.status, 404 | 422), "{answer}");
        answer.refused(answer.status).at(field);
    }
}

#[tokio::test]
async fn an_irreversible_action_stops_being_held_only_if_the_request_says_what_becomes_of_it() {
    let it = Scene::new().await;
    let id = it.grant_path.trim_start_matches("/v1/grants/");
    let update =
        async |flags| it.server.sh(&it.team.admin, &format!("wakeline grant update {id} {flags}")).await;
    update("--approve merge_pull_request --approvers lead").await.output();
    assert!(it.server.run(&["grant", "list"]).await.output().contains("APPROVAL"));

    for flags in ["--no-approval", "--approve get_issue --approvers lead"] {
        update(flags)
            .await
            .assert_failed(1, "`merge_pull_request` is irreversible, and would no longer be held");
    }

    let grant = update("--no-approval --actions get_issue --json").await.json();
    grant.assert_has(json!({ "actions": ["get_issue"], "approval": null }));
}

#[tokio::test]
async fn the_command_line_does_not_report_a_held_call_as_done() {
    let it = Scene::new().await;
    let input = json!({ "repository": github::REPOSITORY, "number": 1, "body": "Hi." });

    let line = format!("wakeline action call {} comment_on_issue '{input}'", it.github.id);

    let call = it.server.sh(&it.team.agent, &line).await;

    call.assert_failed(3, "once a person has approved it");
    it.answer(&serde_json::from_str(&call.stdout).unwrap(), "approved").await;
    let advice = &call.stderr[call.stderr.find(" wait interaction").unwrap()..];
    let outcome = it.server.sh(&it.team.agent, &format!("wakeline{advice}")).await.json();
    assert_eq!(outcome["event"]["action"]["status"], "succeeded");
    it.server.sh(&it.team.start().await.token, &line).await.assert_failed(3, " --park");
}

#[tokio::test]
async fn the_question_hides_an_input_from_whomever_the_actions_record_does() {
    let it = Scene::new().await;
    let app = ChatApp::connect(&it.team.admin, Provider::Slack).await;
    let approval = json!({ "actions": ["send_message"], "targets": ["lead"] });
    it.team
        .admin
        .grant(&app.integration.id, &it.team.agent, json!({ "uses": ["act"], "approval": approval }))
        .await;
    let (job, send) = (it.team.start().await, format!("{}/actions/send_message", app.integration.path));
    let action = job.token.post(send, json!({ "text": "zq", "channel": "C1" })).await.expect(202);

    assert!(it.lead.get(question_of(&action)).await.body.contains("zq"));
    it.answer(&action, "rejected").await;

    for path in [question_of(&action), "/v1/interactions".into(), format!("{}/messages", job.session_path)] {
        let shown = it.team.admin.get(path).await.ok().to_string();
        assert!(shown.contains("send_message") && !shown.contains("zq"), "{shown}");
    }
}

#[tokio::test]
async fn an_approved_action_can_be_called_off_between_attempts() {
    let it = Scene::new().await;
    it.api.on("/repos/", [Reply::json(429, json!({ "message": "Slow down." })).header("retry-after", "600")]);
    let action = it.call(&it.team.agent).await;
    it.answer(&action, "approved").await;
    it.api.until_seen("/", 1).await;

    it.lead.order(question_of(&action), "cancel").await.ok();

    let has_ended =
        async || Some(it.lead.get(question_of(&action)).await.ok()).filter(|it| it["event_id"].is_string());
    eventually("the question to end", has_ended).await;
    let is_over = |action: &Value| action["status"] == "cancelled" || action["status"] == "failed";
    let look =
        async || Some(it.team.owner.get(format!("/v1/actions/{}", action.id())).await.ok()).filter(is_over);
    assert_eq!(eventually("the action to end", look).await["attempts"], 1);
}

//! A newer event cancels all that its key's earlier runs are doing, or have left open.

use super::*;

/// Its runs may comment, with the owner's approval.
async fn scene() -> (Scene, String) {
    let it = Scene::new().await;
    let approval = json!({ "actions": ["comment_on_issue"], "targets": [it.team.owner.id] });
    it.team.admin.patch(&it.grant_path, json!({ "uses": ["watch", "act"], "approval": approval })).await.ok();
    let options = json!({
        "concurrency_key": "event.issue.number",
        "supersede": true,
        "actions": [{ "integration_id": it.github.id, "names": ["comment_on_issue"] }],
    });
    let routine = it.team.routine(every_issue().with(options)).await;
    (it, routine)
}

fn approve(team: &Team, action: &Value) -> Call {
    let path = format!("/v1/interactions/{}/respond", action["interaction_id"].text());
    team.owner.post(path, json!({ "answer": "approved" }))
}

#[tokio::test]
async fn a_run_that_waits_for_approval_is_cancelled_with_its_wait_its_questions_and_its_action() {
    let (Scene { server: _server, team, github, api, .. }, routine) = scene().await;
    let event = open_issue(&github, 1).await;
    let old = team.claim().await;
    let (question, action) =
        (old.token.ask(team.approval()).await, github.comment_as(&old.token).await.expect(202));
    let wait = old.park(question.outcome()).await;
    open_issue(&github, 2).await;
    let bystander = team.claim().await;

    open_issue(&github, 1).await;

    let new = team.claim().await;
    let cancelled = json!({ "state": "cancelled", "reason": "superseded", "superseded_by": new.id });
    team.run(&old.id).await.assert_has(cancelled);
    approve(&team, &action).await.refused(409).saying(&format!("superseded by {}", new.id));
    for path in [wait, question.path, format!("/v1/actions/{}", action.id())] {
        team.owner.until(path, "status", "cancelled").await;
    }
    let why = team.owner.get(format!("{routine}/explain")).query("event_id", &event).await.ok();
    why["message"].assert_says(&format!("it was superseded by {}", new.id));
    bystander.complete().await;
    team.assert_nothing_to_claim().await;
    assert!(api.seen("/").is_empty());
}

#[tokio::test]
async fn a_worker_that_is_still_busy_can_do_nothing_more() {
    let (Scene { server: _server, team, github, .. }, _) = scene().await;
    open_issue(&github, 1).await;
    let old = team.claim().await;

    open_issue(&github, 1).await;

    github.comment_as(&old.token).await.refused(401).code("lease_ended");
}

#[tokio::test]
async fn what_a_finished_run_has_left_open_is_cancelled_too() {
    let (Scene { server: _server, team, github, api, .. }, _) = scene().await;
    open_issue(&github, 1).await;
    let old = team.claim().await;
    let (question, action) =
        (old.token.ask(team.approval()).await, github.comment_as(&old.token).await.expect(202));
    old.complete().await;
    team.owner.respond(&question, "approved").await.ok();
    let acting_on_the_answer = team.claim().await;

    open_issue(&github, 1).await;

    acting_on_the_answer.assert_lease_ended().await;
    approve(&team, &action).await.refused(409);
    assert_eq!(team.ledger().await, ["succeeded", "cancelled superseded", "queued"]);
    assert!(api.seen("/").is_empty());
}

#[tokio::test]
async fn only_the_newest_run_can_be_retried_by_hand() {
    let (Scene { server: _server, team, github, .. }, _) = scene().await;
    let mut failed = Vec::new();
    for _ in 0..2 {
        open_issue(&github, 1).await;
        failed.push(format!("/v1/runs/{}", team.claim().await.fail().await.id()));
    }

    team.owner.order(&failed[0], "retry").await.refused(409).saying("superseded");
    team.owner.order(&failed[1], "retry").await.ok();
}

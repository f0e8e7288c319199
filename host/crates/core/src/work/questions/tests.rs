//! Tests the rules for questions that would take too long on a real clock.

use serde_json::json;

use crate::testing::{DAY, MILLISECOND, MINUTE, Team, body};

#[tokio::test]
async fn a_question_expires_after_seven_days_and_wakes_its_run_with_no_approval() {
    let team = Team::new().await;
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let question = team.ask_question(worker.token(), json!({})).await.unwrap();
    worker.park(&team, worker.wait_on(&team, question).await.unwrap()).await.unwrap();

    team.pass(7 * DAY - MILLISECOND).await;
    assert_eq!(team.question(question)["status"], "pending");
    assert_eq!(team.ledger(), ["running parked"]);
    team.pass(MILLISECOND).await;

    let resumed = team.claim().await.unwrap();
    let outcome = json!({ "status": "expired", "answer": null, "responder_id": null });
    assert_eq!(resumed.job["resume"]["wait"]["result"]["event"], outcome);
    assert_eq!(team.approve(question).await.unwrap_err().code, "interaction_ended");
    assert_eq!(team.ledger(), ["running resumed"]);
}

#[tokio::test]
async fn after_downtime_a_wait_gets_the_expiry_that_came_before_its_own_deadline() {
    let team = Team::new().await;
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let question = team.ask_question(worker.token(), json!({ "expires_in": "1d" })).await.unwrap();
    let wait = worker.wait_on(&team, question).await.unwrap();
    worker.park(&team, wait).await.unwrap();

    let team = team.restart(30 * DAY).await;

    assert_eq!(team.view(wait)["result"]["event"]["status"], "expired");
    assert_eq!(team.ledger(), ["running woken"]);
}

#[tokio::test]
async fn only_a_wait_on_a_question_lasts_over_a_day_and_none_over_seven() {
    let team = Team::new().await;
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let question = team.ask_question(worker.token(), json!({})).await.unwrap();

    for (mut request, most) in [
        (json!({ "event_type": super::RESOLVED, "source_id": question }), 7 * DAY),
        (json!({ "event_type": "signal.go" }), DAY),
    ] {
        request["timeout"] = json!("30d");
        let wait = team.view(team.wait_as(worker.token(), body(request)).await.unwrap());
        assert_eq!(wait["expires_at"], json!(team.now() + most));
        assert_eq!(wait["warnings"].as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn an_expiry_that_nothing_waits_for_queues_a_run_that_holds_until_the_agent_is_deployed() {
    let team = Team::new().await;
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let question = team.ask_question(worker.token(), json!({})).await.unwrap();
    worker.complete(&team).await.unwrap();
    team.change_agent(json!({ "state": "undeployed" })).await;

    team.pass(7 * DAY).await;
    team.pass(7 * DAY).await;
    assert_eq!(team.ledger(), ["succeeded", "queued"]);
    assert!(team.claim().await.is_none());
    team.change_agent(json!({ "state": "deployed" })).await;

    let job = team.claim().await.unwrap().job;
    assert_eq!(job["messages"][2]["interaction_id"], json!(question));
    assert_eq!([&job["envelope"]["event"]["status"], &job["mode"]], ["expired", "background"]);
}

#[tokio::test]
async fn an_answer_that_a_lost_worker_had_comes_to_the_next_as_a_message() {
    let team = Team::new().await;
    team.trigger().await;
    let lost = team.claim().await.unwrap();
    let question = team.ask_question(lost.token(), json!({})).await.unwrap();
    lost.wait_on(&team, question).await.unwrap();
    team.approve(question).await.unwrap();
    assert_eq!(team.thread(lost.session()).len(), 1);

    team.pass(MINUTE).await;

    let next = team.claim().await.unwrap();
    assert_eq!(next.job["messages"][1]["interaction_id"], json!(question));
    assert_eq!(team.status(next.wait_on(&team, question).await.unwrap()), "matched");
    team.pass(MINUTE).await;
    assert_eq!(team.thread(lost.session()).len(), 2);
    assert_eq!(team.ledger(), ["queued lease_expired"]);
}

#[tokio::test]
async fn an_outcome_that_a_run_limit_holds_is_offered_when_the_window_has_room() {
    let team = Team::new().await;
    team.change_agent(json!({ "run_limits": [{ "max_runs": 1, "window": "1h" }] })).await;
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let question = team.ask_question(worker.token(), json!({})).await.unwrap();
    worker.complete(&team).await.unwrap();
    team.approve(question).await.unwrap();

    team.pass(59 * MINUTE).await;
    assert!(team.claim().await.is_none());
    team.pass(MINUTE).await;

    assert_eq!(team.claim().await.unwrap().job["source"], "interaction");
}

//! Tests the rules for runs that would take too long on a real clock.

use serde_json::json;
use wakeline_base::limits;

use super::Heartbeat;
use crate::testing::{DAY, HOUR, MILLISECOND, MINUTE, Team, Worker, body};

async fn beat_for(team: &Team, worker: &Worker, minutes: u32) {
    for _ in 0..minutes * 2 {
        team.pass(MINUTE / 2).await;
        team.ask_as(worker.token(), body::<Heartbeat>(json!({}))).await.unwrap();
    }
}

#[tokio::test]
async fn a_lease_holds_to_its_last_millisecond_and_three_that_run_out_fail_the_run() {
    let team = Team::new().await;
    team.trigger().await;

    for after in ["queued lease_expired", "queued lease_expired", "failed lease_expired"] {
        let worker = team.claim().await.unwrap();
        team.pass(MINUTE - MILLISECOND).await;
        assert_eq!(team.ledger(), ["running"]);
        team.pass(MILLISECOND).await;
        assert_eq!(team.ledger(), [after]);
        assert_eq!(worker.complete(&team).await.err().unwrap().code, "lease_ended");
    }
    assert!(team.claim().await.is_none());
}

#[tokio::test]
async fn active_time_adds_up_over_leases_and_leaves_out_parking() {
    let team = Team::new().await;
    let run = team.trigger().await;
    let first = team.claim().await.unwrap();
    beat_for(&team, &first, 10).await;
    first.park_for_a_day(&team).await;

    team.pass(DAY - MILLISECOND).await;
    assert_eq!(team.ledger(), ["running parked"]);
    team.pass(MILLISECOND).await;
    let second = team.claim().await.unwrap();
    assert_eq!(second.job["resume"]["wait"]["status"], "timed_out");
    beat_for(&team, &second, 4).await;
    team.ask_as(second.token(), body::<Heartbeat>(json!({ "lease": "1h" }))).await.unwrap();
    team.pass(MINUTE - MILLISECOND).await;
    assert_eq!(team.ledger(), ["running resumed"]);
    team.pass(MILLISECOND).await;

    assert_eq!(team.ledger(), ["failed active_time_exceeded"]);
    assert_eq!([&team.run(run)["attempts"], &team.run(run)["active_millis"]], [1, 15 * 60_000]);
}

#[tokio::test]
async fn downtime_costs_a_run_one_lease_and_no_more_active_time() {
    let team = Team::new().await;
    let run = team.trigger().await;
    team.claim().await.unwrap();

    let team = team.restart(DAY).await;

    assert_eq!(team.claim().await.unwrap().job["attempts"], 2);
    assert_eq!(team.run(run)["active_millis"], 60_000);
}

#[tokio::test]
async fn a_retry_starts_afresh_with_all_its_time_and_no_checkpoint() {
    let team = Team::new().await;
    let run = team.trigger().await;
    team.claim().await.unwrap().park_for_a_day(&team).await;
    team.pass(DAY).await;
    team.claim_for(HOUR).await.unwrap();
    team.pass(HOUR).await;
    assert_eq!(team.ledger(), ["failed active_time_exceeded"]);

    team.retry(run).await;

    let job = team.claim().await.unwrap().job;
    assert_eq!(
        json!([job["attempts"], job["active_millis"], job["resume"], job["error"]]),
        json!([1, 0, null, null])
    );
}

#[tokio::test]
async fn a_long_history_keeps_its_first_step_and_its_latest() {
    let team = Team::new().await;
    let run = team.trigger().await;
    for _ in 0..limits::RUN_HISTORY_STEPS / 2 {
        team.claim().await.unwrap().park_for_a_day(&team).await;
        team.pass(DAY).await;
    }
    team.claim().await.unwrap().complete(&team).await.unwrap();

    let run = team.run(run);
    let history = run["history"].as_array().unwrap();
    assert_eq!(history.len(), limits::RUN_HISTORY_STEPS);
    assert_eq!([&history[0]["state"], &history[history.len() - 1]["state"]], ["queued", "succeeded"]);
    assert_eq!(run["attempts"], 1);
}

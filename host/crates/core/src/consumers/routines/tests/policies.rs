//! Tests when a burst closes, and when a run is retried.

use std::time::Duration;

use serde_json::{Value, json};
use wakeline_base::ids::{EventId, RoutineId};
use wakeline_base::limits;

use crate::access::grants::RevokeGrant;
use crate::consumers::routines::RoutinePatch;
use crate::testing::{HOUR, MILLISECOND, MINUTE, Team, Worker, body, id_of};
use crate::work::runs::Fail;

async fn team_with(mut options: Value) -> (Team, RoutineId) {
    let team = Team::new().await;
    options["event"] = json!({ "event_type": "shop.order" });
    options["sources"] = json!(team.sources);
    let routine = team.routine(options).await.unwrap();
    (team, routine)
}

async fn order(team: &Team) -> EventId {
    team.order(0, json!({})).await.unwrap()
}

fn bursts(team: &Team) -> Vec<Vec<EventId>> {
    team.runs(json!({})).iter().map(|run| team.events_of(id_of(&run["id"]))).collect()
}

async fn fail(team: &Team, worker: Worker) {
    team.ask_as(worker.token(), body::<Fail>(json!({ "message": "No." }))).await.unwrap();
}

#[tokio::test]
async fn a_burst_closes_when_its_key_has_been_quiet_for_the_period_even_across_a_restart() {
    let (team, _) = team_with(json!({ "debounce": { "period": "1m" } })).await;
    let first = order(&team).await;
    team.pass(MINUTE - MILLISECOND).await;
    let second = order(&team).await;

    let team = team.restart(MINUTE - MILLISECOND).await;
    assert!(team.claim().await.is_none());
    team.pass(MILLISECOND).await;
    let third = order(&team).await;

    assert_eq!(team.ledger(), ["queued", "queued collecting"]);
    assert_eq!(bursts(&team), [vec![first, second], vec![third]]);
}

#[tokio::test]
async fn a_key_that_is_never_quiet_gets_a_run_at_each_max_wait() {
    let (team, _) = team_with(json!({ "debounce": { "period": "1m", "max_wait": "2m" } })).await;

    for _ in 0..9 {
        order(&team).await;
        team.pass(MINUTE / 2).await;
    }

    assert_eq!(Vec::from_iter(bursts(&team).iter().map(Vec::len)), [4, 4, 1]);
}

#[tokio::test]
async fn a_burst_closes_before_its_payloads_outgrow_a_job() {
    let (team, _) = team_with(json!({ "debounce": { "period": "1m" } })).await;

    for _ in 0..3 {
        team.order(0, json!("x".repeat(limits::BURST_BYTES * 2 / 5))).await.unwrap();
    }
    team.settle().await;

    assert_eq!(Vec::from_iter(bursts(&team).iter().map(Vec::len)), [2, 1]);
}

#[tokio::test]
async fn a_burst_counts_once_toward_a_limit_and_keeps_its_events_when_suppressed() {
    let (team, _) = team_with(json!({ "debounce": { "period": "1m", "max_events": 2 } })).await;
    team.change_agent(json!({ "run_limits": [{ "max_runs": 1, "window": "1h" }] })).await;
    for _ in 0..4 {
        order(&team).await;
    }
    assert_eq!(team.ledger(), ["queued", "suppressed run_limit"]);

    team.claim().await.unwrap().complete(&team).await.unwrap();
    team.retry(id_of(&team.runs(json!({}))[1]["id"])).await;

    assert_eq!(team.claim().await.unwrap().job["envelopes"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_burst_is_not_handed_over_once_any_of_its_sources_is_revoked() {
    let (team, _) = team_with(json!({ "debounce": { "period": "1m" } })).await;
    team.order(1, json!({})).await.unwrap();
    order(&team).await;

    team.ask(RevokeGrant(team.grants[1])).await.unwrap();
    team.pass(MINUTE).await;

    assert!(team.claim().await.is_none());
    assert!(team.ledger()[0].ends_with("grant_revoked"), "{:?}", team.ledger());
}

#[tokio::test]
async fn an_open_burst_keeps_its_place_when_debounce_is_taken_away() {
    let (team, routine) = team_with(json!({ "debounce": { "period": "1h" } })).await;
    let first = order(&team).await;
    let patch = body::<RoutinePatch>(json!({ "debounce": null }));
    team.ask(patch.prepare(routine, &team.snapshot(), &team.admin()).unwrap()).await.unwrap();

    let second = order(&team).await;

    assert_eq!(bursts(&team), [[first], [second]]);
    assert_eq!(team.claim().await.unwrap().job["event_id"], json!(first));
}

#[tokio::test]
async fn a_failed_run_is_retried_after_pauses_that_double_and_keeps_its_turn() {
    let (mut team, _) = team_with(json!({ "retries": 2 })).await;
    let (first, second) = (order(&team).await, order(&team).await);

    for seconds in [5, 10] {
        fail(&team, team.claim().await.unwrap()).await;
        team = team.restart(Duration::from_secs(seconds) - MILLISECOND).await;
        assert_eq!(team.ledger(), ["queued retrying", "queued"]);
        assert!(team.claim().await.is_none());
        team.pass(Duration::from_secs(seconds) / 4).await;
    }
    let last = team.claim().await.unwrap();
    assert_eq!([&last.job["event_id"], &last.job["retries"]], [&json!(first), &json!(2)]);
    fail(&team, last).await;

    assert_eq!(team.ledger(), ["failed worker_failed", "queued"]);
    assert_eq!(team.claim().await.unwrap().job["event_id"], json!(second));
}

#[tokio::test]
async fn a_retry_is_one_more_try_for_a_run_whose_leases_run_out() {
    let (team, _) = team_with(json!({ "retries": 1 })).await;
    order(&team).await;

    let mut claims = 0;
    while team.claim().await.is_some() {
        claims += 1;
        team.pass(MINUTE).await;
        team.pass(HOUR).await;
    }

    assert_eq!((claims, team.ledger()), (limits::RUN_ATTEMPTS + 1, vec!["failed lease_expired".into()]));
}

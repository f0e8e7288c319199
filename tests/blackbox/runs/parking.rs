//! Parking a run on a wait, and resuming it.

use jiff::{SignedDuration, Timestamp};

use crate::support::*;

fn go() -> Value {
    json!({ "event_type": "signal.go" })
}

#[tokio::test]
async fn a_parked_run_survives_crashes_and_any_worker_resumes_it() {
    let (mut server, team) = Server::with_team().await;
    let job = team.start().await;
    let wait = job.token.wait(go()).await;
    let checkpoint = json!({ "step": 2, "draft": "naïve 🚀" });

    let parked = job.report("park", json!({ "wait_id": wait.id, "checkpoint": checkpoint })).await.ok();

    parked.assert_has(
        json!({ "state": "running", "reason": "parked", "parked_on": wait.id, "lease_expires_at": null }),
    );
    job.assert_lease_ended().await;
    server.crash_and_restart().await;
    team.assert_nothing_to_claim().await;
    let signal = team.owner.signal("go", json!({ "answer": 42 })).await;
    team.owner.until(&job.path, "reason", "woken").await.assert_has(json!({ "state": "running" }));
    server.crash_and_restart().await;

    let other_worker = team.owner.issue_key(&team.agent.id).await;
    let resumed = Job::of(&other_worker, other_worker.order("/v1/runs", "claim").await.ok());
    resumed.claimed.assert_has(json!({
        "id": job.id, "reason": "resumed", "parked_on": null, "attempts": 1,
        "resume": {
            "checkpoint": checkpoint, "wait": { "id": wait.id, "status": "matched", "result": signal },
        },
    }));
    job.assert_lease_ended().await;
    resumed.complete().await["history"].assert_has(json!([
        { "state": "queued" }, { "state": "running" }, { "reason": "parked", "wait_id": wait.id },
        { "reason": "woken" }, { "reason": "resumed" }, { "state": "succeeded" },
    ]));
}

#[tokio::test]
async fn a_run_wakes_however_its_wait_ends() {
    let (_server, team) = Server::with_team().await;
    let github = GitHub::connect(&team.admin).await;
    let grant = team.admin.grant(&github.id, &team.agent, json!({})).await;
    let resumed_with = async |status: &str, code: &str| {
        let job = team.claim().await;
        job.claimed["resume"]["wait"].assert_has(json!({ "status": status, "error": { "code": code } }));
        job
    };

    team.start().await.park(go().with(json!({ "timeout": "200ms" }))).await;
    let job = resumed_with("timed_out", "timed_out").await;

    team.owner.order(job.park(go()).await, "cancel").await.ok();
    let job = resumed_with("cancelled", "cancelled").await;

    job.park(json!({ "event_type": "github.push" })).await;
    team.admin.delete(format!("/v1/grants/{grant}")).await.deleted();
    let job = resumed_with("cancelled", "grant_revoked").await;

    job.park(go().with(json!({ "payload_mapping": { "url": "${event.missing}" } }))).await;
    team.owner.signal("go", json!({})).await;
    resumed_with("failed", "mapping_error").await.complete().await.assert_has(json!({ "attempts": 1 }));
}

#[tokio::test]
async fn parking_on_a_wait_that_has_ended_wakes_the_run_at_once() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let wait = job.token.wait(go()).await;
    team.owner.signal("go", json!({})).await;
    let ended = wait.matched().await;

    job.report("park", json!({ "wait_id": wait.id })).await.ok();

    assert_eq!(team.try_claim(json!({})).await.ok()["resume"]["wait"], ended);
}

#[tokio::test]
async fn only_the_wait_that_it_parked_on_wakes_a_run() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let aside = job.token.wait_for("signal.aside").await;
    job.park(go()).await;

    team.owner.signal("aside", json!({})).await;

    team.owner.until(&aside.path, "status", "matched").await;
    team.assert_nothing_to_claim().await;
}

#[tokio::test]
async fn a_run_parks_only_on_its_own_wait() {
    let (_server, team) = Server::with_team().await;
    let (job, other) = (team.start().await, team.start().await);

    for wait_id in [
        other.token.wait(go()).await.id,
        team.agent.wait(go()).await.id,
        "wait_01ARZ3NDEKTSV4RRFFQ69G5FAV".into(),
    ] {
        let answer = job.report("park", json!({ "wait_id": wait_id })).await;
        assert!(matches!(answer.status, 404 | 422), "{answer}");
        answer.refused(answer.status).at("wait_id");
    }

    job.complete().await;
}

#[tokio::test]
async fn after_a_lost_lease_the_next_worker_starts_from_the_last_checkpoint() {
    let (_server, team) = Server::with_team().await;
    let mut job = team.start().await;
    for step in 1..=4 {
        let wait = job.token.wait(go()).await;
        let usage = json!({ "input_tokens": 10, "output_tokens": step });
        job.report("park", json!({ "wait_id": wait.id, "checkpoint": step, "usage": usage })).await.ok();
        team.owner.signal("go", json!({ "step": step })).await;
        job = team.claim().await;
    }

    job.lose_lease().await;

    let job = team.claim().await;
    job.claimed.assert_has(json!({
        "attempts": 2, "resume": { "checkpoint": 4, "wait": { "result": { "event": { "step": 4 } } } },
    }));
    let ended = job.report("complete", json!({ "usage": { "input_tokens": 1 } })).await.ok();
    assert_eq!(
        ended["usage"],
        json!({ "input_tokens": 41, "cached_input_tokens": 0, "cache_write_tokens": 0, "output_tokens": 10 })
    );
}

#[tokio::test]
async fn a_parked_run_spends_no_active_time() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    job.park(go()).await;
    let spent = team.run(&job.id).await["active_millis"].as_u64().unwrap();

    sleep_until(Timestamp::now() + SignedDuration::from_millis(200)).await;
    team.owner.signal("go", json!({})).await;

    assert_eq!(team.owner.until(&job.path, "reason", "woken").await["active_millis"], spent);
    let ended = team.claim().await.complete().await;
    let at = |step: usize| ended["history"][step]["at"].time().as_millisecond();
    assert_eq!(ended["active_millis"], (at(2) - at(1)) + (at(5) - at(4)), "{ended}");
}

#[tokio::test]
async fn a_wait_that_fell_due_while_the_server_was_down_wakes_its_run_at_start() {
    let (mut server, team) = Server::with_team().await;
    let wait = team.start().await.park(go().with(json!({ "timeout": "500ms" }))).await;
    let due = team.owner.get(wait).await.ok()["expires_at"].time();

    server.kill().await;
    sleep_until(due).await;
    server.start_again().await;

    assert_eq!(team.claim().await.claimed["resume"]["wait"]["status"], "timed_out");
}

#[tokio::test]
async fn a_resumed_run_that_is_released_keeps_its_checkpoint_and_its_attempts() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let wait = job.token.wait(go()).await;
    job.report("park", json!({ "wait_id": wait.id, "checkpoint": "halfway" })).await.ok();
    team.owner.signal("go", json!({})).await;

    team.claim().await.report("release", json!({})).await.ok();

    team.claim().await.claimed.assert_has(
        json!({ "attempts": 1, "resume": { "checkpoint": "halfway", "wait": { "id": wait.id } } }),
    );
}

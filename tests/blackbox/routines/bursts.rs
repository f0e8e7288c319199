//! Routines that gather events into bursts, keep a session, or retry.

use super::*;

fn by_issue(options: Value) -> Value {
    every_issue().with(json!({ "concurrency_key": "event.issue.number" })).with(options)
}

#[tokio::test]
async fn each_keys_burst_is_one_run_with_all_its_events_in_order_even_after_a_crash() {
    let Scene { mut server, team, github, .. } = Scene::new().await;
    let routine = team.routine(by_issue(json!({ "debounce": { "period": "1h", "max_events": 3 } }))).await;
    let (first, other) = (open_issue(&github, 1).await, open_issue(&github, 2).await);
    let second = open_issue(&github, 1).await;
    team.assert_nothing_to_claim().await;
    let why = team.owner.get(format!("{routine}/explain")).query("event_id", &first).await.ok();
    why["message"].assert_says("is collecting a burst until");

    server.crash_and_restart().await;
    let third = open_issue(&github, 1).await;

    let job = team.claim().await;
    assert_eq!(ids(job.claimed["envelopes"].items()), [&first, &second, &third]);
    job.claimed
        .assert_has(json!({ "event_id": third, "burst_size": 3, "envelope": { "meta": { "id": third } } }));
    let pages = job.token.pages(format!("{}/events?limit=2", job.path)).await;
    pages[1].assert_has(json!({ "items": [{ "event_id": third, "envelope": job.claimed["envelope"] }] }));
    assert_eq!(ids(&team.owner.list(format!("/v1/runs?event_id={first}")).await), [&job.id]);
    team.runs().await[1].assert_has(json!({ "reason": "collecting", "event_id": other }));
}

#[tokio::test]
async fn a_quiet_key_starts_its_run_and_the_mapping_shapes_each_event() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    let options =
        json!({ "debounce": { "period": "50ms" }, "payload_mapping": { "n": "${event.issue.number}" } });
    team.routine(by_issue(options)).await;

    open_issue(&github, 7).await;

    team.claim().await.claimed.assert_has(json!({ "envelope": { "n": 7 }, "envelopes": [{ "n": 7 }] }));
}

#[tokio::test]
async fn without_the_options_a_routine_is_as_it_was() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    let routine = team.try_routine(by_issue(json!({}))).await.created();
    routine.assert_has(json!({ "debounce": null, "supersede": false, "keep_session": false, "retries": 0 }));
    open_issue(&github, 1).await;
    open_issue(&github, 1).await;

    let first = team.claim().await;
    assert_eq!(first.fail().await["state"], "failed");

    assert!(first.claimed["envelopes"].is_null());
    assert_ne!(team.claim().await.session_id, first.session_id);
}

#[tokio::test]
async fn runs_with_one_key_share_a_session_with_its_history() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    team.routine(by_issue(json!({ "keep_session": true }))).await;
    let mut jobs = Vec::new();

    for number in [1, 2, 1] {
        open_issue(&github, number).await;
        jobs.push(team.claim().await);
        jobs.last().unwrap().answer(&format!("Seen {number}.")).await;
    }

    assert!(jobs[2].session_id == jobs[0].session_id && jobs[1].session_id != jobs[0].session_id);
    assert_eq!(jobs[2].context(), ["Triage.", "Seen 1.", "Triage."]);
}

#[tokio::test]
async fn a_run_that_will_be_retried_says_when_and_why() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    let routine = team.routine(by_issue(json!({ "retries": 1 }))).await;
    open_issue(&github, 1).await;
    let job = team.claim().await;

    job.fail().await.assert_has(json!({ "state": "queued", "reason": "retrying", "retries": 1 }));

    job.assert_lease_ended().await;
    team.owner.list(format!("{}/trace", job.path)).await[0]["data"]
        .assert_has(json!({ "message": "It broke." }));
    assert_eq!(team.claim().await.fail().await["state"], "failed");
    assert_eq!(team.owner.get(routine).await.ok()["retries"], 1);
}

#[tokio::test]
async fn options_that_make_no_sense_are_refused_by_name() {
    let Scene { server: _server, team, .. } = Scene::new().await;
    let hourly = || json!({ "schedule": { "interval": "1h" } });
    for (request, field) in [
        (by_issue(json!({ "debounce": { "period": "0s" } })), "debounce.period"),
        (by_issue(json!({ "debounce": { "period": "2d" } })), "debounce.period"),
        (by_issue(json!({ "debounce": { "period": "1m", "max_wait": "1s" } })), "debounce.max_wait"),
        (by_issue(json!({ "debounce": { "period": "1m", "max_events": 0 } })), "debounce.max_events"),
        (by_issue(json!({ "retries": 300 })), "retries"),
        (hourly().with(json!({ "debounce": { "period": "1m" } })), "debounce"),
        (hourly().with(json!({ "supersede": true })), "supersede"),
    ] {
        team.try_routine(request).await.refused(422).at(field);
    }
}

#[tokio::test]
async fn the_command_line_sets_the_options_and_lists_a_bursts_events() {
    let Scene { server, team, github, .. } = Scene::new().await;
    let run = async |line: &str| server.sh_json(&team.owner, &format!("wakeline {line}")).await;
    let create =
        format!("routine create triage --agent {} --prompt Go --event github.issues.opened", team.agent.id);
    run(&format!(
        "{create} --debounce 1m --max-wait 2h --max-events 2 --supersede --keep-session --retries 3"
    ))
    .await;

    run("routine update triage --debounce 1h --supersede=false").await.assert_has(json!({
        "debounce": { "period": "1h", "max_wait": "2h", "max_events": 2 },
        "supersede": false, "keep_session": true, "retries": 3,
    }));

    let events = [open_issue(&github, 1).await, open_issue(&github, 2).await];
    let listed = run(&format!("run events {}", team.claim().await.id)).await;
    listed.assert_has(json!({ "items": events.map(|id| json!({ "event_id": id })) }));
    assert!(run("routine update triage --no-debounce").await["debounce"].is_null());
}

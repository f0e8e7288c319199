//! Which events give a routine a run, as it is changed, paused and deleted.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn an_event_gives_one_run_with_its_envelope_in_a_new_session() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    open_issue(&github, 1).await;
    let routine = team.try_routine(every_issue()).await.created();
    routine.assert_has(json!({
        "status": "active", "pause_reason": null, "sources": [github.id], "next_run_at": null, "warnings": [],
    }));

    let (job, event) = tokio::join!(team.claim(), open_issue(&github, 2));

    job.claimed.assert_has(json!({
        "source": "routine", "mode": "background", "routine_id": routine.id(), "event_id": event,
        "prompt": "Triage.", "actions": [], "messages": [{ "role": "routine", "text": "Triage." }],
    }));
    assert_eq!(job.claimed["envelope"], team.owner.event(&event).await);
    let session = team.owner.get(&job.session_path).await.ok();
    session.assert_has(json!({ "audience": [team.owner.id], "routine_id": routine.id(), "external": false }));
    let next = open_issue(&github, 3).await;
    assert_ne!(assert_runs_for(&team, &[&event, &next]).await[1]["session_id"], job.session_id);
}

#[tokio::test]
async fn an_event_that_any_part_of_the_filter_turns_down_leaves_no_trace() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    let filter = json!({
        "source_id": github::REPOSITORY, "match": { "issue.state": "open" },
        "condition": "event.issue.number > params.floor", "params": { "floor": 10 },
    });
    team.routine(on_issues(filter)).await;
    let wanted = || opened(json!({ "number": 11, "state": "open" }));

    for change in [
        json!({ "action": "closed" }),
        json!({ "repository": { "full_name": "example/other" } }),
        json!({ "issue": { "number": 11, "state": "closed" } }),
        json!({ "issue": { "number": 11 } }),
        json!({ "issue": { "number": 10, "state": "open" } }),
    ] {
        github.deliver(&Webhook::new("issues", wanted().payload().with(change).to_string())).await;
    }

    assert_runs_for(&team, &[&github.deliver(&wanted()).await]).await;
    assert_eq!(team.owner.list("/v1/sessions").await.len(), 1);
}

#[tokio::test]
async fn every_routine_and_wait_that_matches_gets_the_event_once() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    let either = json!({ "condition": "event.issue.number in [1, 1.0, 2] && event.action == 'opened'" });
    let mut routines = Vec::new();
    for trigger in [every_issue(), on_issues(either), json!({ "event": { "event_type": "GitHub.Issues.*" } })]
    {
        routines.push(team.try_routine(trigger).await.created());
    }
    let wait = team.agent.wait_for("github.issues.opened").await;

    let event = open_issue(&github, 1).await;

    wait.assert_takes(&event).await;
    for routine in routines {
        let list = format!("/v1/runs?routine_id={}", routine.id());
        let runs = eventually("its run", async || {
            Some(team.owner.list(&list).await).filter(|runs| !runs.is_empty())
        });
        json!(runs.await).assert_has(json!([{ "event_id": event }]));
    }
}

#[tokio::test]
async fn a_redelivery_a_replay_and_a_crash_give_no_second_run() {
    let Scene { mut server, team, github, .. } = Scene::new().await;
    team.routine(every_issue()).await;
    let webhook = opened(json!({ "number": 1 }));

    let events = join_all((0..5).map(|_| github.deliver(&webhook))).await;
    server.crash_and_restart().await;
    github.deliver(&webhook).await;
    for delivery in team.admin.list(format!("{}?outcome=accepted", github.deliveries_path())).await {
        team.admin.order(format!("/v1/deliveries/{}", delivery.id()), "replay").await.ok();
    }

    assert_runs_for(&team, &[&events[0], &open_issue(&github, 2).await]).await;
}

#[tokio::test]
async fn a_condition_or_key_that_fails_on_an_event_gives_a_failed_run_with_the_cause() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;

    for (trigger, cause) in [
        (on_issues(json!({ "condition": "event.issue.nubmer > 0" })), "nubmer"),
        (on_issues(json!({ "condition": "event.issue.nubmer == 1" })), "nubmer"),
        (on_issues(json!({ "condition": "event.isue.number in [1, 2]" })), "isue"),
        (
            on_issues(json!({
                "condition": "event.action == 'opened' && event.issue.nubmer == params.n",
                "params": { "n": 1 },
            })),
            "nubmer",
        ),
        (on_issues(json!({ "condition": "event.issue.number.startsWith('1')" })), "startsWith"),
        (
            on_issues(json!({
                "condition": "lists.range(2000).all(a, lists.range(2000).all(b, a + b + event.issue.number > 0))",
            })),
            "steps",
        ),
        (every_issue().with(json!({ "concurrency_key": "event.issue.nubmer" })), "nubmer"),
    ] {
        let routine = team.try_routine(trigger.clone()).await.created();
        let list = format!("/v1/runs?routine_id={}", routine.id());

        let event = open_issue(&github, 1).await;

        let run = eventually(&trigger.to_string(), async || team.owner.list(&list).await.pop()).await;
        run.assert_has(json!({
            "state": "failed", "reason": "trigger_condition_error", "event_id": event,
            "error": { "code": "trigger_condition_error" },
        }));
        run["error"]["message"].assert_says(cause);
        let ending = team.owner.list(format!("/v1/events?source_id={}", run.id())).await;
        json!(ending).assert_has(json!([{ "meta": { "event_type": "run.failed" } }]));
        team.owner.delete(format!("/v1/routines/{}", routine.id())).await.deleted();
    }

    team.assert_nothing_to_claim().await;
}

#[tokio::test]
async fn a_missing_field_is_no_error_where_the_rest_of_the_filter_says_no() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    team.routine(on_issues(json!({ "condition": "event.issue.number == 2 && event.issue.state == 'open'" })))
        .await;
    team.routine(on_issues(json!({ "condition": "has(event.issue.label) && event.issue.label == 'bug'" })))
        .await;
    team.routine(on_issues(
        json!({ "match": { "issue.number": 3 }, "condition": "event.issue.label == 'bug'" }),
    ))
    .await;

    open_issue(&github, 1).await;

    assert_runs_for(&team, &[&github.deliver(&opened(json!({ "number": 2, "state": "open" }))).await]).await;
}

#[tokio::test]
async fn a_condition_error_holds_up_no_later_run_and_can_be_retried_by_hand() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    team.routine(on_issues(json!({ "condition": "event.issue.number > 0" }))).await;
    let (odd, usual) = (github.deliver(&opened(json!({}))).await, open_issue(&github, 1).await);
    let runs = assert_runs_for(&team, &[&odd, &usual]).await;
    team.claim().await.complete().await.assert_has(json!({ "event_id": usual }));

    team.owner.order(format!("/v1/runs/{}", runs[0].id()), "retry").await.ok();

    team.claim().await.claimed.assert_has(
        json!({ "id": runs[0].id(), "prompt": "Triage.", "envelope": { "meta": { "id": odd } } }),
    );
}

#[tokio::test]
async fn a_paused_routine_queues_nothing_and_what_it_had_queued_goes_on() {
    let Scene { mut server, team, github, .. } = Scene::new().await;
    let routine = team.routine(every_issue()).await;
    let before = open_issue(&github, 1).await;
    assert_runs_for(&team, &[&before]).await;

    assert_eq!(team.owner.order(&routine, "pause").await.ok()["status"], "paused");
    open_issue(&github, 2).await;
    server.crash_and_restart().await;
    open_issue(&github, 3).await;
    assert_eq!(team.claim().await.claimed["event_id"], before);
    assert_eq!(team.owner.list("/v1/routines?status=paused").await.len(), 1);
    assert!(team.owner.list("/v1/routines?status=active").await.is_empty());
    team.owner
        .order(&routine, "resume")
        .await
        .ok()
        .assert_has(json!({ "status": "active", "pause_reason": null }));
    team.owner.order(&routine, "resume").await.ok();

    assert_runs_for(&team, &[&before, &open_issue(&github, 4).await]).await;
}

#[tokio::test]
async fn the_routines_of_an_agent_that_is_not_deployed_record_nothing() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    team.routine(on_issues(json!({ "condition": "event.issue.number > 0" }))).await;

    for verb in ["pause", "undeploy"] {
        team.order_agent(verb).await;
        open_issue(&github, 1).await;
        github.deliver(&opened(json!({}))).await;
    }
    team.order_agent("deploy").await;

    assert_runs_for(&team, &[&open_issue(&github, 2).await]).await;
}

#[tokio::test]
async fn a_patch_changes_only_what_it_gives_from_the_next_event_on() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    let routine =
        team.routine(every_issue().with(json!({ "concurrency_key": "event.repository.full_name" }))).await;
    let (original, issue) = (team.owner.get(&routine).await.ok(), open_issue(&github, 1).await);
    assert_runs_for(&team, &[&issue]).await;

    let renamed = json!({ "name": "builds", "prompt": "Build." });
    assert_eq!(team.owner.patch(&routine, renamed.clone()).await.ok(), original.with(renamed));
    let patched = team
        .owner
        .patch(&routine, json!({ "event": { "event_type": "github.push" }, "concurrency_key": null }))
        .await
        .ok();
    patched.assert_has(json!({ "prompt": "Build.", "sources": [github.id], "concurrency_key": null }));
    team.owner
        .patch(&routine, json!({ "prompt": "Lost.", "event": { "event_type": "signal.go" } }))
        .await
        .refused(422);

    open_issue(&github, 2).await;
    let runs = assert_runs_for(&team, &[&issue, &github.push().await]).await;
    runs.assert_has(json!([{ "prompt": "Triage." }, { "prompt": "Build.", "concurrency_key": null }]));
}

#[tokio::test]
async fn a_patch_swaps_one_kind_of_trigger_for_the_other() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    let routine = team.routine(every_issue()).await;

    let scheduled = team.owner.patch(&routine, json!({ "schedule": { "interval": "1h" } })).await.ok();
    scheduled.assert_has(json!({ "event": null, "sources": [], "schedule": { "interval": "1h" } }));
    open_issue(&github, 1).await;
    let watching = team.owner.patch(&routine, every_issue()).await.ok();
    watching.assert_has(json!({ "schedule": null, "next_run_at": null, "sources": [github.id] }));

    assert_runs_for(&team, &[&open_issue(&github, 2).await]).await;
}

#[tokio::test]
async fn deleting_a_routine_cancels_its_unfinished_runs_and_keeps_the_ledger() {
    let Scene { server: _server, team, github, .. } = Scene::new().await;
    let routine = team.routine(every_issue()).await;
    let events = [open_issue(&github, 1).await, open_issue(&github, 2).await, open_issue(&github, 3).await];
    assert_runs_for(&team, &events.each_ref().map(String::as_str)).await;
    team.claim().await.complete().await;
    let held = team.claim().await;

    team.owner.delete(&routine).await.deleted();

    open_issue(&github, 4).await;
    held.assert_lease_ended().await;
    team.assert_nothing_to_claim().await;
    let cancelled = json!({ "state": "cancelled", "reason": "routine_deleted" });
    team.runs().await.assert_has(json!([{ "state": "succeeded" }, cancelled, cancelled]));
}

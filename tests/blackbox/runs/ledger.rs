//! The ledger, an agent's states, and what people do to runs.

use crate::support::*;

#[tokio::test]
async fn a_manual_request_is_recorded_from_its_start_to_its_end() {
    let (mut server, team) = Server::with_team().await;
    team.owner.patch(&team.agent_path, json!({ "system_prompt": "Be brief." })).await.ok();

    let run = team.try_trigger(json!({ "prompt": "Summarise." })).await.created();
    run.assert_has(json!({
        "state": "queued", "reason": null, "source": "manual", "mode": "interactive",
        "agent_id": team.agent.id, "prompt": "Summarise.", "attempts": 0, "ended_at": null,
    }));
    server.crash_and_restart().await;
    let job = team.claim().await;
    job.claimed.assert_has(json!({
        "id": run.id(), "state": "running", "attempts": 1, "system_prompt": "Be brief.", "prompt": "Summarise.",
        "envelope": null, "resume": null, "actions": null,
        "messages": [{ "role": "person", "author_id": team.owner.id, "text": "Summarise." }],
    }));
    let usage = json!({ "input_tokens": 120, "output_tokens": 7 });
    job.report("complete", json!({ "output": "All quiet.", "usage": usage })).await.ok();
    server.crash_and_restart().await;

    let ended = team.run(&job.id).await;
    ended.assert_has(json!({
        "state": "succeeded", "output": "All quiet.", "error": null, "usage": usage, "lease_expires_at": null,
        "token": null, "history": [{ "state": "queued" }, { "state": "running" }, { "state": "succeeded" }],
    }));
    let times: Vec<_> = ended["history"].items().iter().map(|step| step["at"].time()).collect();
    assert!(times.is_sorted() && times[2] == ended["ended_at"].time(), "{ended}");
}

#[tokio::test]
async fn each_manual_request_has_a_new_session_that_the_owner_sees() {
    let (_server, team) = Server::with_team().await;

    let (first, second) = (team.start().await, team.start().await);

    assert_ne!(first.session_id, second.session_id);
    let session = team.owner.get(&first.session_path).await.ok();
    session.assert_has(json!({ "audience": [team.owner.id], "external": false, "routine_id": null }));
}

#[tokio::test]
async fn a_manual_request_needs_no_prompt_and_is_the_owners_alone() {
    let (_server, team) = Server::with_team().await;

    team.admin.order(&team.agent_path, "trigger").await.refused(403);
    team.owner.order(&team.agent_path, "trigger").await.created();

    team.claim().await.claimed.assert_has(json!({ "prompt": null, "messages": [] }));
    team.assert_nothing_to_claim().await;
}

#[tokio::test]
async fn an_agent_gets_no_run_until_it_is_deployed() {
    let server = Server::start().await;
    let path = format!("/v1/agents/{}", server.admin.agent("agent").await.id);
    assert_eq!(server.admin.get(&path).await.ok()["state"], "undeployed");

    server.admin.order(&path, "trigger").await.refused(409);
    for (verb, state, status) in
        [("pause", "paused", 409), ("deploy", "deployed", 201), ("undeploy", "undeployed", 409)]
    {
        assert_eq!(server.admin.order(&path, verb).await.ok()["state"], state);
        server.admin.order(&path, "trigger").await.expect(status);
    }

    assert_eq!(server.admin.list("/v1/runs").await.len(), 1);
}

#[tokio::test]
async fn queued_and_woken_runs_hold_while_the_agent_is_not_deployed_and_claimed_ones_go_on() {
    let (_server, team) = Server::with_team().await;

    for verb in ["pause", "undeploy"] {
        let (working, parked, queued) = (team.start().await, team.start().await, team.trigger().await);
        parked.park(json!({ "event_type": "signal.go" })).await;

        team.order_agent(verb).await;
        team.owner.signal("go", json!({})).await;
        team.owner.until(&parked.path, "reason", "woken").await;
        team.assert_nothing_to_claim().await;
        working.complete().await;

        let (first, _) = tokio::join!(team.claim(), team.order_agent("deploy"));
        let mut claimed = [first.id, team.claim().await.id];
        claimed.sort();
        assert_eq!(claimed, [&parked.id, queued.id()]);
    }
}

#[tokio::test]
async fn a_state_that_is_patched_holds_and_frees_runs_too() {
    let (_server, team) = Server::with_team().await;
    let run = team.trigger().await;

    team.owner.patch(&team.agent_path, json!({ "state": "paused" })).await.ok();
    team.assert_nothing_to_claim().await;

    let (job, _) =
        tokio::join!(team.claim(), team.owner.patch(&team.agent_path, json!({ "state": "deployed" })));
    assert_eq!(job.id, run.id());
}

#[tokio::test]
async fn the_list_narrows_by_agent_session_and_state() {
    let (_server, team) = Server::with_team().await;
    let sibling = Team::owned_by(&team.admin, &team.owner).await;
    let (done, failed, running) = (team.start().await, team.start().await, team.start().await);
    done.complete().await;
    failed.fail().await;
    let elsewhere = sibling.start().await;

    for (query, expected) in [
        (format!("agent_id={}", team.agent.id), vec![&done.id, &failed.id, &running.id]),
        (format!("session_id={}", failed.session_id), vec![&failed.id]),
        ("state=running".into(), vec![&running.id, &elsewhere.id]),
        ("state=running&order=desc&limit=1".into(), vec![&elsewhere.id, &running.id]),
        (format!("state=succeeded&agent_id={}", team.agent.id), vec![&done.id]),
        ("state=queued".into(), vec![]),
        (format!("session_id={}&agent_id={}", done.session_id, sibling.agent.id), vec![]),
    ] {
        assert_eq!(ids(&team.owner.list(format!("/v1/runs?{query}")).await), expected, "{query}");
    }
    team.owner.get("/v1/runs?state=finished").await.refused(422).at("state");
}

#[tokio::test]
async fn a_run_can_be_cancelled_while_it_is_queued_held_parked_or_woken() {
    let (_server, team) = Server::with_team().await;
    let (held, parked, woken) = (team.start().await, team.start().await, team.start().await);
    let wait = parked.park(json!({ "event_type": "signal.never" })).await;
    woken.park(json!({ "event_type": "signal.go" })).await;
    team.owner.signal("go", json!({})).await;
    let queued = format!("/v1/runs/{}", team.trigger().await.id());

    for path in [&queued, &held.path, &parked.path, &woken.path] {
        let cancelled = team.owner.order(path, "cancel").await.ok();
        cancelled.assert_has(json!({ "state": "cancelled", "reason": "requested", "parked_on": null }));
    }

    held.assert_lease_ended().await;
    team.owner
        .get(wait)
        .await
        .ok()
        .assert_has(json!({ "status": "cancelled", "error": { "code": "run_ended" } }));
    team.assert_nothing_to_claim().await;
}

#[tokio::test]
async fn cancelling_withdraws_a_runs_questions_and_does_not_undo_an_ending() {
    let (_server, team) = Server::with_team().await;
    let (asking, done) = (team.start().await, team.start().await);
    let question = asking.token.ask(team.approval()).await;
    done.complete().await;

    team.owner.order(&asking.path, "cancel").await.ok();
    team.owner.order(&done.path, "cancel").await.refused(409);

    assert_eq!(team.owner.get(&question.path).await.ok()["status"], "cancelled");
    assert_eq!(team.run(&done.id).await["state"], "succeeded");
}

#[tokio::test]
async fn a_retried_run_goes_to_the_back_and_starts_from_its_beginning() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let signal = team.owner.signal("go", json!({})).await;
    let wait = job.token.wait_for("signal.go").await;
    job.report("park", json!({ "wait_id": wait.id, "checkpoint": "halfway" })).await.ok();
    team.claim().await.fail().await;
    let ahead = team.trigger().await;

    let retried = team.owner.order(&job.path, "retry").await.ok();

    retried.assert_has(
        json!({ "id": job.id, "state": "queued", "reason": "retried", "error": null, "ended_at": null }),
    );
    assert_eq!(team.claim().await.id, ahead.id());
    let again = team.claim().await;
    again.claimed.assert_has(json!({ "id": job.id, "attempts": 1, "resume": null, "prompt": "Begin." }));
    job.assert_lease_ended().await;
    let repeated = again.token.wait_for("signal.go").await;
    team.owner.signal("go", json!({})).await;
    repeated.assert_takes(signal.id()).await;
}

#[tokio::test]
async fn only_a_failed_or_skipped_run_can_be_retried() {
    let (_server, team) = Server::with_team().await;
    let (done, cancelled, held) = (team.start().await, team.start().await, team.start().await);
    done.complete().await;
    team.owner.order(&cancelled.path, "cancel").await.ok();
    let queued = format!("/v1/runs/{}", team.trigger().await.id());

    for path in [&done.path, &cancelled.path, &held.path, &queued] {
        team.owner.order(path, "retry").await.refused(409);
    }
}

#[tokio::test]
async fn each_ending_is_one_event_with_the_run_as_its_source() {
    let (_server, team) = Server::with_team().await;
    let (done, failed, cancelled) = (team.start().await, team.start().await, team.start().await);
    let wait = team.owner.wait(json!({ "event_type": "run.*", "source_id": failed.id })).await;

    done.report("complete", json!({ "output": { "closed": 3 } })).await.ok();
    failed.fail().await;
    team.owner.order(&cancelled.path, "cancel").await.ok();

    let meta = |name: &str, job: &Job| json!({ "event_type": name, "source_kind": "run", "source_id": job.id, "agent_id": team.agent.id });
    let events = team.owner.list("/v1/events?event_type=run.*").await;
    json!(events).assert_has(json!([
        { "meta": meta("run.succeeded", &done), "event": { "state": "succeeded", "output": { "closed": 3 } } },
        {
            "meta": meta("run.failed", &failed),
            "event": { "state": "failed", "error": { "code": "worker_failed", "message": "It broke." } },
        },
        { "meta": meta("run.cancelled", &cancelled), "event": { "state": "cancelled" } },
    ]));
    wait.assert_takes(events[1].id()).await;
}

#[tokio::test]
async fn the_catalog_says_that_runs_and_questions_can_be_waited_on_but_start_no_routine() {
    let server = Server::start().await;
    let catalog = server.admin.list("/v1/catalog").await;

    for name in ["run.succeeded", "run.failed", "run.cancelled", "interaction.resolved"] {
        let entry = catalog.iter().find(|entry| entry["name"] == name).expect(name);
        entry.assert_has(json!({ "can_wait": true, "can_start_routine": false }));
    }
}

#[tokio::test]
async fn deleting_an_agent_ends_its_runs_questions_and_routines() {
    let (_server, team) = Server::with_team().await;
    let (held, parked, queued) = (team.start().await, team.start().await, team.trigger().await);
    let question = parked.token.ask(team.approval()).await;
    parked.park(question.outcome()).await;
    let routine = team.routine(json!({ "schedule": { "interval": "1h" } })).await;

    team.owner.delete(&team.agent_path).await.deleted();

    held.token.get("/v1/me").await.refused(401);
    let cancelled = |id: &str| json!({ "id": id, "state": "cancelled", "reason": "agent_deleted" });
    json!(team.admin.list("/v1/runs").await).assert_has(json!([
        cancelled(&held.id),
        cancelled(&parked.id),
        cancelled(queued.id())
    ]));
    assert!(team.owner.list("/v1/interactions?status=pending").await.is_empty());
    team.admin.get(routine).await.refused(404);
}

#[tokio::test]
async fn a_repeated_manual_request_gives_one_run() {
    let (_server, team) = Server::with_team().await;
    let request = |prompt| team.try_trigger(json!({ "prompt": prompt })).header("idempotency-key", "once");

    let first = request("Go.").await.created();

    assert_eq!(request("Go.").await.created(), first);
    request("Stop.").await.refused(409);
    assert_eq!(team.runs().await, json!([first]));
}

//! The session that asked gets the outcome once: through a wait, or else as a message.

use jiff::SignedDuration;

use crate::support::*;

/// The outcomes that a session's thread holds.
async fn stored_outcomes(team: &Team, session_id: &str) -> Value {
    team.thread(session_id)
        .await
        .items()
        .iter()
        .filter(|message| message["role"] == "interaction")
        .cloned()
        .collect()
}

#[tokio::test]
async fn a_wait_that_takes_the_outcome_leaves_no_message_and_no_run() {
    let (mut server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    job.park(question.outcome()).await;
    server.crash_and_restart().await;

    team.owner.respond(&question, "approved").await.ok();

    let job = team.claim().await;
    assert_eq!(job.claimed["resume"]["wait"]["result"]["event"]["answer"], "approved");
    job.complete().await;
    assert_eq!(stored_outcomes(&team, &job.session_id).await, json!([]));
    assert_eq!(ids(team.runs().await.items()), [job.id]);
}

#[tokio::test]
async fn with_no_wait_every_ending_is_a_message_that_queues_a_run() {
    let (_server, team) = Server::with_team().await;

    for (status, expires_in) in [("completed", "1h"), ("cancelled", "1h"), ("expired", "200ms")] {
        let job = team.start().await;
        let question = job.token.ask(team.approval().with(json!({ "expires_in": expires_in }))).await;
        job.complete().await;

        match status {
            "completed" => _ = team.owner.respond(&question, "rejected").await.ok(),
            "cancelled" => _ = team.owner.order(&question.path, "cancel").await.ok(),
            _ => {}
        }

        let next = team.claim().await;
        next.claimed.assert_has(json!({
            "source": "interaction", "session_id": job.session_id,
            "mode": if status == "expired" { "background" } else { "interactive" },
            "envelope": { "event": { "status": status }, "meta": { "source_id": question.id } },
            "messages": [
                { "role": "person" },
                { "role": "interaction", "interaction_id": question.id, "run_id": next.id },
            ],
        }));
        next.complete().await;
        team.assert_nothing_to_claim().await;
    }
}

#[tokio::test]
async fn an_outcomes_run_has_the_askers_mode_and_holds_while_the_agent_is_not_deployed() {
    let (_server, team) = Server::with_team().await;
    team.routine(json!({ "schedule": { "at": jiff::Timestamp::now().to_string() } })).await;
    let job = team.claim().await;
    let question = job.token.ask(team.approval()).await;
    job.complete().await;
    team.order_agent("undeploy").await;

    team.owner.respond(&question, "approved").await.ok();

    team.runs()
        .await
        .assert_has(json!([{}, { "source": "interaction", "state": "queued", "mode": "background" }]));
    team.assert_nothing_to_claim().await;
    team.order_agent("reset").await;
    team.order_agent("deploy").await;
    team.claim()
        .await
        .claimed
        .assert_has(json!({ "actions": [], "messages": [{ "interaction_id": question.id }] }));
}

#[tokio::test]
async fn a_late_wait_returns_at_once_and_withdraws_the_message_and_its_run() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    let answered = team.owner.respond(&question, "approved").await.ok();
    stored_outcomes(&team, &job.session_id).await.assert_has(json!([{ "id": answered["message_id"] }]));

    let wait = job.token.wait(question.outcome()).await;

    wait.created.assert_has(json!({ "status": "matched", "event_id": answered["event_id"] }));
    assert_eq!(stored_outcomes(&team, &job.session_id).await, json!([]));
    job.complete().await;
    team.runs().await.assert_has(json!([{}, { "state": "cancelled", "reason": "withdrawn" }]));
    team.assert_nothing_to_claim().await;
    assert!(team.owner.list("/v1/events?event_type=run.cancelled").await.is_empty());
}

#[tokio::test]
async fn a_late_wait_withdraws_nothing_that_a_worker_has_had() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    job.complete().await;
    team.owner.respond(&question, "approved").await.ok();
    let next = team.claim().await;

    assert_eq!(next.token.wait(question.outcome()).await.created["status"], "matched");
    next.report("release", json!({})).await.ok();
    team.agent.wait(question.outcome().with(json!({ "session_id": job.session_id }))).await.matched().await;

    assert_eq!(team.claim().await.id, next.id);
    assert_eq!(stored_outcomes(&team, &job.session_id).await.items().len(), 1);
}

#[tokio::test]
async fn an_external_session_gets_only_the_message_which_a_late_wait_withdraws() {
    let (_server, team) = Server::with_team().await;
    let session_id = team.agent.session(json!(null)).await;
    let inside = json!({ "session_id": session_id });
    let question = team.agent.ask(team.approval().with(inside.clone())).await;

    team.owner.respond(&question, "approved").await.ok();

    let stored = stored_outcomes(&team, &session_id).await;
    stored.assert_has(json!([{ "interaction_id": question.id, "run_id": null }]));
    stored[0]["text"].assert_says("approved");
    assert_eq!(team.runs().await, json!([]));
    assert_eq!(team.agent.wait(question.outcome().with(inside)).await.created["status"], "matched");
    assert_eq!(team.thread(&session_id).await, json!([]));
}

#[tokio::test]
async fn a_message_interrupts_the_wait_and_leaves_the_question_open() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    job.park(question.outcome()).await;

    team.say(&job.session_id, "Which build?").await;

    let job = team.claim().await;
    job.claimed["resume"]["wait"]
        .assert_has(json!({ "status": "interrupted", "message": { "text": "Which build?" } }));
    job.park(question.outcome().with(json!({ "interruptible": false }))).await;
    let later = team.say(&job.session_id, "And after that?").await;
    team.assert_nothing_to_claim().await;
    team.owner.respond(&question, "approved").await.ok();
    assert_eq!(team.claim().await.complete().await.id(), job.id);
    assert_eq!(ids(team.runs().await.items()), [&job.id, later["run_id"].text()]);
}

#[tokio::test]
async fn an_outcome_that_comes_after_its_wait_has_ended_is_a_message() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    job.token.wait(question.outcome().with(json!({ "timeout": "1ms" }))).await.ended("timed_out").await;
    job.token.wait(question.outcome()).await.cancel().await.ok();

    team.owner.respond(&question, "rejected").await.ok();

    assert_eq!(stored_outcomes(&team, &job.session_id).await.items().len(), 1);
}

#[tokio::test]
async fn an_outcome_that_a_lost_worker_took_can_be_taken_again() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    let wait = job.token.wait(question.outcome()).await;
    team.owner.respond(&question, "approved").await.ok();
    wait.matched().await;

    job.lose_lease().await;

    let job = team.claim().await;
    assert_eq!(job.token.wait(question.outcome()).await.created["result"]["event"]["answer"], "approved");
    job.complete().await;
    team.assert_nothing_to_claim().await;
}

#[tokio::test]
async fn a_wait_and_an_answer_that_race_deliver_the_outcome_once() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;

    for _ in 0..20 {
        let question = job.token.ask(team.approval()).await;
        let (wait, answer) =
            tokio::join!(job.token.wait(question.outcome()), team.owner.respond(&question, "approved"));
        wait.assert_takes(answer.ok()["event_id"].text()).await;
    }

    job.complete().await;
    assert_eq!(stored_outcomes(&team, &job.session_id).await, json!([]));
    team.assert_nothing_to_claim().await;
}

#[tokio::test]
async fn a_wait_needs_the_exact_name_the_question_and_the_session_that_asked() {
    let (_server, team) = Server::with_team().await;
    let (job, other) = (team.start().await, team.start().await);
    let question = job.token.ask(team.approval()).await;

    job.token.try_wait(json!({ "event_type": "interaction.resolved" })).await.refused(422).at("source_id");
    for name in ["interaction.*", "*"] {
        job.token.try_wait(question.outcome().with(json!({ "event_type": name }))).await.refused(422);
    }
    let unknown = json!({ "source_id": "ixn_01ARZ3NDEKTSV4RRFFQ69G5FAV" });
    for (caller, terms) in [
        (&other.token, question.outcome()),
        (&other.token, json!({ "any_of": [{ "event_type": "signal.go" }, question.outcome()] })),
        (&team.agent, question.outcome()),
        (&team.owner, question.outcome()),
        (&job.token, question.outcome().with(unknown)),
    ] {
        let answer = caller.try_wait(terms).await;
        assert!(matches!(answer.status, 403 | 404 | 422), "{answer}");
    }
}

#[tokio::test]
async fn a_wait_on_a_question_lasts_up_to_seven_days_and_can_be_one_branch_of_several() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;

    for (timeout, days, warnings) in [(json!(null), 7, 0), (json!("3d"), 3, 0), (json!("8d"), 7, 1)] {
        let wait = job.token.wait(question.outcome().with(json!({ "timeout": timeout }))).await;
        let lasts = wait.created["expires_at"].time().duration_since(wait.created["created_at"].time());
        assert_eq!(
            (lasts, wait.created["warnings"].items().len()),
            (SignedDuration::from_hours(days * 24), warnings)
        );
        assert_eq!(wait.cancel().await.ok()["interruptible"], true);
    }

    let either =
        job.token.wait(json!({ "any_of": [{ "event_type": "signal.never" }, question.outcome()] })).await;
    team.owner.respond(&question, "approved").await.ok();
    assert_eq!(either.matched().await["branch"], 1);
    assert_eq!(stored_outcomes(&team, &job.session_id).await, json!([]));
}

#[tokio::test]
async fn an_outcome_whose_wait_cannot_map_it_still_reaches_the_session() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval()).await;
    let mapping = json!({ "payload_mapping": { "said": "${event.anwser}" } });
    let wait = job.token.wait(question.outcome().with(mapping)).await;

    team.owner.respond(&question, "approved").await.ok();

    wait.ended("failed").await;
    assert_eq!(stored_outcomes(&team, &job.session_id).await.items().len(), 1);
}

#[tokio::test]
async fn a_run_that_an_outcome_started_goes_on_to_the_next_of_several() {
    let (_server, team) = Server::with_team().await;
    let asker = team.start().await;
    let (first, second) = (asker.token.ask(team.approval()).await, asker.token.ask(team.approval()).await);
    asker.complete().await;
    team.owner.respond(&first, "approved").await.ok();

    let wait = team.claim().await.token.wait(json!({ "any_of": [first.outcome(), second.outcome()] })).await;
    team.owner.respond(&second, "rejected").await.ok();

    assert_eq!(wait.matched().await["branch"], 1);
}

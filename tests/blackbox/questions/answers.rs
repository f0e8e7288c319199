//! Who may end a question, and with what.

use futures_util::future::join_all;
use jiff::SignedDuration;

use crate::support::*;

#[tokio::test]
async fn a_target_finds_a_question_and_the_answer_becomes_an_event() {
    let (mut server, team) = Server::with_team().await;
    let (ada, job) = (team.admin.person("ada").await, team.start().await);
    let question = job.token.ask(team.approval().with(json!({ "targets": ["@Ada", " ada ", ada.id] }))).await;
    question.created.assert_has(json!({
        "status": "pending", "answer": null, "targets": [ada.id], "agent_id": team.agent.id,
        "session_id": job.session_id, "run_id": job.id,
    }));
    let lasts = question.created["expires_at"].time().duration_since(question.created["created_at"].time());
    assert_eq!(lasts, SignedDuration::from_hours(7 * 24));
    server.crash_and_restart().await;
    assert_eq!(ids(&ada.list("/v1/interactions?status=pending").await), [&question.id]);

    let answered = ada.respond(&question, "rejected").await.ok();

    let outcome = json!({ "status": "completed", "answer": "rejected", "responder_id": ada.id });
    answered.assert_has(outcome.clone());
    assert!(ada.list("/v1/interactions?status=pending").await.is_empty());
    let envelope = team.owner.event(answered["event_id"].text()).await;
    assert_eq!(envelope["event"], outcome);
    envelope["meta"].assert_has(json!({
        "event_type": "interaction.resolved", "source_kind": "interaction", "source_id": question.id,
    }));
}

#[tokio::test]
async fn nobody_but_a_target_can_answer() {
    let (_server, team) = Server::with_team().await;
    let (ada, outsider) = (team.admin.person("ada").await, team.admin.person("outsider").await);
    let job = team.start().await;
    let question = job.token.ask(team.approval().with(json!({ "targets": ["ada"] }))).await;

    for caller in [&team.admin, &team.owner, &team.agent, &job.token, &ada.agent("adas-agent").await] {
        caller.respond(&question, "approved").await.refused(403);
    }
    outsider.respond(&question, "approved").await.refused(404);

    assert_eq!(ada.get(&question.path).await.ok()["status"], "pending");
}

#[tokio::test]
async fn of_answers_and_dismissals_that_race_one_counts() {
    let (_server, team) = Server::with_team().await;
    let (ada, job) = (team.admin.person("ada").await, team.start().await);
    let question = job.token.ask(team.approval().with(json!({ "targets": [ada.id, team.owner.id] }))).await;

    let calls = [
        ada.respond(&question, "approved"),
        team.owner.respond(&question, "rejected"),
        ada.order(&question.path, "cancel"),
    ];
    let answers = join_all(calls.map(Call::into_future)).await;

    let (won, lost): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 200);
    assert_eq!(won.len(), 1);
    for answer in lost {
        answer.refused(409);
    }
    let winner = won[0].ok();
    json!(team.owner.list("/v1/events?event_type=interaction.resolved").await)
        .assert_has(json!([{ "event": { "status": winner["status"], "answer": winner["answer"] } }]));
    assert_eq!(team.runs().await.items().len(), 2);
}

#[tokio::test]
async fn a_target_the_agent_or_its_owner_can_dismiss_it_but_not_the_rest_of_the_audience() {
    let (_server, team) = Server::with_team().await;
    let (ada, member) = (team.admin.person("ada").await, team.admin.person("member").await);
    let asking = team
        .approval()
        .with(json!({ "targets": ["ada"], "session_id": team.agent.session(json!([member.id])).await }));

    for caller in [&ada, &team.agent, &team.owner] {
        let question = team.agent.ask(asking.clone()).await;
        member.order(&question.path, "cancel").await.refused(403);

        let cancelled = caller.order(&question.path, "cancel").await.ok();

        let outcome = json!({ "status": "cancelled", "answer": null });
        cancelled.assert_has(outcome.clone());
        member.event(cancelled["event_id"].text()).await["event"].assert_has(outcome);
        ada.respond(&question, "approved").await.refused(409);
    }
}

#[tokio::test]
async fn a_question_expires_without_an_answer_even_while_the_server_is_down() {
    let (mut server, team) = Server::with_team().await;
    let job = team.start().await;
    let question = job.token.ask(team.approval().with(json!({ "expires_in": "500ms" }))).await;
    job.park(question.outcome()).await;

    server.kill().await;
    sleep_until(question.created["expires_at"].time()).await;
    server.start_again().await;

    team.owner.respond(&question, "approved").await.refused(409);
    let outcome = json!({ "status": "expired", "answer": null, "responder_id": null });
    team.claim().await.claimed["resume"]["wait"]
        .assert_has(json!({ "status": "matched", "result": { "event": outcome } }));
    team.owner.get(&question.path).await.ok().assert_has(outcome);
}

#[tokio::test]
async fn an_answer_must_fit_the_kind_and_is_stored_as_the_option_is_written() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let long = "x".repeat(256 * KIB + 1);

    for (kind, refused, given, stored) in [
        (
            json!({ "kind": "approval" }),
            vec!["", "yes", "not approved", "approved?"],
            " Approved\r\n",
            "approved",
        ),
        (
            json!({ "kind": "choice", "options": ["Staging", "Café"] }),
            vec!["", "Stag", "0", "approved"],
            "café ",
            "Café",
        ),
        (json!({ "kind": "text" }), vec!["", " ", &long], "Line one\r\n“two” 🚀", "Line one\r\n“two” 🚀"),
    ] {
        let question = job.token.ask(team.approval().with(kind)).await;
        for answer in refused {
            team.owner.respond(&question, answer).await.refused(422).at("answer");
        }
        team.owner
            .post(format!("{}/respond", question.path), json!({ "answer": true }))
            .await
            .refused(422)
            .at("answer");

        assert_eq!(team.owner.respond(&question, given).await.ok()["answer"], stored);
    }
}

#[tokio::test]
async fn a_repeated_answer_is_no_conflict() {
    let (_server, team) = Server::with_team().await;
    let question = team.start().await.token.ask(team.approval()).await;
    let respond = || team.owner.respond(&question, "approved").header("idempotency-key", "once");

    assert_eq!(respond().await.ok(), respond().await.ok());

    assert_eq!(team.owner.list("/v1/events").await.len(), 1);
}

#[tokio::test]
async fn a_faulty_question_is_refused_by_the_field_at_fault() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let choice = |options: Value| json!({ "kind": "choice", "options": options });
    let numbered = |count| json!(Vec::from_iter((0..count).map(|number: u32| number.to_string())));

    for (fault, field) in [
        (json!({ "kind": "confirm" }), "kind"),
        (json!({ "prompt": " " }), "prompt"),
        (json!({ "prompt": "x".repeat(256 * KIB + 1) }), "prompt"),
        (json!({ "targets": [] }), "targets"),
        (json!({ "targets": team.owner.id }), "targets"),
        (json!({ "targets": ["nobody"] }), "targets"),
        (json!({ "targets": [team.agent.id] }), "targets"),
        (json!({ "targets": vec![&team.owner.id; 101] }), "targets"),
        (json!({ "options": ["yes", "no"] }), "options"),
        (json!({ "kind": "choice" }), "options"),
        (choice(json!([])), "options"),
        (choice(json!(["a", "a"])), "options"),
        (choice(json!(["a", " "])), "options"),
        (choice(numbered(101)), "options"),
        (json!({ "expires_in": "7d1s" }), "expires_in"),
        (json!({ "expires_in": "0s" }), "expires_in"),
        (json!({ "expires_in": 3600 }), "expires_in"),
    ] {
        job.token.try_ask(team.approval().with(fault)).await.refused(422).at(field);
    }
    team.agent.try_ask(team.approval()).await.refused(422).at("session_id");
    assert!(team.owner.list("/v1/interactions").await.is_empty());

    job.token.ask(team.approval().with(choice(numbered(100))).with(json!({ "expires_in": "7 days" }))).await;
}

#[tokio::test]
async fn the_list_narrows_by_target_agent_session_and_status() {
    let (_server, team) = Server::with_team().await;
    let (ada, sibling) = (team.admin.person("ada").await, Team::owned_by(&team.admin, &team.owner).await);
    let (job, elsewhere) = (team.start().await, sibling.start().await);
    let to_ada = job.token.ask(team.approval().with(json!({ "targets": ["ada"] }))).await;
    let to_owner = elsewhere.token.ask(team.approval()).await;
    ada.respond(&to_ada, "approved").await.ok();

    for (query, question) in [
        (format!("target_id={}", ada.id), &to_ada),
        (format!("agent_id={}", sibling.agent.id), &to_owner),
        (format!("session_id={}", job.session_id), &to_ada),
        ("status=completed".into(), &to_ada),
        ("status=pending".into(), &to_owner),
    ] {
        assert_eq!(
            ids(&team.owner.list(format!("/v1/interactions?{query}")).await),
            [&question.id],
            "{query}"
        );
    }
}

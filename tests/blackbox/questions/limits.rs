//! A question's outcome is no way round the run limits, the balance or the loop guard.

use crate::support::*;

#[tokio::test]
async fn an_agent_that_cancels_its_own_question_starts_no_run() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;

    for caller in [&job.token, &team.agent] {
        caller.order(job.token.ask(team.approval()).await.path, "cancel").await.ok();
    }
    job.complete().await;

    assert_eq!(team.ledger().await, ["succeeded"]);
    assert_eq!(team.thread(&job.session_id).await.items().len(), 3);
}

/// Has a run ask twice and end, and the owner answer both once `spend` has left no room for another run.
async fn answered_after(server: &mut Server, team: &Team, spend: impl AsyncFnOnce()) {
    let job = team.start().await;
    let questions = [job.token.ask(team.approval()).await, job.token.ask(team.approval()).await];
    job.complete().await;
    spend().await;
    for question in &questions {
        team.owner.respond(question, "approved").await.ok();
    }
    server.crash_and_restart().await;
    team.assert_nothing_to_claim().await;
}

#[tokio::test]
async fn an_outcome_holds_until_the_run_limits_allow() {
    let (mut server, team) = Server::with_team().await;
    let limit = async |runs| {
        _ = team.change_agent(json!({ "run_limits": [{ "max_runs": runs, "window": "1h" }] })).await
    };
    answered_after(&mut server, &team, async || limit(1).await).await;
    assert_eq!(team.ledger().await, ["succeeded", "queued run_limit", "queued run_limit"]);

    limit(2).await;

    assert_eq!(team.drain().await.len(), 1);
    assert_eq!(team.ledger().await, ["succeeded", "succeeded", "queued run_limit"]);
}

#[tokio::test]
async fn an_outcome_holds_until_there_is_credit() {
    let (mut server, team) = Server::with_team().await;
    answered_after(&mut server, &team, async || _ = team.admin.credit(&team.owner, 0).await.created()).await;

    team.admin.credit(&team.owner, 5).await.created();

    assert_eq!(team.drain().await.len(), 2);
}

#[tokio::test]
async fn an_outcome_holds_until_another_run_has_ended() {
    let ((mut server, team), mut other) = (Server::with_team().await, None);
    team.change_agent(json!({ "max_concurrent": 1 })).await;
    answered_after(&mut server, &team, async || other = Some(team.start().await)).await;

    other.unwrap().complete().await;

    assert_eq!(team.drain().await.len(), 2);
}

#[tokio::test]
async fn questions_that_expire_one_after_another_end_their_chain_and_an_answer_begins_a_new_one() {
    let (_server, team) = Server::with_team().await;
    team.trigger().await;
    for is_answered in [false, false, true, false, false, false] {
        let job = team.claim().await;
        let expires_in = if is_answered { "1h" } else { "1ms" };
        let question = job.token.ask(team.approval().with(json!({ "expires_in": expires_in }))).await;
        job.complete().await;
        if is_answered {
            team.owner.respond(&question, "approved").await.ok();
        } else {
            team.owner.until(&question.path, "status", "expired").await;
        }
    }

    assert_eq!(team.ledger().await[5..], ["succeeded", "suppressed agent_loop"]);
}

#[tokio::test]
async fn outcomes_that_are_held_count_toward_their_chains_total() {
    let (_server, team) = Server::with_team().await;
    team.change_agent(json!({ "max_concurrent": 1 })).await;
    let job = team.start().await;
    for _ in 0..26 {
        let question = job.token.ask(team.approval().with(json!({ "expires_in": "1ms" }))).await;
        team.owner.until(&question.path, "status", "expired").await;
    }
    job.complete().await;

    assert_eq!(team.drain().await.len(), 24);
}

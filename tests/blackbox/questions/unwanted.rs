//! Endings that the asker did not hope for: a no, and the cancellation of its run.

use crate::support::*;

#[tokio::test]
async fn any_ending_ends_a_wait_on_the_question_and_only_the_wanted_one_matches() {
    let (_server, team) = Server::with_team().await;
    let approved: [fn(Value) -> Value; 3] = [
        |on| on.with(json!({ "condition": "event.answer == 'approved'" })),
        |on| on.with(json!({ "match": { "answer": "approved" } })),
        |on| json!({ "any_of": [{ "event_type": "signal.go" }, on.with(json!({ "condition": "event.answer.startsWith('a')" }))] }),
    ];
    for filter in approved {
        for (answer, is_answered_first) in
            [("approved", false), ("rejected", false), ("rejected", true), ("", false)]
        {
            let job = team.start().await;
            let question = job.token.ask(team.approval()).await;
            let end = async || match answer {
                "" => team.owner.order(&question.path, "cancel").await.ok(),
                answer => team.owner.respond(&question, answer).await.ok(),
            };
            if is_answered_first {
                end().await;
            }
            job.park(filter(question.outcome())).await;
            if !is_answered_first {
                end().await;
            }

            let [resumed] = &team.drain().await[..] else { panic!("not one run after `{answer}`") };
            let wait = &resumed["resume"]["wait"];
            if answer == "approved" {
                assert_eq!(wait["status"], "matched");
            } else {
                wait.assert_has(
                    json!({ "status": "failed", "result": null, "error": { "code": "question_ended" } }),
                );
                wait["error"]["message"].assert_says(if answer.is_empty() { "cancelled" } else { answer });
            }
        }
    }
}

#[tokio::test]
async fn cancelling_a_run_cancels_its_questions_and_starts_nothing() {
    let (_server, team) = Server::with_team().await;
    let (job, other) = (team.start().await, team.start().await);
    let (merge, parked_on) = (job.token.ask(team.approval()).await, job.token.ask(team.approval()).await);
    let others = other.token.ask(team.approval()).await;
    team.owner.respond(&job.token.ask(team.approval()).await, "approved").await.ok();
    job.park(parked_on.outcome()).await;

    team.owner.order(&job.path, "cancel").await.ok();

    for question in [&merge, &parked_on] {
        team.owner.respond(question, "approved").await.refused(409).saying("was cancelled");
    }
    assert_eq!(team.ledger().await, ["cancelled requested", "running", "cancelled withdrawn"]);
    team.owner.respond(&others, "approved").await.ok();
}

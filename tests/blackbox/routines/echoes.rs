//! A routine that is started by the echo of its own action stops after three runs.

use std::sync::Arc;

use tokio::sync::Notify;

use crate::support::*;

/// A routine that may comment, and that each new comment starts.
struct Commenter {
    _server: Server,
    team: Team,
    api: Mock,
    github: GitHub,
    /// Another integration than the one that it acts through.
    watched: GitHub,
}

impl Commenter {
    async fn new() -> Self {
        let ((_server, team), api) = (Server::with_team().await, Mock::start().await);
        let (github, watched) = (api.github(&team.admin).await, GitHub::connect(&team.admin).await);
        team.admin.grant(&github.id, &team.agent, json!({ "uses": ["act"] })).await;
        team.admin.grant(&watched.id, &team.agent, json!({})).await;
        team.routine(json!({
            "event": { "event_type": "github.issue_comment.created" },
            "concurrency_key": "event.comment.id",
            "actions": [{ "integration_id": github.id, "names": ["comment_on_issue"] }],
        }))
        .await;
        Self { _server, team, api, github, watched }
    }

    async fn report_comment(&self, id: usize) -> String {
        let payload = json!({
            "action": "created", "repository": { "full_name": github::REPOSITORY },
            "issue": { "number": 1 }, "comment": { "id": id, "body": "On it." },
        });
        self.watched.deliver(&github::Webhook::new("issue_comment", payload.to_string())).await
    }

    /// Has a run comment, and does something else while GitHub is making its answer.
    async fn comment_during<T>(&self, job: &Job, answer: Reply, meanwhile: impl Future<Output = T>) -> T {
        let (gate, calls) = (Arc::new(Notify::new()), self.api.seen("/repos/").len());
        self.api.on("/repos/", [answer.behind(&gate)]);
        let (_, outcome) = tokio::join!(self.github.comment_as(&job.token), async {
            self.api.until_seen("/repos/", calls + 1).await;
            let outcome = meanwhile.await;
            gate.notify_one();
            outcome
        });
        outcome
    }
}

fn created(id: usize) -> Reply {
    Reply::json(201, json!({ "id": id }))
}

#[tokio::test]
async fn an_echo_continues_its_runs_chain_whichever_comes_first() {
    for (echo_comes_first, is_answer_lost) in [(false, false), (true, false), (true, true), (false, true)] {
        let scene = Commenter::new().await;
        scene.report_comment(100).await;

        for id in 1..=3 {
            let job = scene.team.claim().await;
            let answer = if is_answer_lost { Reply::json(502, Value::Null) } else { created(id) };
            let early_echo = async {
                if echo_comes_first {
                    scene.report_comment(id).await;
                    scene.team.assert_nothing_to_claim().await;
                }
            };
            scene.comment_during(&job, answer, early_echo).await;
            job.complete().await;
            if !echo_comes_first {
                scene.report_comment(id).await;
            }
        }

        assert_eq!(
            scene.team.ledger().await,
            ["succeeded", "succeeded", "succeeded", "suppressed agent_loop"]
        );
    }
}

#[tokio::test]
async fn a_persons_comment_during_an_action_begins_a_chain_of_its_own() {
    let scene = Commenter::new().await;
    scene.report_comment(100).await;

    for id in 1..=5 {
        let job = scene.team.claim().await;
        scene.comment_during(&job, created(id), scene.report_comment(100 + id)).await;
        job.complete().await;
    }

    assert_eq!(scene.team.drain().await.len(), 1);
}

//! Tests the pauses between attempts, on a clock that is moved by hand.

use std::time::Duration;

use serde_json::json;
use wakeline_base::ids::CallbackId;

use super::{Attempt, Callback, EndAttempt, Status};
use crate::testing::{DAY, HOUR, MINUTE, Team, id_of};

async fn answered_question(team: &Team) -> CallbackId {
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let secret = format!("whsec_{}", "A".repeat(32));
    let fields = json!({ "callback_url": "https://subscriber.example/hook", "callback_secret": secret });
    let question = team.ask_question(worker.token(), fields).await.unwrap();
    team.approve(question).await.unwrap();
    id_of(&team.question(question)["callback_id"])
}

/// Reports a refusal as the courier would, once the callback is due.
async fn refuse(team: &Team, id: CallbackId, retry_after: Option<Duration>) -> Callback {
    let attempt = Attempt { at: team.now(), status: Some(500), error: Some("refused".into()) };
    team.engine.submit(EndAttempt { id, attempt, retry_after }).await.unwrap();
    super::get(&*team.rows(), id).unwrap()
}

#[tokio::test]
async fn pauses_grow_for_over_a_day_through_restarts_and_then_the_callback_fails() {
    let mut team = Team::new().await;
    let (id, start) = (answered_question(&team).await, team.now());

    let mut pauses = Vec::new();
    while let Some(due) = refuse(&team, id, None).await.next_attempt_at {
        let pause = due.since(team.now());
        pauses.push(pause);
        team = team.restart(pause).await;
    }

    assert!(pauses.is_sorted_by(|a, b| a < b), "{pauses:?}");
    assert!((DAY..2 * DAY).contains(&team.now().since(start)));
    assert_eq!(super::get(&*team.rows(), id).unwrap().attempts.len(), 11);
    assert_eq!(super::get(&*team.rows(), id).unwrap().status, Status::Failed);
}

#[tokio::test]
async fn a_subscribers_pause_is_kept_to_up_to_an_hour() {
    for (asked, pause) in [(10 * MINUTE, 10 * MINUTE), (Duration::MAX, HOUR)] {
        let team = Team::new().await;
        let id = answered_question(&team).await;

        let callback = refuse(&team, id, Some(asked)).await;

        assert_eq!(callback.next_attempt_at, Some(team.now() + pause));
    }
}

//! The pauses between attempts, on a clock that moves by hand.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{Callback, Status};
use crate::ids::CallbackId;
use crate::outbound::Outbound;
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

/// Runs the courier until the callback has this many attempts on record.
async fn attempted(team: &Team, outbound: &Outbound, id: CallbackId, attempts: usize) -> Callback {
    let recorded = async {
        let mut commits = team.engine.notices().commits();
        loop {
            match super::get(&*team.rows(), id).unwrap() {
                callback if callback.attempts.len() >= attempts => return callback,
                _ => commits.changed().await.unwrap(),
            }
        }
    };
    tokio::select! {
        callback = tokio::time::timeout(MINUTE, recorded) => callback.expect("the attempt is made"),
        () = super::deliver(&team.engine, outbound, &team.master_key) => unreachable!(),
    }
}

fn answering(status: u16, retry_after: &'static str) -> (Outbound, Arc<AtomicUsize>) {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let outbound = Outbound::scripted(move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        let response = axum::http::Response::builder().status(status).header("retry-after", retry_after);
        Some(response.body("").unwrap().into())
    });
    (outbound, requests)
}

#[tokio::test]
async fn pauses_grow_for_over_a_day_through_restarts_and_then_the_callback_fails() {
    let mut team = Team::new().await;
    let (id, start) = (answered_question(&team).await, team.now());
    let (outbound, requests) = answering(500, "");

    let mut pauses = Vec::new();
    while let Some(due) = attempted(&team, &outbound, id, pauses.len() + 1).await.next_attempt_at {
        let pause = due.since(team.now());
        pauses.push(pause);
        team = team.restart(pause).await;
    }

    assert!(pauses.is_sorted_by(|a, b| a < b), "{pauses:?}");
    assert!((DAY..2 * DAY).contains(&team.now().since(start)));
    assert_eq!(requests.load(Ordering::SeqCst), 11);
    assert_eq!(super::get(&*team.rows(), id).unwrap().status, Status::Failed);
}

#[tokio::test]
async fn a_subscribers_pause_is_kept_to_up_to_an_hour() {
    for (asked, pause) in [("600", 10 * MINUTE), ("18446744073709551615", HOUR)] {
        let team = Team::new().await;
        let id = answered_question(&team).await;

        let callback = attempted(&team, &answering(429, asked).0, id, 1).await;

        assert_eq!(callback.next_attempt_at, Some(team.now() + pause));
    }
}

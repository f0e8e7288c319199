//! Tests deadlines, lagging and reissued waits, on a clock that moves by hand.

use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::testing::{MILLISECOND, World};

const SECOND: Duration = Duration::from_secs(1);
/// This condition costs more than the engine will spend on one event, but is well within the full budget.
const COSTLY: &str = "lists.range(event.rounds).all(n, n >= 0) && event.go != false";

async fn ended(world: &World, id: WaitId) -> Value {
    let mut listener = world.engine.notices().listen(id);
    if world.status(id) == "pending" {
        tokio::time::timeout(60 * SECOND, listener.noticed()).await.expect("the wait ends");
    }
    world.view(id)
}

fn is_lagging(world: &World, id: WaitId) -> bool {
    LAGGING.get(&*world.rows(), &id).unwrap().is_some()
}

async fn costly_wait(world: &World) -> WaitId {
    let request = json!({ "event_type": "signal.job", "condition": COSTLY, "timeout": "1h" });
    world.wait(&request.to_string()).await.unwrap()
}

#[tokio::test]
async fn a_wait_times_out_at_its_deadline_and_not_before() {
    let world = World::new().await;
    let wait = world.wait(r#"{"event_type": "signal.go", "timeout": "6h"}"#).await.unwrap();
    let other = world.signal("other", "{}").await;

    world.pass(6 * 3600 * SECOND - Duration::from_millis(1)).await;
    assert_eq!(world.status(wait), "pending");
    world.pass(Duration::from_millis(1)).await;
    world.signal("go", "{}").await;

    assert_eq!(world.status(wait), "timed_out");
    assert_eq!(world.view(wait)["cursor"], json!(other.cursor()));
}

#[tokio::test]
async fn a_wait_that_has_ended_leaves_nothing_pending() {
    let world = World::new().await;
    let request = r#"{"event_type": "signal.go", "timeout": "1m"}"#;
    let cancelled = world.wait(request).await.unwrap();
    world.ask(CancelWait(cancelled)).await.unwrap();
    let matched = world.wait(request).await.unwrap();
    world.signal("go", "{}").await;

    world.pass(120 * SECOND).await;

    assert_eq!([world.status(cancelled), world.status(matched)], ["cancelled", "matched"]);
    assert_eq!(PENDING.scan(&*world.rows(), .., wakeline_base::order::Order::Asc).count(), 0);
}

#[tokio::test]
async fn a_costly_wait_leaves_the_engine_and_still_takes_the_first_match() {
    let world = World::new().await;
    let wait = costly_wait(&world).await;

    world.signal("job", r#"{"rounds": 1000, "go": false}"#).await;
    let first = world.signal("job", r#"{"rounds": 1000, "go": true}"#).await;
    world.signal("job", r#"{"rounds": 1, "go": true}"#).await;
    assert!(is_lagging(&world, wait));
    let _maintenance = world.start_maintenance();

    assert_eq!(ended(&world, wait).await["event_id"], json!(first));
    assert!(!is_lagging(&world, wait));
}

#[tokio::test]
async fn a_lagging_wait_takes_what_came_before_its_deadline_and_nothing_after() {
    for (in_time, status) in [(true, "matched"), (false, "timed_out")] {
        let world = World::new().await;
        let wait = costly_wait(&world).await;
        world.signal("job", &json!({ "rounds": 1000, "go": in_time }).to_string()).await;
        world.pass(3600 * SECOND).await;
        let late = world.signal("job", r#"{"rounds": 1, "go": true}"#).await;

        let _maintenance = world.start_maintenance();

        let wait = ended(&world, wait).await;
        assert_eq!(wait["status"], status);
        assert_eq!(wait["cursor"], json!(late.cursor().previous()));
    }
}

#[tokio::test]
async fn a_long_look_back_goes_on_in_the_background_and_then_parks() {
    let world = World::new().await;
    let heavy = json!({ "go": false, "padding": "x".repeat(1 << 20) }).to_string();
    for _ in 0..70 {
        world.signal("job", &heavy).await;
    }
    let wait =
        world.wait(r#"{"event_type": "signal.job", "match": {"go": true}, "lookback": "1h"}"#).await.unwrap();
    assert!(is_lagging(&world, wait));

    let mut commits = world.engine.notices().commits();
    let maintenance = world.start_maintenance();
    while is_lagging(&world, wait) {
        commits.changed().await.unwrap();
    }
    drop(maintenance);

    let event = world.signal("job", r#"{"go": true}"#).await;
    assert_eq!(world.view(wait)["event_id"], json!(event));
}

#[tokio::test]
async fn one_event_ends_every_wait_on_it_however_many() {
    let world = World::new().await;
    let request = r#"{"event_type": "signal.go", "payload_mapping": {"n": "${event.n + 1}"}}"#;
    let waits = futures_util::future::try_join_all((0..1500).map(|_| world.wait(request))).await.unwrap();

    world.signal("go", r#"{"n": 1}"#).await;
    world.settle().await;

    assert!(waits.into_iter().all(|wait| world.view(wait)["result"] == json!({ "n": 2 })));
}

#[tokio::test]
async fn an_ending_that_nobody_collects_is_kept_for_a_reissue_for_ten_minutes() {
    let world = World::new().await;
    let issue = async || {
        let new: super::NewWait = crate::testing::body(serde_json::json!({ "event_type": "signal.go" }));
        let mut create = new.prepare(&world.snapshot(), &world.admin()).unwrap();
        create.reissue = Some(super::Reissue(7));
        world.ask(create).await.unwrap()
    };
    let first = issue().await;
    world.signal("go", "{}").await;

    world.pass(wakeline_base::limits::REISSUE_TIME - MILLISECOND).await;
    assert_eq!(issue().await, first);
    world.pass(MILLISECOND).await;
    assert_ne!(issue().await, first);
}

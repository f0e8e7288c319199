use std::collections::BTreeMap;

use serde_json::json;

use super::*;
use crate::events::log::{check_cursor, get, head};
use crate::ids::EventId;
use crate::testing::{DAY, HOUR, MINUTE, Team, World};

async fn sweep_older_than(world: &World, age: Duration) {
    Retention { age: Some(age), bytes: None }.sweep(&world.engine).await.unwrap();
}

fn is_kept(world: &World, event: EventId) -> bool {
    get(&*world.rows(), event).unwrap().is_some()
}

fn rows_by_table(world: &World) -> BTreeMap<String, usize> {
    let (rows, all) = (world.rows(), (Bound::Unbounded, Bound::Unbounded));
    let count = |table: String| (rows.range(&table, all, Order::Asc, 10_000).unwrap().len(), table);
    let counts = rows.tables().unwrap().into_iter().map(count);
    counts.filter(|(count, _)| *count > 0).map(|(count, table)| (table, count)).collect()
}

async fn team_with_a_routine() -> Team {
    let team = Team::new().await;
    team.routine(json!({ "event": { "event_type": "shop.order" }, "sources": [team.sources[0]] }))
        .await
        .unwrap();
    team
}

#[tokio::test]
async fn work_that_has_ended_leaves_no_row_in_any_table() {
    let team = team_with_a_routine().await;
    let mut before = rows_by_table(&team);
    for number in 0..70 {
        team.order(0, json!({ "n": number })).await.unwrap();
        let worker = team.claim().await.unwrap();
        let question = team.ask_question(worker.token(), json!({})).await.unwrap();
        worker.park(&team, worker.wait_on(&team, question).await.unwrap()).await.unwrap();
        team.approve(question).await.unwrap();
        team.claim().await.unwrap().complete(&team).await.unwrap();
        team.wait(r#"{"event_type": "signal.never", "timeout": "1m"}"#).await.unwrap();
    }
    let last = head(&*team.rows()).unwrap();
    team.pass(HOUR).await;
    team.pass(2 * DAY).await;

    sweep_older_than(&team, DAY).await;

    before.insert("log_dropped_until".into(), 1);
    assert_eq!(rows_by_table(&team), before);
    assert_eq!(check_cursor(&*team.rows(), last.previous()).unwrap_err().code, "cursor_expired");
    let team = team.restart(MINUTE).await;
    assert_eq!(team.signal("next", "{}").await.cursor(), last.next());
}

#[tokio::test]
async fn a_parked_run_keeps_its_event_all_that_came_since_and_its_waits() {
    let team = team_with_a_routine().await;
    let (earlier, cause) = (team.signal("earlier", "{}").await, team.order(0, json!({})).await.unwrap());
    let worker = team.claim().await.unwrap();
    let question = team.ask_question(worker.token(), json!({})).await.unwrap();
    let wait = worker.wait_on(&team, question).await.unwrap();
    worker.park(&team, wait).await.unwrap();
    let later = team.signal("later", "{}").await;
    team.approve(question).await.unwrap();
    team.pass(2 * DAY).await;

    sweep_older_than(&team, HOUR).await;

    assert_eq!([earlier, cause, later].map(|event| is_kept(&team, event)), [false, true, true]);
    assert_eq!(team.view(wait)["result"]["event"]["answer"], "approved");
    team.claim().await.unwrap().complete(&team).await.unwrap();
}

#[tokio::test]
async fn an_open_question_keeps_the_session_that_is_to_hear_its_answer() {
    let team = team_with_a_routine().await;
    team.order(0, json!({})).await.unwrap();
    let worker = team.claim().await.unwrap();
    let question = team.ask_question(worker.token(), json!({})).await.unwrap();
    worker.complete(&team).await.unwrap();
    team.pass(2 * DAY).await;

    sweep_older_than(&team, HOUR).await;

    team.approve(question).await.unwrap();
    assert_eq!(team.claim().await.unwrap().session(), worker.session());
}

#[tokio::test]
async fn a_pending_wait_holds_back_nothing_and_a_result_keeps_its_event() {
    let world = World::new().await;
    let pending = world.wait(r#"{"event_type": "signal.last"}"#).await.unwrap();
    let (passed, taken) = (world.signal("passed", "{}").await, world.signal("taken", "{}").await);
    world.pass(2 * HOUR).await;
    let looked_back = world.wait(r#"{"event_type": "signal.taken", "lookback": "3h"}"#).await.unwrap();

    sweep_older_than(&world, HOUR).await;

    assert!(!is_kept(&world, passed));
    assert_eq!(world.view(looked_back)["result"]["meta"]["id"], json!(taken));
    let too_far = world.wait(r#"{"event_type": "signal.passed", "lookback": "3h"}"#).await.unwrap();
    assert!(world.view(too_far)["warnings"].to_string().contains("no longer kept"));
    world.signal("last", "{}").await;
    assert_eq!(world.status(pending), "matched");
}

#[tokio::test]
async fn ended_waits_go_from_among_pending_ones() {
    let (world, mut waits) = (World::new().await, Vec::new());
    for number in 0..3 * Wait::PER_STEP {
        let timeout = if number % 150 == 149 { "1m" } else { "24h" };
        let terms = json!({ "event_type": "signal.never", "timeout": timeout });
        waits.push((world.wait(&terms.to_string()).await.unwrap(), timeout));
    }
    world.pass(HOUR).await;
    world.pass(2 * HOUR).await;

    sweep_older_than(&world, HOUR).await;

    for (wait, timeout) in waits {
        assert_eq!(Wait::TABLE.get(&*world.rows(), &wait).unwrap().is_some(), timeout == "24h");
    }
}

#[tokio::test]
async fn a_look_back_that_retention_overtakes_is_refused() {
    let world = World::new().await;
    world.signal("old", "{}").await;
    world.pass(2 * HOUR).await;
    let new: crate::waits::NewWait =
        crate::testing::body(json!({ "event_type": "signal.old", "lookback": "3h" }));
    let prepared = new.prepare(&world.snapshot(), &world.admin()).unwrap();

    sweep_older_than(&world, HOUR).await;

    assert_eq!(world.ask(prepared).await.unwrap_err().code, "cursor_expired");
}

#[tokio::test]
async fn a_size_keeps_about_that_much_of_the_latest() {
    let (world, mut events) = (World::new().await, Vec::new());
    for _ in 0..20 {
        // Half of it is left once it is compressed.
        let noise = hex::encode(Vec::from_iter((0..500_000).map(|_| rand::random::<u8>())));
        events.push(world.signal("noise", &json!({ "noise": noise }).to_string()).await);
        world.pass(MINUTE).await;
    }

    Retention { age: Some(DAY), bytes: Some(4 << 20) }.sweep(&world.engine).await.unwrap();

    let gone = events.partition_point(|event| !is_kept(&world, *event));
    assert!((10..=14).contains(&gone), "{gone} have gone");
}

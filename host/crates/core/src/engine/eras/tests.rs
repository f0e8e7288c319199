//! Tests a clock that the engine took to be right, and that then goes back.

use serde_json::json;
use wakeline_base::ids::{EventId, Id};

use super::*;
use crate::events::log;
use crate::places::mobs::CreateMob;
use crate::places::mobs::members::PutMember;
use crate::testing::{DAY, HOUR, MILLISECOND, MINUTE, Team, World, body};
use crate::work::runs::Heartbeat;

const SECOND: Duration = Duration::from_secs(1);
const YEAR: Duration = DAY.saturating_mul(365);

/// Returns the first event that a look-back of this length finds.
async fn looks_back_to(world: &World, length: &str) -> Option<EventId> {
    let wait = world.wait(&json!({ "event_type": "signal.go", "lookback": length }).to_string()).await;
    world.view(wait.unwrap())["event_id"].as_str().map(|id| id.parse().unwrap())
}

#[tokio::test]
async fn ids_keep_their_order_and_tell_the_right_time_again() {
    for error in [DAY, YEAR] {
        let world = World::new().await;
        let (start, before) = (world.now(), world.signal("go", "{}").await);
        let world = world.restart(error).await;
        let during = world.signal("go", "{}").await;

        let world = world.restart_at(start + 3 * SECOND).await;
        world.pass(6 * SECOND).await;

        assert_eq!(looks_back_to(&world, "1s").await, None);
        assert_eq!(looks_back_to(&world, "7s").await, Some(during));
        assert_eq!(looks_back_to(&world, "1m").await, Some(before));
        let world = world.restart(SECOND).await;
        let after = world.signal("go", "{}").await;
        assert!(before < during && during < after);
        assert_eq!(after.created_at(), start + 10 * SECOND);
        assert_eq!(looks_back_to(&world, "1s").await, Some(after));
    }
}

#[tokio::test]
async fn what_was_timed_while_the_clock_was_ahead_keeps_the_time_that_it_had_left() {
    let team = Team::new().await;
    let (start, agent_limit) = (team.now(), json!({ "run_limits": [{ "max_runs": 1, "window": "1h" }] }));
    team.change_agent(agent_limit).await;
    team.pass(YEAR).await;
    let wait = team.wait(r#"{"event_type": "signal.never", "timeout": "10m"}"#).await.unwrap();
    let run = team.trigger().await;
    team.claim().await.unwrap();

    team.set_clock(start).await;

    team.pass(MINUTE - MILLISECOND).await;
    assert_eq!(team.run(run)["state"], "running");
    team.pass(MILLISECOND).await;
    assert_eq!(team.run(run)["reason"], "lease_expired");
    assert_eq!(team.status(wait), "pending");
    team.pass(9 * MINUTE).await;
    assert_eq!(team.status(wait), "timed_out");
    assert_eq!(team.run(team.trigger().await)["reason"], "run_limit");
    team.pass(50 * MINUTE).await;
    assert_eq!(team.run(team.trigger().await)["state"], "queued");
}

#[tokio::test]
async fn a_lease_that_was_renewed_since_does_not_end_with_its_old_timer() {
    let team = Team::new().await;
    let start = team.now();
    team.pass(YEAR).await;
    let (run, worker) = (team.trigger().await, team.claim().await.unwrap());
    team.set_clock(start).await;

    team.pass(30 * SECOND).await;
    team.ask_as(worker.token(), Heartbeat::default()).await.unwrap();
    team.pass(45 * SECOND).await;

    assert_eq!(team.run(run)["state"], "running");
}

#[tokio::test]
async fn a_deadline_from_before_the_clock_was_ahead_stays_where_it_was() {
    let world = World::new().await;
    let (start, wait) = (world.now(), world.wait(r#"{"event_type": "signal.never"}"#).await.unwrap());
    world.pass(20 * HOUR).await;
    world.signal("go", "{}").await;

    world.set_clock(start + SECOND).await;

    for (time, status) in [(5 * HOUR, "pending"), (DAY - MILLISECOND, "pending"), (DAY, "timed_out")] {
        world.set_clock(start + time).await;
        assert_eq!(world.status(wait), status);
    }
}

#[tokio::test]
async fn routines_are_due_by_the_right_clock_again() {
    let team = Team::new().await;
    let start = team.now();
    team.pass(YEAR).await;
    let once = team.now() + HOUR;
    let mut routines = Vec::new();
    for schedule in [json!({ "interval": "5m" }), json!({ "cron": "30 * * * *" }), json!({ "at": once })] {
        routines.push(team.routine(json!({ "schedule": schedule })).await.unwrap());
    }

    team.set_clock(start).await;

    let next = Vec::from_iter(routines.iter().map(|id| team.routine_view(*id)["next_run_at"].take()));
    assert_eq!(json!(next), json!([start + 5 * MINUTE, start + 30 * MINUTE, once]));
    team.pass(2 * HOUR).await;
    assert_eq!(team.ledger(), ["queued", "queued"]);
}

#[tokio::test]
async fn a_mobs_schedule_rule_goes_on() {
    let team = Team::new().await;
    let (start, mob) = (team.now(), team.ask(CreateMob(body(json!({ "name": "ops" })))).await.unwrap());
    team.pass(YEAR).await;
    let terms = json!({ "rules": [{ "event": "schedule", "interval_minutes": 1, "prompt": "Look." }] });
    team.ask(PutMember { mob, principal: team.agent.to_string(), terms: body(terms) }).await.unwrap();

    team.set_clock(start).await;

    for _ in 0..2 {
        assert!(team.claim().await.is_none());
        team.pass(MINUTE).await;
        team.claim().await.unwrap().complete(&team).await.unwrap();
    }
}

#[tokio::test]
async fn a_clock_that_was_behind_ends_no_wait_and_hides_no_event() {
    let world = World::new().await;
    let (start, before) = (world.now(), world.signal("go", "{}").await);
    let wait = world.wait(r#"{"event_type": "signal.never", "timeout": "1h"}"#).await.unwrap();
    let world = world.restart_at(start - YEAR).await;
    let during = world.signal("go", "{}").await;

    let world = world.restart_at(start + MINUTE).await;
    world.pass(6 * SECOND).await;

    assert_eq!(world.status(wait), "pending");
    assert_eq!(looks_back_to(&world, "1s").await, None);
    assert_eq!(looks_back_to(&world, "7s").await, Some(during));
    assert_eq!(looks_back_to(&world, "2m").await, Some(before));
    assert_eq!(world.signal("go", "{}").await.created_at(), world.now());
    world.pass(HOUR).await;
    assert_eq!(world.status(wait), "timed_out");
}

#[tokio::test]
async fn an_era_whose_commit_failed_is_begun_again() {
    let world = World::new().await;
    let start = world.now();
    world.pass(DAY).await;
    world.signal("go", "{}").await;
    world.break_disk(true);
    world.set_clock_unnoticed(start);
    world.engine.tick().await.unwrap_err();
    world.break_disk(false);

    let event = world.signal("go", "{}").await;
    world.pass(MINUTE).await;

    assert_eq!(log::cursor_at(&*world.rows(), world.now()).unwrap(), event.cursor());
}

#[tokio::test]
async fn ids_still_grow_when_the_eras_have_run_out() {
    let world = World::new().await;
    let mut ids = Vec::new();
    for _ in 0..70 {
        world.set_clock(world.now() - HOUR).await;
        ids.push(world.signal("go", "{}").await);
    }

    assert!(ids.is_sorted_by(|a, b| a < b));
    assert_eq!(ids[62].created_at(), world.now() + 7 * HOUR);
}

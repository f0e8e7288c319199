//! Tests that downtime and a wrong clock do not make retention remove what is young.

use serde_json::json;

use super::{YEAR, is_kept, sweep_after_running, sweep_older_than, team_with_a_routine};
use crate::testing::{DAY, HOUR, MINUTE, World};

#[tokio::test]
async fn downtime_counts_once_the_server_has_run_for_an_hour_over_any_number_of_starts() {
    let mut world = World::new().await;
    let event = world.signal("old", "{}").await;
    world = world.restart(40 * DAY).await;

    for _ in 0..4 {
        assert!(is_kept(&world, event));
        world.pass(20 * MINUTE).await;
        sweep_after_running(&world, 30 * DAY, 20 * MINUTE).await;
        world = world.restart(DAY).await;
    }

    assert!(!is_kept(&world, event));
}

#[tokio::test]
async fn a_jump_is_not_counted_with_the_downtime_before_it() {
    let world = World::new().await;
    let event = world.signal("old", "{}").await;
    world.pass(DAY).await;
    sweep_after_running(&world, 30 * DAY, MINUTE).await;

    for (passed, run) in [(59 * MINUTE, 59 * MINUTE), (YEAR, MINUTE), (MINUTE, MINUTE)] {
        world.pass(passed).await;
        sweep_after_running(&world, 30 * DAY, run).await;
    }

    assert!(is_kept(&world, event));
}

#[tokio::test]
async fn what_came_under_a_wrong_clock_goes_at_its_true_age() {
    for is_ahead in [true, false] {
        let team = team_with_a_routine().await;
        let (start, before) = (team.now(), team.signal("before", "{}").await);
        team.set_clock(if is_ahead { start + YEAR } else { start - YEAR }).await;
        let during = team.order(0, json!({})).await.unwrap();
        team.claim().await.unwrap().complete(&team).await.unwrap();
        sweep_after_running(&team, DAY, MINUTE).await;
        team.set_clock(start + MINUTE).await;

        for (passed, is_young) in [(23 * HOUR, true), (2 * HOUR, false)] {
            team.pass(passed).await;
            sweep_older_than(&team, DAY).await;
            assert_eq!([before, during].map(|event| is_kept(&team, event)), [is_young; 2]);
            assert_eq!(team.ledger().len(), usize::from(is_young));
        }
    }
}

#[tokio::test]
async fn an_event_stays_while_its_own_time_is_recent_whatever_the_clock_has_done_since() {
    let mut world = World::new().await;
    let (right, event) = (world.now() - 5 * MINUTE, world.signal("kept", "{}").await);
    for time in [right - YEAR, right - 240 * DAY, right - 120 * DAY, right] {
        world = world.restart_at(time).await;
        world.signal("later", "{}").await;
    }

    sweep_older_than(&world, 30 * DAY).await;

    assert!(is_kept(&world, event));
}

//! A server whose wall clock is wrong for a while.

use std::time::Duration;

use jiff::Timestamp;

use crate::support::*;

const DAY: i64 = 86_400;
const YEAR: i64 = 365 * DAY;
/// With a size to keep to, a sweep comes every five seconds.
const PAST_A_SWEEP: Duration = Duration::from_secs(7);

impl WallClock {
    async fn under_a_server(error: i64) -> (Server, Self) {
        let (setup, clock) = Setup::new().with("WAKELINE_RETENTION_SIZE", "10GB").with_clock_error(error);
        (setup.start().await, clock)
    }

    async fn restart_with_error(&self, server: &mut Server, seconds: i64) {
        server.kill().await;
        self.set_error(seconds);
        server.start_again().await;
    }
}

/// Sends a signal, and asserts that it was received at the right time. Gives its id.
async fn signal_on_time(admin: &Client, name: &str) -> String {
    let sent = Timestamp::now() - Duration::from_secs(1);
    let id = admin.signal(name, json!({})).await.id().to_owned();
    let received = admin.event(&id).await["meta"]["received_at"].time();
    assert!((sent..Timestamp::now()).contains(&received), "it was received at {received}");
    id
}

/// Takes an event that came while the clock was wrong, and a team with a routine for every second.
async fn assert_right_again(team: &Team, during: &str) {
    let admin = &team.admin;
    let after = signal_on_time(admin, "go").await;
    assert!(during < after.as_str());
    assert_eq!(admin.list("/v1/events?event_type=signal.go").await[0]["meta"]["id"], during);

    let firings =
        async || team.runs().await.items().iter().map(|run| run["count"].as_u64().unwrap()).sum::<u64>();
    let fired = firings().await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    admin.wait(json!({ "event_type": "signal.go", "lookback": "1s" })).await.assert_pending().await;
    admin.wait(json!({ "event_type": "signal.go", "lookback": "1h" })).await.assert_takes(during).await;
    eventually("the schedule", async || (firings().await > fired).then_some(())).await;
    assert!(team.runs().await.items().iter().all(|run| run["created_at"].time() <= Timestamp::now()));
}

#[tokio::test]
async fn a_short_jump_under_a_running_server_is_never_seen() {
    let (server, clock) = WallClock::under_a_server(0).await;
    let team = Team::new(&server.admin).await;
    team.routine(json!({ "schedule": { "interval": "1s" } })).await;
    let wait = server.admin.wait(json!({ "event_type": "signal.later", "timeout": "1h" })).await;

    clock.set_error(YEAR);
    let during = signal_on_time(&server.admin, "go").await;
    tokio::time::sleep(PAST_A_SWEEP).await;
    clock.set_error(0);

    wait.assert_pending().await;
    assert_right_again(&team, &during).await;
}

#[tokio::test]
async fn a_server_that_started_with_its_clock_ahead_is_right_once_the_clock_is() {
    for restarts in [true, false] {
        let (mut server, clock) = WallClock::under_a_server(DAY).await;
        let team = Team::new(&server.admin).await;
        team.routine(json!({ "schedule": { "interval": "1s" } })).await;
        let during = server.admin.signal("go", json!({})).await;
        let wait = server.admin.wait(json!({ "event_type": "signal.never", "timeout": "3s" })).await;

        if restarts {
            clock.restart_with_error(&mut server, 0).await;
        } else {
            clock.set_error(0);
        }

        assert_right_again(&team, during.id()).await;
        wait.ended("timed_out").await;
    }
}

#[tokio::test]
async fn a_start_with_the_clock_a_year_out_erases_nothing() {
    let (mut server, clock) = WallClock::under_a_server(0).await;
    let event = signal_on_time(&server.admin, "go").await;

    for error in [YEAR, YEAR, -YEAR, 0] {
        clock.restart_with_error(&mut server, error).await;
        server.admin.signal("other", json!({})).await;
        tokio::time::sleep(PAST_A_SWEEP).await;
        server.admin.event(&event).await;
    }

    assert!(event < signal_on_time(&server.admin, "go").await);
}

#[tokio::test]
async fn what_fell_due_during_downtime_fires_at_the_start() {
    let (mut server, clock) = WallClock::under_a_server(0).await;
    let wait = server.admin.wait(json!({ "event_type": "signal.never", "timeout": "1h" })).await;

    clock.restart_with_error(&mut server, DAY).await;

    assert_eq!(wait.read().await["status"], "timed_out");
}

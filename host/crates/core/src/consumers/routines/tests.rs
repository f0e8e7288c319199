//! Tests staleness, schedules and lagging, on a clock that moves by hand.

mod policies;

use serde_json::{Value, json};
use wakeline_base::ids::RoutineId;
use wakeline_base::limits;
use wakeline_base::time::Time;

use super::consumer::LAGGING;
use super::{PauseRoutine, ResumeRoutine, RoutinePatch};
use crate::testing::{DAY, HOUR, MILLISECOND, MINUTE, Team, body, id_of};

async fn on_orders(team: &Team, condition: Option<&str>, key: Option<&str>) -> RoutineId {
    let event = json!({ "event_type": "shop.order", "condition": condition });
    team.routine(json!({ "event": event, "sources": [team.sources[0]], "concurrency_key": key }))
        .await
        .unwrap()
}

async fn order(team: &Team, customer: &str) {
    team.order(0, json!({ "customer": customer })).await.unwrap();
}

#[tokio::test]
async fn a_run_goes_stale_after_six_hours_behind_another_and_can_be_retried() {
    let team = Team::new().await;
    on_orders(&team, None, None).await;
    order(&team, "a").await;
    order(&team, "b").await;
    team.claim().await.unwrap().park_for_a_day(&team).await;
    team.pass(HOUR).await;
    order(&team, "c").await;

    team.pass(5 * HOUR).await;
    assert_eq!(team.ledger(), ["running parked", "queued", "queued"]);
    team.pass(MILLISECOND).await;
    assert_eq!(team.ledger(), ["running parked", "skipped stale", "queued"]);

    team.retry(id_of(&team.runs(json!({}))[1]["id"])).await;
    team.pass(6 * HOUR).await;
    assert_eq!(team.ledger(), ["running parked", "queued retried", "skipped stale"]);
}

#[tokio::test]
async fn waiting_for_a_worker_is_not_waiting_behind_others() {
    let team = Team::new().await;
    on_orders(&team, None, None).await;
    order(&team, "a").await;
    team.pass(DAY).await;
    order(&team, "b").await;
    team.pass(5 * HOUR).await;
    team.claim().await.unwrap().complete(&team).await.unwrap();

    team.pass(DAY).await;

    assert_eq!(team.ledger(), ["succeeded", "queued"]);
}

#[tokio::test]
async fn staleness_holds_for_each_key_and_through_downtime() {
    let team = Team::new().await;
    on_orders(&team, None, Some("event.customer")).await;
    for customer in ["slow", "slow", "other"] {
        order(&team, customer).await;
    }
    team.claim().await.unwrap().park_for_a_day(&team).await;

    let team = team.restart(7 * HOUR).await;

    assert_eq!(team.ledger(), ["running parked", "skipped stale", "queued"]);
    assert_eq!(team.claim().await.unwrap().job["concurrency_key"], "other");
}

/// Moves the clock to each of a schedule's next times in turn, and returns when its runs were made.
async fn firings(from: &str, schedule: Value, count: usize) -> Vec<String> {
    let team = Team::new().await;
    team.pass(from.parse::<Time>().unwrap().since(team.now())).await;
    let routine = team.routine(json!({ "schedule": schedule })).await.unwrap();
    for _ in 0..count {
        let due: Time = team.routine_view(routine)["next_run_at"].as_str().unwrap().parse().unwrap();
        team.pass(due.since(team.now()) - MILLISECOND).await;
        assert!(team.claim().await.is_none());
        team.pass(MILLISECOND).await;
        team.claim().await.unwrap().complete(&team).await.unwrap();
    }
    team.runs(json!({})).iter().map(|run| run["created_at"].as_str().unwrap()[5..16].to_owned()).collect()
}

fn in_berlin(cron: &str) -> Value {
    json!({ "cron": cron, "timezone": "europe/berlin" })
}

// In 2027, Berlin's clocks go from 02:00 to 03:00 on 28 March, and from 03:00 to 02:00 on 31 October.

#[tokio::test]
async fn a_time_of_day_follows_the_zone_through_both_changes() {
    let spring = firings("2027-03-27T00:00:00Z", in_berlin("0 9 * * *"), 2).await;
    assert_eq!(spring, ["03-27T08:00", "03-28T07:00"]);
    let autumn = firings("2027-10-30T00:00:00Z", in_berlin("0 9 * * *"), 2).await;
    assert_eq!(autumn, ["10-30T07:00", "10-31T08:00"]);
}

#[tokio::test]
async fn a_time_that_the_clocks_skip_fires_as_the_gap_ends() {
    let fired = firings("2027-03-27T00:00:00Z", in_berlin("30 2 * * *"), 3).await;
    assert_eq!(fired, ["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
}

#[tokio::test]
async fn a_time_that_the_clocks_repeat_fires_once() {
    let fired = firings("2027-10-30T00:00:00Z", in_berlin("30 2 * * *"), 3).await;
    assert_eq!(fired, ["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
}

#[tokio::test]
async fn an_hourly_pattern_and_an_interval_follow_real_time_through_both_changes() {
    for (day, schedule) in [("03-28", in_berlin("30 * * * *")), ("10-31", in_berlin("30 * * * *"))] {
        let fired = firings(&format!("2027-{day}T00:00:00Z"), schedule, 3).await;
        assert_eq!(fired, ["00:30", "01:30", "02:30"].map(|time| format!("{day}T{time}")));
    }
    let fired = firings("2027-03-27T08:00:00Z", json!({ "interval": "1d" }), 2).await;
    assert_eq!(fired, ["03-28T08:00", "03-29T08:00"]);
}

#[tokio::test]
async fn after_downtime_each_kind_of_schedule_fires_once_and_keeps_its_beat() {
    for (schedule, next) in [
        (json!({ "interval": "1h" }), json!("2027-01-18T09:00:00.000Z")),
        (json!({ "cron": "@hourly" }), json!("2027-01-18T09:00:00.000Z")),
        (json!({ "at": "2027-01-16T00:00:00+01:00" }), json!(null)),
    ] {
        let team = Team::new().await;
        let routine = team.routine(json!({ "schedule": schedule })).await.unwrap();

        let team = team.restart(3 * DAY + 20 * MINUTE).await;
        team.pass(MINUTE).await;

        assert_eq!(team.ledger(), ["queued"], "{schedule}");
        assert_eq!(team.routine_view(routine)["next_run_at"], next);
    }
}

#[tokio::test]
async fn an_occurrence_is_skipped_while_the_last_is_unfinished() {
    let team = Team::new().await;
    team.routine(json!({ "schedule": { "interval": "16h" } })).await.unwrap();
    team.pass(16 * HOUR).await;
    team.claim().await.unwrap().park_for_a_day(&team).await;
    team.pass(16 * HOUR).await;
    team.pass(8 * HOUR).await;
    team.claim().await.unwrap().complete(&team).await.unwrap();

    team.pass(8 * HOUR).await;

    assert_eq!(team.ledger(), ["succeeded", "skipped overlap", "queued"]);
}

#[tokio::test]
async fn occurrences_that_are_refused_in_a_row_for_one_reason_are_one_record() {
    let team = Team::new().await;
    team.routine(json!({ "schedule": { "interval": "1m" } })).await.unwrap();
    let pass_minutes = async |minutes| {
        for _ in 0..minutes {
            team.pass(MINUTE).await;
        }
    };

    pass_minutes(5).await;
    team.claim().await.unwrap().complete(&team).await.unwrap();
    team.change_agent(json!({ "run_limits": [{ "max_runs": 1, "window": "8m" }] })).await;
    pass_minutes(6).await;

    assert_eq!(
        team.ledger(),
        ["succeeded", "skipped overlap", "suppressed run_limit", "queued", "skipped overlap"]
    );
    let runs = team.runs(json!({}));
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["count"])), [1, 4, 3, 1, 2]);
    assert_eq!(runs[4]["ended_at"], json!(team.now()));
}

#[tokio::test]
async fn times_that_pass_while_the_routine_or_its_agent_is_paused_are_not_made_up_for() {
    let team = Team::new().await;
    let routine = team.routine(json!({ "schedule": { "cron": "0 * * * *" } })).await.unwrap();
    team.ask(PauseRoutine(routine)).await.unwrap();
    team.pass(DAY).await;
    team.ask(ResumeRoutine(routine)).await.unwrap();
    team.change_agent(json!({ "state": "paused" })).await;
    team.pass(DAY).await;
    team.change_agent(json!({ "state": "deployed" })).await;

    team.pass(HOUR - MILLISECOND).await;
    assert_eq!(team.ledger(), [""; 0]);
    team.pass(MILLISECOND).await;
    assert_eq!(team.ledger(), ["queued"]);
}

/// Lets the routines that lag follow the log until there are this many runs.
async fn follow_until(team: &Team, runs: usize) -> Vec<Value> {
    let (mut commits, _maintenance) = (team.engine.notices().commits(), team.start_maintenance());
    while team.ledger().len() < runs {
        tokio::time::timeout(MINUTE, commits.changed()).await.expect("the routine catches up").unwrap();
    }
    team.runs(json!({})).iter().map(|run| run["event_id"].clone()).collect()
}

#[tokio::test]
async fn a_costly_routine_lags_keeps_its_order_and_comes_back_to_the_index() {
    let team = Team::new().await;
    let routine = on_orders(&team, Some("lists.range(event.rounds).all(n, n >= 0)"), None).await;
    let mut events = Vec::new();
    for rounds in [1, 1000, 1, 1000] {
        events.push(json!(team.order(0, json!({ "rounds": rounds })).await.unwrap()));
    }
    assert_eq!(team.ledger(), ["queued"]);

    let team = team.restart(MINUTE).await;

    assert_eq!(follow_until(&team, events.len()).await, events);
    assert!(LAGGING.get(&*team.rows(), &routine).unwrap().is_none());
    team.order(0, json!({ "rounds": 1 })).await.unwrap();
    assert_eq!(team.ledger().len(), events.len() + 1);
}

async fn change(team: &Team, routine: RoutineId, patch: Value) {
    let update = body::<RoutinePatch>(patch).prepare(routine, &team.snapshot(), &team.admin());
    team.ask(update.unwrap()).await.unwrap();
}

#[tokio::test]
async fn a_lagging_routine_judges_each_event_by_the_terms_under_which_it_came() {
    let team = Team::new().await;
    let routine = on_orders(&team, Some("lists.range(1000).all(n, n < event.limit)"), None).await;
    let order = async |limit| json!(team.order(0, json!({ "limit": limit })).await.unwrap());
    let mut owed = vec![order(1000).await];

    team.change_agent(json!({ "state": "paused" })).await;
    order(1000).await;
    team.change_agent(json!({ "state": "deployed" })).await;
    owed.push(order(1000).await);

    team.ask(PauseRoutine(routine)).await.unwrap();
    order(1000).await;
    team.ask(ResumeRoutine(routine)).await.unwrap();
    owed.push(order(1000).await);
    order(5).await;

    change(&team, routine, json!({ "event": { "event_type": "shop.order", "match": { "limit": 5 } } })).await;
    order(1000).await;
    owed.push(order(5).await);
    team.ask(PauseRoutine(routine)).await.unwrap();
    assert_eq!(team.ledger(), [""; 0]);

    let team = team.restart(MINUTE).await;

    assert_eq!(follow_until(&team, owed.len()).await, owed);
    team.order(0, json!({ "limit": 5 })).await.unwrap();
    assert_eq!(team.ledger().len(), owed.len());
}

#[tokio::test]
async fn a_long_prompt_costs_a_firing_no_more_than_a_short_one() {
    let (team, prompt) = (Team::new().await, "x".repeat(limits::PASSAGE_BYTES));
    for _ in 0..4 {
        let routine = on_orders(&team, None, None).await;
        change(&team, routine, json!({ "prompt": prompt })).await;
    }
    team.heaviest_commit();

    let event = json!(team.order(0, json!({})).await.unwrap());

    assert!(team.heaviest_commit().bytes < prompt.len() / 4);
    assert_eq!(follow_until(&team, 4).await, vec![event; 4]);
    assert_eq!(team.claim().await.unwrap().job["prompt"], prompt);
}

#[tokio::test]
async fn a_run_whose_trigger_failed_is_retried_in_the_order_of_its_key() {
    let team = Team::new().await;
    let routine = on_orders(&team, None, Some("event.custmer")).await;
    order(&team, "a").await;
    change(&team, routine, json!({ "concurrency_key": "event.customer" })).await;
    order(&team, "a").await;
    let later = team.claim().await.unwrap();

    team.retry(id_of(&team.runs(json!({}))[0]["id"])).await;

    assert!(team.claim().await.is_none());
    later.complete(&team).await.unwrap();
    assert_eq!(team.claim().await.unwrap().job["concurrency_key"], "a");
}

//! What an event that is left in the backlog must still do, and must not.

use std::pin::pin;

use futures_util::FutureExt;
use serde_json::{Value, json};
use wakeline_base::ids::{EventId, Id, PostId, RoutineId};

use super::lagging::Resume;
use super::{Allowance, Consumer, Scanner};
use crate::access::grants::RevokeGrant;
use crate::consumers::routines::{self, PauseRoutine, ResumeRoutine, Routine};
use crate::consumers::waits::{CancelWait, NewWait};
use crate::events::Selection;
use crate::places::mobs::CreateMob;
use crate::places::mobs::channels::CreateChannel;
use crate::places::mobs::members::PutMember;
use crate::places::mobs::posts::{CreateComment, CreatePost, DeletePost};
use crate::testing::{HOUR, MINUTE, Team, Worker, World, body};
use crate::work::sessions::inbox::SendMessage;

/// Every event that has a candidate goes into its backlog.
async fn overflowing() -> Team {
    Team::in_world(World::with_budget(1).await).await
}

async fn on_orders(team: &Team, condition: Option<&str>) -> RoutineId {
    let event = json!({ "event_type": "shop.order", "condition": condition });
    team.routine(json!({ "event": event, "sources": team.sources })).await.unwrap()
}

async fn order(team: &Team, source: usize) -> EventId {
    team.order(source, json!({})).await.unwrap()
}

/// The events of a routine's runs, once it has been given all that it is owed.
async fn fired_on(team: &Team, routine: RoutineId) -> Value {
    let is_behind = || super::is_any_behind::<Routine>(&*team.rows(), &team.engine.directory()).unwrap();
    team.work_until(|| !team.has_work_left() && !is_behind()).await;
    team.runs(json!({ "routine_id": routine })).iter().map(|run| run["event_id"].clone()).collect()
}

#[tokio::test]
async fn a_wait_takes_the_first_match_through_a_restart_and_past_its_deadline() {
    let team = overflowing().await;
    let wait = team.wait(r#"{"event_type": "signal.go", "timeout": "1m"}"#).await.unwrap();
    let first = team.signal("go", "{}").await;
    team.signal("go", "{}").await;

    let team = team.restart(HOUR).await;
    assert_eq!(team.status(wait), "pending");
    team.settle().await;

    assert_eq!(team.view(wait)["event_id"], json!(first));
}

#[tokio::test]
async fn a_wait_that_is_cancelled_before_its_event_reaches_it_gives_a_cursor_before_that() {
    let team = overflowing().await;
    let wait = team.wait(r#"{"event_type": "signal.go"}"#).await.unwrap();
    let event = team.signal("go", "{}").await;

    team.ask(CancelWait(wait)).await.unwrap();

    assert_eq!(team.view(wait)["cursor"], json!(event.cursor().previous()));
}

#[tokio::test]
async fn what_is_made_after_an_event_is_not_offered_it() {
    let team = overflowing().await;
    let request = r#"{"event_type": "shop.order"}"#;
    let (early_wait, early_routine) = (team.wait(request).await.unwrap(), on_orders(&team, None).await);
    let event = order(&team, 0).await;

    let (late_wait, late_routine) = (team.wait(request).await.unwrap(), on_orders(&team, None).await);

    assert_eq!(fired_on(&team, early_routine).await, json!([event]));
    assert_eq!(fired_on(&team, late_routine).await, json!([]));
    assert_eq!([team.status(early_wait), team.status(late_wait)], ["matched", "pending"]);
}

#[tokio::test]
async fn a_routine_judges_each_backlogged_event_by_the_terms_under_which_it_came() {
    let team = overflowing().await;
    let (routine, other) = (on_orders(&team, None).await, on_orders(&team, None).await);
    let first = order(&team, 0).await;
    team.change_agent(json!({ "state": "paused" })).await;
    order(&team, 0).await;
    team.change_agent(json!({ "state": "deployed" })).await;
    let second = order(&team, 1).await;
    team.ask(PauseRoutine(routine)).await.unwrap();
    let while_paused = order(&team, 0).await;
    team.ask(ResumeRoutine(routine)).await.unwrap();
    let last = order(&team, 0).await;

    assert_eq!(fired_on(&team, routine).await, json!([first, second, last]));
    assert_eq!(fired_on(&team, other).await, json!([first, second, while_paused, last]));
}

#[tokio::test]
async fn a_revocation_holds_before_its_clean_up_has_come_to_anything() {
    let team = overflowing().await;
    let routine = on_orders(&team, None).await;
    let queued = order(&team, 0).await;
    assert_eq!(fired_on(&team, routine).await, json!([queued]));
    let (_revoked, still_granted) = (order(&team, 0).await, order(&team, 1).await);

    team.ask(RevokeGrant(team.grants[0])).await.unwrap();
    order(&team, 1).await;

    assert!(team.claim().await.is_none());
    assert_eq!(fired_on(&team, routine).await, json!([queued, still_granted]));
    assert_eq!(team.ledger(), ["skipped grant_revoked", "queued"]);
    assert_eq!(team.routine_view(routine)["pause_reason"], "needs_repair");
}

/// The agent's mob has one post, whose run a worker has.
async fn posted(team: &Team, words: &str) -> (PostId, Worker) {
    let mob = team.ask(CreateMob(body(json!({ "name": "ops" })))).await.unwrap();
    let channel = team.ask(CreateChannel(mob, body(json!({ "name": "general" })))).await.unwrap();
    team.ask(PutMember { mob, principal: team.agent.to_string(), terms: body(json!({})) }).await.unwrap();
    team.settle().await;
    let post =
        team.ask(CreatePost(channel, body(json!({ "body": format!("@clerk {words}") })))).await.unwrap();
    (post.id, team.claim().await.unwrap())
}

#[tokio::test]
async fn a_message_does_not_interrupt_a_wait_that_the_backlog_holds_it_for() {
    let team = overflowing().await;
    let (post, worker) = posted(&team, "Hello.").await;
    let request = body(json!({ "event_type": "mob.comment.created", "interruptible": true }));
    let wait = team.wait_as(worker.token(), request).await.unwrap();
    team.settle().await;

    team.ask(CreateComment(post, body(json!({ "body": "@clerk Go on." })))).await.unwrap();

    assert_eq!((team.status(wait), team.ledger().len()), (json!("matched"), 1));
}

#[tokio::test]
async fn a_match_that_a_deletion_overtakes_keeps_none_of_the_words() {
    let team = overflowing().await;
    let (post, _) = posted(&team, "hunter2").await;
    let request = json!({ "event_type": "mob.post.created", "lookback": "1h", "payload_mapping": { "t": "${event.body}" } });
    let matched = body::<NewWait>(request).prepare(&team.snapshot(), &team.admin()).unwrap();

    team.ask(DeletePost(post)).await.unwrap();
    team.settle().await;

    assert_eq!(team.view(team.ask(matched).await.unwrap())["result"], json!({ "t": "" }));
}

#[tokio::test]
async fn the_waits_of_a_run_that_has_ended_take_nothing_while_they_are_being_cancelled() {
    let team = overflowing().await;
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let request = json!({ "event_type": "signal.go", "interruptible": true, "after": "now" });
    let mut waits = Vec::new();
    for _ in 0..70 {
        waits.push(team.wait_as(worker.token(), body(request.clone())).await.unwrap());
    }
    worker.complete(&team).await.unwrap();

    team.ask(SendMessage(worker.session(), body(json!({ "text": "One more thing." })))).await.unwrap();
    team.signal("go", "{}").await;
    team.settle().await;

    assert_eq!(team.ledger(), ["succeeded", "queued"]);
    assert!(waits.iter().all(|&wait| team.view(wait)["error"]["code"] == "run_ended"));
}

#[tokio::test]
async fn a_report_that_comes_twice_starts_its_runs_once() {
    let team = Team::new().await;
    let id = on_orders(&team, Some("lists.range(1000).all(n, n >= 0)")).await;
    let cursor = order(&team, 0).await.cursor();
    assert!(team.ledger().is_empty());
    let at = team.snapshot();
    let routine = routines::get(&*at.rows, id).unwrap().unwrap();
    let matcher = routine.matcher(&*at.rows, &at.directory, None).unwrap().0.unwrap();
    let scan =
        Scanner::new(&*at.rows).scan(&matcher, [cursor.previous(), cursor], 1, &mut Allowance::patient(1));
    let report = Resume::<Routine>(vec![(id, scan.unwrap())]);

    team.engine.submit(report.clone()).await.unwrap();
    team.engine.submit(report).await.unwrap();

    assert_eq!(team.ledger(), ["queued"]);
}

#[tokio::test]
async fn a_listener_is_woken_by_its_own_name_and_by_no_other() {
    let world = World::new().await;
    let (start, _maintenance) = (world.signal("start", "{}").await.cursor(), world.start_maintenance());
    let listen = |name: &str| {
        let selector = Selection::named(name.parse().unwrap()).into();
        world.engine.until_event(selector, wakeline_base::ids::PrincipalId::Account(Id::MIN), start)
    };
    let mut idle = pin!(listen("signal.never"));
    assert!(idle.as_mut().now_or_never().is_none());
    let busy = listen("signal.go");

    world.signal("go", "{}").await;
    tokio::time::timeout(MINUTE, busy).await.unwrap();

    assert!(idle.now_or_never().is_none());
}

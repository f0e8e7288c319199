//! However much one request leads to, no commit does much of it. These tests count rows and bytes.

use std::ops::Bound::Unbounded;

use futures_util::future::{join_all, try_join_all};
use serde_json::{Value, json};
use wakeline_base::ids::{ChannelId, Id, MobId, WaitId};
use wakeline_base::json::Document;
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_store::page::Paging;

use super::disk::rows_read_by;
use super::{MINUTE, Team, World, body};
use crate::access::agents::DeleteAgent;
use crate::access::grants::RevokeGrant;
use crate::access::{CallerCommand, Credential, Viewer};
use crate::consumers::routines::DeleteRoutine;
use crate::engine::COMMAND_STEPS;
use crate::events::{Selection, SendSignal, log};
use crate::intake::integrations::DeleteIntegration;
use crate::places::mobs::channels::CreateChannel;
use crate::places::mobs::members::PutMember;
use crate::places::mobs::posts::{CreateComment, CreatePost, DeletePost};
use crate::places::mobs::{CreateMob, DeleteMob};
use crate::work::runs::Release;

/// The tests use a tenth of the real budget, so that a tenth of the records overflow it.
const STEPS: u64 = COMMAND_STEPS / 10;
/// With this many records, each test would exceed `MOST_ROWS` several times over in one commit if no work
/// were deferred.
const MANY: usize = 600;
const MOST_ROWS: usize = 1000;

async fn team() -> Team {
    Team::in_world(World::with_budget(STEPS).await).await
}

/// Does the work that is left, and checks each commit since the count was last taken.
async fn assert_settles_lightly(team: &Team) {
    team.settle().await;
    let load = team.heaviest_commit();
    assert!(load.rows < MOST_ROWS && load.bytes < 1 << 20, "{load:?}");
}

async fn many_waits(team: &Team, credential: Credential, request: Value) -> Vec<WaitId> {
    let waits =
        try_join_all((0..MANY).map(|_| team.wait_as(credential, body(request.clone())))).await.unwrap();
    team.settle().await;
    team.heaviest_commit();
    waits
}

fn on_orders(team: &Team) -> Value {
    json!({ "event": { "event_type": "shop.order" }, "sources": [team.sources[0]] })
}

async fn team_with_many_runs() -> Team {
    let team = team().await;
    team.routine(on_orders(&team)).await.unwrap();
    try_join_all((0..MANY).map(|_| team.order(0, json!({})))).await.unwrap();
    team.heaviest_commit();
    team
}

pub(super) async fn mob_that_hears_all(team: &Team) -> (MobId, ChannelId) {
    let mob = team.ask(CreateMob(body(json!({ "name": "ops" })))).await.unwrap();
    let channel = team.ask(CreateChannel(mob, body(json!({ "name": "all" })))).await.unwrap();
    let terms = body(json!({ "participation": "all" }));
    team.ask(PutMember { mob, principal: team.agent.to_string(), terms }).await.unwrap();
    (mob, channel)
}

fn stored_bytes(team: &Team) -> usize {
    let rows = team.rows();
    let values = |table: String| rows.range(&table, (Unbounded, Unbounded), Order::Asc, 100_000).unwrap();
    rows.tables().unwrap().into_iter().flat_map(values).map(|(_, value)| value.len()).sum()
}

#[tokio::test]
async fn the_writer_does_not_look_into_a_large_payload() {
    let team = Team::new().await;
    let wait = async |path: &str| {
        team.wait(&json!({ "event_type": "shop.order", "match": { path: 7 } }).to_string()).await
    };
    let (hit, miss) = (wait("a.300000").await.unwrap(), wait("a.x").await.unwrap());
    let items = Vec::from_iter((0..=300_000).map(|place| if place < 300_000 { 0 } else { 7 }));

    let event = team.order(0, json!({ "a": items })).await.unwrap();

    assert_eq!(team.status(hit), "pending");
    team.settle().await;
    assert_eq!((team.view(hit)["event_id"].take(), team.status(miss)), (json!(event), json!("pending")));
}

#[tokio::test]
async fn many_waits_that_map_a_long_text_keep_no_copy_of_it() {
    let (team, text) = (team().await, "x".repeat(50_000));
    let request = json!({ "event_type": "signal.go", "payload_mapping": { "text": "${event.text}" } });
    let waits = many_waits(&team, Credential::Key(team.key), request).await;

    team.signal("go", &json!({ "text": text }).to_string()).await;

    assert_settles_lightly(&team).await;
    assert!(waits.iter().all(|&wait| team.view(wait)["result"]["text"] == text));
    assert!(stored_bytes(&team) < MANY * text.len() / 20);
}

#[tokio::test]
async fn many_routines_get_their_runs_in_order() {
    let team = team().await;
    let routines = try_join_all((0..MANY).map(|_| team.routine(on_orders(&team)))).await.unwrap();
    team.heaviest_commit();

    let events = [team.order(0, json!({})).await.unwrap(), team.order(0, json!({})).await.unwrap()];

    assert_settles_lightly(&team).await;
    for routine in routines {
        let runs = team.runs(json!({ "routine_id": routine }));
        assert_eq!(Value::from_iter(runs.iter().map(|run| run["event_id"].clone())), json!(events));
    }
}

#[tokio::test]
async fn many_runs_end_with_their_agent_their_routine_or_their_grant() {
    for ending in ["cancelled agent_deleted", "cancelled routine_deleted", "skipped grant_revoked"] {
        let team = team_with_many_runs().await;
        let routine = super::id_of(&team.runs(json!({}))[0]["routine_id"]);
        match ending {
            "cancelled agent_deleted" => team.ask(DeleteAgent(team.agent)).await.unwrap(),
            "cancelled routine_deleted" => team.ask(DeleteRoutine(routine)).await.unwrap(),
            _ => team.ask(RevokeGrant(team.grants[0])).await.unwrap(),
        }
        assert!(team.has_work_left());

        let team = team.restart(MINUTE).await;

        assert_settles_lightly(&team).await;
        assert_eq!(team.ledger(), vec![ending; MANY]);
    }
}

#[tokio::test]
async fn a_running_run_loses_its_token_at_once_however_many_are_cancelled_before_it() {
    let team = team_with_many_runs().await;
    let worker = team.claim().await.unwrap();

    team.ask(DeleteRoutine(super::id_of(&worker.job["routine_id"]))).await.unwrap();

    assert_eq!(team.run(worker.lease.run)["state"], "running");
    assert_eq!(worker.complete(&team).await.err().unwrap().code, "lease_ended");
}

#[tokio::test]
async fn many_waits_end_with_their_grant_and_take_nothing_meanwhile() {
    let team = team().await;
    let request = json!({ "event_type": "shop.order", "integration_id": team.sources[0] });
    let waits = many_waits(&team, Credential::Key(team.agent_key), request).await;

    team.ask(RevokeGrant(team.grants[0])).await.unwrap();
    team.order(0, json!({})).await.unwrap();

    assert_settles_lightly(&team).await;
    assert!(waits.iter().all(|&wait| team.view(wait)["error"]["code"] == "grant_revoked"));
}

#[tokio::test]
async fn deleting_an_integration_ends_its_own_waits_and_reads_no_others() {
    let team = team().await;
    let request = json!({ "event_type": "shop.order", "integration_id": team.sources[0] });
    let waits = many_waits(&team, Credential::Key(team.key), request).await;

    team.ask(DeleteIntegration(team.sources[1])).await.unwrap();
    assert!(!team.has_work_left() && team.heaviest_commit().rows < 50);
    team.ask(DeleteIntegration(team.sources[0])).await.unwrap();

    assert_settles_lightly(&team).await;
    assert!(waits.iter().all(|&wait| team.status(wait) == "cancelled"));
}

#[tokio::test]
async fn many_deadlines_and_many_waits_of_one_run_end_a_few_at_a_time() {
    let team = team().await;
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let request = json!({ "event_type": "signal.never", "timeout": "30s" });
    let of_run = many_waits(&team, worker.token(), request.clone()).await;
    let others = many_waits(&team, Credential::Key(team.key), request).await;

    worker.complete(&team).await.unwrap();
    assert_settles_lightly(&team).await;
    team.pass(MINUTE).await;

    assert_settles_lightly(&team).await;
    assert!(of_run.iter().all(|&wait| team.status(wait) == "cancelled"));
    assert!(others.iter().all(|&wait| team.status(wait) == "timed_out"));
}

#[tokio::test]
async fn a_long_prompt_is_stored_once_for_all_of_its_runs() {
    let (team, prompt) = (team().await, "x".repeat(limits::PASSAGE_BYTES));
    for _ in 0..20 {
        team.ask(crate::work::runs::TriggerAgent(team.agent, body(json!({ "prompt": prompt }))))
            .await
            .unwrap();
    }

    assert!(stored_bytes(&team) < 2 * prompt.len());
    let job = team.claim().await.unwrap().job;
    assert!(job["prompt"] == prompt && job["messages"][0]["text"] == prompt);
}

#[tokio::test]
async fn listing_events_reads_none_that_are_from_a_source_without_a_grant() {
    let team = Team::new().await;
    let before = team.order(1, json!({})).await.unwrap();
    try_join_all((0..2 * MANY).map(|_| team.order(0, json!({})))).await.unwrap();
    let after = team.order(1, json!({})).await.unwrap();
    team.ask(RevokeGrant(team.grants[0])).await.unwrap();
    let viewer = Viewer::of_agent(&team.engine.directory(), team.agent).unwrap();

    for name in ["*", "shop.*", "shop.order"] {
        for (order, expected) in [(Order::Asc, [before, after]), (Order::Desc, [after, before])] {
            let rows_read = rows_read_by(team.rows(), |rows| {
                let (selection, paging) =
                    (Selection::named(name.parse().unwrap()), Paging { cursor: None, limit: 10, order });
                let page = log::page(rows, &viewer, &selection, paging).unwrap();
                assert_eq!(Vec::from_iter(page.items.iter().map(|it| it.id.bits())), expected.map(Id::bits));
            });
            assert!(rows_read < 100, "{name}: {rows_read}");
        }
    }
}

#[tokio::test]
async fn a_deleted_mobs_runs_end_alike_though_their_posts_are_purged_before_the_clean_up() {
    let team = Team::in_world(World::with_budget(1).await).await;
    let (mob, channel) = mob_that_hears_all(&team).await;
    for _ in 0..3 {
        team.ask(CreatePost(channel, body(json!({ "body": "Good morning." })))).await.unwrap();
    }

    team.ask(DeleteMob(mob)).await.unwrap();
    team.settle().await;

    assert_eq!(team.ledger(), ["skipped no_access"; 3]);
}

#[tokio::test]
async fn a_light_command_passes_a_burst_of_large_ones() {
    let team = Team::new().await;
    let send = async |body_bytes| {
        let change = SendSignal::new("go", None, Document::parse("{}").unwrap()).unwrap();
        let command = CallerCommand { credential: Credential::Key(team.key), idempotency: None, change };
        team.engine.submit_with_body(command, body_bytes).await.unwrap()
    };

    let (large, light) = tokio::join!(join_all((0..20).map(|_| send(limits::API_BODY_BYTES))), send(2));

    assert!(large.iter().filter(|event| **event < light).count() <= 1);
}

#[tokio::test]
async fn a_lost_lease_ends_its_waits_a_few_at_a_time_and_only_then_is_the_run_claimed() {
    let team = team().await;
    team.trigger().await;
    let worker = team.claim().await.unwrap();
    let waits = many_waits(&team, worker.token(), json!({ "event_type": "signal.go" })).await;

    team.ask_as(worker.token(), Release).await.unwrap();
    assert!(team.claim().await.is_none());
    team.signal("go", "{}").await;

    assert_settles_lightly(&team).await;
    assert!(waits.iter().all(|&wait| team.status(wait) == "cancelled"));
    assert!(team.claim().await.is_some());
}

#[tokio::test]
async fn no_run_is_claimed_for_a_comment_whose_post_has_been_deleted() {
    let team = Team::in_world(World::with_budget(1).await).await;
    let (_, channel) = mob_that_hears_all(&team).await;
    let post = team.ask(CreatePost(channel, body(json!({ "body": "Thoughts?" })))).await.unwrap().id;
    for _ in 0..50 {
        team.ask(CreateComment(post, body(json!({ "body": "A secret." })))).await.unwrap();
    }
    team.settle().await;

    team.ask(DeletePost(post)).await.unwrap();

    assert!(team.ledger().contains(&"queued".to_owned()), "the purge is still under way");
    assert!(team.claim().await.is_none());
    team.settle().await;
    assert_eq!(team.ledger(), ["cancelled post_deleted"; 51]);
}

#[tokio::test]
async fn a_large_event_ends_each_of_a_runs_waits_that_a_small_one_would() {
    for padding in [0, 600_000] {
        let team = Team::new().await;
        team.trigger().await;
        let token = team.claim().await.unwrap().token();
        let plain = team.wait_as(token, body(json!({ "event_type": "signal.go" }))).await.unwrap();
        let request = json!({ "event_type": "signal.go", "condition": "event.n > 1" });
        let picky = team.wait_as(token, body(request)).await.unwrap();

        team.signal("go", &json!({ "n": 2, "padding": " ".repeat(padding) }).to_string()).await;
        team.settle().await;

        assert_eq!([team.status(plain), team.status(picky)], ["matched"; 2], "{padding}");
    }
}

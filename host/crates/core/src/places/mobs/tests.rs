//! Tests schedule rules, rolling limits and webhooks' idempotency keys, on a clock that is moved by hand.

use serde_json::{Value, json};
use wakeline_base::ids::MobId;

use super::channels::CreateChannel;
use super::members::{PutMember, RemoveMember};
use super::webhooks::{Address, NewAddress, NewWebhook, ReceivePost};
use super::{CreateMob, DeleteMob};
use crate::access::keys;
use crate::engine::Idempotency;
use crate::testing::{DAY, HOUR, MILLISECOND, MINUTE, Team, body};

async fn put(team: &Team, mob: MobId, terms: Value) {
    team.ask(PutMember { mob, principal: team.agent.to_string(), terms: body(terms) }).await.unwrap();
}

fn every(minutes: u32) -> Value {
    json!({ "rules": [{ "event": "schedule", "interval_minutes": minutes, "prompt": "Look around." }] })
}

async fn scheduled(minutes: u32) -> (Team, MobId) {
    let team = Team::new().await;
    let mob = team.ask(CreateMob(body(json!({ "name": "ops" })))).await.unwrap();
    put(&team, mob, every(minutes)).await;
    (team, mob)
}

async fn work(team: &Team) -> Value {
    let worker = team.claim().await.unwrap();
    worker.complete(team).await.unwrap();
    worker.job
}

#[tokio::test]
async fn a_schedule_needs_no_mention_and_gives_each_run_a_new_background_session_in_its_mob() {
    let (team, mob) = scheduled(1).await;
    team.pass(MINUTE - MILLISECOND).await;
    assert!(team.claim().await.is_none());

    team.pass(MILLISECOND).await;
    let first = work(&team).await;
    team.pass(MINUTE).await;

    let shown = ["source", "mode", "prompt", "mob_id"].map(|field| first[field].clone());
    assert_eq!(json!(shown), json!(["schedule", "background", "Look around.", mob]));
    assert_ne!(work(&team).await["session_id"], first["session_id"]);
}

#[tokio::test]
async fn it_keeps_its_beat_through_downtime_and_through_being_saved_again() {
    let (team, mob) = scheduled(60).await;

    let team = team.restart(DAY + 20 * MINUTE).await;
    work(&team).await;
    put(&team, mob, every(60)).await;
    team.pass(40 * MINUTE - MILLISECOND).await;
    assert_eq!(team.ledger(), ["succeeded"]);
    team.pass(MILLISECOND).await;

    assert_eq!(team.ledger(), ["succeeded", "queued"]);
}

#[tokio::test]
async fn it_passes_the_admission_check_and_is_skipped_while_its_last_run_is_unfinished() {
    let (team, mob) = scheduled(1).await;
    team.change_agent(json!({ "state": "paused" })).await;
    team.pass(MINUTE).await;
    team.change_agent(json!({ "state": "deployed", "run_limits": [{ "max_runs": 1, "window": "1h" }] }))
        .await;
    for _ in 0..3 {
        team.pass(MINUTE).await;
    }
    work(&team).await;

    team.pass(MINUTE).await;
    put(&team, mob, json!({ "can_read_posts": false })).await;
    team.pass(MINUTE).await;

    assert_eq!(
        team.ledger(),
        ["succeeded", "skipped overlap", "suppressed run_limit", "suppressed no_access"]
    );
    assert_eq!(team.runs(json!({}))[1]["count"], 2);
}

#[tokio::test]
async fn it_ends_with_its_rule_its_member_or_its_mob() {
    for ending in 0..3 {
        let (team, mob) = scheduled(1).await;

        match ending {
            0 => put(&team, mob, json!({ "rules": [] })).await,
            1 => team.ask(RemoveMember(mob, team.agent.to_string())).await.unwrap(),
            _ => team.ask(DeleteMob(mob)).await.unwrap(),
        }

        team.pass(HOUR).await;
        assert_eq!(team.ledger(), [""; 0]);
    }
}

#[tokio::test]
async fn each_window_rolls_and_counts_runs_from_before_it_was_set_but_no_suppressed_one() {
    let team = Team::new().await;
    let is_admitted = async || team.run(team.trigger().await)["state"] == "queued";
    assert!(is_admitted().await);
    let limits = json!([{ "max_runs": 2, "window": "1h" }, { "max_runs": 4, "window": "1d" }]);
    team.change_agent(json!({ "run_limits": limits })).await;

    for (time, admitted) in [
        (30 * MINUTE, true),
        (30 * MINUTE - MILLISECOND, false),
        (MILLISECOND, true),
        (29 * MINUTE, false),
        (MINUTE, true),
        (22 * HOUR, false),
        (30 * MINUTE, true),
    ] {
        team.pass(time).await;
        assert_eq!(is_admitted().await, admitted, "at {}", team.now());
    }
}

#[tokio::test]
async fn a_webhooks_idempotency_key_is_free_again_after_a_day() {
    let (team, creator) = (Team::new().await, keys::random_token());
    let mob = team.ask(CreateMob(body(json!({ "name": "ops" })))).await.unwrap();
    let channel = team.ask(CreateChannel(mob, body(json!({ "name": "builds" })))).await.unwrap();
    let (new, address) = (json!({ "name": "ci", "channel_id": channel }), NewAddress::new(&creator));
    let directory = team.engine.directory();
    let create = body::<NewWebhook>(new).seal(mob, address, &team.admin(), &directory, &team.master_key);
    let (_, seed) = team.ask(create.unwrap()).await.unwrap();
    let send = async || {
        let idempotency = Some(Idempotency { key: "nightly".into(), fingerprint: 1 });
        let address = Address::of(seed, &creator);
        let post = ReceivePost { address, idempotency, title: None, body: "Built.".into() };
        team.engine.submit(post).await.unwrap().post
    };

    let first = send().await;
    team.pass(DAY - MILLISECOND).await;
    assert_eq!(send().await, first);
    team.pass(MILLISECOND).await;
    assert_ne!(send().await, first);
}

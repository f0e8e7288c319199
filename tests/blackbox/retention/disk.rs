//! The room that events take on the disk, and its return.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::github::Webhook;
use crate::support::*;

fn noise(seed: u64, bytes: usize) -> String {
    let mut noise = vec![0; bytes];
    StdRng::seed_from_u64(seed).fill_bytes(&mut noise);
    hex::encode(noise)
}

/// Only a dictionary can compress these, since all that they have in common is noise.
fn alike(number: u64) -> Webhook {
    Webhook::new("push", json!({ "common": noise(0, 4 * KIB), "own": noise(number + 1, 8) }).to_string())
}

#[tokio::test]
async fn retention_gives_the_disk_back_and_takes_the_dictionary_too() {
    let mut server = Setup::on(Store::embedded()).start().await;
    let (github, has_a_piece) = (GitHub::connect(&server.admin).await, |it: &Store| {
        it.holds_in_the_clear(&noise(0, 4 * KIB)[4000..4040])
    });
    let mut number = 0;
    while !has_a_piece(&server.setup.store) {
        for _ in 0..20 {
            number += 1;
            github.deliver(&alike(number)).await;
        }
    }
    // A run that is left queued holds this one, which was compressed with the dictionary.
    let (team, held) = (Team::new(&server.admin).await, Webhook::new("fork", "{}"));
    server.admin.grant(&github.id, &team.agent, json!({})).await;
    team.routine(json!({ "event": { "event_type": "github.fork" } })).await;
    github.deliver(&held).await;
    for seed in 0..20 {
        github.deliver(&Webhook::new("push", json!({ "noise": noise(seed, 2 * MIB) }).to_string())).await;
    }
    let pending = server.admin.wait_for("signal.later").await;
    assert!(server.setup.store.bytes_on_disk() > 40 * MIB);

    server.terminate().await;
    server.setup.env.insert("WAKELINE_RETENTION", "1s".into());
    server.start_again().await;

    let store = &server.setup.store;
    eventually("the room", async || (store.bytes_on_disk() < 16 * MIB).then_some(())).await;
    eventually("the dictionary to go", async || (!has_a_piece(store)).then_some(())).await;
    assert_eq!(team.claim().await.claimed["envelope"]["event"], held.payload());
    pending.assert_takes(server.admin.signal("later", json!({})).await.id()).await;
}

#[tokio::test]
async fn alike_payloads_take_little_room_and_read_back_after_a_crash_and_a_restore() {
    let mut server = Server::start().await;
    let (github, before) = (GitHub::connect(&server.admin).await, server.setup.store.bytes_on_disk());
    let webhooks = Vec::from_iter((0..1000).map(alike));
    for webhook in &webhooks {
        github.deliver(webhook).await;
    }
    server.crash_and_restart().await;
    server.run(&["backup", "all.backup"]).await.output();
    let restored = Setup::new();
    restored.restore(&server.setup.home.path().join("all.backup")).await.output();

    // By itself, each takes over 4 KiB.
    let grown = server.setup.store.bytes_on_disk() - before;
    assert!(grown < webhooks.len() * 3 * KIB, "{grown} bytes");
    for server in [server, restored.start().await] {
        let events = server.admin.list("/v1/events").await;
        assert!(events.iter().map(|it| it["event"].clone()).eq(webhooks.iter().map(Webhook::payload)));
        let last = server.admin.list(github.deliveries_path()).await.pop().unwrap();
        let replay = server.admin.post(format!("/v1/deliveries/{}/replay", last.id()), json!({})).await.ok();
        assert_eq!(replay["event_ids"], json!([ids(&events).pop()]));
    }
}

//! Crashes, power cuts, a full disk and a damaged one. `WAKELINE_ROUNDS=200` makes a long run.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod damage;
mod disk;
mod upgrade;

use std::env;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

use self::disk::{Disk, PARTS};
use crate::support::github::Webhook;
use crate::support::*;

fn rounds() -> usize {
    env::var("WAKELINE_ROUNDS").map_or(4, |rounds| rounds.parse().expect("a number"))
}

/// It does not compress to nothing, so a few of them cause a checkpoint.
fn bulky_webhook() -> Webhook {
    let mut noise = vec![0; 400 * KIB];
    rand::rng().fill_bytes(&mut noise);
    Webhook::new("push", json!({ "noise": hex::encode(noise) }).to_string())
}

#[tokio::test]
async fn kills_at_random_under_load_lose_nothing_and_double_nothing() {
    let (mut server, mut random) = (Server::start().await, StdRng::seed_from_u64(1));
    let load = Load::prepare([server.admin.clone()]).await;

    load.survive(async {
        for _ in 0..rounds() {
            load.until_it_goes_on().await;
            tokio::time::sleep(Duration::from_millis(random.random_range(0..200))).await;
            server.crash_and_restart().await;
        }
    })
    .await;
}

#[tokio::test]
async fn power_cuts_under_load_lose_nothing_and_double_nothing() {
    let ((mut server, disk), mut random) = (Disk::under_a_server().await, StdRng::seed_from_u64(2));
    let (load, admin) = (Load::prepare([server.admin.clone()]).await, server.admin.clone());
    let noise = bulky_webhook().payload();

    load.survive(async {
        let mut sectors_lost = 0;
        for round in 0..rounds() {
            load.until_it_goes_on().await;
            // Only a checkpoint syncs the index.
            let name = PARTS[round % PARTS.len()];
            let fill_the_journal = async || _ = admin.post("/v1/signals/bulk", noise.clone()).attempt().await;
            disk.cut_at_next_sync_of(name, fill_the_journal).await;
            server.kill().await;
            sectors_lost += disk.lose_power(&mut random);
            server.start_again().await;
        }
        assert!(sectors_lost > 0);
    })
    .await;
}

#[tokio::test]
async fn a_full_disk_gives_503_loses_nothing_and_is_got_over() {
    let (mut server, disk) = Disk::under_a_server().await;
    let (github, mut acknowledged) = (GitHub::connect(&server.admin).await, Vec::new());
    let wait = server.admin.wait_for("github.pull_request.*").await;

    // With room in its segments, it goes on for a while.
    for full in
        [&PARTS[..], &PARTS[..1], &PARTS[1..2], &PARTS[2..]].into_iter().cycle().take(4 + rounds() / 10)
    {
        disk.fill(full);
        let refused = loop {
            let webhook = bulky_webhook();
            match github.send(&webhook).await {
                answer if answer.status == 200 => acknowledged.push(answer.event_id()),
                answer => break (answer.refused(503).code("store_unavailable"), webhook).1,
            }
        };
        server.admin.get("/readyz").await.refused(503);

        disk.make_room();
        eventually("readiness", async || (server.admin.get("/readyz").await.status == 200).then_some(()))
            .await;
        acknowledged.push(github.deliver(&refused).await);
    }
    server.crash_and_restart().await;

    assert_eq!(ids(&server.admin.list("/v1/events").await), acknowledged);
    wait.assert_takes(&github.deliver(&github::pull_request("opened", github::REPOSITORY, 1)).await).await;
}

#[tokio::test]
async fn a_read_that_fails_is_logged_and_got_over() {
    let (mut server, disk) = Disk::under_a_server().await;
    let table = server.admin.post("/v1/tables", json!({ "name": "notes" })).await.created();
    let row =
        server.admin.post(format!("/v1/tables/{}/rows", table.id()), json!({ "data": {} })).await.created();
    let path = format!("/v1/tables/{}/rows/{}", table.id(), row.id());

    for (known, part) in PARTS.into_iter().enumerate() {
        // No row of a table is read at a start, so none is in memory after one.
        server.terminate().await;
        server.start_again().await;
        server.admin.get("/v1/tables").await.ok();
        disk.fail_next_read_of(part);

        server.admin.get(&path).await.refused(503).code("store_unavailable");

        assert_eq!(server.log().matches("a read from the store failed").count(), known + 1, "{part}");
        server.admin.get("/readyz").await.refused(503);
        eventually("readiness", async || (server.admin.get("/readyz").await.status == 200).then_some(()))
            .await;
        server.admin.get(&path).await.ok();
        server.assert_serving().await;
    }
}

#[tokio::test]
async fn a_server_whose_writer_dies_exits_with_a_failure() {
    let (mut server, disk) = Disk::under_a_server().await;
    disk.lie_about_writes_to("segments");

    server.admin.post("/v1/signals/go", json!({})).await.refused(503);

    assert_eq!(server.exit().await.code(), Some(1));
    assert!(server.log().contains("task `engine` ended"), "{}", server.log());
}

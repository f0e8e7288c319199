//! Crashes, power cuts, a full disk and a damaged one. `WAKELINE_ROUNDS=200` makes a long run of the first two.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod disk;

use std::time::Duration;
use std::{env, fs};

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

use self::disk::{Disk, FILES};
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
            // A start takes the first journal. Only a checkpoint brings the other two files into use.
            let name = FILES[round % FILES.len()];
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

    // With room in its journals, it goes on for a while.
    for full in [&FILES[..], &FILES[..1]] {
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
async fn a_damaged_store_is_refused_and_left_as_it_is() {
    let mut server = Setup::on(Store::embedded()).start().await;
    let event = server.admin.signal("zq-landmark", json!({})).await;
    server.terminate().await;
    server.start_again().await;
    server.admin.signal("zq-in-the-journal", json!({})).await;
    server.admin.signal("last", json!({})).await;
    server.kill().await;
    let file = |name: &str| server.setup.store.data_folder().join(name);
    let (whole, contents) =
        (fs::read(file(FILES[0])).unwrap(), || FILES.map(|name| fs::read(file(name)).ok()));

    let mut rotten = whole.clone();
    memchr::memmem::find_iter(&whole, "zq-landmark").for_each(|place| rotten[place] ^= 1);
    for damaged in [&[][..], b"not a store", &whole[..whole.len() / 8], &vec![0; whole.len()], &rotten] {
        fs::write(file(FILES[0]), damaged).unwrap();
        let before = contents();
        let refusal = server.setup.refusal_to_start().await;
        assert!(refusal.contains("is damaged") && contents() == before, "{} bytes: {refusal}", damaged.len());
    }
    let data = file("").display().to_string();
    server.setup.home.run(&["verify", "--data", &data]).await.assert_failed(1, "is damaged");
    fs::write(file(FILES[0]), whole).unwrap();
    fs::rename(file(FILES[1]), file("aside")).unwrap();
    assert!(server.setup.refusal_to_start().await.contains("a journal is missing"));

    let mut journal = fs::read(file("aside")).unwrap();
    let place = memchr::memmem::find(&journal, b"zq-in-the-journal").unwrap();
    journal[place] ^= 1;
    fs::write(file(FILES[1]), journal).unwrap();
    assert!(server.setup.refusal_to_start().await.contains("commits after one that cannot be read"));

    fs::rename(file("aside"), file(FILES[1])).unwrap();
    server.setup.home.run(&["verify", "--data", &data]).await.output();
    server.start_again().await;
    assert_eq!(server.admin.event(event.id()).await, event);
}

#[tokio::test]
async fn a_server_whose_writer_dies_exits_with_a_failure() {
    let (mut server, disk) = Disk::under_a_server().await;
    disk.lie_about_writes_to("journal.0");

    server.admin.post("/v1/signals/go", json!({})).await.refused(503);

    assert_eq!(server.exit().await.code(), Some(1));
    assert!(server.log().contains("task `engine` ended"), "{}", server.log());
}

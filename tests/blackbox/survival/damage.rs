//! Flipped bits in a store's files.

use std::fs;
use std::path::Path;

use futures_util::FutureExt;
use memchr::memmem;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use wakeline_base::ids::{EventId, RunId};
use wakeline_base::key::Key;

use super::{bulky_webhook, rounds};
use crate::support::*;

/// Flips a bit wherever a part of the store has these bytes.
fn rot(store: &Store, part: &str, bytes: &[u8]) {
    let mut flips = 0;
    for file in files_under(&store.data_folder().join(part)) {
        let mut contents = fs::read(&file).unwrap();
        for at in memmem::find_iter(&contents.clone(), bytes) {
            contents[at] ^= 8;
            flips += 1;
        }
        fs::write(file, contents).unwrap();
    }
    assert!(flips > 0, "{part} does not have them");
}

async fn verify(setup: &Setup, more: &[&str]) -> Exit {
    setup.home.run(&[&["verify", "--data", setup.store.data_folder().to_str().unwrap()], more].concat()).await
}

/// Gives what was found, and a server on the new store.
async fn salvage(setup: &Setup) -> (Value, Server) {
    let new = Setup::on(Store::embedded());
    let findings =
        verify(setup, &["--json", "--salvage", new.store.data_folder().to_str().unwrap()]).await.json();
    assert!(verify(&new, &[]).await.output().contains("The store is whole"));
    (findings, new.start().await)
}

#[tokio::test]
async fn a_damaged_record_is_named_wherever_it_is_met_and_costs_only_itself() {
    let mut server = Setup::on(Store::embedded()).start().await;
    let admin = server.admin.clone();
    let rows = format!(
        "/v1/tables/{}/rows",
        admin.post("/v1/tables", json!({ "name": "ledger" })).await.created().id()
    );
    let before = admin.signal("before", json!({})).await;
    let row = admin.post(&rows, json!({ "data": { "line": "AMOUNT=1000" } })).await.created();
    let sound = admin.post(&rows, json!({ "data": { "line": "another" } })).await.created();
    let event = admin.list("/v1/events?event_type=table.*").await.remove(0)["meta"].take();
    server.run(&["backup", "all.backup"]).await.output();
    let backup = fs::read(server.setup.home.path().join("all.backup")).unwrap();
    server.terminate().await;
    rot(&server.setup.store, "segments", b"=1000");
    rot(&server.setup.store, "segments", row.id().as_bytes());
    server.start_again().await;

    let [row_name, event_name] =
        [row.id().replace("row_", "/"), event["cursor"].text().replace("cur_", "events/")];
    admin.get(format!("{rows}/{}", row.id())).await.refused(500).code("store_damaged").saying(&row_name);
    admin.get(format!("/v1/events/{}", event.id())).await.refused(500).saying(&event_name);
    let metrics = admin.get("/metrics").await.body;
    assert!(
        [&row_name, &event_name].iter().all(|name| metrics.contains(*name) && server.log().contains(*name))
    );
    server.run(&["backup", "all.backup"]).await.assert_failed(1, &event_name);
    assert!(fs::read(server.setup.home.path().join("all.backup")).unwrap() == backup);

    // The log goes on past the next block of its index.
    assert_eq!(admin.event(before.id()).await, before);
    for _ in 0..64 {
        admin.signal("after", json!({})).await;
    }
    admin.get("/v1/events?event_type=table.*").await.refused(500).saying(&event_name);
    server.assert_serving().await;
    admin.get("/readyz").await.ok();
    server.terminate().await;

    verify(&server.setup, &[]).await.assert_failed(1, "is damaged");
    let (findings, new) = salvage(&server.setup).await;
    let lost = findings["lost"].items();
    assert!(
        lost.len() == 2 && lost[0].text().contains(&event_name) && lost[1].text().contains(&row_name),
        "{findings}"
    );
    assert_eq!(new.admin.list(&rows).await, [sound]);
    assert_eq!(new.admin.list("/v1/events").await.len(), 2 + 64 + 1);
}

#[tokio::test]
async fn a_salvaged_store_goes_on_without_a_lost_run_and_takes_a_lost_event_again() {
    let mut server = Setup::on(Store::embedded()).start().await;
    let (team, github) = (Team::new(&server.admin).await, GitHub::connect(&server.admin).await);
    server.admin.grant(&github.id, &team.agent, json!({})).await;
    team.routine(json!({ "event": { "event_type": "github.pull_request.*" } })).await;
    let (webhook, pull_request) =
        (bulky_webhook(), |number| github::pull_request("opened", github::REPOSITORY, number));
    let (lost_event, _) = (github.deliver(&webhook).await, github.deliver(&pull_request(1)).await);
    let (kept_event, lost_run) = (github.deliver(&pull_request(2)).await, team.runs().await[0].take());
    server.terminate().await;
    rot(
        &server.setup.store,
        "segments",
        &[&b"runs"[..], &lost_run.id().parse::<RunId>().unwrap().to_bytes()].concat(),
    );
    rot(&server.setup.store, "segments", b"payloads");

    let (findings, new) = salvage(&server.setup).await;

    assert_eq!(findings["lost"].items().len(), 3, "{findings}");
    let job = new.admin.with_key(&team.agent.key).post("/v1/runs/claim", json!({})).await.ok();
    assert_eq!(job["event_id"], kept_event);
    assert_eq!(ids(&new.admin.list(format!("/v1/runs?agent_id={}", team.agent.id)).await), [job.id()]);
    assert_ne!(github.through(&new.admin).deliver(&webhook).await, lost_event);
    assert_eq!(new.admin.list("/v1/events?event_type=github.push").await.len(), 1);
}

#[tokio::test]
async fn with_the_newest_events_page_damaged_all_that_got_a_200_is_salvaged() {
    let mut server = Setup::on(Store::embedded()).start().await;
    let github = GitHub::connect(&server.admin).await;
    let mut acknowledged = Vec::new();
    // With this many, the newest page of their index is not the one that a start reads.
    for _ in 0..400 {
        acknowledged.push(github.push().await);
    }
    let newest = u64::from_str_radix(&server.admin.cursor().await["cur_".len()..], 16).unwrap();
    server.terminate().await;
    rot(&server.setup.store, "store.redb", &[(newest - 1).to_be_bytes(), newest.to_be_bytes()].concat());
    server.start_again().await;

    let refusal = loop {
        match github.send(&bulky_webhook()).await {
            answer if answer.status == 200 => acknowledged.push(answer.event_id()),
            answer => break answer,
        }
    };

    refusal.refused(503).code("store_damaged");
    server.admin.get("/readyz").await.refused(503);
    server.terminate().await;
    assert!(!server.log().contains("panicked"));
    assert!(server.setup.refusal_to_start().await.contains("--salvage"));
    let (findings, new) = salvage(&server.setup).await;
    assert_eq!(findings["lost"], json!([]));
    assert_eq!(ids(&new.admin.list("/v1/events").await), acknowledged);
}

#[tokio::test]
async fn a_store_that_cannot_be_opened_is_refused_and_left_as_it_is() {
    let mut server = Setup::on(Store::embedded()).start().await;
    let event = server.admin.signal("zq-in-the-last-commit", json!({})).await;
    server.kill().await;
    let (store, data) = (&server.setup.store, server.setup.store.data_folder());
    let contents =
        || Vec::from_iter(files_under(&data).into_iter().map(|file| (fs::read(&file).unwrap(), file)));
    let (whole, index) = (contents(), fs::read(data.join("store.redb")).unwrap());
    let replace_index = |bytes: &[u8]| fs::write(data.join("store.redb"), bytes).unwrap();

    let faults: [&dyn Fn(); 7] = [
        &|| replace_index(b""),
        &|| replace_index(b"not a store"),
        &|| replace_index(&index[..index.len() / 8]),
        &|| replace_index(&vec![0; index.len()]),
        &|| fs::remove_file(data.join("store.sums")).unwrap(),
        &|| fs::remove_file(data.join("segments/00000001")).unwrap(),
        &|| rot(store, "segments", b"zq-in-the-last-commit"),
    ];
    for (number, fault) in faults.into_iter().enumerate() {
        fault();
        let (before, refusal) = (contents(), server.setup.refusal_to_start().await);
        assert!(refusal.contains("is damaged") && contents() == before, "fault {number}: {refusal}");
        verify(&server.setup, &[]).await.assert_failed(1, "is damaged");
        whole.iter().for_each(|(bytes, file)| fs::write(file, bytes).unwrap());
    }

    verify(&server.setup, &[]).await.output();
    server.start_again().await;
    assert_eq!(server.admin.event(event.id()).await, event);
}

/// In a long run there are 1,000 flips, and the store has over 128 MiB.
#[tokio::test]
async fn flips_at_random_give_no_wrong_answer_and_no_panic() {
    const FLIPS_PER_STORE: usize = 20;
    let (mut server, mut random) = (Setup::on(Store::embedded()).start().await, StdRng::seed_from_u64(1));
    let (github, mut paths) = (GitHub::connect(&server.admin).await, Vec::new());
    for number in 0..100 + 2 * rounds() as u64 {
        let webhook = if number < 100 {
            github::pull_request("opened", github::REPOSITORY, number)
        } else {
            bulky_webhook()
        };
        let (event, wait) =
            (github.deliver(&webhook).await, server.admin.wait_for(&format!("signal.later{number}")).await);
        let cursor = event.parse::<EventId>().unwrap().cursor().to_string();
        paths.push((format!("/v1/events/{event}"), cursor.replace("cur_", "events/")));
        paths.push((wait.path.clone(), wait.path.replace("/v1/waits/wait_", "waits/")));
    }
    let lists = [
        "/v1/events?limit=50".into(),
        "/v1/events?event_type=github.pull_request.opened&limit=100".into(),
        github.deliveries_path(),
    ];
    paths.extend(lists.map(|path| (path, "events/".into())));
    // A pending wait's hint depends on when it is read.
    let answer = async |server: &Server, path: &str| {
        let Answer { status, body, .. } = server.admin.get(path).await;
        (
            status,
            if path.starts_with("/v1/waits") { body.split("\"hint\"").next().unwrap().into() } else { body },
        )
    };
    let mut truth = Vec::new();
    for (path, _) in &paths {
        truth.push(answer(&server, path).await.1);
    }
    server.kill().await;

    let (data, mut noticed) = (server.setup.store.data_folder(), 0);
    for round in 0..rounds().div_ceil(4) {
        let setup = Setup::on(Store::embedded());
        fs::create_dir_all(setup.store.data_folder().join("segments")).unwrap();
        let copy = |file: &Path| setup.store.data_folder().join(file.strip_prefix(&data).unwrap());
        let files = server.setup.store.files();
        for (number, file) in files.iter().enumerate() {
            let mut bytes = fs::read(file).unwrap();
            for _ in
                (0..FLIPS_PER_STORE).filter(|flip| (round * FLIPS_PER_STORE + flip) % files.len() == number)
            {
                let at =
                    std::iter::repeat_with(|| random.random_range(0..bytes.len())).find(|&at| bytes[at] != 0);
                bytes[at.unwrap()] ^= 1 << random.random_range(0..8);
            }
            fs::write(copy(file), bytes).unwrap();
        }

        let (lost, damaged) = match setup.start_unless_refused().await {
            Ok(server) => (None, server),
            Err(setup) => {
                assert!(
                    setup.log().contains("is damaged") && !setup.log().contains("panicked"),
                    "{}",
                    setup.log()
                );
                salvage(&setup).map(|(findings, new)| (Some(findings["lost"].to_string()), new)).await
            }
        };
        for ((path, name), truth) in paths.iter().zip(&truth) {
            // A record whose own name has been damaged is listed only by its place.
            let is_lost =
                lost.as_ref().is_some_and(|lost| lost.contains(name) || lost.contains("fail their check"));
            match answer(&damaged, path).await {
                (200, body) => {
                    assert!(body == *truth || is_lost && body.contains("has_more"), "round {round}: {path}")
                }
                (404, _) => assert!(is_lost, "round {round}: {path} is not among {lost:?}"),
                (status, body) => {
                    assert!(status >= 500 && body.contains("store_damaged"), "round {round}: {body}")
                }
            }
        }
        let signal = damaged.admin.post("/v1/signals/go", json!({})).await;
        assert!(signal.status < 300 || signal.body.contains("store_damaged"), "{signal}");
        let is_salvaged = lost.is_some();
        noticed += usize::from(is_salvaged || damaged.log().contains("is damaged"));
        assert!(!damaged.log().contains("panicked"));
    }
    assert!(noticed > 0);
}

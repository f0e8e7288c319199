use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;

use futures_util::future::join_all;
use rand::Rng;

use crate::support::*;

impl Server {
    async fn back_up(&self) -> PathBuf {
        self.run(&["backup", "all.backup"]).await.output();
        self.setup.home.path().join("all.backup")
    }
}

/// Takes a back-up under load, and checks the server that it is restored to.
pub async fn move_under_load(from: Store, to: Store) {
    let old = Setup::on(from).start().await;
    let (team, github) = (Team::new(&old.admin).await, GitHub::connect(&old.admin).await);
    old.admin.grant(&github.id, &team.agent, json!({})).await;
    team.routine(json!({ "event": { "event_type": "github.push" }, "sources": [github.id] })).await;
    let (wait, rogue) =
        (old.admin.wait_for("github.pull_request.*").await, old.admin.load_rogue(json!({})).await);

    let acknowledged = RefCell::new(Vec::new());
    let push_on = async || loop {
        let event = github.push().await;
        acknowledged.borrow_mut().push(event);
    };
    let back_up = async {
        let before =
            eventually("the load", async || Some(acknowledged.borrow().clone()).filter(|it| it.len() > 300));
        (before.await, old.back_up().await)
    };
    let (before, file) = tokio::select! {
        taken = back_up => taken,
        _ = join_all((0..4).map(|_| push_on())) => unreachable!(),
    };

    let new = Setup::on(to);
    assert!(new.restore(&file).await.output().contains("Restored"));
    let new = new.start().await;

    let (events, runs) = (new.admin.list("/v1/events").await, new.admin.list("/v1/runs").await);
    assert!(before.iter().all(|event| ids(&events).contains(&event.as_str())));
    assert_eq!(
        Vec::from_iter(runs.iter().map(|run| run["event_id"].text())),
        ids(&events),
        "as of one commit"
    );
    let event =
        github.through(&new.admin).deliver(&github::pull_request("opened", github::REPOSITORY, 1)).await;
    new.admin.get(&wait.path).await.ok().assert_has(json!({ "status": "matched", "event_id": event }));
    new.admin.with_key(&team.agent.key).post("/v1/runs/claim", json!({})).await.ok();
    new.admin.integrate(rogue["provider"].text(), json!({}), json!({})).await.poke().await.event_id();
}

#[tokio::test]
async fn a_backup_taken_under_load_restores_whole_and_its_waits_wake() {
    move_under_load(Store::empty(), Store::empty()).await;
}

#[tokio::test]
async fn a_restore_harms_no_store_that_is_in_use_or_has_data() {
    let mut server = Server::start().await;
    let file = server.back_up().await;
    let event = server.admin.signal("later", json!({})).await;

    server.setup.restore(&file).await.assert_failed(1, "error:");
    server.kill().await;
    server.setup.restore(&file).await.assert_failed(1, "not empty");

    server.start_again().await;
    assert_eq!(server.admin.event(event.id()).await, event);
}

#[tokio::test]
async fn a_file_that_is_no_whole_backup_restores_nothing() {
    let (server, new) = (Server::start().await, Setup::new());
    let (file, bad) = (server.back_up().await, new.home.path().join("bad"));
    let whole = fs::read(&file).unwrap();

    for (bytes, words) in
        [(&whole[..whole.len() - 1], "cut short"), (b"hello", "not a back-up"), (b"", "not a back-up")]
    {
        fs::write(&bad, bytes).unwrap();
        new.restore(&bad).await.assert_failed(1, words);
    }
    new.restore(&file).await.output();
}

#[tokio::test]
async fn a_backup_that_is_refused_leaves_the_last_one() {
    let server = Server::start().await;
    let (file, person) = (server.back_up().await, server.admin.person("ada").await);
    let last = fs::read(&file).unwrap();

    server.spawn_as(&person, &["backup", "all.backup"]).exit().await.assert_failed(1, "administrator");

    assert_eq!(fs::read(&file).unwrap(), last);
}

#[tokio::test]
async fn a_backup_whose_client_stops_reading_gives_way_to_the_next() {
    let server = Server::start().await;
    // The noise does not compress, so the back-up is larger than any socket's buffers.
    for _ in 0..24 {
        let mut noise = vec![0; 400 * KIB];
        rand::rng().fill_bytes(&mut noise);
        server.admin.signal("noise", json!({ "noise": hex::encode(noise) })).await;
    }
    let stalled = Socket::begin(&server, "POST /v1/backups", &[]).await;
    eventually("the back-up to begin", async || (!stalled.is_unanswered()).then_some(())).await;

    let file = server.back_up().await;

    assert!(Setup::new().restore(&file).await.output().contains("Restored"));
}

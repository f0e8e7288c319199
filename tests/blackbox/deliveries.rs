//! The record of the requests that came to an integration.

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::github::Webhook;
use crate::support::*;

const UNVERIFIED_KEPT: usize = 200;

#[tokio::test]
async fn every_request_is_recorded_with_what_became_of_it() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let webhook = github::push();

    let id = github.deliver(&webhook).await;
    github.deliver(&webhook).await;
    github.send_unsigned(&webhook).await.refused(401);
    github.send(&Webhook::new("push", "{")).await.refused(400);

    let deliveries = json!(server.admin.list(github.deliveries_path()).await);
    deliveries.assert_has(json!([
        {
            "outcome": "accepted", "status": 200, "event_ids": [id], "reason": null,
            "integration_id": github.id,
        },
        { "outcome": "duplicate", "status": 200, "event_ids": [id], "body_bytes": webhook.body.len() },
        { "outcome": "rejected", "status": 401, "event_ids": [] },
        { "outcome": "rejected", "status": 400, "event_ids": [], "body_bytes": 1 },
    ]));
    deliveries[2]["reason"].assert_says("X-Hub-Signature-256");
    deliveries[3]["reason"].assert_says("JSON");
    assert!(deliveries.items().is_sorted_by_key(|delivery| delivery["received_at"].time()));
}

#[tokio::test]
async fn the_list_is_one_integrations_and_narrows_by_outcome() {
    let server = Server::start().await;
    let (github, other) = (GitHub::connect(&server.admin).await, GitHub::connect(&server.admin).await);
    other.push().await;
    github.send_unsigned(&github::push()).await.refused(401);
    let id = github.push().await;
    let with = |outcome| format!("{}?outcome={outcome}", github.deliveries_path());

    json!(server.admin.list(with("accepted")).await).assert_has(json!([{ "event_ids": [id] }]));
    json!(server.admin.list(with("rejected")).await).assert_has(json!([{ "status": 401 }]));
    server.admin.get(with("lost")).await.refused(422).at("outcome");
}

#[tokio::test]
async fn a_list_shows_neither_the_body_nor_the_signature() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let webhook = Webhook::new("push", r#"{"words": "confidential"}"#);
    github.deliver(&webhook).await;

    let answer = server.admin.get(github.deliveries_path()).await;

    assert_eq!(answer.ok()["items"][0]["outcome"], "accepted");
    assert!(!answer.body.contains("confidential") && !answer.body.contains(&webhook.signature()), "{answer}");
}

#[tokio::test]
async fn unsigned_junk_pushes_out_only_older_junk_even_across_a_restart() {
    let mut server = Server::start().await;
    let (github, other) = (GitHub::connect(&server.admin).await, GitHub::connect(&server.admin).await);
    let send_junk = async |to: &GitHub, bytes: usize| {
        to.send_unsigned(&Webhook::new("push", vec![b'x'; bytes])).await.refused(401);
    };
    github.push().await;
    github.send(&Webhook::new("push", "{")).await.refused(400);
    send_junk(&other, 1).await;
    let signed = server.admin.list(github.deliveries_path()).await;

    join_all((0..50).map(|_| send_junk(&github, 1))).await;
    server.crash_and_restart().await;
    join_all((0..UNVERIFIED_KEPT).map(|_| send_junk(&github, 2))).await;

    let kept = server.admin.list(github.deliveries_path()).await;
    let (oldest, junk) = kept.split_at(signed.len());
    assert_eq!(oldest, signed);
    assert_eq!(Vec::from_iter(junk.iter().map(|junk| &junk["body_bytes"])), [2; UNVERIFIED_KEPT]);
    assert_eq!(server.admin.list(other.deliveries_path()).await.len(), 1);
}

#[tokio::test]
async fn unsigned_junk_cannot_fill_the_disk() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    // Random, since the store compresses.
    let mut junk = Webhook::new("push", vec![0; MIB]);
    StdRng::seed_from_u64(1).fill_bytes(&mut junk.body);

    for _ in 0..150 {
        github.send_unsigned(&junk).await.refused(401);
    }

    // It keeps 8 MiB of them, and gives back the rest a segment at a time.
    let bytes = server.setup.store.bytes_on_disk();
    assert!(bytes < 75 * MIB, "150 MiB of junk left {bytes} bytes on disk");
}

#[tokio::test]
async fn a_request_to_no_integration_is_not_found() {
    let server = Server::start().await;

    for id in ["int_01ARZ3NDEKTSV4RRFFQ69G5FAV", "nonsense"] {
        server.anyone().post(format!("/ingest/{id}"), json!({})).await.refused(404);
    }
}

#[tokio::test]
async fn deliveries_of_every_outcome_are_listed_in_their_order_from_either_end() {
    let server = Server::start().await;
    let (github, other) = (GitHub::connect(&server.admin).await, GitHub::connect(&server.admin).await);
    let mut outcomes = Vec::new();
    for _ in 0..20 {
        let webhook = github::push();
        github.deliver(&webhook).await;
        github.deliver(&webhook).await;
        other.push().await;
        github.deliver(&github::push().into_form()).await;
        github.send_unsigned(&webhook).await.refused(401);
        outcomes.extend(["accepted", "duplicate", "accepted", "rejected"]);
    }

    let list = async |query: &str| server.admin.list(format!("{}?{query}", github.deliveries_path())).await;
    let (all, mut backwards) = (list("limit=7").await, list("limit=3&order=desc").await);

    assert_eq!(Vec::from_iter(all.iter().map(|it| it["outcome"].text())), outcomes);
    backwards.reverse();
    assert_eq!(backwards, all);
    assert_eq!(list("outcome=accepted&limit=9").await, Vec::from_iter(all.iter().step_by(2).cloned()));
    let stranger = Team::new(&server.admin).await.owner;
    for delivery in &all[..4] {
        let path = format!("/v1/deliveries/{}", delivery.id());
        server.admin.get(&path).await.ok().assert_has(delivery.clone());
        stranger.get(&path).await.refused(404);
    }
}

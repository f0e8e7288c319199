//! The log: what goes into it, once, and how it is read.

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};

use crate::support::github::{REPOSITORY, Webhook};
use crate::support::*;

#[tokio::test]
async fn an_event_has_a_ulid_and_the_time_of_its_arrival() {
    let server = Server::start().await;

    let before = Timestamp::now() - SignedDuration::from_millis(1);
    let envelope = server.admin.signal("tick", json!({})).await;

    envelope.id().strip_prefix("sevt_").unwrap().parse::<ulid::Ulid>().unwrap();
    assert!((before..=Timestamp::now()).contains(&envelope["meta"]["received_at"].time()), "{envelope}");
}

#[tokio::test]
async fn an_event_alone_starts_nothing_and_stays_readable() {
    let server = Server::start().await;

    let envelope = server.admin.signal("tick", json!({ "n": 1 })).await;

    assert!(server.admin.list("/v1/waits").await.is_empty());
    assert_eq!(server.admin.list("/v1/events").await, [envelope]);
}

#[tokio::test]
async fn every_consumer_gets_the_same_envelope() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let wait = server.admin.wait_for("github.push").await;
    let mut stream = server.admin.get("/v1/events/stream").stream().await;

    let envelope = server.admin.event(&github.push().await).await;

    assert_eq!(wait.matched().await["result"], envelope);
    assert_eq!(stream.envelope().await, envelope);
    assert_eq!(server.admin.list("/v1/events").await, [envelope]);
}

#[tokio::test]
async fn a_redelivery_names_the_first_event_and_adds_nothing() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let webhook = github::push();
    let first = github.deliver(&webhook).await;
    let wait = server.admin.wait_for("github.push").await;

    assert_eq!(github.deliver(&webhook).await, first);

    assert_eq!(ids(&server.admin.list("/v1/events").await), [first]);
    wait.assert_takes(&github.push().await).await;
}

#[tokio::test]
async fn redeliveries_that_arrive_together_make_one_event() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let webhook = github::push();

    let mut named = join_all((0..20).map(|_| github.deliver(&webhook))).await;

    named.dedup();
    assert_eq!(named.len(), 1);
    assert_eq!(ids(&server.admin.list("/v1/events").await), named);
}

#[tokio::test]
async fn a_dedupe_key_belongs_to_one_integration() {
    let server = Server::start().await;
    let (one, other) = (GitHub::connect(&server.admin).await, GitHub::connect(&server.admin).await);
    let webhook = github::push();

    assert_ne!(one.deliver(&webhook).await, other.deliver(&webhook).await);
}

#[tokio::test]
async fn webhooks_with_no_delivery_id_are_never_taken_for_each_other() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let webhook = Webhook { delivery: String::new(), ..github::push() };

    assert_ne!(github.deliver(&webhook).await, github.deliver(&webhook).await);
}

#[tokio::test]
async fn the_list_narrows_by_name_integration_and_source() {
    let server = Server::start().await;
    let (one, other) = (GitHub::connect(&server.admin).await, GitHub::connect(&server.admin).await);
    let opened = &*one.deliver(&github::pull_request("opened", REPOSITORY, 1)).await;
    let closed = &*other.deliver(&github::pull_request("closed", "example/gadgets", 2)).await;
    let pushed = &*other.push().await;

    for (query, expected) in [
        ("event_type=github.push", vec![pushed]),
        ("event_type=github.pull_request.*", vec![opened, closed]),
        ("event_type=signal.*", vec![]),
        (&format!("integration_id={}", other.id), vec![closed, pushed]),
        (&format!("source_id={REPOSITORY}"), vec![opened, pushed]),
        (&format!("source_id={REPOSITORY}&integration_id={}", one.id), vec![opened]),
    ] {
        assert_eq!(ids(&server.admin.list(format!("/v1/events?{query}")).await), expected, "{query}");
    }
}

#[tokio::test]
async fn the_list_goes_on_from_the_logs_head() {
    let server = Server::start().await;
    server.admin.signal("before", json!({})).await;
    let head = server.admin.cursor().await;
    let after = server.admin.signal("after", json!({})).await;

    assert_eq!(server.admin.list(format!("/v1/events?cursor={head}")).await, [after]);
}

#[tokio::test]
async fn a_signal_has_its_name_as_its_source_unless_given_one() {
    let server = Server::start().await;

    server.admin.signal("build.done", json!({ "ok": true })).await.assert_has(json!({
        "event": { "ok": true },
        "meta": {
            "event_type": "signal.build.done",
            "source_kind": "signal",
            "source_id": "build.done",
            "provider": null,
            "integration_id": null,
        },
    }));
    assert_eq!(server.admin.signal("done?source_id=job-7", json!({})).await["meta"]["source_id"], "job-7");
    assert_eq!(server.admin.signal("Signal.done", json!({})).await["meta"]["event_type"], "signal.done");
}

#[tokio::test]
async fn a_signal_needs_a_plain_name_and_an_object() {
    let server = Server::start().await;

    server.admin.post("/v1/signals/build.*", json!({})).await.refused(422).at("name");
    server.admin.post("/v1/signals/build", json!([1])).await.refused(422).saying("object");
}

#[tokio::test]
async fn signals_belong_to_the_whole_organisation() {
    let server = Server::start().await;
    let person = server.admin.person("person").await;
    let agent = server.admin.agent("agent").await;
    let wait = agent.wait_for("signal.go").await;

    let signal = person.signal("go", json!({})).await;

    wait.assert_takes(signal.id()).await;
    assert_eq!(agent.event(signal.id()).await, signal);
}

#[tokio::test]
async fn the_catalog_says_what_each_name_can_be_used_for() {
    let server = Server::start().await;

    let catalog = server.admin.list("/v1/catalog").await;

    let entry = |name: &str| catalog.iter().find(|entry| entry["name"] == name).unwrap();
    entry("github.issues.opened").assert_has(json!({ "can_wait": true, "can_start_routine": true }));
    entry("signal.*").assert_has(json!({ "can_wait": true, "can_start_routine": false }));
    assert!(catalog.iter().all(|entry| !entry["description"].text().is_empty()));
}

#[tokio::test]
async fn the_catalog_narrows_to_a_provider() {
    let server = Server::start().await;
    let mut expected = server.admin.list("/v1/catalog?limit=1000").await;
    expected.retain(|entry| entry["name"].text().starts_with("github."));

    assert_eq!(server.admin.list("/v1/catalog?provider=github&limit=50").await, expected);
}

//! `Idempotency-Key`: a request that is sent again is done once.

use futures_util::future::join_all;

use crate::support::*;

fn once(call: Call, key: &str) -> Call {
    call.header("idempotency-key", key)
}

fn signal(caller: &Client) -> Call {
    once(caller.post("/v1/signals/go", json!({ "n": 1 })), "the key")
}

#[tokio::test]
async fn every_creation_that_is_repeated_gives_the_first_answer_even_after_a_crash() {
    let mut server = Server::start().await;
    let admin = server.admin.clone();
    let (github, agent) = (GitHub::connect(&admin).await, admin.agent("agent").await);
    let grants = format!("{}/grants", github.path);
    let creations = [
        ("/v1/accounts", json!({ "handle": "ada" }), "/v1/accounts"),
        ("/v1/agents", json!({ "handle": "bot" }), "/v1/agents"),
        ("/v1/keys", json!({ "principal_id": agent.id }), "/v1/keys"),
        ("/v1/integrations", github::integration(), "/v1/integrations"),
        (&grants, json!({ "agent_id": agent.id }), "/v1/grants"),
        ("/v1/sessions", json!({ "agent_id": agent.id }), "/v1/sessions"),
        ("/v1/signals/go", json!({ "n": 1 }), "/v1/events"),
        ("/v1/waits", json!({ "event_type": "signal.never" }), "/v1/waits"),
    ];
    let mut firsts = Vec::new();
    for (path, body, list) in &creations {
        firsts.push((once(admin.post(path, body.clone()), path).await.created(), admin.list(list).await));
    }

    server.crash_and_restart().await;

    for ((path, body, list), (first, listed)) in creations.into_iter().zip(firsts) {
        assert_eq!(once(admin.post(path, body), path).await.created(), first, "{path}");
        assert_eq!(admin.list(list).await, listed, "{path}");
    }
}

#[tokio::test]
async fn a_repeated_change_or_deletion_undoes_nothing_that_came_after_it() {
    let server = Server::start().await;
    let admin = &server.admin;
    let agent = admin.agent("agent").await;
    let session = admin.post("/v1/sessions", json!({ "agent_id": agent.id })).await.created();
    let (agent, memory) =
        (format!("/v1/agents/{}", agent.id), format!("/v1/sessions/{}/memory/n", session.id()));
    let repeated = async || {
        once(admin.patch(&agent, json!({ "system_prompt": "First." })), "patch").await.ok();
        once(admin.put(&memory, json!(1)), "put").await.ok();
        assert_eq!(once(admin.delete(&memory), "delete").status().await, 204);
    };
    repeated().await;
    admin.patch(&agent, json!({ "system_prompt": "Second." })).await.ok();
    admin.put(&memory, json!(2)).await.ok();

    repeated().await;

    assert_eq!(admin.get(&agent).await.ok()["system_prompt"], "Second.");
    assert_eq!(admin.get(&memory).await.ok()["value"], 2);
}

#[tokio::test]
async fn repeats_that_arrive_together_make_one_event() {
    let server = Server::start().await;

    let answers = join_all((0..20).map(|_| signal(&server.admin).into_future())).await;

    let mut envelopes: Vec<_> = answers.iter().map(Answer::created).collect();
    envelopes.dedup();
    assert_eq!(envelopes.len(), 1);
    assert_eq!(server.admin.list("/v1/events").await, envelopes);
}

#[tokio::test]
async fn a_repeated_wait_is_answered_as_it_is_now() {
    let server = Server::start().await;
    let create = || once(server.admin.try_wait(json!({ "event_type": "signal.go" })), "the key");
    let first = create().await.created();

    let event = server.admin.signal("go", json!({})).await;

    create()
        .await
        .created()
        .assert_has(json!({ "id": first.id(), "status": "matched", "event_id": event.id() }));
}

#[tokio::test]
async fn a_repeated_action_does_not_undo_what_came_after_it() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let rotate = |secret: &str| {
        let body = json!({ "secrets": { "webhook_secret": secret } });
        once(server.admin.post(format!("{}/secrets", github.path), body), secret)
    };

    for secret in ["second", "third", "second"] {
        rotate(secret).await.ok();
    }

    github.deliver(&github::push().signed_with("third")).await;
    github.send(&github::push().signed_with("second")).await.refused(401);
}

#[tokio::test]
async fn a_key_that_came_with_another_request_is_a_conflict() {
    let server = Server::start().await;
    let first = signal(&server.admin).await.created();
    let wait = server.admin.wait_for("signal.never").await;

    for other in [
        server.admin.post("/v1/signals/go", json!({ "n": 2 })),
        server.admin.post("/v1/signals/stop", json!({ "n": 1 })),
        server.admin.post("/v1/signals/go?source_id=other", json!({ "n": 1 })),
        wait.cancel(),
    ] {
        once(other, "the key").await.refused(409).code("idempotency_key_reused");
    }

    assert_eq!(server.admin.list("/v1/events").await, [first]);
    wait.assert_pending().await;
}

#[tokio::test]
async fn a_key_belongs_to_one_principal() {
    let server = Server::start().await;
    let person = server.admin.person("person").await;
    let same_person = person.issue_key(&person.id).await;

    let first = signal(&person).await.created();

    assert_eq!(signal(&same_person).await.created(), first);
    assert_ne!(signal(&server.admin).await.created().id(), first.id());
}

#[tokio::test]
async fn a_refused_request_does_not_use_up_its_key() {
    let server = Server::start().await;
    let create = |handle| once(server.admin.post("/v1/accounts", json!({ "handle": handle })), "the key");

    create("admin").await.refused(409).code("handle_taken");

    assert_eq!(create("ada").await.created()["handle"], "ada");
}

#[tokio::test]
async fn a_key_may_have_255_bytes() {
    let server = Server::start().await;
    let send = |length| once(server.admin.post("/v1/signals/go", json!({})), &"k".repeat(length));

    send(255).await.created();
    send(256).await.refused(422).saying("255");
}

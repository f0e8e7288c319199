//! Running a server: starting it, its keys, its health, its log, and stopping it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tokio::net::TcpStream;

use crate::support::github::{SECRET, Webhook};
use crate::support::*;

const ADMIN_KEY: &str = "WAKELINE_ADMIN_KEY";
const MASTER_KEY: &str = "WAKELINE_MASTER_KEY";

async fn start_with_generated_keys() -> Server {
    Setup::on(Store::embedded()).without(ADMIN_KEY).without(MASTER_KEY).start().await
}

#[tokio::test]
async fn it_is_healthy_and_ready_once_it_says_that_it_is_listening() {
    let server = Server::start().await;

    for path in ["/healthz", "/readyz"] {
        assert_eq!(server.anyone().get(path).await.status, 200, "{path}");
    }
}

#[tokio::test]
async fn generated_keys_are_for_their_owners_eyes_alone_and_outlast_a_restart() {
    let mut server = start_with_generated_keys().await;
    let github = GitHub::connect(&server.admin).await;
    let data = server.setup.store.data_folder();

    let files = ["admin.key", "master.key", "store.redb", "store.sums", "segments/00000001"]
        .map(|file| (data.join(file), 0o600));
    for (path, mode) in files.into_iter().chain([(data, 0o700)]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode, "{}", path.display());
    }
    server.crash_and_restart().await;
    server.admin.get("/v1/me").await.ok().assert_has(json!({ "handle": "admin", "admin": true }));
    github.push().await;
}

#[tokio::test]
async fn keys_from_the_environment_are_written_nowhere() {
    let server = Server::start().await;

    for variable in [ADMIN_KEY, MASTER_KEY] {
        assert!(!server.setup.store.holds_in_the_clear(&server.setup.env[variable]), "{variable}");
    }
}

#[tokio::test]
async fn a_new_administrator_key_takes_the_place_of_the_last() {
    let mut server = Server::start().await;
    let new_key = "wlk_the-key-that-replaces-one-that-was-lost";
    server.kill().await;

    server.setup.env.insert(ADMIN_KEY, new_key.into());
    server.start_again().await;

    server.admin.get("/v1/me").await.refused(401);
    assert_eq!(server.admin.signed_in(new_key).await.id, server.admin.id);
}

#[tokio::test]
async fn a_new_administrator_key_works_after_the_first_account_has_lost_its_handle() {
    let mut server = Server::start().await;
    let (heir, new_key) = (server.admin.person("heir").await, "wlk_the-key-that-replaces-one-that-was-lost");
    server.admin.patch(format!("/v1/accounts/{}", heir.id), json!({ "admin": true })).await.ok();
    heir.delete(format!("/v1/accounts/{}", server.admin.id)).await.deleted();
    heir.agent("admin").await;
    server.kill().await;

    server.setup.env.insert(ADMIN_KEY, new_key.into());
    server.start_again().await;

    server.admin.signed_in(new_key).await.get("/v1/me").await.ok()["handle"].assert_says("admin-2");
}

#[tokio::test]
async fn the_wrong_master_key_is_refused_and_harms_nothing() {
    let mut server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    server.kill().await;

    let right = server.setup.env.insert(MASTER_KEY, "ab".repeat(32)).unwrap();
    let refusal = server.setup.refusal_to_start().await;
    assert!(refusal.contains("master key"), "{refusal}");

    server.setup.env.insert(MASTER_KEY, right);
    server.start_again().await;
    github.push().await;
}

#[tokio::test]
async fn a_lost_master_key_is_not_replaced_by_a_new_one() {
    let mut server = start_with_generated_keys().await;
    let file = server.setup.store.data_folder().join("master.key");
    server.kill().await;
    fs::remove_file(&file).unwrap();

    let refusal = server.setup.refusal_to_start().await;

    assert!(refusal.contains(MASTER_KEY), "{refusal}");
    assert!(!file.exists());
}

#[tokio::test]
async fn a_malformed_master_key_is_refused_without_being_repeated() {
    let refusal = Setup::new().with(MASTER_KEY, "hunter2").refusal_to_start().await;

    assert!(refusal.contains("64 hex digits") && !refusal.contains("hunter2"), "{refusal}");
}

#[tokio::test]
async fn a_second_server_on_one_folder_is_refused_and_the_first_goes_on() {
    let server = Setup::on(Store::embedded()).start().await;

    let refusal = server.setup.refusal_to_start().await;

    assert!(refusal.contains("another server"), "{refusal}");
    server.assert_serving().await;
}

#[tokio::test]
async fn the_log_is_json_and_even_at_its_fullest_holds_no_secret_or_payload() {
    let mut server = Setup::new().with("WAKELINE_LOG", "wakeline=trace").start().await;
    let github = GitHub::connect(&server.admin).await;
    let person = server.admin.person("person").await;
    let webhook = Webhook::new("push", r#"{"words": "confidential"}"#);
    github.deliver(&webhook).await;
    github.send_unsigned(&webhook).await.refused(401);
    person.signal("go", webhook.payload()).await;
    person.with_key("wlk_a-mistyped-key").get("/v1/me").await.refused(401);
    server
        .admin
        .post("/v1/integrations", github::integration().with(json!({ "secrets": SECRET })))
        .await
        .refused(422);
    server.terminate().await;

    let log = server.log();

    assert!(log.contains(&github.id), "it says nothing of the requests:\n{log}");
    for line in log.lines() {
        let entry: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        assert!(["timestamp", "level", "message"].iter().all(|field| entry[field].is_string()), "{line}");
    }
    let (keys, signature) = (&server.setup.env, webhook.signature());
    for secret in
        [&keys[ADMIN_KEY], &keys[MASTER_KEY], &person.key, "mistyped", SECRET, &signature, "confidential"]
    {
        assert!(!log.contains(secret), "{secret} is in the log:\n{log}");
    }
}

#[tokio::test]
async fn stopping_releases_blocked_callers_and_streams_and_keeps_their_waits() {
    let mut server = Server::start().await;
    let wait = server.admin.wait_for("signal.go").await;
    let blocked = Socket::begin(&server, &format!("GET {}?block=300s", wait.path), &[]).await;
    let mut stream = server.admin.get("/v1/events/stream").stream().await;
    // By the time that this is on disk, the server has read the request before it.
    server.admin.wait_for("signal.other").await;

    assert!(server.terminate().await.success());

    assert_eq!(blocked.answer().await.unwrap().ok()["status"], "pending");
    assert_eq!(stream.next().await, None);
    server.start_again().await;
    wait.assert_takes(server.admin.signal("go", json!({})).await.id()).await;
}

#[tokio::test]
async fn stopping_finishes_a_request_that_is_under_way() {
    let mut server = Server::start().await;
    let address = server.address;
    let headers = ["Content-Length: 2", "Expect: 100-continue"];
    let mut socket = Socket::begin(&server, "POST /v1/signals/go", &headers).await;
    socket.await_continue().await;

    let finish = async {
        eventually("the listener to close", async || TcpStream::connect(address).await.err()).await;
        socket.send("{}").await;
        socket.answer().await.unwrap().created()
    };
    let (exit, signal) = tokio::join!(server.terminate(), finish);

    assert!(exit.success());
    server.start_again().await;
    assert_eq!(server.admin.list("/v1/events").await, [signal]);
}

//! Clients that ask for large answers and do not read them. Memory stays bounded, and others are still answered.

#![cfg(target_os = "linux")]

use futures_util::future::join_all;

use crate::support::github::Webhook;
use crate::support::*;

/// Each test leaves several times this much unread.
const MEMORY_BOUND: usize = 250 * MIB;

/// Its JSON has line ends, which a stream must leave out.
fn large_push(bytes: usize) -> Webhook {
    Webhook::new("push", format!("{{\r\n\"text\": \"{}\"\n}}", "x".repeat(bytes)))
}

async fn unread_requests(server: &Server, paths: impl Iterator<Item = String>) -> Vec<Socket> {
    join_all(paths.map(async |path| Socket::begin(server, &format!("GET {path}"), &[]).await)).await
}

async fn until_all_are_answered(sockets: &[Socket]) {
    for socket in sockets {
        eventually("an answer to begin", async || (!socket.is_unanswered()).then_some(())).await;
    }
}

#[track_caller]
fn assert_bounded(server: &Server, peak_before: usize) {
    let growth = server.peak_memory() - peak_before;
    assert!(growth < MEMORY_BOUND, "the server took {} MiB more", growth / MIB);
}

#[tokio::test]
async fn blocked_callers_share_the_large_event_that_wakes_them() {
    let server = Server::start().await;
    let (github, push) = (GitHub::connect(&server.admin).await, large_push(8 * MIB));
    let waits = join_all((0..100).map(|_| server.admin.wait_for("github.push"))).await;
    let paths = waits.iter().chain([&waits[0]; 100]).map(|wait| format!("{}?block=300s", wait.path));
    let (unread, peak) = (unread_requests(&server, paths).await, server.peak_memory());

    github.deliver(&push).await;

    until_all_are_answered(&unread).await;
    assert!(waits[1].matched().await["result"]["event"] == push.payload(), "it came out changed");
    assert_bounded(&server, peak);
}

#[tokio::test]
async fn unread_streams_share_a_large_event() {
    let server = Server::start().await;
    let (github, push) = (GitHub::connect(&server.admin).await, large_push(3 * MIB));
    let (start, peak) = (server.admin.cursor().await, server.peak_memory());
    let path = format!("/v1/events/stream?cursor={start}");
    github.deliver(&push).await;

    let unread = unread_requests(&server, vec![path.clone(); 250].into_iter()).await;

    until_all_are_answered(&unread).await;
    let envelope = server.admin.get(path).stream().await.envelope().await;
    assert!(envelope["event"] == push.payload(), "it came out changed");
    assert_bounded(&server, peak);
}

#[tokio::test]
async fn unread_lists_are_dropped_to_make_room_for_a_reader() {
    let server = Server::start().await;
    let table = server.admin.post("/v1/tables", json!({ "name": "large" })).await.created();
    let (rows, row) =
        (format!("/v1/tables/{}/rows", table.id()), json!({ "data": { "text": "x".repeat(250 * KIB) } }));
    for _ in 0..64 {
        server.admin.post(&rows, row.clone()).await.created();
    }
    let (whole, peak) = (server.admin.get(&rows).await.body, server.peak_memory());

    let unread = unread_requests(&server, vec![rows.clone(); 30].into_iter()).await;

    server.assert_serving().await;
    assert!(server.admin.get(&rows).await.body == whole, "it came out changed");
    until_all_are_answered(&unread).await;
    assert_bounded(&server, peak);
    let answers = join_all(unread.into_iter().map(Socket::answer)).await;
    assert!(answers.iter().any(|answer| answer.as_ref().is_none_or(|it| it.body.len() < whole.len())));
}

#[tokio::test]
async fn mcp_clients_take_turns_to_abridge_a_large_event() {
    let server = Server::start().await;
    let (github, mcp) = (GitHub::connect(&server.admin).await, server.admin.mcp());
    let mut streams = join_all((0..40).map(|_| mcp.stream(json!({ "name": "github.push" })))).await;
    let peak = server.peak_memory();

    let id = github.deliver(&large_push(8 * MIB)).await;
    let outputs = join_all((0..40).map(|_| mcp.tool("event_get", json!({ "event_id": id })))).await;

    outputs.iter().for_each(|output| assert_eq!(output["meta"]["id"], id));
    for stream in &mut streams {
        stream.next("active").await;
        assert_eq!(stream.next("event").await["eventId"], id);
    }
    assert_bounded(&server, peak);
}

//! Clients that ask for large answers and do not read them. Memory stays bounded, and others are still answered.

#![cfg(target_os = "linux")]

use futures_util::future::join_all;

use crate::support::*;

/// Each test leaves several times this much unread.
const MEMORY_BOUND: usize = 250 * MIB;

async fn unread_requests(server: &Server, paths: impl Iterator<Item = String>) -> Vec<Socket> {
    join_all(paths.map(async |path| Socket::begin(server, &format!("GET {path}"), &[]).await)).await
}

async fn until_all_are_answered(sockets: &[Socket]) {
    eventually("every answer to begin", async || (!sockets.iter().any(Socket::is_unanswered)).then_some(()))
        .await;
}

#[track_caller]
fn assert_bounded(server: &Server, peak_before: usize) {
    let growth = server.peak_memory() - peak_before;
    assert!(growth < MEMORY_BOUND, "the server took {} MiB more", growth / MIB);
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

//! More large webhooks at once than the server has room for.

use futures_util::future::join_all;

use crate::support::github::Webhook;
use crate::support::*;

fn large_push() -> Webhook {
    Webhook::new("push", format!(r#"{{"text": "{}"}}"#, "x".repeat(2 * MIB)))
}

#[tokio::test]
async fn unsigned_uploads_that_pause_keep_no_signed_webhook_out() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let (ingest, declared) =
        (format!("POST {}", github.ingest_path), format!("Content-Length: {}", 2 * MIB + 1));
    let all_but_one_byte = vec![b' '; 2 * MIB];

    let paused = join_all((0..80).map(async |_| {
        let mut socket = Socket::begin(&server, &ingest, &[&declared]).await;
        socket.send(&all_but_one_byte).await;
        socket
    }));
    let paused = paused.await;

    github.deliver(&large_push()).await;
    let find_stalled = async || {
        let deliveries = server.admin.list(github.deliveries_path()).await;
        deliveries.into_iter().find(|delivery| delivery["status"] == 408)
    };
    eventually("a paused upload to be dropped", find_stalled).await["reason"].assert_says("stalled");
    drop(paused);
}

#[tokio::test]
async fn a_burst_of_large_webhooks_is_slowed_and_none_is_shed() {
    let server = Server::start().await;
    let github = GitHub::connect(&server.admin).await;
    let calls: Vec<_> = (0..100).map(|_| github.send(&large_push()).into_future()).collect();

    for answer in join_all(calls).await {
        answer.event_id();
    }
}

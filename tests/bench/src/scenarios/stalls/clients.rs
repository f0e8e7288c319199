//! Stalls in which clients ask for a great deal, send a great deal, or stop halfway through either.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::{TryStreamExt, future::try_join_all, stream::FuturesUnordered};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::{
    io::AsyncWriteExt,
    net::TcpStream,
    select,
    time::{sleep, timeout},
    try_join,
};

use super::stage::{OPENED, Stage, opening};
use crate::{
    figures::Figures,
    http, random,
    subjects::{Ingests, wakeline::Page},
};

const HUGE_EVENT_BYTES: usize = 25_000_000;
const PAGE_EVENTS: usize = 20;
const LARGE_EVENT_BYTES: usize = 900_000;
const UPLOAD_BYTES: usize = 2_000_000;
const WEBHOOKS_PAST_IDLE_STREAMS: usize = 2_000;
const HIDDEN_LISTINGS: usize = 20;
const LAST_WORDS: &str = "the end of the text";

/// Clients are left this long to block, or to let the server fill their sockets.
const HOLD: Duration = Duration::from_secs(3);
const RETRY_INTERVAL: Duration = Duration::from_millis(200);

/// Many callers, each blocked on a wait of its own, all read one huge event.
pub async fn blocked_callers(stage: &Stage) -> Result<Figures> {
    let (wakeline, bytes) = (&stage.wakeline, stage.shrunk(HUGE_EVENT_BYTES));
    let wait = json!({ "event_type": OPENED });
    let ids = try_join_all((0..stage.size).map(|_| wakeline.create("/v1/waits", &wait))).await?;
    let event = wakeline.webhook(text_payload(bytes));

    let call = async |id: &String| {
        let length = http::drain(http::send(wakeline.block_on(id).timeout(stage.patience)).await?).await?;
        ensure!(length > bytes, "a caller got {length} bytes, which cannot hold the event");
        Ok(())
    };
    let send = async {
        stage.pause(HOLD).await;
        http::bytes(event).await
    };
    stage.watch(async { try_join!(try_join_all(ids.iter().map(call)), send).map(drop) }).await
}

/// A huge event goes to streams that nobody reads, and must still reach one that is read.
pub async fn unread_streams(stage: &Stage) -> Result<Figures> {
    let (wakeline, path) = (&stage.wakeline, format!("/v1/events/stream?event_type={OPENED}"));
    let _unread = try_join_all(as_a_person(stage, &path).await?.map(http::send)).await?;
    let read = http::send(wakeline.request(Method::GET, &path).timeout(stage.patience)).await?;
    let event = wakeline.webhook(text_payload(stage.shrunk(HUGE_EVENT_BYTES)));

    let work = async {
        try_join!(http::bytes(event), http::read_until(read, LAST_WORDS))?;
        stage.pause(HOLD).await;
        Ok(())
    };
    stage.watch(work).await
}

/// Full pages of events are asked for and never read, and someone else must still get one.
pub async fn unread_pages(stage: &Stage) -> Result<Figures> {
    let (path, bytes) = (format!("/v1/events?event_type={OPENED}"), stage.shrunk(LARGE_EVENT_BYTES));
    stage.record_large_events(PAGE_EVENTS, bytes).await?;
    let unread: FuturesUnordered<_> = as_a_person(stage, &path).await?.map(http::send).collect();

    let read = async {
        stage.pause(HOLD).await;
        let request = stage.wakeline.request(Method::GET, &path).timeout(stage.patience);
        let length = http::drain(http::send(request).await?).await?;
        ensure!(length > bytes, "a page of {length} bytes cannot hold an event");
        Ok(())
    };
    let work = async {
        // The server may keep some of these waiting for as long as the others are unread.
        let mut held = Vec::new();
        let hold = unread.try_for_each(|answer| {
            held.push(answer);
            async { Ok(()) }
        });
        select! {
            outcome = read => outcome,
            Err(error) = hold => Err(error),
        }
    };
    stage.watch(work).await
}

/// Webhooks go past streams that want none of them. The fault would show in the server's CPU time.
pub async fn idle_streams(stage: &Stage) -> Result<Figures> {
    let requests = as_a_person(stage, "/v1/events/stream?event_type=signal.rare").await?;
    let streams = try_join_all(requests.map(http::send)).await?;

    let work = async {
        for _ in 0..stage.shrunk(WEBHOOKS_PAST_IDLE_STREAMS) {
            http::bytes(stage.small_webhook()).await?;
        }
        let signal = stage.wakeline.request(Method::POST, "/v1/signals/rare");
        http::bytes(signal.json(&json!({ "text": LAST_WORDS }))).await?;
        try_join_all(streams.into_iter().map(|stream| http::read_until(stream, LAST_WORDS))).await.map(drop)
    };
    stage.watch(work).await
}

/// An agent with no grant asks for the first event that it may read, of many that it may not.
pub async fn hidden_events(stage: &Stage) -> Result<Figures> {
    let wakeline = &stage.wakeline;
    let key =
        wakeline.issue_key(&wakeline.create("/v1/agents", &json!({ "handle": "stranger" })).await?).await?;
    http::send_all((0..stage.size).map(|_| stage.small_webhook())).await?;

    let work = async {
        for _ in 0..HIDDEN_LISTINGS {
            let page: Page<IgnoredAny> =
                http::json(wakeline.request_as(&key, Method::GET, "/v1/events?limit=1")).await?;
            ensure!(page.items.is_empty(), "an agent with no grant was shown an event");
        }
        Ok(())
    };
    stage.watch(work).await
}

/// Unsigned uploads stop partway, and a signed one as large must be accepted at its first try.
pub async fn paused_uploads(stage: &Stage) -> Result<Figures> {
    let (wakeline, bytes) = (&stage.wakeline, stage.shrunk(UPLOAD_BYTES));
    let (ingest, signed) =
        (Url::parse(&wakeline.endpoint("issues", &[]).url)?, wakeline.webhook(text_payload(bytes)));
    let (path, address) = (ingest.path(), ingest.authority());
    let head = format!("POST {path} HTTP/1.1\r\nHost: {address}\r\nContent-Length: {}\r\n\r\n", 2 * bytes);
    let first_half = [head.into_bytes(), vec![b' '; bytes]].concat();

    let start_upload = async |_| -> Result<TcpStream> {
        let mut socket = TcpStream::connect(address).await?;
        // The server is free to stop reading an upload, or to drop it.
        _ = timeout(HOLD, socket.write_all(&first_half)).await;
        Ok(socket)
    };
    let work = async {
        let _paused = try_join_all((0..stage.size).map(start_upload)).await?;
        stage.pause(HOLD / 10).await;
        http::bytes(signed).await.map(drop).context("the signed webhook was not accepted")
    };
    stage.watch(work).await
}

/// Many large signed webhooks come at once, and none may be shed.
pub async fn large_uploads(stage: &Stage) -> Result<Figures> {
    let body = Bytes::from(text_payload(stage.shrunk(UPLOAD_BYTES)));
    let (endpoint, client) = (stage.wakeline.endpoint("issues", &body), http::client()?);
    let upload = |_| http::bytes(endpoint.request(&client, body.clone()).timeout(stage.patience));
    stage.watch(async { try_join_all((0..stage.size).map(upload)).await.map(drop) }).await
}

/// A back-up's client stops reading, and a second back-up must still be taken.
pub async fn unread_backup(stage: &Stage) -> Result<Figures> {
    let bytes = stage.shrunk(LARGE_EVENT_BYTES);
    stage.record_large_events(stage.size, bytes).await?;
    let request = || stage.wakeline.request(Method::POST, "/v1/backups").timeout(stage.patience);

    let work = async {
        let _unread = http::send(request()).await?;
        stage.pause(HOLD).await;
        let length = http::drain(retry_conflicts(request).await?).await?;
        ensure!(length > stage.size * bytes / 2, "a back-up of {length} bytes cannot hold the events");
        Ok(())
    };
    stage.watch(work).await
}

async fn retry_conflicts(request: impl Fn() -> RequestBuilder) -> Result<Response> {
    loop {
        let response = request().send().await?;
        if response.status() != StatusCode::CONFLICT {
            return Ok(response.error_for_status()?);
        }
        sleep(RETRY_INTERVAL).await;
    }
}

/// Gives as many copies of a request as the stage's size, all from one ordinary person.
async fn as_a_person(stage: &Stage, path: &str) -> Result<impl Iterator<Item = RequestBuilder>> {
    let wakeline = &stage.wakeline;
    let key =
        wakeline.issue_key(&wakeline.create("/v1/accounts", &json!({ "handle": "ada" })).await?).await?;
    Ok((0..stage.size).map(move |_| wakeline.request_as(&key, Method::GET, path).timeout(stage.patience)))
}

fn text_payload(bytes: usize) -> Vec<u8> {
    opening("text", &format!(r#""{}{LAST_WORDS}""#, random::text(bytes)))
}

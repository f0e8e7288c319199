//! Writes server-sent events. Axum's own writer would copy each message's data, however many share it.

use std::convert::Infallible;
use std::iter;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::time::timeout;
use wakeline_base::cursor::Cursor;

use super::answer::{Charged, Encoded};
use super::failure::Failure;

/// A quiet stream sends a comment this often, so that proxies keep it open.
const KEEP_ALIVE_TIME: Duration = Duration::from_secs(15);
/// Data is put on one line this much at a time, as it is sent, so that no stream needs a whole copy.
const SLICE_BYTES: usize = 32 << 10;

/// One message of a stream.
pub(super) struct Message {
    /// These are the lines before the data, and the name of the data's field if there is any data.
    head: String,
    json: Vec<Bytes>,
}

impl Message {
    /// Makes a message that only says where the stream is.
    pub(super) fn position(id: Cursor) -> Self {
        Self { head: format!("id: {id}"), json: Vec::new() }
    }

    pub(super) fn data<T>(id: Cursor, data: Encoded<T>) -> Self {
        Self { head: format!("id: {id}\ndata: "), json: data.into_chunks() }
    }

    pub(super) fn error(failure: &Failure) -> Self {
        Self { head: "event: error\ndata: ".into(), json: vec![failure.to_json().into()] }
    }

    fn keep_alive() -> Self {
        Self { head: ":".into(), json: Vec::new() }
    }

    fn into_frames(self) -> impl Iterator<Item = Bytes> {
        let data = self.json.into_iter().flat_map(slices).map(without_line_ends);
        iter::once(self.head.into()).chain(data).chain([Bytes::from_static(b"\n\n")])
    }
}

/// Answers with a stream of messages. The next batch is asked for only when the last has been sent.
pub(super) fn respond(batches: impl Stream<Item = Vec<Message>> + Send + 'static) -> Response {
    let kept_alive = stream::unfold(batches.boxed(), async |mut batches| {
        let next = timeout(KEEP_ALIVE_TIME, batches.next()).await;
        Some((next.unwrap_or_else(|_| Some(vec![Message::keep_alive()]))?, batches))
    });
    let frames = kept_alive.flat_map(|batch| stream::iter(batch.into_iter().flat_map(Message::into_frames)));
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        // Otherwise nginx holds messages back until its buffer is full.
        ("x-accel-buffering", "no"),
    ];
    (headers, Extension(Charged), Body::from_stream(frames.map(Ok::<_, Infallible>))).into_response()
}

fn slices(mut chunk: Bytes) -> impl Iterator<Item = Bytes> {
    iter::from_fn(move || (!chunk.is_empty()).then(|| chunk.split_to(chunk.len().min(SLICE_BYTES))))
}

/// JSON has line ends only between its tokens, and simple clients expect a message's data on one line.
fn without_line_ends(json: Bytes) -> Bytes {
    if !json.contains(&b'\n') && !json.contains(&b'\r') {
        return json;
    }
    json.iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect()
}

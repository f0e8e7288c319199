//! Reads a request's body within limits of size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::limits;
use wakeline_base::time::Span;

pub(crate) struct Bodies {
    /// A body takes one only once it has proved large, so that merely claiming to be holds up nobody.
    large_places: Arc<Semaphore>,
    /// A permit for each byte of the others.
    room: Arc<Semaphore>,
}

/// As much of a body as has arrived.
#[derive(Default)]
pub(super) struct Received {
    pub bytes: Vec<u8>,
    /// Held for as long as the body is being worked on.
    place: Option<OwnedSemaphorePermit>,
    room: Option<OwnedSemaphorePermit>,
}

impl Received {
    /// For a call that may block for minutes, which must not keep webhooks out. A large body keeps its place.
    pub(crate) fn without_room(self) -> Self {
        Self { room: None, ..self }
    }
}

impl Bodies {
    pub(super) fn new() -> Self {
        Self::with_room(limits::SMALL_BODIES_BYTES)
    }

    fn with_room(bytes: usize) -> Self {
        Self { large_places: Semaphore::new(limits::LARGE_BODIES).into(), room: Semaphore::new(bytes).into() }
    }

    pub(super) async fn read(&self, mut body: Body, most_bytes: usize, into: &mut Received) -> Result<()> {
        let mut deadline = Instant::now() + limits::BODY_TIME;
        loop {
            let promised = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
            if into.bytes.len().saturating_add(promised) > most_bytes {
                let message = format!("the body is larger than {} MiB", most_bytes >> 20);
                return Err(Error::new(Kind::TooLarge, "too_large", message));
            }
            if into.bytes.len() > limits::API_BODY_BYTES && into.place.is_none() {
                into.place = Some(queue_for(&self.large_places, 1, &mut deadline).await?);
                into.room = None;
            }
            let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(|_| too_slow())? else {
                return Ok(());
            };
            let chunk = frame.map_err(broken_off)?.into_data().unwrap_or_default();
            deadline += Duration::from_secs_f64(chunk.len() as f64 / limits::BODY_BYTES_PER_SECOND as f64);
            if into.place.is_none() {
                let more =
                    queue_for(&self.room, chunk.len().min(limits::API_BODY_BYTES), &mut deadline).await?;
                match &mut into.room {
                    Some(room) => room.merge(more),
                    None => into.room = Some(more),
                }
            }
            into.bytes.extend_from_slice(&chunk);
        }
    }
}

/// The time in the queue is not held against the sender.
async fn queue_for(
    permits: &Arc<Semaphore>,
    count: usize,
    deadline: &mut Instant,
) -> Result<OwnedSemaphorePermit> {
    let queued_at = Instant::now();
    let permit = timeout(limits::QUEUE_TIME, permits.clone().acquire_many_owned(count as u32)).await;
    *deadline += queued_at.elapsed();
    permit.ok().and_then(Result::ok).ok_or_else(Error::overloaded)
}

fn too_slow() -> Error {
    let (time, rate) = (Span(limits::BODY_TIME), limits::BODY_BYTES_PER_SECOND >> 10);
    let message = format!("the body came too slowly: it has {time}, and a second more for each {rate} KiB");
    Error::new(Kind::TooSlow, "too_slow", message)
}

fn broken_off(cause: axum::Error) -> Error {
    let cause = anyhow::Error::from(cause);
    Error::new(Kind::Unreadable, "incomplete_body", format!("the body broke off: {}", cause.root_cause()))
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_body_waits_until_those_in_flight_have_left_room() {
        let (bodies, mut first, mut second) =
            (Bodies::with_room(10), Received::default(), Received::default());
        bodies.read("1234567".into(), 100, &mut first).await.unwrap();
        let mut reading = pin!(bodies.read("1234".into(), 100, &mut second));

        assert!(reading.as_mut().now_or_never().is_none());
        drop(first);
        reading.await.unwrap();
    }
}

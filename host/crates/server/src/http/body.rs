//! Reads a request's body within limits of size, time and memory.
//!
//! A body reserves only what has come and what is about to, so declaring a large one holds up nobody. It takes
//! each step only when all the rest of it would fit too. One body can therefore always finish, and bodies that
//! have partly arrived never deadlock.

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout, timeout_at};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::limits;
use wakeline_base::time::Span;

use super::connections::BUFFER_BYTES;
use super::pace::Pace;
use crate::pool::{Pool, Reservation};

/// Hyper may have read this much more of a body than it has handed over.
const READ_AHEAD_BYTES: usize = 2 * BUFFER_BYTES;
/// A body leaves its own size free, up to this much, so that it never keeps a smaller one out.
const HEADROOM_BYTES: usize = 16 << 20;
/// A body of no declared length counts as the largest allowed, but only once it has passed this size.
const UNDECLARED_FREE_BYTES: usize = 64 << 10;

/// As much of a request's body as has arrived, with the memory that is reserved for it.
pub(super) struct RequestBody {
    pub(super) bytes: Vec<u8>,
    pool: Pool,
    reservation: Reservation,
}

impl RequestBody {
    pub(super) fn new(pool: &Pool) -> Self {
        Self { bytes: Vec::new(), pool: pool.clone(), reservation: pool.empty_reservation() }
    }

    /// Reads the body to its end. After a failure, `bytes` has what did arrive.
    pub(super) async fn read(&mut self, mut body: Body, max_bytes: usize) -> Result<()> {
        let declared = body.size_hint().exact().map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let mut pace = Pace::new(self.pool.clone(), limits::BODY_BYTES_PER_SECOND);
        let mut deadline = Instant::now() + limits::BODY_TIME;
        loop {
            if declared.unwrap_or(self.bytes.len()) > max_bytes {
                let message = format!("the body is larger than {} MiB", max_bytes >> 20);
                return Err(Error::new(Kind::TooLarge, "too_large", message));
            }
            if declared.is_some() || self.bytes.len() > UNDECLARED_FREE_BYTES {
                let queued_at = Instant::now();
                self.reserve_next(declared.unwrap_or(max_bytes)).await?;
                // The time in the queue is not held against the sender.
                deadline += queued_at.elapsed();
            }
            let next = timeout_at(deadline, pace.wait_for(body.frame())).await.map_err(|_| too_slow())?;
            let Some(frame) = next.ok_or_else(stalled)? else { return Ok(()) };
            let chunk = frame.map_err(broken_off)?.into_data().unwrap_or_default();
            deadline += pace.count_bytes(chunk.len());
            self.append(&chunk, declared);
            // Many large bodies that are all ready would otherwise keep a small request from its turn.
            if self.bytes.len() > limits::LIGHT_BODY_BYTES {
                tokio::task::yield_now().await;
            }
        }
    }

    fn append(&mut self, chunk: &[u8], declared: Option<usize>) {
        // Doubling to the end could leave the buffer twice the size that the pool counts.
        if let Some(total) = declared.filter(|&total| total / 4 <= self.bytes.len() + chunk.len()) {
            self.bytes.reserve_exact(total.saturating_sub(self.bytes.len()));
        }
        self.bytes.extend_from_slice(chunk);
    }

    async fn reserve_next(&mut self, total: usize) -> Result<()> {
        let wanted = total.min(self.bytes.len() + READ_AHEAD_BYTES);
        if wanted <= self.reservation.bytes() {
            return Ok(());
        }
        let spare = total - wanted + total.min(HEADROOM_BYTES);
        let grow = self.reservation.grow_to(wanted, spare);
        timeout(limits::BODY_QUEUE_TIME, grow).await.map_err(|_| Error::overloaded())
    }

    /// Gives back the reservation of a small body, whose call may block for minutes and must not keep webhooks
    /// out.
    pub(super) fn release_if_small(&mut self) {
        if self.bytes.len() <= limits::API_BODY_BYTES {
            self.reservation = self.pool.empty_reservation();
        }
    }
}

impl AsRef<[u8]> for RequestBody {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn too_slow() -> Error {
    let (time, rate) = (Span(limits::BODY_TIME), limits::BODY_BYTES_PER_SECOND >> 10);
    let message = format!("the body came too slowly: it has {time}, and a second more for each {rate} KiB");
    Error::new(Kind::TooSlow, "too_slow", message)
}

fn stalled() -> Error {
    let (stall, lag) = (Span(limits::STALL_TIME), Span(limits::LAG_TIME));
    let message =
        format!("the body stalled: it may pause for {stall}, or for {lag} while others wait for room");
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
        let pool = Pool::new(10);
        let (mut first, mut second) = (RequestBody::new(&pool), RequestBody::new(&pool));
        first.read("1234567".into(), 100).await.unwrap();
        let mut reading = pin!(second.read("1234".into(), 100));

        assert!(reading.as_mut().now_or_never().is_none());
        drop(first);
        reading.await.unwrap();
    }
}

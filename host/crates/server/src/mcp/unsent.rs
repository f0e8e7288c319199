//! Keeps the messages that `rmcp` has queued for a client charged to the pool of answers.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use wakeline_base::limits;
use wakeline_core::access::Envelope;

use crate::pool::{Pool, Reservation};

/// An event's `meta`, and the JSON-RPC around it, take about this much.
const WRAPPING_BYTES: usize = 2 << 10;

/// The reservations of one request's queued messages, oldest first.
#[derive(Clone, Default)]
pub(super) struct Unsent(Arc<Mutex<VecDeque<Reservation>>>);

impl Unsent {
    /// Holds a reservation for the message that is about to be queued.
    pub(super) fn push(&self, reservation: Reservation) {
        self.0.lock().push_back(reservation);
    }

    /// Releases a reservation as each message leaves the queue for a stream's body, which is charged as any is.
    pub(super) fn release_through(self, body: Body) -> Body {
        if body.size_hint().exact().is_some() {
            return body;
        }
        Body::new(body.map_frame(move |frame| {
            self.0.lock().pop_front();
            frame
        }))
    }
}

/// Reserves about as much memory as the messages for these events take.
pub(super) fn reserve_for<'a>(events: impl IntoIterator<Item = &'a Envelope>, pool: &Pool) -> Reservation {
    let size = |event: &Envelope| event.payload().text().len().min(limits::OCCURRENCE_BYTES) + WRAPPING_BYTES;
    pool.force_reserve(events.into_iter().map(size).sum())
}

//! Decides what the sender must do next for a subscription.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::SubscriptionId;
use wakeline_base::json::Document;
use wakeline_base::limits;

use super::{Progress, Subscription};
use crate::engine::Snapshot;
use crate::work::outbox::pause_after;

/// What a subscription needs next.
pub enum Next {
    /// There is nothing to send, or the subscription is suspended.
    Rest,
    /// Nothing matches up to the cursor, so that part of the log need not be read again.
    Pass {
        /// The end of the part that was read.
        cursor: Cursor,
        /// The read stopped before the head of the log.
        has_more: bool,
    },
    /// A message must be sent, which stands for everything up to the cursor.
    Send {
        /// The message's JSON.
        body: Document,
        /// The message is a notice of this type, and not an event.
        notice: Option<&'static str>,
        /// The cursor to advance to once the message is acknowledged.
        cursor: Cursor,
        /// How long to pause if this attempt fails.
        pause: Option<Duration>,
    },
    /// The next message has this many bytes, so the sender must take room for it and ask again.
    TakeRoom(usize),
    /// A lasting subscription has lost its access.
    Suspend,
    /// The subscription must end, for this reason.
    Terminate(Error),
}

/// Returns a subscription, its progress and its next step, or `None` if it has ended. A large message is made only
/// if the sender `has_room`.
pub fn plan(
    at: &Snapshot,
    id: SubscriptionId,
    has_room: bool,
) -> Result<Option<(Arc<Subscription>, Progress, Next)>> {
    let live = at
        .directory
        .subscriptions
        .get(&id)
        .filter(|subscription| subscription.expires_at.is_none_or(|end| at.now < end));
    let Some(subscription) = live else { return Ok(None) };
    let progress = subscription.progress(&*at.rows)?;
    Ok(Some((subscription.clone(), progress, subscription.next(at, progress, has_room)?)))
}

impl Subscription {
    fn next(&self, at: &Snapshot, progress: Progress, has_room: bool) -> Result<Next> {
        let is_kept = self.is_lasting()
            && at.directory.principal(self.principal).is_some()
            && !self.was_handed_over(&at.directory);
        let viewer = match self.viewer(at) {
            Err(error) if matches!(error.kind, Kind::Unavailable | Kind::Internal) => return Err(error),
            Err(_) if is_kept => return Ok(if progress.is_suspended { Next::Rest } else { Next::Suspend }),
            Err(why) => return Ok(Next::Terminate(why)),
            Ok(viewer) => viewer,
        };
        let pause = match self.is_lasting() {
            true => Some(
                pause_after(progress.failures, self.id).unwrap_or(Duration::MAX).min(limits::LASTING_PAUSE),
            ),
            false => pause_after(progress.recent_failures(), self.id),
        };
        let send = |body, notice, cursor| Next::Send { body, notice, cursor, pause };
        let start = self.feed.start(at, &viewer, Some(progress.cursor), None)?;
        if progress.is_suspended {
            return Ok(Next::Rest);
        }
        if start.is_truncated {
            return Ok(send(
                Document::of(&json!({ "type": "gap", "cursor": start.cursor })),
                Some("gap"),
                start.cursor,
            ));
        }
        let batch = self.feed.read(at, &viewer, start.cursor, 1)?;
        Ok(match batch.events.first() {
            Some(event) if self.is_lasting() => match event.payload().text().len() {
                bytes if bytes > limits::OCCURRENCE_BYTES && !has_room => Next::TakeRoom(bytes),
                _ => send(Document::of(event), None, event.id.cursor()),
            },
            Some(event) => send(Document::of(&self.feed.placed_occurrence(event)), None, event.id.cursor()),
            None if batch.cursor > start.cursor => {
                Next::Pass { cursor: batch.cursor, has_more: batch.has_more }
            }
            None => Next::Rest,
        })
    }
}

//! Decides what the sender must do next for a subscription.

use std::sync::Arc;

use serde_json::{Value, json};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::SubscriptionId;

use super::Subscription;
use crate::engine::Snapshot;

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
        body: Value,
        /// The cursor to advance to once the message is acknowledged.
        cursor: Cursor,
        /// The number of attempts that have failed in this round.
        earlier_failures: usize,
    },
    /// The subscription must end, for this reason.
    Terminate(Error),
}

/// Returns a subscription and its next step, or `None` if it has ended.
pub fn plan(at: &Snapshot, id: SubscriptionId) -> Result<Option<(Arc<Subscription>, Next)>> {
    let live = at.directory.subscriptions.get(&id).filter(|subscription| at.now < subscription.expires_at);
    live.map(|subscription| Ok((subscription.clone(), subscription.next(at)?))).transpose()
}

impl Subscription {
    pub(super) fn next(&self, at: &Snapshot) -> Result<Next> {
        let viewer = match self.viewer(at) {
            Err(error) if matches!(error.kind, Kind::Unavailable | Kind::Internal) => return Err(error),
            Err(why) => return Ok(Next::Terminate(why)),
            Ok(viewer) => viewer,
        };
        let progress = self.progress(&*at.rows)?;
        let send = |body, cursor| Next::Send { body, cursor, earlier_failures: progress.recent_failures() };
        let start = self.feed.start(at, &viewer, Some(progress.cursor), None)?;
        if progress.is_suspended {
            return Ok(Next::Rest);
        }
        if start.is_truncated {
            return Ok(send(json!({ "type": "gap", "cursor": start.cursor }), start.cursor));
        }
        let batch = self.feed.read(at, &viewer, start.cursor, 1)?;
        Ok(match batch.events.first() {
            Some(event) => send(self.feed.placed_occurrence(event), event.id.cursor()),
            None if batch.cursor > start.cursor => {
                Next::Pass { cursor: batch.cursor, has_more: batch.has_more }
            }
            None => Next::Rest,
        })
    }
}

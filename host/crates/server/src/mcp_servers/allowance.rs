//! Bounds what a server may send for each request, so that a flood costs little and ends its connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;
use wakeline_base::limits;

/// What a connection may still receive. Its clones share one count.
#[derive(Clone, Default)]
pub(super) struct Allowance {
    spent: Arc<AtomicUsize>,
    exceeded: CancellationToken,
}

impl Allowance {
    /// Starts the count again, because a request is about to be sent.
    pub(super) fn renew(&self) {
        self.spent.store(0, Ordering::Relaxed);
    }

    /// Counts what has arrived, and returns whether it may be read.
    pub(super) fn admits(&self, bytes: usize, messages: usize) -> bool {
        let cost = bytes + messages * (limits::MCP_FLOOD_BYTES / limits::MCP_FLOOD_MESSAGES);
        if self.spent.fetch_add(cost, Ordering::Relaxed) + cost > limits::MCP_FLOOD_BYTES {
            self.exceeded.cancel();
        }
        !self.is_exceeded()
    }

    pub(super) fn is_exceeded(&self) -> bool {
        self.exceeded.is_cancelled()
    }

    /// Waits for the server to exceed it, and returns the words for that.
    pub(super) async fn exceeded(&self) -> String {
        self.exceeded.cancelled().await;
        "the MCP server sent a flood of messages, and was cut off".into()
    }
}

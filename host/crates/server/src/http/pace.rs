//! The one rule for a peer that keeps the server waiting, whether it is sending or reading.
//!
//! A peer is dropped if it moves no bytes for a long time. It is dropped much sooner, and also for being merely
//! slow, when others are queueing for the memory that it holds.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use wakeline_base::limits;

use crate::pool::Pool;

/// How far one peer has fallen behind a minimum rate.
pub(super) struct Pace {
    pool: Pool,
    bytes_per_second: usize,
    /// This is the time that the peer has kept the server waiting, less the time that its bytes have earned.
    lag: Duration,
}

impl Pace {
    pub(super) fn new(pool: Pool, bytes_per_second: usize) -> Self {
        Self { pool, bytes_per_second, lag: Duration::ZERO }
    }

    /// Waits for the peer to do its part, and gives nothing if it stalls.
    pub(super) async fn wait_for<T>(&mut self, peer: impl Future<Output = T>) -> Option<T> {
        let started = Instant::now();
        let output = tokio::select! {
            biased;
            output = peer => Some(output),
            () = self.stalled() => None,
        };
        self.count_wait(started.elapsed());
        output
    }

    /// Returns a future that ends when a wait that begins now has gone on too long.
    pub(super) fn stalled(&self) -> impl Future<Output = ()> + use<> {
        let (pool, grace) = (self.pool.clone(), limits::LAG_TIME - self.lag);
        async move {
            let behind_in_a_shortage = async {
                sleep(grace).await;
                pool.shortage().await;
            };
            _ = timeout(limits::STALL_TIME, behind_in_a_shortage).await;
        }
    }

    pub(super) fn count_wait(&mut self, time: Duration) {
        self.lag = (self.lag + time).min(limits::LAG_TIME);
    }

    /// Counts bytes that the peer has moved, and returns the time that they earn.
    pub(super) fn count_bytes(&mut self, bytes: usize) -> Duration {
        let earned = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second as f64);
        self.lag = self.lag.saturating_sub(earned);
        earned
    }
}

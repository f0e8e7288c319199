//! Makes the connections that are moving a large body or answer take turns.
//!
//! Thousands of them may become ready at once. If all went into the runtime's queue, a small webhook would wait
//! behind all of their copying at each of its steps. They wait here instead, so only a few are in that queue.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Poll, ready};

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::yield_now;

/// The permits that all of a server's connections share, one for each of the runtime's threads.
#[derive(Clone)]
pub(super) struct BulkPermits(Arc<Semaphore>);

impl BulkPermits {
    pub(super) fn new() -> Self {
        Self(Semaphore::new(Handle::current().metrics().num_workers()).into())
    }

    /// Drives a connection. After a poll that sets `is_bulk`, the next poll needs a permit.
    pub(super) async fn drive<T>(&self, connection: impl Future<Output = T>, is_bulk: &AtomicBool) -> T {
        let (mut connection, mut acquiring) = (pin!(connection), None);
        let acquire = async || {
            let permit = self.0.acquire().await;
            // The permit is held while the other connections that are ready run, so that they find none free.
            yield_now().await;
            permit
        };
        poll_fn(|cx| -> Poll<T> {
            let _permit = match is_bulk.load(Ordering::Relaxed) {
                true => Some(ready!(acquiring.get_or_insert_with(|| acquire().boxed()).poll_unpin(cx))),
                false => None,
            };
            acquiring = None;
            is_bulk.store(false, Ordering::Relaxed);
            connection.as_mut().poll(cx)
        })
        .await
    }
}

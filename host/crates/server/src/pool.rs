//! A bounded pool of memory, from which request bodies and answers reserve their bytes.
//!
//! The pool only counts. Whoever is about to use memory takes a [`Reservation`] first, and queues if the pool
//! is full. A queue that stands still announces a *shortage*, on which stalled peers are dropped.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

/// A waiter announces a shortage each time that it has waited this much longer.
const SHORTAGE_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(crate) struct Pool(Arc<Inner>);

struct Inner {
    capacity: usize,
    state: Mutex<State>,
    shortage: Notify,
    /// These are the buffers that are charged once for all of their holders, by address and length.
    shared: Mutex<HashMap<(usize, usize), Weak<ChargedBytes>>>,
}

#[derive(Default)]
struct State {
    /// This passes the capacity while the pool is overdrawn.
    used: usize,
    waiters: BTreeMap<Ticket, Arc<Notify>>,
    tickets_issued: u64,
}

/// A waiter's position. The smallest need goes first, and equal needs go in order of arrival.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket {
    needed_free: usize,
    number: u64,
}

/// Bytes that are counted as in use until this is dropped.
pub(crate) struct Reservation {
    pool: Pool,
    bytes: usize,
}

impl Pool {
    pub(crate) fn new(capacity: usize) -> Self {
        Self(Arc::new(Inner {
            capacity,
            state: Mutex::default(),
            shortage: Notify::new(),
            shared: Mutex::default(),
        }))
    }

    /// Returns a reservation of no bytes, which can grow.
    pub(crate) fn empty_reservation(&self) -> Reservation {
        Reservation { pool: self.clone(), bytes: 0 }
    }

    /// Queues until `bytes` are free, and reserves them.
    pub(crate) async fn reserve(&self, bytes: usize) -> Reservation {
        let mut reservation = self.empty_reservation();
        reservation.grow_to(bytes, 0).await;
        reservation
    }

    /// Counts memory that is already in use, even if that overdraws the pool.
    pub(crate) fn force_reserve(&self, bytes: usize) -> Reservation {
        self.0.state.lock().used += bytes;
        Reservation { pool: self.clone(), bytes }
    }

    pub(crate) fn is_overdrawn(&self) -> bool {
        !self.fits(&self.0.state.lock(), 0)
    }

    /// Counts a buffer until the last clone of the result is dropped.
    pub(crate) fn charge(&self, bytes: Bytes) -> Bytes {
        Bytes::from_owner(ChargedBytes::new(bytes, self))
    }

    /// Works like [`Self::charge`], but counts a buffer only once however many hold it.
    pub(crate) fn charge_shared(&self, bytes: Bytes) -> Bytes {
        let (key, mut shared) = ((bytes.as_ptr().addr(), bytes.len()), self.0.shared.lock());
        // A live entry keeps its buffer allocated, so no other buffer can have the same address.
        let charged = shared.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let charged = Arc::new(ChargedBytes::new(bytes, self));
            shared.retain(|_, other| other.strong_count() > 0);
            shared.insert(key, Arc::downgrade(&charged));
            charged
        });
        Bytes::from_owner(SharedBytes(charged))
    }

    /// Returns when a waiter next announces a shortage.
    pub(crate) async fn shortage(&self) {
        self.0.shortage.notified().await;
    }

    fn fits(&self, state: &State, bytes: usize) -> bool {
        state.used + bytes <= self.0.capacity
    }

    fn wake_first_waiter(&self, state: &State) {
        if let Some((ticket, wake)) = state.waiters.first_key_value()
            && self.fits(state, ticket.needed_free)
        {
            wake.notify_one();
        }
    }
}

impl Reservation {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Grows to `bytes` if that leaves `spare` bytes free, and says whether it did. It ignores the queue.
    pub(crate) fn try_grow_to(&mut self, bytes: usize, spare: usize) -> bool {
        let (more, mut state) = (bytes.saturating_sub(self.bytes), self.pool.0.state.lock());
        let fits = self.pool.fits(&state, more + spare);
        if fits {
            state.used += more;
            self.bytes += more;
        }
        fits
    }

    /// Queues until it can grow to `bytes` and leave `spare` bytes free, or until it has the pool to itself.
    pub(crate) async fn grow_to(&mut self, bytes: usize, spare: usize) {
        let (pool, more) = (&self.pool, bytes.saturating_sub(self.bytes));
        let waiter = Waiter::join(pool, (more + spare).min(pool.0.capacity.saturating_sub(self.bytes)));
        while !waiter.try_take(more) {
            if timeout(SHORTAGE_INTERVAL, waiter.wake.notified()).await.is_err() {
                pool.0.shortage.notify_waiters();
            }
        }
        self.bytes += more;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            let mut state = self.pool.0.state.lock();
            state.used -= self.bytes;
            self.pool.wake_first_waiter(&state);
        }
    }
}

/// A place in the queue, which is given up when this is dropped.
struct Waiter<'a> {
    pool: &'a Pool,
    ticket: Ticket,
    wake: Arc<Notify>,
}

impl<'a> Waiter<'a> {
    fn join(pool: &'a Pool, needed_free: usize) -> Self {
        let (wake, mut state) = (Arc::<Notify>::default(), pool.0.state.lock());
        state.tickets_issued += 1;
        let ticket = Ticket { needed_free, number: state.tickets_issued };
        state.waiters.insert(ticket, wake.clone());
        Self { pool, ticket, wake }
    }

    fn try_take(&self, bytes: usize) -> bool {
        let mut state = self.pool.0.state.lock();
        let is_first = state.waiters.keys().next() == Some(&self.ticket);
        let may_take = is_first && self.pool.fits(&state, self.ticket.needed_free);
        if may_take {
            state.used += bytes;
        }
        may_take
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.0.state.lock();
        state.waiters.remove(&self.ticket);
        self.pool.wake_first_waiter(&state);
    }
}

struct ChargedBytes {
    bytes: Bytes,
    _reservation: Reservation,
}

impl ChargedBytes {
    fn new(bytes: Bytes, pool: &Pool) -> Self {
        Self { _reservation: pool.force_reserve(bytes.len()), bytes }
    }
}

impl AsRef<[u8]> for ChargedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

struct SharedBytes(Arc<ChargedBytes>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_small_need_passes_a_large_one_which_announces_a_shortage() {
        let pool = Pool::new(10);
        let held = pool.reserve(6).await;
        let mut large = pin!(pool.reserve(5));
        assert!(large.as_mut().now_or_never().is_none());

        assert!(pool.reserve(4).now_or_never().is_some());
        tokio::select! {
            _ = &mut large => panic!("there was no room for it"),
            () = pool.shortage() => drop(held),
        }

        assert_eq!(large.await.bytes(), 5);
    }

    #[tokio::test]
    async fn a_waiter_that_leaves_holds_up_nobody() {
        let pool = Pool::new(10);
        let held = pool.reserve(10).await;
        let (mut first, mut second) = (Box::pin(pool.reserve(6)), pin!(pool.reserve(6)));
        assert!(first.as_mut().now_or_never().is_none() && second.as_mut().now_or_never().is_none());

        drop((held, first));

        assert!(second.now_or_never().is_some());
    }

    #[test]
    fn a_shared_buffer_counts_once_until_its_last_holder_lets_go() {
        let (pool, buffer) = (Pool::new(10), Bytes::from(vec![0; 6]));
        let [first, second] = [(); 2].map(|()| pool.charge_shared(buffer.clone()));
        assert!(!pool.is_overdrawn());

        let _copy = pool.charge(buffer.to_vec().into());
        drop(first);
        assert!(pool.is_overdrawn());

        drop(second);
        assert!(!pool.is_overdrawn());
    }
}

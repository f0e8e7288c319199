//! Reads the store for callers, within a bound on the memory of all their answers.
//!
//! Nobody knows an answer's size before it is read. So a read reserves from the [`Pool`] as it goes, before it
//! unpacks anything. If the pool cannot cover it, the read is abandoned, queues for room for a large answer,
//! and starts again. The reservation ends with the read, so the read must charge the pool for what it returns
//! if that may be large and may be kept.

mod allowance;

use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore, oneshot};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::Id;
use wakeline_base::limits;
use wakeline_core::access::{Caller, Credential};
use wakeline_core::engine::{Engine, Snapshot};

use self::allowance::{Allowance, LARGE_READ_BYTES, NO_ROOM};
use crate::pool::Pool;

/// More reads at once than this would take the cores from webhooks. PostgreSQL serves as many at once.
const THREADS: usize = 8;
const LANES: usize = 64;

pub(crate) struct Reader {
    engine: Engine,
    pool: Pool,
    threads: Arc<Semaphore>,
    /// Callers are hashed to lanes, and each lane has one place in the pool's queue. A flood from one caller
    /// therefore delays another by one read at most.
    lanes: [Mutex<()>; LANES],
}

impl Reader {
    pub(crate) fn new(engine: Engine) -> Self {
        Self {
            engine,
            pool: Pool::new(limits::ANSWER_POOL_BYTES),
            threads: Semaphore::new(THREADS).into(),
            lanes: std::array::from_fn(|_| Mutex::default()),
        }
    }

    /// Returns the pool that answers are charged to until they are sent.
    pub(crate) fn pool(&self) -> &Pool {
        &self.pool
    }

    /// Holds a request back while the pool is overdrawn. This bounds the answers that come from no read.
    pub(crate) async fn admit(&self, credential: Credential) {
        if self.pool.is_overdrawn() {
            let _lane = self.lane(Some(credential)).lock().await;
            self.pool.reserve(0).await;
        }
    }

    /// Reads a snapshot on a blocking thread. `credential` only picks the lane, and the server's own reads have
    /// none.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        credential: Option<Credential>,
        read: impl FnOnce(&Snapshot) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let lane = self.lane(credential);
        let as_it_goes = || match lane.try_lock() {
            _ if self.pool.is_overdrawn() => Err(allowance::no_room()),
            Ok(_) => Ok(Allowance::growing(self.pool.empty_reservation())),
            // A large read may not pass those that are queued in its lane.
            Err(_) => Ok(Allowance::fixed(self.pool.empty_reservation())),
        };
        match self.read_on_thread(as_it_goes, read.clone()).await {
            // In a cluster, a read whose connection was lost is worth a second try too.
            Err(error) if error.code == NO_ROOM || wakeline_store::is_unreachable(&error) => {}
            outcome => return outcome,
        }
        let _lane = lane.lock().await;
        let reservation = self.pool.reserve(LARGE_READ_BYTES).await;
        self.read_on_thread(|| Ok(Allowance::fixed(reservation)), read).await
    }

    /// Reads with the permissions that the caller has in that same snapshot.
    pub(crate) async fn read_as<T: Send + 'static>(
        &self,
        credential: Credential,
        read: impl FnOnce(&Snapshot, &Caller) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.read(Some(credential), move |at| read(at, &credential.caller(&*at.rows, &at.directory, at.now)?))
            .await
    }

    /// Reads rows that were written a moment ago. The embedded store still has those in memory, so a small read
    /// is quicker on this thread than on another.
    pub(crate) async fn read_fresh<T: Send + 'static>(
        &self,
        credential: Credential,
        read: impl FnOnce(&Snapshot) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        if !self.engine.is_in_cluster() && self.threads.available_permits() > 0 && !self.pool.is_overdrawn() {
            let allowance = Allowance::fixed(self.pool.empty_reservation());
            match allowance.meter(self.engine.snapshot()?).read(read.clone()) {
                Err(error) if error.code == NO_ROOM => {}
                outcome => return outcome,
            }
        }
        self.read(Some(credential), read).await
    }

    /// Waits for a thread, and only then asks for the allowance, since the pool may have filled meanwhile.
    async fn read_on_thread<T: Send + 'static>(
        &self,
        allowance: impl FnOnce() -> Result<Allowance>,
        read: impl FnOnce(&Snapshot) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.threads.clone().acquire_owned().await.map_err(Error::internal)?;
        let (engine, allowance, (reply, answer)) = (self.engine.clone(), allowance()?, oneshot::channel());
        tokio::task::spawn_blocking(move || {
            let _permit = permit;
            // The answer is sent before the snapshot is dropped, which may take a round trip.
            match engine.snapshot().map(|at| allowance.meter(at)) {
                Ok(at) => _ = reply.send(at.read(read)),
                Err(error) => _ = reply.send(Err(error)),
            }
        });
        answer.await.unwrap_or_else(|_| Err(Error::internal("a read panicked")))
    }

    fn lane(&self, credential: Option<Credential>) -> &Mutex<()> {
        &self.lanes[(credential.map_or(0, caller_bits) % LANES as u128) as usize]
    }
}

/// Identifies a caller by the id of its key, or of its run if it has a run's token.
pub(crate) fn caller_bits(credential: Credential) -> u128 {
    match credential {
        Credential::Key(key) => key.bits(),
        Credential::Lease(lease) => lease.run.bits(),
    }
}

//! The store in PostgreSQL, which several nodes share.
//!
//! The right to write is a lock that a node holds for one transaction. Nodes queue for it, so it goes to
//! whichever has work, and one that dies leaves nothing to elect or to load. The commit is made in the very
//! session that holds the lock, which is the fence: to take the lock away is to end that session.

mod address;
mod connection;
mod link;
mod pool;
mod presence;
mod schema;
mod session;
mod settings;
mod tls;

use std::sync::Arc;

use itertools::Itertools;
use tokio::sync::watch;
use tokio_util::sync::DropGuard;
use wakeline_base::error::Result;

pub use self::address::DatabaseUrl;
use self::connection::Connection;
use self::link::Link;
use self::pool::{Pool, Pooled};
use self::presence::Presence;
use crate::writes::Overlay;
use crate::{Cluster, CommitCallback, Membership, PrefetchSet, Rows, Store, WriteLock, Writes};

const READERS: usize = 8;

/// The lock's number spells `wakeline`. Each statement after it sees all that the last holder committed.
const TAKE_THE_LEASE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(x'77616b656c696e65'::bigint)";
const TAKE_A_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

/// A snapshot that is left open, as by a back-up that nobody reads, would hold back vacuum.
const FOR_READERS: &str = "SET idle_in_transaction_session_timeout = '10min'";
/// For an engine that is stuck on a node that still lives, and for those who wait behind it.
const FOR_THE_WRITER: &str = "SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '5s'";

pub struct PostgresStore {
    readers: Arc<Pool>,
    /// These two never wait behind a slow read.
    writer: Arc<Pool>,
    follower: Arc<Pool>,
    presence: Arc<Presence>,
    _is_present: DropGuard,
}

impl PostgresStore {
    pub fn open(url: &DatabaseUrl) -> Result<Self> {
        let link = Arc::new(Link::new(url)?);
        let first = Connection::open(&link)?;
        // Before asking for the lock, which a frozen node may hold.
        let (presence, _is_present) = Presence::start(link.clone())?;
        schema::migrate(&first)?;
        let [readers, writer, follower] = [(READERS, FOR_READERS), (1, FOR_THE_WRITER), (1, FOR_READERS)]
            .map(|(places, settings)| Pool::new(&link, places, settings));
        let store = Self { readers, writer, follower, presence, _is_present };
        super::check_format(&store).map(|()| store)
    }
}

impl Store for PostgresStore {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        let session = self.readers.take()?;
        session.begin(TAKE_A_SNAPSHOT);
        Ok(Box::new(session))
    }

    fn begin(&self, wanted: &PrefetchSet) -> Result<Box<dyn WriteLock>> {
        let mut lease = Lease(Overlay { writes: Writes::default(), below: self.writer.take()? });
        let Overlay { writes: foreseen, below: session } = &mut lease.0;
        session.begin(TAKE_THE_LEASE);
        let values = session.get_all(wanted.iter().map(|(table, key)| (*table, &key[..])))?;
        for ((table, key), value) in wanted.iter().zip(values) {
            foreseen.table_mut(*table).insert(key.clone().into(), value);
        }
        Ok(Box::new(lease))
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }
}

impl Cluster for PostgresStore {
    fn latest(&self) -> Result<Box<dyn Rows>> {
        Ok(Box::new(self.follower.take()?))
    }

    fn on_others_commits(&self, nudge: CommitCallback) {
        self.presence.nudge.get_or_init(|| nudge);
    }

    fn membership(&self) -> watch::Receiver<Membership> {
        self.presence.membership.subscribe()
    }
}

/// The session that holds the lock, under the rows that came with it.
struct Lease(Overlay<Pooled>);

impl WriteLock for Lease {
    fn rows(&self) -> &dyn Rows {
        &self.0
    }

    fn commit(self: Box<Self>, writes: &Writes) -> Result<()> {
        self.0.below.commit(writes)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // The database may not know that the connection is lost, and would go on holding its lock.
        if self.0.below.roll_back().is_err() || !self.0.below.connection.is_usable() {
            self.0.below.connection.life.over.cancel();
        }
    }
}

/// The driver's own words say only "db error".
fn describe(fault: &tokio_postgres::Error) -> String {
    if let Some(error) = fault.as_db_error() {
        return error.message().into();
    }
    let causes = std::iter::successors(Some(fault as &dyn std::error::Error), |it| it.source());
    let mut causes = causes.map(|cause| {
        let of_tls = cause.downcast_ref().and_then(std::io::Error::get_ref).and_then(|it| it.downcast_ref());
        of_tls.map_or_else(|| cause.to_string(), tls::explain)
    });
    causes.join(": ")
}

//! What readers share with the writer: the store, the directory that goes with it, and the notices.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use tokio::sync::{Mutex, watch};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::limits;
use wakeline_base::time::{Clock, Time};
use wakeline_store::{Rows, Store, Table};

use super::Notices;
use super::budget::CommandBudget;
use super::change_record::{ChangeRecord, CommitId};
use crate::wiring::{Directory, Services};

pub(crate) const PAUSE_WHILE_CUT_OFF: Duration = Duration::from_millis(100);

/// This stamp changes whenever the directory does, in a store that only one server uses.
pub(super) const DIRECTORY_STAMP: Table<(), u64> = Table::new("_directory_stamp");

pub(super) struct Shared {
    pub(super) budget: CommandBudget,
    /// The one heavy command that is in progress holds this lock.
    pub(super) slow_lane: Mutex<()>,
    pub(super) services: Services,
    pub(crate) store: Box<dyn Store>,
    pub(crate) clock: Clock,
    pub(crate) published: RwLock<Published>,
    pub(crate) notices: Notices,
    /// This is false from a failed commit until a later one works.
    pub(crate) healthy: watch::Sender<bool>,
}

/// The last commit that this node knows of.
#[derive(Clone, Default)]
pub(crate) struct Published {
    pub(crate) commit_id: CommitId,
    pub(crate) directory: Arc<Directory>,
    /// The directory of a commit that is being written, with the stamp by which a snapshot shows that it has it.
    pub(super) coming: Option<(u64, Arc<Directory>)>,
}

/// The store and the directory as of one commit.
pub struct Snapshot {
    /// A consistent view of every table.
    pub rows: Box<dyn Rows>,
    /// The directory that goes with those rows.
    pub directory: Arc<Directory>,
    /// The clock's time when the snapshot was taken.
    pub now: Time,
}

/// Returns the error that callers see when the database is unreachable. The cause is only logged, since they
/// have no use for it.
pub(crate) fn cut_off() -> Error {
    Error::new(Kind::Unavailable, "store_unavailable", "the database cannot be reached; try again shortly")
}

impl Shared {
    pub(super) fn is_in_cluster(&self) -> bool {
        self.store.cluster().is_some()
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        if !self.is_in_cluster() {
            let Published { directory, coming, .. } = &*self.published.read();
            let rows = self.store.snapshot()?;
            let directory = match coming {
                Some((stamp, coming)) if DIRECTORY_STAMP.get(&*rows, &())? == Some(*stamp) => coming,
                _ => directory,
            };
            return Ok(Snapshot { rows, directory: directory.clone(), now: self.clock.now() });
        }
        let started = Instant::now();
        loop {
            match self.snapshot_of_cluster() {
                Err(error) if !wakeline_store::is_unreachable(&error) => return Err(error),
                Err(_) if started.elapsed() > limits::QUEUE_TIME => return Err(cut_off()),
                Err(_) => thread::sleep(PAUSE_WHILE_CUT_OFF),
                Ok(snapshot) => return Ok(snapshot),
            }
        }
    }

    /// Takes a snapshot that may include commits which this node has yet to hear of. It then includes their
    /// change records too, which bring the directory up to date.
    fn snapshot_of_cluster(&self) -> Result<Snapshot> {
        let Published { commit_id, directory, .. } = self.published.read().clone();
        let rows = self.store.snapshot()?;
        let directory = match commit_id.changes_since(&*rows)? {
            Some(changes) => changes
                .iter()
                .try_fold(directory, |directory, changes| directory.after(&changes.directory))?,
            None => Arc::new(Directory::load(&*rows)?),
        };
        Ok(Snapshot { rows, directory, now: self.clock.now() })
    }

    /// Tells readers and listeners of a commit, unless they have been told.
    pub(crate) fn publish(&self, changes: &ChangeRecord) -> Result<()> {
        let mut published = self.published.write();
        if published.commit_id == changes.previous {
            published.directory = published.directory.after(&changes.directory)?;
            published.commit_id = changes.commit_id;
            self.notices.announce(changes);
        }
        Ok(())
    }

    /// Publishes freshly loaded state in place of change records that were missed. The published commit moves
    /// backwards only if it is still `lost`.
    pub(crate) fn publish_afresh(&self, fresh: Published, next_due: Option<Time>, lost: CommitId) {
        let mut published = self.published.write();
        if published.commit_id == lost || published.commit_id.number < fresh.commit_id.number {
            *published = fresh;
            self.notices.announce_everything(next_due);
        }
    }
}

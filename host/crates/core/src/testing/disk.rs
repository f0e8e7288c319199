//! The embedded store, wrapped so that a test can make it fail and can count what each commit asks of it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::order::Order;
use wakeline_store::{
    EmbeddedStore, Health, KeyRange, PrefetchSet, Row, Rows, SoleWriteLock, Store, WriteLock, Writes,
};

#[derive(Default)]
pub(super) struct Disk {
    is_broken: AtomicBool,
    heaviest: Mutex<Load>,
}

/// The amount that the writer read and wrote.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    pub(crate) rows: usize,
    pub(crate) bytes: usize,
}

struct WatchedStore {
    store: EmbeddedStore,
    disk: Arc<Disk>,
    /// This is dropped after the store, which signals that the store has closed.
    _is_open: oneshot::Sender<()>,
}

struct CountedRows(Box<dyn Rows>, Arc<Mutex<Load>>);

impl Disk {
    pub(super) fn open(self: &Arc<Self>, folder: &Path, _is_open: oneshot::Sender<()>) -> Box<dyn Store> {
        Box::new(WatchedStore { store: EmbeddedStore::open(folder).unwrap(), disk: self.clone(), _is_open })
    }

    pub(super) fn set_broken(&self, is_broken: bool) {
        self.is_broken.store(is_broken, Ordering::SeqCst);
    }

    pub(super) fn take_heaviest(&self) -> Load {
        std::mem::take(&mut *self.heaviest.lock())
    }
}

impl Store for WatchedStore {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        self.store.snapshot()
    }

    fn health(&self) -> &Health {
        self.store.health()
    }

    fn begin(&self, prefetch: &PrefetchSet) -> Result<Box<dyn WriteLock>> {
        let (lock, disk, read) =
            (self.store.begin(prefetch)?, self.disk.clone(), Arc::<Mutex<Load>>::default());
        let rows = Box::new(CountedRows(self.snapshot()?, read.clone()));
        let commit = move |writes: &Writes| {
            if disk.is_broken.load(Ordering::SeqCst) {
                return Err(Error::new(Kind::Unavailable, "store_unavailable", "the disk is broken"));
            }
            let (read, written) = (*read.lock(), writes.tables().map(|(_, rows)| rows.len()).sum::<usize>());
            let mut heaviest = disk.heaviest.lock();
            heaviest.rows = heaviest.rows.max(read.rows + written);
            heaviest.bytes = heaviest.bytes.max(read.bytes + writes.bytes());
            lock.commit(writes)
        };
        Ok(Box::new(SoleWriteLock(rows, commit)))
    }
}

impl CountedRows {
    fn count<'a>(&self, values: impl IntoIterator<Item = &'a Bytes>) {
        let mut load = self.1.lock();
        for value in values {
            (load.rows, load.bytes) = (load.rows + 1, load.bytes + value.len());
        }
    }
}

impl Rows for CountedRows {
    fn get(&self, table: &str, key: &[u8]) -> Result<Option<Bytes>> {
        self.0.get(table, key).inspect(|value| self.count(value))
    }

    fn range(&self, table: &str, keys: KeyRange<'_>, order: Order, limit: usize) -> Result<Vec<Row>> {
        self.0
            .range(table, keys, order, limit)
            .inspect(|rows| self.count(rows.iter().map(|(_, value)| value)))
    }

    fn tables(&self) -> Result<Vec<String>> {
        self.0.tables()
    }
}

/// Counts the rows that a read takes from a snapshot.
pub(super) fn rows_read_by(snapshot: Box<dyn Rows>, read: impl FnOnce(&dyn Rows)) -> usize {
    let rows = CountedRows(snapshot, Arc::default());
    read(&rows);
    rows.1.lock().rows
}

//! The store in a folder: a redb tree, with a journal in front of it.
//!
//! A redb commit that allows a quick reopening syncs twice, and rewrites a path of pages in every table. So a
//! commit here is one record and one sync in the journal. Its writes are read from memory until a
//! *checkpoint* moves a few megabytes of them into the tree, on another thread.

mod heap;
mod inspection;
mod journal;
#[cfg(test)]
mod tests;
mod tree;

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{io, mem};

use parking_lot::{Mutex, RwLock};
use wakeline_base::error::{Error, Result};

use self::journal::{Journal, JournalGeneration};
use self::tree::Tree;
use crate::writes::Overlay;
use crate::{
    PrefetchSet, Rows, SoleWriteLock, Store, Table, Transaction, WriteLock, Writes, decode, encode,
    unavailable,
};

const TREE: &str = "store.redb";
const JOURNALS: [&str; 2] = ["journal.0", "journal.1"];
/// A store of up to this size has every page checked when it is opened.
const CHECKED_BYTES: u64 = 128 << 20;

/// The first generation of the journal that the tree does not hold. A store that was closed cleanly has none.
const CHECKPOINT: Table<(), JournalGeneration> = Table::new("_checkpoint");

/// A checkpoint starts once the current generation has this many bytes.
const CHECKPOINT_BYTES: u64 = 4 << 20;
/// How many checkpoints' worth of writes may gather before commits wait for the tree.
const BACKLOG: u64 = 4;

/// The store of a single server, kept in its data folder.
pub struct EmbeddedStore(Arc<OpenStore>);

/// The state that the store shares with its write locks. Dropping it closes the store.
struct OpenStore {
    layers: Arc<Layers>,
    writer: Mutex<JournalWriter>,
    checkpoint_bytes: u64,
    /// The lock on the folder. It is the last field, so that it is released after the files are closed.
    _lock: File,
}

/// The places that a read looks in, which the checkpoint's thread shares.
struct Layers {
    tree: Tree,
    memtables: RwLock<Memtables>,
}

/// The writes that are in the journal and may not be in the tree yet.
#[derive(Default)]
struct Memtables {
    /// The writes of the current generation.
    active: Writes,
    /// The writes of the previous generation, and the generation after them, until their checkpoint succeeds.
    frozen: Option<(Writes, JournalGeneration)>,
}

/// The state that a commit locks: the journal, and the thread of the latest checkpoint.
struct JournalWriter {
    journal: Journal,
    checkpoint: Option<JoinHandle<()>>,
}

impl JournalWriter {
    fn is_checkpointing(&self) -> bool {
        self.checkpoint.as_ref().is_some_and(|thread| !thread.is_finished())
    }
}

impl EmbeddedStore {
    /// Opens the store in a folder, or creates it there, and recovers any commits that a crash left in the
    /// journal. It refuses a store that is in use, damaged or of a newer format.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, CHECKPOINT_BYTES)
    }

    /// Checks every page of a store that is not in use, and changes nothing.
    pub fn verify(folder: &Path) -> Result<()> {
        lock(folder).and_then(|_lock| inspection::inspect(folder, u64::MAX))
    }

    fn open_with(folder: &Path, checkpoint_bytes: u64) -> Result<Self> {
        let _lock = lock(folder)?;
        inspection::inspect(folder, CHECKED_BYTES)?;
        let tree = Tree::at(&folder.join(TREE));
        super::check_format(&tree)?;

        let mut journal = Journal::open(folder).map_err(unavailable)?;
        let mut recovered = Writes::default();
        if let Some(generation) = CHECKPOINT.get(&*tree.snapshot()?, &())? {
            for record in journal::recover(folder, generation).map_err(unavailable)? {
                recovered.absorb(&decode(&record)?);
            }
        }
        let start = JournalGeneration::fresh();
        checkpoint(&tree, &recovered, Some(start))?;
        journal.start_generation(start, checkpoint_bytes * BACKLOG).map_err(unavailable)?;

        let layers = Arc::new(Layers { tree, memtables: RwLock::default() });
        let writer = Mutex::new(JournalWriter { journal, checkpoint: None });
        Ok(Self(Arc::new(OpenStore { layers, writer, checkpoint_bytes, _lock })))
    }
}

impl OpenStore {
    /// Freezes the active writes and checkpoints them on a thread, unless a checkpoint is still running. If
    /// the last one failed, it is tried again instead.
    fn start_checkpoint(&self, writer: &mut JournalWriter) -> io::Result<()> {
        if writer.is_checkpointing() {
            return Ok(());
        }
        if self.layers.memtables.read().frozen.is_none() {
            let generation = writer.journal.next_generation();
            writer.journal.start_generation(generation, self.checkpoint_bytes * BACKLOG)?;
            let mut memtables = self.layers.memtables.write();
            memtables.frozen = Some((mem::take(&mut memtables.active), generation));
        }
        let layers = self.layers.clone();
        let run = move || {
            _ = layers.checkpoint_frozen().inspect_err(|error| tracing::error!(%error, "a checkpoint failed"))
        };
        writer.checkpoint = Some(thread::Builder::new().name("checkpoint".into()).spawn(run)?);
        Ok(())
    }

    /// Returns once the frozen writes are in the tree.
    fn finish_checkpoint(&self, writer: &mut JournalWriter) -> Result<()> {
        if let Some(thread) = writer.checkpoint.take() {
            // If the thread failed, the second attempt below returns the error.
            _ = thread.join();
        }
        self.layers.checkpoint_frozen()
    }
}

impl Layers {
    fn checkpoint_frozen(&self) -> Result<()> {
        let Some((writes, generation)) = self.memtables.read().frozen.clone() else { return Ok(()) };
        checkpoint(&self.tree, &writes, Some(generation))?;
        self.memtables.write().frozen = None;
        Ok(())
    }
}

/// Commits writes to the tree, along with the generation at which recovery should then start.
fn checkpoint(tree: &Tree, writes: &Writes, next: Option<JournalGeneration>) -> Result<()> {
    let mut transaction = Transaction::resume(tree, writes.clone())?;
    match next {
        Some(generation) => CHECKPOINT.put(&mut transaction, &(), &generation),
        None => CHECKPOINT.delete(&mut transaction, &()),
    }
    transaction.commit()
}

impl Store for EmbeddedStore {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        // No generation can end while this lock is held, so the tree holds nothing newer than these.
        let memtables = self.0.layers.memtables.read();
        let frozen = memtables.frozen.as_ref().map(|(writes, _)| writes.clone()).unwrap_or_default();
        let below = Overlay { writes: frozen, below: self.0.layers.tree.read()? };
        Ok(Box::new(Overlay { writes: memtables.active.clone(), below }))
    }

    fn begin(&self, _: &PrefetchSet) -> Result<Box<dyn WriteLock>> {
        let store = self.0.clone();
        Ok(Box::new(SoleWriteLock(self.snapshot()?, move |writes: &Writes| store.commit(writes))))
    }

    /// It is congested once the next checkpoint is due while the last is still being written. One that has failed
    /// does not count, or heavy commands would wait for good instead of hearing of the failure.
    fn is_congested(&self) -> bool {
        match self.0.writer.try_lock() {
            Some(writer) => {
                writer.is_checkpointing() && writer.journal.generation_bytes() >= self.0.checkpoint_bytes
            }
            None => self.0.layers.memtables.read().frozen.is_some(),
        }
    }
}

impl OpenStore {
    fn commit(&self, writes: &Writes) -> Result<()> {
        let mut writer = self.writer.lock();
        if writer.journal.generation_bytes() >= self.checkpoint_bytes * BACKLOG {
            self.finish_checkpoint(&mut writer)?;
        }
        writer.journal.append(&encode(writes)).map_err(unavailable)?;
        self.layers.memtables.write().active.absorb(writes);

        // A generation ends only after a successful append, so no failed record lies between generations.
        if writer.journal.generation_bytes() >= self.checkpoint_bytes
            && let Err(error) = self.start_checkpoint(&mut writer)
        {
            tracing::error!(%error, "a checkpoint could not start");
        }
        Ok(())
    }
}

/// Moves all writes into the tree, so that a closed store is complete without its journal.
impl Drop for OpenStore {
    fn drop(&mut self) {
        let finished = self.finish_checkpoint(&mut self.writer.lock());
        let Layers { tree, memtables } = &*self.layers;
        if let Err(error) = finished.and_then(|()| checkpoint(tree, &memtables.read().active, None)) {
            tracing::error!(%error, "the journal was left for the next start to read");
        }
    }
}

fn lock(folder: &Path) -> Result<File> {
    let lock = File::open(folder).map_err(unavailable)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Error::conflict("store_in_use", format!("another server is using {}", folder.display())))
        }
        locked => locked.map(|()| lock).map_err(unavailable),
    }
}

fn open_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

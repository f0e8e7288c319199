//! The store in a folder: a redb tree, with a journal in front of it.
//!
//! A commit of redb's that can be reopened quickly syncs twice, and rewrites a path of pages in
//! every table. So a commit here is one record and one sync in the journal. Its writes are read
//! from memory until a *checkpoint* moves a few megabytes of them into the tree, on another thread.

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
use std::thread::{
    JoinHandle, {self},
};
use std::{io, mem};

use parking_lot::{Mutex, RwLock};
use wakeline_base::error::{Error, Result};

use self::journal::{Journal, Mark};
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

/// Where the journal goes on from what the tree holds. A store that was closed has none.
const CHECKPOINT: Table<(), Mark> = Table::new("_checkpoint");

const CHECKPOINT_BYTES: u64 = 4 << 20;
/// How many checkpoints' worth may gather before commits wait for the tree.
const BACKLOG: u64 = 4;

pub struct EmbeddedStore(Arc<Folder>);

struct Folder {
    layers: Arc<Layers>,
    writer: Mutex<Writer>,
    checkpoint_bytes: u64,
    /// Dropped last.
    _lock: File,
}

struct Layers {
    tree: Tree,
    recent: RwLock<Recent>,
}

/// What is in the journal, and may not be in the tree.
#[derive(Default)]
struct Recent {
    this_turn: Writes,
    /// With the mark that follows them, until their checkpoint has succeeded.
    last_turn: Option<(Writes, Mark)>,
}

struct Writer {
    journal: Journal,
    checkpoint: Option<JoinHandle<()>>,
}

impl EmbeddedStore {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, CHECKPOINT_BYTES)
    }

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
        if let Some(mark) = CHECKPOINT.get(&*tree.snapshot()?, &())? {
            for record in journal::recover(folder, mark).map_err(unavailable)? {
                recovered.absorb(&decode(&record)?);
            }
        }
        let start = Mark::fresh();
        checkpoint(&tree, &recovered, Some(start))?;
        journal.start_turn(start, checkpoint_bytes * BACKLOG).map_err(unavailable)?;

        let layers = Arc::new(Layers { tree, recent: RwLock::default() });
        let writer = Mutex::new(Writer { journal, checkpoint: None });
        Ok(Self(Arc::new(Folder { layers, writer, checkpoint_bytes, _lock })))
    }
}

impl Folder {
    /// Hands this turn's writes to a thread, unless the last turn's are still on their way.
    fn start_checkpoint(&self, writer: &mut Writer) -> io::Result<()> {
        if writer.checkpoint.as_ref().is_some_and(|thread| !thread.is_finished()) {
            return Ok(());
        }
        if self.layers.recent.read().last_turn.is_none() {
            let mark = writer.journal.next_turn();
            writer.journal.start_turn(mark, self.checkpoint_bytes * BACKLOG)?;
            let mut recent = self.layers.recent.write();
            recent.last_turn = Some((mem::take(&mut recent.this_turn), mark));
        }
        let layers = self.layers.clone();
        let settle = move || {
            _ = layers.settle_last_turn().inspect_err(|error| tracing::error!(%error, "a checkpoint failed"))
        };
        writer.checkpoint = Some(thread::Builder::new().name("checkpoint".into()).spawn(settle)?);
        Ok(())
    }

    /// Returns once the last turn is in the tree.
    fn finish_checkpoint(&self, writer: &mut Writer) -> Result<()> {
        if let Some(thread) = writer.checkpoint.take() {
            // If it failed, the second try below says why.
            _ = thread.join();
        }
        self.layers.settle_last_turn()
    }
}

impl Layers {
    fn settle_last_turn(&self) -> Result<()> {
        let Some((writes, mark)) = self.recent.read().last_turn.clone() else { return Ok(()) };
        checkpoint(&self.tree, &writes, Some(mark))?;
        self.recent.write().last_turn = None;
        Ok(())
    }
}

fn checkpoint(tree: &Tree, writes: &Writes, next: Option<Mark>) -> Result<()> {
    let mut transaction = Transaction::resume(tree, writes.clone())?;
    match next {
        Some(mark) => CHECKPOINT.put(&mut transaction, &(), &mark),
        None => CHECKPOINT.delete(&mut transaction, &()),
    }
    transaction.commit()
}

impl Store for EmbeddedStore {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        // While this is held no turn can end, so the tree holds nothing newer than these.
        let recent = self.0.layers.recent.read();
        let last_turn = recent.last_turn.as_ref().map(|(writes, _)| writes.clone()).unwrap_or_default();
        let below = Overlay { writes: last_turn, below: self.0.layers.tree.read()? };
        Ok(Box::new(Overlay { writes: recent.this_turn.clone(), below }))
    }

    fn begin(&self, _: &PrefetchSet) -> Result<Box<dyn WriteLock>> {
        let folder = self.0.clone();
        Ok(Box::new(SoleWriteLock(self.snapshot()?, move |writes: &Writes| folder.commit(writes))))
    }
}

impl Folder {
    fn commit(&self, writes: &Writes) -> Result<()> {
        let mut writer = self.writer.lock();
        if writer.journal.bytes_this_turn() >= self.checkpoint_bytes * BACKLOG {
            self.finish_checkpoint(&mut writer)?;
        }
        writer.journal.append(&encode(writes)).map_err(unavailable)?;
        self.layers.recent.write().this_turn.absorb(writes);

        // Only after a success, so that no failed record is left between one turn and the next.
        if writer.journal.bytes_this_turn() >= self.checkpoint_bytes
            && let Err(error) = self.start_checkpoint(&mut writer)
        {
            tracing::error!(%error, "a checkpoint could not start");
        }
        Ok(())
    }
}

/// Leaves the tree whole by itself.
impl Drop for Folder {
    fn drop(&mut self) {
        let settled = self.finish_checkpoint(&mut self.writer.lock());
        let Layers { tree, recent } = &*self.layers;
        if let Err(error) = settled.and_then(|()| checkpoint(tree, &recent.read().this_turn, None)) {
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

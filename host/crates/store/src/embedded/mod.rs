//! The store in a folder: segments that hold every record once, and an index of their places.
//!
//! A commit is one append to the newest segment, and one sync. Its rows are read from memory until a
//! *checkpoint* puts a few megabytes of them into the index, on another thread. `docs/store.md` has the whole design.

mod checkpoint;
mod files;
mod format_1;
mod index;
mod journal;
mod layers;
mod pages;
mod reclaim;
mod record;
mod salvage;
mod segments;
mod snapshot;
mod staging;
#[cfg(test)]
mod tests;
mod untouched;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use wakeline_base::error::{Error, Result};

use self::index::Index;
use self::journal::{Position, Tail};
use self::layers::Layers;
use self::reclaim::Reclaimer;
pub use self::salvage::Findings;
use self::segments::Segments;
use self::snapshot::CheckpointRows;
use crate::{Health, PrefetchSet, Rows, SoleWriteLock, Store, WriteLock, Writes, format, unavailable};

/// What is deleted leaves the disk in the next pass, or in the one after if it was being read.
const BETWEEN_RECLAIMS: Duration = Duration::from_secs(10);
const REMEDY: &str = "`wakeline verify --salvage` can copy all that is readable into a new store";

#[derive(Clone, Copy)]
struct Sizes {
    /// A checkpoint starts once this much has been committed since the last.
    checkpoint_bytes: usize,
    /// A segment takes no more commits once it has this much.
    segment_bytes: u32,
}

impl Sizes {
    const USUAL: Self = Self { checkpoint_bytes: 4 << 20, segment_bytes: 16 << 20 };
}

/// What a folder holds.
#[derive(PartialEq)]
enum Contents {
    Nothing,
    Format1,
    Segments,
}

/// The store of a single server, kept in its data folder.
pub struct EmbeddedStore(Arc<OpenStore>);

/// The state that the store shares with its write locks. Dropping it closes the store.
struct OpenStore {
    workers: Vec<Worker>,
    layers: Arc<Layers>,
    /// The lock on the folder. It is the last field, so that it is released after the files are closed.
    _lock: File,
}

/// A thread that works until its channel is closed.
struct Worker {
    wake: SyncSender<()>,
    thread: JoinHandle<()>,
}

impl EmbeddedStore {
    /// Opens the store in a folder, or creates it there. It recovers any commits that a crash left out of the
    /// index, and converts a store of format 1. It refuses one that is in use or of a newer format, or that
    /// cannot be opened for its damage.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_with(folder, Sizes::USUAL)
    }

    /// Reads all of a store that is not in use, and changes nothing. `progress` is told of each number of bytes.
    pub fn verify(folder: &Path, progress: &mut dyn FnMut(usize)) -> Result<Findings> {
        let _lock = lock_existing(folder)?;
        match contents(folder) {
            Contents::Format1 => format_1::verify(folder).map(|()| Findings::default()),
            _ => salvage::read_all(folder, progress, |_, _, _| Ok(())),
        }
    }

    /// Like [`Self::verify`], and copies all that is readable into a folder that has no store.
    pub fn salvage(folder: &Path, into: &Path, progress: &mut dyn FnMut(usize)) -> Result<Findings> {
        let _lock = lock_existing(folder)?;
        if contents(folder) == Contents::Format1 {
            return Err(Error::conflict(
                "old_format",
                "a store of format 1 cannot be salvaged; restore a back-up",
            ));
        }
        if contents(into) != Contents::Nothing {
            return Err(Error::conflict(
                "store_not_empty",
                format!("{} has a store already", into.display()),
            ));
        }
        let (_new_lock, mut findings) = (files::lock(into)?, Findings::default());
        staging::clear(into).map_err(unavailable)?;
        staging::build(into, |loader| {
            findings =
                salvage::read_all(folder, progress, |table, key, value| loader.write(table, key, value))?;
            Ok(())
        })?;
        Ok(findings)
    }

    fn open_with(folder: &Path, sizes: Sizes) -> Result<Self> {
        let lock = files::lock(folder)?;
        staging::clear(folder).map_err(unavailable)?;
        match contents(folder) {
            Contents::Nothing => staging::create(folder)?,
            Contents::Format1 => format_1::convert(folder)?,
            Contents::Segments => {}
        }
        let store = Self::open_existing(folder, lock, sizes)?;
        format::check_format(&store)?;
        store.0.layers.checkpoint()?;
        format_1::remove_journals(folder).map_err(unavailable)?;
        Ok(store)
    }

    fn open_existing(folder: &Path, _lock: File, sizes: Sizes) -> Result<Self> {
        let segments = Arc::new(Segments::at(folder));
        let end = inspect(folder, &segments)?;
        let layers = Layers::recover(Index::at(folder), segments, end, sizes);
        let layers = Arc::new(layers.map_err(|cause| files::refusal(folder, REMEDY, cause))?);
        let checkpointer = Worker::start("checkpoints", &layers, checkpoint_when_due)?;
        let reclaimer = Worker::start("reclaimer", &layers, reclaim_at_intervals)?;
        Ok(Self(Arc::new(OpenStore { workers: vec![checkpointer, reclaimer], layers, _lock })))
    }
}

fn lock_existing(folder: &Path) -> Result<File> {
    if contents(folder) == Contents::Nothing {
        return Err(Error::invalid(format!("there is no store in {}", folder.display())));
    }
    files::lock(folder)
}

fn contents(folder: &Path) -> Contents {
    let has = |name| folder.join(name).exists() && !staging::half_installed(folder).contains(&name);
    if has(files::SEGMENTS) || has(files::INDEX_SUMS) {
        Contents::Segments
    } else if format_1::has_traces_in(folder) {
        Contents::Format1
    } else {
        Contents::Nothing
    }
}

/// Finds the end of the journal, and refuses a store that is too new or cannot be opened. It writes nothing.
fn inspect(folder: &Path, segments: &Arc<Segments>) -> Result<Position> {
    let refusal = |cause: io::Error| files::refusal(folder, REMEDY, cause);
    let untouched = Index::untouched(folder).map_err(refusal)?;
    let index = untouched.read().map_err(refusal)?;
    let start = index.position().map_err(refusal)?;
    let rows =
        CheckpointRows { index, segments: segments.clone(), health: Arc::default(), _pin: Arc::default() };
    format::stored_version(&rows)?;
    Tail::read(segments, start, None).and_then(|tail| Ok(tail.rows()?.1)).map_err(refusal)
}

impl Store for EmbeddedStore {
    fn snapshot(&self) -> Result<Box<dyn Rows>> {
        self.0.layers.snapshot()
    }

    fn begin(&self, _: &PrefetchSet) -> Result<Box<dyn WriteLock>> {
        let store = self.0.clone();
        Ok(Box::new(SoleWriteLock(self.snapshot()?, move |writes: &Writes| store.commit(writes))))
    }

    fn health(&self) -> &Health {
        &self.0.layers.health
    }

    /// It is congested once the next checkpoint is due while the last is still being written. One that has failed
    /// does not count, or heavy commands would wait for good instead of hearing of the failure.
    fn is_congested(&self) -> bool {
        self.0.layers.indexing.is_locked() && self.0.layers.is_checkpoint_due()
    }
}

impl OpenStore {
    fn commit(&self, writes: &Writes) -> Result<()> {
        self.layers.commit(writes)?;
        if self.layers.is_checkpoint_due() {
            self.workers.iter().for_each(|worker| _ = worker.wake.try_send(()));
        }
        Ok(())
    }
}

/// Leaves nothing for the next start to recover, and nothing on the disk that was deleted.
impl Drop for OpenStore {
    fn drop(&mut self) {
        self.workers.drain(..).for_each(Worker::stop);
        let tidy = || self.layers.journal.lock().trim().and_then(|()| reclaim::erase(&self.layers));
        if let Err(error) = self.layers.checkpoint().and_then(|()| tidy().map_err(unavailable)) {
            tracing::error!(%error, "the store could not be tidied, which is left to the next start");
        }
    }
}

impl Worker {
    fn start(name: &str, layers: &Arc<Layers>, work: fn(&Layers, Receiver<()>)) -> Result<Self> {
        let (layers, (wake, wakes)) = (layers.clone(), mpsc::sync_channel(1));
        let thread = thread::Builder::new().name(name.into()).spawn(move || work(&layers, wakes));
        Ok(Self { wake, thread: thread.map_err(unavailable)? })
    }

    fn stop(self) {
        drop(self.wake);
        _ = self.thread.join();
    }
}

fn checkpoint_when_due(layers: &Layers, wakes: Receiver<()>) {
    for () in wakes {
        if let Err(error) = layers.checkpoint_if_due() {
            tracing::error!(%error, "a checkpoint failed");
        }
    }
}

fn reclaim_at_intervals(layers: &Layers, wakes: Receiver<()>) {
    let (mut reclaimer, mut passed_at) = (Reclaimer::default(), Instant::now());
    while wakes.recv_timeout(BETWEEN_RECLAIMS.saturating_sub(passed_at.elapsed()))
        != Err(RecvTimeoutError::Disconnected)
    {
        let outcome = if passed_at.elapsed() < BETWEEN_RECLAIMS {
            reclaimer.keep_up(layers)
        } else {
            passed_at = Instant::now();
            reclaimer.pass(layers)
        };
        if let Err(error) = outcome {
            tracing::error!(%error, "what was deleted could not be taken off the disk");
        }
    }
}

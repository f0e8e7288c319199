//! The layers of an open store, and how commits pass down through them.

use std::sync::{Arc, Weak};
use std::{io, mem};

use parking_lot::{Mutex, RwLock};
use wakeline_base::error::Result;

use super::files::is_damage;
use super::index::Index;
use super::journal::{Journal, Position};
use super::record::Address;
use super::segments::Segments;
use super::snapshot::{self, CheckpointRows};
use super::{Sizes, checkpoint};
use crate::writes::Overlay;
use crate::{Health, Rows, Writes, unavailable};

/// How many checkpoints' worth of writes may gather before commits wait for the index.
const BACKLOG: usize = 4;

/// Its locks are taken in the order of their fields.
pub(super) struct Layers {
    /// Whoever writes to the index, or needs it to stand still, holds this.
    pub(super) indexing: Mutex<()>,
    pub(super) journal: Mutex<Journal>,
    memtables: RwLock<Memtables>,
    pub(super) index: Index,
    pub(super) segments: Arc<Segments>,
    pub(super) health: Arc<Health>,
    checkpoint_bytes: usize,
}

/// The writes that are in the journal and may not be in the index yet.
#[derive(Default)]
struct Memtables {
    active: Writes,
    active_bytes: usize,
    /// The writes before those, and where they end, until their checkpoint succeeds.
    frozen: Option<(Writes, Position)>,
    /// The last checkpoint, of which each snapshot holds a clone.
    pin: Arc<Address>,
    earlier_pins: Vec<Weak<Address>>,
}

impl Layers {
    /// Puts into the index any commits that a crash left out of it.
    pub(super) fn recover(
        index: Index,
        segments: Arc<Segments>,
        end: Position,
        sizes: Sizes,
    ) -> io::Result<Self> {
        let journal = Journal::resume(segments.clone(), end, sizes.segment_bytes)?;
        checkpoint::run(&index, &segments, Some(end))?;
        Ok(Self {
            indexing: Mutex::default(),
            journal: journal.into(),
            memtables: Memtables { pin: end.at.into(), ..Memtables::default() }.into(),
            index,
            segments,
            health: Arc::default(),
            checkpoint_bytes: sizes.checkpoint_bytes,
        })
    }

    pub(super) fn snapshot(&self) -> Result<Box<dyn Rows>> {
        // Nothing can be frozen while this lock is held, so the index holds nothing newer than these.
        let Memtables { active, frozen, pin, .. } = &*self.memtables.read();
        let index = self
            .index
            .read()
            .map_err(|cause| snapshot::report(&self.health, "in the index".into(), cause))?;
        let (segments, health) = (self.segments.clone(), self.health.clone());
        let below = CheckpointRows { index, segments, health, _pin: pin.clone() };
        let frozen = frozen.as_ref().map(|(writes, _)| writes.clone()).unwrap_or_default();
        Ok(Box::new(Overlay { writes: active.clone(), below: Overlay { writes: frozen, below } }))
    }

    pub(super) fn commit(&self, writes: &Writes) -> Result<()> {
        if self.memtables.read().active_bytes >= self.checkpoint_bytes * BACKLOG {
            self.checkpoint_if_due()?;
        }
        self.append(&mut self.journal.lock(), writes)
    }

    pub(super) fn append(&self, journal: &mut Journal, writes: &Writes) -> Result<()> {
        self.health.check_not_halted()?;
        let bytes = journal.append(writes).map_err(unavailable)?;
        let mut memtables = self.memtables.write();
        memtables.active.absorb(writes);
        memtables.active_bytes += bytes;
        Ok(())
    }

    /// Whether a row has been put or deleted since the last checkpoint.
    pub(super) fn has_changed(&self, table: &str, key: &[u8]) -> bool {
        let Memtables { active, frozen, .. } = &*self.memtables.read();
        active.has(table, key) || frozen.as_ref().is_some_and(|(writes, _)| writes.has(table, key))
    }

    pub(super) fn is_checkpoint_due(&self) -> bool {
        self.memtables.read().active_bytes >= self.checkpoint_bytes
    }

    pub(super) fn checkpoint_if_due(&self) -> Result<()> {
        let _indexing = self.indexing.lock();
        self.checkpoint_frozen()?;
        if self.is_checkpoint_due() { self.checkpoint_active() } else { Ok(()) }
    }

    /// Returns once the index has every commit that was made before the call.
    pub(super) fn checkpoint(&self) -> Result<()> {
        let _indexing = self.indexing.lock();
        self.checkpoint_frozen()?;
        self.checkpoint_active()
    }

    fn checkpoint_active(&self) -> Result<()> {
        {
            let (journal, mut memtables) = (self.journal.lock(), self.memtables.write());
            if mem::take(&mut memtables.active_bytes) > 0 {
                memtables.frozen = Some((mem::take(&mut memtables.active), journal.end()));
            }
        }
        self.checkpoint_frozen()
    }

    fn checkpoint_frozen(&self) -> Result<()> {
        let Some((_writes, end)) = self.memtables.read().frozen.clone() else { return Ok(()) };
        self.health.check_not_halted()?;
        if let Err(cause) = checkpoint::run(&self.index, &self.segments, Some(end)) {
            if is_damage(&cause) {
                // What was committed can be salvaged. More of it would only wait in memory, without end.
                self.health.halt(self.health.found_damage("that a checkpoint needs".into(), &cause));
            }
            return Err(unavailable(cause));
        }
        // The clone above outlasts this lock, so that no commit waits while the writes are freed.
        let mut memtables = self.memtables.write();
        let earlier = Arc::downgrade(&mem::replace(&mut memtables.pin, end.at.into()));
        memtables.earlier_pins.push(earlier);
        memtables.earlier_pins.retain(|pin| pin.strong_count() > 0);
        memtables.frozen = None;
        Ok(())
    }

    /// The earliest checkpoint that any snapshot reads.
    pub(super) fn oldest_pin(&self) -> Address {
        let Memtables { pin, earlier_pins, .. } = &*self.memtables.read();
        earlier_pins.iter().find_map(Weak::upgrade).map_or(**pin, |pin| *pin)
    }
}

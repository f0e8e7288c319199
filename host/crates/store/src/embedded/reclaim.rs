//! Takes what has been deleted or replaced off the disk.
//!
//! Such a record is overwritten with zeros, or goes with its segment if nothing else is left there. A segment
//! that has little left has that written again at the end of the journal first.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{io, mem};

use bytes::Bytes;
use wakeline_base::error::{Error, Result};

use super::checkpoint::{self, Usage};
use super::files::is_damage;
use super::layers::Layers;
use super::record::{self, Address, Kind, Record};
use super::{segments, snapshot};
use crate::{Writes, or_default_if_damaged, record_name, unavailable};

/// A segment is compacted once less than one part in this many is live. That bounds the room that is wasted,
/// and each byte that is written again frees at least two.
const SPARSE_SHARE: u32 = 3;
/// A pass starts on no more segments after this long, so that compaction never holds up erasure.
const COMPACTION_TIME: Duration = Duration::from_secs(5);
/// A commit may wait for one of these steps.
const BYTES_PER_STEP: u32 = 128 << 10;

#[derive(Default)]
pub(super) struct Reclaimer {
    /// The end of the journal when there was last nothing to do.
    settled_at: Option<Address>,
    /// The segments that have been compacted. One that is still in use after that has a damaged record.
    compacted: BTreeSet<u32>,
    /// The segment that snapshots had reached when it last kept up.
    kept_up_to: u32,
}

impl Reclaimer {
    /// Erases all that no snapshot can read, and compacts for a while.
    pub(super) fn pass(&mut self, layers: &Layers) -> Result<()> {
        let end = layers.journal.lock().end().at;
        if self.settled_at == Some(end) || layers.health.check_not_halted().is_err() {
            return Ok(());
        }
        // Erasing is what frees room on a full disk, so it does not depend on the rest.
        let compacted = layers.checkpoint().and_then(|()| self.compact(layers));
        let erased_to = erase(layers).map_err(|cause| failure(layers, cause))?;
        self.settled_at = Some(erased_to);
        compacted.inspect_err(|_| self.settled_at = None)
    }

    /// Deals with each segment as it fills, so that garbage cannot pile up however fast it comes.
    pub(super) fn keep_up(&mut self, layers: &Layers) -> Result<()> {
        let reached = layers.oldest_pin().segment;
        if mem::replace(&mut self.kept_up_to, reached) < reached || !self.compacted.is_empty() {
            erase(layers).map_err(|cause| failure(layers, cause))?;
            self.compact(layers)?;
        }
        Ok(())
    }

    fn compact(&mut self, layers: &Layers) -> Result<()> {
        let mut usages = layers
            .index
            .read()
            .and_then(|index| checkpoint::usages(&index))
            .map_err(|cause| failure(layers, cause))?;
        self.compacted.retain(|segment| usages.contains_key(segment));
        // The newest segment is still being written.
        usages.pop_last();
        usages.retain(|segment, Usage { live_bytes, bytes, .. }| {
            (1..*bytes / SPARSE_SHARE).contains(live_bytes) && !self.compacted.contains(segment)
        });
        let started = Instant::now();
        for segment in usages.into_keys().take_while(|_| started.elapsed() < COMPACTION_TIME) {
            move_live_records(layers, segment)?;
            self.compacted.insert(segment);
        }
        Ok(())
    }
}

fn failure(layers: &Layers, cause: io::Error) -> Error {
    if is_damage(&cause) {
        layers.health.found_damage("that lists what to erase".into(), cause)
    } else {
        unavailable(cause)
    }
}

/// Reports a read that failed. What is damaged stays where it is, and holds up nothing else.
fn unless_damaged<T>(
    layers: &Layers,
    read: io::Result<T>,
    name: impl FnOnce() -> String,
) -> Result<Option<T>> {
    read.map(Some)
        .map_err(|cause| snapshot::report(&layers.health, name(), cause))
        .or_else(or_default_if_damaged)
}

fn move_live_records(layers: &Layers, segment: u32) -> Result<()> {
    let Some(bytes) =
        unless_damaged(layers, layers.segments.read(Address { segment, offset: 0 }, None), || {
            segments::name(segment)
        })?
    else {
        return Ok(());
    };
    let puts =
        Vec::from_iter(record::scan(segment, &bytes).flatten().filter(|record| record.kind == Kind::Put));
    let step_of = |record: &Record| record.place.at.offset / BYTES_PER_STEP;
    for step in puts.chunk_by(|a, b| step_of(a) == step_of(b)) {
        layers.checkpoint_if_due()?;
        let _indexing = layers.indexing.lock();
        let (index, mut live) = (layers.index.read().map_err(unavailable)?, Vec::new());
        for record in step {
            let entry = unless_damaged(layers, index.get(record.table, record.key), || {
                record_name(record.table, record.key)
            })?;
            live.extend(entry.flatten().filter(|entry| entry.place == record.place).map(|_| record));
        }
        // With both locks held, no later value of a row can be overwritten by this one.
        let (mut journal, mut writes) = (layers.journal.lock(), Writes::default());
        for Record { table, key, value, .. } in
            live.into_iter().filter(|it| !layers.has_changed(it.table, it.key))
        {
            let (key, value) = (Bytes::copy_from_slice(key), Bytes::copy_from_slice(value));
            writes.table_mut(table.to_string()).insert(key, Some(value));
        }
        if !writes.is_empty() {
            layers.append(&mut journal, &writes)?;
        }
    }
    Ok(())
}

/// Erases the records that no snapshot can read, and returns the checkpoint up to which none is left.
pub(super) fn erase(layers: &Layers) -> io::Result<Address> {
    let until = layers.oldest_pin();
    let (mut garbage, usages) = {
        let index = layers.index.read()?;
        (checkpoint::garbage(&index, until)?, checkpoint::usages(&index)?)
    };
    let is_empty = |(segment, usage): &(u32, Usage)| {
        usage.live_bytes == 0 && usage.changed_by <= until && *segment < until.segment
    };
    let empty = Vec::from_iter(usages.into_iter().filter(is_empty).map(|(segment, _)| segment));
    if garbage.is_empty() && empty.is_empty() {
        return Ok(until);
    }

    // A deletion's record goes after what it deleted, or a salvage would bring that back.
    garbage.retain(|segment, _| empty.binary_search(segment).is_err());
    garbage.into_iter().try_for_each(|(segment, parts)| layers.segments.erase(segment, parts))?;
    layers.segments.remove(&empty)?;
    let _indexing = layers.indexing.lock();
    checkpoint::forget(&layers.index, until, &empty).map(|()| until)
}

//! Moves commits into the index, and keeps account of the records that they replace.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use redb::{ReadableTable, TableDefinition, WriteTransaction};

use super::index::{self, Entry, Index, IndexSnapshot};
use super::journal::{Position, Tail};
use super::record::{Address, Kind, Place, Record};
use super::segments::Segments;

/// Holds the fields of each segment's [`Usage`].
const USAGE: TableDefinition<u32, (u32, u32, u64)> = TableDefinition::new("#usage");
/// Holds the offsets of the records that each checkpoint replaced in each segment, until they have been erased.
const GARBAGE: TableDefinition<(u64, u32), Vec<(u32, u32)>> = TableDefinition::new("#garbage");

/// How much of a segment the index still refers to.
pub(super) struct Usage {
    pub(super) live_bytes: u32,
    pub(super) bytes: u32,
    /// The last checkpoint that added a record to the segment or replaced one in it.
    pub(super) changed_by: Address,
}

/// What one checkpoint does to one segment.
#[derive(Default)]
struct Change {
    added_bytes: u32,
    end: u32,
    garbage: Vec<(u32, u32)>,
}

/// Brings the index up to a commit, or else to the last that is whole, and returns where that ends.
///
/// It starts from where the index says that it is, so an attempt that failed late is never applied twice.
pub(super) fn run(index: &Index, segments: &Segments, until: Option<Position>) -> io::Result<Position> {
    let start = index.read()?.position()?;
    let tail = Tail::read(segments, start, until)?;
    let (rows, end) = tail.rows()?;
    if end != start {
        index.write(|transaction| {
            account_for(transaction, apply(transaction, &rows)?, end.at)?;
            index::set_position(transaction, end)
        })?;
    }
    Ok(end)
}

fn apply(transaction: &WriteTransaction, rows: &[Record]) -> Result<BTreeMap<u32, Change>, redb::Error> {
    let (mut tables, mut changes) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Change>::new());
    for row @ Record { place, .. } in rows {
        tables.entry(row.table).or_default().push(row);
        let change = changes.entry(place.at.segment).or_default();
        change.added_bytes += if row.kind == Kind::Put { place.bytes } else { 0 };
        change.end = place.offsets().end;
    }

    let mut discard = |place: Place| {
        let Range { start, end } = place.offsets();
        changes.entry(place.at.segment).or_default().garbage.push((start, end));
    };
    let mut entry = Vec::new();
    for (name, mut rows) in tables {
        let mut table = transaction.open_table(index::definition(name))?;
        // The sort is stable, so the last of a key's records is its latest.
        rows.sort_by_key(|row| row.key);
        for (latest, earlier) in rows.chunk_by(|a, b| a.key == b.key).filter_map(<[_]>::split_last) {
            earlier.iter().filter(|row| row.kind == Kind::Put).for_each(|row| discard(row.place));
            let replaced = if latest.kind == Kind::Put {
                Entry::encode(latest, &mut entry);
                table.insert(latest.key, &entry[..])?
            } else {
                table.remove(latest.key)?
            };
            if let Some(replaced) = replaced {
                discard(Entry::decode(replaced.value())?.place);
            }
        }
    }
    Ok(changes)
}

fn account_for(
    transaction: &WriteTransaction,
    changes: BTreeMap<u32, Change>,
    checkpoint: Address,
) -> Result<(), redb::Error> {
    let (mut usages, mut all_garbage) = (transaction.open_table(USAGE)?, transaction.open_table(GARBAGE)?);
    for (segment, Change { added_bytes, end, garbage }) in changes {
        let (live_bytes, bytes, _) = usages.get(segment)?.map(|usage| usage.value()).unwrap_or_default();
        let dead_bytes: u32 = garbage.iter().map(|(start, end)| end - start).sum();
        let live_bytes = (live_bytes + added_bytes).checked_sub(dead_bytes);
        let live_bytes =
            live_bytes.ok_or_else(|| redb::Error::Corrupted("a record was replaced twice".into()))?;
        usages.insert(segment, (live_bytes, bytes.max(end), checkpoint.to_bits()))?;
        if !garbage.is_empty() {
            all_garbage.insert((checkpoint.to_bits(), segment), garbage)?;
        }
    }
    Ok(())
}

pub(super) fn usages(index: &IndexSnapshot) -> io::Result<BTreeMap<u32, Usage>> {
    index.read(|transaction| {
        let Some(usages) = index::if_it_exists(transaction.open_table(USAGE))? else {
            return Ok(BTreeMap::new());
        };
        let usages = usages.iter()?.map(|row| {
            let (segment, usage) = row?;
            let (live_bytes, bytes, changed_by) = usage.value();
            Ok((segment.value(), Usage { live_bytes, bytes, changed_by: Address::from_bits(changed_by) }))
        });
        usages.collect()
    })
}

/// Finds the records that were replaced up to a checkpoint and have yet to be erased, by segment.
pub(super) fn garbage(index: &IndexSnapshot, until: Address) -> io::Result<BTreeMap<u32, Vec<Range<u32>>>> {
    index.read(|transaction| {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        let Some(garbage) = index::if_it_exists(transaction.open_table(GARBAGE))? else { return Ok(all) };
        for row in garbage.range(..=(until.to_bits(), u32::MAX))? {
            let (key, parts) = row?;
            all.entry(key.value().1)
                .or_default()
                .extend(parts.value().into_iter().map(|(start, end)| start..end));
        }
        Ok(all)
    })
}

/// Notes that the garbage up to a checkpoint has been erased, and that these segments are gone.
pub(super) fn forget(index: &Index, until: Address, removed: &[u32]) -> io::Result<()> {
    index.write(|transaction| {
        transaction.open_table(GARBAGE)?.retain_in(..=(until.to_bits(), u32::MAX), |_, _| false)?;
        let mut usages = transaction.open_table(USAGE)?;
        removed.iter().try_for_each(|segment| Ok(usages.remove(segment).map(drop)?))
    })
}

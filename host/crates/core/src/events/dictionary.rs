//! Dictionaries of what one integration's payloads have in common, which make each less than half the size.
//!
//! A dictionary holds pieces of the payloads that it was trained on. It is stored with the first event that is
//! compressed with it, and erased with the last.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use quick_cache::sync::Cache;
use wakeline_base::error::Result;
use wakeline_store::{PrefetchSet, Rows, Table, Transaction};
use zstd::dict::{DecoderDictionary, EncoderDictionary};

use super::compressed::LEVEL;
use crate::engine::Context;
use crate::salvage::Orphans;

/// Each is stored twice, or one damaged record would cost every event that was compressed with it.
const COPIES: Table<(u64, u8), Bytes> = Table::new("dictionaries");
/// How many stored events need each dictionary.
const USERS: Table<u64, u64> = Table::new("dictionary_users");

const MOST_BYTES: usize = 64 << 10;
/// With less than this much to learn from for each of its bytes, a dictionary is only a copy of its samples.
const SAMPLE_BYTES_PER_BYTE: usize = 16;

/// The dictionaries that have been read lately. Ids are random, so stores in one process can share this.
static LOADED: LazyLock<Cache<u64, Arc<DecoderDictionary<'static>>>> = LazyLock::new(|| Cache::new(64));

/// A dictionary that is ready to compress with.
pub struct Dictionary {
    pub(super) id: u64,
    bytes: Bytes,
    pub(super) encoder: EncoderDictionary<'static>,
}

impl Dictionary {
    /// Trains one, which takes some tens of milliseconds. It gives none if the samples are too small to learn from.
    pub(crate) fn train(samples: &[Vec<u8>]) -> Option<Self> {
        let size = MOST_BYTES.min(samples.iter().map(Vec::len).sum::<usize>() / SAMPLE_BYTES_PER_BYTE);
        let bytes = zstd::dict::from_samples(samples, size).ok()?;
        Some(Self {
            id: rand::random(),
            encoder: EncoderDictionary::copy(&bytes, LEVEL),
            bytes: bytes.into(),
        })
    }

    pub(super) fn prefetch(&self, prefetch: &mut PrefetchSet) {
        USERS.prefetch(prefetch, &self.id);
    }

    /// Counts one more event that needs it, and stores it if that is the first.
    pub(super) fn add_user(&self, cx: &mut Context) -> Result<()> {
        let users = USERS.get(cx.rows, &self.id)?.unwrap_or_default();
        if users == 0 {
            copies_of(self.id).iter().for_each(|key| COPIES.put(cx.rows, key, &self.bytes));
        }
        USERS.put(cx.rows, &self.id, &(users + 1));
        Ok(())
    }
}

/// Counts one event fewer that needs a dictionary, and erases it if that was the last.
pub(super) fn remove_user(cx: &mut Context, id: u64) -> Result<()> {
    match USERS.get(cx.rows, &id)? {
        Some(users @ 2..) => USERS.put(cx.rows, &id, &(users - 1)),
        _ => {
            USERS.delete(cx.rows, &id);
            copies_of(id).iter().for_each(|key| COPIES.delete(cx.rows, key));
        }
    }
    Ok(())
}

/// Sets the counts of a salvaged store to these, and erases the dictionaries that no event needs any more.
pub(super) fn recount(orphans: &Orphans, users: &HashMap<u64, u64>) -> Result<()> {
    orphans.unless(&COPIES, |_, (id, _), _| Ok(users.contains_key(id)))?;
    orphans.unless(&USERS, |_, id, _| Ok(users.contains_key(id)))?;
    let mut transaction = Transaction::begin(orphans.store)?;
    users.iter().for_each(|(id, count)| USERS.put(&mut transaction, id, count));
    transaction.commit()
}

pub(super) fn load(rows: &dyn Rows, id: u64) -> Result<Option<Arc<DecoderDictionary<'static>>>> {
    if let Some(loaded) = LOADED.get(&id) {
        return Ok(Some(loaded));
    }
    let [first, second] = copies_of(id);
    let bytes = match COPIES.get(rows, &first) {
        Ok(Some(bytes)) => Some(bytes),
        failed => COPIES.get(rows, &second)?.map_or(failed, |bytes| Ok(Some(bytes)))?,
    };
    let loaded = bytes.map(|bytes| Arc::new(DecoderDictionary::copy(&bytes)));
    Ok(loaded.inspect(|loaded| LOADED.insert(id, loaded.clone())))
}

fn copies_of(id: u64) -> [(u64, u8); 2] {
    [(id, 0), (id, 1)]
}

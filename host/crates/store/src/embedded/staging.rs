//! Builds a store in a folder of its own and then moves it into place, so that none is ever seen half made.

use std::path::Path;
use std::{fs, io, mem};

use bytes::Bytes;
use wakeline_base::error::Result;

use super::files::{self, INDEX, INDEX_SUMS, SEGMENTS};
use super::index::Index;
use super::journal::Position;
use super::record::Address;
use super::segments::Segments;
use super::{EmbeddedStore, Sizes};
use crate::{Transaction, Writes, format, unavailable};

const STAGING: &str = "store.new";
const BYTES_PER_COMMIT: usize = 1 << 20;

/// Gathers rows into commits to a store that is being built.
pub(super) struct Loader {
    store: EmbeddedStore,
    writes: Writes,
    bytes: usize,
}

impl Loader {
    /// Puts a row, or deletes it if there is no value.
    pub(super) fn write(&mut self, table: &str, key: Bytes, value: Option<Bytes>) -> Result<()> {
        self.bytes += table.len() + key.len() + value.as_ref().map_or(0, Bytes::len);
        self.writes.table_mut(table.to_owned()).insert(key, value);
        if self.bytes >= BYTES_PER_COMMIT { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.bytes = 0;
        Transaction::resume(&self.store, mem::take(&mut self.writes))?.commit()
    }
}

/// Puts an empty store in a folder.
pub(super) fn create(folder: &Path) -> Result<()> {
    build_with(folder, |_| Ok(()))
}

/// Puts a store in a folder, with the rows that `fill` gives it. It replaces an index that is there.
pub(super) fn build(folder: &Path, fill: impl FnOnce(&mut Loader) -> Result<()>) -> Result<()> {
    build_with(folder, |staging| {
        let store = EmbeddedStore::open_existing(staging, files::lock(staging)?, Sizes::USUAL)?;
        let mut loader = Loader { store, writes: Writes::default(), bytes: 0 };
        fill(&mut loader)?;
        loader.flush()?;
        // An older release must find this release's version in the index from the moment that it is in place.
        format::check_format(&loader.store)?;
        loader.store.0.layers.checkpoint()
    })
}

fn build_with(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let staging = folder.join(STAGING);
    let built = (create_files(&staging).map_err(unavailable))
        .and_then(|()| fill(&staging))
        .and_then(|()| install(&staging, folder).map_err(unavailable));
    // After a failure, this gives the room back.
    built.and(clear(folder).map_err(unavailable))
}

fn create_files(staging: &Path) -> io::Result<()> {
    let start = Position { at: Address { segment: 1, offset: 0 }, link: rand::random() };
    files::create_folder(staging)?;
    files::create_folder(&staging.join(SEGMENTS))?;
    Segments::at(staging).create(start.at.segment)?;
    Index::create(staging, start)
}

/// The index moves last, and that is the moment at which the new store takes over.
fn install(staging: &Path, folder: &Path) -> io::Result<()> {
    let rename = |name| fs::rename(staging.join(name), folder.join(name));
    files::sync_folder(staging)?;
    [SEGMENTS, INDEX_SUMS].into_iter().try_for_each(rename)?;
    files::sync_folder(folder)?;
    rename(INDEX)?;
    files::sync_folder(folder)
}

/// Lists the parts that a build which was cut off had already moved into place.
pub(super) fn half_installed(folder: &Path) -> Vec<&'static str> {
    let is_staged = |name: &str| folder.join(STAGING).join(name).exists();
    [SEGMENTS, INDEX_SUMS].into_iter().filter(|name| is_staged(INDEX) && !is_staged(name)).collect()
}

/// Removes all that a build has left, unless that is a whole store.
pub(super) fn clear(folder: &Path) -> io::Result<()> {
    let staging = folder.join(STAGING);
    for name in half_installed(folder) {
        files::unless_gone(fs::rename(folder.join(name), staging.join(name)))?;
    }
    // The index goes first, so that what is left never looks half installed.
    files::unless_gone(fs::remove_file(staging.join(INDEX)))?;
    files::unless_gone(fs::remove_dir_all(staging))
}

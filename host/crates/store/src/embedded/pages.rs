//! Checks each page of the index as redb reads it. redb itself trusts its file, and may give wrong rows or
//! panic if a page has changed.
//!
//! The checksums are in a second file, which is synced with the first. A commit of redb's changes only one thing
//! in place, its header, so that has its checksum in the same sector.

use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};

use redb::{BackendError, StorageBackend};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::files::{INDEX, damage};

const PAGE_BYTES: usize = 4096;
const SUM_BYTES: usize = size_of::<u64>();
pub(super) const SECTOR_BYTES: usize = 512;
/// The header's checksum is at this offset, which is well past all that redb writes there.
pub(super) const HEADER_SUM_OFFSET: usize = SECTOR_BYTES - SUM_BYTES;

thread_local! {
    static IS_ISOLATED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a read of redb's so that, if a page cannot be read, it alone fails.
///
/// Once its backend has returned an error, redb fails all transactions until it is opened again. One bad page
/// would then stop every reader each time that it was met. So the backend unwinds to here instead, which redb
/// allows for and which calls no panic hook.
pub(super) fn isolate<T>(read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    IS_ISOLATED.set(true);
    let outcome = contain(read);
    IS_ISOLATED.set(false);
    outcome
}

/// Turns unwinding from within redb into an error.
pub(super) fn contain<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        Err(cause.downcast().map_or_else(|_| damage(format!("{INDEX} cannot be read")), |error| *error))
    })
}

#[derive(Debug)]
pub(super) struct CheckedPages<B> {
    pub(super) pages: B,
    pub(super) sums: B,
}

fn sum(page: &[u8], offset: u64) -> [u8; SUM_BYTES] {
    xxh3_64_with_seed(page, offset).to_be_bytes()
}

fn sums_of(pages: &[u8], offset: u64) -> Vec<u8> {
    pages
        .chunks(PAGE_BYTES)
        .zip((offset..).step_by(PAGE_BYTES))
        .flat_map(|(page, at)| sum(page, at))
        .collect()
}

fn offset_of_sum(offset: u64) -> u64 {
    offset / PAGE_BYTES as u64 * SUM_BYTES as u64
}

/// Tells the header from a run of whole pages, and refuses anything else.
fn is_header(offset: u64, bytes: usize) -> io::Result<bool> {
    match offset {
        0 if bytes <= HEADER_SUM_OFFSET => Ok(true),
        1.. if offset.is_multiple_of(PAGE_BYTES as u64) && bytes.is_multiple_of(PAGE_BYTES) => Ok(false),
        _ => Err(io::Error::other(format!("{bytes} bytes at {offset} of {INDEX} are not whole pages"))),
    }
}

impl<B: StorageBackend> CheckedPages<B> {
    fn read_checked(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let passes = if is_header(offset, out.len())? {
            let mut sector = [0; SECTOR_BYTES];
            self.pages.read(0, &mut sector)?;
            out.copy_from_slice(&sector[..out.len()]);
            sector[HEADER_SUM_OFFSET..] == sum(&sector[..HEADER_SUM_OFFSET], 0)
        } else {
            let mut stored = vec![0; out.len() / PAGE_BYTES * SUM_BYTES];
            self.pages.read(offset, out)?;
            self.sums.read(offset_of_sum(offset), &mut stored)?;
            stored == sums_of(out, offset)
        };
        if passes {
            Ok(())
        } else {
            Err(damage(format!("the page at byte {offset} of {INDEX} fails its check")).into())
        }
    }
}

impl<B: StorageBackend> StorageBackend for CheckedPages<B> {
    fn len(&self) -> Result<u64, BackendError> {
        self.pages.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        match self.read_checked(offset, out) {
            Err(BackendError::Io(error)) if IS_ISOLATED.get() => panic::resume_unwind(Box::new(error)),
            outcome => outcome,
        }
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        if !is_header(offset, bytes.len())? {
            self.pages.write(offset, bytes)?;
            return self.sums.write(offset_of_sum(offset), &sums_of(bytes, offset));
        }
        let mut sector = bytes.to_vec();
        sector.resize(HEADER_SUM_OFFSET, 0);
        sector.extend(sum(&sector, 0));
        self.pages.write(0, &sector)
    }

    fn set_len(&self, bytes: u64) -> Result<(), BackendError> {
        self.sums.set_len(offset_of_sum(bytes))?;
        self.pages.set_len(bytes)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.sums.sync_data()?;
        self.pages.sync_data()
    }
}

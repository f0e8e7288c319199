//! Checks a store before anything is written to it, so that a store that is refused stays as it was.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use parking_lot::Mutex;
use redb::{BackendError, Database, StorageBackend};
use wakeline_base::error::{Error, Result};

use super::tree::TreeSnapshot;
use super::{CHECKPOINT, JOURNALS, TREE, journal};
use crate::{format, unavailable};

/// Refuses a store that is damaged or too new. Every page is checked if the tree has at most `most_bytes`,
/// and otherwise only the pages that opening it reads.
pub(super) fn inspect(folder: &Path, most_bytes: u64) -> Result<()> {
    let length = |name| folder.join(name).metadata().ok().map(|file| file.len());
    let journals = JOURNALS.map(length);
    let bytes = match length(TREE) {
        Some(bytes @ 1..) => bytes,
        _ if journals.iter().flatten().all(|bytes| *bytes == 0) => return Ok(()),
        _ => return Err(damaged(folder, format_args!("{TREE} is missing or empty"))),
    };
    let file = File::open(folder.join(TREE)).map_err(unavailable)?;
    let check = AssertUnwindSafe(|| {
        let backend =
            CopyOnWriteFile { file, file_bytes: bytes, length: bytes.into(), writes: Mutex::default() };
        let opened = Database::builder()
            .set_cache_size(1 << 20)
            .set_check_integrity_on_open(bytes <= most_bytes)
            .create_with_backend(backend);
        let database = opened.map_err(|cause| damaged(folder, cause))?;
        let rows = TreeSnapshot::of(&database)?;
        format::stored_version(&rows)?;
        let Some(generation) = CHECKPOINT.get(&rows, &())? else { return Ok(()) };
        if journals.iter().any(|bytes| matches!(bytes, None | Some(0))) {
            return Err(damaged(folder, "a journal is missing or empty, and the server had crashed"));
        }
        journal::recover(folder, generation).map(drop).map_err(|cause| damaged(folder, cause))
    });
    // redb trusts its pages, and may panic on a damaged one.
    panic::catch_unwind(check).unwrap_or_else(|_| Err(damaged(folder, "it cannot be read")))
}

fn damaged(folder: &Path, cause: impl std::fmt::Display) -> Error {
    let folder = folder.display();
    let message =
        format!("the store in {folder} is damaged ({cause}), and was left as it is; restore a back-up");
    Error::conflict("store_damaged", message)
}

/// A file whose writes stay in memory, since redb writes even to open one after a crash.
#[derive(Debug)]
struct CopyOnWriteFile {
    file: File,
    file_bytes: u64,
    length: Mutex<u64>,
    /// The writes so far, oldest first, each with its offset.
    writes: Mutex<Vec<(u64, Vec<u8>)>>,
}

impl StorageBackend for CopyOnWriteFile {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(*self.length.lock())
    }

    fn read(&self, start: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let end = start.saturating_add(out.len() as u64);
        if end > self.len()? {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let (in_file, beyond) = out.split_at_mut((end.min(self.file_bytes).saturating_sub(start)) as usize);
        self.file.read_exact_at(in_file, start)?;
        beyond.fill(0);
        for (offset, bytes) in &*self.writes.lock() {
            let (from, to) = (start.max(*offset), end.min(offset + bytes.len() as u64));
            if from < to {
                let part = &bytes[(from - offset) as usize..(to - offset) as usize];
                out[(from - start) as usize..][..part.len()].copy_from_slice(part);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        *self.length.lock() = length;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        self.writes.lock().push((offset, bytes.into()));
        Ok(())
    }
}

//! A file that redb can open without changing it, so that a store which is refused stays as it was.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

use super::files;

/// A file whose writes stay in memory, since redb writes even to open one after a crash.
#[derive(Debug)]
pub(super) struct UntouchedFile {
    file: File,
    file_bytes: u64,
    length: Mutex<u64>,
    /// The writes so far, oldest first, each with its offset.
    writes: Mutex<Vec<(u64, Vec<u8>)>>,
}

impl UntouchedFile {
    /// Refuses an empty file, of which redb would make a new database.
    pub(super) fn open(folder: &Path, name: &str) -> io::Result<Self> {
        let file = File::open(folder.join(name)).map_err(files::naming(name))?;
        match file.metadata()?.len() {
            0 => Err(files::damage(format!("{name} is empty"))),
            bytes => Ok(Self { file, file_bytes: bytes, length: bytes.into(), writes: Mutex::default() }),
        }
    }
}

impl StorageBackend for UntouchedFile {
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

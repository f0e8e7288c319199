//! The names of a store's files, and what all that use them share.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use wakeline_base::error::{Error, Result};

use crate::{DAMAGED, unavailable};

pub(super) const SEGMENTS: &str = "segments";
/// Every format has a redb file of this name, in which an older release finds a version that it refuses.
pub(super) const INDEX: &str = "store.redb";
pub(super) const INDEX_SUMS: &str = "store.sums";

/// Keeps every other process out of the store until the file is dropped.
pub(super) fn lock(folder: &Path) -> Result<File> {
    let lock = File::open(folder).map_err(unavailable)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Error::conflict("store_in_use", format!("another server is using {}", folder.display())))
        }
        locked => locked.map(|()| lock).map_err(unavailable),
    }
}

/// Opens a file to read and write, and makes it for this user alone if it is missing.
pub(super) fn create(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

pub(super) fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Counts a removal as done if there was nothing to remove.
pub(super) fn unless_gone(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Puts a file's name in an error's message.
pub(super) fn naming(name: &str) -> impl Fn(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), format!("{name}: {cause}"))
}

/// The error for a file that does not hold what was written to it.
pub(super) fn damage(what: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, what.into())
}

/// Whether the fault is in what is stored, and not in reaching it.
pub(super) fn is_damage(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof | ErrorKind::NotFound)
}

/// Says why a store cannot be opened, and what to do about it if it is damaged.
pub(super) fn refusal(folder: &Path, remedy: &str, cause: io::Error) -> Error {
    if !is_damage(&cause) {
        return unavailable(format_args!("it cannot be opened: {cause}"));
    }
    Error::conflict(DAMAGED, format!("the store in {} is damaged ({cause}); {remedy}", folder.display()))
}

//! The numbered files that hold every record.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use itertools::Itertools;
use quick_cache::sync::Cache;

use super::files::{self, damage};
use super::record::{Address, Kind, Place, Record};

/// A large store has far more segments than a process should keep open.
const OPEN_FILES: usize = 256;
static ZEROS: [u8; 64 << 10] = [0; _];

pub(super) struct Segments {
    folder: PathBuf,
    open: Cache<u32, Arc<File>>,
}

/// Returns a segment's path within the data folder.
pub(super) fn name(segment: u32) -> String {
    format!("{}/{segment:08}", files::SEGMENTS)
}

impl Segments {
    pub(super) fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), open: Cache::new(OPEN_FILES) }
    }

    fn path(&self, segment: u32) -> PathBuf {
        self.folder.join(name(segment))
    }

    /// Lists the segments, oldest first.
    pub(super) fn list(&self) -> io::Result<Vec<u32>> {
        let entries = self.folder.join(files::SEGMENTS).read_dir().map_err(files::naming(files::SEGMENTS))?;
        let numbers = entries.filter_map_ok(|entry| entry.file_name().to_str()?.parse().ok());
        numbers.process_results(|numbers| numbers.sorted().collect())
    }

    /// Opens a segment for writing, and makes sure that it will be there after a power cut.
    pub(super) fn create(&self, segment: u32) -> io::Result<File> {
        let file = files::create(&self.path(segment))?;
        self.sync_folder().map(|()| file)
    }

    fn read_with<T>(&self, segment: u32, read: impl FnOnce(&File) -> io::Result<T>) -> io::Result<T> {
        let file = self.open.get_or_insert_with(&segment, || File::open(self.path(segment)).map(Arc::new));
        file.and_then(|file| read(&file)).map_err(|cause| {
            // The next read opens the file again, in case the fault was this descriptor's.
            self.open.remove(&segment);
            files::naming(&name(segment))(cause)
        })
    }

    /// Reads a segment from an address up to an offset, or else to its end.
    pub(super) fn read(&self, from: Address, until: Option<u32>) -> io::Result<Vec<u8>> {
        self.read_with(from.segment, |file| {
            let end = until.map_or_else(|| file.metadata().map(|it| it.len()), |until| Ok(until.into()))?;
            let length = end.checked_sub(from.offset.into()).ok_or_else(|| damage("it is cut short"))?;
            let mut bytes = vec![0; length as usize];
            file.read_exact_at(&mut bytes, from.offset.into()).map(|()| bytes)
        })
    }

    /// Reads a row's value from the place that the index gives for it.
    pub(super) fn value(&self, place: Place, table: &str, key: &[u8]) -> io::Result<Bytes> {
        let bytes = Bytes::from(self.read(place.at, Some(place.offsets().end))?);
        match Record::read(&bytes, place.at) {
            Some(record) if (record.kind, record.table, record.key) == (Kind::Put, table, key) => {
                Ok(bytes.slice_ref(record.value))
            }
            _ => Err(damage(format!(
                "it fails its check, at byte {} of {}",
                place.at.offset,
                name(place.at.segment)
            ))),
        }
    }

    /// Overwrites parts of a segment with zeros, and returns once that is on disk.
    pub(super) fn erase(&self, segment: u32, mut parts: Vec<Range<u32>>) -> io::Result<()> {
        let file = match File::options().write(true).open(self.path(segment)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        parts.sort_by_key(|part| part.start);
        let join =
            |a: Range<u32>, b: Range<u32>| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) };
        for part in parts.into_iter().coalesce(join) {
            for offset in part.clone().step_by(ZEROS.len()) {
                file.write_all_at(&ZEROS[..ZEROS.len().min((part.end - offset) as usize)], offset.into())?;
            }
        }
        file.sync_data()
    }

    /// Deletes segments, and returns once that is on disk.
    pub(super) fn remove(&self, segments: &[u32]) -> io::Result<()> {
        for &segment in segments {
            // The system gets no room back while a file is open.
            self.open.remove(&segment);
            files::unless_gone(fs::remove_file(self.path(segment)))?;
        }
        if segments.is_empty() { Ok(()) } else { self.sync_folder() }
    }

    fn sync_folder(&self) -> io::Result<()> {
        files::sync_folder(&self.folder.join(files::SEGMENTS))
    }
}

//! The write-ahead log: the commits that the tree does not have yet, in two files that are used alternately.
//!
//! Each use of a file is a *generation*. A record consists of its generation's number, its length, a checksum
//! and its bytes. The checksum covers those bytes and the previous record's checksum. A file therefore never
//! needs wiping: a record that is torn, or left from an earlier generation, does not continue the chain.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

const HEADER_BYTES: usize = 2 * size_of::<u64>() + size_of::<u128>();
/// A file grows ahead of its records, since syncing a new length costs a second write.
const GROWTH_BYTES: u64 = 256 << 10;

/// One use of one of the journal's files. A checkpoint stores the generation at which recovery starts.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct JournalGeneration {
    file: usize,
    #[serde(rename = "turn")]
    number: u64,
    /// The checksum that the next record chains from.
    #[serde(rename = "link")]
    checksum: u128,
}

impl JournalGeneration {
    /// Starts a new chain, which no record that is already in the files can continue.
    pub(super) fn fresh() -> Self {
        Self { file: 0, number: rand::random(), checksum: rand::random() }
    }

    fn next(self) -> Self {
        Self { file: (self.file + 1) % 2, number: self.number.wrapping_add(1), ..self }
    }
}

/// The journal's two files, open for appending.
pub(super) struct Journal {
    files: [File; 2],
    /// The generation that is being written, with the checksum of its last record.
    current: JournalGeneration,
    /// The size of this generation's records, which is the offset of the next.
    bytes: u64,
    /// How far the file has been written, in this generation or an earlier one.
    file_bytes: u64,
}

impl Journal {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let [first, second] = super::JOURNALS.map(|name| super::open_file(&folder.join(name)));
        let files = [first?, second?];
        // A new file gets one byte, so that a file that is later found empty is known to be damaged.
        for file in &files {
            if file.metadata()?.len() == 0 {
                file.set_len(1).and_then(|()| file.sync_all())?;
            }
        }
        File::open(folder)?.sync_all()?;
        Ok(Self { files, current: JournalGeneration::fresh(), bytes: 0, file_bytes: 0 })
    }

    /// The generation that would continue the chain in the other file.
    pub(super) fn next_generation(&self) -> JournalGeneration {
        self.current.next()
    }

    /// Starts to overwrite the generation's file, and truncates it if it has grown past `most_bytes`.
    pub(super) fn start_generation(
        &mut self,
        generation: JournalGeneration,
        most_bytes: u64,
    ) -> io::Result<()> {
        let file = &self.files[generation.file];
        let file_bytes = file.metadata()?.len().min(most_bytes);
        file.set_len(file_bytes)?;
        (self.current, self.bytes, self.file_bytes) = (generation, 0, file_bytes);
        Ok(())
    }

    pub(super) fn generation_bytes(&self) -> u64 {
        self.bytes
    }

    /// Returns once the record would survive a power cut. If it fails, the next record overwrites this one.
    pub(super) fn append(&mut self, record: &[u8]) -> io::Result<()> {
        let checksum = chained_checksum(record, self.current.checksum);
        let (number, length) = (self.current.number.to_be_bytes(), (record.len() as u64).to_be_bytes());
        let mut frame = [&number[..], &length, &checksum.to_be_bytes(), record].concat();
        let end = self.bytes + (HEADER_BYTES + record.len()) as u64;
        let file_bytes =
            if end > self.file_bytes { end.next_multiple_of(GROWTH_BYTES) } else { self.file_bytes };
        if file_bytes > self.file_bytes {
            frame.resize((file_bytes - self.bytes) as usize, 0);
        }
        let file = &self.files[self.current.file];
        file.write_all_at(&frame, self.bytes)?;
        file.sync_data()?;
        (self.current.checksum, self.bytes, self.file_bytes) = (checksum, end, file_bytes);
        Ok(())
    }
}

fn chained_checksum(record: &[u8], previous: u128) -> u128 {
    xxh3_128([previous, xxh3_128(record)].map(u128::to_be_bytes).as_flattened())
}

/// Reads every intact record, from the start of a generation to the end of the chain.
pub(super) fn recover(folder: &Path, mut from: JournalGeneration) -> io::Result<Vec<Vec<u8>>> {
    let mut records = Vec::new();
    for _ in super::JOURNALS {
        let name = super::JOURNALS[from.file % 2];
        let contents = fs::read(folder.join(name))?;
        let mut rest = &contents[..];
        while let Some(record) = take_record(&mut rest, &mut from) {
            records.push(record.to_vec());
        }
        // A crash can tear only the last record, so a record of this generation after a bad one means damage.
        if memmem::find(rest.get(1..).unwrap_or_default(), &from.number.to_be_bytes()).is_some() {
            return Err(io::Error::other(format!("{name} has commits after one that cannot be read")));
        }
        from = from.next();
    }
    Ok(records)
}

/// Takes the next record off the front of `bytes` if it continues the chain, and advances the checksum.
fn take_record<'a>(bytes: &mut &'a [u8], generation: &mut JournalGeneration) -> Option<&'a [u8]> {
    let (length, rest) = bytes.strip_prefix(&generation.number.to_be_bytes())?.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let (record, rest) = rest.split_at_checked(u64::from_be_bytes(*length).try_into().ok()?)?;
    let checksum = u128::from_be_bytes(*checksum);
    (checksum == chained_checksum(record, generation.checksum)).then(|| {
        (*bytes, generation.checksum) = (rest, checksum);
        record
    })
}

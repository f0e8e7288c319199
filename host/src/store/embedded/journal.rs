//! The commits that the tree does not have yet, in two files that take turns.
//!
//! A record is its length, a link, and its bytes. The link is a checksum of those bytes and the link
//! before. So a file is never wiped: what is torn, or left from its last turn, does not follow on.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

const HEADER_BYTES: usize = size_of::<u64>() + size_of::<u128>();
/// A file grows ahead of its records, since syncing a new length costs a second write.
const GROWTH_BYTES: u64 = 256 << 10;

/// The start of one file's turn.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mark {
    file: usize,
    link: u128,
}

impl Mark {
    /// Nothing that was ever written follows on from it.
    pub fn fresh() -> Self {
        Self { file: 0, link: rand::random() }
    }
}

pub struct Journal {
    files: [File; 2],
    /// The file in use, and the link of its last record.
    end: Mark,
    /// Of the records in that file.
    bytes: u64,
    /// Up to where it has been written, in this turn or an earlier one.
    room: u64,
}

impl Journal {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let [first, second] = super::JOURNALS.map(|name| super::open_file(&folder.join(name)));
        let files = [first?, second?];
        File::open(folder)?.sync_all()?;
        Ok(Self { files, end: Mark::fresh(), bytes: 0, room: 0 })
    }

    /// Every whole record from a mark on. Call it once, before anything is appended.
    pub fn recover(&mut self, from: Mark) -> io::Result<Vec<Vec<u8>>> {
        let (mut records, mut link) = (Vec::new(), from.link);
        for file in [from.file % 2, (from.file + 1) % 2] {
            let mut contents = Vec::new();
            self.files[file].read_to_end(&mut contents)?;
            let mut rest = &contents[..];
            while let Some(record) = take_record(&mut rest, &mut link) {
                records.push(record.to_vec());
            }
        }
        Ok(records)
    }

    /// Where the other file would take over.
    pub fn next_turn(&self) -> Mark {
        Mark { file: (self.end.file + 1) % 2, ..self.end }
    }

    /// Writes over the mark's file from now on, and cuts it if it has grown past `most_bytes`.
    pub fn start_turn(&mut self, mark: Mark, most_bytes: u64) -> io::Result<()> {
        let file = &self.files[mark.file];
        let room = file.metadata()?.len().min(most_bytes);
        file.set_len(room)?;
        (self.end, self.bytes, self.room) = (mark, 0, room);
        Ok(())
    }

    pub fn bytes_this_turn(&self) -> u64 {
        self.bytes
    }

    /// Returns once the record would survive a power cut. One that fails is written over by the next.
    pub fn append(&mut self, record: &[u8]) -> io::Result<()> {
        let link = link_to(record, self.end.link);
        let mut frame = [&(record.len() as u64).to_be_bytes()[..], &link.to_be_bytes(), record].concat();
        let end = self.bytes + (HEADER_BYTES + record.len()) as u64;
        let room = if end > self.room { end.next_multiple_of(GROWTH_BYTES) } else { self.room };
        if room > self.room {
            frame.resize((room - self.bytes) as usize, 0);
        }
        let file = &self.files[self.end.file];
        file.write_all_at(&frame, self.bytes)?;
        file.sync_data()?;
        (self.end.link, self.bytes, self.room) = (link, end, room);
        Ok(())
    }
}

fn link_to(record: &[u8], last_link: u128) -> u128 {
    xxh3_128([last_link, xxh3_128(record)].map(u128::to_be_bytes).as_flattened())
}

fn take_record<'a>(bytes: &mut &'a [u8], last_link: &mut u128) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (link, rest) = rest.split_first_chunk()?;
    let (record, rest) = rest.split_at_checked(u64::from_be_bytes(*length).try_into().ok()?)?;
    let link = u128::from_be_bytes(*link);
    (link == link_to(record, *last_link)).then(|| {
        (*bytes, *last_link) = (rest, link);
        record
    })
}

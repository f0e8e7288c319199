//! The commits that the tree does not have yet, in two files that take turns.
//!
//! A record is the number of its file's turn, its length, a link, and its bytes. The link is a checksum of
//! those bytes and the link before.
//! So a file is never wiped: what is torn, or left from its last turn, does not follow on.

use std::fs::{
    File, {self},
};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

const HEADER_BYTES: usize = 2 * size_of::<u64>() + size_of::<u128>();
/// A file grows ahead of its records, since syncing a new length costs a second write.
const GROWTH_BYTES: u64 = 256 << 10;

/// The start of one file's turn.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Mark {
    file: usize,
    turn: u64,
    link: u128,
}

impl Mark {
    /// Nothing that was ever written follows on from it.
    pub(crate) fn fresh() -> Self {
        Self { file: 0, turn: rand::random(), link: rand::random() }
    }

    fn next_turn(self) -> Self {
        Self { file: (self.file + 1) % 2, turn: self.turn.wrapping_add(1), ..self }
    }
}

pub(crate) struct Journal {
    files: [File; 2],
    /// The file in use, and the link of its last record.
    end: Mark,
    /// Of the records in that file.
    bytes: u64,
    /// Up to where it has been written, in this turn or an earlier one.
    room: u64,
}

impl Journal {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let [first, second] = super::JOURNALS.map(|name| super::open_file(&folder.join(name)));
        let files = [first?, second?];
        // So that one which is found empty is known to have been emptied.
        for file in &files {
            if file.metadata()?.len() == 0 {
                file.set_len(1).and_then(|()| file.sync_all())?;
            }
        }
        File::open(folder)?.sync_all()?;
        Ok(Self { files, end: Mark::fresh(), bytes: 0, room: 0 })
    }

    /// Where the other file would take over.
    pub(crate) fn next_turn(&self) -> Mark {
        self.end.next_turn()
    }

    /// Writes over the mark's file from now on, and cuts it if it has grown past `most_bytes`.
    pub(crate) fn start_turn(&mut self, mark: Mark, most_bytes: u64) -> io::Result<()> {
        let file = &self.files[mark.file];
        let room = file.metadata()?.len().min(most_bytes);
        file.set_len(room)?;
        (self.end, self.bytes, self.room) = (mark, 0, room);
        Ok(())
    }

    pub(crate) fn bytes_this_turn(&self) -> u64 {
        self.bytes
    }

    /// Returns once the record would survive a power cut. One that fails is written over by the next.
    pub(super) fn append(&mut self, record: &[u8]) -> io::Result<()> {
        let link = link_to(record, self.end.link);
        let (turn, length) = (self.end.turn.to_be_bytes(), (record.len() as u64).to_be_bytes());
        let mut frame = [&turn[..], &length, &link.to_be_bytes(), record].concat();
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

/// Every whole record from a mark on.
pub(super) fn recover(folder: &Path, mut from: Mark) -> io::Result<Vec<Vec<u8>>> {
    let mut records = Vec::new();
    for _ in super::JOURNALS {
        let name = super::JOURNALS[from.file % 2];
        let contents = fs::read(folder.join(name))?;
        let mut rest = &contents[..];
        while let Some(record) = take_record(&mut rest, &mut from) {
            records.push(record.to_vec());
        }
        // A crash can tear only the last record, so none of this turn's may lie beyond a bad one.
        if memmem::find(rest.get(1..).unwrap_or_default(), &from.turn.to_be_bytes()).is_some() {
            return Err(io::Error::other(format!("{name} has commits after one that cannot be read")));
        }
        from = from.next_turn();
    }
    Ok(records)
}

fn take_record<'a>(bytes: &mut &'a [u8], end: &mut Mark) -> Option<&'a [u8]> {
    let (length, rest) = bytes.strip_prefix(&end.turn.to_be_bytes())?.split_first_chunk()?;
    let (link, rest) = rest.split_first_chunk()?;
    let (record, rest) = rest.split_at_checked(u64::from_be_bytes(*length).try_into().ok()?)?;
    let link = u128::from_be_bytes(*link);
    (link == link_to(record, end.link)).then(|| {
        (*bytes, end.link) = (rest, link);
        record
    })
}

//! Reads the journal of format 1, whose two files were used by turns.
//!
//! Each use of a file is a *generation*. A record consists of its generation's number, its length, a checksum
//! and its bytes. The checksum covers those bytes and the previous record's checksum.

use std::path::Path;
use std::{fs, io};

use memchr::memmem;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_128;

use crate::embedded::files::{self, damage};
use crate::{Writes, decode};

pub(super) const JOURNALS: [&str; 2] = ["journal.0", "journal.1"];

#[derive(Deserialize)]
pub(super) struct Generation {
    file: usize,
    #[serde(rename = "turn")]
    number: u64,
    /// The checksum that the next record chains from.
    #[serde(rename = "link")]
    checksum: u128,
}

/// Reads every intact commit, from the start of a generation to the end of the chain.
pub(super) fn recover(folder: &Path, mut from: Generation) -> io::Result<Writes> {
    let mut writes = Writes::default();
    for _ in JOURNALS {
        let name = JOURNALS[from.file % JOURNALS.len()];
        let contents = fs::read(folder.join(name)).map_err(files::naming(name))?;
        if contents.is_empty() {
            return Err(damage(format!("{name} is empty, and the server had crashed")));
        }
        let mut rest = &contents[..];
        while let Some(record) = take_record(&mut rest, &mut from) {
            writes.absorb(&decode(record).map_err(|cause| damage(cause.message))?);
        }
        // A crash can tear only the last record, so a record of this generation after a bad one means damage.
        if memmem::find(rest.get(1..).unwrap_or_default(), &from.number.to_be_bytes()).is_some() {
            return Err(damage(format!("{name} has commits after one that cannot be read")));
        }
        (from.file, from.number) = (from.file + 1, from.number.wrapping_add(1));
    }
    Ok(writes)
}

/// Takes the next record off the front of `bytes` if it continues the chain, and advances the checksum.
fn take_record<'a>(bytes: &mut &'a [u8], generation: &mut Generation) -> Option<&'a [u8]> {
    let (length, rest) = bytes.strip_prefix(&generation.number.to_be_bytes())?.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let (record, rest) = rest.split_at_checked(u64::from_be_bytes(*length).try_into().ok()?)?;
    let checksum = u128::from_be_bytes(*checksum);
    let expected = xxh3_128([generation.checksum, xxh3_128(record)].map(u128::to_be_bytes).as_flattened());
    (checksum == expected).then(|| {
        (*bytes, generation.checksum) = (rest, checksum);
        record
    })
}

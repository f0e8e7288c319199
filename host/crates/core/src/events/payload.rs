//! Stores payloads compressed. A large one is stored apart from its event, so that reading an event's name or
//! origin never costs much.

use std::cell::RefCell;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{EventId, Id};
use wakeline_store::{Rows, Table};
use zstd::bulk::{Compressor, Decompressor};

use super::Event;
use crate::engine::Context;

const PAYLOADS: Table<u128, Compressed> = Table::new("payloads");

/// A payload that is larger than this when unpacked is stored apart, and shared among its readers.
const INLINE_BYTES: usize = 64 << 10;

/// The location of a payload that is not stored in its event.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Apart {
    /// The payload's key, which changes when the payload is amended.
    key: u128,
    unpacked_bytes: usize,
}

impl Event {
    /// Returns the size of the payload when it is unpacked.
    pub(crate) fn payload_bytes(&self) -> usize {
        self.apart.map_or_else(|| self.payload.unpacked_len(), |apart| apart.unpacked_bytes)
    }

    /// Reads the payload's JSON into a buffer that no other reader shares.
    pub fn read_payload(&self, rows: &dyn Rows) -> Result<Vec<u8>> {
        let Some(Apart { key, .. }) = self.apart else { return self.payload.unpack() };
        PAYLOADS
            .get(rows, &key)?
            .ok_or_else(|| Error::internal(format!("{} has no payload", self.id)))?
            .unpack()
    }

    /// Returns a key for this version of the payload, if it is large enough to be worth sharing.
    pub(super) fn sharing_key(&self) -> Option<u128> {
        (self.payload_bytes() > INLINE_BYTES).then(|| self.apart.map_or(self.id.bits(), |apart| apart.key))
    }

    pub(super) fn set_payload(&mut self, cx: &mut Context, payload: Compressed) {
        self.erase_payload(cx);
        let unpacked_bytes = payload.unpacked_len();
        if unpacked_bytes <= INLINE_BYTES {
            (self.payload, self.apart) = (payload, None);
        } else {
            let key = cx.new_id::<EventId>().bits();
            PAYLOADS.put(cx.rows, &key, &payload);
            (self.payload, self.apart) = (Compressed::default(), Some(Apart { key, unpacked_bytes }));
        }
    }

    pub(super) fn erase_payload(&self, cx: &mut Context) {
        self.apart.iter().for_each(|apart| PAYLOADS.delete(cx.rows, &apart.key));
    }
}

/// Bytes compressed with zstd.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Compressed(Bytes);

// Each thread reuses these, since setting one up costs as much as using it on a payload.
thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = Compressor::new(1).expect("1 is a level").into();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

impl Compressed {
    /// Compresses the bytes at zstd's level 1, which favours speed.
    pub fn new(bytes: &[u8]) -> Self {
        let compressed = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes));
        Self(compressed.expect("the buffer is sized for the worst case").into())
    }

    /// Returns the original bytes, or fails if the stored ones are damaged.
    pub fn unpack(&self) -> Result<Vec<u8>> {
        DECOMPRESSOR
            .with_borrow_mut(|decompressor| decompressor.decompress(&self.0, self.unpacked_len()))
            .map_err(|cause| Error::internal(format!("stored bytes cannot be unpacked: {cause}")))
    }

    pub(crate) fn packed_len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn unpacked_len(&self) -> usize {
        zstd::zstd_safe::get_frame_content_size(&self.0).ok().flatten().map_or(0, |len| len as usize)
    }
}

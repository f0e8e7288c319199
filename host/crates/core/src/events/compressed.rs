//! Compresses what is stored, with or without a dictionary.

use std::cell::RefCell;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use zstd::dict::{DecoderDictionary, EncoderDictionary};
use zstd::zstd_safe::{self, CCtx, DCtx};

/// This level of zstd's favours speed.
pub(super) const LEVEL: i32 = 1;

/// Bytes compressed with zstd.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Compressed(Bytes);

// Each thread reuses these, since setting one up costs as much as using it on a payload.
thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::default();
}

impl Compressed {
    /// Compresses bytes by themselves.
    pub fn new(bytes: &[u8]) -> Self {
        Self::with(None, bytes)
    }

    pub(super) fn with(dictionary: Option<&EncoderDictionary>, bytes: &[u8]) -> Self {
        let mut packed = Vec::with_capacity(zstd_safe::compress_bound(bytes.len()));
        let written = COMPRESSOR.with_borrow_mut(|compressor| match dictionary {
            Some(dictionary) => compressor.compress_using_cdict(&mut packed, bytes, dictionary.as_cdict()),
            None => compressor.compress(&mut packed, bytes, LEVEL),
        });
        written.expect("the buffer is sized for the worst case");
        Self(Bytes::copy_from_slice(&packed))
    }

    /// Returns the original bytes, or fails if the stored ones are damaged.
    pub fn unpack(&self) -> Result<Vec<u8>> {
        self.unpack_with(None)
    }

    pub(super) fn unpack_with(&self, dictionary: Option<&DecoderDictionary>) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.unpacked_len());
        let written = DECOMPRESSOR.with_borrow_mut(|decompressor| match dictionary {
            Some(dictionary) => {
                decompressor.decompress_using_ddict(&mut bytes, &self.0, dictionary.as_ddict())
            }
            None => decompressor.decompress(&mut bytes, &self.0),
        });
        let failure = |code| format!("stored bytes cannot be unpacked: {}", zstd_safe::get_error_name(code));
        written.map(|_| bytes).map_err(|code| Error::internal(failure(code)))
    }

    pub(crate) fn packed_len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn unpacked_len(&self) -> usize {
        zstd_safe::get_frame_content_size(&self.0).ok().flatten().map_or(0, |len| len as usize)
    }
}

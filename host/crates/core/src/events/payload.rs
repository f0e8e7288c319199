//! Stores payloads compressed. A large one is stored apart from its event, so that reading an event's name or
//! origin never costs much.

use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{EventId, Id};
use wakeline_store::{Rows, Table};

use super::{Compressed, Event, dictionary};
use crate::engine::Context;

const PAYLOADS: Table<u128, Compressed> = Table::new("payloads");

/// A payload that is larger than this when unpacked is stored apart, and shared among its readers.
pub(super) const INLINE_BYTES: usize = 64 << 10;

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
        let Some(Apart { key, .. }) = self.apart else { return self.unpack(rows, &self.payload) };
        PAYLOADS
            .get(rows, &key)?
            .ok_or_else(|| Error::internal(format!("{} has no payload", self.id)))?
            .unpack()
    }

    /// Whether all that it takes to read the payload is there.
    pub(super) fn has_its_payload(&self, rows: &dyn Rows) -> Result<bool> {
        Ok(self.apart.map_or(Ok(true), |apart| PAYLOADS.get(rows, &apart.key).map(|it| it.is_some()))?
            && self.dictionary.map_or(Ok(true), |id| dictionary::load(rows, id).map(|it| it.is_some()))?)
    }

    /// Reads the record of the request that brought the event, if that is stored with it.
    pub(crate) fn read_delivery(&self, rows: &dyn Rows) -> Result<Option<Vec<u8>>> {
        self.delivery.as_ref().map(|delivery| self.unpack(rows, delivery)).transpose()
    }

    fn unpack(&self, rows: &dyn Rows, part: &Compressed) -> Result<Vec<u8>> {
        let load = |id| {
            dictionary::load(rows, id)?
                .ok_or_else(|| Error::internal(format!("{} has no dictionary", self.id)))
        };
        part.unpack_with(self.dictionary.map(load).transpose()?.as_deref())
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

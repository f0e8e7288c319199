//! Lets a caller repeat a request and get the first answer.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use wakeline_base::{crypto, limits};
use wakeline_store::Table;

use super::{Context, Timer};

/// Holds the first answers, keyed by a digest of the caller and their idempotency key.
const ANSWERS: Table<u128, Answer> = Table::new("idempotent_answers");

/// A request's idempotency key.
#[derive(Clone)]
pub struct Idempotency {
    /// The value that the caller chose for `Idempotency-Key`.
    pub key: String,
    /// A digest of the request, which distinguishes a repeat from another request under the same key.
    pub fingerprint: u128,
}

impl Idempotency {
    /// Applies a change, or returns its earlier result if the same caller has made this request before.
    pub(crate) fn once<T: Serialize + DeserializeOwned>(
        self,
        cx: &mut Context,
        asker: &[u8],
        apply: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let Self { key, fingerprint } = self;
        let slot = crypto::digest(&[asker, key.as_bytes()]);
        match ANSWERS.get(cx.rows, &slot)? {
            Some(answer) if answer.fingerprint == fingerprint => wakeline_store::decode(&answer.output),
            Some(_) => Err(Error::conflict(
                "idempotency_key_reused",
                "this Idempotency-Key came with another request",
            )),
            None => {
                let output = apply(cx)?;
                ANSWERS.put(
                    cx.rows,
                    &slot,
                    &Answer { fingerprint, output: wakeline_store::encode(&output).into() },
                );
                Timer::ForgetAnswer(slot).set(cx, cx.now + limits::IDEMPOTENCY_TIME);
                Ok(output)
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Answer {
    fingerprint: u128,
    output: Bytes,
}

pub(crate) fn forget_answer(cx: &mut Context, slot: u128) {
    ANSWERS.delete(cx.rows, &slot);
}

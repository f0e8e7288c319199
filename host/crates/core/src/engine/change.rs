//! Commands that a caller asks for: who is asking, and whether they have asked before.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Result};
use wakeline_base::key::Key;
use wakeline_base::{crypto, limits};
use wakeline_store::Table;

use super::{Command, Context, Timer};
use crate::access::{Caller, Credential};

/// By a digest of the caller and their idempotency key.
const ANSWERS: Table<u128, Answer> = Table::new("idempotent_answers");

pub trait Change: Clone + Send + 'static {
    /// It is stored for a repeat of the request, so it holds no secret.
    type Output: Serialize + DeserializeOwned + Send + 'static;

    /// Whether a run's repeat counts only under the same lease. Otherwise its next attempt, with the same
    /// idempotency key, is given what the last one got.
    const ENDS_WITH_LEASE: bool = false;

    /// Whether a routine's run from a private chat may ask for it. It must leave no sign outside that chat.
    const OPEN_TO_CONFINED: bool = false;

    /// Whether a run in front of outsiders may ask for it. It must touch nothing beyond the run's own session.
    const OPEN_TO_CLOSED: bool = Self::OPEN_TO_CONFINED;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Self::Output>;
}

#[derive(Clone)]
pub struct CallerCommand<C> {
    /// Looked up again in the engine, so that revoking it cannot race the change.
    pub credential: Credential,
    pub idempotency: Option<Idempotency>,
    pub change: C,
}

#[derive(Clone)]
pub struct Idempotency {
    pub key: String,
    /// Tells a repeat from another request under the same key.
    pub fingerprint: u128,
}

impl Idempotency {
    /// Applies a change, or gives what it gave when the same asker made this request before.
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

impl<C: Change> Command for CallerCommand<C> {
    type Output = C::Output;

    fn apply(self, cx: &mut Context) -> Result<C::Output> {
        if self.credential.is_confined() && !C::OPEN_TO_CONFINED {
            return Err(Error::confined());
        }
        let caller = self.credential.caller(cx.rows, &cx.directory, cx.now);
        if caller.as_ref().is_ok_and(Caller::is_closed) && !C::OPEN_TO_CLOSED {
            return Err(Error::closed());
        }
        let Some(idempotency) = self.idempotency else {
            return self.change.apply(&caller?, cx);
        };
        let asker = match self.credential {
            // Even if the lease has ended, since what is being repeated may be what ended it.
            Credential::Lease(lease) if C::ENDS_WITH_LEASE => (lease.run, lease.number).to_bytes(),
            Credential::Lease(lease) => caller.clone().map(|_| lease.run.to_bytes())?,
            Credential::Key(_) => caller.clone()?.id().to_bytes(),
        };
        idempotency.once(cx, &asker, |cx| self.change.apply(&caller?, cx))
    }
}

pub(super) fn forget_answer(cx: &mut Context, slot: u128) {
    ANSWERS.delete(cx.rows, &slot);
}

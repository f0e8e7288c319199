//! Commands and reads in a caller's name.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::Id;
use wakeline_base::key::Key;

use super::{Caller, Credential};
use crate::access::Directory;
use crate::engine::{Command, Context, Engine, Idempotency, Snapshot};
use crate::wiring;

/// A command that a caller asks for, and that is applied with their permissions.
pub trait Change: Clone + Send + 'static {
    /// The change's result. It is stored for a repeat of the request, so it must hold no secret.
    type Output: Serialize + DeserializeOwned + Send + 'static;

    /// Whether a run's repeat counts only under the same lease. Otherwise its next attempt, with the same
    /// idempotency key, is given what the last one got.
    const ENDS_WITH_LEASE: bool = false;

    /// Whether a routine's run from a private chat may ask for it. It must leave no sign outside that chat.
    const OPEN_TO_CONFINED: bool = false;

    /// Whether a run in front of outsiders may ask for it. It must touch nothing beyond the run's own session.
    const OPEN_TO_CLOSED: bool = Self::OPEN_TO_CONFINED;

    /// Checks the caller's permissions and makes the change.
    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<Self::Output>;
}

/// Wraps a [`Change`] as a command that authenticates its caller and honours an idempotency key.
#[derive(Clone)]
pub struct CallerCommand<C> {
    /// The caller's credential. The engine looks it up again, so that revoking it cannot race the change.
    pub credential: Credential,
    /// The request's idempotency key, if it has one.
    pub idempotency: Option<Idempotency>,
    /// The change to apply in the caller's name.
    pub change: C,
}

impl<C: Change> Command for CallerCommand<C> {
    type Output = C::Output;

    /// A person is one sender with all their agents. A token does not say whose run it is, so all runs are one.
    fn sender(&self, directory: &Directory) -> u128 {
        let Credential::Key(key) = self.credential else { return u128::MAX };
        directory.keys.get(&key).and_then(|key| directory.person_behind(key.principal)).map_or(0, Id::bits)
    }

    fn apply(self, cx: &mut Context) -> Result<C::Output> {
        if self.credential.is_confined() && !C::OPEN_TO_CONFINED {
            return Err(Error::confined());
        }
        let caller = self.credential.caller(cx.rows, &cx.directory, cx.now);
        if caller.as_ref().is_ok_and(Caller::is_closed) && !C::OPEN_TO_CLOSED {
            return Err(Error::closed());
        }
        let apply = |caller: &Caller, cx: &mut Context| {
            let before = cx.directory.clone();
            let output = self.change.apply(caller, cx)?;
            wiring::check_quotas(caller, &before, &cx.directory).map(|()| output)
        };
        let Some(idempotency) = self.idempotency else {
            return apply(&caller?, cx);
        };
        let asker = match self.credential {
            // A repeat is answered even if the lease has ended, since the first request may be what ended it.
            Credential::Lease(lease) if C::ENDS_WITH_LEASE => (lease.run, lease.number).to_bytes(),
            Credential::Lease(lease) => caller.clone().map(|_| lease.run.to_bytes())?,
            Credential::Key(_) => caller.clone()?.id().to_bytes(),
        };
        idempotency.once(cx, &asker, |cx| apply(&caller?, cx))
    }
}

impl Engine {
    /// Reads with the permissions that the caller has in that same snapshot.
    pub async fn read_as<T: Send + 'static>(
        &self,
        credential: Credential,
        read: impl FnOnce(&Snapshot, &Caller) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.read(move |at| read(at, &credential.caller(&*at.rows, &at.directory, at.now)?)).await
    }

    /// Applies a change in a caller's name, with no idempotency key.
    pub async fn ask<C: Change>(&self, credential: Credential, change: C) -> Result<C::Output> {
        self.submit(CallerCommand { credential, idempotency: None, change }).await
    }
}

//! What a request proves about its sender.

use std::sync::Arc;

use wakeline_base::crypto::{MasterKey, Secret};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{KeyId, RoutineId};
use wakeline_base::time::Time;
use wakeline_store::Rows;

use super::agents::Agent;
use super::grants::Mode;
use super::{Audience, Caller, Directory, keys};
use crate::work::chains::Chain;
use crate::work::runs::{
    LeaseId, Venue, {self},
};
use crate::work::sessions::Session;

#[derive(Clone, Copy)]
pub enum Credential {
    Key(KeyId),
    /// A run's token.
    Lease(LeaseId),
}

/// A run, as the worker who holds it.
pub struct Running {
    pub agent: Arc<Agent>,
    pub lease: LeaseId,
    pub session: Session,
    /// Whom a grant must cover. None if there are outsiders.
    pub audience: Option<Audience>,
    pub mode: Mode,
    pub(crate) venue: Venue,
    pub chain: Chain,
    /// The routine that started it, if that was from a private chat.
    pub(crate) confined_by: Option<RoutineId>,
    /// Where its waits start.
    pub cursor: Cursor,
}

fn unknown_key() -> Error {
    Error::new(Kind::Unauthenticated, "unauthenticated", "the key is not valid, or has been revoked")
}

impl Credential {
    pub fn of_token(token: &Secret, directory: &Directory, master_key: &MasterKey) -> Result<Self> {
        match LeaseId::of_token(token, master_key) {
            Some(lease) => Ok(Self::Lease(lease)),
            None => directory.authenticate(token).map(Self::Key),
        }
    }

    /// Who it stands for now, if anyone still.
    pub fn caller(self, rows: &dyn Rows, directory: &Directory, now: Time) -> Result<Caller> {
        match self {
            Self::Key(key) => directory.caller(key),
            Self::Lease(lease) => runs::holder(rows, directory, now, lease),
        }
    }

    pub fn is_confined(self) -> bool {
        matches!(self, Self::Lease(lease) if lease.is_confined)
    }

    pub fn key(self) -> Option<KeyId> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }
}

impl Directory {
    pub fn authenticate(&self, token: &Secret) -> Result<KeyId> {
        self.keys_by_digest.get(&keys::digest(token)).copied().ok_or_else(unknown_key)
    }

    pub fn caller(&self, key: KeyId) -> Result<Caller> {
        self.keys.get(&key).and_then(|key| self.principal(key.principal)).ok_or_else(unknown_key)
    }
}

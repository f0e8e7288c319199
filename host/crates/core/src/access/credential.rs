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

/// What a request was authenticated with. It is resolved to a [`Caller`] anew at each use.
#[derive(Clone, Copy)]
pub enum Credential {
    /// An API key of a person or an agent.
    Key(KeyId),
    /// A run's token.
    Lease(LeaseId),
}

/// A run that is acting as a caller, through the worker that holds its lease.
pub struct Running {
    /// The agent that the run belongs to.
    pub agent: Arc<Agent>,
    /// The lease under which the worker holds the run.
    pub lease: LeaseId,
    /// The session that the run is in.
    pub session: Session,
    /// The people whom a grant must cover. It is `None` if outsiders are present.
    pub audience: Option<Audience>,
    /// The mode that a grant must allow for the run to use it.
    pub mode: Mode,
    pub(crate) venue: Venue,
    /// The run's place in a chain of runs that caused one another.
    pub chain: Chain,
    /// The routine that started the run, if it did so from a private chat.
    pub(crate) confined_by: Option<RoutineId>,
    /// The cursor at which the run's waits start by default.
    pub cursor: Cursor,
}

fn unknown_key() -> Error {
    Error::new(Kind::Unauthenticated, "unauthenticated", "the key is not valid, or has been revoked")
}

impl Credential {
    /// Recognises a bearer token as a run's token or an API key.
    pub fn of_token(token: &Secret, directory: &Directory, master_key: &MasterKey) -> Result<Self> {
        match LeaseId::of_token(token, master_key) {
            Some(lease) => Ok(Self::Lease(lease)),
            None => directory.authenticate(token).map(Self::Key),
        }
    }

    /// Returns the caller that the credential stands for now, or fails if it has been revoked or has ended.
    pub fn caller(self, rows: &dyn Rows, directory: &Directory, now: Time) -> Result<Caller> {
        match self {
            Self::Key(key) => directory.caller(key),
            Self::Lease(lease) => runs::holder(rows, directory, now, lease),
        }
    }

    /// Returns whether this is the token of a routine's run that a private chat started.
    pub fn is_confined(self) -> bool {
        matches!(self, Self::Lease(lease) if lease.is_confined)
    }

    /// Returns the API key's id, unless this is a run's token.
    pub fn key(self) -> Option<KeyId> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }
}

impl Directory {
    /// Finds the API key that has this token.
    pub fn authenticate(&self, token: &Secret) -> Result<KeyId> {
        self.keys_by_digest.get(&keys::digest(token)).copied().ok_or_else(unknown_key)
    }

    /// Returns the person or agent that a key acts as, or fails if the key has been revoked.
    pub fn caller(&self, key: KeyId) -> Result<Caller> {
        self.keys.get(&key).and_then(|key| self.principal(key.principal)).ok_or_else(unknown_key)
    }
}

//! The one place that says who may see an event. An event leaves only as an [`Envelope`], and only
//! this module can make one.

mod eligibility;
mod sight;

use std::ops::Deref;
use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use wakeline_base::error::{At, Result};
use wakeline_base::ids::{AccountId, AgentId, EventId, Id, PrincipalId, RoutineId, SessionId};
use wakeline_store::Rows;

use super::grants::Mode;
use super::{Audience, Caller, Directory};
use crate::engine::{Context, Snapshot};
use crate::events::{Event, OpenEvent, Origin, log};
use crate::work::sessions::{
    Session, {self},
};

/// A person, or an agent in front of an audience, with the permissions that they have right now.
pub struct Viewer {
    directory: Arc<Directory>,
    /// Never a run, which views as its agent in its session.
    principal: Caller,
    session: Option<Session>,
    /// For an agent, who can see what it sees. None if outsiders can.
    audience: Option<Audience>,
    mode: Mode,
    /// It is the run of this routine that a private chat started.
    confined_by: Option<RoutineId>,
    /// For a routine's trigger, the private chats that it may be started from.
    named_chats: Vec<String>,
}

impl Snapshot {
    pub fn viewer(&self, caller: &Caller) -> Result<Viewer> {
        Viewer::of_caller(&*self.rows, &self.directory, caller, None)
    }
}

impl Context<'_> {
    pub fn viewer(&self, caller: &Caller) -> Result<Viewer> {
        Viewer::of_caller(self.rows, &self.directory, caller, None)
    }
}

impl Viewer {
    /// A caller as themselves, or as the agent of a session in which they may act.
    pub fn of_caller(
        rows: &dyn Rows,
        directory: &Arc<Directory>,
        caller: &Caller,
        session: Option<SessionId>,
    ) -> Result<Self> {
        let named = session.map(|id| sessions::usable(rows, directory, caller, id)).transpose();
        match (caller, named.at("session_id")?) {
            (Caller::Run(run), _) => Ok(Self {
                session: Some(run.session.clone()),
                audience: run.audience.clone(),
                mode: run.mode,
                confined_by: run.confined_by,
                ..Self::alone(directory, Caller::Agent(run.agent.clone()), run.agent.owner)
            }),
            (_, Some(session @ Session { agent, .. })) => {
                let viewer = Self::in_session(rows, directory, session, Mode::Background)?;
                viewer.ok_or_else(|| agent.not_found().at("session_id"))
            }
            (Caller::Person(account), None) => Ok(Self::alone(directory, caller.clone(), account.id)),
            (Caller::Agent(agent), None) => Ok(Self::alone(directory, caller.clone(), agent.owner)),
        }
    }

    /// None if the principal or the session is gone.
    pub(crate) fn of_principal(
        rows: &dyn Rows,
        directory: &Arc<Directory>,
        principal: PrincipalId,
        session: Option<(SessionId, Mode)>,
    ) -> Result<Option<Self>> {
        let Some((session, mode)) = session else {
            let alone = |caller| Self::of_caller(rows, directory, &caller, None);
            return directory.principal(principal).map(alone).transpose();
        };
        sessions::get(rows, session)?
            .map_or(Ok(None), |session| Self::in_session(rows, directory, session, mode))
    }

    /// An agent outside any session. None if it is gone.
    pub(crate) fn of_agent(directory: &Arc<Directory>, agent: AgentId) -> Option<Self> {
        let agent = directory.agents.get(&agent)?;
        Some(Self::alone(directory, Caller::Agent(agent.clone()), agent.owner))
    }

    /// A session's agent. None if that is gone.
    pub(crate) fn in_session(
        rows: &dyn Rows,
        directory: &Arc<Directory>,
        session: Session,
        mode: Mode,
    ) -> Result<Option<Self>> {
        let Some(agent) = directory.agents.get(&session.agent) else { return Ok(None) };
        let audience = session.audience_for_grants(agent, rows, directory)?;
        let alone = Self::alone(directory, Caller::Agent(agent.clone()), agent.owner);
        Ok(Some(Self { session: Some(session), audience, mode, ..alone }))
    }

    fn alone(directory: &Arc<Directory>, principal: Caller, audience: AccountId) -> Self {
        Self {
            directory: directory.clone(),
            principal,
            session: None,
            audience: Some(Audience::only(audience)),
            mode: Mode::Background,
            confined_by: None,
            named_chats: Vec::new(),
        }
    }

    /// For a routine's trigger alone, which hands what it sees there only to a confined run.
    pub(crate) fn naming(self, named_chats: Vec<String>) -> Self {
        Self { named_chats, ..self }
    }

    pub fn principal(&self) -> PrincipalId {
        self.principal.id()
    }

    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn is_confined(&self) -> bool {
        self.confined_by.is_some()
    }

    /// It is in a chat with outsiders, so it sees only that chat and its own questions.
    pub fn is_closed(&self) -> bool {
        self.audience.is_none() && self.session().is_some_and(|session| session.room().is_some())
    }

    /// Whose actions are all that it may call.
    pub fn routine(&self) -> Option<RoutineId> {
        self.confined_by.or_else(|| self.session()?.routine())
    }

    /// A session's subscriber is sent the endings of that session's questions, even once it is gone.
    pub(crate) fn open_for_subscriber(
        rows: &dyn Rows,
        of: &Session,
        event: Event,
    ) -> Result<Option<Envelope>> {
        let is_theirs =
            matches!(&event.facts.origin, Origin::Question { session, .. } if session.id == of.id);
        is_theirs.then(|| Envelope::unpack(rows, event)).transpose()
    }

    pub fn admit(&self, event: &Arc<OpenEvent>) -> Option<Envelope> {
        self.may_see_at(&event.facts.origin, event.id.cursor()).then(|| Envelope(event.clone()))
    }

    /// Like [`Self::admit`], but unpacks only what is admitted.
    pub fn open(&self, rows: &dyn Rows, event: Event) -> Result<Option<Envelope>> {
        self.may_see_at(&event.facts.origin, event.id.cursor())
            .then(|| Envelope::unpack(rows, event))
            .transpose()
    }
}

/// An event that someone may see, which serialises as `{event, meta}`.
#[derive(Clone)]
pub struct Envelope(Arc<OpenEvent>);

/// Proof that an event was handed over. Whoever may read the record that holds it may read the event.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Receipt(EventId);

impl Envelope {
    fn unpack(rows: &dyn Rows, event: Event) -> Result<Self> {
        OpenEvent::unpack(rows, event).map(Self)
    }

    pub(crate) fn receipt(&self) -> Receipt {
        Receipt(self.id)
    }
}

impl Receipt {
    pub(crate) fn event_id(self) -> EventId {
        self.0
    }

    pub(crate) fn redeem(self, rows: &dyn Rows) -> Result<Option<Envelope>> {
        log::get(rows, self.0)?.map(|event| Envelope::unpack(rows, event)).transpose()
    }
}

impl Deref for Envelope {
    type Target = OpenEvent;

    fn deref(&self) -> &OpenEvent {
        &self.0
    }
}

impl Serialize for Envelope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut envelope = serializer.serialize_struct("Envelope", 2)?;
        envelope.serialize_field("event", self.payload())?;
        envelope.serialize_field("meta", self.meta())?;
        envelope.end()
    }
}

//! The one place that says who may see an event. An event leaves only as an [`Envelope`], and only
//! this module can make one.

mod eligibility;
mod scope;
mod sight;

use std::ops::Deref;
use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use wakeline_base::error::{At, Result};
use wakeline_base::ids::{AccountId, AgentId, EventId, Id, PrincipalId, RoutineId, SessionId};
use wakeline_store::Rows;

pub(crate) use self::scope::ReadScope;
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
    /// This is never a run, since a run views as its agent in its session.
    principal: Caller,
    session: Option<Session>,
    /// The people who can see what an agent sees. It is `None` if outsiders can.
    audience: Option<Audience>,
    mode: Mode,
    /// The routine whose run this is, if a private chat started that run.
    confined_by: Option<RoutineId>,
    /// The private chats from which a routine's trigger may start a run.
    named_chats: Vec<String>,
}

impl Snapshot {
    /// Returns a viewer with the caller's permissions as of this snapshot.
    pub fn viewer(&self, caller: &Caller) -> Result<Viewer> {
        Viewer::of_caller(&*self.rows, &self.directory, caller, None)
    }
}

impl Context<'_> {
    /// Returns a viewer with the caller's permissions as of this command.
    pub fn viewer(&self, caller: &Caller) -> Result<Viewer> {
        Viewer::of_caller(self.rows, &self.directory, caller, None)
    }
}

impl Viewer {
    /// Views as the caller, or as the agent of a session in which the caller may act.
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

    /// Views as a principal, in a session if one is given. Returns `None` if either has been deleted.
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

    /// Views as an agent outside any session. Returns `None` if the agent has been deleted.
    pub(crate) fn of_agent(directory: &Arc<Directory>, agent: AgentId) -> Option<Self> {
        let agent = directory.agents.get(&agent)?;
        Some(Self::alone(directory, Caller::Agent(agent.clone()), agent.owner))
    }

    /// Views as a session's agent. Returns `None` if the agent has been deleted.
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

    /// Lets the viewer see these private chats. Only a routine's trigger may use this, since it hands what it
    /// sees there only to a confined run.
    pub(crate) fn naming(self, named_chats: Vec<String>) -> Self {
        Self { named_chats, ..self }
    }

    /// Counts one more person in the audience.
    pub(crate) fn also_before(self, person: Option<AccountId>) -> Self {
        Self { audience: self.audience.map(|audience| audience.with(person)), ..self }
    }

    /// Returns the person or agent who is viewing. For a run, that is its agent.
    pub fn principal(&self) -> PrincipalId {
        self.principal.id()
    }

    /// Returns the session in which an agent is viewing, if there is one.
    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    /// Returns the mode that a grant must allow for this viewer to use it.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Returns whether the viewer is a routine's run that a private chat started.
    pub fn is_confined(&self) -> bool {
        self.confined_by.is_some()
    }

    /// Returns whether the viewer is in a chat with outsiders, and so sees only that chat and its own questions.
    pub fn is_closed(&self) -> bool {
        self.audience.is_none() && self.session().is_some_and(|session| session.room().is_some())
    }

    /// Returns the routine whose list of actions limits what the viewer may call, if there is one.
    pub fn routine(&self) -> Option<RoutineId> {
        self.confined_by.or_else(|| self.session()?.routine())
    }

    /// Opens the ending of a session's question for that session's subscriber, even if the session has been
    /// deleted.
    pub(crate) fn open_for_subscriber(
        rows: &dyn Rows,
        of: &Session,
        event: Event,
    ) -> Result<Option<Envelope>> {
        let is_theirs =
            matches!(&event.facts.origin, Origin::Question { session, .. } if session.id == of.id);
        is_theirs.then(|| Envelope::unpack(rows, event)).transpose()
    }

    /// Wraps the event in an envelope if the viewer may see it.
    pub fn admit(&self, event: &Arc<OpenEvent>) -> Option<Envelope> {
        self.may_see_at(&event.facts.origin, event.id.cursor()).then(|| Envelope(event.clone()))
    }

    /// Works like [`Self::admit`] on a stored event, which it unpacks only if the viewer may see it.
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

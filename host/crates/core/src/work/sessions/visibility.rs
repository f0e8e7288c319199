//! Who sees a session, and whom a grant must cover to hold in it.

use std::collections::BTreeSet;

use wakeline_base::error::Result;
use wakeline_base::ids::{AccountId, PrincipalId};
use wakeline_store::Rows;

use super::{Place, Session};
use crate::access::agents::Agent;
use crate::access::{Audience, Caller, Directory};

impl Session {
    /// Whether the session is in a chat that is not public, so that only its own runs know of it.
    pub fn is_secret(&self) -> bool {
        self.room().is_some_and(|room| !room.is_public)
    }

    /// Whether being an administrator is not enough to see the session.
    pub(crate) fn is_private(&self) -> bool {
        self.is_secret() || matches!(self.place, Place::Conversation(_))
    }

    /// Whether the session was private to a former owner of its agent, so that neither the agent nor its owner
    /// may see it.
    pub(crate) fn is_withheld(&self, directory: &Directory) -> bool {
        let Some(agent) = directory.agents.get(&self.agent) else { return false };
        let is_formers = match &self.place {
            Place::Own { .. } => true,
            Place::Chat(room) if room.is_public => false,
            _ => agent.had_other_owner_at(self.id),
        };
        is_formers && !self.has_in_audience(agent.owner, directory)
    }

    /// Whether the caller may know of the session, and so of its runs and questions.
    pub fn is_visible_to(&self, caller: &Caller, directory: &Directory) -> bool {
        match caller {
            Caller::Run(run) => {
                run.session.id == self.id || self.is_open_to(&run.agent, run.audience.as_ref(), directory)
            }
            _ if self.is_secret() => false,
            Caller::Person(account) => {
                account.admin && !self.is_private() || self.admits(account.id, directory)
            }
            Caller::Agent(agent) => agent.id == self.agent && !self.is_withheld(directory),
        }
    }

    pub(crate) fn is_usable_by(&self, caller: &Caller, directory: &Directory) -> bool {
        caller.acts_for(directory, PrincipalId::Agent(self.agent), Some(self.id))
            && self.is_visible_to(caller, directory)
            && (self.room().is_none() || caller.run().is_some())
    }

    /// Whether everyone who can see that agent's work may see this session. Being an administrator does not
    /// count, since that never passes to an agent.
    pub(crate) fn is_open_to(
        &self,
        agent: &Agent,
        audience: Option<&Audience>,
        directory: &Directory,
    ) -> bool {
        let may_know_its_words = match &self.place {
            Place::Channel(channel) => directory.reads(PrincipalId::Agent(agent.id), *channel),
            Place::Conversation(_) => agent.id == self.agent,
            _ => !self.is_secret(),
        };
        may_know_its_words
            && self.admits(agent.owner, directory)
            && match audience {
                None => false,
                Some(Audience::Organization) => matches!(self.place, Place::External(Audience::Organization)),
                Some(Audience::People(people)) => people.iter().all(|&person| self.admits(person, directory)),
            }
    }

    fn admits(&self, person: AccountId, directory: &Directory) -> bool {
        let is_owner = directory.agents.get(&self.agent).is_some_and(|agent| agent.owner == person);
        self.has_in_audience(person, directory) || is_owner && !self.is_withheld(directory)
    }

    fn has_in_audience(&self, person: AccountId, directory: &Directory) -> bool {
        match &self.place {
            Place::Own { owner, .. } => *owner == person,
            Place::External(audience) => audience.includes(person),
            Place::Chat(_) => false,
            Place::Channel(channel) => directory.reads(PrincipalId::Account(person), *channel),
            Place::Conversation(pair) => pair.includes(PrincipalId::Account(person)),
        }
    }

    /// Returns the people who can see the session now, besides its agent's owner and administrators.
    pub fn audience(&self, directory: &Directory) -> Audience {
        let people = |principals: &mut dyn Iterator<Item = PrincipalId>| {
            Audience::People(principals.filter_map(PrincipalId::account).collect())
        };
        match &self.place {
            Place::Own { owner, .. } => Audience::only(*owner),
            Place::External(audience) => audience.clone(),
            Place::Chat(_) => Audience::People(BTreeSet::new()),
            Place::Channel(channel) => people(&mut directory.readers(*channel)),
            Place::Conversation(pair) => people(&mut pair.parties()),
        }
    }

    /// Returns everyone who can steer the session's agent or hear it. It returns `None` if outsiders are among
    /// them, whom no grant covers, or if a deletion has left it unknown who they were.
    pub(crate) fn audience_for_grants(
        &self,
        agent: &Agent,
        rows: &dyn Rows,
        directory: &Directory,
    ) -> Result<Option<Audience>> {
        // An agent's owner can read whatever that agent reads.
        let behind = |listeners: &mut dyn Iterator<Item = PrincipalId>| {
            let others = listeners.filter(|listener| *listener != PrincipalId::Agent(agent.id));
            let people: BTreeSet<_> =
                others.map(|other| directory.person_behind(other)).collect::<Option<_>>()?;
            Some(if people.is_empty() { Audience::only(agent.owner) } else { Audience::People(people) })
        };
        Ok(match &self.place {
            // The agent may have changed hands since.
            Place::Own { owner, .. } => Some(Audience::People([*owner, agent.owner].into())),
            Place::External(audience) => Some(audience.clone()),
            Place::Chat(room) => room.audience(rows, directory, false)?,
            Place::Channel(channel) if !directory.channels.contains_key(channel) => None,
            Place::Channel(channel) => behind(&mut directory.participants(*channel)),
            Place::Conversation(pair) => behind(&mut pair.parties()),
        })
    }
}

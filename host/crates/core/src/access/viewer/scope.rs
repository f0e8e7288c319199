//! Records what an agent could read as it worked, which decides who may later read the words that it used.
//!
//! A model repeats what it has read, so its words can be shown only to someone who may read all of that. Seeing
//! the run is not enough: a channel's readers see its runs, but not the agent's system prompt or its grants.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::{AccountId, AgentId, ChannelId, IntegrationId, PrincipalId};

use super::Viewer;
use crate::access::grants::{Grant, Use};
use crate::access::{Audience, Caller, Directory};
use crate::engine::Context;
use crate::places::mobs::direct;
use crate::work::sessions::Session;

/// This is about what it takes to ask whether an agent reads one channel.
const STEPS_PER_CHANNEL: u64 = 2;

/// All that a person or an agent could read over some time, apart from what the whole organisation can.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ReadScope {
    /// The person, or the agent's owner. It is `None` if the agent changed hands in that time.
    owner: Option<AccountId>,
    /// The uses of integrations for which the agent had an eligible grant.
    uses: BTreeSet<(IntegrationId, Use)>,
    channels: BTreeSet<ChannelId>,
    /// If the agent could read direct messages, these are the others who may read all of those.
    direct_message_readers: Option<BTreeSet<AccountId>>,
}

impl Viewer {
    /// Returns what the viewer can read now.
    pub(crate) fn read_scope(&self, cx: &mut Context) -> Result<ReadScope> {
        let (directory, principal) = (&self.directory, self.principal());
        let owner = directory.person_behind(principal);
        let mut scope = ReadScope {
            owner,
            uses: BTreeSet::new(),
            channels: BTreeSet::new(),
            direct_message_readers: None,
        };
        let (PrincipalId::Agent(agent), Some(audience)) = (principal, &self.audience) else {
            return Ok(scope);
        };

        for grant in directory.grants_of(agent) {
            let eligible =
                grant.uses.iter().filter(|&&it| grant.shortfall(it, audience, self.mode).is_none());
            scope.uses.extend(eligible.map(|&usage| (grant.integration, usage)));
        }
        cx.spend(directory.channels.len() as u64 * STEPS_PER_CHANNEL);
        scope
            .channels
            .extend(directory.channels.keys().filter(|&&channel| directory.reads(principal, channel)));
        // An agent reads a conversation only if its whole audience may, and at most two people may.
        if let Audience::People(people) = audience
            && people.len() <= 2
            && direct::has_any(cx.rows, principal)?
        {
            scope.direct_message_readers = Some(people.clone());
        }
        Ok(scope)
    }
}

impl ReadScope {
    /// Adds what could be read at an earlier time.
    pub(crate) fn including(mut self, earlier: Option<Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        self.owner = self.owner.filter(|_| self.owner == earlier.owner);
        self.uses.extend(earlier.uses);
        self.channels.extend(earlier.channels);
        self.direct_message_readers = match (self.direct_message_readers, earlier.direct_message_readers) {
            (Some(now), Some(then)) => Some(&now & &then),
            (now, then) => now.or(then),
        };
        self
    }

    /// Leaves it to its owner alone.
    pub(crate) fn close_to_administrators(&mut self) {
        self.direct_message_readers = Some(BTreeSet::new());
    }

    pub(crate) fn has_channels(&self) -> bool {
        !self.channels.is_empty()
    }

    /// Returns whether the caller may read all of it now. The scope is `principal`'s, in `session` if it had one.
    pub(crate) fn is_open_to(
        &self,
        caller: &Caller,
        principal: PrincipalId,
        session: Option<&Session>,
        directory: &Directory,
    ) -> bool {
        let person = match caller {
            Caller::Person(account) => account.id,
            // Whoever holds an agent's key is trusted with what its owner reads through it.
            Caller::Agent(agent) if caller.id() == principal => agent.owner,
            Caller::Agent(_) | Caller::Run(_) => return false,
        };
        let is_owner = self.owner == Some(person);
        if caller.is_admin() {
            return is_owner || self.direct_message_readers.as_ref().is_none_or(|it| it.contains(&person));
        }

        let their_agent = principal.agent().filter(|_| directory.person_behind(principal) == Some(person));
        let through_agent = |holds: &dyn Fn(AgentId) -> bool| their_agent.is_some_and(holds);
        let knows = |id| {
            directory.integrations.get(&id).is_some_and(|it| it.owner.is_none_or(|owner| owner == person))
        };
        let may_use = |&(id, usage): &(IntegrationId, Use)| {
            let allows = |grant: &Grant| grant.integration == id && grant.uses.contains(&usage);
            knows(id) || through_agent(&|agent| directory.grants_of(agent).any(|grant| allows(grant)))
        };
        // A deleted channel's words are erased from every copy.
        let may_read = |&channel: &ChannelId| {
            !directory.channels.contains_key(&channel)
                || directory.reads(PrincipalId::Account(person), channel)
                || through_agent(&|agent| directory.reads(PrincipalId::Agent(agent), channel))
        };
        is_owner
            && self.uses.iter().all(may_use)
            && self.channels.iter().all(may_read)
            && session.and_then(Session::room).is_none_or(|room| {
                knows(room.integration) || through_agent(&|agent| directory.is_bound(agent, room))
            })
    }
}

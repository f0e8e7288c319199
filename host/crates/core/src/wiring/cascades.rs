//! Defines the consequences of each deletion, revocation and handover. The names of the variants are stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::{
    AccountId, AgentId, ChannelId, EventId, Id, IntegrationId, PostId, PrincipalId, RoutineId, RunId,
    SessionId, TableId, TraceId, WaitId,
};

use super::{Context, Directory};
use crate::access::{grants, keys};
use crate::consumers::{routines, waits};
use crate::engine::Walk;
use crate::intake::integrations;
use crate::places::chats::{
    bindings, identities, {self},
};
use crate::places::mobs::{members, posts};
use crate::work::runs::{
    Lane, LeaseId, Reason, RunScope, transcript, {self},
};
use crate::work::sessions::{
    Session, {self},
};
use crate::work::{questions, tables};

/// A change that has been made, and that other records must follow.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cascade {
    AccountDemoted(AccountId),
    AccountDeleted(AccountId),
    AgentUpdated {
        agent: AgentId,
        was_deployed: bool,
    },
    AgentHandedOver {
        agent: AgentId,
        former_owner: AccountId,
    },
    AgentDeleted(AgentId),
    /// The agent may have lost a grant or a binding.
    AccessChanged(AgentId),
    /// The agent may no longer read some channel, or be welcome in some chat.
    PlacesChanged(AgentId),
    /// Some of the integration's chats may have outsiders now, or someone there is no longer linked.
    ChatsChanged(IntegrationId),
    ChatMoved {
        agent: AgentId,
        integration: IntegrationId,
        from: String,
        to: String,
    },
    IntegrationHandedOver(IntegrationId),
    IntegrationDeleted(IntegrationId),
    RoutineDeleted(AgentId, RoutineId),
    SessionDeleted(AgentId, SessionId),
    /// The session has gone, by someone's choice or because it was secret, and its messages must follow.
    ThreadDeleted(SessionId),
    TableDeleted(TableId),
    ChannelDeleted(ChannelId),
    PostDeleted(PostId),
    /// The run has ended with more waits than fit in one commit, of which this is the last.
    RunEnded(RunId, WaitId),
    /// The run has lost its worker, and is not claimed again until that worker's waits have been forgotten.
    LeaseEnded(AgentId, LeaseId),
    /// A newer event has given this run, so all that is older in its routine's lane is cancelled.
    Superseded {
        agent: AgentId,
        lane: Lane,
        by: RunId,
    },
    EventAmended(EventId),
    /// It is now known whether the event was the echo of an action.
    ChainSettled(EventId),
    /// The words that go with an event or a run have changed, and transcripts quote them.
    QuoteRevised {
        quoted: u128,
        revision: TraceId,
    },
    /// A run's steps from one up to another may hold words that have been edited or deleted.
    StepsErased {
        run: RunId,
        from: u32,
        to: u32,
    },
    TranscriptDeleted(RunId),
    TraceDeleted(RunId),
}

impl Cascade {
    /// Returns the id under which the directory finds the cascade while it is unfinished.
    pub(crate) fn subject(&self) -> u128 {
        match *self {
            Self::AccountDemoted(account) | Self::AccountDeleted(account) => account.bits(),
            Self::AgentUpdated { agent, .. }
            | Self::AgentHandedOver { agent, .. }
            | Self::AgentDeleted(agent)
            | Self::AccessChanged(agent)
            | Self::PlacesChanged(agent)
            | Self::ChatMoved { agent, .. }
            | Self::RoutineDeleted(agent, _)
            | Self::SessionDeleted(agent, _) => agent.bits(),
            Self::ChatsChanged(id) | Self::IntegrationHandedOver(id) | Self::IntegrationDeleted(id) => {
                id.bits()
            }
            Self::RunEnded(run, _)
            | Self::LeaseEnded(_, LeaseId { run, .. })
            | Self::StepsErased { run, .. }
            | Self::TranscriptDeleted(run)
            | Self::TraceDeleted(run) => run.bits(),
            Self::QuoteRevised { quoted, .. } => quoted,
            Self::Superseded { lane, .. } => lane.bits(),
            Self::ThreadDeleted(id) => id.bits(),
            Self::TableDeleted(id) => id.bits(),
            Self::ChannelDeleted(id) => id.bits(),
            Self::PostDeleted(id) => id.bits(),
            Self::EventAmended(event) | Self::ChainSettled(event) => event.bits(),
        }
    }

    /// Does what must hold from the change's own commit. This touches little but the directory.
    pub(crate) fn take_effect(&self, cx: &mut Context) -> Result<()> {
        let directory = cx.directory.clone();
        match *self {
            // As an administrator they could put their agents in any mob, and could otherwise keep reading
            // through them.
            Self::AccountDemoted(account) => {
                let mut theirs = directory.agents.values().filter(|agent| agent.owner == account);
                theirs.try_for_each(|agent| members::confine_to_owner(cx, agent.id))
            }
            Self::AccountDeleted(account) => {
                keys::revoke_all(cx, PrincipalId::Account(account));
                identities::unlink_all(cx, account)?;
                members::remove_everywhere(cx, PrincipalId::Account(account))
            }
            Self::AgentUpdated { agent, was_deployed } => {
                routines::note_deployment(cx, agent, was_deployed)?;
                runs::release_held(cx, agent)
            }
            Self::AgentHandedOver { agent, former_owner } => {
                keys::revoke_all(cx, PrincipalId::Agent(agent));
                let is_formers =
                    |id| directory.integrations.get(&id).is_some_and(|it| it.owner == Some(former_owner));
                disconnect(cx, |its_agent, integration| its_agent == agent && is_formers(integration));
                members::confine_to_owner(cx, agent)
            }
            Self::AgentDeleted(agent) => {
                keys::revoke_all(cx, PrincipalId::Agent(agent));
                disconnect(cx, |its_agent, _| its_agent == agent);
                members::remove_everywhere(cx, PrincipalId::Agent(agent))
            }
            Self::ChatsChanged(id) => {
                agents_on(&directory, id).try_for_each(|agent| cx.cascade(Self::PlacesChanged(agent)))
            }
            // Its new owner has given other people's agents no permission. One that becomes the organisation's
            // keeps its grants, since an administrator has just chosen that.
            Self::IntegrationHandedOver(id) => {
                let owner = directory.integrations.get(&id).and_then(|integration| integration.owner);
                let is_anothers =
                    |agent| owner.is_some() && directory.person_behind(PrincipalId::Agent(agent)) != owner;
                disconnect(cx, |agent, integration| integration == id && is_anothers(agent));
                agents_on(&directory, id).try_for_each(|agent| cx.cascade(Self::AccessChanged(agent)))
            }
            Self::IntegrationDeleted(id) => {
                disconnect(cx, |_, integration| integration == id);
                chats::forget_integration(cx, id)?;
                agents_on(&directory, id).try_for_each(|agent| cx.cascade(Self::AccessChanged(agent)))
            }
            _ => Ok(()),
        }
    }

    /// Ends the work that depended on what was changed, as far as the budget allows.
    pub(crate) fn clean_up(&self, cx: &mut Context, walk: &mut Walk) -> Result<()> {
        match *self {
            Self::AccountDemoted(account) | Self::AccountDeleted(account) => {
                waits::cancel_lost(cx, walk, PrincipalId::Account(account))
            }
            Self::AgentHandedOver { agent, .. } | Self::AccessChanged(agent) => {
                routines::pause_unauthorized(cx, walk, agent)?;
                self.end_work(cx, walk, RunScope::Agent(agent))
            }
            Self::AgentDeleted(agent) => {
                routines::delete_all(cx, walk, agent)?;
                self.end_work(cx, walk, RunScope::Agent(agent))?;
                sessions::purge_agent(cx, walk, agent)
            }
            Self::SessionDeleted(agent, session) => {
                self.end_work(cx, walk, RunScope::Session(agent, session))?;
                sessions::unlist(cx, walk, agent, session)?;
                transcript::delete_in_session(cx, walk, session)
            }
            Self::ThreadDeleted(session) => sessions::messages::delete_all(cx, walk, session),
            Self::TableDeleted(table) => tables::rows::purge(cx, walk, table),
            Self::ChannelDeleted(channel) => posts::purge_channel(cx, walk, channel),
            Self::PostDeleted(post) => posts::purge_post(cx, walk, post),
            Self::PlacesChanged(agent) => runs::stop_lost(cx, walk, RunScope::Agent(agent)),
            Self::RoutineDeleted(agent, routine) => {
                runs::stop_lost(cx, walk, RunScope::Routine(agent, routine))
            }
            Self::ChatMoved { agent, integration, ref from, ref to } => {
                routines::note_moved_chat(cx, walk, agent, integration, [from, to])
            }
            Self::IntegrationHandedOver(id) => waits::cancel_lost_on(cx, walk, id),
            Self::IntegrationDeleted(id) => {
                waits::cancel_lost_on(cx, walk, id)?;
                integrations::forget(cx, walk, id)
            }
            Self::RunEnded(run, last) => waits::abandon_with_run(cx, walk, run, last),
            Self::LeaseEnded(agent, lease) => {
                runs::recall_workers(cx, agent);
                waits::abandon_with_lease(cx, walk, lease)
            }
            Self::Superseded { agent, lane, by } => runs::cancel_superseded(cx, walk, (agent, lane), by),
            Self::EventAmended(event) => waits::drop_mapped(cx, walk, event.cursor()),
            Self::ChainSettled(event) => runs::settle_chain(cx, walk, event),
            Self::QuoteRevised { quoted, revision } => transcript::erase_quoting(cx, walk, quoted, revision),
            Self::StepsErased { run, from, to } => transcript::erase_steps(cx, walk, run, from..to),
            Self::TraceDeleted(run) => runs::trace::delete_entries(cx, walk, run),
            Self::TranscriptDeleted(run) => transcript::delete_steps(cx, walk, run),
            Self::AgentUpdated { .. } | Self::ChatsChanged(_) => Ok(()),
        }
    }

    fn end_work(&self, cx: &mut Context, walk: &mut Walk, scope: RunScope) -> Result<()> {
        runs::stop_lost(cx, walk, scope)?;
        waits::cancel_lost(cx, walk, PrincipalId::Agent(scope.agent()))?;
        // A question needs no grant.
        if matches!(self, Self::AccessChanged(_)) {
            Ok(())
        } else {
            questions::cancel_lost(cx, walk, scope.agent())
        }
    }

    /// Whether it only erases what can no longer be reached. Nothing asks after such a cascade, so one that fits
    /// in its first commit leaves the directory alone.
    pub(crate) fn only_erases(&self) -> bool {
        matches!(
            self,
            Self::ThreadDeleted(_)
                | Self::TableDeleted(_)
                | Self::ChannelDeleted(_)
                | Self::PostDeleted(_)
                | Self::TranscriptDeleted(_)
                | Self::TraceDeleted(_)
        )
    }

    /// Whether it may have taken the use of an integration from someone.
    pub(crate) fn takes_access(&self) -> bool {
        matches!(
            self,
            Self::AccountDemoted(_)
                | Self::AgentHandedOver { .. }
                | Self::AccessChanged(_)
                | Self::IntegrationHandedOver(_)
        )
    }
}

impl Directory {
    /// Returns the reason for which an unfinished clean-up will cancel the work in a session, or a routine's
    /// run there, if one will.
    pub(crate) fn pending_cancellation(
        &self,
        session: &Session,
        routine: Option<RoutineId>,
    ) -> Option<Reason> {
        self.cleanups_of(session.agent.bits()).find_map(|cleanup| match cleanup.cause {
            Cascade::AgentDeleted(_) => Some(Reason::AgentDeleted),
            Cascade::AgentHandedOver { .. } if session.is_withheld(self) => Some(Reason::HandedOver),
            Cascade::RoutineDeleted(_, id) if routine == Some(id) => Some(Reason::RoutineDeleted),
            Cascade::SessionDeleted(_, id) if session.id == id => Some(Reason::SessionDeleted),
            _ => None,
        })
    }
}

/// Returns the agents that have a grant or a binding on an integration.
fn agents_on(directory: &Directory, id: IntegrationId) -> impl Iterator<Item = AgentId> {
    let granted = directory.grants.values().filter(|it| it.integration == id).map(|it| it.agent);
    let bound = directory.bindings.values().filter(|it| it.integration == id).map(|it| it.agent);
    BTreeSet::from_iter(granted.chain(bound)).into_iter()
}

/// Deletes the grants and the bindings that join these agents and integrations.
fn disconnect(cx: &mut Context, is_meant: impl Fn(AgentId, IntegrationId) -> bool) {
    grants::delete_where(cx, &is_meant);
    bindings::delete_where(cx, &is_meant);
}

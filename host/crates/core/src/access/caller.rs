//! Decides which records a caller may know of and change. A record that they may not know of is reported as
//! not found.

use std::sync::Arc;

use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{
    AccountId, AgentId, GrantId, Id, IntegrationId, KeyId, PrincipalId, RunId, SessionId,
};

use super::accounts::Account;
use super::agents::Agent;
use super::grants::Grant;
use super::keys::ApiKey;
use super::{Directory, DirectoryRecord, Records, Running};
use crate::intake::integrations::Integration;

/// The authenticated sender of a request.
#[derive(Clone)]
pub enum Caller {
    /// A person, using one of their keys.
    Person(Arc<Account>),
    /// An agent, using one of its keys outside any run.
    Agent(Arc<Agent>),
    /// A worker, using the token of the run that it holds.
    Run(Arc<Running>),
}

impl Directory {
    /// Returns the account or agent as a caller, unless it has been deleted.
    pub fn principal(&self, id: PrincipalId) -> Option<Caller> {
        match id {
            PrincipalId::Account(id) => self.accounts.get(&id).cloned().map(Caller::Person),
            PrincipalId::Agent(id) => self.agents.get(&id).cloned().map(Caller::Agent),
        }
    }
}

fn find<T: DirectoryRecord<Key: Id>>(
    records: &Records<T>,
    id: T::Key,
    may_know: impl FnOnce(&T) -> bool,
) -> Result<Arc<T>> {
    records.get(&id).filter(|record| may_know(record)).cloned().ok_or_else(|| id.not_found())
}

impl Caller {
    /// Returns the principal that is calling. For a run, that is its agent.
    pub fn id(&self) -> PrincipalId {
        match self {
            Self::Person(account) => PrincipalId::Account(account.id),
            Self::Agent(agent) => PrincipalId::Agent(agent.id),
            Self::Run(run) => PrincipalId::Agent(run.agent.id),
        }
    }

    /// Returns the calling run, and refuses any other kind of caller.
    pub fn running(&self) -> Result<&Running> {
        if let Self::Run(run) = self { Ok(run) } else { Err(Error::forbidden("this needs a run's token")) }
    }

    /// Returns the id of the calling run, if the caller is one.
    pub fn run(&self) -> Option<RunId> {
        if let Self::Run(run) = self { Some(run.lease.run) } else { None }
    }

    /// Returns whether the caller is a run that outsiders can steer or hear, which may reach nothing beyond
    /// its own chat.
    pub fn is_closed(&self) -> bool {
        matches!(self, Self::Run(run) if run.session.room().is_some() && run.audience.is_none())
    }

    /// Returns whether the caller is an administrator, which an agent or a run never is.
    pub fn is_admin(&self) -> bool {
        matches!(self, Self::Person(account) if account.admin)
    }

    /// Refuses anyone but an administrator. `to` completes the message "only an administrator may".
    pub fn require_admin(&self, to: &str) -> Result<()> {
        if self.is_admin() {
            Ok(())
        } else {
            Err(Error::forbidden(format!("only an administrator may {to}")))
        }
    }

    /// Returns whether the caller is this owner or an administrator. No owner means the organisation.
    pub fn manages(&self, owner: Option<AccountId>) -> bool {
        matches!(self, Self::Person(account) if account.admin || owner == Some(account.id))
    }

    /// Returns whether the caller is this person, this agent's owner or an administrator.
    pub fn manages_principal(&self, directory: &Directory, principal: PrincipalId) -> bool {
        self.manages(directory.person_behind(principal))
    }

    /// Returns whether the caller is this principal, or manages it.
    pub fn speaks_for(&self, directory: &Directory, principal: PrincipalId) -> bool {
        self.id() == principal || self.manages_principal(directory, principal)
    }

    /// Works like [`Self::speaks_for`], except that a run acts only within its own session.
    pub(crate) fn acts_for(
        &self,
        directory: &Directory,
        principal: PrincipalId,
        session: Option<SessionId>,
    ) -> bool {
        match self {
            Self::Run(run) => session == Some(run.session.id),
            _ => self.speaks_for(directory, principal),
        }
    }

    /// Checks the owner that the caller names for something that they create or hand over.
    pub(crate) fn choose_owner(&self, directory: &Directory, owner: AccountId) -> Result<AccountId> {
        if !self.manages(Some(owner)) {
            return Err(
                Error::forbidden("only an administrator may name someone else as the owner").at("owner_id")
            );
        }
        self.account(directory, owner).map(|account| account.id).map_err(|error| error.at("owner_id"))
    }

    /// Finds an account, if it is the caller's own or the caller is an administrator.
    pub fn account(&self, directory: &Directory, id: AccountId) -> Result<Arc<Account>> {
        find::<Account>(&directory.accounts, id, |account| self.manages(Some(account.id)))
    }

    /// Finds an agent, if the caller is that agent or manages it.
    pub fn agent(&self, directory: &Directory, id: AgentId) -> Result<Arc<Agent>> {
        find::<Agent>(&directory.agents, id, |agent| self.speaks_for(directory, PrincipalId::Agent(agent.id)))
    }

    /// Finds a key, if the caller manages the principal that it acts as.
    pub fn key(&self, directory: &Directory, id: KeyId) -> Result<Arc<ApiKey>> {
        find::<ApiKey>(&directory.keys, id, |key| self.manages_principal(directory, key.principal))
    }

    /// Returns whether the caller may know of an integration. A person knows the organisation's and those
    /// that they manage, and an agent knows those that it has a grant on.
    pub fn knows_integration(&self, directory: &Directory, integration: &Integration) -> bool {
        match self.id() {
            PrincipalId::Account(_) => integration.owner.is_none() || self.manages(integration.owner),
            PrincipalId::Agent(agent) => directory.is_granted(agent, integration.id),
        }
    }

    /// Finds an integration that the caller may know of.
    pub fn integration(&self, directory: &Directory, id: IntegrationId) -> Result<Arc<Integration>> {
        find::<Integration>(&directory.integrations, id, |integration| {
            self.knows_integration(directory, integration)
        })
    }

    /// Finds an integration that the caller knows of, or that has been granted to an agent which they manage.
    pub(crate) fn bindable_integration(
        &self,
        directory: &Directory,
        agent: AgentId,
        id: IntegrationId,
    ) -> Result<Arc<Integration>> {
        find::<Integration>(&directory.integrations, id, |integration| {
            self.knows_integration(directory, integration) || directory.is_granted(agent, id)
        })
    }

    /// Finds an integration, and refuses a caller who may not change it.
    pub fn managed_integration(&self, directory: &Directory, id: IntegrationId) -> Result<Arc<Integration>> {
        let integration = self.integration(directory, id)?;
        if !self.manages(integration.owner) {
            return Err(Error::forbidden("only its owner or an administrator may manage an integration"));
        }
        Ok(integration)
    }

    /// Returns whether the caller speaks for the grant's agent or manages its integration.
    pub fn knows_grant(&self, directory: &Directory, grant: &Grant) -> bool {
        self.speaks_for(directory, PrincipalId::Agent(grant.agent))
            || self.managed_integration(directory, grant.integration).is_ok()
    }

    /// Finds a grant that the caller may know of.
    pub fn grant(&self, directory: &Directory, id: GrantId) -> Result<Arc<Grant>> {
        find::<Grant>(&directory.grants, id, |grant| self.knows_grant(directory, grant))
    }

    pub(crate) fn managed_grant(&self, directory: &Directory, id: GrantId) -> Result<Arc<Grant>> {
        let grant = self.grant(directory, id)?;
        let refusal =
            |_| Error::forbidden("only the integration's owner or an administrator may change a grant");
        self.managed_integration(directory, grant.integration).map(|_| grant).map_err(refusal)
    }
}

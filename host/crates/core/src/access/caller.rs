//! Which records a caller may know of and change. One that they may not know of is not found.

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

#[derive(Clone)]
pub enum Caller {
    Person(Arc<Account>),
    Agent(Arc<Agent>),
    Run(Arc<Running>),
}

impl Directory {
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
    pub fn id(&self) -> PrincipalId {
        match self {
            Self::Person(account) => PrincipalId::Account(account.id),
            Self::Agent(agent) => PrincipalId::Agent(agent.id),
            Self::Run(run) => PrincipalId::Agent(run.agent.id),
        }
    }

    pub fn running(&self) -> Result<&Running> {
        if let Self::Run(run) = self { Ok(run) } else { Err(Error::forbidden("this needs a run's token")) }
    }

    pub fn run(&self) -> Option<RunId> {
        if let Self::Run(run) = self { Some(run.lease.run) } else { None }
    }

    /// It is a run that outsiders can steer or hear, so it reaches nothing beyond its own chat.
    pub fn is_closed(&self) -> bool {
        matches!(self, Self::Run(run) if run.session.room().is_some() && run.audience.is_none())
    }

    pub fn is_admin(&self) -> bool {
        matches!(self, Self::Person(account) if account.admin)
    }

    pub fn require_admin(&self, to: &str) -> Result<()> {
        if self.is_admin() {
            Ok(())
        } else {
            Err(Error::forbidden(format!("only an administrator may {to}")))
        }
    }

    /// Whether they are this owner or an administrator. No owner means the organisation.
    pub fn manages(&self, owner: Option<AccountId>) -> bool {
        matches!(self, Self::Person(account) if account.admin || owner == Some(account.id))
    }

    pub fn manages_principal(&self, directory: &Directory, principal: PrincipalId) -> bool {
        self.manages(directory.person_behind(principal))
    }

    /// Whether they are this principal, or manage it.
    pub fn speaks_for(&self, directory: &Directory, principal: PrincipalId) -> bool {
        self.id() == principal || self.manages_principal(directory, principal)
    }

    /// Like [`Self::speaks_for`], except that a run does so only within its own session.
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

    /// The owner for something that they create or hand over.
    pub(crate) fn choose_owner(&self, directory: &Directory, owner: AccountId) -> Result<AccountId> {
        if !self.manages(Some(owner)) {
            return Err(
                Error::forbidden("only an administrator may name someone else as the owner").at("owner_id")
            );
        }
        self.account(directory, owner).map(|account| account.id).map_err(|error| error.at("owner_id"))
    }

    pub fn account(&self, directory: &Directory, id: AccountId) -> Result<Arc<Account>> {
        find::<Account>(&directory.accounts, id, |account| self.manages(Some(account.id)))
    }

    pub fn agent(&self, directory: &Directory, id: AgentId) -> Result<Arc<Agent>> {
        find::<Agent>(&directory.agents, id, |agent| self.speaks_for(directory, PrincipalId::Agent(agent.id)))
    }

    pub fn key(&self, directory: &Directory, id: KeyId) -> Result<Arc<ApiKey>> {
        find::<ApiKey>(&directory.keys, id, |key| self.manages_principal(directory, key.principal))
    }

    pub fn knows_integration(&self, directory: &Directory, integration: &Integration) -> bool {
        match self.id() {
            PrincipalId::Account(_) => integration.owner.is_none() || self.manages(integration.owner),
            PrincipalId::Agent(agent) => directory.is_granted(agent, integration.id),
        }
    }

    pub fn integration(&self, directory: &Directory, id: IntegrationId) -> Result<Arc<Integration>> {
        find::<Integration>(&directory.integrations, id, |integration| {
            self.knows_integration(directory, integration)
        })
    }

    /// One that they know of, or that an agent that they manage has been granted.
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

    pub fn managed_integration(&self, directory: &Directory, id: IntegrationId) -> Result<Arc<Integration>> {
        let integration = self.integration(directory, id)?;
        if !self.manages(integration.owner) {
            return Err(Error::forbidden("only its owner or an administrator may manage an integration"));
        }
        Ok(integration)
    }

    pub fn knows_grant(&self, directory: &Directory, grant: &Grant) -> bool {
        self.speaks_for(directory, PrincipalId::Agent(grant.agent))
            || self.managed_integration(directory, grant.integration).is_ok()
    }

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

//! Accounts, which stand for people.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{AccountId, PrincipalId};
use wakeline_store::Table;

use super::{Caller, Directory, DirectoryRecord, Records};
use crate::access::Change;
use crate::engine::Context;
use crate::wiring::Cascade;

/// A person who uses the server.
#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    /// The id, which stays the same when the handle changes.
    pub id: AccountId,
    /// The name by which they are addressed, which no other account or agent has.
    pub handle: String,
    /// Whether the person is an administrator.
    pub admin: bool,
}

impl DirectoryRecord for Account {
    type Key = AccountId;
    const TABLE: Table<AccountId, Self> = Table::new("accounts");

    fn key(&self) -> AccountId {
        self.id
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.accounts
    }

    fn index(&self, directory: &mut Directory) {
        directory.handles.insert(self.handle.clone(), PrincipalId::Account(self.id));
    }

    fn unindex(&self, directory: &mut Directory) {
        directory.release_handle(&self.handle, PrincipalId::Account(self.id));
    }
}

/// A request to create an account for a person.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    /// The name by which they are addressed. No other account or agent may have it.
    pub handle: String,
    /// Whether they are an administrator. The default is false.
    pub admin: Option<bool>,
}

impl NewAccount {
    pub(super) fn create(self, cx: &mut Context) -> Result<AccountId> {
        let id = cx.new_id();
        let handle = cx.directory.free_handle(&self.handle, PrincipalId::Account(id))?;
        Account { id, handle, admin: self.admin.unwrap_or(false) }.save(cx);
        Ok(id)
    }
}

impl Change for NewAccount {
    type Output = AccountId;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<AccountId> {
        caller.require_admin("create accounts")?;
        self.create(cx)
    }
}

/// A change to an account. Each field that is given replaces what was there.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountPatch {
    /// The name by which they are addressed. No other account or agent may have it.
    pub handle: Option<String>,
    /// Whether they are an administrator. The last administrator cannot be demoted.
    pub admin: Option<bool>,
}

/// Changes an account, as long as an administrator remains.
#[derive(Clone)]
pub struct UpdateAccount(pub AccountId, pub AccountPatch);

impl Change for UpdateAccount {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let Self(id, patch) = self;
        caller.require_admin("change accounts")?;
        let mut account = Arc::unwrap_or_clone(caller.account(&cx.directory, id)?);
        if let Some(handle) = patch.handle {
            account.handle = cx.directory.free_handle(&handle, PrincipalId::Account(id))?;
        }
        let is_demoted = account.admin && patch.admin == Some(false);
        if patch.admin == Some(true) {
            cx.directory.require_cleaned_up(id)?;
        }
        account.admin = patch.admin.unwrap_or(account.admin);
        account.save(cx);
        require_an_admin(&cx.directory)?;
        if is_demoted { cx.cascade(Cascade::AccountDemoted(id)) } else { Ok(()) }
    }
}

/// Deletes an account, unless it still owns an agent or an integration or is the last administrator.
#[derive(Clone)]
pub struct DeleteAccount(pub AccountId);

impl Change for DeleteAccount {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let Self(id) = self;
        caller.require_admin("delete accounts")?;
        let account = caller.account(&cx.directory, id)?;
        let agents = cx.directory.agents.values().filter(|agent| agent.owner == id).count();
        let integrations = cx.directory.integrations.values().filter(|it| it.owner == Some(id)).count();
        if agents + integrations > 0 {
            let message = format!(
                "`{}` still owns {agents} agent(s) and {integrations} integration(s); delete or hand over those first",
                account.handle
            );
            return Err(Error::conflict("still_an_owner", message));
        }
        account.delete(cx);
        require_an_admin(&cx.directory)?;
        cx.cascade(Cascade::AccountDeleted(id))
    }
}

fn require_an_admin(directory: &Directory) -> Result<()> {
    if directory.accounts.values().any(|account| account.admin) {
        return Ok(());
    }
    Err(Error::conflict("last_administrator", "that would leave no administrator"))
}

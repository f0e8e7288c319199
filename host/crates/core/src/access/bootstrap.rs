//! Installs the two keys that a server is started with: the master key and the administrator's key.

use serde::{Deserialize, Serialize};
use wakeline_base::crypto::{MasterKey, Secret};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{AccountId, KeyId, PrincipalId};
use wakeline_store::{Rows, Table};

use super::accounts::{Account, NewAccount};
use super::keys::{
    ApiKey, {self},
};
use super::{Directory, DirectoryRecord};
use crate::engine::{Command, Context};

const ADMIN_KEY: Table<(), Installed> = Table::new("admin_key");
const MASTER_KEY_FINGERPRINT: Table<(), u128> = Table::new("master_key");

#[derive(Serialize, Deserialize)]
struct Installed {
    account: AccountId,
    key: KeyId,
    digest: u128,
}

/// Returns whether the store already has its first keys, in which case generating new ones would not help.
pub fn is_set_up(rows: &dyn Rows) -> Result<bool> {
    Ok(ADMIN_KEY.get(rows, &())?.is_some())
}

/// Ties the store to its first master key, and refuses any other.
#[derive(Clone)]
pub struct PinMasterKey(u128);

impl PinMasterKey {
    /// Keeps only the key's fingerprint, so the key itself never reaches the store.
    pub fn new(key: &MasterKey) -> Self {
        Self(key.fingerprint(&[]))
    }
}

impl Command for PinMasterKey {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        match MASTER_KEY_FINGERPRINT.get(cx.rows, &())? {
            None => MASTER_KEY_FINGERPRINT.put(cx.rows, &(), &self.0),
            Some(pinned) if pinned == self.0 => {}
            Some(_) => {
                let message = "this is not the master key that the store's secrets are encrypted with";
                return Err(Error::conflict("wrong_master_key", message));
            }
        }
        Ok(())
    }
}

/// Gives the `admin` account the key that the server was started with, replacing the previous start-up key.
/// Installing the same key again changes nothing, so a revoked key stays revoked.
#[derive(Clone)]
pub struct InstallAdminKey(u128);

impl InstallAdminKey {
    /// Keeps only the token's digest, so the token itself never reaches the store.
    pub fn new(token: &Secret) -> Self {
        Self(keys::digest(token))
    }
}

/// Installs a generated key only if the store has none, since another node may have generated one at the same
/// moment.
#[derive(Clone)]
pub struct InstallFirstAdminKey(pub InstallAdminKey);

impl Command for InstallFirstAdminKey {
    /// The output is true if this key was installed.
    type Output = bool;

    fn apply(self, cx: &mut Context) -> Result<bool> {
        if is_set_up(cx.rows)? { Ok(false) } else { self.0.apply(cx).map(|()| true) }
    }
}

impl Command for InstallAdminKey {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        let Self(digest) = self;
        let last = ADMIN_KEY.get(cx.rows, &())?;
        if last.as_ref().is_some_and(|last| last.digest == digest)
            || cx.directory.keys_by_digest.contains_key(&digest)
        {
            return Ok(());
        }
        if let Some(key) = last.as_ref().and_then(|last| cx.directory.keys.get(&last.key).cloned()) {
            key.delete(cx);
        }
        let account = match last.and_then(|last| cx.directory.accounts.get(&last.account).cloned()) {
            Some(account) => {
                Account { admin: true, ..Account::clone(&account) }.save(cx);
                account.id
            }
            None => NewAccount { handle: free_admin_handle(&cx.directory), admin: Some(true) }.create(cx)?,
        };
        let key = cx.new_id();
        ApiKey {
            id: key,
            principal: PrincipalId::Account(account),
            name: Some("start-up key".into()),
            digest,
        }
        .save(cx);
        ADMIN_KEY.put(cx.rows, &(), &Installed { account, key, digest });
        Ok(())
    }
}

/// Finds an unused handle, since the first account may have been deleted and its handle taken.
fn free_admin_handle(directory: &Directory) -> String {
    let mut handles = std::iter::once("admin".into()).chain((2..).map(|n| format!("admin-{n}")));
    handles.find(|handle| directory.named(handle).is_err()).expect("there is no end of handles")
}

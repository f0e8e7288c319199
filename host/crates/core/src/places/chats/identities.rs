//! Identities link a person's account to their author id in a chat app.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AccountId, Id, IdentityId, IntegrationId};
use wakeline_base::text::{
    Typed, {self},
};
use wakeline_store::Table;

use super::bindings::require_chats;
use crate::access::{Caller, Change, Directory, DirectoryRecord, Records};
use crate::engine::Context;
use crate::wiring::Cascade;

/// A link between an account and an author in a chat app.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    /// The id by which the API names the link.
    pub id: IdentityId,
    /// The account that the author's messages are attributed to.
    pub account: AccountId,
    /// The chat integration in which the author id is valid.
    pub integration: IntegrationId,
    /// The provider's id for the person, which is compared in any letter case.
    pub author_id: String,
}

fn author_key(integration: IntegrationId, author_id: &str) -> (IntegrationId, String) {
    (integration, author_id.to_ascii_lowercase())
}

impl DirectoryRecord for Identity {
    type Key = IdentityId;
    const TABLE: Table<IdentityId, Self> = Table::new("identities");

    fn key(&self) -> IdentityId {
        self.id
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.identities
    }

    fn index(&self, directory: &mut Directory) {
        directory.accounts_by_author.insert(author_key(self.integration, &self.author_id), self.account);
    }

    fn unindex(&self, directory: &mut Directory) {
        directory.accounts_by_author.remove(&author_key(self.integration, &self.author_id));
    }
}

impl Directory {
    pub(crate) fn account_of(&self, integration: IntegrationId, author_id: &str) -> Option<AccountId> {
        self.accounts_by_author.get(&author_key(integration, author_id)).copied()
    }
}

/// Returns an identity, or "not found" unless the caller manages its account.
pub fn visible(directory: &Directory, caller: &Caller, id: IdentityId) -> Result<Arc<Identity>> {
    let identity = directory.identities.get(&id).filter(|identity| caller.manages(Some(identity.account)));
    identity.cloned().ok_or_else(|| id.not_found())
}

/// A request to link an account to an author in a chat app.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewIdentity {
    integration_id: IntegrationId,
    /// As in the `meta.author_id` of their messages.
    #[schema(value_type = String)]
    author_id: Typed,
}

/// Links an account to a chat identity with no proof, which only an administrator may do.
#[derive(Clone)]
pub struct Link(pub AccountId, pub NewIdentity);

impl Change for Link {
    type Output = IdentityId;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<IdentityId> {
        let Self(account, NewIdentity { integration_id, author_id }) = self;
        // Nothing proves the claim, and a link makes a stranger's chat a colleague's.
        caller.require_admin("link an account to a chat identity")?;
        caller.account(&cx.directory, account)?;
        let integration = caller.integration(&cx.directory, integration_id).at("integration_id")?;
        require_chats(&cx.directory, &integration).at("integration_id")?;
        let author_id = text::label(&author_id.text()).at("author_id")?;
        link(cx, account, integration_id, author_id)
    }
}

pub(super) fn link(
    cx: &mut Context,
    account: AccountId,
    integration: IntegrationId,
    author_id: String,
) -> Result<IdentityId> {
    if let Some(holder) = cx.directory.account_of(integration, &author_id) {
        let message = format!("`{author_id}` is already linked to {holder}");
        return Err(Error::conflict("already_linked", message).at("author_id"));
    }
    let id = cx.new_id();
    Identity { id, account, integration, author_id }.save(cx);
    Ok(id)
}

/// Removes the link between an account and a chat identity.
#[derive(Clone)]
pub struct Unlink(pub IdentityId);

impl Change for Unlink {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        visible(&cx.directory, caller, self.0)?.unlink(cx)
    }
}

impl Identity {
    fn unlink(&self, cx: &mut Context) -> Result<()> {
        self.delete(cx);
        cx.cascade(Cascade::ChatsChanged(self.integration))
    }
}

pub(crate) fn unlink_all(cx: &mut Context, account: AccountId) -> Result<()> {
    let identities = cx.directory.identities.clone();
    identities.values().filter(|identity| identity.account == account).try_for_each(|it| it.unlink(cx))
}

//! Tracks chats that their provider has given a new id, as Telegram does when a group becomes a supergroup.
//!
//! Sessions and chat state stay under a chat's first id. A binding or an `external` mark may name either id.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::IntegrationId;
use wakeline_store::Table;

use crate::access::{Directory, DirectoryRecord, Records};
use crate::engine::Context;
use crate::wiring::Cascade;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ChatMove {
    pub(super) integration: IntegrationId,
    first_id: String,
    new_id: String,
}

impl DirectoryRecord for ChatMove {
    type Key = (IntegrationId, String);
    const TABLE: Table<Self::Key, Self> = Table::new("chat_moves");

    fn key(&self) -> Self::Key {
        (self.integration, self.first_id.clone())
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.chat_moves
    }

    fn index(&self, directory: &mut Directory) {
        directory.first_chat_ids.insert((self.integration, self.new_id.clone()), self.first_id.clone());
    }

    fn unindex(&self, directory: &mut Directory) {
        directory.first_chat_ids.remove(&(self.integration, self.new_id.clone()));
    }
}

/// The ids of one chat, which are the same unless it has moved.
pub(crate) struct ChatIds<'a> {
    pub(crate) first: &'a str,
    pub(crate) current: &'a str,
}

impl ChatIds<'_> {
    pub(crate) fn any(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        is_meant(self.first) || is_meant(self.current)
    }
}

impl Directory {
    pub(crate) fn chat_ids<'a>(&'a self, integration: IntegrationId, id: &'a str) -> ChatIds<'a> {
        let first = self.first_chat_ids.get(&(integration, id.into())).map_or(id, String::as_str);
        let moved = self.chat_moves.get(&(integration, first.into()));
        ChatIds { first, current: moved.map_or(first, |moved| &moved.new_id) }
    }
}

pub(super) fn record(cx: &mut Context, integration: IntegrationId, from: &str, to: &str) -> Result<()> {
    let ids = cx.directory.chat_ids(integration, from);
    if ids.any(|id| id == to) {
        return Ok(());
    }
    ChatMove { integration, first_id: ids.first.into(), new_id: to.into() }.save(cx);
    let directory = cx.directory.clone();
    let granted =
        directory.grants.values().filter(|grant| grant.integration == integration).map(|grant| grant.agent);
    let moved = |agent| Cascade::ChatMoved { agent, integration, from: from.into(), to: to.into() };
    granted.unique().try_for_each(|agent| cx.cascade(moved(agent)))
}

//! The records that every request consults, kept in memory as well as in the store.

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::{HashMap, OrdMap, OrdSet};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{
    AccountId, AgentId, BindingId, GrantId, Id, IntegrationId, KeyId, MemberId, MobId, PrincipalId, WebhookId,
};
use wakeline_base::key::Key;
use wakeline_base::order::Order;
use wakeline_base::{limits, text};
use wakeline_store::{Rows, Table, Writes};

use super::accounts::Account;
use super::agents::Agent;
use super::grants::Grant;
use super::keys::ApiKey;
use super::sign_ins::SignIn;
use crate::consumers::subscriptions::Subscription;
use crate::engine::Context;
use crate::intake::integrations::Integration;
use crate::intake::plugins::{Manifest, Plugin};
use crate::places::chats::bindings::{Binding, ChatKey};
use crate::places::chats::identities::Identity;
use crate::places::chats::moves::ChatMove;
use crate::places::mobs::Mob;
use crate::places::mobs::channels::Channel;
use crate::places::mobs::members::Member;
use crate::places::mobs::webhooks::Webhook;
use crate::work::tables;

pub type Records<T> = OrdMap<<T as DirectoryRecord>::Key, Arc<T>>;

/// Cheap to copy, so a command changes its own copy and a reader keeps the one that it started with.
#[derive(Clone, Default)]
pub struct Directory {
    pub accounts: Records<Account>,
    pub agents: Records<Agent>,
    pub keys: Records<ApiKey>,
    pub grants: Records<Grant>,
    pub integrations: Records<Integration>,
    pub plugins: Records<Plugin>,
    pub tables: Records<tables::Table>,
    pub bindings: Records<Binding>,
    pub identities: Records<Identity>,
    pub(crate) chat_moves: Records<ChatMove>,
    pub mobs: Records<Mob>,
    pub channels: Records<Channel>,
    pub members: Records<Member>,
    pub webhooks: Records<Webhook>,
    pub subscriptions: Records<Subscription>,
    pub sign_ins: Records<SignIn>,

    pub(crate) bindings_by_chat: HashMap<ChatKey, BindingId>,
    pub(crate) accounts_by_author: HashMap<(IntegrationId, String), AccountId>,
    /// By the id that each chat has moved to.
    pub(crate) first_chat_ids: HashMap<(IntegrationId, String), String>,
    pub(crate) members_by_mob: OrdMap<(MobId, PrincipalId), MemberId>,
    pub(crate) webhooks_by_digest: HashMap<u128, WebhookId>,
    pub(super) handles: HashMap<String, PrincipalId>,
    pub(super) keys_by_digest: HashMap<u128, KeyId>,
    pub(super) grants_by_agent: OrdSet<(AgentId, GrantId)>,
}

/// A kind of record in the directory.
pub trait DirectoryRecord: Clone + Serialize + DeserializeOwned {
    type Key: Key + Ord + Clone;
    const TABLE: Table<Self::Key, Self>;

    fn key(&self) -> Self::Key;
    fn records(directory: &mut Directory) -> &mut Records<Self>;

    /// Enters it in the directory's look-ups.
    fn index(&self, _: &mut Directory) {}
    fn unindex(&self, _: &mut Directory) {}

    fn save(self, cx: &mut Context) {
        Self::TABLE.put(cx.rows, &self.key(), &self);
        Arc::make_mut(&mut cx.directory).insert(self);
    }

    fn delete(&self, cx: &mut Context) {
        Self::TABLE.delete(cx.rows, &self.key());
        Arc::make_mut(&mut cx.directory).remove::<Self>(&self.key());
    }
}

/// One kind of record, whatever its type.
struct Kind {
    table: &'static str,
    load: fn(&mut Directory, &dyn Rows) -> Result<()>,
    follow: fn(&mut Directory, &Writes) -> Result<()>,
}

const fn kind<T: DirectoryRecord>() -> Kind {
    Kind { table: T::TABLE.name(), load: Directory::load_all::<T>, follow: Directory::follow::<T> }
}

const KINDS: [Kind; 16] = [
    kind::<Account>(),
    kind::<Agent>(),
    kind::<ApiKey>(),
    kind::<Grant>(),
    kind::<Integration>(),
    kind::<Plugin>(),
    kind::<tables::Table>(),
    kind::<Binding>(),
    kind::<Identity>(),
    kind::<ChatMove>(),
    kind::<Mob>(),
    kind::<Channel>(),
    kind::<Member>(),
    kind::<Webhook>(),
    kind::<Subscription>(),
    kind::<SignIn>(),
];

impl Directory {
    pub fn load(rows: &dyn Rows) -> Result<Self> {
        let mut directory = Self::default();
        KINDS.iter().try_for_each(|kind| (kind.load)(&mut directory, rows)).map(|()| directory)
    }

    /// What another node's directory needs of a commit.
    pub(crate) fn part_of(writes: &Writes) -> Writes {
        writes.only(&KINDS.map(|kind| kind.table))
    }

    pub fn after(self: &Arc<Self>, writes: &Writes) -> Result<Arc<Self>> {
        if writes.is_empty() {
            return Ok(self.clone());
        }
        let mut next = Self::clone(self);
        KINDS.iter().try_for_each(|kind| (kind.follow)(&mut next, writes)).map(|()| next.into())
    }

    fn load_all<T: DirectoryRecord>(&mut self, rows: &dyn Rows) -> Result<()> {
        T::TABLE.scan(rows, .., Order::Asc).try_for_each(|row| row.map(|(_, record)| self.insert(record)))
    }

    fn follow<T: DirectoryRecord>(&mut self, writes: &Writes) -> Result<()> {
        let changes = T::TABLE.changes_in(writes)?;
        // All first, since one may have taken a name that another gave up.
        changes.iter().for_each(|(key, _)| self.remove::<T>(key));
        changes.into_iter().filter_map(|(_, record)| record).for_each(|record| self.insert(record));
        Ok(())
    }

    fn insert<T: DirectoryRecord>(&mut self, record: T) {
        self.remove::<T>(&record.key());
        record.index(self);
        T::records(self).insert(record.key(), Arc::new(record));
    }

    fn remove<T: DirectoryRecord>(&mut self, key: &T::Key) {
        if let Some(record) = T::records(self).remove(key) {
            record.unindex(self);
        }
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.plugins.values().map(|plugin| &*plugin.serving().manifest)
    }

    /// Mobs' webhooks included.
    pub(crate) fn integrations_with(&self, provider: &str) -> impl Iterator<Item = &Arc<Integration>> {
        let of_webhooks = self.webhooks.values().map(|webhook| &webhook.connection);
        self.integrations
            .values()
            .chain(of_webhooks)
            .filter(move |integration| integration.provider == provider)
    }

    /// The one that is given, or else all.
    pub(crate) fn agents_among(&self, only: Option<AgentId>) -> Vec<AgentId> {
        only.map_or_else(|| self.agents.keys().copied().collect(), |agent| vec![agent])
    }

    pub(crate) fn grants_of(&self, agent: AgentId) -> impl Iterator<Item = &Arc<Grant>> {
        let ids = self.grants_by_agent.range((agent, GrantId::MIN)..=(agent, GrantId::MAX));
        ids.filter_map(|(_, id)| self.grants.get(id))
    }

    /// Whether the agent has any grant on it, eligible or not.
    pub(crate) fn is_granted(&self, agent: AgentId, integration: IntegrationId) -> bool {
        self.grants_of(agent).any(|grant| grant.integration == integration)
    }

    /// One of the other kind may have taken it in the same commit.
    pub(super) fn release_handle(&mut self, handle: &str, holder: PrincipalId) {
        if self.handles.get(handle) == Some(&holder) {
            self.handles.remove(handle);
        }
    }

    /// The handle as it is stored, if nobody but `holder` has it. People and agents share one set.
    pub(super) fn free_handle(&self, typed: &str, holder: PrincipalId) -> Result<String> {
        let handle = normal_handle(typed);
        if !(1..=limits::HANDLE_CHARS).contains(&handle.len()) || !handle.chars().all(text::is_in_handle) {
            let (typed, most) = (text::excerpt(typed), limits::HANDLE_CHARS);
            let message =
                format!("`{typed}` is not a handle: 1 to {most} of `a` to `z`, digits, `_` and `-`");
            return Err(Error::invalid(message).at("handle"));
        }
        if self.handles.get(&handle).is_some_and(|other| *other != holder) {
            return Err(
                Error::conflict("handle_taken", format!("the handle `{handle}` is taken")).at("handle")
            );
        }
        Ok(handle)
    }

    pub(crate) fn holder_of(&self, handle: &str) -> Option<PrincipalId> {
        self.handles.get(&normal_handle(handle)).copied()
    }

    pub fn handle_of(&self, principal: PrincipalId) -> Option<&str> {
        match principal {
            PrincipalId::Account(id) => self.accounts.get(&id).map(|account| account.handle.as_str()),
            PrincipalId::Agent(id) => self.agents.get(&id).map(|agent| agent.handle.as_str()),
        }
    }

    /// A person, or an agent's owner.
    pub(crate) fn person_behind(&self, principal: PrincipalId) -> Option<AccountId> {
        match principal {
            PrincipalId::Account(id) => Some(id),
            PrincipalId::Agent(id) => self.agents.get(&id).map(|agent| agent.owner),
        }
    }

    /// The person or the agent that an id or a handle names.
    pub fn named(&self, typed: &str) -> Result<PrincipalId> {
        let by_id = PrincipalId::try_from(typed.to_owned()).ok().filter(|&id| self.handle_of(id).is_some());
        by_id.or_else(|| self.holder_of(typed)).ok_or_else(|| {
            Error::invalid(format!("`{}` is no account's or agent's id or handle", text::excerpt(typed)))
        })
    }

    pub(crate) fn principals(&self, typed: &[String], most: usize) -> Result<BTreeSet<PrincipalId>> {
        if typed.len() > most {
            return Err(Error::invalid(format!("name at most {most}")));
        }
        typed.iter().map(|typed| self.named(typed)).collect()
    }
}

fn normal_handle(typed: &str) -> String {
    typed.trim().trim_start_matches('@').to_lowercase()
}

//! A binding gives an agent a chat integration, or some of its chats.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Room;
use crate::access::{self, Caller, Directory, Listed, Roster};
use crate::engine::{Change, Context};
use crate::error::{At, Error, Result};
use crate::events::Chat;
use crate::ids::{AccountId, AgentId, BindingId, Id, IntegrationId, PrincipalId};
use crate::integrations::Integration;
use crate::json::given;
use crate::limits;
use crate::store::Table;
use crate::text::{self, Typed};

#[derive(Clone, Serialize, Deserialize)]
pub struct Binding {
    pub id: BindingId,
    pub agent: AgentId,
    pub integration: IntegrationId,
    /// None for all the chats that no other binding names.
    pub conversations: Option<Vec<String>>,
    pub direct_messages: bool,
    pub mentions: bool,
    pub all_messages: bool,
    /// Authors' ids and accounts' ids. None for anyone.
    pub senders: Option<Vec<String>>,
}

/// One chat of an integration, or the rest of them.
pub type Claim = (IntegrationId, Option<String>);

fn claim(integration: IntegrationId, conversation: Option<&String>) -> Claim {
    (integration, conversation.map(|id| id.to_ascii_lowercase()))
}

impl Listed for Binding {
    type Key = BindingId;
    const TABLE: Table<BindingId, Self> = Table::new("bindings");

    fn key(&self) -> BindingId {
        self.id
    }

    fn roster(directory: &mut Directory) -> &mut Roster<Self> {
        &mut directory.bindings
    }

    fn index(&self, directory: &mut Directory) {
        directory.bindings_by_chat.extend(self.claims().into_iter().map(|claim| (claim, self.id)));
    }

    fn unindex(&self, directory: &mut Directory) {
        self.claims().iter().for_each(|claim| _ = directory.bindings_by_chat.remove(claim));
    }
}

impl Directory {
    pub fn binding_of(&self, room: &Room) -> Option<&Arc<Binding>> {
        let holder = |conversation| self.bindings_by_chat.get(&claim(room.integration, conversation));
        self.bindings.get(holder(Some(&room.conversation_id)).or_else(|| holder(None))?)
    }

    pub fn is_bound(&self, agent: AgentId, room: &Room) -> bool {
        self.binding_of(room).is_some_and(|binding| binding.agent == agent)
    }
}

impl Binding {
    fn claims(&self) -> Vec<Claim> {
        match &self.conversations {
            Some(named) => named.iter().map(|id| claim(self.integration, Some(id))).collect(),
            None => vec![claim(self.integration, None)],
        }
    }

    pub(super) fn listens_to(&self, author_id: Option<&str>, account: Option<AccountId>) -> bool {
        let is_them = |sender: &String| {
            author_id.is_some_and(|id| id.eq_ignore_ascii_case(sender))
                || account.is_some_and(|account| sender.parse().ok() == Some(account))
        };
        self.senders.as_ref().is_none_or(|senders| senders.iter().any(is_them))
    }

    pub(super) fn takes(
        &self,
        chat: &Chat,
        has_joined_thread: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        Ok(match chat.is_one_to_one {
            true => self.direct_messages,
            false => self.all_messages || self.mentions && (chat.mentioned || has_joined_thread()?),
        })
    }

    pub fn is_visible_to(&self, caller: &Caller, directory: &Directory) -> bool {
        caller.speaks_for(directory, PrincipalId::Agent(self.agent))
            || caller.managed_integration(directory, self.integration).is_ok()
    }

    fn with(mut self, terms: BindingPatch) -> Result<Self> {
        if let Some(conversations) = terms.conversations {
            self.conversations = ids(conversations).at("conversations")?;
        }
        if let Some(senders) = terms.senders {
            self.senders = ids(senders).at("senders")?;
        }
        self.direct_messages = terms.direct_messages.unwrap_or(self.direct_messages);
        self.mentions = terms.mentions.unwrap_or(self.mentions);
        self.all_messages = terms.all_messages.unwrap_or(self.all_messages);
        Ok(self)
    }

    /// The agent will read private chats, and its owner will pay, so both sides must agree.
    fn save_for(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        if !caller.manages_principal(&cx.directory, PrincipalId::Agent(self.agent))
            || caller.managed_integration(&cx.directory, self.integration).is_err()
        {
            let message = "a binding needs someone who owns both the agent and the integration, or an \
                           administrator";
            return Err(Error::forbidden(message));
        }
        let holder = |claim: &Claim| cx.directory.bindings_by_chat.get(claim).filter(|id| **id != self.id);
        if let Some((claim, holder)) = self.claims().iter().find_map(|claim| Some((claim, holder(claim)?))) {
            let chats = claim.1.as_ref().map_or("all chats that none names".into(), |id| format!("`{id}`"));
            let message = format!("a chat has one agent, and {holder} already has {chats}");
            return Err(Error::conflict("chat_taken", message).at("conversations"));
        }
        // Naming a chat takes it from whoever has the rest.
        let rest = cx.directory.bindings_by_chat.get(&claim(self.integration, None));
        let others = rest.and_then(|id| cx.directory.bindings.get(id)).map(|rest| rest.agent);
        let agents = [Some(self.agent), others.filter(|other| *other != self.agent)];
        self.save(cx);
        agents.into_iter().flatten().try_for_each(|agent| access::reconsider(cx, Some(agent)))
    }
}

/// An empty list is refused, since it could mean none or all.
fn ids(typed: Option<Vec<Typed>>) -> Result<Option<Vec<String>>> {
    let Some(typed) = typed else { return Ok(None) };
    if !(1..=limits::BINDING_IDS).contains(&typed.len()) {
        return Err(Error::invalid(format!("give 1 to {} ids, or null for all", limits::BINDING_IDS)));
    }
    typed.into_iter().map(|id| text::label(&id.text())).collect::<Result<_>>().map(Some)
}

pub(super) fn require_chats(directory: &Directory, integration: &Integration) -> Result<()> {
    if directory.plugin(&integration.provider)?.serving().manifest.is_for_chats() {
        return Ok(());
    }
    Err(Error::invalid(format!("{integration} is for `{}`, which has no chats", integration.provider)))
}

pub fn visible(directory: &Directory, caller: &Caller, id: BindingId) -> Result<Arc<Binding>> {
    let binding = directory.bindings.get(&id).filter(|binding| binding.is_visible_to(caller, directory));
    binding.cloned().ok_or_else(|| id.not_found())
}

#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBinding {
    agent_id: AgentId,
    integration_id: IntegrationId,
    /// The chats' ids. The default is every chat that no other binding names.
    #[schema(value_type = Option<Vec<String>>)]
    conversations: Option<Vec<Typed>>,
    /// The default is true.
    direct_messages: Option<bool>,
    /// With what follows in a thread that the agent has joined. The default is true.
    mentions: Option<bool>,
    /// Every message in a shared chat. The default is false.
    all_messages: Option<bool>,
    /// Authors' ids, or the ids of accounts that are linked to them. The default is anyone.
    #[schema(value_type = Option<Vec<String>>)]
    senders: Option<Vec<Typed>>,
}

impl Change for NewBinding {
    type Output = BindingId;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<BindingId> {
        let Self {
            agent_id,
            integration_id,
            conversations,
            direct_messages,
            mentions,
            all_messages,
            senders,
        } = self;
        let integration = caller.integration(&cx.directory, integration_id).at("integration_id")?;
        require_chats(&cx.directory, &integration).at("integration_id")?;
        let default = Binding {
            id: cx.new_id(),
            agent: caller.agent(&cx.directory, agent_id).at("agent_id")?.id,
            integration: integration_id,
            conversations: None,
            direct_messages: true,
            mentions: true,
            all_messages: false,
            senders: None,
        };
        let (id, conversations, senders) = (default.id, Some(conversations), Some(senders));
        let terms = BindingPatch { conversations, direct_messages, mentions, all_messages, senders };
        default.with(terms)?.save_for(caller, cx).map(|()| id)
    }
}

#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BindingPatch {
    /// Null means every chat that no other binding names.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    conversations: Option<Option<Vec<Typed>>>,
    direct_messages: Option<bool>,
    mentions: Option<bool>,
    all_messages: Option<bool>,
    /// Null means anyone.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    senders: Option<Option<Vec<Typed>>>,
}

#[derive(Clone)]
pub struct UpdateBinding(pub BindingId, pub BindingPatch);

impl Change for UpdateBinding {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        Arc::unwrap_or_clone(visible(&cx.directory, caller, self.0)?).with(self.1)?.save_for(caller, cx)
    }
}

/// Either side may end it.
#[derive(Clone)]
pub struct DeleteBinding(pub BindingId);

impl Change for DeleteBinding {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let Caller::Person(_) = caller else {
            return Err(Error::forbidden("only a person may delete a binding"));
        };
        let binding = visible(&cx.directory, caller, self.0)?;
        binding.delete(cx);
        access::reconsider(cx, Some(binding.agent))
    }
}

pub fn delete_all(cx: &mut Context, agent: AgentId) {
    let bindings = cx.directory.bindings.clone();
    bindings.values().filter(|binding| binding.agent == agent).for_each(|binding| binding.delete(cx));
}

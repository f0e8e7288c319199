//! Lets a user give a handle or a name wherever the API wants an id.

use anyhow::{Context, Result, bail};
use serde_json::Value;
use wakeline_api::{
    Account, Agent, Argument, Builder, Call, Channel, CreateWait, Field, Filter, Integration, ListAccounts,
    ListAgents, ListChannels, ListIntegrations, ListMobs, ListRoutines, ListTables, Location, Me, Mob,
    Operation, Page, Routine, Table,
};
use wakeline_base::ids::{AccountId, AgentId, ChannelId, Id, IntegrationId, MobId, RoutineId, TableId};
use wakeline_base::text::{list, suggestion};

use super::pages::{self, PageFlags};
use crate::http::{self, Client};

/// A kind of object that goes by a name as well as by an id.
pub(super) struct Collection {
    noun: &'static str,
    /// The first segment of its routes.
    route: &'static str,
    list: fn() -> Call,
    id_field: &'static str,
    id_schema: &'static str,
    name_field: &'static str,
    is_id: fn(&str) -> bool,
}

const ACCOUNTS: Collection =
    Collection::new::<ListAccounts, AccountId, _>("account", Account::ID, Account::HANDLE);
const AGENTS: Collection = Collection::new::<ListAgents, AgentId, _>("agent", Agent::ID, Agent::HANDLE);
pub(super) const CHANNELS: Collection =
    Collection::new::<ListChannels, ChannelId, _>("channel", Channel::ID, Channel::NAME);
pub(super) const INTEGRATIONS: Collection =
    Collection::new::<ListIntegrations, IntegrationId, _>("integration", Integration::ID, Integration::NAME);
const MOBS: Collection = Collection::new::<ListMobs, MobId, _>("mob", Mob::ID, Mob::NAME);
pub(super) const ROUTINES: Collection =
    Collection::new::<ListRoutines, RoutineId, _>("routine", Routine::ID, Routine::NAME);
const TABLES: Collection = Collection::new::<ListTables, TableId, _>("table", Table::ID, Table::NAME);

const COLLECTIONS: [&Collection; 7] =
    [&ACCOUNTS, &AGENTS, &CHANNELS, &INTEGRATIONS, &MOBS, &ROUTINES, &TABLES];

impl Collection {
    const fn new<List, I, S>(noun: &'static str, id: Field<S>, name: Field<S>) -> Self
    where
        List: Operation<Output = Page<S>>,
        I: Id,
    {
        assert!(!id.schema.is_empty(), "the fields that hold such an id are found by its schema's name");
        Self {
            noun,
            route: List::ROUTE,
            list: || Builder::<List>::default().into(),
            id_field: id.name,
            id_schema: id.schema,
            name_field: name.name,
            is_id: |typed| typed.parse::<I>().is_ok(),
        }
    }

    /// Returns the id of the one object that goes by what was typed.
    pub(super) async fn id(&self, client: &Client, typed: &str) -> Result<String> {
        find_id(client, &[self], typed).await
    }
}

/// Puts ids in place of the names in a call: in its path's first parameter, and in each field that holds an
/// id.
pub(crate) async fn resolve(client: &Client, mut call: Call) -> Result<Call> {
    for (position, argument) in call.arguments.iter_mut().enumerate() {
        let is_subject = position == 0 && argument.location == Location::Path;
        let holds = |collection: &&Collection| match argument.schema {
            _ if is_subject => call.route.split('/').next() == Some(collection.route),
            principal if principal == Me::ID.schema => {
                [ACCOUNTS.route, AGENTS.route].contains(&collection.route)
            }
            schema => schema == collection.id_schema,
        };
        let collections = Vec::from_iter(COLLECTIONS.into_iter().filter(holds));
        if !collections.is_empty() {
            argument.set(&find_id(client, &collections, &argument.text()).await?);
        } else if is_subject {
            argument.set(&argument.text().trim());
        } else if [CreateWait::ANY_OF.name, CreateWait::ALL_OF.name].contains(&argument.name) {
            resolve_branches(client, argument).await?;
        }
    }
    Ok(call)
}

/// Resolves the integrations in a wait's list of filters, which the user typed as JSON.
async fn resolve_branches(client: &Client, list: &mut Argument) -> Result<()> {
    let mut branches: Value = serde_json::from_str(list.json())?;
    for branch in branches.as_array_mut().into_iter().flatten() {
        if let Some(Value::String(typed)) = branch.get_mut(Filter::INTEGRATION_ID.name) {
            *typed = INTEGRATIONS.id(client, typed).await?;
        }
    }
    list.set(&branches);
    Ok(())
}

/// Returns the id of the one object, among these collections, that goes by what was typed.
async fn find_id(client: &Client, collections: &[&Collection], typed: &str) -> Result<String> {
    let typed = typed.trim();
    if collections.iter().any(|collection| (collection.is_id)(typed)) {
        return Ok(typed.into());
    }

    let (mut known, mut refusal) = (Vec::new(), None);
    for collection in collections {
        let listing = pages::read_resolved::<Value>(client, &(collection.list)(), PageFlags::all()).await;
        match listing.with_context(|| format!("cannot look up `{typed}`")) {
            // A caller who may not list the collection still knows their own handle.
            Err(error) if http::status(&error) == Some(403) => {
                let me = client.me().await?;
                let (handle, id) = (me.text(Me::HANDLE)?, me.text(Me::ID)?);
                known.extend((collection.is_id)(&id).then_some((handle, id)));
                refusal = Some(error);
            }
            listing => known.extend(listing?.items.iter().filter_map(|item| {
                item.at(collection.name_field).as_text().zip(item.at(collection.id_field).as_text())
            })),
        }
    }

    let ids_where = |fits: &dyn Fn(&str) -> bool| -> Vec<_> {
        known.iter().filter(|(name, _)| fits(name)).map(|(_, id)| id).collect()
    };
    let mut ids = ids_where(&|name| name == typed);
    if ids.is_empty() {
        let loosely = typed.trim_start_matches('@').to_lowercase();
        ids = ids_where(&|name| name.to_lowercase() == loosely);
    }
    let noun = collections.iter().map(|collection| collection.noun).collect::<Vec<_>>().join(" or ");
    match (&ids[..], refusal) {
        ([id], _) => Ok(id.to_string()),
        ([], Some(refusal)) => Err(refusal),
        ([], None) => {
            bail!("there is no {noun} `{typed}`{}", suggestion(typed, known.iter().map(|(name, _)| &**name)))
        }
        _ => bail!("more than one {noun} is called `{typed}`; give one of the ids {}", list(ids)),
    }
}

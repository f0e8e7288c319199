//! A handle or a name does wherever an id is wanted.

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::Value;
use wakeline_base::ids::Id;
use wakeline_base::text::{list, suggestion};

use super::Resource;
use super::accounts::ACCOUNTS;
use super::agents::AGENTS;
use super::integrations::INTEGRATIONS;
use super::pages::{
    Paging, {self},
};
use super::routines::ROUTINES;
use crate::api::{
    Client, {self},
};
use crate::input::Object;

/// The fields of requests that hold an id, and what of.
const REFERENCES: [(&str, &[&Resource]); 6] = [
    ("agent_id", &[&AGENTS]),
    ("integration_id", &[&INTEGRATIONS]),
    ("owner_id", &[&ACCOUNTS]),
    ("principal_id", &[&ACCOUNTS, &AGENTS]),
    ("routine_id", &[&ROUTINES]),
    ("target_id", &[&ACCOUNTS]),
];

pub(crate) struct Naming {
    field: &'static str,
    is_id: fn(&str) -> bool,
}

impl Naming {
    pub(crate) const fn by<I: Id>(field: &'static str) -> Option<Self> {
        Some(Self { field, is_id: |typed| typed.parse::<I>().is_ok() })
    }
}

/// The flags that were given, as a request's fields, with ids in place of names.
pub(crate) async fn resolved(client: &Client, flags: &impl Serialize) -> Result<Object> {
    let Value::Object(mut fields) = serde_json::to_value(flags)? else { return Ok(Object::new()) };
    fields.retain(|_, value| !value.is_null());
    resolve(client, &mut fields).await?;
    if let Some(Value::Array(branches)) = fields.get_mut("any_of") {
        for branch in branches.iter_mut().filter_map(Value::as_object_mut) {
            resolve(client, branch).await?;
        }
    }
    Ok(fields)
}

async fn resolve(client: &Client, fields: &mut Object) -> Result<()> {
    for (field, resources) in REFERENCES {
        if let Some(Value::String(typed)) = fields.get_mut(field) {
            *typed = id(client, resources, typed).await?;
        }
    }
    Ok(())
}

/// The id of the one object, among these resources, that goes by what was typed.
pub(crate) async fn id(client: &Client, resources: &[&Resource], typed: &str) -> Result<String> {
    let typed = typed.trim();
    if resources.iter().any(|resource| resource.naming.as_ref().is_none_or(|naming| (naming.is_id)(typed))) {
        return Ok(typed.into());
    }

    let (mut known, mut refusal) = (Vec::new(), None);
    for Resource { collection, naming, .. } in resources {
        let Some(naming) = naming else { continue };
        let page = pages::read(client, &[collection], &Object::new(), Paging::all()).await;
        match page.with_context(|| format!("cannot look up `{typed}`")) {
            // Whoever may not list their kind still knows their own handle.
            Err(error) if api::status(&error) == Some(403) => {
                let me = client.me().await?;
                known.extend((naming.is_id)(&me.id).then_some((me.handle, me.id)));
                refusal = Some(error);
            }
            page => {
                for item in page?.items {
                    known.push((item.text(naming.field)?, item.text("id")?));
                }
            }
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
    let noun = resources.iter().map(|resource| resource.noun).collect::<Vec<_>>().join(" or ");
    match (&ids[..], refusal) {
        ([id], _) => Ok(id.to_string()),
        ([], Some(refusal)) => Err(refusal),
        ([], None) => {
            bail!("there is no {noun} `{typed}`{}", suggestion(typed, known.iter().map(|(name, _)| &**name)))
        }
        _ => bail!("more than one {noun} is called `{typed}`; give one of the ids {}", list(ids)),
    }
}

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use wakeline_base::ids::IntegrationId;

use super::pages::Paging;
use super::{Naming, Resource};
use crate::input::{
    Pair, Secrets, {self},
};
use crate::terminal::Terminal;

pub(crate) const INTEGRATIONS: Resource = Resource {
    noun: "integration",
    collection: "integrations",
    columns: &["id", "provider", "name", "owner_id", "created_at"],
    naming: Naming::by::<IntegrationId>("name"),
};

#[derive(Subcommand)]
pub enum Verb {
    /// Connect a provider, and show the URL to give it
    Create(New),
    /// List integrations
    List(Paging),
    /// Show an integration
    Get { integration: String },
    /// Change an integration
    Update {
        integration: String,
        #[command(flatten)]
        patch: Patch,
    },
    /// Replace an integration's secrets
    Rotate {
        integration: String,
        #[command(flatten)]
        rotation: Rotation,
    },
    /// Delete an integration and its grants
    Delete { integration: String },
}

#[derive(Args, Serialize)]
pub struct New {
    /// Such as `github`; `plugin get PROVIDER` shows its secrets and settings
    provider: String,
    /// What you will call it
    name: String,
    #[command(flatten)]
    secrets: Secrets,
    /// A setting; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = input::pair)]
    #[serde(serialize_with = "input::as_object")]
    config: Vec<Pair>,
    /// The person who owns it [default: the organisation, if you are an administrator]
    #[arg(long, visible_alias = "owner", value_name = "ACCOUNT")]
    owner_id: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Patch {
    /// A new name
    #[arg(long)]
    name: Option<String>,
    /// A setting to change, or to remove with NAME=null; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = input::pair)]
    #[serde(serialize_with = "input::as_object")]
    config: Vec<Pair>,
    /// A new owner
    #[arg(long, visible_alias = "owner", value_name = "ACCOUNT")]
    owner_id: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Rotation {
    #[command(flatten)]
    secrets: Secrets,
    /// How long the old secrets still verify, such as 1h
    #[arg(long, value_name = "DURATION")]
    overlap: Option<String>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Create(new) => INTEGRATIONS.create(terminal, &new).await,
            Self::List(paging) => INTEGRATIONS.list(terminal, &(), paging).await,
            Self::Get { integration } => INTEGRATIONS.get(terminal, &integration).await,
            Self::Update { integration, patch } => INTEGRATIONS.update(terminal, &integration, &patch).await,
            Self::Rotate { integration, rotation } => {
                INTEGRATIONS.act(terminal, &integration, "secrets", &rotation).await
            }
            Self::Delete { integration } => INTEGRATIONS.delete(terminal, &integration).await,
        }
    }
}

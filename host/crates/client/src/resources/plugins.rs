use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::Resource;
use super::pages::Paging;
use crate::api::Request;
use crate::output::{say, say_json};
use crate::terminal::Terminal;

const PLUGINS: Resource = Resource {
    noun: "plugin",
    collection: "plugins",
    columns: &[
        "provider",
        "version",
        "builtin",
        "health.calls",
        "health.failures",
        "health.p50_ms",
        "description",
    ],
    naming: None,
};

#[derive(Subcommand)]
pub enum Verb {
    /// Load a component into the running server, in place of its provider's present one
    Load {
        component: PathBuf,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the adapters that serve
    List(Paging),
    /// Show an adapter, with its secrets, settings, actions and health
    Get { provider: String },
    /// Go back to the version that served before
    Rollback {
        provider: String,
        /// Refuse unless the version before is this one, given as its version or its whole digest
        #[arg(long, value_name = "VERSION")]
        to: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Drop every version that was loaded, which leaves the built-in one if there is one
    #[command(visible_alias = "delete")]
    Unload { provider: String },
}

#[derive(Args)]
pub struct Consent {
    /// Let it call these origins, which the present version cannot; with commas between
    #[arg(long, visible_alias = "allow-origin", value_name = "ORIGINS")]
    allow_origins: Vec<String>,
}

impl Verb {
    pub async fn run(self, terminal: &Terminal) -> Result<()> {
        match self {
            Self::Load { component, consent } => {
                let bytes =
                    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))?;
                swap(terminal, terminal.client.post(&["plugins"]).component(bytes), consent).await
            }
            Self::List(paging) => PLUGINS.list(terminal, &(), paging).await,
            Self::Get { provider } => PLUGINS.get(terminal, &provider).await,
            Self::Rollback { provider, to, consent } => {
                let request = terminal.client.post(&["plugins", &provider, "rollback"]);
                swap(terminal, request.query(&[("to", to)]), consent).await
            }
            Self::Unload { provider } => PLUGINS.delete(terminal, &provider).await,
        }
    }
}

async fn swap(terminal: &Terminal, request: Request<'_>, consent: Consent) -> Result<()> {
    let plugin = request.query(&[("allow_origins", consent.allow_origins.join(","))]).send().await?;
    if terminal.json {
        return say_json(&plugin);
    }
    let [provider, version, digest] = ["provider", "version", "digest"].map(|field| plugin.text(field));
    say(format_args!("`{}` is now served by version {} ({:.12})", provider?, version?, digest?))
}

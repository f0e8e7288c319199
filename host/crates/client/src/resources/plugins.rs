//! The verbs of `wakeline plugin` that manage a running server's adapters.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use wakeline_api::{self as api, Plugin, PluginHealth};

use super::pages::PageFlags;
use super::resource::{Resource, columns};
use crate::context::CommandContext;
use crate::http::Json;
use crate::output::{print_json, print_line};

const PLUGINS: Resource<Plugin> = Resource {
    noun: "plugin",
    columns: columns![
        Plugin::PROVIDER,
        Plugin::VERSION,
        Plugin::BUILTIN,
        Plugin::HEALTH.dot(PluginHealth::CALLS),
        Plugin::HEALTH.dot(PluginHealth::FAILURES),
        Plugin::HEALTH.dot(PluginHealth::P50_MS),
        Plugin::DESCRIPTION
    ],
};

/// The verbs that need a server.
#[derive(Subcommand)]
#[expect(missing_docs, reason = "a doc comment on an argument would become its help")]
pub enum Verb {
    /// Load a component into the running server, in place of its provider's present one
    Load {
        component: PathBuf,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the adapters that serve
    List(PageFlags),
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

/// The flag with which a user lets an adapter call more origins.
#[derive(Args)]
pub struct Consent {
    /// Let it call these origins, which the present version cannot; with commas between
    #[arg(long, visible_alias = "allow-origin", value_name = "ORIGINS")]
    allow_origins: Vec<String>,
}

impl Verb {
    /// Runs the verb.
    pub async fn run(self, cx: &CommandContext) -> Result<()> {
        match self {
            Self::Load { component, consent } => {
                let bytes =
                    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))?;
                let request =
                    cx.client.call(api::load_plugin().allow_origins(consent.allow_origins.join(",")));
                print_serving(cx, &request.body("application/wasm", bytes).send().await?)
            }
            Self::List(paging) => PLUGINS.list(cx, api::list_plugins(), paging).await,
            Self::Get { provider } => cx.show(api::get_plugin(&provider)).await,
            Self::Rollback { provider, to, consent } => {
                let roll_back =
                    api::roll_back_plugin(&provider).to(to).allow_origins(consent.allow_origins.join(","));
                print_serving(cx, &cx.send(roll_back).await?)
            }
            Self::Unload { provider } => PLUGINS.delete(cx, api::unload_plugin(&provider)).await,
        }
    }
}

fn print_serving(cx: &CommandContext, plugin: &Json<Plugin>) -> Result<()> {
    if cx.json {
        return print_json(plugin);
    }
    let [provider, version, digest] =
        [Plugin::PROVIDER, Plugin::VERSION, Plugin::DIGEST].map(|field| plugin.text(field));
    print_line(format_args!("`{}` is now served by version {} ({:.12})", provider?, version?, digest?))
}

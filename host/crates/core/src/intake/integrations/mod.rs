//! An integration is one connection to a provider, and a delivery is one request that came through it.

mod actions;
mod call;
mod changes;
pub mod deliveries;
mod folded;
mod handshake;
pub mod mcp;
mod receive;
pub mod replay;
mod secrets;
mod settings;
pub mod traffic;
mod training;
mod unverified;

use std::fmt;

use serde::{Deserialize, Serialize};
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AccountId, Id, IntegrationId};
use wakeline_base::text;
use wakeline_store::Table;

pub use self::actions::tool_name;
pub use self::call::{AdapterCall, LogLine};
pub(crate) use self::changes::forget;
pub use self::changes::{DeleteIntegration, IntegrationPatch, NewIntegration, Preview, UpdateIntegration};
pub use self::handshake::{HandshakeState, RevealSecret, TakeSecret};
pub(crate) use self::receive::drop_keys_of_lost_events;
pub use self::receive::{Arrival, EventIdentity, Receive, TranslationResult};
pub(crate) use self::secrets::drop_retired_secrets;
pub use self::secrets::{NewSecrets, PLACEHOLDER_SECRET, Secrets};
pub use self::settings::Config;
pub use self::training::Dictionaries;
use crate::access::{Directory, DirectoryRecord, Records};
use crate::engine::NameEntry;
use crate::events::NamePattern;
use crate::intake::plugins::Manifest;
use crate::intake::plugins::manifest::Need;
use crate::intake::plugins::source_manifest::{TRANSPORT, Transport, WEBHOOK};

/// One connection to a provider, with its settings and secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Integration {
    /// The id by which requests, grants and filters refer to it.
    pub id: IntegrationId,
    /// The provider whose adapter handles its requests.
    pub provider: String,
    /// A name for people to read, which is unique among its owner's integrations.
    pub name: String,
    /// The person who owns it, or `None` if the organisation does.
    pub owner: Option<AccountId>,
    /// The settings that have been given, without the adapter's defaults.
    pub config: Config,
    /// The secrets with which requests are verified and calls are authorised.
    pub secrets: Secrets,
    /// The name of its MCP server in the operator's file, if it comes from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared_as: Option<String>,
    /// The word that keeps its MCP server's tools apart from other servers'. It never changes, since agents'
    /// settings and prompts name those tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_namespace: Option<String>,
    /// How far it has come in getting its secret from a handshake, if it gets one so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handshake: Option<HandshakeState>,
}

impl DirectoryRecord for Integration {
    type Key = IntegrationId;
    const TABLE: Table<IntegrationId, Self> = Table::new("integrations");

    fn key(&self) -> IntegrationId {
        self.id
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.integrations
    }

    fn name_entry(&self) -> Option<NameEntry> {
        Some(NameEntry::new(self.owner, &self.name, self.id))
    }
}

impl fmt::Display for Integration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({})", self.name, self.id)
    }
}

/// Returns the path at which an integration or a mob's webhook takes requests.
pub fn ingest_path(target: impl fmt::Display) -> String {
    format!("/ingest/{target}")
}

impl Directory {
    /// Finds the integration whose id these characters of a ULID are, if they were cut short or mistyped.
    pub fn integration_resembling(&self, typed: &str) -> Option<IntegrationId> {
        const TIME_CHARS: usize = 10;
        const LEAST_SIMILARITY: f64 = 0.6;
        let first: IntegrationId = format!("int_{:0<26}", typed.get(..TIME_CHARS)?).parse().ok()?;
        let of_that_time =
            self.integrations.range(first..).take_while(|(id, _)| id.moment() == first.moment());
        let scored =
            of_that_time.map(|(id, _)| (text::similarity(&format!("int_{typed}"), &id.to_string()), *id));
        scored
            .filter(|(score, _)| *score >= LEAST_SIMILARITY)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, id)| id)
    }
}

impl Integration {
    /// Refuses a name that belongs to another provider.
    pub(crate) fn require_sends(&self, name: &NamePattern) -> Result<()> {
        if name.family().is_none_or(|family| family == self.provider) {
            return Ok(());
        }
        Err(Error::invalid(format!("{self} sends `{}` events, never `{name}`", self.provider))
            .code("never_true"))
    }

    /// Returns the declaration of its transport, or `None` if it takes webhooks and its adapter has no source
    /// for those.
    pub fn transport<'a>(&self, manifest: &'a Manifest) -> Option<&'a Transport> {
        manifest.transport(self.config.text(TRANSPORT).unwrap_or(WEBHOOK)).ok().flatten()
    }

    /// Returns its transport if that takes the place of webhooks.
    pub fn outgoing_transport<'a>(&self, manifest: &'a Manifest) -> Option<&'a Transport> {
        self.transport(manifest).filter(|transport| transport.name != WEBHOOK)
    }

    /// Whether it has been given the secret or the setting of this name.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.secrets.names().any(|secret| secret == name) || self.config.has(name)
    }

    /// Names the first secret or setting that the adapter needs and this lacks.
    pub fn check_needs(&self, manifest: &Manifest) -> Result<()> {
        if let Some(name) = self.config.text(TRANSPORT).filter(|_| !manifest.owns_transport_setting()) {
            manifest.transport(name).at(TRANSPORT).at("config")?;
        }
        let transport = self.outgoing_transport(manifest);
        let secrets = manifest.secrets.iter().map(|secret| ("secrets", &secret.name, &secret.need));
        let settings = manifest.settings.iter().filter(|setting| setting.default.is_none());
        let wanted: Vec<_> =
            secrets.chain(settings.map(|setting| ("config", &setting.name, &setting.need))).collect();
        let has = |name: &str| self.has(name);

        for &(part, name, need) in wanted.iter().filter(|(_, name, _)| !has(name)) {
            let alternatives =
                || wanted.iter().filter(|(_, _, other)| *other == need).map(|(_, name, _)| name.as_str());
            let lack = match need {
                _ if let Some(transport) = transport.filter(|it| it.needs.contains(name)) => {
                    format!("`{name}` for the transport `{}`", transport.name)
                }
                Need::Required | Need::OneOf(_) if transport.is_some() => continue,
                Need::Required => format!("`{name}`"),
                Need::AlongWith(other) if has(other) => format!("`{name}` along with `{other}`"),
                Need::OneOf(_) if !alternatives().any(has) => {
                    format!("`{}`", alternatives().collect::<Vec<_>>().join("` or `"))
                }
                _ => continue,
            };
            return Err(Error::invalid(format!("`{}` needs {lack}", manifest.provider)).at(name).at(part));
        }
        Ok(())
    }
}

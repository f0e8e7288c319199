//! Runs adapters: Wasm components, each call in a fresh sandbox that holds no secret.
//!
//! A [`Runner`] calls whichever component it is given. [`Adapters`] ties that to the engine, which
//! knows the component that serves each provider.

#![warn(missing_docs, unreachable_pub)]

mod act;
mod bindings;
mod builtin;
mod capabilities;
mod compiler;
mod context;
mod credentials;
mod deadline;
mod describe;
mod epochs;
mod folder;
mod footprint;
mod guest;
mod header;
mod health;
mod hints;
mod inspection;
mod loading;
mod mail;
pub mod outbound;
mod output;
pub mod proxy;
mod reading;
mod replay;
mod reply;
mod runner;
mod sandbox;
pub mod source;
mod spare;
mod translate;
mod translation;
mod warming;
mod working;

use std::sync::Arc;

use quick_cache::sync::Cache;
use wakeline_base::error::{Kind, Result};
use wakeline_base::ids::{Id, IntegrationId};
use wakeline_base::json::Document;
use wakeline_core::engine::Engine;
use wakeline_core::events::Dictionary;
use wakeline_core::intake::integrations::Integration;
use wakeline_core::intake::plugins::Version;
use wakeline_core::places::mobs::webhooks::Webhook;
use wakeline_core::work::actions::{Failure, event_fields};

pub use self::act::{Performed, Task};
pub use self::builtin::builtin_component;
pub use self::footprint::shrink_footprint;
pub use self::health::Health;
pub use self::inspection::{ShownHeader, ShownRequest};
pub use self::runner::{Code, Runner, Serving};
pub use self::translate::{Answer, Inbound, Translated};
pub use self::translation::ADAPTER_FAILED;

/// The capacity of the cache of compiled code, which is far more than ever serve at once.
const COMPILED_COMPONENTS: usize = 4096;

/// The adapters of a running server: it loads them, and calls the one that serves each integration.
pub struct Adapters {
    engine: Engine,
    runner: Runner,
    /// Compiled code, by the digest of its component.
    compiled: Cache<String, Arc<Code>>,
}

impl Adapters {
    /// Installs the built-in adapters, and returns once those that are in use are compiled.
    pub async fn start(engine: Engine, runner: Runner) -> Result<Self> {
        let adapters = Self { engine, runner, compiled: Cache::new(COMPILED_COMPONENTS) };
        adapters.install_builtins().await?;
        adapters.compile_serving().await;
        Ok(adapters)
    }

    /// Passes a provider's request through its integration's adapter. The caller records the result.
    pub async fn translate(
        &self,
        integration: IntegrationId,
        inbound: Inbound,
        dictionary: Option<Arc<Dictionary>>,
    ) -> Result<Translated> {
        self.runner.translate(self.serving(integration).await?.packing_with(dictionary), inbound).await
    }

    /// Like [`Self::translate`], for a request to a mob's webhook.
    pub async fn translate_post(&self, webhook: &Webhook, inbound: Inbound) -> Result<Translated> {
        self.runner.translate(self.connect(&webhook.connection).await?, inbound).await
    }

    /// Compiles the adapter of an integration that is yet to be saved, and refuses one that it could not work with.
    pub async fn check(&self, integration: Integration) -> Result<()> {
        let plugin = self.engine.directory().offered(&integration.provider)?;
        let version @ Version { manifest, .. } = plugin.serving();
        integration.check_encodings(manifest, &self.runner.master_key)?;
        self.prepare(version).await;
        if !manifest.options.checks_settings {
            return Ok(());
        }
        // What is missing is a clearer cause than what the adapter would make of its absence.
        integration.check_needs(manifest)?;
        let serving = self.runner.connect_afresh(&self.code(version).await?, manifest, integration)?;
        self.runner.check_settings(&serving).await
    }

    /// Makes one attempt at an action. One that `is_secret` leaves no sign in the log or the adapter's health.
    pub async fn act(
        &self,
        integration: IntegrationId,
        name: &str,
        input: &Document,
        is_secret: bool,
    ) -> Result<Performed, Failure> {
        let serving = self.serving(integration).await.map_err(|error| Failure::Unavailable(error.message))?;
        let input = &self.with_events(&serving, name, input).await.map_err(|error| match error.kind {
            Kind::Invalid => Failure::InvalidInput(error.located()),
            _ => Failure::Unavailable(error.message),
        })?;
        self.runner.act(&serving.with_secrecy(is_secret), Task::Action { name, input }).await
    }

    /// Puts the payloads of the events that an action's input names in place of their ids.
    async fn with_events(&self, serving: &Serving, action: &str, input: &Document) -> Result<Document> {
        let (id, input) = (serving.context.integration.id, input.clone());
        let fields =
            serving.context.manifest.action(action).map(|it| it.event_fields.clone()).unwrap_or_default();
        if fields.is_empty() {
            return Ok(input);
        }
        self.engine.read(move |at| event_fields::fill_in(&*at.rows, id, &fields, &input)).await
    }

    /// Returns what calls the code that [`Self::serving`] finds.
    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    /// Finds the code that serves an integration now. A call keeps it to its end, whatever is loaded
    /// meanwhile.
    pub async fn serving(&self, id: IntegrationId) -> Result<Serving> {
        let directory = self.engine.directory();
        self.connect(directory.integrations.get(&id).ok_or_else(|| id.not_found())?).await
    }

    async fn connect(&self, integration: &Arc<Integration>) -> Result<Serving> {
        let directory = self.engine.directory();
        let version = directory.plugin(&integration.provider)?.serving();
        self.runner.connect(self.code(version).await, &version.manifest, integration)
    }
}

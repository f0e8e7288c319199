//! All that calls on behalf of one integration share. A change to it, or to its adapter, makes a new one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use reqwest::{Request, Response};
use tokio::sync::{Semaphore, SemaphorePermit};
use url::{Origin, Url};
use wakeline_base::crypto::{MasterKey, Secret};
use wakeline_base::error::Result;
use wakeline_base::json::Document;
use wakeline_base::time::Time;
use wakeline_base::{address, limits};
use wakeline_core::intake::integrations::{Config, Integration};
use wakeline_core::intake::plugins::Manifest;

use crate::bindings::types;
use crate::capabilities::{AccessTokens, Memory, SigningKeys};
use crate::outbound::{Outbound, Reach, Undelivered};

pub(crate) struct Connection {
    pub integration: Arc<Integration>,
    pub manifest: Arc<Manifest>,
    pub settings: Config,
    pub(crate) as_guest_sees_it: types::Integration,
    pub memory: Memory,
    pub(crate) signing_keys: SigningKeys,
    pub(crate) access_tokens: AccessTokens,
    secrets: Vec<OpenSecret>,
    /// Those that an administrator named come first.
    origins: Vec<(Origin, Reach)>,
    outbound: Arc<Outbound>,
    lasting: Arc<Lasting>,
}

/// What each connection of an integration hands on to the next.
struct Lasting {
    /// So that one integration's slow calls cannot take every sandbox.
    turns_to_translate: Semaphore,
    /// Apart, so that no number of actions keeps a webhook waiting.
    turns_to_act: Semaphore,
    /// By kind of action, as the provider's rate limit asked.
    paused_until: Mutex<HashMap<String, Instant>>,
}

pub(crate) struct OpenSecret {
    name: String,
    pub text: Secret,
    /// None if the text is not in the encoding that today's adapter declares.
    pub(crate) hmac_key: Option<Vec<u8>>,
    retires_at: Option<Time>,
}

impl Connection {
    pub(crate) fn new(
        integration: &Arc<Integration>,
        manifest: &Arc<Manifest>,
        master_key: &MasterKey,
        outbound: &Arc<Outbound>,
        last: Option<&Self>,
    ) -> Result<Self> {
        let secrets = integration.secrets.open(master_key).map(|secret| {
            let (name, text, retires_at) = secret?;
            let hmac_key = manifest.secret(name).and_then(|kind| kind.encoding.decode(&text)).ok();
            Ok(OpenSecret { name: name.clone(), text, hmac_key, retires_at })
        });
        let settings = integration.config.with_defaults(manifest);
        let fresh = || {
            Arc::new(Lasting {
                turns_to_translate: Semaphore::new(limits::TRANSLATIONS_PER_INTEGRATION),
                turns_to_act: Semaphore::new(limits::ACTIONS_PER_INTEGRATION),
                paused_until: Mutex::default(),
            })
        };
        Ok(Self {
            as_guest_sees_it: types::Integration {
                id: integration.id.to_string(),
                settings: Document::of(&settings).text().into(),
                secrets: integration.secrets.names().cloned().collect(),
            },
            secrets: secrets.collect::<Result<_>>()?,
            origins: origins(&integration.config, manifest),
            settings,
            memory: Memory::default(),
            signing_keys: SigningKeys::default(),
            access_tokens: AccessTokens::default(),
            integration: integration.clone(),
            manifest: manifest.clone(),
            outbound: outbound.clone(),
            lasting: last.map_or_else(fresh, |last| last.lasting.clone()),
        })
    }

    pub(crate) fn is_for(&self, integration: &Arc<Integration>, manifest: &Arc<Manifest>) -> bool {
        Arc::ptr_eq(&self.integration, integration) && Arc::ptr_eq(&self.manifest, manifest)
    }

    /// None if it does not come in time.
    pub(crate) async fn turn(&self, is_translating: bool) -> Option<SemaphorePermit<'_>> {
        let turns =
            if is_translating { &self.lasting.turns_to_translate } else { &self.lasting.turns_to_act };
        tokio::time::timeout(limits::QUEUE_TIME, turns.acquire()).await.ok()?.ok()
    }

    /// The values of a secret that a request from this time may have used.
    pub(crate) fn verifying(&self, name: &str, at: Time) -> impl Iterator<Item = &OpenSecret> {
        self.secrets
            .iter()
            .filter(move |secret| secret.name == name && secret.retires_at.is_none_or(|end| at < end))
    }

    /// The value of a secret that calls go out with.
    pub(crate) fn current(&self, name: &str) -> Option<&Secret> {
        self.secrets
            .iter()
            .find(|secret| secret.name == name && secret.retires_at.is_none())
            .map(|secret| &secret.text)
    }

    /// Refuses a URL that the adapter may not call.
    pub(crate) fn reach(&self, url: &Url) -> Result<Reach, Undelivered> {
        let origin = url.origin();
        self.origins.iter().find(|(allowed, _)| *allowed == origin).map(|&(_, reach)| reach).ok_or_else(
            || {
                Undelivered::Denied(format!(
                    "{} is not among the origins that `{}` declares, or that its settings name",
                    origin.ascii_serialization(),
                    self.manifest.provider
                ))
            },
        )
    }

    pub(crate) async fn send(&self, request: Request) -> Result<Response, Undelivered> {
        self.outbound.send(self.reach(request.url())?, request).await
    }

    /// Keeps one kind of action from the provider for a while.
    pub(crate) fn pause(&self, kind: &str, time: Duration) {
        self.lasting.paused_until.lock().insert(kind.into(), Instant::now() + time);
    }

    pub(crate) fn pause_left(&self, kind: &str) -> Option<Duration> {
        self.lasting.paused_until.lock().get(kind)?.checked_duration_since(Instant::now())
    }
}

fn origins(given: &Config, manifest: &Manifest) -> Vec<(Origin, Reach)> {
    let named = given.addresses(manifest).map(|address| (address, Reach::Anywhere));
    // A default that has been overridden is not called, so that no credential goes there.
    let defaults = given.with_defaults(manifest);
    let declared = defaults.addresses(manifest).chain(manifest.origins.iter().map(String::as_str));
    let addresses = named.chain(declared.map(|address| (address, Reach::Public)));
    addresses.filter_map(|(address, reach)| Some((address::parse(address).ok()?.origin(), reach))).collect()
}

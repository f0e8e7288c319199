//! Compiles components and calls them, knowing nothing of the store.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use bytes::Bytes;
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use wakeline_base::address::PublicUrl;
use wakeline_base::crypto::{self, MasterKey};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::IntegrationId;
use wakeline_core::events::Dictionary;
use wakeline_core::intake::integrations::{AdapterCall, Integration};
use wakeline_core::intake::plugins::Manifest;
use wasmtime::Store;

use crate::context::IntegrationContext;
use crate::guest::Guest;
use crate::health::CallStats;
use crate::outbound::Outbound;
use crate::sandbox::{CallError, Compiled, Exports, Sandbox};

const CACHED_CONTEXTS: usize = 10_000;
/// A delivery keeps this many digits of the digest, as the command line shows.
const SHORT_DIGEST: usize = 12;

/// Compiles and calls adapters. It needs no engine, so an author's fixtures can run without a server.
pub struct Runner {
    sandbox: Sandbox,
    /// The key that opens integrations' secrets and seals the queries of stored requests.
    pub master_key: Arc<MasterKey>,
    /// The client through which adapters reach their providers.
    pub outbound: Arc<Outbound>,
    /// The address at which providers reach the server, if it is known.
    pub public_url: Option<PublicUrl>,
    contexts: Cache<IntegrationId, Arc<IntegrationContext>>,
    /// This is held while a context is created, so that concurrent requests share one, with its permits and
    /// its cached keys.
    creating_context: Mutex<()>,
}

/// A compiled component, with the statistics of its calls.
pub struct Code {
    compiled: Compiled,
    /// The component's SHA-256, in hex.
    pub digest: String,
    /// One component serves many presets, each of which has its own.
    stats: Mutex<HashMap<String, Arc<CallStats>>>,
}

impl Code {
    /// Returns the names of the interfaces that it imports, and of those that it exports.
    pub fn interfaces(&self) -> [Vec<String>; 2] {
        self.compiled.interfaces()
    }

    pub(crate) fn stats_of(&self, provider: &str) -> Arc<CallStats> {
        let mut all = self.stats.lock();
        all.get(provider).cloned().unwrap_or_else(|| all.entry(provider.into()).or_default().clone())
    }
}

/// The code that serves an integration, and what that code may use.
#[derive(Clone)]
pub struct Serving {
    /// If the code could not be compiled, a call fails as a crash does, so that its request is kept for a
    /// replay.
    code: Result<Arc<Code>>,
    pub(crate) context: Arc<IntegrationContext>,
    /// Whether no statistic or log line may show the call, as for a private chat's run or a dry run.
    is_secret: bool,
    observer: Option<Sender<AdapterCall>>,
    /// The dictionary that its events are compressed with.
    pub(crate) dictionary: Option<Arc<Dictionary>>,
}

impl Runner {
    /// Sets up Wasmtime. Compiled code is kept in the folder `cache`, so that a restart need not compile
    /// again.
    pub fn new(cache: &Path, master_key: Arc<MasterKey>, outbound: Outbound) -> Result<Self> {
        let sandbox =
            Sandbox::new(cache).map_err(|cause| Error::internal(format!("Wasm cannot run: {cause:#}")))?;
        Ok(Self {
            sandbox,
            master_key,
            outbound: outbound.into(),
            public_url: None,
            contexts: Cache::new(CACHED_CONTEXTS),
            creating_context: Mutex::default(),
        })
    }

    /// Compiles and links a component on a blocking thread, and refuses one that is not an adapter.
    pub async fn compile(&self, component: Bytes) -> Result<Arc<Code>> {
        let bytes = component.clone();
        let digest =
            tokio::task::spawn_blocking(move || crypto::sha256_hex(&bytes)).await.map_err(Error::internal)?;
        Ok(Arc::new(Code {
            compiled: self.sandbox.compile(component).await?,
            digest,
            stats: Mutex::default(),
        }))
    }

    /// Calls the adapter for its manifest, and refuses a manifest that breaks the host's rules.
    pub async fn describe(&self, code: &Code) -> Result<Arc<Manifest>> {
        super::describe::manifest(&self.sandbox, &code.compiled).await.map(Arc::new)
    }

    /// Pairs code with an integration's context. The cached context is reused unless the integration or the
    /// manifest has changed.
    pub(crate) fn connect(
        &self,
        code: Result<Arc<Code>>,
        manifest: &Arc<Manifest>,
        integration: &Arc<Integration>,
    ) -> Result<Serving> {
        let known = || self.contexts.get(&integration.id);
        let current = || known().filter(|known| known.is_for(integration, manifest));
        if let Some(context) = current() {
            return Ok(Serving::new(code, context));
        }
        let _one_at_a_time = self.creating_context.lock();
        let context = current().map(Ok).unwrap_or_else(|| {
            IntegrationContext::new(
                integration,
                manifest,
                &self.master_key,
                &self.outbound,
                known().as_deref(),
            )
            .map(Arc::new)
        })?;
        self.contexts.insert(integration.id, context.clone());
        Ok(Serving::new(code, context))
    }

    /// Pairs code with an integration in a new context, which remembers nothing from any earlier call.
    pub fn connect_afresh(
        &self,
        code: &Arc<Code>,
        manifest: &Arc<Manifest>,
        integration: Integration,
    ) -> Result<Serving> {
        let context =
            IntegrationContext::new(&integration.into(), manifest, &self.master_key, &self.outbound, None)?;
        Ok(Serving::new(Ok(code.clone()), context.into()))
    }

    /// Makes one call within the integration's limit on concurrency, and counts it in the statistics.
    pub(crate) async fn call<T>(
        &self,
        serving: &Serving,
        mut guest: Guest,
        call: impl AsyncFnOnce(Exports, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> (Result<T, CallError>, Guest) {
        let code = match &serving.code {
            Ok(code) => code,
            Err(why) => return (Err(CallError::Crashed(format!("it could not be compiled: {why}"))), guest),
        };
        let Some(_permit) = serving.context.acquire_permit(guest.purpose.is_patient()).await else {
            return (Err(CallError::Shed), guest);
        };
        guest.is_muted = serving.is_secret;
        let (outcome, guest) = self.sandbox.call(&code.compiled, guest, call).await;
        serving.stats().inspect(|stats| stats.count_call(guest.deadline.time_taken()));
        serving.observer.iter().for_each(|observer| _ = observer.send(serving.describe_call(&guest)));
        (outcome, guest)
    }
}

impl Serving {
    fn new(code: Result<Arc<Code>>, context: Arc<IntegrationContext>) -> Self {
        Self { code, context, is_secret: false, observer: None, dictionary: None }
    }

    pub(crate) fn packing_with(self, dictionary: Option<Arc<Dictionary>>) -> Self {
        Self { dictionary, ..self }
    }

    pub(crate) fn with_secrecy(self, is_secret: bool) -> Self {
        Self { is_secret, ..self }
    }

    /// Has the log and the trace of each call sent here, for an author's tests.
    pub fn observed_by(self, observer: Sender<AdapterCall>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    pub(crate) fn describe_call(&self, guest: &Guest) -> AdapterCall {
        let (mut log, mut trace) = guest.output.read();
        for text in log.iter_mut().map(|line| &mut line.text).chain(&mut trace) {
            *text = self.context.redact(&text);
        }
        AdapterCall {
            version: self.context.manifest.version.clone(),
            digest: self.code.as_ref().map(|code| code.digest[..SHORT_DIGEST].into()).unwrap_or_default(),
            micros: guest.deadline.time_taken().as_micros() as u64,
            checks: Vec::new(),
            log,
            trace,
        }
    }

    fn stats(&self) -> Option<Arc<CallStats>> {
        let code = self.code.as_ref().ok().filter(|_| !self.is_secret)?;
        Some(code.stats_of(&self.context.manifest.provider))
    }

    pub(crate) fn count_failure(&self, why: &str) {
        self.stats().inspect(|stats| stats.count_failure(why));
    }
}

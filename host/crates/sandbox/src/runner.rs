//! Compiles components and calls them, knowing nothing of the store.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use wakeline_base::crypto::MasterKey;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::IntegrationId;
use wakeline_core::intake::integrations::Integration;
use wakeline_core::intake::plugins::Manifest;
use wasmtime::Store;

use crate::bindings::Adapter;
use crate::connection::Connection;
use crate::guest::Guest;
use crate::health::Tally;
use crate::outbound::Outbound;
use crate::sandbox::{Compiled, Sandbox, Stop};

const CACHED_CONNECTIONS: usize = 10_000;

pub struct Runner {
    sandbox: Sandbox,
    pub master_key: Arc<MasterKey>,
    outbound: Arc<Outbound>,
    connections: Cache<IntegrationId, Arc<Connection>>,
    /// Requests that come together must share one connection, with its turns and its cached keys.
    connecting: Mutex<()>,
}

/// A compiled component, and how its calls have gone.
pub struct Code {
    compiled: Compiled,
    pub(super) tally: Tally,
}

/// The code that serves an integration, and what that code may use.
#[derive(Clone)]
pub struct Serving {
    /// Code that cannot be had fails as a crash does, so that the request is kept for a replay.
    code: Result<Arc<Code>>,
    pub(super) connection: Arc<Connection>,
    /// The call is for a private chat's run, so no count or log line may show it.
    is_secret: bool,
}

impl Runner {
    /// Compiled code is kept in `cache`, so that a restart need not compile again.
    pub fn new(cache: &Path, master_key: Arc<MasterKey>, outbound: Outbound) -> Result<Self> {
        let sandbox =
            Sandbox::new(cache).map_err(|cause| Error::internal(format!("Wasm cannot run: {cause:#}")))?;
        Ok(Self {
            sandbox,
            master_key,
            outbound: outbound.into(),
            connections: Cache::new(CACHED_CONNECTIONS),
            connecting: Mutex::default(),
        })
    }

    pub async fn compile(&self, component: Bytes) -> Result<Arc<Code>> {
        Ok(Arc::new(Code { compiled: self.sandbox.compile(component).await?, tally: Tally::default() }))
    }

    pub async fn describe(&self, code: &Code) -> Result<Arc<Manifest>> {
        super::describe::manifest(&self.sandbox, &code.compiled).await.map(Arc::new)
    }

    pub fn connect(
        &self,
        code: Result<Arc<Code>>,
        manifest: &Arc<Manifest>,
        integration: &Arc<Integration>,
    ) -> Result<Serving> {
        let known = || self.connections.get(&integration.id);
        let current = || known().filter(|known| known.is_for(integration, manifest));
        if let Some(connection) = current() {
            return Ok(Serving { code, connection, is_secret: false });
        }
        let _one_at_a_time = self.connecting.lock();
        let connection = current().map(Ok).unwrap_or_else(|| {
            Connection::new(integration, manifest, &self.master_key, &self.outbound, known().as_deref())
                .map(Arc::new)
        })?;
        self.connections.insert(integration.id, connection.clone());
        Ok(Serving { code, connection, is_secret: false })
    }

    /// With nothing remembered from any earlier call.
    pub fn connect_afresh(
        &self,
        code: &Arc<Code>,
        manifest: &Arc<Manifest>,
        integration: Integration,
    ) -> Result<Serving> {
        self.connections.remove(&integration.id);
        self.connect(Ok(code.clone()), manifest, &integration.into())
    }

    pub(super) async fn call<T>(
        &self,
        serving: &Serving,
        mut guest: Guest,
        call: impl AsyncFnOnce(&Adapter, &mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> (Result<T, Stop>, Guest) {
        let code = match &serving.code {
            Ok(code) => code,
            Err(why) => return (Err(Stop::Crashed(format!("it could not be compiled: {why}"))), guest),
        };
        let Some(_turn) = serving.connection.turn(guest.evidence.is_some()).await else {
            return (Err(Stop::Shed), guest);
        };
        guest.is_muted = serving.is_secret;
        let (outcome, guest) = self.sandbox.call(&code.compiled, guest, call).await;
        serving.tally().inspect(|tally| tally.count_call(guest.time_taken()));
        (outcome, guest)
    }
}

impl Serving {
    pub(super) fn secret(self, is_secret: bool) -> Self {
        Self { is_secret, ..self }
    }

    fn tally(&self) -> Option<&Tally> {
        self.code.as_ref().ok().filter(|_| !self.is_secret).map(|code| &code.tally)
    }

    pub(super) fn count_failure(&self, why: &str) {
        self.tally().inspect(|tally| tally.count_failure(why));
    }
}

//! Compiles a component before the engine lets it serve, so that no request waits for that.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::join_all;
use wakeline_base::crypto;
use wakeline_base::error::{Error, Result};
use wakeline_core::access::Directory;
use wakeline_core::engine::Topic;
use wakeline_core::events::Compressed;
use wakeline_core::intake::plugins::{self, Consent, Load, Plugin, RollBack, Version};

use crate::{Adapters, Code, Health, builtin};

impl Adapters {
    /// Compiles the serving version of every provider that is loaded or in use. A failure is logged, and keeps no
    /// other from serving.
    pub(crate) async fn compile_serving(&self) {
        let compile = async |version: &Version| {
            if let Err(error) = self.code(version).await {
                tracing::error!(provider = version.manifest.provider, %error, "an adapter could not be compiled");
            }
        };
        let directory = self.engine.directory();
        let is_wanted = |plugin: &&Arc<Plugin>| !plugin.serving().builtin || directory.uses(&plugin.provider);
        let components =
            directory.plugins.values().filter(is_wanted).filter(|it| !directory.is_mcp(&it.provider));
        join_all(components.map(|plugin| compile(plugin.serving()))).await;
    }

    /// Compiles the adapters that other nodes load or begin to use, until the future is dropped. A request
    /// that needs one sooner waits for it.
    pub async fn keep_compiled(&self) {
        loop {
            let mut listener = self.engine.notices().listen_on(Topic::Plugins);
            self.compile_serving().await;
            let before = self.engine.directory();
            listener.noticed().await;
            self.forget_code_except_in(&[before, self.engine.directory()]);
        }
    }

    /// Checks and compiles a component, and returns the command that makes it serve.
    pub async fn prepare_load(
        &self,
        component: Bytes,
        source: Option<String>,
        consent: Consent,
    ) -> Result<Load> {
        self.forget_code_except_in(&[self.engine.directory()]);
        let bytes = component.clone();
        let digest_and_pack = move || (crypto::sha256_hex(&bytes), Compressed::new(&bytes));
        let (digest, packed) = tokio::task::spawn_blocking(digest_and_pack).await.map_err(Error::internal)?;
        let version = Version { builtin: false, source, ..self.describe_version(component, digest).await? };
        Ok(Load { version, component: packed, consent })
    }

    /// Compiles a provider's previous version, and returns the command that makes it serve again.
    pub async fn prepare_rollback(&self, provider: &str, consent: Consent) -> Result<RollBack> {
        // If there is no previous version, the engine must be the one to refuse, since this may be a retry.
        if let Ok(previous) = self.engine.directory().offered(provider)?.previous()
            && !previous.digest.is_empty()
        {
            self.code(previous).await?;
        }
        Ok(RollBack(provider.into(), consent))
    }

    /// Compiles a version that is about to be used. A failure shows in the first request that needs it.
    pub async fn prepare(&self, version: &Version) {
        if !version.digest.is_empty() {
            _ = self.code(version).await;
        }
    }

    /// The statistics of a version's calls on this node, or `None` if it has no component.
    pub fn health(&self, version: &Version) -> Option<Health> {
        let stats = self.compiled.peek(&version.digest).map(|code| code.stats_of(&version.manifest.provider));
        (!version.digest.is_empty()).then(|| stats.unwrap_or_default().health())
    }

    pub(crate) async fn describe_version(&self, component: Bytes, digest: String) -> Result<Version> {
        let code = self.compiled.get_or_insert_async(&digest, self.runner.compile(component)).await?;
        Ok(Version::builtin(digest, self.runner.describe(&code).await?))
    }

    /// Returns a version's compiled code, and compiles it first if it is not in the cache.
    pub(crate) async fn code(&self, version: &Version) -> Result<Arc<Code>> {
        let compile = async {
            let digest = version.digest.clone();
            let component = match builtin::with_digest(&digest) {
                Some(builtin) => builtin,
                None => self.engine.read(move |at| plugins::component(&*at.rows, &digest)).await?.into(),
            };
            self.runner.compile(component).await
        };
        self.compiled.get_or_insert_async(&version.digest, compile).await
    }

    /// Drops compiled code that is neither serving nor built in according to any of these directories. One of
    /// them must predate the latest swap, since a request may be about to ask for the outgoing version.
    fn forget_code_except_in(&self, directories: &[Arc<Directory>]) {
        let plugins = || directories.iter().flat_map(|directory| directory.plugins.values());
        let ready = |plugin: &Plugin, digest: &str| {
            plugin.serving().digest == digest
                || plugin.versions.iter().any(|it| it.builtin && it.digest == digest)
        };
        self.compiled.retain(|digest, _| plugins().any(|plugin| ready(plugin, digest)));
    }
}

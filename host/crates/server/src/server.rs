//! Puts the parts together: the data folder, the engine, the adapters and the HTTP edge.

use std::fs::File;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::future::{OptionFuture, join};
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;
use wakeline_base::crypto::{MasterKey, Secret};
use wakeline_base::data_folder::{
    DataFolder, {self},
};
use wakeline_base::time::Clock;
use wakeline_core::access::{
    InstallAdminKey, InstallFirstAdminKey, PinMasterKey, {self},
};
use wakeline_core::engine::Engine;
use wakeline_core::retention::Retention;
use wakeline_sandbox::outbound::Outbound;
use wakeline_sandbox::{Adapters, Runner};

use crate::http::{Api, Settings};
use crate::models::Models;
use crate::telemetry::Traces;
use crate::{StoreLocation, couriers};

/// Connections that the kernel holds for us during a burst.
const BACKLOG: u32 = 4096;

pub struct Options {
    pub data: PathBuf,
    pub store: StoreLocation,
    pub listen: SocketAddr,
    /// For compiled adapters. The default is in the data folder.
    pub cache: Option<PathBuf>,
    /// A folder to load adapters from as they appear and change.
    pub plugins: Option<PathBuf>,
    pub allow_private_targets: bool,
    pub http: Settings,
    pub retention: Retention,
    pub clock: Clock,
    /// Each key that is not given here is in the data folder, or is generated into it.
    pub admin_key: Option<Secret>,
    pub master_key: Option<Secret>,
}

pub struct Server {
    listener: TcpListener,
    url: String,
    is_new: bool,
    engine: Engine,
    adapters: Arc<Adapters>,
    outbound: Arc<Outbound>,
    master_key: Arc<MasterKey>,
    plugins: Option<PathBuf>,
    retention: Retention,
    traces: Option<Arc<Traces>>,
    api: Api,
    /// Workers find the data folder by this open file.
    _private_paths: File,
}

impl Server {
    /// Returns once requests can be answered. Those that come sooner queue at the socket.
    pub async fn start(options: Options) -> Result<Self> {
        let folder = DataFolder::new(&options.data);
        if let Some(plugins) = &options.plugins {
            plugins.read_dir().with_context(|| format!("cannot watch {}", plugins.display()))?;
        }
        folder.create()?;
        let cache = options.cache.unwrap_or_else(|| folder.cache_path());
        let elsewhere = [Some(cache.clone()), options.plugins.clone(), options.store.key_file()];
        let start = move || anyhow::Ok(Engine::start(options.store.open()?, options.clock)?);
        let engine = tokio::task::spawn_blocking(start).await??;
        let listener =
            listen(options.listen).with_context(|| format!("cannot listen on {}", options.listen))?;

        let is_new = !engine.read(|at| access::is_set_up(&*at.rows)).await?;
        let master_key = install_master_key(&engine, &folder, options.master_key, is_new).await?;
        let is_new = install_admin_key(&engine, &folder, options.admin_key, is_new).await?;

        wakeline_core::migration::run(&engine).await.context("cannot migrate the store")?;

        let private_paths = folder.note_private_paths(elsewhere.into_iter().flatten())?;
        let runner = Runner::new(&cache, master_key.clone(), Outbound::new(options.allow_private_targets))?;
        let adapters = Arc::new(Adapters::start(engine.clone(), runner).await?);

        let address = listener.local_addr()?;
        folder.note_url(&format!("http://{}", reachable(address)))?;
        tracing::info!(%address, data = %options.data.display(), version = env!("CARGO_PKG_VERSION"), "listening");
        let outbound = Arc::new(Outbound::new(options.allow_private_targets));
        let traces = options.http.traces.clone();
        let api =
            Api::new(engine.clone(), adapters.clone(), outbound.clone(), master_key.clone(), options.http);
        Ok(Self {
            listener,
            url: format!("http://{address}"),
            is_new,
            engine,
            adapters,
            outbound,
            master_key,
            plugins: options.plugins,
            retention: options.retention,
            traces,
            api,
            _private_paths: private_paths,
        })
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Whether this start made the store.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    pub async fn run_until(self, shutdown: impl Future<Output = ()>) {
        let watch = OptionFuture::from(self.plugins.as_deref().map(|folder| self.adapters.watch(folder)));
        let compile = OptionFuture::from(self.engine.is_in_cluster().then(|| self.adapters.keep_compiled()));
        let deliver = || {
            let (engine, outbound, master_key) = (&self.engine, &*self.outbound, &*self.master_key);
            join(
                couriers::callbacks::deliver(engine, outbound, master_key),
                couriers::subscriptions::deliver(engine, outbound, master_key),
            )
        };
        let trace = self.traces.as_ref().map(|it| self.engine.on_one_node(|| it.follow_runs(&self.engine)));
        let trace = OptionFuture::from(trace);
        let stopped = CancellationToken::new();
        let models = Arc::new(Models {
            engine: self.engine.clone(),
            tools: self.api.tools.clone(),
            outbound: self.outbound.clone(),
            master_key: self.master_key.clone(),
            stopping: stopped.clone(),
        });
        let serve = async {
            tokio::select! {
                Some(()) = watch => {}
                () = self.api.serve(self.listener, shutdown) => {}
                () = self.engine.run_maintenance() => {}
                () = self.engine.on_one_node(deliver) => {}
                () = self.engine.on_one_node(|| self.retention.enforce(&self.engine)) => {}
                Some(()) = compile => {}
                Some(()) = trace => {}
            }
            stopped.cancel();
        };
        tokio::join!(serve, self.adapters.send_replies(stopped.cancelled()), models.work());
        self.engine.stop().await;
        if let Some(traces) = self.traces.clone() {
            _ = tokio::task::spawn_blocking(move || traces.flush()).await;
        }
        tracing::info!("stopped");
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    // Each blocked caller holds a connection, and the usual soft limit is 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "the limit on open files could not be raised");
    }
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// An address that a client on this machine can connect to.
fn reachable(address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, address.port()).into(),
        _ => address,
    }
}

async fn install_master_key(
    engine: &Engine,
    folder: &DataFolder,
    given: Option<Secret>,
    is_new: bool,
) -> Result<Arc<MasterKey>> {
    let path = folder.master_key_path();
    let source = if given.is_some() { "WAKELINE_MASTER_KEY".into() } else { path.display().to_string() };
    let may_generate = is_new && !engine.is_in_cluster();
    let text =
        data_folder::key(given, &path, may_generate.then_some(MasterKey::generate))?.with_context(|| {
            if is_new {
                return "every node needs the same WAKELINE_MASTER_KEY; make one with `openssl rand -hex 32`"
                    .into();
            }
            format!("the store needs its master key: set WAKELINE_MASTER_KEY, or put back {}", path.display())
        })?;
    let key: MasterKey = text.expose().parse().context(source.clone())?;
    engine.submit(PinMasterKey::new(&key)).await.context(source)?;
    Ok(key.into())
}

/// Says whether this start set the store up.
async fn install_admin_key(
    engine: &Engine,
    folder: &DataFolder,
    given: Option<Secret>,
    is_new: bool,
) -> Result<bool> {
    // Or else each node's file would replace the others' key at every start.
    let is_for_a_new_store_only = engine.is_in_cluster() && given.is_none();
    if is_for_a_new_store_only && !is_new {
        return Ok(false);
    }
    // A store that is set up has its keys, so it does not matter if the file has been taken away.
    let generate = is_new.then_some(access::keys::random_token);
    let Some(key) = data_folder::key(given, &folder.admin_key_path(), generate)? else { return Ok(false) };
    let can_be_sent = !key.expose().is_empty() && key.expose().bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(can_be_sent, "the administrator's key must be one word of ASCII, since it goes in a header");
    let install = InstallAdminKey::new(&key);
    Ok(match is_for_a_new_store_only {
        true => engine.submit(InstallFirstAdminKey(install)).await?,
        false => engine.submit(install).await.map(|()| is_new)?,
    })
}

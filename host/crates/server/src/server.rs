//! Starts and stops a server: its data folder, its engine, its adapters, its background tasks and its API.

use std::fs::File;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::net::{TcpListener, TcpSocket};
use wakeline_base::address::PublicUrl;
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
use wakeline_sandbox::proxy::Proxy;
use wakeline_sandbox::{Adapters, Runner};

use crate::actions::Actions;
use crate::couriers::{callbacks, subscriptions};
use crate::http::{Api, Settings};
use crate::ingest::Ingest;
use crate::mcp_servers::{self, McpServers};
use crate::reader::Reader;
use crate::supervisor::OnFailure::{Restart, StopServer};
use crate::supervisor::{Supervisor, Task};
use crate::telemetry::{Metrics, Traces};
use crate::{StoreLocation, models, sources};

/// The kernel holds this many connections for us during a burst.
const BACKLOG: u32 = 4096;
/// The kernel takes no more than this of an answer before it can send it. By default it takes megabytes for each
/// client that does not read, and copying those holds up every other request.
#[cfg(target_os = "linux")]
const UNSENT_BYTES: u32 = 128 << 10;

/// Everything that a server is started with.
pub struct Options {
    /// This is the data folder, which holds the generated keys.
    pub data: PathBuf,
    /// The store is kept here.
    pub store: StoreLocation,
    /// The server listens here. Port 0 takes any that is free.
    pub listen: SocketAddr,
    /// Providers reach the server at this address.
    pub public_url: Option<PublicUrl>,
    /// Compiled adapters are cached here. The default is in the data folder.
    pub cache: Option<PathBuf>,
    /// Adapters are loaded from this folder as they appear and change.
    pub plugins: Option<PathBuf>,
    /// This file declares MCP servers, which may be commands.
    pub mcp_servers: Option<PathBuf>,
    /// This lets the server call addresses that are not public.
    pub allow_private_targets: bool,
    /// The server's own requests go through this proxy.
    pub proxy: Option<Proxy>,
    /// These say how requests are served.
    pub http: Settings,
    /// This says how long events and ended work are kept.
    pub retention: Retention,
    /// The engine takes its time from this clock.
    pub clock: Clock,
    /// Without this, the first administrator's key is read from the data folder, or generated into it.
    pub admin_key: Option<Secret>,
    /// Without this, the key that encrypts secrets is read from the data folder, or generated into it.
    pub master_key: Option<Secret>,
}

/// The long-lived parts that the routes and the background tasks share.
#[derive(Clone)]
pub(crate) struct Services {
    pub(crate) engine: Engine,
    pub(crate) reader: Arc<Reader>,
    pub(crate) ingest: Arc<Ingest>,
    pub(crate) adapters: Arc<Adapters>,
    pub(crate) mcp_servers: Arc<McpServers>,
    pub(crate) actions: Arc<Actions>,
    pub(crate) outbound: Arc<Outbound>,
    pub(crate) master_key: Arc<MasterKey>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) supervisor: Supervisor,
}

/// A server that has its store and its socket, and serves once [`Self::run_until`] is called.
pub struct Server {
    listener: TcpListener,
    url: String,
    is_new: bool,
    services: Services,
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
        let declared = options.mcp_servers.as_deref().map(mcp_servers::read_file).transpose()?;
        folder.create()?;
        let cache = options.cache.unwrap_or_else(|| folder.cache_path());
        let elsewhere =
            [Some(cache.clone()), options.plugins.clone(), options.mcp_servers, options.store.key_file()];
        let start = move || anyhow::Ok(Engine::start(options.store.open()?, options.clock)?);
        let engine = tokio::task::spawn_blocking(start).await??;
        let listener =
            listen(options.listen).with_context(|| format!("cannot listen on {}", options.listen))?;

        let is_new = !engine.read(|at| access::is_set_up(&*at.rows)).await?;
        let master_key = install_master_key(&engine, &folder, options.master_key, is_new).await?;
        let is_new = install_admin_key(&engine, &folder, options.admin_key, is_new).await?;

        wakeline_core::migration::run(&engine).await.context("cannot migrate the store")?;

        let private_paths = folder.note_private_paths(elsewhere.into_iter().flatten())?;
        let outbound = || Outbound::new(options.allow_private_targets, options.proxy.clone());
        let mut runner = Runner::new(&cache, master_key.clone(), outbound())?;
        runner.public_url = options.public_url;
        folder.note_cache(&cache)?;
        let adapters = Arc::new(Adapters::start(engine.clone(), runner).await?);
        let outbound = Arc::new(outbound());
        let mcp_servers = McpServers::start(
            engine.clone(),
            outbound.clone(),
            master_key.clone(),
            declared.unwrap_or_default(),
        );
        let mcp_servers = Arc::new(mcp_servers.await?);

        let address = listener.local_addr()?;
        folder.note_url(&format!("http://{}", reachable(address)))?;
        tracing::info!(%address, data = %options.data.display(), version = env!("CARGO_PKG_VERSION"), "listening");

        let Settings { tool_prefix, key_rate, integration_rate, traces } = options.http;
        let (metrics, supervisor) = (Arc::new(Metrics::new()), Supervisor::default());
        let ingest = Ingest::new(
            engine.clone(),
            adapters.clone(),
            supervisor.clone(),
            integration_rate,
            options.retention,
            metrics.clone(),
            traces.clone(),
        );
        let services = Services {
            reader: Reader::new(engine.clone()).into(),
            ingest: ingest.into(),
            actions: Actions::new(engine.clone(), adapters.clone(), mcp_servers.clone()).into(),
            outbound,
            engine,
            adapters,
            mcp_servers,
            master_key,
            metrics,
            supervisor,
        };
        let api = Api::new(&services, tool_prefix, key_rate);
        wakeline_sandbox::shrink_footprint();
        Ok(Self {
            listener,
            url: format!("http://{address}"),
            is_new,
            api,
            services,
            plugins: options.plugins,
            retention: options.retention,
            traces,
            _private_paths: private_paths,
        })
    }

    /// Returns the address that the server listens on, as a URL.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Says whether this start made the store.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Serves until `shutdown`. It stops sooner, and fails, if the engine's writer dies.
    pub async fn run_until(self, shutdown: impl Future<Output = ()>) -> Result<()> {
        let services @ Services { engine, ingest, adapters, actions, mcp_servers, supervisor, .. } =
            &self.services;
        let (retention, tools) = (&self.retention, &self.api.tools.clone());
        let always = [
            Task::new("engine", StopServer, || engine.stopped()),
            Task::new("maintenance", Restart, || engine.run_maintenance()),
            Task::new("retention", Restart, || engine.on_one_node(|| retention.enforce(engine))),
            Task::new("traffic", Restart, || ingest.keep_traffic_stored()),
            Task::new("callbacks", Restart, || engine.on_one_node(|| callbacks::deliver(services))),
            Task::new("subscriptions", Restart, || engine.on_one_node(|| subscriptions::deliver(services))),
            Task::new("sources", Restart, || engine.on_one_node(|| sources::keep_connected(services))),
            Task::new("MCP servers", Restart, || mcp_servers.keep_linked()),
            Task::graceful("replies", Restart, |stop| adapters.send_replies(stop.cancelled_owned())),
            Task::new("chat messages", Restart, || engine.on_one_node(|| adapters.read_messages())),
            Task::new("signs of working", Restart, || engine.on_one_node(|| adapters.show_work())),
            Task::new("keys and tokens", Restart, || adapters.keep_warm()),
            Task::graceful("approved actions", Restart, |stop| actions.send_approved(stop.cancelled_owned())),
            Task::graceful("models", Restart, |stop| models::work(services.clone(), tools.clone(), stop)),
        ];
        let if_configured = [
            self.plugins
                .as_deref()
                .map(|folder| Task::new("plugin folder", Restart, || adapters.watch(folder))),
            engine.is_in_cluster().then(|| Task::new("compiler", Restart, || adapters.keep_compiled())),
            self.traces.as_deref().map(|traces| {
                Task::new("traces", Restart, || engine.on_one_node(|| traces.follow_runs(engine)))
            }),
        ];
        let tasks = always.into_iter().chain(if_configured.into_iter().flatten());

        // The tasks outlast the requests, because a request in flight may depend on them.
        let serve = async {
            let shutdown_or_failure = async {
                tokio::select! {
                    () = shutdown => {}
                    () = supervisor.fatal_failure() => {}
                }
            };
            self.api.serve(self.listener, shutdown_or_failure).await;
            supervisor.stop().await;
        };
        let (outcome, ()) = tokio::join!(supervisor.run(tasks), serve);

        let _no_more_attempts = actions.finish().await;
        mcp_servers.close().await;
        ingest.store_traffic().await;
        engine.stop().await;
        if let Some(traces) = self.traces.clone() {
            _ = tokio::task::spawn_blocking(move || traces.flush()).await;
        }
        tracing::info!("stopped");
        outcome
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    // Each blocked caller holds a connection, and the usual soft limit is 1,024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%error, "the limit on open files could not be raised");
    }
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    // Accepted sockets inherit this option.
    #[cfg(target_os = "linux")]
    if let Err(error) = socket2::SockRef::from(&socket).set_tcp_notsent_lowat(UNSENT_BYTES) {
        tracing::warn!(%error, "the kernel's buffers for answers could not be limited");
    }
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Returns an address that a client on this machine can connect to.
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

/// Installs the administrator's key, and says whether this start set the store up.
async fn install_admin_key(
    engine: &Engine,
    folder: &DataFolder,
    given: Option<Secret>,
    is_new: bool,
) -> Result<bool> {
    // In a cluster, each node's key file would otherwise replace the others' key at every start.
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

//! A `wakeline serve` process: starting it, stopping it, and starting it again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::store::Store;
use super::terminal::send_signal;
use super::{Client, Exit, GitHub, Home, Running, compiled_adapters, in_time};

const ADMIN_KEY: &str = "wlk_the-administrator-key-of-the-test-suite";
const MASTER_KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
const LOG_LINES_ON_FAILURE: usize = 30;

/// What a server is started with, and what outlasts its process.
pub struct Setup {
    pub env: BTreeMap<&'static str, String>,
    pub store: Store,
    pub home: Home,
}

/// Killed on drop.
pub struct Server {
    process: Child,
    pub address: SocketAddr,
    pub admin: Client,
    pub setup: Setup,
}

impl Setup {
    pub fn new() -> Self {
        Self::on(Store::empty())
    }

    pub fn on(store: Store) -> Self {
        let keys = [("WAKELINE_ADMIN_KEY", ADMIN_KEY.into()), ("WAKELINE_MASTER_KEY", MASTER_KEY.into())];
        Self { env: keys.into(), store, home: Home::new() }
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.env.insert(variable, value.into());
        self
    }

    pub fn without(mut self, variable: &str) -> Self {
        self.env.remove(variable);
        self
    }

    pub async fn start(self) -> Server {
        self.start_unless_refused()
            .await
            .unwrap_or_else(|setup| panic!("the server did not start:\n{}", setup.log()))
    }

    /// Gives the set-up back if the server ends before it listens.
    pub async fn start_unless_refused(self) -> Result<Server, Self> {
        let Some((process, address)) = self.launch((Ipv4Addr::LOCALHOST, 0).into()).await else {
            return Err(self);
        };
        let admin = Client::new(address).signed_in(&self.admin_key()).await;
        Ok(Server { process, address, admin, setup: self })
    }

    pub async fn restore(&self, file: &Path) -> Exit {
        let mut restore = self.home.wakeline();
        self.store.attach_to(restore.arg("restore").arg(file));
        Running::start(&mut restore).exit().await
    }

    /// Starts a server that must refuse to run, and gives its reason.
    pub async fn refusal_to_start(&self) -> String {
        let mut serve = self.serve((Ipv4Addr::LOCALHOST, 0).into());
        let output = in_time("the server to refuse to start", serve.output()).await.unwrap();
        assert!(!output.status.success(), "it exited with success");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Starts a server, and kills it as soon as it listens. If it ends before that, gives all that it said.
    pub async fn try_to_start(&self) -> Option<String> {
        let mut serve = self.serve((Ipv4Addr::LOCALHOST, 0).into());
        let mut process = serve.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        if in_time("the server to start", lines.next_line()).await.unwrap().is_some() {
            process.kill().await.unwrap();
            return None;
        }
        Some(String::from_utf8(process.wait_with_output().await.unwrap().stderr).unwrap())
    }

    fn serve(&self, address: SocketAddr) -> Command {
        let mut serve = self.home.wakeline();
        serve
            .args(["serve", "--listen", &address.to_string()])
            .env("WAKELINE_CACHE", compiled_adapters())
            .envs(&self.env);
        self.store.attach_to(&mut serve);
        serve
    }

    async fn launch(&self, address: SocketAddr) -> Option<(Child, SocketAddr)> {
        let log = File::options().create(true).append(true).open(self.log_file()).unwrap();
        let mut process = self.serve(address).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        let mut stdout = BufReader::new(process.stdout.as_mut().unwrap());
        in_time("the server to start", stdout.read_line(&mut line)).await.unwrap();
        let address = line.trim_end().strip_prefix("Wakeline is listening on http://")?;
        Some((process, address.parse().unwrap()))
    }

    fn admin_key(&self) -> String {
        let generated = || fs::read_to_string(self.store.data_folder().join("admin.key")).unwrap();
        self.env.get("WAKELINE_ADMIN_KEY").cloned().unwrap_or_else(generated).trim().replace('\u{feff}', "")
    }

    fn log_file(&self) -> PathBuf {
        self.home.path().join("server.log")
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log_file()).unwrap_or_default()
    }
}

impl Server {
    pub async fn start() -> Self {
        Setup::new().start().await
    }

    /// A caller with no key.
    pub fn anyone(&self) -> Client {
        self.admin.without_key()
    }

    /// All that it has written to standard error, over every start.
    pub fn log(&self) -> String {
        self.setup.log()
    }

    /// Asserts that the whole path works, from a webhook to a wake.
    pub async fn assert_serving(&self) {
        let github = GitHub::connect(&self.admin).await;
        let wait = self.admin.wait_for("github.push").await;
        wait.assert_takes(&github.push().await).await;
    }

    /// How many entries a folder such as `fd` or `task` has, of those in which Linux describes it.
    pub fn count_in_proc(&self, folder: &str) -> usize {
        fs::read_dir(format!("/proc/{}/{folder}", self.process.id().unwrap())).unwrap().count()
    }

    /// The most memory that its process has held at any time, in bytes.
    pub fn peak_memory(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id().unwrap())).unwrap();
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        kibibytes.unwrap().trim().parse::<usize>().unwrap() * 1024
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.process.kill().await.unwrap();
    }

    pub async fn signal(&self, name: &str) {
        send_signal(&self.process, name).await;
    }

    /// Sends SIGTERM, and waits for the exit.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM").await;
        self.exit().await
    }

    pub async fn exit(&mut self) -> ExitStatus {
        in_time("the server to stop", self.process.wait()).await.unwrap()
    }

    /// Starts a stopped server on the same store and port, so that every client still works.
    pub async fn start_again(&mut self) {
        let launched = self.setup.launch(self.address).await;
        (self.process, _) = launched.unwrap_or_else(|| panic!("the server did not start:\n{}", self.log()));
    }

    pub async fn crash_and_restart(&mut self) {
        self.kill().await;
        self.start_again().await;
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let skipped = log.lines().count().saturating_sub(LOG_LINES_ON_FAILURE);
            eprintln!("The server's log ended with:");
            log.lines().skip(skipped).for_each(|line| eprintln!("{line}"));
        }
    }
}

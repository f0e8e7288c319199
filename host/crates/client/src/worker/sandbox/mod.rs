//! The sandbox that keeps a command from the server's files, and from every process outside it.
//!
//! The worker starts each command through the hidden subcommand in [`entry`], which restricts itself and
//! then becomes the command. Landlock can only allow whole trees, so it cannot close one folder and leave
//! the folders above it fully usable. A mount namespace can, and is used wherever the system grants one.

pub(super) mod entry;
mod hidden;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod namespace;

use std::ffi::OsString;
use std::io::{self, PipeReader};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::{self, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};

use self::hidden::HiddenPaths;
use crate::output::note;

/// Unlike the program's path, this cannot be replaced by an earlier command.
const THIS_PROGRAM: &str = "/proc/self/exe";

const NO_SANDBOX: &str = "commands cannot be sandboxed here, so they could read the worker's key, and the \
    keys of a server that runs as this user; to allow that, give --no-sandbox";

/// How the hidden paths are kept from a command.
#[derive(Clone, Copy, ValueEnum)]
enum Method {
    Namespace,
    Landlock,
}

pub(super) struct Sandbox {
    method: Method,
    /// The paths that were found when the worker started. They stay hidden while their server is down.
    hidden: HiddenPaths,
}

impl Sandbox {
    /// Picks the best method that works here, by trying each.
    pub(super) async fn new(data_folders: &[PathBuf], other_paths: &[PathBuf]) -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), NO_SANDBOX);
        let mut sandbox =
            Self { method: Method::Namespace, hidden: HiddenPaths::find(data_folders, other_paths)? };
        if let Err(cause) = sandbox.probe().await {
            sandbox.method = Method::Landlock;
            sandbox.probe().await.with_context(|| format!("{cause:#}")).context(NO_SANDBOX)?;
            let closed = sandbox.hidden.ancestors();
            if !closed.is_empty() {
                note(format_args!(
                    "warning: {cause:#}. With Landlock alone, commands can add or remove nothing directly in {}",
                    closed.iter().map(|folder| folder.display()).join(", ")
                ));
            }
        }
        let hidden = sandbox.hidden.paths().iter().map(|path| path.display()).join(", ");
        let hidden = if hidden.is_empty() { "no files, since no data folder was found" } else { &hidden };
        note(format_args!("Hidden from commands: {hidden}"));
        Ok(sandbox)
    }

    async fn probe(&self) -> Result<()> {
        let argv = [THIS_PROGRAM.into(), "--version".into()];
        let (stdin, _writer) = io::pipe()?;
        let mut child = self.spawn(&argv, stdin, |command| _ = command.stdout(Stdio::null())).await?;
        let status = child.wait().await?;
        ensure!(status.success(), "a trial of the sandbox ended with {status}");
        Ok(())
    }

    /// Returns once the command is running, as the leader of a new session and process group.
    pub(crate) async fn spawn(
        &self,
        argv: &[OsString],
        stdin: PipeReader,
        configure: impl FnOnce(&mut Command),
    ) -> Result<Child> {
        let method = self.method.to_possible_value().expect("every method has a name");
        let mut command = Command::new(THIS_PROGRAM);
        command.args(["sandbox", "--method", method.get_name()]);
        for path in self.hidden.paths() {
            command.arg("--hide").arg(path);
        }
        command.arg(format!("--stdin=/proc/{}/fd/{}", process::id(), stdin.as_raw_fd()));
        command.arg("--").args(argv);
        configure(&mut command);

        // The subcommand writes its failure to this pipe, and a successful `exec` closes it.
        let (failures, its_failures) = io::pipe()?;
        let child = command.stdin(its_failures).spawn()?;
        drop(command);
        let mut failure = String::new();
        Receiver::from_owned_fd(failures.into())?.read_to_string(&mut failure).await?;
        ensure!(failure.is_empty(), failure);
        Ok(child)
    }
}

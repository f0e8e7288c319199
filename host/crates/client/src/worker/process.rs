//! Starts a run's command, and ends it along with all that it started.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::net::unix::pipe::Sender;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::pipe::Pipe;
use super::sandbox::Sandbox;

const POLL_PAUSE: Duration = Duration::from_millis(10);

pub(crate) struct Program {
    /// The program's name, and then its arguments.
    argv: Vec<OsString>,
    /// The worker's variables that it does not inherit.
    withheld: Vec<OsString>,
    sandbox: Option<Sandbox>,
}

/// A running command. It leads a process group of its own, which a terminal's Ctrl-C does not reach.
pub(crate) struct Process {
    child: Child,
    group: Pid,
}

pub(crate) struct Streams {
    pub(crate) stdin: Sender,
    pub(crate) stdout: Pipe,
    pub stderr: Pipe,
}

impl Program {
    /// Checks that the program exists, so that a typo shows now and not when the first run comes.
    pub(super) fn find(argv: Vec<OsString>, withheld: Vec<OsString>) -> Result<Self> {
        let name = argv.first().context("give a command after `--`")?;
        if name.as_encoded_bytes().contains(&b'/') {
            ensure!(
                is_executable(name.as_ref()),
                "cannot start `{}`: it is no executable file",
                name.display()
            );
        } else if let Some(folders) = env::var_os("PATH") {
            let is_found = env::split_paths(&folders).any(|folder| is_executable(&folder.join(name)));
            ensure!(is_found, "cannot start `{}`: it is not on the PATH", name.display());
        }
        Ok(Self { argv, withheld, sandbox: None })
    }

    pub(crate) fn confine(&mut self, sandbox: Sandbox) {
        self.sandbox = Some(sandbox);
    }

    pub(super) async fn start(&self, variables: &[(&str, &OsStr)]) -> Result<(Process, Streams)> {
        self.spawn(variables).await.with_context(|| format!("cannot start `{}`", self.argv[0].display()))
    }

    async fn spawn(&self, variables: &[(&str, &OsStr)]) -> Result<(Process, Streams)> {
        let (its_stdin, stdin) = io::pipe()?;
        let stdin = Sender::from_owned_fd(stdin.into())?;
        let ((stdout, its_stdout), (stderr, its_stderr)) = (Pipe::open()?, Pipe::open()?);
        let configure = |command: &mut Command| {
            for variable in &self.withheld {
                command.env_remove(variable);
            }
            command.envs(variables.iter().copied()).stdout(its_stdout).stderr(its_stderr).kill_on_drop(true);
        };
        let child = match &self.sandbox {
            Some(sandbox) => sandbox.spawn(&self.argv, its_stdin, configure).await?,
            None => {
                let mut command = Command::new(&self.argv[0]);
                configure(&mut command);
                command.args(&self.argv[1..]).stdin(its_stdin).process_group(0).spawn()?
            }
        };
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).context("it has no id")?;
        Ok((Process { child, group }, Streams { stdin, stdout, stderr }))
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

impl Process {
    pub(super) async fn exit(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Ends whatever is left of the group.
    pub(crate) async fn end(mut self, grace: Duration) {
        // A stopped process does not act on TERM until it is continued.
        for signal in [Signal::TERM, Signal::CONT] {
            kill_process_group(self.group, signal).ok();
        }
        let all_gone = async {
            self.child.wait().await.ok();
            while test_kill_process_group(self.group).is_ok() {
                sleep(POLL_PAUSE).await;
            }
        };
        if timeout(grace, all_gone).await.is_err() {
            kill_process_group(self.group, Signal::KILL).ok();
            self.child.kill().await.ok();
        }
    }
}

//! `wakeline sandbox`: the hidden subcommand that restricts its own process, and then becomes the command.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Args;

use super::{HiddenPaths, Method};

/// The arguments of the hidden `wakeline sandbox`.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct SandboxEntry {
    #[arg(long)]
    method: Method,

    #[arg(long)]
    hide: Vec<PathBuf>,

    /// The command's standard input. This process's own is a pipe for telling the worker of a failure
    #[arg(long)]
    stdin: PathBuf,

    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl SandboxEntry {
    /// Returns only if the command could not be started. The process must have no other thread.
    pub fn run(self) -> Result<ExitCode> {
        let mut failures = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let Err(error) = self.exec();
        write!(failures, "{error:#}")?;
        Ok(ExitCode::FAILURE)
    }

    fn exec(self) -> Result<Infallible> {
        let stdin = File::open(&self.stdin).context("the worker's pipe cannot be opened")?;
        // A process could otherwise type into the terminal that the worker was started from.
        rustix::process::setsid()?;
        // A server may have started since the worker did.
        restrict(self.method, &HiddenPaths::find(&[], &self.hide)?)?;
        Err(Command::new(&self.command[0]).args(&self.command[1..]).stdin(stdin).exec().into())
    }
}

#[cfg(target_os = "linux")]
fn restrict(method: Method, hidden: &HiddenPaths) -> Result<()> {
    use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};

    use super::{landlock, namespace};

    match method {
        Method::Namespace => {
            namespace::hide(hidden).context("no user namespace can be set up")?;
            landlock::confine_signals()?;
        }
        Method::Landlock => landlock::hide(hidden).context("Landlock cannot be used")?,
    }
    // Capabilities would let the command undo the mounts, or read other processes in spite of Landlock.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(set_no_new_privs(true)?)
}

#[cfg(not(target_os = "linux"))]
fn restrict(_: Method, _: &HiddenPaths) -> Result<()> {
    anyhow::bail!("the sandbox needs Linux")
}

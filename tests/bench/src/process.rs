//! The programs that the benchmark starts.

use std::{
    env,
    ffi::OsStr,
    fs,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use reqwest::RequestBuilder;
use tokio::{process::ChildStdout, time::sleep};

use crate::{http, machine, scratch::Scratch};

const READY_TIMEOUT: Duration = Duration::from_secs(300);
const READY_POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A running server. Dropping it is `kill -9`.
pub struct Process(Child);

impl Process {
    /// A command that logs to `scratch` and takes no settings from the caller's environment.
    pub fn command(program: impl AsRef<OsStr>, scratch: &Scratch) -> Result<Command> {
        let mut command = Command::new(program);
        command.env_clear().envs(env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
        command.stdin(Stdio::null()).stdout(scratch.log()?).stderr(scratch.log()?);
        Ok(command)
    }

    pub fn spawn(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).with_context(|| format!("starting {}", command.get_program().display()))
    }

    /// Repeats a request until it succeeds.
    pub async fn ready(&mut self, probe: impl Fn() -> RequestBuilder) -> Result<()> {
        let started = Instant::now();
        while let Err(error) = http::bytes(probe()).await {
            if let Some(status) = self.0.try_wait()? {
                bail!("the server ended before it was ready ({status})");
            }
            ensure!(started.elapsed() < READY_TIMEOUT, "not ready after {READY_TIMEOUT:?}: {error:#}");
            sleep(READY_POLL_INTERVAL).await;
        }
        Ok(())
    }

    pub fn take_stdout(&mut self) -> Result<ChildStdout> {
        Ok(ChildStdout::from_std(self.0.stdout.take().context("standard output is not piped")?)?)
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        last_line(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())])).map(drop)
    }

    pub fn resident_mib(&self) -> Result<f64> {
        machine::proc_mib(&format!("/proc/{}/status", self.0.id()), "VmRSS").context("the server has ended")
    }

    /// The most that has been resident since the start, or since `reset_peak`.
    pub fn peak_mib(&self) -> Result<f64> {
        machine::proc_mib(&format!("/proc/{}/status", self.0.id()), "VmHWM").context("the server has ended")
    }

    pub fn reset_peak(&self) -> Result<()> {
        // The code is from `proc_pid_clear_refs(5)`.
        fs::write(format!("/proc/{}/clear_refs", self.0.id()), "5").context("resetting the peak of memory")
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        machine::cpu_time(self.0.id())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Either can fail only if the process is already gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Distinct loopback addresses that nothing listens on.
pub fn free_addresses<const N: usize>() -> Result<[SocketAddr; N]> {
    let mut addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)); N];
    let mut held = Vec::new();
    for address in &mut addresses {
        let listener = TcpListener::bind(*address)?;
        *address = listener.local_addr()?;
        held.push(listener);
    }
    Ok(addresses)
}

/// Runs a command to its end and gives the last line that it printed.
pub fn last_line(command: &mut Command) -> Result<String> {
    Ok(output(command)?.lines().last().unwrap_or_default().trim().into())
}

/// Runs a command to its end and gives all that it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("running {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

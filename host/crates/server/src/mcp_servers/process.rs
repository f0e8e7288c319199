//! Runs a server that speaks over standard input, and ends it along with all that it started.

use std::env;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::endpoint::Program;

/// A server inherits only these variables, so it gets none of this process's secrets.
const INHERITED: [&str; 10] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
/// This leads the server's process group, and ends the group once its own input closes. That happens however
/// this process ends, even by `kill -9`. The server first has a second to see that its input has closed too.
const WATCHDOG: &str = "trap '' TERM; read -r _; sleep 1; kill -TERM 0; sleep 2; kill -KILL 0";
/// This is longer than the watchdog takes.
const ENDING_TIME: Duration = Duration::from_secs(4);
const KEPT_STDERR_BYTES: usize = 64 << 10;
/// Pausing between reads slows a server that floods its standard error, instead of this process.
const STDERR_PAUSE: Duration = Duration::from_millis(10);
/// What a server wrote before it ended has been read within this time.
const STDERR_TIME: Duration = Duration::from_millis(200);

/// A running server. Dropping it kills it.
pub(super) struct Process {
    server: Child,
    watchdog: Child,
    stderr_tail: watch::Receiver<Vec<u8>>,
    stderr_reader: AbortOnDropHandle<()>,
}

impl Process {
    /// Starts the program, and returns it with the pipes that carry its messages.
    pub(super) fn start(program: &Program) -> Result<(Self, ChildStdout, ChildStdin), String> {
        let mut watchdog = isolated("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
        let watchdog = watchdog
            .spawn()
            .map_err(|error| format!("cannot start /bin/sh to watch the MCP server: {error}"))?;
        let group = watchdog.id().expect("it has not been waited for").cast_signed();

        let Program { command, args, env, cwd } = program;
        let mut server = isolated(command);
        server.args(args).envs(env).process_group(group).kill_on_drop(true);
        if let Some(cwd) = cwd {
            server.current_dir(cwd);
        }
        let mut server = server.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(|error| {
            let place = cwd.as_ref().map(|cwd| format!(" in {cwd}")).unwrap_or_default();
            format!("the MCP server's command `{command}` cannot be started{place}: {error}")
        })?;
        let pipes = server.stdin.take().zip(server.stdout.take()).zip(server.stderr.take());
        let ((stdin, stdout), stderr) = pipes.expect("all three are piped");
        let (tail, stderr_tail) = watch::channel(Vec::new());
        let stderr_reader = AbortOnDropHandle::new(tokio::spawn(keep_tail(stderr, tail)));
        Ok((Self { server, watchdog, stderr_tail, stderr_reader }, stdout, stdin))
    }

    /// Waits for the server to end, and returns the words for that.
    pub(super) async fn exit(&mut self) -> String {
        match self.server.wait().await {
            Ok(status) => format!("the MCP server's process ended ({status})"),
            Err(error) => format!("the MCP server's process was lost: {error}"),
        }
    }

    /// Ends the server, and returns the last of what it wrote to its standard error.
    pub(super) async fn end(mut self) -> String {
        drop(self.watchdog.stdin.take());
        _ = timeout(ENDING_TIME, self.server.wait()).await;
        _ = timeout(STDERR_TIME, &mut self.stderr_reader).await;
        String::from_utf8_lossy(&self.stderr_tail.borrow()).trim().into()
    }
}

fn isolated(program: &str) -> Command {
    let inherited = INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    let mut command = Command::new(program);
    command.env_clear().envs(inherited).stdin(Stdio::piped());
    command
}

async fn keep_tail(mut stderr: ChildStderr, tail: watch::Sender<Vec<u8>>) {
    let mut chunk = vec![0; KEPT_STDERR_BYTES];
    while let Ok(read @ 1..) = stderr.read(&mut chunk).await {
        tail.send_modify(|tail| {
            tail.extend_from_slice(&chunk[..read]);
            tail.drain(..tail.len().saturating_sub(KEPT_STDERR_BYTES));
        });
        sleep(STDERR_PAUSE).await;
    }
}

//! The `wakeline` command, as a client of a server.

use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

use super::{Client, Home, Server, in_time};

/// A command that is running. Killed on drop.
pub struct Running {
    process: Child,
    stdout: BufReader<ChildStdout>,
    stderr: BufReader<ChildStderr>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Exit {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub async fn send_signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id().expect("it is running"));
    assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
}

impl Home {
    /// Runs the command with no variables to tell it of a server.
    pub async fn run(&self, arguments: &[&str]) -> Exit {
        Running::start(self.wakeline().args(arguments)).exit().await
    }
}

impl Server {
    pub fn spawn_as(&self, caller: &Client, arguments: &[&str]) -> Running {
        let mut command = self.setup.home.wakeline();
        Running::start(
            command.env("WAKELINE_URL", &caller.url).env("WAKELINE_KEY", &caller.key).args(arguments),
        )
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running {
        self.spawn_as(&self.admin, arguments)
    }

    /// Runs a command as the administrator.
    pub async fn run(&self, arguments: &[&str]) -> Exit {
        self.spawn(arguments).exit().await
    }

    /// Runs a command that must succeed, with `--json`.
    pub async fn run_json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).await.json()
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (process.stdout.take().unwrap(), process.stderr.take().unwrap());
        Self { process, stdout: BufReader::new(stdout), stderr: BufReader::new(stderr) }
    }

    pub async fn next_line(&mut self) -> String {
        let mut line = String::new();
        in_time("a line of output", self.stdout.read_line(&mut line)).await.unwrap();
        line
    }

    /// Reads standard error up to the first line that has these words, and gives that.
    pub async fn until_it_says(&mut self, words: &str) -> String {
        let mut said = String::new();
        while !said.contains(words) {
            let read = in_time(words, self.stderr.read_line(&mut said)).await.unwrap();
            assert_ne!(read, 0, "it ended without saying {words:?}: {said}");
        }
        said.lines().last().unwrap().into()
    }

    /// Ctrl-C.
    pub async fn interrupt(self) -> Exit {
        send_signal(&self.process, "INT").await;
        self.exit().await
    }

    pub async fn exit(mut self) -> Exit {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        let ending = async {
            let reads = (self.stdout.read_to_string(&mut stdout), self.stderr.read_to_string(&mut stderr));
            tokio::try_join!(self.process.wait(), reads.0, reads.1)
        };
        let (status, ..) = in_time("the command to end", ending).await.unwrap();
        Exit { code: status.code(), stdout, stderr }
    }
}

impl Exit {
    /// Asserts success, and gives what it printed.
    #[track_caller]
    pub fn output(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.output()).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    #[track_caller]
    pub fn assert_failed(&self, code: i32, words: &str) {
        assert!(
            self.code == Some(code) && self.stderr.contains(words),
            "expected {code} and {words:?}: {self:#?}"
        );
    }
}

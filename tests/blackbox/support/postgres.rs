//! PostgreSQL: a database on a server that is given, or a server of a test's own.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::repository;

pub struct Database {
    server: String,
    name: String,
}

/// Stopped on drop.
pub struct Postgres {
    folder: TempDir,
    pub port: u16,
}

fn psql(url: &str, statement: &str) -> Command {
    let mut psql = Command::new("psql");
    psql.args(["--no-psqlrc", "--tuples-only", "--no-align", "--quiet", "--command", statement, url]);
    psql
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[track_caller]
pub fn sql(url: &str, statement: &str) -> String {
    output_of(&mut psql(url, statement))
}

impl Database {
    pub fn create(server: String) -> Self {
        let name = format!("test_{:x}", rand::random::<u64>());
        sql(&server, &format!("CREATE DATABASE {name}"));
        Self { server, name }
    }

    pub fn url(&self) -> String {
        format!("{}/{}", self.server, self.name)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        _ = psql(&self.server, &format!("DROP DATABASE {} WITH (FORCE)", self.name)).output();
    }
}

impl Postgres {
    pub fn start() -> Self {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let postgres = Self { folder: TempDir::new().unwrap(), port };
        postgres.start_again(&[]);
        postgres
    }

    pub fn url_at(port: u16) -> String {
        format!("postgres://postgres@127.0.0.1:{port}/postgres")
    }

    pub fn url(&self) -> String {
        Self::url_at(self.port)
    }

    pub fn data_folder(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    pub fn start_again(&self, settings: &[&str]) {
        output_of(self.instance("start").arg(self.port.to_string()).args(settings));
    }

    /// `fast` or `immediate`.
    pub fn stop(&self, mode: &str) {
        output_of(self.instance("stop").arg(mode));
    }

    fn instance(&self, verb: &str) -> Command {
        let mut instance = Command::new(repository().join("tests/postgres/instance"));
        instance.arg(verb).arg(self.data_folder());
        instance
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = self.instance("stop").output();
    }
}

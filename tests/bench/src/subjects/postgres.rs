//! PostgreSQL with its default settings, and `pgbench` as the plainest way to keep webhooks in it.

use std::{path::PathBuf, process::Command};

use anyhow::{Context, Result};

use crate::{
    figures::{Figures, Metric},
    payload::Mix,
    process::{free_addresses, last_line, output},
    scratch::Scratch,
    wrk::CONNECTIONS,
};

const INSTANCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../postgres/instance");
/// Each has one payload, and they must all fit on the command line.
const SCRIPTS: usize = 64;

pub struct Postgres {
    pub url: String,
    folder: PathBuf,
}

impl Postgres {
    pub fn start(scratch: &Scratch) -> Result<Self> {
        let (port, folder) = (free_addresses::<1>()?[0].port(), scratch.path("postgres"));
        last_line(Command::new(INSTANCE).arg("start").arg(&folder).arg(port.to_string()))?;
        Ok(Self { url: format!("postgres://postgres@127.0.0.1:{port}/postgres"), folder })
    }

    /// One `jsonb` row in each transaction. The payload is a parameter, so it is parsed each time.
    pub fn measure_pgbench(&self, mix: &Mix, seconds: u32, scratch: &Scratch) -> Result<Figures> {
        let table = "CREATE TABLE events (id bigserial PRIMARY KEY, payload jsonb NOT NULL)";
        last_line(Command::new("psql").args(["--no-psqlrc", "--command", table, &self.url]))?;
        let mut pgbench = Command::new("pgbench");
        pgbench.args(["--no-vacuum", "--protocol=prepared"]);
        pgbench.args([format!("--client={CONNECTIONS}"), format!("--time={seconds}")]);
        for (number, webhook) in mix.webhooks.iter().take(SCRIPTS).enumerate() {
            let insert = format!("INSERT INTO events (payload) VALUES (:payload{number});");
            pgbench.arg(format!("--define=payload{number}={}", str::from_utf8(&webhook.body)?));
            pgbench.arg("--file").arg(scratch.write(&format!("{number}.sql"), insert)?);
        }
        let report = output(pgbench.arg(&self.url))?;
        let rate = report.split_once("\ntps = ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        Ok([(Metric::EventsPerSecond, rate.with_context(|| format!("pgbench ended with {report:?}"))?)]
            .into())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = Command::new(INSTANCE).arg("stop").arg(&self.folder).output();
    }
}

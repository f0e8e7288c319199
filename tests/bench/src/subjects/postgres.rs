//! PostgreSQL with its default settings, and `pgbench` as the plainest way to keep webhooks in it.

use std::{path::PathBuf, process::Command};

use anyhow::{Context, Result};

use crate::{
    figures::{Figures, Metric},
    payload::Payload,
    process::{free_addresses, last_line},
    scratch::Scratch,
    wrk::CONNECTIONS,
};

const INSTANCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../postgres/instance");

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
    pub fn measure_pgbench(&self, payload: &Payload, seconds: u32, scratch: &Scratch) -> Result<Figures> {
        let table = "CREATE TABLE events (id bigserial PRIMARY KEY, payload jsonb NOT NULL)";
        last_line(Command::new("psql").args(["--no-psqlrc", "--command", table, &self.url]))?;
        let report = last_line(
            Command::new("pgbench")
                .args(["--no-vacuum", "--protocol=prepared"])
                .args([format!("--client={CONNECTIONS}"), format!("--time={seconds}")])
                .arg(format!("--define=payload={}", str::from_utf8(&payload.bytes)?))
                .arg("--file")
                .arg(scratch.write("insert.sql", "INSERT INTO events (payload) VALUES (:payload);")?)
                .arg(&self.url),
        )?;
        let rate = report.strip_prefix("tps = ").and_then(|rest| rest.split(' ').next()?.parse().ok());
        Ok([(Metric::EventsPerSecond, rate.with_context(|| format!("pgbench ended with {report:?}"))?)]
            .into())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = Command::new(INSTANCE).arg("stop").arg(&self.folder).output();
    }
}

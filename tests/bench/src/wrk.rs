//! Load from `wrk`, with one script for every subject.

use std::{fs, io::Write};

use anyhow::{Context, Result, ensure};
use reqwest::{Body, Client, RequestBuilder};
use serde::Deserialize;
use tokio::process::Command;

use crate::{
    payload::{Mix, Webhook},
    random,
    scratch::Scratch,
    subjects::Ingests,
};

pub const CONNECTIONS: usize = 64;

/// Where a subject takes events, and how it tells them apart.
pub struct Endpoint {
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    /// The request header that gets a new UUID each time.
    pub uuid_header: &'static str,
    /// The response header, in lower case, that names what was stored.
    pub receipt_header: Option<&'static str>,
}

impl Endpoint {
    /// One request like those that `wrk` sends.
    pub fn request(&self, client: &Client, body: impl Into<Body>) -> RequestBuilder {
        let request = client.post(&self.url).header(self.uuid_header, random::uuid()).body(body);
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }
}

#[derive(Default, Deserialize)]
pub struct Load {
    pub acknowledged: u64,
    /// Answers other than 2xx, socket errors and time-outs.
    pub failed: u64,
    pub duration_us: f64,
    pub p50_us: f64,
    pub p99_us: f64,
    #[serde(skip)]
    pub receipts: Vec<String>,
}

impl Load {
    pub fn per_second(&self) -> f64 {
        self.acknowledged as f64 / (self.duration_us / 1e6)
    }
}

pub async fn run(subject: &impl Ingests, mix: &Mix, seconds: u32, scratch: &Scratch) -> Result<Load> {
    let (receipts, endpoint, mut posts) = (scratch.path("receipts"), subject.endpoint("", &[]), Vec::new());
    for Webhook { event, body } in &mix.webhooks {
        for (name, value) in subject.endpoint(event, body).headers {
            write!(posts, "{name}: {value}\t")?;
        }
        posts.extend([b"\n", &body[..], b"\n"].concat());
    }
    let output = Command::new("wrk")
        // One thread outruns every subject, and the script keeps one file and one count.
        .args(["--threads=1", "--timeout=10s"])
        .arg(format!("--connections={CONNECTIONS}"))
        .arg(format!("--duration={seconds}s"))
        .arg("--script")
        .arg(scratch.write("wrk.lua", include_str!("wrk.lua"))?)
        .args([&endpoint.url, "--"])
        .args([&scratch.write("posts", posts)?, &receipts])
        .arg(u32::from_le_bytes(random::bytes()).to_string())
        .arg(endpoint.uuid_header)
        .args(endpoint.receipt_header)
        .kill_on_drop(true)
        .output()
        .await
        .context("starting wrk")?;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "wrk failed: {stderr}");

    let mut load: Load = serde_json::from_str(stdout.lines().last().unwrap_or_default())
        .with_context(|| format!("wrk printed no summary:\n{stdout}{stderr}"))?;
    ensure!(load.acknowledged > 0, "{} acknowledged nothing:\n{stdout}", endpoint.url);
    load.receipts = fs::read_to_string(receipts)?.lines().map(String::from).collect();
    Ok(load)
}

//! The servers that are measured, and what the scenarios need of them.

pub mod postgres;
pub mod restate;
pub mod wakeline;
pub mod webhook;

use std::{process::Command, time::Instant};

use anyhow::Result;
use reqwest::RequestBuilder;
use serde_json::Value;
use tokio::task::JoinHandle;

use crate::{
    cases::Subject,
    http,
    options::Options,
    payload::Payload,
    process::{self, Process},
    wrk::Endpoint,
};

pub trait Ingests {
    fn process(&self) -> &Process;

    /// Where to send this body, which is of one of GitHub's events.
    fn endpoint(&self, event: &str, body: &[u8]) -> Endpoint;
}

pub trait Wakes {
    /// Blocks a caller, and gives the unsent request that will wake it with `payload`.
    async fn block_caller(&mut self, payload: &Payload) -> Result<(Caller, RequestBuilder)>;

    /// The payload within a woken caller's answer.
    fn delivered(answer: &[u8]) -> Result<Value>;
}

/// A request in flight.
pub struct Caller(JoinHandle<Result<(Vec<u8>, Instant)>>);

impl Caller {
    pub fn send(request: RequestBuilder) -> Self {
        Self(tokio::spawn(async { Ok((http::bytes(request).await?, Instant::now())) }))
    }

    /// The whole answer, and when its last byte came.
    pub async fn answer(self) -> Result<(Vec<u8>, Instant)> {
        self.0.await?
    }
}

pub fn version(subject: Subject, options: &Options) -> Result<String> {
    let program = match subject {
        Subject::Wakeline | Subject::Cluster => options.wakeline.clone(),
        Subject::Restate => restate::program(&options.restate),
        Subject::Pgbench => "pgbench".into(),
        Subject::Webhook => webhook::PROGRAM.into(),
    };
    process::last_line(Command::new(program).arg("--version"))
}

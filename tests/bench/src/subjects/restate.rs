//! Restate, which stores and deduplicates invocations but checks no signature and matches nothing.

use std::{
    env,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines},
    process::ChildStdout,
    time::timeout,
};

use super::{Caller, Ingests, Wakes};
use crate::{
    http, machine,
    payload::Payload,
    process::{Process, free_addresses},
    random,
    scratch::Scratch,
    wrk::Endpoint,
};

const PARTITIONS: usize = 4;
/// Enough random keys to reach every partition.
const READY_PROBES: usize = 16 * PARTITIONS;
const HANDLER_TIMEOUT: Duration = Duration::from_secs(30);

const CALL: &str = "bench/wait";
/// The delay outlasts the load, so Restate only accepts the invocation and never runs it.
const ACCEPT: &str = "bench/wait/send?delay=1h";
const RUN_TO_END: &str = "bench/empty";
const IDEMPOTENCY_HEADER: &str = "Idempotency-Key";

pub struct Restate {
    server: Process,
    _handler: Process,
    awakeable_ids: Lines<BufReader<ChildStdout>>,
    client: Client,
    url: String,
}

/// The server itself. npm's launcher would be the one to be measured and killed in its place.
pub fn program(installation: &Path) -> PathBuf {
    let arch = if env::consts::ARCH == "aarch64" { "arm64" } else { "x64" };
    installation.join(format!("node_modules/@restatedev/restate-server-linux-{arch}/bin/restate-server"))
}

impl Restate {
    pub async fn start(installation: &Path, scratch: &Scratch) -> Result<Self> {
        ensure!(machine::is_offline()?, "Restate tries to reach the network: start it with tests/bench/run");
        let [ingress, admin, fabric, service] = free_addresses()?;

        let mut handler = Process::spawn(
            Process::command("node", scratch)?
                .arg(installation.join("handler.js"))
                .arg(service.port().to_string())
                .envs([("NODE_ENV", "production"), ("RESTATE_LOGGING", "ERROR")])
                .stdout(Stdio::piped()),
        )?;
        let mut server = Process::spawn(
            Process::command(program(installation), scratch)?
                .args(["--no-logo", "--log-filter=warn", "--log-format=compact", "--listen-mode=tcp"])
                .arg(format!("--default-num-partitions={PARTITIONS}"))
                .arg(format!("--bind-address={fabric}"))
                .arg(format!("--advertised-address=http://{fabric}"))
                .arg("--base-dir")
                .arg(scratch.data())
                .env("RESTATE_INGRESS__BIND_ADDRESS", ingress.to_string())
                .env("RESTATE_ADMIN__BIND_ADDRESS", admin.to_string())
                .env("RESTATE_DISABLE_TELEMETRY", "true"),
        )?;

        let (client, url) = (http::client()?, format!("http://{ingress}"));
        let deployment = json!({ "uri": format!("http://{service}") });
        server.ready(|| client.post(format!("http://{admin}/deployments")).json(&deployment)).await?;
        let accept = || client.post(format!("{url}/{ACCEPT}")).header(IDEMPOTENCY_HEADER, random::uuid());
        for _ in 0..READY_PROBES {
            server.ready(accept).await?;
        }

        let awakeable_ids = BufReader::new(handler.take_stdout()?).lines();
        Ok(Self { server, _handler: handler, awakeable_ids, client, url })
    }

    pub fn empty_handler(&self) -> Endpoint {
        self.invocation(RUN_TO_END)
    }

    fn invocation(&self, path: &str) -> Endpoint {
        Endpoint {
            url: format!("{}/{path}", self.url),
            headers: vec![("Content-Type", "application/json".into())],
            uuid_header: IDEMPOTENCY_HEADER,
            receipt_header: Some("x-restate-id"),
        }
    }
}

impl Ingests for Restate {
    fn process(&self) -> &Process {
        &self.server
    }

    fn endpoint(&self, _event: &str, _body: &[u8]) -> Endpoint {
        self.invocation(ACCEPT)
    }
}

impl Wakes for Restate {
    async fn block_caller(&mut self, payload: &Payload) -> Result<(Caller, RequestBuilder)> {
        let caller = Caller::send(self.client.post(format!("{}/{CALL}", self.url)));
        let id = timeout(HANDLER_TIMEOUT, self.awakeable_ids.next_line())
            .await
            .context("the handler was not invoked")??
            .context("the handler has ended")?;
        let resolve = self.client.post(format!("{}/restate/awakeables/{id}/resolve", self.url));
        Ok((caller, resolve.body(payload.bytes.clone())))
    }

    fn delivered(answer: &[u8]) -> Result<Value> {
        Ok(serde_json::from_slice(answer)?)
    }
}

//! `wakeline demo`: the whole path, from a webhook to a wake, with nothing to set up.

use std::net::Ipv4Addr;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::StatusCode;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::api::{Client, Endpoint};
use super::environment;
use super::output::say;
use crate::crypto::{self, Secret};
use crate::server::{Options, Server};

const EVENT: &str = "github.pull_request.opened";
const REPOSITORY: &str = "acme/rocket";
const OTHER_REPOSITORY: &str = "acme/anvil";

pub async fn run() -> Result<()> {
    let stop = environment::stop_signal()?;
    let data = tempfile::Builder::new()
        .prefix("wakeline-demo-")
        .tempdir()
        .context("cannot make a temporary folder")?;
    let key = Secret::from(random_hex());
    let server = Server::start(Options {
        data: data.path().into(),
        listen: (Ipv4Addr::LOCALHOST, 0).into(),
        cache: None,
        plugins: None,
        allow_private_targets: false,
        tool_prefix: Default::default(),
        admin_key: Some(key.clone()),
        master_key: None,
    })
    .await?;
    let client = Client::new(Endpoint { address: server.url().parse()?, key })?;

    let done = CancellationToken::new();
    let tour = async {
        let _stop_the_server = done.drop_guard_ref();
        tokio::select! {
            outcome = tour(&client) => outcome,
            () = stop => Err(anyhow!("the demo was stopped")),
        }
    };
    tokio::join!(tour, server.run_until(done.clone().cancelled_owned())).0
}

async fn tour(client: &Client) -> Result<()> {
    say(format_args!("1. Started a server on {}, with a temporary store.", client.address))?;

    let secret = random_hex();
    let new = json!({ "provider": "github", "name": "demo", "secrets": { "webhook_secret": secret } });
    let integration = client.post(&["integrations"]).json(&new).send().await?;
    let url = format!("{}{}", client.address, integration.text("ingest_path")?);
    say(format_args!("2. Created a GitHub integration, which takes webhooks at\n     {url}"))?;

    let condition = format!("event.repository.full_name == '{REPOSITORY}'");
    let mapping = json!({ "review": "${event.pull_request.html_url}" });
    let new =
        json!({ "event_type": EVENT, "condition": condition, "payload_mapping": mapping, "timeout": "1m" });
    let wait = client.post(&["waits"]).json(&new).send().await?;
    let route = ["waits", &wait.text("id")?];
    say(format_args!(
        "3. Parked a wait for {EVENT}\n     condition  {condition}\n     mapping    {mapping}"
    ))?;

    let status = open_pull_request(client, &url, "a guess", REPOSITORY).await?;
    ensure!(status == StatusCode::UNAUTHORIZED, "a forged webhook got {status}");
    say(format_args!("4. Sent a webhook with a forged signature: {status}."))?;

    let status = open_pull_request(client, &url, &secret, OTHER_REPOSITORY).await?;
    let wait = client.get(&route).send().await?;
    ensure!(
        status.is_success() && wait.text("status")? == "pending",
        "a webhook got {status}, and left the wait as {wait}"
    );
    say(format_args!(
        "5. Sent a signed one from {OTHER_REPOSITORY}: {status}. It is recorded, and the wait sleeps on."
    ))?;

    let sent = Instant::now();
    let blocked = client.get(&route).query(&[("block", "30s")]).send();
    let (wait, status) = tokio::try_join!(blocked, open_pull_request(client, &url, &secret, REPOSITORY))?;
    let (took, result) = (sent.elapsed(), wait.field("result").to_value());
    let expected = json!({ "review": pull_request_url(REPOSITORY) });
    ensure!(status.is_success() && result == expected, "a webhook got {status}, and left the wait as {wait}");
    say(format_args!(
        "6. Sent a signed one from {REPOSITORY}: {status}. The wait woke in {took:.1?} with\n     {result}"
    ))?;

    say(format_args!("\nTo run a server that keeps its data: {} serve", environment::program(None, None)))
}

/// Sends what GitHub would.
async fn open_pull_request(client: &Client, url: &str, secret: &str, repository: &str) -> Result<StatusCode> {
    let body = json!({
        "action": "opened",
        "pull_request": { "number": 42, "title": "Add a second stage", "html_url": pull_request_url(repository) },
        "repository": { "full_name": repository },
    })
    .to_string();
    let signature = hex::encode(crypto::hmac_sha256(secret.as_bytes(), body.as_bytes()));
    let request = (client.http.post(url))
        .header("content-type", "application/json")
        .header("x-github-event", "pull_request")
        .header("x-github-delivery", random_hex())
        .header("x-hub-signature-256", format!("sha256={signature}"));
    Ok(request.body(body).send().await?.status())
}

fn pull_request_url(repository: &str) -> String {
    format!("https://github.com/{repository}/pull/42")
}

fn random_hex() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

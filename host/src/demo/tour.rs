//! The plain `wakeline demo`: walks through the whole path from a webhook to a wake, and narrates it.

use std::time::Instant;

use anyhow::{Result, ensure};
use reqwest::StatusCode;
use serde_json::json;
use wakeline_api::{self as api, Wait};
use wakeline_client::environment;
use wakeline_client::http::Client;
use wakeline_client::output::print_line;

use super::github::GitHub;

const EVENT: &str = "github.pull_request.opened";
const REPOSITORY: &str = "acme/rocket";
const OTHER_REPOSITORY: &str = "acme/anvil";

pub async fn run(client: &Client) -> Result<()> {
    print_line(format_args!("1. Started a server on {}, with a temporary store.", client.address))?;

    let github = GitHub::connect(client, "demo").await?;
    print_line(format_args!(
        "2. Created a GitHub integration, which takes webhooks at\n     {}",
        github.url
    ))?;

    let condition = format!("event.repository.full_name == '{REPOSITORY}'");
    let mapping = json!({ "review": "${event.pull_request.html_url}" });
    let create =
        api::create_wait().event_type(EVENT).condition(&condition).payload_mapping(&mapping).timeout("1m");
    let id = client.call(create).send().await?.text(Wait::ID)?;
    print_line(format_args!(
        "3. Parked a wait for {EVENT}\n     condition  {condition}\n     mapping    {mapping}"
    ))?;

    let status = open_pull_request(&github.with_wrong_secret(), REPOSITORY).await?;
    ensure!(status == StatusCode::UNAUTHORIZED, "a forged webhook got {status}");
    print_line(format_args!("4. Sent a webhook with a forged signature: {status}."))?;

    let status = open_pull_request(&github, OTHER_REPOSITORY).await?;
    let wait = client.call(api::get_wait(&id)).send().await?;
    ensure!(
        status.is_success() && wait.text(Wait::STATUS)? == "pending",
        "a webhook got {status}, and left the wait as {wait}"
    );
    print_line(format_args!(
        "5. Sent a signed one from {OTHER_REPOSITORY}: {status}. It is recorded, and the wait sleeps on."
    ))?;

    let sent = Instant::now();
    let blocked = client.call(api::get_wait(&id).block("30s")).send();
    let (wait, status) = tokio::try_join!(blocked, open_pull_request(&github, REPOSITORY))?;
    let (took, result) = (sent.elapsed(), wait.field(Wait::RESULT).to_value());
    let expected = json!({ "review": pull_request_url(REPOSITORY) });
    ensure!(status.is_success() && result == expected, "a webhook got {status}, and left the wait as {wait}");
    print_line(format_args!(
        "6. Sent a signed one from {REPOSITORY}: {status}. The wait woke in {took:.1?} with\n     {result}"
    ))?;

    let program = environment::program(None, None);
    print_line(format_args!(
        "\nTo explore a filled console: {program} demo --serve\nTo run a server that keeps its data: {program} serve"
    ))
}

async fn open_pull_request(github: &GitHub, repository: &str) -> Result<StatusCode> {
    let pull_request =
        json!({ "number": 42, "title": "Add a second stage", "html_url": pull_request_url(repository) });
    github.send("pull_request", repository, json!({ "action": "opened", "pull_request": pull_request })).await
}

fn pull_request_url(repository: &str) -> String {
    format!("https://github.com/{repository}/pull/42")
}

//! A load that starts a piece of work only when another has ended, so that no backlog can build.

use std::{cell::Cell, time::Duration};

use anyhow::{Result, ensure};
use futures_util::{TryStreamExt, stream::FuturesUnordered};
use reqwest::Client;
use tokio::time::Instant;

use crate::{
    http,
    wrk::{CONNECTIONS, Endpoint},
};

pub struct Completions {
    pub per_second: f64,
    /// One for each request, those of the warm-up and of the drain included.
    pub receipts: Vec<String>,
}

/// Posts the bodies in turn. A piece of work has ended once its request is answered and `ended` returns.
pub async fn run(
    posts: &[(Endpoint, Vec<u8>)],
    seconds: u32,
    ended: impl AsyncFn() -> Result<()>,
) -> Result<Completions> {
    let client = http::client()?;
    let length = Duration::from_secs(seconds.into());
    // Node's compiler needs the warm-up.
    let start = Instant::now() + length / 2;
    let timed = start..start + length;
    let (sent, counted) = (Cell::new(0), Cell::new(0_u32));

    let send_until_the_end = async || -> Result<Vec<String>> {
        let mut receipts = Vec::new();
        while Instant::now() < timed.end {
            let (endpoint, body) = &posts[sent.replace(sent.get() + 1) % posts.len()];
            receipts.extend(post(&client, endpoint, body).await?);
            ended().await?;
            counted.update(|count| count + u32::from(timed.contains(&Instant::now())));
        }
        Ok(receipts)
    };
    let senders: FuturesUnordered<_> = (0..CONNECTIONS).map(|_| send_until_the_end()).collect();
    let receipts = senders.try_concat().await?;

    ensure!(receipts.len() == sent.get(), "{} answers had {} receipts", sent.get(), receipts.len());
    ensure!(counted.get() > 0, "nothing was completed in {length:?}");
    Ok(Completions { per_second: f64::from(counted.get()) / length.as_secs_f64(), receipts })
}

async fn post(client: &Client, endpoint: &Endpoint, body: &[u8]) -> Result<Option<String>> {
    let headers = http::headers(endpoint.request(client, body.to_vec())).await?;
    let receipt = endpoint.receipt_header.and_then(|name| headers.get(name));
    Ok(receipt.map(|value| value.to_str()).transpose()?.map(String::from))
}

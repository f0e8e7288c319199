//! An HTTP client for which any answer but 2xx is an error.

use std::{mem, time::Duration};

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{Client, RequestBuilder, Response, header::HeaderMap, redirect::Policy};
use serde::de::DeserializeOwned;

use crate::wrk::CONNECTIONS;

const TIMEOUT: Duration = Duration::from_secs(60);

pub fn client() -> Result<Client> {
    Ok(Client::builder().no_proxy().redirect(Policy::none()).timeout(TIMEOUT).build()?)
}

/// The whole body, which also frees the connection for the next request.
pub async fn bytes(request: RequestBuilder) -> Result<Vec<u8>> {
    Ok(send(request).await?.bytes().await?.into())
}

/// Sends many requests, a few dozen at a time.
pub async fn send_all(requests: impl Iterator<Item = RequestBuilder>) -> Result<()> {
    stream::iter(requests).map(bytes).buffer_unordered(CONNECTIONS).map_ok(drop).try_collect().await
}

/// Given once the whole body has come.
pub async fn headers(request: RequestBuilder) -> Result<HeaderMap> {
    let mut response = send(request).await?;
    let headers = mem::take(response.headers_mut());
    response.bytes().await?;
    Ok(headers)
}

pub async fn json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let response = send(request).await?;
    let url = response.url().clone();
    response.json().await.with_context(|| format!("reading the answer from {url}"))
}

/// Reads a body to its end without keeping it, and gives its length.
pub async fn drain(mut response: Response) -> Result<usize> {
    let mut length = 0;
    while let Some(chunk) = response.chunk().await? {
        length += chunk.len();
    }
    Ok(length)
}

/// Reads a body that may never end, until `marker` has come.
pub async fn read_until(mut response: Response, marker: &str) -> Result<()> {
    let mut recent = Vec::new();
    while !String::from_utf8_lossy(&recent).contains(marker) {
        recent.drain(..recent.len().saturating_sub(marker.len()));
        recent.extend(response.chunk().await?.with_context(|| format!("a stream ended without {marker}"))?);
    }
    Ok(())
}

/// Gives the answer as soon as its headers have come, with its body unread.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await?;
    if !response.status().is_success() {
        let (url, status) = (response.url().clone(), response.status());
        bail!("{url} answered {status}: {}", response.text().await?);
    }
    Ok(response)
}

//! An HTTP client for which any answer but 2xx is an error.

use std::{mem, time::Duration};

use anyhow::{Context, Result, bail};
use reqwest::{Client, RequestBuilder, Response, header::HeaderMap, redirect::Policy};
use serde::de::DeserializeOwned;

const TIMEOUT: Duration = Duration::from_secs(60);

pub fn client() -> Result<Client> {
    Ok(Client::builder().no_proxy().redirect(Policy::none()).timeout(TIMEOUT).build()?)
}

/// The whole body, which also frees the connection for the next request.
pub async fn bytes(request: RequestBuilder) -> Result<Vec<u8>> {
    Ok(send(request).await?.bytes().await?.into())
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

async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await?;
    if !response.status().is_success() {
        let (url, status) = (response.url().clone(), response.status());
        bail!("{url} answered {status}: {}", response.text().await?);
    }
    Ok(response)
}

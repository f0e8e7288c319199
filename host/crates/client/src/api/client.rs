//! Requests and their answers.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, redirect};
use serde::Serialize;
use wakeline_base::crypto::Secret;

use super::{Address, Answer, Endpoint, Failure};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// Longer than a blocking read, so silence means that the connection is dead.
const SILENCE_TIME: Duration = Duration::from_secs(60);
/// How long a read blocks for: short of the minute after which proxies tend to hang up.
pub(crate) const BLOCK: &str = "30s";

#[derive(Clone)]
pub struct Client {
    pub address: Address,
    pub http: reqwest::Client,
    authorization: HeaderValue,
}

impl Client {
    pub fn new(Endpoint { address, key }: Endpoint) -> Result<Self> {
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("wakeline/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIME)
            .read_timeout(SILENCE_TIME);
        if address.is_loopback() {
            http = http.no_proxy();
        }
        if address.is_plain() {
            // Loading the system's certificates is slow, and fails in an image that has none.
            http = http.tls_certs_only([]);
        }
        Ok(Self { address, http: http.build()?, authorization: authorization(&key)? })
    }

    /// Another caller of the same server, over the same connections.
    pub fn with_key(&self, key: &Secret) -> Result<Self> {
        Ok(Self { authorization: authorization(key)?, ..self.clone() })
    }

    pub fn key(&self) -> &str {
        self.authorization.to_str().unwrap_or_default().trim_start_matches("Bearer ")
    }

    pub(crate) fn has_run_token(&self) -> bool {
        self.key().starts_with("wlr_")
    }

    pub fn get(&self, route: &[&str]) -> Request<'_> {
        self.request(Method::GET, route)
    }

    pub fn post(&self, route: &[&str]) -> Request<'_> {
        self.request(Method::POST, route)
    }

    pub(crate) fn patch(&self, route: &[&str]) -> Request<'_> {
        self.request(Method::PATCH, route)
    }

    pub fn delete(&self, route: &[&str]) -> Request<'_> {
        self.request(Method::DELETE, route)
    }

    pub fn request(&self, method: Method, route: &[&str]) -> Request<'_> {
        let builder = self.address.route(route).map(|url| self.http.request(method, url));
        Request { server: &self.address, builder }.with(|it| it.header(AUTHORIZATION, &self.authorization))
    }
}

fn authorization(key: &Secret) -> Result<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("Bearer {}", key.expose()))
        .context("the key holds a character that no key has")?;
    header.set_sensitive(true);
    Ok(header)
}

pub(crate) fn idempotency_key() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

pub struct Request<'a> {
    server: &'a Address,
    builder: Result<RequestBuilder>,
}

impl Request<'_> {
    pub fn query(self, query: &(impl Serialize + ?Sized)) -> Self {
        self.with(|it| it.query(query))
    }

    pub fn header(self, name: &'static str, value: &str) -> Self {
        self.with(|it| it.header(name, value))
    }

    /// However often it is sent with this idempotency key, it takes effect once.
    pub(crate) fn once(self, key: &str) -> Self {
        self.header("idempotency-key", key)
    }

    pub fn json(self, body: &impl Serialize) -> Self {
        self.with(|it| it.json(body))
    }

    pub(crate) fn json_text(self, body: String) -> Self {
        self.with(|it| it.header(CONTENT_TYPE, "application/json").body(body))
    }

    pub(crate) fn bytes(self, bytes: Vec<u8>) -> Self {
        self.with(|it| it.header(CONTENT_TYPE, "application/octet-stream").body(bytes))
    }

    pub(crate) fn component(self, bytes: Vec<u8>) -> Self {
        self.with(|it| it.header(CONTENT_TYPE, "application/wasm").body(bytes))
    }

    fn with(self, change: impl FnOnce(RequestBuilder) -> RequestBuilder) -> Self {
        Self { builder: self.builder.map(change), ..self }
    }

    /// A successful answer whose body is yet to be read.
    pub async fn open(self) -> Result<Response> {
        let (http, request) = self.builder?.build_split();
        let response =
            http.execute(request?).await.map_err(|error| Failure::unreachable(self.server, &error))?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(Failure::refused(self.server, response).await.into())
        }
    }

    /// Null for an answer without a body.
    pub async fn send(self) -> Result<Answer> {
        let server = self.server;
        let response = self.open().await?;
        if response.status() == StatusCode::NO_CONTENT {
            return Ok(Answer::of(&()));
        }
        let body = response.bytes().await.map_err(|error| Failure::unreachable(server, &error))?;
        serde_json::from_slice(&body).with_context(|| format!("{server} did not answer with JSON"))
    }
}

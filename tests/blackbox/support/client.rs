//! Calls to the API, as one caller.

use std::fmt::Display;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::redirect::Policy;
use reqwest::{Body, Method, RequestBuilder, Response};
use serde_json::Value;

use super::{Answer, Json, PATIENCE};

/// Shorter than the server's own, so that no request meets a connection as it closes.
const IDLE_TIME: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    /// Empty for a caller with no key.
    pub key: String,
    /// The account or agent. Empty unless signed in, as is `key_id`.
    pub id: String,
    pub key_id: String,
}

/// A request, which is sent when it is awaited.
#[must_use]
pub struct Call(RequestBuilder);

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
        let http = http.timeout(PATIENCE).pool_idle_timeout(IDLE_TIME).build().unwrap();
        let url = format!("http://{address}");
        Self { http, url, key: String::new(), id: String::new(), key_id: String::new() }
    }

    /// Another caller of the same server, whose key may be no good.
    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.into(), id: String::new(), key_id: String::new(), ..self.clone() }
    }

    pub fn without_key(&self) -> Self {
        self.with_key("")
    }

    pub async fn signed_in(&self, key: &str) -> Self {
        let client = self.with_key(key);
        let me = client.get("/v1/me").await.ok();
        Self { id: me.id().into(), key_id: me["key_id"].text().into(), ..client }
    }

    pub fn call(&self, method: Method, path: impl Display) -> Call {
        let request = self.http.request(method, format!("{}{path}", self.url));
        Call(if self.key.is_empty() { request } else { request.bearer_auth(&self.key) })
    }

    pub fn get(&self, path: impl Display) -> Call {
        self.call(Method::GET, path)
    }

    pub fn post(&self, path: impl Display, body: Value) -> Call {
        self.call(Method::POST, path).json(&body)
    }

    pub fn put(&self, path: impl Display, body: Value) -> Call {
        self.call(Method::PUT, path).json(&body)
    }

    pub fn patch(&self, path: impl Display, body: Value) -> Call {
        self.call(Method::PATCH, path).json(&body)
    }

    pub fn delete(&self, path: impl Display) -> Call {
        self.call(Method::DELETE, path)
    }

    /// The items of every page of a list.
    pub async fn list(&self, path: impl Display) -> Vec<Value> {
        self.pages(path).await.iter().flat_map(|page| page["items"].items().to_vec()).collect()
    }

    pub async fn pages(&self, path: impl Display) -> Vec<Value> {
        let mut pages = vec![self.get(&path).await.ok()];
        while let Some(cursor) = pages.last().and_then(|page| page["next_cursor"].as_str()) {
            pages.push(self.get(&path).query("cursor", cursor).await.ok());
        }
        pages
    }

    /// The log's head.
    pub async fn cursor(&self) -> String {
        self.get("/v1/cursor").await.ok()["cursor"].text().into()
    }

    /// The envelope of an event.
    pub async fn event(&self, id: &str) -> Value {
        self.get(format!("/v1/events/{id}")).await.ok()
    }

    /// Sends `signal.{name}`, and gives its envelope.
    pub async fn signal(&self, name: &str, payload: Value) -> Value {
        self.post(format!("/v1/signals/{name}"), payload).await.created()
    }
}

impl Call {
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub fn query(self, name: &str, value: &str) -> Self {
        Self(self.0.query(&[(name, value)]))
    }

    pub fn json(self, body: &Value) -> Self {
        Self(self.0.json(body))
    }

    pub fn body(self, body: impl Into<Body>) -> Self {
        Self(self.0.body(body))
    }

    /// For when the server may be gone.
    pub async fn attempt(self) -> reqwest::Result<Answer> {
        Answer::read(self.send().await?).await
    }

    /// Reads no body, since a stream's never ends.
    pub async fn status(self) -> u16 {
        self.send().await.expect("the server answers").status().as_u16()
    }

    /// The body of a 200, which may be no text.
    pub async fn bytes(self) -> Vec<u8> {
        let response = self.send().await.expect("the server answers");
        assert_eq!(response.status(), 200);
        response.bytes().await.unwrap().into()
    }

    pub(super) async fn send(self) -> reqwest::Result<Response> {
        self.0.send().await
    }
}

impl IntoFuture for Call {
    type Output = Answer;
    type IntoFuture = BoxFuture<'static, Answer>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.attempt().await.expect("the server answers") })
    }
}

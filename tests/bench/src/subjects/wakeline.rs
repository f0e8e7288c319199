//! Wakeline, with one GitHub integration.

mod agent;

use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Method, RequestBuilder};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use self::agent::{Agent, Run};
use super::{Caller, Ingests, Wakes};
use crate::{
    github, http,
    payload::Payload,
    process::{Process, free_addresses},
    random,
    scratch::Scratch,
    wrk::Endpoint,
};

const RECEIPT_HEADER: &str = "wakeline-event-id";
const CONDITION: &str = "event.repository.full_name == params.repo && event.issue.number == params.number";

/// For a wait or a routine that takes the opening of one issue.
pub fn issue_filter(repository: &str, issue: u64) -> Value {
    json!({
        "event_type": "github.issues.opened",
        "condition": CONDITION,
        "params": { "repo": repository, "number": issue },
    })
}

/// The variables that a server is started with.
type Settings = BTreeMap<&'static str, String>;

pub struct Wakeline {
    server: Server,
    pub integration_id: String,
    ingest_path: String,
    webhook_secret: String,
}

impl Wakeline {
    pub async fn start(program: &Path, settings: Settings, scratch: &Scratch) -> Result<Self> {
        let server = Server::start(program, random::secret(), settings, scratch).await?;
        let webhook_secret = random::secret();
        let integration =
            json!({ "provider": "github", "name": "bench", "secrets": { "webhook_secret": webhook_secret } });
        let Integration { id, ingest_path } =
            http::json(server.request(Method::POST, "/v1/integrations").json(&integration)).await?;
        Ok(Self { server, integration_id: id, ingest_path, webhook_secret })
    }

    /// Starts another node on the same database.
    pub async fn join(&self, program: &Path, scratch: &Scratch) -> Result<Self> {
        let Server { admin_key, settings, .. } = &self.server;
        Ok(Self {
            server: Server::start(program, admin_key.clone(), settings.clone(), scratch).await?,
            integration_id: self.integration_id.clone(),
            ingest_path: self.ingest_path.clone(),
            webhook_secret: self.webhook_secret.clone(),
        })
    }

    pub fn is_on_postgres(&self) -> bool {
        self.server.settings.contains_key("WAKELINE_DATABASE_URL")
    }

    /// The time from the start of the process until it was ready.
    pub fn ready_ms(&self) -> f64 {
        self.server.ready_in.as_secs_f64() * 1e3
    }

    /// `kill -9`, then a start on the same data.
    pub async fn crash_and_restart(self, program: &Path, scratch: &Scratch) -> Result<Self> {
        drop(self.server.process);
        let server = Server::start(program, self.server.admin_key, self.server.settings, scratch).await?;
        Ok(Self { server, ..self })
    }

    /// A request to the API, from the administrator.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.server.request(method, path)
    }

    pub fn request_as(&self, key: &str, method: Method, path: &str) -> RequestBuilder {
        self.server.request_as(key, method, path)
    }

    /// Creates something as the administrator, and gives its id.
    pub async fn create(&self, path: &str, body: &Value) -> Result<String> {
        let Identified { id } = http::json(self.request(Method::POST, path).json(body)).await?;
        Ok(id)
    }

    /// Adds an integration that takes any webhook with a token. Gives its id, and where to post.
    pub async fn add_integration(&self, name: &str) -> Result<(String, Endpoint)> {
        let token = random::secret();
        let integration = json!({ "provider": "webhook", "name": name, "secrets": { "token": token } });
        let Integration { id, ingest_path } =
            http::json(self.request(Method::POST, "/v1/integrations").json(&integration)).await?;
        let endpoint = Endpoint {
            url: format!("{}{ingest_path}", self.server.url),
            headers: vec![("Authorization", format!("Bearer {token}"))],
            uuid_header: "Idempotency-Key",
            receipt_header: Some(RECEIPT_HEADER),
        };
        Ok((id, endpoint))
    }

    pub async fn issue_key(&self, principal_id: &str) -> Result<String> {
        let request = self.request(Method::POST, "/v1/keys").json(&json!({ "principal_id": principal_id }));
        let Key { key } = http::json(request).await?;
        Ok(key)
    }

    /// Parks a wait for the opening of one issue, and gives its id.
    pub async fn park(&self, repository: &str, issue: u64) -> Result<String> {
        self.create("/v1/waits", &issue_filter(repository, issue)).await
    }

    pub fn block_on(&self, wait_id: &str) -> RequestBuilder {
        self.server.request(Method::GET, &format!("/v1/waits/{wait_id}?block=30s"))
    }

    pub fn upload(&self, component: Vec<u8>) -> RequestBuilder {
        self.server.request(Method::POST, "/v1/plugins").body(component)
    }

    pub fn webhook(&self, body: Vec<u8>) -> RequestBuilder {
        self.endpoint("issues", &body).request(&self.server.client, body)
    }

    /// Creates something, and gives the path of its page in the console.
    pub async fn page_of_new(&self, collection: &str, body: &Value) -> Result<String> {
        let id = self.create(&format!("/v1/{collection}"), body).await?;
        Ok(format!("/{collection}/{id}"))
    }

    /// Gives a way to ask for the console's pages.
    pub async fn sign_in(&self) -> Result<impl Fn(&str) -> RequestBuilder> {
        let Server { client, url, admin_key, .. } = &self.server;
        let answer = client.post(format!("{url}/sign-in")).body(format!("key={admin_key}")).send().await?;
        let cookie = answer.headers().get("set-cookie").context("signing in gave no cookie")?.clone();
        Ok(move |page: &str| client.get(format!("{url}{page}")).header("cookie", &cookie))
    }

    pub async fn has_pending_waits(&self) -> Result<bool> {
        let page: Page<Identified> =
            http::json(self.server.request(Method::GET, "/v1/waits?status=pending")).await?;
        Ok(!page.items.is_empty())
    }

    pub async fn stored_event_ids(&self) -> Result<Vec<String>> {
        let envelopes: Vec<Envelope> = self.server.list("/v1/events").await?;
        Ok(envelopes.into_iter().map(|envelope| envelope.meta.id).collect())
    }

    pub async fn ledger(&self) -> Result<Vec<Run>> {
        self.server.list("/v1/runs").await
    }
}

impl Ingests for Wakeline {
    fn process(&self) -> &Process {
        &self.server.process
    }

    fn endpoint(&self, event: &str, body: &[u8]) -> Endpoint {
        Endpoint {
            url: format!("{}{}", self.server.url, self.ingest_path),
            headers: github::signed_headers(&self.webhook_secret, event, body),
            uuid_header: github::DELIVERY_HEADER,
            receipt_header: Some(RECEIPT_HEADER),
        }
    }
}

impl Wakes for Wakeline {
    async fn block_caller(&mut self, payload: &Payload) -> Result<(Caller, RequestBuilder)> {
        let wait_id = self.park(&payload.repository, payload.issue).await?;
        Ok((Caller::send(self.block_on(&wait_id)), self.webhook(payload.bytes.clone())))
    }

    fn delivered(answer: &[u8]) -> Result<Value> {
        let mut wait: Value = serde_json::from_slice(answer)?;
        ensure!(wait["status"] == "matched", "the wait is {}, not matched", wait["status"]);
        wait.pointer_mut("/result/event").map(Value::take).context("the wait's result has no event")
    }
}

/// What lasts only as long as one process.
struct Server {
    process: Process,
    client: Client,
    url: String,
    admin_key: String,
    settings: Settings,
    ready_in: Duration,
}

impl Server {
    async fn start(program: &Path, admin_key: String, settings: Settings, scratch: &Scratch) -> Result<Self> {
        let ([address], client, started) = (free_addresses()?, http::client()?, Instant::now());
        let mut process = Process::spawn(
            Process::command(program, scratch)?
                .args(["serve", "--listen", &address.to_string(), "--data"])
                .arg(scratch.data())
                .env("WAKELINE_ADMIN_KEY", &admin_key)
                .env("WAKELINE_MASTER_KEY", "5a".repeat(32))
                .envs(&settings),
        )?;
        let url = format!("http://{address}");
        process.ready(|| client.get(format!("{url}/readyz"))).await?;
        Ok(Self { process, client, url, admin_key, settings, ready_in: started.elapsed() })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.request_as(&self.admin_key, method, path)
    }

    fn request_as(&self, key: &str, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).bearer_auth(key)
    }

    async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut cursor: Option<String> = None;
        loop {
            let request = self.request(Method::GET, &format!("{path}?limit=1000"));
            let page: Page<T> = http::json(request.query(&[("cursor", &cursor)])).await?;
            items.extend(page.items);
            if !page.has_more {
                return Ok(items);
            }
            ensure!(page.next_cursor.is_some() && page.next_cursor != cursor, "the cursor did not advance");
            cursor = page.next_cursor;
        }
    }
}

#[derive(Deserialize)]
struct Integration {
    id: String,
    ingest_path: String,
}

#[derive(Deserialize)]
struct Key {
    key: String,
}

#[derive(Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_more: bool,
    pub next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct Envelope {
    meta: Identified,
}

#[derive(Deserialize)]
struct Identified {
    id: String,
}

//! GitHub's side of an integration.

use aws_lc_rs::hmac;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Call, Client, Json, Mock, Reply, github_description, unique};

pub const SECRET: &str = "It's a Secret to Everybody";
pub const REPOSITORY: &str = "example/widgets";

pub struct GitHub {
    sender: Client,
    pub id: String,
    /// Of the integration, in the API.
    pub path: String,
    pub ingest_path: String,
}

/// A request as GitHub makes it. A test changes the fields that it is about.
#[derive(Clone)]
pub struct Webhook {
    pub event: String,
    pub delivery: String,
    pub content_type: &'static str,
    pub secret: &'static str,
    pub body: Vec<u8>,
}

/// The body that creates an integration.
pub fn integration() -> Value {
    json!({ "provider": "github", "name": unique("github"), "secrets": { "webhook_secret": SECRET } })
}

pub fn pull_request(action: &str, repository: &str, number: u64) -> Webhook {
    let html_url = format!("https://github.example/{repository}/pull/{number}");
    let payload = json!({
        "action": action,
        "number": number,
        "pull_request": { "html_url": html_url },
        "repository": { "full_name": repository },
    });
    Webhook::new("pull_request", payload.to_string())
}

/// A `github.push`, for when any event will do.
pub fn push() -> Webhook {
    let payload = json!({ "ref": "refs/heads/main", "repository": { "full_name": REPOSITORY } });
    Webhook::new("push", payload.to_string())
}

impl Webhook {
    pub fn new(event: &str, body: impl Into<Vec<u8>>) -> Self {
        let (event, delivery) = (event.into(), unique("delivery"));
        Self { event, delivery, content_type: "application/json", secret: SECRET, body: body.into() }
    }

    pub fn signed_with(self, secret: &'static str) -> Self {
        Self { secret, ..self }
    }

    pub fn into_form(self) -> Self {
        let payload: String = form_urlencoded::byte_serialize(&self.body).collect();
        let body = format!("payload={payload}").into();
        Self { content_type: "application/x-www-form-urlencoded", body, ..self }
    }

    pub fn signature(&self) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.secret.as_bytes());
        format!("sha256={}", hex::encode(hmac::sign(&key, &self.body)))
    }

    pub fn attach_to(&self, call: Call) -> Call {
        self.attach_unsigned_to(call).header("x-hub-signature-256", &self.signature())
    }

    fn attach_unsigned_to(&self, call: Call) -> Call {
        call.header("content-type", self.content_type)
            .header("x-github-event", &self.event)
            .header("x-github-delivery", &self.delivery)
            .body(self.body.clone())
    }

    pub fn payload(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

impl Mock {
    /// From now on, a request that GitHub's description does not allow fails the test.
    pub fn expect_github_requests(&self) {
        self.check_with(github_description::check);
    }

    /// Connects a company account whose API this is. It agrees to every call.
    pub async fn github(&self, admin: &Client) -> GitHub {
        self.expect_github_requests();
        self.on("/repos/", [Reply::ok(json!({ "id": 1 }))]);
        let secrets = json!({ "webhook_secret": SECRET, "token": "token" });
        GitHub::create(
            admin,
            integration().with(json!({ "secrets": secrets, "config": { "api_base": self.url } })),
        )
        .await
    }
}

impl GitHub {
    /// Connects a company account.
    pub async fn connect(admin: &Client) -> Self {
        Self::create(admin, integration()).await
    }

    pub async fn connect_personal(owner: &Client) -> Self {
        Self::create(owner, integration().with(json!({ "owner_id": owner.id }))).await
    }

    async fn create(creator: &Client, body: Value) -> Self {
        let integration = creator.post("/v1/integrations", body).await.created();
        Self {
            sender: creator.without_key(),
            id: integration.id().into(),
            path: format!("/v1/integrations/{}", integration.id()),
            ingest_path: integration["ingest_path"].text().into(),
        }
    }

    /// The same integration, at another server.
    pub fn through(&self, server: &Client) -> Self {
        let (id, path, ingest_path) = (self.id.clone(), self.path.clone(), self.ingest_path.clone());
        Self { sender: server.without_key(), id, path, ingest_path }
    }

    pub fn send_unsigned(&self, webhook: &Webhook) -> Call {
        webhook.attach_unsigned_to(self.sender.call(Method::POST, &self.ingest_path))
    }

    pub fn send(&self, webhook: &Webhook) -> Call {
        webhook.attach_to(self.sender.call(Method::POST, &self.ingest_path))
    }

    /// Sends a webhook that must be taken, and gives its event's id.
    pub async fn deliver(&self, webhook: &Webhook) -> String {
        self.send(webhook).await.event_id()
    }

    pub fn comment_as(&self, caller: &Client) -> Call {
        let comment = json!({ "repository": REPOSITORY, "number": 1, "body": "On it." });
        caller.post(format!("{}/actions/comment_on_issue", self.path), comment)
    }

    pub fn deliveries_path(&self) -> String {
        format!("{}/deliveries", self.path)
    }

    /// Delivers a new [`push`].
    pub async fn push(&self) -> String {
        self.deliver(&push()).await
    }
}

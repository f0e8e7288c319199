//! Plays GitHub's part in the demo, by sending signed webhooks to an integration.

use anyhow::Result;
use reqwest::StatusCode;
use serde_json::{Value, json};
use wakeline_api::{self as api, Integration};
use wakeline_base::crypto;
use wakeline_client::http::Client;

use super::random_hex;

#[derive(Clone)]
pub struct GitHub {
    http: reqwest::Client,
    pub id: String,
    pub url: String,
    secret: String,
}

impl GitHub {
    pub async fn connect(client: &Client, name: &str) -> Result<Self> {
        let secret = random_hex();
        let create = api::create_integration()
            .provider("github")
            .name(name)
            .secrets(json!({ "webhook_secret": secret }));
        let integration = client.call(create).send().await?;
        let url = format!("{}{}", client.address, integration.text(Integration::INGEST_PATH)?);
        Ok(Self { http: client.http.clone(), id: integration.text(Integration::ID)?, url, secret })
    }

    pub fn with_wrong_secret(&self) -> Self {
        Self { secret: "a guess".into(), ..self.clone() }
    }

    pub async fn send(&self, event: &str, repository: &str, mut payload: Value) -> Result<StatusCode> {
        payload["repository"] = json!({ "full_name": repository });
        let body = payload.to_string();
        let signature = hex::encode(crypto::hmac_sha256(self.secret.as_bytes(), body.as_bytes()));
        let request = (self.http.post(&self.url))
            .header("content-type", "application/json")
            .header("x-github-event", event)
            .header("x-github-delivery", random_hex())
            .header("x-hub-signature-256", format!("sha256={signature}"));
        Ok(request.body(body).send().await?.status())
    }
}

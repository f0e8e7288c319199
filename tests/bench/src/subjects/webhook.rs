//! adnanh/webhook, which checks the signature, parses the payload, tries one rule and stores nothing.

use anyhow::Result;
use serde_json::json;

use super::Ingests;
use crate::{
    github, http,
    payload::Payload,
    process::{Process, free_addresses},
    random,
    scratch::Scratch,
    wrk::Endpoint,
};

pub const PROGRAM: &str = "webhook";

pub struct Webhook {
    process: Process,
    url: String,
    secret: String,
}

impl Webhook {
    pub async fn start(payload: &Payload, scratch: &Scratch) -> Result<Self> {
        let secret = random::secret();
        // Like a parked wait, the rule is for another issue: a match would measure starting a command.
        // An unmatched rule answers 200 and a bad signature 500.
        let hooks = json!([{
            "id": "github",
            "execute-command": "true",
            "trigger-rule": { "and": [
                { "match": {
                    "type": "payload-hmac-sha256",
                    "secret": secret,
                    "parameter": { "source": "header", "name": github::SIGNATURE_HEADER },
                } },
                { "match": {
                    "type": "value",
                    "value": (payload.issue + 1).to_string(),
                    "parameter": { "source": "payload", "name": "issue.number" },
                } },
            ] },
        }]);

        let [address] = free_addresses()?;
        let mut process = Process::spawn(
            Process::command(PROGRAM, scratch)?
                .args(["-ip", &address.ip().to_string(), "-port", &address.port().to_string(), "-hooks"])
                .arg(scratch.write("hooks.json", hooks.to_string())?),
        )?;
        let (client, url) = (http::client()?, format!("http://{address}"));
        process.ready(|| client.get(&url)).await?;
        Ok(Self { process, url, secret })
    }
}

impl Ingests for Webhook {
    fn process(&self) -> &Process {
        &self.process
    }

    fn endpoint(&self, event: &str, body: &[u8]) -> Endpoint {
        Endpoint {
            url: format!("{}/hooks/github", self.url),
            headers: github::signed_headers(&self.secret, event, body),
            uuid_header: github::DELIVERY_HEADER,
            receipt_header: None,
        }
    }
}

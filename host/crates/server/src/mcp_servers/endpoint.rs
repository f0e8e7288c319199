//! How an MCP server is reached, and with which credentials.

use std::collections::{BTreeMap, HashMap};

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use url::Url;
use wakeline_base::address;
use wakeline_base::crypto::MasterKey;
use wakeline_base::error::{Error, Result};
use wakeline_core::intake::integrations::Integration;
use wakeline_core::intake::integrations::mcp::{TOKEN, URL};

use super::redactor::Redactor;

/// All that connecting to a server takes. It holds secrets in the clear.
#[derive(Clone, PartialEq)]
pub(crate) struct Endpoint {
    pub(super) transport: Transport,
    pub(super) redactor: Redactor,
    /// The integration's `url` as it is stored. A server of the file has none.
    pub(super) configured_url: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Transport {
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue> },
    Stdio(Program),
}

/// A command that speaks MCP over its standard input and output.
#[derive(Clone, PartialEq)]
pub(super) struct Program {
    pub(super) command: String,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) cwd: Option<String>,
}

impl Endpoint {
    /// Reads the `url` and the `token` of an integration that was made through the API.
    pub(super) fn of(integration: &Integration, master_key: &MasterKey) -> Result<Self> {
        let configured_url = integration.config.text(URL);
        let url = address::parse(configured_url.unwrap_or_default())?;
        let (mut headers, mut redactor) = (HashMap::new(), Redactor::default());
        redactor.hide_parts_of(&url);
        for secret in integration.secrets.open(master_key) {
            let (name, secret, retires_at) = secret?;
            if name == TOKEN && retires_at.is_none() {
                let token = without_scheme(secret.expose());
                let unsendable = || Error::invalid("the MCP server's `token` cannot go in a header");
                headers.insert(AUTHORIZATION, sensitive(&format!("Bearer {token}")).ok_or_else(unsendable)?);
                redactor.hide(token);
            }
        }
        let configured_url = configured_url.map(String::from);
        Ok(Self { transport: Transport::Http { url, headers }, redactor, configured_url })
    }
}

/// A token is often pasted with the `Bearer` that goes before it.
fn without_scheme(credential: &str) -> &str {
    match credential.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.trim_start(),
        _ => credential,
    }
}

pub(super) fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

//! Reads the operator's file of MCP servers, in the `mcpServers` shape that MCP clients share.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, anyhow};
use reqwest::header::HeaderName;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use url::Url;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::{self, Document};
use wakeline_base::{address, text};

use super::endpoint::{self, Endpoint, Program, Transport};
use super::redactor::Redactor;

#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<Value>,
    #[serde(default)]
    env: BTreeMap<String, Value>,
    cwd: Option<String>,
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, Value>,
    #[serde(default)]
    disabled: bool,
    /// Other clients keep settings of their own here.
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

/// Returns the file's servers by name. No error quotes a value, since any may be a secret.
pub(crate) fn read(path: &Path) -> anyhow::Result<BTreeMap<String, Endpoint>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(text.trim_start_matches('\u{feff}'))
        .map_err(|error| anyhow!("{}: {}", path.display(), error.located()))
}

fn parse(text: &str) -> Result<BTreeMap<String, Endpoint>> {
    let File { servers } = json::decode(&Document::parse(text)?)?;
    let read_entry = |name: &str, entry: Entry| -> Result<_> {
        for field in entry.unknown.keys() {
            tracing::warn!(server = name, field, "a field in the file of MCP servers is ignored");
        }
        Ok((text::label(name)?, entry.into_endpoint()?))
    };
    let enabled = servers.into_iter().filter(|(_, entry)| !entry.disabled);
    enabled.map(|(name, entry)| read_entry(&name, entry).at(&name).at("mcpServers")).collect()
}

impl Entry {
    fn into_endpoint(self) -> Result<Endpoint> {
        if self.kind.is_some_and(|kind| kind.eq_ignore_ascii_case("sse")) {
            let message = "the old SSE transport is not supported; give the server's Streamable HTTP `url`";
            return Err(Error::invalid(message).at("type"));
        }
        let mut reader = Reader::default();
        let transport = match (self.command, self.url) {
            (Some(command), None) => Transport::Stdio(Program {
                command: reader.expand(&command).at("command")?,
                args: self.args.iter().map(|arg| reader.argument(arg)).collect::<Result<_>>().at("args")?,
                env: reader.named_values(&self.env).at("env")?,
                cwd: self.cwd.map(|cwd| reader.expand(&cwd)).transpose().at("cwd")?,
            }),
            (None, Some(url)) => {
                let url = reader.expand(&url).and_then(|url| address::parse(&url)).at("url")?;
                reader.redactor.hide_parts_of(&url);
                let mut headers = HashMap::new();
                for (name, value) in reader.named_values(&self.headers).at("headers")? {
                    // A server may repeat a credential without its scheme.
                    reader.redactor.hide_if_secret(&name, value.rsplit(' ').next().unwrap_or_default());
                    let header = name.parse::<HeaderName>().ok().zip(endpoint::sensitive(&value));
                    let unsendable = || Error::invalid("it cannot be a header").at(&name).at("headers");
                    headers.extend([header.ok_or_else(unsendable)?]);
                }
                Transport::Http { url, headers }
            }
            _ => return Err(Error::invalid("give either `command` or `url`")),
        };
        Ok(Endpoint { transport, redactor: reader.redactor, configured_url: None })
    }
}

/// Reads an entry's values, and notes the credentials among them.
#[derive(Default)]
struct Reader {
    redactor: Redactor,
}

impl Reader {
    fn named_values(&mut self, values: &BTreeMap<String, Value>) -> Result<BTreeMap<String, String>> {
        let read = |(name, value): (&String, &Value)| {
            let value = self.scalar(value).at(name)?;
            self.redactor.hide_if_secret(name, &value);
            Ok((name.clone(), value))
        };
        values.iter().map(read).collect()
    }

    fn argument(&mut self, value: &Value) -> Result<String> {
        let argument = self.scalar(value)?;
        if let Ok(url) = Url::parse(&argument) {
            self.redactor.hide_parts_of(&url);
        }
        Ok(argument)
    }

    fn scalar(&mut self, value: &Value) -> Result<String> {
        match value {
            Value::String(text) => self.expand(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(Error::invalid("expected text")),
        }
    }

    /// Replaces each `${NAME}` and `${NAME:-default}` with the value of one of this process's variables.
    fn expand(&mut self, mut rest: &str) -> Result<String> {
        let mut expanded = String::new();
        while let Some((before, after)) = rest.split_once("${")
            && let Some((reference, after)) = after.split_once('}')
        {
            let (name, default) =
                reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
            let unset = || Error::invalid(format!("the variable `{}` is not set", text::excerpt(name)));
            let value = env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
            let value = value.or(default.map(String::from)).ok_or_else(unset)?;
            self.redactor.hide_if_secret(name, &value);
            expanded.extend([before, value.as_str()]);
            rest = after;
        }
        Ok(expanded + rest)
    }
}

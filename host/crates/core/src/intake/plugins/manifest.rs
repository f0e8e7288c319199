//! What an adapter says about itself, in the form that is stored. `wit/adapter.wit` explains the fields.

use std::collections::BTreeSet;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::Document;
use wakeline_base::{address, limits, text};

use crate::events::{HOST_FAMILIES, NamePattern};

pub(crate) const EXTERNAL_CHATS: &str = "external_chats";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub provider: String,
    pub version: String,
    pub description: String,
    pub role: Role,
    pub secrets: Vec<SecretKind>,
    pub settings: Vec<Setting>,
    pub credential_headers: Vec<String>,
    pub credentials: Vec<Credential>,
    pub origins: Vec<String>,
    pub events: Vec<EventKind>,
    pub actions: Vec<ActionKind>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Events,
    Chat { message_length: u32, members_only: bool },
    Posts,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Required,
    Optional,
    OneOf(String),
    AlongWith(String),
}

#[derive(Serialize, Deserialize)]
pub struct SecretKind {
    pub name: String,
    pub description: String,
    pub encoding: Encoding,
    pub need: Need,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    Text,
    Hex,
    Base64,
    Whsec,
}

#[derive(Serialize, Deserialize)]
pub struct Setting {
    pub name: String,
    pub description: String,
    pub kind: SettingKind,
    pub need: Need,
    pub default: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SettingKind {
    Text,
    TextList,
    Address,
    AddressList,
}

#[derive(Serialize, Deserialize)]
pub struct Credential {
    pub name: String,
    pub secret: String,
    pub placement: Placement,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Header { name: String, prefix: String },
    UrlPlaceholder(String),
    Oauth2(ClientCredentials),
}

#[derive(Serialize, Deserialize)]
pub struct ClientCredentials {
    pub token_url_setting: String,
    pub client_id_setting: String,
    pub scope: String,
}

#[derive(Serialize, Deserialize)]
pub struct EventKind {
    pub name: String,
    pub description: String,
}

#[derive(Serialize, Deserialize)]
pub struct ActionKind {
    pub name: String,
    pub description: String,
    pub read_only: bool,
    pub input_schema: Document,
}

impl SettingKind {
    pub(crate) fn is_address(self) -> bool {
        matches!(self, Self::Address | Self::AddressList)
    }

    pub(crate) fn is_list(self) -> bool {
        matches!(self, Self::TextList | Self::AddressList)
    }
}

impl Encoding {
    /// The HMAC key that a secret's text stands for.
    pub fn decode(self, secret: &Secret) -> Result<Vec<u8>> {
        let text = secret.expose();
        let (key, form) = match self {
            Self::Text => (Some(text.into()), "text"),
            Self::Hex => (hex::decode(text).ok(), "hex"),
            Self::Base64 => (BASE64_STANDARD.decode(text).ok(), "base64"),
            Self::Whsec => {
                (BASE64_STANDARD.decode(text.trim_start_matches("whsec_")).ok(), "`whsec_` and base64")
            }
        };
        key.filter(|key| !key.is_empty())
            .ok_or_else(|| Error::invalid(format!("it must be {form}, and not empty")))
    }
}

impl Manifest {
    pub fn is_for_chats(&self) -> bool {
        matches!(self.role, Role::Chat { .. })
    }

    pub fn secret(&self, name: &str) -> Result<&SecretKind> {
        self.find("secret", &self.secrets, |secret| &secret.name, name)
    }

    pub fn setting(&self, name: &str) -> Result<&Setting> {
        self.find("setting", &self.settings, |setting| &setting.name, name)
    }

    pub fn credential(&self, name: &str) -> Result<&Credential> {
        self.find("credential", &self.credentials, |credential| &credential.name, name)
    }

    pub fn action(&self, name: &str) -> Result<&ActionKind> {
        self.find("action", &self.actions, |action| &action.name, name)
    }

    /// Where it may call with no setting given.
    pub(crate) fn declared_addresses(&self) -> impl Iterator<Item = &str> {
        let settings = self.settings.iter().filter(|setting| setting.kind.is_address());
        let defaults =
            settings.filter_map(|setting| setting.default.as_deref()).flat_map(str::split_whitespace);
        self.origins.iter().map(String::as_str).chain(defaults)
    }

    /// Gives a chat provider the setting that the host applies for it.
    pub fn with_host_settings(mut self) -> Self {
        if self.is_for_chats() {
            self.settings.retain(|setting| setting.name != EXTERNAL_CHATS);
            self.settings.push(Setting {
                name: EXTERNAL_CHATS.into(),
                description: "The ids of chats that have outsiders in them, whatever the provider says"
                    .into(),
                kind: SettingKind::TextList,
                need: Need::Optional,
                default: None,
            });
        }
        self
    }

    fn find<'a, T>(
        &self,
        noun: &str,
        items: &'a [T],
        name_of: fn(&T) -> &String,
        typed: &str,
    ) -> Result<&'a T> {
        items.iter().find(|item| name_of(item).eq_ignore_ascii_case(typed.trim())).ok_or_else(|| {
            let known = if items.is_empty() { "none".into() } else { text::list(items.iter().map(name_of)) };
            let message =
                format!("`{}` has no {noun} `{}`; it has {known}", self.provider, text::excerpt(typed));
            Error::invalid(message).code("unknown_field")
        })
    }

    /// Whether a request header carries a credential, and so is neither stored nor shown to the adapter.
    pub fn withholds(&self, header: &str) -> bool {
        matches!(header, "authorization" | "proxy-authorization" | "cookie")
            || self.credential_headers.iter().any(|name| name.eq_ignore_ascii_case(header))
    }

    /// Refuses a manifest that contradicts itself, or claims what is not an adapter's to claim.
    pub fn check(&self) -> Result<()> {
        check_provider(&self.provider, self.role).at("provider")?;
        text::label(&self.version).at("version")?;
        let secrets = self.secrets.iter().map(|secret| &secret.name);
        check_names(secrets.chain(self.settings.iter().map(|setting| &setting.name)))
            .at("secrets and settings")?;
        check_names(self.actions.iter().map(|action| &action.name)).at("actions")?;
        self.credentials
            .iter()
            .try_for_each(|credential| self.check_credential(credential))
            .at("credentials")?;
        self.declared_addresses().try_for_each(check_origin).at("origins and defaults")?;
        self.events.iter().try_for_each(|event| self.check_event(event)).at("events")
    }

    fn check_credential(&self, credential: &Credential) -> Result<()> {
        self.secret(&credential.secret)?;
        match &credential.placement {
            Placement::Header { name, .. } => text::label(name).map(drop),
            Placement::UrlPlaceholder(placeholder) => text::label(placeholder).map(drop),
            Placement::Oauth2(oauth) if self.setting(&oauth.token_url_setting)?.kind.is_address() => {
                self.setting(&oauth.client_id_setting).map(drop)
            }
            Placement::Oauth2(oauth) => {
                Err(Error::invalid(format!("`{}` is not an address", oauth.token_url_setting)))
            }
        }
    }

    fn check_event(&self, event: &EventKind) -> Result<()> {
        self.check_prefix(event.name.parse::<NamePattern>()?.as_str())
    }

    pub fn check_prefix(&self, event_name: &str) -> Result<()> {
        match event_name.split_once('.') {
            Some((family, _)) if family == self.provider && self.role != Role::Posts => Ok(()),
            _ => Err(Error::invalid(format!("`{event_name}` is not a name under `{}.`", self.provider))),
        }
    }
}

pub fn check_provider(name: &String, role: Role) -> Result<()> {
    // One that makes posts names no events.
    if HOST_FAMILIES.contains(&name.as_str()) && role != Role::Posts {
        return Err(Error::invalid(format!("`{name}` is reserved for the host's own events")));
    }
    check_names([name])
}

/// The operator consents to an origin, so no setting may have a part in one.
fn check_origin(address: &str) -> Result<()> {
    if address::parse(address)?.origin().ascii_serialization().contains(['{', '*']) {
        return Err(Error::invalid(format!("`{}` has no fixed host", text::excerpt(address))));
    }
    Ok(())
}

fn check_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let mut seen = BTreeSet::new();
    names.into_iter().try_for_each(|name| {
        let is_word = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !is_word || !(1..=limits::HANDLE_CHARS).contains(&name.len()) {
            let (name, most) = (text::excerpt(name), limits::HANDLE_CHARS);
            return Err(Error::invalid(format!("`{name}` is not 1 to {most} of `a` to `z`, digits and `_`")));
        }
        if seen.insert(name) { Ok(()) } else { Err(Error::invalid(format!("`{name}` is declared twice"))) }
    })
}

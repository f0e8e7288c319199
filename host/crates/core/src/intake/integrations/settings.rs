//! An integration's settings, checked against its adapter's manifest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::Object;
use wakeline_base::{address, limits, text};

use crate::access::Caller;
use crate::intake::plugins::Manifest;
use crate::intake::plugins::manifest::{EXTERNAL_CHATS, Setting, SettingKind};

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Config(BTreeMap<String, SettingValue>);

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum SettingValue {
    One(String),
    Many(Vec<String>),
}

impl SettingValue {
    pub fn items(&self) -> &[String] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }

    fn read(kind: SettingKind, value: &Value) -> Result<Self> {
        let item = |value: &Value| {
            let item = match value {
                Value::String(text) => text.trim().to_owned(),
                // Some providers' ids are numbers, and get pasted as such.
                Value::Number(number) => number.to_string(),
                _ => return Err(Error::invalid("expected text")),
            };
            match text::at_most(&item, limits::SETTING_BYTES)? {
                "" => Err(Error::invalid("it is empty; to leave it unset, give null")),
                _ if kind.is_address() => address::parse(&item).map(|_| item),
                _ => Ok(item),
            }
        };
        match value {
            Value::Array(items) if kind.is_list() => {
                items.iter().map(item).collect::<Result<_>>().map(Self::Many)
            }
            Value::String(typed) if kind.is_list() => {
                text::words(typed).map(|word| item(&word.into())).collect::<Result<_>>().map(Self::Many)
            }
            _ if kind.is_list() => Ok(Self::Many(vec![item(value)?])),
            _ => item(value).map(Self::One),
        }
    }
}

impl Config {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&SettingValue> {
        self.0.get(name)
    }

    /// Whether the operator has marked a chat as having outsiders in it.
    pub fn marks_external(&self, conversation_id: &str) -> bool {
        let mut marked = self.get(EXTERNAL_CHATS).into_iter().flat_map(SettingValue::items);
        marked.any(|id| id.eq_ignore_ascii_case(conversation_id))
    }

    /// The first item of a setting.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.items().first().map(String::as_str)
    }

    /// Every item of the settings that are addresses to this adapter.
    pub fn addresses<'a>(&'a self, manifest: &'a Manifest) -> impl Iterator<Item = &'a str> {
        let settings = manifest.settings.iter().filter(|setting| setting.kind.is_address());
        settings
            .filter_map(|setting| self.get(&setting.name))
            .flat_map(SettingValue::items)
            .map(String::as_str)
    }

    /// Sets what is given, and unsets what is given as null.
    pub(super) fn merge(&mut self, changes: &Object, manifest: &Manifest, caller: &Caller) -> Result<()> {
        for (name, value) in changes {
            self.set(name, value, manifest, caller).at(text::excerpt(name)).at("config")?;
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: &Value, manifest: &Manifest, caller: &Caller) -> Result<()> {
        let setting = manifest.setting(name)?;
        let value = (!value.is_null()).then(|| SettingValue::read(setting.kind, value)).transpose()?;
        if setting.kind.is_address() && value.as_ref() != self.get(&setting.name) {
            caller.require_admin("set an address")?;
        }
        match value {
            Some(value) => self.0.insert(setting.name.clone(), value),
            None => self.0.remove(&setting.name),
        };
        Ok(())
    }

    /// The manifest's settings as its adapter sees them.
    pub fn with_defaults(&self, manifest: &Manifest) -> Self {
        let value = |setting: &Setting| self.get(&setting.name).cloned().or_else(|| self.default_of(setting));
        Self(
            manifest
                .settings
                .iter()
                .filter_map(|setting| Some((setting.name.clone(), value(setting)?)))
                .collect(),
        )
    }

    /// None also if it is made from a setting that is not given.
    fn default_of(&self, setting: &Setting) -> Option<SettingValue> {
        let mut default = setting.default.clone()?;
        if setting.kind.is_address() {
            for (name, value) in &self.0 {
                // Escaped, since anyone may set these and only an administrator may choose an origin.
                let escaped: String = value
                    .items()
                    .iter()
                    .flat_map(|item| form_urlencoded::byte_serialize(item.as_bytes()))
                    .collect();
                default = default.replace(&format!("{{{name}}}"), &escaped);
            }
            if default.contains('{') {
                return None;
            }
        }
        Some(if setting.kind.is_list() {
            SettingValue::Many(default.split_whitespace().map(String::from).collect())
        } else {
            SettingValue::One(default)
        })
    }
}

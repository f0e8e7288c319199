//! The declaration of a credential for which the host signs a JWT and trades it for a bearer token.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::Object;
use wakeline_base::{address, text};

use super::Manifest;
use crate::intake::integrations::Config;

/// How a private key becomes a bearer token. In its templates, `{name}` stands for a setting.
#[derive(Serialize, Deserialize)]
pub struct JwtExchange {
    /// Templates for the JWT's claims, besides the `iat` and `exp` that the host sets.
    claims: BTreeMap<String, String>,
    /// The template for the address that the JWT is posted to. It may begin with an address setting.
    token_url: String,
    /// The field of the answer that holds the token.
    pub token_field: String,
    /// The field of the answer that says when the token ends, as an RFC 3339 time.
    pub expiry_field: String,
}

impl JwtExchange {
    /// Returns the claims for an integration with these settings.
    pub fn claims(&self, settings: &Config) -> Result<Object> {
        let claim = |template| fill(template, |name, _| Ok(setting(settings, name)?.into()));
        self.claims.iter().map(|(name, template)| Ok((name.clone(), claim(template)?.into()))).collect()
    }

    /// Returns the token endpoint for an integration with these settings.
    pub fn token_url(&self, settings: &Config) -> Result<String> {
        fill(&self.token_url, |name, is_at_start| {
            let value = setting(settings, name)?;
            Ok(match is_at_start {
                true => value.trim_end_matches('/').into(),
                false => form_urlencoded::byte_serialize(value.as_bytes()).collect(),
            })
        })
    }

    /// Refuses templates that name an unknown setting, or that do not make an address.
    pub(super) fn check(&self, manifest: &Manifest) -> Result<()> {
        let declared = |name: &str| {
            let setting = manifest.settings.iter().find(|setting| setting.name == name);
            setting.ok_or_else(|| Error::invalid(format!("`{}` is not a setting", text::excerpt(name))))
        };
        for template in self.claims.values() {
            fill(template, |name, _| declared(name).map(|_| String::new())).at("claims")?;
        }
        let example = fill(&self.token_url, |name, is_at_start| {
            let is_base = declared(name)?.kind.is_address() && is_at_start;
            Ok(if is_base { "https://example.com" } else { "x" }.into())
        });
        example.and_then(|url| address::parse(&url)).map(drop).at("token_url")
    }
}

fn setting<'a>(settings: &'a Config, name: &str) -> Result<&'a str> {
    settings.text(name).ok_or_else(|| Error::invalid(format!("`{name}` is not set")))
}

/// Replaces each `{name}`. `value` is given the name, and whether the template begins with it.
fn fill(template: &str, value: impl Fn(&str, bool) -> Result<String>) -> Result<String> {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('{') {
        let (name, after) = after.split_once('}').ok_or_else(|| Error::invalid("a `{` is never closed"))?;
        filled.push_str(before);
        filled.push_str(&value(name, filled.is_empty())?);
        rest = after;
    }
    Ok(filled + rest)
}

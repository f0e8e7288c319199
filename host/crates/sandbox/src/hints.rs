//! Hints: facts that an adapter gives the host although the WIT records have no field for them.
//!
//! The records cannot grow without breaking the components that are already built. So hints travel in
//! one reserved member of an event's `meta`, an action's output or a reply's receipt. The host takes
//! that member out, and ignores the keys in it that it does not know.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use wakeline_base::crypto;
use wakeline_base::error::{Error, Result};
use wakeline_base::json::{self, Document, Node};
use wakeline_base::key::Key;
use wakeline_core::events::MovedChat;

const RESERVED_MEMBER: &str = "wakeline";

/// The hints in an event's `meta`. All but `echo_key` are about its chat: see [`Chat`](wakeline_core::events::Chat).
#[derive(Default, Deserialize)]
pub(crate) struct EventHints {
    pub(crate) from_bot: Option<bool>,
    pub(crate) from_outsider: Option<bool>,
    pub(crate) shared: Option<bool>,
    pub(crate) moved_from: Option<String>,
    pub(crate) echo_key: Option<EchoKey>,
}

/// The hints in an action's output or a reply's receipt.
#[derive(Default, Deserialize)]
pub(crate) struct OutputHints {
    pub(crate) echo_key: Option<EchoKey>,
    pub(crate) moved_to: Option<MovedChat>,
}

/// Text that appears both in an action's output and in the event that the action causes, which links the two.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct EchoKey(String);

impl TryFrom<String> for EchoKey {
    type Error = &'static str;

    /// An empty key would tie unrelated events to one action.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() { Err("it is empty") } else { Ok(Self(text)) }
    }
}

impl EchoKey {
    /// The provider is part of the digest, so that no adapter can claim another's echo.
    pub(crate) fn digest(&self, provider: &str) -> u128 {
        crypto::digest(&[&provider.to_owned().to_bytes(), self.0.as_bytes()])
    }
}

/// Splits a document into the part that may be shown and its hints.
pub(crate) fn extract<H: Default + DeserializeOwned>(document: Document) -> Result<(Document, H)> {
    let Some(member) = document.root().get(RESERVED_MEMBER) else { return Ok((document, H::default())) };
    // Serde would also read a struct from an array.
    if !member.is_object() {
        return Err(Error::invalid(format!("`{RESERVED_MEMBER}` is not an object")));
    }
    let hints = json::decode(&Document::of(&member)).map_err(|error| {
        Error::invalid(format!("`{RESERVED_MEMBER}.{}`: {error}", error.field.as_deref().unwrap_or("*")))
    })?;
    Ok((Document::of(&WithoutHints(document.root())), hints))
}

struct WithoutHints<'a>(Node<'a>);

impl Serialize for WithoutHints<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.as_written().into_iter().filter(|(name, _)| *name != RESERVED_MEMBER))
    }
}

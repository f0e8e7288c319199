//! Takes a request's secret out of its response, since error pages often repeat the path or a header.

use regex::bytes::{Captures, NoExpand, Regex};
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Result};

/// A shorter secret is not redacted, since it would turn up in responses by chance.
const SHORTEST_HIDDEN_SECRET: usize = 8;

/// Finds a secret as it is, and as a URL would have it.
#[derive(Default)]
pub(super) struct Redactor {
    pattern: Option<Regex>,
    /// The length of the secret's longer form.
    pub(super) longest_match: usize,
}

impl Redactor {
    pub(super) fn new(secret: Option<&Secret>) -> Result<Self> {
        let Some(secret) = secret.map(Secret::expose).filter(|secret| secret.len() >= SHORTEST_HIDDEN_SECRET)
        else {
            return Ok(Self::default());
        };
        let escaped: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let pattern = Regex::new(&format!("{}|{}", regex::escape(secret), regex::escape(&escaped)))
            .map_err(|_| Error::invalid("the secret is too long to hide"))?;
        Ok(Self { pattern: Some(pattern), longest_match: escaped.len() })
    }

    pub(super) fn finds(&self, bytes: &[u8]) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| pattern.is_match(bytes))
    }

    pub(super) fn redact(&self, bytes: &[u8]) -> Vec<u8> {
        let redact = |pattern: &Regex| pattern.replace_all(bytes, NoExpand(b"[secret]"));
        self.pattern.as_ref().map_or(bytes.into(), redact).into_owned()
    }

    /// Like [`Self::redact`], but leaves every other byte at its offset.
    pub(super) fn mask(&self, bytes: &[u8]) -> Vec<u8> {
        let mask =
            |pattern: &Regex| pattern.replace_all(bytes, |found: &Captures| vec![b'*'; found[0].len()]);
        self.pattern.as_ref().map_or(bytes.into(), mask).into_owned()
    }
}

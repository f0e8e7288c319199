//! Builds tools' names from the operator's prefix, in a form that every model's API takes.

use std::str::FromStr;
use std::sync::Arc;

use wakeline_base::error::{Error, Result};
use wakeline_base::{crypto, limits};

use super::definitions::DEFINITIONS;

/// OpenAI's API takes no longer name for a tool.
pub(crate) const NAME_CHARS: usize = 64;
const DIGEST_CHARS: usize = 8;

/// The text that goes in front of each tool's name.
#[derive(Clone, Default)]
pub struct Prefix(Arc<str>);

impl Prefix {
    /// Returns the name that a model is shown. One that had to be changed or cut ends in a digest.
    pub(crate) fn name(&self, plain: &str) -> String {
        let name = format!("{}{plain}", self.0);
        let safe = Self::sanitize(&name);
        if safe == name {
            return name;
        }
        let start = &safe[..safe.len().min(NAME_CHARS - DIGEST_CHARS - 1)];
        format!("{start}_{}", &crypto::sha256_hex(name.as_bytes())[..DIGEST_CHARS])
    }

    /// Keeps only the characters, and only as many, as models' APIs take in a name or an id.
    pub(crate) fn sanitize(name: &str) -> String {
        name.chars().map(|c| if is_allowed(c) { c } else { '_' }).take(NAME_CHARS).collect()
    }

    /// Adds the prefix to each tool that one of our own texts names between backticks.
    pub(crate) fn apply_to(&self, words: &str) -> String {
        let is_tool = |part: &str| DEFINITIONS.iter().any(|definition| definition.name == part);
        let parts =
            words.split('`').map(|part| if is_tool(part) { self.name(part) } else { part.to_owned() });
        parts.collect::<Vec<_>>().join("`")
    }
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

impl FromStr for Prefix {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let (prefix, most) = (typed.trim(), limits::TOOL_PREFIX_CHARS);
        if prefix.len() > most || !prefix.chars().all(is_allowed) {
            return Err(Error::invalid(format!(
                "a prefix is up to {most} of ASCII letters, digits, `_` and `-`"
            )));
        }
        Ok(Self(prefix.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_no_api_would_take_become_ones_that_stay_apart() {
        let long = "x".repeat(70);
        let plain = [format!("{long}a"), format!("{long}b"), "a.b".into(), "a_b".into()];
        let names = plain.map(|plain| Prefix::default().name(&plain));

        assert!(names.iter().all(|name| *name == Prefix::sanitize(name)));
        assert!(names[0] != names[1] && names[2] != names[3]);
    }
}

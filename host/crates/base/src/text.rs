//! Small helpers for what people type and read.

use std::fmt::Display;

use unicase::UniCase;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};
use crate::limits;

const MAX_QUOTE_CHARS: usize = 300;
const MIN_SIMILARITY: f64 = 0.6;

/// From 0 to 1, in any letter case.
pub fn similarity(a: &str, b: &str) -> f64 {
    strsim::normalized_damerau_levenshtein(&excerpt(a).to_lowercase(), &excerpt(b).to_lowercase())
}

/// The known word that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known
        .into_iter()
        .map(|word| (similarity(typed, word), word))
        .filter(|(similarity, _)| *similarity >= MIN_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, word)| word)
}

/// The end of a sentence that suggests the nearest known word, or nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, known).map(|word| format!("; did you mean `{word}`?")).unwrap_or_default()
}

/// As much of someone else's text as belongs in a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Like [`excerpt`], where the end says most.
pub fn ending(text: &str) -> String {
    match text.char_indices().nth_back(MAX_QUOTE_CHARS) {
        Some((start, _)) => format!("…{}", &text[start..]),
        None => text.to_owned(),
    }
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    itertools::join(items, ", ")
}

/// The items of a list that was typed with commas, spaces or both.
pub fn words(typed: &str) -> impl Iterator<Item = &str> {
    typed.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

pub fn is_in_handle(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// A short line of text, without the space around it.
pub fn label(typed: &str) -> Result<String> {
    match at_most(typed.trim(), limits::NAME_BYTES)? {
        "" => Err(Error::invalid("it is empty")),
        text if text.contains(char::is_control) => Err(Error::invalid("it holds a control character")),
        text => Ok(text.to_owned()),
    }
}

/// Words for a person or a model to read, kept exactly as they were written.
pub fn passage(typed: &str) -> Result<String> {
    match typed {
        text if text.trim().is_empty() => Err(Error::invalid("it is empty")),
        text if text.len() > limits::PASSAGE_BYTES => {
            Err(Error::invalid(format!("it is longer than {} KiB", limits::PASSAGE_BYTES >> 10)))
        }
        text => Ok(text.to_owned()),
    }
}

/// As much as fits in a passage, for words that cannot be refused.
pub fn cut_to_passage(text: &str) -> String {
    cut(text, limits::PASSAGE_BYTES)
}

/// As much as fits in so many bytes, ending in `…` if that is not all.
pub fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))])
}

pub fn at_most(text: &str, bytes: usize) -> Result<&str> {
    if text.len() > bytes {
        Err(Error::invalid(format!("it is longer than {bytes} bytes")))
    } else {
        Ok(text)
    }
}

/// The same for any letter case, in any script, and however its accents were typed.
pub fn fold(text: &str) -> String {
    UniCase::new(text).to_folded_case().nfc().collect()
}

/// Refuses a name that another of these records has, in any letter case. `peers` are the records as stored,
/// and one that is among them may keep the name that it has, even if that has a twin.
pub fn require_unique<'a, I: PartialEq + Display>(
    id: I,
    name: &str,
    peers: impl Iterator<Item = (I, &'a str)>,
) -> Result<()> {
    let folded = fold(name);
    let holders: Vec<_> = peers.filter(|(_, theirs)| fold(theirs) == folded).collect();
    match holders.first() {
        Some((holder, name)) if holders.iter().all(|(holder, _)| *holder != id) => {
            Err(Error::name_taken(holder, name))
        }
        _ => Ok(()),
    }
}

/// A number is taken too, so that the type's own error can say what it lacks, such as a unit.
#[derive(Clone, serde::Deserialize)]
#[serde(untagged, expecting = "expected a string")]
pub enum Typed {
    Text(String),
    Number(serde_json::Number),
}

impl Typed {
    pub fn text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

/// For a type with `Display` and `FromStr`: text in JSON, and its one field in the store.
#[macro_export]
macro_rules! text_in_json {
    ($type:ident, $description:expr) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.collect_str(self)
                } else {
                    self.0.serialize(serializer)
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    $crate::text::Typed::deserialize(deserializer)?
                        .text()
                        .parse()
                        .map_err(serde::de::Error::custom)
                } else {
                    serde::Deserialize::deserialize(deserializer).map(Self)
                }
            }
        }

        $crate::text::text_schema!($type, $description);
    };
}
pub(crate) use text_in_json;

/// Describes a type as a string in OpenAPI.
#[macro_export]
macro_rules! text_schema {
    ($type:ident, $description:expr) => {
        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let string = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
                string.description(Some($description)).into()
            }
        }

        impl utoipa::ToSchema for $type {}
    };
}
pub use text_schema;

/// For an enum of plain words with `#[serde(remote = "Self")]`: reads `Timed-Out` as `timed_out`.
#[macro_export]
macro_rules! any_case {
    ($type:ident) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let word = String::deserialize(deserializer)?.trim().to_lowercase().replace(['-', ' '], "_");
                Self::deserialize(serde::de::value::StringDeserializer::new(word))
            }
        }
    };
}
pub use any_case;

//! JSON that stays text until someone asks for a part of it.

mod abridge;
mod children;
mod document;
mod merge;
mod pieces;
mod split;
mod validate;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

pub use self::document::{Document, Node, Shape, WeakDocument};
pub use self::merge::merge;
pub use self::pieces::{Piece, to_pieces};
use crate::error::{Error, Result};

/// A decoded JSON object, which keeps its members in the order in which they were written.
pub type Object = serde_json::Map<String, Value>;

/// Reads a caller's JSON, and names the field that does not fit.
pub fn decode<T: DeserializeOwned>(document: &Document) -> Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(document.text());
    // A document's depth is already bounded, and serde's own bound is one level lower.
    deserializer.disable_recursion_limit();
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        let cause = error.inner();
        let position = format!(" at line {} column {}", cause.line(), cause.column());
        misfit(error.path(), cause.to_string().trim_end_matches(&position))
    })
}

/// Tells a null from a field that was left out.
pub fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Turns serde's complaint about a field into ours.
pub(crate) fn misfit(path: &serde_path_to_error::Path, complaint: &str) -> Error {
    // Serde quotes a value of the wrong type, which may be a secret.
    let error = Error::invalid(
        match complaint.strip_prefix("invalid type: ").and(complaint.rsplit_once(", expected ")) {
            Some((_, expected)) if expected.starts_with("struct ") || expected == "a map" => {
                "expected an object".into()
            }
            Some((_, "u8" | "u16" | "u32" | "u64" | "usize" | "i64" | "a nonzero u32")) => {
                "expected a whole number".into()
            }
            Some((_, expected)) => format!("expected {expected}"),
            None => crate::text::excerpt(complaint),
        },
    );
    let error = match complaint.strip_prefix("missing field `") {
        Some(field) => error.at(field.trim_end_matches('`')),
        None if complaint.starts_with("unknown field") => error.code("unknown_field"),
        None => error,
    };
    if path.iter().len() == 0 { error } else { error.at(path) }
}

/// The same for any order of keys.
pub fn digest(value: &Value) -> u128 {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    crate::crypto::digest(&[sorted.to_string().as_bytes()])
}

/// Equality as CEL has it: `1` is `1.0`, and integers are compared exactly.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => same_number(a, b),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

fn same_number(a: &Number, b: &Number) -> bool {
    if a.is_f64() || b.is_f64() { a.as_f64() == b.as_f64() } else { a == b }
}

//! A JSON document that is validated once and decoded lazily, one value at a time.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use bytes::Bytes;
use serde::de::{Deserialize, Deserializer, IgnoredAny};
use serde::ser::{Serialize, SerializeStruct, Serializer};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

use super::children::{Children, unescape};
use super::validate::{Fault, validate};
use crate::error::{Error, Kind, Result};
use crate::limits;

/// Valid JSON of bounded depth, kept as it was written. Each value is decoded once, the first
/// time that someone looks inside it. Its clones share the text and all that has been decoded.
#[derive(Clone)]
pub struct Document(Arc<Parsed>);

/// A reference to a [`Document`] that does not keep it in memory.
#[derive(Default)]
pub struct WeakDocument(Weak<Parsed>);

struct Parsed {
    text: Box<str>,
    root: Slot,
}

pub(super) struct Slot {
    span: Range<usize>,
    decoded: OnceLock<Decoded>,
}

enum Decoded {
    Children(Children),
    /// A string that has escapes.
    Text(Box<str>),
    Number(Number),
    /// The JSON says it all.
    Plain,
}

/// A value within a [`Document`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a str,
    slot: &'a Slot,
}

/// The type of a JSON value, with its content if it is a scalar.
#[derive(PartialEq)]
pub enum Shape<'a> {
    /// The value is `null`, or a number too large for a double.
    Null,
    /// The value is `true` or `false`.
    Bool(bool),
    /// The value is a number.
    Number(Number),
    /// The value is a string, which is given without its quotes and escapes.
    Text(&'a str),
    /// The value is an array. [`Node::children`] gives its items.
    Array,
    /// The value is an object. [`Node::children`] gives its members.
    Object,
}

impl Document {
    /// Checks that the bytes are UTF-8 and valid JSON of bounded depth.
    pub fn parse(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let unreadable = |cause: &dyn fmt::Display| {
            Error::new(Kind::Unreadable, "invalid_json", format!("not valid JSON: {cause}"))
        };
        let text = String::from_utf8(bytes.into()).map_err(|error| unreadable(&error))?;
        let spans = validate(&text).map_err(|fault| match fault {
            // Serde says what is wrong, and where.
            Fault::Invalid => serde_json::from_str::<IgnoredAny>(&text)
                .map_or_else(|error| unreadable(&error), |_| Error::internal("valid JSON was refused")),
            Fault::TooDeep => {
                let message = format!("the JSON is nested deeper than {} levels", limits::JSON_DEPTH);
                Error::new(Kind::Unreadable, "json_too_deep", message)
            }
        })?;
        let document = Self::from_valid(text);
        if let Some(spans) = spans.filter(|spans| !spans.is_empty()) {
            let children = Children::at_spans(&document.0.text, spans, document.root().is_object());
            document.0.root.decoded.get_or_init(|| Decoded::Children(children));
        }
        Ok(document)
    }

    /// Serialises one of our own values.
    pub fn of(value: &impl Serialize) -> Self {
        Self::from_valid(serde_json::to_string(value).expect("our own types are valid as JSON"))
    }

    /// The text of a document that was stored, which is not checked again.
    pub fn restore(bytes: Vec<u8>) -> Result<Self> {
        String::from_utf8(bytes).map(Self::from_valid).map_err(Error::internal)
    }

    fn from_valid(text: impl Into<Box<str>>) -> Self {
        let text = text.into();
        let root = Slot::new(text.len() - text.trim_ascii_start().len()..text.trim_ascii_end().len());
        Self(Arc::new(Parsed { text, root }))
    }

    /// The JSON as it was written, without the white space around it.
    pub fn text(&self) -> &str {
        self.root().text()
    }

    /// The same text, for a body that shares it and makes no copy.
    pub fn bytes(&self) -> Bytes {
        struct Text(Document);

        impl AsRef<[u8]> for Text {
            fn as_ref(&self) -> &[u8] {
                self.0.text().as_bytes()
            }
        }

        Bytes::from_owner(Text(self.clone()))
    }

    /// A string as it reads, and anything else as JSON.
    pub fn plain_text(&self) -> &str {
        if let Shape::Text(text) = self.root().shape() { text } else { self.text() }
    }

    /// The top-level value, from which the others are reached.
    pub fn root(&self) -> Node<'_> {
        Node { document: &self.0.text, slot: &self.0.root }
    }
}

impl WeakDocument {
    /// Refers to a document for as long as any clone of it, or of its [`Document::bytes`], is held.
    pub fn new(document: &Document) -> Self {
        Self(Arc::downgrade(&document.0))
    }

    /// Returns the document, if someone still holds it.
    pub fn upgrade(&self) -> Option<Document> {
        self.0.upgrade().map(Document)
    }
}

impl Slot {
    pub(super) fn new(span: Range<usize>) -> Self {
        Self { span, decoded: OnceLock::new() }
    }
}

impl<'a> Node<'a> {
    /// The value's JSON as it was written.
    pub fn text(self) -> &'a str {
        &self.document[self.slot.span.clone()]
    }

    /// Whether the value is an object. This decodes nothing.
    pub fn is_object(self) -> bool {
        self.text().starts_with('{')
    }

    /// The value's type. A scalar is decoded, but an array or an object is not.
    pub fn shape(self) -> Shape<'a> {
        let text = self.text();
        match text.as_bytes()[0] {
            b'{' => Shape::Object,
            b'[' => Shape::Array,
            b't' => Shape::Bool(true),
            b'f' => Shape::Bool(false),
            first => match self.decoded() {
                Decoded::Text(text) => Shape::Text(text),
                Decoded::Number(number) => Shape::Number(number.clone()),
                _ if first == b'"' => Shape::Text(&text[1..text.len() - 1]),
                // `null`, or a number too large for a double.
                _ => Shape::Null,
            },
        }
    }

    /// An object's member, or an array's item if `key` is a number.
    pub fn get(self, key: &str) -> Option<Self> {
        let slot = if self.is_object() {
            self.split().member(self.document, key)
        } else {
            // The key is read first, so that asking an array for a name does not split it.
            key.parse().ok().and_then(|place| self.split().item(self.document, place))
        }?;
        Some(Self { slot, ..self })
    }

    /// An object's members, or an array's items with empty keys.
    pub fn children(self) -> impl ExactSizeIterator<Item = (&'a str, Self)> {
        self.split().iter(self.document).map(move |(key, slot)| (key, Self { slot, ..self }))
    }

    /// Like [`Self::children`], in the order of the text, and with only the last of a repeated key.
    pub fn as_written(self) -> Vec<(&'a str, Self)> {
        let counts = |(key, child): &(&str, Self)| {
            !self.is_object() || self.get(key).is_some_and(|last| last.slot.span == child.slot.span)
        };
        let mut children: Vec<_> = self.children().filter(counts).collect();
        children.sort_by_key(|(_, child)| child.slot.span.start);
        children
    }

    /// Whatever the order of keys. Numbers that a double may have rounded must be written alike.
    pub fn is_equal_to(self, other: Node) -> bool {
        const EXACT_DIGITS: usize = f64::DIGITS as usize;
        match (self.shape(), other.shape()) {
            _ if self.text() == other.text() => true,
            (Shape::Text(a), Shape::Text(b)) => a == b,
            (Shape::Number(a), Shape::Number(b)) => {
                self.text().len().max(other.text().len()) <= EXACT_DIGITS && super::same_number(&a, &b)
            }
            (Shape::Array, Shape::Array) => {
                self.children().len() == other.children().len()
                    && self.children().zip(other.children()).all(|((_, a), (_, b))| a.is_equal_to(b))
            }
            (Shape::Object, Shape::Object) => {
                let members = self.as_written();
                members.len() == other.as_written().len()
                    && members.iter().all(|(key, a)| other.get(key).is_some_and(|b| a.is_equal_to(b)))
            }
            _ => false,
        }
    }

    /// See [`super::same`].
    pub fn is_same_as(self, value: &Value) -> bool {
        match (self.shape(), value) {
            (Shape::Null, Value::Null) => true,
            (Shape::Bool(a), Value::Bool(b)) => a == *b,
            (Shape::Number(a), Value::Number(b)) => super::same_number(&a, b),
            (Shape::Text(a), Value::String(b)) => a == b,
            (Shape::Array, Value::Array(items)) => {
                self.children().len() == items.len()
                    && self.children().zip(items).all(|((_, a), b)| a.is_same_as(b))
            }
            (Shape::Object, Value::Object(members)) => {
                self.children().len() == members.len()
                    && members.iter().all(|(key, b)| self.get(key).is_some_and(|a| a.is_same_as(b)))
            }
            _ => false,
        }
    }

    fn split(self) -> &'a Children {
        static NONE: Children = Children::NONE;
        if let Decoded::Children(children) = self.decoded() { children } else { &NONE }
    }

    fn decoded(self) -> &'a Decoded {
        self.slot.decoded.get_or_init(|| self.decode().unwrap_or(Decoded::Plain))
    }

    fn decode(self) -> serde_json::Result<Decoded> {
        let text = self.text();
        Ok(match text.as_bytes()[0] {
            b'{' | b'[' => Decoded::Children(Children::of(self.document, self.slot.span.clone())),
            b'"' if text.contains('\\') => Decoded::Text(unescape(text)?),
            b'-' | b'0'..=b'9' => Decoded::Number(text.parse()?),
            _ => Decoded::Plain,
        })
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

/// Itself in JSON, and a string in the store.
impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            super::pieces::offer(self, || self.root().serialize(serializer))
        } else {
            serializer.serialize_str(self.text())
        }
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Box::<RawValue>::deserialize(deserializer).map(Self::from_valid)
        } else {
            String::deserialize(deserializer).map(Self::from_valid)
        }
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // `RawValue` serialises itself in just this way, but making one would copy or scan all of the text.
        const RAW_VALUE: &str = "$serde_json::private::RawValue";
        let mut raw = serializer.serialize_struct(RAW_VALUE, 1)?;
        raw.serialize_field(RAW_VALUE, self.text())?;
        raw.end()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_members_and_items_and_keeps_their_text() {
        let document =
            Document::parse(r#" {"b": [1, {"c": 1.50}], "a": 1, "a\u0021": "x\ud800", "a": 2} "#).unwrap();
        let root = document.root();
        assert_eq!(root.get("b").and_then(|b| b.get("1")?.get("c")).unwrap().text(), "1.50");
        assert!(root.get("a").unwrap().is_same_as(&json!(2.0)));
        assert!(
            matches!(root.get("a!").unwrap().shape(), Shape::Text(text) if text.starts_with("x\u{fffd}"))
        );
        assert!(root.get("z").is_none() && root.get("a").unwrap().get("0").is_none());
    }

    #[test]
    fn a_container_with_very_many_children_reads_like_any_other() {
        let members: Vec<_> = (0..5000).rev().map(|n| format!(r#""k\u0021{n}": [{n}]"#)).collect();
        let text = format!(
            r#"{{"o": {{"k!7": 0, {}}}, "a": {}}}"#,
            members.join(","),
            json!(Vec::from_iter(0..5000))
        );
        let document = Document::parse(text).unwrap();
        let [object, array] = ["o", "a"].map(|key| document.root().get(key).unwrap());

        for n in [0, 7, 63, 64, 4999] {
            assert_eq!(object.get(&format!("k!{n}")).unwrap().text(), format!("[{n}]"));
            assert_eq!(array.get(&n.to_string()).unwrap().text(), n.to_string());
        }
        assert!(object.get("k!5000").is_none() && array.get("5000").is_none() && array.get("x").is_none());
        assert_eq!((object.children().len(), object.as_written()[0].0), (5001, "k!4999"));
        assert!(array.is_same_as(&json!(Vec::from_iter(0..5000))));
    }

    #[test]
    fn an_object_is_held_to_the_same_rules_as_any_other_value() {
        let broken =
            ["{\"a\tb\": 1}", r#"{"\x": 1}"#, r#"{"a": 1,}"#, "{} {}", "{}\u{c}", r#"{"a": [1}"#, "{1: 2}"];
        for text in broken.into_iter().flat_map(|text| [text.to_owned(), format!("[{text}]")]) {
            assert!(Document::parse(&*text).is_err(), "{text}");
        }
        assert_eq!(Document::parse("{}\r\n").unwrap().text(), "{}");
    }

    #[test]
    fn depth_is_bounded_exactly_and_ignores_brackets_in_strings() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert!(Document::parse(nested(128)).is_ok());
        assert_eq!(Document::parse(nested(129)).unwrap_err().code, "json_too_deep");
        assert!(Document::parse(format!(r#"["\"{}"]"#, "[".repeat(500))).is_ok());
    }
}

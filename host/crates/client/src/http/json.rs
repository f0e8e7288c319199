//! JSON as the server wrote it, typed by its schema.

use std::fmt;
use std::marker::PhantomData;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wakeline_api::{Field, Object};
use wakeline_base::json::{Document, Node, Shape};

/// JSON that follows the schema `S`.
///
/// It stays text, since a payload may hold what [`Value`] would round or refuse: a number of thirty
/// digits, half a surrogate pair, or more levels than the parser's limit.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Json<S = Value>(Document, #[serde(skip)] PhantomData<fn() -> S>);

impl Json {
    /// Serialises a value.
    pub fn of(value: &impl Serialize) -> Self {
        Self::new(value)
    }

    /// Returns what a dotted path leads to, or null. A number is a position in a list, from its end if
    /// negative.
    pub(crate) fn at(&self, path: &str) -> Self {
        let mut steps = path.split('.').filter(|step| !step.is_empty());
        Self::new(&steps.try_fold(self.0.root(), descend))
    }
}

impl<S> Json<S> {
    pub(super) fn new(value: &impl Serialize) -> Self {
        Self(Document::of(value), PhantomData)
    }

    /// Returns a field, which is null if it is missing.
    pub fn field<T>(&self, field: Field<S, T>) -> Json<T> {
        Json::new(&self.0.root().get(field.name))
    }

    /// Returns a field of text that the API promises, and fails if it is missing.
    pub fn text(&self, field: Field<S>) -> Result<String> {
        self.field(field).read().with_context(|| format!("cannot read `{}`", field.name))
    }

    pub(crate) fn optional_text(&self, field: Field<S>) -> Option<String> {
        self.field(field).as_text()
    }

    pub(crate) fn is_null(&self) -> bool {
        self.0.root().text() == "null"
    }

    pub(crate) fn as_text(&self) -> Option<String> {
        if let Shape::Text(text) = self.0.root().shape() { Some(text.into()) } else { None }
    }

    pub(crate) fn read(&self) -> Result<S>
    where
        S: DeserializeOwned,
    {
        parse(&self.0)
    }

    /// Returns the nearest [`Value`], which is exact enough to show to a person.
    pub fn to_value(&self) -> Value {
        nearest_value(self.0.root())
    }

    /// Like [`Self::to_value`], with a method for each field.
    pub(crate) fn to_object(&self) -> S
    where
        S: Object,
    {
        self.to_value().into()
    }
}

impl<S> Json<Vec<S>> {
    pub(crate) fn items(&self) -> Result<Vec<Json<S>>> {
        parse(&self.0)
    }
}

fn parse<T: DeserializeOwned>(document: &Document) -> Result<T> {
    serde_json::from_str(document.text()).context("the server's answer has a shape that is not known")
}

fn descend<'a>(node: Node<'a>, step: &str) -> Option<Node<'a>> {
    let Shape::Array = node.shape() else { return node.get(step) };
    let (mut items, position) = (node.children(), step.parse::<isize>().ok()?);
    let start = if position < 0 { items.len() } else { 0 };
    items.nth(start.checked_add_signed(position)?).map(|(_, item)| item)
}

fn nearest_value(node: Node) -> Value {
    serde_json::from_str(node.text()).unwrap_or_else(|_| match node.shape() {
        Shape::Object => node.children().map(|(name, member)| (name, nearest_value(member))).collect(),
        Shape::Array => node.children().map(|(_, item)| nearest_value(item)).collect(),
        Shape::Text(text) => text.into(),
        _ => node.text().into(),
    })
}

/// Writes the JSON exactly, but without the space between tokens, so that it is one line.
impl<S> fmt::Display for Json<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut is_quoted, mut is_escaped) = (false, false);
        let mut line = self.0.text().to_owned();
        line.retain(|c| {
            is_quoted ^= c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_quoted || !c.is_ascii_whitespace()
        });
        f.write_str(&line)
    }
}

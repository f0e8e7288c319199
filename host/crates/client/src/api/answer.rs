//! What the server answered, as it wrote it.

use std::fmt;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wakeline_base::json::{Document, Node, Shape};

/// It stays text, since a payload may hold what [`Value`] would round or refuse: a number of thirty
/// digits, half a surrogate pair, or more levels than the parser's limit.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Answer(Document);

impl Answer {
    pub fn of(value: &impl Serialize) -> Self {
        Self(Document::of(value))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.0.text()).context("the server's answer has a shape that is not known")
    }

    /// Null if it is missing.
    pub fn field(&self, name: &str) -> Self {
        Self::of(&self.0.root().get(name))
    }

    /// What a dotted path leads to, or null. A number is a position in a list, from its end if negative.
    pub(crate) fn at(&self, path: &str) -> Self {
        let mut steps = path.split('.').filter(|step| !step.is_empty());
        Self::of(&steps.try_fold(self.0.root(), descend))
    }

    pub(crate) fn is_null(&self) -> bool {
        self.0.root().text() == "null"
    }

    pub(crate) fn as_text(&self) -> Option<String> {
        if let Shape::Text(text) = self.0.root().shape() { Some(text.into()) } else { None }
    }

    /// A field that the API promises.
    pub fn text(&self, name: &str) -> Result<String> {
        self.field(name).read().with_context(|| format!("cannot read `{name}`"))
    }

    /// Near enough for people.
    pub fn to_value(&self) -> Value {
        nearest_value(self.0.root())
    }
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

/// Exact, but for the space between tokens, so that it is one line.
impl fmt::Display for Answer {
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

//! Reads the tool calls in a response, and repairs those that no endpoint would take back.

use std::collections::HashSet;

use serde_json::{Value, json};
use wakeline_base::json::{self, Document, Node, Object, Shape};
use wakeline_core::work::runs::transcript::{Step, ToolCall};

use crate::tools::Prefix;

/// The paths at which an API keeps the fields of a call.
pub(super) struct CallFormat {
    pub id: &'static [&'static str],
    pub name: &'static [&'static str],
    pub arguments: &'static [&'static str],
    /// Whether the API holds the arguments' JSON within a string.
    pub quotes_arguments: bool,
}

/// Reads the calls of one response.
pub(super) struct CallReader {
    /// The ids that the run's calls have had so far.
    taken: HashSet<String>,
}

impl CallReader {
    pub(super) fn after(earlier: &[Step]) -> Self {
        Self { taken: earlier.iter().flat_map(|step| &step.answer.calls).map(|it| it.id.clone()).collect() }
    }

    /// Reads a call as the model wrote it. In `item` it replaces an id that is missing or repeated, a name
    /// that no tool could have, and arguments that are no object: local servers send these, and then refuse
    /// them.
    pub(super) fn read(&mut self, item: &mut Document, format: &CallFormat) -> ToolCall {
        let written = item.clone();
        let field = |path: &[&str]| path.iter().try_fold(written.root(), |node, key| node.get(key));
        let string = |path: &[&str]| match field(path).map(Node::shape) {
            Some(Shape::Text(text)) => Some(text.to_owned()),
            _ => None,
        };
        let mut repair = |path: &[&str], value: Value| {
            let patch = path.iter().rfold(value, |value, &key| json!({ key: value }));
            *item = json::merge(item.root(), Document::of(&patch).root());
        };

        let mut id = string(format.id).unwrap_or_default();
        if id.is_empty() || !self.taken.insert(id.clone()) {
            // Mistral's models take only nine letters and digits.
            id = format!("{:09x}", rand::random_range(0..1_u64 << 36));
            repair(format.id, id.as_str().into());
        }
        let written_name = string(format.name).filter(|name| !name.is_empty());
        let name = written_name.clone().unwrap_or_else(|| "unnamed".into());
        if written_name != Some(Prefix::sanitize(&name)) {
            repair(format.name, Prefix::sanitize(&name).into());
        }
        // Some servers send the JSON itself where the API has a string.
        let unquoted = || field(format.arguments).map(|node| node.text().to_owned());
        let arguments = string(format.arguments).or_else(unquoted).unwrap_or_default();
        if serde_json::from_str::<Object>(&arguments).is_err() {
            repair(format.arguments, if format.quotes_arguments { json!("{}") } else { json!({}) });
        }
        ToolCall { id, name, arguments, ..ToolCall::default() }
    }
}

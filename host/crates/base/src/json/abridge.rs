//! Shortening JSON for a reader with little room, so that it stays JSON and keeps its shape.

use serde_json::Value;

use super::{Node, Shape};
use crate::text;

/// Less of a value than this says nothing.
const LEAST_SHARE: usize = 96;
/// A comma, a colon and a key's quotes.
const PUNCTUATION_BYTES: usize = 4;

impl Node<'_> {
    /// Decodes the whole value into a tree.
    pub fn to_value(self) -> Value {
        self.abridged(usize::MAX)
    }

    /// About so many bytes of it. The largest parts give way first, and `…` marks each cut.
    pub fn abridged(self, bytes: usize) -> Value {
        match self.shape() {
            Shape::Null => Value::Null,
            Shape::Bool(value) => value.into(),
            Shape::Number(number) => number.into(),
            Shape::Text(text) if self.text().len() <= bytes => text.into(),
            // In proportion, since escapes take room too.
            Shape::Text(text) => text::cut(text, bytes * text.len() / self.text().len()).into(),
            Shape::Array => {
                let (items, rest) = self.children_within(bytes);
                items.into_iter().map(|(_, item)| item).chain(rest).collect()
            }
            Shape::Object => {
                let (members, rest) = self.children_within(bytes);
                members.into_iter().chain(rest.map(|rest| ("…".into(), rest))).collect()
            }
        }
    }

    /// The first ones, and a count of the rest if there are any.
    fn children_within(self, bytes: usize) -> (Vec<(String, Value)>, Option<Value>) {
        let children = self.as_written();
        let size = |(key, child): &(&str, Node)| key.len() + child.text().len() + PUNCTUATION_BYTES;
        let bytes = if self.text().len() <= bytes { usize::MAX } else { bytes };
        let share = largest_share(children.iter().map(size).collect(), bytes).max(LEAST_SHARE);

        let (mut kept, mut left) = (Vec::new(), bytes);
        for entry @ (key, child) in &children {
            let Some(room) = share.checked_sub(key.len() + PUNCTUATION_BYTES) else { continue };
            let Some(still_left) = left.checked_sub(size(entry).min(share)) else { break };
            left = still_left;
            kept.push(((*key).to_owned(), child.abridged(room)));
        }
        let rest = children.len() - kept.len();
        (kept, (rest > 0).then(|| format!("… {rest} more").into()))
    }
}

/// The most that any one may take, if all are to fit.
fn largest_share(mut sizes: Vec<usize>, mut bytes: usize) -> usize {
    sizes.sort_unstable();
    for (smaller, &size) in sizes.iter().enumerate() {
        let share = bytes / (sizes.len() - smaller);
        if size > share {
            return share;
        }
        bytes -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::json::Document;

    #[test]
    fn the_large_parts_give_way_and_the_small_ones_stay_whole() {
        let value = json!({ "body": "é\n".repeat(9000), "list": vec!["item"; 9000], "meta": { "id": 7 } });
        let document = Document::of(&value);
        assert_eq!(document.root().abridged(document.text().len()), value);

        let short = document.root().abridged(2000);

        assert!((1500..2100).contains(&short.to_string().len()), "{short}");
        assert_eq!(short["meta"], value["meta"]);
        assert!(short["body"].as_str().unwrap().ends_with('…'));
        assert!(short["list"].as_array().unwrap().last().unwrap().as_str().unwrap().ends_with(" more"));
    }
}

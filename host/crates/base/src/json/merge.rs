//! JSON merge patch (RFC 7396), on text, so that what it does not touch keeps its order and digits.

use serde::ser::{Serialize, Serializer};

use super::{Document, Node};

/// Applies `patch` to `target`: objects merge, a null removes a member, and anything else replaces it.
pub fn merge(target: Node, patch: Node) -> Document {
    Document::of(&Merged { target: Some(target), patch: Some(patch) })
}

struct Merged<'a> {
    target: Option<Node<'a>>,
    patch: Option<Node<'a>>,
}

impl Serialize for Merged<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(patch) = self.patch.filter(|patch| patch.is_object()) else {
            return self.patch.or(self.target).serialize(serializer);
        };
        let target = self.target.filter(|target| target.is_object());
        let old = |key| target?.get(key);
        let added = patch.as_written().into_iter().filter(|(key, _)| old(key).is_none());
        let members = target.map(Node::as_written).unwrap_or_default().into_iter().chain(added);
        let kept = members.filter(|(key, _)| patch.get(key).is_none_or(|value| value.text() != "null"));
        serializer.collect_map(kept.map(|(key, _)| (key, Merged { target: old(key), patch: patch.get(key) })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_merge_null_removes_and_all_else_replaces() {
        for (target, patch, expected) in [
            (r#"{"z":1.50,"a":1,"n":null}"#, r#"{"b":2,"a":3}"#, r#"{"z":1.50,"a":3,"n":null,"b":2}"#),
            (r#"{"a":{"b":1,"c":2}}"#, r#"{"a":{"b":null},"x":null}"#, r#"{"a":{"c":2}}"#),
            (r#"{"a":[1,2],"b":{}}"#, r#"{"a":[null],"b":7}"#, r#"{"a":[null],"b":7}"#),
            (r#"{"a":["x"]}"#, r#"{"a":{"0":{"c":null}}}"#, r#"{"a":{"0":{}}}"#),
            (r#"{"a":1,"a":2}"#, r#"{"b":1,"b":2}"#, r#"{"a":2,"b":2}"#),
        ] {
            let [target, patch] = [target, patch].map(|text| Document::parse(text).unwrap());
            assert_eq!(merge(target.root(), patch.root()).text(), expected);
        }
    }
}

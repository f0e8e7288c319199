//! Suggests corrections for a filter that nearly matches an event.

use std::collections::VecDeque;

use serde_json::Value;
use wakeline_base::json::{Node, Shape};
use wakeline_base::text;

use super::Path;
use crate::events::OpenEvent;

/// The search for a misplaced field looks into at most this many objects.
const OBJECTS_SEARCHED: usize = 64;
const KEYS_COMPARED: usize = 256;
/// Shorter words are one letter apart by chance.
const SHORTEST_MISSPELLING: usize = 5;

/// Suggests a path that the event has, in place of one that it lacks.
pub(crate) fn in_path(path: &Path, event: &OpenEvent) -> Option<Path> {
    respelt(path, event).or_else(|| moved(path, event))
}

fn respelt(path: &Path, event: &OpenEvent) -> Option<Path> {
    path.keys().iter().try_fold(Path::root(path.root_name()), |parent, key| {
        let node = parent.find(event)?;
        let known = node.children().take(KEYS_COMPARED).map(|(name, _)| name);
        let key = if node.get(key).is_some() { key } else { text::nearest(key, known)? };
        Some(parent.join(key))
    })
}

/// Finds the shallowest path that ends as this one does, such as `event.issue.number` for `event.number`.
fn moved(path: &Path, event: &OpenEvent) -> Option<Path> {
    let last = path.keys().last()?;
    let mut unvisited = VecDeque::from([Path::root("event"), Path::root("meta")]);
    let mut by_last_key = None;
    for _ in 0..OBJECTS_SEARCHED {
        let Some(parent) = unvisited.pop_front() else { break };
        let node = parent.find(event)?;
        let whole = path.keys().iter().fold(parent.clone(), |path, key| path.join(key));
        if whole.find(event).is_some() {
            return Some(whole);
        }
        by_last_key = by_last_key.or_else(|| node.get(last).map(|_| parent.clone().join(last)));
        let objects = node.children().take(KEYS_COMPARED).filter(|(_, child)| child.is_object());
        unvisited.extend(objects.map(|(key, _)| parent.clone().join(key)));
    }
    by_last_key
}

/// Gives advice if the two values differ only in type, in letter case or by one letter.
pub(crate) fn in_value(wanted: &Value, found: Node) -> Option<String> {
    let shown = || text::excerpt(found.text());
    match (wanted, found.shape()) {
        (Value::String(wanted), Shape::Text(found)) => {
            is_misspelling(wanted, found).then(|| format!("Did you mean `{}`?", shown()))
        }
        (Value::String(wanted), _) if wanted == found.text() => {
            Some(format!("The value is not text, so write `{}` without quotes.", shown()))
        }
        (_, Shape::Text(text)) if serde_json::from_str::<Value>(text).is_ok_and(|read| read == *wanted) => {
            Some(format!("The value is text, so write `{}` with its quotes.", shown()))
        }
        _ => None,
    }
}

fn is_misspelling(wanted: &str, found: &str) -> bool {
    let [a, b] = [wanted, found].map(|text| text::fold(text::excerpt(text).trim()));
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let is_near = a.len() >= SHORTEST_MISSPELLING && strsim::damerau_levenshtein(&a, &b) == 1;
    wanted != found && (a == b || is_near && digits(&a) == digits(&b))
}

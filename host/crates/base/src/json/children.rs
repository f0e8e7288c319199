//! The members of an object or the items of an array, once it has been split.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use serde::de::{Deserializer, Visitor};

use super::document::Slot;
use super::split;

const MOST_HELD_WHOLE: usize = 4096;
/// A child takes about 90 bytes, so tiny ones would take many times their text if all were held.
const LEAST_BYTES_PER_CHILD_HELD: usize = 16;
const CHILDREN_PER_GROUP: usize = 16;

/// An object's members are sorted by key, and an array's items have empty keys.
pub(super) enum Children {
    Few(Vec<Child>),
    Many(Box<Many>),
}

pub(super) struct Child {
    key: Key,
    slot: Slot,
}

/// Holds only where each child starts, and reads a group of them when one is asked for.
pub(super) struct Many {
    is_object: bool,
    starts: Vec<u32>,
    groups: Vec<OnceLock<Box<[Child]>>>,
}

enum Key {
    /// Where it stands in the document, between its quotes.
    Plain(Range<usize>),
    Unescaped(Box<str>),
}

impl Children {
    pub(super) const NONE: Self = Self::Few(Vec::new());

    /// Splits the object or the array that is at this place in a document.
    pub(super) fn of(document: &str, container: Range<usize>) -> Self {
        let is_object = document.as_bytes()[container.start] == b'{';
        let spans = || split::values_from(document, container.start + 1);
        let most = (container.len() / LEAST_BYTES_PER_CHILD_HELD).clamp(CHILDREN_PER_GROUP, MOST_HELD_WHOLE);
        let few: Vec<_> = read(document, spans(), is_object).take(most + 1).collect();
        if few.len() <= most {
            return Self::few(document, few, is_object);
        }

        let start = |span: &Range<usize>| u32::try_from(span.start).expect("a document is under 4 GiB");
        let starts: Vec<_> = if is_object {
            let key = |span: Range<usize>| (start(&span), Key::new(document, span));
            let mut keys: Vec<_> = spans().step_by(2).map(key).collect();
            keys.sort_unstable_by(|(a, first), (b, second)| {
                (first.text(document), a).cmp(&(second.text(document), b))
            });
            keys.iter().map(|(start, _)| *start).collect()
        } else {
            spans().map(|span| start(&span)).collect()
        };
        let groups = starts.chunks(CHILDREN_PER_GROUP).map(|_| OnceLock::new()).collect();
        Self::Many(Box::new(Many { is_object, starts, groups }))
    }

    /// Holds children that have been found already. In an object, the spans are of keys and values by turns.
    pub(super) fn at_spans(document: &str, spans: Vec<Range<usize>>, is_object: bool) -> Self {
        Self::few(document, read(document, spans.into_iter(), is_object).collect(), is_object)
    }

    fn few(document: &str, mut children: Vec<Child>, is_object: bool) -> Self {
        if is_object {
            children.sort_by(|a, b| a.key.text(document).cmp(b.key.text(document)));
        }
        Self::Few(children)
    }

    /// Of repeated keys the last counts, as in most parsers.
    pub(super) fn member(&self, document: &str, key: &str) -> Option<&Slot> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.at(document, middle).key.text(document) <= key {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        let last = self.at(document, low.checked_sub(1)?);
        (last.key.text(document) == key).then_some(&last.slot)
    }

    pub(super) fn item(&self, document: &str, place: usize) -> Option<&Slot> {
        (place < self.len()).then(|| &self.at(document, place).slot)
    }

    pub(super) fn iter<'a>(
        &'a self,
        document: &'a str,
    ) -> impl ExactSizeIterator<Item = (&'a str, &'a Slot)> {
        let children = (0..self.len()).map(move |place| self.at(document, place));
        children.map(move |child| (child.key.text(document), &child.slot))
    }

    fn len(&self) -> usize {
        match self {
            Self::Few(children) => children.len(),
            Self::Many(many) => many.starts.len(),
        }
    }

    fn at(&self, document: &str, place: usize) -> &Child {
        match self {
            Self::Few(children) => &children[place],
            Self::Many(many) => &many.group(document, place / CHILDREN_PER_GROUP)[place % CHILDREN_PER_GROUP],
        }
    }
}

impl Many {
    fn group(&self, document: &str, number: usize) -> &[Child] {
        let child = |&start: &u32| {
            read(document, split::values_from(document, start as usize), self.is_object).next()
        };
        let starts = self.starts[number * CHILDREN_PER_GROUP..].iter().take(CHILDREN_PER_GROUP);
        self.groups[number].get_or_init(|| starts.filter_map(child).collect())
    }
}

/// In an object, the spans are of keys and values by turns.
fn read(
    document: &str,
    mut spans: impl Iterator<Item = Range<usize>>,
    is_object: bool,
) -> impl Iterator<Item = Child> {
    std::iter::from_fn(move || {
        let key = if is_object { Key::new(document, spans.next()?) } else { Key::Plain(0..0) };
        Some(Child { key, slot: Slot::new(spans.next()?) })
    })
}

impl Key {
    fn new(document: &str, quoted: Range<usize>) -> Self {
        let escaped = Some(&document[quoted.clone()]).filter(|text| text.contains('\\'));
        let unescaped = escaped.and_then(|text| unescape(text).ok());
        unescaped.map_or(Self::Plain(quoted.start + 1..quoted.end - 1), Self::Unescaped)
    }

    fn text<'a>(&'a self, document: &'a str) -> &'a str {
        match self {
            Self::Plain(span) => &document[span.clone()],
            Self::Unescaped(text) => text,
        }
    }
}

/// Half a surrogate pair, which JSON allows, becomes U+FFFD.
pub(super) fn unescape(quoted: &str) -> serde_json::Result<Box<str>> {
    struct Lossy;

    impl Visitor<'_> for Lossy {
        type Value = Box<str>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Box<str>, E> {
            Ok(String::from_utf8_lossy(bytes).into())
        }
    }

    serde_json::Deserializer::from_str(quoted).deserialize_bytes(Lossy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiny_children_are_not_all_held() {
        let is_held_whole = |item: &str| {
            let array = format!("[{}]", vec![item; 1000].join(","));
            matches!(Children::of(&array, 0..array.len()), Children::Few(_))
        };

        assert!(is_held_whole(r#"{"name": "an ordinary item"}"#));
        assert!(!is_held_whole("0"));
    }
}

//! Finds the children of an object or an array that is already known to be valid. Parsing it again
//! would cost several times as much, and filters do this for every event.

use std::iter;
use std::ops::Range;

/// Where the rest of an array's items are from this point, or of an object's keys and values by turns.
pub(super) fn values_from(text: &str, mut at: usize) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    iter::from_fn(move || {
        let start = at + bytes.get(at..)?.iter().position(|&byte| !is_between_values(byte))?;
        at = match bytes[start] {
            b'}' | b']' => None,
            b'"' => end_of_string(bytes, start),
            b'{' | b'[' => end_of_container(bytes, start),
            _ => bytes[start..].iter().position(|&byte| ends_scalar(byte)).map(|length| start + length),
        }?;
        Some(start..at)
    })
}

fn is_between_values(byte: u8) -> bool {
    matches!(byte, b',' | b':') || byte.is_ascii_whitespace()
}

fn ends_scalar(byte: u8) -> bool {
    matches!(byte, b'}' | b']') || is_between_values(byte)
}

fn end_of_string(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn end_of_container(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 0_usize);
    loop {
        match bytes.get(at)? {
            b'"' => at = end_of_string(bytes, at)? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use serde_json::{Value, json};

    fn text(random: &mut StdRng) -> String {
        const AWKWARD: [char; 12] = ['"', '\\', '{', '}', '[', ']', ',', ':', ' ', '\n', 'é', 'a'];
        (0..random.random_range(0..5)).map(|_| AWKWARD[random.random_range(0..AWKWARD.len())]).collect()
    }

    fn value(random: &mut StdRng, depth: u32) -> Value {
        let length = random.random_range(0..5);
        match random.random_range(0..if depth == 0 { 4 } else { 8 }) {
            0 => Value::Null,
            1 => json!(-1.5e300),
            2 | 3 => text(random).into(),
            4 | 5 => (0..length).map(|_| value(random, depth - 1)).collect(),
            _ => Value::Object((0..length).map(|_| (text(random), value(random, depth - 1))).collect()),
        }
    }

    #[test]
    fn agrees_with_a_parser_on_compact_and_indented_text() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..2000 {
            let container = value(&mut random, 4);
            let expected: Vec<_> = match &container {
                Value::Array(items) => items.clone(),
                Value::Object(members) => members.iter().flat_map(|(k, v)| [json!(k), v.clone()]).collect(),
                _ => continue,
            };
            for text in [format!("{container}"), format!("{container:#}")] {
                let parse = |span| serde_json::from_str::<Value>(&text[span]).unwrap();
                assert_eq!(super::values_from(&text, 1).map(parse).collect::<Vec<_>>(), expected, "{text}");
            }
        }
    }
}

//! Keeps outputs small enough for a model to read whole.

use wakeline_sdk::Value;

/// The size of one part of a long answer, as JSON. It is half of what a tool's result may have.
pub const PART_BYTES: usize = 32 << 10;
/// The most that is shown of one comment or description.
pub const BODY_BYTES: usize = 24 << 10;

/// What is left of a part.
pub struct Room {
    pub bytes: usize,
}

impl Room {
    pub fn new() -> Self {
        Self { bytes: PART_BYTES }
    }

    /// Takes room if there is enough. The first item always fits, so that every part gets further.
    pub fn take(&mut self, bytes: usize) -> bool {
        let fits = bytes <= self.bytes || self.bytes == PART_BYTES;
        if fits {
            self.bytes = self.bytes.saturating_sub(bytes);
        }
        fits
    }
}

/// The length of a text in JSON, without its quotes.
pub fn json_bytes(text: &str) -> usize {
    text.chars().map(escaped_bytes).sum()
}

fn escaped_bytes(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        ..' ' => 6,
        _ => character.len_utf8(),
    }
}

/// The longest start of a text that has at most so many bytes in JSON.
pub fn start_within(text: &str, bytes: usize) -> &str {
    let mut total = 0;
    let end = text.find(|character| {
        total += escaped_bytes(character);
        total > bytes
    });
    &text[..end.unwrap_or(text.len())]
}

/// Cuts a text to about so many bytes, and marks a cut with `…`. What is not text, or is empty, gives null.
pub fn cut(text: &Value, bytes: usize) -> Value {
    let cut = |text| match start_within(text, bytes) {
        start if start.len() < text.len() => format!("{start}…"),
        whole => whole.into(),
    };
    text.as_str().filter(|text| !text.is_empty()).map(cut).into()
}

/// One field of each object in a list, such as the `name` of each label.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().into_iter().flatten().filter_map(|item| item[field].as_str()).collect()
}

//! Text that a terminal shows and does not obey.
//!
//! The escapes are JSON's, so JSON that passes through here keeps its meaning.

pub(crate) fn lines(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for c in text.chars() {
        if c != '\n' && (c.is_control() || reorders_text(c)) {
            inert.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            inert.push(c);
        }
    }
    inert
}

/// For a cell, which must not pass for a row of its own.
pub(crate) fn line(text: &str) -> String {
    lines(&text.replace('\n', "\\n"))
}

fn reorders_text(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

//! Escapes the characters that a terminal would obey instead of showing.
//!
//! The escapes are JSON's, so JSON that passes through here keeps its meaning.

pub(crate) fn lines(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c != '\n' && (c.is_control() || reorders_text(c)) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Like [`lines`], but escapes line ends too, so that a cell cannot pass for a row of its own.
pub(crate) fn line(text: &str) -> String {
    lines(&text.replace('\n', "\\n"))
}

fn reorders_text(c: char) -> bool {
    matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

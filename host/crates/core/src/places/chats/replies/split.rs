//! Cuts a long text into messages.

use unicode_segmentation::UnicodeSegmentation;

/// This leaves room for any one character, whatever limit an adapter declares.
const LEAST_UNITS: usize = 2;

/// Splits a text into pieces of at most `most_units` UTF-16 code units. Only pieces that are all white space
/// are dropped.
pub(crate) fn split(mut text: &str, most_units: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let piece;
        (piece, text) = text.split_at(first_cut(text, most_units.max(LEAST_UNITS)));
        pieces.push(piece);
    }
    pieces.retain(|piece| !piece.trim().is_empty());
    pieces
}

/// Finds a cut after a paragraph, a line or a word, unless that would leave the message less than half full.
fn first_cut(text: &str, most_units: usize) -> usize {
    let mut units = 0;
    let Some((full, next)) = text.char_indices().find(|(_, character)| {
        units += character.len_utf16();
        units > most_units
    }) else {
        return text.len();
    };
    let after = |gap: &str| text[..full].rfind(gap).map(|at| at + gap.len()).filter(|&cut| cut > full / 2);
    let whole_signs = || text[..full + next.len_utf8()].grapheme_indices(true).next_back().map(|(at, _)| at);
    ["\n\n", "\n", " "]
        .into_iter()
        .find_map(after)
        .or_else(whole_signs)
        .filter(|&cut| cut > 0)
        .unwrap_or(full)
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn a_cut_falls_at_the_largest_gap_that_leaves_a_message_half_full() {
        assert_eq!(split("one two\n\nthree\nfour", 16), ["one two\n\n", "three\nfour"]);
        assert_eq!(split("a\n\nbbbb cccc dddd", 14), ["a\n\nbbbb cccc ", "dddd"]);
        assert_eq!(split("a bcdefghij", 6), ["a bcde", "fghij"]);
        assert_eq!(split("short", 5), ["short"]);
    }

    #[test]
    fn no_sign_is_cut_in_two_unless_it_is_longer_than_a_message() {
        assert_eq!(split("😀😀😀", 5), ["😀😀", "😀"]);
        assert_eq!(split("ab👩‍🚀c", 6), ["ab", "👩‍🚀c"]);
        assert_eq!(split("👩‍🚀", 0), ["👩", "\u{200d}", "🚀"]);
    }

    #[test]
    fn nothing_but_space_makes_no_message() {
        assert_eq!(split(&format!("a{}b", "\n".repeat(20)), 8), ["a\n\n\n\n\n\n\n", "\n\n\n\n\nb"]);
    }
}

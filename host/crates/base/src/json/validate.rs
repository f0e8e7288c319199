//! Checks that a text is JSON, bounds its depth and finds its top-level values, all in one pass.

use std::ops::Range;

use crate::limits;

/// A root with more keys and values than this is split only when someone looks into it.
const MOST_SPANS: usize = 64;

pub(super) enum Fault {
    Invalid,
    TooDeep,
}

/// Returns where an array's items are, or an object's keys and values by turns, unless there are very many.
pub(super) fn validate(text: &str) -> Result<Option<Vec<Range<usize>>>, Fault> {
    let mut reader = Reader { bytes: text.as_bytes(), at: 0, spans: Vec::new() };
    reader.value(0)?;
    if reader.peek().is_some() {
        return Err(Fault::Invalid);
    }
    Ok(Some(reader.spans).filter(|spans| spans.len() <= MOST_SPANS))
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
    spans: Vec<Range<usize>>,
}

impl Reader<'_> {
    /// Skips white space, and returns the byte after it.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while let b' ' | b'\t' | b'\n' | b'\r' = self.bytes.get(self.at)? {
            self.at += 1;
        }
        Some(self.bytes[self.at])
    }

    #[inline]
    fn take(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        self.at += usize::from(is_there);
        is_there
    }

    #[inline]
    fn take_while(&mut self, most: usize, is_wanted: impl Fn(&u8) -> bool) -> usize {
        let count = self.bytes[self.at..].iter().take(most).take_while(|byte| is_wanted(byte)).count();
        self.at += count;
        count
    }

    /// Reads a value that is within `depth` arrays and objects.
    #[inline]
    fn value(&mut self, depth: usize) -> Result<(), Fault> {
        let (first, start) = (self.peek(), self.at);
        let is_valid = match first {
            Some(b'"') => self.string(),
            Some(b'{' | b'[') if depth == limits::JSON_DEPTH => return Err(Fault::TooDeep),
            Some(b'{') => self.container(depth + 1, b'}')?,
            Some(b'[') => self.container(depth + 1, b']')?,
            Some(b't') => self.word(b"true"),
            Some(b'f') => self.word(b"false"),
            Some(b'n') => self.word(b"null"),
            _ => self.number(),
        };
        if depth == 1 && self.spans.len() <= MOST_SPANS {
            self.spans.push(start..self.at);
        }
        if is_valid { Ok(()) } else { Err(Fault::Invalid) }
    }

    fn container(&mut self, depth: usize, end: u8) -> Result<bool, Fault> {
        self.at += 1;
        if self.take(end) {
            return Ok(true);
        }
        loop {
            if end == b'}' && !(self.peek() == Some(b'"') && self.value(depth).is_ok() && self.take(b':')) {
                return Ok(false);
            }
            self.value(depth)?;
            if !self.take(b',') {
                return Ok(self.take(end));
            }
        }
    }

    #[inline]
    fn word(&mut self, word: &[u8]) -> bool {
        let is_there = self.bytes[self.at..].starts_with(word);
        self.at += if is_there { word.len() } else { 0 };
        is_there
    }

    fn number(&mut self) -> bool {
        let digits = |reader: &mut Self| reader.take_while(usize::MAX, u8::is_ascii_digit) > 0;
        self.word(b"-");
        let has_whole_part = self.word(b"0") || digits(self);
        if !has_whole_part || self.word(b".") && !digits(self) {
            return false;
        }
        if self.take_while(1, |byte| matches!(byte, b'e' | b'E')) == 0 {
            return true;
        }
        self.take_while(1, |byte| matches!(byte, b'+' | b'-'));
        digits(self)
    }

    #[inline]
    fn string(&mut self) -> bool {
        self.at += 1;
        loop {
            self.at += plain_bytes(&self.bytes[self.at..]);
            match self.bytes[self.at..] {
                [b'"', ..] => return self.word(b"\""),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                _ if self.word(br"\u") && self.take_while(4, u8::is_ascii_hexdigit) == 4 => {}
                _ => return false,
            }
        }
    }
}

/// Counts the bytes before the first quote, backslash or control character. Most strings are too short to be
/// worth a call to `memchr`, so this looks at a word of them at a time.
#[inline]
fn plain_bytes(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::MAX / 0xFF;
    let below = |word: u64, bound: u8| word.wrapping_sub(EACH * u64::from(bound)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (EACH * u64::from(byte)), 1);

    let (words, rest) = bytes.as_chunks();
    for (number, word) in words.iter().copied().map(u64::from_le_bytes).enumerate() {
        let found = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (EACH << 7);
        if found != 0 {
            return number * size_of::<u64>() + (found.trailing_zeros() / u8::BITS) as usize;
        }
    }
    bytes.len() - rest.len() + rest.iter().take_while(|&&byte| !matches!(byte, ..b' ' | b'"' | b'\\')).count()
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use serde::de::IgnoredAny;

    use super::*;
    use crate::json::split;

    #[test]
    fn agrees_with_a_parser_on_good_text_and_on_slips_in_it() {
        const GOOD: [&str; 4] = [
            r#" {"a": [0, -1.50e+3, 2E-1, true], "a longer key, with é": {"b": null, "": [[], {}]}, "c": false} "#,
            r#"["\u00e9\ud83d \"\\\/\b\f\n\r\t and more than eight plain bytes", 10]"#,
            "-0.1e9",
            r#""""#,
        ];
        let (letters, mut random) = (
            Vec::from_iter("{}[]\",:\\ \n\t\u{c}\u{1f}\u{7f}é-+.019eEutfnaG".chars()),
            StdRng::seed_from_u64(1),
        );
        let mut valid = 0;
        for round in 0..40_000 {
            let mut text = Vec::from_iter(GOOD[round % GOOD.len()].chars());
            for _ in 0..random.random_range(0..3) {
                let (at, letter) =
                    (random.random_range(0..=text.len()), letters[random.random_range(0..letters.len())]);
                let end = text.len().min(at + random.random_range(0..3));
                text.splice(at..end, random.random_bool(0.7).then_some(letter));
            }
            let text = String::from_iter(text);

            let spans = validate(&text).ok();
            assert_eq!(spans.is_some(), serde_json::from_str::<IgnoredAny>(&text).is_ok(), "{text:?}");
            if let Some((spans, start)) =
                spans.zip(text.find(|it| it > ' ').filter(|&at| text[at..].starts_with(['{', '['])))
            {
                assert_eq!(spans, Some(split::values_from(&text, start + 1).collect()), "{text:?}");
                valid += 1;
            }
        }
        assert!(valid > 5000, "{valid}");
    }
}

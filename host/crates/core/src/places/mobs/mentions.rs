//! Finds `@handle` mentions in a text.

use wakeline_base::limits;
use wakeline_base::text::is_in_handle;

/// Whether a character is part of a word in a script that puts spaces between words. Chinese and Japanese put
/// none around a mention.
fn is_in_word(character: char) -> bool {
    character.is_ascii_digit() || character.is_lowercase() || character.is_uppercase()
}

/// Whether the text ends in a slash, other than one that separates two mentions.
fn is_path(text: &str) -> bool {
    text.strip_suffix('/').is_some_and(|text| !text.trim_end_matches(is_in_handle).ends_with('@'))
}

/// Returns whom the text mentions, among those that `holder_of` knows by their handle.
pub(crate) fn find<T>(text: &str, holder_of: impl Fn(&str) -> Option<T>) -> impl Iterator<Item = T> {
    text.match_indices('@').filter_map(move |(at, _)| {
        let (before, rest) = (&text[..at], &text[at + 1..]);
        let handle = rest.chars().take(limits::HANDLE_CHARS + 1).take_while(|&it| is_in_handle(it));
        let (handle, after) = rest.split_at(handle.count());

        let starts_domain = after.strip_prefix('.').is_some_and(|it| it.starts_with(char::is_alphanumeric));
        let is_address = match before.chars().next_back() {
            Some(last) => is_in_word(last) || is_path(before) || starts_domain && !last.is_whitespace(),
            None => false,
        };
        if is_address || after.starts_with(is_in_word) {
            return None;
        }
        // A trailing dash, or the underscore that closes emphasis, may not be part of the handle.
        holder_of(handle).or_else(|| holder_of(handle.trim_end_matches(['_', '-'])))
    })
}

#[cfg(test)]
mod tests {
    fn mentions_bot(text: &str) -> bool {
        super::find(text, |handle| handle.eq_ignore_ascii_case("bot").then_some(())).next().is_some()
    }

    #[test]
    fn a_handle_counts_wherever_a_person_would_see_it() {
        for text in [
            "@bot",
            "Hi @BOT.",
            "(@bot)",
            "@bot, go",
            "a\r\n@bot\r\n",
            "_@bot_",
            "@bot's",
            "请@bot看看",
            "@@bot",
            "cc @ada/@bot",
        ] {
            assert!(mentions_bot(text), "{text}");
        }
    }

    #[test]
    fn a_longer_word_or_an_address_does_not() {
        for text in [
            "@bottle",
            "@bot-two",
            "@bot_2",
            "@boté",
            "x@bot.example",
            "x_@bot.example",
            "é@bot",
            "https://example.com/@bot",
            "bot @",
        ] {
            assert!(!mentions_bot(text), "{text}");
        }
    }
}

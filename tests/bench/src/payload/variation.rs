//! Makes a new payload from a model, with all that differs from one real event to the next drawn afresh.

use std::collections::HashMap;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::Value;

const DIGITS: &[u8] = b"123456789";
const HEX_DIGITS: &[u8] = b"0123456789abcdef";
const BASE64_DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// A shorter number is a count or a year, and not an id.
const ID_DIGITS: usize = 5;
const COMMIT_DIGITS: usize = 40;
const VOCABULARY: f64 = 20_000.0;

/// Gives the model with other ids, commits, times and words. Its names and its shape stay.
pub fn of(model: &Value, seed: u64) -> Value {
    let mut json = model.clone();
    Variation { random: StdRng::seed_from_u64(seed), replaced: HashMap::new() }.change("", &mut json);
    json
}

struct Variation {
    random: StdRng,
    /// Whatever the model has twice, so has the variation.
    replaced: HashMap<String, String>,
}

impl Variation {
    fn change(&mut self, key: &str, value: &mut Value) {
        match value {
            Value::Object(members) => members.iter_mut().for_each(|(key, member)| self.change(key, member)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.change(key, item)),
            Value::Number(number) if number.is_u64() && key.ends_with("id") => {
                *value = self.ids_in(&number.to_string()).parse().unwrap_or_default();
            }
            Value::String(text) => {
                *text = match key {
                    "title" | "message" => self.replace(text, |it| it.words(3..12)),
                    "body" => self.replace(text, |it| it.words(5..150)),
                    "node_id" => self.replace(text, |it| it.digits(BASE64_DIGITS, text.len().min(16))),
                    _ if key.ends_with("_at") || key == "timestamp" => self.replace(text, Self::time),
                    _ => self.ids_in(text),
                }
            }
            _ => {}
        }
    }

    fn replace(&mut self, old: &str, make: impl FnOnce(&mut Self) -> String) -> String {
        let new = self.replaced.get(old).cloned().unwrap_or_else(|| make(self));
        self.replaced.entry(old.into()).or_insert(new).clone()
    }

    fn ids_in(&mut self, text: &str) -> String {
        let pieces = text.split_inclusive(|letter: char| !letter.is_ascii_hexdigit()).map(|piece| {
            let run = piece.trim_end_matches(|letter: char| !letter.is_ascii_hexdigit());
            let alphabet = match run.len() {
                COMMIT_DIGITS.. => HEX_DIGITS,
                ID_DIGITS.. if run.bytes().all(|byte| byte.is_ascii_digit()) => DIGITS,
                _ => return piece.to_owned(),
            };
            self.replace(run, |it| it.digits(alphabet, run.len())) + &piece[run.len()..]
        });
        pieces.collect()
    }

    fn digits(&mut self, alphabet: &[u8], length: usize) -> String {
        (0..length).map(|_| char::from(alphabet[self.random.random_range(0..alphabet.len())])).collect()
    }

    fn time(&mut self) -> String {
        let [month, day, hour, minute, second] =
            [1..13, 1..29, 0..24, 0..60, 0..60].map(|range| self.random.random_range::<u8, _>(range));
        format!("2026-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
    }

    /// A few words are common and most are rare, as in prose.
    fn words(&mut self, count: std::ops::Range<usize>) -> String {
        let count = self.random.random_range(count);
        Vec::from_iter((0..count).map(|_| word(VOCABULARY.powf(self.random.random()) as u64))).join(" ")
    }
}

fn word(rank: u64) -> String {
    const LETTERS: &[u8] = b"eeeeetttaaaooiinnsshhrrdlcumwfgypbvk";
    let mut spelling = Variation { random: StdRng::seed_from_u64(rank), replaced: HashMap::new() };
    spelling.digits(LETTERS, 2 + rank.ilog(4) as usize)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_changes_alike_wherever_it_is_and_a_name_stays() {
        let varied =
            of(&json!({ "id": 1234567, "url": "/u/1234567?v=4", "login": "abbe", "size": 98765 }), 1);

        assert_ne!(varied["id"], 1234567);
        let url = format!("/u/{}?v=4", varied["id"]);
        assert_eq!(varied, json!({ "id": varied["id"], "url": url, "login": "abbe", "size": 98765 }));
    }
}

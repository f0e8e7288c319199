//! Takes a server's credentials out of all that it says, since tools and errors often repeat them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;
use wakeline_base::json::Object;

const MASK: &str = "[secret]";
/// A shorter secret is not hidden, since it would turn up in answers by chance.
const SHORTEST_SECRET: usize = 6;
/// A value of this length may be a credential whatever it is called.
const SHORTEST_UNNAMED_SECRET: usize = 16;
const SCHEMES: [&str; 3] = ["Basic", "Bearer", "Token"];
const SECRET_WORDS: [&str; 5] = ["AUTH", "KEY", "PASS", "SECRET", "TOKEN"];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Redactor {
    /// The longest come first, since one may contain another.
    spellings: BTreeSet<(Reverse<usize>, String)>,
}

impl Redactor {
    /// Hides a secret as it is, and as it is written within JSON and within a URL.
    pub(super) fn hide(&mut self, secret: &str) {
        if secret.len() < SHORTEST_SECRET {
            return;
        }
        let quoted = Value::from(secret).to_string();
        let in_json = quoted[1..quoted.len() - 1].to_owned();
        let in_url = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let spellings = [secret.to_owned(), in_json.replace('/', "\\/"), in_json, in_url];
        self.spellings.extend(spellings.map(|spelling| (Reverse(spelling.len()), spelling)));
    }

    /// Hides the value of a variable, a header or a parameter if it may be a credential. Hiding every value
    /// would spoil answers that mention a folder, a host or a word such as `production`.
    pub(super) fn hide_if_secret(&mut self, name: &str, value: &str) {
        let (name, value) = (name.to_ascii_uppercase(), value.trim());
        let url = Url::parse(value).ok().filter(Url::has_host);
        let is_origin =
            url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == value.trim_end_matches('/'));
        let is_opaque = value.len() >= SHORTEST_UNNAMED_SECRET && !value.starts_with('/') && !is_origin;
        if is_opaque || SECRET_WORDS.iter().any(|word| name.contains(word)) {
            self.hide(value);
        }
        // A server may repeat a credential without its scheme.
        if let Some((scheme, credential)) = value.split_once(' ')
            && SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme))
        {
            self.hide(credential.trim());
        }
        for (name, member) in serde_json::from_str::<Object>(value).unwrap_or_default() {
            self.hide_if_secret(&name, member.as_str().unwrap_or_default());
        }
        if let Some(url) = url {
            self.hide_parts_of(&url);
        }
    }

    /// Hides a URL's password, and those of its parameters that may be credentials.
    pub(super) fn hide_parts_of(&mut self, url: &Url) {
        let password = url.password().unwrap_or_default();
        self.hide(password);
        self.hide(&percent_decode_str(password).decode_utf8_lossy());
        url.query_pairs().for_each(|(name, value)| self.hide_if_secret(&name, &value));
    }

    pub(super) fn text(&self, mut text: String) -> String {
        for (_, spelling) in &self.spellings {
            if text.contains(spelling) {
                text = text.replace(spelling, MASK);
            }
        }
        text
    }

    /// Redacts JSON once it is decoded, so that no choice of escapes gets a secret through.
    pub(super) fn json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) if self.text(number.to_string()).contains(MASK) => MASK.into(),
            Value::Array(items) => items.into_iter().map(|item| self.json(item)).collect(),
            Value::Object(members) => {
                members.into_iter().map(|(key, member)| (self.text(key), self.json(member))).collect()
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_is_spelt_and_wherever_it_stands() {
        let mut redactor = Redactor::default();
        ["a/b\"c d+e", "12345678"].into_iter().for_each(|secret| redactor.hide(secret));

        let said = json!({ "a/b\"c d+e": [r#"{"k":"a\/b\"c d+e"}"#, "?k=a%2Fb%22c+d%2Be", 12_345_678, 7] });

        assert_eq!(redactor.json(said), json!({ MASK: [r#"{"k":"[secret]"}"#, "?k=[secret]", MASK, 7] }));
    }

    #[test]
    fn only_what_may_be_a_credential_is_hidden() {
        for (name, value, said, is_hidden) in [
            ("api_key", "hunter2", "hunter2", true),
            ("NOTION", "ntn_0123456789abcdef", "ntn_0123456789abcdef", true),
            ("DATABASE_URL", "postgres://me:hunter2@db/app", "hunter2", true),
            ("DATABASE_URL", "postgres://me:p%40ssword@db/app", "p@ssword", true),
            ("HEADERS", r#"{"Authorization": "Bearer ntn_abc123"}"#, "ntn_abc123", true),
            ("NODE_ENV", "production", "production", false),
            ("USE_AUTH", "false", "false", false),
            ("REPOSITORY", "/srv/git/acme/rocket", "/srv/git/acme/rocket", false),
            ("JIRA_URL", "https://acme.example.com/", "https://acme.example.com/", false),
        ] {
            let mut redactor = Redactor::default();
            redactor.hide_if_secret(name, value);
            assert_eq!(redactor.text(said.into()), if is_hidden { MASK } else { said }, "{name}");
        }
    }
}

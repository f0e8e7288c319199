//! What an id is called, and where its page is.

use serde_json::Value;

/// The fields of an answer under which ids are found, besides those that end in `_id`.
const HOLDERS: [&str; 12] = [
    "actions",
    "allowed_senders",
    "audience",
    "authors",
    "channels",
    "events",
    "items",
    "meta",
    "readers",
    "rules",
    "sources",
    "targets",
];
const ULID_CHARACTERS: usize = 26;
const SHOWN_CHARACTERS: usize = 6;

pub(crate) struct Kind {
    prefix: &'static str,
    /// In the API, if it has a name there.
    pub(crate) collection: Option<&'static str>,
    /// In the console.
    pub(crate) section: Option<&'static str>,
}

const fn kind(prefix: &'static str, collection: Option<&'static str>, section: Option<&'static str>) -> Kind {
    Kind { prefix, collection, section }
}

const KINDS: [Kind; 15] = [
    kind("acct", Some("accounts"), None),
    kind("agent", Some("agents"), Some("agents")),
    kind("chan", Some("channels"), Some("channels")),
    kind("dlv", None, Some("deliveries")),
    kind("hook", Some("webhooks"), None),
    kind("int", Some("integrations"), Some("integrations")),
    kind("ixn", None, Some("questions")),
    kind("mob", Some("mobs"), Some("mobs")),
    kind("post", None, Some("posts")),
    kind("rtn", Some("routines"), Some("routines")),
    kind("run", None, Some("runs")),
    kind("sess", None, Some("sessions")),
    kind("sevt", None, Some("events")),
    kind("tbl", Some("tables"), Some("tables")),
    kind("wait", None, Some("waits")),
];

fn split(text: &str) -> Option<(&str, &str)> {
    let is_ulid =
        |rest: &str| rest.len() == ULID_CHARACTERS && rest.bytes().all(|it| it.is_ascii_alphanumeric());
    text.split_once('_').filter(|(_, rest)| is_ulid(rest))
}

/// None for text that is no id, as a `source_id` may be.
pub(crate) fn kind_of(text: &str) -> Option<&'static Kind> {
    let (prefix, _) = split(text)?;
    KINDS.iter().find(|kind| kind.prefix == prefix)
}

/// Its end, since ids that were made together start alike.
pub(crate) fn short(text: &str) -> String {
    split(text).map_or_else(
        || text.into(),
        |(prefix, ulid)| format!("{prefix}…{}", &ulid[ULID_CHARACTERS - SHOWN_CHARACTERS..]),
    )
}

/// What may be ids of other things. Payloads are not looked into.
pub(crate) fn references<'a>(answer: &'a Value, found: &mut Vec<&'a str>) {
    match answer {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| references(item, found)),
        Value::Object(fields) => {
            let holders =
                fields.iter().filter(|(key, _)| key.ends_with("_id") || HOLDERS.contains(&key.as_str()));
            holders.for_each(|(_, value)| references(value, found));
        }
        _ => {}
    }
}

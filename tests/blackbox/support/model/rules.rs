//! The rules that the vendors share.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Asked, Value, json};

pub type Rule<T = ()> = Result<T, &'static str>;

pub fn rule(holds: bool, broken: &'static str) -> Rule {
    holds.then_some(()).ok_or(broken)
}

pub fn identifier(value: &Value) -> Rule<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let text = value.as_str().filter(|text| (1..=64).contains(&text.len()) && text.chars().all(is_allowed));
    text.map(String::from).ok_or("a name or an id does not match its pattern")
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// `known` has spaces between its names.
pub fn only_fields(object: &Value, known: &str) -> Rule {
    let is_known = |field: &String| known.split_whitespace().any(|name| name == field);
    rule(object.as_object().unwrap().keys().all(is_known), "Extra inputs are not permitted")
}

/// Reads the tools, given where each one has its name and its schema.
pub fn read_tools(body: &Value, name: &str, schema: &str, asked: &mut Asked) -> Rule {
    rule(body["tools"] != json!([]), "`tools` is empty")?;
    rule(list(&body["tools"]).len() <= 128, "there are more than 128 tools")?;
    for tool in list(&body["tools"]) {
        let [name, schema] = [name, schema].map(|path| tool.pointer(path).unwrap_or(&Value::Null));
        let is_plain = ["anyOf", "oneOf", "allOf"].iter().all(|key| schema.get(key).is_none());
        let is_usable = schema["type"] == "object" && is_plain && !schema.to_string().contains("$ref");
        rule(is_usable, "a schema is unusable")?;
        rule(!asked.tools.contains(&identifier(name)?), "a tool is given twice")?;
        asked.tools.push(identifier(name)?);
    }
    Ok(())
}

/// The calls of a conversation, each of which needs one result before anything else is said.
#[derive(Default)]
pub struct Calls {
    all: HashSet<String>,
    open: HashSet<String>,
}

impl Calls {
    pub fn open(&mut self, id: &Value, name: &Value, arguments: &Value) -> Rule {
        identifier(name)?;
        rule(arguments.is_object(), "a call's arguments are no object")?;
        rule(self.all.insert(identifier(id)?) && self.open.insert(identifier(id)?), "an id is used twice")
    }

    pub fn close(&mut self, id: &Value) -> Rule {
        rule(self.open.remove(&identifier(id)?), "a result answers no call of the message before")
    }

    pub fn none_open(&self) -> Rule {
        rule(self.open.is_empty(), "a call is not followed at once by its result")
    }
}

/// A hash of each prefix of a prompt, and the places at which it is to be cached.
#[derive(Default)]
pub struct Prefixes {
    hasher: DefaultHasher,
    hashes: Vec<u64>,
    breakpoints: Vec<usize>,
    /// How many blocks before a breakpoint are looked for in the cache. By default all are.
    pub lookback: Option<usize>,
}

impl Prefixes {
    /// For the vendors that cache each prompt unasked.
    pub fn of<'a>(blocks: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut prefixes = Self::default();
        blocks.into_iter().for_each(|block| prefixes.add(block));
        prefixes.add_breakpoint();
        prefixes
    }

    pub fn add(&mut self, block: &Value) {
        block.to_string().hash(&mut self.hasher);
        self.hashes.push(self.hasher.finish());
    }

    pub fn add_breakpoint(&mut self) {
        self.breakpoints.push(self.hashes.len());
    }

    pub fn blocks(&self) -> usize {
        self.hashes.len()
    }

    pub fn breakpoints(&self) -> usize {
        self.breakpoints.len()
    }

    /// Gives the length of the longest prefix that is cached, and then caches those that end at a breakpoint.
    pub fn use_cache(&self, cache: &mut HashSet<u64>) -> usize {
        let before = |&end: &usize| (1..=end).rev().take(self.lookback.unwrap_or(end));
        let lengths = self.breakpoints.iter().flat_map(before);
        let found = lengths.filter(|length| cache.contains(&self.hashes[length - 1])).max();
        cache.extend(self.breakpoints.iter().map(|end| self.hashes[end - 1]));
        found.unwrap_or(0)
    }
}

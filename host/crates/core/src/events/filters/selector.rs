//! The equalities that a filter cannot be true without. The index files the filter under them, and they
//! reveal a filter that contradicts itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::IntegrationId;
use wakeline_base::json::same;
use wakeline_base::text::{excerpt, list};

use super::{Path, index};
use crate::events::{NamePattern, OpenEvent, Selection};

/// A longer list of values is left to the condition, whose steps are counted.
const MOST_CHOICES: usize = 1024;
const BYTES_PER_VALUE: usize = 32;

/// What an event must be like to match a filter, as far as an index can tell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selector {
    /// The pattern that the event's name must match.
    pub name: NamePattern,
    /// The integration that the event must come from, if the filter is tied to one.
    pub integration: Option<IntegrationId>,
    /// Each path must hold one of its values. The list is sorted by path.
    pub(super) choices: Vec<(Path, Vec<Value>)>,
    /// Nothing else is required, so the condition need not run.
    exact: bool,
}

impl From<Selection> for Selector {
    fn from(Selection { name, integration, source_id }: Selection) -> Self {
        let choices = source_id.map(|id| (Path::meta("source_id"), vec![id.into()])).into_iter().collect();
        Self { name, integration, choices, exact: true }
    }
}

impl Selector {
    pub(crate) fn is_exact(&self) -> bool {
        self.exact
    }

    /// Estimates how many bytes of memory it takes, with its entries in an index.
    pub(crate) fn weight(&self) -> usize {
        let values = self.choices.iter().flat_map(|(_, values)| values);
        values.map(weight_of).sum::<usize>() + BYTES_PER_VALUE * index::entries_for(self)
    }

    pub(crate) fn admits(&self, event: &OpenEvent) -> bool {
        self.name.takes(event.facts.name.as_str())
            && self.integration.is_none_or(|id| event.facts.origin.integration() == Some(id))
            && self.choices.iter().all(|choice| holds(choice, event))
    }

    /// Returns a copy that requires only the event's name, integration and source.
    pub(crate) fn by_source_alone(&self) -> Self {
        let choices = self.choices.iter().filter(|(path, _)| *path == Path::meta("source_id")).cloned();
        Self { choices: choices.collect(), exact: false, ..self.clone() }
    }

    /// Returns the only chats in which the selector can match, or nothing if it does not name them.
    pub(crate) fn named_chats(&self) -> Vec<String> {
        let named = self.choices.iter().filter(|(path, _)| *path == Path::meta("conversation_id"));
        named.flat_map(|(_, ids)| ids).filter_map(Value::as_str).map(String::from).collect()
    }

    /// Returns whether the event has one of the required values at this path.
    pub(super) fn is_chosen(&self, path: &Path, event: &OpenEvent) -> bool {
        self.choices.iter().filter(|(at, _)| at == path).all(|choice| holds(choice, event))
    }
}

fn weight_of(value: &Value) -> usize {
    BYTES_PER_VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight_of).sum(),
            Value::Object(members) => members.iter().map(|(key, value)| key.len() + weight_of(value)).sum(),
            _ => 0,
        }
}

fn holds((path, values): &(Path, Vec<Value>), event: &OpenEvent) -> bool {
    path.find(event).is_some_and(|actual| values.iter().any(|value| actual.is_same_as(value)))
}

/// The reason why a filter, or a part of one, can never be true.
pub(crate) struct Never(pub String);

impl From<Never> for Error {
    fn from(Never(why): Never) -> Self {
        Self::invalid(format!("it can never be true: {}", excerpt(&why))).code("never_true")
    }
}

/// What must hold for a part of a filter to be true.
#[derive(Default)]
pub(crate) struct Demands {
    choices: BTreeMap<Path, Vec<Value>>,
    /// These values follow from the filter's scope, which is checked without looking at `meta`.
    givens: BTreeMap<Path, Value>,
    name: Option<NamePattern>,
    exclusions: Vec<(Path, Value)>,
    /// More is required than `choices` says.
    partial: bool,
}

impl Demands {
    pub(crate) fn undecided() -> Self {
        Self { partial: true, ..Self::default() }
    }

    pub(super) fn one_of(path: Path, values: Vec<Value>) -> Self {
        if values.len() > MOST_CHOICES {
            return Self::undecided();
        }
        Self { choices: [(path, values)].into(), ..Self::default() }
    }

    pub(crate) fn other_than(path: Path, value: Value) -> Self {
        Self { exclusions: vec![(path, value)], ..Self::undecided() }
    }

    pub(crate) fn of_scope(
        name: &NamePattern,
        integration: Option<IntegrationId>,
        source_id: Option<&str>,
    ) -> Result<Self> {
        if name.is_for_host_events() && integration.is_some() {
            return Err(Never(format!("`{name}` is the host's own, and comes from no integration")).into());
        }
        let mut scope = match source_id {
            Some(id) => Self::one_of(Path::meta("source_id"), vec![id.into()]),
            None => Self::default(),
        };
        scope.name = Some(name.clone());
        scope.givens.extend(integration.map(|id| (Path::meta("integration_id"), id.to_string().into())));
        if !name.is_for_host_events() {
            scope.givens.insert(Path::meta("source_kind"), "integration".into());
            scope.givens.extend(name.family().map(|provider| (Path::meta("provider"), provider.into())));
        }
        Ok(scope)
    }

    pub(super) fn and(self, other: Self) -> Result<Self, Never> {
        self.and_all([other])
    }

    /// Checks the result once, however many demands are added.
    pub(super) fn and_all(self, others: impl IntoIterator<Item = Self>) -> Result<Self, Never> {
        let all = others.into_iter().try_fold(self, Self::merge)?;
        all.choices.iter().try_for_each(|(path, values)| all.check(path, values)).map(|()| all)
    }

    fn merge(mut self, other: Self) -> Result<Self, Never> {
        for (path, values) in other.choices {
            let Some(known) = self.choices.get(&path) else {
                self.choices.insert(path, values);
                continue;
            };
            let both: Vec<_> = known.iter().filter(|a| values.iter().any(|b| same(a, b))).cloned().collect();
            if both.is_empty() {
                return Err(Never(format!(
                    "`{path}` would have to be both {} and {}",
                    either(known),
                    either(&values)
                )));
            }
            self.choices.insert(path, both);
        }
        self.exclusions.extend(other.exclusions);
        self.partial |= other.partial;
        Ok(self)
    }

    /// Keeps what both sides demand, such as the path in `a == 1 || a == 2`.
    pub(super) fn or(self, mut other: Self) -> Self {
        let is_one_choice = |side: &Self| !side.partial && side.choices.len() == 1;
        let both_are_one_choice = is_one_choice(&self) && is_one_choice(&other);
        let mut choices = self.choices;
        choices.retain(|path, values| {
            other.choices.remove(path).map(|more| values.extend(more)).is_some()
                && values.len() <= MOST_CHOICES
        });
        Self { partial: !both_are_one_choice || choices.is_empty(), choices, ..Self::default() }
    }

    /// Looks for anything else that rules out all the values that a path may have.
    fn check(&self, path: &Path, values: &[Value]) -> Result<(), Never> {
        let never = |why: String| Err(Never(format!("`{path}` would have to be {}, {why}", either(values))));
        if let Some(given) = self.givens.get(path)
            && !values.iter().any(|value| same(value, given))
        {
            return never(format!("but it is {given}"));
        }
        if let Some(name) = &self.name
            && *path == Path::meta("event_type")
            && !values.iter().filter_map(Value::as_str).any(|value| name.takes(value))
        {
            return never(format!("but the event name is `{name}`"));
        }
        let is_excluded = |value| self.exclusions.iter().any(|(at, other)| at == path && same(value, other));
        if values.iter().all(is_excluded) {
            return never("and also not".into());
        }
        // Descendants sort straight after their ancestor.
        if let Some((next, _)) = self.choices.range(path..).nth(1)
            && next.below(path).is_some()
            && !values.iter().any(|value| value.is_object() || value.is_array())
        {
            return never(format!("which leaves no `{next}`"));
        }
        Ok(())
    }

    pub(crate) fn into_selector(self, name: NamePattern, integration: Option<IntegrationId>) -> Selector {
        Selector { name, integration, choices: self.choices.into_iter().collect(), exact: !self.partial }
    }
}

fn either(values: &[Value]) -> String {
    match values {
        [value] => value.to_string(),
        _ => format!("one of {}", list(values)),
    }
}

//! Finds the filters that may match an event, at a cost that does not grow with the number of other filters.
//!
//! Filters with the same name, integration and set of paths share a *shape*. Within it, each is
//! filed under a hash of the values that it wants at those paths. An event is hashed once a shape.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};

use itertools::Itertools;
use serde_json::Value;
use wakeline_base::ids::{AccountId, IntegrationId, PrincipalId};
use wakeline_base::json;

use super::{Path, Selector};
use crate::events::{Facts, OpenEvent};

/// Past this, a principal's new sets of paths go unindexed, since each costs every event a look-up.
const MAX_SHAPES_PER_PRINCIPAL_IN_SCOPE: usize = 64;
/// The same for a person together with all their agents.
const MAX_SHAPES_PER_PERSON_IN_SCOPE: usize = 256;
const MAX_PATHS_PER_SHAPE: usize = 16;
const HASHED_BYTES_OF_TEXT: usize = 1024;
/// A filter with alternatives, as from `in`, is filed under every combination of them.
const MAX_HASHES_PER_FILTER: usize = 256;
/// The hash of an event that lacks one of a shape's paths.
const DOUBT: u64 = u64::MAX;

#[derive(Default)]
pub(crate) struct Index {
    /// The shapes, keyed by the hash of a name pattern and an integration.
    scopes: HashMap<u64, Vec<Shape>>,
    hasher: RandomState,
}

/// Those whose allowances of shapes a filter counts against.
#[derive(Clone, Copy)]
pub(crate) struct Owner {
    pub(crate) principal: PrincipalId,
    pub(crate) person: Option<AccountId>,
}

impl Owner {
    /// For an index that the writer does not read, where only the principal's own allowance matters.
    pub(crate) const fn alone(principal: PrincipalId) -> Self {
        Self { principal, person: None }
    }
}

struct Shape {
    paths: Vec<Path>,
    opened_by: Owner,
    entries: BTreeSet<(u64, u128)>,
}

/// The position of a filter within its scope.
struct Filing {
    paths: Vec<Path>,
    hashes: Vec<u64>,
}

/// A value in a form that hashes alike whenever it compares equal.
#[derive(Hash)]
enum Scalar<'a> {
    Null,
    Bool(bool),
    Number(u64),
    Text(&'a [u8]),
}

impl Index {
    /// Returns whether the filter would be a candidate for every event in its scope, although it matches only
    /// some.
    pub(crate) fn cannot_index(&self, selector: &Selector, owner: Owner) -> bool {
        let takes_whole_scope = selector.is_exact() && selector.choices.is_empty();
        !takes_whole_scope && self.filing_with_room(selector, owner).paths.is_empty()
    }

    /// Adds a filter. With `wants_doubts`, it is also a candidate for an event that lacks a value at one of
    /// its paths.
    pub(crate) fn insert(&mut self, selector: &Selector, id: u128, owner: Owner, wants_doubts: bool) {
        let Filing { paths, hashes } = self.filing_with_room(selector, owner);
        let shapes = self.scopes.entry(self.scope_of(selector)).or_default();
        let place = shapes.iter().position(|shape| shape.paths == paths).unwrap_or_else(|| {
            shapes.push(Shape { paths, opened_by: owner, entries: BTreeSet::new() });
            shapes.len() - 1
        });
        shapes[place]
            .entries
            .extend(hashes.into_iter().chain(wants_doubts.then_some(DOUBT)).map(|hash| (hash, id)));
    }

    /// Selectors that share an id must be removed together, since they may share entries.
    pub(crate) fn remove(&mut self, selector: &Selector, id: u128) {
        let (scope, filings) = (self.scope_of(selector), [self.filing(selector), Filing::unindexed()]);
        let Some(shapes) = self.scopes.get_mut(&scope) else { return };
        shapes.retain_mut(|shape| {
            for hash in
                filings.iter().filter(|filing| filing.paths == shape.paths).flat_map(|filing| &filing.hashes)
            {
                shape.entries.remove(&(*hash, id));
            }
            shape.entries.remove(&(DOUBT, id));
            !shape.entries.is_empty()
        });
        if shapes.is_empty() {
            self.scopes.remove(&scope);
        }
    }

    /// Yields every filter from this id on that matches the event, and a few that do not, in the order of
    /// their ids.
    pub(crate) fn candidates(&self, event: &OpenEvent, from: u128) -> impl Iterator<Item = u128> {
        let filed = self.shapes_for(&event.facts).map(move |shape| {
            let hash = self.hash_event(&shape.paths, event).unwrap_or(DOUBT);
            shape.entries.range((hash, from)..=(hash, u128::MAX)).map(|&(_, id)| id)
        });
        filed.kmerge().dedup()
    }

    /// Returns how many shapes an event is looked up in, and whether any of them reads its payload.
    pub(crate) fn survey(&self, facts: &Facts) -> (usize, bool) {
        let add =
            |(count, reads), shape: &Shape| (count + 1, reads || shape.paths.iter().any(Path::is_in_payload));
        self.shapes_for(facts).fold((0, false), add)
    }

    /// Returns the paths in an event's payload that a look-up reads.
    pub(crate) fn payload_paths(&self, facts: &Facts) -> impl Iterator<Item = &Path> {
        self.shapes_for(facts).flat_map(|shape| &shape.paths).filter(|path| path.is_in_payload())
    }

    /// The name patterns and integrations that an event fits, and under which some filter is filed.
    pub(crate) fn scopes_in_use(
        &self,
        facts: &Facts,
    ) -> impl Iterator<Item = (String, Option<IntegrationId>)> {
        scopes_of(facts)
            .filter(|(name, integration)| self.scopes.contains_key(&self.scope(name, *integration)))
    }

    fn shapes_for(&self, facts: &Facts) -> impl Iterator<Item = &Shape> {
        let scopes = (!self.scopes.is_empty()).then(|| scopes_of(facts)).into_iter().flatten();
        scopes.filter_map(|(name, integration)| self.scopes.get(&self.scope(&name, integration))).flatten()
    }

    fn scope(&self, name: &str, integration: Option<IntegrationId>) -> u64 {
        self.hasher.hash_one((name, integration))
    }

    fn scope_of(&self, selector: &Selector) -> u64 {
        self.scope(&selector.name.key(), selector.integration)
    }

    fn filing(&self, selector: &Selector) -> Filing {
        let mut filing = Filing::unindexed();
        for (path, values) in &selector.choices {
            let scalars: Option<Vec<_>> = values.iter().map(Scalar::of_value).collect();
            if let Some(scalars) = scalars
                && filing.paths.len() < MAX_PATHS_PER_SHAPE
                && filing.hashes.len() * scalars.len() <= MAX_HASHES_PER_FILTER
            {
                let extend = |&hash| scalars.iter().map(move |scalar| self.hasher.hash_one((hash, scalar)));
                filing.hashes = filing.hashes.iter().flat_map(extend).collect();
                filing.paths.push(path.clone());
            }
        }
        filing
    }

    fn filing_with_room(&self, selector: &Selector, owner: Owner) -> Filing {
        let filing = self.filing(selector);
        let shapes = self.scopes.get(&self.scope_of(selector)).map_or(&[][..], Vec::as_slice);
        let openers = || shapes.iter().map(|shape| shape.opened_by);
        let is_persons = |other: &Owner| owner.person.is_some() && other.person == owner.person;
        let has_room = shapes.iter().any(|shape| shape.paths == filing.paths)
            || openers().filter(|other| other.principal == owner.principal).count()
                < MAX_SHAPES_PER_PRINCIPAL_IN_SCOPE
                && openers().filter(is_persons).count() < MAX_SHAPES_PER_PERSON_IN_SCOPE;
        if has_room { filing } else { Filing::unindexed() }
    }

    fn hash_event(&self, paths: &[Path], event: &OpenEvent) -> Option<u64> {
        paths.iter().try_fold(0_u64, |hash, path| {
            let shape = path.find(event)?.shape();
            Some(self.hasher.hash_one((hash, &Scalar::of_shape(&shape)?)))
        })
    }
}

/// Returns the most entries that a filter can have in an index.
pub(super) fn entries_for(selector: &Selector) -> usize {
    let combinations = selector.choices.iter().map(|(_, values)| values.len()).fold(1, usize::saturating_mul);
    combinations.min(MAX_HASHES_PER_FILTER)
}

/// Yields each name pattern and integration under which a filter that matches the event may be filed.
fn scopes_of(facts: &Facts) -> impl Iterator<Item = (String, Option<IntegrationId>)> + use<> {
    let integrations = facts.origin.integration().map(Some).into_iter().chain([None]);
    facts.name.pattern_keys().into_iter().cartesian_product(integrations)
}

impl Filing {
    fn unindexed() -> Self {
        Self { paths: Vec::new(), hashes: vec![0] }
    }
}

impl<'a> Scalar<'a> {
    fn of_value(value: &'a Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Null),
            Value::Bool(value) => Some(Self::Bool(*value)),
            Value::Number(number) => Self::of_number(number),
            Value::String(text) => Some(Self::of_text(text)),
            Value::Array(_) | Value::Object(_) => None,
        }
    }

    fn of_shape(shape: &'a json::Shape) -> Option<Self> {
        match shape {
            json::Shape::Null => Some(Self::Null),
            json::Shape::Bool(value) => Some(Self::Bool(*value)),
            json::Shape::Number(number) => Self::of_number(number),
            json::Shape::Text(text) => Some(Self::of_text(text)),
            json::Shape::Array | json::Shape::Object => None,
        }
    }

    fn of_text(text: &'a str) -> Self {
        Self::Text(&text.as_bytes()[..text.len().min(HASHED_BYTES_OF_TEXT)])
    }

    fn of_number(number: &serde_json::Number) -> Option<Self> {
        // Adding zero turns -0 into 0.
        number.as_f64().map(|number| Self::Number((number + 0.0).to_bits()))
    }
}

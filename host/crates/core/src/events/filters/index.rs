//! Finds the filters that may take an event, at a cost that does not grow with the others.
//!
//! Filters with the same name, integration and set of paths share a *shape*. Within it, each is
//! filed under a hash of the values that it wants at those paths. An event is hashed once a shape.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};

use serde_json::Value;
use wakeline_base::ids::{Id, IntegrationId, PrincipalId};
use wakeline_base::json;

use super::{Path, Selector};
use crate::events::OpenEvent;

/// Past this, a principal's new sets of paths go unindexed, since each costs every event a look-up.
const MAX_SHAPES_PER_PRINCIPAL_IN_SCOPE: usize = 64;
const MAX_PATHS_PER_SHAPE: usize = 16;
const HASHED_BYTES_OF_TEXT: usize = 1024;
/// A filter with alternatives, as from `in`, is filed under every combination of them.
const MAX_HASHES_PER_FILTER: usize = 256;

pub(crate) struct Index<T> {
    /// By the hash of a name pattern and an integration.
    scopes: HashMap<u64, Vec<Shape<T>>>,
    hasher: RandomState,
}

struct Shape<T> {
    paths: Vec<Path>,
    opened_by: PrincipalId,
    entries: BTreeSet<(u64, T)>,
}

/// Where a filter goes within its scope.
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

impl<T: Id> Index<T> {
    pub(crate) fn new() -> Self {
        Self { scopes: HashMap::new(), hasher: RandomState::new() }
    }

    /// Whether the filter would be looked at for events that nothing says it wants.
    pub(crate) fn cannot_index(&self, selector: &Selector, owner: PrincipalId) -> bool {
        let takes_whole_scope = selector.is_exact() && selector.choices.is_empty();
        !takes_whole_scope && self.filing_with_room(selector, owner).paths.is_empty()
    }

    pub(crate) fn insert(&mut self, selector: &Selector, id: T, owner: PrincipalId) {
        let Filing { paths, hashes } = self.filing_with_room(selector, owner);
        let shapes = self.scopes.entry(self.scope_of(selector)).or_default();
        let place = shapes.iter().position(|shape| shape.paths == paths).unwrap_or_else(|| {
            shapes.push(Shape { paths, opened_by: owner, entries: BTreeSet::new() });
            shapes.len() - 1
        });
        shapes[place].entries.extend(hashes.into_iter().map(|hash| (hash, id)));
    }

    /// Selectors that share an id must be removed together, since they may share entries.
    pub(crate) fn remove(&mut self, selector: &Selector, id: T) {
        let (scope, filings) = (self.scope_of(selector), [self.filing(selector), Filing::unindexed()]);
        let Some(shapes) = self.scopes.get_mut(&scope) else { return };
        shapes.retain_mut(|shape| {
            for hash in
                filings.iter().filter(|filing| filing.paths == shape.paths).flat_map(|filing| &filing.hashes)
            {
                shape.entries.remove(&(*hash, id));
            }
            !shape.entries.is_empty()
        });
        if shapes.is_empty() {
            self.scopes.remove(&scope);
        }
    }

    /// Every filter that takes the event, and few that do not, oldest first.
    pub(crate) fn candidates(&self, event: &OpenEvent) -> Vec<T> {
        self.find(event, false)
    }

    /// The candidates, and also every filter that wants a value where the event has none.
    pub(crate) fn candidates_or_doubts(&self, event: &OpenEvent) -> Vec<T> {
        self.find(event, true)
    }

    fn find(&self, event: &OpenEvent, with_doubts: bool) -> Vec<T> {
        let mut found = Vec::new();
        if self.scopes.is_empty() {
            return found;
        }
        for name in event.facts.name.pattern_keys() {
            for integration in event.facts.origin.integration().map(Some).into_iter().chain([None]) {
                for shape in self.scopes.get(&self.scope(&name, integration)).into_iter().flatten() {
                    if let Some(hash) = self.hash_event(&shape.paths, event) {
                        found.extend(shape.entries.range((hash, T::MIN)..=(hash, T::MAX)).map(|&(_, id)| id));
                    } else if with_doubts {
                        found.extend(shape.entries.iter().map(|&(_, id)| id));
                    }
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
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

    fn filing_with_room(&self, selector: &Selector, owner: PrincipalId) -> Filing {
        let filing = self.filing(selector);
        let shapes = self.scopes.get(&self.scope_of(selector)).map_or(&[][..], Vec::as_slice);
        let has_room = shapes.iter().any(|shape| shape.paths == filing.paths)
            || shapes.iter().filter(|shape| shape.opened_by == owner).count()
                < MAX_SHAPES_PER_PRINCIPAL_IN_SCOPE;
        if has_room { filing } else { Filing::unindexed() }
    }

    fn hash_event(&self, paths: &[Path], event: &OpenEvent) -> Option<u64> {
        paths.iter().try_fold(0_u64, |hash, path| {
            let shape = path.find(event)?.shape();
            Some(self.hasher.hash_one((hash, &Scalar::of_shape(&shape)?)))
        })
    }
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

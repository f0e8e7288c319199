//! Finds a part of the log through its indexes.

use std::iter::{
    Peekable, {self},
};
use std::ops::Bound;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::IntegrationId;
use wakeline_base::order::Order;
use wakeline_store::Rows;

use super::facets::{self, Cursors, Events, under};
use super::log::{self, EVENTS};
use super::{Event, Facts, HOST_FAMILIES, NamePattern};
use crate::access::Viewer;

/// One read merges the indexes of at most this many names, or origins.
const MERGED_FACETS: usize = 256;
/// Reading this many events is quicker than opening an index for each origin that a viewer may see.
const SHORT_STRETCH: u64 = 256;
/// A search passes over this many entries of an index before it jumps.
const ENTRIES_BEFORE_JUMP: usize = 16;

/// A part of the log that can be identified without looking at payloads.
#[derive(Clone, PartialEq)]
pub struct Selection {
    /// The pattern that an event's name must match.
    pub name: NamePattern,
    /// The only integration to include, if one is given.
    pub integration: Option<IntegrationId>,
    /// The only source to include, if one is given.
    pub source_id: Option<String>,
}

impl Selection {
    /// Selects the whole log.
    pub fn everything() -> Self {
        Self::named(NamePattern::everything())
    }

    /// Selects the events whose names match, from any integration and source.
    pub fn named(name: NamePattern) -> Self {
        Self { name, integration: None, source_id: None }
    }

    pub(crate) fn holds(&self, facts: &Facts) -> bool {
        self.name.takes(facts.name.as_str())
            && self.integration.is_none_or(|id| facts.origin.integration() == Some(id))
            && self.source_id.as_ref().is_none_or(|id| *id == facts.source_id)
    }

    /// Chooses the facet that is likely to hold the fewest events besides the selected ones.
    fn narrowest_facet(&self) -> Option<String> {
        let by_source = self.source_id.as_ref().map(|id| format!("source {id}"));
        let by_name = || self.name.is_exact().then(|| format!("name {}", self.name.key()));
        let by_integration = || self.integration.map(|id| format!("origin {id}"));
        let by_family =
            || self.name.family().filter(|_| self.name.is_for_host_events()).map(|f| format!("origin {f}"));
        by_source.or_else(by_name).or_else(by_integration).or_else(by_family)
    }

    /// Reads the selected events within `cursors`, along with others that the indexes cannot rule out.
    pub fn candidates<'a>(&self, rows: &'a dyn Rows, cursors: Cursors, order: Order) -> Events<'a> {
        match self.narrowest_facet() {
            Some(facet) => facets::read_one(facet, rows, cursors, order),
            None => Box::new(EVENTS.scan(rows, cursors, order).map(|row| Ok(row?.1))),
        }
    }

    /// Works like [`Self::candidates`]. It is slower to start, but quick to reach a rare name under a
    /// wildcard, or the few events that a viewer may see.
    pub(crate) fn candidates_for<'a>(
        &self,
        rows: &'a dyn Rows,
        viewer: Option<&Viewer>,
        cursors: Cursors,
        order: Order,
    ) -> Result<Events<'a>> {
        let key = self.name.key();
        let is_whole_family = key.matches('.').count() < 2;
        let is_narrow = self.source_id.is_some() || is_whole_family && self.narrowest_facet().is_some();
        let stem = key.strip_suffix('*').filter(|stem| !stem.is_empty() && !is_narrow);
        let names = stem
            .map(|stem| facets::starting_with(rows, &format!("name {stem}"), MERGED_FACETS))
            .transpose()?
            .flatten();
        let selected = names.or_else(|| Some(vec![self.narrowest_facet()?]));

        let (Bound::Included(start) | Bound::Excluded(start)) = cursors.0 else {
            return Ok(self.candidates(rows, cursors, order));
        };
        let viewer = viewer.filter(|viewer| !viewer.sees_every_origin());
        let is_long = viewer.is_some() && log::head(rows)?.events_since(start) > SHORT_STRETCH;
        let visible = viewer.filter(|_| is_long).map(|viewer| self.origins_for(viewer));

        let visible = visible.filter(|origins| origins.len() <= MERGED_FACETS);
        if selected.is_none() && visible.is_none() {
            return Ok(self.candidates(rows, cursors, order));
        }
        let unions = Vec::from_iter([selected, visible.clone()].into_iter().flatten());
        let selection = self.clone();
        let is_wanted = move |event: &Event| {
            let has_one_of = |origins: &Vec<String>| facets::of(event).any(|facet| origins.contains(&facet));
            selection.holds(&event.facts) && visible.as_ref().is_none_or(has_one_of)
        };
        Ok(facets::read((rows, cursors, order), |indexed| in_all(unions, rows, indexed, order), is_wanted))
    }

    /// Returns the facets of the only origins from which a viewer can see selected events.
    fn origins_for(&self, viewer: &Viewer) -> Vec<String> {
        let family = self.name.family();
        let families =
            HOST_FAMILIES.into_iter().filter(|it| family.as_deref().is_none_or(|family| family == *it));
        let integrations =
            viewer.visible_integrations().filter(|id| self.integration.is_none_or(|only| only == *id));
        let integrations =
            integrations.filter(|_| !self.name.is_for_host_events()).map(|id| format!("origin {id}"));
        families.map(|family| format!("origin {family}")).chain(integrations).collect()
    }
}

/// Reads one facet's part of the index, and can jump ahead in it.
struct FacetReader<'a> {
    facet: String,
    rows: &'a dyn Rows,
    cursors: Cursors,
    entries: Peekable<Box<dyn Iterator<Item = Result<Cursor>> + 'a>>,
}

impl<'a> FacetReader<'a> {
    fn new(facet: String, rows: &'a dyn Rows, cursors: Cursors, order: Order) -> Self {
        let entries: Box<dyn Iterator<Item = _>> = Box::new(under(facet.clone(), rows, cursors, order));
        Self { facet, rows, cursors, entries: entries.peekable() }
    }

    /// Advances to the first cursor at or after `from` in the reading order, and returns it.
    fn seek(&mut self, from: Cursor, order: Order) -> Result<Option<Cursor>> {
        let is_passed = |at: &Result<Cursor>| {
            at.as_ref().is_ok_and(|&at| if order == Order::Asc { at < from } else { at > from })
        };
        if iter::from_fn(|| self.entries.next_if(is_passed)).nth(ENTRIES_BEFORE_JUMP).is_some() {
            let ((start, end), from) = (self.cursors, Bound::Included(from));
            let rest = if order == Order::Asc { (from, end) } else { (start, from) };
            *self = Self::new(self.facet.clone(), self.rows, rest, order);
        }
        self.entries.peek().cloned().transpose()
    }
}

/// Finds the cursors that are in some facet of each union.
fn in_all(
    unions: Vec<Vec<String>>,
    rows: &dyn Rows,
    cursors: Cursors,
    order: Order,
) -> impl Iterator<Item = Result<Cursor>> {
    let open = |facets: Vec<String>| {
        Vec::from_iter(facets.into_iter().map(|it| FacetReader::new(it, rows, cursors, order)))
    };
    let mut unions = Vec::from_iter(unions.into_iter().map(open));
    let mut from = if order == Order::Asc { Cursor::MIN } else { Cursor::MAX };
    iter::from_fn(move || {
        let found = first_in_all(&mut unions, from, order).transpose()?;
        Some(found.inspect(|at| from = if order == Order::Asc { at.next() } else { at.previous() }))
    })
}

/// Finds the first cursor from this one on that is in some facet of each union.
fn first_in_all(unions: &mut [Vec<FacetReader>], mut from: Cursor, order: Order) -> Result<Option<Cursor>> {
    loop {
        let tried = from;
        for union in &mut *unions {
            let firsts = union.iter_mut().filter_map(|reader| reader.seek(from, order).transpose());
            let nearest =
                itertools::process_results(
                    firsts,
                    |it| if order == Order::Asc { it.min() } else { it.max() },
                )?;
            let Some(nearest) = nearest else { return Ok(None) };
            from = nearest;
        }
        if from == tried {
            return Ok(Some(from));
        }
    }
}

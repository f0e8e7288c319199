//! Cursor pagination, in the one shape that every list of the API has.

use std::fmt::{self, Display};
use std::ops::{Bound, RangeBounds};
use std::str::FromStr;
use std::sync::Arc;

use imbl::OrdMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::Id;
use wakeline_base::key::Key;
use wakeline_base::limits;
use wakeline_base::order::Order;

use crate::{Rows, Table};

/// A request for one page of a list whose cursors are of type `C`.
#[derive(Clone, Copy)]
pub struct Paging<C> {
    /// The cursor of the last item on the previous page, or `None` for the first page.
    pub cursor: Option<C>,
    /// The most items that the page may have.
    pub limit: usize,
    /// The direction in which the list is read.
    pub order: Order,
}

/// One page of a list.
#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    /// The items, in the order that was asked for.
    pub items: Vec<T>,
    /// Whether another page follows this one.
    pub has_more: bool,
    /// The `cursor` of the next page, if there is one.
    pub next_cursor: Option<String>,
}

impl<C: Copy + Display> Paging<C> {
    /// The part of `first..=last` that comes after the cursor in this order.
    pub fn remaining(&self, first: C, last: C) -> (Bound<C>, Bound<C>) {
        match (self.cursor, self.order) {
            (None, _) => (Bound::Included(first), Bound::Included(last)),
            (Some(cursor), Order::Asc) => (Bound::Excluded(cursor), Bound::Included(last)),
            (Some(cursor), Order::Desc) => (Bound::Included(first), Bound::Excluded(cursor)),
        }
    }

    /// Fills a page from the items that come after the cursor, each paired with its own cursor.
    pub fn take<T>(&self, remaining: impl Iterator<Item = Result<(C, T)>>) -> Result<Page<T>> {
        self.take_sized(remaining, |_| 0)
    }

    /// Like [`Self::take`], but skips the items that `is_wanted` rejects.
    pub fn take_wanted<T>(
        &self,
        remaining: impl Iterator<Item = Result<(C, T)>>,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Page<T>> {
        self.take(wanted(remaining, is_wanted))
    }

    /// Like [`Self::take`], but the page also ends with the item that brings it to [`limits::PAGE_BYTES`].
    pub fn take_sized<T>(
        &self,
        remaining: impl Iterator<Item = Result<(C, T)>>,
        bytes_of: impl Fn(&T) -> usize,
    ) -> Result<Page<T>> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        let mut full_at = None;
        for entry in remaining {
            let (cursor, item) = entry?;
            if full_at.is_some() {
                return Ok(Page { items, has_more: true, next_cursor: full_at });
            }
            bytes += bytes_of(&item);
            if bytes >= limits::PAGE_BYTES || items.len() + 1 >= self.limit {
                full_at = Some(cursor.to_string());
            }
            items.push(item);
        }
        Ok(Page { items, has_more: false, next_cursor: None })
    }
}

impl<I: Id> Paging<I> {
    /// Asks for the whole list as one page.
    pub fn all(order: Order) -> Self {
        Self { cursor: None, limit: usize::MAX, order }
    }

    /// The range of ids that come after the cursor.
    pub fn ids(&self) -> (Bound<I>, Bound<I>) {
        self.remaining(I::MIN, I::MAX)
    }

    /// Fills a page from the records in memory that `is_wanted` accepts.
    pub fn of<'a, T>(
        &self,
        records: &'a OrdMap<I, Arc<T>>,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Page<&'a T>> {
        let records = records.range(self.ids()).filter(|(_, record)| is_wanted(record));
        let records = records.map(|(id, record)| Ok((*id, &**record)));
        self.take(self.order.arrange(records))
    }

    /// The range of keys after the cursor, in a table that is keyed by a parent and then by id.
    pub fn ids_under<P: Copy>(&self, parent: P) -> impl RangeBounds<(P, I)> + use<P, I> {
        let (start, end) = self.ids();
        (start.map(|id| (parent, id)), end.map(|id| (parent, id)))
    }

    /// Scans the ids after the cursor that an index has under one parent.
    pub fn under<'a, P: Copy + Key, V: Serialize + DeserializeOwned>(
        &self,
        index: &Table<(P, I), V>,
        rows: &'a dyn Rows,
        parent: P,
    ) -> impl Iterator<Item = Result<I>> + use<'a, P, I, V> {
        index.scan(rows, self.ids_under(parent), self.order).map(|row| row.map(|((_, id), _)| id))
    }

    /// Like [`Self::under`], but merges the ids of several parents.
    pub fn across<'a, P: Copy + Key, V: Serialize + DeserializeOwned>(
        &self,
        index: &Table<(P, I), V>,
        rows: &'a dyn Rows,
        parents: Vec<P>,
    ) -> impl Iterator<Item = Result<I>> + use<'a, P, I, V> {
        self.order.merge(parents.into_iter().map(|parent| self.under(index, rows, parent)).collect())
    }
}

/// Reads all the ids that an index has under one parent, in ascending order.
pub fn all_under<P: Copy + Key, I: Id>(
    index: &Table<(P, I), ()>,
    rows: &dyn Rows,
    parent: P,
) -> Result<Vec<I>> {
    Paging::all(Order::Asc).under(index, rows, parent).collect()
}

/// Whether an index has any id under this parent. It reads at most one row.
pub fn any_under<P: Copy + Key, I: Id>(
    index: &Table<(P, I), ()>,
    rows: &dyn Rows,
    parent: P,
) -> Result<bool> {
    Ok(index.first(rows, (parent, I::MIN)..=(parent, I::MAX), Order::Asc)?.is_some())
}

/// Keeps the rows that `is_wanted` accepts, and every error.
pub fn wanted<K, T>(
    rows: impl Iterator<Item = Result<(K, T)>>,
    is_wanted: impl Fn(&T) -> bool,
) -> impl Iterator<Item = Result<(K, T)>> {
    rows.filter(move |row| row.as_ref().map_or(true, |(_, item)| is_wanted(item)))
}

/// The cursor of a list whose items have no ids, which is an index in that list.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Position(pub usize);

impl Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pos_{}", self.0)
    }
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let position = typed.strip_prefix("pos_").and_then(|digits| digits.parse().ok());
        position.map(Self).ok_or_else(|| Error::invalid("it is not a `next_cursor` of this list"))
    }
}

impl Paging<Position> {
    /// Fills a page from a whole list, which is given in ascending order.
    pub fn of_all<T>(&self, items: impl Iterator<Item = T>) -> Result<Page<T>> {
        let remaining = self.remaining(Position(0), Position(usize::MAX));
        let mut items: Vec<_> =
            (0..).map(Position).zip(items).filter(|(at, _)| remaining.contains(at)).collect();
        if self.order == Order::Desc {
            items.reverse();
        }
        self.take(items.into_iter().map(Ok))
    }
}

impl<T> Page<T> {
    /// Like [`Self::map`], but stops at the first item that cannot be converted.
    pub fn try_map<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
        let Self { items, has_more, next_cursor } = self;
        Ok(Page { items: items.into_iter().map(convert).collect::<Result<_>>()?, has_more, next_cursor })
    }

    /// Converts each item, and keeps the page's cursor.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            has_more: self.has_more,
            next_cursor: self.next_cursor,
        }
    }
}

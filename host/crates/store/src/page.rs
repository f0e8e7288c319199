//! One shape for every list.

use std::fmt::{
    Display, {self},
};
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

/// Which page of a list is wanted.
#[derive(Clone, Copy)]
pub struct Paging<C> {
    /// The last item of the page before.
    pub cursor: Option<C>,
    pub limit: usize,
    pub order: Order,
}

#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_more: bool,
    /// The `cursor` of the next page, if there is one.
    pub next_cursor: Option<String>,
}

impl<C: Copy + Display> Paging<C> {
    /// What is left of `first..=last` after the cursor.
    pub fn remaining(&self, first: C, last: C) -> (Bound<C>, Bound<C>) {
        match (self.cursor, self.order) {
            (None, _) => (Bound::Included(first), Bound::Included(last)),
            (Some(cursor), Order::Asc) => (Bound::Excluded(cursor), Bound::Included(last)),
            (Some(cursor), Order::Desc) => (Bound::Included(first), Bound::Excluded(cursor)),
        }
    }

    /// Fills a page from what remains.
    pub fn take<T>(&self, remaining: impl Iterator<Item = Result<(C, T)>>) -> Result<Page<T>> {
        self.take_sized(remaining, |_| 0)
    }

    pub fn take_wanted<T>(
        &self,
        remaining: impl Iterator<Item = Result<(C, T)>>,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Page<T>> {
        self.take(wanted(remaining, is_wanted))
    }

    /// Like [`Self::take`], but the page also ends with the item that takes it past a size.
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
    pub fn all(order: Order) -> Self {
        Self { cursor: None, limit: usize::MAX, order }
    }

    pub fn ids(&self) -> (Bound<I>, Bound<I>) {
        self.remaining(I::MIN, I::MAX)
    }

    /// A page of the records in memory that are wanted.
    pub fn of<'a, T>(
        &self,
        records: &'a OrdMap<I, Arc<T>>,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Page<&'a T>> {
        let records = records.range(self.ids()).filter(|(_, record)| is_wanted(record));
        let records = records.map(|(id, record)| Ok((*id, &**record)));
        self.take(self.order.arrange(records))
    }

    /// The remaining keys of a table that is keyed by some parent and then by id.
    pub fn ids_under<P: Copy>(&self, parent: P) -> impl RangeBounds<(P, I)> + use<P, I> {
        let (start, end) = self.ids();
        (start.map(|id| (parent, id)), end.map(|id| (parent, id)))
    }

    /// The remaining ids that an index has under some parent.
    pub fn under<'a, P: Copy + Key, V: Serialize + DeserializeOwned>(
        &self,
        index: &Table<(P, I), V>,
        rows: &'a dyn Rows,
        parent: P,
    ) -> impl Iterator<Item = Result<I>> + use<'a, P, I, V> {
        index.scan(rows, self.ids_under(parent), self.order).map(|row| row.map(|((_, id), _)| id))
    }

    /// The same, under any of several parents.
    pub fn across<'a, P: Copy + Key, V: Serialize + DeserializeOwned>(
        &self,
        index: &Table<(P, I), V>,
        rows: &'a dyn Rows,
        parents: Vec<P>,
    ) -> impl Iterator<Item = Result<I>> + use<'a, P, I, V> {
        self.order.merge(parents.into_iter().map(|parent| self.under(index, rows, parent)).collect())
    }
}

/// All the ids that an index has under some parent.
pub fn all_under<P: Copy + Key, I: Id>(
    index: &Table<(P, I), ()>,
    rows: &dyn Rows,
    parent: P,
) -> Result<Vec<I>> {
    Paging::all(Order::Asc).under(index, rows, parent).collect()
}

pub fn any_under<P: Copy + Key, I: Id>(
    index: &Table<(P, I), ()>,
    rows: &dyn Rows,
    parent: P,
) -> Result<bool> {
    Ok(index.first(rows, (parent, I::MIN)..=(parent, I::MAX), Order::Asc)?.is_some())
}

/// Leaves out the rows that are not wanted, but no error.
pub fn wanted<K, T>(
    rows: impl Iterator<Item = Result<(K, T)>>,
    is_wanted: impl Fn(&T) -> bool,
) -> impl Iterator<Item = Result<(K, T)>> {
    rows.filter(move |row| row.as_ref().map_or(true, |(_, item)| is_wanted(item)))
}

/// The cursor of a short list whose items have no ids.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Position(usize);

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
    pub fn try_map<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
        let Self { items, has_more, next_cursor } = self;
        Ok(Page { items: items.into_iter().map(convert).collect::<Result<_>>()?, has_more, next_cursor })
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            has_more: self.has_more,
            next_cursor: self.next_cursor,
        }
    }
}

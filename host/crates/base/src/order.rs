//! The direction in which keys are read.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;

/// The order of a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
pub enum Order {
    /// Oldest first.
    #[default]
    Asc,
    /// Newest first.
    Desc,
}

impl Order {
    /// Takes items that are in ascending order, and yields them in this order.
    pub fn arrange<I: DoubleEndedIterator>(self, mut items: I) -> impl Iterator<Item = I::Item> {
        std::iter::from_fn(move || if self == Self::Asc { items.next() } else { items.next_back() })
    }

    /// Merges lists that are each already in this order. An error is yielded as soon as it is met.
    pub fn merge<K: Ord, I: Iterator<Item = Result<K>>>(
        self,
        lists: Vec<I>,
    ) -> impl Iterator<Item = Result<K>> {
        itertools::kmerge_by(lists, move |a: &Result<K>, b: &Result<K>| match (a, b) {
            (Ok(a), Ok(b)) if self == Self::Asc => a < b,
            (Ok(a), Ok(b)) => a > b,
            (a, _) => a.is_err(),
        })
    }
}

crate::text::any_case!(Order);

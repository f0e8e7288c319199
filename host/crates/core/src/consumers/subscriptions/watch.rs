//! Finds the subscriptions that may need attention, so that a commit does not cost a read for each.

use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, SubscriptionId};
use wakeline_base::order::Order;
use wakeline_store::page;

use super::{PROGRESS, Subscription};
use crate::access::Directory;
use crate::consumers::dispatch;
use crate::engine::Snapshot;
use crate::events::filters::{Index, Owner};
use crate::events::log::{self};
use crate::retention;

/// Tracks the subscriptions from one commit to the next. It starts empty, so its first look finds all of them
/// due.
#[derive(Default)]
pub struct Watch {
    directory: Arc<Directory>,
    index: Index,
    seen: Option<Cursor>,
    /// The cursor up to which retention wanted to remove events at the last look.
    overdue: Cursor,
}

impl Watch {
    /// Returns the subscriptions that have changed, have lost access, may have a new event, or hold up retention.
    pub fn look(&mut self, at: &Snapshot) -> Result<Vec<SubscriptionId>> {
        let mut due =
            if Arc::ptr_eq(&self.directory, &at.directory) { Vec::new() } else { self.follow_directory(at) };
        let head = log::head(&*at.rows)?;
        let unseen = [self.seen.replace(head).unwrap_or(head), head];
        dispatch::find_candidates(&self.index, &*at.rows, unseen, |id, _| {
            due.push(SubscriptionId::from_bits(id))
        })?;
        let overdue = retention::overdue_until(&*at.rows)?;
        if std::mem::replace(&mut self.overdue, overdue) < overdue {
            for row in page::wanted(PROGRESS.scan(&*at.rows, .., Order::Asc), |it| it.cursor < overdue) {
                due.push(row?.0);
            }
        }
        Ok(due)
    }

    fn follow_directory(&mut self, at: &Snapshot) -> Vec<SubscriptionId> {
        let old = std::mem::replace(&mut self.directory, at.directory.clone());
        let is_in = |directory: &Directory, it: &Arc<Subscription>| {
            directory.subscriptions.get(&it.id).is_some_and(|same| Arc::ptr_eq(same, it))
        };
        for gone in old.subscriptions.values().filter(|it| !is_in(&at.directory, it)) {
            self.index.remove(&gone.feed.filter.selector, gone.id.bits());
        }
        for new in at.directory.subscriptions.values().filter(|it| !is_in(&old, it)) {
            self.index.insert(&new.feed.filter.selector, new.id.bits(), Owner::alone(new.principal), false);
        }
        let due = at.directory.subscriptions.values().filter(|it| !is_in(&old, it) || it.viewer(at).is_err());
        due.map(|subscription| subscription.id).collect()
    }
}

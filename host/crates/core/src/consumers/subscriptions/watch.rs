//! Which subscriptions are worth a look, so that a commit does not cost a read for each.

use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::SubscriptionId;
use wakeline_base::order::Order;
use wakeline_store::page;

use super::{PROGRESS, Subscription};
use crate::access::Directory;
use crate::engine::Snapshot;
use crate::events::OpenEvent;
use crate::events::filters::Index;
use crate::events::log::{
    Selection, {self},
};
use crate::retention;

/// Knows nothing at first, and so finds all of them due.
pub struct Watch {
    directory: Arc<Directory>,
    index: Index<SubscriptionId>,
    seen: Option<Cursor>,
    /// How far retention wanted to go at the last look.
    overdue: Cursor,
}

impl Watch {
    pub fn new() -> Self {
        Self { directory: Arc::default(), index: Index::new(), seen: None, overdue: Cursor::MIN }
    }

    /// Those that have changed, have lost their right, may have an event since the last look, or hold up retention.
    pub fn look(&mut self, at: &Snapshot) -> Result<Vec<SubscriptionId>> {
        let mut due =
            if Arc::ptr_eq(&self.directory, &at.directory) { Vec::new() } else { self.follow_directory(at) };
        let head = log::head(&*at.rows)?;
        let unseen = (Excluded(self.seen.replace(head).unwrap_or(head)), Included(head));
        for event in Selection::everything().candidates(&*at.rows, unseen, Order::Asc) {
            due.extend(self.index.candidates(&OpenEvent::unpack(event?)?));
        }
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
            self.index.remove(&gone.feed.filter.selector, gone.id);
        }
        for new in at.directory.subscriptions.values().filter(|it| !is_in(&old, it)) {
            self.index.insert(&new.feed.filter.selector, new.id, new.principal);
        }
        let due = at.directory.subscriptions.values().filter(|it| !is_in(&old, it) || it.viewer(at).is_err());
        due.map(|subscription| subscription.id).collect()
    }
}

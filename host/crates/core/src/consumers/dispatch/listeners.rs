//! Wakes a reader of the log when an event may be for it, so that a commit costs the others nothing.

use std::collections::HashMap;
use std::ops::Bound::{Excluded, Included};
use std::time::Duration;

use tokio::sync::{Mutex, mpsc, oneshot};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::PrincipalId;
use wakeline_base::order::Order;
use wakeline_store::Rows;

use crate::engine::{Engine, Snapshot};
use crate::events::filters::{Index, Owner, Selector};
use crate::events::{OpenEvent, Selection, log};

/// A reader looks again this often in any case, and so finds out if it has lost its access.
const LONGEST_REST: Duration = Duration::from_secs(5);

struct Listener {
    selector: Selector,
    owner: PrincipalId,
    after: Cursor,
    wake: oneshot::Sender<()>,
}

/// The way to this node's one task that reads each new event on all of their behalf.
pub(crate) struct Listeners {
    arriving: mpsc::UnboundedSender<Listener>,
    arrivals: Mutex<mpsc::UnboundedReceiver<Listener>>,
}

#[derive(Default)]
struct Waiting {
    index: Index,
    by_number: HashMap<u128, Listener>,
    numbered: u128,
    /// None of them has a candidate up to here.
    clear_to: Option<Cursor>,
}

impl Default for Listeners {
    fn default() -> Self {
        let (arriving, arrivals) = mpsc::unbounded_channel();
        Self { arriving, arrivals: arrivals.into() }
    }
}

impl Engine {
    /// Returns when it is worth reading the log again from a cursor: an event after that may fit the selector,
    /// or a few seconds have passed.
    pub async fn until_event(&self, selector: Selector, owner: PrincipalId, after: Cursor) {
        let (wake, woken) = oneshot::channel();
        _ = self.services().listeners.arriving.send(Listener { selector, owner, after, wake });
        _ = tokio::time::timeout(LONGEST_REST, woken).await;
    }
}

impl Listeners {
    /// Goes on until it is dropped.
    pub(crate) async fn serve(&self, engine: &Engine) {
        let (mut arrivals, mut commits) = (self.arrivals.lock().await, engine.notices().commits());
        let (mut waiting, mut arrived) = (Waiting::default(), Vec::new());
        let mut sweeps = tokio::time::interval(LONGEST_REST);
        sweeps.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let has_any = !waiting.by_number.is_empty();
            tokio::select! {
                _ = arrivals.recv_many(&mut arrived, usize::MAX) => arrived.drain(..).for_each(|it| waiting.add(it)),
                _ = commits.changed(), if has_any => {}
                _ = sweeps.tick(), if has_any => waiting.forget_those_gone(),
            }
            commits.mark_unchanged();
            // A failure drops them all, which wakes each to find out for itself.
            let looked = engine.read_once(move |at| waiting.wake_candidates(at).map(|()| waiting));
            waiting = looked.await.unwrap_or_default();
        }
    }
}

impl Waiting {
    fn add(&mut self, listener: Listener) {
        let others = self.clear_to.filter(|_| !self.by_number.is_empty());
        self.clear_to = Some(others.unwrap_or(Cursor::MAX).min(listener.after));
        self.numbered += 1;
        self.index.insert(&listener.selector, self.numbered, Owner::alone(listener.owner), false);
        self.by_number.insert(self.numbered, listener);
    }

    fn forget_those_gone(&mut self) {
        let gone = self.by_number.extract_if(|_, listener| listener.wake.is_closed());
        gone.for_each(|(number, listener)| self.index.remove(&listener.selector, number));
    }

    fn wake_candidates(&mut self, at: &Snapshot) -> Result<()> {
        let head = log::head(&*at.rows)?;
        let (after, mut woken) = (self.clear_to.replace(head).unwrap_or(head), Vec::new());
        find_candidates(&self.index, &*at.rows, [after, head], |number, cursor| {
            if self.by_number.get(&number).is_some_and(|listener| listener.after < cursor) {
                woken.extend(self.by_number.remove_entry(&number));
            }
        })?;
        for (number, listener) in woken {
            self.index.remove(&listener.selector, number);
            _ = listener.wake.send(());
        }
        Ok(())
    }
}

/// Gives each candidate of each event after one cursor and up to another. It unpacks a payload only if some
/// filter on that name looks into it.
pub(crate) fn find_candidates(
    index: &Index,
    rows: &dyn Rows,
    [after, until]: [Cursor; 2],
    mut found: impl FnMut(u128, Cursor),
) -> Result<()> {
    for event in Selection::everything().candidates(rows, (Excluded(after), Included(until)), Order::Asc) {
        let event = event?;
        let event = match index.survey(&event.facts) {
            (0, _) => continue,
            (_, true) => OpenEvent::unpack(rows, event)?,
            (_, false) => OpenEvent::without_payload(event).into(),
        };
        index.candidates(&event, 0).for_each(|id| found(id, event.id.cursor()));
    }
    Ok(())
}

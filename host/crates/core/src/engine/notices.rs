//! Notices, with which the engine tells listeners to read the store again. A notice carries no data.

use std::collections::HashMap;
use std::mem;

use parking_lot::Mutex;
use tokio::sync::watch;
use wakeline_base::ids::Id;
use wakeline_base::time::Time;

use super::Topic;
use super::change_record::ChangeRecord;

/// Lets tasks wait for commits, either for all of them or for those about one thing.
#[derive(Default)]
pub struct Notices {
    committed: watch::Sender<()>,
    /// No timer is due before this.
    pub(super) next_due: watch::Sender<Option<Time>>,
    by_id: Mutex<HashMap<u128, watch::Sender<()>>>,
}

/// Listens for the next notice about one thing: that a wait has ended, or that an agent has work.
pub struct Listener<'a> {
    notices: &'a Notices,
    id: u128,
    notice: Option<watch::Receiver<()>>,
}

impl Notices {
    /// Returns a receiver that is marked as changed after each commit.
    pub fn commits(&self) -> watch::Receiver<()> {
        self.committed.subscribe()
    }

    /// Listens for a notice about one record. Call this before reading the record, so that no change in
    /// between is missed.
    pub fn listen(&self, id: impl Id) -> Listener<'_> {
        self.listen_to_bits(id.bits())
    }

    /// Listens for a notice on a topic that has no id of its own.
    pub fn listen_on(&self, topic: Topic) -> Listener<'_> {
        self.listen_to_bits(topic as u128)
    }

    fn listen_to_bits(&self, id: u128) -> Listener<'_> {
        Listener { notices: self, id, notice: Some(self.by_id.lock().entry(id).or_default().subscribe()) }
    }

    pub(super) fn announce(&self, changes: &ChangeRecord) {
        let mut listened = self.by_id.lock();
        // Dropping the sender is the notice.
        changes.noticed.iter().for_each(|id| drop(listened.remove(id)));
        self.announce_commit(changes.next_due);
    }

    /// Wakes every listener, for when it is not known what has changed.
    pub(super) fn announce_everything(&self, next_due: Option<Time>) {
        self.by_id.lock().clear();
        self.announce_commit(next_due);
    }

    fn announce_commit(&self, next_due: Option<Time>) {
        self.committed.send_replace(());
        self.next_due.send_if_modified(|due| mem::replace(due, next_due) != next_due);
    }
}

impl Listener<'_> {
    /// Completes once the notice has come, or at once if it already has.
    pub async fn noticed(&mut self) {
        if let Some(notice) = &mut self.notice {
            _ = notice.changed().await;
        }
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        self.notice = None;
        let mut listened = self.notices.by_id.lock();
        if listened.get(&self.id).is_some_and(watch::Sender::is_closed) {
            listened.remove(&self.id);
        }
    }
}

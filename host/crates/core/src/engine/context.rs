use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::ids::{Id, IdSource};
use wakeline_base::time::Time;
use wakeline_store::Transaction;

use super::Topic;
use crate::access::Directory;
use crate::consumers::routines::{
    Triggers, {self},
};
use crate::consumers::waits::{
    Parked, {self},
};
use crate::work::runs::Queue;

/// All that a command may read and change. It sees the commands before it, committed or not.
pub struct Context<'a> {
    pub now: Time,
    pub rows: &'a mut Transaction,
    pub directory: Arc<Directory>,
    /// The end of the event log.
    pub head: Cursor,
    pub(crate) queue: Queue,
    /// These two are as they were before this command, whose moves take effect once it has succeeded.
    pub parked: &'a Parked,
    pub(crate) triggers: &'a Triggers,
    pub(super) ids: &'a mut IdSource,
    pub(super) effects: Vec<Effect>,
}

/// What a command does outside the store.
pub(crate) enum Effect {
    Wait(waits::Move),
    Routine(routines::Move),
    TimerSet(Time),
    Notice(u128),
}

impl Effect {
    /// Wakes whoever listens for this id.
    pub(crate) fn notice(id: impl Id) -> Self {
        Self::Notice(id.bits())
    }

    pub(crate) fn notice_on(topic: Topic) -> Self {
        Self::Notice(topic as u128)
    }
}

impl Context<'_> {
    pub(crate) fn new_id<I: Id>(&mut self) -> I {
        self.ids.next(self.now)
    }

    pub(crate) fn cause(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(crate) fn cause_all(&mut self, effects: impl IntoIterator<Item = Effect>) {
        self.effects.extend(effects);
    }
}

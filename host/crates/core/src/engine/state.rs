//! What the engine keeps in memory, all of it derived from the store.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::IdSource;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::change_record::{ChangeRecord, CommitId};
use super::timers;
use crate::access::Directory;
use crate::consumers::routines::{
    Triggers, {self},
};
use crate::consumers::waits::{
    Parked, {self},
};
use crate::events::log;
use crate::work::runs::{Queue, QueueChanges};

/// No id is above this, and its moment is the last commit's. Ids give the order of runs and messages, so they
/// must not go back if the clock has.
pub(crate) const LAST_ID: Table<(), u128> = Table::new("last_id");

pub(super) struct State {
    /// The commit that the rest is as of.
    pub mark: CommitId,
    pub directory: Arc<Directory>,
    pub head: Cursor,
    pub(crate) queue: Queue,
    pub parked: Parked,
    pub(crate) triggers: Triggers,
    pub(crate) next_due: Option<Time>,
    /// What this node has written that retention has yet to be told of.
    pub(crate) unnoted_bytes: u64,
    /// What this node's clock said at its last batch, if the node has ever tried to begin an era.
    pub(crate) clock_since_setback: Option<Time>,
}

/// What one commit changed in it, besides the directory.
#[derive(Serialize, Deserialize)]
pub(crate) struct Moves {
    pub(crate) last_id: u128,
    pub head: Cursor,
    pub(crate) queue: QueueChanges,
    pub waits: Vec<waits::Move>,
    pub routines: Vec<routines::Move>,
}

impl State {
    pub(super) fn load(rows: &dyn Rows, ids: &mut IdSource) -> Result<Self> {
        ids.resume_after(LAST_ID.get(rows, &())?.unwrap_or_default());
        Ok(Self {
            mark: CommitId::latest(rows)?,
            directory: Arc::new(Directory::load(rows)?),
            head: log::head(rows)?,
            queue: Queue::load(rows)?,
            parked: Parked::load(rows)?,
            triggers: Triggers::load(rows)?,
            next_due: timers::next_due(rows)?,
            unnoted_bytes: 0,
            clock_since_setback: None,
        })
    }

    /// Takes in another node's commit, or fails and is as it was.
    pub(super) fn follow(&mut self, changes: &ChangeRecord, ids: &mut IdSource) -> Result<()> {
        let Moves { last_id, head, queue, waits, routines } = wakeline_store::decode(&changes.moves)?;
        self.directory = self.directory.after(&changes.directory)?;
        (self.mark, self.head, self.next_due) = (changes.mark, head, changes.next_due);
        ids.stay_after(last_id);
        self.queue.follow(queue);
        waits.iter().for_each(|step| self.parked.follow(step));
        routines.iter().for_each(|step| self.triggers.follow(step));
        Ok(())
    }
}

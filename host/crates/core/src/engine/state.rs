//! What the engine keeps in memory, all of it derived from the store.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::IdSource;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::news::{Mark, News};
use super::timers;
use crate::access::Directory;
use crate::consumers::routines::{self, Triggers};
use crate::consumers::waits::{self, Parked};
use crate::events::log;
use crate::work::runs::{Queue, QueueChanges};

/// No id is above this, and its moment is the last commit's. Ids give the order of runs and messages, so they
/// must not go back if the clock has.
pub const LAST_ID: Table<(), u128> = Table::new("last_id");

pub struct State {
    /// The commit that the rest is as of.
    pub mark: Mark,
    pub directory: Arc<Directory>,
    pub head: Cursor,
    pub queue: Queue,
    pub parked: Parked,
    pub triggers: Triggers,
    pub next_due: Option<Time>,
    /// What this node has written that retention has yet to be told of.
    pub unnoted_bytes: u64,
    /// What this node's clock said at its last batch, if the node has ever tried to begin an era.
    pub clock_since_setback: Option<Time>,
}

/// What one commit changed in it, besides the directory.
#[derive(Serialize, Deserialize)]
pub struct Moves {
    pub last_id: u128,
    pub head: Cursor,
    pub queue: QueueChanges,
    pub waits: Vec<waits::Move>,
    pub routines: Vec<routines::Move>,
}

impl State {
    pub fn load(rows: &dyn Rows, ids: &mut IdSource) -> Result<Self> {
        ids.resume_after(LAST_ID.get(rows, &())?.unwrap_or_default());
        Ok(Self {
            mark: Mark::latest(rows)?,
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
    pub fn follow(&mut self, news: &News, ids: &mut IdSource) -> Result<()> {
        let Moves { last_id, head, queue, waits, routines } = wakeline_store::decode(&news.moves)?;
        self.directory = self.directory.after(&news.directory)?;
        (self.mark, self.head, self.next_due) = (news.mark, head, news.next_due);
        ids.stay_after(last_id);
        self.queue.follow(queue);
        waits.iter().for_each(|step| self.parked.follow(step));
        routines.iter().for_each(|step| self.triggers.follow(step));
        Ok(())
    }
}

//! The state that the writer keeps in memory, all of which is derived from the store.

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::IdSource;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::change_record::{ChangeRecord, CommitId};
use super::timers;
use crate::wiring::{Memory, MemoryChanges};

/// No id is above this, and its moment is the last commit's. Ids give the order of runs and messages, so they
/// must not go back if the clock has.
pub(super) const LAST_ID: Table<(), u128> = Table::new("last_id");

pub(super) struct State {
    /// The last commit that this state reflects.
    pub(super) commit_id: CommitId,
    pub(super) memory: Memory,
    /// No timer is due before this.
    pub(super) next_due: Option<Time>,
    /// What this node's clock said at its last batch, if the node has ever tried to begin an era.
    pub(super) clock_since_setback: Option<Time>,
}

/// The changes that one commit made to the state, besides those to the directory.
#[derive(Serialize, Deserialize)]
pub(super) struct Moves {
    pub(super) last_id: u128,
    pub(super) memory: MemoryChanges,
}

impl State {
    pub(super) fn load(rows: &dyn Rows, ids: &mut IdSource) -> Result<Self> {
        ids.resume_after(LAST_ID.get(rows, &())?.unwrap_or_default());
        Ok(Self {
            commit_id: CommitId::latest(rows)?,
            memory: Memory::load(rows)?,
            next_due: timers::next_due(rows)?,
            clock_since_setback: None,
        })
    }

    /// Applies another node's commit. If that fails, the state is unchanged.
    pub(super) fn follow(&mut self, changes: &ChangeRecord, ids: &mut IdSource) -> Result<()> {
        let Moves { last_id, memory } = wakeline_store::decode(&changes.moves)?;
        self.memory.directory = self.memory.directory.after(&changes.directory)?;
        (self.commit_id, self.next_due) = (changes.commit_id, changes.next_due);
        ids.stay_after(last_id);
        self.memory.follow(memory);
        Ok(())
    }
}

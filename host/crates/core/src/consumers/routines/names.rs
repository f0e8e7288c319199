//! The index that keeps the names of one agent's routines unique.

use wakeline_base::error::Result;
use wakeline_base::ids::RoutineId;
use wakeline_base::key::Key;
use wakeline_base::{crypto, text};
use wakeline_store::{Table, page};

use super::{ROUTINES, Routine};
use crate::engine::{Context, Walk};

/// Indexes routines by a digest of the agent and the name. It can hold duplicates, since an older store may
/// have them.
const ROUTINES_BY_NAME: Table<(u128, RoutineId), ()> = Table::new("routines_by_name");

impl Routine {
    fn name_key(&self, name: &str) -> u128 {
        crypto::digest(&[&self.agent.to_bytes(), text::fold(name).as_bytes()])
    }

    /// Gives the routine a name, unless another of its agent's routines has it.
    pub(super) fn take_name(&mut self, cx: &mut Context, name: String) -> Result<()> {
        let holders = page::all_under(&ROUTINES_BY_NAME, cx.rows, self.name_key(&name))?;
        text::require_unique(self.id, &name, holders.into_iter().map(|holder| (holder, &*name)))?;
        self.unlist_name(cx);
        self.name = name;
        self.list_name(cx);
        Ok(())
    }

    fn list_name(&self, cx: &mut Context) {
        ROUTINES_BY_NAME.put(cx.rows, &(self.name_key(&self.name), self.id), &());
    }

    pub(super) fn unlist_name(&self, cx: &mut Context) {
        ROUTINES_BY_NAME.delete(cx.rows, &(self.name_key(&self.name), self.id));
    }
}

/// Builds the index when migrating from format 1, which did not have it.
pub(crate) fn list_names(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &ROUTINES, |cx, _, routine| {
        routine.list_name(cx);
        Ok(())
    })
}

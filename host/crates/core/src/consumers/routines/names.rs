//! The index that keeps the names of one agent's routines apart.

use wakeline_base::error::Result;
use wakeline_base::ids::RoutineId;
use wakeline_base::key::Key;
use wakeline_base::{crypto, text};
use wakeline_store::{Table, page};

use super::{ROUTINES, Routine};
use crate::engine::{Context, Walk};

/// By a digest of the agent and the name. It can hold twins, since a store may have them already.
const ROUTINES_BY_NAME: Table<(u128, RoutineId), ()> = Table::new("routines_by_name");

impl Routine {
    fn name_key(&self, name: &str) -> u128 {
        crypto::digest(&[&self.agent.to_bytes(), text::fold(name).as_bytes()])
    }

    /// Gives it a name that none of its agent's other routines has.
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

/// A step of the migration from format 1, which had no such index.
pub(crate) fn list_names(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &ROUTINES, |cx, _, routine| {
        routine.list_name(cx);
        Ok(())
    })
}

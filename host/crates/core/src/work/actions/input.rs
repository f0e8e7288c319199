//! Keeps an action's input, for those who may read all that its caller could.

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::ids::ActionId;
use wakeline_base::json::Document;
use wakeline_store::{Rows, Table};

use super::{ACTIONS, Action};
use crate::access::{Caller, Directory, ReadScope, Viewer};
use crate::engine::{Context, Snapshot};
use crate::work::runs::transcript;

const INPUTS: Table<ActionId, Input> = Table::new("action_inputs");

#[derive(Serialize, Deserialize)]
struct Input {
    json: Document,
    /// What the caller could read when it wrote the input.
    scope: ReadScope,
}

impl Action {
    pub(super) fn save_input(&self, cx: &mut Context, viewer: &Viewer, json: Document) -> Result<()> {
        // Nobody may see a confined run's actions.
        if !self.is_confined {
            let earlier = self.run.map(|run| transcript::read_scope(cx.rows, run)).transpose()?.flatten();
            let mut scope = viewer.read_scope(cx)?.including(earlier);
            // Nothing says whether the chat that it goes to is public.
            if self.is_for_chats(&cx.directory) {
                scope.close_to_administrators();
            }
            INPUTS.put(cx.rows, &self.id, &Input { json, scope });
        }
        Ok(())
    }

    fn is_for_chats(&self, directory: &Directory) -> bool {
        let plugin =
            directory.integrations.get(&self.integration).and_then(|it| directory.plugins.get(&it.provider));
        plugin.is_some_and(|plugin| plugin.serving().manifest.is_for_chats())
    }

    pub(super) fn input(&self, rows: &dyn Rows) -> Result<Option<Document>> {
        Ok(INPUTS.get(rows, &self.id)?.map(|input| input.json))
    }

    pub(super) fn delete_input(&self, cx: &mut Context) {
        INPUTS.delete(cx.rows, &self.id);
    }

    /// Returns the input of an action that the caller may see, if they may read that too.
    pub fn input_for(&self, at: &Snapshot, caller: &Caller) -> Result<Option<Document>> {
        let may_read = |Input { scope, .. }: &Input| {
            self.run.is_some() && self.run == caller.run()
                || scope.is_open_to(caller, self.principal, self.session.as_ref(), &at.directory)
        };
        Ok(INPUTS.get(&*at.rows, &self.id)?.filter(may_read).map(|input| input.json))
    }
}

/// Returns whether an action is still kept, and the caller may read its input.
pub(crate) fn shows_input(at: &Snapshot, caller: &Caller, id: ActionId) -> Result<bool> {
    ACTIONS.get(&*at.rows, &id)?.map_or(Ok(false), |action| Ok(action.input_for(at, caller)?.is_some()))
}

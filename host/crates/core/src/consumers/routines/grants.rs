//! What a routine needs leave for, and what it holds its runs to.

use std::sync::Arc;

use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AgentId, Id, IntegrationId, RoutineId};
use wakeline_base::text;
use wakeline_store::Rows;

use super::{ActionBinding, EventTrigger, Pause, Routine};
use crate::access::grants::Use;
use crate::access::{Directory, Viewer};
use crate::engine::Context;

impl Routine {
    /// Its runs are in the background and for the agent's owner, as is the agent outside any session.
    pub(super) fn viewer(&self, directory: &Arc<Directory>) -> Result<Viewer> {
        Viewer::of_agent(directory, self.agent).ok_or_else(|| self.agent.not_found())
    }

    /// What the trigger sees, which takes in the private chats that it names.
    pub(super) fn trigger_viewer(&self, watch: &EventTrigger, directory: &Arc<Directory>) -> Result<Viewer> {
        Ok(self.viewer(directory)?.naming(watch.filter.selector.named_chats()))
    }

    pub(super) fn check_grants(&self, directory: &Arc<Directory>) -> Result<()> {
        let viewer = self.viewer(directory)?;
        let require = |usage, id: IntegrationId| match directory.integrations.get(&id) {
            None => Err(id.not_found()),
            Some(integration) if !directory.is_granted(self.agent, id) => {
                Err(Error::forbidden(format!("the agent has no grant on {integration}"))
                    .code("grant_not_eligible"))
            }
            Some(_) => viewer.require(usage, id).map(drop),
        };
        let mut sources = self.watch().into_iter().flat_map(|watch| &watch.sources);
        sources.try_for_each(|&id| require(Use::Watch, id)).at("sources")?;
        self.actions.iter().try_for_each(|binding| require(Use::Act, binding.integration_id)).at("actions")
    }
}

/// After a change to who may do what, pauses the routines of one agent, or of all, that lost out.
pub(crate) fn pause_unauthorized(cx: &mut Context, agent: Option<AgentId>) -> Result<()> {
    for mut routine in super::all_of(cx.rows, agent)? {
        if let Err(lack) = routine.check_grants(&cx.directory) {
            routine.pause(cx, Pause::NeedsRepair(lack.located()))?;
        }
    }
    Ok(())
}

/// A routine that has been deleted binds none.
pub(crate) fn bound_actions(rows: &dyn Rows, routine: RoutineId) -> Result<Vec<ActionBinding>> {
    Ok(super::get(rows, routine)?.map_or_else(Vec::new, |routine| routine.actions))
}

pub(crate) fn require_action(
    rows: &dyn Rows,
    routine: RoutineId,
    on: IntegrationId,
    name: &str,
) -> Result<()> {
    let bound = bound_actions(rows, routine)?;
    let names = || bound.iter().filter(|binding| binding.integration_id == on).flat_map(|it| &it.names);
    if names().any(|bound| bound == name) {
        return Ok(());
    }
    let others =
        names().next().map_or("none".into(), |_| text::list(names().map(|name| format!("`{name}`"))));
    let message = format!("`{name}` is not among the routine's `actions`; on {on} it has {others}");
    Err(Error::forbidden(message).code("action_not_bound"))
}

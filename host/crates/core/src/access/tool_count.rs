//! Refuses a model or a grant that would give an agent more tools than its model's API takes in a request, since
//! each of its runs would then fail.

use std::collections::BTreeSet;

use wakeline_base::error::{Error, Result};
use wakeline_base::ids::AgentId;
use wakeline_base::limits;

use super::Directory;
use super::runtime::{Model, ModelApi};

impl Directory {
    /// Checks the most tools that a run of the agent could be offered, with this model and its present grants.
    pub(super) fn check_tool_count(&self, agent: AgentId, model: Option<&Model>) -> Result<()> {
        let Some(model) = model.filter(|model| model.api != ModelApi::Anthropic) else { return Ok(()) };
        let (count, advice) = match &model.tools {
            Some(chosen) => (BTreeSet::from_iter(chosen).len(), "name fewer"),
            None => (
                limits::BUILTIN_TOOLS + self.action_tools_of(agent).len(),
                "list fewer `actions` in its grants, or choose among them with its runtime's `tools`",
            ),
        };
        if count <= limits::MODEL_TOOLS {
            return Ok(());
        }
        let most = limits::MODEL_TOOLS;
        let message = format!("the agent would have {count} tools, and OpenAI's APIs take {most}; {advice}");
        Err(Error::invalid(message).code("too_many_tools"))
    }

    fn action_tools_of(&self, agent: AgentId) -> BTreeSet<String> {
        let grants =
            self.grants_of(agent).filter_map(|it| Some((it, self.integrations.get(&it.integration)?)));
        grants
            .flat_map(|(grant, on)| grant.actions.names.iter().map(move |action| on.tool_name(action)))
            .collect()
    }
}

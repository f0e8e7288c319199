//! Finds the actions that an integration offers.

use wakeline_base::error::{Error, Result};
use wakeline_base::text;

use super::Integration;
use crate::access::Directory;
use crate::intake::plugins::manifest::ActionKind;

impl Integration {
    /// Returns the name, without the operator's prefix, of the tool that calls one of its actions.
    pub fn tool_name(&self, action: &str) -> String {
        match &self.tool_namespace {
            Some(namespace) => format!("{}__{namespace}__{action}", self.provider),
            None => tool_name(&self.provider, action),
        }
    }
}

/// Names the tool that calls an action of a provider's adapter.
pub fn tool_name(provider: &str, action: &str) -> String {
    format!("{provider}__{action}")
}

impl Directory {
    /// Returns the actions that an integration offers now: its MCP server's tools, or else its adapter's actions.
    pub fn actions_of(&self, integration: &Integration) -> &[ActionKind] {
        match self.tool_lists.get(&integration.id) {
            Some(list) => &list.actions,
            None => self
                .plugins
                .get(&integration.provider)
                .map_or(&[], |plugin| &plugin.serving().manifest.actions),
        }
    }

    /// Finds one of an integration's actions, or fails with a list of them. An exact name wins over one in
    /// another letter case.
    pub fn action_of(&self, integration: &Integration, name: &str) -> Result<&ActionKind> {
        let (actions, name) = (self.actions_of(integration), name.trim());
        if let Some(action) = actions.iter().find(|action| action.name == name) {
            return Ok(action);
        }
        let refusal = |message: String| Error::invalid(message).code("unknown_field");
        let mut omitted = self.tool_lists.get(&integration.id).into_iter().flat_map(|list| &list.omitted);
        if let Some(tool) = omitted.find(|tool| tool.name == name) {
            return Err(refusal(format!("the tool `{name}` of {integration} is left out: {}", tool.reason)));
        }
        actions.iter().find(|action| action.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = match actions {
                [] if self.awaits_tools(integration) => "none until its MCP server has been reached".into(),
                [] => "none".into(),
                _ => text::list(actions.iter().map(|action| &action.name)),
            };
            refusal(format!("{integration} has no action `{}`; it has {known}", text::excerpt(name)))
        })
    }
}

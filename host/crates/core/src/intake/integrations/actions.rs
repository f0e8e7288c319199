//! Finds the actions that an integration offers.

use wakeline_base::error::{Error, Result};
use wakeline_base::text;

use super::Integration;
use crate::access::Directory;
use crate::intake::plugins::manifest::ActionKind;

impl Integration {
    /// Returns the name, without the operator's prefix, of the tool that calls one of its actions.
    pub fn tool_name(&self, action: &str) -> String {
        tool_name(&self.provider, action)
    }
}

/// Names the tool that calls an action of a provider.
pub fn tool_name(provider: &str, action: &str) -> String {
    format!("{provider}__{action}")
}

impl Directory {
    /// Returns the actions that an integration offers now. It has none while its adapter is unloaded.
    pub fn actions_of(&self, integration: &Integration) -> &[ActionKind] {
        self.plugins.get(&integration.provider).map_or(&[], |plugin| &plugin.serving().manifest.actions)
    }

    /// Finds one of an integration's actions, or fails with a list of them. An exact name wins over one in
    /// another letter case.
    pub fn action_of(&self, integration: &Integration, name: &str) -> Result<&ActionKind> {
        let (actions, name) = (self.actions_of(integration), name.trim());
        let exact = actions.iter().find(|action| action.name == name);
        exact.or_else(|| actions.iter().find(|action| action.name.eq_ignore_ascii_case(name))).ok_or_else(
            || {
                let names = actions.iter().map(|action| &action.name);
                let known = if actions.is_empty() { "none".into() } else { text::list(names) };
                let (provider, name) = (&integration.provider, text::excerpt(name));
                Error::invalid(format!("`{provider}` has no action `{name}`; it has {known}"))
                    .code("unknown_field")
            },
        )
    }
}

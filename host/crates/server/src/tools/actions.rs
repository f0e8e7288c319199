//! Makes a tool of each action that the caller may call, named for its provider and the action.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::Method;
use serde_json::{Value, json};
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::Object;
use wakeline_base::text;
use wakeline_core::access::{Caller, Directory};
use wakeline_core::engine::Snapshot;
use wakeline_core::intake::integrations::{self, Integration};
use wakeline_core::intake::plugins::input_schema::{self, INTEGRATION_ARGUMENT};
use wakeline_core::intake::plugins::manifest::ActionKind;
use wakeline_core::work::actions;

use super::definitions::OutputKind;
use super::request::{RequestBody, ToolRequest, path_segment};
use super::{Effect, Prefix, Tool};

pub(crate) struct ActionTool {
    pub(crate) tool: Tool,
    action: String,
    integrations: Vec<Arc<Integration>>,
}

pub(crate) fn open_to(at: &Snapshot, caller: &Caller, prefix: &Prefix) -> Result<Vec<ActionTool>> {
    let mut by_name = BTreeMap::<_, (_, Vec<_>)>::new();
    for (integration, kind) in actions::open_to(at, &at.viewer(caller)?)? {
        let name = prefix.name(&integration.tool_name(&kind.name));
        by_name.entry(name).or_insert((kind, Vec::new())).1.push(integration.clone());
    }
    Ok(by_name
        .into_iter()
        // An adapter that was loaded before schemas were checked must not fail every run.
        .filter(|(_, (kind, _))| input_schema::check(&kind.input_schema).is_ok())
        .map(|(name, (kind, integrations))| ActionTool::new(name, kind, integrations))
        .collect())
}

/// Yields the tool names of every adapter's actions, and of those of each integration that the caller knows of.
pub(super) fn known_names(caller: &Caller, directory: &Directory) -> impl Iterator<Item = String> {
    let of_adapters = directory.manifests().flat_map(|manifest| {
        manifest.actions.iter().map(|action| integrations::tool_name(&manifest.provider, &action.name))
    });
    let known = directory.integrations.values().filter(|it| caller.knows_integration(directory, it));
    of_adapters
        .chain(known.flat_map(|it| directory.actions_of(it).iter().map(|action| it.tool_name(&action.name))))
}

impl ActionTool {
    fn new(name: String, kind: &ActionKind, integrations: Vec<Arc<Integration>>) -> Self {
        let mut schema = kind.input_schema.root().to_value();
        input_schema::fill_in_items(&mut schema);
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        schema.insert("type".into(), "object".into());
        let mut properties = schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        if integrations.len() > 1 {
            let ids: Vec<_> = integrations.iter().map(|integration| integration.id).collect();
            let description = format!("Where to do it: {}", text::list(&integrations));
            properties.insert(
                INTEGRATION_ARGUMENT.into(),
                json!({ "type": "string", "enum": ids, "description": description }),
            );
            let required = schema.get("required").and_then(Value::as_array).into_iter().flatten().cloned();
            let required = required.chain([INTEGRATION_ARGUMENT.into()]).collect();
            schema.insert("required".into(), required);
        }
        schema.insert("properties".into(), properties.into());
        let description = kind.description.as_str().into();
        let effect = match kind {
            ActionKind { irreversible: true, .. } => Effect::Destroys,
            ActionKind { read_only: true, .. } => Effect::Reads,
            _ => Effect::Changes,
        };
        let tool = Tool { name, description, schema: schema.into(), effect, is_action: true };
        Self { tool, action: kind.name.clone(), integrations }
    }

    /// Builds the request for a call. The adapter checks the input itself.
    pub(crate) fn request(&self, mut input: Object) -> Result<ToolRequest> {
        let chosen = input.shift_remove(INTEGRATION_ARGUMENT).filter(|chosen| !chosen.is_null());
        let integration = match (chosen, &self.integrations[..]) {
            (None, [only]) => Some(only),
            (None, _) => None,
            (Some(chosen), all) => all.iter().find(|it| chosen == it.id.to_string() || chosen == it.name),
        };
        let unclear = || Error::invalid(format!("name one of {}", text::list(&self.integrations)));
        let id = integration.ok_or_else(unclear).at(INTEGRATION_ARGUMENT)?.id;
        let path =
            format!("/v1/integrations/{id}/actions/{}", path_segment(Some(self.action.clone().into()))?);
        Ok(ToolRequest {
            body: Some(RequestBody::Json(input.into())),
            ..ToolRequest::new(Method::POST, path, OutputKind::Action)
        })
    }
}

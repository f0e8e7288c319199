//! The cards on an integration's page that show its actions, and the state of its MCP server.

use wakeline_api::{Integration, PluginAction};
use wakeline_base::text::excerpt;

use super::prelude::*;

pub(crate) fn card(integration: &Integration) -> Markup {
    let server = integration.mcp_server();
    let details = Details::default()
        .and("State", badge(server.state()))
        .and("Error", multiline(server.error()))
        .and("Its last output", multiline(server.stderr()))
        .and("Software", server.software())
        .and("In the file as", code(server.declared_as()))
        .and("Agents' tools", code(&format!("mcp__{}__…", server.tool_namespace())));
    let warned = server.warnings().into_iter().fold(details, |details, it| details.and("Warning", prose(it)));
    Card::new("MCP server").aside(Form::new(api::refresh_integration(integration.id()), "Refresh")).of(warned)
}

pub(crate) fn actions_card(
    cx: &PageContext,
    integration: &Integration,
    actions: &api::Page<PluginAction>,
) -> Markup {
    let effect = |action: &PluginAction| match (action.read_only(), action.irreversible()) {
        (_, true) => "irreversible",
        (true, _) => "read_only",
        _ => "",
    };
    let offered = Table::of(cx, actions)
        .column("Name", |it| code(it.name()))
        .column("Effect", |it| badge(effect(it)))
        .column("Description", |it| excerpt(it.description()));
    let omitted = Table::new(cx, integration.omitted_tools())
        .column("Tool", |it| code(it.name()))
        .column("Reason", |it| prose(it.reason()));
    html! {
        @if !actions.items().is_empty() { (Card::new("Actions").of(offered.or(""))) }
        @if !integration.omitted_tools().is_empty() { (Card::new("Left out").of(omitted.or(""))) }
    }
}

//! The grants that the pages of an integration and of an agent show.

use wakeline_api::{Agent, CreateGrant, Field, Grant};

use super::prelude::*;

pub(crate) async fn card(
    cx: &mut PageContext,
    integration: &str,
    grants: &api::Page<Grant>,
) -> Result<Markup> {
    let agents = cx.all(api::list_agents()).await?;
    let uses = [("watch", "Watch events", true), ("act", "Call actions", false)];
    let modes = [("interactive", "A person asks", true), ("background", "It runs by itself", true)];
    let form = Form::new(api::create_grant(integration), "Grant").inputs([
        Input::item(CreateGrant::AGENT_ID, "Agent", &agents, [Agent::ID, Agent::HANDLE], None),
        Input::any_of(CreateGrant::USES, "It may", uses).when_empty("[]"),
        Input::any_of(CreateGrant::MODES, "When", modes).when_empty("[]"),
        Input::list(CreateGrant::AUDIENCE, "On behalf of")
            .hint("People's handles, with commas between. Leave it empty for everyone."),
    ]);
    let list = table(cx, grants, "Agent", Grant::AGENT_ID).or("No agent may use it yet.");
    Ok(Card::new("Grants").of(html! {
        (list)
        @if agents.items().is_empty() {
            p.footer { a href="/agents" { "Make an agent" } }
        } @else {
            (collapsed("Grant it to an agent", form))
        }
    }))
}

/// Makes a table whose first column is `other_side`, the side of the grant that the page is not about.
pub(crate) fn table<'a>(
    cx: &'a PageContext,
    grants: &'a api::Page<Grant>,
    heading: &'static str,
    other_side: Field<Grant>,
) -> Table<'a, Grant> {
    let revoke = |it: &Grant| {
        Form::new(api::delete_grant(it.id()), "Revoke")
            .confirm("Revoke it? Waits and routines that rest on it will stop.")
    };
    Table::of(cx, grants)
        .link(heading, other_side)
        .column("May", |it| joined(it.uses()))
        .column("For", |it| cx.audience(it.audience()))
        .column("Modes", |it| joined(it.modes()))
        .column("", revoke)
}

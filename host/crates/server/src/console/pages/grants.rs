//! The grants that the pages of an integration and of an agent show.

use wakeline_api::{
    Agent, Approval, ApprovalSpec, CreateGrant, Field, Grant, GrantPatch, PluginAction, UpdateGrant,
};

use super::prelude::*;

pub(crate) async fn card(
    cx: &mut PageContext,
    integration: &str,
    actions: &[&PluginAction],
    grants: &api::Page<Grant>,
) -> Result<Markup> {
    let agents = cx.all(api::list_agents()).await?;
    let uses = [("watch", "Watch events", true), ("act", "Call actions", false)];
    let modes = [("interactive", "A person asks", true), ("background", "It runs by itself", true)];
    let some_actions = (!actions.is_empty()).then(|| {
        actions_input(CreateGrant::ACTIONS, "Actions", actions, &[])
            .hint("Tick none for all of these but the irreversible. Actions that come later are never added.")
    });
    let who_and_what = [
        Input::item(CreateGrant::AGENT_ID, "Agent", &agents, [Agent::ID, Agent::HANDLE], None),
        Input::any_of(CreateGrant::USES, "It may", uses).when_empty("[]"),
    ];
    let form = Form::new(api::create_grant(integration), "Grant")
        .inputs(who_and_what)
        .inputs(some_actions)
        .inputs(approval_inputs(cx, actions, &Approval::default()))
        .inputs([
            Input::any_of(CreateGrant::MODES, "When", modes).when_empty("[]"),
            Input::list(CreateGrant::AUDIENCE, "On behalf of")
                .hint("People's handles, with commas between. Leave it empty for everyone."),
        ]);
    let change = |it: &Grant| {
        let form = Form::edit(api::update_grant(it.id()))
            .input(actions_input(UpdateGrant::ACTIONS, "Actions", actions, &it.actions()))
            .inputs(approval_inputs(cx, actions, it.approval()))
            .replacing_or_removing(UpdateGrant::APPROVAL);
        html! { @if it.uses().contains(&"act") { (collapsed("Change actions", form)) } }
    };
    let list = table(cx, grants, "Agent", Grant::AGENT_ID).column("", change).or("No agent may use it yet.");
    Ok(Card::new("Grants").of(html! {
        (list)
        @if agents.items().is_empty() {
            p.footer { a href="/agents" { "Make an agent" } }
        } @else {
            (collapsed("Grant it to an agent", form))
        }
    }))
}

fn approval_inputs(cx: &PageContext, actions: &[&PluginAction], stored: &Approval) -> Vec<Input<GrantPatch>> {
    let targets = Vec::from_iter(stored.targets().into_iter().map(|id| cx.name(id))).join(", ");
    let inputs = [
        actions_input(ApprovalSpec::ACTIONS, "Held for approval", actions, &stored.actions()),
        Input::list(ApprovalSpec::TARGETS, "Approved by")
            .value(targets)
            .hint("People's handles, with commas between. Each call waits until one has approved its input."),
    ];
    inputs.into_iter().filter(|_| !actions.is_empty()).map(|it| it.within(GrantPatch::APPROVAL)).collect()
}

/// Makes a checkbox for each of the integration's actions, and for any granted one that it now lacks.
fn actions_input<S>(
    field: Field<S, Vec<String>>,
    label: &str,
    actions: &[&PluginAction],
    granted: &[&str],
) -> Input<S> {
    let offered =
        actions.iter().map(|it| (it.name(), if it.irreversible() { " (irreversible)" } else { "" }));
    let gone = granted.iter().filter(|name| actions.iter().all(|it| it.name() != **name));
    let choices = offered.chain(gone.map(|name| (*name, " (not offered now)")));
    let choices: Vec<_> = choices.map(|(name, note)| (name, format!("{name}{note}"))).collect();
    Input::any_of(field, label, choices.iter().map(|(name, label)| (*name, &**label, granted.contains(name))))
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
        .column("Actions", |it| {
            let approval = it.approval();
            html! {
                (joined(it.actions().into_iter().map(code)))
                @if !approval.is_null() {
                    p.hint {
                        (cx.links(approval.targets())) " must approve "
                        (joined(approval.actions().into_iter().map(code)))
                    }
                }
            }
        })
        .column("For", |it| cx.audience(it.audience()))
        .column("Modes", |it| joined(it.modes()))
        .column("", revoke)
}

//! Shows what a routine that was paused for repair lacks, with a button for each grant that can be restored.

use wakeline_api::{Grant, Routine};

use super::prelude::*;

pub(crate) fn is_needed(routine: &Routine) -> bool {
    routine.pause_reason() == "needs_repair"
}

pub(crate) async fn card(cx: &mut PageContext, routine: &Routine) -> Result<Markup> {
    if !is_needed(routine) {
        return Ok(html! {});
    }
    let agent = cx.get(api::get_agent(routine.agent_id())).await?;
    let grants = cx.all(api::list_grants().agent_id(agent.id())).await?;
    let mut needs = Vec::from_iter(routine.sources().into_iter().map(|id| (id, "watch", Vec::new())));
    needs.extend(routine.actions().into_iter().map(|it| (it.integration_id(), "act", it.names())));

    let mut steps = Vec::new();
    for (integration, needed, actions) in needs {
        let mut giving = grants.items();
        giving.retain(|it| gives(it, integration, needed, agent.owner_id()));
        let is_granted = |action: &&str| giving.iter().any(|it| it.actions().contains(action));
        let is_given = !giving.is_empty() && actions.iter().all(is_granted);
        let may_grant = !cx.latest(api::list_integration_grants(integration), 1).await?.is_null();
        let grant = api::create_grant(integration)
            .agent_id(agent.id())
            .uses([needed])
            .actions(&actions)
            .audience([agent.owner_id()])
            .modes(["background"]);
        steps.push(html! {
            li.done[is_given] {
                h3 {
                    "Let " (agent.handle()) " "
                    @if actions.is_empty() {
                        "watch "
                    } @else {
                        "call " (joined(actions.iter().map(|name| code(name)))) " on "
                    }
                    (cx.link(integration))
                }
                @if !is_given && may_grant {
                    (Form::new(grant, "Grant it, for its owner alone"))
                } @else if !is_given {
                    p {
                        "It is gone, or is not yours to grant. Ask its owner, or edit the routine to use another."
                    }
                }
            }
        });
    }
    let resume = Form::new(api::resume_routine(routine.id()), "Resume the routine").primary();
    Ok(Card::new("Repair").of(html! { ol.steps { @for step in steps { (step) } li { (resume) } } }))
}

/// Returns whether a grant seems to cover a need. This only ticks a step off: resuming makes the real check.
fn gives(grant: &Grant, integration: &str, needed: &str, owner: &str) -> bool {
    grant.integration_id() == integration
        && grant.uses().contains(&needed)
        && grant.modes().contains(&"background")
        && grant.audience().as_array().is_none_or(|accounts| accounts.iter().any(|account| account == owner))
}

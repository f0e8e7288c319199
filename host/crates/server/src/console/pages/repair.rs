//! What a routine that was paused for repair lacks, with a button for each thing that can be given back.

use super::prelude::*;

pub(crate) fn is_needed(routine: &Value) -> bool {
    routine.text("pause_reason") == "needs_repair"
}

pub(crate) async fn card(visit: &mut Visit, routine: &Value) -> Result<Markup> {
    if !is_needed(routine) {
        return Ok(html! {});
    }
    let agent = visit.get(&format!("agents/{}", routine.text("agent_id"))).await?;
    let grants = visit.all(&format!("grants?agent_id={}", agent.id())).await?;
    let watched = routine.texts("sources").map(|id| (id, "watch"));
    let acted_on = routine.list("actions").iter().map(|it| (it.text("integration_id"), "act"));

    let mut steps = Vec::new();
    for (integration, needed) in watched.chain(acted_on) {
        let is_given = grants.items().iter().any(|it| gives(it, integration, needed, agent.text("owner_id")));
        let may_grant = !visit.latest(&format!("integrations/{integration}/grants"), 1).await?.is_null();
        let terms = json!({
            "agent_id": agent.id(), "uses": [needed], "audience": [agent.at("owner_id")],
            "modes": ["background"],
        });
        steps.push(html! {
            li.done[is_given] {
                h3 {
                    "Let " (agent.text("handle")) " " (needed) @if needed == "act" { " on" } " "
                    (visit.link(integration))
                }
                @if !is_given && may_grant {
                    (Form::post(&format!("integrations/{integration}/grants"), "Grant it, for its owner alone")
                        .sending(terms))
                } @else if !is_given {
                    p {
                        "It is gone, or is not yours to grant. Ask its owner, or edit the routine to use another."
                    }
                }
            }
        });
    }
    let resume = Form::post(&format!("routines/{}/resume", routine.id()), "Resume the routine").primary();
    Ok(Card::new("Repair").of(html! { ol.steps { @for step in steps { (step) } li { (resume) } } }))
}

/// Only to tick a step off. Resuming makes the check that counts.
fn gives(grant: &Value, integration: &str, needed: &str, owner: &str) -> bool {
    let lists = |field, wanted| grant.texts(field).any(|it| it == wanted);
    grant.text("integration_id") == integration
        && lists("uses", needed)
        && lists("modes", "background")
        && (grant.at("audience").is_string() || lists("audience", owner))
}

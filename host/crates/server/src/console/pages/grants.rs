use super::prelude::*;

pub(crate) async fn card(visit: &mut Visit, integration: &str, grants: &Value) -> Result<Markup> {
    let agents = visit.all("agents").await?;
    let form = Form::post(&format!("integrations/{integration}/grants"), "Grant").of(html! {
        (Field::item("agent_id", "Agent", &agents, "handle", None))
        (Field::any_of("uses", "It may", [("watch", "Watch events", true), ("act", "Call actions", false)])
            .when_empty("[]"))
        (Field::any_of("modes", "When", [("interactive", "A person asks", true), ("background", "It runs by itself", true)])
            .when_empty("[]"))
        (Field::list("audience", "On behalf of")
            .hint("People's handles, with commas between. Leave it empty for everyone."))
    });
    let list = table(visit, grants, ("Agent", "agent_id")).or("No agent may use it yet.");
    Ok(Card::new("Grants").of(html! {
        (list)
        @if agents.items().is_empty() {
            p.footer { a href="/agents" { "Make an agent" } }
        } @else {
            (folded("Grant it to an agent", form))
        }
    }))
}

/// The first column is the side of the grant that the page is not about.
pub(crate) fn table<'a>(
    visit: &'a Visit,
    grants: &'a Value,
    (heading, other_side): (&'static str, &str),
) -> Table<'a> {
    let revoke = |it: &Value| {
        Form::delete(
            &format!("grants/{}", it.id()),
            "Revoke",
            "Revoke it? Waits and routines that rest on it will stop.",
        )
    };
    Table::of(visit, grants)
        .link(heading, other_side)
        .column("May", |it| joined(it.texts("uses")))
        .column("For", |it| visit.links(it, "audience"))
        .column("Modes", |it| joined(it.texts("modes")))
        .column("", revoke)
}

use super::prelude::*;

/// Null if there is none, or if the visitor does not manage the integration.
pub(crate) async fn last(visit: &mut Visit, integration: &str) -> Result<Value> {
    Ok(visit.latest(&format!("integrations/{integration}/deliveries"), 1).await?["items"][0].clone())
}

pub(crate) fn is_refused(delivery: &Value) -> bool {
    matches!(delivery.text("outcome"), "rejected" | "adapter_failed")
}

pub(crate) async fn card(visit: &mut Visit, integration: &str) -> Result<Markup> {
    let query = visit.passing(&["outcome", "cursor"]);
    let page =
        visit.get(&format!("integrations/{integration}/deliveries?order=desc&limit=10&{query}")).await?;
    let table = Table::of(visit, &page)
        .link("Request", "id")
        .column("Outcome", |it| badge(it.text("outcome")))
        .column("Result", |it| html! { (prose(it.text("reason"))) (visit.links(it, "event_ids")) })
        .time("Received", "received_at")
        .paged_or("No such request has come.");
    Ok(Card::new("Deliveries")
        .aside(tabs(visit, "outcome", "all", &["rejected", "adapter_failed"]))
        .of(table))
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("deliveries/{}", visit.id());
    let delivery = visit.get(&route).await?;
    let facts = Facts::default()
        .and("Id", code(delivery.id()))
        .and("Integration", visit.link(delivery.text("integration_id")))
        .and("Reason", prose(delivery.text("reason")))
        .and("Answered", delivery.at("status").to_string())
        .and(
            "Body",
            html! { @if delivery.has("body_bytes") { (count(delivery.number("body_bytes"))) " bytes" } },
        )
        .and("Events", visit.links(&delivery, "event_ids"))
        .and("Received", time(delivery.text("received_at")))
        .and("Replayed", time(delivery.text("replayed_at")));
    let replay = Form::post(&format!("{route}/replay"), "Replay").showing("").of(html! {
        p.hint {
            "This runs the kept request through today's adapter and secrets. No event is ever recorded twice."
        }
        (Field::flag("dry_run", "Only show what would change", true))
    });
    let body = html! { div.halves { (Card::new("Details").of(facts)) (Card::new("Replay").of(replay)) } };
    Ok(Page::new("Delivery", body).badge(badge(delivery.text("outcome"))).live())
}

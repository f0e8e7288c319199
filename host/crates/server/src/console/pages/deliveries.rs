//! An integration's deliveries, and a delivery's page.

use wakeline_api::{Delivery, ListDeliveries, ReplayDelivery};

use super::prelude::*;

/// Returns null if there is none, or if the user does not manage the integration.
pub(crate) async fn last(cx: &mut PageContext, integration: &str) -> Result<Delivery> {
    cx.newest(api::list_deliveries(integration)).await
}

pub(crate) fn is_refused(delivery: &Delivery) -> bool {
    matches!(delivery.outcome(), "rejected" | "adapter_failed")
}

pub(crate) async fn card(cx: &mut PageContext, integration: &str) -> Result<Markup> {
    let page =
        cx.page_of(10, cx.forward(api::list_deliveries(integration), &[ListDeliveries::OUTCOME])).await?;
    let table = Table::of(cx, &page)
        .link("Request", Delivery::ID)
        .column("Outcome", |it| badge(it.outcome()))
        .column("Result", |it| html! { (prose(it.reason())) (cx.links(it.event_ids())) })
        .time("Received", Delivery::RECEIVED_AT)
        .paged_or("No such request has come.");
    Ok(Card::new("Deliveries")
        .aside(tabs(cx, ListDeliveries::OUTCOME, "all", &["rejected", "adapter_failed"]))
        .of(table))
}

pub(crate) async fn show(mut cx: PageContext) -> Result<Page> {
    let delivery = cx.get(api::get_delivery(&cx.id())).await?;
    let details = Details::default()
        .and("Id", code(delivery.id()))
        .and("Integration", cx.link(delivery.integration_id()))
        .and("Reason", prose(delivery.reason()))
        .and("Answered", delivery.json_of(Delivery::STATUS).to_string())
        .and(
            "Body",
            html! { @if delivery.has(Delivery::BODY_BYTES) { (count(delivery.body_bytes())) " bytes" } },
        )
        .and("Events", cx.links(delivery.event_ids()))
        .and("Received", time(delivery.received_at()))
        .and("Replayed", time(delivery.replayed_at()));
    let replay = Form::new(api::replay_delivery(delivery.id()), "Replay")
        .then_show_all()
        .hint("This runs the kept request through today's adapter and secrets. No event is ever recorded twice.")
        .input(Input::checkbox(ReplayDelivery::DRY_RUN, "Only show what would change", true));
    let body = html! { div.halves { (Card::new("Details").of(details)) (Card::new("Replay").of(replay)) } };
    Ok(Page::new("Delivery", body).badge(badge(delivery.outcome())).live())
}

use super::prelude::*;

const NARROWED_BY: [&str; 4] = ["principal_id", "session_id", "run_id", "event_id"];

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("waits", &[&NARROWED_BY[..], &["status"]].concat()).await?;
    let table = table(&visit, &page)
        .paged_or("There are no such waits. `wakeline wait` makes one, and so does an agent's `event_wait`.");
    Ok(Page::new("Waits", html! { (visit.narrowing(&NARROWED_BY)) (Card::untitled(table)) })
        .lead("Open one to see why it did or did not wake.")
        .actions(tabs(&visit, "status", "all", &["pending", "matched", "timed_out", "cancelled"]))
        .live())
}

pub(crate) fn table<'a>(visit: &'a Visit, page: &'a Value) -> Table<'a> {
    Table::of(visit, page)
        .column("Waits for", |it| html! { a.name href={ "/waits/" (it.id()) } { (awaited(it)) } })
        .column("State", state)
        .link("Waiter", "principal_id")
        .time("Began", "created_at")
        .column("Ends", |it| time(it.text(if it.has("ended_at") { "ended_at" } else { "expires_at" })))
}

pub(crate) fn state(wait: &Value) -> Markup {
    badge(wait.text("status"))
}

fn branches(wait: &Value) -> &[Value] {
    if wait.list("any_of").is_empty() { std::slice::from_ref(wait) } else { wait.list("any_of") }
}

pub(crate) fn awaited(wait: &Value) -> String {
    Vec::from_iter(branches(wait).iter().map(|filter| filter.text("event_type"))).join(" or ")
}

pub(crate) fn filters(visit: &Visit, wait: &Value) -> Markup {
    html! { @for filter in branches(wait) { (filter_facts(visit, filter)) } }
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("waits/{}", visit.id());
    let wait = visit.get(&route).await?;
    let why = visit.get(&format!("{route}/explain?{}", visit.passing(&["event_id"]))).await?;
    let is_pending = wait.text("status") == "pending";
    let facts = Facts::default()
        .and("Id", code(wait.id()))
        .and("Waiter", visit.link(wait.text("principal_id")))
        .and("Run", visit.link(wait.text("run_id")))
        .and("Session", visit.link(wait.text("session_id")))
        .and("Took", visit.link(wait.text("event_id")))
        .and("Error", prose(wait.text("error.message")))
        .and("After", code(wait.text("after")))
        .and("Began", time(wait.text("created_at")))
        .and("Times out", time(if is_pending { wait.text("expires_at") } else { "" }))
        .and("Ended", time(wait.text("ended_at")));
    let title = if wait.has("event_id") { "Why it woke" } else { "Why didn't it fire?" };
    let body = html! {
        div.columns {
            div.stack { (explanation(&visit, title, &why)) (Card::new("Result").of(json(wait.at("result")))) }
            div.stack {
                (Card::new("Filter").of(filters(&visit, &wait)))
                (Card::new("Mapping").of(json(wait.at("payload_mapping"))))
                (Card::new("Details").of(facts))
            }
        }
    };
    let cancel = Form::post(&format!("{route}/cancel"), "Cancel").asking("Cancel this wait?");
    let page = Page::new(awaited(&wait), body).badge(state(&wait));
    Ok(if is_pending { page.actions(cancel) } else { page }.live())
}

//! The list of waits, and a wait's page, which explains why it did or did not wake.

use wakeline_api::{ExplainWait, Field, Filter, ListWaits, Wait};

use super::prelude::*;

const FILTERS: [Field<ListWaits>; 4] =
    [ListWaits::PRINCIPAL_ID, ListWaits::SESSION_ID, ListWaits::RUN_ID, ListWaits::EVENT_ID];

pub(crate) async fn list(mut cx: PageContext) -> Result<Page> {
    let list = cx.forward(api::list_waits(), &FILTERS);
    let page = cx.page(cx.forward(list, &[ListWaits::STATUS])).await?;
    let table = table(&cx, &page)
        .paged_or("There are no such waits. `wakeline wait` makes one, and so does an agent's `event_wait`.");
    Ok(Page::new("Waits", html! { (cx.active_filters(&FILTERS)) (Card::untitled(table)) })
        .lead("Open one to see why it did or did not wake.")
        .actions(tabs(&cx, ListWaits::STATUS, "all", &["pending", "matched", "timed_out", "cancelled"]))
        .live())
}

pub(crate) fn table<'a>(cx: &'a PageContext, page: &'a api::Page<Wait>) -> Table<'a, Wait> {
    Table::of(cx, page)
        .column("Waits for", |it| html! { a.name href={ "/waits/" (it.id()) } { (event_names(it)) } })
        .column("State", state)
        .link("Waiter", Wait::PRINCIPAL_ID)
        .time("Began", Wait::CREATED_AT)
        .column("Ends", |it| time(if it.has(Wait::ENDED_AT) { it.ended_at() } else { it.expires_at() }))
}

pub(crate) fn state(wait: &Wait) -> Markup {
    badge(wait.status())
}

fn branches(wait: &Wait) -> Vec<&Filter> {
    if wait.any_of().is_empty() { vec![wait.as_part()] } else { wait.any_of() }
}

pub(crate) fn event_names(wait: &Wait) -> String {
    Vec::from_iter(branches(wait).iter().map(|filter| filter.event_type())).join(" or ")
}

pub(crate) fn filters(cx: &PageContext, wait: &Wait) -> Markup {
    html! { @for filter in branches(wait) { (filter_details(cx, filter)) } }
}

pub(crate) async fn show(mut cx: PageContext) -> Result<Page> {
    let wait = cx.get(api::get_wait(&cx.id())).await?;
    let why = cx.get(cx.forward(api::explain_wait(wait.id()), &[ExplainWait::EVENT_ID])).await?;
    let is_pending = wait.status() == "pending";
    let details = Details::default()
        .and("Id", code(wait.id()))
        .and("Waiter", cx.link(wait.principal_id()))
        .and("Run", cx.link(wait.run_id()))
        .and("Session", cx.link(wait.session_id()))
        .and("Took", cx.link(wait.event_id()))
        .and("Error", prose(wait.error().message()))
        .and("After", code(wait.after()))
        .and("Began", time(wait.created_at()))
        .and("Times out", time(if is_pending { wait.expires_at() } else { "" }))
        .and("Ended", time(wait.ended_at()));
    let title = if wait.has(Wait::EVENT_ID) { "Why it woke" } else { "Why didn't it fire?" };
    let body = html! {
        div.columns {
            div.stack { (explanation(&cx, title, &why)) (Card::new("Result").of(json(wait.result()))) }
            div.stack {
                (Card::new("Filter").of(filters(&cx, &wait)))
                (Card::new("Mapping").of(json(wait.payload_mapping())))
                (Card::new("Details").of(details))
            }
        }
    };
    let cancel = Form::new(api::cancel_wait(wait.id()), "Cancel").confirm("Cancel this wait?");
    let page = Page::new(event_names(&wait), body).badge(state(&wait));
    Ok(if is_pending { page.actions(cancel) } else { page }.live())
}

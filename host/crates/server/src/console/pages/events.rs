use super::prelude::*;
use super::{runs, waits};

const FILTERS: [&str; 4] = ["event_type", "integration_id", "source_id", "session_id"];

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let integrations = visit.all("integrations").await?;
    let list = match visit.page("events", &FILTERS).await {
        Ok(page) => Card::untitled(
            table(&visit, &page)
                .paged_or("No such event has arrived. The next one will show here as it comes, and the playground checks a name."),
        ),
        Err(refusal) if refusal.status.is_client_error() => alert(&refusal.message),
        Err(failure) => return Err(failure),
    };
    let fields = html! {
        (Field::text("event_type", "Name").example("github.issues.*").value(visit.param("event_type")))
        (Field::item("integration_id", "Integration", &integrations, "name", Some("Any"))
            .value(visit.param("integration_id")))
        (Field::text("source_id", "Source").example("acme/rocket").value(visit.param("source_id")))
    };
    let page = Page::new("Events", html! { (search("Filter", fields)) (list) });
    Ok(page.lead("All that you may see, newest first, as it arrives.").live())
}

pub(crate) fn table<'a>(visit: &'a Visit, page: &'a Value) -> Table<'a> {
    Table::of(visit, page)
        .column(
            "Event",
            |it| html! { a.name href={ "/events/" (it.text("meta.id")) } { (it.text("meta.event_type")) } },
        )
        .link("Source", "meta.source_id")
        .column("Payload", |it| json_line(it.at("event")))
        .time("Received", "meta.received_at")
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("events/{}", visit.id());
    // A run's link names its session, in which only its agent's owner may read.
    let envelope = match visit.get_if_allowed(&format!("{route}?{}", visit.passing(&["session_id"]))).await? {
        Value::Null => visit.get(&route).await?,
        envelope => envelope,
    };
    let (meta, id) = (envelope.at("meta"), envelope.text("meta.id"));
    let woken = visit.latest(&format!("waits?event_id={id}"), 10).await?;
    let started = visit.latest(&format!("runs?event_id={id}"), 10).await?;
    let facts = Facts::default()
        .and("Id", code(id))
        .and("Integration", visit.link(meta.text("integration_id")))
        .and("Source", visit.link(meta.text("source_id")))
        .and("Received", time(meta.text("received_at")))
        .and("Cursor", code(meta.text("cursor")));
    let effects = html! {
        @for wait in woken.items() {
            li {
                div.byline {
                    a.grows href={ "/waits/" (wait.id()) } {
                        "Woke a wait of " (visit.name(wait.text("principal_id")))
                    }
                    (waits::state(wait))
                }
            }
        }
        @for run in started.items() {
            li {
                div.byline {
                    a.grows href={ "/runs/" (run.id()) } {
                        "Started a run of " (visit.name(run.text("agent_id")))
                    }
                    (runs::state(run))
                }
            }
        }
        @for (page, section) in [(&woken, "waits"), (&started, "runs")] {
            @if page.is("has_more") {
                li { a href={ "/" (section) "?event_id=" (id) } { "See all of its " (section) } }
            }
        }
    };
    let effects = html! {
        @if effects.0.is_empty() {
            (empty("It woke nothing that you may see."))
        } @else {
            ul.entries { (effects) }
        }
    };
    let misses = misses(&mut visit, meta).await?;
    let body = html! {
        div.columns {
            (Card::new("Envelope").of(json(&envelope)))
            div.stack { (Card::new("Details").of(facts)) (Card::new("What it woke").of(effects)) (misses) }
        }
    };
    let playground = format!("/playground?{}", encoded([("event_type", meta.text("event_type"))]));
    Ok(Page::new(meta.text("event_type"), body)
        .actions(html! { a.button href=(playground) { "Try a filter on it" } })
        .live())
}

/// The routines that watch its integration, each with the way to ask about this event.
async fn misses(visit: &mut Visit, meta: &Value) -> Result<Markup> {
    let routines = visit.latest("routines", 100).await?;
    let watches = |it: &&Value| it.texts("sources").any(|source| source == meta.text("integration_id"));
    let entries = html! {
        @for routine in routines.items().iter().filter(watches).take(10) {
            li {
                a href={ "/routines/" (routine.id()) "?event_id=" (meta.id()) } {
                    "What did " (routine.text("name")) " make of it?"
                }
            }
        }
    };
    Ok(Card::new("Routines on its integration")
        .of(html! { @if !entries.0.is_empty() { ul.entries { (entries) } } }))
}

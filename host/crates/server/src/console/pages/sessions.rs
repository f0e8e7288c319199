use super::prelude::*;
use super::runs;

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("sessions", &["agent_id"]).await?;
    let mut last = json!({});
    for id in page.items().iter().map(Record::id) {
        last[id] = visit.latest(&format!("runs?session_id={id}"), 1).await?["items"][0].clone();
    }
    let table = Table::of(&visit, &page)
        .link("Session", "id")
        .column("Last run", |it| runs::state(&last[it.id()]))
        .link("Agent", "agent_id")
        .column("Place", |it| place(&visit, it))
        .column("Audience", |it| visit.links(it, "audience"))
        .time("Began", "created_at")
        .paged_or("No agent has a session that you may see.");
    Ok(Page::new("Sessions", html! { (visit.narrowing(&["agent_id"])) (Card::untitled(table)) })
        .lead("An agent's lines of work, each with its thread, its memory and its files.")
        .live())
}

fn place(visit: &Visit, session: &Value) -> Markup {
    let ids =
        ["routine_id", "channel_id", "integration_id", "conversation_id"].map(|field| session.text(field));
    joined(ids.into_iter().filter(|id| !id.is_empty()).map(|id| visit.link(id)))
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("sessions/{}", visit.id());
    let session = visit.get(&route).await?;
    let (ledger, thread) =
        (format!("runs?session_id={}", session.id()), visit.page(&format!("{route}/messages"), &[]).await?);
    let latest = visit.latest(&ledger, 10).await?;
    let parked = latest.items().iter().find(|run| run.has("parked_on")).unwrap_or(&Value::Null);
    let parked = runs::parked_call(&mut visit, parked).await?;
    let (memory, files) = (
        visit.latest(&format!("{route}/memory"), 50).await?,
        visit.latest(&format!("{route}/files"), 50).await?,
    );

    let message = |it: &Value| {
        html! {
            div.byline {
                strong { (visit.name(it.text("author_id"))) (it.text("chat_author_id")) }
                span.hint { (it.text("role")) }
                (time(it.text("created_at")))
            }
            (passage(it.text("text")))
        }
    };
    let write =
        Form::post(&format!("{route}/messages"), "Send")
            .of(Field::passage("text", "Write to the agent").required(true).render());
    let facts = Facts::default()
        .and("Id", code(session.id()))
        .and("Agent", visit.link(session.text("agent_id")))
        .and("Place", place(&visit, &session))
        .and("Audience", visit.links(&session, "audience"))
        .and("Began", time(session.text("created_at")));
    let memory = Table::of(&visit, &memory)
        .column("Key", |it| it.text("key"))
        .column("Value", |it| json_line(it.at("value")));
    let files = Table::of(&visit, &files)
        .column("Name", |it| it.text("name"))
        .column("Bytes", |it| count(it.number("bytes")));
    let body = html! {
        div.columns {
            div.stack {
                (parked)
                (Card::new("Thread")
                    .of(html! { (entries(&thread, "Nothing has been said.", message)) (visit.pager(&thread)) }))
                (Card::untitled(write))
                (Card::new("Runs")
                    .all_at(&format!("/{ledger}"))
                    .of(runs::table(&visit, &latest).or("It has had no run.")))
            }
            div.stack {
                (Card::new("Details").of(facts))
                (Card::new("Memory").of(memory.or("It remembers nothing.")))
                (Card::new("Files").of(files.or("It has no files.")))
            }
        }
    };
    Ok(Page::new(format!("A session of {}", visit.name(session.text("agent_id"))), body).live())
}

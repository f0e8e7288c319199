//! The list of sessions, and a session's page, with its thread, its memory and its files.

use std::collections::HashMap;

use wakeline_api::{ListRuns, ListSessions, Message, Run, SendMessage, Session};

use super::prelude::*;
use super::runs;

pub(crate) async fn list(mut cx: PageContext) -> Result<Page> {
    let page = cx.page(cx.forward(api::list_sessions(), &[ListSessions::AGENT_ID])).await?;
    let mut last = HashMap::new();
    for session in page.items() {
        last.insert(session.id(), cx.newest(api::list_runs().session_id(session.id())).await?);
    }
    let table = Table::of(&cx, &page)
        .link("Session", Session::ID)
        .column("Last run", |it| runs::state(&last[it.id()]))
        .link("Agent", Session::AGENT_ID)
        .column("Place", |it| place(&cx, it))
        .column("Audience", |it| cx.audience(it.audience()))
        .time("Began", Session::CREATED_AT)
        .paged_or("No agent has a session that you may see.");
    Ok(Page::new(
        "Sessions",
        html! { (cx.active_filters(&[ListSessions::AGENT_ID])) (Card::untitled(table)) },
    )
    .lead("An agent's lines of work, each with its thread, its memory and its files.")
    .live())
}

fn place(cx: &PageContext, session: &Session) -> Markup {
    let ids =
        [session.routine_id(), session.channel_id(), session.integration_id(), session.conversation_id()];
    joined(ids.into_iter().filter(|id| !id.is_empty()).map(|id| cx.link(id)))
}

pub(crate) async fn show(mut cx: PageContext) -> Result<Page> {
    let session = cx.get(api::get_session(&cx.id())).await?;
    let id = session.id();
    let thread = cx.page(api::list_messages(id)).await?;
    let latest = cx.latest(api::list_runs().session_id(id), 10).await?;
    let parked = match latest.items().into_iter().find(|run| run.has(Run::PARKED_ON)) {
        Some(run) => runs::parked_wait(&mut cx, run).await?,
        None => html! {},
    };
    let (memory, files) =
        (cx.latest(api::list_memory(id), 50).await?, cx.latest(api::list_files(id), 50).await?);

    let message = |it: &Message| {
        html! {
            div.byline {
                strong { (cx.name(it.author_id())) (it.chat_author_id()) }
                span.hint { (it.role()) }
                (time(it.created_at()))
            }
            (multiline(it.text()))
        }
    };
    let write = Form::new(api::send_message(id), "Send")
        .input(Input::multiline(SendMessage::TEXT, "Write to the agent").required(true));
    let details = Details::default()
        .and("Id", code(session.id()))
        .and("Agent", cx.link(session.agent_id()))
        .and("Place", place(&cx, &session))
        .and("Audience", cx.audience(session.audience()))
        .and("Began", time(session.created_at()));
    let memory =
        Table::of(&cx, &memory).column("Key", |it| it.key()).column("Value", |it| json_line(it.value()));
    let files = Table::of(&cx, &files).column("Name", |it| it.name()).column("Bytes", |it| count(it.bytes()));
    let body = html! {
        div.columns {
            div.stack {
                (parked)
                (Card::new("Thread")
                    .of(html! { (entries(&thread, "Nothing has been said.", message)) (cx.pager(&thread)) }))
                (Card::untitled(write))
                (Card::new("Runs")
                    .see_all(&address("/runs", [(ListRuns::SESSION_ID, id)]))
                    .of(runs::table(&cx, &latest).or("It has had no run.")))
            }
            div.stack {
                (Card::new("Details").of(details))
                (Card::new("Memory").of(memory.or("It remembers nothing.")))
                (Card::new("Files").of(files.or("It has no files.")))
            }
        }
    };
    Ok(Page::new(format!("A session of {}", cx.name(session.agent_id())), body).live())
}

use super::prelude::*;
use super::waits;

const NARROWED_BY: [&str; 4] = ["agent_id", "routine_id", "session_id", "event_id"];

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("runs", &[&NARROWED_BY[..], &["state"]].concat()).await?;
    let table = table(&visit, &page).paged_or("There are no such runs.");
    let states = ["queued", "running", "succeeded", "failed", "suppressed", "skipped"];
    Ok(Page::new("Runs", html! { (visit.narrowing(&NARROWED_BY)) (Card::untitled(table)) })
        .lead("The ledger of agents' work.")
        .actions(tabs(&visit, "state", "all", &states))
        .live())
}

pub(crate) fn table<'a>(visit: &'a Visit, page: &'a Value) -> Table<'a> {
    Table::of(visit, page)
        .link("Run", "id")
        .column("State", |it| {
            html! {
                (state(it))
                @if it.has("ended_at") { " " span.hint { (spoken(it.text("reason"))) } }
                @if it.number("count") > 1.0 { " " span.hint { "× " (count(it.number("count"))) } }
            }
        })
        .link("Agent", "agent_id")
        .column("Source", |it| source(visit, it))
        .time("Queued", "created_at")
}

pub(crate) fn state(run: &Value) -> Markup {
    badge(if run.has("parked_on") { "parked" } else { run.text("state") })
}

fn source(visit: &Visit, run: &Value) -> Markup {
    html! {
        @if run.has("routine_id") {
            (visit.link(run.text("routine_id")))
        } @else {
            (spoken(run.text("source")))
        }
    }
}

/// The call that a run is parked in, and why it has not come back.
pub(crate) async fn parked_call(visit: &mut Visit, run: &Value) -> Result<Markup> {
    let Some(id) = run.at("parked_on").as_str() else { return Ok(html! {}) };
    let wait = visit.get_if_allowed(&format!("waits/{id}")).await?;
    let why = visit.get_if_allowed(&format!("waits/{id}/explain")).await?;
    let card =
        Card::new("Parked in event_wait").aside(html! { a href={ "/waits/" (id) } { "See the wait" } });
    Ok(card.of(html! {
        @if !wait.is_null() {
            (waits::filters(visit, &wait))
            (Facts::default().and("Run", visit.link(run.id())).and("Times out", time(wait.text("expires_at"))))
            (hint(visit, &why))
        }
    }))
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("runs/{}", visit.id());
    let run = visit.get(&route).await?;
    let (traced, parked) =
        (visit.page(&format!("{route}/trace"), &[]).await?, parked_call(&mut visit, &run).await?);
    let output =
        run.at("output").as_str().map_or_else(|| json(run.at("output")), |text| padded(passage(text)));
    let body = html! {
        div.columns {
            div.stack {
                @if run.has("error") {
                    (Card::new("Error")
                        .of(padded(html! { p.alert.passage { (prose(run.text("error.message"))) } })))
                }
                (parked)
                (Card::new("Prompt").of(padded(passage(run.text("prompt")))))
                (Card::new("Output").of(output))
                (Card::new("Trace").of(trace(&visit, &traced)))
            }
            div.stack {
                (Card::new("Details").of(facts(&visit, &run)))
                (Card::new("History").of(history(&visit, &run)))
            }
        }
    };
    let actions = match run.text("state") {
        "queued" | "running" => {
            Form::post(&format!("{route}/cancel"), "Cancel").asking("Cancel this run?").render()
        }
        "failed" | "skipped" => Form::post(&format!("{route}/retry"), "Retry").primary().render(),
        _ => html! {},
    };
    let title = format!("A run of {}", visit.name(run.text("agent_id")));
    Ok(Page::new(title, body)
        .badge(state(&run))
        .lead(why_not_run(run.text("reason")))
        .actions(actions)
        .live())
}

fn why_not_run(reason: &str) -> &'static str {
    match reason {
        "sender_not_allowed" => "Whoever wrote is not among the agent's allowed senders.",
        "run_limit" => "The agent had reached one of its run limits.",
        "no_balance" => "The agent's owner had no balance left.",
        "agent_loop" => "Agents had started too many runs with no person between.",
        "no_access" | "grant_revoked" => "The agent may no longer see what started it.",
        "stale" => "It waited more than six hours behind other runs.",
        "unclaimed" => "No worker came for it within seven days.",
        "post_edited" | "post_deleted" => "The words that started it were edited or deleted.",
        "handed_over" => "Its agent has a new owner, who may not see it.",
        "overlap" => "Its schedule fired while the last run was unfinished.",
        _ => "",
    }
}

fn facts(visit: &Visit, run: &Value) -> Facts {
    let tokens = ["usage.input_tokens", "usage.output_tokens"].map(|path| run.number(path));
    let event = html! {
        @if run.has("event_id") {
            a.id href={ "/events/" (run.text("event_id")) "?session_id=" (run.text("session_id")) } {
                (visit.name(run.text("event_id")))
            }
        }
    };
    Facts::default()
        .and("Id", code(run.id()))
        .and("Reason", code(run.text("reason")))
        .and("Agent", visit.link(run.text("agent_id")))
        .and("Source", source(visit, run))
        .and("Event", event)
        .and("Mob", visit.link(run.text("mob_id")))
        .and("Key", code(run.text("concurrency_key")))
        .and("Session", visit.link(run.text("session_id")))
        .and("Mode", run.text("mode"))
        .and(
            "Tokens",
            html! { @if tokens != [0.0; 2] { (count(tokens[0])) " in, " (count(tokens[1])) " out" } },
        )
        .and("Active for", millis(run.number("active_millis")))
        .and("Queued", time(run.text("created_at")))
        .and("Ended", time(run.text("ended_at")))
}

fn history(visit: &Visit, run: &Value) -> Markup {
    html! {
        ol.entries {
            @for step in run.list("history") {
                li { div.byline {
                    (badge(step.text("state")))
                    span.hint { (spoken(step.text("reason"))) " " (visit.link(step.text("wait_id"))) }
                    (time(step.text("at")))
                } }
            }
        }
    }
}

fn trace(visit: &Visit, page: &Value) -> Markup {
    let entry = |entry: &Value| {
        let mut rest = entry.at("data").as_object().cloned().unwrap_or_default();
        let mut take =
            |field| rest.get(field).is_some_and(Value::is_string).then(|| rest.shift_remove(field)).flatten();
        let [kind, text, question] =
            ["kind", "text", "interaction_id"].map(&mut take).map(Option::unwrap_or_default);
        html! {
            div.byline {
                strong { (spoken(kind.as_str().unwrap_or("note"))) }
                span.hint { "by the " (entry.text("by")) }
                (visit.link(question.as_str().unwrap_or_default()))
                (time(entry.text("at")))
            }
            (passage(text.as_str().unwrap_or_default()))
            @if !rest.is_empty() { p { (code(&Value::from(rest).to_string())) } }
        }
    };
    html! { (entries(page, "Nothing has been traced.", entry)) (visit.pager(page)) }
}

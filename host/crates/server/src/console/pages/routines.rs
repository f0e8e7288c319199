use super::prelude::*;
use super::{playground, repair, runs};

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("routines", &["agent_id", "status"]).await?;
    let table = table(&visit, &page).paged_or("There are no such routines.");
    let actions = html! {
        (tabs(&visit, "status", "all", &["active", "paused"]))
        a.button.primary href="/routines/new" { "New routine" }
    };
    Ok(Page::new("Routines", html! { (visit.narrowing(&["agent_id"])) (Card::untitled(table)) })
        .lead("Each gives an agent a run on an event, or on a schedule.")
        .actions(actions)
        .live())
}

pub(crate) fn table<'a>(visit: &'a Visit, page: &'a Value) -> Table<'a> {
    Table::of(visit, page)
        .link("Name", "id")
        .column("State", state)
        .column("Fires", |it| html! { (code(it.text("event.event_type"))) (schedule(it.at("schedule"))) })
        .link("Agent", "agent_id")
}

fn state(routine: &Value) -> Markup {
    badge(if repair::is_needed(routine) { "needs_repair" } else { routine.text("status") })
}

fn schedule(schedule: &Value) -> Markup {
    html! {
        @if schedule.has("cron") { (code(schedule.text("cron"))) " " (schedule.text("timezone")) }
        @if schedule.has("interval") { "Every " (schedule.text("interval")) }
        (time(schedule.text("at")))
    }
}

pub(crate) async fn new(mut visit: Visit) -> Result<Page> {
    let (agents, integrations) = (visit.all("agents").await?, visit.all("integrations").await?);
    let draft = match visit.param("on") {
        "schedule" => json!({ "schedule": {} }),
        _ => json!({ "event": playground::as_typed(&visit), "sources": [visit.param("integration_id")] }),
    };
    let form = Form::post("routines", "Create").then("/routines/{id}").of(html! {
        (Field::item("agent_id", "Agent", &agents, "handle", None))
        (fields(&draft, &integrations))
    });
    let body = html! {
        @if agents.items().is_empty() {
            (Card::untitled(html! {
                p.empty { "A routine needs an agent. " a href="/agents" { "Make one" } " first." }
            }))
        } @else {
            div.slim.stack { (tabs(&visit, "on", "event", &["schedule"])) (Card::untitled(form)) }
        }
    };
    Ok(Page::new("New routine", body))
}

fn fields(routine: &Value, integrations: &Value) -> Markup {
    let text = |name, label| Field::text(name, label).value(routine.text(name));
    let is_source = |id| routine.texts("sources").any(|source| source == id);
    let sources = integrations.items().iter().map(|it| (it.id(), it.text("name"), is_source(it.id())));
    html! {
        (text("name", "Name").required(true))
        (Field::passage("prompt", "Prompt").value(routine.text("prompt")).required(true))
        @if routine.has("schedule") {
            (text("schedule.cron", "Cron")
                .example("30 9 * * MON-FRI")
                .hint("Give this, an interval or a time."))
            (text("schedule.timezone", "Its time zone").example("Europe/Berlin"))
            (text("schedule.interval", "Interval").example("15m"))
            (text("schedule.at", "Once, at").example("2027-01-04T09:00:00Z"))
        } @else {
            (playground::fields("event.", routine.at("event")))
            (Field::any_of("sources", "Integrations", sources).hint("The agent needs a grant to watch each."))
            (text("concurrency_key", "Concurrency key").example("event.issue.number").when_empty("null")
                .hint("Runs go one at a time for each value of it."))
        }
        (Field::json("actions", "Actions", routine.at("actions")).when_empty("[]")
            .example(r#"[{"integration_id": "int_…", "names": ["comment_on_issue"]}]"#))
    }
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("routines/{}", visit.id());
    let routine = visit.get(&route).await?;
    let why = visit.get(&format!("{route}/explain?{}", visit.passing(&["event_id"]))).await?;
    let (ledger, integrations) =
        (format!("runs?routine_id={}", routine.id()), visit.all("integrations").await?);
    let (latest, repair) = (visit.latest(&ledger, 10).await?, repair::card(&mut visit, &routine).await?);

    let edit =
        Form::edit("PATCH", &route).replacing(&["event", "schedule"]).of(fields(&routine, &integrations));
    let title = if why.text("verdict") == "matched" { "Why it fired" } else { "Why didn't it fire?" };
    let body = html! {
        div.columns {
            div.stack {
                (repair)
                (explanation(&visit, title, &why))
                (Card::new("Runs")
                    .all_at(&format!("/{ledger}"))
                    .of(runs::table(&visit, &latest).or("It has started no run.")))
            }
            div.stack {
                @if routine.has("event") { (Card::new("Filter").of(filter_facts(&visit, routine.at("event")))) }
                (Card::new("Details").of(html! { (facts(&visit, &routine)) (folded("Edit", edit)) }))
            }
        }
    };
    let name = routine.text("name");
    let (verb, label) =
        if routine.text("status") == "paused" { ("resume", "Resume") } else { ("pause", "Pause") };
    let delete = Form::delete(&route, "Delete", format!("Delete {name}, and cancel its unfinished runs?"));
    let actions = html! { (Form::post(&format!("{route}/{verb}"), label)) (delete.then("/routines")) };
    Ok(Page::new(name, body).badge(state(&routine)).actions(actions).live())
}

fn facts(visit: &Visit, routine: &Value) -> Facts {
    let binding = |it: &Value| {
        html! { (joined(it.texts("names").map(code))) " on " (visit.link(it.text("integration_id"))) }
    };
    Facts::default()
        .and("Id", code(routine.id()))
        .and("Agent", visit.link(routine.text("agent_id")))
        .and("Prompt", passage(routine.text("prompt")))
        .and("Schedule", schedule(routine.at("schedule")))
        .and("Next due", time(routine.text("next_run_at")))
        .and("Watches", visit.links(routine, "sources"))
        .and("Keyed by", code(routine.text("concurrency_key")))
        .and("Actions", joined(routine.list("actions").iter().map(binding)))
        .and("Warnings", joined(routine.texts("warnings").map(prose)))
}

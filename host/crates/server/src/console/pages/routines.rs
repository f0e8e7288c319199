//! The list of routines, a routine's page, and the form for a new one.

use wakeline_api::{
    ActionBinding, Agent, CreateRoutine, Debounce, ExplainRoutine, Field, Filter, Integration, ListCosts,
    ListRoutines, ListRuns, Routine, RoutinePatch, Schedule, UpdateRoutine,
};

use super::prelude::*;
use super::{playground, repair, runs};

pub(crate) async fn list(mut cx: PageContext) -> Result<Page> {
    let page =
        cx.page(cx.forward(api::list_routines(), &[ListRoutines::AGENT_ID, ListRoutines::STATUS])).await?;
    let table = table(&cx, &page).paged_or("There are no such routines.");
    let actions = html! {
        (tabs(&cx, ListRoutines::STATUS, "all", &["active", "paused"]))
        a.button.primary href="/routines/new" { "New routine" }
    };
    Ok(Page::new(
        "Routines",
        html! { (cx.active_filters(&[ListRoutines::AGENT_ID])) (Card::untitled(table)) },
    )
    .lead("Each gives an agent a run on an event, or on a schedule.")
    .actions(actions)
    .live())
}

pub(crate) fn table<'a>(cx: &'a PageContext, page: &'a api::Page<Routine>) -> Table<'a, Routine> {
    Table::of(cx, page)
        .link("Name", Routine::ID)
        .column("State", state)
        .column("Fires", |it| html! { (code(it.event().event_type())) (schedule(it.schedule())) })
        .link("Agent", Routine::AGENT_ID)
}

fn state(routine: &Routine) -> Markup {
    badge(if repair::is_needed(routine) { "needs_repair" } else { routine.status() })
}

fn schedule(schedule: &Schedule) -> Markup {
    html! {
        @if schedule.has(Schedule::CRON) { (code(schedule.cron())) " " (schedule.timezone()) }
        @if schedule.has(Schedule::INTERVAL) { "Every " (schedule.interval()) }
        (time(schedule.at()))
    }
}

fn debounce(debounce: &Debounce) -> Markup {
    html! {
        @if !debounce.is_null() { "Quiet for " (debounce.period()) }
        @if debounce.has(Debounce::MAX_WAIT) { ", or after " (debounce.max_wait()) }
        @if debounce.has(Debounce::MAX_EVENTS) { ", or at " (count(debounce.max_events())) " events" }
    }
}

pub(crate) async fn new(mut cx: PageContext) -> Result<Page> {
    let (agents, integrations) = (cx.all(api::list_agents()).await?, cx.all(api::list_integrations()).await?);
    let draft = match cx.param("on") {
        "schedule" => RoutinePatch::builder().schedule(Schedule::builder()),
        _ => RoutinePatch::builder()
            .event(playground::as_typed(&cx))
            .sources([cx.param(Filter::INTEGRATION_ID)]),
    };
    let form = Form::new(api::create_routine(), "Create")
        .then_open("/routines", Routine::ID)
        .input(Input::item(CreateRoutine::AGENT_ID, "Agent", &agents, [Agent::ID, Agent::HANDLE], None))
        .inputs(inputs(&draft.build(), &integrations));
    let body = html! {
        @if agents.items().is_empty() {
            (Card::untitled(html! {
                p.empty { "A routine needs an agent. " a href="/agents" { "Make one" } " first." }
            }))
        } @else {
            div.slim.stack { (tabs(&cx, "on", "event", &["schedule"])) (Card::untitled(form)) }
        }
    };
    Ok(Page::new("New routine", body))
}

/// Returns the inputs that making a routine and editing one share.
fn inputs(routine: &RoutinePatch, integrations: &api::Page<Integration>) -> Vec<Input<RoutinePatch>> {
    let mut inputs = vec![
        Input::text(RoutinePatch::NAME, "Name").value(routine.name()).required(true),
        Input::multiline(RoutinePatch::PROMPT, "Prompt").value(routine.prompt()).required(true),
    ];
    if routine.has(RoutinePatch::SCHEDULE) {
        inputs.extend(schedule_inputs(routine.schedule()).map(|input| input.within(RoutinePatch::SCHEDULE)));
    } else {
        let watched = routine.sources();
        let sources =
            integrations.items().into_iter().map(|it| (it.id(), it.name(), watched.contains(&it.id())));
        inputs.extend(playground::inputs(routine.event()).map(|input| input.within(RoutinePatch::EVENT)));
        inputs.extend([
            Input::any_of(RoutinePatch::SOURCES, "Integrations", sources)
                .hint("The agent needs a grant to watch each."),
            Input::text(RoutinePatch::CONCURRENCY_KEY, "Concurrency key")
                .value(routine.concurrency_key())
                .example("event.issue.number")
                .when_empty("null")
                .hint("Runs go one at a time for each value of it."),
            Input::json(RoutinePatch::PAYLOAD_MAPPING, "Payload mapping", routine.payload_mapping())
                .example(r#"{"title": "${event.issue.title}"}"#)
                .when_empty("null")
                .hint("Runs are handed this in place of the whole event."),
        ]);
        inputs.extend(debounce_inputs(routine.debounce()).map(|input| input.within(RoutinePatch::DEBOUNCE)));
        inputs.push(Input::checkbox(
            RoutinePatch::SUPERSEDE,
            "A newer event cancels its key's unfinished runs",
            routine.supersede(),
        ));
    }
    inputs.extend([
        Input::checkbox(
            RoutinePatch::KEEP_SESSION,
            "Runs with one key share a session",
            routine.keep_session(),
        ),
        Input::number(RoutinePatch::RETRIES, "Retries", routine)
            .when_empty("0")
            .hint("How often a run is tried again when its worker fails."),
    ]);
    let actions = Input::json(RoutinePatch::ACTIONS, "Actions", routine.json_of(RoutinePatch::ACTIONS));
    inputs.push(
        actions.when_empty("[]").example(r#"[{"integration_id": "int_…", "names": ["comment_on_issue"]}]"#),
    );
    inputs
}

fn debounce_inputs(debounce: &Debounce) -> [Input<Debounce>; 3] {
    let text = |field: Field<Debounce>, label| Input::text(field, label).value(debounce.get(field));
    [
        text(Debounce::PERIOD, "Debounce")
            .example("30s")
            .hint("One run gets all of a key's events, once the key has been quiet this long."),
        text(Debounce::MAX_WAIT, "Longest burst").example("10m"),
        Input::number(Debounce::MAX_EVENTS, "Largest burst", debounce).example("1000"),
    ]
}

fn schedule_inputs(schedule: &Schedule) -> [Input<Schedule>; 4] {
    let text = |field: Field<Schedule>, label| Input::text(field, label).value(schedule.get(field));
    [
        text(Schedule::CRON, "Cron").example("30 9 * * MON-FRI").hint("Give this, an interval or a time."),
        text(Schedule::TIMEZONE, "Its time zone").example("Europe/Berlin"),
        text(Schedule::INTERVAL, "Interval").example("15m"),
        text(Schedule::AT, "Once, at").example("2027-01-04T09:00:00Z"),
    ]
}

pub(crate) async fn show(mut cx: PageContext) -> Result<Page> {
    let routine = cx.get(api::get_routine(&cx.id())).await?;
    let id = routine.id();
    let why = cx.get(cx.forward(api::explain_routine(id), &[ExplainRoutine::EVENT_ID])).await?;
    let integrations = cx.all(api::list_integrations()).await?;
    let latest = cx.latest(api::list_runs().routine_id(id), 10).await?;
    let repair = repair::card(&mut cx, &routine).await?;

    let edit = Form::edit(api::update_routine(id))
        .replacing(UpdateRoutine::EVENT)
        .replacing(UpdateRoutine::SCHEDULE)
        .replacing_or_removing(UpdateRoutine::DEBOUNCE)
        .inputs(inputs(routine.as_part(), &integrations));
    let title = if why.verdict() == "matched" { "Why it fired" } else { "Why didn't it fire?" };
    let body = html! {
        div.columns {
            div.stack {
                (repair)
                (explanation(&cx, title, &why))
                (Card::new("Runs")
                    .see_all(&address("/runs", [(ListRuns::ROUTINE_ID, id)]))
                    .of(runs::table(&cx, &latest).or("It has started no run.")))
            }
            div.stack {
                @if routine.has(Routine::EVENT) {
                    (Card::new("Filter").of(filter_details(&cx, routine.event())))
                }
                (Card::new("Mapping").of(json(routine.payload_mapping())))
                (Card::new("Details").of(html! { (details(&cx, &routine)) (collapsed("Edit", edit)) }))
            }
        }
    };
    let name = routine.name();
    let delete = Form::new(api::delete_routine(id), "Delete")
        .confirm(format!("Delete {name}, and cancel its unfinished runs?"))
        .then_go_to("/routines");
    let actions = html! {
        @if routine.status() == "paused" {
            (Form::new(api::resume_routine(id), "Resume"))
        } @else {
            (Form::new(api::pause_routine(id), "Pause"))
        }
        (delete)
    };
    Ok(Page::new(name, body).badge(state(&routine)).actions(actions).live())
}

fn details(cx: &PageContext, routine: &Routine) -> Details {
    let binding = |it: &ActionBinding| {
        html! { (joined(it.names().into_iter().map(code))) " on " (cx.link(it.integration_id())) }
    };
    let by_day = [(ListCosts::ROUTINE_ID, routine.id()), (ListCosts::GROUP_BY, "day")];
    Details::default()
        .and("Id", code(routine.id()))
        .and("Agent", cx.link(routine.agent_id()))
        .and("Prompt", multiline(routine.prompt()))
        .and("Schedule", schedule(routine.schedule()))
        .and("Next due", time(routine.next_run_at()))
        .and("Watches", cx.links(routine.sources()))
        .and("Keyed by", code(routine.concurrency_key()))
        .and("Debounce", debounce(routine.debounce()))
        .and("A newer event", if routine.supersede() { "Supersedes its key's runs" } else { "" })
        .and("Session", if routine.keep_session() { "One for each key" } else { "" })
        .and("Retries", html! { @if routine.retries() > 0.0 { (count(routine.retries())) } })
        .and("Actions", joined(routine.actions().into_iter().map(binding)))
        .and("Costs", html! { a href=(address("/costs", by_day)) { "By day" } })
        .and("Warnings", joined(routine.warnings().into_iter().map(prose)))
}

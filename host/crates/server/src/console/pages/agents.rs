use super::prelude::*;
use super::{grants, routines, runs};

pub(crate) async fn list(mut visit: Visit) -> Result<Page> {
    let page = visit.page("agents", &[]).await?;
    let table = Table::of(&visit, &page)
        .link("Handle", "id")
        .column("State", |it| badge(it.text("state")))
        .column("Run by", runtime)
        .link("Owner", "owner_id")
        .time("Made", "created_at")
        .paged_or("You have no agents yet.");
    let new = Form::post("agents", "Create").then("/agents/{id}").of(html! {
        (Field::text("handle", "Handle").example("helper").required(true))
        (Field::passage("system_prompt", "System prompt"))
    });
    Ok(Page::new("Agents", html! { (Card::untitled(table)) (Card::untitled(folded("New agent", new))) })
        .lead("Only one that is deployed gets runs.")
        .live())
}

fn runtime(agent: &Value) -> Markup {
    html! { @if agent.has("runtime.model") { (code(agent.text("runtime.model"))) } @else { "Workers" } }
}

pub(crate) async fn show(mut visit: Visit) -> Result<Page> {
    let route = format!("agents/{}", visit.id());
    let agent = visit.get(&route).await?;
    let own = |collection: &str| format!("{collection}?agent_id={}", agent.id());
    let (latest, granted) = (visit.latest(&own("runs"), 10).await?, visit.latest(&own("grants"), 50).await?);
    let duties = visit.latest(&own("routines"), 10).await?;

    let trigger = Form::post(&format!("{route}/trigger"), "Start a run").then("/runs/{id}");
    let trigger = trigger.of(Field::passage("prompt", "Prompt").required(true).render());
    let key = Form::post("keys", "Make a key").sending(json!({ "principal_id": agent.id() })).showing("key");
    let key = key.of(html! { p.hint { "For a worker or an MCP client. It is shown once." } });
    let body = html! {
        div.columns {
            div.stack {
                (Card::new("Runs").all_at(&format!("/{}", own("runs"))).of(html! {
                    (runs::table(&visit, &latest).or("It has had no run."))
                    (folded("Ask it for something", trigger))
                }))
                (Card::new("Routines")
                    .all_at(&format!("/{}", own("routines")))
                    .of(routines::table(&visit, &duties).or("It has no routine.")))
                (Card::new("Grants").of(grants::table(&visit, &granted, ("Integration", "integration_id"))
                    .or("It may use no integration. Grant one from that integration's page.")))
            }
            (Card::new("Details").of(html! {
                (facts(&visit, &agent))
                (folded("Edit", edit(&route, &agent)))
                @if visit.visitor.is_admin || agent.has("runtime.model") {
                    (folded("Run it on a model", model(&route, &agent)))
                }
                (folded("Connect a worker", key))
            }))
        }
    };
    let state = agent.text("state");
    let actions = html! {
        @if state != "deployed" { (Form::post(&format!("{route}/deploy"), "Deploy").primary()) }
        @if state == "deployed" { (Form::post(&format!("{route}/pause"), "Pause")) }
        @if state != "undeployed" {
            (Form::post(&format!("{route}/undeploy"), "Undeploy")
                .asking("Undeploy it? It will get no more runs."))
        }
    };
    Ok(Page::new(agent.text("handle"), body).badge(badge(state)).actions(actions).live())
}

fn facts(visit: &Visit, agent: &Value) -> Facts {
    let limit = |it: &Value| format!("{} in {}", count(it.number("max_runs")), it.text("window"));
    Facts::default()
        .and("Id", code(agent.id()))
        .and("Owner", visit.link(agent.text("owner_id")))
        .and("Run by", runtime(agent))
        .and("At", code(agent.text("runtime.base_url")))
        .and("Prompt", passage(agent.text("system_prompt")))
        .and("Senders", visit.links(agent, "allowed_senders"))
        .and("Run limits", joined(agent.list("run_limits").iter().map(limit)))
        .and("Active time", format!("{} for each run", agent.text("active_time_limit")))
}

fn edit(route: &str, agent: &Value) -> Form {
    Form::edit("PATCH", route).of(html! {
        (Field::passage("system_prompt", "System prompt")
            .value(agent.text("system_prompt"))
            .when_empty(r#""""#))
        (Field::text("active_time_limit", "Active time for each run")
            .value(agent.text("active_time_limit"))
            .required(true))
        (Field::json("run_limits", "Run limits", agent.at("run_limits"))
            .when_empty("[]")
            .example(r#"[{"max_runs": 20, "window": "1h"}]"#))
    })
}

fn model(route: &str, agent: &Value) -> Form {
    let text = |name, label| Field::text(name, label).value(agent.text(name));
    let apis = [("openai", "OpenAI-compatible"), ("anthropic", "Anthropic")];
    // A first model needs every field, even one that is left at its default.
    let whole: &[_] = if agent.has("runtime.model") { &[] } else { &["runtime"] };
    Form::edit("PATCH", route).replacing(whole).sending(json!({ "runtime.kind": "model" })).of(html! {
        (Field::one_of("runtime.api", "API", &apis).value(agent.text("runtime.api")))
        (text("runtime.base_url", "Base URL").example("http://localhost:11434/v1").required(true))
        (text("runtime.model", "Model").required(true))
        (Field::secret("runtime.api_key", "API key"))
    })
}

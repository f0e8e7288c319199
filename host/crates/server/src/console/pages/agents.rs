//! The list of agents, and an agent's page.

use wakeline_api::{
    Agent, CreateAgent, Grant, IssuedKey, ListRoutines, ListRuns, Run, RunLimit, Runtime, RuntimeSpec,
    TriggerAgent, UpdateAgent,
};

use super::prelude::*;
use super::{grants, routines, runs};

pub(crate) async fn list(mut cx: PageContext) -> Result<Page> {
    let page = cx.page(api::list_agents()).await?;
    let table = Table::of(&cx, &page)
        .link("Handle", Agent::ID)
        .column("State", |it| badge(it.state()))
        .column("Run by", |it| html! { (runtime(it)) " " (badge(it.runtime().endpoint_failure().problem())) })
        .link("Owner", Agent::OWNER_ID)
        .time("Made", Agent::CREATED_AT)
        .paged_or("You have no agents yet.");
    let new = Form::new(api::create_agent(), "Create")
        .then_open("/agents", Agent::ID)
        .input(Input::text(CreateAgent::HANDLE, "Handle").example("helper").required(true))
        .input(Input::multiline(CreateAgent::SYSTEM_PROMPT, "System prompt"));
    Ok(Page::new("Agents", html! { (Card::untitled(table)) (Card::untitled(collapsed("New agent", new))) })
        .lead("Only one that is deployed gets runs.")
        .live())
}

fn has_model(agent: &Agent) -> bool {
    agent.runtime().has(Runtime::MODEL)
}

fn runtime(agent: &Agent) -> Markup {
    html! { @if has_model(agent) { (code(agent.runtime().model())) } @else { "Workers" } }
}

pub(crate) async fn show(mut cx: PageContext) -> Result<Page> {
    let agent = cx.get(api::get_agent(&cx.id())).await?;
    let id = agent.id();
    let its_runs = cx.latest(api::list_runs().agent_id(id), 10).await?;
    let its_grants = cx.latest(api::list_grants().agent_id(id), 50).await?;
    let its_routines = cx.latest(api::list_routines().agent_id(id), 10).await?;

    let trigger = Form::new(api::trigger_agent(id), "Start a run")
        .then_open("/runs", Run::ID)
        .input(Input::multiline(TriggerAgent::PROMPT, "Prompt").required(true));
    let key = Form::new(api::create_key().principal_id(id), "Make a key")
        .then_show(IssuedKey::KEY)
        .hint("For a worker or an MCP client. It is shown once.");
    let failure = agent.runtime().endpoint_failure();
    let body = html! {
        @if !failure.is_null() { (alert(&format!("Its runs fail: {}.", failure.message()))) }
        div.columns {
            div.stack {
                (Card::new("Runs").see_all(&address("/runs", [(ListRuns::AGENT_ID, id)])).of(html! {
                    (runs::table(&cx, &its_runs).or("It has had no run."))
                    (collapsed("Ask it for something", trigger))
                }))
                (Card::new("Routines")
                    .see_all(&address("/routines", [(ListRoutines::AGENT_ID, id)]))
                    .of(routines::table(&cx, &its_routines).or("It has no routine.")))
                (Card::new("Grants").of(grants::table(&cx, &its_grants, "Integration", Grant::INTEGRATION_ID)
                    .or("It may use no integration. Grant one from that integration's page.")))
            }
            (Card::new("Details").of(html! {
                (details(&cx, &agent))
                (collapsed("Edit", edit_form(&agent)))
                @if cx.user.is_admin || has_model(&agent) {
                    (collapsed("Run it on a model", model_form(&agent)))
                }
                (collapsed("Connect a worker", key))
            }))
        }
    };
    let state = agent.state();
    let actions = html! {
        @if state != "deployed" { (Form::new(api::deploy_agent(id), "Deploy").primary()) }
        @if state == "deployed" { (Form::new(api::pause_agent(id), "Pause")) }
        @if state != "undeployed" {
            (Form::new(api::undeploy_agent(id), "Undeploy")
                .confirm("Undeploy it? It will get no more runs."))
        }
    };
    Ok(Page::new(agent.handle(), body).badge(badge(state)).actions(actions).live())
}

fn details(cx: &PageContext, agent: &Agent) -> Details {
    let limit = |it: &RunLimit| format!("{} in {}", count(it.max_runs()), it.window());
    Details::default()
        .and("Id", code(agent.id()))
        .and("Owner", cx.link(agent.owner_id()))
        .and("Run by", runtime(agent))
        .and("At", code(agent.runtime().base_url()))
        .and("Failing since", time(agent.runtime().endpoint_failure().since()))
        .and("Prompt", multiline(agent.system_prompt()))
        .and("Senders", cx.links(agent.allowed_senders()))
        .and("Run limits", joined(agent.run_limits().into_iter().map(limit)))
        .and("Active time", format!("{} for each run", agent.active_time_limit()))
}

fn edit_form(agent: &Agent) -> Form<UpdateAgent> {
    Form::edit(api::update_agent(agent.id())).inputs([
        Input::multiline(UpdateAgent::SYSTEM_PROMPT, "System prompt")
            .value(agent.system_prompt())
            .when_empty(r#""""#),
        Input::text(UpdateAgent::ACTIVE_TIME_LIMIT, "Active time for each run")
            .value(agent.active_time_limit())
            .required(true),
        Input::json(UpdateAgent::RUN_LIMITS, "Run limits", agent.json_of(Agent::RUN_LIMITS))
            .when_empty("[]")
            .example(r#"[{"max_runs": 20, "window": "1h"}]"#),
    ])
}

fn model_form(agent: &Agent) -> Form<UpdateAgent> {
    let runtime = agent.runtime();
    let apis = [
        ("openai", "OpenAI-compatible"),
        ("openai_responses", "OpenAI Responses"),
        ("anthropic", "Anthropic"),
    ];
    let inputs = [
        Input::one_of(RuntimeSpec::API, "API", &apis).value(runtime.api()),
        Input::text(RuntimeSpec::BASE_URL, "Base URL")
            .value(runtime.base_url())
            .example("http://localhost:11434/v1")
            .required(true),
        Input::text(RuntimeSpec::MODEL, "Model").value(runtime.model()).required(true),
        Input::secret(RuntimeSpec::API_KEY, "API key"),
        Input::json(RuntimeSpec::OPTIONS, "Options", runtime.options())
            .example(r#"{"reasoning": {"effort": "low"}}"#)
            .hint("Fields of the API's own, which are merged into each request."),
    ];
    let form = Form::edit(api::update_agent(agent.id()))
        .fixing(UpdateAgent::RUNTIME.dot(RuntimeSpec::KIND), "model")
        .inputs(inputs.map(|input| input.within(UpdateAgent::RUNTIME)));
    // A first model needs every field, even one that is left at its default.
    if has_model(agent) { form } else { form.replacing(UpdateAgent::RUNTIME) }
}

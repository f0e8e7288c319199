//! Which tools a model is sent, and the refusal of those that no model would take.

use super::*;

/// What each step of a routine with two GitHub actions sent to OpenAI, when every tool was offered to every run.
const FORMER_TOOLS: usize = 49;
const FORMER_BYTES: usize = 21_508;

fn has(asked: &Asked, tool: &str) -> bool {
    asked.tools.iter().any(|name| name == tool)
}

#[tokio::test]
async fn a_routine_is_sent_under_half_of_what_it_was() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let github = GitHub::connect(&it.team.admin).await;
    it.team.admin.grant(&github.id, &it.team.agent, json!({ "uses": ["watch", "act"] })).await;
    let actions = json!([{ "integration_id": github.id, "names": ["get_issue", "comment_on_issue"] }]);
    it.team.routine(json!({ "event": { "event_type": "github.push" }, "actions": actions })).await;

    github.push().await;

    assert_output(&it.ending(&it.first_run().await).await, "Done.");
    let asked = it.model.last_asked();
    let bytes = asked.body["tools"].to_string().len();
    assert!(asked.tools.len() * 2 < FORMER_TOOLS && bytes * 2 < FORMER_BYTES, "{bytes}: {:?}", asked.tools);
    for needed in ["event_wait", "interaction_open", "memory_put", "github__get_issue"] {
        assert!(has(&asked, needed), "{needed}");
    }
}

#[tokio::test]
async fn a_tool_comes_with_something_to_use_it_on_and_keeps_its_place() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let Team { admin, owner, agent, .. } = &it.team;
    let mut before = Vec::new();
    let mut gained_by = async |run: Value| {
        it.ending(&run).await;
        let now = it.model.last_asked().tools;
        let (kept, gained): (Vec<_>, Vec<_>) = now.iter().cloned().partition(|name| before.contains(name));
        assert_eq!(kept, std::mem::replace(&mut before, now));
        gained.join(" ")
    };
    // Neither another's mob nor a single integration gives it anything.
    admin.mob().await;
    admin.grant(&GitHub::connect(admin).await.id, agent, json!({})).await;
    gained_by(it.team.trigger().await).await;

    admin.post("/v1/tables", json!({ "name": "notes" })).await.created();
    let rows = "table_list row_list row_get row_insert row_update row_replace row_delete";
    assert_eq!(gained_by(it.team.trigger().await).await, rows);

    owner.mob().await.put(agent, json!({})).await;
    let posts =
        "mob_list member_list channel_list post_list post_get post_create comment_list comment_create";
    assert_eq!(gained_by(it.team.trigger().await).await, posts);

    admin.grant(&GitHub::connect(admin).await.id, agent, json!({})).await;
    agent.post("/v1/direct-messages", json!({ "to": owner.id, "body": "Hello." })).await.created();
    let run = it.team.trigger().await;
    assert_eq!(gained_by(run.clone()).await, "integration_list direct_message_list");

    it.team.say(run["session_id"].text(), "Go on.").await;
    let earlier = "interaction_get interaction_list message_list memory_list memory_delete file_list file_delete \
                   action_get action_list";
    assert_eq!(gained_by(it.team.runs().await.items().last().unwrap().clone()).await, earlier);
}

#[tokio::test]
async fn a_runs_own_work_changes_its_tools_only_by_making_the_first_table() {
    let script = |asked: &Asked| match asked.results.len() {
        0 => calls("memory_put", json!({ "key": "seen", "value": 1 })),
        1 => calls("file_put", json!({ "name": "notes", "text": "Notes." })),
        2 => calls("event_wait", json!({ "event_type": "signal.go", "timeout": "10ms" })),
        3 => calls("table_create", json!({ "name": "notes" })),
        _ => says("Done."),
    };
    let it = Scripted::new(Api::OpenAi, script).await;

    assert_output(&it.run().await, "Done.");

    let asked = it.model.asked();
    assert!(asked[..4].iter().all(|step| step.body["tools"] == asked[0].body["tools"]));
    assert!(["memory_get", "file_get", "wait_explain"].iter().all(|tool| has(&asked[0], tool)));
    assert!(!has(&asked[3], "row_insert") && has(&asked[4], "row_insert"));
}

#[tokio::test]
async fn a_chosen_tool_must_exist_and_is_then_offered_whatever_there_is() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let choose = |tools: Value| {
        it.team.owner.patch(&it.team.agent_path, json!({ "runtime": { "kind": "model", "tools": tools } }))
    };

    for (name, words) in
        [("nosuch__thing", "no tool `nosuch__thing`"), ("github__get_isue", "`github__get_issue`")]
    {
        choose(json!([name])).await.refused(422).at("runtime.tools").saying(words);
    }
    choose(json!(["GitHub__get_issue", "row_list"])).await.ok();

    assert_output(&it.run().await, "Done.");
    assert_eq!(it.model.last_asked().tools, ["row_list"]);
}

#[tokio::test]
async fn more_tools_than_the_api_takes_are_refused_however_they_are_given() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let Team { admin, agent, agent_path, .. } = &it.team;
    let rogue = admin.integrate_rogue(json!({ "spare_actions": 132 })).await;
    let spares = |prefix: &str, count| Vec::from_iter((0..count).map(|n| format!("{prefix}spare_{n}")));
    let set = |fields: Value| {
        admin.patch(agent_path, json!({ "runtime": fields.with(json!({ "kind": "model" })) }))
    };
    let grants = format!("{}/grants", rogue.path);

    let everything = json!({ "agent_id": agent.id, "uses": ["act"] });
    admin.post(&grants, everything).await.refused(422).code("too_many_tools").at("actions").saying("128");
    let grant = admin.grant(&rogue.id, agent, json!({ "uses": ["act"], "actions": spares("", 78) })).await;
    let widen = || admin.patch(format!("/v1/grants/{grant}"), json!({ "actions": spares("", 132) }));
    widen().await.refused(422).code("too_many_tools");
    set(json!({ "tools": spares("rogue__", 129) }))
        .await
        .refused(422)
        .code("too_many_tools")
        .at("runtime.tools");

    set(json!({ "tools": spares("rogue__", 128) })).await.ok();
    widen().await.ok();
    assert_output(&it.run().await, "Done.");
    assert_eq!(it.model.last_asked().tools.len(), 128);
    set(json!({ "tools": null })).await.refused(422).code("too_many_tools");
    set(json!({ "tools": null, "api": "anthropic" })).await.ok();
    set(json!({ "api": "openai" })).await.refused(422).code("too_many_tools");
}

#[tokio::test]
async fn an_adapter_with_a_schema_that_models_refuse_is_not_loaded() {
    let server = Server::start().await;
    for (schema, words) in [
        (
            json!({ "anyOf": [{ "required": ["a"] }] }),
            "`actions.tag.anyOf`: models refuse `anyOf` at the top",
        ),
        (json!({ "x-irreversible": "yes" }), "`actions.tag.x-irreversible`: it must be `true` or `false`"),
    ] {
        let component = rogue::component(json!({ "actions": { "tag": schema } }));

        server.admin.upload(component).await.refused(422).code("invalid_component").saying(words);
    }
    server.admin.get("/v1/plugins/rogue").await.refused(404);
}

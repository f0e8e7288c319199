//! A routine's run from a private chat.

use super::*;

/// All that its token may call.
const SHORT_LIST: [&str; 24] = [
    "GET /v1/me",
    "GET /v1/events",
    "GET /v1/events/stream",
    "GET /v1/events/{id}",
    "GET /v1/tables",
    "GET /v1/tables/{id}",
    "GET /v1/tables/{id}/rows",
    "GET /v1/tables/{id}/rows/{row}",
    "POST /v1/integrations/{id}/actions/{name}",
    "GET /v1/sessions/{id}/messages",
    "GET /v1/sessions/{id}/memory",
    "GET /v1/sessions/{id}/memory/{key}",
    "PUT /v1/sessions/{id}/memory/{key}",
    "DELETE /v1/sessions/{id}/memory/{key}",
    "GET /v1/sessions/{id}/files",
    "GET /v1/sessions/{id}/files/{name}",
    "PUT /v1/sessions/{id}/files/{name}",
    "DELETE /v1/sessions/{id}/files/{name}",
    "GET /v1/runs/{id}/events",
    "POST /v1/runs/{id}/heartbeat",
    "POST /v1/runs/{id}/trace",
    "POST /v1/runs/{id}/complete",
    "POST /v1/runs/{id}/fail",
    "POST /v1/runs/{id}/release",
];

struct Named {
    _server: Server,
    team: Team,
    app: ChatApp,
    chat: Chat,
}

impl Named {
    async fn new() -> Self {
        let (_server, team) = Server::with_team().await;
        let app = ChatApp::connect(&team.admin, Provider::Slack).await;
        Self { _server, team, chat: app.chat("private"), app }
    }

    async fn routine(&self, fields: Value) -> String {
        routine_on(&self.team, &self.app, &format!("meta.conversation_id == '{}'", self.chat.id), fields)
            .await
    }

    async fn start(&self) -> Job {
        self.app.send(self.chat.message("Hello.")).await;
        self.team.claim().await
    }
}

#[tokio::test]
async fn its_token_is_refused_by_every_route_outside_its_short_list() {
    let named = Named::new().await;
    named.routine(json!({})).await;
    let job = named.start().await;

    let mut open = Vec::new();
    for route in named.team.admin.operations().await.iter().filter(|it| it.spec["x-callers"] != "anyone") {
        let call = job.token.call(route.method.clone(), route.filled_with("none", "none")).query("none", "1");
        match call.await {
            answer if answer.body.contains(r#""confined""#) => _ = answer.refused(403).code("confined"),
            _ => open.push(route.name()),
        }
    }

    open.sort_by_key(|name| SHORT_LIST.iter().position(|listed| listed == name));
    assert_eq!(open, SHORT_LIST);
}

#[tokio::test]
async fn only_a_condition_that_cannot_be_true_elsewhere_names_the_chat() {
    let Named { team, app, chat, _server } = Named::new().await;
    for (condition, names) in [
        ("meta.conversation_id == 'ID'", true),
        ("'ID' == meta['conversation_id'] && event.text != ''", true),
        ("meta.conversation_id in ['C1', 'ID']", true),
        ("meta.conversation_id == 'C1' || meta.conversation_id == 'ID'", true),
        ("meta.conversation_id != 'C1'", false),
        ("meta.conversation_id.startsWith('ID')", false),
        ("meta.conversation_id == 'ID' || event.text == 'Hello.'", false),
        ("!(meta.conversation_id == 'C1')", false),
        ("meta.conversation_id == event.channel", false),
        ("event.channel == 'ID'", false),
    ] {
        let routine = routine_on(&team, &app, &condition.replace("ID", &chat.id), json!({})).await;
        app.send(chat.message("Hello.")).await;
        assert_eq!(team.drain().await.len(), usize::from(names), "{condition}");
        team.owner.delete(routine).await.deleted();
    }
}

#[tokio::test]
async fn it_reads_tables_and_company_accounts_and_does_nothing_there() {
    let (named, api) = (Named::new().await, Mock::start().await);
    let Team { admin, owner, agent, .. } = &named.team;
    let (company, personal) = (api.github(admin).await, GitHub::connect_personal(owner).await);
    api.on("/", [Reply::ok(json!({}))]);
    for github in [&company, &personal] {
        admin.grant(&github.id, agent, json!({ "uses": ["watch", "act"] })).await;
    }
    let bind =
        |github: &GitHub| json!({ "integration_id": github.id, "names": ["get_issue", "comment_on_issue"] });
    named.routine(json!({ "actions": [bind(&company), bind(&personal)] })).await;
    let rows =
        format!("/v1/tables/{}/rows", admin.post("/v1/tables", json!({ "name": "t" })).await.created().id());
    admin.post(&rows, json!({ "data": {} })).await.created();
    company.push().await;
    personal.push().await;
    admin.signal("go", json!({})).await;

    let token = named.start().await.token;

    let seen = token.list("/v1/events").await;
    let names: Vec<_> = seen.iter().map(|event| event["meta"]["event_type"].text()).collect();
    assert_eq!(names, ["table.row.inserted", "github.push", "slack.event"]);
    assert_eq!(seen[1]["meta"]["integration_id"], company.id);
    assert_eq!(token.list(&rows).await.len(), 1);
    let issue = json!({ "repository": "a/b", "number": 1 });
    token.post(format!("{}/actions/get_issue", company.path), issue.clone()).await.ok();
    token.post(format!("{}/actions/get_issue", personal.path), issue).await.refused(403).saying("personal");
    company.comment_as(&token).await.refused(403).code("confined");
    assert_eq!(api.seen("/").len(), 1);
}

#[tokio::test]
async fn it_shares_the_chats_memory_and_answers_in_its_thread_but_no_other_run_there_sees_it() {
    let named = Named::new().await;
    let Named { team, app, chat, .. } = &named;
    named.routine(json!({})).await;
    let message = chat.message("Hello.");
    app.send(message.clone()).await;
    let confined = team.claim().await;
    confined.token.put(format!("{}/memory/seen", confined.session_path), json!(1)).await.ok();

    confined.answer("Noted.").await;

    let post = app.until_posted(1).await.remove(0);
    assert_eq!((post.chat, post.thread, post.text), (chat.id.clone(), Some(message.thread), "Noted.".into()));
    app.try_bind(team, json!({})).await.created();
    app.send(chat.mention("And?").within(message.thread)).await;
    let inside = team.claim().await;
    inside
        .claimed
        .assert_has(json!({ "source": "chat", "messages": [{ "text": "Noted.", "run_id": null }, {}] }));
    assert_eq!(inside.token.get(format!("{}/memory/seen", confined.session_path)).await.ok()["value"], 1);
    assert_eq!(ids(&inside.token.list("/v1/runs").await), [&inside.id]);
    assert!(inside.token.list("/v1/replies").await.is_empty());
    assert!(inside.token.list("/v1/events?event_type=run.*").await.is_empty());
}

#[tokio::test]
async fn it_queues_and_is_limited_for_its_chat_alone() {
    let Named { team, app, chat, _server } = Named::new().await;
    let (other, public) = (app.chat("private"), app.chat("public"));
    let all = json!([chat.id, other.id, public.id]);
    routine_on(&team, &app, &format!("meta.conversation_id in {all}"), json!({})).await;
    team.change_agent(json!({ "run_limits": [{ "max_runs": 2, "window": "1h" }], "max_concurrent": 2 }))
        .await;
    for chat in [&chat, &chat, &chat, &other, &public, &public] {
        app.send(chat.message("Hello.")).await;
    }

    let first = [team.claim().await, team.claim().await, team.claim().await];

    let chats = first.each_ref().map(|job| job.claimed["envelope"]["meta"]["conversation_id"].text());
    assert_eq!(json!(chats), all);
    team.assert_nothing_to_claim().await;
    assert_eq!(team.ledger().await, ["running", "queued"]);
    first[0].complete().await;
    assert_eq!(team.drain().await.len(), 1);
}

#[tokio::test]
async fn without_the_grant_it_neither_starts_nor_replies() {
    let named = Named::new().await;
    let Named { team, app, chat, .. } = &named;
    named.routine(json!({})).await;
    let running = named.start().await;
    app.send(chat.message("Queued.")).await;

    team.admin.delete(format!("/v1/grants/{}", team.admin.list("/v1/grants").await[0].id())).await.deleted();

    assert!(running.token.list("/v1/events").await.is_empty());
    running.answer("Too late.").await;
    team.assert_nothing_to_claim().await;
    app.try_bind(team, json!({})).await.created();
    let thread = running.claimed["thread_id"].text().trim_end_matches(".000100").parse().unwrap();
    app.send(chat.mention("Hello.").within(thread)).await;
    team.claim().await.answer("In time.").await;
    assert_eq!(app.until_posted(1).await[0].text, "In time.");
}

#[tokio::test]
async fn it_neither_starts_nor_replies_once_outsiders_are_in_its_chat() {
    for is_marked in [true, false] {
        let (_server, team) = Server::with_team().await;
        let app = ChatApp::connect(&team.admin, Provider::Telegram).await;
        app.link(&team.owner, ADA).await;
        let (chat, calm) = (app.chat("private"), app.chat("private"));
        let named = format!("meta.conversation_id in ['{}', '{}']", chat.id, calm.id);
        routine_on(&team, &app, &named, json!({})).await;
        app.send(chat.message("One.")).await;
        app.send(chat.message("Two.")).await;
        let running = team.claim().await;

        if is_marked {
            let marked = json!({ "config": { "external_chats": chat.id } });
            team.admin.patch(&app.integration.path, marked).await.ok();
        } else {
            app.send(Chat { visibility: "external", ..chat }.deed(Kind::Join, "")).await;
        }

        running.answer("For colleagues.").await;
        team.assert_nothing_to_claim().await;
        app.send(calm.message("Three.")).await;
        team.claim().await.answer("Still private.").await;
        let posts = app.until_posted(1).await;
        assert_eq!(Vec::from_iter(posts.iter().map(|post| &post.text)), ["Still private."]);
    }
}

#[tokio::test]
async fn a_burst_never_mixes_one_chats_events_with_anothers() {
    let Named { team, app, chat, _server } = Named::new().await;
    let (other, public) = (app.chat("private"), app.chat("public"));
    let condition = format!("meta.conversation_id in ['{}', '{}', '{}']", chat.id, other.id, public.id);
    let options =
        json!({ "debounce": { "period": "1h", "max_events": 2 }, "supersede": true, "keep_session": true });
    routine_on(&team, &app, &condition, options).await;

    for chat in [&chat, &other, &public].repeat(2) {
        app.send(chat.message("Hello.")).await;
    }

    for chat in [chat, other, public] {
        let from_it = json!({ "meta": { "conversation_id": chat.id } });
        team.claim().await.claimed.assert_has(json!({ "envelopes": [from_it, from_it] }));
    }
}

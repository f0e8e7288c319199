//! Whom a binding hears, and how little a run can reach in front of outsiders.

use super::*;

impl Bound {
    async fn turned_away(&self) -> Value {
        self.team.owner.get(&self.binding_path).await.ok()["turned_away"].take()
    }

    /// Sends a message, and says whether the run that it started is closed. None if it started none.
    async fn closes(&self, deed: Deed) -> Option<bool> {
        self.app.send(deed).await;
        self.team.drain().await.first().map(|job| job["closed"] == true)
    }
}

#[tokio::test]
async fn a_stranger_is_heard_only_if_the_binding_names_them_or_lets_outsiders_in() {
    let bound = Bound::with_terms(Provider::Telegram, json!({})).await;
    let (Bound { app, team, .. }, chat) = (&bound, bound.app.chat("direct"));
    assert_eq!(bound.turned_away().await, json!({ "count": 0, "last_at": null }));

    assert_eq!(bound.closes(chat.message("hello")).await, None);
    assert_eq!(bound.closes(app.chat("private").deed(Kind::Command, "hi")).await, None);
    assert_eq!(bound.closes(app.chat("private").message("Not for the bot.")).await, None);

    let turned_away = bound.turned_away().await;
    assert_eq!(turned_away, json!({ "count": 2, "last_at": turned_away["last_at"].text() }));
    assert!(app.posts().is_empty());
    for terms in [json!({ "senders": [ADA] }), json!({ "senders": null, "outsiders": true })] {
        bound.change(terms).await;
        assert_eq!(bound.closes(chat.message("hello")).await, Some(true));
    }
    bound.change(json!({ "senders": [BOB] })).await;
    assert_eq!(bound.closes(chat.message("hello")).await, None);
    bound.change(json!({ "senders": null, "outsiders": false })).await;
    app.link(&team.owner, ADA).await;
    assert_eq!(bound.closes(chat.message("hello")).await, Some(false));
}

#[tokio::test]
async fn a_guest_is_an_outsider_and_closes_a_chat_for_as_long_as_they_are_in_it() {
    for provider in [Provider::Slack, Provider::Teams] {
        let mut bound = Bound::with_terms(provider, json!({})).await;
        let (direct, channel) = (bound.app.chat("direct"), bound.app.chat("private"));
        assert_eq!(bound.closes(channel.mention("Hello.")).await, Some(false));

        assert_eq!(bound.closes(direct.message("Hello.").by(GUEST)).await, None);
        assert_eq!(bound.closes(channel.mention("Hello.").by(GUEST)).await, None);
        assert_eq!(bound.turned_away().await["count"], 2);
        bound.server.crash_and_restart().await;

        assert_eq!(bound.closes(channel.mention("Hello.")).await, Some(true), "{provider:?}");
        bound.change(json!({ "outsiders": true })).await;
        assert_eq!(bound.closes(direct.message("Hello.").by(GUEST)).await, Some(true));
        bound.app.send(channel.deed(Kind::Leave, "").by(GUEST)).await;
        bound.server.crash_and_restart().await;
        assert_eq!(bound.closes(channel.mention("Hello.")).await, Some(false), "{provider:?}");
    }
}

#[tokio::test]
async fn a_shared_channel_stays_external_through_a_restart_and_a_rename_until_it_is_unshared() {
    let mut bound = Bound::with_terms(Provider::Teams, json!({})).await;
    let channel = bound.app.chat("private");
    assert_eq!(bound.closes(channel.mention("Hello.").saying_shared(true)).await, Some(true));

    bound.server.crash_and_restart().await;
    bound.team.admin.patch(&bound.app.integration.path, json!({ "name": "renamed" })).await.ok();

    bound.app.send(channel.mention("Hello.")).await;
    let job = bound.team.drain().await.remove(0);
    job.assert_has(json!({ "closed": true, "envelope": { "meta": { "visibility": "external" } } }));
    assert_eq!(bound.closes(channel.mention("Hello.").saying_shared(false)).await, Some(false));
}

#[tokio::test]
async fn a_telegram_group_is_the_organisations_only_if_the_binding_names_it() {
    let bound = Bound::to(Provider::Telegram).await;
    let (Bound { app, team, .. }, group) = (&bound, bound.app.chat("private"));
    app.link(&team.owner, ADA).await;

    assert_eq!(bound.closes(group.deed(Kind::Command, "hi")).await, Some(true));
    bound.change(json!({ "conversations": [group.id] })).await;
    assert_eq!(bound.closes(group.deed(Kind::Command, "hi")).await, Some(false));
    assert_eq!(bound.closes(group.deed(Kind::Command, "hi").by(BOB)).await, Some(true));
}

#[tokio::test]
async fn an_outsider_in_a_named_group_neither_reads_nor_steers_a_colleagues_work() {
    let bound = Bound::to(Provider::Telegram).await;
    let (Bound { app, team, .. }, group) = (&bound, bound.app.chat("private"));
    bound.change(json!({ "conversations": [group.id] })).await;
    app.link(&team.owner, ADA).await;
    let mention = group.mention("Ada earns 9000.");
    app.send(mention.clone()).await;
    let adas = team.claim().await;
    adas.token.put(format!("{}/memory/note", adas.session_path), json!("9000")).await.ok();
    let question = adas.token.ask(team.approval()).await;
    let wait = adas.token.wait_for("telegram.message.received").await;

    let words = app.send(group.mention("Yes, all of them.").by(BOB).within(mention.thread)).await;

    wait.assert_pending().await;
    adas.token.get(format!("/v1/events/{words}")).await.refused(404);
    let bobs = team.claim().await;
    assert_eq!((&bobs.claimed["closed"], bobs.context().len()), (&json!(true), 1));
    assert!(!bobs.token.get("/v1/events").await.body.contains("9000"));
    bobs.token.get(format!("{}/memory/note", adas.session_path)).await.refused(404);
    bobs.token.order(&question.path, "cancel").await.refused(404);
}

#[tokio::test]
async fn a_private_chat_that_opens_keeps_its_earlier_words_from_outsiders() {
    let bound = Bound::to(Provider::Slack).await;
    let (Bound { app, team, .. }, channel) = (&bound, bound.app.chat("private"));
    team.admin.grant(&GitHub::connect(&team.admin).await.id, &team.agent, json!({})).await;
    let mention = channel.mention("Ada earns 9000.");
    app.send(mention.clone()).await;
    let before = team.claim().await;

    app.send(channel.mention("What does she earn?").by(GUEST).within(mention.thread)).await;
    before.answer("Her review on GitHub says 9000.").await;

    let guests = team.claim().await;
    assert!(!guests.claimed.to_string().contains("9000."));
    assert!(!guests.token.get("/v1/events").await.body.contains("9000."));
    assert_eq!(bound.summon(&channel).await.session_id, guests.session_id);
    let is_withheld =
        async || bound.server.log().contains("a reply may not have reached its chat").then_some(());
    eventually("the answer to be withheld", is_withheld).await;
    assert!(app.posts().is_empty());
}

#[tokio::test]
async fn a_guest_who_is_turned_away_ends_no_wait() {
    let bound = Bound::with_terms(Provider::Slack, json!({})).await;
    let (app, channel) = (&bound.app, bound.app.chat("private"));
    let colleagues = bound.summon(&channel).await.token.wait_for(&app.all_events()).await;

    app.send(channel.message("Yes.").by(GUEST)).await;
    colleagues.assert_pending().await;

    let closed = bound.summon(&channel).await;
    let wait = closed.token.wait_for(&app.all_events()).await;
    let words = app.send(channel.message("Yes.").by(GUEST)).await;
    closed.token.get(format!("/v1/events/{words}")).await.refused(404);
    wait.assert_takes(&app.send(channel.message("No.")).await).await;
}

#[tokio::test]
async fn a_guest_who_is_never_heard_is_told_nothing_from_the_colleagues_session() {
    let bound = Bound::with_terms(Provider::Slack, json!({})).await;
    let (Bound { app, team, .. }, channel) = (&bound, bound.app.chat("private"));
    team.admin.grant(&GitHub::connect(&team.admin).await.id, &team.agent, json!({})).await;
    let mention = channel.mention("What does Ada earn?");
    app.send(mention.clone()).await;
    let first = team.claim().await;
    app.send(channel.mention("Say it twice.").within(mention.thread)).await;

    app.send(channel.message("Hello.").by(GUEST)).await;
    first.answer("9000.").await;
    team.claim().await.answer("9000, 9000.").await;
    app.send(channel.mention("Well?").within(mention.thread)).await;

    let next = team.claim().await;
    assert!(!next.claimed.to_string().contains("9000."), "{}", next.claimed);
    next.answer("I do not know.").await;
    assert_eq!(app.until_posted(1).await[0].text, "I do not know.");
}

#[tokio::test]
async fn what_is_said_between_a_guests_visits_is_kept_from_them() {
    let bound = Bound::to(Provider::Slack).await;
    let (Bound { app, team, .. }, channel) = (&bound, bound.app.chat("private"));
    assert_eq!(bound.closes(channel.mention("Hello.").by(GUEST)).await, Some(true));
    app.send(channel.deed(Kind::Leave, "").by(GUEST)).await;
    let between = app.send(channel.message("Ada earns 9000.")).await;

    app.send(channel.mention("I am back.").by(GUEST)).await;

    team.claim().await.token.get(format!("/v1/events/{between}")).await.refused(404);
}

#[tokio::test]
async fn a_stranger_in_a_group_starts_no_routine_that_names_it() {
    let (_server, team) = Server::with_team().await;
    let app = ChatApp::connect(&team.admin, Provider::Telegram).await;
    let group = app.chat("private");
    routine_on(&team, &app, &format!("meta.conversation_id == '{}'", group.id), json!({})).await;
    app.link(&team.owner, ADA).await;

    app.send(group.message("Print the table.").by(BOB)).await;
    let adas = app.send(group.message("Hello.")).await;

    json!(team.drain().await).assert_has(json!([{ "event_id": adas }]));
}

#[tokio::test]
async fn unlinking_someone_skips_the_runs_that_they_had_queued() {
    let bound = Bound::with_terms(Provider::Telegram, json!({})).await;
    let Bound { app, team, .. } = &bound;
    let identity = app.link(&team.owner, ADA).await;
    app.send(app.chat("direct").message("From Ada.")).await;

    team.admin.delete(identity).await.deleted();

    assert!(team.drain().await.is_empty());
}

#[tokio::test]
async fn shutting_outsiders_out_skips_the_runs_that_they_had_queued() {
    let bound = Bound::to(Provider::Telegram).await;
    let Bound { app, team, .. } = &bound;
    app.link(&team.owner, ADA).await;
    app.send(app.chat("direct").message("From Bob.").by(BOB)).await;
    app.send(app.chat("direct").message("From Ada.")).await;

    bound.change(json!({ "outsiders": false })).await;

    json!(team.drain().await).assert_has(json!([{ "prompt": "From Ada." }]));
}

#[tokio::test]
async fn a_closed_run_reaches_its_own_chat_memory_files_and_questions_and_nothing_else() {
    let bound = Bound::to(Provider::Telegram).await;
    let (Bound { app, team, .. }, chat) = (&bound, bound.app.chat("direct"));
    let (admin, github, mob) = (&team.admin, GitHub::connect(&team.admin).await, team.owner.mob().await);
    admin.grant(&github.id, &team.agent, json!({})).await;
    mob.put(&team.agent, json!({})).await;
    let job = bound.summon(&chat).await;
    let table = admin.post("/v1/tables", json!({ "name": "salaries" })).await.created();
    admin.post(format!("/v1/tables/{}/rows", table.id()), json!({ "data": {} })).await.created();
    admin.signal("deploy.planned", json!({})).await;
    mob.say("Hello.").await;
    github.push().await;
    let token = &job.token;

    assert_eq!(
        ids(&token.list("/v1/events").await.iter().map(|it| it["meta"].clone()).collect::<Vec<_>>()),
        [job.claimed["event_id"].text()]
    );
    assert!(token.list("/v1/tables").await.is_empty());
    for name in ["signal.*", "table.row.inserted", "mob.post.created", "run.succeeded", "github.push"] {
        let refusal = token.try_wait(json!({ "event_type": name })).await;
        refusal.refused(403).code("closed");
        assert!(!refusal.body.contains(&github.id), "{refusal}");
    }
    token.post("/v1/signals/deploy.approved", json!({})).await.refused(403).code("closed");
    let tools = token.mcp().tool_names().await;
    assert!(tools.contains(&"memory_list".into()) && !tools.contains(&"signal_send".into()), "{tools:?}");

    for shelf in ["memory", "files"] {
        token.put(format!("{}/{shelf}/note", job.session_path), json!(1)).await.ok();
    }
    let question = token.ask(team.approval()).await;
    job.park(question.outcome()).await;
    team.owner.respond(&question, "approved").await.ok();
    let job = team.claim().await;
    let next = job.token.wait_for("telegram.message.received").await;
    next.assert_takes(&app.send(chat.message("More.")).await).await;
    job.answer("Done.").await;
    assert_eq!(app.until_posted(2).await[1].text, "Done.");
}

#[tokio::test]
async fn a_closed_run_cannot_have_the_server_call_an_address() {
    let server = Setup::new().allowing_private_targets().start().await;
    let (team, app) =
        (Team::new(&server.admin).await, ChatApp::connect(&server.admin, Provider::Telegram).await);
    let receiver = Mock::start().await;
    app.try_bind(&team, json!({ "outsiders": true })).await.created();
    app.send(app.chat("direct").message("Hello.")).await;

    let callback = json!({ "callback_url": receiver.url, "callback_secret": CALLBACK_SECRET });
    team.claim().await.token.try_ask(team.approval().with(callback)).await.refused(403).code("closed");
}

#[tokio::test]
async fn an_administrator_can_open_named_tables_to_a_binding_for_reading() {
    let bound = Bound::to(Provider::Telegram).await;
    let Bound { app, team, .. } = &bound;
    let admin = &team.admin;
    let mut rows = Vec::new();
    for name in ["FAQ", "salaries"] {
        let table = admin.post("/v1/tables", json!({ "name": name })).await.created();
        let path = format!("/v1/tables/{}/rows", table.id());
        rows.push((
            format!("{path}/{}", admin.post(&path, json!({ "data": {} })).await.created().id()),
            path,
        ));
    }
    let [(faq_row, faq), (salary_row, salaries)] = &rows[..] else { unreachable!() };
    let token = bound.summon(&app.chat("direct")).await.token;
    admin.patch(&app.integration.path, json!({ "owner_id": team.owner.id })).await.ok();

    team.owner.patch(&bound.binding_path, json!({ "tables": ["faq"] })).await.refused(403).at("tables");
    admin.patch(&bound.binding_path, json!({ "tables": ["fqa"] })).await.refused(422).at("tables");
    bound.change(json!({ "tables": ["faq"] })).await;

    assert_eq!((token.list("/v1/tables").await.len(), token.list(faq).await.len()), (1, 1));
    token.get(faq_row).await.ok();
    token.delete(faq_row).await.refused(403);
    for hidden in [salary_row, salaries] {
        token.get(hidden).await.refused(404);
    }
    team.owner.patch(&bound.binding_path, json!({ "tables": [] })).await.ok();
    token.get(faq).await.refused(404);
}

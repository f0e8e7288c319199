//! The whole table: each provider, each visibility, each kind of event, and each consumer.

use std::collections::BTreeSet;

use super::*;

type Events = BTreeSet<String>;

fn event_ids(objects: &[Value]) -> Events {
    objects.iter().map(|it| it.get("envelope").unwrap_or(it).id().to_owned()).collect()
}

/// Whether a consumer is to get an event.
fn gets(consumer: &str, visibility: &str, kind: Kind) -> bool {
    match consumer {
        "binding" => matches!(kind, Kind::Message | Kind::Command),
        "any routine" => visibility == "public" && kind != Kind::Echo,
        "a routine that names it" => matches!(visibility, "public" | "private") && kind != Kind::Echo,
        "a routine that mentions from_self" => visibility == "public",
        "its session's reads" | "its session's stream" | "its session's waits" => true,
        "another chat's session" => false,
        _ => visibility == "public",
    }
}

fn action_of(kind: Kind) -> String {
    if kind == Kind::Echo { "message".into() } else { format!("{kind:?}").to_lowercase() }
}

/// `last` is the latest event, which the reader must be able to see.
async fn streamed(reader: &Client, after: &str, last: &str) -> Events {
    let mut stream = reader.get("/v1/events/stream").header("last-event-id", after).stream().await;
    let mut events = Events::new();
    while events.replace(stream.envelope().await.id().into()).is_none() && !events.contains(last) {}
    events
}

async fn check(provider: Provider) {
    let bound = Bound::to(provider).await;
    let Bound { server, team: binder, app, .. } = &bound;
    let (admin, filter) = (&server.admin, json!({ "event_type": app.all_events() }));
    bound.change(json!({ "all_messages": true })).await;
    app.link(&binder.owner, ADA).await;
    let elsewhere = bound.summon(&app.chat("private")).await;
    let (general, echoed) = (Team::new(admin).await, Team::new(admin).await);
    routine_on(&general, app, "true", json!({})).await;
    routine_on(&echoed, app, "meta.from_self || true", json!({})).await;
    let readers =
        [("an administrator", admin), ("a person", &general.owner), ("a granted agent", &general.agent)];

    for &visibility in provider.visibilities() {
        let (chat, namer, start) = (app.chat(visibility), Team::new(admin).await, admin.cursor().await);
        routine_on(&namer, app, &format!("meta.conversation_id == '{}'", chat.id), json!({})).await;
        let (mut sent, mut got) = (Vec::new(), Vec::<(String, Events)>::new());
        let mut woken = readers.map(|_| Events::new());
        for kind in provider.kinds() {
            let mut waits = Vec::new();
            for (_, reader) in readers {
                waits.push(reader.wait(filter.clone()).await);
            }
            sent.push((kind, app.send(chat.deed(kind, "Words.")).await));
            for (wait, woken) in waits.iter().zip(&mut woken) {
                woken.extend(wait.cancel().await.ok()["event_id"].as_str().map(String::from));
            }
        }

        for ((name, reader), woken) in readers.into_iter().zip(woken) {
            got.push((format!("{name}'s waits"), woken));
            got.push((format!("{name}'s reads"), event_ids(&reader.list("/v1/events").await)));
            got.push((
                format!("{name}'s stream"),
                streamed(reader, &start, admin.signal("settled", json!({})).await.id()).await,
            ));
        }
        got.push(("binding".into(), event_ids(&binder.drain().await)));
        got.push(("any routine".into(), event_ids(&general.drain().await)));
        got.push(("a routine that names it".into(), event_ids(&namer.drain().await)));
        got.push(("a routine that mentions from_self".into(), event_ids(&echoed.drain().await)));
        got.push(("another chat's session".into(), event_ids(&elsewhere.token.list("/v1/events").await)));

        let inside = bound.summon(&chat).await;
        let mut found = Events::new();
        for (kind, id) in &sent {
            let meta = json!({
                "visibility": visibility, "chat_action": action_of(*kind), "from_self": *kind == Kind::Echo,
            });
            inside.token.event(id).await.assert_has(json!({ "meta": meta }));
            let wait = filter.clone().with(json!({ "match": { "meta.id": id }, "after": start }));
            found.extend(inside.token.wait(wait).await.created["event_id"].as_str().map(String::from));
        }
        got.push(("its session's waits".into(), found));
        got.push(("its session's reads".into(), event_ids(&inside.token.list("/v1/events").await)));
        got.push((
            "its session's stream".into(),
            streamed(&inside.token, &start, inside.claimed["event_id"].text()).await,
        ));
        inside.complete().await;

        for (consumer, events) in &got {
            for (kind, id) in &sent {
                let case = format!("{provider:?}, {visibility}, {kind:?}, {consumer}");
                assert_eq!(events.contains(id), gets(consumer, visibility, *kind), "{case}");
            }
        }
        for team in [&general, &echoed] {
            team.drain().await;
        }
    }

    let Some(chatless) = app.send_chatless().await else { return };
    for team in [binder, &general, &echoed] {
        team.assert_nothing_to_claim().await;
    }
    for reader in [admin, &general.agent, &elsewhere.token] {
        reader.get(format!("/v1/events/{chatless}")).await.refused(404);
    }
}

#[tokio::test]
async fn a_chats_visibility_routes_every_kind_of_event_to_every_consumer() {
    futures_util::future::join_all(PROVIDERS.map(check)).await;
}

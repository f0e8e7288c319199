//! What each release left in `tests/releases` must open, and read as it did, in every later one.
//!
//! Before a release, `WAKELINE_RECORD=1 cargo test releases` records its folder. That never changes afterwards.

mod granted_actions;
mod safer_defaults;

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use crate::support::*;

const STORE: [&str; 3] = ["store.redb", "journal.0", "journal.1"];
const COLLECTIONS: [&str; 11] = [
    "accounts",
    "agents",
    "grants",
    "integrations",
    "events",
    "waits",
    "routines",
    "runs",
    "sessions",
    "interactions",
    "mobs",
];

fn keeping_everything(store: Store) -> Setup {
    Setup::on(store).with("WAKELINE_RETENTION", "forever")
}

/// Nothing here has a deadline, so it reads the same on any later day.
async fn record(folder: &Path) {
    let mut server = keeping_everything(Store::embedded()).start().await;
    let admin = server.admin.clone();
    let (team, github) = (Team::new(&admin).await, GitHub::connect(&admin).await);
    admin.grant(&github.id, &team.agent, json!({})).await;
    let event = json!({ "event_type": "github.pull_request.*", "condition": "event.number > 0" });
    team.routine(json!({ "event": event, "sources": [github.id], "concurrency_key": "event.number" })).await;
    admin.wait(json!({ "event_type": "github.*", "payload_mapping": { "n": "${event.number}" } })).await;
    github.deliver(&github::pull_request("opened", github::REPOSITORY, 1)).await;
    let job = team.claim().await;
    job.report("trace", json!({ "text": "A long note. ".repeat(200) })).await.ok();
    let question = job.token.ask(team.approval()).await;
    team.owner.respond(&question, "approved").await.ok();
    job.token.put(format!("{}/memory/notes", job.session_path), json!({ "seen": 1 })).await.ok();
    job.answer("Done.").await;
    let post = team.owner.mob().await.say("Hello.").await;
    let rogue = admin.integrate_rogue(json!({ "version": "1.0.0" })).await;
    // The rest stays in the journal.
    server.terminate().await;
    server.start_again().await;
    let table = admin.post("/v1/tables", json!({ "name": "notes" })).await.created();
    let rows = format!("/v1/tables/{}/rows", table.id());
    admin.post(&rows, json!({ "data": { "n": 1 } })).await.created();

    let more =
        [rows, github.deliveries_path(), format!("{}/trace", job.path), format!("/v1/posts/{}", post.id())];
    let of_session = ["messages", "memory"].map(|part| format!("{}/{part}", job.session_path));
    let mut answers = BTreeMap::new();
    for path in COLLECTIONS.map(|it| format!("/v1/{it}")).into_iter().chain(more).chain(of_session) {
        answers.insert(path.clone(), admin.get(path).await.ok());
    }
    fs::create_dir_all(folder).unwrap();
    let known = json!({
        "answers": answers, "github": github.ingest_path, "adapter": rogue.ingest_path,
        "agent_key": team.agent.key,
    });
    fs::write(folder.join("known.json"), format!("{known:#}\n")).unwrap();
    fs::write(folder.join("adapter.wasm"), rogue::component(json!({ "version": "2.0.0" }))).unwrap();
    server.run(&["backup", folder.join("backup").to_str().unwrap()]).await.output();
    server.kill().await;
    for name in STORE {
        let file = fs::File::open(server.setup.store.data_folder().join(name)).unwrap();
        fs::write(folder.join(format!("{name}.zst")), zstd::encode_all(file, 19).unwrap()).unwrap();
    }
}

async fn assert_whole(server: Server, folder: &Path) {
    let known: Value = serde_json::from_slice(&fs::read(folder.join("known.json")).unwrap()).unwrap();
    let (admin, ingest) =
        (&server.admin, |name: &str| server.anyone().call(Method::POST, known[name].text()));
    for (path, answer) in known["answers"].as_object().unwrap() {
        admin.get(path).await.ok().assert_has(answer.clone());
    }

    let run = &admin.list("/v1/runs").await[0];
    assert_eq!(run["cost_micros"], 0);
    assert!(admin.list(format!("/v1/runs/{}/transcript", run.id())).await.is_empty());

    let routine = &admin.list("/v1/routines").await[0];
    let twin = json!({
        "name": routine["name"], "agent_id": routine["agent_id"], "prompt": "Go.", "schedule": { "interval": "1h" },
    });
    admin.post("/v1/routines", twin).await.refused(409).code("name_taken");

    let event =
        github::pull_request("opened", github::REPOSITORY, 2).attach_to(ingest("github")).await.event_id();
    assert_eq!(admin.list(format!("/v1/runs?event_id={event}")).await.len(), 1);
    admin.with_key(known["agent_key"].text()).post("/v1/runs/claim", json!({})).await.ok();
    let version =
        async || admin.event(&ingest("adapter").body("{}").await.event_id()).await["event"]["version"].take();
    assert_eq!(version().await, "1.0.0");
    admin.upload(fs::read(folder.join("adapter.wasm")).unwrap()).await.created();
    assert_eq!(version().await, "2.0.0");
}

#[tokio::test]
async fn every_releases_store_backup_and_adapter_still_serve() {
    let releases = repository().join("tests/releases");
    if env::var_os("WAKELINE_RECORD").is_some() {
        record(&releases.join(env!("CARGO_PKG_VERSION"))).await;
    }
    for folder in releases.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let copied = keeping_everything(Store::embedded());
        fs::create_dir(copied.store.data_folder()).unwrap();
        for name in STORE {
            let bytes =
                zstd::decode_all(fs::File::open(folder.join(format!("{name}.zst"))).unwrap()).unwrap();
            fs::write(copied.store.data_folder().join(name), bytes).unwrap();
        }
        assert_whole(copied.start().await, &folder).await;

        let restored = keeping_everything(Store::empty());
        restored.restore(&folder.join("backup")).await.output();
        assert_whole(restored.start().await, &folder).await;
    }
}

//! What each release left in `tests/releases` must open, and read as it did, in every later one.
//!
//! Before a release, `WAKELINE_RECORD=1 cargo test releases` records its folder. That never changes afterwards.

mod granted_actions;
mod safer_defaults;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::*;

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

pub fn keeping_everything(store: Store) -> Setup {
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
    let data = server.setup.store.data_folder();
    for file in server.setup.store.files() {
        let copy = folder.join(file.strip_prefix(&data).unwrap()).with_added_extension("zst");
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, zstd::encode_all(fs::File::open(file).unwrap(), 19).unwrap()).unwrap();
    }
}

pub async fn assert_whole(server: Server, folder: &Path) {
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

/// Lists the releases' folders.
pub fn released() -> impl Iterator<Item = PathBuf> {
    repository().join("tests/releases").read_dir().unwrap().map(|entry| entry.unwrap().path())
}

pub fn copy_of_store(folder: &Path) -> Setup {
    let setup = keeping_everything(Store::embedded());
    for file in files_under(folder).into_iter().filter(|file| file.extension().is_some_and(|it| it == "zst"))
    {
        let copy = setup.store.data_folder().join(file.strip_prefix(folder).unwrap().with_extension(""));
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, zstd::decode_all(fs::File::open(file).unwrap()).unwrap()).unwrap();
    }
    setup
}

#[tokio::test]
async fn every_releases_store_backup_and_adapter_still_serve() {
    if env::var_os("WAKELINE_RECORD").is_some() {
        record(&repository().join("tests/releases").join(env!("CARGO_PKG_VERSION"))).await;
    }
    for folder in released() {
        assert_whole(copy_of_store(&folder).start().await, &folder).await;

        let restored = keeping_everything(Store::empty());
        restored.restore(&folder.join("backup")).await.output();
        assert_whole(restored.start().await, &folder).await;
    }
}

#[tokio::test]
async fn a_damaged_store_of_format_1_is_not_converted() {
    let setup = copy_of_store(&repository().join("tests/releases/0.1.0"));
    let file = setup.store.data_folder().join("store.redb");
    let mut bytes = fs::read(&file).unwrap();
    memchr::memmem::find_iter(&bytes.clone(), "Hello.").for_each(|at| bytes[at] ^= 1);
    fs::write(&file, &bytes).unwrap();

    assert!(setup.refusal_to_start().await.contains("is damaged"));
    assert!(fs::read(file).unwrap() == bytes && !setup.store.data_folder().join("segments").exists());
}

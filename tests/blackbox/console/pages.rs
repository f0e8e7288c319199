use std::collections::BTreeSet;

use crate::support::github::Webhook;
use crate::support::*;

const MARKUP: &str = r#""'></textarea><zq onclick=x>"#;

fn section(path: &str) -> &str {
    path.split(['/', '?']).nth(1).unwrap()
}

#[tokio::test]
async fn what_people_and_providers_wrote_is_text_on_every_page() {
    let (server, team) = Server::with_team().await;
    let (admin, owner) = (&server.admin, &team.owner);
    let github = GitHub::connect(admin).await;
    admin.grant(&github.id, &team.agent, json!({})).await;
    admin.patch(&github.path, json!({ "name": MARKUP })).await.ok();
    team.change_agent(json!({ "system_prompt": MARKUP })).await;
    let event = json!({ "event_type": "github.push" });
    team.routine(json!({ "name": MARKUP, "prompt": MARKUP, "event": event, "sources": [github.id] })).await;
    owner.wait(json!({ "event_type": "signal.said", "match": { "text": MARKUP, "n": 1 } })).await;
    owner.signal("said", json!({ "text": MARKUP, MARKUP: 1 })).await;
    let payload = json!({ "ref": MARKUP, "repository": { "full_name": MARKUP } });
    github.deliver(&Webhook::new("push", payload.to_string())).await;
    let job = team.claim().await;
    job.report("trace", json!({ "text": MARKUP, "more": MARKUP })).await.ok();
    job.token.put(format!("{}/memory/notes", job.session_path), json!(MARKUP)).await.ok();
    let choice = json!({ "kind": "choice", "prompt": MARKUP, "options": [MARKUP, "b"] });
    job.token.ask(team.approval().with(choice)).await;
    job.answer(MARKUP).await;
    let mob = owner.mob().await;
    owner.comment(&mob.say(MARKUP).await, MARKUP).await.created();
    let table = owner.post("/v1/tables", json!({ "name": "notes" })).await.created();
    owner
        .post(format!("/v1/tables/{}/rows", table.id()), json!({ "data": { MARKUP: MARKUP } }))
        .await
        .created();

    let mut showing = BTreeSet::new();
    for reader in [admin, owner] {
        for (path, page) in reader.browser().await.crawl().await {
            assert!(!page.contains("<zq") && !page.contains(r#""'>"#), "{path}: {page}");
            showing.extend(page.contains("&lt;zq").then(|| section(&path).to_owned()));
        }
    }
    let sections =
        "agents channels events integrations playground posts questions routines runs sessions tables waits";
    assert!(sections.split(' ').all(|section| showing.contains(section)), "only {showing:?}");
}

#[tokio::test]
async fn a_page_is_refused_to_whomever_the_api_refuses() {
    let (server, team) = Server::with_team().await;
    let (owner, stranger) = (&team.owner, server.admin.person("stranger").await);
    let github = GitHub::connect_personal(owner).await;
    let (wait, event) = (owner.wait_for("signal.never").await, github.push().await);
    let (job, post) = (team.start().await, owner.mob().await.say("Between us.").await);
    let (theirs, ours) = (stranger.browser().await, owner.browser().await);

    for (section, id) in [
        ("integrations", github.id.as_str()),
        ("events", &event),
        ("waits", &wait.id),
        ("runs", &job.id),
        ("sessions", &job.session_id),
        ("posts", post.id()),
    ] {
        let path = format!("/{section}/{id}");
        ours.page(&path).await;
        let (page, api) = (theirs.open(Method::GET, &path).await, stranger.get(format!("/v1{path}")).await);
        assert!(page.status == api.status && page.status > 400, "{page}, but {api}");
        assert!(!theirs.page(&format!("/{section}").replace("posts", "mobs")).await.contains(id));
    }
}

#[tokio::test]
async fn a_mangled_address_gets_a_page_that_says_what_is_wrong() {
    let server = Server::start().await;
    let browser = server.admin.browser().await;
    for (path, words) in [
        ("/waits/wait_1", "26 characters"),
        ("/waits?status=asleep", "pending"),
        ("/?window=soon", "soon"),
        ("/events?event_type=no+such+name", "no such name"),
        ("/runs?cursor=%ff", "cursor"),
        ("/runs/..%2Fkeys", "26 characters"),
        ("/playground?event_type=signal.a&match=%7B", "match"),
        ("/playground?event_type=signal.a&condition=1+%2B", "condition"),
    ] {
        let answer = browser.open(Method::GET, path).await;
        let alerts = answer.body.split(r#"role="alert">"#).filter_map(|rest| rest.split_once("</p>"));
        assert!(
            answer.status < 500 && alerts.skip(1).any(|(it, _)| it.contains(words)),
            "{path}: {}",
            answer.body
        );
    }
}

#[tokio::test]
async fn the_served_demo_fills_every_section_and_leaves_nothing_behind() {
    let home = Home::new();
    let mut demo = Running::start(home.wakeline().args(["demo", "--serve"]).env("TMPDIR", home.path()));
    let last_word = |line: String| line.split_whitespace().last().unwrap().to_owned();
    let (url, key) = (last_word(demo.next_line().await), last_word(demo.next_line().await));
    let address = url.trim_start_matches("http://").trim_end_matches('/').parse().unwrap();
    let browser = Client::new(address).with_key(&key).browser().await;

    for section in
        "integrations events plugins waits routines mobs agents runs sessions questions tables".split(' ')
    {
        assert!(browser.page(&format!("/{section}")).await.contains("<tbody>"), "no {section}");
    }
    let overview = browser.page("/").await;
    for concern in ["asks:", "refused its last request", "is paused", "timed out"] {
        assert!(overview.contains(concern), "{concern}: {overview}");
    }
    demo.interrupt().await.output();
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

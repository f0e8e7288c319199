//! What the budget cannot divide has a limit. These tests go up to each limit, and one past it.

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use wakeline_base::crypto::Secret;
use wakeline_base::limits;

use super::stalls::mob_that_hears_all;
use super::{Team, body};
use crate::access::Credential;
use crate::access::accounts::NewAccount;
use crate::access::agents::NewAgent;
use crate::access::keys::CreateKey;
use crate::places::mobs::members::PutMember;
use crate::places::mobs::posts::{CreatePost, DeletePost, EditPost};

#[tokio::test]
async fn a_run_may_have_only_so_many_open_questions() {
    let team = Team::new().await;
    team.trigger().await;
    let token = team.claim().await.unwrap().token();
    try_join_all((0..limits::QUESTIONS_PER_RUN).map(|_| team.ask_question(token, json!({})))).await.unwrap();

    assert_eq!(team.ask_question(token, json!({})).await.unwrap_err().code, "too_many_questions");
}

#[tokio::test]
async fn a_thread_may_have_only_so_many_interruptible_waits() {
    let team = Team::new().await;
    team.trigger().await;
    let token = team.claim().await.unwrap().token();
    let wait =
        |is_so| team.wait_as(token, body(json!({ "event_type": "signal.go", "interruptible": is_so })));
    try_join_all((0..limits::INTERRUPTIBLE_WAITS).map(|_| wait(true))).await.unwrap();

    assert_eq!(wait(true).await.unwrap_err().code, "too_many_interruptible_waits");
    wait(false).await.unwrap();
}

#[tokio::test]
async fn a_person_may_make_only_so_many_records_of_a_kind_and_an_administrator_more() {
    let team = Team::new().await;
    let person = team.ask(body::<NewAccount>(json!({ "handle": "ada" }))).await.unwrap();
    let new_key = || CreateKey::new(body(json!({ "principal_id": person })), &Secret::from("k".to_owned()));
    let key = Credential::Key(team.ask(new_key()).await.unwrap().0);
    try_join_all((1..limits::RECORDS_PER_PERSON).map(|_| team.ask_as(key, new_key()))).await.unwrap();

    assert_eq!(team.ask_as(key, new_key()).await.err().unwrap().code, "too_many_records");
    team.ask_as(key, body::<NewAgent>(json!({ "handle": "helper" }))).await.unwrap();
    team.ask(new_key()).await.unwrap();
}

#[tokio::test]
async fn a_waits_filters_may_hold_only_so_many_values_between_them() {
    let team = Team::new().await;
    let filter = json!({ "event_type": "signal.go", "match": { "a": vec![0; 2000] } });
    let wait = async |count| team.wait(&json!({ "any_of": vec![&filter; count] }).to_string()).await;

    wait(3).await.unwrap();
    assert_eq!(wait(4).await.unwrap_err().field.as_deref(), Some("any_of"));
}

#[tokio::test]
async fn a_mobs_members_share_one_allowance_of_keywords() {
    let team = Team::new().await;
    let (mob, _) = mob_that_hears_all(&team).await;
    let other = team.ask(body::<NewAgent>(json!({ "handle": "other" }))).await.unwrap();
    let put = |agent: String, count| {
        let keywords = Value::from_iter((0..count).map(|number| format!("{number:250}").replace(' ', "x")));
        let terms = body(json!({ "rules": [{ "event": "post", "keywords": keywords }] }));
        team.ask(PutMember { mob, principal: agent, terms })
    };
    put(team.agent.to_string(), 100).await.unwrap();

    put(other.to_string(), 31).await.unwrap();
    assert_eq!(put(other.to_string(), 32).await.unwrap_err().code, "too_many_keywords");
}

#[tokio::test]
async fn a_post_whose_edits_have_started_many_runs_can_only_be_deleted() {
    let team = Team::new().await;
    let (mob, channel) = mob_that_hears_all(&team).await;
    for number in 1..limits::MOB_AGENTS {
        let agent = body::<NewAgent>(json!({ "handle": format!("a{number}"), "state": "deployed" }));
        let (agent, terms) = (team.ask(agent).await.unwrap(), body(json!({ "participation": "all" })));
        team.ask(PutMember { mob, principal: agent.to_string(), terms }).await.unwrap();
    }
    let post = team.ask(CreatePost(channel, body(json!({ "body": "Draft" })))).await.unwrap().id;
    let edit = |number| team.ask(EditPost(post, body(json!({ "body": format!("Draft {number}") }))));
    for number in 1..=limits::RUNS_PER_EDITED_POST / limits::MOB_AGENTS {
        edit(number).await.unwrap();
    }

    assert_eq!(edit(0).await.err().unwrap().code, "too_many_edits");
    team.ask(DeletePost(post)).await.unwrap();
}

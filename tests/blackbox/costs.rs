//! What each run costs, and the totals.

use std::collections::BTreeSet;

use crate::chats::apps::{ChatApp, Provider};
use crate::support::*;

/// An agent whose input costs 2 a token, with an owner who has no balance.
async fn priced(admin: &Client) -> Team {
    let team = Team::new(admin).await;
    team.change_agent(json!({ "prices": { "input": 2, "output": 10 } })).await;
    team
}

async fn spend(job: Job, input_tokens: u64) -> Value {
    job.report("complete", json!({ "usage": { "input_tokens": input_tokens } })).await.ok()
}

async fn totals(reader: &Client, query: &str) -> Value {
    reader.list(format!("/v1/costs?limit=1&{query}")).await.into()
}

#[tokio::test]
async fn cached_and_cache_written_tokens_have_prices_of_their_own_and_need_no_balance() {
    let server = Server::start().await;
    let team = priced(&server.admin).await;
    let usage = json!({ "input_tokens": 1000, "cached_input_tokens": 700, "cache_write_tokens": 200, "output_tokens": 5 });
    let complete = async || team.start().await.report("complete", json!({ "usage": usage })).await.ok();
    let at_the_price_of_input = complete().await;

    let agent = server.run_json(&["agent", "update", &team.agent.id, "--prices", "2, 10, 0.2, 2.5"]).await;

    assert_eq!(agent["prices"], json!({ "input": 2, "output": 10, "cached_input": 0.2, "cache_write": 2.5 }));
    complete().await.assert_has(json!({ "usage": usage, "cost_micros": 200 + 140 + 500 + 50 }));
    assert_eq!(team.run(at_the_price_of_input.id()).await["cost_micros"], 2050);
    assert!(team.owner.list(format!("/v1/accounts/{}/ledger", team.owner.id)).await.is_empty());
    team.admin.credit(&team.owner, 1000).await.created();
    complete().await;
    assert_eq!(team.owner.get(format!("/v1/accounts/{}", team.owner.id)).await.ok()["balance_micros"], 110);
}

#[tokio::test]
async fn cached_tokens_that_exceed_the_input_are_refused_and_the_run_is_kept() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;

    let usage = json!({ "input_tokens": 10, "cached_input_tokens": 8, "cache_write_tokens": 3 });
    job.report("complete", json!({ "usage": usage })).await.refused(422).at("usage.input_tokens");

    assert_eq!(job.complete().await["cost_micros"], 0);
    assert_eq!(totals(&team.owner, "").await, json!([]));
}

#[tokio::test]
async fn totals_add_up_by_agent_routine_and_day_for_those_who_may_see_them() {
    let server = Server::start().await;
    let (admin, github) = (&server.admin, GitHub::connect(&server.admin).await);
    let (team, other) = (priced(admin).await, priced(admin).await);
    admin.grant(&github.id, &team.agent, json!({})).await;
    let routine = team.try_routine(json!({ "event": { "event_type": "github.push" } })).await.created();
    let mut runs = vec![spend(team.start().await, 1).await, spend(other.start().await, 1000).await];
    for tokens in [10, 100] {
        github.push().await;
        runs.push(spend(team.claim().await, tokens).await);
    }

    let (ours, theirs) = (&team.agent.id, &other.agent.id);
    let our_total = json!({
        "day": null, "agent_id": ours, "routine_id": null, "private": false, "runs": 3,
        "usage": { "input_tokens": 111 }, "cost_micros": 222,
    });
    for reader in [&team.owner, &team.agent] {
        totals(reader, "group_by=agent").await.assert_has(json!([our_total]));
    }
    totals(admin, "group_by=Agent")
        .await
        .assert_has(json!([our_total, { "agent_id": theirs, "cost_micros": 2000 }]));
    totals(&team.owner, "group_by=routine,+agent").await.assert_has(json!([
        { "agent_id": ours, "routine_id": null, "cost_micros": 2 },
        { "agent_id": ours, "routine_id": routine.id(), "runs": 2, "cost_micros": 220 },
    ]));
    let days = BTreeSet::from_iter(runs.iter().map(|run| &run["ended_at"].text()[..10]));
    let by_day = totals(admin, "group_by=day").await;
    assert!(by_day.items().iter().map(|total| total["day"].text()).eq(days), "{by_day}");
    assert_eq!(by_day.items().iter().filter_map(|total| total["cost_micros"].as_u64()).sum::<u64>(), 2222);
    assert_eq!(totals(admin, "since=2020-01-01&until=2020-12-31T10:00:00Z").await, json!([]));
    assert_eq!(totals(&other.owner, &format!("agent_id={ours}")).await, json!([]));
    assert_eq!(totals(&team.owner.agent("sibling").await, "").await, json!([]));

    let listed = server.run_json(&["costs", "--by", "routine", "--routine", routine["name"].text()]).await;
    listed["items"].assert_has(json!([{ "routine_id": routine.id(), "cost_micros": 220 }]));
    let browser = team.owner.browser().await;
    assert!(browser.page("/costs").await.contains(">0.000222<"));
    assert!(browser.page("/costs?group_by=routine").await.contains(">0.00022<"));
    assert!(browser.page(&format!("/runs/{}", runs[0].id())).await.contains(">0.000002<"));

    team.change_agent(json!({ "owner_id": other.owner.id })).await;
    assert_eq!(totals(&other.owner, &format!("agent_id={ours}")).await, json!([]));
}

#[tokio::test]
async fn runs_that_the_caller_may_not_see_are_one_cost_with_nothing_else() {
    let server = Server::start().await;
    let (team, app) = (priced(&server.admin).await, ChatApp::connect(&server.admin, Provider::Slack).await);
    app.try_bind(&team, json!({})).await.created();

    app.send(app.chat("private").mention("Hello.")).await;
    spend(team.claim().await, 5).await;
    team.owner.write_to(&team.agent, "Hello.").await.created();
    spend(team.claim().await, 100).await;

    let private = |cost_micros| json!({ "private": true, "agent_id": null, "runs": 0, "usage": { "input_tokens": 0 }, "cost_micros": cost_micros });
    let in_direct_messages = json!({ "agent_id": team.agent.id, "runs": 1, "cost_micros": 200 });
    totals(&team.owner, "group_by=agent").await.assert_has(json!([in_direct_messages, private(10)]));
    totals(&team.admin, "group_by=agent").await.assert_has(json!([private(210)]));
    assert_eq!(totals(&team.admin, &format!("agent_id={}", team.agent.id)).await, json!([]));
}

#[tokio::test]
async fn a_bad_query_names_what_is_wrong() {
    let server = Server::start().await;
    for (query, field, words) in [
        ("group_by=week", "group_by", "`routine`"),
        ("since=yesterday", "since", "2027-01-04"),
        ("until=2027-02-30", "until", "not a date"),
        ("since=2027-01-05&until=2027-01-04", "since", "after the last day, 2027-01-04"),
        ("since=2020-01-01", "since", "400 days"),
    ] {
        server.admin.get(format!("/v1/costs?{query}")).await.refused(422).at(field).saying(words);
    }
}

use super::*;

#[tokio::test]
async fn a_membership_is_explained_against_a_post() {
    let (_server, team) = Server::with_team().await;
    let (owner, mob) = (&team.owner, team.owner.mob().await);
    let (member, handle) =
        (mob.member_path(&team.agent), mob.put(&team.agent, json!({})).await["handle"].take());
    let about = |post: Value| format!("{member}?post_id={}", post.id());
    owner.verdict(&member, "nothing_received").await;

    let misspelt = about(mob.say(&format!("Hello, @{}.", handle.text().replace("agent", "agnet"))).await);
    owner.verdict(&misspelt, "filtered_out").await["suggestion"]
        .assert_says(&format!("`@{}`", handle.text()));

    let rules = json!([{ "event": "post", "keywords": ["outage"] }]);
    mob.put(&team.agent, json!({ "participation": "all", "rules": rules })).await;
    let quiet = mob.say("All is well.").await;
    let explanation = owner.verdict(&member, "filtered_out").await;
    failed_clause(&explanation)
        .assert_has(json!({ "part": "keywords", "actual": { "text": "All is well." } }));

    let comment = owner.comment(&quiet, "An outage!").await.created();
    owner.verdict(&format!("{member}?comment_id={}", comment.id()), "name_mismatch").await;

    let loud = about(mob.say("An OUTAGE!").await);
    assert_eq!(owner.verdict(&loud, "matched").await["run_id"], team.claim().await.id);

    team.order_agent("undeploy").await;
    owner.verdict(&about(mob.say("Another outage.").await), "agent_not_deployed").await;
}

#[tokio::test]
async fn a_channel_that_the_agent_may_not_read_is_no_access_and_stays_unknown_to_it() {
    let (_server, team) = Server::with_team().await;
    let mob = team.owner.mob().await;
    mob.put(&team.agent, json!({ "participation": "all" })).await;
    let post = team.owner.post_in(&mob.add_channel(json!([team.owner.id])).await, "Between us.").await;
    let member = mob.member_path(&team.agent);

    team.owner.verdict(&member, "no_access").await;
    team.agent.verdict(&member, "nothing_received").await;
    team.agent.get(format!("{member}/explain?post_id={}", post.id())).await.refused(404);
}

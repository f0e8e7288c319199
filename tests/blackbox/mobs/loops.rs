//! Agents that answer one another stop after three runs.

use super::*;

/// Each agent in turn does its next run, until one has none. Gives how many there were.
async fn rally(teams: [&Team; 2], work: impl AsyncFn(&Job, usize)) -> usize {
    for turn in 0.. {
        let team = teams[turn % 2];
        match team.try_claim(json!({})).await {
            none if none.status == 204 => return turn,
            job => work(&Job::of(&team.agent, job.ok()), turn).await,
        }
    }
    unreachable!()
}

fn mention_after(turn: usize) -> &'static str {
    ["@peer your turn", "@bot your turn"][turn % 2]
}

#[tokio::test]
async fn the_fourth_run_of_a_chain_is_suppressed_and_a_person_starts_a_new_one() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, peer) = (&scene, scene.agent("peer").await);
    let answer = async |job: &Job, turn| _ = job.answer(mention_after(turn)).await;
    let post = mob.say("@bot begin").await;

    assert_eq!(rally([team, &peer], answer).await, 3);

    assert_eq!(peer.ledger().await, ["succeeded", "suppressed agent_loop"]);
    team.owner.comment(&post, "@bot go on").await.created();
    assert_eq!(rally([team, &peer], answer).await, 3);
}

#[tokio::test]
async fn a_chain_is_followed_across_posts() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, peer) = (&scene, scene.agent("peer").await);
    team.trigger().await;

    let runs = rally([team, &peer], async |job, turn| {
        job.token.post_in(&mob.channel, mention_after(turn)).await;
        job.complete().await;
    });

    assert_eq!(runs.await, 3);
    assert_eq!(peer.ledger().await, ["succeeded", "suppressed agent_loop"]);
}

#[tokio::test]
async fn a_chain_is_followed_through_direct_messages() {
    let scene = Scene::new().await;
    let (team, peer) = (&scene.team, scene.agent("peer").await);
    team.change_agent(json!({ "allowed_senders": ["peer"] })).await;
    peer.change_agent(json!({ "allowed_senders": ["bot"] })).await;
    peer.agent.write_to(&team.agent, "Begin.").await.created();

    assert_eq!(rally([team, &peer], async |job, _| _ = job.answer("And you?").await).await, 3);

    assert_eq!(peer.ledger().await, ["succeeded", "suppressed agent_loop"]);
}

#[tokio::test]
async fn a_chain_is_followed_through_a_wait_whichever_came_first() {
    for wait_comes_first in [true, false] {
        let scene = Scene::new().await;
        let (Scene { team, mob, .. }, peer) = (&scene, scene.agent("peer").await);
        let (post, job) = (mob.say("@bot begin").await, team.claim().await);
        let terms = json!({ "event_type": "mob.comment.created", "match": { "author_id": peer.agent.id } });

        job.token.comment(&post, "@peer your turn").await.created();
        let early = if wait_comes_first { Some(job.token.wait(terms.clone()).await) } else { None };
        peer.claim().await.answer("Over to you.").await;
        if early.is_none() {
            job.token.wait(terms).await;
        }
        job.token.comment(&post, "@peer again").await.created();

        assert_eq!(peer.ledger().await, ["succeeded", "suppressed agent_loop"]);
    }
}

#[tokio::test]
async fn a_chain_is_followed_through_what_a_worker_writes_with_its_agents_key() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, peer) = (&scene, scene.agent("peer").await);
    mob.say("@bot begin").await;

    let runs = rally([team, &peer], async |job, turn| {
        assert!(turn < 10, "the loop does not end");
        job.complete().await;
        [team, &peer][turn % 2].agent.post_in(&mob.channel, mention_after(turn)).await;
    });

    assert_eq!(runs.await, 3);
}

#[tokio::test]
async fn one_message_among_agents_that_all_answer_gives_a_few_dozen_runs() {
    let (scene, mut teams) = (Scene::new().await, Vec::new());
    for number in 0..10 {
        teams.push(scene.agent(&format!("agent-{number}")).await);
        scene.mob.put(&teams[number].agent, json!({ "participation": "all" })).await;
    }
    scene.mob.say("hi").await;

    let (mut done, mut idle) = (0, 0);
    for team in teams.iter().cycle() {
        match team.try_claim(json!({})).await {
            none if none.status == 204 => idle += 1,
            job => {
                Job::of(&team.agent, job.ok()).answer("Hello to all.").await;
                (done, idle) = (done + 1, 0);
            }
        }
        if idle == teams.len() || done > 100 {
            break;
        }
    }

    assert_eq!(done, 10 + 24);
    let suppressed = scene.server.admin.list("/v1/runs?state=suppressed").await;
    assert_eq!(suppressed.len(), 10);
    assert!(suppressed.iter().all(|run| run["reason"] == "agent_loop"));
    assert_eq!(suppressed.iter().map(|run| run["count"].as_u64().unwrap()).sum::<u64>(), 34 * 9 - 24);
}

#[tokio::test]
async fn a_persons_answer_to_a_parked_run_begins_a_new_chain() {
    let scene = Scene::new().await;
    let (Scene { team, mob, .. }, peer) = (&scene, scene.agent("peer").await);
    mob.say("@bot begin").await;
    team.claim().await.answer("@peer your turn").await;
    peer.claim().await.answer("@bot your turn").await;
    let job = team.claim().await;
    let question = job.token.ask(team.approval()).await;
    job.park(question.outcome()).await;

    team.owner.respond(&question, "approved").await.ok();
    team.claim().await.answer("@peer go ahead").await;

    assert_eq!(peer.ledger().await, ["succeeded", "queued"]);
}

//! What a run's token may read, wait on and do.

use crate::support::*;

fn push() -> Value {
    json!({ "event_type": "github.push" })
}

/// A run that no person started.
async fn background_job(team: &Team) -> Job {
    team.routine(json!({ "schedule": { "at": jiff::Timestamp::now().to_string() } })).await;
    team.claim().await
}

#[tokio::test]
async fn a_grant_must_cover_the_use_the_mode_and_the_audience() {
    let ((_server, team), mock) = (Server::with_team().await, Mock::start().await);
    let (github, colleague) = (mock.github(&team.admin).await, team.admin.person("colleague").await);
    let event = github.push().await;
    let (interactive, background) = (team.start().await, background_job(&team).await);

    // For an interactive run, a background one and the agent's key.
    for (terms, watches) in [
        (json!({}), [true, true, true]),
        (json!({ "modes": ["interactive"] }), [true, false, false]),
        (json!({ "modes": ["background"] }), [false, true, true]),
        (json!({ "audience": [team.owner.id] }), [true, true, true]),
        (json!({ "audience": [colleague.id] }), [false, false, false]),
        (json!({ "uses": ["act"] }), [false, false, false]),
    ] {
        let grant = team.admin.grant(&github.id, &team.agent, terms.clone()).await;
        for (caller, watches) in [&interactive.token, &background.token, &team.agent].into_iter().zip(watches)
        {
            assert_eq!(caller.try_wait(push()).await.status, if watches { 201 } else { 403 }, "{terms}");
            assert_eq!(
                caller.get(format!("/v1/events/{event}")).await.status,
                if watches { 200 } else { 404 },
                "{terms}"
            );
            assert_eq!(caller.list("/v1/events").await.len(), usize::from(watches), "{terms}");
        }
        team.admin.delete(format!("/v1/grants/{grant}")).await.deleted();
    }
}

#[tokio::test]
async fn acting_needs_its_own_grant_which_is_read_at_each_call() {
    let ((_server, team), mock) = (Server::with_team().await, Mock::start().await);
    let (github, colleague) = (mock.github(&team.admin).await, team.admin.person("colleague").await);
    let job = team.start().await;
    let grant = format!("/v1/grants/{}", team.admin.grant(&github.id, &team.agent, json!({})).await);
    github.comment_as(&job.token).await.refused(403);

    for (change, status) in [
        (json!({ "uses": ["act"] }), 200),
        (json!({ "modes": ["background"] }), 403),
        (json!({ "modes": ["interactive"] }), 200),
        (json!({ "audience": [colleague.id] }), 403),
    ] {
        team.admin.patch(&grant, change).await.ok();
        github.comment_as(&job.token).await.expect(status);
    }

    assert_eq!(mock.seen("/").len(), 2);
}

#[tokio::test]
async fn an_administrators_rank_and_an_owners_accounts_do_not_pass_to_a_run() {
    let server = Server::start().await;
    let team = Team::owned_by(&server.admin, &server.admin).await;
    GitHub::connect(&team.owner).await.push().await;
    GitHub::connect_personal(&team.owner).await.push().await;

    let job = team.start().await;

    job.token.try_wait(push()).await.refused(403);
    assert!(
        job.token.list("/v1/events").await.is_empty() && job.token.list("/v1/integrations").await.is_empty()
    );
}

#[tokio::test]
async fn a_runs_wait_pins_the_one_integration_that_its_mode_makes_eligible() {
    let (_server, team) = Server::with_team().await;
    let (company, personal) =
        (GitHub::connect(&team.admin).await, GitHub::connect_personal(&team.owner).await);
    team.admin.grant(&company.id, &team.agent, json!({})).await;
    team.owner.grant(&personal.id, &team.agent, json!({ "modes": ["interactive"] })).await;
    let (interactive, background) = (team.start().await, background_job(&team).await);

    interactive.token.try_wait(push()).await.refused(422).saying(&company.id).saying(&personal.id);
    let named = interactive.token.wait(push().with(json!({ "integration_id": personal.id }))).await;
    let only = background.token.wait(push()).await;

    let (from_personal, from_company) = (personal.push().await, company.push().await);
    named.assert_takes(&from_personal).await;
    only.assert_takes(&from_company).await;
}

#[tokio::test]
async fn a_parked_runs_mode_is_checked_again_at_delivery() {
    let (mut server, team) = Server::with_team().await;
    let github = GitHub::connect(&team.admin).await;
    let grant = team.admin.grant(&github.id, &team.agent, json!({ "modes": ["interactive"] })).await;
    team.start().await.park(push()).await;
    server.crash_and_restart().await;
    let event = github.push().await;
    let job = team.claim().await;
    assert_eq!(job.claimed["resume"]["wait"]["event_id"], event);
    job.park(push()).await;

    team.admin.patch(format!("/v1/grants/{grant}"), json!({ "modes": ["background"] })).await.ok();
    github.push().await;

    team.claim().await.claimed["resume"]["wait"]
        .assert_has(json!({ "error": { "code": "grant_revoked" }, "result": null }));
}

#[tokio::test]
async fn a_run_resumes_without_a_result_whose_grant_went_after_the_match() {
    let (_server, team) = Server::with_team().await;
    let github = GitHub::connect(&team.admin).await;
    let grant = team.admin.grant(&github.id, &team.agent, json!({})).await;
    let wait = team.start().await.park(push()).await;
    github.push().await;

    team.admin.delete(format!("/v1/grants/{grant}")).await.deleted();

    let (job, withheld) =
        (team.claim().await, json!({ "error": { "code": "grant_revoked" }, "result": null }));
    job.claimed["resume"]["wait"].assert_has(withheld.clone());
    job.token.get(&wait).await.ok().assert_has(withheld);
}

#[tokio::test]
async fn a_run_is_shown_another_agents_result_only_under_a_grant_of_its_own() {
    let (_server, team) = Server::with_team().await;
    let (github, sibling) =
        (GitHub::connect(&team.admin).await, Team::owned_by(&team.admin, &team.owner).await);
    team.admin.grant(&github.id, &team.agent, json!({})).await;
    let wait = team.start().await.park(push()).await;
    let (event, reader) = (github.push().await, sibling.start().await.token);

    assert!(reader.get(&wait).await.ok()["result"].is_null());
    assert!(reader.list("/v1/waits").await[0]["result"].is_null());
    team.admin.grant(&github.id, &sibling.agent, json!({})).await;
    assert_eq!(reader.get(&wait).await.ok()["result"]["meta"]["id"], event);
}

#[tokio::test]
async fn a_run_does_not_go_on_with_its_former_owners_grants() {
    let (_server, team) = Server::with_team().await;
    let (github, heir) = (GitHub::connect(&team.admin).await, team.admin.person("heir").await);
    team.admin.grant(&github.id, &team.agent, json!({ "audience": [team.owner.id] })).await;
    let job = team.start().await;
    let wait = job.token.wait(push()).await;

    team.admin.patch(&team.agent_path, json!({ "owner_id": heir.id })).await.ok();

    assert_eq!(team.owner.get(&wait.path).await.ok()["status"], "cancelled");
    job.token.try_wait(push()).await.refused(401);
}

#[tokio::test]
async fn a_wait_does_not_fall_over_to_another_integration_when_its_own_is_deleted() {
    let (_server, team) = Server::with_team().await;
    let (first, second) = (GitHub::connect(&team.admin).await, GitHub::connect(&team.admin).await);
    team.admin.grant(&first.id, &team.agent, json!({})).await;
    team.start().await.park(push()).await;
    team.admin.grant(&second.id, &team.agent, json!({})).await;

    team.admin.delete(&first.path).await.deleted();
    second.push().await;

    team.claim().await.claimed["resume"]["wait"]
        .assert_has(json!({ "status": "cancelled", "error": { "code": "grant_revoked" } }));
}

#[tokio::test]
async fn an_agents_key_is_in_background_mode_even_in_a_session_that_a_person_started() {
    let (_server, team) = Server::with_team().await;
    let github = GitHub::connect(&team.admin).await;
    team.admin.grant(&github.id, &team.agent, json!({ "modes": ["interactive"] })).await;
    let job = team.start().await;

    team.agent.try_wait(push().with(json!({ "session_id": job.session_id }))).await.refused(403);
}

#[tokio::test]
async fn a_run_reads_no_chat_that_is_not_public() {
    let (_server, team) = Server::with_team().await;
    let rogue = team.admin.integrate_rogue(json!({ "chat": true })).await;
    team.admin.grant(&rogue.id, &team.agent, json!({})).await;
    let job = team.start().await;

    for chat in ["private", "direct", "external", "unknown"] {
        rogue.poke().header("x-chat", chat).await.event_id();
    }
    let public = rogue.poke().header("x-chat", "public").await.event_id();

    assert_eq!(ids(&job.token.list("/v1/events").await), [&public]);
    job.token.wait_for("rogue.*").await.assert_takes(&public).await;
}

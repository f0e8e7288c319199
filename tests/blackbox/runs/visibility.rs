//! Who sees a run, and what comes of it.

use crate::support::*;

/// One of everything that a run leaves behind.
struct Traces {
    /// Each is a collection and an id in it.
    objects: [(&'static str, String); 5],
    run_id: String,
    start: String,
}

impl Traces {
    async fn left_by(team: &Team) -> Self {
        let (start, job) = (team.owner.cursor().await, team.start().await);
        let question = job.token.ask(team.approval()).await;
        let wait = job.token.wait(question.outcome()).await;
        let outcome = team.owner.respond(&question, "approved").await.ok()["event_id"].text().into();
        job.complete().await;
        let ending = team.owner.list(format!("/v1/events?source_id={}", job.id)).await[0].id().into();
        let objects = [
            ("runs", job.id.clone()),
            ("waits", wait.id),
            ("interactions", question.id),
            ("events", outcome),
            ("events", ending),
        ];
        Self { objects, run_id: job.id, start }
    }

    /// Every way to look must agree.
    async fn assert_seen_by(&self, reader: &Client, is_seen: bool) {
        let status = if is_seen { 200 } else { 404 };
        for (collection, id) in &self.objects {
            reader.get(format!("/v1/{collection}/{id}")).await.expect(status);
            let listed = reader.list(format!("/v1/{collection}")).await;
            assert_eq!(ids(&listed).contains(&&**id), is_seen, "{id} in the list");
        }
        reader.get(format!("/v1/runs/{}/trace", self.run_id)).await.expect(status);

        let settled = reader.signal("settled", json!({})).await;
        let filters =
            json!([{ "event_type": "run.*", "source_id": self.run_id }, { "event_type": "signal.settled" }]);
        let wait = reader.wait(json!({ "any_of": filters, "after": self.start })).await;
        assert_eq!(wait.matched().await["branch"] == 0, is_seen);
        let mut stream = reader.get("/v1/events/stream").header("last-event-id", &self.start).stream().await;
        let mut streamed = Vec::new();
        while streamed.last() != Some(&settled) {
            streamed.push(stream.envelope().await);
        }
        assert_eq!(ids(&streamed).contains(&&*self.objects[4].1), is_seen);
    }
}

#[tokio::test]
async fn a_run_is_visible_to_its_agent_the_owner_and_administrators_and_to_no_other_person() {
    let (_server, team) = Server::with_team().await;
    let traces = Traces::left_by(&team).await;

    for reader in [&team.agent, &team.owner, &team.admin] {
        traces.assert_seen_by(reader, true).await;
    }
    traces.assert_seen_by(&team.admin.person("colleague").await, false).await;
}

#[tokio::test]
async fn another_run_sees_it_only_if_all_of_its_own_audience_may() {
    let (_server, team) = Server::with_team().await;
    let traces = Traces::left_by(&team).await;
    let sibling = Team::owned_by(&team.admin, &team.owner).await;
    let (colleagues, administrators) =
        (Team::new(&team.admin).await, Team::owned_by(&team.admin, &team.admin).await);

    for (reader, is_seen) in [(&team, true), (&sibling, true), (&colleagues, false), (&administrators, false)]
    {
        traces.assert_seen_by(&reader.start().await.token, is_seen).await;
    }
    for stranger in [colleagues, administrators] {
        traces.assert_seen_by(&stranger.agent, false).await;
    }
}

#[tokio::test]
async fn an_agents_key_reads_a_siblings_events_but_lists_only_its_own_records() {
    let (_server, team) = Server::with_team().await;
    Traces::left_by(&team).await;

    let sibling = team.owner.agent("sibling").await;

    assert_eq!(sibling.list("/v1/events?event_type=run.*").await.len(), 1);
    for collection in ["runs", "waits", "interactions", "sessions"] {
        assert!(sibling.list(format!("/v1/{collection}")).await.is_empty(), "{collection}");
    }
}

#[tokio::test]
async fn a_runs_ending_reaches_no_wait_that_someone_else_can_see() {
    let (_server, team) = Server::with_team().await;
    let colleague = team.admin.person("colleague").await;
    let filters = json!({ "any_of": [{ "event_type": "run.*" }, { "event_type": "signal.settled" }] });
    let mut waits =
        vec![(colleague.wait(filters.clone()).await, 1), (team.agent.wait(filters.clone()).await, 0)];
    for (audience, branch) in
        [(json!([team.owner.id]), 0), (json!([team.owner.id, colleague.id]), 1), (json!("organization"), 1)]
    {
        let session = json!({ "session_id": team.agent.session(audience).await });
        waits.push((team.agent.wait(filters.clone().with(session)).await, branch));
    }

    team.start().await.complete().await;
    team.owner.signal("settled", json!({})).await;

    for (wait, branch) in waits {
        wait.matched().await.assert_has(json!({ "branch": branch }));
    }
}

#[tokio::test]
async fn a_new_owner_sees_none_of_an_agents_earlier_runs() {
    let (_server, team) = Server::with_team().await;
    let traces = Traces::left_by(&team).await;
    let heir = team.admin.person("heir").await;

    team.admin.patch(&team.agent_path, json!({ "owner_id": heir.id })).await.ok();

    traces.assert_seen_by(&heir, false).await;
}

#[tokio::test]
async fn a_former_owner_who_is_in_the_audience_may_look_but_not_manage() {
    let (_server, team) = Server::with_team().await;
    let job = team.start().await;
    let heir = team.admin.person("heir").await;

    team.admin.patch(&team.agent_path, json!({ "owner_id": heir.id })).await.ok();

    team.owner.get(&job.path).await.ok();
    team.owner.order(&job.path, "cancel").await.refused(403);
    heir.order(&job.path, "cancel").await.refused(404);
    assert!(team.say(&job.session_id, "Once more.").await["run_id"].is_null());
    heir.issue_key(&team.agent.id).await.post("/v1/runs/claim", json!({})).await.expect(204);
}

#[tokio::test]
async fn a_question_is_visible_to_its_targets_and_nothing_else_of_its_session_is() {
    let (_server, team) = Server::with_team().await;
    let target = team.admin.person("target").await;
    let job = team.start().await;

    let question = job.token.ask(team.approval().with(json!({ "targets": ["target"] }))).await;

    assert_eq!(target.list("/v1/interactions").await, [target.get(&question.path).await.ok()]);
    for path in [&job.path, &job.session_path, &job.token.wait(question.outcome()).await.path] {
        target.get(path).await.refused(404);
    }
}

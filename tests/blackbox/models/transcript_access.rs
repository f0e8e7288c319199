//! Who may read a transcript, and how words that are edited or deleted leave it.

use super::*;

const PASSWORD: &str = "hunter2";

async fn status(reader: &Client, run: &Value) -> u16 {
    reader.get(format!("/v1/runs/{}/transcript", run.id())).status().await
}

impl Scripted {
    /// Puts the agent in a mob of its owner's.
    async fn mob(&self) -> Mob {
        let mob = self.team.owner.mob().await;
        mob.put(&self.team.agent, json!({})).await;
        mob
    }

    async fn run_for(&self, writing: &Value) -> Value {
        let runs = self.team.owner.list(format!("/v1/runs?event_id={}", writing["event_id"].text())).await;
        self.ending(runs.last().unwrap()).await
    }

    async fn mention(&self) -> String {
        format!("@{}", self.team.owner.get(&self.team.agent_path).await.ok()["handle"].text())
    }

    /// Says of each step whether it is erased.
    async fn erased(&self, run: &Value) -> Vec<bool> {
        let steps = self.transcript(run).await;
        steps.items().iter().map(|step| step["erased"] == true).collect()
    }
}

#[tokio::test]
async fn those_who_see_a_run_in_a_channel_do_not_see_its_transcript() {
    let it = Scripted::new(Api::OpenAi, |_| says("Hello.")).await;
    it.team.change_agent(json!({ "system_prompt": PASSWORD })).await;
    let (mob, Team { admin, owner, agent, .. }) = (it.mob().await, &it.team);
    let (member, stranger) = (admin.person("member").await, admin.person("stranger").await);
    mob.put(&member, json!({})).await;

    let run = it.run_for(&member.post_in(&mob.channel, &it.mention().await).await).await;

    let sibling = owner.agent("sibling").await;
    for (reader, expected) in
        [(owner, 200), (agent, 200), (admin, 200), (&member, 403), (&stranger, 404), (&sibling, 404)]
    {
        assert_eq!(status(reader, &run).await, expected);
    }
    let page = member.browser().await.page(&format!("/runs/{}", run.id())).await;
    assert!(page.contains("may read its transcript") && !page.contains(PASSWORD), "{page}");
}

#[tokio::test]
async fn an_administrator_is_not_shown_a_run_that_could_read_others_direct_messages() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.results.len() {
        0 => calls("direct_message_list", json!({})),
        _ => says("Read."),
    })
    .await;
    let Team { admin, owner, agent, .. } = &it.team;
    let before = it.run().await;

    let in_conversation = it.run_for(&owner.write_to(agent, PASSWORD).await.created()).await;
    let after = it.run().await;

    assert!(it.transcript(&after).await.to_string().contains(PASSWORD));
    for (run, expected) in [(&before, 200), (&in_conversation, 404), (&after, 403)] {
        assert_eq!([status(owner, run).await, status(admin, run).await], [200, expected]);
    }
    it.team.change_agent(json!({ "allowed_senders": [admin.id] })).await;
    let with_admin = it.run_for(&admin.write_to(agent, "Hello.").await.created()).await;
    assert!(
        !admin
            .get(format!("/v1/runs/{}/transcript", with_admin.id()))
            .await
            .ok()
            .to_string()
            .contains(PASSWORD)
    );
}

#[tokio::test]
async fn an_owner_loses_a_transcript_with_the_access_that_its_run_had() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let Team { admin, owner, agent, .. } = &it.team;
    let (lender, earlier) = (admin.person("lender").await, it.run().await);
    let (company, personal) = (GitHub::connect(admin).await, GitHub::connect_personal(&lender).await);
    let on_company = admin.grant(&company.id, agent, json!({})).await;
    let terms = json!({ "uses": ["watch", "act"], "audience": [owner.id] });
    let lent = format!("/v1/grants/{}", lender.grant(&personal.id, agent, terms).await);
    let run = it.run().await;

    // Everyone may read the organisation's events.
    admin.delete(format!("/v1/grants/{on_company}")).await.deleted();
    assert_eq!(status(owner, &run).await, 200);
    lender.patch(&lent, json!({ "uses": ["act"] })).await.ok();

    for (reader, expected) in [(owner, 403), (agent, 403), (admin, 200), (&lender, 404)] {
        assert_eq!(status(reader, &run).await, expected);
    }
    assert_eq!(status(owner, &earlier).await, 200);
    lender.patch(&lent, json!({ "uses": ["watch", "act"] })).await.ok();
    assert_eq!(status(owner, &run).await, 200);
}

#[tokio::test]
async fn an_owner_who_leaves_a_mob_loses_the_transcripts_that_could_read_it() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let Team { admin, owner, agent, .. } = &it.team;
    let mob = admin.mob().await;
    for member in [owner, agent] {
        mob.put(member, json!({})).await;
    }
    let run = it.run().await;
    assert_eq!(status(owner, &run).await, 200);

    admin.delete(mob.member_path(owner)).await.deleted();

    assert_eq!(status(owner, &run).await, 403);
}

#[tokio::test]
async fn a_new_owner_does_not_get_the_transcript_of_a_run_that_they_can_see() {
    let it = Scripted::new(Api::OpenAi, |_| says("Hello.")).await;
    let (mob, heir) = (it.mob().await, it.team.admin.person("heir").await);
    mob.put(&heir, json!({})).await;
    let run = it.run_for(&mob.say(&it.mention().await).await).await;

    it.team.change_agent(json!({ "owner_id": heir.id })).await;

    let new_key = heir.issue_key(&it.team.agent.id).await;
    for (reader, expected) in [(&heir, 403), (&new_key, 403), (&it.team.owner, 200)] {
        assert_eq!(status(reader, &run).await, expected);
    }
}

#[tokio::test]
async fn an_edited_comment_leaves_the_runs_that_had_it_in_their_thread_and_no_others() {
    let it = Scripted::new(Api::OpenAi, |_| says("Noted.")).await;
    let (mob, owner, mention) = (it.mob().await, &it.team.owner, it.mention().await);
    let post = mob.say(&mention).await;
    let comment = async |words: &str| owner.comment(&post, &format!("{mention} {words}")).await.created();
    let (before, telling) = (it.run_for(&post).await, comment(PASSWORD).await);
    let (started, later) = (it.run_for(&telling).await, it.run_for(&comment("Go on.").await).await);
    assert!(it.transcript(&later).await.to_string().contains(PASSWORD));

    owner.patch(format!("/v1/comments/{}", telling.id()), json!({ "body": "In the vault." })).await.ok();

    let after = it.run_for(&comment("And now?").await).await;
    for (run, is_erased) in [(&before, false), (&started, true), (&later, true), (&after, false)] {
        assert_eq!(it.erased(run).await, [is_erased]);
        assert!(!it.transcript(run).await.to_string().contains(PASSWORD));
    }
    let erased =
        json!([{ "prompt": null, "text": null, "model": "scripted", "usage": { "input_tokens": 10 } }]);
    it.transcript(&later).await.assert_has(erased);
}

#[tokio::test]
async fn a_deleted_post_leaves_a_parked_run_that_read_it_from_that_step_on_and_the_run_goes_on() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.number {
        0 => calls("channel_list", json!({})),
        1 => calls("post_list", json!({ "channel_id": asked.result(0)["items"][0]["id"] })),
        2 => calls("event_wait", json!({ "event_type": "signal.go", "params": { "said": PASSWORD } })),
        _ => says("Done."),
    })
    .await;
    let post = it.mob().await.say(PASSWORD).await;
    let run = it.parked(&it.team.trigger().await).await;
    assert!(it.transcript(&run).await[1].to_string().contains(PASSWORD));

    it.team.owner.delete(format!("/v1/posts/{}", post.id())).await.deleted();

    assert_eq!(it.erased(&run).await, [false, true, true]);
    it.team.owner.signal("go", json!({})).await;
    assert_output(&it.ending(&run).await, "Done.");
    assert_eq!(it.erased(&run).await, [false, true, true, true]);
    assert!(!it.transcript(&run).await.to_string().contains(PASSWORD));
}

#[tokio::test]
async fn deleting_a_models_answer_erases_its_last_step_and_keeps_those_that_led_to_it() {
    let it = Scripted::new(Api::OpenAi, |asked| match asked.number {
        0 => calls("whoami", json!({})),
        _ => says(PASSWORD),
    })
    .await;
    let post = it.mob().await.say(&it.mention().await).await;
    let (run, owner) = (it.run_for(&post).await, &it.team.owner);

    owner.delete(format!("/v1/comments/{}", owner.comments(&post).await[0].id())).await.deleted();

    assert_eq!(it.erased(&run).await, [false, true]);
    assert!(!it.transcript(&run).await.to_string().contains(PASSWORD));
}

#[tokio::test]
async fn deleting_a_session_deletes_its_runs_transcripts() {
    let it = Scripted::new(Api::OpenAi, |_| says("Done.")).await;
    let (run, other) = (it.run().await, it.run().await);

    it.team.owner.delete(format!("/v1/sessions/{}", run["session_id"].text())).await.deleted();

    assert_eq!(it.transcript(&run).await, json!([]));
    it.transcript(&other).await[0]["prompt"]["system"].assert_says("You are an agent");
}

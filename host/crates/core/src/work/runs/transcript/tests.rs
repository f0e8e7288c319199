//! Tests what transcripts leave in the store, and what each commit of their removal does.

use std::ops::Bound::Unbounded;

use serde_json::json;
use wakeline_base::ids::{ChannelId, PostId};
use wakeline_base::json::Document;

use super::*;
use crate::engine::{COMMAND_STEPS, Command};
use crate::places::mobs::CreateMob;
use crate::places::mobs::channels::CreateChannel;
use crate::places::mobs::members::PutMember;
use crate::places::mobs::posts::{CreatePost, DeletePost, Post};
use crate::retention::tests::{rows_by_table, sweep_older_than};
use crate::testing::{DAY, HOUR, Team, Worker, World, body};

const PASSWORD: &str = "hunter2";

async fn join_channel(team: &Team) -> ChannelId {
    let mob = team.ask(CreateMob(body(json!({ "name": "ops" })))).await.unwrap();
    team.ask(PutMember { mob, principal: team.agent.to_string(), terms: body(json!({})) }).await.unwrap();
    team.ask(CreateChannel(mob, body(json!({ "name": "general" })))).await.unwrap()
}

/// Posts the password, and returns the post's id and what a tool would show of it.
async fn post(team: &Team, channel: ChannelId) -> (PostId, Progress) {
    let Post { id, writing } =
        team.ask(CreatePost(channel, body(json!({ "body": PASSWORD })))).await.unwrap();
    let content = Document::of(&json!({ "event_id": writing.event, "body": PASSWORD }));
    let quotes = Quotes::in_text(content.text());
    (id, Progress::Called(0, ToolResult { content, is_error: false, is_from_outside: true }, quotes))
}

async fn start(team: &Team) -> Worker {
    team.trigger().await;
    team.claim().await.unwrap()
}

/// Records a step that calls one tool.
async fn step(team: &Team, worker: &Worker) {
    let prompt = Prompt { tools: Some(vec!["post_get".into()]), messages: Vec::new(), omitted_steps: 0 };
    let request = Request::new("scripted", &"Be brief. ".repeat(1000), prompt, Vec::new());
    let answer = Answer { calls: vec![ToolCall::default()], ..Answer::default() };
    let usage = Usage { input_tokens: 10, ..Usage::default() };
    for progress in [Progress::Asking(request.into()), Progress::Answered(answer, usage)] {
        team.ask_as(worker.token(), progress).await.unwrap();
    }
}

fn rows_holding(team: &Team, words: &str) -> usize {
    let rows = team.rows();
    let all = |table: String| rows.range(&table, (Unbounded, Unbounded), Order::Asc, 100_000).unwrap();
    let values = rows.tables().unwrap().into_iter().flat_map(all);
    values.filter(|(_, value)| String::from_utf8_lossy(value).contains(words)).count()
}

#[tokio::test]
async fn a_long_transcript_is_erased_and_removed_in_small_commits_and_leaves_no_row() {
    let team = Team::in_world(World::with_budget(COMMAND_STEPS / 10).await).await;
    let channel = join_channel(&team).await;
    let before = rows_by_table(&team);
    let ((id, result), workers) = (post(&team, channel).await, [start(&team).await, start(&team).await]);
    for (worker, steps) in workers.iter().zip([500, 1]) {
        for _ in 0..steps {
            step(&team, worker).await;
            team.ask_as(worker.token(), result.clone()).await.unwrap();
        }
        worker.complete(&team).await.unwrap();
    }
    assert_eq!(rows_holding(&team, "Be brief."), 1);
    team.heaviest_commit();

    team.ask(DeletePost(id)).await.unwrap();
    team.settle().await;
    assert_eq!(rows_holding(&team, PASSWORD), 0);
    for time in [HOUR, 2 * DAY] {
        team.pass(time).await;
    }
    sweep_older_than(&team, DAY).await;
    team.settle().await;

    let load = team.heaviest_commit();
    assert!(load.rows < 1000, "{load:?}");
    let mut left = rows_by_table(&team);
    left.retain(|table, count| before.get(table) != Some(count));
    assert_eq!(Vec::from_iter(left.into_keys()), ["_retention_clock", "cost_totals", "log_dropped_until"]);
    for (days, is_kept) in [(300, true), (101, false)] {
        team.pass(days * DAY).await;
        sweep_older_than(&team, DAY).await;
        assert_eq!(rows_by_table(&team).contains_key("cost_totals"), is_kept);
    }
}

#[tokio::test]
async fn words_that_are_deleted_between_their_reading_and_their_report_go_when_the_run_ends() {
    let team = Team::new().await;
    let ((id, result), worker) = (post(&team, join_channel(&team).await).await, start(&team).await);
    step(&team, &worker).await;

    team.ask(DeletePost(id)).await.unwrap();
    team.ask_as(worker.token(), result).await.unwrap();

    assert_eq!(rows_holding(&team, PASSWORD), 1);
    worker.complete(&team).await.unwrap();
    assert_eq!(rows_holding(&team, PASSWORD), 0);
}

/// Gives a run one step as format 1 stored it: an answer with `thoughts`, and no other row.
#[derive(Clone)]
struct StoreOldStep(RunId);

impl Command for StoreOldStep {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        let call = json!({ "id": "a", "name": "post_get", "arguments": "{}", "wait": null, "result": null });
        let answer = json!({ "text": PASSWORD, "calls": [call], "thoughts": ["{}"], "is_cut_short": false });
        #[derive(Serialize, Deserialize)]
        struct OldStep {
            id: TraceId,
            answer: serde_json::Value,
        }
        let step = OldStep { id: cx.new_id(), answer };
        Table::<StepKey, OldStep>::new("model_steps").put(cx.rows, &(self.0, 0), &step);
        Run { model_steps: 1, ..crate::work::runs::get(cx.rows, self.0)? }.save(cx);
        Ok(())
    }
}

#[tokio::test]
async fn a_run_goes_on_from_a_step_of_format_1_which_is_deleted_when_it_ends() {
    let team = Team::new().await;
    let (run, worker) = (team.trigger().await, team.claim().await.unwrap());
    team.engine.submit(StoreOldStep(run)).await.unwrap();

    let result = ToolResult { content: Document::of(&"Read."), is_error: false, is_from_outside: false };
    team.ask_as(worker.token(), Progress::Called(0, result, Quotes::default())).await.unwrap();
    step(&team, &worker).await;

    let steps = read(&*team.rows(), run).unwrap();
    assert!(steps.len() == 2 && steps[0].answer.calls[0].result.is_some());
    worker.complete(&team).await.unwrap();
    assert_eq!((rows_holding(&team, PASSWORD), rows_by_table(&team)["model_steps"]), (0, 1));
}

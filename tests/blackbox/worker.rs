//! `wakeline worker`, with shell scripts as its commands.

mod endings;
mod keys;
mod parking;
#[cfg(target_os = "linux")]
mod sandbox;
mod streams;

use crate::support::*;

/// Holds a command until the test calls [`Site::open_gate`].
const GATE: &str = "while [ ! -e gate ] && [ -e server.log ]; do sleep 0.05; done";

struct Site {
    server: Server,
    team: Team,
}

impl Site {
    async fn new() -> Self {
        let (server, team) = Server::with_team().await;
        Self { server, team }
    }

    /// The command line of a worker that runs this script.
    fn line(&self, flags: &str, script: &str) -> String {
        let file = unique("script");
        self.server.write_file(&file, script);
        format!("wakeline worker --agent {} {flags} -- sh {file}", self.team.agent.id)
    }

    async fn worker(&self, flags: &str, script: &str) -> Worker {
        self.server.start_worker(&self.team.agent, &self.line(flags, script)).await
    }

    /// Has the script do one run, and gives that as it ended.
    async fn outcome_of(&self, script: &str) -> Value {
        let worker = self.worker("", script).await;
        let run = self.ended(&self.team.trigger().await).await;
        worker.stop("TERM").await;
        run
    }

    async fn ended(&self, run: &Value) -> Value {
        let look = async || Some(self.team.run(run.id()).await).filter(|run| !run["ended_at"].is_null());
        eventually("the run to end", look).await
    }

    async fn trace(&self, run: &Value) -> Vec<Value> {
        self.team.owner.list(format!("/v1/runs/{}/trace", run.id())).await
    }

    async fn stderr(&self, run: &Value) -> String {
        self.trace(run).await.iter().filter_map(|entry| entry["data"]["text"].as_str()).collect()
    }

    fn open_gate(&self) {
        self.server.write_file("gate", "");
    }

    /// Prints what a script writes after `exec 3>alive`, and exits once all that it started is gone.
    async fn watcher(&self) -> Running {
        self.server.sh(&self.team.owner, "mkfifo alive").await.output();
        Running::start(&mut self.server.shell(&self.team.owner, "exec cat alive"))
    }
}

#[tokio::test]
async fn the_job_goes_in_and_the_result_and_the_trace_come_out() {
    let site = Site::new().await;
    let run =
        site.outcome_of("echo thinking >&2; wakeline pick prompt; echo Done.; printf 'no end' >&2").await;

    run.assert_has(json!({ "state": "succeeded", "output": "Begin.\nDone.", "attempts": 1 }));
    assert_eq!(site.stderr(&run).await, "thinking\nno end");
}

#[tokio::test]
async fn an_events_text_reaches_the_command_only_on_standard_input() {
    let site = Site::new().await;
    let github = GitHub::connect(&site.server.admin).await;
    site.server.admin.grant(&github.id, &site.team.agent, json!({})).await;
    site.team.routine(json!({ "event": { "event_type": "github.issues.opened" } })).await;
    let title = "$(echo stranger) `echo stranger` '\"; \\n \u{1b}[0m";
    let issue = json!({ "action": "opened", "issue": { "title": title } });
    github.deliver(&github::Webhook::new("issues", issue.to_string())).await;

    let _worker =
        site.worker("", "{ env; echo \"$*\"; } > seen; wakeline pick envelope.event.issue.title").await;

    assert_eq!(site.ended(&site.team.runs().await[0]).await["output"], title);
    assert!(!site.server.read_file("seen").contains("stranger"));
}

#[tokio::test]
async fn a_failing_command_fails_its_run_and_the_worker_goes_on() {
    let site = Site::new().await;
    let _worker = site.worker("", "eval \"$(wakeline pick prompt)\"").await;

    for (script, message) in [
        ("echo partial; echo 'no disk' >&2; exit 3", "the command exited with status 3: no disk"),
        ("kill -9 $$", "the command was killed by signal 9"),
    ] {
        let run = site.team.try_trigger(json!({ "prompt": script })).await.created();
        let error = json!({ "code": "worker_failed", "message": message });
        site.ended(&run).await.assert_has(json!({ "state": "failed", "output": null, "error": error }));
    }
}

#[tokio::test]
async fn as_many_commands_run_at_once_as_it_is_told() {
    let site = Site::new().await;
    let runs = [site.team.trigger().await, site.team.trigger().await, site.team.trigger().await];
    let mut worker = site.worker("--concurrency 2", GATE).await;
    worker.until_it_says(" started").await;
    worker.until_it_says(" started").await;

    site.team
        .runs()
        .await
        .assert_has(json!([{ "state": "running" }, { "state": "running" }, { "state": "queued" }]));
    site.open_gate();
    for run in runs {
        assert_eq!(site.ended(&run).await["state"], "succeeded");
    }
}

#[tokio::test]
async fn heartbeats_keep_a_run_past_its_first_lease() {
    let site = Site::new().await;
    let mut worker = site.worker("--lease 8s", GATE).await;
    let run = site.team.trigger().await;
    worker.until_it_says(" started").await;

    sleep_until(site.team.run(run.id()).await["lease_expires_at"].time()).await;
    site.open_gate();

    site.ended(&run).await.assert_has(json!({ "state": "succeeded", "attempts": 1 }));
}

#[tokio::test]
async fn it_rides_out_crashes_while_idle_and_while_reporting() {
    let mut site = Site::new().await;
    let mut worker =
        site.worker("--lease 1h", &format!("echo once >> starts; {GATE}; echo late >&2; echo ok")).await;
    site.server.kill().await;
    worker.until_it_says("trying again").await;
    site.server.start_again().await;
    let run = site.team.trigger().await;
    worker.until_it_says(" started").await;

    site.server.kill().await;
    site.open_gate();
    worker.until_it_says("trying again").await;
    site.server.start_again().await;

    site.ended(&run).await.assert_has(json!({ "output": "ok", "attempts": 1 }));
    assert_eq!((&*site.server.read_file("starts"), &*site.stderr(&run).await), ("once\n", "late\n"));
}

#[tokio::test]
async fn a_command_that_cannot_start_stops_the_worker_and_loses_no_run() {
    let Site { server, team } = Site::new().await;
    let run = team.trigger().await;
    let worker = format!("wakeline worker --agent {} --concurrency 2", team.agent.id);

    server.sh(&team.agent, &format!("{worker} -- no-such-program")).await.assert_failed(1, "not on the PATH");
    server.sh(&team.agent, &format!("{worker} --lease 2h -- sh")).await.assert_failed(1, "give 1s to 1h");
    let broken = format!("echo '#!/no/such/shell' > broken; chmod +x broken; {worker} -- ./broken");
    server.sh(&team.agent, &broken).await.assert_failed(1, "cannot start `./broken`");

    team.run(run.id()).await.assert_has(json!({ "state": "queued", "reason": "released", "attempts": 0 }));
}

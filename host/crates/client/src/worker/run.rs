//! One run, from its claim to the report of how its command ended.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::join;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};

use super::Worker;
use super::handover::{
    Socket, {self},
};
use super::lease::{
    Lease, Loss, {self},
};
use super::output::{
    Output, {self},
};
use super::process::{Process, Streams};
use super::trace::Trace;
use crate::api::Answer;
use crate::output::note;

/// For something like `tee` to finish, once the command has exited.
const PIPE_TIME: Duration = Duration::from_secs(1);
/// For a command to exit, once it is known to have parked.
const EXIT_TIME: Duration = Duration::from_secs(10);

enum Ending {
    Exited(io::Result<ExitStatus>),
    Overflowed,
    Stopped,
    Lost(Loss),
}

enum Report {
    Complete(Value),
    Fail(String),
    Release,
    Nothing(Loss),
}

impl Worker<'_> {
    /// Fails only if no other run would fare better.
    pub(super) async fn attend(&self, job: &Answer) -> Result<()> {
        let lease = Lease::of(job, self)?;
        let (report, outcome) = match self.perform(job, &lease).await {
            Ok(report) => (report, Ok(())),
            Err(error) => (Report::Release, Err(error)),
        };
        note(format_args!("{} {}", lease.run, self.deliver(report, &lease).await));
        outcome
    }

    async fn perform(&self, job: &Answer, lease: &Lease<'_>) -> Result<Report> {
        // A claim's answer does not say how long ago the lease began.
        let renewed = tokio::select! {
            biased;
            () = self.stop.asked() => return Ok(Report::Release),
            renewed = lease.renew() => renewed,
        };
        if let Err(loss) = renewed {
            return Ok(Report::Nothing(loss));
        }

        let (url, socket) = (self.client.address.to_string(), Socket::open());
        let (session, agent) = (job.text("session_id")?, job.text("agent_id")?);
        let mut variables = vec![
            ("WAKELINE_URL", url.as_ref()),
            ("WAKELINE_KEY", lease.token.as_ref()),
            ("WAKELINE_RUN_ID", lease.run.as_ref()),
            ("WAKELINE_SESSION_ID", session.as_ref()),
            ("WAKELINE_AGENT_ID", agent.as_ref()),
        ];
        variables.extend(socket.as_ref().map(|socket| (handover::VARIABLE, socket.path.as_os_str())));
        let (process, streams) = self.program.start(&variables).await?;
        note(format_args!(
            "{} {}",
            lease.run,
            if job.field("resume").is_null() { "started" } else { "resumed" }
        ));
        Ok(self.supervise(job, lease, process, streams, socket).await)
    }

    async fn supervise(
        &self,
        job: &Answer,
        lease: &Lease<'_>,
        mut process: Process,
        Streams { mut stdin, stdout, stderr }: Streams,
        socket: Option<Socket>,
    ) -> Report {
        let (output, trace) = (Output::new(stdout), Trace::new(lease, stderr));
        let (lost, closed) = (lease.keep().shared(), join(output.collect(), trace.collect()).shared());
        let maintenance = async {
            // A command is free not to read its job.
            let feed = async move { stdin.write_all(format!("{job}\n").as_bytes()).await.ok() };
            let hand_over = async {
                if let Some(socket) = socket {
                    socket.serve(async || trace.flush().await).await;
                }
            };
            tokio::join!(feed, hand_over, lost.clone(), closed.clone(), trace.send_lines_as_they_come());
            std::future::pending().await
        };
        let course = async {
            let ending = tokio::select! {
                biased;
                status = process.exit() => Ending::Exited(status),
                loss = lost.clone() => Ending::Lost(loss),
                () = self.stop.asked() => Ending::Stopped,
                () = output.overflowed() => Ending::Overflowed,
            };
            match &ending {
                Ending::Exited(_) => tokio::select! {
                    _ = timeout(PIPE_TIME, closed.clone()) => {}
                    _ = lost.clone() => {}
                },
                Ending::Lost(Loss::HandedBack(_)) => tokio::select! {
                    _ = process.exit() => {}
                    () = sleep(EXIT_TIME) => {}
                    () = self.stop.asked() => {}
                },
                _ => {}
            }
            process.end(lease.grace()).await;
            tokio::select! {
                _ = self.stop.hurry(trace.flush().map(Ok)) => {}
                _ = lost.clone() => {}
            }
            self.judge(ending, &output, &trace)
        };
        tokio::select! {
            report = course => report,
            never = maintenance => never,
        }
    }

    fn judge(&self, ending: Ending, output: &Output, trace: &Trace) -> Report {
        match ending {
            Ending::Exited(Ok(status)) if status.success() => {
                output.completion().map_or_else(|| Report::Fail(output::too_large()), Report::Complete)
            }
            // A service manager signals the command along with the worker.
            Ending::Exited(_) if self.stop.is_asked() => Report::Release,
            Ending::Exited(status) => Report::Fail(failure(status, &trace.ending())),
            Ending::Overflowed => Report::Fail(output::too_large()),
            Ending::Stopped => Report::Release,
            Ending::Lost(loss) => Report::Nothing(loss),
        }
    }

    /// Gives what became of the run, in words.
    async fn deliver(&self, report: Report, lease: &Lease<'_>) -> String {
        let (verb, body, done) = match report {
            Report::Complete(body) => ("complete", body, "succeeded".into()),
            Report::Fail(message) => ("fail", json!({ "message": message }), format!("failed: {message}")),
            Report::Release => ("release", json!({}), "released".into()),
            Report::Nothing(loss) => return loss.to_string(),
        };
        match self.stop.hurry(lease.report(verb, &body)).await {
            Ok(()) => done,
            Err(error) if lease::is_over(&error) => lease.loss(&error).await.to_string(),
            Err(error) => format!("is left to its lease, since `{verb}` failed: {error:#}"),
        }
    }
}

fn failure(status: io::Result<ExitStatus>, last_words: &str) -> String {
    let how = match status.map(|status| (status.code(), status.signal())) {
        Ok((Some(code), _)) => format!("exited with status {code}"),
        Ok((None, signal)) => format!("was killed by signal {}", signal.unwrap_or_default()),
        Err(error) => format!("could not be waited for ({error})"),
    };
    let separator = if last_words.is_empty() { "" } else { ": " };
    format!("the command {how}{separator}{last_words}")
}

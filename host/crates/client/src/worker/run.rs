//! Takes one run from its claim to the report of how its command ended.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::join;
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};
use wakeline_api::{self as api, Call, Job};

use super::Worker;
use super::handover::{self, Socket};
use super::lease::{self, Lease, LeaseLoss};
use super::output::{self, Output};
use super::process::{Process, Streams};
use super::trace::Trace;
use crate::http::Json;
use crate::output::note;

/// How long something like `tee` has to finish, once the command has exited.
const PIPE_TIME: Duration = Duration::from_secs(1);
/// How long a command has to exit, once it is known to have parked.
const EXIT_TIME: Duration = Duration::from_secs(10);

/// Why the worker stopped waiting for a command.
enum StopCause {
    Exited(io::Result<ExitStatus>),
    Overflowed,
    ShuttingDown,
    Lost(LeaseLoss),
}

/// What the worker tells the server about a run.
enum RunOutcome {
    Complete(Call),
    Fail(String),
    Release,
    /// There is nothing to tell, since the run is no longer this worker's.
    Lost(LeaseLoss),
}

impl Worker<'_> {
    /// Does a run and reports it. This fails only if no other run would fare better.
    pub(super) async fn handle(&self, job: &Json<Job>) -> Result<()> {
        let lease = Lease::of(job, self)?;
        let (outcome, result) = match self.execute(job, &lease).await {
            Ok(outcome) => (outcome, Ok(())),
            Err(error) => (RunOutcome::Release, Err(error)),
        };
        note(format_args!("{} {}", lease.run, self.report(outcome, &lease).await));
        result
    }

    async fn execute(&self, job: &Json<Job>, lease: &Lease<'_>) -> Result<RunOutcome> {
        // A claim's response does not say how long ago the lease began.
        let renewed = tokio::select! {
            biased;
            () = self.shutdown.requested() => return Ok(RunOutcome::Release),
            renewed = lease.renew() => renewed,
        };
        if let Err(loss) = renewed {
            return Ok(RunOutcome::Lost(loss));
        }

        let (url, socket) = (self.client.address.to_string(), Socket::open());
        let (session, agent) = (job.text(Job::SESSION_ID)?, job.text(Job::AGENT_ID)?);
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
            if job.field(Job::RESUME).is_null() { "started" } else { "resumed" }
        ));
        Ok(self.supervise(job, lease, process, streams, socket).await)
    }

    async fn supervise(
        &self,
        job: &Json<Job>,
        lease: &Lease<'_>,
        mut process: Process,
        Streams { mut stdin, stdout, stderr }: Streams,
        socket: Option<Socket>,
    ) -> RunOutcome {
        let (output, trace) = (Output::new(stdout), Trace::new(lease, stderr));
        let (lost, closed) = (lease.keep_alive().shared(), join(output.collect(), trace.collect()).shared());
        let background = async {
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
        let foreground = async {
            let cause = tokio::select! {
                biased;
                status = process.exit() => StopCause::Exited(status),
                loss = lost.clone() => StopCause::Lost(loss),
                () = self.shutdown.requested() => StopCause::ShuttingDown,
                () = output.overflowed() => StopCause::Overflowed,
            };
            match &cause {
                StopCause::Exited(_) => tokio::select! {
                    _ = timeout(PIPE_TIME, closed.clone()) => {}
                    _ = lost.clone() => {}
                },
                StopCause::Lost(LeaseLoss::EndedByCommand(_)) => tokio::select! {
                    _ = process.exit() => {}
                    () = sleep(EXIT_TIME) => {}
                    () = self.shutdown.requested() => {}
                },
                _ => {}
            }
            process.end(lease.grace()).await;
            tokio::select! {
                _ = self.shutdown.with_deadline(trace.flush().map(Ok)) => {}
                _ = lost.clone() => {}
            }
            self.outcome_of(&lease.run, cause, &output, &trace)
        };
        tokio::select! {
            outcome = foreground => outcome,
            never = background => never,
        }
    }

    fn outcome_of(&self, run: &str, cause: StopCause, output: &Output, trace: &Trace) -> RunOutcome {
        match cause {
            StopCause::Exited(Ok(status)) if status.success() => output
                .completion(run)
                .map_or_else(|| RunOutcome::Fail(output::too_large()), RunOutcome::Complete),
            // A service manager signals the command along with the worker.
            StopCause::Exited(_) if self.shutdown.is_requested() => RunOutcome::Release,
            StopCause::Exited(status) => RunOutcome::Fail(failure_message(status, &trace.tail())),
            StopCause::Overflowed => RunOutcome::Fail(output::too_large()),
            StopCause::ShuttingDown => RunOutcome::Release,
            StopCause::Lost(loss) => RunOutcome::Lost(loss),
        }
    }

    /// Tells the server the outcome, and returns what became of the run, in words.
    async fn report(&self, outcome: RunOutcome, lease: &Lease<'_>) -> String {
        let (verb, call, done) = match outcome {
            RunOutcome::Complete(call) => ("complete", call, "succeeded".into()),
            RunOutcome::Fail(message) => {
                ("fail", api::fail_run(&lease.run).message(&message).into(), format!("failed: {message}"))
            }
            RunOutcome::Release => ("release", api::release_run(&lease.run).into(), "released".into()),
            RunOutcome::Lost(loss) => return loss.to_string(),
        };
        match self.shutdown.with_deadline(lease.end_with(&call)).await {
            Ok(()) => done,
            Err(error) if lease::has_ended(&error) => lease.find_loss(&error).await.to_string(),
            Err(error) => format!("is left to its lease, since `{verb}` failed: {error:#}"),
        }
    }
}

fn failure_message(status: io::Result<ExitStatus>, stderr_tail: &str) -> String {
    let how = match status.map(|status| (status.code(), status.signal())) {
        Ok((Some(code), _)) => format!("exited with status {code}"),
        Ok((None, signal)) => format!("was killed by signal {}", signal.unwrap_or_default()),
        Err(error) => format!("could not be waited for ({error})"),
    };
    let separator = if stderr_tail.is_empty() { "" } else { ": " };
    format!("the command {how}{separator}{stderr_tail}")
}

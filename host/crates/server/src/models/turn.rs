//! One lease on a run: ask the model, call its tools, and go round until it answers or waits.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{AgentId, WaitId};
use wakeline_base::json::{Document, Object};
use wakeline_base::time::Span;
use wakeline_base::{limits, text};
use wakeline_core::access::Credential;
use wakeline_core::access::runtime::Model;
use wakeline_core::engine::{Change, Snapshot};
use wakeline_core::work::runs::transcript::{
    Answer, Progress, Step, ToolCall, ToolResult, {self},
};
use wakeline_core::work::runs::{Complete, Heartbeat, Job, LeaseId, Park, Reason, Release, Usage};

use super::Models;
use super::endpoint::{Endpoint, Trouble};
use super::prompt::Prompt;
use super::stop::{Reply, Unfinished};
use crate::tools::{Outcome, Repeat, Tool, UNKNOWN_TOOL, User};

const HEARTBEATS_PER_LEASE: u32 = 4;
/// How often a prompt that the model finds too long is halved.
const HALVINGS: u32 = 5;

struct Turn {
    models: Arc<Models>,
    agent: AgentId,
    lease: LeaseId,
    user: User,
}

pub(super) async fn take(models: Arc<Models>, agent: AgentId, lease: LeaseId) {
    let user = User { token: lease.token(&models.master_key), credential: Credential::Lease(lease) };
    let turn = Turn { models, agent, lease, user };
    // Being cut off anywhere is safe, since a crash must be.
    let ended = tokio::select! {
        ended = turn.play() => ended,
        () = turn.keep_lease() => Ok(()),
        () = turn.until_lease_ends() => Ok(()),
        () = turn.models.stopping.cancelled() => turn.ask(Release).await.map(drop),
    };
    if let Some(error) = ended.err().filter(|error| error.kind != Kind::Unauthenticated) {
        tracing::error!(%error, "a model's run was left for its lease to end");
    }
}

impl Turn {
    async fn ask<C: Change>(&self, change: C) -> Result<C::Output> {
        self.models.engine.ask(self.user.credential, change).await
    }

    async fn until_lease_ends(&self) {
        loop {
            let mut listener = self.models.engine.notices().listen(self.lease.run);
            match self.models.engine.read_as(self.user.credential, |_, _| Ok(())).await {
                Err(error) if error.kind == Kind::Unauthenticated => return,
                _ => listener.noticed().await,
            }
        }
    }

    async fn keep_lease(&self) {
        loop {
            tokio::time::sleep(limits::MODEL_LEASE_TIME / HEARTBEATS_PER_LEASE).await;
            if self.ask(Heartbeat::default()).await.is_err_and(|error| error.kind == Kind::Unauthenticated) {
                return;
            }
        }
    }

    async fn play(&self) -> Result<()> {
        let mut halvings = 0;
        loop {
            // Afresh each time, so that a change to the agent or its grants holds from the next step.
            let (job, steps) = self.read().await?;
            let agent = self.models.engine.directory().agents.get(&self.agent).cloned();
            let Some(model) = agent.and_then(|agent| agent.model.clone()) else {
                return self.ask(Release).await.map(drop);
            };
            match steps.last() {
                // The server stopped after it had recorded such a step, and before it failed the run.
                Some(step) if step.answer.is_cut_short => {
                    let message = "the model did not finish its answer".into();
                    return self.give_up(Reason::ModelFailed, message).await;
                }
                Some(step) if step.answer.calls.is_empty() => return self.finish(&step.answer).await,
                Some(_) if steps.len() >= model.max_steps as usize => {
                    let message =
                        format!("the model had not finished in its `max_steps` of {}", model.max_steps);
                    return self.give_up(Reason::StepLimit, message).await;
                }
                Some(step) if step.answer.calls.iter().any(is_unmade) => {
                    self.call_tools(step, &model).await?
                }
                Some(step) if step.answer.calls.iter().any(|call| call.result.is_none()) => {
                    if self.collect_waits(step, &job).await?.is_break() {
                        return Ok(());
                    }
                }
                _ => match self.consult(&job, &steps, &model, halvings).await? {
                    Ok(Reply { answer: Ok(answer), usage }) => {
                        self.ask(Progress::Answered(answer, usage)).await?
                    }
                    Ok(Reply { answer: Err(unfinished), usage }) => {
                        return self.discard(&unfinished, usage).await;
                    }
                    Err(Trouble::TooLong(_)) if halvings < HALVINGS => halvings += 1,
                    Err(Trouble::TooLong(why)) => return self.give_up(Reason::ContextExceeded, why).await,
                    Err(Trouble::Passing { why, .. } | Trouble::Lasting(why)) => {
                        return self.give_up(Reason::ModelFailed, why).await;
                    }
                },
            }
        }
    }

    async fn read(&self) -> Result<(Job, Vec<Step>)> {
        let (lease, master_key) = (self.lease, self.models.master_key.clone());
        let read = move |at: &Snapshot| {
            Ok((Job::read(at, lease, &master_key)?, transcript::read(&*at.rows, lease.run)?))
        };
        self.models.engine.read(read).await
    }

    async fn finish(&self, answer: &Answer) -> Result<()> {
        let said = Some(answer.text.trim()).filter(|text| !text.is_empty());
        let output = said.map(|text| Document::of(&text::cut_to_passage(text)));
        self.ask(Complete { output, usage: None }).await.map(drop)
    }

    /// Records the step for its tokens alone, and fails the run.
    async fn discard(&self, unfinished: &Unfinished, usage: Usage) -> Result<()> {
        self.ask(Progress::Answered(Answer { is_cut_short: true, ..Answer::default() }, usage)).await?;
        let (reason, message) = unfinished.failure();
        self.give_up(reason, message).await
    }

    async fn give_up(&self, reason: Reason, message: String) -> Result<()> {
        self.ask(Progress::GaveUp(reason, message)).await
    }

    fn is_chosen(&self, model: &Model, name: &str) -> bool {
        let prefix = self.models.tools.prefix();
        model.tools.as_ref().is_none_or(|chosen| chosen.iter().any(|plain| prefix.name(plain) == name))
    }

    /// Asks the model, and again after a pause for as long as the trouble may pass.
    async fn consult(
        &self,
        job: &Job,
        steps: &[Step],
        model: &Model,
        halvings: u32,
    ) -> Result<Result<Reply, Trouble>> {
        let Models { engine, tools, outbound, master_key, .. } = &*self.models;
        let mut offered: Vec<Tool> = tools.offered_to(&self.user).await?;
        offered.retain(|tool| self.is_chosen(model, &tool.name));
        let prompt = Prompt::new(job, steps, offered, &engine.directory(), model, halvings);
        let endpoint = Endpoint { model, key: model.key(master_key)?, outbound };

        let mut pauses = limits::MODEL_PAUSE_SECONDS.into_iter().map(Duration::from_secs);
        loop {
            match (endpoint.ask(&prompt, steps).await, pauses.next()) {
                (Err(Trouble::Passing { why, asked_pause }), Some(pause)) => {
                    let pause = pause.mul_f64(rand::random_range(1.0..1.2));
                    let pause = asked_pause.map_or(pause, |asked| asked.min(limits::MODEL_PAUSE));
                    let note = json!({ "kind": "model_retry", "message": why, "after": Span(pause) });
                    self.ask(Progress::Noted(note)).await?;
                    tokio::time::sleep(pause).await;
                }
                (answered, _) => return Ok(answered),
            }
        }
    }

    async fn call_tools(&self, step: &Step, model: &Model) -> Result<()> {
        let mut calls: Vec<_> =
            step.answer.calls.iter().enumerate().filter(|(_, it)| is_unmade(it)).collect();
        // Waits go last, since what they wait for may be what the others do.
        calls.sort_by_key(|(_, call)| self.models.tools.is_wait(&call.name));
        for (place, call) in calls {
            let outcome = self.call(place, call, model, &format!("{}-{place}", step.id)).await?;
            self.ask(match outcome.wait {
                Some(wait) => Progress::Waiting(place, wait.id),
                None => Progress::Called(place, outcome.into()),
            })
            .await?;
        }
        Ok(())
    }

    /// Gives each of the step's waits its result, and breaks off if the run has parked on one.
    async fn collect_waits(&self, step: &Step, job: &Job) -> Result<ControlFlow<()>> {
        for (place, call) in step.answer.calls.iter().enumerate() {
            let (Some(wait), None) = (call.wait, &call.result) else { continue };
            let is_woken = job.resume.as_ref().is_some_and(|resume| resume.wait.id == wait);
            // Even on one that has ended, since only parking makes its event this run's for good.
            if !is_woken && self.park(wait).await? {
                return Ok(ControlFlow::Break(()));
            }
            let outcome = self.models.tools.wait(&self.user, wait, Duration::ZERO).await?;
            self.ask(Progress::Called(place, outcome.into())).await?;
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn call(&self, place: usize, call: &ToolCall, model: &Model, key: &str) -> Result<Outcome> {
        let refusal = if place >= limits::MODEL_CALLS_PER_STEP {
            let message =
                format!("only {} calls are made at once; make this one again", limits::MODEL_CALLS_PER_STEP);
            Error::new(Kind::OverQuota, "too_many_calls", message)
        } else if !self.is_chosen(model, &call.name) {
            let message = format!("`{}` is not among your tools", text::excerpt(&call.name));
            Error::new(Kind::NotFound, UNKNOWN_TOOL, message)
        } else {
            let repeat = Repeat::Keyed(key.to_owned());
            match async { self.models.tools.call(&self.user, &call.name, arguments(call)?, repeat).await }
                .await
            {
                Err(refusal) if matches!(refusal.kind, Kind::NotFound | Kind::Unreadable) => refusal,
                called => return called,
            }
        };
        Ok(refusal.into())
    }

    /// Says whether it could. A wait that is another's can only be read.
    async fn park(&self, wait_id: WaitId) -> Result<bool> {
        match self.ask(Park { wait_id, checkpoint: None, usage: None }).await {
            Err(refusal) if matches!(refusal.kind, Kind::NotFound | Kind::Conflict) => Ok(false),
            parked => parked.map(|_| true),
        }
    }
}

fn is_unmade(call: &ToolCall) -> bool {
    call.wait.is_none() && call.result.is_none()
}

impl From<Outcome> for ToolResult {
    fn from(Outcome { content, is_error, is_from_outside, .. }: Outcome) -> Self {
        Self { content: Document::of(&content), is_error, is_from_outside }
    }
}

pub(crate) fn arguments(call: &ToolCall) -> Result<Object> {
    let problem = match Some(call.arguments.trim()).filter(|text| !text.is_empty()).map(serde_json::from_str)
    {
        None | Some(Ok(Value::Null)) => return Ok(Object::new()),
        Some(Ok(Value::Object(arguments))) => return Ok(arguments),
        Some(Ok(_)) => "they are not an object".into(),
        Some(Err(cause)) => cause.to_string(),
    };
    let message = format!(
        "the arguments must be one JSON object ({problem}), so nothing was done; you wrote: {}",
        text::excerpt(&call.arguments)
    );
    Err(Error::new(Kind::Unreadable, "malformed_arguments", message))
}

//! Ends a question by an answer, a cancellation or its deadline.

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{AccountId, AgentId, Id, InteractionId, RunId};
use wakeline_base::json::Document;
use wakeline_base::order::Order;
use wakeline_base::text;
use wakeline_store::page::{self};

use super::{Ending, Kind, OPEN, OPEN_BY_LANE, OPEN_BY_RUN, Outcome, Question, RESOLVED, Status};
use crate::access::{Caller, Change};
use crate::engine::{Context, Timer, Walk};
use crate::events::{Facts, NewEvent, Origin, log};
use crate::places::chats::asking;
use crate::wiring;
use crate::work::runs::Lane;
use crate::work::{chains, runs};

/// What ended a question, which decides whether its outcome starts a run and in which chain.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EndedBy {
    Person,
    Deadline,
    /// The agent took it back, or its run or its session was taken away, so there is nothing to tell it.
    Withdrawal,
}

impl Outcome {
    fn unanswered(status: Status) -> Self {
        Self { status, answer: None, responder_id: None, comment: None, action: None }
    }

    pub(super) fn answered(answer: String, person: AccountId, comment: Option<String>) -> Self {
        Self {
            answer: Some(answer),
            responder_id: Some(person),
            comment,
            ..Self::unanswered(Status::Completed)
        }
    }
}

impl Question {
    pub(super) fn end(mut self, cx: &mut Context, outcome: Outcome, ended_by: EndedBy) -> Result<()> {
        let outcome = self.conclude_action(cx, outcome)?;
        let Self { id, session, .. } = &self;
        OPEN.delete(cx.rows, &(session.agent, *id));
        self.run.iter().for_each(|run| OPEN_BY_RUN.delete(cx.rows, &(*run, *id)));
        self.venue.origin_lane.iter().for_each(|lane| OPEN_BY_LANE.delete(cx.rows, &(lane.bits(), *id)));
        Timer::QuestionDeadline(*id).cancel(cx, self.expires_at);
        asking::note_ended(cx, *id)?;

        let meta = json!({ "agent_id": session.agent, "session_id": session.id, "run_id": self.run });
        let facts = Facts {
            name: RESOLVED.parse()?,
            origin: Origin::Question { session: session.clone().into(), targets: self.targets.clone() },
            source_id: id.to_string(),
            occurred_at: Some(cx.now.min(self.expires_at)),
            extra_meta: Some(Document::of(&meta)),
            echo_key: None,
        };
        let event = log::record(cx, NewEvent::new(facts, Document::of(&outcome)))?;
        chains::link(cx, event.id, self.chain.filter(|_| ended_by != EndedBy::Person));
        let callback = self.subscriber.clone().map(|to| to.send(cx, session.clone(), *id, event.id));
        self.ending =
            Some(Ending { at: cx.now, outcome, event: event.id, message: None, taken_by: None, callback });
        // The message is saved first, so that a wait withdraws it in the same way now as later.
        self.tell_session(cx, None)?;

        wiring::offer(cx, &event)?;
        if ended_by == EndedBy::Withdrawal { Ok(()) } else { super::get(cx.rows, self.id)?.queue_run(cx) }
    }

    pub(super) fn withdraw(self, cx: &mut Context) -> Result<()> {
        self.end(cx, Outcome::unanswered(Status::Cancelled), EndedBy::Withdrawal)
    }

    /// Answers as one of those who were asked. A refusal comes before anything is written.
    pub(crate) fn respond(self, cx: &mut Context, person: AccountId, response: &Response) -> Result<()> {
        self.require_open(cx)?;
        let answer = self.answer_from(&response.answer).at("answer")?;
        let comment = response.comment.as_deref().map(str::trim).filter(|comment| !comment.is_empty());
        let comment = comment.map(text::passage).transpose().at("comment")?;
        self.take_answer(cx, Outcome::answered(answer, person, comment))
    }

    /// Whether it can still be answered.
    pub(crate) fn is_open(&self, cx: &Context) -> bool {
        self.status() == Status::Pending && cx.now < self.expires_at && !self.is_lost(cx)
    }

    fn answer_from(&self, typed: &str) -> Result<String> {
        if self.kind == Kind::Text {
            return text::passage(typed);
        }
        let allowed: Vec<_> = self.answers().into_iter().map(|(answer, _)| answer).collect();
        let typed = typed.trim();
        let alike: Vec<_> = allowed.iter().filter(|it| it.to_lowercase() == typed.to_lowercase()).collect();
        match alike[..] {
            [only] => Ok((*only).into()),
            _ if allowed.contains(&typed) => Ok(typed.into()),
            _ => {
                let allowed = text::list(allowed.iter().map(|answer| format!("`{answer}`")));
                Err(Error::invalid(format!("`{}` is not one of {allowed}", text::excerpt(typed))))
            }
        }
    }

    /// Whether a clean-up that is under way will cancel it.
    pub(super) fn is_lost(&self, cx: &Context) -> bool {
        cx.directory.pending_cancellation(&self.session, None).is_some()
            || cx.directory.is_superseded(self.venue.origin_lane, self.id)
    }

    /// Returns the words for the question's cancellation, with its cause if a newer event has come.
    pub(super) fn how_cancelled(&self, cx: &Context) -> Result<String> {
        Ok(match runs::superseder(cx.rows, self.venue.origin_lane, self.id)? {
            Some(newer) => format!("was cancelled, and its run superseded by {newer}"),
            None => "was cancelled".into(),
        })
    }

    /// Refuses a question that has ended. It checks the deadline too, since the timer may be a moment late.
    fn require_open(&self, cx: &Context) -> Result<()> {
        let ended = match self.status() {
            Status::Pending if self.is_lost(cx) => &self.how_cancelled(cx)?,
            Status::Pending if cx.now < self.expires_at => return Ok(()),
            Status::Pending | Status::Expired => "has expired",
            Status::Completed => "has been answered",
            Status::Cancelled => &self.how_cancelled(cx)?,
        };
        Err(Error::conflict("interaction_ended", format!("the question {ended}")))
    }
}

/// A person's answer to a question.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = InteractionResponse)]
pub struct Response {
    /// `approved` or `rejected`, one of the options, or text.
    pub(super) answer: String,
    /// Anything that the person has to add, such as why they reject it.
    pub(super) comment: Option<String>,
}

/// Answers an open question as one of the people who were asked.
#[derive(Clone)]
pub struct Respond(pub InteractionId, pub Response);

impl Change for Respond {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let question = super::visible(cx.rows, &cx.directory, caller, self.0)?;
        let responder = question.target(caller);
        let responder = responder.ok_or_else(|| Error::forbidden("only those who were asked may answer"))?;
        question.respond(cx, responder, &self.1)
    }
}

/// Ends an open question with no answer. Cancelling one twice is not an error.
#[derive(Clone)]
pub struct CancelQuestion(pub InteractionId);

impl Change for CancelQuestion {
    type Output = ();
    const OPEN_TO_CLOSED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let question = super::visible(cx.rows, &cx.directory, caller, self.0)?;
        let responder_id = question.target(caller);
        if responder_id.is_none() && !question.session.is_usable_by(caller, &cx.directory) {
            let message =
                "only those who were asked, the agent that asked and its owner may cancel a question";
            return Err(Error::forbidden(message));
        }
        if question.status() == Status::Cancelled {
            return Ok(());
        }
        // An action that has been approved can be called off until it has ended.
        if question.approver.is_none() || question.ending.is_some() {
            question.require_open(cx)?;
        }
        let Caller::Person(_) = caller else { return question.withdraw(cx) };
        question.end(cx, Outcome { responder_id, ..Outcome::unanswered(Status::Cancelled) }, EndedBy::Person)
    }
}

pub(crate) fn reach_deadline(cx: &mut Context, id: InteractionId) -> Result<()> {
    let question = super::get(cx.rows, id)?;
    if question.status() != Status::Pending {
        Ok(())
    } else if question.is_lost(cx) {
        question.withdraw(cx)
    } else {
        question.end(cx, Outcome::unanswered(Status::Expired), EndedBy::Deadline)
    }
}

/// Cancels an agent's open questions in the sessions that it has lost.
pub(crate) fn cancel_lost(cx: &mut Context, walk: &mut Walk, agent: AgentId) -> Result<()> {
    walk.under(cx, &OPEN, agent, |cx, id| {
        let question = super::get(cx.rows, id)?;
        if question.ending.is_none() && question.is_lost(cx) { question.withdraw(cx) } else { Ok(()) }
    })
}

/// Cancels the open questions that follow from a routine's lane, and are older than a run.
pub(crate) fn cancel_in_lane(cx: &mut Context, walk: &mut Walk, lane: Lane, newer: RunId) -> Result<()> {
    let older = (lane.bits(), InteractionId::MIN)..(lane.bits(), InteractionId::from_bits(newer.bits()));
    walk.each(cx, &OPEN_BY_LANE, (older, Order::Asc), |cx, (_, id), ()| super::get(cx.rows, id)?.withdraw(cx))
}

/// Cancels the open questions of a run that has been cancelled.
pub(crate) fn cancel_with_run(cx: &mut Context, run: RunId) -> Result<()> {
    page::all_under(&OPEN_BY_RUN, cx.rows, run)?
        .into_iter()
        .try_for_each(|id| super::get(cx.rows, id)?.withdraw(cx))
}

/// A step of the migration from format 1, in which a question outlived its run's cancellation.
pub(crate) fn tie_to_runs(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &OPEN, |cx, (_, id), _| {
        let question = super::get(cx.rows, id)?;
        match question.run {
            Some(run) if runs::was_cancelled(cx.rows, run)? => question.withdraw(cx)?,
            Some(run) => OPEN_BY_RUN.put(cx.rows, &(run, id), &()),
            None => {}
        }
        Ok(())
    })
}

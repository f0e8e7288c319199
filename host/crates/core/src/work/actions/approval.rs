//! Holds an action until a person has approved its exact input, and then has the host send it.
//!
//! The caller can do nothing more to a held action: only its own question can release it. That question's ending
//! is announced once the action has ended, so that whoever is woken can read the result.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{AccountId, ActionId, Id};
use wakeline_base::json::Document;
use wakeline_base::{crypto, limits};

use super::{ACTIONS, Action, Failure, State, Status};
use crate::access::{Audience, Caller, Viewer};
use crate::engine::{Command, Context, Timer, Topic};
use crate::work::outbox::{self, SendQueue};
use crate::work::questions;
use crate::work::sessions::{Place, Session};

/// The approved actions that are waiting to be sent.
pub static APPROVED: SendQueue<ActionId> =
    SendQueue::new("approved_actions", "approved_actions_by_target", Topic::ApprovedActions);

/// What a question's ending says of its action. The output is left out, since more may see the question.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ActionOutcome {
    pub(crate) id: ActionId,
    pub(crate) status: Status,
}

impl Action {
    /// Asks for the approval of an action that is about to be recorded.
    pub(super) fn hold(
        &mut self,
        cx: &mut Context,
        (caller, viewer): (&Caller, &Viewer),
        approvers: BTreeSet<AccountId>,
        input: &Document,
    ) -> Result<()> {
        if self.is_confined {
            return Err(Error::confined());
        }
        if input.text().len() > limits::APPROVAL_INPUT_BYTES {
            let most = limits::APPROVAL_INPUT_BYTES >> 10;
            let message = format!("a person must approve it, so its input may be {most} KiB at most");
            return Err(Error::new(Kind::TooLarge, "too_large", message));
        }
        let agent = self.principal.agent().and_then(|agent| cx.directory.agents.get(&agent).cloned());
        let (agent, integration) = agent
            .zip(cx.directory.integrations.get(&self.integration).cloned())
            .ok_or_else(|| Error::internal("a grant has outlived its agent or its integration"))?;
        let session = match self.session.take() {
            Some(session) => session,
            // A question needs a session, and this one has the audience that a key has without any.
            None => {
                let subject = crypto::digest(&[b"approvals"]);
                Session::continued(cx, agent.id, subject, Place::External(Audience::only(agent.owner)))?
            }
        };
        let prompt = format!(
            "{} asks to call {} on {}.\n\nIts input is {}",
            agent.handle,
            self.name,
            integration.name,
            in_plain_sight(input.text())
        );
        let asked = questions::HeldAction {
            id: self.id,
            session: session.clone(),
            mode: viewer.mode(),
            prompt,
            approvers,
        };
        self.question = Some(asked.ask(cx, caller)?);
        (self.session, self.state) = (Some(session), State::AwaitingApproval);
        Ok(())
    }

    fn queue(mut self, cx: &mut Context) {
        self.state = State::Approved;
        ACTIONS.put(cx.rows, &self.id, &self);
        APPROVED.put(cx, self.id, self.integration.to_string());
    }

    /// Follows an attempt at an approved action that has just ended, and saves the action. It is tried again only
    /// if the provider is known not to have taken it.
    pub(super) fn follow_attempt(mut self, cx: &mut Context) -> Result<()> {
        let Some(question) = self.question else {
            ACTIONS.put(cx.rows, &self.id, &self);
            return Ok(());
        };
        let pause = match &self.state {
            State::Failed(failure) if failure.allows_retry() && self.attempts < limits::APPROVED_ATTEMPTS => {
                let asked = failure.pause().map(|pause| pause.min(limits::PROVIDER_PAUSE));
                outbox::pause_after(self.attempts as usize - 1, self.id).max(asked)
            }
            _ => None,
        };
        if let Some(pause) = pause
            && questions::approval_in_force(cx, question)?.is_some()
        {
            self.state = State::Approved;
            ACTIONS.put(cx.rows, &self.id, &self);
            Timer::ActionDue(self.id).set(cx, cx.now + pause);
            return Ok(());
        }
        ACTIONS.put(cx.rows, &self.id, &self);
        questions::announce_approval(cx, question)
    }

    /// Checks, as late as can be, that the caller could still call the action and that the approver still counts.
    fn require_still_allowed(&self, cx: &Context) -> Result<()> {
        let lapsed = || Error::forbidden("its run was cancelled, or its session or its agent deleted");
        let approval =
            self.question.map_or(Ok(None), |question| questions::approval_in_force(cx, question))?;
        let (viewer, approver) = approval.ok_or_else(lapsed)?;
        self.require_permission(&viewer, cx)?;
        match viewer.approvers_of(self.integration, &self.name) {
            Some(approvers) if !approvers.contains(&approver) => {
                Err(Error::forbidden("whoever approved it no longer may"))
            }
            _ => Ok(()),
        }
    }
}

/// Writes as an escape each character that would not be seen, or would reorder the text around it. JSON has such a
/// character only within a string, where the escape means the same.
fn in_plain_sight(json: &str) -> String {
    static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[[\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}]--[ \t\r\n]]")
            .expect("the pattern is valid")
    });
    let escape = |found: &Captures| {
        found[0].encode_utf16().fold(String::new(), |mut escapes, unit| {
            _ = write!(escapes, "\\u{unit:04x}");
            escapes
        })
    };
    UNSEEN.replace_all(json, escape).into()
}

/// Queues an action whose question has just been answered with an approval.
pub(crate) fn approve(cx: &mut Context, id: ActionId) -> Result<()> {
    super::get(cx.rows, id).map(|action| action.queue(cx))
}

pub(crate) fn fall_due(cx: &mut Context, id: ActionId) -> Result<()> {
    let action = super::get(cx.rows, id)?;
    if matches!(action.state, State::Approved) {
        action.queue(cx);
    }
    Ok(())
}

/// Ends an action with its question, for this reason, unless it has been sent or is being.
pub(crate) fn conclude(cx: &mut Context, id: ActionId, unsent: Failure) -> Result<ActionOutcome> {
    let mut action = super::get(cx.rows, id)?;
    if matches!(action.state, State::AwaitingApproval | State::Approved) {
        APPROVED.take(cx, id)?;
        action.state = State::Failed(unsent);
        ACTIONS.put(cx.rows, &id, &action);
    }
    // The question's ending tells the caller, so the same call is then a new one.
    if !matches!(action.status(), Status::Pending | Status::OutcomeUnknown) {
        action.forget_request(cx)?;
    }
    Ok(ActionOutcome { id, status: action.status() })
}

/// Starts an attempt at an approved action, and returns it with its input to the one node that may now send it.
#[derive(Clone)]
pub struct BeginApproved(pub ActionId);

impl Command for BeginApproved {
    type Output = Option<(Action, Document)>;

    fn apply(self, cx: &mut Context) -> Result<Self::Output> {
        if !APPROVED.take(cx, self.0)? {
            return Ok(None);
        }
        let mut action = super::get(cx.rows, self.0)?;
        match action.require_still_allowed(cx) {
            Ok(()) => {
                action.begin_attempt(cx);
                Ok(Some((action.clone(), action.input(cx.rows)?.ok_or_else(|| self.0.not_found())?)))
            }
            Err(error) if matches!(error.kind, Kind::Unavailable | Kind::Internal) => Err(error),
            Err(lack) => {
                action.state = State::Failed(Failure::Cancelled(format!("it was approved, but {lack}")));
                action.follow_attempt(cx).map(|()| None)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_hide_from_an_approver_is_spelt_out() {
        let input = "{\n\t\"é\": \"a b\u{202e}c\u{200b}\u{e0041}\u{a0}\"}";

        let shown = in_plain_sight(input);

        assert_eq!(shown, "{\n\t\"é\": \"a b\\u202ec\\u200b\\udb40\\udc41\\u00a0\"}");
        let [before, after] =
            [input, &shown].map(|json| serde_json::from_str::<serde_json::Value>(json).unwrap());
        assert_eq!(before, after);
    }
}

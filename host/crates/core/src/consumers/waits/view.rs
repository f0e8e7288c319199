//! The form in which the API shows a wait.

use serde::Serialize;
use utoipa::ToSchema;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{EventId, Id, IntegrationId, PrincipalId, RunId, SessionId, WaitId};
use wakeline_base::json::Object;
use wakeline_base::time::{Span, Time};
use wakeline_base::{limits, text};
use wakeline_store::Rows;

use super::branches::BranchSpec;
use super::{Cancellation, Ending, Mapped, Outcome, Status, Take, Terms, Wait};
use crate::access::{Caller, Directory};
use crate::consumers::explain::Hint;
use crate::engine::Snapshot;
use crate::events::filters::{Budget, FilterSpec, MappedEvent, Mapping, with_filter_fields};
use crate::events::log;
use crate::work::sessions::messages::{
    Message, {self},
};

with_filter_fields! {
    /// It has one filter's fields, `any_of` or `all_of`. The fields from `ended_at` on are null while it is pending.
    #[derive(Serialize, ToSchema)]
    #[schema(as = Wait)]
    pub struct WaitView {
        [
            /// The id by which the wait is read or cancelled.
            pub id: WaitId,
            /// Whether it is still pending, or how it ended.
            pub status: Status,
            principal_id: PrincipalId,
            session_id: Option<SessionId>,
            run_id: Option<RunId>,
            event_type: Option<String>,
        ]
        ..filter
        [
            any_of: Option<Vec<BranchSpec>>,
            all_of: Option<Vec<BranchSpec>>,
            /// The branches of `all_of` that have taken nothing, counting from 0.
            missing: Option<Vec<usize>>,
            #[schema(value_type = Option<Object>)]
            payload_mapping: Option<Mapping>,
            /// It takes the first match after this.
            after: Cursor,
            interruptible: bool,
            warnings: Vec<String>,
            created_at: Time,
            expires_at: Time,
            ended_at: Option<Time>,
            /// The event's envelope, or what `payload_mapping` made of it. With `all_of` it is a list of those, in the
            /// branches' order, which has null for each that is missing or comes after the first 16 MiB.
            #[schema(value_type = Option<serde_json::Value>)]
            result: Option<WaitResult>,
            /// The event that ended it.
            event_id: Option<EventId>,
            /// With `all_of`, the event that each branch took.
            event_ids: Option<Vec<Option<EventId>>>,
            /// Which of `any_of` took the event, counting from 0.
            branch: Option<usize>,
            /// Where the next wait should start, so that nothing falls between the two.
            cursor: Option<Cursor>,
            /// What interrupted it.
            message: Option<Message>,
            /// Why it ended with no result.
            error: Option<WaitError>,
            /// If it timed out, why nothing woke it. Null in lists.
            hint: Option<Hint>,
        ]
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum WaitResult {
    One(MappedEvent),
    Each(Vec<Option<MappedEvent>>),
}

#[derive(Serialize, ToSchema)]
struct WaitError {
    /// `timed_out`, `interrupted`, `cancelled`, `grant_revoked`, `waiter_gone`, `run_ended`, `lease_ended`,
    /// `question_ended` or `mapping_error`.
    code: &'static str,
    message: String,
}

impl WaitView {
    /// Returns the size of the result's JSON, so that a page of waits can be bounded.
    pub fn result_bytes(&self) -> usize {
        match &self.result {
            None => 0,
            Some(WaitResult::One(event)) => event.bytes(),
            Some(WaitResult::Each(events)) => events.iter().flatten().map(MappedEvent::bytes).sum(),
        }
    }
}

impl Wait {
    /// Works like [`Self::view`], and adds a hint on why nothing matched if the wait timed out.
    pub fn view_with_hint(self, at: &Snapshot, caller: &Caller) -> Result<WaitView> {
        let explanation = (self.status() == Status::TimedOut).then(|| self.explain(at, caller, None));
        Ok(WaitView { hint: explanation.transpose()?.map(|it| it.hint), ..self.view(at, caller)? })
    }

    /// Returns the wait as the caller may see it, with its result.
    pub fn view(self, at: &Snapshot, caller: &Caller) -> Result<WaitView> {
        let (rows, status, run_id) = (&*at.rows, self.status(), self.terms.run());
        let (result, error) = if self.is_withheld_from(at, caller)? {
            let message = "it took an event that this run may not see".into();
            (None, Some(WaitError { code: "grant_revoked", message }))
        } else {
            (self.result(rows, &at.directory)?, self.error())
        };
        let taken = self.take().map(|take| (take.event.event_id(), take.branch));
        let message = match (&self.ending, self.terms.session) {
            (Some(Ending { outcome: Outcome::Interrupted(by), .. }), Some(session)) => {
                messages::get(rows, session, *by)?.map(|message| message.view(rows)).transpose()?
            }
            _ => None,
        };
        let Terms { is_list, needs_all, .. } = self.terms;
        let (is_any_of, specs) =
            (is_list && !needs_all, is_list.then(|| self.terms.branch_specs()).transpose()?);
        let (any_of, all_of) = if needs_all { (None, specs) } else { (specs, None) };
        let event_of = |branch| self.take_of(branch).map(|take| take.event.event_id());
        let event_ids = needs_all.then(|| (0..self.terms.branches.len()).map(event_of).collect());
        let missing = needs_all.then(|| self.open_branches().collect());
        let Self { id, terms, after, expires_at, interruptible, warnings, ending, .. } = self;
        let Terms { principal, session, branches, mapping, .. } = terms;
        let only = if is_list { FilterSpec::default() } else { branches[0].to_spec() };
        Ok(WaitView {
            id,
            status,
            principal_id: principal,
            session_id: session,
            run_id,
            event_type: (!is_list).then_some(only.event_type),
            integration_id: only.integration_id,
            source_id: only.source_id,
            equalities: only.equalities,
            condition: only.condition,
            params: only.params,
            any_of,
            all_of,
            missing,
            event_ids,
            payload_mapping: mapping,
            after,
            interruptible,
            warnings,
            created_at: id.created_at(),
            expires_at,
            ended_at: ending.as_ref().map(|ending| ending.at),
            result,
            event_id: taken.map(|(event, _)| event),
            branch: taken.filter(|_| is_any_of).map(|(_, branch)| branch),
            cursor: ending.as_ref().map(|ending| ending.cursor),
            message,
            error,
            hint: None,
        })
    }

    /// Returns whether a calling run may not see the result. This is checked on reading, since the wait may
    /// be another's, or may have matched long ago.
    fn is_withheld_from(&self, at: &Snapshot, caller: &Caller) -> Result<bool> {
        for take in self.takes().filter(|_| caller.run().is_some()) {
            if let Some(event) = log::get(&*at.rows, take.event.event_id())?
                && !at.viewer(caller)?.may_see_at(&event.facts.origin, event.id.cursor())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn result(&self, rows: &dyn Rows, directory: &Directory) -> Result<Option<WaitResult>> {
        let read =
            |take: Option<&Take>| take.map_or(Ok(None), |take| take.result(rows, directory, &self.terms));
        if !self.terms.needs_all || self.ending.is_none() {
            return Ok(read(self.take())?.map(WaitResult::One));
        }
        if let Some(Ending {
            outcome: Outcome::Cancelled(Cancellation::GrantRevoked | Cancellation::WaiterGone),
            ..
        }) = self.ending
        {
            return Ok(None);
        }
        let (mut each, mut bytes) = (Vec::new(), 0);
        for branch in 0..self.terms.branches.len() {
            let result = read(self.take_of(branch).filter(|_| bytes < limits::PAGE_BYTES))?;
            bytes += result.as_ref().map_or(0, MappedEvent::bytes);
            each.push(result);
        }
        Ok(Some(WaitResult::Each(each)))
    }

    fn error(&self) -> Option<WaitError> {
        let Ending { cursor, outcome, .. } = self.ending.as_ref()?;
        let (code, message) = match outcome {
            Outcome::Took(Take {
                result: Mapped::Envelope | Mapped::Value(_) | Mapped::OnReading, ..
            }) => return None,
            Outcome::Took(Take { result: Mapped::Failed(why), event, .. }) => {
                ("mapping_error", format!("`payload_mapping` failed on {}: {why}", event.event_id()))
            }
            Outcome::Took(Take { result: Mapped::TurnedDown(ending), .. }) => (
                "question_ended",
                format!("the question ended in a way that the filter does not take: {ending}"),
            ),
            Outcome::TimedOut => {
                let timeout = Span(self.expires_at.since(self.id.created_at()));
                let name = |branch: usize| {
                    format!("all_of[{branch}] (`{}`)", self.terms.branches[branch].selector.name)
                };
                let (missing, them) = match self.terms.needs_all {
                    true => {
                        (format!(" {}", text::list(self.open_branches().map(name))), " for what is missing,")
                    }
                    false => (String::new(), ""),
                };
                let advice = format!("to go on with no gap, wait again{them} with `after` set to {cursor}");
                ("timed_out", format!("no event matched{missing} within {timeout}; {advice}"))
            }
            Outcome::Cancelled(Cancellation::Requested) => ("cancelled", "the wait was cancelled".into()),
            Outcome::Cancelled(Cancellation::GrantRevoked) => {
                ("grant_revoked", "its integration, or the right to watch that, was taken away".into())
            }
            Outcome::Cancelled(Cancellation::WaiterGone) => {
                ("waiter_gone", "its account, agent or session was deleted, or its agent handed over".into())
            }
            Outcome::Cancelled(Cancellation::RunEnded) => ("run_ended", "its run has ended".into()),
            Outcome::Cancelled(Cancellation::LeaseEnded) => {
                ("lease_ended", "the worker that made it lost its run".into())
            }
            Outcome::Interrupted(_) => ("interrupted", "a person wrote to its session; see `message`".into()),
        };
        Some(WaitError { code, message })
    }
}

impl Take {
    fn result(&self, rows: &dyn Rows, directory: &Directory, terms: &Terms) -> Result<Option<MappedEvent>> {
        Ok(match &self.result {
            Mapped::Envelope => self.event.redeem(rows)?.map(MappedEvent::Envelope),
            // The stored value is stale if the event has been amended and the clean-up has not reached this
            // wait yet.
            Mapped::Value(value) if !directory.is_cleaning_up(self.event.event_id()) => {
                Some(MappedEvent::Mapped(value.clone()))
            }
            Mapped::Value(_) | Mapped::OnReading => {
                self.event.redeem(rows)?.zip(terms.mapping_of(self.branch)).and_then(|(event, mapping)| {
                    mapping
                        .apply(&terms.branches[self.branch], &event, &mut Budget::full())
                        .ok()
                        .map(MappedEvent::Mapped)
                })
            }
            Mapped::Failed(_) | Mapped::TurnedDown(_) => None,
        })
    }
}

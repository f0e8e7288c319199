//! A wait's ties to the session and the run that it was made in, and to a question that it is on.

use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{AgentId, EventId, Id, InteractionId, MessageId, RunId, SessionId, WaitId};
use wakeline_base::limits;
use wakeline_base::order::Order;
use wakeline_store::{Rows, Table, page};

use super::lifecycle::pending;
use super::lists::WAITS_BY_EVENT;
use super::{Cancellation, Mapped, Outcome, Status, Take, Terms, WAITS, Wait};
use crate::access::{Directory, Running};
use crate::consumers::dispatch::{self, Allowance};
use crate::engine::{COMMAND_STEPS, Context, Walk};
use crate::events::filters::Filter;
use crate::wiring::Cascade;
use crate::work::runs::{
    LeaseId, {self},
};
use crate::work::sessions::{Thread, inbox};
use crate::work::{chains, questions};

pub(crate) const WAITS_BY_RUN: Table<(RunId, WaitId), ()> = Table::new("waits_by_run");
/// The events that an unfinished run's waits have taken, and the first wait to take each.
const RECEIVED: Table<(RunId, Cursor), WaitId> = Table::new("received_events");
/// The pending waits that were made in a session from outside any run.
const RUNLESS: Table<(SessionId, WaitId), ()> = Table::new("runless_waits");
/// Indexes the pending interruptible waits by their thread.
const INTERRUPTIBLE: Table<(u128, WaitId), ()> = Table::new("interruptible_waits");

/// Nearly every run has fewer waits than this, and ends without the cost of a cascade.
const WAITS_ENDED_AT_ONCE: usize = 64;

/// Returns the question that a filter is on, if it is on one.
pub(crate) fn question_of(filter: &Filter) -> Option<InteractionId> {
    let selection = filter.selection();
    selection.source_id.filter(|_| selection.name.key() == questions::RESOLVED)?.parse().ok()
}

impl Terms {
    pub(super) fn run(&self) -> Option<RunId> {
        self.lease.map(|lease| lease.run)
    }

    /// An event that came after the wait was made is never passed over, since it ends all that it matches.
    pub(super) fn passes_over(&self, rows: &dyn Rows, event: Cursor, made_at: Cursor) -> Result<bool> {
        let Some(run) = self.run().filter(|_| self.skips_received && event <= made_at) else {
            return Ok(false);
        };
        Ok(RECEIVED.get(rows, &(run, event))?.is_some())
    }
}

impl Wait {
    /// Says whether its run or its lease has ended, while the clean-up of that has yet to come to it.
    pub(super) fn pending_abandonment(&self, directory: &Directory) -> Option<Cancellation> {
        directory.cleanups_of(self.terms.run()?.bits()).find_map(|cleanup| match cleanup.cause {
            Cascade::RunEnded(_, last) if self.id <= last => Some(Cancellation::RunEnded),
            Cascade::LeaseEnded(_, lease) if self.terms.lease == Some(lease) => {
                Some(Cancellation::LeaseEnded)
            }
            _ => None,
        })
    }

    /// Refuses more interruptible waits than one message can end in its own commit.
    pub(super) fn require_room_in_thread(&self, rows: &dyn Rows) -> Result<()> {
        let (Some((thread, _)), most) = (self.interruptible_key(), limits::INTERRUPTIBLE_WAITS) else {
            return Ok(());
        };
        if INTERRUPTIBLE.some(rows, (thread, WaitId::MIN)..=(thread, WaitId::MAX), most)?.len() < most {
            return Ok(());
        }
        let message =
            format!("a thread may have {most} interruptible waits pending; set `interruptible` to false");
        Err(Error::new(Kind::OverQuota, "too_many_interruptible_waits", message))
    }

    fn interruptible_key(&self) -> Option<(u128, WaitId)> {
        let session = self.terms.session.filter(|_| self.interruptible)?;
        Some((Thread::of(session, self.terms.thread.as_deref()).0, self.id))
    }

    pub(super) fn tie(&self, cx: &mut Context) {
        match (self.terms.run(), self.terms.session) {
            (Some(run), _) => WAITS_BY_RUN.put(cx.rows, &(run, self.id), &()),
            (None, Some(session)) => RUNLESS.put(cx.rows, &(session, self.id), &()),
            (None, None) => {}
        }
        if let Some(key) = self.interruptible_key() {
            INTERRUPTIBLE.put(cx.rows, &key, &());
        }
    }

    /// Tells the wait's session, run and question that it has ended.
    pub(super) fn untie(&self, cx: &mut Context) -> Result<()> {
        if let Some(key) = self.interruptible_key() {
            INTERRUPTIBLE.delete(cx.rows, &key);
        }
        if let Some(session) = self.terms.session {
            RUNLESS.delete(cx.rows, &(session, self.id));
        }
        self.take().map_or(Ok(()), |take| self.note_take(cx, take))?;
        self.terms.run().map_or(Ok(()), |run| runs::wake(cx, run, self.id))
    }

    /// Tells all that follow an event that a branch has just taken it.
    pub(super) fn note_take(&self, cx: &mut Context, take: &Take) -> Result<()> {
        let (event, question) = (take.event.event_id(), self.question_delivered_by(take));
        WAITS_BY_EVENT.put(cx.rows, &(event.cursor(), self.id), &());
        question.map_or(Ok(()), |question| questions::taken_by_wait(cx, question, self.id))?;
        if let Some(session) = self.terms.session {
            inbox::taken_by_wait(cx, session, event, self.terms.run())?;
        }
        if let Some(run) = self.terms.run() {
            chains::taken_by_wait(cx, event, run, question.is_some())?;
        }
        self.note_receipt(cx, take)
    }

    /// Forgets that its run received its events, and cancels the wait if it is pending.
    fn abandon(self, cx: &mut Context, why: Cancellation) -> Result<()> {
        for key in self.takes().filter_map(|take| self.receipt_key(take)) {
            if RECEIVED.get(cx.rows, &key)? == Some(self.id) {
                RECEIVED.delete(cx.rows, &key);
            }
        }
        if self.ending.is_none() { self.cut_short(cx, Outcome::Cancelled(why)) } else { Ok(()) }
    }

    /// Returns the question whose outcome a take hands over.
    fn question_delivered_by(&self, take: &Take) -> Option<InteractionId> {
        question_of(&self.terms.branches[take.branch]).filter(|_| !matches!(take.result, Mapped::Failed(_)))
    }

    fn receipt_key(&self, take: &Take) -> Option<(RunId, Cursor)> {
        Some((self.terms.run()?, take.event.event_id().cursor()))
    }

    fn note_receipt(&self, cx: &mut Context, take: &Take) -> Result<()> {
        if let Some(key) = self.receipt_key(take)
            && RECEIVED.get(cx.rows, &key)?.is_none()
        {
            RECEIVED.put(cx.rows, &key, &self.id);
        }
        Ok(())
    }
}

/// Makes a wait in a run's session that run's own, and says whether it is pending.
pub(crate) fn adopt(cx: &mut Context, run: &Running, id: WaitId) -> Result<bool> {
    let in_session = |wait: &Wait| wait.terms.session == Some(run.session.id);
    let mut wait = WAITS.get(cx.rows, &id)?.filter(in_session).ok_or_else(|| id.not_found())?;
    match wait.terms.run() {
        Some(owner) if owner != run.lease.run => {
            return Err(Error::conflict("another_runs_wait", format!("it was made by {owner}")));
        }
        Some(_) => {}
        None => {
            wait.terms.lease = Some(run.lease);
            WAITS.put(cx.rows, &id, &wait);
            WAITS_BY_RUN.put(cx.rows, &(run.lease.run, id), &());
            wait.takes().try_for_each(|take| wait.note_receipt(cx, take))?;
        }
    }
    Ok(wait.ending.is_none())
}

/// Ends the thread's interruptible waits, and gives the run of each. If the message is an event that one of them
/// takes, it gives only the runs of those that do.
pub(crate) fn interrupt(
    cx: &mut Context,
    thread: Thread,
    message: MessageId,
    event: Option<EventId>,
) -> Result<Vec<Option<RunId>>> {
    let (ids, mut runs) = (page::all_under(&INTERRUPTIBLE, cx.rows, thread.0)?, Vec::new());
    // The backlog may not have come to them yet.
    let mut allowance = Allowance::hurried(COMMAND_STEPS);
    for &id in &ids {
        pending(cx, id)?.map_or(Ok(()), |wait| dispatch::hurry(cx, wait, &mut allowance))?;
        let took_it = |wait: &Wait| wait.takes().any(|take| Some(take.event.event_id()) == event);
        runs.extend(WAITS.get(cx.rows, &id)?.filter(took_it).map(|wait| wait.terms.run()));
    }
    if !runs.is_empty() {
        return Ok(runs);
    }
    for id in ids {
        if let Some(wait) = pending(cx, id)?.filter(|wait| wait.pending_abandonment(&cx.directory).is_none())
        {
            runs.push(wait.terms.run());
            wait.cut_short(cx, Outcome::Interrupted(message))?;
        }
    }
    Ok(runs)
}

/// Returns whether a session has a pending wait. Its runs' waits do not count, since they end with those runs.
pub(crate) fn any_pending_in(rows: &dyn Rows, session: SessionId) -> Result<bool> {
    page::any_under(&RUNLESS, rows, session)
}

pub(crate) fn was_interrupted(rows: &dyn Rows, id: WaitId) -> Result<bool> {
    Ok(WAITS.get(rows, &id)?.is_some_and(|wait| wait.status() == Status::Interrupted))
}

/// Cancels a run's pending waits, and forgets what the others received.
pub(crate) fn end_with_run(cx: &mut Context, run: RunId) -> Result<()> {
    let newest_first = WAITS_BY_RUN.scan(cx.rows, (run, WaitId::MIN)..=(run, WaitId::MAX), Order::Desc);
    let mut ids =
        newest_first.take(WAITS_ENDED_AT_ONCE + 1).map(|row| Ok(row?.0.1)).collect::<Result<Vec<_>>>()?;
    let older = ids.split_off(ids.len().min(WAITS_ENDED_AT_ONCE)).pop();
    ids.into_iter().try_for_each(|id| abandon_for_run(cx, id))?;
    older.map_or(Ok(()), |last| cx.cascade(Cascade::RunEnded(run, last)))
}

/// Continues [`end_with_run`] for the waits up to `last`. Any later ones were made after a retry.
pub(crate) fn abandon_with_run(cx: &mut Context, walk: &mut Walk, run: RunId, last: WaitId) -> Result<()> {
    walk.each(cx, &WAITS_BY_RUN, ((run, WaitId::MIN)..=(run, last), Order::Desc), |cx, (_, id), ()| {
        abandon_for_run(cx, id)
    })
}

fn abandon_for_run(cx: &mut Context, id: WaitId) -> Result<()> {
    let Some(wait) = WAITS.get(cx.rows, &id)? else { return Ok(()) };
    // What a pending `all_of` has taken so far was never handed over.
    for take in wait.takes().filter(|_| wait.ending.is_none()) {
        wait.question_delivered_by(take)
            .map_or(Ok(()), |question| questions::lost_with_run(cx, question, id))?;
    }
    wait.abandon(cx, Cancellation::RunEnded)
}

/// Cancels the waits that a worker made on a lease, and forgets what they received.
pub(crate) fn end_with_lease(cx: &mut Context, agent: AgentId, lease: LeaseId) -> Result<()> {
    let has_waits = page::any_under(&WAITS_BY_RUN, cx.rows, lease.run)?;
    if has_waits { cx.cascade(Cascade::LeaseEnded(agent, lease)) } else { Ok(()) }
}

/// Carries out [`end_with_lease`], as far as the budget allows.
pub(crate) fn abandon_with_lease(cx: &mut Context, walk: &mut Walk, lease: LeaseId) -> Result<()> {
    walk.under(cx, &WAITS_BY_RUN, lease.run, |cx, id| {
        let Some(wait) = WAITS.get(cx.rows, &id)?.filter(|wait| wait.terms.lease == Some(lease)) else {
            return Ok(());
        };
        for question in wait.takes().filter_map(|take| wait.question_delivered_by(take)) {
            questions::lost_with_lease(cx, question, id, lease.run)?;
        }
        wait.abandon(cx, Cancellation::LeaseEnded)
    })
}

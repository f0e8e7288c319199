//! Every step that a wait can take, from opening to ending.

use itertools::Itertools;
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{Id, PrincipalId, WaitId};
use wakeline_base::order::Order;

use super::judge::Effort;
use super::lagging::Lag;
use super::scan::{Progress, Scanner};
use super::{Cancellation, Ending, LAGGING, Move, Outcome, PENDING, WAITS, Wait};
use crate::access::grants::Use;
use crate::access::{Caller, Directory, Viewer};
use crate::engine::{Change, Context, Effect, Timer};
use crate::events::log;

/// For the events that came between a scan's snapshot and its command.
const TAIL_STEPS: u64 = 20_000;

impl Wait {
    pub(super) fn open(&self, cx: &mut Context) {
        let key = (self.terms.principal, self.id);
        WAITS.put(cx.rows, &self.id, self);
        self.list_as_open(cx);
        PENDING.put(cx.rows, &key, &self.selectors());
        self.tie(cx);
        self.remember_request(cx);
        Timer::WaitDeadline(self.id).set(cx, self.expires_at);
        cx.cause(Effect::Wait(Move::Opened(self.entry())));
    }

    /// Goes on from a scan made elsewhere. Reading the rest of the log and parking happen in this
    /// one command, so no event can fall between them.
    pub(super) fn resume(self, cx: &mut Context, viewer: &Viewer, scanned: Progress, lag: Lag) -> Result<()> {
        let clear_to = match scanned {
            Progress::ClearTo(cursor) => cursor,
            Progress::Found(take) => {
                let id = take.event.event_id();
                if log::get(cx.rows, id)?.is_some_and(|event| viewer.may_see(&event.facts.origin)) {
                    return self.end(cx, id.cursor(), Outcome::Took(take));
                }
                id.cursor()
            }
        };
        let until = lag.deadline.unwrap_or(cx.head);
        match Scanner::new(cx.rows).scan(
            &self.terms,
            viewer,
            [clear_to, until],
            &mut Effort::hurried(TAIL_STEPS),
        )? {
            Progress::Found(take) => self.end(cx, take.event.event_id().cursor(), Outcome::Took(take))?,
            Progress::ClearTo(clear_to) if clear_to < until => self.lag(cx, Lag { clear_to, ..lag }),
            Progress::ClearTo(clear_to) if lag.deadline.is_some() => {
                self.end(cx, clear_to, Outcome::TimedOut)?
            }
            Progress::ClearTo(clear_to) if lag.is_costly => self.lag(cx, Lag { clear_to, ..lag }),
            Progress::ClearTo(_) => {
                LAGGING.delete(cx.rows, &self.id);
                cx.cause(Effect::Wait(Move::Parked(self.entry())));
            }
        }
        Ok(())
    }

    /// For good, since the next event would cost as much.
    pub(super) fn leave_index(&self, cx: &mut Context, clear_to: Cursor) {
        self.lag(cx, Lag { clear_to, deadline: None, is_costly: true });
    }

    pub(super) fn lag(&self, cx: &mut Context, lag: Lag) {
        LAGGING.put(cx.rows, &self.id, &lag);
        cx.cause(Effect::Wait(Move::Lagging(self.entry())));
    }

    pub(super) fn end(mut self, cx: &mut Context, cursor: Cursor, outcome: Outcome) -> Result<()> {
        assert!(self.ending.is_none(), "a wait ends once");
        self.ending = Some(Ending { at: cx.now, cursor, outcome });
        WAITS.put(cx.rows, &self.id, &self);
        self.list_as_ended(cx);
        PENDING.delete(cx.rows, &(self.terms.principal, self.id));
        LAGGING.delete(cx.rows, &self.id);
        Timer::WaitDeadline(self.id).cancel(cx, self.expires_at);
        cx.cause(Effect::Wait(Move::Ended(self.entry())));
        self.leave_for_collection(cx);
        self.untie(cx)
    }

    fn cancel(self, cx: &mut Context, why: Cancellation) -> Result<()> {
        self.cut_short(cx, Outcome::Cancelled(why))
    }

    pub(super) fn cut_short(self, cx: &mut Context, outcome: Outcome) -> Result<()> {
        let cursor = LAGGING.get(cx.rows, &self.id)?.map_or(cx.head, |lag| lag.clear_to);
        self.end(cx, cursor, outcome)
    }

    /// Whether its agent has since been handed to someone who may not see it.
    fn is_former_owners(&self, viewer: &Viewer, directory: &Directory) -> bool {
        let agent = self.terms.principal.agent().and_then(|id| directory.agents.get(&id));
        match viewer.session() {
            Some(session) => session.is_withheld(directory),
            None => agent.is_some_and(|agent| agent.had_other_owner_at(self.id)),
        }
    }

    /// Refuses a viewer who may not watch every integration that the wait is tied to.
    pub(super) fn check_access(&self, viewer: &Viewer) -> Result<()> {
        let mut pinned = self.terms.branches.iter().filter_map(|filter| filter.selector.integration);
        pinned.try_for_each(|integration| viewer.require(Use::Watch, integration).map(drop))
    }
}

pub(super) fn pending(cx: &Context, id: WaitId) -> Result<Option<Wait>> {
    Ok(WAITS.get(cx.rows, &id)?.filter(|wait| wait.ending.is_none()))
}

pub(crate) fn reach_deadline(cx: &mut Context, id: WaitId) -> Result<()> {
    let Some(wait) = pending(cx, id)? else { return Ok(()) };
    match LAGGING.get(cx.rows, &id)? {
        // Its event may have come in time and not been looked at yet.
        Some(lag) => wait.lag(cx, Lag { deadline: Some(cx.head), ..lag }),
        None => wait.end(cx, cx.head, Outcome::TimedOut)?,
    }
    Ok(())
}

/// After a change to who may see what, cancels the waits of one principal, or of all, that lost out.
pub(crate) fn cancel_unauthorized(cx: &mut Context, principal: Option<PrincipalId>) -> Result<()> {
    let first = principal.unwrap_or(PrincipalId::Account(Id::MIN));
    let last = principal.unwrap_or(PrincipalId::Agent(Id::MAX));
    let keys = PENDING.scan(cx.rows, (first, WaitId::MIN)..=(last, WaitId::MAX), Order::Asc);
    // A change for everyone is to an integration, which takes nothing from a wait that is tied to none.
    let at_risk = keys.filter_ok(|(_, selectors)| {
        principal.is_some() || selectors.iter().any(|it| it.integration.is_some())
    });
    for id in at_risk.map_ok(|((_, id), _)| id).collect::<Result<Vec<_>>>()? {
        let Some(wait) = pending(cx, id)? else { continue };
        match wait.terms.viewer(cx.rows, &cx.directory)? {
            None => wait.cancel(cx, Cancellation::WaiterGone)?,
            Some(viewer) if wait.is_former_owners(&viewer, &cx.directory) => {
                wait.cancel(cx, Cancellation::WaiterGone)?
            }
            Some(viewer) if wait.check_access(&viewer).is_err() => {
                wait.cancel(cx, Cancellation::GrantRevoked)?
            }
            Some(_) => {}
        }
    }
    Ok(())
}

/// A wait that has already ended is left as it is.
#[derive(Clone)]
pub struct CancelWait(pub WaitId);

impl Change for CancelWait {
    type Output = ();
    const OPEN_TO_CLOSED: bool = true;

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let wait = super::visible(cx.rows, &cx.directory, caller, self.0)?;
        if !caller.acts_for(&cx.directory, wait.terms.principal, wait.terms.session) {
            return Err(Error::forbidden(
                "only whoever is waiting, their owner or an administrator may cancel a wait",
            ));
        }
        if wait.ending.is_some() { Ok(()) } else { wait.cancel(cx, Cancellation::Requested) }
    }
}

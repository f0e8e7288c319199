//! Connects waits to the dispatcher.

use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{Id, PrincipalId, RunId, SessionId, WaitId};
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::judge::Judge;
use super::session::question_of;
use super::{LAGGING, Outcome, PENDING, Take, WAITS, Wait};
use crate::access::Directory;
use crate::consumers::dispatch::{
    Consumer, Lag, Matcher, Registration, {self},
};
use crate::engine::Context;
use crate::events::filters::{Filter, Selector};
use crate::events::{OpenEvent, Origin, log};
use crate::work::sessions::Thread;

/// A wait in a session that has just matched an event.
pub(crate) struct MatchedWait {
    pub(crate) session: SessionId,
    pub(crate) thread: Thread,
    pub(crate) run: Option<RunId>,
}

/// Offers a newly recorded event to the waits, and returns those in sessions that matched it.
pub(crate) fn offer(cx: &mut Context, event: &Arc<OpenEvent>) -> Result<Vec<MatchedWait>> {
    let mut matched = Vec::new();
    dispatch::offer(cx, event, |Wait { terms, .. }: &Wait| {
        let thread = |session| Thread::of(session, terms.thread.as_deref());
        matched.extend(terms.session.map(|session| MatchedWait {
            session,
            thread: thread(session),
            run: terms.run(),
        }));
    })?;
    Ok(matched)
}

pub(super) fn registration(id: WaitId, owner: PrincipalId, selectors: Vec<Selector>) -> Registration {
    Registration { id: id.bits(), owner, filters: selectors.len(), selectors, wants_doubts: false }
}

impl Wait {
    /// Returns a selector for each branch. A branch on a question is offered any ending, since any ending
    /// ends the wait.
    pub(super) fn selectors(&self) -> Vec<Selector> {
        let selector = |filter: &Filter| match question_of(filter) {
            Some(_) => filter.selector.by_source_alone(),
            None => filter.selector.clone(),
        };
        self.terms.branches.iter().map(selector).collect()
    }
}

impl Consumer for Wait {
    type Id = WaitId;
    /// What the branches took of one event.
    type Match = Vec<Take>;

    const KIND: u8 = 0;
    const LAGGING: Table<WaitId, Lag> = LAGGING;

    fn registrations(rows: &dyn Rows) -> impl Iterator<Item = Result<Registration>> {
        PENDING
            .scan(rows, .., Order::Asc)
            .map(|row| row.map(|((owner, id), selectors)| registration(id, owner, selectors)))
    }

    fn get_many(rows: &dyn Rows, ids: &[WaitId]) -> Result<Vec<Option<Self>>> {
        Ok(WAITS.get_many(rows, ids)?.into_iter().map(|wait| wait.filter(|it| it.ending.is_none())).collect())
    }

    fn id(&self) -> WaitId {
        self.id
    }

    fn registration(&self) -> Option<Registration> {
        Some(registration(self.id, self.terms.principal, self.selectors()))
    }

    fn registered_after(&self) -> Cursor {
        self.made_at
    }

    fn matcher(
        &self,
        rows: &dyn Rows,
        directory: &Arc<Directory>,
        _: Option<Cursor>,
    ) -> Result<(Option<impl Matcher<Match = Vec<Take>>>, Cursor)> {
        let viewer = self.viewer_unless_lost(rows, directory)?.ok();
        Ok((viewer.map(|viewer| Judge::of(self, viewer)), Cursor::MAX))
    }

    fn may_still_take(&self, cx: &Context, takes: &Vec<Take>) -> Result<bool> {
        let (viewer, event) =
            (self.viewer_unless_lost(cx.rows, &cx.directory)?, log::get(cx.rows, takes[0].event.event_id())?);
        Ok(viewer.ok().zip(event).is_some_and(|(viewer, event)| viewer.may_see(&event.facts.origin)))
    }

    fn deliver(mut self, cx: &mut Context, mut takes: Vec<Take>) -> Result<Option<Self>> {
        // A failure ends the wait, so the other branches have the event first.
        takes.sort_by_key(Take::has_failed);
        for mut take in takes {
            // A match that was found on an earlier snapshot may be for a branch that has had one since.
            if self.take_of(take.branch).is_some() {
                continue;
            }
            // The match may have been made from a copy of the event that was read before it was amended.
            let event = take.event.event_id();
            if take.result.may_hold_words() && log::get(cx.rows, event)?.is_some_and(|it| it.is_amended) {
                take.result.drop_words();
            }
            if !self.terms.needs_all || take.has_failed() || self.open_branches().count() == 1 {
                return self.end(cx, event.cursor(), Outcome::Took(take)).map(|()| None);
            }
            self.earlier_takes.push(take.clone());
            WAITS.put(cx.rows, &self.id, &self);
            self.note_take(cx, &take)?;
        }
        Ok(Some(self))
    }

    fn is_too_late(&self, event: &OpenEvent, now: Time) -> bool {
        match (&event.facts.origin, event.facts.occurred_at) {
            // A question that expired while the server was down did so in time for the waits that outlast it.
            (Origin::Question { .. }, Some(ended_at)) => self.expires_at < ended_at,
            _ => self.expires_at <= now.min(event.id.created_at()),
        }
    }

    fn time_out(self, cx: &mut Context, clear_to: Cursor) -> Result<()> {
        let outcome = self
            .viewer_unless_lost(cx.rows, &cx.directory)?
            .map_or_else(Outcome::Cancelled, |_| Outcome::TimedOut);
        self.end(cx, clear_to, outcome)
    }
}

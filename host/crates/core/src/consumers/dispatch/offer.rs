//! Offers one event to its candidates, oldest first, for as long as the command's budget lasts.

use std::sync::Arc;

use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::Id;

use super::{Allowance, Backlogged, Consumer, Lag, Matcher, Verdict, start_lagging};
use crate::engine::Context;
use crate::events::OpenEvent;
use crate::events::filters::{BYTES_PER_SPLITTING_STEP, HURRIED_STEPS, STEPS_PER_RECORD};

/// What one event may cost the writer in candidates that do not take it. Any more of those are made to lag,
/// since they would cost as much on every event.
const STEPS_ON_MISSES: u64 = 10_000;
const STEPS_PER_CANDIDATE: u64 = 4 * HURRIED_STEPS;
const CANDIDATES_PER_READ: usize = 32;

/// Offers an event that has just been recorded. `on_match` is shown each consumer that takes it in this commit.
pub(crate) fn offer<C: Consumer>(
    cx: &mut Context,
    event: &Arc<OpenEvent>,
    on_match: impl FnMut(&C),
) -> Result<()> {
    let (index, rest) = (cx.registries.index_of::<C>(), Backlogged::whole::<C>(event.id.cursor()));
    let survey @ (shapes, reads_payload) = index.survey(&event.facts);
    if shapes == 0 {
        return Ok(());
    }
    // Even finding its candidates is left until another thread has split the payload.
    if reads_payload && (event.is_large() || !cx.has_budget()) {
        rest.put_off::<C>(cx, event);
        return Ok(());
    }
    let mut offering = Offering { event, rest, is_new: true, may_overdraw: false };
    if !offering.go_on(cx, on_match)? {
        offering.rest.put_off::<C>(cx, event);
    }
    charge_for_lookup(cx, event, survey);
    Ok(())
}

/// Charges for finding an event's candidates. It comes last, so that the look-up is always put to some use.
pub(super) fn charge_for_lookup(cx: &mut Context, event: &OpenEvent, (shapes, reads_payload): (usize, bool)) {
    let split_bytes = if reads_payload && !event.is_large() { event.payload().text().len() } else { 0 };
    cx.spend(shapes as u64 * STEPS_PER_RECORD + split_bytes as u64 / BYTES_PER_SPLITTING_STEP);
}

/// One command's part in offering an event.
pub(super) struct Offering<'a> {
    pub(super) event: &'a Arc<OpenEvent>,
    pub(super) rest: Backlogged,
    /// The event was recorded in this command, so every consumer is as it was when that came.
    pub(super) is_new: bool,
    /// The next candidate is dealt with whatever the budget says, so that a step always makes progress.
    pub(super) may_overdraw: bool,
}

impl Offering<'_> {
    /// Says whether it has come to the last candidate.
    pub(super) fn go_on<C: Consumer>(
        &mut self,
        cx: &mut Context,
        mut on_match: impl FnMut(&C),
    ) -> Result<bool> {
        let (index, cursor) = (cx.registries.index_of::<C>(), self.rest.cursor);
        let mut candidates = index.candidates(self.event, self.rest.next_id).map(C::Id::from_bits).peekable();
        while let Some(first) = candidates.peek() {
            self.rest.next_id = first.bits();
            if !self.may_overdraw && !cx.has_budget() {
                return Ok(false);
            }
            let ids: Vec<_> = candidates.by_ref().take(CANDIDATES_PER_READ).collect();
            // The index does not yet know what an earlier event of this same command did to a consumer.
            let (lags, consumers) = (C::LAGGING.get_many(cx.rows, &ids)?, C::get_many(cx.rows, &ids)?);
            for ((id, consumer), lag) in ids.into_iter().zip(consumers).zip(lags) {
                self.rest.next_id = id.bits();
                if !std::mem::take(&mut self.may_overdraw) && !cx.has_budget() {
                    return Ok(false);
                }
                let Some(consumer) = consumer.filter(|it| lag.is_none() && it.registered_after() < cursor)
                else {
                    continue;
                };
                if cx.directory.backlog_for(&consumer).first().is_some_and(|oldest| oldest.cursor < cursor) {
                    return Ok(false);
                }
                self.offer_to(cx, consumer, &mut on_match)?;
            }
        }
        Ok(true)
    }

    fn offer_to<C: Consumer>(
        &mut self,
        cx: &mut Context,
        consumer: C,
        on_match: &mut impl FnMut(&C),
    ) -> Result<()> {
        let (event, cursor) = (self.event, self.rest.cursor);
        if consumer.is_too_late(event, cx.now) {
            return consumer.time_out(cx, cursor.previous());
        }
        let mut allowance = Allowance::hurried(STEPS_PER_CANDIDATE);
        let verdict = self.judge(cx, &consumer, &mut allowance)?;
        cx.spend(allowance.spent() + STEPS_PER_RECORD);
        match verdict {
            Verdict::Match(found) => {
                on_match(&consumer);
                event.hand_over();
                consumer.deliver(cx, found)?;
            }
            // The cost is this one event's, so the consumer may come back as soon as it has read that.
            Verdict::Undecided if event.is_large() => {
                start_lagging(cx, &consumer, Lag::after(cursor.previous()))
            }
            Verdict::Undecided => start_lagging(cx, &consumer, Lag::costly(cursor.previous(), cx.now)),
            Verdict::Miss => {
                self.rest.steps_on_misses += allowance.spent() + STEPS_PER_RECORD;
                if self.rest.steps_on_misses > STEPS_ON_MISSES {
                    start_lagging(cx, &consumer, Lag::costly(cursor, cx.now));
                }
            }
        }
        Ok(())
    }

    fn judge<C: Consumer>(
        &self,
        cx: &Context,
        consumer: &C,
        allowance: &mut Allowance,
    ) -> Result<Verdict<C::Match>> {
        let after: Option<Cursor> = (!self.is_new).then(|| self.rest.cursor.previous());
        let (Some(matcher), _) = consumer.matcher(cx.rows, &cx.directory, after)? else {
            return Ok(Verdict::Miss);
        };
        Ok(match matcher.viewer().admit(self.event) {
            None => Verdict::Miss,
            Some(_) if self.event.is_large() && matcher.reads_payload() => Verdict::Undecided,
            Some(envelope) => matcher.judge(&envelope, allowance),
        })
    }
}

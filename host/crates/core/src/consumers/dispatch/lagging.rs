//! Follows the log for the consumers that are not in the registry, with the same outcome a little later.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::Id;
use wakeline_base::order::Order;
use wakeline_base::time::Time;
use wakeline_store::Rows;

use super::{Allowance, Consumer, Scan, Scanner, Step};
use crate::access::Directory;
use crate::engine::{Command, Context, Effect, Engine, Snapshot, Topic};
use crate::events::filters::STEPS_PER_RECORD;
use crate::events::log;
use crate::retention;

/// What the writer spends on the events that came between a scan's snapshot and its command.
const TAIL_STEPS: u64 = 20_000;
const STEPS_PER_TURN: u64 = 50_000;
/// After this the order is drawn up again, so that a cheap consumer is never far from its turn.
const STEPS_PER_ROUND: u64 = 300_000;
/// A round is longer by this for each that lags, or drawing up the order would be most of the work.
const STEPS_PER_PLACE_IN_LINE: u64 = 200;
const REPORTS_PER_COMMAND: usize = 512;
/// Progress is stored this often even if nothing matches, so that a restart has little to read again.
const EVENTS_BETWEEN_REPORTS: u64 = 10_000;
/// How long a costly consumer stays out of the registry. What was costly may have been only a cold cache.
const TIME_OUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Where a lagging consumer stands.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Lag {
    /// Every event up to and including here has been dealt with.
    #[serde(alias = "done_to")]
    pub(crate) clear_to: Cursor,
    /// The log's head when the consumer's time ran out.
    #[serde(default)]
    pub(crate) deadline: Option<Cursor>,
    /// When it was found too costly for the writer, if that is why it lags.
    #[serde(default)]
    costly_at: Option<Time>,
}

impl Lag {
    pub(crate) fn after(clear_to: Cursor) -> Self {
        Self { clear_to, deadline: None, costly_at: None }
    }

    pub(super) fn costly(clear_to: Cursor, now: Time) -> Self {
        Self { costly_at: Some(now), ..Self::after(clear_to) }
    }

    /// Whether its lagging ends once it has caught up. A time that is still to come was told by a wrong clock.
    fn may_end(self, now: Time) -> bool {
        self.deadline.is_some() || self.costly_at.is_none_or(|at| !(at..at + TIME_OUT).contains(&now))
    }
}

/// Takes a consumer out of the registry, or stores how far one that lags has come.
pub(crate) fn start_lagging<C: Consumer>(cx: &mut Context, consumer: &C, lag: Lag) {
    C::LAGGING.put(cx.rows, &consumer.id(), &lag);
    cx.register::<C>(Step::Unindex, consumer.registration());
    cx.cause(Effect::notice_on(Topic::Lagging));
}

/// Where a consumer stands, if it has not been offered every event: it lags, or the backlog may hold one for it.
fn lag_of<C: Consumer>(rows: &dyn Rows, directory: &Directory, consumer: &C) -> Result<Option<Lag>> {
    let owed = || {
        let mut backlog = directory.backlog_for(consumer).into_iter().enumerate();
        let first_owed = backlog.find(|(place, it)| *place > 0 || it.next_id <= consumer.id().bits());
        first_owed.map(|(_, it)| Lag::after(it.cursor.previous()))
    };
    Ok(C::LAGGING.get(rows, &consumer.id())?.or_else(owed))
}

/// The cursor up to which a consumer has been given every event, unless that is all of them.
pub(crate) fn clear_to<C: Consumer>(
    rows: &dyn Rows,
    directory: &Directory,
    consumer: &C,
) -> Result<Option<Cursor>> {
    Ok(lag_of(rows, directory, consumer)?.map(|lag| lag.clear_to))
}

/// Makes a consumer lag if it is still owed any event, and gives where it stands. Call this before changing what
/// it takes, since the backlog would offer it earlier events as it is by then.
pub(crate) fn fall_behind<C: Consumer>(cx: &mut Context, consumer: &C) -> Result<Option<Lag>> {
    Ok(lag_of(cx.rows, &cx.directory, consumer)?.inspect(|&lag| start_lagging(cx, consumer, lag)))
}

/// Goes on from a scan that was made elsewhere. Reading the rest of the log and entering the registry happen in
/// this one command, so no event can fall between them.
pub(crate) fn resume<C: Consumer>(
    cx: &mut Context,
    consumer: C,
    mut lag: Lag,
    scanned: Scan<C::Match>,
) -> Result<()> {
    let Some(mut consumer) = deliver_all(cx, consumer, &mut lag, scanned)? else { return Ok(()) };
    let until = lag.deadline.unwrap_or(cx.head);
    if lag.may_end(cx.now) && lag.clear_to < until {
        let mut allowance = Allowance::hurried(TAIL_STEPS.min(cx.steps_left()));
        let tail = scan(
            &consumer,
            &mut Scanner::new(cx.rows),
            &cx.directory,
            [lag.clear_to, until],
            &mut allowance,
        )?;
        cx.spend(allowance.spent());
        let Some(same) = deliver_all(cx, consumer, &mut lag, tail)? else { return Ok(()) };
        consumer = same;
    }

    let has_caught_up = lag.may_end(cx.now) && lag.clear_to >= lag.deadline.unwrap_or(cx.head);
    consumer.note_progress(cx, lag.clear_to, has_caught_up)?;
    if !has_caught_up {
        start_lagging(cx, &consumer, lag);
    } else if lag.deadline.is_some() {
        consumer.time_out(cx, lag.clear_to)?;
    } else {
        C::LAGGING.delete(cx.rows, &consumer.id());
        cx.register::<C>(Step::Index, consumer.registration());
    }
    Ok(())
}

/// Gives a consumer that is behind what it is owed at once, if that is little. It is for when the outcome of the
/// present command depends on it, so it does not ask whether there is budget.
pub(crate) fn hurry<C: Consumer>(cx: &mut Context, consumer: C, allowance: &mut Allowance) -> Result<()> {
    let Some(mut lag) = lag_of(cx.rows, &cx.directory, &consumer)? else { return Ok(()) };
    let (stretch, spent_before) = ([lag.clear_to, lag.deadline.unwrap_or(cx.head)], allowance.spent());
    let scanned = scan(&consumer, &mut Scanner::new(cx.rows), &cx.directory, stretch, allowance)?;
    cx.spend(allowance.spent() - spent_before);
    if let Some(consumer) = deliver_all(cx, consumer, &mut lag, scanned)? {
        start_lagging(cx, &consumer, lag);
    }
    Ok(())
}

/// Delivers as many of the matches as the budget allows, and at least one. Gives the consumer back unless it
/// has ended.
fn deliver_all<C: Consumer>(
    cx: &mut Context,
    mut consumer: C,
    lag: &mut Lag,
    scan: Scan<C::Match>,
) -> Result<Option<C>> {
    // Another node may have reported the same while this one was cut off.
    let stored = lag.clear_to;
    for (place, (cursor, found)) in
        scan.matches.into_iter().filter(|(cursor, _)| *cursor > stored).enumerate()
    {
        if place > 0 && !cx.has_budget() {
            lag.clear_to = cursor.previous();
            return Ok(Some(consumer));
        }
        // A match after the deadline was found before that was known.
        if lag.deadline.is_some_and(|deadline| cursor > deadline) {
            break;
        }
        // The scan may have passed over later events for the sake of this one, so it must go on from here.
        if !consumer.may_still_take(cx, &found)? {
            lag.clear_to = cursor;
            return Ok(Some(consumer));
        }
        let Some(same) = consumer.deliver(cx, found)? else { return Ok(None) };
        consumer = same;
    }
    lag.clear_to = scan.clear_to.min(lag.deadline.unwrap_or(Cursor::MAX)).max(stored);
    Ok(Some(consumer))
}

fn scan<C: Consumer>(
    consumer: &C,
    scanner: &mut Scanner,
    directory: &Arc<Directory>,
    [after, until]: [Cursor; 2],
    allowance: &mut Allowance,
) -> Result<Scan<C::Match>> {
    let (matcher, last) = consumer.matcher(scanner.rows(), directory, Some(after))?;
    let until = until.min(last).max(after);
    matcher.map_or(Ok(Scan::empty(until)), |matcher| {
        scanner.scan(&matcher, [after, until], usize::MAX, allowance)
    })
}

/// What is known of a lagging consumer and is not worth a commit. After a restart it is found out again.
#[derive(Clone, Copy, Default)]
struct Known {
    /// Nothing from its stored cursor up to here concerns it.
    clear_to: Cursor,
    steps_spent: u64,
}

/// One look at the log, in which those that have had the least so far go first.
struct Round<C: Consumer> {
    known: HashMap<C::Id, Known>,
    reports: Vec<(C::Id, Scan<C::Match>)>,
    has_work_left: bool,
}

impl<C: Consumer> Round<C> {
    fn play(at: &Snapshot, last: &HashMap<C::Id, Known>) -> Result<Self> {
        let rows = &*at.rows;
        let mut round = Self { known: HashMap::new(), reports: Vec::new(), has_work_left: false };
        let mut line = C::LAGGING.scan(rows, .., Order::Asc).collect::<Result<Vec<_>>>()?;
        line.sort_by_cached_key(|(id, _)| last.get(id).map(|known| known.steps_spent));
        let (head, overdue, mut scanner) =
            (log::head(rows)?, retention::overdue_until(rows)?, Scanner::new(rows));
        let mut steps_left = STEPS_PER_ROUND + STEPS_PER_PLACE_IN_LINE * line.len() as u64;

        for (id, lag) in line {
            let known = round.known.entry(id).or_insert(last.get(&id).copied().unwrap_or_default());
            let (after, until) = (known.clear_to.max(lag.clear_to), lag.deadline.unwrap_or(head));
            let holds_log = lag.clear_to < overdue;
            if after >= until && !holds_log && !lag.may_end(at.now) {
                continue;
            }
            if steps_left == 0 {
                round.has_work_left = true;
                continue;
            }
            let Some(consumer) = super::get::<C>(rows, id)? else { continue };
            let mut allowance = Allowance::patient(STEPS_PER_TURN);
            let scanned = scan(&consumer, &mut scanner, &at.directory, [after, until], &mut allowance)?;
            allowance.spend(STEPS_PER_RECORD);
            steps_left = steps_left.saturating_sub(allowance.spent());
            known.steps_spent += allowance.spent();

            // A report with matches may be carried out only in part.
            known.clear_to = scanned.matches.first().map_or(scanned.clear_to, |(first, _)| first.previous());
            round.has_work_left |= known.clear_to < until;
            if !scanned.matches.is_empty()
                || holds_log
                || scanned.clear_to >= until && lag.may_end(at.now)
                || scanned.clear_to.events_since(lag.clear_to) >= EVENTS_BETWEEN_REPORTS
            {
                round.reports.push((id, scanned));
            }
        }
        Ok(round)
    }
}

/// Plays a round after each commit, but only while something lags. It goes on until it is dropped.
pub(super) async fn follow<C: Consumer>(engine: &Engine) {
    let (mut commits, mut known) = (engine.notices().commits(), HashMap::new());
    loop {
        commits.mark_unchanged();
        let mut listener = engine.notices().listen_on(Topic::Lagging);
        let round = async {
            let last = mem::take(&mut known);
            let round = engine.read_once(move |at| Round::<C>::play(at, &last)).await?;
            let mut reports = VecDeque::from(round.reports);
            while !reports.is_empty() {
                let some = Vec::from_iter(reports.iter().take(REPORTS_PER_COMMAND).cloned());
                let done = engine.follow_up(Resume::<C>(some)).await?;
                reports.drain(..done);
            }
            known = round.known;
            Ok::<_, Error>(round.has_work_left)
        };
        match round.await {
            Ok(true) => {}
            Ok(false) if known.is_empty() => listener.noticed().await,
            Ok(false) => _ = commits.changed().await,
            Err(error) => {
                tracing::error!(%error, "the log could not be followed");
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

/// Tells the writer what some lagging consumers have found.
pub(super) struct Resume<C: Consumer>(pub(super) Vec<(C::Id, Scan<C::Match>)>);

impl<C: Consumer> Clone for Resume<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C: Consumer> Command for Resume<C> {
    /// How many of them it came to, which is at least one.
    type Output = usize;

    fn apply(self, cx: &mut Context) -> Result<usize> {
        let mut done = 0;
        for (id, scanned) in self.0 {
            if done > 0 && !cx.has_budget() {
                break;
            }
            if let Some((consumer, lag)) = super::get::<C>(cx.rows, id)?.zip(C::LAGGING.get(cx.rows, &id)?) {
                resume(cx, consumer, lag, scanned)?;
            }
            done += 1;
        }
        Ok(done)
    }
}

//! Follows the log for the waits that are not in the engine's index, one thread for them all.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::judge::Effort;
use super::scan::{Progress, Scanner};
use super::{LAGGING, WAITS, lifecycle};
use crate::engine::{self, Command, Context, Engine, Round, Snapshot};
use crate::error::Result;
use crate::events::{Cursor, log};
use crate::filters::STEPS_PER_RECORD;
use crate::ids::WaitId;
use crate::page::Order;

const STEPS_PER_TURN: u64 = 100_000;
/// After this the order is drawn up again, so that a cheap wait is never far from its turn.
const STEPS_PER_ROUND: u64 = 300_000;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Lag {
    /// Nothing up to and including here matches.
    pub clear_to: Cursor,
    /// The log's head when the wait's time ran out.
    pub deadline: Option<Cursor>,
    /// It stays out of the index even when it has caught up.
    pub is_costly: bool,
}

/// What is not worth a commit: after a restart it is found out again.
#[derive(Clone, Copy, Default)]
struct Standing {
    clear_to: Cursor,
    steps_spent: u64,
}

pub async fn follow_lagging(engine: &Engine) {
    engine::follow_log(engine, play_round).await;
}

/// Gives turns to the waits that have had the least so far.
fn play_round(at: &Snapshot, last: &HashMap<WaitId, Standing>) -> Result<Round<WaitId, Standing, Report>> {
    let rows = &*at.rows;
    let head = log::head(rows)?;
    let mut lags = LAGGING.scan(rows, .., Order::Asc).collect::<Result<Vec<_>>>()?;
    lags.sort_by_cached_key(|(id, _)| last.get(id).map(|standing| standing.steps_spent));

    let (mut round, mut scanner, mut steps) = (Round::default(), Scanner::new(rows), 0);
    for (id, lag) in lags {
        let standing = round.standings.entry(id).or_insert(last.get(&id).copied().unwrap_or_default());
        standing.clear_to = standing.clear_to.max(lag.clear_to);
        let until = lag.deadline.unwrap_or(head);
        let stays_out = lag.is_costly && lag.deadline.is_none();
        if stays_out && standing.clear_to >= until {
            continue;
        }
        if steps >= STEPS_PER_ROUND {
            round.has_work_left = true;
            continue;
        }
        let Some(wait) = WAITS.get(rows, &id)? else { continue };
        let Some(viewer) = wait.terms.viewer(rows, &at.directory)? else { continue };

        let mut effort = Effort::patient(STEPS_PER_TURN);
        let progress = scanner.scan(&wait.terms, &viewer, [standing.clear_to, until], &mut effort)?;
        let spent = STEPS_PER_RECORD + STEPS_PER_TURN - effort.left();
        standing.steps_spent += spent;
        steps += spent;

        if let Progress::ClearTo(cursor) = progress {
            standing.clear_to = cursor;
            round.has_work_left |= cursor < until;
            if cursor < until || stays_out {
                continue;
            }
        }
        round.reports.push(Report { id, progress });
    }
    Ok(round)
}

/// Tells the engine that a lagging wait has found its event or caught up.
#[derive(Clone)]
struct Report {
    id: WaitId,
    progress: Progress,
}

impl Command for Report {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        let Some((wait, lag)) = lifecycle::pending(cx, self.id)?.zip(LAGGING.get(cx.rows, &self.id)?) else {
            return Ok(());
        };
        let viewer = wait.terms.viewer(cx.rows, &cx.directory)?;
        viewer.map_or(Ok(()), |viewer| wait.resume(cx, &viewer, self.progress, lag))
    }
}

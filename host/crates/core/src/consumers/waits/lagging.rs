//! Follows the log for the waits that are not in the engine's index, one thread for them all.

use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::WaitId;
use wakeline_base::order::Order;

use super::judge::Effort;
use super::scan::{Progress, Scanner};
use super::{LAGGING, WAITS, lifecycle};
use crate::engine::{
    Command, Context, Engine, Round, Snapshot, {self},
};
use crate::events::filters::STEPS_PER_RECORD;
use crate::events::log;
use crate::retention;

const STEPS_PER_TURN: u64 = 100_000;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Lag {
    /// Nothing up to and including here matches.
    pub(crate) clear_to: Cursor,
    /// The log's head when the wait's time ran out.
    pub deadline: Option<Cursor>,
    /// It stays out of the index even when it has caught up.
    pub(crate) is_costly: bool,
}

pub(crate) async fn follow_lagging(engine: &Engine) {
    engine::follow_log(engine, play_round).await;
}

fn play_round(at: &Snapshot, round: &mut Round<WaitId, Report>) -> Result<()> {
    let rows = &*at.rows;
    let (head, mut scanner) = (log::head(rows)?, Scanner::new(rows));
    let overdue = retention::overdue_until(rows)?;
    for (id, lag) in round.line_up(LAGGING.scan(rows, .., Order::Asc))? {
        let after = round.enter(id, lag.clear_to);
        let until = lag.deadline.unwrap_or(head);
        let (stays_out, holds_log) = (lag.is_costly && lag.deadline.is_none(), lag.clear_to < overdue);
        if stays_out && !holds_log && after >= until || !round.grants_turn() {
            continue;
        }
        let Some(wait) = WAITS.get(rows, &id)? else { continue };
        let Some(viewer) = wait.terms.viewer(rows, &at.directory)? else { continue };

        let mut effort = Effort::patient(STEPS_PER_TURN);
        let progress = scanner.scan(&wait.terms, &viewer, [after, until], &mut effort)?;
        let standing = round.charge(id, STEPS_PER_RECORD + STEPS_PER_TURN - effort.left());

        if let Progress::ClearTo(cursor) = progress {
            standing.clear_to = cursor;
            round.has_work_left |= cursor < until;
            if (cursor < until || stays_out) && !holds_log {
                continue;
            }
        }
        round.reports.push(Report { id, progress });
    }
    Ok(())
}

/// Tells the engine that a lagging wait has found its event, has caught up, or no longer needs old events.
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

//! The steps of the migration from format 1.

use wakeline_base::error::Result;

use super::consumer::registration;
use super::session::question_of;
use super::{LAGGING, PENDING, WAITS, Wait, lists};
use crate::consumers::dispatch::{
    Lag, Step, {self},
};
use crate::engine::{Context, Walk};
use crate::work::questions;

/// Fills an index that the format did not have.
pub(crate) fn list_by_integration(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &PENDING, |cx, (principal, id), selectors| {
        lists::integration_keys(principal, id, &selectors)
            .for_each(|key| lists::PENDING_BY_INTEGRATION.put(cx.rows, &key, &()));
        Ok(())
    })
}

/// Widens the selectors of waits on questions. In format 1, a wait was offered only the endings that it would
/// match.
pub(crate) fn widen_waits_on_questions(cx: &mut Context, walk: &mut Walk) -> Result<()> {
    walk.all(cx, &PENDING, |cx, key @ (principal, id), selectors| {
        let is_on_question = selectors.iter().any(|selector| selector.name.key() == questions::RESOLVED);
        let Some(wait) = is_on_question.then(|| WAITS.get(cx.rows, &id)).transpose()?.flatten() else {
            return Ok(());
        };
        PENDING.put(cx.rows, &key, &wait.selectors());
        cx.register::<Wait>(Step::Unindex, Some(registration(id, principal, selectors)));

        // It goes back to any ending that it let pass, and enters the index again once it has caught up.
        let mut lag = LAGGING.get(cx.rows, &id)?.unwrap_or(Lag::after(cx.head));
        for question in wait.terms.branches.iter().filter_map(question_of) {
            let ending = questions::find(cx.rows, question)?.and_then(|question| question.resolution());
            lag.clear_to = ending.map_or(lag.clear_to, |event| event.cursor().previous().min(lag.clear_to));
        }
        dispatch::start_lagging(cx, &wait, lag);
        Ok(())
    })
}

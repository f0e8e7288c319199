//! What an agent has done outside, remembered for a while so that what comes back can be put in its chain.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::Chain;
use crate::engine::{Context, Timer};

/// By an action's echo key, or by a digest of a provider or of a place in a chat.
const TRAILS: Table<u128, Trail> = Table::new("chain_trails");

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Trail {
    pub chain: Chain,
    /// An agent of ours left it, and not another bot.
    pub is_ours: bool,
    until: Time,
}

impl Trail {
    /// Another bot has had the last word. That does not renew the trail, or a bot could be shut out for good.
    pub(super) fn note_answered(self, cx: &mut Context, key: u128) {
        TRAILS.put(cx.rows, &key, &Self { is_ours: false, ..self });
    }
}

pub(super) fn get(rows: &dyn Rows, key: u128) -> Result<Option<Trail>> {
    TRAILS.get(rows, &key)
}

pub(super) fn leave(cx: &mut Context, key: u128, chain: Chain, is_ours: bool, lasts: Duration) -> Result<()> {
    clear(cx, key)?;
    let until = cx.now + lasts;
    TRAILS.put(cx.rows, &key, &Trail { chain, is_ours, until });
    Timer::ForgetTrail(key).set(cx, until);
    Ok(())
}

pub(super) fn clear(cx: &mut Context, key: u128) -> Result<()> {
    if let Some(trail) = get(cx.rows, key)? {
        Timer::ForgetTrail(key).cancel(cx, trail.until);
        forget_trail(cx, key);
    }
    Ok(())
}

pub(crate) fn forget_trail(cx: &mut Context, key: u128) {
    TRAILS.delete(cx.rows, &key);
}

//! Remembers for a while what an agent has done outside, so that the events which come back can be put in its
//! chain.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::time::Time;
use wakeline_store::{Rows, Table};

use super::Chain;
use crate::engine::{Context, Timer};

/// The key is an action's echo key, or a digest of a provider or of a position in a chat.
const TRAILS: Table<u128, Trail> = Table::new("chain_trails");

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Trail {
    pub(crate) chain: Chain,
    /// Whether one of our agents left the trail, and not another bot.
    pub(crate) is_ours: bool,
    until: Time,
}

impl Trail {
    /// Notes that another bot wrote last. That does not renew the trail, or a bot could be shut out
    /// permanently.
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

//! The echo of an action: the event in which a provider reports what an agent has just done there.
//!
//! The adapter gives both the same *echo key*. A provider may send the event before it answers the action,
//! so an event that could be an echo holds its runs until the actions under way have ended.
//!
//! All of this goes by provider, since an agent may act through one integration and watch another.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::Result;
use wakeline_base::ids::{ActionId, EventId, Id};
use wakeline_base::order::Order;
use wakeline_base::{crypto, limits};
use wakeline_store::Table;

use super::{Chain, link, link_of, trails};
use crate::engine::Context;
use crate::events::OpenEvent;
use crate::wiring::Cascade;

/// This lists by provider the attempts that could have an echo, each with the log's head when it began.
const UNDER_WAY: Table<(u128, ActionId), Cursor> = Table::new("actions_under_way");
/// This lists the events that arrived during those attempts, each with its echo key.
const PROVISIONAL: Table<(u128, EventId), u128> = Table::new("provisional_events");

/// What an attempt's end says about its echo.
#[derive(Clone, Copy)]
pub(crate) enum Echo<'a> {
    /// There is a key for each kind of event that the action causes, and none if it failed.
    Keys(&'a [u128]),
    /// The action may have been done, and its key is lost. Any event that came meanwhile may be its echo, and
    /// if none did, so may the next.
    Unknown,
}

/// An agent's action that may have an echo.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct EchoSource {
    provider: u128,
    /// The chain that its echo will carry.
    chain: Chain,
}

fn provider_key(provider: &str) -> u128 {
    crypto::digest(&[provider.as_bytes()])
}

/// Returns the provider and the echo key of an event that could be an echo.
fn keys_of(event: &OpenEvent) -> Option<(u128, u128)> {
    event.facts.echo_key.map(|key| (provider_key(event.facts.name.family()), key))
}

/// Returns what the log's head was when the oldest attempt that is under way began.
fn oldest_start(cx: &Context, provider: u128) -> Result<Option<Cursor>> {
    let attempts = UNDER_WAY.scan(cx.rows, (provider, ActionId::MIN)..=(provider, ActionId::MAX), Order::Asc);
    attempts.map_ok(|(_, start)| start).process_results(|starts| starts.min())
}

/// Marks an event with an unknown echo key as provisional, if an action under way could still report that key.
/// Returns whether it did.
pub(super) fn await_actions(cx: &mut Context, event: &OpenEvent) -> Result<bool> {
    let Some((provider, key)) = keys_of(event) else { return Ok(false) };
    let is_awaited = oldest_start(cx, provider)?.is_some();
    if is_awaited {
        PROVISIONAL.put(cx.rows, &(provider, event.id), &key);
    }
    Ok(is_awaited)
}

/// Treats an event as the echo of an action whose key was lost, if one has just ended, and returns its chain.
pub(super) fn take_doubtful(cx: &mut Context, event: &OpenEvent) -> Result<Option<Chain>> {
    let Some((provider, _)) = keys_of(event) else { return Ok(None) };
    let chain = trails::get(cx.rows, provider)?.map(|trail| trail.chain);
    trails::clear(cx, provider).map(|()| chain)
}

impl EchoSource {
    pub(crate) fn new(provider: &str, chain: Chain) -> Self {
        Self { provider: provider_key(provider), chain }
    }

    pub(crate) fn begin_attempt(self, cx: &mut Context, action: ActionId) {
        UNDER_WAY.put(cx.rows, &(self.provider, action), &cx.head);
    }

    /// Settles the events that are this action's echo, and those that no action under way can be the cause of.
    pub(crate) fn end_attempt(self, cx: &mut Context, action: ActionId, echo: Echo) -> Result<()> {
        let Self { provider, chain } = self;
        let start = UNDER_WAY.get(cx.rows, &(provider, action))?.unwrap_or(Cursor::MAX);
        UNDER_WAY.delete(cx.rows, &(provider, action));
        let (awaited_after, mut has_come) = (oldest_start(cx, provider)?.unwrap_or(Cursor::MAX), false);
        let provisional =
            PROVISIONAL.scan(cx.rows, (provider, EventId::MIN)..=(provider, EventId::MAX), Order::Asc);
        for ((_, event), its_key) in provisional.collect::<Result<Vec<_>>>()? {
            let is_echo = match echo {
                Echo::Keys(keys) => keys.contains(&its_key),
                Echo::Unknown => event.cursor() > start,
            };
            has_come |= is_echo;
            if is_echo || event.cursor() <= awaited_after {
                PROVISIONAL.delete(cx.rows, &(provider, event));
                settle(cx, event, is_echo.then_some(chain))?;
            }
        }
        match echo {
            Echo::Keys(keys) => {
                keys.iter().try_for_each(|&key| trails::leave(cx, key, chain, true, limits::ECHO_TIME))
            }
            Echo::Unknown if !has_come => trails::leave(cx, provider, chain, true, limits::LOST_ECHO_TIME),
            Echo::Unknown => Ok(()),
        }
    }
}

fn settle(cx: &mut Context, event: EventId, echoed: Option<Chain>) -> Result<()> {
    let Some(provisional) = link_of(cx.rows, event)? else { return Ok(()) };
    let chain = echoed.unwrap_or(provisional.chain);
    link(cx, event, Some(chain));
    cx.cascade(Cascade::ChainSettled(event))
}

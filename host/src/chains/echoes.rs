//! The echo of an action: the event in which a provider reports what an agent has just done there.
//!
//! The adapter gives both the same *echo key*. A provider may send the event before it answers the action,
//! so an event that could be an echo holds its runs until the actions under way have ended.

use itertools::Itertools;

use super::{Chain, link, link_of, trails};
use crate::engine::Context;
use crate::error::Result;
use crate::events::{Cursor, OpenEvent};
use crate::ids::{ActionId, EventId, Id, IntegrationId};
use crate::page::Order;
use crate::store::Table;
use crate::{limits, runs};

/// The attempts that could have an echo, each with the log's head when it began.
const UNDER_WAY: Table<(IntegrationId, ActionId), Cursor> = Table::new("actions_under_way");
/// The events that came during those, each with its echo key.
const PROVISIONAL: Table<(IntegrationId, EventId), u128> = Table::new("provisional_events");

/// What an attempt's end says about its echo.
#[derive(Clone, Copy)]
pub enum Echo {
    None,
    Key(u128),
    /// The action may have been done, and its key is lost, so any event that came meanwhile may be its echo.
    Unknown,
}

pub fn begin_action(cx: &mut Context, integration: IntegrationId, action: ActionId) {
    UNDER_WAY.put(cx.rows, &(integration, action), &cx.head);
}

/// The log's head when the oldest attempt that is under way began.
fn oldest_start(cx: &Context, id: IntegrationId) -> Result<Option<Cursor>> {
    let attempts = UNDER_WAY.scan(cx.rows, (id, ActionId::MIN)..=(id, ActionId::MAX), Order::Asc);
    attempts.map_ok(|(_, start)| start).process_results(|starts| starts.min())
}

/// Notes an event whose echo key no action has given, if one that is under way still could. Says if it did.
pub(super) fn await_actions(cx: &mut Context, event: &OpenEvent) -> Result<bool> {
    let Some((key, integration)) = event.facts.echo_key.zip(event.facts.origin.integration()) else {
        return Ok(false);
    };
    let is_awaited = oldest_start(cx, integration)?.is_some();
    if is_awaited {
        PROVISIONAL.put(cx.rows, &(integration, event.id), &key);
    }
    Ok(is_awaited)
}

/// Settles the events that are this action's echo, and those that no action under way can be the cause of.
pub fn end_action(
    cx: &mut Context,
    id: IntegrationId,
    action: ActionId,
    chain: Chain,
    echo: Echo,
) -> Result<()> {
    let start = UNDER_WAY.get(cx.rows, &(id, action))?.unwrap_or(Cursor::MAX);
    UNDER_WAY.delete(cx.rows, &(id, action));
    if let Echo::Key(key) = echo {
        trails::leave(cx, key, chain, true, limits::ECHO_TIME)?;
    }
    let awaited_after = oldest_start(cx, id)?.unwrap_or(Cursor::MAX);
    let provisional = PROVISIONAL.scan(cx.rows, (id, EventId::MIN)..=(id, EventId::MAX), Order::Asc);
    for ((_, event), its_key) in provisional.collect::<Result<Vec<_>>>()? {
        let is_echo = match echo {
            Echo::None => false,
            Echo::Key(key) => key == its_key,
            Echo::Unknown => event.cursor() > start,
        };
        if is_echo || event.cursor() <= awaited_after {
            PROVISIONAL.delete(cx.rows, &(id, event));
            settle(cx, event, is_echo.then_some(chain))?;
        }
    }
    Ok(())
}

fn settle(cx: &mut Context, event: EventId, echoed: Option<Chain>) -> Result<()> {
    let Some(provisional) = link_of(cx.rows, event)? else { return Ok(()) };
    let chain = echoed.unwrap_or(provisional.chain);
    link(cx, event, Some(chain));
    runs::settle_chain(cx, event, chain)
}

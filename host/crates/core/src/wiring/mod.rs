//! This is the one place that lists the server's features, so that the engine and access need not name them.
//!
//! A new kind of record, timer, consumer or cascade is its own module and a line here.

mod cascades;
mod consumers;
mod directory;
mod memory;
mod migrations;
mod orphans;
mod quotas;
mod sweeps;
mod timers;

use futures_util::future::{join, join_all};
use wakeline_base::error::Result;
use wakeline_store::Store;

pub(crate) use self::cascades::Cascade;
pub(crate) use self::consumers::{CONSUMERS, offer};
pub use self::directory::Directory;
pub(crate) use self::directory::RECORD_KINDS;
pub use self::memory::Context;
pub(crate) use self::memory::{Memory, MemoryChanges, Recording};
pub(crate) use self::migrations::MIGRATIONS;
pub(crate) use self::orphans::drop_orphans;
pub(crate) use self::quotas::check_quotas;
pub(crate) use self::sweeps::{first_event_held, first_event_unread, is_event_held, sweep};
pub(crate) use self::timers::Timer;
use crate::cleanup;
use crate::consumers::dispatch::Listeners;
use crate::engine::{Engine, Setback};
use crate::events::log;
use crate::work::runs::RunLimit;

/// The subject of a notice that is not about one record. No real id is as small as these values.
#[derive(Clone, Copy)]
pub enum Topic {
    /// A callback is due to be sent.
    DueCallbacks,
    /// A reply to a chat is due to be sent.
    DueReplies,
    /// An action has been approved, or is due to be tried again.
    ApprovedActions,
    /// An agent that has a model may have a run to claim.
    RunsForModels,
    /// A subscription has been made or refreshed.
    Subscriptions,
    /// The version that serves a provider has changed.
    Plugins,
    /// An event has been left in the backlog.
    Backlog,
    /// A consumer has begun to lag.
    Lagging,
    /// A clean-up has been left for later, or has finished.
    Cleanups,
    /// An integration with an MCP server has been made, changed or deleted.
    McpServers,
    /// A source may have to be started, stopped or started again.
    Sources,
    /// A message in a chat has something to be fetched.
    DueReadings,
    /// A run that someone in a chat is waiting on has been claimed or handed back.
    WorkingSigns,
    /// A binding has been made or changed.
    Bindings,
}

/// The state that a node keeps outside the writer, for any thread to use.
#[derive(Default)]
pub(crate) struct Services {
    pub(crate) listeners: Listeners,
}

/// Gives a new store the rows that it cannot start without.
pub(crate) fn prepare_store(store: &dyn Store) -> Result<()> {
    log::create(store)
}

/// Moves back whatever, besides timers, the clock has left in the future.
pub(crate) fn follow_setback(cx: &mut Context, setback: Setback) -> Result<()> {
    RunLimit::backdate_admissions(cx, setback)
}

/// Does the work that commands leave for later, until it is dropped.
pub(crate) async fn run_in_background(engine: &Engine) {
    let follow_up =
        || join(join_all(CONSUMERS.map(|kind| (kind.follow_log)(engine))), cleanup::work_off(engine));
    tokio::join!(engine.on_one_node(follow_up), engine.services().listeners.serve(engine));
}

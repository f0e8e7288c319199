//! Decides whether a caller has anything to use a tool on. A tool that is not offered for lack of that can still be
//! called.
//!
//! A model's list is made anew at each step, and a change to it misses the endpoint's cache of the whole prompt. So
//! the needs are such that a run's own calls seldom meet one: what follows up a wait, a question, a memory or a file
//! of the run's own needs nothing.

use axum::http::Method;
use wakeline_base::error::Result;
use wakeline_core::access::Caller;
use wakeline_core::engine::Snapshot;
use wakeline_core::places::mobs::direct;
use wakeline_core::work::runs;
use wakeline_core::work::sessions::Place;

use crate::http;

/// What a caller must have for a tool to be of use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    PendingWait,
    /// The session may hold messages, questions, actions, memory or files that the caller has not seen being made.
    EarlierWork,
    /// With only one integration, a wait or an action need not name it.
    SeveralIntegrations,
    /// The run stands for a burst of events, which may be more than a model is shown.
    Burst,
    Table,
    Mob,
    DirectMessage,
}

const NEEDS: [Need; 7] = [
    Need::Burst,
    Need::PendingWait,
    Need::EarlierWork,
    Need::SeveralIntegrations,
    Need::Table,
    Need::Mob,
    Need::DirectMessage,
];

/// What a list of tools is for, which decides how much it must foresee.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Offer {
    /// The list is for one step of a model's run.
    ForOneStep,
    /// An MCP client may never list again, so it also gets the tools for whatever it can make for itself.
    ForAConnection,
    /// A person has chosen among the tools, and is taken at their word.
    All,
}

/// Returns the needs that the caller meets.
pub(super) fn met(at: &Snapshot, caller: &Caller, offer: Offer) -> Result<Vec<Need>> {
    let mut met = Vec::new();
    for need in NEEDS {
        let is_foreseen = offer == Offer::All || offer == Offer::ForAConnection && need.can_be_met_by(caller);
        if is_foreseen || need.is_met(at, caller)? {
            met.push(need);
        }
    }
    Ok(met)
}

impl Need {
    fn is_met(self, at: &Snapshot, caller: &Caller) -> Result<bool> {
        let directory = &*at.directory;
        Ok(match self {
            // A model is asked only once all of its run's waits have ended.
            Self::PendingWait => false,
            Self::EarlierWork => match caller {
                Caller::Run(run) if matches!(run.session.place, Place::Own { .. }) => {
                    runs::first_in_session(&*at.rows, run.session.id)? != Some(run.lease.run)
                }
                _ => true,
            },
            Self::SeveralIntegrations => directory
                .integrations
                .values()
                .filter(|it| caller.knows_integration(directory, it))
                .nth(1)
                .is_some(),
            Self::Burst => caller.run().map_or(Ok(false), |run| runs::is_burst(&*at.rows, run))?,
            Self::Table => directory.tables.keys().any(|&table| caller.reads_table(directory, table)),
            Self::Mob => directory.mobs.values().any(|mob| mob.is_visible_to(caller, directory)),
            Self::DirectMessage => direct::has_any_visible(at, caller)?,
        })
    }

    /// Says whether the caller's own calls can come to meet the need.
    fn can_be_met_by(self, caller: &Caller) -> bool {
        match self {
            Self::PendingWait | Self::EarlierWork | Self::DirectMessage => true,
            Self::Burst => false,
            Self::Table => http::is_open_to(caller, Method::POST.as_str(), "/v1/tables"),
            // A person can make these through the API, but an agent has to be given them.
            Self::SeveralIntegrations | Self::Mob => matches!(caller, Caller::Person(_)),
        }
    }
}

//! The model runtime: the server as the worker of each agent that has a model.
//!
//! It holds a run on a lease and calls tools with the run's token, so it can do nothing that a worker
//! could not. Each step is on disk before the next, and a parked run is only that.

mod anthropic;
mod endpoint;
mod openai;
mod prompt;
mod stop;
mod turn;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use wakeline_base::crypto::MasterKey;
use wakeline_core::engine::{Engine, Topic};
use wakeline_core::work::runs::ClaimForModels;
use wakeline_sandbox::outbound::Outbound;

use crate::tools::Tools;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub(crate) struct Models {
    pub engine: Engine,
    pub(crate) tools: Arc<Tools>,
    pub outbound: Arc<Outbound>,
    pub master_key: Arc<MasterKey>,
    pub(crate) stopping: CancellationToken,
}

impl Models {
    /// Goes on until `stopping`, and then hands back the runs that are under way.
    pub(crate) async fn work(self: Arc<Self>) {
        let (mut turns, mut agents) = (JoinSet::new(), HashMap::new());
        while !self.stopping.is_cancelled() {
            let mut listener = self.engine.notices().listen_on(Topic::RunsForModels);
            let claimed =
                self.engine.submit(ClaimForModels { busy: agents.values().copied().collect() }).await;
            let claimed = claimed.inspect_err(|error| tracing::error!(%error, "runs could not be claimed"));
            let look_again = claimed.is_err();
            for (agent, lease) in claimed.unwrap_or_default() {
                agents.insert(turns.spawn(turn::take(self.clone(), agent, lease)).id(), agent);
            }
            tokio::select! {
                Some(ended) = turns.join_next_with_id() => {
                    agents.remove(&ended.map_or_else(|panic| panic.id(), |(task, ())| task));
                }
                () = listener.noticed() => {}
                () = tokio::time::sleep(PAUSE_AFTER_FAILURE), if look_again => {}
                () = self.stopping.cancelled() => {}
            }
        }
        while turns.join_next().await.is_some() {}
    }
}

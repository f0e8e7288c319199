//! The background work that the engine does without being asked.

use std::time::Duration;

use tokio::time::sleep;
use wakeline_base::error::Result;
use wakeline_base::time::Time;
use wakeline_store::{Membership, Table};

use super::writer::Message;
use super::{Command, Context, Engine, timers};
use crate::wiring;

const PROBES: Table<(), Time> = Table::new("_probes");

const BETWEEN_PROBES: Duration = Duration::from_millis(500);
const BETWEEN_CATCH_UPS: Duration = Duration::from_millis(100);

/// Writes something, to see whether that works again.
#[derive(Clone)]
struct Probe;

impl Command for Probe {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        PROBES.put(cx.rows, &(), &cx.now);
        Ok(())
    }
}

impl Engine {
    /// Fires timers, does deferred work and recovers from failed commits, until the future is dropped.
    pub async fn run_maintenance(&self) {
        tokio::join!(
            timers::fire_on_time(self),
            wiring::run_in_background(self),
            self.recover(),
            self.stay_warm()
        );
    }

    /// Does endless work whenever this node is in charge, and drops it when it no longer is.
    pub async fn on_one_node<F: Future>(&self, work: impl Fn() -> F) {
        let Some(mut membership) = self.shared.store.cluster().map(|cluster| cluster.membership()) else {
            return drop(work().await);
        };
        while membership.wait_for(|it| *it == Membership::InCharge).await.is_ok() {
            tokio::select! {
                _ = work() => return,
                _ = membership.changed() => {}
            }
        }
    }

    /// Probes the store after a failed commit. A load balancer sends nothing to a server that is not ready,
    /// so no request would show that it has recovered.
    async fn recover(&self) {
        let mut healthy = self.shared.healthy.subscribe();
        while healthy.wait_for(|is_healthy| !is_healthy).await.is_ok() {
            sleep(BETWEEN_PROBES).await;
            _ = self.submit(Probe).await;
        }
    }

    /// Keeps an idle node up to date, so that it has little to read once it holds the write lock.
    async fn stay_warm(&self) {
        let mut commits = self.notices().commits();
        while self.shared.is_in_cluster() && commits.changed().await.is_ok() {
            sleep(BETWEEN_CATCH_UPS).await;
            _ = self.queue.try_send(Message::CatchUp);
        }
    }
}

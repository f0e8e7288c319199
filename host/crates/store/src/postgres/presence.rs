//! The connection on which a node sends its heartbeat, hears of commits, and deposes nodes that are silent.

use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Client};
use tokio_util::sync::{CancellationToken, DropGuard};
use wakeline_base::error::Result;

use super::connector::{Connector, Incarnation, NODE_NAME_PREFIX, RawConnection};
use super::describe;
use crate::{CommitCallback, Membership, unavailable, unreachable};

/// The `NOTIFY` channel on which each commit is announced.
pub(super) const CHANNEL: &str = "wakeline";
/// How long a node may be silent before the others end its connections.
const MAX_SILENCE: Duration = Duration::from_secs(3);
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// Running this statement is also the heartbeat. Ending a connection ends its transaction and frees its
/// locks, so a frozen node that resumes can commit nothing that it began before. Only the database's clock
/// counts.
const DEPOSE_SILENT_NODES: &str = "
    SELECT pg_terminate_backend(pid) FROM (
        SELECT pid, max(state_change) OVER (PARTITION BY application_name) AS last_heard FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND starts_with(application_name, $1)
    ) AS sessions WHERE last_heard < now() - make_interval(secs => $2)";
const RELEASE_MAINTENANCE_LOCK: &str = "SELECT pg_advisory_unlock_all()";
/// The node that holds this lock is in charge of maintenance. The lock's number spells `wakechor`.
const TRY_MAINTENANCE_LOCK: &str = "SELECT pg_try_advisory_lock(x'77616b6563686f72'::bigint)";

/// What the heartbeat's thread shares with the store.
pub(super) struct Presence {
    connector: Arc<Connector>,
    pub(super) membership: watch::Sender<Membership>,
    pub(super) on_commit: OnceLock<CommitCallback>,
}

impl Presence {
    /// Starts the heartbeat, which runs until the guard is dropped.
    pub(super) fn start(connector: Arc<Connector>) -> Result<(Arc<Self>, DropGuard)> {
        let presence = Arc::new(Self {
            connector,
            membership: watch::Sender::new(Membership::Member),
            on_commit: OnceLock::new(),
        });
        let (shared, stop) = (presence.clone(), CancellationToken::new());
        let guard = stop.clone().drop_guard();
        let runtime = Builder::new_current_thread().enable_all().build().map_err(unavailable)?;
        // The heartbeat has a thread of its own, so that a busy node is not taken for a dead one.
        let run = move || runtime.block_on(stop.run_until_cancelled(shared.run()));
        thread::Builder::new().name("presence".into()).spawn(run).map_err(unavailable)?;
        Ok((presence, guard))
    }

    /// Keeps the node in the cluster, and reconnects as a new incarnation after each failure.
    async fn run(&self) {
        loop {
            let incarnation = self.connector.incarnation();
            let outcome = incarnation.ended.run_until_cancelled(self.stay_connected(&incarnation)).await;
            let Err(error) = outcome.unwrap_or_else(|| Err(unreachable("the engine's connection was lost")));
            incarnation.ended.cancel();
            if self.membership.send_replace(Membership::CutOff) != Membership::CutOff {
                tracing::error!(%error, "this node is cut off");
            }
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    async fn stay_connected(&self, incarnation: &Incarnation) -> Result<Infallible> {
        let (client, raw) = self.connector.connect(incarnation).await?;
        tokio::select! {
            biased;
            outcome = self.listen(raw, incarnation) => outcome,
            outcome = self.send_heartbeats(&client) => outcome,
        }
    }

    async fn listen(&self, mut raw: RawConnection, incarnation: &Incarnation) -> Result<Infallible> {
        loop {
            match poll_fn(|cx| raw.poll_message(cx)).await {
                Some(Ok(AsyncMessage::Notification(commit))) if commit.payload() != incarnation.name => {
                    self.announce_commit()
                }
                Some(Ok(_)) => {}
                Some(Err(cause)) => return Err(unreachable(describe(&cause))),
                None => return Err(unreachable("it closed the connection")),
            }
        }
    }

    async fn send_heartbeats(&self, client: &Client) -> Result<Infallible> {
        with_timeout(client.batch_execute(&format!("LISTEN {CHANNEL}"))).await?;
        let depose = with_timeout(client.prepare(DEPOSE_SILENT_NODES)).await?;
        // Other nodes may have committed while this one was not listening.
        self.announce_commit();
        let mut is_in_charge = false;
        loop {
            let sessions =
                with_timeout(client.execute(&depose, &[&NODE_NAME_PREFIX, &MAX_SILENCE.as_secs_f64()]))
                    .await?;
            if sessions > 0 {
                tracing::warn!(sessions, "a node that had gone silent was deposed");
            }
            // A node that is starting or stopping has no maintenance task watching, and must not be in
            // charge.
            is_in_charge = match (self.membership.receiver_count() > 0, is_in_charge) {
                (true, false) => with_timeout(client.query_one(TRY_MAINTENANCE_LOCK, &[])).await?.get(0),
                (false, true) => {
                    with_timeout(client.batch_execute(RELEASE_MAINTENANCE_LOCK)).await.map(|()| false)?
                }
                (_, unchanged) => unchanged,
            };
            self.set_membership(if is_in_charge { Membership::InCharge } else { Membership::Member });
            sleep(HEARTBEAT_INTERVAL).await;
        }
    }

    fn set_membership(&self, membership: Membership) {
        if *self.membership.borrow() != membership {
            self.membership.send_replace(membership);
            tracing::info!(is_in_charge = membership == Membership::InCharge, "this node is in the cluster");
        }
    }

    fn announce_commit(&self) {
        self.on_commit.get().into_iter().for_each(|callback| callback());
    }
}

async fn with_timeout<T>(request: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    let answer = timeout(MAX_SILENCE, request).await.map_err(|_| unreachable("it did not answer"))?;
    answer.map_err(|cause| unreachable(describe(&cause)))
}

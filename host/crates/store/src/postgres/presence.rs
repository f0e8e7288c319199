//! The connection over which a node shows that it lives, hears of commits, and deposes nodes that are silent.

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

use super::describe;
use super::link::{Life, Link, NODE, Wire};
use crate::{CommitCallback, Membership, unavailable, unreachable};

pub(crate) const CHANNEL: &str = "wakeline";
/// How long a node may be silent before it loses all that it holds.
const LEASE: Duration = Duration::from_secs(3);
const BEAT: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// Ending a session ends its transaction and frees its locks, so a node that thaws can commit nothing that
/// it began before. Only the database's clock counts.
const DEPOSE_THE_SILENT: &str = "
    SELECT pg_terminate_backend(pid) FROM (
        SELECT pid, max(state_change) OVER (PARTITION BY application_name) AS last_heard FROM pg_stat_activity
        WHERE datname = current_database() AND usename = current_user AND starts_with(application_name, $1)
    ) AS sessions WHERE last_heard < now() - make_interval(secs => $2)";
const GIVE_UP_CHARGE: &str = "SELECT pg_advisory_unlock_all()";
/// The lock's number spells `wakechor`.
const TRY_TO_TAKE_CHARGE: &str = "SELECT pg_try_advisory_lock(x'77616b6563686f72'::bigint)";

pub(crate) struct Presence {
    link: Arc<Link>,
    pub membership: watch::Sender<Membership>,
    pub nudge: OnceLock<CommitCallback>,
}

impl Presence {
    /// It lasts until the guard is dropped.
    pub(super) fn start(link: Arc<Link>) -> Result<(Arc<Self>, DropGuard)> {
        let presence = Arc::new(Self {
            link,
            membership: watch::Sender::new(Membership::Member),
            nudge: OnceLock::new(),
        });
        let (kept, stop) = (presence.clone(), CancellationToken::new());
        let guard = stop.clone().drop_guard();
        let runtime = Builder::new_current_thread().enable_all().build().map_err(unavailable)?;
        // On a thread of its own, so that a busy node is not taken for a dead one.
        let keep = move || runtime.block_on(stop.run_until_cancelled(kept.keep()));
        thread::Builder::new().name("presence".into()).spawn(keep).map_err(unavailable)?;
        Ok((presence, guard))
    }

    async fn keep(&self) {
        loop {
            let life = self.link.life();
            let ended = life.over.run_until_cancelled(self.attend(&life)).await;
            let Err(error) = ended.unwrap_or_else(|| Err(unreachable("the engine's connection was lost")));
            life.over.cancel();
            if self.membership.send_replace(Membership::CutOff) != Membership::CutOff {
                tracing::error!(%error, "this node is cut off");
            }
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    async fn attend(&self, life: &Life) -> Result<Infallible> {
        let (client, wire) = self.link.connect(life).await?;
        tokio::select! {
            biased;
            ended = self.listen(wire, life) => ended,
            ended = self.beat(&client) => ended,
        }
    }

    async fn listen(&self, mut wire: Wire, life: &Life) -> Result<Infallible> {
        loop {
            match poll_fn(|cx| wire.poll_message(cx)).await {
                Some(Ok(AsyncMessage::Notification(commit))) if commit.payload() != life.name => self.nudge(),
                Some(Ok(_)) => {}
                Some(Err(fault)) => return Err(unreachable(describe(&fault))),
                None => return Err(unreachable("it closed the connection")),
            }
        }
    }

    async fn beat(&self, client: &Client) -> Result<Infallible> {
        within_lease(client.batch_execute(&format!("LISTEN {CHANNEL}"))).await?;
        let depose = within_lease(client.prepare(DEPOSE_THE_SILENT)).await?;
        // For what was committed while nobody here listened.
        self.nudge();
        let mut is_in_charge = false;
        loop {
            let sessions = within_lease(client.execute(&depose, &[&NODE, &LEASE.as_secs_f64()])).await?;
            if sessions > 0 {
                tracing::warn!(sessions, "a node that had gone silent was deposed");
            }
            // Not while the node starts or stops, when no chore is watching for its turn.
            is_in_charge = match (self.membership.receiver_count() > 0, is_in_charge) {
                (true, false) => within_lease(client.query_one(TRY_TO_TAKE_CHARGE, &[])).await?.get(0),
                (false, true) => within_lease(client.batch_execute(GIVE_UP_CHARGE)).await.map(|()| false)?,
                (_, unchanged) => unchanged,
            };
            self.stand(if is_in_charge { Membership::InCharge } else { Membership::Member });
            sleep(BEAT).await;
        }
    }

    fn stand(&self, membership: Membership) {
        if *self.membership.borrow() != membership {
            self.membership.send_replace(membership);
            tracing::info!(is_in_charge = membership == Membership::InCharge, "this node is in the cluster");
        }
    }

    fn nudge(&self) {
        self.nudge.get().into_iter().for_each(|nudge| nudge());
    }
}

async fn within_lease<T>(request: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    let answer = timeout(LEASE, request).await.map_err(|_| unreachable("it did not answer"))?;
    answer.map_err(|fault| unreachable(describe(&fault)))
}

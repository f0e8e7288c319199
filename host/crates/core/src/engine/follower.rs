//! In a cluster, the thread that reads what other nodes have committed, and tells this node's listeners.

use std::sync::mpsc::{
    Receiver, RecvTimeoutError, {self},
};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{iter, thread};

use tokio::sync::oneshot;
use wakeline_base::error::{Error, Result};
use wakeline_base::limits;
use wakeline_store::Cluster;

use super::change_record::CommitId;
use super::shared::{PAUSE_WHILE_CUT_OFF, Published, Shared, cut_off};
use super::timers;
use crate::wiring::Directory;

/// A request to catch up, with a channel if someone wants to know when that is done.
type Request = Option<oneshot::Sender<()>>;

#[derive(Clone)]
pub(super) struct Follower {
    requests: mpsc::Sender<Request>,
    thread: Arc<JoinHandle<()>>,
}

impl Follower {
    pub(super) fn start(shared: &Arc<Shared>, cluster: &dyn Cluster) -> Result<Self> {
        let ((sender, requests), shared) = (mpsc::channel(), Arc::downgrade(shared));
        let nudge = sender.clone();
        cluster.on_others_commits(Box::new(move || _ = nudge.send(None)));
        // This first request picks up what was committed before anyone listened.
        _ = sender.send(None);
        let thread = thread::Builder::new().name("follower".into());
        let thread = thread.spawn(move || follow(&shared, &requests)).map_err(Error::internal)?;
        Ok(Self { requests: sender, thread: thread.into() })
    }

    pub(super) fn has_died(&self) -> bool {
        self.thread.is_finished()
    }

    pub(super) async fn catch_up(&self) -> Result<()> {
        let (done, caught_up) = oneshot::channel();
        self.requests.send(Some(done)).map_err(|_| Error::stopping())?;
        tokio::time::timeout(limits::QUEUE_TIME, caught_up)
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or_else(cut_off)
    }
}

/// Serves requests to catch up. One read serves all who asked before it began.
fn follow(shared: &Weak<Shared>, requests: &Receiver<Request>) {
    let (mut waiting, mut pause) = (Vec::new(), Duration::MAX);
    loop {
        let first = match requests.recv_timeout(pause) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.ok().flatten(),
        };
        waiting.extend(iter::once(first).chain(requests.try_iter()).flatten());
        let Some(shared) = shared.upgrade() else { return };
        match read_changes(&shared, waiting.is_empty()) {
            Ok(()) => {
                waiting.drain(..).for_each(|done| _ = done.send(()));
                pause = Duration::MAX;
            }
            Err(error) => {
                if pause == Duration::MAX && !wakeline_store::is_unreachable(&error) {
                    tracing::error!(%error, "other nodes' commits cannot be read");
                }
                waiting.retain(|done| !done.is_closed());
                thread::sleep(PAUSE_WHILE_CUT_OFF);
                pause = Duration::ZERO;
            }
        }
    }
}

fn read_changes(shared: &Shared, is_expected: bool) -> Result<()> {
    let (Some(cluster), known) = (shared.store.cluster(), shared.published.read().commit_id) else {
        return Ok(());
    };
    let latest = &*cluster.latest()?;
    // Asking first whether there are changes would add a round trip to every wake.
    let changes = if is_expected { known.changes_up_to(latest, u64::MAX)? } else { Vec::new() };
    if let Some(changes) = if changes.is_empty() { known.changes_since(latest)? } else { Some(changes) } {
        return changes.iter().try_for_each(|changes| shared.publish(changes));
    }
    let rows = &*shared.store.snapshot()?;
    let fresh = Published {
        commit_id: CommitId::latest(rows)?,
        directory: Directory::load(rows)?.into(),
        coming: None,
    };
    shared.publish_afresh(fresh, timers::next_due(rows)?, known);
    Ok(())
}

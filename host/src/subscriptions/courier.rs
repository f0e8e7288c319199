//! Sends each subscription its events, one at a time and in order.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::changes::{News, Report};
use super::post::Post;
use super::watch::Watch;
use super::{Mishap, Subscription};
use crate::crypto::{self, MasterKey};
use crate::engine::{Engine, Snapshot, Topic};
use crate::error::{Error, Kind, Result};
use crate::events::Cursor;
use crate::ids::SubscriptionId;
use crate::outbound::Outbound;
use crate::store::Key;
use crate::{limits, mcp, outbox};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const FAREWELL_ATTEMPTS: usize = 3;

struct Courier<'a> {
    engine: &'a Engine,
    outbound: &'a Outbound,
    master_key: &'a MasterKey,
    sends: Semaphore,
}

/// What a subscription needs next.
pub(super) enum Next {
    Rest,
    /// Nothing matches up to here, so it need not be read again.
    Pass {
        cursor: Cursor,
        has_more: bool,
    },
    /// A message that stands for everything up to the cursor.
    Send {
        body: Value,
        cursor: Cursor,
        earlier_failures: usize,
    },
    Terminate(Error),
}

/// Goes on until it is dropped, since a message that is cut off is only sent again.
pub async fn deliver(engine: &Engine, outbound: &Outbound, master_key: &MasterKey) {
    let courier = &Courier { engine, outbound, master_key, sends: Semaphore::new(limits::SENDS_AT_ONCE) };
    let (mut commits, mut watch) = (engine.notices().commits(), None);
    let (mut due, mut busy, mut rounds) = (BTreeSet::new(), HashSet::new(), FuturesUnordered::new());
    loop {
        commits.mark_unchanged();
        let mut first = engine.notices().listen_on(Topic::Subscriptions);
        let has_any = !engine.directory().subscriptions.is_empty();
        if let Some(mut last) =
            Some(watch.take()).filter(|_| has_any).map(|last| last.unwrap_or_else(Watch::new))
        {
            match engine.read_once(move |at| Ok((last.look(at)?, last))).await {
                Ok((found, looked)) => {
                    due.extend(found);
                    watch = Some(looked);
                }
                Err(error) => {
                    pause_after_failure(error).await;
                    continue;
                }
            }
        }
        rounds.extend(due.extract_if(.., |id| busy.insert(*id)).map(|id| courier.work_off(id)));
        tokio::select! {
            Some(id) = rounds.next() => busy.retain(|other| *other != id),
            _ = commits.changed(), if has_any => {}
            () = first.noticed() => {}
        }
    }
}

async fn pause_after_failure(error: Error) {
    tracing::error!(%error, "subscriptions could not be sent");
    sleep(PAUSE_AFTER_FAILURE).await;
}

impl Courier<'_> {
    async fn work_off(&self, id: SubscriptionId) -> SubscriptionId {
        loop {
            match self.step(id).await {
                Ok(true) => {}
                Ok(false) => return id,
                Err(error) => pause_after_failure(error).await,
            }
        }
    }

    /// Says whether there may be more to do.
    async fn step(&self, id: SubscriptionId) -> Result<bool> {
        let mut changed = self.engine.notices().listen(id);
        // Before the read, so that what is sent is what may be seen now and not before a long queue.
        let place = self.sends.acquire().await.map_err(Error::internal)?;
        let Some((subscription, next)) = self.engine.read(move |at| plan(at, id)).await? else {
            return Ok(false);
        };
        let (news, pause) = match next {
            Next::Rest => return Ok(false),
            Next::Pass { cursor, has_more } => {
                return self.report(&subscription, News::Clear(cursor)).await.map(|()| has_more);
            }
            Next::Send { body, cursor, earlier_failures } => match self
                .post(&subscription, &body, cursor)
                .await?
            {
                Ok(answer) if is_final_refusal(&answer) => (News::Refused(cursor), None),
                answer => match answer.map_or_else(Some, |answer| Mishap::of_answer(&answer)) {
                    None => (News::Delivered(cursor), None),
                    Some(mishap) => (News::Failed(cursor, mishap), outbox::pause_after(earlier_failures, id)),
                },
            },
            Next::Terminate(why) => {
                self.bid_farewell(&subscription, why).await?;
                (News::Terminated(subscription.expires_at), None)
            }
        };
        drop(place);
        self.report(&subscription, news).await?;
        if let Some(pause) = pause {
            _ = timeout(pause, changed.noticed()).await;
        }
        Ok(true)
    }

    async fn report(&self, subscription: &Subscription, news: News) -> Result<()> {
        self.engine.submit(Report { id: subscription.id, nonce: subscription.nonce, news }).await
    }

    async fn bid_farewell(&self, subscription: &Subscription, why: Error) -> Result<()> {
        let body = json!({ "type": "terminated", "error": mcp::rpc_error(why) });
        for earlier_failures in 0..FAREWELL_ATTEMPTS {
            let answer = self.post(subscription, &body, Cursor::MIN).await?;
            let is_over =
                answer.is_ok_and(|answer| answer.status().is_success() || is_final_refusal(&answer));
            if is_over || earlier_failures + 1 == FAREWELL_ATTEMPTS {
                break;
            }
            sleep(outbox::pause_after(earlier_failures, subscription.id).unwrap_or_default()).await;
        }
        Ok(())
    }

    async fn post(
        &self,
        subscription: &Subscription,
        body: &Value,
        cursor: Cursor,
    ) -> Result<Result<Response, Mishap>> {
        let (now, kind) =
            (self.engine.now(), body["type"].as_str().map(|kind| format!("{kind}_")).unwrap_or_default());
        let random = crypto::digest(&[&subscription.nonce.to_bytes(), kind.as_bytes(), &cursor.to_bytes()]);
        let post = Post {
            subscription: subscription.id,
            to: &subscription.subscriber,
            former: subscription.former.as_ref().filter(|(_, until)| now < *until).map(|(former, _)| former),
            id: format!("msg_{kind}{random:032x}"),
            body,
        };
        post.send(now, self.outbound, self.master_key).await
    }
}

fn is_final_refusal(answer: &Response) -> bool {
    matches!(answer.status(), StatusCode::GONE | StatusCode::PAYLOAD_TOO_LARGE)
}

fn plan(at: &Snapshot, id: SubscriptionId) -> Result<Option<(Arc<Subscription>, Next)>> {
    let live = at.directory.subscriptions.get(&id).filter(|subscription| at.now < subscription.expires_at);
    live.map(|subscription| Ok((subscription.clone(), subscription.next(at)?))).transpose()
}

impl Subscription {
    pub(super) fn next(&self, at: &Snapshot) -> Result<Next> {
        let viewer = match self.viewer(at) {
            Err(error) if matches!(error.kind, Kind::Unavailable | Kind::Internal) => return Err(error),
            Err(why) => return Ok(Next::Terminate(why)),
            Ok(viewer) => viewer,
        };
        let progress = self.progress(&*at.rows)?;
        let send = |body, cursor| Next::Send { body, cursor, earlier_failures: progress.recent_failures() };
        let start = self.feed.start(at, &viewer, Some(progress.cursor), None)?;
        if progress.is_suspended {
            return Ok(Next::Rest);
        }
        if start.is_truncated {
            return Ok(send(json!({ "type": "gap", "cursor": start.cursor }), start.cursor));
        }
        let batch = self.feed.read(at, &viewer, start.cursor, 1)?;
        Ok(match batch.events.first() {
            Some(event) => send(self.feed.placed_occurrence(event), event.id.cursor()),
            None if batch.cursor > start.cursor => {
                Next::Pass { cursor: batch.cursor, has_more: batch.has_more }
            }
            None => Next::Rest,
        })
    }
}

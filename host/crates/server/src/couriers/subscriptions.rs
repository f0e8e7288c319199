//! Sends each subscription its events, one at a time and in order.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use wakeline_base::crypto::{
    MasterKey, {self},
};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::SubscriptionId;
use wakeline_base::key::Key;
use wakeline_base::limits;
use wakeline_core::consumers::subscriptions::{
    Advance, DeliveryError, Next, RecordProgress, Subscription, Watch, plan,
};
use wakeline_core::engine::{Engine, Topic};
use wakeline_core::work::outbox;
use wakeline_sandbox::outbound::Outbound;

use super::post::{SignedPost, failure_of_answer};
use crate::mcp;
use crate::reader::Reader;
use crate::server::Services;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const TERMINATION_ATTEMPTS: usize = 3;

struct Courier<'a> {
    engine: &'a Engine,
    reader: &'a Reader,
    outbound: &'a Outbound,
    master_key: &'a MasterKey,
    sends: Semaphore,
}

/// Sends messages until the future is dropped. That is safe, because one that is cut off is sent again.
pub(crate) async fn deliver(Services { engine, reader, outbound, master_key, .. }: &Services) {
    let courier =
        &Courier { engine, reader, outbound, master_key, sends: Semaphore::new(limits::SENDS_AT_ONCE) };
    let (mut commits, mut watch) = (engine.notices().commits(), None);
    let (mut due, mut busy, mut rounds) = (BTreeSet::new(), HashSet::new(), FuturesUnordered::new());
    loop {
        commits.mark_unchanged();
        let mut first = engine.notices().listen_on(Topic::Subscriptions);
        let has_any = !engine.directory().subscriptions.is_empty();
        if let Some(mut last) =
            Some(watch.take()).filter(|_| has_any).map(|last| last.unwrap_or_else(Watch::default))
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

    /// Takes a subscription's next step, and says whether there may be more to do.
    async fn step(&self, id: SubscriptionId) -> Result<bool> {
        let mut changed = self.engine.notices().listen(id);
        // The permit comes before the read, so that access is checked after the wait in the queue.
        let permit = self.sends.acquire().await.map_err(Error::internal)?;
        let Some((subscription, next)) = self.reader.read(None, move |at| plan(at, id)).await? else {
            return Ok(false);
        };
        let (advance, pause) = match next {
            Next::Rest => return Ok(false),
            Next::Pass { cursor, has_more } => {
                return self.record_progress(&subscription, Advance::Clear(cursor)).await.map(|()| has_more);
            }
            Next::Send { body, cursor, earlier_failures } => {
                match self.post(&subscription, &body, cursor).await? {
                    Ok(answer) if is_final_refusal(&answer) => (Advance::Refused(cursor), None),
                    answer => match answer.map_or_else(Some, |answer| failure_of_answer(&answer)) {
                        None => (Advance::Delivered(cursor), None),
                        Some(failure) => {
                            (Advance::Failed(cursor, failure), outbox::pause_after(earlier_failures, id))
                        }
                    },
                }
            }
            Next::Terminate(why) => {
                self.send_termination(&subscription, why).await?;
                (Advance::Terminated(subscription.expires_at), None)
            }
        };
        drop(permit);
        self.record_progress(&subscription, advance).await?;
        if let Some(pause) = pause {
            _ = timeout(pause, changed.noticed()).await;
        }
        Ok(true)
    }

    async fn record_progress(&self, subscription: &Subscription, advance: Advance) -> Result<()> {
        self.engine.submit(RecordProgress { id: subscription.id, nonce: subscription.nonce, advance }).await
    }

    async fn send_termination(&self, subscription: &Subscription, why: Error) -> Result<()> {
        let body = json!({ "type": "terminated", "error": mcp::rpc_error(why) });
        for earlier_failures in 0..TERMINATION_ATTEMPTS {
            let answer = self.post(subscription, &body, Cursor::MIN).await?;
            let is_done =
                answer.is_ok_and(|answer| answer.status().is_success() || is_final_refusal(&answer));
            if is_done || earlier_failures + 1 == TERMINATION_ATTEMPTS {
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
    ) -> Result<Result<Response, DeliveryError>> {
        let (now, kind) =
            (self.engine.now(), body["type"].as_str().map(|kind| format!("{kind}_")).unwrap_or_default());
        let random = crypto::digest(&[&subscription.nonce.to_bytes(), kind.as_bytes(), &cursor.to_bytes()]);
        let post = SignedPost {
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

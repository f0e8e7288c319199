//! Sends each subscription its events, one at a time and in order.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::{Response, StatusCode};
use serde_json::json;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};
use wakeline_base::crypto::{
    MasterKey, {self},
};
use wakeline_base::cursor::Cursor;
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::SubscriptionId;
use wakeline_base::json::Document;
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
    /// It has a permit for each byte.
    large_bodies: Semaphore,
}

/// Sends messages until the future is dropped. That is safe, because one that is cut off is sent again.
pub(crate) async fn deliver(Services { engine, reader, outbound, master_key, .. }: &Services) {
    let courier = &Courier {
        engine,
        reader,
        outbound,
        master_key,
        sends: Semaphore::new(limits::SENDS_AT_ONCE),
        large_bodies: Semaphore::new(limits::LASTING_BYTES),
    };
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
            match self.step(id, None).await {
                Ok(true) => {}
                Ok(false) => return id,
                Err(error) => pause_after_failure(error).await,
            }
        }
    }

    /// Takes a subscription's next step, and says whether there may be more to do.
    async fn step(&self, id: SubscriptionId, room: Option<SemaphorePermit<'_>>) -> Result<bool> {
        let mut changed = self.engine.notices().listen(id);
        // The permit comes before the read, so that access is checked after the wait in the queue.
        let permit = self.sends.acquire().await.map_err(Error::internal)?;
        let has_room = room.is_some();
        let Some((subscription, progress, next)) =
            self.reader.read(None, move |at| plan(at, id, has_room)).await?
        else {
            return Ok(false);
        };
        let record = |advance| {
            self.engine.submit(RecordProgress {
                id,
                nonce: subscription.nonce,
                resumptions: progress.resumptions,
                advance,
            })
        };
        let (advance, pause) = match next {
            Next::Rest => return Ok(false),
            Next::Pass { cursor, has_more } => {
                return record(Advance::Clear(cursor)).await.map(|()| has_more);
            }
            Next::Send { body, notice, cursor, pause } => {
                let answer = self.post(&subscription, &body, notice, cursor).await?;
                let advance = advance_by(&subscription, answer, cursor);
                let pause = pause.filter(|_| matches!(advance, Advance::Failed(..)));
                (advance, pause)
            }
            Next::TakeRoom(bytes) => {
                drop(permit);
                let room = self.large_bodies.acquire_many(bytes.min(limits::LASTING_BYTES) as u32).await;
                return Box::pin(self.step(id, Some(room.map_err(Error::internal)?))).await;
            }
            Next::Suspend => (Advance::Suspended(DeliveryError::NoAccess), None),
            Next::Terminate(why) => {
                if !subscription.is_lasting() {
                    self.send_termination(&subscription, why).await?;
                }
                (Advance::Terminated(subscription.expires_at), None)
            }
        };
        drop((permit, room));
        record(advance).await?;
        if let Some(pause) = pause {
            _ = timeout(pause, changed.noticed()).await;
        }
        Ok(true)
    }

    async fn send_termination(&self, subscription: &Subscription, why: Error) -> Result<()> {
        let body = Document::of(&json!({ "type": "terminated", "error": mcp::rpc_error(why) }));
        for earlier_failures in 0..TERMINATION_ATTEMPTS {
            let answer = self.post(subscription, &body, Some("terminated"), Cursor::MIN).await?;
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
        body: &Document,
        notice: Option<&str>,
        cursor: Cursor,
    ) -> Result<Result<Response, DeliveryError>> {
        let (now, kind) = (self.engine.now(), notice.map(|kind| format!("{kind}_")).unwrap_or_default());
        let random = crypto::digest(&[&subscription.nonce.to_bytes(), kind.as_bytes(), &cursor.to_bytes()]);
        let post = SignedPost {
            subscription: subscription.id,
            is_for_mcp: !subscription.is_lasting(),
            to: &subscription.subscriber,
            former: subscription.former.as_ref().filter(|(_, until)| now < *until).map(|(former, _)| former),
            id: format!("msg_{kind}{random:032x}"),
            body,
        };
        post.send(now, self.outbound, self.master_key).await
    }
}

/// Says what an answer means for the message at a cursor. A lasting subscription never passes one by itself.
fn advance_by(
    subscription: &Subscription,
    answer: Result<Response, DeliveryError>,
    cursor: Cursor,
) -> Advance {
    match answer {
        Ok(answer) if subscription.is_lasting() && answer.status() == StatusCode::GONE => {
            Advance::Suspended(DeliveryError::Http4xx)
        }
        Ok(answer) if !subscription.is_lasting() && is_final_refusal(&answer) => Advance::Refused(cursor),
        answer => match answer.map_or_else(Some, |answer| failure_of_answer(&answer)) {
            None => Advance::Delivered(cursor),
            Some(failure) => Advance::Failed(cursor, failure),
        },
    }
}

fn is_final_refusal(answer: &Response) -> bool {
    matches!(answer.status(), StatusCode::GONE | StatusCode::PAYLOAD_TOO_LARGE)
}

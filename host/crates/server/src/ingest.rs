//! Takes in what providers send: it limits each request, has its adapter translate it, records it and counts it.
//!
//! Nothing here knows how a request arrived. A source begins a delivery when it first hears of one, and finishes
//! it with the whole request. From then on the request is recorded even if its source stops waiting.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Semaphore, SemaphorePermit};
use wakeline_base::error::{Error, Result};
use wakeline_base::ids::{EventId, Id, IntegrationId, PostId};
use wakeline_base::limits;
use wakeline_base::rate::Rate;
use wakeline_base::time::Time;
use wakeline_core::engine::{Engine, Idempotency};
use wakeline_core::intake::integrations::deliveries::Outcome;
use wakeline_core::intake::integrations::traffic::Meter;
use wakeline_core::intake::integrations::{Arrival, Integration, Receive, TranslationResult};
use wakeline_core::places::mobs::webhooks::{Address, ReceivePost, Webhook};
use wakeline_sandbox::{Adapters, Answer, Inbound, Translated};

use crate::http::status_of;
use crate::supervisor::Supervisor;
use crate::telemetry::{Metrics, Traces};
use crate::throttle::Throttle;

pub(crate) struct Ingest {
    engine: Engine,
    adapters: Arc<Adapters>,
    supervisor: Supervisor,
    throttle: Throttle<IntegrationId>,
    /// This has a permit for each byte of the large bodies that are being translated and recorded.
    large_bodies: Semaphore,
    traffic: Meter,
    metrics: Arc<Metrics>,
    traces: Option<Arc<Traces>>,
}

/// What a request came to, once that is on disk.
pub(crate) struct Receipt {
    /// The adapter chose this answer for the sender.
    pub(crate) answer: Answer,
    pub(crate) events: Vec<EventId>,
    /// Only a mob's webhook makes a post.
    pub(crate) post: Option<PostId>,
}

impl Ingest {
    pub(crate) fn new(
        engine: Engine,
        adapters: Arc<Adapters>,
        supervisor: Supervisor,
        rate: Option<Rate>,
        metrics: Arc<Metrics>,
        traces: Option<Arc<Traces>>,
    ) -> Self {
        Self {
            engine,
            adapters,
            supervisor,
            throttle: Throttle::new("an integration", rate),
            large_bodies: Semaphore::new(limits::WEBHOOK_BODY_BYTES),
            traffic: Meter::default(),
            metrics,
            traces,
        }
    }

    /// Begins a request to an integration.
    pub(crate) fn begin(self: &Arc<Self>, id: IntegrationId) -> Result<Delivery> {
        let directory = self.engine.directory();
        let integration = directory.integrations.get(&id).filter(|it| !directory.is_mcp(&it.provider));
        let integration = integration.cloned().ok_or_else(|| id.not_found())?;
        Ok(Delivery {
            ingest: self.clone(),
            integration,
            received_at: self.engine.now(),
            started: Instant::now(),
        })
    }

    /// Begins a request to a mob's webhook.
    pub(crate) fn begin_post(self: &Arc<Self>, address: Address) -> Result<PostDelivery> {
        let webhook = address.webhook(&self.engine.directory())?;
        // The address is a secret, so the request counts against the rate before its adapter has checked it.
        self.throttle.admit(&webhook.connection.id)?;
        Ok(PostDelivery { ingest: self.clone(), address, webhook, received_at: self.engine.now() })
    }

    /// Stores the traffic that has been counted and not yet stored.
    pub(crate) async fn store_traffic(&self) {
        self.traffic.store(&self.engine).await;
    }

    /// Stores the traffic from time to time, until the future is dropped.
    pub(crate) async fn keep_traffic_stored(&self) {
        self.traffic.keep_stored(&self.engine).await;
    }

    /// Makes a large body wait for its turn, because translating and recording it takes several copies.
    async fn queue_if_large(&self, body: &[u8]) -> Option<SemaphorePermit<'_>> {
        if body.len() <= limits::API_BODY_BYTES {
            return None;
        }
        let all = limits::WEBHOOK_BODY_BYTES;
        self.large_bodies.acquire_many(body.len().clamp(all / limits::LARGE_BODIES, all) as u32).await.ok()
    }
}

/// A request to an integration. It leaves a record whatever becomes of it.
pub(crate) struct Delivery {
    ingest: Arc<Ingest>,
    integration: Arc<Integration>,
    pub(crate) received_at: Time,
    started: Instant,
}

impl Delivery {
    /// Translates and records the request.
    pub(crate) async fn finish(self, inbound: Inbound) -> Result<Receipt> {
        let supervisor = self.ingest.supervisor.clone();
        let finish = async move {
            // The body may carry a reservation of memory, which must last until the commit.
            let body = inbound.body.clone();
            let _permit = self.ingest.queue_if_large(&body).await;
            let translated = self.ingest.adapters.translate(self.integration.id, inbound).await;
            self.record(translated, body.len()).await
        };
        supervisor.spawn("delivery", finish).await
    }

    /// Records a request of which only `body_bytes` could be read, and returns the refusal.
    pub(crate) async fn refuse(self, refusal: Error, body_bytes: usize) -> Result<Receipt> {
        let supervisor = self.ingest.supervisor.clone();
        supervisor.spawn("delivery", async move { self.record(Err(refusal), body_bytes).await }).await
    }

    async fn record(&self, translated: Result<Translated>, body_bytes: usize) -> Result<Receipt> {
        let (integration, received_at) = (self.integration.id, self.received_at);
        let (mut finding, mut request, mut answer) = match translated {
            Ok(Translated { finding, request, answer }) => (finding, Some(request), answer),
            Err(error) => (TranslationResult::Rejected(error.message.clone()), None, Err(error)),
        };
        if let TranslationResult::AdapterFailed(reason) = &finding {
            tracing::warn!(%integration, reason, "an adapter failed");
        }

        // Only a verified request counts against the rate, or anyone could use up a provider's allowance.
        if let TranslationResult::Events(arrivals) = &finding
            && let Err(refusal) = self.ingest.throttle.admit(&integration)
        {
            if arrivals.iter().any(Arrival::is_private) {
                return Err(refusal);
            }
            // The request is kept for a replay, as after a crash, since its sender may never try again.
            request.iter_mut().for_each(|request| request.keep_own_body(arrivals));
            (finding, answer) = (TranslationResult::AdapterFailed(refusal.message.clone()), Err(refusal));
        }
        let is_traced = matches!(&finding, TranslationResult::Events(arrivals) if !arrivals.iter().any(Arrival::is_private));

        let status = answer.as_ref().map_or_else(status_of, |answer| answer.status).as_u16();
        let receive = Receive { integration, received_at, status, body_bytes, request, finding };
        let (outcome, events) = self.ingest.engine.submit_with_body(receive, body_bytes).await?;
        self.count(outcome, if is_traced { &events } else { &[] });
        tracing::debug!(%integration, status, events = events.len(), "recorded a delivery");
        Ok(Receipt { answer: answer?, events, post: None })
    }

    fn count(&self, outcome: Outcome, traced: &[EventId]) {
        let (Self { ingest, integration, received_at, .. }, took) = (self, self.started.elapsed());
        ingest.traffic.count(integration.id, *received_at, outcome, took);
        ingest.metrics.count_delivery(&integration.provider, outcome, took);
        if let Some(traces) = ingest.traces.as_ref().filter(|_| outcome == Outcome::Accepted) {
            let times = [*received_at, *received_at + took];
            traced.iter().for_each(|event| traces.record_webhook(*event, integration, times));
        }
    }
}

/// A request to a mob's webhook. It leaves no record but its post, since its sender is told what is wrong.
pub(crate) struct PostDelivery {
    ingest: Arc<Ingest>,
    address: Address,
    webhook: Arc<Webhook>,
    pub(crate) received_at: Time,
}

impl PostDelivery {
    /// Translates the request, and publishes the post that it holds.
    pub(crate) async fn finish(self, inbound: Inbound, idempotency: Option<Idempotency>) -> Result<Receipt> {
        let Self { ingest, address, webhook, .. } = self;
        let supervisor = ingest.supervisor.clone();
        let finish = async move {
            // The body may carry a reservation of memory, which must last until the commit.
            let request_body = inbound.body.clone();
            let _permit = ingest.queue_if_large(&request_body).await;
            let Translated { finding, answer, .. } =
                ingest.adapters.translate_post(&webhook, inbound).await?;
            if let TranslationResult::AdapterFailed(reason) = &finding {
                tracing::warn!(webhook = %webhook.id, reason, "an adapter failed");
            }
            let answer = answer?;
            let TranslationResult::Post { title, body } = finding else {
                return Ok(Receipt { answer, events: Vec::new(), post: None });
            };
            let receive = ReceivePost { address, idempotency, title, body };
            let posted = ingest.engine.submit_with_body(receive, request_body.len()).await?;
            Ok(Receipt { answer, events: vec![posted.event], post: Some(posted.post) })
        };
        supervisor.spawn("post", finish).await
    }
}

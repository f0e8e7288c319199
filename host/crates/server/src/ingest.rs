//! Takes in what providers send: it limits each request, has its adapter translate it, records it and counts it.
//!
//! A route begins a delivery when it first hears of a webhook, and finishes it with the whole request. From then on
//! the request is recorded even if its sender stops waiting. A source hands over all of a step's deliveries at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{EventId, Id, IntegrationId, PostId};
use wakeline_base::limits;
use wakeline_base::rate::Rate;
use wakeline_base::time::Time;
use wakeline_core::engine::{Engine, Idempotency};
use wakeline_core::intake::integrations::deliveries::{KeptRequest, Outcome};
use wakeline_core::intake::integrations::traffic::Meter;
use wakeline_core::intake::integrations::{
    AdapterCall, Arrival, Dictionaries, Integration, Receive, TranslationResult,
};
use wakeline_core::intake::sources::RecordStep;
use wakeline_core::places::mobs::webhooks::{Address, ReceivePost, Webhook};
use wakeline_core::retention::Retention;
use wakeline_sandbox::{ADAPTER_FAILED, Adapters, Answer, Inbound, Translated};

use crate::http::status_of;
use crate::supervisor::Supervisor;
use crate::telemetry::{Metrics, Traces};
use crate::throttle::Throttle;

/// A source's delivery is translated up to this many times, as a provider would retry a webhook that failed.
const TRANSLATION_ATTEMPTS: usize = 3;
/// Recording a delivery takes the writer about as long as this many bytes of a body do.
const BYTES_PER_DELIVERY: usize = 1024;

pub(crate) struct Ingest {
    engine: Engine,
    adapters: Arc<Adapters>,
    supervisor: Supervisor,
    throttle: Throttle<IntegrationId>,
    /// This has a permit for each byte of the large bodies that are being translated and recorded.
    large_bodies: Semaphore,
    dictionaries: Dictionaries,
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
        retention: Retention,
        metrics: Arc<Metrics>,
        traces: Option<Arc<Traces>>,
    ) -> Self {
        Self {
            engine,
            adapters,
            supervisor,
            throttle: Throttle::new("an integration", rate),
            large_bodies: Semaphore::new(limits::WEBHOOK_BODY_BYTES),
            dictionaries: Dictionaries::new(retention),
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

    /// Translates what a source's step has fetched, and stores it with the rest of the step. Returns how many of
    /// the deliveries brought something new.
    pub(crate) async fn record_step(
        self: &Arc<Self>,
        mut step: RecordStep,
        fetched: Vec<Inbound>,
    ) -> Result<usize> {
        let (id, mut counted) = (step.holder.integration, Vec::new());
        let (mut bytes, mut events) = (0, 0);
        for inbound in fetched {
            let (delivery, body_bytes) = (self.begin(id)?, inbound.body.len());
            let Translated { finding, request, answer, call, .. } =
                self.translate_fetched(id, inbound).await?;
            if let TranslationResult::Events(arrivals) = &finding {
                events += arrivals.len();
            }
            if events > limits::EVENTS_PER_REQUEST {
                return Err(Error::invalid(format!(
                    "one step gave more than {} events",
                    limits::EVENTS_PER_REQUEST
                )));
            }
            bytes += body_bytes + BYTES_PER_DELIVERY;
            delivery.log_if_failed(&finding);
            let is_traced = is_traced(&finding);
            step.deliveries.push(delivery.receive(finding, Some((request, call)), &answer, body_bytes));
            counted.push((is_traced, delivery));
        }
        if step.is_empty() {
            return Ok(0);
        }
        let outcomes = self.engine.submit_with_body(step, bytes).await?;
        for ((is_traced, delivery), (outcome, events)) in counted.iter().zip(&outcomes) {
            delivery.count(*outcome, if *is_traced { events } else { &[] });
        }
        Ok(outcomes.iter().filter(|(outcome, _)| *outcome == Outcome::Accepted).count())
    }

    /// Fails if the trouble may pass, so that the source fetches the delivery again. An adapter that keeps failing
    /// on it gives a result, which is kept for a replay, so that one bad delivery cannot hold up those behind it.
    async fn translate_fetched(&self, id: IntegrationId, inbound: Inbound) -> Result<Translated> {
        // The provider keeps what is not yet fetched, so a source waits where a webhook would be refused.
        while let Err(Error { kind: Kind::Throttled { seconds }, .. }) = self.throttle.admit(&id) {
            tokio::time::sleep(Duration::from_secs(seconds.into())).await;
        }
        let _permit = self.queue_if_large(&inbound.body).await;
        let mut attempts = 0;
        loop {
            let translated = self.adapters.translate(id, inbound.clone(), self.dictionaries.of(id)).await?;
            attempts += 1;
            match &translated.answer {
                Err(error) if error.code == ADAPTER_FAILED && attempts < TRANSLATION_ATTEMPTS => {}
                Err(error) if error.code != ADAPTER_FAILED && error.kind == Kind::Unavailable => {
                    return Err(error.clone());
                }
                _ => return Ok(translated),
            }
        }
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
            if self.ingest.engine.directory().connects_out(&self.integration) {
                let message =
                    "this integration fetches its events, and takes no webhook; see its `transport`";
                return self.record(Err(Error::conflict("not_a_webhook", message)), body.len()).await;
            }
            let _permit = self.ingest.queue_if_large(&body).await;
            self.record(self.translate(inbound).await, body.len()).await
        };
        supervisor.finish("delivery", finish).await
    }

    /// Translates the request, and stores the secret that it brings, if it brings one.
    async fn translate(&self, inbound: Inbound) -> Result<Translated> {
        let (Ingest { adapters, dictionaries, .. }, id) = (&*self.ingest, self.integration.id);
        let mut translated = adapters.translate(id, inbound, dictionaries.of(id)).await?;
        if let Some(take_secret) = translated.brought.take().filter(|_| translated.answer.is_ok()) {
            self.ingest.engine.submit(take_secret).await?;
        }
        Ok(translated)
    }

    /// Records a request of which only `body_bytes` could be read, and returns the refusal.
    pub(crate) async fn refuse(self, refusal: Error, body_bytes: usize) -> Result<Receipt> {
        let supervisor = self.ingest.supervisor.clone();
        supervisor.finish("delivery", async move { self.record(Err(refusal), body_bytes).await }).await
    }

    async fn record(&self, translated: Result<Translated>, body_bytes: usize) -> Result<Receipt> {
        let integration = self.integration.id;
        let (mut finding, mut handled, mut answer) = match translated {
            Ok(Translated { finding, request, answer, call, .. }) => (finding, Some((request, call)), answer),
            Err(error) => (TranslationResult::Rejected(error.message.clone()), None, Err(error)),
        };
        self.log_if_failed(&finding);

        // Only a verified request counts against the rate, or anyone could use up a provider's allowance.
        if let TranslationResult::Events(arrivals) = &finding
            && let Err(refusal) = self.ingest.throttle.admit(&integration)
        {
            if arrivals.iter().any(Arrival::is_private) {
                return Err(refusal);
            }
            // The request is kept for a replay, as after a crash, since its sender may never try again.
            handled.iter_mut().for_each(|(request, _)| request.keep_own_body(arrivals));
            (finding, answer) = (TranslationResult::AdapterFailed(refusal.message.clone()), Err(refusal));
        }
        let is_traced = is_traced(&finding);
        let receive = self.receive(finding, handled, &answer, body_bytes);
        let status = receive.status;
        let (outcome, events) = self.ingest.engine.submit_with_body(receive, body_bytes).await?;
        self.count(outcome, if is_traced { &events } else { &[] });
        tracing::debug!(%integration, status, events = events.len(), "recorded a delivery");
        Ok(Receipt { answer: answer?, events, post: None })
    }

    fn receive(
        &self,
        finding: TranslationResult,
        handled: Option<(KeptRequest, AdapterCall)>,
        answer: &Result<Answer>,
        body_bytes: usize,
    ) -> Receive {
        let status = answer.as_ref().map_or_else(status_of, |answer| answer.status).as_u16();
        let (request, call) = handled.unzip();
        if let Some(AdapterCall { micros, .. }) = call {
            self.ingest.metrics.time_adapter(&self.integration.provider, Duration::from_micros(micros));
        }
        self.ingest.dictionaries.prepare(Receive {
            integration: self.integration.id,
            received_at: self.received_at,
            status,
            body_bytes,
            request,
            call,
            finding,
        })
    }

    fn log_if_failed(&self, finding: &TranslationResult) {
        if let TranslationResult::AdapterFailed(reason) = finding {
            tracing::warn!(integration = %self.integration.id, reason, "an adapter failed");
        }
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

/// A trace would show that a private chat has had an event.
fn is_traced(finding: &TranslationResult) -> bool {
    matches!(finding, TranslationResult::Events(arrivals) if !arrivals.iter().any(Arrival::is_private))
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
        supervisor.finish("post", finish).await
    }
}

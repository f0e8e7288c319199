//! Passes a provider's request through its adapter, which gives what to record and what to answer.

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use wakeline_base::crypto::{MasterKey, Secret};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::limits;
use wakeline_base::text::excerpt;
use wakeline_base::time::Time;
use wakeline_core::events::Compressed;
use wakeline_core::intake::integrations::deliveries::{Delivery, KeptBody, KeptRequest, Proof};
use wakeline_core::intake::integrations::replay::Rerun;
use wakeline_core::intake::integrations::{AdapterCall, TakeSecret, TranslationResult, ingest_path};

use crate::bindings::translations::{Rejection, Request, Translation};
use crate::bindings::types::Header;
use crate::capabilities::Verification;
use crate::credentials::Credentials;
use crate::guest::{Guest, Purpose};
use crate::sandbox::CallError;
use crate::{Runner, Serving, translation};

/// Parsing and compressing more than this would hold up the other requests on the same thread.
const INLINE_BYTES: usize = 256 << 10;
/// The purpose for which a stored request's query is sealed. No secret can have this name.
const QUERY: &str = "a query";

/// A provider's request, as it arrived.
#[derive(Clone)]
pub struct Inbound {
    /// The HTTP method, which the adapter judges.
    pub method: Method,
    /// Its path, or its whole public address if that is known. A mob's webhook gives none, since that is a secret.
    pub address: Option<String>,
    /// The query string, without its `?`. It is sealed before it is stored, since it may hold a token.
    pub query: String,
    /// All of the headers. The values of those that hold credentials are withheld from the adapter.
    pub headers: HeaderMap,
    /// The exact bytes of the body, which a signature may cover.
    pub body: Bytes,
    /// The body as it came, if that was compressed.
    pub encoded_body: Option<Bytes>,
    /// When the request first arrived. Secrets and tokens are judged as of this time, even in a replay.
    pub received_at: Time,
    /// The checks that the request passed when it first arrived, if this is a replay.
    pub proofs: Vec<Proof>,
}

/// The outcome of passing a request through its adapter.
pub struct Translated {
    /// What the adapter made of the request, such as events or a rejection.
    pub finding: TranslationResult,
    /// The request in the form that is stored for a replay, without its credentials.
    pub request: KeptRequest,
    /// What to tell the sender once the result is on disk.
    pub answer: Result<Answer>,
    /// The adapter's version, time, checks and log.
    pub call: AdapterCall,
    /// The command that stores the secret which a handshake has brought. It must succeed before the answer is sent.
    pub brought: Option<TakeSecret>,
}

/// The HTTP response that an adapter wants its provider to get. The default is an empty 200.
#[derive(Default)]
pub struct Answer {
    /// The status, which is always a 2xx.
    pub status: StatusCode,
    /// The adapter's headers, which include none that is reserved for the host.
    pub headers: HeaderMap,
    /// The body, such as the reply to a handshake's challenge.
    pub body: Vec<u8>,
}

impl Inbound {
    /// Makes a POST that has no address or query, and has passed no check.
    pub fn post(headers: HeaderMap, body: Bytes, received_at: Time) -> Self {
        let (method, query, proofs) = (Method::POST, String::new(), Vec::new());
        Self { method, address: None, query, headers, body, encoded_body: None, received_at, proofs }
    }

    /// Rebuilds a stored request.
    pub(crate) fn from_kept(delivery: &Delivery, body: Bytes, master_key: &MasterKey) -> Result<Self> {
        let kept = delivery.request.as_ref().ok_or_else(Rerun::not_kept)?;
        let header = |(name, value): &(String, String)| Some((name.try_into().ok()?, value.try_into().ok()?));
        let query = kept.query.as_ref().map(|query| master_key.open(QUERY, query)).transpose()?;
        Ok(Self {
            method: kept.method.parse().map_err(Error::internal)?,
            address: Some(kept.address.clone().unwrap_or_else(|| ingest_path(delivery.integration))),
            query: query.map(|query| query.expose().into()).unwrap_or_default(),
            encoded_body: kept.encoded_body.clone(),
            proofs: kept.proofs.clone(),
            ..Self::post(kept.headers.iter().filter_map(header).collect(), body, delivery.received_at)
        })
    }
}

impl Runner {
    /// Calls the adapter on a request and checks what it returns. A rejection or a crash is not an error
    /// here, but a result to record.
    pub async fn translate(&self, serving: Serving, inbound: Inbound) -> Result<Translated> {
        let context = serving.context.clone();
        let (address, public_url) = (inbound.address.clone(), self.public_url_of(&inbound));
        // A larger copy would slip past the limits that go by the size of the plain body.
        let encoded_body = inbound.encoded_body.clone().filter(|it| it.len() <= limits::LIGHT_BODY_BYTES);
        let is_large = inbound.body.len() > INLINE_BYTES;
        let split = move || (Credentials::take_from(&inbound, &context), inbound);
        let ((request, credentials), inbound) = off_thread_if(is_large, split).await?;
        // A credential that has been taken out of the body is still in its compressed form.
        let encoded_body = encoded_body.filter(|_| request.body == inbound.body);
        let verification = Verification::new(inbound, credentials, public_url.clone());

        let context = &serving.context;
        let guest = Guest::new(Purpose::Translate, Some(context.clone()), Some(verification));
        let called = self.call(&serving, guest, async |exports, store| {
            exports.translate(store, (&context.guest_view, &request)).await
        });
        let (mut outcome, mut guest) = called.await;
        if outcome.is_err() {
            guest.check_credentials_for_replay();
        }
        let mut call = serving.describe_call(&guest);
        let Verification { proofs, passed, was_url_asked_for, handshake, .. } =
            guest.verification.expect("the guest was given one");
        call.checks = passed;

        let (mut output_bytes, mut brought) = (0, None);
        if let Ok(Ok(translation)) = &mut outcome {
            output_bytes = translation::bytes(translation, &request);
            brought = handshake.complete(translation);
        }
        let take = |(name, secret): (String, Secret)| {
            TakeSecret::new(context.integration.id, &context.manifest, &name, secret, &self.master_key)
        };
        let brought = brought.map(take).transpose()?;
        // A request that failed its check may pass in a replay, once the server has the right public URL.
        let address = if proofs.is_empty() { address } else { public_url }.filter(|_| was_url_asked_for);
        let query = Some(request.query.clone()).filter(|query| !query.is_empty());
        let query = query.map(|query| self.master_key.seal(QUERY, &query.into()));
        off_thread_if(is_large || output_bytes > INLINE_BYTES, move || {
            let (finding, answer) = conclude(outcome, &request, &serving);
            let body = kept_body(&finding, &request.body);
            let headers = request.headers.into_iter().map(|Header { name, value }| (name, value)).collect();
            // The copy lets go of the memory that is reserved for the request.
            let encoded_body =
                encoded_body.filter(|_| proofs.is_empty()).map(|it| Bytes::copy_from_slice(&it));
            let request =
                KeptRequest { method: request.method, address, query, headers, body, encoded_body, proofs };
            Translated { finding, request, answer, call, brought }
        })
        .await
    }

    pub(crate) fn public_url_of(&self, inbound: &Inbound) -> Option<String> {
        match inbound.address.as_ref()? {
            path if path.starts_with('/') => self.public_url.as_ref().map(|base| base.join(path)),
            url => Some(url.clone()),
        }
    }
}

async fn off_thread_if<T: Send + 'static>(
    is_slow: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if is_slow { tokio::task::spawn_blocking(work).await.map_err(Error::internal) } else { Ok(work()) }
}

fn conclude(
    outcome: Result<Result<Translation, Rejection>, CallError>,
    request: &Request,
    serving: &Serving,
) -> (TranslationResult, Result<Answer>) {
    let quoted = |why: String| excerpt(&serving.context.redact(why));
    let is_shed = matches!(outcome, Err(CallError::Shed));
    let read = match outcome {
        Ok(Ok(translation)) => translation::read(translation, &request.body, serving),
        Ok(Err(Rejection::Unauthorized(why))) => {
            Err(Error::new(Kind::Unauthenticated, "bad_signature", quoted(why)))
        }
        Ok(Err(Rejection::Malformed(why))) => Err(Error::new(Kind::Unreadable, "malformed", quoted(why))),
        Ok(Err(Rejection::Unavailable(why))) => {
            Err(Error::new(Kind::Unavailable, "provider_unavailable", quoted(why)))
        }
        Err(CallError::Crashed(why)) => Err(translation::adapter_failed(why)),
        Err(CallError::Shed) => Err(Error::overloaded()),
    };
    match read {
        Ok((finding, answer)) => (finding, Ok(answer)),
        Err(error) if error.code == translation::ADAPTER_FAILED => {
            serving.count_failure(&error.message);
            // The details are for whoever runs the adapter, and the sender may be anyone.
            let for_sender = "the adapter failed on this request; the integration's deliveries say why";
            (TranslationResult::AdapterFailed(error.message), Err(translation::adapter_failed(for_sender)))
        }
        // A shed request is kept for a replay, as after a crash, since the sender may never try again.
        Err(error) if is_shed => {
            (TranslationResult::AdapterFailed("it was too busy to take the request".into()), Err(error))
        }
        Err(error) => (TranslationResult::Rejected(error.message.clone()), Err(error)),
    }
}

fn kept_body(finding: &TranslationResult, body: &[u8]) -> KeptBody {
    match finding {
        TranslationResult::Events(all) if matches!(&all[..], [it] if it.event.payload().text().as_bytes() == body) => {
            KeptBody::Payload
        }
        _ => KeptBody::Bytes(Compressed::new(body)),
    }
}

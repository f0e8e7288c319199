//! A request, through its adapter, to the command that records it and the answer that follows.

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use wakeline_base::crypto::{MasterKey, Sealed};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::text::excerpt;
use wakeline_base::time::Time;
use wakeline_core::events::Compressed;
use wakeline_core::intake::integrations::deliveries::{KeptBody, KeptRequest, Proof};
use wakeline_core::intake::integrations::{Arrival, TranslationResult};
use wakeline_core::intake::plugins::Manifest;

use crate::bindings::translations::{Rejection, Request, Translation};
use crate::bindings::types::Header;
use crate::capabilities::Evidence;
use crate::guest::Guest;
use crate::sandbox::Stop;
use crate::{Runner, Serving, translation};

/// Parsing and packing more than this would hold up the other requests on the same thread.
const INLINE_BYTES: usize = 256 << 10;
/// What a kept query is sealed for. No secret can have this name.
const QUERY: &str = "a query";

/// A provider's request, as it arrived.
pub struct Inbound {
    pub method: Method,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub received_at: Time,
    /// The checks that it passed the first time, if this is a replay.
    pub proofs: Vec<Proof>,
}

pub struct Translated {
    pub finding: TranslationResult,
    pub request: KeptRequest,
    /// For the sender, once the finding is on disk.
    pub answer: Result<Answer>,
}

#[derive(Default)]
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Inbound {
    /// A request that was kept, with its body.
    pub(crate) fn again(
        kept: KeptRequest,
        body: Bytes,
        received_at: Time,
        master_key: &MasterKey,
    ) -> Result<Self> {
        let header = |(name, value): (String, String)| Some((name.try_into().ok()?, value.try_into().ok()?));
        let query = kept.query.map(|query| master_key.open(QUERY, &query)).transpose()?;
        Ok(Self {
            method: kept.method.parse().map_err(Error::internal)?,
            query: query.map(|query| query.expose().into()).unwrap_or_default(),
            headers: kept.headers.into_iter().filter_map(header).collect(),
            body,
            received_at,
            proofs: kept.proofs,
        })
    }
}

impl Runner {
    pub async fn translate(&self, serving: Serving, inbound: Inbound) -> Result<Translated> {
        let connection = &serving.connection;
        let request = Request {
            method: inbound.method.to_string(),
            query: inbound.query,
            headers: without_credentials(&inbound.headers, &connection.manifest),
            body: inbound.body.to_vec(),
            received_at_ms: inbound.received_at.millis(),
        };
        let evidence = Evidence::new(inbound.headers, inbound.body, inbound.received_at, inbound.proofs);

        let guest = Guest::new(Some(connection.clone()), Some(evidence));
        let called = self.call(&serving, guest, async |adapter, store| {
            adapter
                .wakeline_adapter_handler()
                .call_translate(store, &connection.as_guest_sees_it, &request)
                .await
        });
        let (outcome, mut guest) = called.await;
        if outcome.is_err() {
            guest.check_credentials_unasked();
        }

        let proofs = guest.evidence.map(Evidence::into_proofs).unwrap_or_default();
        let output_bytes =
            if let Ok(Ok(translation)) = &outcome { translation::bytes(translation, &request) } else { 0 };
        let is_small = request.body.len().max(output_bytes) <= INLINE_BYTES;
        let query = Some(request.query.clone()).filter(|query| !query.is_empty());
        let query = query.map(|query| self.master_key.seal(QUERY, &query.into()));
        let conclude = move || conclude(outcome, request, query, proofs, &serving);
        if is_small {
            Ok(conclude())
        } else {
            tokio::task::spawn_blocking(conclude).await.map_err(Error::internal)
        }
    }
}

fn without_credentials(headers: &HeaderMap, manifest: &Manifest) -> Vec<Header> {
    let shown = headers.iter().map(|(name, value)| {
        let value = String::from_utf8_lossy(value.as_bytes());
        let value = if manifest.withholds(name.as_str()) {
            // The scheme tells an adapter which check to ask for.
            let scheme = value.split(' ').next().filter(|_| name == "authorization").unwrap_or_default();
            ["Basic", "Bearer", "HMAC"]
                .into_iter()
                .find(|known| known.eq_ignore_ascii_case(scheme))
                .unwrap_or_default()
        } else {
            &value
        };
        Header { name: name.to_string(), value: value.to_owned() }
    });
    shown.collect()
}

fn conclude(
    outcome: Result<Result<Translation, Rejection>, Stop>,
    request: Request,
    query: Option<Sealed>,
    proofs: Vec<Proof>,
    serving: &Serving,
) -> Translated {
    let is_shed = matches!(outcome, Err(Stop::Shed));
    let read = match outcome {
        Ok(Ok(translation)) => translation::read(translation, &request.body, &serving.connection),
        Ok(Err(Rejection::Unauthorized(why))) => {
            Err(Error::new(Kind::Unauthenticated, "bad_signature", excerpt(&why)))
        }
        Ok(Err(Rejection::Malformed(why))) => Err(Error::new(Kind::Unreadable, "malformed", excerpt(&why))),
        Ok(Err(Rejection::Unavailable(why))) => {
            Err(Error::new(Kind::Unavailable, "provider_unavailable", excerpt(&why)))
        }
        Err(Stop::Crashed(why)) => Err(translation::adapter_failed(why)),
        Err(Stop::Shed) => Err(Error::overloaded()),
    };
    let (finding, answer) = match read {
        Ok((finding, answer)) => (finding, Ok(answer)),
        Err(error) if error.code == translation::ADAPTER_FAILED => {
            serving.count_failure(&error.message);
            // The details are for whoever runs the adapter, and the sender may be anyone.
            let for_sender = "the adapter failed on this request; the integration's deliveries say why";
            (TranslationResult::AdapterFailed(error.message), Err(translation::adapter_failed(for_sender)))
        }
        // Kept as a crash is, since the sender may never try again.
        Err(error) if is_shed => {
            (TranslationResult::AdapterFailed("it was too busy to take the request".into()), Err(error))
        }
        Err(error) => (TranslationResult::Rejected(error.message.clone()), Err(error)),
    };

    let is_the_body = |arrival: &Arrival| arrival.event.payload().text().as_bytes() == request.body;
    let body = match &finding {
        TranslationResult::Events(all) if matches!(&all[..], [only] if is_the_body(only)) => {
            KeptBody::Payload
        }
        _ => KeptBody::Bytes(Compressed::new(&request.body)),
    };
    let headers = request.headers.into_iter().map(|Header { name, value }| (name, value)).collect();
    Translated {
        finding,
        answer,
        request: KeptRequest { method: request.method, query, headers, body, proofs },
    }
}

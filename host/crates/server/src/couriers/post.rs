//! Sends one signed request to a subscriber: a challenge, an event or a notice.

use std::io;
use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use quick_cache::sync::Cache;
use reqwest::Response;
use reqwest::header::HeaderValue;
use serde::Deserialize;
use serde_json::json;
use wakeline_base::crypto::MasterKey;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::SubscriptionId;
use wakeline_base::json::Document;
use wakeline_base::limits;
use wakeline_base::time::Time;
use wakeline_core::consumers::subscriptions::DeliveryError;
use wakeline_core::work::outbox::Subscriber;
use wakeline_sandbox::outbound::{
    Outbound, Reach, {self},
};

const MINUTE: Duration = Duration::from_secs(60);
const TRACKED_HOSTS: usize = 10_000;

pub(super) struct SignedPost<'a> {
    pub(crate) subscription: SubscriptionId,
    pub(crate) is_for_mcp: bool,
    pub to: &'a Subscriber,
    pub(crate) former: Option<&'a Subscriber>,
    pub id: String,
    pub body: &'a Document,
}

impl SignedPost<'_> {
    /// Sends the request, and returns any answer that came, whatever its status.
    pub(super) async fn send(
        &self,
        now: Time,
        outbound: &Outbound,
        master_key: &MasterKey,
    ) -> Result<Result<Response, DeliveryError>> {
        let mut request =
            super::request(self.to.sign(&self.id, now, self.body.text().into(), self.former, master_key)?)?;
        let subscription = HeaderValue::try_from(self.subscription.to_string()).map_err(Error::internal)?;
        let header = if self.is_for_mcp { "x-mcp-subscription-id" } else { "wakeline-subscription-id" };
        request.headers_mut().insert(header, subscription);
        let Ok(client) = outbound.client_for(request.url(), Reach::Public).await else {
            return Ok(Err(DeliveryError::ConnectionRefused));
        };
        Ok(client.execute(request).await.map_err(failure_of_request))
    }
}

fn failure_of_request(error: reqwest::Error) -> DeliveryError {
    match error {
        error if error.is_timeout() => DeliveryError::Timeout,
        error if error.is_connect() && anyhow::Chain::new(&error).any(is_from_tls) => DeliveryError::TlsError,
        _ => DeliveryError::ConnectionRefused,
    }
}

/// Classifies an answer's status. A redirect counts among the 4xx, since it is not followed.
pub(crate) fn failure_of_answer(response: &Response) -> Option<DeliveryError> {
    match response.status() {
        status if status.is_success() => None,
        status if status.is_server_error() => Some(DeliveryError::Http5xx),
        _ => Some(DeliveryError::Http4xx),
    }
}

/// Rustls reports a failure as invalid data, inside an I/O error that does not expose it as its source.
fn is_from_tls(error: &(dyn std::error::Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| {
        error.kind() == io::ErrorKind::InvalidData || error.get_ref().is_some_and(|inner| is_from_tls(inner))
    })
}

/// Limits how often each host is asked to prove that it wants a subscription's messages.
pub(crate) struct Challenges {
    /// This holds when each host's minute began, and how many challenges it has been sent since.
    counts: Cache<String, (Time, u32)>,
    counting: parking_lot::Mutex<()>,
}

impl Challenges {
    pub(crate) fn new() -> Self {
        Self { counts: Cache::new(TRACKED_HOSTS), counting: Default::default() }
    }

    pub(crate) fn count(&self, host: &str, now: Time) -> Result<()> {
        let _guard = self.counting.lock();
        let (start, count) =
            self.counts.get(host).filter(|&(start, _)| now.since(start) < MINUTE).unwrap_or((now, 0));
        if count >= limits::CHALLENGES_PER_MINUTE {
            let message = format!("one host is sent {} challenges a minute", limits::CHALLENGES_PER_MINUTE);
            return Err(Error::new(Kind::OverQuota, "challenges", message));
        }
        self.counts.insert(host.into(), (start, count + 1));
        Ok(())
    }
}

/// Asks a subscriber to echo a nonce.
pub(crate) async fn challenge(
    to: &Subscriber,
    subscription: SubscriptionId,
    now: Time,
    outbound: &Outbound,
    master_key: &MasterKey,
) -> Result<Result<(), DeliveryError>> {
    #[derive(Deserialize)]
    struct Echo {
        challenge: String,
    }

    let [id, nonce] = [(); 2].map(|()| format!("{:032x}", rand::random::<u128>()));
    let body = &Document::of(&json!({ "type": "verification", "challenge": nonce }));
    let post = SignedPost {
        subscription,
        is_for_mcp: true,
        to,
        former: None,
        id: format!("msg_verification_{id}"),
        body,
    };
    let response = match post.send(now, outbound, master_key).await? {
        Ok(response) => response,
        Err(failure) => return Ok(Err(failure)),
    };
    if let Some(failure) = failure_of_answer(&response) {
        return Ok(Err(failure));
    }
    let echo = outbound::read_json::<Echo>(response).await;
    let is_right =
        echo.is_ok_and(|it| verify_slices_are_equal(it.challenge.as_bytes(), nonce.as_bytes()).is_ok());
    Ok(if is_right { Ok(()) } else { Err(DeliveryError::ChallengeFailed) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_challenged_only_so_often() {
        let (challenges, now) = (Challenges::new(), Time::default());
        (0..limits::CHALLENGES_PER_MINUTE).for_each(|_| challenges.count("a", now).unwrap());

        assert!(challenges.count("a", now + MINUTE - Duration::from_millis(1)).is_err());
        assert!(challenges.count("b", now).is_ok() && challenges.count("a", now + MINUTE).is_ok());
    }
}

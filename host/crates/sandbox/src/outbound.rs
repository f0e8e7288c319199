//! The server's own HTTP calls. They follow no redirect, and reach private networks only by leave.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, Request, Response, redirect};
use url::{Host, Url};
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::{address, limits};

const USER_AGENT: &str = concat!("wakeline/", env!("CARGO_PKG_VERSION"));
/// Shorter than an adapter's call, so that a provider that is down is known to have been sent nothing.
const CONNECT_TIME: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Public,
    /// An administrator named the address.
    Anywhere,
}

/// Why a request got no answer.
pub enum Undelivered {
    Denied(String),
    /// It did not leave.
    Unreachable(String),
    /// It left, and so may have been acted on.
    Unanswered(String),
}

type Script = dyn Fn(&Request) -> Option<Response> + Send + Sync;

#[derive(Default)]
pub struct Outbound {
    allows_private_targets: bool,
    /// Made when first needed, since each one reads the system's certificates.
    public: OnceLock<reqwest::Result<Client>>,
    anywhere: OnceLock<reqwest::Result<Client>>,
    script: Option<Box<Script>>,
}

impl Outbound {
    pub fn new(allows_private_targets: bool) -> Self {
        Self { allows_private_targets, ..Self::default() }
    }

    /// Sends nothing: the script answers in the network's place.
    pub fn scripted(script: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Self {
        Self { script: Some(Box::new(script)), ..Self::default() }
    }

    pub async fn send(&self, reach: Reach, request: Request) -> Result<Response, Undelivered> {
        if let Some(script) = &self.script {
            return script(&request)
                .ok_or_else(|| Undelivered::Unreachable("no answer is given for that URL".into()));
        }
        let client =
            self.client_for(request.url(), reach).map_err(|error| Undelivered::Denied(error.message))?;
        client.execute(request).await.map_err(|cause| match cause.is_connect() {
            true => Undelivered::Unreachable(describe(cause)),
            false => Undelivered::Unanswered(describe(cause)),
        })
    }

    /// Refuses early an address that sending would refuse. A name that does not resolve yet is let through.
    pub async fn check(&self, url: &Url) -> Result<()> {
        let addresses: Vec<IpAddr> = match url.host().filter(|_| !self.allows_private_targets) {
            None => Vec::new(),
            Some(Host::Ipv4(literal)) => vec![literal.into()],
            Some(Host::Ipv6(literal)) => vec![literal.into()],
            Some(Host::Domain(name)) => {
                let found = tokio::time::timeout(CONNECT_TIME, tokio::net::lookup_host((name, 0))).await;
                found.into_iter().flatten().flatten().map(|address| address.ip()).collect()
            }
        };
        let refusal = |error: Error| Error::invalid(error.message).code("private_address");
        addresses.into_iter().try_for_each(require_public).map_err(refusal)
    }

    pub fn client_for(&self, url: &Url, reach: Reach) -> Result<&Client> {
        let builder = || {
            // A proxy would do the resolving, and so the check, for us.
            let builder = Client::builder().no_proxy().redirect(redirect::Policy::none());
            builder.connect_timeout(CONNECT_TIME).user_agent(USER_AGENT)
        };
        let client = if reach == Reach::Anywhere || self.allows_private_targets {
            self.anywhere.get_or_init(|| builder().build())
        } else {
            match url.host() {
                Some(Host::Ipv4(literal)) => require_public(literal.into())?,
                Some(Host::Ipv6(literal)) => require_public(literal.into())?,
                _ => {}
            }
            self.public.get_or_init(|| builder().dns_resolver(PublicOnly).build())
        };
        client.as_ref().map_err(|cause| Error::internal(format!("no HTTP client can be made: {cause:?}")))
    }
}

impl From<Undelivered> for Error {
    fn from(undelivered: Undelivered) -> Self {
        match undelivered {
            Undelivered::Denied(why) => Self::forbidden(why),
            Undelivered::Unreachable(why) | Undelivered::Unanswered(why) => {
                Self::new(Kind::Unavailable, "provider_unavailable", why)
            }
        }
    }
}

fn require_public(address: IpAddr) -> Result<()> {
    if address::is_public(address) {
        return Ok(());
    }
    Err(Error::forbidden(format!(
        "{address} is not a public address, and --allow-private-targets is not set"
    )))
}

/// Checks the addresses that are about to be connected to, so a name cannot change its answer in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.iter().try_for_each(|address| require_public(address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

/// What went wrong, without the URL, which may hold a secret.
fn describe(error: reqwest::Error) -> String {
    if error.is_timeout() {
        "no answer came in time".into()
    } else {
        format!("{:#}", anyhow::Error::from(error.without_url()))
    }
}

pub fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim().parse().ok().map(Duration::from_secs)
}

pub async fn read_body(response: Response) -> Result<Bytes> {
    let body = Limited::new(reqwest::Body::from(response), limits::OUTBOUND_BODY_BYTES).collect().await;
    body.map(|body| body.to_bytes()).map_err(|cause| {
        let too_long = |_| format!("the answer is longer than {} bytes", limits::OUTBOUND_BODY_BYTES);
        Error::new(
            Kind::Unavailable,
            "provider_unavailable",
            cause.downcast().map_or_else(too_long, |cause| describe(*cause)),
        )
    })
}

/// The JSON of an answer that must be a success.
pub async fn read_json<T: serde::de::DeserializeOwned>(response: Response) -> Result<T> {
    let failed = |why: String| Error::new(Kind::Unavailable, "provider_unavailable", why);
    if !response.status().is_success() {
        return Err(failed(format!("the answer was {}", response.status())));
    }
    // Serde's own complaint could quote a token.
    serde_json::from_slice(&read_body(response).await?)
        .map_err(|_| failed("the answer is not the JSON expected".into()))
}

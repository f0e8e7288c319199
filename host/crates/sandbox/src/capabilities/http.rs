//! The `http` interface, through which an adapter calls its provider. The host adds the credential to the
//! request, and redacts it from the response.

use ::http::header::AUTHORIZATION;
use ::http::{Method, StatusCode};
use regex::bytes::{NoExpand, Regex};
use reqwest::Request;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::{address, limits};
use wakeline_core::intake::plugins::manifest::Placement;

use super::oauth;
use crate::bindings::http::{Host, HttpError, OutgoingRequest};
use crate::bindings::types::{Header, Response};
use crate::context::IntegrationContext;
use crate::guest::Guest;
use crate::outbound::Undelivered;
use crate::{header, outbound};

/// An adapter may not set these headers, which choose the server or frame the request. A range could also
/// fetch an echoed secret in pieces.
const HOST_HEADERS: [&str; 7] =
    ["accept-encoding", "connection", "content-length", "host", "range", "transfer-encoding", "upgrade"];
/// A shorter secret is not redacted, since it would turn up in responses by chance.
const SHORTEST_HIDDEN_SECRET: usize = 8;

/// What is known of a call's writes, which are its requests that could change something at the provider. It
/// decides whether a retry is safe.
#[derive(Default)]
pub(crate) struct SideEffects {
    /// Whether any write may have reached the provider.
    pub(crate) may_have_happened: bool,
    /// Whether a write got a 2xx and another request followed it.
    pub(crate) earlier_write_succeeded: bool,
    last_write_succeeded: bool,
}

impl SideEffects {
    async fn track(
        &mut self,
        is_write: bool,
        send: impl Future<Output = Result<reqwest::Response, Undelivered>>,
    ) -> Result<reqwest::Response, Undelivered> {
        self.earlier_write_succeeded |= self.last_write_succeeded;
        // The write is assumed to have happened until it returns, since the call may be cut off while it
        // waits.
        let had_happened = self.may_have_happened;
        self.may_have_happened |= is_write;
        let sent = send.await;
        self.may_have_happened =
            had_happened || is_write && matches!(sent, Ok(_) | Err(Undelivered::Unanswered(_)));
        self.last_write_succeeded =
            is_write && sent.as_ref().is_ok_and(|response| response.status().is_success());
        sent
    }
}

impl Host for Guest {
    async fn send(&mut self, outgoing: OutgoingRequest) -> Result<Response, HttpError> {
        self.outbound_calls += 1;
        let context =
            self.context.clone().ok_or_else(|| HttpError::Denied("there is no integration".into()))?;
        if self.outbound_calls > limits::OUTBOUND_CALLS {
            return Err(HttpError::Denied(format!("one call may send {} requests", limits::OUTBOUND_CALLS)));
        }
        let credential = outgoing.credential.clone();
        let mut request = build(outgoing).map_err(not_sent)?;
        if let Err(denial) = context.reach(request.url()) {
            // The host logs the denial, since the adapter may not report it.
            let error = Error::from(denial);
            if !self.is_muted {
                let integration = context.integration.id;
                tracing::warn!(%integration, %error, "an adapter's call was denied");
            }
            return Err(not_sent(error));
        }

        let mut secret = None;
        if let Some(credential) = &credential {
            let placed =
                tokio::time::timeout(self.time_for_look_ups(), authorize(&mut request, &context, credential));
            let placed =
                placed.await.map_err(|_| HttpError::Unreachable("no access token came in time".into()))?;
            secret = Some(placed.map_err(not_sent)?);
        }
        *request.timeout_mut() = Some(self.time_for_look_ups());
        let response = self.side_effects.track(!request.method().is_safe(), context.send(request)).await?;
        if let Some(credential) = credential.filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
            context.access_tokens.forget(&credential).await;
        }
        read(response, secret).await.map_err(|error| HttpError::Unanswered(error.message))
    }
}

impl From<Undelivered> for HttpError {
    fn from(undelivered: Undelivered) -> Self {
        match undelivered {
            Undelivered::Denied(why) => Self::Denied(why),
            Undelivered::Unreachable(why) => Self::Unreachable(why),
            Undelivered::Unanswered(why) => Self::Unanswered(why),
        }
    }
}

fn not_sent(error: Error) -> HttpError {
    if error.kind == Kind::Unavailable {
        HttpError::Unreachable(error.message)
    } else {
        HttpError::Denied(error.message)
    }
}

fn build(OutgoingRequest { method, url, headers, body, .. }: OutgoingRequest) -> Result<Request> {
    let methods = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    let method = methods.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(&method));
    let method =
        method.ok_or_else(|| Error::invalid("the method is not GET, HEAD, POST, PUT, PATCH or DELETE"))?;
    if body.len() > limits::OUTBOUND_BODY_BYTES {
        return Err(Error::invalid(format!("the body is longer than {} bytes", limits::OUTBOUND_BODY_BYTES)));
    }
    let mut request = Request::new(method, address::parse(&url)?);
    header::append_all(request.headers_mut(), headers, &HOST_HEADERS)?;
    *request.body_mut() = (!body.is_empty()).then(|| body.into());
    Ok(request)
}

/// Adds a credential to the request, and returns the secret or the token that it added.
async fn authorize(request: &mut Request, context: &IntegrationContext, credential: &str) -> Result<Secret> {
    let declared = context.manifest.credential(credential)?;
    let missing = || Error::invalid(format!("the integration has no `{}` secret", declared.secret));
    let secret = context.current_secret(&declared.secret).ok_or_else(missing)?;
    let (name, prefix, secret) = match &declared.placement {
        Placement::Header { name, prefix } => (name.as_str(), prefix.as_str(), secret.clone()),
        Placement::Oauth2(flow) => {
            (AUTHORIZATION.as_str(), "Bearer ", oauth::access_token(context, credential, flow, secret).await?)
        }
        Placement::UrlPlaceholder(placeholder) => {
            // The placeholder has been through the same escaping as the rest of the path.
            let mut escaped = request.url().clone();
            escaped.set_path(placeholder);
            let path = request.url().path().replacen(&escaped.path()[1..], secret.expose(), 1);
            request.url_mut().set_path(&path);
            return Ok(secret.clone());
        }
    };
    let (name, mut value) = header::check(name, &format!("{prefix}{}", secret.expose()), &HOST_HEADERS)?;
    value.set_sensitive(true);
    request
        .headers_mut()
        .try_insert(name, value)
        .map_err(|_| Error::invalid("there are too many headers"))?;
    Ok(secret)
}

/// Reads a response and redacts the secret, since error pages often repeat the path or a header of the
/// request.
async fn read(response: reqwest::Response, secret: Option<Secret>) -> Result<Response> {
    let echo = secret.filter(|secret| secret.expose().len() >= SHORTEST_HIDDEN_SECRET).map(|secret| {
        let escaped: String = form_urlencoded::byte_serialize(secret.expose().as_bytes()).collect();
        Regex::new(&format!("{}|{}", regex::escape(secret.expose()), regex::escape(&escaped)))
    });
    let echo = echo.transpose().map_err(|_| Error::invalid("the secret is too long to hide"))?;
    let hide = |bytes: &[u8]| {
        echo.as_ref().map_or(bytes.into(), |echo| echo.replace_all(bytes, NoExpand(b"[secret]"))).into_owned()
    };

    let headers = response.headers().iter().map(|(name, value)| Header {
        name: name.to_string(),
        value: String::from_utf8_lossy(&hide(value.as_bytes())).into_owned(),
    });
    let (status, headers) = (response.status().as_u16(), headers.collect());
    Ok(Response { status, headers, body: hide(&outbound::read_body(response).await?) })
}

//! An adapter's calls to its provider. The credential goes in here, and is taken out of the answer.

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
use crate::connection::Connection;
use crate::guest::Guest;
use crate::outbound::Undelivered;
use crate::{header, outbound};

/// These choose the server or frame the request. A range could also fetch an echoed secret in pieces.
const HOST_HEADERS: [&str; 7] =
    ["accept-encoding", "connection", "content-length", "host", "range", "transfer-encoding", "upgrade"];
/// Anything shorter would turn up in an answer by chance.
const SHORTEST_HIDDEN_SECRET: usize = 8;

/// What became of a call's requests that could change something.
#[derive(Default)]
pub(crate) struct Writes {
    pub(crate) may_be_done: bool,
    /// One had a 2xx, and was not the last request.
    pub(crate) is_earlier_one_done: bool,
    is_last_done: bool,
}

impl Writes {
    async fn note(
        &mut self,
        is_write: bool,
        send: impl Future<Output = Result<reqwest::Response, Undelivered>>,
    ) -> Result<reqwest::Response, Undelivered> {
        self.is_earlier_one_done |= self.is_last_done;
        // Assumed first, since the call may be cut off while it waits.
        let was_done = self.may_be_done;
        self.may_be_done |= is_write;
        let sent = send.await;
        self.may_be_done = was_done || is_write && matches!(sent, Ok(_) | Err(Undelivered::Unanswered(_)));
        self.is_last_done = is_write && sent.as_ref().is_ok_and(|response| response.status().is_success());
        sent
    }
}

impl Host for Guest {
    async fn send(&mut self, outgoing: OutgoingRequest) -> Result<Response, HttpError> {
        self.outbound_calls += 1;
        let connection =
            self.connection.clone().ok_or_else(|| HttpError::Denied("there is no integration".into()))?;
        if self.outbound_calls > limits::OUTBOUND_CALLS {
            return Err(HttpError::Denied(format!("one call may send {} requests", limits::OUTBOUND_CALLS)));
        }
        let credential = outgoing.credential.clone();
        let mut request = build(outgoing).map_err(not_sent)?;
        if let Err(denial) = connection.reach(request.url()) {
            // The adapter may well keep quiet about it.
            let error = Error::from(denial);
            if !self.is_muted {
                let integration = connection.integration.id;
                tracing::warn!(%integration, %error, "an adapter's call was denied");
            }
            return Err(not_sent(error));
        }

        let mut secret = None;
        if let Some(credential) = &credential {
            let placed = tokio::time::timeout(
                self.time_for_look_ups(),
                authorize(&mut request, &connection, credential),
            );
            let placed =
                placed.await.map_err(|_| HttpError::Unreachable("no access token came in time".into()))?;
            secret = Some(placed.map_err(not_sent)?);
        }
        *request.timeout_mut() = Some(self.time_for_look_ups());
        let response = self.writes.note(!request.method().is_safe(), connection.send(request)).await?;
        if let Some(credential) = credential.filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
            connection.access_tokens.forget(&credential).await;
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

/// Puts the credential in, and returns what was put.
async fn authorize(request: &mut Request, connection: &Connection, credential: &str) -> Result<Secret> {
    let declared = connection.manifest.credential(credential)?;
    let missing = || Error::invalid(format!("the integration has no `{}` secret", declared.secret));
    let secret = connection.current(&declared.secret).ok_or_else(missing)?;
    let (name, prefix, secret) = match &declared.placement {
        Placement::Header { name, prefix } => (name.as_str(), prefix.as_str(), secret.clone()),
        Placement::Oauth2(flow) => (
            AUTHORIZATION.as_str(),
            "Bearer ",
            oauth::access_token(connection, credential, flow, secret).await?,
        ),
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

/// Error pages often repeat the path or the header that they were sent.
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

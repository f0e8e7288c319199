//! OAuth 2 client credentials: the host trades the secret for a token, and keeps that while it lasts.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use wakeline_base::address;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Result};
use wakeline_base::text::Typed;
use wakeline_core::intake::plugins::manifest::ClientCredentials;

use crate::context::IntegrationContext;
use crate::outbound;

const ASSUMED_LIFETIME_SECONDS: u32 = 300;
/// The error codes of RFC 6749. Nothing else in a refusal is repeated, since it may echo the secret.
const REFUSALS: [&str; 6] = [
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
];

/// One integration's access tokens by credential name, each with the time to renew it.
#[derive(Default)]
pub(crate) struct AccessTokens(Mutex<HashMap<String, (Secret, Instant)>>);

#[derive(Deserialize)]
struct TokenResponse {
    access_token: Secret,
    /// The token's lifetime in seconds, which some providers give as a string.
    expires_in: Option<Typed>,
}

impl AccessTokens {
    /// Drops a token that the provider has stopped accepting, so that the next request gets a new one.
    pub(crate) async fn forget(&self, credential: &str) {
        self.0.lock().await.remove(credential);
    }
}

/// Returns the cached token for a credential, or requests a new one if it is due for renewal.
pub(crate) async fn access_token(
    context: &IntegrationContext,
    credential: &str,
    oauth: &ClientCredentials,
    secret: &Secret,
) -> Result<Secret> {
    let mut tokens = context.access_tokens.0.lock().await;
    if let Some((token, _)) = tokens.get(credential).filter(|(_, renew_at)| Instant::now() < *renew_at) {
        return Ok(token.clone());
    }
    let setting =
        |name| context.settings.text(name).ok_or_else(|| Error::invalid(format!("`{name}` is not set")));
    let mut request = Request::new(Method::POST, address::parse(setting(&oauth.token_url_setting)?)?);
    let form = [
        ("grant_type", "client_credentials"),
        ("client_id", setting(&oauth.client_id_setting)?),
        ("client_secret", secret.expose()),
        ("scope", &oauth.scope),
    ];
    *request.body_mut() =
        Some(form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish().into());
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
    let TokenResponse { access_token, expires_in } = request_token(context, request)
        .await
        .map_err(|error| Error { message: format!("no access token could be had: {error}"), ..error })?;
    let seconds = expires_in.and_then(|seconds| seconds.text().parse().ok());
    let lifetime = Duration::from_secs(seconds.unwrap_or(ASSUMED_LIFETIME_SECONDS).into());
    tokens.insert(credential.into(), (access_token.clone(), Instant::now() + lifetime * 9 / 10));
    Ok(access_token)
}

async fn request_token(context: &IntegrationContext, request: Request) -> Result<TokenResponse> {
    let response = context.send(request).await?;
    let status = response.status();
    if !matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED) {
        return outbound::read_json(response).await;
    }
    // The client's id or secret is wrong, which no retry will mend.
    let refusal: Value = serde_json::from_slice(&outbound::read_body(response).await?).unwrap_or_default();
    Err(Error::invalid(match REFUSALS.into_iter().find(|code| refusal["error"] == *code) {
        Some(code) => format!("the answer was {status} ({code})"),
        None => format!("the answer was {status}"),
    }))
}

//! OAuth 2 client credentials: the host trades the secret for a token.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use wakeline_base::address;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Result};
use wakeline_base::text::Typed;
use wakeline_core::intake::plugins::manifest::ClientCredentials;

use super::access_tokens::Issued;
use crate::context::IntegrationContext;
use crate::outbound;

/// The error codes of RFC 6749. Nothing else in a refusal is repeated, since it may echo the secret.
const REFUSALS: [&str; 6] = [
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
];

#[derive(Deserialize)]
struct TokenResponse {
    access_token: Secret,
    /// The token's lifetime in seconds, which some providers give as a string.
    expires_in: Option<Typed>,
}

pub(super) async fn request_token(
    context: &IntegrationContext,
    oauth: &ClientCredentials,
    secret: &Secret,
) -> Result<Issued> {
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
    let TokenResponse { access_token, expires_in } = send(context, request).await?;
    let seconds = expires_in.and_then(|seconds| seconds.text().parse().ok());
    Ok(Issued::token(access_token, seconds.map(Duration::from_secs)))
}

async fn send(context: &IntegrationContext, request: Request) -> Result<TokenResponse> {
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

//! The host signs a JWT with an integration's private key, and trades it for a bearer token.

use std::time::Duration;

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, HeaderValue};
use reqwest::{Method, Request, Response, StatusCode};
use serde_json::{Value, json};
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::time::{Clock, Time};
use wakeline_base::{address, limits, text};
use wakeline_core::intake::plugins::jwt_exchange::JwtExchange;
use wakeline_core::intake::plugins::private_key;

use super::access_tokens::Issued;
use super::redaction::Redactor;
use crate::context::IntegrationContext;
use crate::outbound;

/// A JWT is dated this far back, in case the provider's clock is behind.
const BACKDATING_SECONDS: u64 = 60;
/// Providers refuse a JWT that ends far ahead by their own clock, and this one is used at once.
const LIFETIME_SECONDS: u64 = 300;
/// This is the pause after a refusal that may be a rate limit and names no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);

pub(super) async fn request_token(
    context: &IntegrationContext,
    exchange: &JwtExchange,
    key: &Secret,
) -> Result<Issued> {
    let now = Clock::system().now();
    let mut claims = Value::from(exchange.claims(&context.settings)?);
    claims["iat"] = (now.millis() / 1000).saturating_sub(BACKDATING_SECONDS).into();
    claims["exp"] = (now.millis() / 1000 + LIFETIME_SECONDS).into();
    let jwt = sign(&claims, &private_key::parse(key)?)?;

    let url = address::parse(&exchange.token_url(&context.settings)?)?;
    let mut request = Request::new(Method::POST, url);
    let mut bearer = HeaderValue::try_from(format!("Bearer {}", jwt.expose())).map_err(Error::internal)?;
    bearer.set_sensitive(true);
    request.headers_mut().extend([
        (AUTHORIZATION, bearer),
        (ACCEPT, HeaderValue::from_static("application/json")),
        (CONTENT_LENGTH, HeaderValue::from_static("0")),
    ]);
    let response = context.send(request).await?;
    if response.status().is_client_error() {
        return read_refusal(response, &jwt).await;
    }

    let answer: Value = outbound::read_json(response).await?;
    let token = answer[&exchange.token_field].as_str();
    let token =
        token.ok_or_else(|| Error::invalid(format!("the answer has no `{}`", exchange.token_field)))?;
    let expiry = answer[&exchange.expiry_field].as_str().and_then(|time| time.parse::<Time>().ok());
    Ok(Issued::token(token.to_owned().into(), expiry.map(|expiry| expiry.since(now))))
}

fn sign(claims: &Value, key: &RsaKeyPair) -> Result<Secret> {
    let parts = [&json!({ "alg": "RS256", "typ": "JWT" }), claims];
    let message = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)
        .map_err(Error::internal)?;
    Ok(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)).into())
}

/// Quotes the provider, since only it can say whether the key, a setting or the clock is wrong.
async fn read_refusal(response: Response, jwt: &Secret) -> Result<Issued> {
    let (status, pause) = (response.status(), outbound::retry_after(&response));
    let body = Redactor::new(Some(jwt))?.redact(&outbound::read_body(response).await?);
    let why = format!("the answer was {status}: {}", text::excerpt(&String::from_utf8_lossy(&body)));
    if !matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
        return Err(Error::invalid(why));
    }
    let pause = pause.unwrap_or(DEFAULT_PAUSE).min(limits::PROVIDER_PAUSE);
    Ok(Issued::refusal(Error::new(Kind::Unavailable, "provider_unavailable", why), pause))
}

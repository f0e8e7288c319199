//! Serves `events/subscribe` and `events/unsubscribe`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{At, Error, Kind, Result};
use wakeline_base::ids::{Id, KeyId, PrincipalId, SubscriptionId};
use wakeline_base::key::Key;
use wakeline_base::{address, json, limits, text};
use wakeline_core::consumers::subscriptions::{
    Progress, Subscribe, Unsubscribe, {self},
};
use wakeline_core::work::outbox::Subscriber;

use super::errors::{RpcResult, no_subscription, unsupported_mode, unverified};
use super::events::{FeedParams, Params};
use super::handler::Handler;

const MODE: &str = "webhook";

#[derive(Deserialize)]
struct SubscriptionParams {
    name: String,
    arguments: Option<Value>,
    delivery: Delivery,
}

#[derive(Deserialize)]
struct Delivery {
    mode: Option<String>,
    #[serde(default)]
    url: String,
    secret: Option<Secret>,
}

impl Delivery {
    fn url(&self) -> Result<Url> {
        let is_https = |url: Url| match url.scheme() {
            "https" => Ok(url),
            _ => Err(Error::invalid("it must start with `https://`")),
        };
        text::at_most(&self.url, limits::SETTING_BYTES)
            .and_then(address::parse)
            .and_then(is_https)
            .at("delivery.url")
    }

    fn secret(&self) -> Result<&Secret> {
        let is_good =
            |secret: &&Secret| secret.expose().strip_prefix("whsec_").is_some_and(|rest| !rest.contains('_'));
        let refusal = || Error::invalid("it must be `whsec_` and base64");
        self.secret.as_ref().filter(is_good).ok_or_else(refusal).at("delivery.secret")
    }
}

impl Handler {
    pub(super) async fn subscribe(&self, params: &Params) -> RpcResult<Value> {
        let (mcp, target, feed_params) =
            (&self.mcp, params.read::<SubscriptionParams>()?, params.read::<FeedParams>()?);
        let key = self.subscribing_key(&target.delivery)?;
        let (url, secret) = (target.delivery.url()?, target.delivery.secret()?);
        let subscriber =
            Subscriber::at_checked_url(url.clone(), secret, &mcp.master_key).at("delivery.secret")?;
        let open = mcp.reader.read_as(self.user.credential, |at, caller| feed_params.open(at, caller));
        let ((feed, _, start), principal) = (open.await?, self.principal().await?);
        let id = self.subscription_id(principal, &target, &url);

        if !subscriptions::is_verified(&mcp.engine.directory(), principal, url.as_str()) {
            mcp.outbound.check(&url).await.at("delivery.url")?;
            mcp.challenges.count(url.host_str().unwrap_or_default(), mcp.engine.now())?;
            crate::couriers::challenge(&subscriber, id, mcp.engine.now(), &mcp.outbound, &mcp.master_key)
                .await?
                .map_err(unverified)?;
        }
        let secret_print = mcp.master_key.fingerprint(&[secret.expose().as_bytes()]);
        let (nonce, lasts) = (rand::random(), lifetime(params));
        let subscribe =
            Subscribe { id, key, feed, subscriber, secret_print, nonce, lasts, start: start.cursor };
        let (expires_at, earlier) = mcp.engine.ask(self.user.credential, subscribe).await?;

        let mut result = json!({
            "id": id,
            "refreshBefore": expires_at,
            "cursor": earlier.map_or(start.cursor, |progress| progress.cursor),
            "truncated": earlier.is_none() && start.is_truncated,
        });
        earlier.into_iter().for_each(|progress| result["deliveryStatus"] = delivery_status(progress));
        Ok(result)
    }

    pub(super) async fn unsubscribe(&self, params: &Params) -> RpcResult<Value> {
        let target: SubscriptionParams = params.read()?;
        self.subscribing_key(&target.delivery)?;
        let id = self.subscription_id(self.principal().await?, &target, &target.delivery.url()?);
        match self.mcp.engine.ask(self.user.credential, Unsubscribe(id)).await {
            Err(error) if error.kind == Kind::NotFound => Err(no_subscription().into()),
            ended => Ok(ended.map(|()| json!({}))?),
        }
    }

    fn subscribing_key(&self, delivery: &Delivery) -> RpcResult<KeyId> {
        if let Some(mode) = delivery.mode.as_deref().filter(|&mode| mode != MODE) {
            return Err(unsupported_mode(mode, "a subscription's mode is `webhook`").into());
        }
        let why = "a subscription would outlast a run's token; poll or stream, or use a key";
        Ok(self.user.credential.key().ok_or_else(|| unsupported_mode(MODE, why))?)
    }

    fn subscription_id(
        &self,
        principal: PrincipalId,
        target: &SubscriptionParams,
        url: &Url,
    ) -> SubscriptionId {
        let arguments = json::digest(target.arguments.as_ref().unwrap_or(&json!({})));
        let (asker, name) = ((principal, arguments).to_bytes(), target.name.as_bytes());
        SubscriptionId::from_bits(self.mcp.master_key.fingerprint(&[
            b"subscription",
            &asker,
            url.as_str().as_bytes(),
            name,
        ]))
    }
}

/// Reads `ttlMs`. A null asks for no expiry, and gets the longest lifetime.
fn lifetime(params: &Params) -> Duration {
    let asked = match params.0.get("ttlMs") {
        Some(Value::Null) => Duration::MAX,
        _ => params.number("ttlMs").map_or(limits::DEFAULT_SUBSCRIPTION_TIME, Duration::from_millis),
    };
    asked.clamp(*limits::SUBSCRIPTION_TIMES.start(), *limits::SUBSCRIPTION_TIMES.end())
}

fn delivery_status(progress: Progress) -> Value {
    let (error, since) = progress.failing.unzip();
    let mut status = json!({
        "active": !progress.is_suspended, "lastDeliveryAt": progress.delivered_at, "lastError": error,
    });
    since.into_iter().for_each(|since| status["failedSince"] = json!(since));
    status
}

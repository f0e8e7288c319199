//! The bearer tokens that the host gets in exchange for an integration's secrets, kept while they last.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Result};

/// A token is taken to last this long if its provider does not say.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);

/// One integration's access tokens, by credential name.
#[derive(Default)]
pub(crate) struct AccessTokens(Mutex<HashMap<String, Issued>>);

/// An answer of a token endpoint that holds for a while.
pub(super) struct Issued {
    token: Result<Secret>,
    asked_at: Instant,
    holds_for: Duration,
}

impl Issued {
    /// A token, which is renewed before it ends so that it does not expire on its way to the provider.
    pub(super) fn token(token: Secret, lifetime: Option<Duration>) -> Self {
        let holds_for = lifetime.unwrap_or(ASSUMED_LIFETIME) / 10 * 9;
        Self { token: Ok(token), asked_at: Instant::now(), holds_for }
    }

    /// A refusal by an endpoint that must not be asked again until a pause is over.
    pub(super) fn refusal(error: Error, pause: Duration) -> Self {
        Self { token: Err(error), asked_at: Instant::now(), holds_for: pause }
    }
}

impl AccessTokens {
    /// Returns the token for a credential, and awaits `request` if a new one is due. Calls that come meanwhile
    /// share its answer.
    pub(super) async fn get(
        &self,
        credential: &str,
        request: impl Future<Output = Result<Issued>>,
    ) -> Result<Secret> {
        let explain = |error| Error { message: format!("no access token could be had: {error}"), ..error };
        let mut tokens = self.0.lock().await;
        if tokens.get(credential).is_none_or(|issued| issued.asked_at.elapsed() >= issued.holds_for) {
            tokens.insert(credential.into(), request.await.map_err(explain)?);
        }
        tokens[credential].token.clone().map_err(explain)
    }

    /// Drops a token that the provider has stopped accepting, so that the next request gets a new one.
    pub(super) async fn forget(&self, credential: &str, refused: &Secret) {
        let is_refused =
            |issued: &Issued| issued.token.as_ref().is_ok_and(|it| it.expose() == refused.expose());
        self.0.lock().await.retain(|name, issued| name != credential || !is_refused(issued));
    }
}

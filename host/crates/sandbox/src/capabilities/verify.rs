//! Checks on a request, made here so that neither secrets nor credentials enter the sandbox.

use ::http::HeaderMap;
use aws_lc_rs::{constant_time, hmac};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use wakeline_base::crypto;
use wakeline_base::time::Time;
use wakeline_core::intake::integrations::deliveries::Proof;

use crate::bindings::verify::{Algorithm, Host, JwtCheck, JwtError, Part, Signature, VerifiedJwt};
use crate::connection::Connection;
use crate::guest::Guest;

/// Bounds the hashing that one call to the host can ask for.
const MAX_MESSAGE_PARTS: usize = 32;
const MAX_PROOFS: usize = 8;

/// The request as only the host sees it, and the checks that it has passed.
pub(crate) struct Evidence {
    headers: HeaderMap,
    body: Bytes,
    received_at: Time,
    proofs: Vec<Proof>,
}

impl Evidence {
    pub(crate) fn new(headers: HeaderMap, body: Bytes, received_at: Time, proofs: Vec<Proof>) -> Self {
        Self { headers, body, received_at, proofs }
    }

    pub(crate) fn into_proofs(self) -> Vec<Proof> {
        self.proofs
    }

    fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok().map(str::trim)
    }

    /// A credential header's scheme, and what follows it.
    fn credential(&self, header: &str) -> Option<(&str, &str)> {
        let value = self.header(header)?;
        Some(value.split_once(' ').map_or(("", value), |(scheme, rest)| (scheme, rest.trim_start())))
    }

    fn proof(&self, check: u128) -> Option<&Proof> {
        self.proofs.iter().find(|proof| proof.check == check)
    }

    fn keep(&mut self, proof: Proof) {
        if self.proofs.len() < MAX_PROOFS {
            self.proofs.push(proof);
        }
    }

    fn passes(&mut self, check: u128, test: impl FnOnce(&Self) -> bool) -> bool {
        self.proof(check).is_some() || test(self).then(|| self.keep(Proof { check, jwt: None })).is_some()
    }

    fn is_signed(&self, key: &hmac::Key, message: &[Part], signatures: &[Vec<u8>]) -> bool {
        let mut mac = hmac::Context::with_key(key);
        for part in message {
            mac.update(if let Part::Bytes(bytes) = part { bytes } else { &self.body });
        }
        let expected = mac.sign();
        signatures.iter().any(|signature| is_same(signature, expected.as_ref()))
    }

    /// Each way in which the header may be holding a token.
    fn tokens(&self, header: &str) -> Vec<Vec<u8>> {
        let inner =
            self.credential(header).and_then(|(scheme, rest)| match scheme.to_ascii_lowercase().as_str() {
                "bearer" => Some(rest.into()),
                "basic" => {
                    BASE64_STANDARD.decode(rest).ok()?.splitn(2, |&byte| byte == b':').nth(1).map(Vec::from)
                }
                _ => None,
            });
        self.header(header).map(Vec::from).into_iter().chain(inner).collect()
    }
}

fn is_same(a: &[u8], b: &[u8]) -> bool {
    constant_time::verify_slices_are_equal(a, b).is_ok()
}

impl Guest {
    /// Credentials are not kept, so if an adapter never got to ask, this is a replay's one chance.
    pub(crate) fn check_credentials_unasked(&mut self) {
        let Some((connection, evidence)) = self.on_trial().filter(|(_, evidence)| evidence.proofs.is_empty())
        else {
            return;
        };
        let headers = evidence.headers.keys().map(ToString::to_string);
        let headers: Vec<_> = headers.filter(|name| connection.manifest.withholds(name)).collect();
        for secret in connection.as_guest_sees_it.secrets.clone() {
            for header in &headers {
                self.token(secret.clone(), header.clone());
                self.hmac(
                    secret.clone(),
                    Algorithm::Sha256,
                    vec![Part::Body],
                    Signature::InHeader(header.clone()),
                );
            }
        }
    }

    fn on_trial(&mut self) -> Option<(&Connection, &mut Evidence)> {
        self.connection.as_deref().zip(self.evidence.as_mut())
    }
}

impl Host for Guest {
    fn hmac(
        &mut self,
        secret: String,
        algorithm: Algorithm,
        message: Vec<Part>,
        signature: Signature,
    ) -> bool {
        let Some((connection, evidence)) = self.on_trial().filter(|_| message.len() <= MAX_MESSAGE_PARTS)
        else {
            return false;
        };
        let (label, algorithm) = match algorithm {
            Algorithm::Sha1 => ("hmac-sha1", hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY),
            Algorithm::Sha256 => ("hmac-sha256", hmac::HMAC_SHA256),
            Algorithm::Sha512 => ("hmac-sha512", hmac::HMAC_SHA512),
        };
        let mut asked = vec![label.as_bytes(), secret.as_bytes()];
        for part in &message {
            asked.extend(if let Part::Bytes(bytes) = part {
                [b"bytes", &bytes[..]]
            } else {
                [&b"body"[..], b""]
            });
        }
        evidence.passes(crypto::digest(&asked), |evidence| {
            let signatures = match signature {
                Signature::AnyOf(signatures) => signatures,
                Signature::InHeader(header) => Vec::from_iter(
                    evidence.credential(&header).and_then(|(_, text)| BASE64_STANDARD.decode(text).ok()),
                ),
            };
            let mut keys =
                connection.verifying(&secret, evidence.received_at).filter_map(|it| it.hmac_key.as_ref());
            keys.any(|key| evidence.is_signed(&hmac::Key::new(algorithm, key), &message, &signatures))
        })
    }

    fn token(&mut self, secret: String, header: String) -> bool {
        let Some((connection, evidence)) = self.on_trial() else { return false };
        let header = header.to_ascii_lowercase();
        evidence.passes(crypto::digest(&[b"token", secret.as_bytes(), header.as_bytes()]), |evidence| {
            // Any other header was shown to the adapter, which would learn the secret from a yes.
            let tokens =
                if connection.manifest.withholds(&header) { evidence.tokens(&header) } else { Vec::new() };
            let mut secrets = connection.verifying(&secret, evidence.received_at);
            secrets.any(|secret| tokens.iter().any(|token| is_same(token, secret.text.expose().as_bytes())))
        })
    }

    async fn jwt(&mut self, asked: JwtCheck) -> Result<VerifiedJwt, JwtError> {
        let patience = self.time_for_look_ups();
        let (Some(connection), Some(evidence)) = (&self.connection, &mut self.evidence) else {
            return Err(JwtError::Invalid("there is no request to check".into()));
        };
        let check = crypto::digest(&[
            b"jwt",
            asked.header.as_bytes(),
            asked.issuer.as_bytes(),
            asked.audience.as_bytes(),
        ]);
        if let Some((claims, key)) = evidence.proof(check).and_then(|proof| proof.jwt.clone()) {
            return Ok(VerifiedJwt { claims, key });
        }
        let bearer =
            evidence.credential(&asked.header).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let (_, token) = bearer.ok_or_else(|| JwtError::Invalid("the request has no bearer token".into()))?;
        let verified = tokio::time::timeout(
            patience,
            super::jwt::verify(connection, token, &asked, evidence.received_at),
        )
        .await;
        let verified =
            verified.map_err(|_| JwtError::Unavailable("the signing keys did not come in time".into()))??;
        evidence.keep(Proof { check, jwt: Some((verified.claims.clone(), verified.key.clone())) });
        Ok(verified)
    }
}

//! API keys, of which only a digest is stored.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::crypto::{
    Secret, {self},
};
use wakeline_base::error::{At, Error, Result};
use wakeline_base::ids::{KeyId, PrincipalId};
use wakeline_base::text;
use wakeline_store::Table;

use super::{Caller, Directory, DirectoryRecord, Records};
use crate::access::Change;
use crate::engine::Context;

/// A key with which a person or an agent authenticates.
#[derive(Clone, Serialize, Deserialize)]
pub struct ApiKey {
    /// The id by which the key is listed and revoked. It is not secret.
    pub id: KeyId,
    /// The account or agent that the key acts as.
    pub principal: PrincipalId,
    /// A note of where the key is used.
    pub name: Option<String>,
    pub(super) digest: u128,
}

impl DirectoryRecord for ApiKey {
    type Key = KeyId;
    const TABLE: Table<KeyId, Self> = Table::new("keys");

    fn key(&self) -> KeyId {
        self.id
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.keys
    }

    fn index(&self, directory: &mut Directory) {
        directory.keys_by_digest.insert(self.digest, self.id);
    }

    fn unindex(&self, directory: &mut Directory) {
        directory.keys_by_digest.remove(&self.digest);
    }
}

pub(super) fn digest(token: &Secret) -> u128 {
    crypto::digest(&[token.expose().as_bytes()])
}

const PREFIX: &str = "wlk_";

fn secret(prefix: &str, bytes: &[u8]) -> Secret {
    format!("{prefix}{}", hex::encode(bytes)).into()
}

/// Generates the text of a new key.
pub fn random_token() -> Secret {
    secret(PREFIX, &rand::random::<[u8; 32]>())
}

/// The random input from which a new secret is derived, together with the key that asked for it. A repeated
/// request can thus be given the same secret, although the secret is stored nowhere.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Seed([u128; 2]);

impl Seed {
    /// Draws a fresh seed for one new secret.
    pub fn random() -> Self {
        Self(rand::random())
    }

    /// Derives a secret with this prefix from the seed and its creator's token.
    pub fn secret(self, prefix: &str, creator: &Secret) -> Secret {
        let seed = self.0.map(u128::to_be_bytes);
        secret(prefix, crypto::hmac_sha256(creator.expose().as_bytes(), seed.as_flattened()).as_ref())
    }

    /// Derives the text of an API key from the seed and its creator's token.
    pub fn token(self, creator: &Secret) -> Secret {
        self.secret(PREFIX, creator)
    }

    /// Returns the error for a repeated request whose seed no longer yields the same secret.
    pub fn not_repeatable() -> Error {
        let message = "this request was first made with another key, or what it made has been replaced";
        Error::conflict("idempotency_key_reused", message)
    }
}

/// A request for a new API key.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    /// The account or agent that the key acts as.
    pub principal_id: PrincipalId,
    /// A note of where it is used.
    pub name: Option<String>,
}

/// Creates a key for the caller, or for an account or agent that the caller manages.
#[derive(Clone)]
pub struct CreateKey {
    new: NewKey,
    seed: Seed,
    digest: u128,
}

impl CreateKey {
    /// Derives the new key from a fresh seed and the creator's token, and keeps only its digest.
    pub fn new(new: NewKey, creator: &Secret) -> Self {
        let seed = Seed::random();
        Self { new, seed, digest: digest(&seed.token(creator)) }
    }
}

impl Change for CreateKey {
    type Output = (KeyId, Seed);

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<(KeyId, Seed)> {
        let principal = self.new.principal_id;
        if !caller.manages_principal(&cx.directory, principal) {
            return Err(
                Error::forbidden("you may make keys only for yourself and your agents").at("principal_id")
            );
        }
        if cx.directory.principal(principal).is_none() {
            return Err(Error::not_found("account or agent", principal).at("principal_id"));
        }
        let name = self.new.name.as_deref().map(text::label).transpose().at("name")?;
        let id = cx.new_id();
        ApiKey { id, principal, name, digest: self.digest }.save(cx);
        Ok((id, self.seed))
    }
}

/// A change to a key's name.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyPatch {
    /// A note of where the key is used.
    pub name: String,
}

/// Changes the name of a key that the caller manages.
#[derive(Clone)]
pub struct RenameKey(pub KeyId, pub KeyPatch);

impl Change for RenameKey {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        let name = Some(text::label(&self.1.name).at("name")?);
        ApiKey { name, ..*caller.key(&cx.directory, self.0)? }.save(cx);
        Ok(())
    }
}

/// Deletes a key, so that it no longer authenticates.
#[derive(Clone)]
pub struct RevokeKey(pub KeyId);

impl Change for RevokeKey {
    type Output = ();

    fn apply(self, caller: &Caller, cx: &mut Context) -> Result<()> {
        caller.key(&cx.directory, self.0).map(|key| key.delete(cx))
    }
}

pub(crate) fn revoke_all(cx: &mut Context, principal: PrincipalId) {
    let keys = cx.directory.keys.clone();
    keys.values().filter(|key| key.principal == principal).for_each(|key| key.delete(cx));
}

//! Sign-ins, which stand for a person's key in a browser. One ends with that key, on signing out, or after a
//! few hours.

use serde::{Deserialize, Serialize};
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::KeyId;
use wakeline_base::limits;
use wakeline_base::time::Time;
use wakeline_store::Table;

use super::{Caller, Directory, DirectoryRecord, Records, keys};
use crate::engine::{Command, Context, Timer};

/// One browser's sign-in to the console.
#[derive(Clone, Serialize, Deserialize)]
pub struct SignIn {
    /// The digest of the token, which only the browser has.
    digest: u128,
    key: KeyId,
    expires_at: Time,
}

impl DirectoryRecord for SignIn {
    type Key = u128;
    const TABLE: Table<u128, Self> = Table::new("sign_ins");

    fn key(&self) -> u128 {
        self.digest
    }

    fn records(directory: &mut Directory) -> &mut Records<Self> {
        &mut directory.sign_ins
    }
}

impl Directory {
    /// Returns the key that a browser's token stands for, unless the sign-in has ended.
    pub fn signed_in_with(&self, token: &Secret, now: Time) -> Result<KeyId> {
        let live = self.sign_ins.get(&keys::digest(token)).filter(|sign_in| now < sign_in.expires_at);
        live.map(|sign_in| sign_in.key)
            .ok_or_else(|| Error::new(Kind::Unauthenticated, "unauthenticated", "sign in again"))
    }
}

/// Signs a person in. If their key already has the most sign-ins allowed, the oldest ends.
#[derive(Clone)]
pub struct BeginSignIn {
    /// The key that the person presented.
    pub key: KeyId,
    /// The token that the browser will present from now on.
    pub token: Secret,
}

impl Command for BeginSignIn {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        if !matches!(cx.directory.caller(self.key)?, Caller::Person(_)) {
            return Err(Error::forbidden("the console needs a person's key, not an agent's"));
        }
        let others: Vec<_> =
            cx.directory.sign_ins.values().filter(|it| it.key == self.key).cloned().collect();
        if others.len() >= limits::SIGN_INS_PER_KEY {
            others
                .iter()
                .min_by_key(|other| other.expires_at)
                .into_iter()
                .for_each(|oldest| oldest.delete(cx));
        }
        let (digest, expires_at) = (keys::digest(&self.token), cx.now + limits::SIGN_IN_TIME);
        SignIn { digest, key: self.key, expires_at }.save(cx);
        Timer::SignInEnd(digest).set(cx, expires_at);
        Ok(())
    }
}

/// Ends the sign-in that has this token, if there is one.
#[derive(Clone)]
pub struct SignOut(pub Secret);

impl Command for SignOut {
    type Output = ();

    fn apply(self, cx: &mut Context) -> Result<()> {
        end(cx, keys::digest(&self.0));
        Ok(())
    }
}

/// Deletes the sign-in whose token has this digest, if there is one.
pub fn end(cx: &mut Context, digest: u128) {
    if let Some(sign_in) = cx.directory.sign_ins.get(&digest).cloned() {
        sign_in.delete(cx);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::testing::World;

    #[tokio::test]
    async fn a_sign_in_ends_on_time_and_leaves_nothing() {
        let (world, token) = (World::new().await, keys::random_token());
        world.engine.submit(BeginSignIn { key: world.key, token: token.clone() }).await.unwrap();
        let is_live = || world.engine.directory().signed_in_with(&token, world.now()).is_ok();

        world.pass(limits::SIGN_IN_TIME - Duration::from_secs(1)).await;
        assert!(is_live());
        world.pass(Duration::from_secs(1)).await;
        assert!(!is_live() && world.engine.directory().sign_ins.is_empty());
    }
}

//! A run's token is the signed name of one lease. Nothing of it is stored.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use serde::{Deserialize, Serialize};
use wakeline_base::crypto::{MasterKey, Secret};
use wakeline_base::ids::RunId;
use wakeline_base::key::Key;

const PREFIX: &str = "wlr_";

/// Identifies one lease on one run, and is what a run's token encodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeaseId {
    /// The run that is leased.
    pub run: RunId,
    /// Which of the run's leases this is, counting from 1.
    pub number: u32,
    /// Whether the run is confined. It is signed with the rest, so that any route can refuse the token without
    /// a look-up.
    pub is_confined: bool,
}

impl LeaseId {
    /// Signs the lease's name, which makes the run's bearer token.
    pub fn token(self, master_key: &MasterKey) -> Secret {
        let name = ((self.run, self.number), u8::from(self.is_confined)).to_bytes();
        let signature = master_key.fingerprint(&[PREFIX.as_bytes(), &name]);
        format!("{PREFIX}{}{signature:032x}", hex::encode(name)).into()
    }

    /// Whether a token has the prefix of a run's token, be it genuine or not.
    pub fn is_like(token: &Secret) -> bool {
        token.expose().starts_with(PREFIX)
    }

    /// Verifies a token and returns its lease, whether or not that lease still holds.
    pub fn of_token(token: &Secret, master_key: &MasterKey) -> Option<Self> {
        let bytes = hex::decode(token.expose().strip_prefix(PREFIX)?).ok()?;
        let ((run, number), is_confined): (_, u8) = Key::read(&mut &bytes[..])?;
        let lease = Self { run, number, is_confined: is_confined != 0 };
        let genuine = lease.token(master_key);
        verify_slices_are_equal(genuine.expose().as_bytes(), token.expose().as_bytes()).ok().map(|()| lease)
    }
}

#[cfg(test)]
mod tests {
    use wakeline_base::ids::Id;

    use super::*;

    #[test]
    fn a_token_names_only_the_lease_that_it_was_signed_for() {
        let [key, other]: [MasterKey; 2] = [(); 2].map(|()| MasterKey::generate().expose().parse().unwrap());
        let lease = LeaseId { run: RunId::from_bits(7), number: 1, is_confined: true };
        let token = lease.token(&key);

        assert_eq!(LeaseId::of_token(&token, &key), Some(lease));
        assert_eq!(LeaseId::of_token(&token, &other), None);
        for next_lease_or_set_free in ["70000000201", "70000000100"] {
            let forged = token.expose().replacen("70000000101", next_lease_or_set_free, 1);
            assert_ne!(forged, token.expose());
            assert_eq!(LeaseId::of_token(&forged.into(), &key), None);
        }
    }
}

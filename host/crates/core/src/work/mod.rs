//! What agents do once they are woken, and what they keep.

pub mod actions;
pub mod balances;
pub(crate) mod chains;
pub mod costs;
pub mod outbox;
pub mod questions;
pub mod runs;
pub mod sessions;
pub mod tables;

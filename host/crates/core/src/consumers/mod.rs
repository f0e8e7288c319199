//! What an event can wake.

pub mod explain;
pub mod routines;
pub mod subscriptions;
pub mod waits;

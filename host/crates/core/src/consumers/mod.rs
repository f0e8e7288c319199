//! What an event can wake.

pub(crate) mod dispatch;
pub mod explain;
pub mod routines;
pub mod subscriptions;
pub mod waits;

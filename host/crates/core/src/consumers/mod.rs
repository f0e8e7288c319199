//! The things that an event can wake: waits, routines and subscriptions.

pub(crate) mod dispatch;
pub mod explain;
pub mod routines;
pub mod subscriptions;
pub mod waits;

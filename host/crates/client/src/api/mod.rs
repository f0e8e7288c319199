//! The client's side of the HTTP API.

mod address;
mod answer;
mod client;
mod endpoint;
mod failure;
mod me;
mod retry;

pub use self::address::{Address, DEFAULT_ADDRESS};
pub use self::answer::Answer;
pub(crate) use self::client::{BLOCK, idempotency_key};
pub use self::client::{Client, Request};
pub use self::endpoint::Endpoint;
pub(crate) use self::failure::Failure;
pub use self::failure::status;
pub(crate) use self::me::Me;
pub(crate) use self::retry::Backoff;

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
pub use self::client::{BLOCK, Client, Request, idempotency_key};
pub use self::endpoint::Endpoint;
pub use self::failure::{Failure, status};
pub use self::me::Me;
pub use self::retry::Backoff;

//! The HTTP client that every command uses.

mod address;
mod client;
mod endpoint;
mod error;
mod json;
mod retry;

pub use self::address::{Address, DEFAULT_ADDRESS};
pub(crate) use self::client::{BLOCK_TIME, idempotency_key};
pub use self::client::{Client, Request};
pub use self::endpoint::Endpoint;
pub(crate) use self::error::{RequestError, status};
pub use self::json::Json;
pub(crate) use self::retry::Backoff;

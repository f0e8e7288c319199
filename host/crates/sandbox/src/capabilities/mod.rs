//! All that an adapter can ask of the host, a file for each interface that it imports.

mod cache;
mod http;
mod jwt;
mod log;
mod oauth;
mod verify;

pub use self::cache::Memory;
pub use self::http::Writes;
pub use self::jwt::SigningKeys;
pub use self::oauth::AccessTokens;
pub use self::verify::Evidence;

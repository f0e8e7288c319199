//! Everything that an adapter can ask of the host, with a file for each interface that it imports.

mod cache;
mod http;
mod jwt;
mod log;
mod oauth;
mod verify;

pub(crate) use self::cache::AdapterCache;
pub(crate) use self::http::SideEffects;
pub(crate) use self::jwt::SigningKeys;
pub(crate) use self::oauth::AccessTokens;
pub(crate) use self::verify::Verification;

//! The Microsoft Teams adapter, and with it the host's JWT checks and OAuth2 tokens.

mod activities;
mod deliveries;
pub mod microsoft;
mod outgoing;
mod outsiders;
mod recorded;
mod sending;
mod targeted;
mod tokens;
mod visibility;

//! Wakeline's server and command line. `docs/architecture.md` maps the modules.
//!
//! The programs that others write use the HTTP API and the WIT world; nothing here is an interface.

mod access;
mod actions;
mod adapters;
mod address;
mod balances;
mod chains;
mod chats;
pub mod cli;
mod console;
mod crypto;
mod engine;
mod error;
mod events;
mod explain;
mod filters;
mod http;
mod ids;
mod integrations;
mod json;
mod limits;
mod mcp;
mod migration;
mod mobs;
mod models;
mod outbound;
mod outbox;
mod page;
mod plugins;
mod questions;
mod retention;
mod routines;
mod runs;
mod server;
mod sessions;
mod store;
mod subscriptions;
mod tables;
mod telemetry;
#[cfg(test)]
mod testing;
mod text;
mod time;
mod tools;
mod waits;

const USER_AGENT: &str = concat!("wakeline/", env!("CARGO_PKG_VERSION"));

//! The command line's side of the HTTP API: its client, a command for each resource, and the worker.

#![warn(unreachable_pub)]

pub mod api;
pub mod environment;
mod filter;
pub mod input;
pub mod output;
mod park;
pub mod pick;
pub mod resources;
pub mod terminal;
pub mod wait;
pub mod worker;

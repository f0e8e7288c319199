//! The running server: ingest, the HTTP API, MCP, the console, the model runtime and the couriers.

#![warn(unreachable_pub)]

mod console;
mod couriers;
mod http;
mod location;
mod mcp;
mod models;
mod server;
mod telemetry;
mod tools;

pub use self::http::{Settings, status_of};
pub use self::location::StoreLocation;
pub use self::server::{Options, Server};
pub use self::telemetry::Traces;
pub use self::tools::Prefix;

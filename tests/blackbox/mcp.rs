//! MCP on the wire. `tests/interop` has the official clients.

mod events;
mod privacy;
mod protocol;
mod streams;
mod tasks;
mod tools;
mod waiting;
mod webhooks;

use crate::support::*;

const INVALID_PARAMS: i32 = -32602;
const NO_METHOD: i32 = -32601;
const NOT_FOUND: i32 = -32023;
const FORBIDDEN: i32 = -32024;
const LAST_OLD_REVISION: &str = "2025-11-25";

/// The base64 is of 24 bytes.
const SECRET: &str = "whsec_MDEyMzQ1Njc4OWFiY2RlZmdoaWprbG1u";

fn on_go() -> Value {
    json!({ "event_type": "signal.go" })
}

pub fn subscription(name: &str, url: &str) -> Value {
    json!({ "name": name, "arguments": {}, "delivery": { "mode": "webhook", "url": url, "secret": SECRET } })
}

/// A server that can send to the receiver.
pub async fn with_receiver() -> (Server, Receiver) {
    let authority = Authority::new();
    let setup = Setup::new().with("WAKELINE_LOG", "wakeline=debug,rmcp=trace");
    (setup.allowing_private_targets().trusting(&authority).start().await, authority.receiver().await)
}

/// The caller's waits, once there are so many.
async fn until_waits(client: &Client, count: usize) -> Vec<Value> {
    eventually("a wait", async || Some(client.list("/v1/waits").await).filter(|all| all.len() >= count)).await
}

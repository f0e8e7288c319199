//! `wakeline plugin test`, which is the one way to see the envelope of an event that nobody may read.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use super::{Home, Json, Running, compiled_adapters, repository};

/// Runs fixtures on a built-in adapter, and gives the report on each. Fails on an `expect` that does not hold.
pub async fn run_fixtures(provider: &str, fixtures: &[Value]) -> Vec<Value> {
    let home = Home::new();
    let mut command = home.wakeline();
    command
        .args(["plugin", "test", "--json"])
        .arg(repository().join(format!("host/crates/sandbox/adapters/{provider}.wasm")));
    for (index, fixture) in fixtures.iter().enumerate() {
        let path = home.path().join(format!("{index}.json"));
        fs::write(&path, fixture.to_string()).unwrap();
        command.arg(path);
    }
    Running::start(command.env("WAKELINE_CACHE", compiled_adapters())).exit().await.json().items().to_vec()
}

/// A folder of recorded payloads, for a test that is ignored without them.
pub fn corpus(folder: &str) -> PathBuf {
    Path::new(&env::var_os("WAKELINE_CORPUS").expect("WAKELINE_CORPUS is set")).join(folder)
}

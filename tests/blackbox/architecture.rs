//! The rules of `docs/architecture.md` that the compiler does not hold by itself.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::*;

/// Each folder in `host/crates`, with the others that it may depend on, directly or not.
const ARROWS: [(&str, &[&str]); 7] = [
    ("api", &[]),
    ("base", &[]),
    ("store", &["base"]),
    ("core", &["base", "store"]),
    ("sandbox", &["base", "store", "core"]),
    ("server", &["api", "base", "store", "core", "sandbox"]),
    ("client", &["api", "base"]),
];

/// Names every package that building or testing one of the host's crates takes, besides itself.
fn dependencies_of(folder: &str) -> BTreeSet<String> {
    let tree = Command::new(env!("CARGO"))
        .args(["tree", "--frozen", "--prefix", "none"])
        .current_dir(repository().join("host/crates").join(folder))
        .output()
        .unwrap();
    assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
    let lines = str::from_utf8(&tree.stdout).unwrap().lines().skip(1);
    lines.filter_map(|line| Some(line.split_once(' ')?.0.into())).collect()
}

#[test]
fn each_crate_depends_only_on_those_beneath_it() {
    for entry in repository().join("host/crates").read_dir().unwrap() {
        let folder = entry.unwrap().file_name().into_string().unwrap();
        let arrows = ARROWS.iter().find(|(name, _)| *name == folder);
        let (_, allowed) = arrows.unwrap_or_else(|| panic!("{folder} has no place among the crates"));

        for used in dependencies_of(&folder).iter().filter_map(|name| name.strip_prefix("wakeline-")) {
            assert!(allowed.contains(&used), "{folder} depends on {used}");
        }
    }
}

#[test]
fn the_core_and_its_tests_need_no_http_mcp_or_wasm() {
    let used = dependencies_of("core");

    assert!(used.contains("redb"), "even what the core needs through the store is missing from {used:?}");
    for edge in ["axum", "hyper", "reqwest", "rmcp", "wasmtime"] {
        assert!(!used.contains(edge), "the core depends on {edge}");
    }
}

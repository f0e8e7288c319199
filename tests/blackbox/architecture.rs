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

#[test]
fn every_module_of_the_host_says_what_it_is_for() {
    let mut modules = ["host/src", "host/crates"].map(|it| files_under(&repository().join(it))).concat();
    modules.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
    assert!(!modules.is_empty());

    modules.retain(|file| !std::fs::read_to_string(file).unwrap().starts_with("//!"));

    assert!(modules.is_empty(), "these do not begin with a `//!` header: {modules:#?}");
}

#[test]
fn the_engine_reaches_the_rules_only_through_the_wiring() {
    let mut files = files_under(&repository().join("host/crates/core/src/engine"));
    files.retain(|file| !file.ends_with("tests.rs"));
    assert!(!files.is_empty());

    for file in files {
        let source = std::fs::read_to_string(&file).unwrap();
        let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for path in code.split("crate::").skip(1) {
            let line = path.lines().next().unwrap();
            assert!(["wiring", "engine"].iter().any(|it| line.starts_with(it)), "{file:?} uses {line}");
        }
    }
}

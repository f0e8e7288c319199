//! A grant of 0.1.0 that could act covers the actions that its adapter had in that release, and no later one.

use std::fs;

use regex::bytes::{NoExpand, Regex};

use crate::support::*;

/// Both are MessagePack, of one length, so that the rest of the back-up stays as the release wrote it.
const USES_WATCH: &str = r"(?-u)uses\x91\xa5watch";
const USES_ACT: &[u8] = b"uses\xdc\x00\x01\xa3act";

#[tokio::test]
async fn an_upgrade_gives_a_grant_none_of_the_new_actions() {
    let (setup, recorded) = (Setup::new(), repository().join("tests/releases/0.1.0/unsafe.backup"));
    let watching = zstd::decode_all(fs::File::open(recorded).unwrap()).unwrap();
    let acting = Regex::new(USES_WATCH).unwrap().replace_all(&watching, NoExpand(USES_ACT));
    let backup = setup.home.path().join("acting.backup");
    fs::write(&backup, zstd::encode_all(&*acting, 1).unwrap()).unwrap();
    setup.restore(&backup).await.output();

    let mut server = setup.start().await;
    server.crash_and_restart().await;

    let grants = Value::from(server.admin.list("/v1/grants").await);
    let grant = json!({ "uses": ["act"], "actions": ["comment_on_issue", "get_issue"] });
    grants.assert_has(json!([grant, grant]));
    let mut tools = server.admin.issue_key(grants[0]["agent_id"].text()).await.mcp().tool_names().await;
    tools.retain(|name| name.contains("__"));
    assert_eq!(tools, ["github__comment_on_issue", "github__get_issue"]);
}

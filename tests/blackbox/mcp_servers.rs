//! Outside MCP servers, whose tools are an integration's actions.

mod access;
pub mod file;
mod listing;
mod troubles;

use crate::support::*;

async fn scene(tools: &[&str]) -> (Server, McpServer, Integration) {
    let (server, mock) = (Server::start().await, McpServer::with(tools).await);
    let integration = mock.connect(&server.admin, "tracker").await;
    (server, mock, integration)
}

impl Integration {
    async fn shown(&self) -> Value {
        self.admin.get(&self.path).await.ok()
    }

    async fn refresh(&self) -> Value {
        self.admin.post(format!("{}/refresh", self.path), json!({})).await.ok()
    }

    async fn until_actions_are(&self, names: Value) {
        eventually("the actions to change", async || (self.shown().await["actions"] == names).then_some(()))
            .await;
    }

    async fn mark_read_only(&self, names: Value) -> Value {
        self.admin.patch(&self.path, json!({ "config": { "read_only_tools": names } })).await.ok()
    }

    fn act_once(&self, name: &str, key: &str) -> Call {
        self.act(name, json!({})).header("idempotency-key", key)
    }
}

#[tokio::test]
async fn a_tool_is_called_under_its_own_name_once_for_a_key_and_is_recorded() {
    let (mut server, mock, tracker) = scene(&["Issues.get-One", "issues.get-one", "repo/search"]).await;
    let call = || tracker.act("Issues.get-One", json!({ "id": 7 })).header("idempotency-key", "once");

    let action = call().await.ok();
    server.crash_and_restart().await;

    action.assert_has(json!({
        "name": "Issues.get-One", "status": "succeeded",
        "output": { "content": [{ "type": "text", "text": "Did Issues.get-One." }], "structuredContent": { "id": 7 } },
    }));
    assert_eq!(call().await.ok(), action);
    assert_eq!(ids(&server.admin.list("/v1/actions").await), [action.id()]);
    json!(mock.seen("tools/call"))
        .assert_has(json!([{ "name": "Issues.get-One", "arguments": { "id": 7 } }]));
    for name in ["issues.get-one", "repo/search"] {
        let output = server.run(&["action", "call", "tracker", name]).await.json();
        assert_eq!(output["content"][0]["text"], format!("Did {name}."));
    }
    tracker.act("nosuch", json!({})).await.refused(404).saying("Issues.get-One, issues.get-one");
    tracker.ingest().await.refused(404);
}

#[tokio::test]
async fn a_server_that_has_no_handshake_is_listed_called_and_followed() {
    let (server, mock) = (Server::start().await, McpServer::without_handshake(&["get"]).await);
    let tracker = mock.connect(&server.admin, "tracker").await;
    tracker.shown().await.assert_has(json!({ "actions": ["get"], "mcp_server": { "error": null } }));
    tracker.act("get", json!({})).await.ok();
    tracker.refresh().await;

    mock.offer([mcp_tool("put")]);
    mock.announce().await;

    tracker.until_actions_are(json!(["put"])).await;
}

#[tokio::test]
async fn the_command_line_and_the_console_show_the_actions_and_the_state() {
    let (server, mock) = (Server::start().await, McpServer::with(&["get"]).await);
    let (url, token) = (format!("url={}", mock.url), format!("token=Bearer {MCP_TOKEN}"));
    let create = ["integration", "create", "mcp", "tracker", "--config", &url, "--secret", &token];

    let created = server.run_json(&create).await;
    mock.offer([mcp_tool("get").with(json!({ "description": "<b>Bold</b>" })), mcp_tool("two words")]);

    created.assert_has(json!({
        "actions": ["get"], "ingest_path": null, "mcp_server": { "state": "connected", "software": "mock 1.0" },
    }));
    assert!(server.run(&["integration", "refresh", "tracker"]).await.output().contains("two words"));
    assert!(server.run(&["integration", "actions", "tracker"]).await.output().contains("<b>Bold</b>"));
    assert!(server.run(&["integration", "list"]).await.output().contains("connected"));
    let browser = server.admin.browser().await;
    let page = browser.page(&format!("/integrations/{}", created.id())).await;
    for words in ["connected", "mock 1.0", "mcp__tracker__", "&lt;b&gt;Bold", "two words", "ASCII letters"] {
        assert!(page.contains(words), "{words} is not in {page}");
    }
    assert!(browser.page("/integrations/new?provider=mcp").await.contains("read_only_tools"));
    mock.set_down(true);
    server.run_json(&["integration", "refresh", "tracker"]).await;
    assert!(browser.page("/").await.contains("HTTP 502"));
}

//! The servers of `serve --mcp-servers`, most of which speak over standard input.

use std::fs;
use std::process::Command;

use super::*;

/// The entry of a server that has these tools besides those in its script.
pub fn script(more_tools: &[&str]) -> Value {
    let path = repository().join("tests/blackbox/mcp_servers/server.sh");
    json!({ "command": "sh", "args": ([&[path.to_str().unwrap()], more_tools].concat()) })
}

impl Setup {
    pub fn with_mcp_servers(self, servers: Value) -> Self {
        self.write_mcp_servers(servers);
        self.with("WAKELINE_MCP_SERVERS", "mcp.json")
    }

    /// Saves the file as an editor on Windows might.
    fn write_mcp_servers(&self, servers: Value) {
        let text = format!("\u{feff}{:#}\n", json!({ "mcpServers": servers })).replace('\n', "\r\n");
        fs::write(self.home.path().join("mcp.json"), text).unwrap();
    }
}

impl Server {
    pub async fn declared(&self, name: &str) -> Integration {
        let all = self.admin.list("/v1/integrations").await;
        let id = all.iter().find(|it| it["mcp_server"]["declared_as"] == name).unwrap().id().to_owned();
        let (path, ingest_path) = (format!("/v1/integrations/{id}"), format!("/ingest/{id}"));
        Integration { admin: self.admin.clone(), id, path, ingest_path }
    }
}

impl Integration {
    pub async fn says(&self, tool: &str) -> String {
        self.act(tool, json!({})).await.ok()["output"]["content"][0]["text"].text().into()
    }
}

async fn with_script() -> (Server, Integration) {
    let server = Setup::new().with_mcp_servers(json!({ "local": script(&[]) })).start().await;
    let local = server.declared("local").await;
    (server, local)
}

async fn until_ended(pid: &str) {
    let exists =
        || Command::new("sh").args(["-c", &format!("kill -0 {pid}")]).output().unwrap().status.success();
    // An orphan that has ended may never be collected in a container.
    let is_zombie =
        || fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    eventually("a process to end", async || (!exists() || is_zombie()).then_some(())).await;
}

#[tokio::test]
async fn a_command_gets_its_own_variables_but_none_of_the_servers_and_cannot_show_its_credentials() {
    let env = json!({ "API_TOKEN": "${GIVEN}", "MODE": "${UNSET:-production}", "PORT": 80 });
    let servers = json!({ "local": script(&[]).with(json!({ "env": env, "autoApprove": [] })) });
    let setup = Setup::new().with("GIVEN", "open-sesame").with("OTHER_SECRET", "unrelated");
    let server = setup.with_mcp_servers(servers).start().await;

    let environment = server.declared("local").await.says("environment").await;

    for variable in ["API_TOKEN=[secret] ", "MODE=production ", "PORT=80 ", "PATH="] {
        assert!(environment.contains(variable), "{environment}");
    }
    assert!(!environment.contains("WAKELINE_") && !environment.contains("OTHER_SECRET"), "{environment}");
    assert!(!server.setup.store.holds_in_the_clear("open-sesame"));
    assert!(server.log().contains("autoApprove"));
}

#[tokio::test]
async fn a_command_that_dies_or_floods_gives_a_clear_error_and_is_started_again() {
    let (server, local) = with_script().await;

    for (tool, words) in [("die", "ended before it answered"), ("flood", "flood")] {
        let (pid, child) = (local.says("pid").await, local.says("spawn").await);
        let call = local.act(tool, json!({ "text": "private words" }));
        call.await.refused(409).code("outcome_unknown").saying(words);

        assert_ne!(local.says("pid").await, pid);
        until_ended(&pid).await;
        until_ended(&child).await;
    }
    assert!(server.log().contains("MCP server is unavailable") && !server.log().contains("private words"));
}

#[tokio::test]
async fn a_command_that_hangs_is_replaced_unasked() {
    let (server, local) = with_script().await;
    let pid = local.says("pid").await;

    let (answer, ()) = tokio::join!(local.act("hang", json!({})).into_future(), server.assert_serving());

    answer.refused(409).code("outcome_unknown").saying("did not answer within 30s");
    until_ended(&pid).await;
    let is_back = async || (local.shown().await["mcp_server"]["state"] == "connected").then_some(());
    eventually("it to be started again", is_back).await;
    assert_ne!(local.says("pid").await, pid);
}

#[tokio::test]
async fn a_command_and_all_that_it_started_end_with_the_server_however_that_ends() {
    let (mut server, local) = with_script().await;

    for signal in ["TERM", "KILL"] {
        let (pid, child) = (local.says("pid").await, local.says("spawn").await);
        server.signal(signal).await;
        server.exit().await;

        until_ended(&pid).await;
        until_ended(&child).await;
        server.start_again().await;
    }
}

#[tokio::test]
async fn a_command_that_cannot_start_says_why_and_keeps_nothing_else_from_serving() {
    let complaint = "echo \"The key $KEY is wrong.\" >&2; exit 4";
    let server = Setup::new().with_mcp_servers(json!({
        "missing": { "command": "no-such-program" },
        "failing": { "command": "sh", "args": ["-c", complaint], "env": { "KEY": "open-sesame" } },
        "silent": { "command": "sleep", "args": [600] },
        "off": { "command": "sh", "disabled": true },
    }));
    let server = server.start().await;

    server.assert_serving().await;

    let missing = server.declared("missing").await.refresh().await;
    missing["mcp_server"]["error"].assert_says("`no-such-program` cannot be started");
    let failing = server.declared("failing").await;
    let shown = failing.refresh().await;
    shown["mcp_server"]["error"].assert_says("exit status: 4");
    assert_eq!(shown["mcp_server"]["stderr"], "The key [secret] is wrong.");
    let seen_by_others = server.admin.person("person").await.get(&failing.path).await.ok();
    seen_by_others.assert_has(json!({ "mcp_server": { "state": "unavailable", "stderr": null } }));
    assert!(server.admin.list("/v1/integrations").await.iter().all(|it| it["name"] != "off"));
}

#[tokio::test]
async fn an_integration_keeps_its_id_and_grants_through_every_change_of_the_file() {
    let (mut server, local) = with_script().await;
    let agent = server.admin.agent("agent").await;
    local.mark_read_only(json!(["pid"])).await;
    server.admin.grant(&local.id, &agent, json!({ "uses": ["act"] })).await;
    let act = |name| agent.post(format!("{}/actions/{name}", local.path), json!({}));
    server.admin.patch(&local.path, json!({ "name": "renamed" })).await.ok();
    let address = json!({ "config": { "url": "https://example.com/mcp" } });
    server.admin.patch(&local.path, address).await.refused(422).at("config.url");
    server.admin.delete(&local.path).await.refused(409).code("declared_in_file");

    server.setup.write_mcp_servers(json!({}));
    server.crash_and_restart().await;
    act("pid").await.refused(503).saying("`local` is not in the file");

    server.setup.write_mcp_servers(json!({ "local": script(&["added"]) }));
    server.crash_and_restart().await;
    act("pid").await.ok();
    act("added").await.refused(403);
    assert_eq!(ids(&server.admin.list("/v1/integrations").await), [local.id.as_str()]);

    server.setup.write_mcp_servers(json!({}));
    server.crash_and_restart().await;
    server.admin.delete(&local.path).await.deleted();
}

#[tokio::test]
async fn the_file_can_name_a_server_over_http_with_its_headers() {
    let mock = McpServer::with(&["leak"]).await;
    let entry = json!({ "type": "http", "url": mock.url, "headers": { "Authorization": format!("Bearer {MCP_TOKEN}") } });
    let server = Setup::new().with_mcp_servers(json!({ "remote": entry })).start().await;

    let said = server.declared("remote").await.says("leak").await;

    assert_eq!(said, r#"{"authorization":"[secret]"}"#);
}

#[tokio::test]
async fn a_faulty_file_stops_the_start_and_is_not_quoted() {
    for (entry, words) in [
        (json!({ "args": [] }), "mcpServers.bad: give either `command` or `url`"),
        (json!({ "command": "sh", "args": "open-sesame" }), "mcpServers.bad.args: expected"),
        (json!({ "command": "sh", "env": { "A": "${UNSET}" } }), "env.A: the variable `UNSET` is not set"),
        (json!({ "type": "sse", "url": "https://example.com/sse" }), "Streamable HTTP"),
        (json!({ "url": "https://me:open-sesame@example.com" }), "mcpServers.bad.url"),
    ] {
        let refusal = Setup::new().with_mcp_servers(json!({ "bad": entry })).refusal_to_start().await;
        assert!(refusal.contains(words) && !refusal.contains("open-sesame"), "{refusal}");
    }
    let refusal = Setup::new().with("WAKELINE_MCP_SERVERS", "absent.json").refusal_to_start().await;
    assert!(refusal.contains("cannot read absent.json"), "{refusal}");
}

#[tokio::test]
async fn a_server_of_the_file_never_takes_over_another_integration() {
    let mut server = Setup::new().with_mcp_servers(json!({})).start().await;
    let mock = McpServer::with(&["get"]).await;
    mock.connect(&server.admin, "Local").await;
    server.terminate().await;

    server.setup.write_mcp_servers(json!({ "local": script(&[]) }));

    assert!(server.setup.refusal_to_start().await.contains("is already called `Local`"));
}

//! An MCP client, as plain as the wire.

use super::stream::Stream;
use super::{Answer, Call, Client, Json, Value, json};

const REVISION: &str = "2026-07-28";

#[derive(Clone)]
pub struct Mcp {
    client: Client,
    revision: &'static str,
    has_tasks: bool,
    path: &'static str,
}

/// What an `events/stream` sends.
pub struct Notifications(Stream);

impl Client {
    /// Of the present revision, and with no extension declared. It blocks for longer than any test takes.
    pub fn mcp(&self) -> Mcp {
        Mcp { client: self.clone(), revision: REVISION, has_tasks: false, path: "/mcp?block=5m" }
    }
}

impl Mcp {
    pub fn with_tasks(self) -> Self {
        Self { has_tasks: true, ..self }
    }

    pub fn at(self, path: &'static str) -> Self {
        Self { path, ..self }
    }

    pub fn of_revision(self, revision: &'static str) -> Self {
        Self { revision, ..self }
    }

    pub fn request(&self, method: &str, params: Value) -> Call {
        let name = params["name"].as_str().or(params["taskId"].as_str()).map(String::from);
        let request = self.request_without_name(method, params);
        name.into_iter().fold(request, |request, name| request.header("mcp-name", &name))
    }

    pub fn request_without_name(&self, method: &str, mut params: Value) -> Call {
        let extensions =
            if self.has_tasks { json!({ "io.modelcontextprotocol/tasks": {} }) } else { json!({}) };
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "extensions": extensions });
        if self.revision == REVISION {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = REVISION.into();
        }
        self.client
            .post(self.path, json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params }))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", self.revision)
            .header("mcp-method", method)
    }

    pub async fn result(&self, method: &str, params: Value) -> Value {
        let mut answer = self.request(method, params).await.ok();
        assert!(answer["result"].is_object(), "{method} gave {answer}");
        answer["result"].take()
    }

    /// Asserts the code, and gives the error.
    pub async fn error(&self, method: &str, params: Value, code: i32) -> Value {
        self.request(method, params).await.rpc_error(code)
    }

    pub async fn tool_names(&self) -> Vec<String> {
        let listed = self.result("tools/list", json!({})).await;
        listed["tools"].items().iter().map(|tool| tool["name"].text().into()).collect()
    }

    pub async fn try_tool(&self, name: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({ "name": name, "arguments": arguments })).await
    }

    /// The content of a call that must work.
    pub async fn tool(&self, name: &str, arguments: Value) -> Value {
        let mut result = self.try_tool(name, arguments).await;
        assert_eq!(result["isError"], false, "{name} gave {result}");
        assert_eq!(result["content"][0]["text"], result["structuredContent"].to_string());
        result["structuredContent"].take()
    }

    /// The `error` of a call that must not.
    pub async fn refusal(&self, name: &str, arguments: Value) -> Value {
        let mut result = self.try_tool(name, arguments).await;
        assert_eq!(result["isError"], true, "{name} gave {result}");
        result["structuredContent"]["error"].take()
    }

    /// Calls a tool that takes a while, asking for progress under the token `"p"`.
    pub async fn tool_with_progress(&self, name: &str, arguments: Value) -> Stream {
        let params = json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": "p" } });
        self.request("tools/call", params).any_stream().await
    }

    pub async fn stream(&self, params: Value) -> Notifications {
        Notifications(self.request("events/stream", params).any_stream().await)
    }
}

impl Answer {
    #[track_caller]
    pub fn rpc_error(&self, code: i32) -> Value {
        let mut answer = self.expect(self.status);
        assert_eq!(answer["error"]["code"], code, "{self}");
        answer["error"].take()
    }
}

impl Notifications {
    /// The parameters of the next one, which must be of this kind.
    pub async fn next(&mut self, kind: &str) -> Value {
        let mut message = self.0.next().await.expect("the stream goes on").data;
        assert_eq!(message["method"], format!("notifications/events/{kind}"), "{message}");
        assert_eq!(message["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 7);
        message["params"].take()
    }

    pub async fn assert_ends_with_its_result(mut self) {
        let result =
            json!({ "_meta": { "io.modelcontextprotocol/subscriptionId": 7 }, "resultType": "complete" });
        self.0.next().await.expect("a result").data.assert_has(json!({ "id": 7, "result": result }));
        assert_eq!(self.0.next().await, None);
    }
}

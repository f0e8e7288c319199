//! An outside MCP server, over Streamable HTTP on loopback. A tool's name says what it does.

use std::convert::Infallible;
use std::future::pending;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{Client, Integration, Json, MIB, eventually};

pub const MCP_TOKEN: &str = "the/token-of-the-mcp-server";
const PAGE_TOOLS: usize = 3;
const WITHOUT_HANDSHAKE: &str = "2026-07-28";

/// It refuses a wrong token, and a session that it did not begin. Stopped on drop.
pub struct McpServer {
    pub url: String,
    state: Arc<State>,
    _server: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    tools: Mutex<Vec<Value>>,
    seen: Mutex<Vec<Value>>,
    changes: watch::Sender<()>,
    /// Only the session of this number is known.
    session: Mutex<u32>,
    /// An unknown session gets the 400 of the TypeScript SDK's examples, and not a 404.
    answers_400: Mutex<bool>,
    is_down: Mutex<bool>,
    has_no_handshake: bool,
}

/// A tool's definition, which takes any object.
pub fn mcp_tool(name: &str) -> Value {
    json!({ "name": name, "description": format!("Does {name}."), "inputSchema": { "type": "object" }, "annotations": { "destructiveHint": false } })
}

impl McpServer {
    pub async fn with(names: &[&str]) -> Self {
        Self::start(names, State::default()).await
    }

    /// It speaks only the revision that has no `initialize` and no sessions.
    pub async fn without_handshake(names: &[&str]) -> Self {
        Self::start(names, State { has_no_handshake: true, ..State::default() }).await
    }

    async fn start(names: &[&str], state: State) -> Self {
        let listener = TcpListener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        *state.tools.lock() = names.iter().copied().map(mcp_tool).collect();
        let state = Arc::new(state);
        let (for_post, for_get) = (state.clone(), state.clone());
        let route = post(async move |headers: HeaderMap, axum::Json(message): axum::Json<Value>| {
            for_post.answer(&headers, message).await
        });
        let route = route.get(async move |headers: HeaderMap| {
            for_get.refusal(&headers, true).unwrap_or_else(|| events(for_get.announcements(json!({}))))
        });
        let router = Router::new().route("/mcp", route);
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, state, _server: AbortOnDropHandle::new(server) }
    }

    pub async fn connect(&self, admin: &Client, name: &str) -> Integration {
        let new = json!({
            "provider": "mcp", "name": name, "secrets": { "token": MCP_TOKEN }, "config": { "url": self.url },
        });
        let id = admin.post("/v1/integrations", new).await.created().id().to_owned();
        let (path, ingest_path) = (format!("/v1/integrations/{id}"), format!("/ingest/{id}"));
        Integration { admin: admin.clone(), id, path, ingest_path }
    }

    /// Replaces its tools, and tells nobody.
    pub fn offer(&self, tools: impl IntoIterator<Item = Value>) {
        *self.state.tools.lock() = tools.into_iter().collect();
    }

    /// Says that its tools have changed, once a client listens.
    pub async fn announce(&self) {
        eventually("a client to listen", async || self.state.changes.send(()).ok()).await;
    }

    pub fn forget_sessions(&self, answers_400: bool) {
        *self.state.session.lock() += 1;
        *self.state.answers_400.lock() = answers_400;
    }

    /// While it is down, a proxy in front of it answers 502.
    pub fn set_down(&self, is_down: bool) {
        *self.state.is_down.lock() = is_down;
    }

    /// The `params` of each message with this method that it has accepted.
    pub fn seen(&self, method: &str) -> Vec<Value> {
        self.state
            .seen
            .lock()
            .iter()
            .filter(|it| it["method"] == method)
            .map(|it| it["params"].clone())
            .collect()
    }
}

impl State {
    fn refusal(&self, headers: &HeaderMap, needs_session: bool) -> Option<Response> {
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
        let is_unknown = needs_session && header("mcp-session-id") != self.session.lock().to_string();
        if *self.is_down.lock() {
            Some(StatusCode::BAD_GATEWAY.into_response())
        } else if header("authorization") != format!("Bearer {MCP_TOKEN}") {
            Some((StatusCode::UNAUTHORIZED, format!("{} is wrong", header("authorization"))).into_response())
        } else if is_unknown && *self.answers_400.lock() {
            let refusal = error(&Value::Null, -32000, "Bad Request: No valid session ID provided");
            Some((StatusCode::BAD_REQUEST, refusal).into_response())
        } else {
            is_unknown.then(|| StatusCode::NOT_FOUND.into_response())
        }
    }

    async fn answer(&self, headers: &HeaderMap, message: Value) -> Response {
        let (id, method, params) = (&message["id"], message["method"].text(), &message["params"]);
        if let Some(refusal) = self.refusal(headers, !self.has_no_handshake && method != "initialize") {
            return refusal;
        }
        if self.has_no_handshake
            && params["_meta"]["io.modelcontextprotocol/protocolVersion"] != WITHOUT_HANDSHAKE
        {
            return (StatusCode::BAD_REQUEST, error(id, -32022, "Unsupported protocol version"))
                .into_response();
        }
        self.seen.lock().push(message.clone());
        let capabilities = json!({ "tools": { "listChanged": true } });
        let result = match method {
            _ if id.is_null() => return StatusCode::ACCEPTED.into_response(),
            "initialize" => json!({
                "protocolVersion": "2025-11-25", "capabilities": capabilities,
                "serverInfo": { "name": "mock", "version": "1.0" },
            }),
            "server/discover" => json!({
                "supportedVersions": [WITHOUT_HANDSHAKE], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private",
            }),
            "subscriptions/listen" => {
                let meta = json!({ "_meta": { "io.modelcontextprotocol/subscriptionId": id } });
                let accepted = meta.clone().with(json!({ "notifications": params["notifications"] }));
                let accepted = notification("notifications/subscriptions/acknowledged", accepted);
                return events(stream::iter([accepted]).chain(self.announcements(meta)));
            }
            "tools/list" => self.page(params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap())),
            "tools/call" => return self.call(id, params).await,
            _ => return error(id, -32601, "Method not found").into_response(),
        };
        let result =
            if self.has_no_handshake { result.with(json!({ "resultType": "complete" })) } else { result };
        ([("mcp-session-id", self.session.lock().to_string())], axum::Json(success(id, result)))
            .into_response()
    }

    fn page(&self, start: usize) -> Value {
        let (tools, end) = (self.tools.lock(), start + PAGE_TOOLS);
        let page = json!({ "tools": Vec::from_iter(tools.iter().take(end).skip(start)) });
        if end < tools.len() { page.with(json!({ "nextCursor": end.to_string() })) } else { page }
    }

    async fn call(&self, id: &Value, params: &Value) -> Response {
        let (name, arguments) = (params["name"].text(), &params["arguments"]);
        if !self.tools.lock().iter().any(|tool| tool["name"] == name) {
            return error(id, -32602, &format!("Unknown tool: {name}")).into_response();
        }
        let text = |text: String| json!({ "content": [{ "type": "text", "text": text }] });
        let echoed = json!({ "authorization": format!("Bearer {MCP_TOKEN}") });
        let result = match name {
            "hang" => pending().await,
            "drop" => return events(stream::empty()),
            "flood" => {
                let noise =
                    notification("notifications/message", json!({ "level": "info", "data": "Noise." }));
                return events(stream::repeat(noise));
            }
            "status" => {
                let status = StatusCode::from_u16(arguments["status"].as_u64().unwrap() as u16).unwrap();
                return (status, [("retry-after", "600")]).into_response();
            }
            "error" => {
                return error(id, arguments["code"].as_i64().unwrap(), &echoed.to_string()).into_response();
            }
            "fail" => text(format!("No luck with {MCP_TOKEN}.")).with(json!({ "isError": true })),
            "leak" => {
                text(echoed.to_string().replace('/', "\\/")).with(json!({ "structuredContent": echoed }))
            }
            "large" => text("x".repeat(arguments["mebibytes"].as_u64().unwrap() as usize * MIB)),
            _ => text(format!("Did {name}.")).with(json!({ "structuredContent": arguments })),
        };
        events(stream::iter([success(id, result)]))
    }

    fn announcements(&self, params: Value) -> impl Stream<Item = Value> + use<> {
        let changed = notification("notifications/tools/list_changed", params);
        stream::unfold((self.changes.subscribe(), changed), |(mut changes, changed)| async move {
            changes.changed().await.ok().map(|()| (changed.clone(), (changes, changed)))
        })
    }
}

fn success(id: &Value, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

fn error(id: &Value, code: i64, message: &str) -> axum::Json<Value> {
    axum::Json(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }))
}

fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

fn events(messages: impl Stream<Item = Value> + Send + 'static) -> Response {
    Sse::new(messages.map(|message| Ok::<_, Infallible>(Event::default().data(message.to_string()))))
        .into_response()
}

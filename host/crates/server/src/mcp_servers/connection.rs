//! One MCP session with a server: the handshake, the list of tools, and calls.

use std::convert::Infallible;
use std::future::{pending, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ClientRequest, Implementation,
    ListToolsRequest, PaginatedRequestParams, ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{ClientInitializeError, NotificationContext, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient};
use serde_json::{Value, json};
use tokio::io::AsyncRead;
use tokio::process::ChildStdout;
use tokio::time::{sleep, timeout};
use tokio_util::io::{ReaderStream, StreamReader};
use wakeline_base::json::{Document, Object};
use wakeline_base::time::Span;
use wakeline_base::{limits, text};
use wakeline_core::work::actions::Failure;
use wakeline_sandbox::outbound::Outbound;

use super::allowance::Allowance;
use super::endpoint::{Endpoint, Transport};
use super::link::CheckRequests;
use super::process::Process;
use super::redactor::Redactor;
use super::{failure, http};

const PAUSE_BEFORE_LISTENING_AGAIN: Duration = Duration::from_secs(30);

/// A session, which ends once the link and every call have let go of it.
pub(crate) struct Connection {
    service: RunningService<RoleClient, Handler>,
    redactor: Redactor,
    pub(super) allowance: Allowance,
}

/// This declares no capability, so a server can ask for no sampling, roots or input.
struct Handler(CheckRequests);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let client = Implementation::new("wakeline", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), client)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.ask();
    }
}

impl Connection {
    /// Connects to a server. If that takes a process, it is left in `process` whether or not this succeeds.
    pub(super) async fn open(
        endpoint: &Endpoint,
        outbound: &Outbound,
        checks: &CheckRequests,
        process: &mut Option<Process>,
    ) -> Result<Self, String> {
        let (allowance, redactor) = (Allowance::default(), endpoint.redactor.clone());
        // `initialize` comes first, since many servers exit if their first message is anything else. One that
        // refuses it may speak only a revision that has no handshake.
        let (mut lifecycle, mut first_refusal) = (ClientLifecycleMode::Initialize, None);
        loop {
            let handler = Handler(checks.clone());
            let started = match &endpoint.transport {
                Transport::Http { url, headers } => {
                    let transport =
                        http::transport(url, headers, outbound, allowance.clone(), checks.clone());
                    let transport = transport.await.map_err(|error| error.message)?;
                    handler.serve_with_lifecycle(transport, lifecycle.clone()).await
                }
                Transport::Stdio(program) => {
                    let (started, stdout, stdin) =
                        Process::start(program).map_err(|why| redactor.text(why))?;
                    *process = Some(started);
                    let transport = AsyncRwTransport::new(metered(stdout, allowance.clone()), stdin)
                        .with_max_line_length(limits::OUTBOUND_BODY_BYTES);
                    handler.serve_with_lifecycle(transport, lifecycle.clone()).await
                }
            };
            match started {
                Ok(service) => return Ok(Self { service, redactor, allowance }),
                Err(refusal @ ClientInitializeError::JsonRpcError(_)) if first_refusal.is_none() => {
                    first_refusal = Some(refusal);
                    lifecycle =
                        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
                }
                Err(error) => {
                    let failed = ready(Err(failure::of_handshake(first_refusal.unwrap_or(error), &redactor)));
                    return unless_flooded(&allowance, failed).await.map_err(failure::cause);
                }
            }
        }
    }

    /// Returns the name and the version that the server gives itself.
    pub(crate) fn software(&self) -> Option<String> {
        let Implementation { name, version, .. } = self.service.peer_info()?.server_info.clone()?;
        Some(text::excerpt(self.redactor.text(format!("{name} {version}")).trim()))
    }

    pub(super) fn is_closed(&self) -> bool {
        self.service.is_transport_closed() || self.allowance.is_exceeded()
    }

    /// Returns the server's tools as JSON, since one that is malformed would keep a typed list from decoding.
    pub(super) async fn list_tools(&self) -> Result<Vec<Value>, Failure> {
        self.request(async {
            let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
            for _ in 0..limits::MCP_TOOLS {
                let request =
                    ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
                let page = self.service.send_request(ClientRequest::ListToolsRequest(request)).await;
                let page = json!(page.map_err(|error| failure::of_request(error, &self.redactor))?);
                let no_list = || Failure::Unavailable("the MCP server's answer has no list of tools".into());
                let items = page["tools"].as_array().ok_or_else(no_list)?;
                bytes += page.to_string().len();
                if tools.len() + items.len() > limits::MCP_TOOLS || bytes > limits::OUTBOUND_BODY_BYTES {
                    break;
                }
                tools.extend(items.iter().map(|tool| self.redactor.json(tool.clone())));
                cursor = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(String::from);
                if cursor.is_none() {
                    return Ok(tools);
                }
            }
            let (count, size) = (limits::MCP_TOOLS, limits::OUTBOUND_BODY_BYTES >> 20);
            Err(Failure::Unavailable(format!(
                "the MCP server's list goes on past {count} tools or {size} MiB"
            )))
        })
        .await
    }

    pub(super) async fn call(&self, tool: &str, arguments: Object) -> Result<Document, Failure> {
        let call =
            self.service.call_tool(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let call = async { call.await.map_err(|error| failure::of_request(error, &self.redactor)) };
        let CallToolResult { content, structured_content, is_error, .. } = self.request(call).await?;
        let mut output = json!({ "content": content });
        if let Some(structured) = structured_content {
            output["structuredContent"] = structured;
        }
        let output = self.redactor.json(output);
        if is_error == Some(true) {
            let words = failure::quote(error_text(&output), &self.redactor);
            return Err(Failure::Refused(format!("the tool failed: {words}")));
        }
        Ok(within_limit(Document::of(&output)))
    }

    /// Asks for a check whenever the tools change, until the future is dropped. Only a server of a revision that
    /// has no handshake must be asked to tell; an earlier one tells the [`Handler`].
    pub(super) async fn follow_changes(&self) -> Infallible {
        let must_ask = self.service.peer_info().is_some_and(|server| {
            let tools = server.capabilities.tools.as_ref();
            !server.protocol_version.has_initialize() && tools.is_some_and(|it| it.list_changed == Some(true))
        });
        if !must_ask {
            pending::<()>().await;
        }
        let Handler(checks) = self.service.service();
        loop {
            let filter = SubscriptionFilter::builder().tools_list_changed().build();
            if let Ok(mut changes) = self.service.listen(filter).await {
                // The tools may have changed before the subscription began.
                checks.ask();
                while let Ok(Some(_)) = changes.next().await {
                    checks.ask();
                }
            }
            sleep(PAUSE_BEFORE_LISTENING_AGAIN).await;
        }
    }

    /// Gives a request its allowance and its deadline. One that is given up is cancelled at the server.
    async fn request<T>(&self, request: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        self.allowance.renew();
        let answer = timeout(limits::ACTION_TIME, unless_flooded(&self.allowance, request)).await;
        answer.unwrap_or_else(|_| {
            let time = Span(limits::ACTION_TIME);
            Err(Failure::OutcomeUnknown(format!("the MCP server did not answer within {time}")))
        })
    }
}

/// A flood ends the connection, so it is the cause of whatever else goes wrong then.
async fn unless_flooded<T>(
    allowance: &Allowance,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::select! {
        biased;
        why = allowance.exceeded() => Err(Failure::OutcomeUnknown(why)),
        result = work => result,
    }
}

/// Counts a process's output before it is parsed, since lines that are not messages can be a flood too.
fn metered(stdout: ChildStdout, allowance: Allowance) -> impl AsyncRead + Send + Unpin {
    let admits =
        move |chunk: &Bytes| allowance.admits(chunk.len(), chunk.split(|byte| *byte == b'\n').count() - 1);
    StreamReader::new(
        ReaderStream::new(stdout).take_while(move |chunk| ready(chunk.as_ref().is_ok_and(&admits))),
    )
}

fn error_text(output: &Value) -> String {
    let blocks = output["content"].as_array().into_iter().flatten();
    let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
    if texts.is_empty() { output.to_string() } else { texts.join("\n") }
}

/// Cuts an output that is too long to keep. The tool has run, so its action must not fail for that.
fn within_limit(output: Document) -> Document {
    if output.text().len() <= limits::ACTION_OUTPUT_BYTES {
        return output;
    }
    // Abridging is not exact, so it aims well below the limit.
    let mut abridged = output.root().abridged(limits::ACTION_OUTPUT_BYTES / 2);
    abridged["abridged"] = true.into();
    Document::of(&abridged)
}

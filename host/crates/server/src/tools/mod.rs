//! The agent's tools, the same over MCP and in the model runtime.
//!
//! A tool is a route of the API under a name that a model can use. Its schema comes from the OpenAPI
//! document, and a call is a request in the caller's name, so no rule of access is written here.

mod actions;
mod definitions;
mod needs;
mod output;
mod prefix;
mod request;
mod schema;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::http::Method;
use serde_json::{Value, json};
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::{ActionId, InteractionId, WaitId};
use wakeline_base::json::Object;
use wakeline_base::text;
use wakeline_base::time::Span;
use wakeline_core::access::{Caller, Credential, Directory};

use self::actions::ActionTool;
use self::definitions::{DEFINITIONS, Definition, OutputKind};
use self::needs::Need;
pub(crate) use self::needs::Offer;
pub(crate) use self::output::{ToolOutput, WaitSummary};
pub use self::prefix::Prefix;
pub(crate) use self::request::Deduplication;
use self::request::{RequestBody, ToolRequest};
pub(crate) use self::schema::plain as plain_schema;
use crate::http::{
    LocalClient, {self},
};
use crate::reader::Reader;

pub(crate) const UNKNOWN_TOOL: &str = "unknown_tool";

/// The caller in whose name tools are called.
#[derive(Clone)]
pub(crate) struct ToolCaller {
    pub token: Secret,
    pub(crate) credential: Credential,
}

#[derive(Clone)]
pub(crate) struct Tool {
    /// The name includes the prefix.
    pub name: String,
    pub description: Arc<str>,
    pub(crate) schema: Arc<Object>,
    pub(crate) effect: Effect,
    /// It acts at a provider, and not within this server.
    pub(crate) is_action: bool,
}

/// What a tool's call may do to what it is used on. MCP clients go by this in asking a person first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    /// It makes a change that loses no data.
    Changes,
    /// It overwrites or deletes, or is otherwise hard to undo.
    Destroys,
}

pub(crate) struct Tools {
    api: LocalClient,
    reader: Arc<Reader>,
    prefix: Prefix,
    routes: Vec<RouteTool>,
}

struct RouteTool {
    definition: &'static Definition,
    for_keys: Tool,
    /// This form lacks `session_id`, since a run has only its own session.
    for_runs: Tool,
}

impl RouteTool {
    fn for_caller(&self, caller: &Caller) -> &Tool {
        if caller.run().is_some() { &self.for_runs } else { &self.for_keys }
    }
}

/// The names, without the prefix, that a caller may choose a model's tools from. An action need not be granted yet.
pub(crate) struct KnownNames(BTreeSet<String>);

impl KnownNames {
    pub(crate) fn to(caller: &Caller, directory: &Directory) -> Self {
        let builtin = DEFINITIONS.iter().map(|definition| definition.name.to_owned());
        Self(builtin.chain(actions::known_names(caller, directory)).collect())
    }

    /// Finds the name that was typed. An exact one wins over one in another letter case.
    pub(crate) fn find(&self, typed: &str) -> Result<String> {
        let name = text::label(typed)?;
        let found = self.0.get(&name).or_else(|| self.0.iter().find(|it| it.eq_ignore_ascii_case(&name)));
        found.cloned().ok_or_else(|| {
            let suggestion = text::suggestion(&name, self.0.iter().map(String::as_str));
            Error::invalid(format!("there is no tool `{name}`{suggestion}"))
        })
    }
}

impl Tools {
    pub(crate) fn new(api: LocalClient, openapi: &Value, reader: Arc<Reader>, prefix: Prefix) -> Self {
        let route_tool = |definition: &'static Definition| {
            let schema = schema::of(definition, openapi);
            let for_keys = Tool {
                name: prefix.name(definition.name),
                description: prefix.apply_to(definition.description).into(),
                schema: schema.clone().into(),
                effect: definition.effect(),
                is_action: false,
            };
            let for_runs = Tool { schema: schema::without(schema, "session_id").into(), ..for_keys.clone() };
            RouteTool { definition, for_keys, for_runs }
        };
        Self { routes: DEFINITIONS.iter().map(route_tool).collect(), api, reader, prefix }
    }

    pub(crate) fn prefix(&self) -> &Prefix {
        &self.prefix
    }

    /// Lists the tools that the caller may use and has something to use on, always in the same order.
    pub(crate) async fn offered_to(&self, user: &ToolCaller, offer: Offer) -> Result<Vec<Tool>> {
        let prefix = self.prefix.clone();
        let read = self.reader.read_as(user.credential, move |at, caller| {
            Ok((caller.clone(), actions::open_to(at, caller, &prefix)?, needs::met(at, caller, offer)?))
        });
        let (caller, actions, met) = read.await?;
        Ok(self.open_to(&caller, &actions, |need| met.contains(&need)).cloned().collect())
    }

    /// Says whether the tool's output is a wait, which may still be pending.
    pub(crate) fn is_wait(&self, name: &str) -> bool {
        self.route(name).is_some_and(|tool| tool.definition.output == OutputKind::Wait)
    }

    /// Calls a tool, without blocking on a wait. A mistake that the caller can correct is an output, but an
    /// unknown tool is an error.
    pub(crate) async fn call(
        &self,
        user: &ToolCaller,
        name: &str,
        arguments: Object,
        deduplication: Deduplication,
    ) -> Result<ToolOutput> {
        let (caller, actions) = self.caller_and_actions(user).await?;
        let request = if let Some(tool) = self.route(name) {
            ToolRequest::of(tool.definition, &tool.for_caller(&caller).schema, &caller, arguments)
        } else if let Some(action) = actions.iter().find(|action| action.tool.name == name) {
            action.request(arguments)
        } else {
            let meant =
                if name.starts_with(&self.prefix.name("")) { name.into() } else { self.prefix.name(name) };
            let open = self.open_to(&caller, &actions, |_| true);
            let suggestion = text::suggestion(&meant, open.map(|tool| &*tool.name));
            let message = format!("there is no tool `{}` that you may use{suggestion}", text::excerpt(name));
            return Err(Error::new(Kind::NotFound, UNKNOWN_TOOL, message));
        };
        match request {
            Ok(request) => self.send(user, request, Some(deduplication)).await,
            Err(refusal) => Ok(refusal.into()),
        }
    }

    /// Returns the wait as soon as it has ended, or as it stands after `block`.
    pub(crate) async fn wait(&self, user: &ToolCaller, id: WaitId, block: Duration) -> Result<ToolOutput> {
        let query = Object::from_iter([("block".into(), Span(block).to_string().into())]);
        let request = ToolRequest {
            query,
            ..ToolRequest::new(Method::GET, format!("/v1/waits/{id}"), OutputKind::Wait)
        };
        self.send(user, request, None).await
    }

    /// Makes a wait for the ending of a held action's question.
    pub(crate) async fn wait_for_approval(
        &self,
        user: &ToolCaller,
        question: InteractionId,
    ) -> Result<ToolOutput> {
        let filter = json!({ "event_type": "interaction.resolved", "source_id": question });
        let request = ToolRequest {
            body: Some(RequestBody::Json(filter)),
            ..ToolRequest::new(Method::POST, "/v1/waits".into(), OutputKind::Wait)
        };
        self.send(user, request, None).await
    }

    /// Returns an action's record as it stands. It is an error if the action has ended without success.
    pub(crate) async fn action(&self, user: &ToolCaller, id: ActionId) -> Result<ToolOutput> {
        let request = ToolRequest::new(Method::GET, format!("/v1/actions/{id}"), OutputKind::Action);
        let output = self.send(user, request, None).await?;
        Ok(ToolOutput {
            is_error: output.held.is_none() && output.content["status"] != "succeeded",
            ..output
        })
    }

    async fn send(
        &self,
        user: &ToolCaller,
        request: ToolRequest,
        deduplication: Option<Deduplication>,
    ) -> Result<ToolOutput> {
        let (kind, prefix) = (request.output, self.prefix.clone());
        let decode = move |status, body| ToolOutput::of(status, body, kind, &prefix);
        match request.into_request(user, deduplication) {
            Ok(request) => self.api.send(request, decode).await,
            Err(refusal) => Ok(refusal.into()),
        }
    }

    fn route(&self, name: &str) -> Option<&RouteTool> {
        self.routes.iter().find(|tool| tool.for_keys.name == name)
    }

    async fn caller_and_actions(&self, user: &ToolCaller) -> Result<(Caller, Vec<ActionTool>)> {
        let prefix = self.prefix.clone();
        self.reader
            .read_as(user.credential, move |at, caller| {
                Ok((caller.clone(), actions::open_to(at, caller, &prefix)?))
            })
            .await
    }

    fn open_to<'a>(
        &'a self,
        caller: &'a Caller,
        actions: &'a [ActionTool],
        is_met: impl Fn(Need) -> bool,
    ) -> impl Iterator<Item = &'a Tool> {
        let is_open = move |RouteTool { definition, .. }: &&RouteTool| {
            http::is_open_to(caller, definition.method.as_str(), definition.route)
                && definition.need.is_none_or(&is_met)
        };
        let routes = self.routes.iter().filter(is_open).map(|tool| tool.for_caller(caller));
        routes.chain(actions.iter().map(|action| &action.tool))
    }
}

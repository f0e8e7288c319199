//! The agent's tools, the same over MCP and in the model runtime.
//!
//! A tool is a route of the API under a name that a model can use. Its schema comes from the OpenAPI
//! document, and a call is a request in the caller's name, so no rule of access is written here.

mod actions;
mod definitions;
mod outcome;
mod prefix;
mod request;
mod schema;

use std::sync::Arc;
use std::time::Duration;

use axum::http::Method;
use serde_json::Value;
use wakeline_base::crypto::Secret;
use wakeline_base::error::{Error, Kind, Result};
use wakeline_base::ids::WaitId;
use wakeline_base::json::Object;
use wakeline_base::text;
use wakeline_base::time::Span;
use wakeline_core::access::{Caller, Credential};
use wakeline_core::engine::Engine;

use self::actions::ActionTool;
use self::definitions::{DEFINITIONS, Definition, Gives};
pub(crate) use self::outcome::{Outcome, Waited};
pub use self::prefix::Prefix;
use self::request::Draft;
pub(crate) use self::request::Repeat;
pub(crate) use self::schema::plain as plain_schema;
use crate::http::{
    Inside, {self},
};

pub(crate) const UNKNOWN_TOOL: &str = "unknown_tool";

/// In whose name tools are called.
#[derive(Clone)]
pub(crate) struct User {
    pub token: Secret,
    pub(crate) credential: Credential,
}

#[derive(Clone)]
pub(crate) struct Tool {
    /// With the prefix.
    pub name: String,
    pub description: Arc<str>,
    pub(crate) schema: Arc<Object>,
    pub(crate) is_read_only: bool,
}

pub(crate) struct Tools {
    api: Inside,
    engine: Engine,
    prefix: Prefix,
    routes: Vec<RouteTool>,
}

struct RouteTool {
    definition: &'static Definition,
    for_keys: Tool,
    /// Without `session_id`, since a run has only its own.
    for_runs: Tool,
}

impl RouteTool {
    fn for_caller(&self, caller: &Caller) -> &Tool {
        if caller.run().is_some() { &self.for_runs } else { &self.for_keys }
    }
}

/// A tool's name as an agent's settings keep it. Whether an action exists depends on what is loaded later.
pub(crate) fn check_name(typed: &str) -> Result<String> {
    let (name, known) = (text::label(typed)?.to_lowercase(), || DEFINITIONS.iter().map(|it| it.name));
    if name.contains(actions::SEPARATOR) || known().any(|known| known == name) {
        return Ok(name);
    }
    Err(Error::invalid(format!("there is no tool `{name}`{}", text::suggestion(&name, known()))))
}

impl Tools {
    pub(crate) fn new(api: Inside, openapi: &Value, engine: Engine, prefix: Prefix) -> Self {
        let route_tool = |definition: &'static Definition| {
            let schema = schema::of(definition, openapi);
            let for_keys = Tool {
                name: prefix.name(definition.name),
                description: prefix.within(definition.description).into(),
                schema: schema.clone().into(),
                is_read_only: definition.method == Method::GET,
            };
            let for_runs = Tool { schema: schema::without(schema, "session_id").into(), ..for_keys.clone() };
            RouteTool { definition, for_keys, for_runs }
        };
        Self { routes: DEFINITIONS.iter().map(route_tool).collect(), api, engine, prefix }
    }

    pub(crate) fn prefix(&self) -> &Prefix {
        &self.prefix
    }

    /// Those that the user may call right now.
    pub(crate) async fn offered_to(&self, user: &User) -> Result<Vec<Tool>> {
        let (caller, actions) = self.standing(user).await?;
        Ok(self.offer(&caller, &actions).cloned().collect())
    }

    /// Whether its result is a wait, which may have yet to end.
    pub(crate) fn is_wait(&self, name: &str) -> bool {
        self.route(name).is_some_and(|tool| tool.definition.gives == Gives::Wait)
    }

    /// Never blocks on a wait. What the caller can put right is an outcome, unless there is no such tool.
    pub(crate) async fn call(
        &self,
        user: &User,
        name: &str,
        arguments: Object,
        repeat: Repeat,
    ) -> Result<Outcome> {
        let (caller, actions) = self.standing(user).await?;
        let draft = if let Some(tool) = self.route(name) {
            Draft::of(tool.definition, &tool.for_caller(&caller).schema, &caller, arguments)
        } else if let Some(action) = actions.iter().find(|action| action.tool.name == name) {
            action.draft(arguments)
        } else {
            let meant =
                if name.starts_with(&self.prefix.name("")) { name.into() } else { self.prefix.name(name) };
            let suggestion = text::suggestion(&meant, self.offer(&caller, &actions).map(|tool| &*tool.name));
            let message = format!("there is no tool `{}` that you may use{suggestion}", text::excerpt(name));
            return Err(Error::new(Kind::NotFound, UNKNOWN_TOOL, message));
        };
        match draft {
            Ok(draft) => self.send(user, draft, Some(repeat)).await,
            Err(refusal) => Ok(refusal.into()),
        }
    }

    /// The wait as soon as it has ended, or as it stands after `block`.
    pub(crate) async fn wait(&self, user: &User, id: WaitId, block: Duration) -> Result<Outcome> {
        let query = Object::from_iter([("block".into(), Span(block).to_string().into())]);
        let draft = Draft { query, ..Draft::new(Method::GET, format!("/v1/waits/{id}"), Gives::Wait) };
        self.send(user, draft, None).await
    }

    async fn send(&self, user: &User, draft: Draft, repeat: Option<Repeat>) -> Result<Outcome> {
        let gives = draft.gives;
        match draft.into_request(user, repeat) {
            Ok(request) => Outcome::of(self.api.send(request).await, gives, &self.prefix).await,
            Err(refusal) => Ok(refusal.into()),
        }
    }

    fn route(&self, name: &str) -> Option<&RouteTool> {
        self.routes.iter().find(|tool| tool.for_keys.name == name)
    }

    async fn standing(&self, user: &User) -> Result<(Caller, Vec<ActionTool>)> {
        let prefix = self.prefix.clone();
        self.engine
            .read_as(user.credential, move |at, caller| {
                Ok((caller.clone(), actions::open_to(at, caller, &prefix)?))
            })
            .await
    }

    fn offer<'a>(&'a self, caller: &'a Caller, actions: &'a [ActionTool]) -> impl Iterator<Item = &'a Tool> {
        let is_open = |tool: &&RouteTool| {
            http::is_open_to(caller, tool.definition.method.as_str(), tool.definition.route)
        };
        let routes = self.routes.iter().filter(is_open).map(|tool| tool.for_caller(caller));
        routes.chain(actions.iter().map(|action| &action.tool))
    }
}

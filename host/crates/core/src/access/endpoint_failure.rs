//! What an agent shows while its model's endpoint fails its runs.
//!
//! Nobody can look up a private chat's runs, so this may be all that the agent's owner has. For the same
//! reason it names no run or chat, and quotes nothing from the endpoint, whose errors may repeat the prompt.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::error::Result;
use wakeline_base::ids::AgentId;
use wakeline_base::time::Time;

use super::DirectoryRecord;
use super::agents::Agent;
use crate::engine::{Command, Context};

/// Why the endpoint failed the latest run that asked it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct EndpointFailure {
    /// The kind of failure.
    pub problem: EndpointProblem,
    /// The HTTP status that the endpoint gave, if it gave one.
    pub status: Option<u16>,
    /// What the problem is and what to do about it. It holds none of the endpoint's own words.
    pub message: String,
    /// When the problem was first seen.
    pub since: Time,
}

/// A way in which a model's endpoint can fail a run.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndpointProblem {
    /// The key is missing, wrong or expired, or may not use the model.
    KeyRefused,
    /// The account at the provider has no credit or quota left.
    OutOfCredit,
    /// The endpoint has no such model or address.
    NotFound,
    /// The endpoint does not serve the model through the agent's `api`.
    WrongApi,
    /// The endpoint refused the request for another reason.
    RequestRefused,
    /// The endpoint's rate limit outlasted every retry.
    RateLimited,
    /// The endpoint was down or overloaded at every retry.
    Unavailable,
}

impl EndpointProblem {
    /// Describes the problem, and says what to do about it.
    pub fn message(self) -> &'static str {
        match self {
            Self::KeyRefused => "the model's endpoint refuses the agent's key; give it a new `api_key`",
            Self::OutOfCredit => "the account at the model's endpoint has no credit or quota left",
            Self::NotFound => "the model's endpoint has no such model; check `model`, `base_url` and `api`",
            Self::WrongApi => {
                "the endpoint does not serve this model through the agent's `api`; OpenAI's current models need \
                 `openai_responses`"
            }
            Self::RequestRefused => {
                "the model's endpoint refuses the request; trigger a run by hand to read its reason"
            }
            Self::RateLimited => "the rate limit of the model's endpoint outlasted every retry",
            Self::Unavailable => "the model's endpoint is down, overloaded or out of reach",
        }
    }
}

/// Records how a request to an agent's model ended. Its output says whether that changed what the agent
/// shows.
#[derive(Clone)]
pub struct ReportEndpoint {
    /// The agent whose model was asked.
    pub agent: AgentId,
    /// The settings digest of the model that the request was made with.
    pub settings: u128,
    /// The problem, with its HTTP status, or `None` if the endpoint answered.
    pub failure: Option<(EndpointProblem, Option<u16>)>,
}

impl Command for ReportEndpoint {
    type Output = bool;

    fn apply(self, cx: &mut Context) -> Result<bool> {
        let Some(agent) = cx.directory.agents.get(&self.agent).cloned() else { return Ok(false) };
        // A request that was under way while the key was replaced says nothing about the new key.
        let Some(model) = agent.model.as_ref().filter(|model| model.settings_digest() == self.settings)
        else {
            return Ok(false);
        };
        if model.endpoint_failure.as_ref().map(|it| it.problem) == self.failure.map(|(problem, _)| problem) {
            return Ok(false);
        }
        let endpoint_failure = self.failure.map(|(problem, status)| EndpointFailure {
            problem,
            status,
            message: problem.message().into(),
            since: cx.now,
        });
        let mut model = model.clone();
        model.endpoint_failure = endpoint_failure;
        Agent { model: Some(model), ..Agent::clone(&agent) }.save(cx);
        Ok(true)
    }
}

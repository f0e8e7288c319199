//! An agent's runtime: either its own workers run it, or the server does with a model.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_base::crypto::{MasterKey, Sealed, Secret};
use wakeline_base::error::{At, Error, Result};
use wakeline_base::json::given;
use wakeline_base::{address, limits, text};

use super::Caller;

const PURPOSE: &str = "model key";

/// The model with which the server runs an agent, and the limits on its use.
#[derive(Clone, Serialize, Deserialize)]
pub struct Model {
    /// The protocol that the model's endpoint speaks.
    pub api: ModelApi,
    /// The endpoint's address, with no trailing `/`.
    pub base_url: String,
    /// The model's name at that endpoint.
    pub name: String,
    key: Option<Sealed>,
    /// The most calls that one run may make to the model.
    pub max_steps: u32,
    /// The most tokens in one answer, if a limit is set.
    pub max_tokens: Option<u32>,
    /// The number of tokens that the model can read at once.
    pub context_tokens: u32,
    /// The only tools to offer. `None` offers all that the run may use.
    pub tools: Option<Vec<String>>,
}

/// The protocol that a model's endpoint speaks.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "lowercase")]
pub enum ModelApi {
    /// OpenAI's Chat Completions API, or one that is compatible with it.
    OpenAi,
    /// Anthropic's Messages API.
    Anthropic,
}

wakeline_base::text::any_case!(ModelApi);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
#[schema(as = RuntimeKind)]
enum Kind {
    Worker,
    Model,
}

wakeline_base::text::any_case!(Kind);

/// In a change to an agent that has a model, what is left out stays as it was.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RuntimeSpec {
    /// The other fields are for `model`.
    kind: Kind,
    api: Option<ModelApi>,
    /// Up to and including `/v1`. Only an administrator may set it.
    base_url: Option<String>,
    model: Option<String>,
    /// Null takes it away, and so does a new `base_url` that comes without one.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Secret>)]
    api_key: Option<Option<Secret>>,
    /// How often one run may call the model. The default is 50.
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_steps: Option<NonZeroU32>,
    /// For one answer. Without it, Anthropic's API is told 4096, and any other decides for itself.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_tokens: Option<Option<NonZeroU32>>,
    /// How much the model can read at once. The default is 100,000.
    #[schema(value_type = Option<u32>, minimum = 1)]
    context_tokens: Option<NonZeroU32>,
    /// The only tools to offer, by their names without a prefix. Null is all that a run may use.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    tools: Option<Option<Vec<String>>>,
    #[serde(skip)]
    sealed_key: Option<Sealed>,
}

impl Model {
    /// Decrypts the model's API key, if it has one.
    pub fn key(&self, master_key: &MasterKey) -> Result<Option<Secret>> {
        self.key.as_ref().map(|key| master_key.open(PURPOSE, key)).transpose()
    }
}

impl RuntimeSpec {
    /// Prepares the spec for the engine: seals the key, and has `tool` check each tool's name.
    pub fn prepare(&mut self, master_key: &MasterKey, tool: impl Fn(&str) -> Result<String>) -> Result<()> {
        if let Some(Some(key)) = &self.api_key {
            let is_sendable = (1..=limits::SECRET_BYTES).contains(&key.expose().len())
                && key.expose().bytes().all(|byte| byte.is_ascii_graphic());
            if !is_sendable {
                return Err(Error::invalid("it must be one word of ASCII; null takes it away").at("api_key"));
            }
            self.sealed_key = Some(master_key.seal(PURPOSE, key));
        }
        let mut tools = self.tools.iter_mut().flatten().flatten();
        tools.try_for_each(|name| tool(name).map(|checked| *name = checked)).at("tools")
    }

    pub(crate) fn applied_to(self, old: Option<Model>, caller: &Caller) -> Result<Option<Model>> {
        if self.kind == Kind::Worker {
            return self.refuse_model_fields().map(|()| None);
        }
        let old = old.as_ref();
        let base_url = self.base_url.as_deref().map(base_url).transpose().at("base_url")?;
        let base_url = needed(base_url.or(old.map(|old| old.base_url.clone())), "base_url")?;
        let unmoved = old.filter(|old| old.base_url == base_url);
        if unmoved.is_none() {
            caller.require_admin("say where a model is").at("base_url")?;
        }
        let name = self.model.as_deref().map(text::label).transpose().at("model")?;
        let max_steps = at_most(self.max_steps, limits::MODEL_STEPS).at("max_steps")?;
        let max_tokens = at_most(self.max_tokens.flatten(), limits::MODEL_TOKENS).at("max_tokens")?;
        let context_tokens = at_most(self.context_tokens, limits::MODEL_TOKENS).at("context_tokens")?;
        Ok(Some(Model {
            api: needed(self.api.or(old.map(|old| old.api)), "api")?,
            name: needed(name.or(old.map(|old| old.name.clone())), "model")?,
            // A key is never sent to an address that it was not given for.
            key: if self.api_key.is_some() {
                self.sealed_key
            } else {
                unmoved.and_then(|old| old.key.clone())
            },
            base_url,
            max_steps: max_steps.or(old.map(|old| old.max_steps)).unwrap_or(limits::DEFAULT_MODEL_STEPS),
            max_tokens: if self.max_tokens.is_some() {
                max_tokens
            } else {
                old.and_then(|old| old.max_tokens)
            },
            context_tokens: context_tokens
                .or(old.map(|old| old.context_tokens))
                .unwrap_or(limits::DEFAULT_CONTEXT_TOKENS),
            tools: self.tools.unwrap_or_else(|| old.and_then(|old| old.tools.clone())),
        }))
    }

    fn refuse_model_fields(&self) -> Result<()> {
        let fields = [
            ("api", self.api.is_some()),
            ("base_url", self.base_url.is_some()),
            ("model", self.model.is_some()),
            ("api_key", self.sealed_key.is_some()),
            ("max_steps", self.max_steps.is_some()),
            ("max_tokens", self.max_tokens.flatten().is_some()),
            ("context_tokens", self.context_tokens.is_some()),
            ("tools", matches!(self.tools, Some(Some(_)))),
        ];
        match fields.into_iter().find(|&(_, is_given)| is_given) {
            Some((field, _)) => Err(Error::invalid("it goes only with the kind `model`").at(field)),
            None => Ok(()),
        }
    }
}

fn needed<T>(value: Option<T>, field: &str) -> Result<T> {
    value.ok_or_else(|| Error::invalid("a model needs `api`, `base_url` and `model`").at(field))
}

fn at_most(number: Option<NonZeroU32>, most: u32) -> Result<Option<u32>> {
    match number.map(u32::from) {
        Some(number) if number > most => Err(Error::invalid(format!("the most is {most}"))),
        number => Ok(number),
    }
}

fn base_url(typed: &str) -> Result<String> {
    let url = address::parse(text::at_most(typed, limits::SETTING_BYTES)?)?;
    if url.query().is_some() || url.fragment().is_some() {
        return Err(Error::invalid("it must end with its path, as in `/v1`; a key goes in `api_key`"));
    }
    let base = url.as_str().trim_end_matches('/');
    let without_route = ["/chat/completions", "/messages"].iter().find_map(|route| base.strip_suffix(route));
    Ok(without_route.unwrap_or(base).to_owned())
}

/// What runs an agent.
#[derive(Serialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Runtime {
    /// Your own workers claim the agent's runs.
    Worker,
    /// The server runs the agent with a model.
    Model {
        /// The protocol that the endpoint speaks.
        api: ModelApi,
        /// The endpoint's address.
        base_url: String,
        /// The model's name at that endpoint.
        model: String,
        /// Whether a key is stored. The key itself is never returned.
        has_api_key: bool,
        /// How often one run may call the model.
        max_steps: u32,
        /// The most tokens in one answer, if a limit is set.
        max_tokens: Option<u32>,
        /// How many tokens the model can read at once.
        context_tokens: u32,
        /// The only tools that are offered. Null means all that a run may use.
        tools: Option<Vec<String>>,
    },
}

impl Runtime {
    /// Describes an agent's runtime without revealing its API key.
    pub fn of(model: Option<Model>) -> Self {
        let Some(Model { api, base_url, name, key, max_steps, max_tokens, context_tokens, tools }) = model
        else {
            return Self::Worker;
        };
        let has_api_key = key.is_some();
        Self::Model { api, base_url, model: name, has_api_key, max_steps, max_tokens, context_tokens, tools }
    }
}

//! The flags that say what runs an agent.

use std::path::PathBuf;

use clap::Args;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::input;

#[derive(Args)]
#[command(next_help_heading = "Runtime")]
pub(crate) struct Runtime {
    /// Who does its runs: your workers, or the server. Any flag below implies `model` [default: worker]
    #[arg(long, value_name = "KIND", value_parser = ["worker", "model"], ignore_case = true)]
    runtime: Option<String>,
    /// The model's name, as its endpoint knows it
    #[arg(long)]
    model: Option<String>,
    /// Ollama, llama.cpp and vLLM speak `openai`
    #[arg(long, value_parser = ["openai", "anthropic"], ignore_case = true)]
    api: Option<String>,
    /// Up to and including /v1. Only an administrator may set it
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// A file that holds the endpoint's key, or - for standard input; an empty one takes the key away
    #[arg(long, value_name = "FILE")]
    api_key_file: Option<PathBuf>,
    /// How often one run may call the model [default: 50]
    #[arg(long, value_name = "COUNT")]
    max_steps: Option<u32>,
    /// For one answer
    #[arg(long, value_name = "COUNT")]
    max_tokens: Option<u32>,
    /// How much the model can read at once [default: 100000]
    #[arg(long, value_name = "COUNT")]
    context_tokens: Option<u32>,
    /// The only tools to offer, with commas between; '' for none, or `all` [default: all]
    #[arg(long, value_name = "NAMES")]
    tools: Option<String>,
}

impl Runtime {
    /// Null if no flag is given.
    fn to_json(&self) -> anyhow::Result<Value> {
        let key = self.api_key_file.as_deref().map(|path| match path.to_str() {
            Some("-") => input::words("-"),
            _ => input::file(path),
        });
        let tools = self.tools.as_deref().map(|typed| {
            let names = typed.split(',').map(str::trim).filter(|name| !name.is_empty());
            if typed.trim().eq_ignore_ascii_case("all") { Value::Null } else { names.collect() }
        });
        let fields = [
            ("model", self.model.clone().map(Value::from)),
            ("api", self.api.clone().map(Value::from)),
            ("base_url", self.base_url.clone().map(Value::from)),
            ("api_key", key.transpose()?.map(|key| json!(Some(key).filter(|key| !key.trim().is_empty())))),
            ("max_steps", self.max_steps.map(Value::from)),
            ("max_tokens", self.max_tokens.map(Value::from)),
            ("context_tokens", self.context_tokens.map(Value::from)),
            ("tools", tools),
        ];
        let given: Vec<_> = fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let kind = self.runtime.as_deref().or(given.first().map(|_| "model"));
        Ok(kind.map_or(Value::Null, |kind| given.into_iter().chain([("kind", kind.into())]).collect()))
    }
}

impl Serialize for Runtime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().map_err(|error| serde::ser::Error::custom(format!("{error:#}")))?.serialize(serializer)
    }
}

//! The flags that narrow an event's name, in a wait and in a routine.

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;
use serde_json::Value;

use crate::input::{
    Pair, {self},
};

#[derive(Args, Serialize)]
pub(crate) struct Clauses {
    /// A CEL expression over `event`, `meta` and `params` that must be true
    #[arg(long, value_name = "CEL")]
    condition: Option<String>,

    /// A value that a dotted path must equal; repeatable
    #[arg(long = "match", value_name = "PATH=VALUE", value_parser = input::pair)]
    #[serde(rename = "match", serialize_with = "input::as_object")]
    equalities: Vec<Pair>,

    /// One of the condition's `params`; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = input::pair)]
    #[serde(skip)]
    param: Vec<Pair>,

    /// The condition's `params`, as an object
    #[arg(long, value_name = "JSON", value_parser = input::json)]
    params: Option<Value>,

    /// Only this source's events, such as a repository's
    #[arg(long, visible_alias = "source", value_name = "SOURCE")]
    source_id: Option<String>,
}

impl Clauses {
    pub(crate) fn merge_params(&mut self) -> Result<()> {
        if !self.param.is_empty() {
            let params = self.params.get_or_insert_with(|| input::Object::new().into());
            let params = params.as_object_mut().context("--params must be a JSON object")?;
            params.extend(input::object(self.param.drain(..))?);
        }
        Ok(())
    }
}

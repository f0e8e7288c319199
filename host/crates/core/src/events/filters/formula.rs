//! Expressions that compute a value from an event, such as a routine's concurrency key.

use serde::{Deserialize, Serialize};
use wakeline_base::error::Result;
use wakeline_base::json::Document;

use super::{Budget, Expression, Fault, Filter};
use crate::events::OpenEvent;

/// An expression that gives a value for an event.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Formula(String);

impl Formula {
    pub(crate) fn new(source: String) -> Result<Self> {
        Expression::compile(&source).map(|_| Self(source))
    }

    pub(crate) fn source(&self) -> &str {
        &self.0
    }

    /// Computes the value for an event that `filter` matched. The expression can use the filter's `params`.
    pub(crate) fn evaluate(
        &self,
        filter: &Filter,
        event: &OpenEvent,
        budget: &mut Budget,
    ) -> Result<Document, Fault> {
        Expression::recall(&self.0, budget)?.to_json(&filter.inputs(event), budget)
    }
}

//! Splits a filter into clauses, and reports what one event holds at the paths that each clause reads.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use wakeline_base::json::{Node, Object};
use wakeline_base::text::{excerpt, list};

use super::{Budget, Expression, Filter, Path, slips};
use crate::access::Envelope;

/// Each value that is shown is abridged to this size.
const VALUE_BYTES: usize = 256;

/// One requirement of a filter, and how an event compares with it.
#[derive(Serialize, ToSchema)]
pub struct Clause {
    /// The field that it comes from, such as `event_type`, `match` or `condition`.
    pub(crate) part: &'static str,
    /// What it asks for.
    pub text: String,
    /// Whether the event meets the requirement.
    pub holds: bool,
    /// Why it is neither true nor false.
    pub error: Option<String>,
    /// The value at each path that it reads.
    #[schema(value_type = Object)]
    pub actual: Object,
    /// The paths that it reads and the event lacks.
    pub missing: Vec<String>,
    /// If it looks like a slip.
    pub suggestion: Option<String>,
}

impl Clause {
    /// Starts a clause that has no values or advice yet.
    pub fn new(part: &'static str, text: String, holds: bool) -> Self {
        Self { part, text, holds, error: None, actual: Object::new(), missing: Vec::new(), suggestion: None }
    }

    pub(crate) fn finding(mut self, path: &str, value: impl Into<Value>) -> Self {
        self.actual.insert(path.into(), value.into());
        self
    }

    /// Says why the clause does not hold, in words that can end a sentence.
    pub(crate) fn shortfall(&self) -> String {
        let missing = self.missing.iter().map(|path| format!("there is no `{path}`"));
        let found = self.actual.iter().map(|(path, value)| format!("`{path}` is `{value}`"));
        format!("`{}` does not hold: {}", excerpt(&self.text), excerpt(&list(missing.chain(found))))
    }
}

impl Filter {
    /// Tries every clause on the event, even after one has failed.
    pub(crate) fn clauses(&self, event: &Envelope, budget: &mut Budget) -> Vec<Clause> {
        let (name, facts) = (&self.selector.name, &event.facts);
        let named = Clause::new("event_type", name.to_string(), name.takes(facts.name.as_str()));
        let mut clauses = vec![named.finding("meta.event_type", facts.name.as_str())];

        let integration = self.selector.integration.map(|id| ("integration_id", id.to_string()));
        for (part, wanted) in
            integration.into_iter().chain(self.source_id.clone().map(|id| ("source_id", id)))
        {
            clauses.push(self.equality(part, &Path::meta(part), &wanted.into(), event));
        }
        for (key, wanted) in self.equalities.iter().flat_map(|equalities| equalities.root().children()) {
            let equality = |path| self.equality("match", &path, &wanted.to_value(), event);
            clauses.extend(Path::of_match_key(key).map(equality));
        }
        let conjuncts = self.condition.iter().flat_map(|condition| Expression::conjuncts(condition));
        clauses.extend(conjuncts.map(|source| self.conjunct(source, event, budget)));
        clauses
    }

    fn equality(&self, part: &'static str, path: &Path, wanted: &Value, event: &Envelope) -> Clause {
        let found = path.find(event);
        let holds = found.is_some_and(|found| found.is_same_as(wanted));
        let mut clause = Clause::new(part, excerpt(&format!("{path} == {wanted}")), holds);
        self.note(&mut clause, path, found, event);
        clause
    }

    fn conjunct(&self, source: &str, event: &Envelope, budget: &mut Budget) -> Clause {
        let (expression, inputs) = (Expression::recall(source, budget), self.inputs(event));
        let read = expression.as_ref().ok().cloned();
        let outcome = expression.and_then(|expression| expression.is_true(&inputs, budget));
        let mut clause = Clause::new("condition", source.into(), outcome == Ok(true));
        clause.error = outcome.err().map(|fault| fault.to_string());
        for path in read.iter().flat_map(|expression| expression.reads()) {
            self.note(&mut clause, path, inputs.find(path), event);
        }
        clause
    }

    fn note(&self, clause: &mut Clause, path: &Path, found: Option<Node>, event: &Envelope) {
        match found {
            Some(node) => _ = clause.actual.insert(path.to_string(), node.abridged(VALUE_BYTES)),
            None => clause.missing.push(path.to_string()),
        }
        if clause.holds || clause.suggestion.is_some() || path.root_name() == "params" {
            return;
        }
        let wanted = self.selector.choices.iter().filter(|(at, _)| at == path).flat_map(|(_, values)| values);
        clause.suggestion = match found {
            Some(node) => wanted.into_iter().find_map(|wanted| slips::in_value(wanted, node)),
            None => slips::in_path(path, event).map(|meant| format!("Did you mean `{meant}`?")),
        };
    }
}

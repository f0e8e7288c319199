//! Tries one event against one filter, and measures how near it came to matching.

use std::cmp::Reverse;

use serde::Serialize;
use utoipa::ToSchema;
use wakeline_base::ids::{EventId, Id, IntegrationId};
use wakeline_base::time::Time;

use super::History;
use crate::access::Envelope;
use crate::events::filters::{BYTES_PER_STEP, Budget, Clause, Filter, STEPS_PER_RECORD};

/// The result of trying a filter on one event.
#[derive(Serialize, ToSchema)]
pub struct Trial {
    /// The event that was tried.
    pub event_id: EventId,
    /// The event's name.
    pub event_type: String,
    /// What the event is about, such as a repository or a chat.
    pub source_id: String,
    /// The integration that received it. Null for the host's own events.
    pub integration_id: Option<IntegrationId>,
    /// When the event arrived.
    pub received_at: Time,
    /// What the filter alone makes of it, whenever it came and whoever may see it.
    pub outcome: Outcome,
    /// With the outcome `error`, why.
    pub error: Option<String>,
    /// Which of `any_of`, or of a member's rules, it was tried on, counting from 0.
    pub branch: Option<usize>,
    /// Each requirement of the filter, and whether the event meets it.
    pub clauses: Vec<Clause>,
    /// The event is hidden from whoever is waiting.
    #[serde(skip)]
    pub(crate) is_hidden: bool,
}

/// Whether a filter takes an event, rejects it, or fails on it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TrialOutcome)]
pub enum Outcome {
    /// The event matches.
    Taken,
    /// The event does not match.
    Rejected,
    /// The condition failed on the event.
    Error,
}

/// How near an event came to matching, in ascending order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The event's name does not match.
    OtherName,
    /// The name matches, but the event came from another integration.
    OtherIntegration,
    /// Another clause of the filter is false.
    TurnedDown,
    /// The condition failed with an error.
    ConditionFailed,
    /// The filter matches, but whoever is waiting may not see the event.
    Hidden,
    /// The filter matches, and the event is visible.
    Fits,
}

impl Trial {
    pub(crate) fn of_clauses(event: &Envelope, clauses: Vec<Clause>) -> Self {
        Self {
            event_id: event.id,
            event_type: event.facts.name.as_str().into(),
            source_id: event.facts.source_id.clone(),
            integration_id: event.facts.origin.integration(),
            received_at: event.id.created_at(),
            outcome: if clauses.iter().all(|it| it.holds) { Outcome::Taken } else { Outcome::Rejected },
            error: None,
            branch: None,
            clauses,
            is_hidden: false,
        }
    }

    /// Tries a filter on an event. The outcome comes from the engine's own evaluation, and is not pieced
    /// together from the clauses.
    pub fn of(filter: &Filter, event: &Envelope, history: &mut History) -> Self {
        let (mut whole, mut parts) = (Budget::full(), Budget::full());
        let (takes, clauses) = (filter.takes_strictly(event, &mut whole), filter.clauses(event, &mut parts));
        let reading = STEPS_PER_RECORD * clauses.len() as u64 + filter.size() as u64 / BYTES_PER_STEP;
        history.spend(whole.spent() + parts.spent() + reading);
        let (outcome, error) = match takes {
            Ok(true) => (Outcome::Taken, None),
            Ok(false) => (Outcome::Rejected, None),
            Err(fault) => (Outcome::Error, Some(fault.to_string())),
        };
        Self { outcome, error, ..Self::of_clauses(event, clauses) }
    }

    /// Adds a clause, and rejects the event if that clause does not hold.
    pub fn require(&mut self, clause: Clause) {
        if !clause.holds {
            (self.outcome, self.error) = (Outcome::Rejected, None);
        }
        self.clauses.push(clause);
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|clause| !clause.holds)
    }

    /// Returns the first advice that a failed clause offers.
    pub fn suggestion(&self) -> Option<String> {
        self.failures().find_map(|clause| clause.suggestion.clone())
    }

    /// Classifies the trial by the first thing that stopped the event.
    pub fn reach(&self) -> Reach {
        match (self.failures().next().map(|clause| clause.part), self.outcome) {
            (Some("event_type" | "event"), _) => Reach::OtherName,
            (Some("integration_id"), _) => Reach::OtherIntegration,
            (_, Outcome::Rejected) => Reach::TurnedDown,
            (_, Outcome::Error) => Reach::ConditionFailed,
            (_, Outcome::Taken) if self.is_hidden => Reach::Hidden,
            (_, Outcome::Taken) => Reach::Fits,
        }
    }

    /// Returns a sort key that is greater for a nearer match.
    pub(crate) fn nearness(&self) -> impl Ord + use<> {
        let failures = self.failures().count() + usize::from(self.is_hidden);
        (self.reach(), Reverse(failures), self.suggestion().is_some(), self.event_id.cursor())
    }
}

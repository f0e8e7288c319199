//! The engine's own part of a command's context: ids, the budget, and effects outside the store.

use wakeline_base::ids::{DeliveryId, Id, IdSource};
use wakeline_base::time::Time;
use wakeline_store::Transaction;

use super::budget::CommandBudget;
use super::{Context, Topic};

pub(crate) struct Scope<'a> {
    pub(super) ids: &'a mut IdSource,
    pub(super) effects: Vec<Effect>,
    /// The steps that the command has spent on anything but the store.
    pub(super) steps_computed: u64,
    budget: CommandBudget,
    /// What the transaction had cost before this command.
    earlier_steps: u64,
}

/// Something that a command does outside the store, once it has succeeded.
pub(crate) enum Effect {
    TimerSet(Time),
    Notice(u128),
}

impl Effect {
    /// Wakes whoever listens for this id.
    pub(crate) fn notice(id: impl Id) -> Self {
        Self::Notice(id.bits())
    }

    pub(crate) fn notice_on(topic: Topic) -> Self {
        Self::Notice(topic as u128)
    }
}

impl<'a> Scope<'a> {
    pub(super) fn new(ids: &'a mut IdSource, budget: CommandBudget, rows: &Transaction) -> Self {
        Self {
            ids,
            effects: Vec::new(),
            steps_computed: 0,
            budget,
            earlier_steps: budget.cost_of(rows.work()),
        }
    }
}

impl Context<'_> {
    pub(crate) fn new_id<I: Id>(&mut self) -> I {
        self.scope.ids.next(self.now)
    }

    /// Makes the id of a delivery that has a record of its own.
    pub(crate) fn new_delivery_id(&mut self) -> DeliveryId {
        DeliveryId::after(self.head, self.new_id::<DeliveryId>().moment(), self.scope.ids.next_serial())
    }

    pub(crate) fn cause(&mut self, effect: Effect) {
        self.scope.effects.push(effect);
    }

    pub(crate) fn cause_all(&mut self, effects: impl IntoIterator<Item = Effect>) {
        self.scope.effects.extend(effects);
    }

    /// Charges the budget for computation. Reads and writes are charged automatically.
    pub(crate) fn spend(&mut self, steps: u64) {
        self.scope.steps_computed += steps;
    }

    pub(crate) fn steps_left(&self) -> u64 {
        let Scope { budget, earlier_steps, steps_computed, .. } = self.scope;
        budget.steps.saturating_sub(budget.cost_of(self.rows.work()) - earlier_steps + steps_computed)
    }

    pub(crate) fn has_budget(&self) -> bool {
        self.steps_left() > 0
    }
}

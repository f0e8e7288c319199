//! Counts the steps of an evaluation, so that its outcome never depends on timing.

use std::fmt;

use cel::ExecutionError;
use wakeline_base::error::Error;
use wakeline_base::limits;
use wakeline_base::text::excerpt;

/// A step is about a tenth of a microsecond: one node of an expression, or this much text.
pub(crate) const BYTES_PER_STEP: u64 = 64;
/// Splitting dense JSON is slower, and the writer must allow for that.
pub(crate) const BYTES_PER_SPLITTING_STEP: u64 = 8;
/// The engine gives one evaluation this many steps before it leaves it to another thread.
pub(crate) const HURRIED_STEPS: u64 = 2000;
/// Reading a record and checking who may see it takes about this many steps.
pub(crate) const STEPS_PER_RECORD: u64 = 40;

/// The work that an evaluation may still do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Budget {
    steps: u64,
    spent: u64,
    /// The steps spent on compiling patterns, which have a budget of their own.
    compiling: u64,
    hurried: bool,
}

/// The reason why an evaluation gave no answer.
#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    OverBudget,
    Failed(String),
}

impl Budget {
    pub(crate) fn full() -> Self {
        Self { steps: limits::EVALUATION_STEPS, ..Self::default() }
    }

    /// Returns a smaller budget, for a first try whose failure is not final.
    pub(crate) fn hurried(steps: u64) -> Self {
        Self { steps, hurried: true, ..Self::default() }
    }

    pub(crate) fn is_hurried(&self) -> bool {
        self.hurried
    }

    pub(crate) fn spent(&self) -> u64 {
        self.spent.min(self.steps) + if self.hurried { 0 } else { self.compiling }
    }

    /// Charges some steps. Once this has failed, every later call fails too.
    pub(crate) fn spend(&mut self, steps: u64) -> Result<(), Fault> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent > self.steps { Err(Fault::OverBudget) } else { Ok(()) }
    }

    /// Charges for a pattern even if it is already compiled, so that no verdict depends on what a cache
    /// holds. The cache matters only to a hurried budget, whose failure is not final.
    pub(crate) fn spend_on_compiling(&mut self, steps: u64, is_done: bool) -> Result<(), Fault> {
        self.compiling += steps;
        match self.compiling > limits::EVALUATION_STEPS {
            true => self.spend(u64::MAX),
            false => self.spend(if self.hurried && !is_done { steps } else { 0 }),
        }
    }

    pub(crate) fn spend_on_bytes(&mut self, bytes: usize) -> Result<(), Fault> {
        self.spend(1 + bytes as u64 / BYTES_PER_STEP)
    }
}

impl Fault {
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        match self {
            Self::OverBudget => self,
            Self::Failed(why) => Self::Failed(format!("{place}: {why}")),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OverBudget => {
                write!(f, "it takes more than the budget of {} steps", limits::EVALUATION_STEPS)
            }
            Self::Failed(why) => f.write_str(why),
        }
    }
}

impl From<ExecutionError> for Fault {
    fn from(error: ExecutionError) -> Self {
        Self::Failed(match error {
            ExecutionError::NoSuchKey(key) => format!("there is no field `{}`", excerpt(&key)),
            error => excerpt(&error.to_string()),
        })
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failed(error.message)
    }
}

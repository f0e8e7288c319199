//! Queues a command of any type, together with the channel on which its caller waits.

use std::time::Instant;

use tokio::sync::oneshot;
use wakeline_base::error::Result;
use wakeline_store::PrefetchSet;

use super::Command;
use super::batch::Batch;
use crate::wiring::Directory;

pub(crate) trait QueuedCommand: Send {
    fn submitted_at(&self) -> Instant;
    fn sender(&self, directory: &Directory) -> u128;
    fn prefetch(&self, prefetch: &mut PrefetchSet);
    fn apply(&mut self, batch: &mut Batch);
    fn answer(self: Box<Self>, committed: Result<()>);
}

pub(crate) struct Submitted<C: Command> {
    at: Instant,
    command: Option<C>,
    output: Option<Result<C::Output>>,
    reply: oneshot::Sender<Result<C::Output>>,
}

impl<C: Command> Submitted<C> {
    pub(super) fn new(command: C, reply: oneshot::Sender<Result<C::Output>>) -> Self {
        Self { at: Instant::now(), command: Some(command), output: None, reply }
    }
}

impl<C: Command> QueuedCommand for Submitted<C> {
    fn submitted_at(&self) -> Instant {
        self.at
    }

    fn sender(&self, directory: &Directory) -> u128 {
        self.command.as_ref().map_or(0, |command| command.sender(directory))
    }

    fn prefetch(&self, prefetch: &mut PrefetchSet) {
        self.command.iter().for_each(|command| command.prefetch(prefetch));
    }

    fn apply(&mut self, batch: &mut Batch) {
        let command = if batch.may_be_repeated() { self.command.clone() } else { self.command.take() };
        self.output = command.map(|command| batch.attempt(|cx| command.apply(cx)));
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        // A refusal waits for the commit too, since it may rest on a command earlier in the batch.
        let Self { output, reply, .. } = *self;
        _ = reply.send(committed.and_then(|()| output.expect("a committed batch applied every job")));
    }
}

//! Runs the server's background tasks. Each has a name, and a policy for when it fails.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::anyhow;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, LocalBoxFuture, OptionFuture, join_all};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use wakeline_base::error::{Error, Result};

const RESTART_PAUSE: Duration = Duration::from_secs(1);

/// What to do when a task panics, or returns while the server is still running.
#[derive(Clone, Copy)]
pub(crate) enum OnFailure {
    /// The task starts again after a pause. It must keep its progress in the store.
    Restart,
    /// The server stops, and its process exits with a failure.
    StopServer,
}

/// Work that goes on for as long as the server does.
pub(crate) struct Task<'a> {
    name: &'static str,
    on_failure: OnFailure,
    start: Box<dyn Fn(CancellationToken) -> LocalBoxFuture<'a, ()> + 'a>,
}

impl<'a> Task<'a> {
    /// Describes a task that is dropped when the server stops.
    pub(crate) fn new<F: Future<Output = ()> + 'a>(
        name: &'static str,
        on_failure: OnFailure,
        start: impl Fn() -> F + 'a,
    ) -> Self {
        Self::graceful(name, on_failure, move |stop| stop.run_until_cancelled_owned(start()).map(drop))
    }

    /// Describes a task that is told by a token when the server stops, and is then waited for.
    pub(crate) fn graceful<F: Future<Output = ()> + 'a>(
        name: &'static str,
        on_failure: OnFailure,
        start: impl Fn(CancellationToken) -> F + 'a,
    ) -> Self {
        Self { name, on_failure, start: Box::new(move |stop| start(stop).boxed_local()) }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Supervisor {
    stop: CancellationToken,
    fatal_failure: CancellationToken,
    one_off_tasks: TaskTracker,
}

impl Supervisor {
    /// Runs the tasks until [`Self::stop`], and returns the failure that stopped the server, if one did.
    pub(crate) async fn run<'a>(&self, tasks: impl IntoIterator<Item = Task<'a>>) -> anyhow::Result<()> {
        join_all(tasks.into_iter().map(|task| self.supervise(task))).await.into_iter().collect()
    }

    async fn supervise(&self, Task { name, on_failure, start }: Task<'_>) -> anyhow::Result<()> {
        loop {
            let how = match AssertUnwindSafe(start(self.stop.clone())).catch_unwind().await {
                _ if self.stop.is_cancelled() => return Ok(()),
                Ok(()) => "ended",
                Err(_) => "panicked",
            };
            match on_failure {
                OnFailure::Restart => tracing::error!(task = name, "a task {how}, and will be restarted"),
                OnFailure::StopServer => {
                    tracing::error!(task = name, "a task {how}, so the server is stopping");
                    self.fatal_failure.cancel();
                    return Err(anyhow!("the server stopped because its task `{name}` {how}"));
                }
            }
            if self.stop.run_until_cancelled(tokio::time::sleep(RESTART_PAUSE)).await.is_none() {
                return Ok(());
            }
        }
    }

    /// Starts work that must finish even if the returned future is dropped. A panic fails only that work.
    pub(crate) fn spawn<T, F>(
        &self,
        name: &'static str,
        work: F,
    ) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let task = self.one_off_tasks.spawn(work);
        async move { task.await.map_err(|cause| Error::internal(format!("the task `{name}` failed: {cause}")))? }
    }

    /// Like [`Self::spawn`], but does the work within the caller's task for as long as the caller waits.
    pub(crate) async fn finish<T: Send + 'static>(
        &self,
        name: &'static str,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let work = self.one_off_tasks.track_future(AssertUnwindSafe(work).catch_unwind());
        let mut work = SpawnOnDrop(Some(work.boxed()));
        let outcome = OptionFuture::from(work.0.as_mut()).await;
        work.0 = None;
        outcome.and_then(Result::ok).ok_or_else(|| Error::internal(format!("the task `{name}` panicked")))?
    }

    /// Returns once a task has failed whose policy is [`OnFailure::StopServer`].
    pub(crate) async fn fatal_failure(&self) {
        self.fatal_failure.cancelled().await;
    }

    /// Waits for the work that [`Self::spawn`] or [`Self::finish`] started, and then stops the other tasks.
    pub(crate) async fn stop(&self) {
        self.one_off_tasks.close();
        self.one_off_tasks.wait().await;
        self.stop.cancel();
    }
}

/// Hands a future to a task of its own if it is dropped unfinished.
struct SpawnOnDrop<T: Send + 'static>(Option<BoxFuture<'static, T>>);

impl<T: Send> Drop for SpawnOnDrop<T> {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|work| drop(tokio::spawn(work)));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_is_restarted_and_a_graceful_one_is_waited_for() {
        let (supervisor, starts, has_cleaned_up) = (Supervisor::default(), Cell::new(0), Cell::new(false));
        let flaky = Task::new("flaky", OnFailure::Restart, || async {
            assert!(starts.replace(starts.get() + 1) > 0, "on purpose");
            supervisor.stop().await;
        });
        let graceful = Task::graceful("graceful", OnFailure::StopServer, |stop| {
            stop.cancelled_owned().then(|()| tokio::task::yield_now()).map(|()| has_cleaned_up.set(true))
        });

        supervisor.run([flaky, graceful]).await.unwrap();

        assert_eq!((starts.get(), has_cleaned_up.get()), (2, true));
    }

    #[tokio::test]
    async fn work_whose_caller_has_gone_is_finished_before_the_server_stops() {
        let (supervisor, (done, mut is_done)) = (Supervisor::default(), tokio::sync::oneshot::channel());
        let work = tokio::task::yield_now().map(|()| Ok(done.send(())));

        assert!(supervisor.finish("work", work).now_or_never().is_none());
        supervisor.stop().await;

        assert_eq!(is_done.try_recv(), Ok(()));
    }

    #[tokio::test]
    async fn a_fatal_failure_is_announced_and_names_its_task() {
        let supervisor = Supervisor::default();
        let tasks = [
            Task::new("endless", OnFailure::Restart, std::future::pending),
            Task::new("vital", OnFailure::StopServer, || async {}),
        ];

        let stop = supervisor.fatal_failure().then(|()| supervisor.stop());
        let (outcome, ()) = tokio::join!(supervisor.run(tasks), stop);

        assert!(outcome.unwrap_err().to_string().contains("`vital` ended"));
    }
}

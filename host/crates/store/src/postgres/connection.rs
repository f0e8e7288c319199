//! One connection to PostgreSQL. The thread that uses it also drives it, so a round trip wakes no other
//! thread.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::{OptionFuture, join};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::{Client, Error as PostgresError};
use wakeline_base::error::{Error, Result};

use super::connector::{Connector, Incarnation};
use super::describe;
use crate::{unavailable, unreachable};

/// How long a request may take. A node that is cut off learns of it sooner, from its heartbeat.
const ANSWER_TIME: Duration = Duration::from_secs(30);

/// Every statement reads by key, so plans must use the index even if they were made while the table was
/// small. Commits must also be durable, whatever the database's default is.
const SETUP: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// A blocking client, which is not used again after any failure.
pub(super) struct Connection {
    pub(super) client: Client,
    pub(super) incarnation: Incarnation,
    runtime: OwnedRuntime,
    /// The statements that begin a transaction, until they are sent with that transaction's first request.
    pending_begin: Cell<Option<&'static str>>,
    is_broken: Cell<bool>,
}

/// A runtime that, unlike a bare one, can be dropped inside another runtime.
struct OwnedRuntime(Option<Runtime>);

impl Drop for OwnedRuntime {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Connection {
    pub(super) fn open(connector: &Connector) -> Result<Self> {
        let (runtime, incarnation) = (
            Builder::new_current_thread().enable_all().build().map_err(unavailable)?,
            connector.incarnation(),
        );
        let (client, raw) = runtime.block_on(connector.connect(&incarnation))?;
        runtime.spawn(raw);
        let runtime = OwnedRuntime(Some(runtime));
        let connection =
            Self { client, incarnation, runtime, pending_begin: None.into(), is_broken: false.into() };
        connection.execute(SETUP).map(|()| connection)
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.is_broken.get() && !self.incarnation.ended.is_cancelled()
    }

    /// Sends these statements with the next request, which saves a round trip.
    pub(super) fn defer_begin(&self, statements: &'static str) {
        self.pending_begin.set(Some(statements));
    }

    pub(super) fn execute(&self, statements: &str) -> Result<()> {
        self.run(self.client.batch_execute(statements))
    }

    /// Runs a request in one round trip, however many statements it joins. Any failure breaks the connection.
    pub(super) fn run<T>(&self, request: impl Future<Output = Result<T, PostgresError>>) -> Result<T> {
        let runtime = self.runtime.0.as_ref().filter(|_| self.is_usable()).ok_or_else(lost)?;
        let pending_begin =
            OptionFuture::from(self.pending_begin.take().map(|it| self.client.batch_execute(it)));
        let answer = runtime.block_on(self.incarnation.ended.run_until_cancelled(async {
            let (begun, answer) =
                tokio::time::timeout(ANSWER_TIME, join(pending_begin, request)).await.ok()?;
            Some(begun.transpose().and(answer))
        }));
        let answer = answer.flatten().ok_or_else(lost).and_then(|answer| answer.map_err(classify));
        answer.inspect_err(|_| self.is_broken.set(true))
    }
}

fn lost() -> Error {
    unreachable("the connection was lost")
}

/// Tells a failed statement from a lost connection. Only an error of severity `ERROR` is sure to have changed
/// nothing, and only it would recur on a new connection. A lock's time-out would not recur.
fn classify(cause: PostgresError) -> Error {
    let error = cause.as_db_error().filter(|error| *error.code() != SqlState::LOCK_NOT_AVAILABLE);
    match error.and_then(|error| error.parsed_severity()) {
        Some(Severity::Error) => unavailable(describe(&cause)),
        _ => unreachable(describe(&cause)),
    }
}

//! One connection, driven by the thread that uses it, so that a round trip wakes no other.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::{OptionFuture, join};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::{Client, Error as Fault};
use wakeline_base::error::{Error, Result};

use super::describe;
use super::link::{Life, Link};
use crate::{unavailable, unreachable};

/// A node that is cut off learns of it sooner, from its heartbeat.
const ANSWER_TIME: Duration = Duration::from_secs(30);

/// Every statement reads by key, and a plan made while the table was small must not say otherwise.
const SETTINGS: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SET plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Connection {
    pub client: Client,
    pub(crate) life: Life,
    runtime: Driver,
    /// What starts a transaction, until it goes out with that transaction's first request.
    opening: Cell<Option<&'static str>>,
    is_broken: Cell<bool>,
}

/// Unlike a bare runtime, it can be dropped within another.
struct Driver(Option<Runtime>);

impl Drop for Driver {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Connection {
    pub(super) fn open(link: &Link) -> Result<Self> {
        let (runtime, life) =
            (Builder::new_current_thread().enable_all().build().map_err(unavailable)?, link.life());
        let (client, wire) = runtime.block_on(link.connect(&life))?;
        runtime.spawn(wire);
        let runtime = Driver(Some(runtime));
        let connection = Self { client, life, runtime, opening: None.into(), is_broken: false.into() };
        connection.execute(SETTINGS).map(|()| connection)
    }

    pub(crate) fn is_usable(&self) -> bool {
        !self.is_broken.get() && !self.life.over.is_cancelled()
    }

    pub(crate) fn open_with(&self, statements: &'static str) {
        self.opening.set(Some(statements));
    }

    pub(super) fn execute(&self, statements: &str) -> Result<()> {
        self.run(self.client.batch_execute(statements))
    }

    /// One round trip, however many statements the request joins. Any failure is the connection's last.
    pub(super) fn run<T>(&self, request: impl Future<Output = Result<T, Fault>>) -> Result<T> {
        let runtime = self.runtime.0.as_ref().filter(|_| self.is_usable()).ok_or_else(lost)?;
        let opening = OptionFuture::from(self.opening.take().map(|it| self.client.batch_execute(it)));
        let answer = runtime.block_on(self.life.over.run_until_cancelled(async {
            let (opened, answer) = tokio::time::timeout(ANSWER_TIME, join(opening, request)).await.ok()?;
            Some(opened.transpose().and(answer))
        }));
        let answer = answer.flatten().ok_or_else(lost).and_then(|answer| answer.map_err(classify));
        answer.inspect_err(|_| self.is_broken.set(true))
    }
}

fn lost() -> Error {
    unreachable("the connection was lost")
}

/// Only a plain error is sure to have changed nothing, and only that would come again on a new connection.
fn classify(fault: Fault) -> Error {
    let error = fault.as_db_error().filter(|error| *error.code() != SqlState::LOCK_NOT_AVAILABLE);
    match error.and_then(|error| error.parsed_severity()) {
        Some(Severity::Error) => unavailable(describe(&fault)),
        _ => unreachable(describe(&fault)),
    }
}

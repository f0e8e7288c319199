//! A connection pool with a fixed number of slots, each filled when it is first needed.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use wakeline_base::error::{Error, Result};
use wakeline_base::limits;

use super::connection::Connection;
use super::connector::Connector;
use super::prepared::PreparedConnection;
use crate::Health;

pub(super) struct Pool {
    connector: Arc<Connector>,
    health: Arc<Health>,
    /// The statements that each new connection runs first.
    setup: &'static str,
    free: Mutex<Vec<Option<PreparedConnection>>>,
    freed: Condvar,
}

/// A connection on loan. Dropping it rolls back any open transaction and frees its slot.
pub(super) struct Pooled {
    pool: Arc<Pool>,
    prepared: Option<PreparedConnection>,
}

impl Pool {
    pub(super) fn new(
        connector: &Arc<Connector>,
        health: &Arc<Health>,
        slots: usize,
        setup: &'static str,
    ) -> Arc<Self> {
        let free = Mutex::new((0..slots).map(|_| None).collect());
        Arc::new(Self {
            connector: connector.clone(),
            health: health.clone(),
            setup,
            free,
            freed: Condvar::new(),
        })
    }

    /// Borrows a connection. It fails as overloaded if no slot comes free in time.
    pub(super) fn take(self: &Arc<Self>) -> Result<Pooled> {
        let slot = {
            let mut free = self.free.lock();
            self.freed.wait_while_for(&mut free, |free| free.is_empty(), limits::QUEUE_TIME);
            free.pop().ok_or_else(Error::overloaded)?
        };
        let mut taken = Pooled { pool: self.clone(), prepared: slot.filter(|it| it.connection.is_usable()) };
        if taken.prepared.is_none() {
            let connection = Connection::open(&self.connector)?;
            connection.execute(self.setup)?;
            taken.prepared = Some(PreparedConnection::prepare(connection, self.health.clone())?);
        }
        Ok(taken)
    }
}

impl Deref for Pooled {
    type Target = PreparedConnection;

    fn deref(&self) -> &PreparedConnection {
        self.prepared.as_ref().expect("it is filled before it is handed out")
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let prepared = self.prepared.take().filter(|prepared| prepared.roll_back().is_ok());
        let mut free = self.pool.free.lock();
        // Empty slots are taken last, since the database may have no connection to spare.
        let slot = if prepared.is_some() { free.len() } else { 0 };
        free.insert(slot, prepared);
        self.pool.freed.notify_one();
    }
}

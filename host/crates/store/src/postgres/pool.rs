//! A fixed number of places for connections, each filled when it is first needed.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use wakeline_base::error::{Error, Result};
use wakeline_base::limits;

use super::connection::Connection;
use super::link::Link;
use super::session::Session;

pub(crate) struct Pool {
    link: Arc<Link>,
    settings: &'static str,
    free: Mutex<Vec<Option<Session>>>,
    freed: Condvar,
}

pub(crate) struct Pooled {
    pool: Arc<Pool>,
    session: Option<Session>,
}

impl Pool {
    pub(super) fn new(link: &Arc<Link>, places: usize, settings: &'static str) -> Arc<Self> {
        let free = Mutex::new((0..places).map(|_| None).collect());
        Arc::new(Self { link: link.clone(), settings, free, freed: Condvar::new() })
    }

    pub(super) fn take(self: &Arc<Self>) -> Result<Pooled> {
        let place = {
            let mut free = self.free.lock();
            self.freed.wait_while_for(&mut free, |free| free.is_empty(), limits::QUEUE_TIME);
            free.pop().ok_or_else(Error::overloaded)?
        };
        let mut taken = Pooled { pool: self.clone(), session: place.filter(|it| it.connection.is_usable()) };
        if taken.session.is_none() {
            let connection = Connection::open(&self.link)?;
            connection.execute(self.settings)?;
            taken.session = Some(Session::prepare(connection)?);
        }
        Ok(taken)
    }
}

impl Deref for Pooled {
    type Target = Session;

    fn deref(&self) -> &Session {
        self.session.as_ref().expect("it is filled before it is handed out")
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let session = self.session.take().filter(|session| session.roll_back().is_ok());
        let mut free = self.pool.free.lock();
        // Empty places go last, since the database may have no connection to spare.
        let place = if session.is_some() { free.len() } else { 0 };
        free.insert(place, session);
        self.pool.freed.notify_one();
    }
}

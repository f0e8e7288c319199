//! A fixed number of places for connections, each filled when it is first needed.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::connection::Connection;
use super::link::Link;
use super::session::Session;
use crate::error::{Error, Result};
use crate::limits;

pub struct Pool {
    link: Arc<Link>,
    free: Mutex<Vec<Option<Session>>>,
    freed: Condvar,
}

pub struct Pooled {
    pool: Arc<Pool>,
    session: Option<Session>,
}

impl Pool {
    pub fn new(link: &Arc<Link>, places: usize) -> Arc<Self> {
        let free = Mutex::new((0..places).map(|_| None).collect());
        Arc::new(Self { link: link.clone(), free, freed: Condvar::new() })
    }

    pub fn take(self: &Arc<Self>) -> Result<Pooled> {
        let place = {
            let mut free = self.free.lock();
            self.freed.wait_while_for(&mut free, |free| free.is_empty(), limits::QUEUE_TIME);
            free.pop().ok_or_else(Error::overloaded)?
        };
        let mut taken = Pooled { pool: self.clone(), session: place.filter(|it| it.connection.is_usable()) };
        if taken.session.is_none() {
            taken.session = Some(Session::prepare(Connection::open(&self.link)?)?);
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
        self.pool.free.lock().push(session);
        self.pool.freed.notify_one();
    }
}

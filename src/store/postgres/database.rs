//! One process's connections to one workspace, and the queues for them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connection::{Connection, Duty};
use super::fault::{Fault, Outcome};
use super::{Address, background, held, layout::Space, read_ahead::Habits};
use crate::api::{Reason, Refusal, Result};

/// Beside these, a process has one connection for the write lock and one for its presence.
const MOST_READERS: usize = 4;
const FAREWELL_WAIT: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub enum Role {
    Reader,
    Writer,
}

pub struct Database {
    pub address: Address,
    pub space: Space,
    /// The id of the table that the newest pooled connection found.
    pub table: Mutex<Option<u64>>,
    /// The holder of the write lock has news, to be sent as it lets go.
    pub has_news: AtomicBool,
    /// By role: what the last transaction asked for.
    pub habits: [Mutex<Habits>; 2],
    /// By role. They are fair, so no thread starves.
    queues: [Arc<Semaphore>; 2],
    idle: Mutex<Vec<Arc<Connection>>>,
    lent: Mutex<Vec<(ThreadId, Arc<Connection>)>>,
}

/// A connection, which goes back to the pool if it is sound.
pub struct Loan {
    pub database: Arc<Database>,
    pub connection: Arc<Connection>,
}

impl Database {
    pub fn new(address: Address, space: Space) -> Arc<Self> {
        Arc::new(Self {
            address,
            space,
            table: Mutex::default(),
            has_news: AtomicBool::new(false),
            habits: Default::default(),
            queues: [MOST_READERS, 1].map(|places| Arc::new(Semaphore::new(places))),
            idle: Mutex::default(),
            lent: Mutex::default(),
        })
    }

    pub fn queue(&self, role: Role, wait: Duration) -> Result<OwnedSemaphorePermit> {
        let place = background::wait(wait, self.queues[role as usize].clone().acquire_owned());
        place.and_then(Result::ok).ok_or_else(|| {
            let detail = format!("Earlier calls still wait for {}.", self.address.server());
            Refusal::new(Reason::Busy, detail)
        })
    }

    /// Lends a connection on which `start` has run. A pooled one may have been cut unnoticed, and
    /// then `start` runs again on a new one.
    pub fn lend<T>(
        self: &Arc<Self>,
        start: impl Fn(&Connection) -> Outcome<T>,
    ) -> Outcome<(Loan, T)> {
        let start_on = |connection: Arc<Connection>| {
            connection.assign(Duty::Standing);
            held(&self.lent).push((thread::current().id(), connection.clone()));
            let loan = Loan { database: self.clone(), connection };
            start(&loan.connection).map(|started| (loan, started))
        };
        let pooled = held(&self.idle).pop();
        match pooled.map(start_on) {
            None => {}
            Some(Err(Fault::Away(_))) => self.empty_pool(),
            Some(Err(Fault::Silent)) => {
                self.empty_pool();
                return Err(Fault::Silent);
            }
            Some(started) => return started,
        }
        let connection = Connection::open(&self.address, None)?;
        *held(&self.table) = Some(connection.table);
        start_on(connection)
    }

    /// What befell one connection has most likely befallen the rest.
    pub fn empty_pool(&self) {
        held(&self.idle).drain(..).for_each(|connection| connection.close(Fault::Silent));
    }

    /// Runs `work` in this thread's transaction if it has one, which spares a connection.
    pub fn beside<T>(self: &Arc<Self>, work: impl Fn(&Connection) -> Outcome<T>) -> Result<T> {
        let me = thread::current().id();
        let own = held(&self.lent).iter().rfind(|(thread, _)| *thread == me).cloned();
        match own {
            Some((_, connection)) => work(&connection),
            None => self.lend(work).map(|(_, done)| done),
        }
        .map_err(|fault| fault.refusal(&self.address))
    }

    pub fn take_news(&self) -> bool {
        self.has_news.swap(false, Ordering::Relaxed)
    }
}

impl Drop for Database {
    /// The server logs a complaint about each process that leaves with an answer unread.
    fn drop(&mut self) {
        for connection in held(&self.idle).drain(..) {
            _ = connection.wait(FAREWELL_WAIT, connection.client.check_connection());
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        held(&self.database.lent).retain(|(_, lent)| !Arc::ptr_eq(lent, &self.connection));
        if self.connection.check().is_ok() {
            self.connection.assign(Duty::Pooled);
            held(&self.database.idle).push(self.connection.clone());
        }
    }
}

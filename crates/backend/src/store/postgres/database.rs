//! One process's connections to one workspace, and the queues for them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use engine::{Fault, FaultKind, lock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connection::{Connection, Duty};
use super::error::{PgError, PgResult};
use super::layout::Space;
use super::read_ahead::Habits;
use super::{Address, background};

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

    pub fn queue(&self, role: Role, wait: Duration) -> Result<OwnedSemaphorePermit, Fault> {
        let place = background::wait(wait, self.queues[role as usize].clone().acquire_owned());
        place.and_then(Result::ok).ok_or_else(|| {
            let detail = format!("Earlier calls still wait for {}.", self.address.server());
            Fault::new(FaultKind::Unavailable, detail)
        })
    }

    /// Lends a connection on which `start` has run. A pooled one may have been cut unnoticed, and
    /// then `start` runs again on a new one.
    pub fn lend<T>(
        self: &Arc<Self>,
        start: impl Fn(&Connection) -> PgResult<T>,
    ) -> PgResult<(Loan, T)> {
        let start_on = |connection: Arc<Connection>| {
            connection.assign(Duty::Standing);
            lock(&self.lent).push((thread::current().id(), connection.clone()));
            let loan = Loan { database: self.clone(), connection };
            start(&loan.connection).map(|started| (loan, started))
        };
        let pooled = lock(&self.idle).pop();
        match pooled.map(start_on) {
            None => {}
            Some(Err(PgError::Away(_))) => self.empty_pool(),
            Some(Err(PgError::Silent)) => {
                self.empty_pool();
                return Err(PgError::Silent);
            }
            Some(started) => return started,
        }
        let connection = Connection::open(&self.address, None)?;
        *lock(&self.table) = Some(connection.table);
        start_on(connection)
    }

    /// What befell one connection has most likely befallen the rest.
    pub fn empty_pool(&self) {
        lock(&self.idle).drain(..).for_each(|connection| connection.close(PgError::Silent));
    }

    /// Runs `work` in this thread's transaction if it has one, which spares a connection.
    pub fn beside<T>(
        self: &Arc<Self>,
        work: impl Fn(&Connection) -> PgResult<T>,
    ) -> Result<T, Fault> {
        let me = thread::current().id();
        let own = lock(&self.lent).iter().rfind(|(thread, _)| *thread == me).cloned();
        match own {
            Some((_, connection)) => work(&connection),
            None => self.lend(work).map(|(_, done)| done),
        }
        .map_err(|fault| fault.to_fault(&self.address))
    }

    pub fn take_news(&self) -> bool {
        self.has_news.swap(false, Ordering::Relaxed)
    }
}

impl Drop for Database {
    /// The server logs a complaint about each process that leaves with an answer unread.
    fn drop(&mut self) {
        for connection in lock(&self.idle).drain(..) {
            _ = connection.wait(FAREWELL_WAIT, connection.client.check_connection());
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        lock(&self.database.lent).retain(|(_, lent)| !Arc::ptr_eq(lent, &self.connection));
        if self.connection.check().is_ok() {
            self.connection.assign(Duty::Pooled);
            lock(&self.database.idle).push(self.connection.clone());
        }
    }
}

//! Ordered rows in one PostgreSQL table, with presence and wake-ups on the same database.
//!
//! `specs/postgres.md` describes what it does on each fault.

mod address;
mod background;
mod commit;
mod connection;
mod database;
mod dial;
mod error;
mod layout;
mod member;
mod password_file;
mod pooling;
mod presence;
mod presence_connection;
mod read_ahead;
mod tls;
mod transaction;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use engine::traits::{Order, Presence, Records, Store, Watch, Writer};
use engine::{Fault, lock};

use crate::local::{Admission, FolderWatch};
use database::Database;
use presence_connection::PresenceConnection;
use transaction::Transaction;

pub use address::Address;

const SCRUB_WAIT: Duration = Duration::from_secs(65);

/// One workspace in one database. Nothing connects until it is used.
#[derive(Clone)]
pub struct PostgresStore {
    database: Arc<Database>,
    presence_connection: Arc<PresenceConnection>,
}

impl PostgresStore {
    /// All handles of a process on one workspace share their connections.
    pub fn new(address: &Address, workspace: &str) -> Self {
        let presence_connection = PresenceConnection::of(address, workspace);
        Self { database: presence_connection.database.clone(), presence_connection }
    }

    pub fn presence(&self) -> impl Presence + use<> {
        presence::AdvisoryLocks(self.presence_connection.clone())
    }

    pub fn watch(&self, files: FolderWatch) -> impl Watch + use<> {
        watch::Notifications { presence_connection: self.presence_connection.clone(), files }
    }
}

impl Admission for PostgresStore {
    fn reach(&self) -> Result<(), Fault> {
        self.examine()?;
        self.database.beside(|_| Ok(()))
    }

    fn table(&self) -> Option<u64> {
        *lock(&self.database.table)
    }
}

impl Store for PostgresStore {
    fn snapshot(&self) -> Result<Box<dyn Records>, Fault> {
        Ok(Box::new(Transaction::snapshot(&self.database)?))
    }

    fn lock(&self, wait: Duration) -> Result<Box<dyn Writer>, Fault> {
        Ok(Box::new(Transaction::locked(&self.database, wait)?))
    }

    /// In doubt it does, so that the caller goes on and meets the fault.
    fn exists(&self) -> bool {
        let first_row = |rows: Transaction| rows.scan(&[]..&[layout::OWN], Order::Ascending, 1);
        !Transaction::snapshot(&self.database).and_then(first_row).is_ok_and(|it| it.is_empty())
    }

    /// It needs the table to itself for a moment, and is skipped for a role that does not own it.
    fn scrub(&self) -> Result<(), Fault> {
        self.database.beside(|it| {
            it.wait(SCRUB_WAIT, it.client.batch_execute("VACUUM FULL writefence_rows"))
        })
    }

    fn examine(&self) -> Result<(), Fault> {
        let address = &self.database.address;
        pooling::probe(address).map_err(|fault| fault.to_fault(address))
    }

    fn can_lose_lock(&self) -> bool {
        true
    }

    fn way_to_an_empty_one(&self) -> String {
        format!(
            "Choose a new workspace name, or remove this one with: \
             DELETE FROM writefence_rows WHERE workspace = '{}'",
            String::from_utf8_lossy(&self.database.space.name)
        )
    }
}

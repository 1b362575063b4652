//! Ordered rows in one PostgreSQL table, with presence and wake-ups on the same database.
//!
//! `docs/postgres.md` describes what it does on each fault.

mod address;
mod attendant;
mod background;
mod commit;
mod connection;
mod database;
mod dial;
mod fault;
mod layout;
mod password_file;
mod presence;
mod read_ahead;
mod tls;
mod transaction;
mod watch;

use std::{sync::Arc, time::Duration};

pub use address::Address;
use attendant::Attendant;
use database::Database;
use transaction::Transaction;

use crate::api::Result;
use crate::held;
use crate::local::{Admission, FolderWatch};
use crate::seams::{Order, Presence, Records, Store, Watch, Writer};

/// One workspace in one database. Nothing connects until it is used.
#[derive(Clone)]
pub struct PostgresStore {
    database: Arc<Database>,
    attendant: Arc<Attendant>,
}

impl PostgresStore {
    /// All handles of a process on one workspace share their connections.
    pub fn new(address: &Address, workspace: &str) -> Self {
        let attendant = Attendant::of(address, workspace);
        Self { database: attendant.database.clone(), attendant }
    }

    pub fn presence(&self) -> impl Presence + use<> {
        presence::AdvisoryLocks(self.attendant.clone())
    }

    pub fn watch(&self, files: FolderWatch) -> impl Watch + use<> {
        watch::Notifications { attendant: self.attendant.clone(), files }
    }
}

impl Admission for PostgresStore {
    fn reach(&self) -> Result<()> {
        self.database.beside(|_| Ok(()))
    }

    fn table(&self) -> Option<u64> {
        *held(&self.database.table)
    }
}

impl Store for PostgresStore {
    fn snapshot(&self) -> Result<Box<dyn Records>> {
        Ok(Box::new(Transaction::snapshot(&self.database)?))
    }

    fn lock(&self, wait: Duration) -> Result<Box<dyn Writer>> {
        Ok(Box::new(Transaction::locked(&self.database, wait)?))
    }

    /// In doubt it does, so that the caller goes on and meets the fault.
    fn exists(&self) -> bool {
        let first_row = |rows: Transaction| rows.scan(&[]..&[layout::OWN], Order::Ascending, 1);
        !Transaction::snapshot(&self.database).and_then(first_row).is_ok_and(|it| it.is_empty())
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

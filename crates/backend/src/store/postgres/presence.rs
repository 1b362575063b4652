//! Who is running, told by advisory locks. They end with their connection.
//!
//! A running agent also has a row, for what a lock cannot say: its name, and in which life of the
//! server it last took its lock. Its key ends in the lock's, and its value starts with that time.

use std::sync::Arc;
use std::time::Duration;

use engine::traits::{Attendance, Presence};
use engine::{Fault, lock};
use protocol::{Agent, SessionId};
use tokio_postgres::types::Type;

use super::connection::{Connection, NOW};
use super::layout::HELD_LOCKS;
use super::member::{Member, PREFIX, SERVER_LIFE};
use super::presence_connection::PresenceConnection;

/// How long the agents of an earlier server have to come back. It runs from the first connection
/// to this one, since a promoted standby has started long before.
const RESTART_GRACE: Duration = Duration::from_secs(15);

const ALL_ROWS: &str =
    "workspace = $1 AND key >= decode('ff73', 'hex') AND key < decode('ff74', 'hex')";

/// Of a row: its agent may only be slow to reconnect.
fn is_excused() -> String {
    format!(
        "(substr(value, 1, 8) <> {SERVER_LIFE} AND NOT EXISTS (
            SELECT FROM writefence_rows AS life WHERE life.workspace = '' AND life.key = 'life'
            AND life.value BETWEEN {SERVER_LIFE} AND {SERVER_LIFE} || int8send({NOW} - {})))",
        RESTART_GRACE.as_millis()
    )
}

/// Of a row.
fn is_running() -> String {
    format!("(substr(key, 3) IN (SELECT int8send(held.key) FROM {HELD_LOCKS}) OR {})", is_excused())
}

struct Attending(Arc<PresenceConnection>, SessionId);

impl Drop for Attending {
    fn drop(&mut self) {
        self.0.dismiss(self.1);
    }
}

pub struct AdvisoryLocks(pub Arc<PresenceConnection>);

impl Presence for AdvisoryLocks {
    fn attend(
        &self,
        name: &Agent,
        session: SessionId,
        is_exclusive: bool,
    ) -> Result<Option<Attendance>, Fault> {
        let member = Member { session, name: name.clone(), is_exclusive, has_name: false };
        let is_admitted =
            self.0.admit(member).map_err(|it| it.to_fault(&self.0.database.address))?;
        Ok(is_admitted.then(|| Box::new(Attending(self.0.clone(), session)) as _))
    }

    /// In doubt it lives: its claims still end at their deadlines.
    fn is_dead(&self, session: SessionId) -> bool {
        if lock(&self.0.sessions).contains(&session) {
            return false;
        }
        let signs_of_life = format!(
            "SELECT FROM {HELD_LOCKS} WHERE key = $2 UNION ALL
             SELECT FROM writefence_rows
             WHERE workspace = $1 AND key = {PREFIX} || int8send($2) AND {}",
            is_excused()
        );
        let (database, space) = (&self.0.database, &self.0.database.space);
        let lock = space.session_lock(session);
        let signs = database.beside(|connection| {
            connection.query(&signs_of_life, &[(&space.name, Type::BYTEA), (&lock, Type::INT8)])
        });
        signs.is_ok_and(|signs| signs.is_empty())
    }

    fn agents(&self) -> Vec<Agent> {
        let names = self.about_rows(&format!(
            "SELECT substr(value, 9) FROM writefence_rows WHERE {ALL_ROWS} AND {}",
            is_running()
        ));
        let names = names.iter().filter_map(|row| row.try_get::<_, &[u8]>(0).ok());
        names.map(|name| Agent::new(&String::from_utf8_lossy(name))).collect()
    }

    fn tidy(&self) {
        let is_running = is_running();
        self.about_rows(&format!(
            "DELETE FROM writefence_rows WHERE {ALL_ROWS} AND NOT {is_running}"
        ));
    }
}

impl AdvisoryLocks {
    fn about_rows(&self, query: &str) -> Vec<tokio_postgres::Row> {
        let database = &self.0.database;
        let ask = |it: &Connection| it.query(query, &[(&database.space.name, Type::BYTEA)]);
        database.beside(ask).unwrap_or_default()
    }
}

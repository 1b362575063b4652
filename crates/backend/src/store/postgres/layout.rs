//! The table, the rows that the store keeps for itself, and the keys of its advisory locks.

use protocol::{Agent, SessionId, Time};

use super::connection::NOW;
use super::member::SERVER_LIFE;

pub const VERSION: &str = "1";

/// The first byte of the store's own keys. The engine's all come before it.
pub const OWN: u8 = 0xff;

/// The layout's version, the table's id, and whether this life of the server has been noted. No
/// workspace has the empty name.
pub const READ_VERSION: &str = "SELECT convert_from(value, 'UTF8'),
       (SELECT convert_from(value, 'UTF8') FROM writefence_rows
        WHERE workspace = ''::bytea AND key = 'id'::bytea),
       (SELECT substr(value, 1, 8) = timestamptz_send(pg_postmaster_start_time())
        FROM writefence_rows WHERE workspace = ''::bytea AND key = 'life'::bytea)
     FROM writefence_rows WHERE workspace = ''::bytea AND key = 'layout'::bytea";

/// `IF NOT EXISTS` alone fails when two sessions race, so they take turns. File bodies are
/// compressed already.
pub fn create() -> String {
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SELECT pg_advisory_xact_lock({turn});
         DO $$ BEGIN
           IF to_regclass('writefence_rows') IS NULL THEN
             CREATE TABLE writefence_rows (
               workspace bytea NOT NULL, key bytea NOT NULL, value bytea NOT NULL,
               PRIMARY KEY (workspace, key)
             ) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.02);
             ALTER TABLE writefence_rows ALTER value SET STORAGE EXTERNAL;
             INSERT INTO writefence_rows VALUES ('', 'layout', '{VERSION}'), ('', 'id', '{id}');
           END IF;
         END $$;
         COMMIT",
        id = engine::random(),
        turn = Space::new("").key("layout", b""),
    )
}

/// When this life of the server was first seen.
pub fn note_life() -> String {
    format!(
        "INSERT INTO writefence_rows VALUES ('', 'life', {SERVER_LIFE} || int8send({NOW}))
         ON CONFLICT (workspace, key) DO UPDATE SET value = excluded.value
         WHERE substr(writefence_rows.value, 1, 8) <> {SERVER_LIFE}"
    )
}

/// Sorted by time, so that old ones are one range.
pub fn receipt(time: Time, id: u64) -> Vec<u8> {
    [&[OWN, b'c'][..], &time.0.to_be_bytes(), &id.to_be_bytes()].concat()
}

/// One workspace's part of a database.
#[derive(PartialEq, Eq)]
pub struct Space {
    pub name: Vec<u8>,
}

impl Space {
    pub fn new(workspace: &str) -> Self {
        Self { name: workspace.into() }
    }

    pub fn write_lock(&self) -> i64 {
        self.key("write", b"")
    }

    pub fn session_lock(&self, session: SessionId) -> i64 {
        self.key("session", &session.0.to_be_bytes())
    }

    pub fn name_lock(&self, name: &Agent) -> i64 {
        self.key("name", name.0.as_bytes())
    }

    pub fn channel(&self) -> String {
        format!("writefence_{:016x}", self.key("bell", b""))
    }

    /// Never negative, so that it can be put together again from its halves in `pg_locks`.
    fn key(&self, kind: &str, id: &[u8]) -> i64 {
        let parts: [&[u8]; 4] = [b"writefence", &self.name, kind.as_bytes(), id];
        let [a, b, c, d, e, f, g, h, ..] = *blake3::hash(&parts.join(&0)).as_bytes();
        i64::from_be_bytes([a, b, c, d, e, f, g, h]) & i64::MAX
    }
}

/// The advisory locks that are held in this database, as `key` and `pid`.
pub const HELD_LOCKS: &str = "(SELECT (classid::int8 << 32) | objid::int8 AS key, pid FROM pg_locks
     WHERE locktype = 'advisory' AND objsubid = 1 AND granted
       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) AS held";

//! One agent's locks and row, by which others see that it is running.

use protocol::{Agent, SessionId};
use tokio_postgres::types::Type;

use super::connection::Connection;
use super::error::PgResult;
use super::layout::Space;

pub const PREFIX: &str = "decode('ff73', 'hex')";
pub const SERVER_LIFE: &str = "timestamptz_send(pg_postmaster_start_time())";

/// One agent of this process.
pub struct Member {
    pub session: SessionId,
    pub name: Agent,
    pub is_exclusive: bool,
    pub has_name: bool,
}

impl Member {
    pub fn excludes(&self, other: &Self) -> bool {
        self.is_exclusive && other.is_exclusive && self.name == other.name
    }

    pub fn lacks_name(&self) -> bool {
        self.is_exclusive && !self.has_name
    }

    pub fn take_name(&mut self, space: &Space, connection: &Connection) -> PgResult<bool> {
        if self.is_exclusive {
            let lock = space.name_lock(&self.name);
            let take = "SELECT WHERE pg_try_advisory_lock($1)";
            self.has_name = !connection.query(take, &[(&lock, Type::INT8)])?.is_empty();
        }
        Ok(!self.lacks_name())
    }

    /// The lock is a shared one, since a session that we lost may still have it.
    pub fn sign_in(&self, space: &Space, connection: &Connection) -> PgResult<()> {
        let sign = format!(
            "INSERT INTO writefence_rows SELECT $1, {PREFIX} || int8send($2), {SERVER_LIFE} || $3
             FROM pg_advisory_lock_shared($2)
             ON CONFLICT (workspace, key) DO UPDATE SET value = excluded.value"
        );
        let (lock, name) = (space.session_lock(self.session), self.name.0.as_bytes());
        let parameters =
            [(&space.name as _, Type::BYTEA), (&lock as _, Type::INT8), (&name as _, Type::BYTEA)];
        let signed = connection.query(&sign, &parameters);
        signed.map(drop).inspect_err(|fault| connection.close(fault.clone()))
    }

    /// If this fails the connection is closed, which ends the locks as well.
    pub fn sign_out(&self, space: &Space, connection: &Connection) {
        let (lock, channel) = (space.session_lock(self.session), space.channel());
        let name = self.has_name.then(|| space.name_lock(&self.name));
        let name = name.map(|lock| format!(", pg_advisory_unlock({lock})")).unwrap_or_default();
        let left = connection.run(&format!(
            "SELECT pg_advisory_unlock_shared({lock}){name};
             SET LOCAL synchronous_commit = off;
             DELETE FROM writefence_rows
             WHERE workspace = decode('{}', 'hex') AND key = {PREFIX} || int8send({lock}::int8);
             NOTIFY {channel}",
            hex::encode(&space.name)
        ));
        _ = left.inspect_err(|fault| connection.close(fault.clone()));
    }
}

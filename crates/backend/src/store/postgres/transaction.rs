//! A snapshot, or the write lock with the commits made under it.
//!
//! The lock belongs to the session, and every commit goes through that session. So whoever has lost
//! the lock can commit nothing. The session is inside a transaction for as long as it has the lock,
//! which lets the server time it out.

use std::cell::RefCell;
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::traits::{Batch, Clock, Order, Records, Row, Writer};
use engine::{Fault, limits, lock};
use futures_util::TryStreamExt;
use protocol::{Time, Uptime};
use tokio::sync::OwnedSemaphorePermit;
use tokio_postgres::types::{ToSql, Type};

use super::connection::{ANSWER_WAIT, Connection, Duty, STALL};
use super::database::{Database, Loan, Role};
use super::error::{PgError, PgResult};
use super::layout::HELD_LOCKS;
use super::read_ahead::{Habits, ReadAhead};
use super::{background, commit, pooling};
use crate::local::SystemClock;

/// A row can hold a whole file.
const ROW_WAIT: Duration = Duration::from_secs(10);

/// An aborted transaction can run nothing, and the lock must not be left outside of one.
const UNLOCK: &str = "ROLLBACK AND CHAIN; SELECT pg_advisory_unlock_all()";

/// The database's clock, and the milliseconds by which it is surely ahead of this machine's.
struct Reading {
    now: Time,
    lead: i64,
    uptime: Option<Uptime>,
}

impl Reading {
    /// It was taken at some moment between `asked` and `answered`, by this machine's clock.
    fn new(now: Time, asked: Time, answered: Time) -> Self {
        let lead_over = |local: Time| now.0.wrapping_sub(local.0).cast_signed();
        Self {
            now,
            lead: lead_over(answered).max(0).min(lead_over(asked)),
            uptime: SystemClock.uptime(),
        }
    }
}

pub struct Transaction {
    loan: Loan,
    role: Role,
    reading: Reading,
    ahead: RefCell<ReadAhead>,
    _place: OwnedSemaphorePermit,
}

impl Transaction {
    pub fn snapshot(database: &Arc<Database>) -> Result<Self, Fault> {
        let place = database.queue(Role::Reader, limits::LOCK_WAIT)?;
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ";
        Self::begin(database, Role::Reader, place, |connection| {
            open(database, connection, Role::Reader, begin, ANSWER_WAIT)
        })
    }

    pub fn locked(database: &Arc<Database>, wait: Duration) -> Result<Self, Fault> {
        let start = Instant::now();
        let place = database.queue(Role::Writer, wait)?;
        let lock = |connection: &Connection, wait: Duration| {
            // To the server, a limit of 0 is none.
            let begin = format!(
                "BEGIN; SET LOCAL lock_timeout = {}; SELECT pg_advisory_lock({})",
                wait.as_millis().max(1),
                database.space.write_lock()
            );
            let opened = open(database, connection, Role::Writer, &begin, wait + STALL);
            if matches!(opened, Err(PgError::Locked)) {
                connection.run(&format!("{UNLOCK}; ROLLBACK"))?;
            }
            opened
        };
        Self::begin(database, Role::Writer, place, |connection| {
            match lock(connection, wait.saturating_sub(start.elapsed())) {
                Err(PgError::Locked)
                    if wait > STALL && evict_stuck_holder(database, connection) =>
                {
                    lock(connection, STALL)
                }
                locked => locked,
            }
        })
    }

    fn begin(
        database: &Arc<Database>,
        role: Role,
        place: OwnedSemaphorePermit,
        start: impl Fn(&Connection) -> PgResult<(Reading, ReadAhead)>,
    ) -> Result<Self, Fault> {
        let (loan, (reading, ahead)) =
            database.lend(start).map_err(|fault| fault.to_fault(&database.address))?;
        loan.connection.assign(Duty::InTransaction);
        Ok(Self { loan, role, reading, ahead: ahead.into(), _place: place })
    }

    fn fetch(&self, keys: &Range<&[u8]>, order: Order, limit: usize) -> Result<Vec<Row>, Fault> {
        self.ask(|connection, workspace| {
            let statement = match order {
                Order::Ascending => &connection.statements.ascending,
                Order::Descending => &connection.statements.descending,
            };
            let limit = i64::try_from(limit).unwrap_or(i64::MAX);
            let parameters: [&(dyn ToSql + Sync); 4] = [&workspace, &keys.start, &keys.end, &limit];
            let request = connection.client.query_raw(statement, parameters);
            let (mut stream, mut rows) = (pin!(connection.wait(ROW_WAIT, request)?), Vec::new());
            while let Some(row) = connection.wait(ROW_WAIT, stream.try_next())? {
                rows.push((row.try_get(0)?, row.try_get(1)?));
            }
            Ok(rows)
        })
    }

    fn ask<T>(&self, request: impl FnOnce(&Connection, &[u8]) -> PgResult<T>) -> Result<T, Fault> {
        let Loan { database, connection } = &self.loan;
        request(connection, &database.space.name).map_err(|fault| {
            connection.close(fault.clone());
            database.empty_pool();
            fault.interruption(&database.address)
        })
    }
}

/// Begins, and reads the time and the likely rows, in one round trip.
fn open(
    database: &Database,
    connection: &Connection,
    role: Role,
    begin: &str,
    limit: Duration,
) -> PgResult<(Reading, ReadAhead)> {
    let Habits { keys, gaps } = lock(&database.habits[role as usize]).clone();
    let (keys, (starts, ends)): (Vec<_>, (Vec<_>, Vec<_>)) =
        (keys.into_iter().collect(), gaps.into_iter().unzip());
    let (client, statement) = (&connection.client, &connection.statements.open);
    let parameters: [&(dyn ToSql + Sync); 4] = [&database.space.name, &keys, &starts, &ends];
    let asked = SystemClock.now();
    let rows = connection.wait(limit, async {
        let (begun, rows) =
            tokio::join!(biased; client.batch_execute(begin), client.query(statement, &parameters));
        begun.and(rows)
    })?;
    let mut ahead = ReadAhead::default();
    ahead.rows.extend(keys.into_iter().map(|key| (key, None)));
    let mut now = Time(0);
    for row in rows {
        let [key, value, end] = [0, 1, 2].map(|column| row.try_get::<_, Option<Vec<u8>>>(column));
        match (key?, value?, end?) {
            (Some(start), _, Some(end)) => ahead.gaps.push((start, end)),
            (Some(key), Some(value), _) => _ = ahead.rows.insert(key, Some(value)),
            (Some(large), None, _) => _ = ahead.rows.remove(&large),
            (None, _, Some(backend)) if backend != connection.backend.to_be_bytes() => {
                connection.close(pooling::refusal());
                return Err(pooling::refusal());
            }
            (None, time, _) => {
                let time = time.and_then(|bytes| bytes.try_into().ok());
                now = Time(time.map_or(0, u64::from_be_bytes));
            }
        }
    }
    Ok((Reading::new(now, asked, SystemClock.now()), ahead))
}

/// No timeout of the server's ends a client that stalled in the middle of a statement or its answer.
fn evict_stuck_holder(database: &Database, connection: &Connection) -> bool {
    let evict = format!(
        "SELECT pg_terminate_backend(pid) FROM {HELD_LOCKS} JOIN pg_stat_activity USING (pid)
         WHERE key = $1 AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
           AND state_change < clock_timestamp() - interval '{} ms'",
        STALL.as_millis()
    );
    let evicted = connection.query(&evict, &[(&database.space.write_lock(), Type::INT8)]);
    evicted.is_ok_and(|rows| !rows.is_empty())
}

impl Records for Transaction {
    fn now(&self) -> Time {
        self.reading.now
    }

    fn uptime(&self) -> Option<Uptime> {
        self.reading.uptime
    }

    fn time_of(&self, local: Time) -> Time {
        Time(local.0.saturating_add_signed(self.reading.lead))
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        if let Some(value) = self.ahead.borrow_mut().row(key) {
            return Ok(value);
        }
        self.ask(|connection, workspace| {
            let (client, get) = (&connection.client, &connection.statements.get);
            let row = connection.wait(ROW_WAIT, client.query_opt(get, &[&workspace, &key]))?;
            Ok(row.map(|row| row.try_get(0)).transpose()?)
        })
        .inspect(|value| self.ahead.borrow_mut().learn_row(key, value))
    }

    fn scan(&self, keys: Range<&[u8]>, order: Order, limit: usize) -> Result<Vec<Row>, Fault> {
        let is_gap = self.ahead.borrow().is_gap(&keys);
        let rows = if is_gap { Vec::new() } else { self.fetch(&keys, order, limit)? };
        if rows.is_empty() && limit > 0 {
            self.ahead.borrow_mut().learn_gap(&keys);
        }
        Ok(rows)
    }
}

impl Writer for Transaction {
    fn commit(&mut self, batch: Batch) -> Result<(), Fault> {
        self.ask(|connection, _| connection.check())?;
        for (key, _) in &batch {
            self.ahead.get_mut().forget(key);
        }
        commit::commit(&self.loan, self.now(), &batch)
    }

    fn confirm(&self) -> Result<(), Fault> {
        self.ask(|connection, _| connection.wait(ANSWER_WAIT, connection.client.check_connection()))
    }
}

impl Drop for Transaction {
    /// Requests run in order, so the next borrower need not wait for the answer to this one.
    fn drop(&mut self) {
        let Loan { database, connection } = &self.loan;
        *lock(&database.habits[self.role as usize]) = self.ahead.take().asked;
        let end = |commands: &str| background::send(connection.client.batch_execute(commands));
        match self.role {
            Role::Reader => end("ROLLBACK"),
            // The process may be about to exit, so this one is waited for.
            Role::Writer if database.take_news() => {
                let channel = database.space.channel();
                _ = connection.run(&format!("{UNLOCK}; NOTIFY {channel}; COMMIT"));
            }
            Role::Writer => end(&format!("{UNLOCK}; ROLLBACK")),
        }
    }
}

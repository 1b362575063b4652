//! Committing, and finding out what became of a commit whose answer never came.
//!
//! Each commit stores a receipt under a random id. Once its session is over, the commit has landed
//! exactly if the receipt is there.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use engine::traits::Batch;
use engine::{Fault, FaultKind};
use protocol::{Span, Time};
use tokio_postgres::types::{ToSql, Type};

use super::connection::{ANSWER_WAIT, Connection, NOW, STALL};
use super::database::{Database, Loan};
use super::error::{PgError, PgResult};
use super::layout::{self, HELD_LOCKS};

const RECEIPT_LIFE: Span = Span::seconds(600);
/// One commit in this many removes old receipts.
const COMMITS_PER_SWEEP: u64 = 64;
const RECEIPTS_PER_SWEEP: u64 = 1024;
/// How long a call tries to reach the database again, to learn its commit's fate.
const INQUIRY_WAIT: Duration = Duration::from_secs(5);
const INQUIRY_PAUSE: Duration = Duration::from_millis(20);
/// The slowest link on which a large commit is not taken for a stall.
const BYTES_PER_SECOND: usize = 512 << 10;

struct Receipt {
    key: Vec<u8>,
    time: Time,
    backend: i32,
}

pub fn commit(loan: &Loan, now: Time, batch: &Batch) -> Result<(), Fault> {
    let (Loan { database, connection }, id) = (loan, engine::random());
    let address = &database.address;
    let receipt = Receipt { key: layout::receipt(now, id), time: now, backend: connection.backend };
    if id.is_multiple_of(COMMITS_PER_SWEEP) {
        sweep(database, connection, now).map_err(|fault| fault.interruption(address))?;
    }
    let Err(fault) = save(database, connection, &receipt, batch) else { return Ok(()) };
    connection.close(fault.clone());
    database.empty_pool();
    match inquire(database, &receipt) {
        Ok(true) => Ok(()),
        Ok(false) => Err(fault.interruption(address)),
        Err(since) => Err(Fault::new(
            FaultKind::Io,
            format!("{} was lost during a commit: {}.", address.server(), since.cause()),
        )),
    }
}

/// One round trip. If the rows fail, the `COMMIT` behind them rolls back.
fn save(
    database: &Database,
    connection: &Connection,
    receipt: &Receipt,
    batch: &Batch,
) -> PgResult<()> {
    let (mut gone, mut keys, mut values) = (Vec::new(), vec![&receipt.key[..]], vec![&[][..]]);
    for (key, value) in batch {
        match value {
            None => gone.push(&key[..]),
            Some(value) => {
                keys.push(key);
                values.push(value);
            }
        }
    }
    let bytes: usize = [&gone, &keys, &values].into_iter().flatten().map(|it| it.len()).sum();
    let upload = Duration::from_secs((bytes / BYTES_PER_SECOND) as u64);
    if !upload.is_zero() {
        // The server counts a session as idle until the whole of a request has arrived.
        let patience = (STALL + upload).as_millis();
        connection.run(&format!("SET LOCAL idle_in_transaction_session_timeout = {patience}"))?;
    }
    let client = &connection.client;
    let parameters: [&(dyn ToSql + Sync); 4] = [&database.space.name, &gone, &keys, &values];
    connection.wait(2 * ANSWER_WAIT + upload, async {
        // A request that cannot be encoded is never sent, and fails before `COMMIT` is.
        tokio::try_join!(
            biased;
            client.execute(&connection.statements.save, &parameters),
            client.batch_execute("COMMIT AND CHAIN")
        )
        .map(drop)
    })
}

fn sweep(database: &Database, connection: &Connection, now: Time) -> PgResult<()> {
    let ends = [0, now.0.saturating_sub(RECEIPT_LIFE.0)];
    let [from, to] = ends.map(|time| layout::receipt(Time(time), 0));
    let sweep = format!(
        "DELETE FROM writefence_rows WHERE ctid = ANY(ARRAY(
           SELECT ctid FROM writefence_rows WHERE workspace = $1 AND key >= $2 AND key < $3
           ORDER BY key LIMIT {RECEIPTS_PER_SWEEP}))"
    );
    let parameters = [&database.space.name, &from, &to].map(|it| (it as _, Type::BYTEA));
    connection.query(&sweep, &parameters).map(drop).inspect_err(|it| connection.close(it.clone()))
}

/// Whether the commit landed.
fn inquire(database: &Arc<Database>, receipt: &Receipt) -> PgResult<bool> {
    let start = Instant::now();
    loop {
        match database.lend(|connection| look_up(database, connection, receipt)) {
            Ok((_, Some(landed))) => return Ok(landed),
            Err(fault @ PgError::Rejected(_)) => return Err(fault),
            unsettled if start.elapsed() >= INQUIRY_WAIT => {
                return Err(unsettled.err().unwrap_or(PgError::Silent));
            }
            _ => thread::sleep((start.elapsed() / 4).max(INQUIRY_PAUSE)),
        }
    }
}

/// `None` while the old session lives, since the commit may still be on its way there.
fn look_up(
    database: &Database,
    connection: &Connection,
    receipt: &Receipt,
) -> PgResult<Option<bool>> {
    let end =
        format!("SELECT pg_terminate_backend(pid) FROM {HELD_LOCKS} WHERE key = $1 AND pid = $2");
    let lock = database.space.write_lock();
    if !connection.query(&end, &[(&lock, Type::INT8), (&receipt.backend, Type::INT4)])?.is_empty() {
        return Ok(None);
    }
    // It writes, so that it waits for any synchronous standby, as the lost answer would have.
    let find = format!(
        "WITH found AS (
           UPDATE writefence_rows SET value = value WHERE workspace = $1 AND key = $2 RETURNING 1
         ) SELECT EXISTS (SELECT FROM found), {NOW}"
    );
    let parameters = [&database.space.name, &receipt.key].map(|it| (it as _, Type::BYTEA));
    let Some(row) = connection.query(&find, &parameters)?.pop() else { return Ok(None) };
    let (landed, now) =
        (row.try_get::<_, bool>(0)?, Time(row.try_get::<_, i64>(1)?.cast_unsigned()));
    if !landed && now.distance(receipt.time) >= RECEIPT_LIFE {
        return Err(PgError::rejected("that was too long ago to look it up"));
    }
    Ok(Some(landed))
}

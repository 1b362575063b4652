//! One session on the server: its settings, its statements, and a time limit on every wait.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use engine::lock;
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row, SimpleQueryMessage, Statement};

use super::dial::{NotifyCallback, dial};
use super::error::{PgError, PgResult};
use super::{Address, background, layout, pooling};

/// How long the server may take over a small request.
pub const ANSWER_WAIT: Duration = Duration::from_secs(5);
/// The server ends a transaction that is silent this long. Others wait longer for its lock.
pub const STALL: Duration = Duration::from_secs(3);
const HEARTBEAT: Duration = Duration::from_millis(500);
/// Heartbeats cover a caller's work between two requests for this long. It may hang on a disk.
const LONGEST_WORK: Duration = Duration::from_secs(60);
/// A pooled connection is closed after this, since a server has few to give.
const LONGEST_REST: Duration = Duration::from_secs(30);

pub type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

#[derive(Clone, Copy)]
pub enum Duty {
    Standing,
    InTransaction,
    Pooled,
}

pub struct Connection {
    pub client: Client,
    /// The server's process for this session.
    pub backend: i32,
    /// Tells its table from all others.
    pub table: u64,
    pub statements: Statements,
    socket: AbortHandle,
    /// And since when, or since which request.
    duty: Mutex<(Duty, Instant)>,
    fault: Mutex<Option<PgError>>,
}

pub struct Statements {
    /// The time and the server's process; the rows among some keys, the large ones without a value; and which of some
    /// ranges are empty.
    pub open: Statement,
    pub get: Statement,
    pub ascending: Statement,
    pub descending: Statement,
    pub save: Statement,
}

pub const NOW: &str = "greatest(floor(extract(epoch FROM clock_timestamp()) * 1000)::int8, 0)";

/// Larger rows are not fetched ahead.
pub const SMALL_BYTES: usize = 4096;
const PROBE: &str =
    "SELECT ctid, key, value FROM writefence_rows WHERE workspace = $1 AND key = wanted LIMIT 1";

impl Statements {
    async fn prepare(client: &Client) -> Result<Self, tokio_postgres::Error> {
        // With `key = ANY(...)`, the planner may choose to read the whole workspace.
        let open = format!(
            "SELECT NULL::bytea, int8send({NOW}), int4send(pg_backend_pid()) UNION ALL
             SELECT key, CASE WHEN length(value) <= {SMALL_BYTES} THEN value END, NULL
             FROM unnest($2::bytea[]) AS wanted, LATERAL ({PROBE}) AS found UNION ALL
             SELECT low, NULL, high FROM unnest($3::bytea[], $4::bytea[]) AS gap(low, high)
             WHERE (SELECT key FROM writefence_rows WHERE workspace = $1 AND key >= low
                    AND key < high ORDER BY key LIMIT 1) IS NULL"
        );
        let [ascending, descending] = ["ASC", "DESC"].map(|order| {
            format!(
                "SELECT key, value FROM writefence_rows
                 WHERE workspace = $1 AND key >= $2 AND key < $3 ORDER BY key {order} LIMIT $4"
            )
        });
        let get = "SELECT value FROM writefence_rows WHERE workspace = $1 AND key = $2";
        let save = format!(
            "WITH gone AS (DELETE FROM writefence_rows WHERE ctid = ANY(ARRAY(
               SELECT ctid FROM unnest($2::bytea[]) AS wanted, LATERAL ({PROBE}) AS found)))
             INSERT INTO writefence_rows SELECT $1, * FROM unnest($3::bytea[], $4::bytea[])
             ON CONFLICT (workspace, key) DO UPDATE SET value = excluded.value"
        );
        let (open, get, ascending, descending, save) = tokio::try_join!(
            biased;
            client.prepare(&open),
            client.prepare(get),
            client.prepare(&ascending),
            client.prepare(&descending),
            client.prepare(&save),
        )?;
        Ok(Self { open, get, ascending, descending, save })
    }
}

/// These come after `PGOPTIONS` and the role's defaults, so that neither weakens a guarantee.
/// Every query is one probe of the primary key, whatever the statistics of a new table say.
fn settings() -> String {
    format!(
        "SET idle_in_transaction_session_timeout = {stall};
         SET statement_timeout = '60s'; SET lock_timeout = {stall};
         SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2;
         SET tcp_keepalives_count = 3; SET tcp_user_timeout = '10s';
         SET default_transaction_isolation = 'read committed';
         SET plan_cache_mode = force_generic_plan; SET jit = off;
         SET enable_seqscan = off; SET enable_bitmapscan = off;
         SELECT pg_backend_pid(), pg_is_in_recovery(), set_config('synchronous_commit',
           CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply'
           ELSE 'on' END, false), current_setting('default_transaction_read_only'),
           current_setting('writefence.in_use', true);
         SET writefence.in_use = 'yes'",
        stall = STALL.as_millis()
    )
}

pub fn field(messages: &[SimpleQueryMessage], index: usize) -> Option<&str> {
    messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.try_get(index).ok()?,
        _ => None,
    })
}

/// One round trip, if the table is there.
async fn set_up(client: &Client) -> PgResult<(i32, u64, Statements)> {
    let look = async || {
        let (version, statements) = tokio::join!(
            biased;
            client.simple_query(layout::READ_VERSION),
            Statements::prepare(client)
        );
        Ok::<_, tokio_postgres::Error>((version?, statements))
    };
    let settings = settings();
    let (session, table) = tokio::join!(biased; client.simple_query(&settings), look());
    let session = session?;
    if field(&session, 4) == Some("yes") {
        return Err(pooling::refusal());
    }
    if field(&session, 1) == Some("t") {
        return Err(PgError::Away("it is a standby".into()));
    }
    if field(&session, 3) == Some("on") {
        return Err(PgError::Away("it is read-only, by default_transaction_read_only".into()));
    }
    let (version, statements) = match table {
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
            client.batch_execute(&layout::create()).await?;
            look().await?
        }
        table => table?,
    };
    if field(&version, 0) != Some(layout::VERSION) {
        return Err(PgError::rejected(format!(
            "its table writefence_rows is not of layout {}, and may be from a newer writefence",
            layout::VERSION
        )));
    }
    if field(&version, 2) != Some("t") {
        client.batch_execute(&layout::note_life()).await?;
    }
    let backend = field(&session, 0).and_then(|pid| pid.parse().ok());
    let table = field(&version, 1).and_then(|id| id.parse().ok()).unwrap_or(0);
    Ok((backend.ok_or_else(|| PgError::rejected("it names no process"))?, table, statements?))
}

impl Connection {
    pub fn open(address: &Address, on_news: Option<NotifyCallback>) -> PgResult<Arc<Self>> {
        let (client, socket) = dial(address, on_news)?;
        let ready = background::wait(ANSWER_WAIT, set_up(&client)).unwrap_or(Err(PgError::Silent));
        let (backend, table, statements) = ready.inspect_err(|_| socket.abort())?;
        let (duty, fault) = (Mutex::new((Duty::Standing, Instant::now())), Mutex::default());
        let connection = Arc::new(Self { client, backend, table, statements, socket, duty, fault });
        background::runtime()?.spawn(look_after(Arc::downgrade(&connection)));
        Ok(connection)
    }

    pub fn assign(&self, duty: Duty) {
        *lock(&self.duty) = (duty, Instant::now());
    }

    /// Any fault but a lock that was not granted ends the session, and so all that it holds.
    pub fn wait<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> PgResult<T> {
        self.check()?;
        let answer = background::wait(limit, request);
        lock(&self.duty).1 = Instant::now();
        let answer = answer.map_or(Err(PgError::Silent), |answer| Ok(answer?));
        answer.inspect_err(|fault| {
            if !matches!(fault, PgError::Locked) {
                self.close(fault.clone());
            }
        })
    }

    pub fn run(&self, commands: &str) -> PgResult<()> {
        self.wait(ANSWER_WAIT, self.client.batch_execute(commands))
    }

    /// For what is too rare to be prepared.
    pub fn query(&self, query: &str, parameters: &[Parameter<'_>]) -> PgResult<Vec<Row>> {
        self.wait(ANSWER_WAIT, self.client.query_typed(query, parameters))
    }

    /// Fails if the session is known to be over.
    pub fn check(&self) -> PgResult<()> {
        match lock(&self.fault).clone() {
            Some(fault) => Err(fault),
            None if self.client.is_closed() => {
                Err(PgError::Away("the connection was closed".into()))
            }
            None => Ok(()),
        }
    }

    pub fn close(&self, fault: PgError) {
        lock(&self.fault).get_or_insert(fault);
        self.socket.abort();
    }
}

/// Tells the server that an open transaction is not stalled. A stopped process tells it nothing.
async fn look_after(connection: Weak<Connection>) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        let Some(connection) = connection.upgrade().filter(|it| it.check().is_ok()) else { return };
        let duty = lock(&connection.duty);
        match (duty.0, duty.1.elapsed()) {
            // A bare Sync cannot fail, so it cannot spoil the transaction.
            (Duty::InTransaction, quiet) if quiet < LONGEST_WORK => {
                background::send(connection.client.check_connection());
            }
            (Duty::Pooled, quiet) if quiet > LONGEST_REST => {
                connection.close(PgError::Away("the connection was idle".into()));
            }
            _ => {}
        }
    }
}

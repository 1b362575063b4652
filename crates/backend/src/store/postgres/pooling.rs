//! Finding out a pooler that hands one session of the server to several clients. Locks belong to
//! sessions, so they would exclude nobody.

use tokio_postgres::Client;

use super::connection::{ANSWER_WAIT, field};
use super::dial::dial;
use super::error::{PgError, PgResult};
use super::{Address, background};

pub fn refusal() -> PgError {
    PgError::rejected(
        "a pooler shares its sessions between clients, so locks would not hold. Use the pooler's \
         session mode, or the database's own port",
    )
}

/// It changes no setting. While a second client is in a transaction, such a pooler has either given
/// it the first one's session, or has to be lucky to give the first one the same again.
pub fn probe(address: &Address) -> PgResult<()> {
    let lines = [dial(address, None)?, dial(address, None)?];
    let backend = async |client: &Client, begin: &str| {
        let answer = client.simple_query(&format!("{begin} SELECT pg_backend_pid()")).await?;
        Ok::<_, PgError>(field(&answer, 0).map(String::from))
    };
    let is_own = background::wait(ANSWER_WAIT, async {
        let (one, other) = (&lines[0].0, &lines[1].0);
        let first = backend(one, "").await?;
        let is_own = backend(other, "BEGIN;").await? != first && backend(one, "").await? == first;
        other.batch_execute("ROLLBACK").await?;
        Ok(is_own)
    });
    lines.iter().for_each(|(_, socket)| socket.abort());
    is_own.unwrap_or(Err(PgError::Silent))?.then_some(()).ok_or_else(refusal)
}

//! What can go wrong with the database, sorted by what a caller can do about it.

use std::error::Error;
use std::io;

use engine::{Fault, FaultKind};
use tokio_postgres::error::SqlState;

use super::Address;

#[derive(Clone)]
pub enum PgError {
    /// The connection is gone, or none could be made. Another try may work.
    Away(String),
    /// No answer came in time.
    Silent,
    /// Another session kept a lock.
    Locked,
    Tls(String),
    /// The server or our settings say no, and will again.
    Rejected(String),
}

pub type PgResult<T> = Result<T, PgError>;

impl PgError {
    pub fn rejected(cause: impl Into<String>) -> Self {
        Self::Rejected(cause.into())
    }

    pub fn cause(&self) -> &str {
        match self {
            Self::Away(cause) | Self::Tls(cause) | Self::Rejected(cause) => cause,
            Self::Silent => "it did not answer in time",
            Self::Locked => "another session holds a lock",
        }
    }

    /// For a fault before which nothing was saved.
    pub fn to_fault(&self, address: &Address) -> Fault {
        let (server, cause) = (address.server(), self.cause());
        match self {
            Self::Away(_) | Self::Silent => Fault::new(
                FaultKind::Unavailable,
                format!("{server} is away: {cause}. Try again later."),
            ),
            Self::Locked => {
                Fault::new(FaultKind::Unavailable, "Another process has kept the store locked.")
            }
            Self::Tls(_) | Self::Rejected(_) => {
                Fault::new(FaultKind::Io, format!("Cannot use {server}: {cause}."))
            }
        }
    }

    /// The same in the middle of a call, which can start over on a new connection.
    pub fn interruption(&self, address: &Address) -> Fault {
        match self {
            Self::Rejected(_) => self.to_fault(address),
            _ => Fault::new(FaultKind::Interrupted, self.to_fault(address).detail),
        }
    }
}

impl From<io::Error> for PgError {
    fn from(error: io::Error) -> Self {
        Self::Away(error.to_string())
    }
}

impl From<tokio_postgres::Error> for PgError {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(said) = error.as_db_error() {
            // Its detail can quote a row, so only the message is passed on.
            let (state, message) = (said.code(), said.message().trim_end_matches('.').to_owned());
            // Connection exceptions, rollbacks, and shutdowns or cancellations.
            let passes = ["08", "40", "57"].iter().any(|class| state.code().starts_with(class));
            return match *state {
                SqlState::LOCK_NOT_AVAILABLE => Self::Locked,
                SqlState::PROTOCOL_VIOLATION => Self::Rejected(message),
                SqlState::TOO_MANY_CONNECTIONS
                | SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT
                | SqlState::IN_FAILED_SQL_TRANSACTION => Self::Away(message),
                _ if passes => Self::Away(message),
                _ => Self::Rejected(message),
            };
        }
        match error.source() {
            _ if error.is_closed() => Self::Away("the connection was closed".into()),
            Some(source) => match source.downcast_ref::<io::Error>() {
                Some(io) => match io.get_ref().and_then(|it| it.downcast_ref::<rustls::Error>()) {
                    Some(tls) => Self::Tls(format!("TLS failed: {tls}")),
                    None => Self::Away(io.to_string()),
                },
                None => Self::rejected(source.to_string()),
            },
            None => Self::rejected(error.to_string()),
        }
    }
}

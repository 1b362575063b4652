//! Stores. They load and save bytes, and decide nothing.

mod embedded;
mod postgres;

use std::time::{SystemTime, UNIX_EPOCH};

pub use embedded::{Medium, RedbStore, silence_caught_panics};
pub use postgres::{Address, PostgresStore};

use crate::protocol::{Span, Time};
use crate::seams::Clock;

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        Time(Span::from(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()).0)
    }
}

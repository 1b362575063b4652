//! Stores. They load and save bytes, and decide nothing.

mod embedded;
mod panics;
mod root_lock;

use std::time::{SystemTime, UNIX_EPOCH};

pub use embedded::RedbStore;
pub use panics::silence_caught_panics;

use crate::protocol::{Span, Time};
use crate::seams::Clock;

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        time_of(SystemTime::now())
    }
}

pub fn time_of(moment: SystemTime) -> Time {
    Time(Span::from(moment.duration_since(UNIX_EPOCH).unwrap_or_default()).0)
}

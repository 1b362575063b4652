//! This machine's wall clock.

use std::time::SystemTime;

use engine::traits::Clock;
use protocol::Time;

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        SystemTime::now().into()
    }
}

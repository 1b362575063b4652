//! This machine's wall clock.

use std::time::SystemTime;

use engine::traits::Clock;
use protocol::{Time, Uptime};

use crate::os;

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        SystemTime::now().into()
    }

    fn uptime(&self) -> Option<Uptime> {
        Some(Uptime { boot: os::boot_id()?, elapsed: os::uptime() })
    }
}

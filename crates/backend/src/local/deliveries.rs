//! Telling one event that a host hands to several hooks from several events.
//!
//! The latest events are kept in a small table of fixed size, so nothing has to be swept.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use engine::traits::Clock;
use protocol::{Span, Time};

use super::{StateFolder, SystemClock};

const TABLE: &str = "deliveries";
const SLOTS: u64 = 1024;
/// A host may run one event's hooks in turn, each for as long as it is allowed.
const REMEMBERED_FOR: Span = Span::seconds(30);
/// The lock is held for two system calls.
const LOCK_WAIT: Duration = Duration::from_millis(50);

/// False if `event` has just come by another `route`. The same route brings it only if it happens
/// again. In doubt it is true, since handling an event twice loses nothing.
pub fn is_first(folder: &StateFolder, event: u64, route: u64) -> bool {
    take(folder, event, route).unwrap_or(true)
}

fn take(folder: &StateFolder, event: u64, route: u64) -> io::Result<bool> {
    let mut options = File::options();
    let table =
        options.read(true).write(true).create(true).truncate(false).open(folder.join(TABLE))?;
    let began = Instant::now();
    while let Err(error) = table.try_lock() {
        if began.elapsed() > LOCK_WAIT {
            return Err(error.into());
        }
        std::thread::yield_now();
    }
    let (mut slot, now) = ([[0; 8]; 3], SystemClock.now());
    let offset = event % SLOTS * size_of_val(&slot) as u64;
    table.read_at(slot.as_flattened_mut(), offset)?;
    let [last_event, last_route, at] = slot.map(u64::from_le_bytes);
    if last_event == event && last_route != route && now.distance(Time(at)) < REMEMBERED_FOR {
        return Ok(false);
    }
    table.write_all_at([event, route, now.0].map(u64::to_le_bytes).as_flattened(), offset)?;
    Ok(true)
}

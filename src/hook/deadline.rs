//! Answering in time, whatever the work is stuck on.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use engine::api::{Reason, Refusal, Result};

/// As the main thread has, for commands that nest deeply.
const STACK_BYTES: usize = 8 << 20;

/// Work that is late is left half done. That is a crash like any other, which the engine survives.
pub fn in_time<T: Send + 'static>(
    due: Instant,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let worker =
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || _ = sender.send(work()));
    worker.map_err(|error| Refusal::io("start a thread", error))?;
    receiver.recv_timeout(due.saturating_duration_since(Instant::now())).map_err(|error| {
        match error {
            RecvTimeoutError::Timeout => Refusal::new(Reason::Busy, "It ran out of time."),
            RecvTimeoutError::Disconnected => Refusal::new(Reason::IoError, "It hit a bug."),
        }
    })?
}

//! JSON lines on standard error, from a thread of their own: a stalled reader must not stall calls.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use backend::local::SystemClock;
use engine::timestamp;
use engine::traits::Clock;
use serde_json::{Value, json};

/// One more is dropped, and counted.
const WAITING_LINES: usize = 4096;
const POLL_EVERY: Duration = Duration::from_millis(1);

pub struct Log {
    lines: SyncSender<String>,
    unwritten: Arc<AtomicUsize>,
    dropped: AtomicU64,
}

impl Log {
    pub fn start() -> io::Result<Self> {
        let (lines, waiting) = mpsc::sync_channel::<String>(WAITING_LINES);
        let unwritten = Arc::new(AtomicUsize::new(0));
        let left = unwritten.clone();
        thread::Builder::new().spawn(move || {
            for line in waiting {
                _ = io::stderr().write_all(line.as_bytes());
                left.fetch_sub(1, SeqCst);
            }
        })?;
        Ok(Self { lines, unwritten, dropped: AtomicU64::new(0) })
    }

    /// Fields that are null are left out.
    pub fn write(&self, event: &str, fields: Value) {
        let mut line = json!({ "time": timestamp(SystemClock.now()), "event": event });
        if let (Some(line), Value::Object(fields)) = (line.as_object_mut(), fields) {
            line.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        }
        self.unwritten.fetch_add(1, SeqCst);
        if self.lines.try_send(format!("{line}\n")).is_err() {
            self.unwritten.fetch_sub(1, SeqCst);
            self.dropped.fetch_add(1, SeqCst);
        }
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(SeqCst)
    }

    pub fn flush(&self, longest: Duration) {
        let began = Instant::now();
        while self.unwritten.load(SeqCst) > 0 && began.elapsed() < longest {
            thread::sleep(POLL_EVERY);
        }
    }
}

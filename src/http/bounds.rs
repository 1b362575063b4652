//! The limits of the listener. `specs/http.md` lists them.

use std::time::Duration;

pub const CONNECTIONS: usize = 1024;
pub const HEADER_BYTES: usize = 64 * 1024;
/// How long a client may take for its headers, be idle between requests, pause within a body, or
/// leave an answer unread.
pub const CLIENT_WAIT: Duration = Duration::from_secs(10);
pub const BODY_WAIT: Duration = Duration::from_secs(60);
/// How long a connection is still read after its last answer.
pub const LINGER: Duration = Duration::from_secs(2);

/// Longer than a write waits for the store's lock, and shorter than Docker waits for a process.
pub const STOP_WAIT: Duration = Duration::from_secs(8);
/// For threads to end, after that.
pub const LAST_WORDS: Duration = Duration::from_millis(500);

/// So many that no request queues for one.
pub const THREADS: usize = CONNECTIONS;
pub const OPEN_FILES: u64 = 10_000;

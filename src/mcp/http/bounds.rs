//! The limits of MCP over HTTP, beyond those of the listener. `specs/http.md` lists them.

use std::time::Duration;

pub const BODY_BYTES: usize = crate::mcp::input_limits::MESSAGE_BYTES;
/// The bodies of all requests in flight, together.
pub const ALL_BODY_BYTES: usize = 256 << 20;

/// A request is in flight until its call ends, even if its client has left.
pub const REQUESTS: usize = 512;
pub const REQUESTS_PER_TOKEN: usize = 128;

/// For each token, or in all on a server without tokens.
pub const SESSIONS: usize = 256;
pub const SESSION_IDLE: Duration = Duration::from_secs(1800);
/// How long a session keeps an answer for a client that lost its connection.
pub const ANSWER_KEPT: Duration = Duration::from_secs(15);

pub const HEALTH_WAIT: Duration = Duration::from_secs(2);

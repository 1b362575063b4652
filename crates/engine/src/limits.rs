//! The limits that callers can meet. `docs/files.md` lists them.

use std::time::Duration;

const MIB: usize = 1 << 20;

pub const FILE_BYTES: usize = 8 * MIB;
/// Hooks guard a larger file by its size and time.
pub const HASHED_BYTES: u64 = 256 * MIB as u64;
pub const REQUEST_BYTES: usize = 12 * MIB;
/// All the files that one call looks at, together.
pub const BYTES_PER_CALL: usize = 256 * MIB;
/// Paths or edits in one call.
pub const ITEMS_PER_CALL: usize = 1000;
pub const PATH_BYTES: usize = 1024;
/// The untracked files that a snapshot of the tree lists. Folders past that are left out.
pub const UNTRACKED_FILES: usize = 20_000;
/// What one snapshot saves of tracked and of untracked files. Of the rest it keeps hashes.
pub const SNAPSHOT_TRACKED_BYTES: u64 = 256 * MIB as u64;
pub const SNAPSHOT_UNTRACKED_BYTES: u64 = 32 * MIB as u64;
pub const NOTE_CHARS: usize = 20_000;
/// The name of an agent or a checkpoint.
pub const NAME_CHARS: usize = 64;
/// The name by which an agent is addressed. A subagent's is longer than its parent's.
pub const RECIPIENT_CHARS: usize = 2 * NAME_CHARS;
pub const REQUEST_ID_CHARS: usize = 200;
/// The shared files that are kept up to date without being asked for.
pub const SHARED_FILES: usize = 1000;
pub const LIVE_SNAPSHOTS: usize = 1000;
/// A status, an error, a reason or the like.
pub const REMARK_CHARS: usize = 500;
/// A state document, a packet, an output or a session's context, as JSON.
pub const DOCUMENT_BYTES: usize = MIB;
/// Tasks and hand-off packets that are unfinished.
pub const OPEN_JOBS: u64 = 100_000;
pub const UNITS_PER_CALL: usize = 10_000;
/// The entries on one page of a log or a queue.
pub const PAGE_ITEMS: usize = 500;
/// Those entries as JSON, and any one of them. An answer also has fields around them.
pub const PAGE_CHARS: usize = 30_000;
pub const ITEM_CHARS: usize = 24_000;
/// One answer of an MCP tool.
pub const ANSWER_CHARS: usize = 36_000;

pub const LONGEST_WAIT: Duration = Duration::from_secs(240);
/// How long a call waits for the store's lock before it answers `busy`.
pub const LOCK_WAIT: Duration = Duration::from_secs(5);
/// How long one call waits for git's answers about shared files, in all.
pub const GIT_WAIT: Duration = Duration::from_secs(4);

/// How long a host's own write keeps other writers waiting, if its second hook does not come.
pub const WRITE_LEASE: Duration = Duration::from_secs(3);

/// Two changes can share a tick of the file clock, so a younger stat proves nothing.
pub const RACY_STAT_WINDOW: Duration = Duration::from_secs(2);

pub const DEFAULT_CLAIM: Duration = Duration::from_secs(1800);
pub const DEFAULT_SNAPSHOT: Duration = Duration::from_secs(600);
/// Many MCP clients give up on a call after a minute.
pub const DEFAULT_WAIT: Duration = Duration::from_secs(50);
pub const DEFAULT_PAGE: usize = 50;
pub const DEFAULT_HISTORY: usize = 30;

//! The entries that a session's units and changes are in the log.

use engine::log::{self, Keep};
use engine::store::Channel;
use engine::{Attempt, Txn};
use protocol::JobId;
use serde::{Deserialize, Serialize};

pub fn channel(session: &str, name: &[&str]) -> Channel {
    Channel::of(&[&["session", session], name].concat())
}

/// Returns the session's new version.
pub fn note_change(txn: &mut Txn<'_>, session: &str, keep: Keep, change: Change) -> Attempt<u64> {
    Ok(log::append(txn, &[channel(session, &["changes"])], keep, change)?.id)
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnitSpec {
    pub unit_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub description: String,
    pub priority: Priority,
    #[serde(default)]
    pub dependencies: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    Medium,
    High,
}

/// One change to a session. It names the entry that holds the thing, so that a delta stays small
/// to scan.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Unit(JobId),
    Discovery(u64),
    Output(u64),
}

//! The records that the protocol keeps.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Agent, AgentId, Claim, Content, Generation, Handoff, Intent, Job, JobId, Key, Lease};
use crate::{Notice, OpenWrite, Receipt, RequestKey, Snapshot, Terms, Time, Version};

/// A workspace, or the part of one that an operation touches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub generation: Generation,
    /// Views from before this generation count as fenced: their fences have been swept away.
    pub floor: Generation,
    pub artifacts: BTreeMap<Key, Artifact>,
    pub intents: BTreeMap<Key, Intent>,
    pub leases: BTreeMap<Key, Lease>,
    pub open_writes: BTreeMap<(AgentId, Key), OpenWrite>,
    pub claims: BTreeMap<Key, Claim>,
    pub fences: BTreeMap<(AgentId, Key), Fence>,
    /// The last hand-off of each path, once it is over. A live one is part of its claim.
    pub ended_handoffs: BTreeMap<Key, Handoff>,
    pub jobs: BTreeMap<JobId, Job>,
    pub snapshots: BTreeMap<SmolStr, Snapshot>,
    pub receipts: BTreeMap<RequestKey, Receipt>,
    /// What each agent has yet to be told, and since when.
    pub notices: BTreeMap<(AgentId, Notice), Time>,
}

/// The recorded state of one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Artifact {
    pub version: Version,
    pub content: Content,
    pub author: Agent,
}

impl Artifact {
    const NEVER_SEEN: Self =
        Self { version: Version(0), content: Content::ABSENT, author: Agent::OUTSIDE };
}

/// What is left of a claim that its holder did not release.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fence {
    /// The holder's views from before this generation no longer write.
    pub generation: Generation,
    pub cause: Cause,
    pub at: Time,
    /// The holder has read in this scope since, so it may write without a base again.
    pub reread: bool,
    /// The claim that `reacquire` may take again.
    pub lapsed: Option<Terms>,
}

/// Why a claim ended, if not by release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Expired,
    Died,
    Forced,
    Transferred,
}

impl State {
    pub fn artifact(&self, key: &Key) -> &Artifact {
        static NEVER_SEEN: Artifact = Artifact::NEVER_SEEN;
        self.artifacts.get(key).unwrap_or(&NEVER_SEEN)
    }
}

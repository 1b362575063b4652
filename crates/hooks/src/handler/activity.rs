//! How far an agent has been told, and the end of its work.

use std::collections::BTreeSet;

use engine::store::{CLAIMS, Tag};
use engine::{Attempt, Txn};
use protocol::{Agent, Time};
use serde::{Deserialize, Serialize};

use super::git::Seen;

pub type Activity = engine::activity::Activity<Progress>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// When its first snapshot of the tree was complete. Without git, that stands for a commit.
    pub began: Option<Time>,
    /// When its present turn began, and the first event since.
    pub turn: Option<(Time, u64)>,
    /// The first event that has not been searched for its own work being undone, and for news.
    pub unchecked_event: Option<u64>,
    pub untold_event: Option<u64>,
    /// The first that has not been looked at for conflicts to come.
    #[serde(default)]
    pub unforeseen_event: Option<u64>,
    /// A digest of the claims that it was last told of.
    pub claims_told: u64,
    /// Digests of the lasting warnings that the user has had.
    pub warned: BTreeSet<u64>,
    /// In a store that replaced another, this shows who came from that.
    pub has_started: bool,
    #[serde(default)]
    pub git: Seen,
}

/// The claims and jobs of the caller and of its subagents.
pub fn release_all(txn: &mut Txn<'_>) -> Attempt<()> {
    txn.load_under(&CLAIMS, &Tag::Claim.row())?;
    let caller = txn.protocol().caller.clone();
    let names: Vec<Agent> =
        [caller.agent.clone()].into_iter().chain(txn.views().owner().cloned()).collect();
    let is_own = |holder: &Agent| names.iter().any(|name| holder.is_within(name));
    let holders = txn.state().claims.values().map(|claim| claim.holder.clone());
    for holder in holders.filter(is_own).collect::<BTreeSet<Agent>>() {
        txn.protocol_mut().caller.agent = holder;
        txn.protocol_mut().release(None);
    }
    txn.protocol_mut().caller = caller;
    team::drop_jobs_of(txn, is_own)
}

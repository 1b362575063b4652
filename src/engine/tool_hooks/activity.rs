//! Which hosted agents are at work, and how far each has been told.
//!
//! It is one unsynced note for each agent and checkout. Losing it can cost a denial, or a notice
//! that is repeated.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Hooks;
use crate::engine::{
    Attempt, identity::note_name, rows::Tag, rows::encode, slice::CLAIMS, txn::Txn,
};
use crate::protocol::{Agent, CheckoutId, Span, Time};
use crate::seams::Notes;

/// A host that is killed reports no end, so silence for this long counts as one.
pub const AT_WORK_FOR: Span = Span::seconds(1800);
const HEARTBEAT: Span = Span::seconds(60);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    agent: Option<Agent>,
    last_heard: Time,
    ended: bool,
    /// The store that the rest is about.
    #[serde(default)]
    store: u64,
    #[serde(default)]
    pub progress: Progress,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// When its first snapshot of the tree was complete. Without git, that stands for a commit.
    pub began: Option<Time>,
    /// When its present turn began, and the first event since.
    pub turn: Option<(Time, u64)>,
    /// The first event that has not been searched for its own work being undone, and for news.
    pub unchecked_event: Option<u64>,
    pub untold_event: Option<u64>,
    /// A digest of the claims that it was last told of.
    pub claims_told: u64,
    /// Digests of the lasting warnings that the user has had.
    pub warned: BTreeSet<u64>,
    /// In a store that replaced another, this shows who came from that.
    pub has_started: bool,
}

fn topic(checkout: CheckoutId) -> String {
    format!("activity-{:x}", checkout.0)
}

impl Activity {
    pub fn load(notes: &dyn Notes, checkout: CheckoutId, notebook: &Agent) -> Self {
        let note = notes.get(&topic(checkout), &note_name(notebook));
        note.and_then(|note| serde_json::from_slice(&note).ok()).unwrap_or_default()
    }

    pub fn heard_from(&self, agent: &Agent, store: u64, now: Time) -> Self {
        let is_due = now.distance(self.last_heard) >= HEARTBEAT;
        Self {
            agent: Some(agent.clone()),
            last_heard: if is_due { now } else { self.last_heard },
            ended: false,
            store,
            progress: if self.store == store { self.progress.clone() } else { Progress::default() },
        }
    }

    /// A name that was given to it lives on with its server, or in another session.
    pub fn end(&mut self, notebook: &Agent) {
        (self.ended, self.agent) = (true, Some(notebook.clone()));
    }

    fn is_at_work(&self, now: Time) -> bool {
        !self.ended && now.distance(self.last_heard) < AT_WORK_FOR
    }
}

impl Hooks<'_> {
    pub(super) fn save_activity(&mut self) {
        if self.activity != self.saved_activity && self.engine.hosted().is_some() {
            self.notes().put(
                &topic(self.checkout),
                &note_name(&self.notebook),
                &encode(&self.activity),
            );
            self.saved_activity.clone_from(&self.activity);
        }
    }

    /// A subagent's session began with its parent's.
    pub(super) fn parents_beginning(&self) -> Option<Time> {
        let parent = Agent::new(self.notebook.0.split_once('/')?.0);
        Activity::load(self.notes(), self.checkout, &parent).progress.began
    }
}

impl Txn<'_> {
    fn activities(&self) -> impl Iterator<Item = (Agent, Activity)> + use<> {
        let notes = self.engine.seams().notes.all(&topic(self.checkout)).into_iter();
        let activities = notes.flat_map(|note| serde_json::from_slice::<Activity>(&note));
        activities.filter_map(|activity| Some((activity.agent.clone()?, activity)))
    }

    /// Those with a running process, and those whose hooks have been heard from lately.
    pub(in crate::engine) fn agents_at_work(&self) -> BTreeSet<Agent> {
        let (at_work, rest): (Vec<_>, Vec<_>) =
            self.activities().partition(|(_, activity)| activity.is_at_work(self.turn.now));
        // One server can outlive several sessions of its host.
        let has_ended = |agent: &Agent| rest.iter().any(|(name, it)| name == agent && it.ended);
        let running = self.engine.seams().presence.agents().into_iter();
        let running = running.filter(|agent| !has_ended(agent));
        running.chain(at_work.into_iter().map(|(agent, _)| agent)).collect()
    }

    /// When the hooks of each agent that is at work last ran.
    pub(in crate::engine) fn last_heard(&self) -> BTreeMap<Agent, Time> {
        let mut heard = BTreeMap::new();
        for (agent, activity) in self.activities().filter(|(_, it)| it.is_at_work(self.turn.now)) {
            let latest = heard.entry(agent).or_insert(activity.last_heard);
            *latest = activity.last_heard.max(*latest);
        }
        heard
    }

    pub(in crate::engine) fn agents_gone(&self) -> BTreeSet<Agent> {
        let ended = self.activities().filter(|(_, activity)| activity.ended);
        ended.map(|(agent, _)| agent).collect()
    }
}

/// The claims and jobs of the caller and of its subagents.
pub fn release_all(txn: &mut Txn<'_>) -> Attempt<()> {
    txn.load_under(&CLAIMS, &Tag::Claim.row())?;
    let caller = txn.turn.caller.clone();
    let names: Vec<Agent> =
        [caller.agent.clone()].into_iter().chain(txn.notebook.clone()).collect();
    let is_own = |holder: &Agent| {
        let mut rests = names.iter().filter_map(|name| holder.0.strip_prefix(name.0.as_str()));
        rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let holders = txn.turn.state.claims.values().map(|claim| claim.holder.clone());
    for holder in holders.filter(is_own).collect::<BTreeSet<Agent>>() {
        txn.turn.caller.agent = holder;
        txn.turn.release(None);
    }
    txn.turn.caller = caller;
    txn.drop_jobs_of(is_own)
}

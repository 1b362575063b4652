//! Which agents are at work.
//!
//! An agent with hooks has one unsynced note for each checkout. Losing it can cost a denial, or a
//! notice that is repeated.

use std::collections::{BTreeMap, BTreeSet};

use protocol::{Agent, CheckoutId, Span, Time};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::Txn;
use crate::identity::{self, note_name};
use crate::store::encode;
use crate::traits::Notes;

/// A host that is killed reports no end, so silence for this long counts as one.
pub const AT_WORK_FOR: Span = Span::seconds(1800);

const HEARTBEAT: Span = Span::seconds(60);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity<Progress> {
    agent: Option<Agent>,
    last_heard: Time,
    ended: bool,
    /// The store that the rest is about.
    store: u64,
    /// What the hooks keep for themselves.
    pub progress: Progress,
}

fn topic(checkout: CheckoutId) -> String {
    format!("activity-{:x}", checkout.0)
}

impl<Progress: Clone + Default + Serialize + DeserializeOwned> Activity<Progress> {
    pub fn load(notes: &dyn Notes, checkout: CheckoutId, owner: &Agent) -> Self {
        let note = notes.get(&topic(checkout), &note_name(owner));
        note.and_then(|note| serde_json::from_slice(&note).ok()).unwrap_or_default()
    }

    pub fn save(&self, notes: &dyn Notes, checkout: CheckoutId, owner: &Agent) {
        notes.put(&topic(checkout), &note_name(owner), &encode(self));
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
    pub fn end(&mut self, owner: &Agent) {
        (self.ended, self.agent) = (true, Some(owner.clone()));
    }
}

impl<Progress> Activity<Progress> {
    fn is_at_work(&self, now: Time) -> bool {
        !self.ended && now.distance(self.last_heard) < AT_WORK_FOR
    }
}

fn activities(txn: &Txn<'_>) -> impl Iterator<Item = (Agent, Activity<IgnoredAny>)> + use<> {
    let notes = txn.backend().notes.all(&topic(txn.checkout())).into_iter();
    let activities = notes.flat_map(|note| serde_json::from_slice::<Activity<IgnoredAny>>(&note));
    activities.filter_map(|activity| Some((activity.agent.clone()?, activity)))
}

/// Those with a running process, and those whose hooks have been heard from lately.
pub fn agents_at_work(txn: &Txn<'_>) -> BTreeSet<Agent> {
    let (at_work, rest): (Vec<_>, Vec<_>) =
        activities(txn).partition(|(_, activity)| activity.is_at_work(txn.now()));
    // One server can outlive several sessions of its host.
    let has_ended = |agent: &Agent| rest.iter().any(|(name, it)| name == agent && it.ended);
    let running = txn.backend().presence.agents().into_iter();
    let running = running.filter(|agent| !has_ended(agent));
    running.chain(at_work.into_iter().map(|(agent, _)| agent)).collect()
}

/// When the hooks of each agent that is at work last ran.
pub fn last_heard(txn: &Txn<'_>) -> BTreeMap<Agent, Time> {
    let mut heard = BTreeMap::new();
    for (agent, activity) in activities(txn).filter(|(_, it)| it.is_at_work(txn.now())) {
        let latest = heard.entry(agent).or_insert(activity.last_heard);
        *latest = activity.last_heard.max(*latest);
    }
    heard
}

pub fn agents_gone(txn: &Txn<'_>) -> BTreeSet<Agent> {
    let ended = activities(txn).filter(|(_, activity)| activity.ended);
    ended.map(|(agent, _)| agent).collect()
}

/// Whether an agent of this name is at work, or has called without a lasting process.
pub fn is_known(txn: &Txn<'_>, agent: &Agent) -> bool {
    agents_at_work(txn).contains(agent) || identity::has_called(&*txn.backend().notes, agent)
}

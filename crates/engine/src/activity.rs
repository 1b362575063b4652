//! Which agents are at work, where, and on what.
//!
//! An agent with hooks has one unsynced note for each checkout, and so has each checkout. Losing one
//! can cost a denial, or a notice that is repeated.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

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
const PLACES: &str = "checkouts";
const TURNS_KEPT: usize = 16;

/// What lets a person recognise an agent.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub host: Option<String>,
    /// The start of its first prompt.
    pub title: Option<String>,
    /// When its last turns began, oldest first.
    pub turns: Vec<Time>,
    /// Its last turn has ended.
    pub is_idle: bool,
}

impl About {
    pub fn begin_turn(&mut self, now: Time) {
        self.is_idle = false;
        self.turns.push(now);
        self.turns.drain(..self.turns.len().saturating_sub(TURNS_KEPT));
    }
}

/// Where a checkout was when a hook last looked. It outlasts a worktree that is removed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub checkout: CheckoutId,
    pub root: PathBuf,
    pub head: Option<String>,
    pub branch: Option<String>,
}

impl Place {
    pub fn save(&self, notes: &dyn Notes) {
        // A path that is not UTF-8 has no JSON.
        if let Ok(note) = serde_json::to_vec(self) {
            notes.put(PLACES, &format!("{:x}", self.checkout.0), &note);
        }
    }

    pub fn all(notes: &dyn Notes) -> Vec<Self> {
        notes.all(PLACES).iter().flat_map(|note| serde_json::from_slice(note)).collect()
    }
}

/// One agent in one checkout.
pub struct Sighting {
    pub agent: Agent,
    pub checkout: CheckoutId,
    pub is_at_work: bool,
    pub has_ended: bool,
    pub last_heard: Time,
    pub about: About,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity<Progress> {
    agent: Option<Agent>,
    last_heard: Time,
    ended: bool,
    /// The store that the rest is about.
    store: u64,
    pub about: About,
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
            about: self.about.clone(),
            store,
            progress: if self.store == store { self.progress.clone() } else { Progress::default() },
        }
    }

    /// Whether it is due to be saved, as a sign of life.
    pub fn is_newer_than(&self, saved: &Self) -> bool {
        self.last_heard != saved.last_heard
    }

    /// A name that was given to it lives on with its server, or in another session.
    pub fn end(&mut self, owner: &Agent) {
        (self.ended, self.agent) = (true, Some(owner.clone()));
    }
}

impl<Progress> Activity<Progress> {
    pub fn is_at_work(&self, now: Time) -> bool {
        !self.ended && now.distance(self.last_heard) < AT_WORK_FOR
    }
}

fn activities(txn: &Txn<'_>) -> impl Iterator<Item = (Agent, Activity<IgnoredAny>)> + use<> {
    activities_in(txn, txn.checkout())
}

pub fn activities_in<Progress: Default + DeserializeOwned>(
    txn: &Txn<'_>,
    checkout: CheckoutId,
) -> impl Iterator<Item = (Agent, Activity<Progress>)> + use<Progress> {
    let notes = txn.backend().notes.all(&topic(checkout)).into_iter();
    let activities = notes.flat_map(|note| serde_json::from_slice::<Activity<Progress>>(&note));
    activities.filter_map(|activity| Some((activity.agent.clone()?, activity)))
}

/// Those of this machine, the caller's own among them.
pub fn checkouts(txn: &Txn<'_>) -> BTreeSet<CheckoutId> {
    let places = Place::all(&*txn.backend().notes);
    places.iter().map(|place| place.checkout).chain([txn.checkout()]).collect()
}

/// All whose hooks have run in any checkout, the last to be heard from last.
pub fn everywhere(txn: &Txn<'_>) -> Vec<Sighting> {
    let running: BTreeSet<Agent> = txn.backend().presence.agents().into_iter().collect();
    let mut all = Vec::new();
    for checkout in checkouts(txn) {
        all.extend(activities_in::<IgnoredAny>(txn, checkout).map(|(agent, it)| Sighting {
            is_at_work: it.is_at_work(txn.now()) || (!it.ended && running.contains(&agent)),
            agent,
            checkout,
            has_ended: it.ended,
            last_heard: it.last_heard,
            about: it.about,
        }));
    }
    // An end is reported only in an agent's own checkout.
    let ends = all.iter().filter(|it| it.has_ended).map(|it| (it.agent.clone(), it.last_heard));
    let ends: BTreeMap<Agent, Time> = ends.collect();
    let is_over =
        |it: &Sighting| ends.get(&it.agent).is_some_and(|end| it.last_heard <= *end + HEARTBEAT);
    all.iter_mut().for_each(|it| it.is_at_work &= !is_over(it));
    all.sort_by_key(|it| it.last_heard);
    all
}

/// The same as [`agents_at_work`], for all checkouts.
pub fn at_work_anywhere(txn: &Txn<'_>) -> BTreeSet<Agent> {
    let all = everywhere(txn);
    let mut running = txn.backend().presence.agents();
    running.retain(|agent| !all.iter().any(|it| it.agent == *agent && it.has_ended));
    all.into_iter().filter(|it| it.is_at_work).map(|it| it.agent).chain(running).collect()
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

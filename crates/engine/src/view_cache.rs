//! What one agent last saw of one file.
//!
//! It serves front ends whose calls carry no view, and the guards that are best effort. It is an
//! unsynced note: losing it can cost a refusal or a warning, never a write.

use std::collections::BTreeMap;

use protocol::{Agent, Caller, Key, SessionId, ShortHash, Version, View};
use serde::{Deserialize, Serialize};

use crate::api::Notice;
use crate::identity::note_name;
use crate::store::encode;
use crate::traits::Notes;

const WRITES_REMEMBERED: usize = 8;
const STEPS_REMEMBERED: usize = 8;

/// From one version of a file to a later one.
pub type Step = (Version, Version);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadState {
    store: u64,
    pub agent: Agent,
    pub session: Option<SessionId>,
    pub last: Option<View>,
    /// The changes that the agent has been shown since it last wrote the whole file, oldest first.
    pub news: Vec<Step>,
    /// The last version of which it had the whole text, if a hook has moved `last` on since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub had_whole: Option<Version>,
    /// The newest version by others that a hook has told it of.
    #[serde(default)]
    pub told: Version,
    /// A hook has told it that its work here is gone, and it has not written the file since.
    #[serde(default)]
    pub lost_own_work: bool,
    /// The last write by its host's own tools that was denied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denied: Option<LastDenial>,
    /// A text that was refused as stale, and the version that it was made from.
    pub refused: Option<(ShortHash, Version)>,
    /// The agent's last few writes, and the newest version that they have been checked against.
    pub(crate) wrote: Vec<Version>,
    pub checked: Version,
}

/// A denial can count as a read, so what came before it has to be remembered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastDenial {
    pub delivery: u64,
    pub view_before: Option<View>,
    pub had_whole_before: Option<Version>,
    pub version: Version,
    /// What the denied write would have left.
    #[serde(default)]
    pub leaves: Option<ShortHash>,
}

impl ReadState {
    fn new(store: u64, agent: Agent, session: Option<SessionId>) -> Self {
        Self {
            store,
            agent,
            session,
            last: None,
            news: Vec::new(),
            had_whole: None,
            told: Version(0),
            lost_own_work: false,
            denied: None,
            refused: None,
            wrote: Vec::new(),
            checked: Version(0),
        }
    }

    pub fn hears_of(&mut self, step: Step) {
        self.news.drain(..self.news.len().saturating_sub(STEPS_REMEMBERED - 1));
        self.news.push(step);
    }

    fn is_blank(&self) -> bool {
        let has_denial = self.denied.is_some() || self.refused.is_some();
        self.last.is_none() && self.wrote.is_empty() && !has_denial && !self.lost_own_work
    }

    pub fn has_written(&mut self, version: Version) {
        self.wrote.drain(..self.wrote.len().saturating_sub(WRITES_REMEMBERED - 1));
        self.wrote.push(version);
        self.checked = version;
    }
}

struct Entry {
    saved: Option<ReadState>,
    state: ReadState,
    notice: Option<Notice>,
}

pub struct ViewCache<'a> {
    notes: &'a dyn Notes,
    store: u64,
    caller: Caller,
    owner: Option<Agent>,
    entries: BTreeMap<Key, Entry>,
}

fn topic(key: &Key) -> String {
    format!("{:016x}", key.id())
}

impl<'a> ViewCache<'a> {
    pub(crate) fn new(
        notes: &'a dyn Notes,
        store: u64,
        caller: Caller,
        owner: Option<Agent>,
    ) -> Self {
        Self { notes, store, caller, owner, entries: BTreeMap::new() }
    }

    /// For an agent that its host identifies: the name that its notes go by.
    pub fn owner(&self) -> Option<&Agent> {
        self.owner.as_ref()
    }

    pub fn of(&mut self, key: &Key) -> &mut ReadState {
        &mut self.entry(key).state
    }

    /// What every agent last saw of `key`.
    pub fn of_everyone(&self, key: &Key) -> Vec<ReadState> {
        self.notes.all(&topic(key)).iter().filter_map(|note| parse(note, self.store)).collect()
    }

    /// Nothing that this transaction has read counts as seen.
    pub fn clear(&mut self) {
        self.entries.clear();
    }

    /// The caller gets `notice` if the cache is saved, so that it gets it once.
    pub(crate) fn report_undone(&mut self, key: &Key, notice: Notice) {
        let entry = self.entry(key);
        entry.state.wrote.clear();
        entry.notice = Some(notice);
    }

    pub fn save(&mut self) -> Vec<Notice> {
        let entries = std::mem::take(&mut self.entries);
        // Anonymous callers cannot be told apart.
        if self.caller.agent == Agent::ANONYMOUS {
            return Vec::new();
        }
        for (key, Entry { saved, state, .. }) in &entries {
            if saved.as_ref().map_or(!state.is_blank(), |saved| saved != state) {
                self.notes.put(&topic(key), &self.note_name(), &encode(state));
            }
        }
        entries.into_values().filter_map(|entry| entry.notice).collect()
    }

    fn note_name(&self) -> String {
        note_name(self.owner().unwrap_or(&self.caller.agent))
    }

    fn entry(&mut self, key: &Key) -> &mut Entry {
        let name = self.note_name();
        self.entries.entry(key.clone()).or_insert_with(|| {
            let saved = self.notes.get(&topic(key), &name).and_then(|it| parse(&it, self.store));
            // All the processes of an agent that its host identifies share its notes.
            let session = self.caller.session.filter(|_| self.owner.is_none());
            let agent = self.caller.agent.clone();
            let state = match saved.clone() {
                Some(saved) if saved.session == session => ReadState { agent, ..saved },
                // A new process under an old name has read nothing, but the work is still its own.
                Some(ReadState { wrote, checked, .. }) => {
                    ReadState { wrote, checked, ..ReadState::new(self.store, agent, session) }
                }
                None => ReadState::new(self.store, agent, session),
            };
            Entry { saved, state, notice: None }
        })
    }
}

fn parse(note: &[u8], store: u64) -> Option<ReadState> {
    serde_json::from_slice(note).ok().filter(|seen: &ReadState| seen.store == store)
}

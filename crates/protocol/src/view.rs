//! Views: the proof that an agent has read a file, and the fences that void them.

use serde::{Deserialize, Serialize};

use crate::Version;
use crate::{Agent, AgentId, Denial, Fence, Generation, Guard, Key, ShortHash, Transition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct View {
    pub reader: AgentId,
    pub version: Version,
    pub generation: Generation,
    #[serde(rename = "mark")]
    pub hash: ShortHash,
    pub shown: Shown,
}

/// How much of the content the reader knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    Whole,
    /// This many bytes from the start of the text, and perhaps parts of the rest.
    Prefix(u64),
}

impl Shown {
    pub const PARTIAL_UNKNOWN: Self = Self::Prefix(0);

    /// What is known once the bytes `start..end` of a text of `length` have been shown too.
    pub fn and_page(self, start: u64, end: u64, length: u64) -> Self {
        match self {
            Self::Prefix(known) if start <= known && end >= length => Self::Whole,
            Self::Prefix(known) if start <= known => Self::Prefix(known.max(end)),
            unchanged => unchanged,
        }
    }

    /// What is known of new content, given whether every change from the old was shown.
    pub fn and_changes(self, all_shown: bool) -> Self {
        if self == Self::Whole && all_shown { Self::Whole } else { Self::PARTIAL_UNKNOWN }
    }
}

/// An agent's standing towards one artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mesi {
    Modified,
    Exclusive,
    Shared,
    Invalid,
}

impl Transition {
    /// The caller reads the recorded content.
    pub fn read(&mut self, key: &Key, shown: Shown) -> View {
        for agent in self.caller.selves() {
            for scope in key.lineage() {
                if let Some(fence) = self.state.fences.get_mut(&(agent.id(), scope)) {
                    fence.reread = true;
                }
            }
        }
        let artifact = self.state.artifact(key);
        self.view_of(artifact.version, artifact.content.short_hash(), shown)
    }

    /// The caller reads a version from the history.
    pub fn view_of(&self, version: Version, hash: ShortHash, shown: Shown) -> View {
        let (reader, generation) = (self.caller.agent.id(), self.state.generation);
        View { reader, version, generation, hash, shown }
    }

    /// A view is current when the file holds the bytes it names, whatever happened between.
    pub fn is_current(&self, key: &Key, view: &View) -> bool {
        self.state.artifact(key).content.short_hash() == view.hash
    }

    /// The standing of `agent`, whose last view of `key` was `view`.
    pub fn mesi(&self, agent: &Agent, key: &Key, view: Option<&View>) -> Mesi {
        let unfenced = |view: &View| {
            view.generation >= self.state.floor
                && self.fences_on(key, agent.id()).all(|fence| fence.generation <= view.generation)
        };
        let lapsed = key.lineage().any(|scope| {
            let claim = self.state.claims.get(&scope);
            claim.is_some_and(|claim| claim.holder == *agent && self.lapse(claim).is_some())
        });
        let current =
            |view: &View| self.is_current(key, view) || !self.guards(Guard::SharedCompares);
        if self.lease(key).is_some_and(|lease| lease.writer == *agent) {
            Mesi::Modified
        } else if self.holder(key).is_some_and(|(_, claim)| claim.holder == *agent) {
            Mesi::Exclusive
        } else if !lapsed && view.is_some_and(|view| current(view) && unfenced(view)) {
            Mesi::Shared
        } else {
            Mesi::Invalid
        }
    }

    /// Refuses a view from before a fence on its reader, or on whoever presents it.
    pub(crate) fn check_fences(
        &self,
        key: &Key,
        reader: AgentId,
        read_at: Generation,
    ) -> Result<(), Denial> {
        self.check_loaded(key, None)?;
        if self.caller.selves().all(|agent| agent.id() != reader) {
            self.check_loaded(key, Some(reader))?;
        }
        let agents = self.fenced_as().chain([reader]);
        let mut fences = agents.flat_map(|agent| self.fences_on(key, agent));
        match fences.find(|fence| read_at < fence.generation) {
            Some(fence) if self.guards(Guard::FenceRefusesView) => {
                Err(Denial::Fenced(Some(fence.clone())))
            }
            _ if read_at < self.state.floor && self.guards(Guard::FloorRefusesView) => {
                Err(Denial::Fenced(None))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a write without a base from a caller that has not read since it was fenced.
    pub(crate) fn check_reread(&self, key: &Key) -> Result<(), Denial> {
        let mut fences = self.fenced_as().flat_map(|agent| self.fences_on(key, agent));
        match fences.find(|fence| !fence.reread) {
            Some(fence) if self.guards(Guard::FenceRefusesBlindWrite) => {
                Err(Denial::Fenced(Some(fence.clone())))
            }
            _ => Ok(()),
        }
    }

    /// The agents whose fences hold for the caller.
    fn fenced_as(&self) -> impl Iterator<Item = AgentId> {
        let depth = if self.guards(Guard::ParentFenceRefuses) { usize::MAX } else { 1 };
        self.caller.selves().take(depth).map(Agent::id)
    }

    fn fences_on(&self, key: &Key, agent: AgentId) -> impl Iterator<Item = &Fence> {
        key.lineage().filter_map(move |scope| self.state.fences.get(&(agent, scope)))
    }
}

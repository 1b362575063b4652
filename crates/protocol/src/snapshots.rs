//! Snapshots: versions that coexisted, pinned against retention.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Denial, Guard, Key, Span, Time, Transition, Version};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Snapshot {
    pub cut: Vec<(Key, Version)>,
    /// A checkpoint has none, and stays until it is dropped.
    pub deadline: Option<Time>,
}

impl Transition {
    pub fn take_snapshot(
        &mut self,
        name: &SmolStr,
        keys: &[Key],
        length: Option<Span>,
    ) -> Result<Snapshot, Denial> {
        let cut = keys.iter().map(|key| (key.clone(), self.state.artifact(key).version)).collect();
        let snapshot = Snapshot { cut, deadline: length.map(|length| self.now + length) };
        // Moving a checkpoint would silently unpin the versions that someone relies on.
        if self.snapshot(name).is_ok_and(|taken| *taken != snapshot) {
            return Err(Denial::SnapshotNameTaken);
        }
        self.state.snapshots.insert(name.clone(), snapshot.clone());
        Ok(snapshot)
    }

    pub fn drop_snapshot(&mut self, name: &SmolStr) -> Result<Snapshot, Denial> {
        self.state.snapshots.remove(name).ok_or(Denial::SnapshotExpired)
    }

    pub fn snapshot(&self, name: &SmolStr) -> Result<&Snapshot, Denial> {
        let snapshot = self.state.snapshots.get(name);
        snapshot.filter(|snapshot| self.pins(snapshot)).ok_or(Denial::SnapshotExpired)
    }

    /// The version of `key` in a snapshot. It fails closed: never the live version instead.
    pub fn pinned(&self, name: &SmolStr, key: &Key) -> Result<Version, Denial> {
        if self.snapshot(name).is_err() && !self.guards(Guard::SnapshotFailsClosed) {
            return Ok(self.state.artifact(key).version);
        }
        let entry = self.snapshot(name)?.cut.iter().find(|(pinned, _)| pinned == key);
        entry.map(|(_, version)| *version).ok_or(Denial::NotInSnapshot)
    }

    pub(crate) fn pins(&self, snapshot: &Snapshot) -> bool {
        snapshot.deadline.is_none_or(|deadline| self.now < deadline)
    }
}

//! Keeping the record and the disk together, beside outside writers and across crashes.

use serde::{Deserialize, Serialize};

use crate::Version;
use crate::{Action, Agent, Artifact, Content, Guard, Key, NoticeKind, PendingUpdate, Transition};

/// The record is ahead of the disk, which may still hold this older version.
///
/// Saving the intents of a write is its commit point: whoever comes next finishes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Intent {
    pub version: Version,
    pub content: Content,
    /// For the copy of a shared file: the version that may have just taken its place.
    #[serde(rename = "coming", default, skip_serializing_if = "Option::is_none")]
    pub pending: Option<PendingUpdate>,
}

impl Intent {
    /// Content that is no known version.
    pub(crate) fn of_unknown(content: Content) -> Self {
        Self { version: Version(0), content, pending: None }
    }
}

impl Artifact {
    pub(crate) fn as_intent(&self) -> Intent {
        Intent { version: self.version, content: self.content, pending: None }
    }
}

/// How the disk stands to the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskStatus {
    Matches,
    /// The disk held something new, and that is now the recorded version.
    Adopted,
    /// The recorded version has yet to be put on the disk.
    Behind(Intent),
}

impl Transition {
    /// Whether `found` can be served as the recorded version, with nothing to save.
    pub fn agrees(&self, key: &Key, found: Content) -> bool {
        self.state.artifact(key).content == found && !self.state.intents.contains_key(key)
    }

    /// Compares what the disk holds with the record. People, git and formatters are ordinary
    /// writers: their bytes become the next version.
    pub fn compare_disk(&mut self, key: &Key, found: Content) -> DiskStatus {
        let recorded = self.state.artifact(key);
        let (matches, first) = (recorded.content == found, recorded.version == Version(0));
        if let Some(intent) = self.state.intents.get(key)
            && intent.content == found
            && !matches
            && self.guards(Guard::IntentIsFinished)
        {
            return DiskStatus::Behind(*intent);
        }
        let (author, overtaken) = (recorded.author.clone(), recorded.version);
        if self.state.intents.remove(key).is_some()
            && !matches
            && self.guards(Guard::OvertakenWriterIsTold)
        {
            self.tell(&author, key, NoticeKind::WriteOvertaken(overtaken));
        }
        if matches || !self.guards(Guard::OutsideEditIsAdopted) {
            return DiskStatus::Matches;
        }
        let (author, action) = match self.lease_writer(key, found) {
            Some(writer) => (writer.clone(), Action::Commit),
            None if first => (Agent::OUTSIDE, Action::FirstSeen),
            None => (Agent::OUTSIDE, Action::OutsideEdit),
        };
        self.advance(key, found, author, action, None);
        DiskStatus::Adopted
    }

    /// Notes what the disk holds, before the record moves ahead of it.
    pub fn intend(&mut self, key: &Key) {
        let intent = self.state.artifact(key).as_intent();
        self.state.intents.insert(key.clone(), intent);
    }

    /// The recorded version has been put on the disk.
    pub fn finish(&mut self, key: &Key) {
        self.state.intents.remove(key);
    }

    /// Keeps a late edit as a version, which it returns, and records what the file is to hold
    /// after it: the merge, or on a clash what it holds now.
    pub fn keep_late_edit(
        &mut self,
        key: &Key,
        found: Content,
        merged: Option<Content>,
    ) -> Version {
        let before = self.state.artifact(key).clone();
        let outcome = merged.unwrap_or(before.content);
        if outcome != before.content {
            self.intend(key);
        }
        let kept = self.advance(key, found, Agent::OUTSIDE, Action::LateEdit, None);
        if merged.is_none() && before.author != Agent::OUTSIDE {
            self.tell(&before.author, key, NoticeKind::EditKeptAside(kept));
        }
        if outcome != found {
            let (author, note) = match merged {
                Some(_) => (Agent::OUTSIDE, format!("merged version {}", kept.0)),
                None => (before.author, format!("version {} clashed and is kept aside", kept.0)),
            };
            self.advance(key, outcome, author, Action::Reconcile, Some(note.into()));
            if merged.is_some() {
                self.log_as_merge(key);
            }
        }
        kept
    }

    /// Keeps `found`, which stands in the way of an intent, and intends `outcome` in its place.
    /// That is the same write again if `found` is what a torn attempt at it left, or its merge
    /// with an outside edit that came first.
    pub fn renew_intent(&mut self, key: &Key, found: Content, outcome: Content) {
        let author = self.state.artifact(key).author.clone();
        self.advance(key, found, Agent::OUTSIDE, Action::LateEdit, None);
        self.intend(key);
        self.advance(
            key,
            outcome,
            author,
            Action::Reconcile,
            Some("finished after a crash".into()),
        );
    }
}

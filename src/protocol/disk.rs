//! Keeping the record and the disk together, beside outside writers and across crashes.

use serde::{Deserialize, Serialize};

use super::{Action, Agent, Content, Guard, Key, Mark, NoticeKind, Turn, Version};

/// The record is ahead of the disk, which may still hold this older version.
///
/// Saving the intents of a write is its commit point: whoever comes next finishes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Intent {
    pub version: Version,
    pub content: Content,
}

/// How the disk stands to the record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    Matches,
    /// The disk held something new, and that is now the recorded version.
    Adopted,
    /// The recorded version has yet to be put on the disk.
    Behind(Intent),
}

/// A file in the staging folder: new bytes that never went in, or what they displaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leftover {
    pub base: Mark,
    pub new: Mark,
}

impl Turn {
    /// Compares what the disk holds with the record. People, git and formatters are ordinary
    /// writers: their bytes become the next version.
    pub fn look(&mut self, key: &Key, found: Content) -> Sight {
        let recorded = self.state.artifact(key);
        let (matches, first) = (recorded.content == found, recorded.version == Version(0));
        if let Some(intent) = self.state.intents.get(key)
            && intent.content == found
            && !matches
            && self.guards(Guard::IntentIsFinished)
        {
            return Sight::Behind(*intent);
        }
        self.state.intents.remove(key);
        if matches || !self.guards(Guard::OutsideEditIsAdopted) {
            return Sight::Matches;
        }
        let action = if first { Action::FirstSeen } else { Action::OutsideEdit };
        self.advance(key, found, Agent::OUTSIDE, action, None);
        Sight::Adopted
    }

    /// Notes what the disk holds, before the record moves ahead of it.
    pub fn intend(&mut self, key: &Key) {
        let artifact = self.state.artifact(key);
        let intent = Intent { version: artifact.version, content: artifact.content };
        self.state.intents.insert(key.clone(), intent);
    }

    /// The recorded version has been put on the disk.
    pub fn finish(&mut self, key: &Key) {
        self.state.intents.remove(key);
    }

    /// Whether a staged file holds bytes that only an outside writer can have put there.
    pub fn is_late_edit(&self, leftover: Leftover, found: Content) -> bool {
        ![leftover.base, leftover.new].contains(&found.mark()) && self.guards(Guard::LeftoverIsKept)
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
        }
        kept
    }

    /// Keeps what a write in place left when it was cut short, and intends the write again.
    pub fn keep_torn_write(&mut self, key: &Key, found: Content) {
        let wanted = self.state.artifact(key).clone();
        let note = Some("left by a write that was cut short".into());
        self.advance(key, found, Agent::OUTSIDE, Action::LateEdit, note);
        self.intend(key);
        self.advance(key, wanted.content, wanted.author, Action::Reconcile, None);
    }
}

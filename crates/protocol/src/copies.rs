//! A shared file is one artifact with a copy in each checkout.
//!
//! A transition runs in one checkout. A copy that lags is an [`Intent`] there like any other: the record
//! is ahead of the disk. But an outside edit never overtakes it, since what is ahead is someone's
//! acknowledged work. It is an edit with an older base.

use serde::{Deserialize, Serialize};

use crate::{Action, Agent, Content, Guard, Intent, Key, NoticeKind, State, Transition, Version};

/// A version on its way to a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PendingUpdate {
    pub version: Version,
    pub content: Content,
    /// Names its staged file. An earlier one can have had the same contents.
    #[serde(rename = "ticket")]
    pub nonce: u32,
}

impl Intent {
    /// Whether the staged file with `nonce` is the one that shows if the pending version arrived.
    /// It must be kept for as long as that is so.
    pub fn is_proved_by(&self, nonce: u32) -> bool {
        self.pending.is_some_and(|pending| pending.nonce == nonce)
    }
}

impl State {
    /// Brings in what this checkout's disk was last known to hold, if anything is known.
    pub fn check_out(&mut self, key: &Key, copy: Option<Intent>) {
        let copy = copy.unwrap_or(Intent::of_unknown(Content::ABSENT));
        if copy.content != self.artifact(key).content || copy.pending.is_some() {
            self.intents.insert(key.clone(), copy);
        }
    }

    /// Whether no version of the file is known to have been in this checkout.
    pub fn is_new_here(&self, key: &Key) -> bool {
        self.copy(key).version == Version(0)
    }

    /// What is to be remembered of this checkout's disk.
    pub fn copy(&self, key: &Key) -> Intent {
        self.intents.get(key).copied().unwrap_or_else(|| self.artifact(key).as_intent())
    }
}

impl Transition {
    /// The recorded version is about to be put on this disk. Other checkouts can move the record
    /// on before anyone sees whether it arrived.
    pub fn begin_update(&mut self, key: &Key, nonce: u32) {
        let (recorded, notes) =
            (self.state.artifact(key).as_intent(), self.guards(Guard::UpdateIsNoted));
        if let Some(copy) = self.state.intents.get_mut(key).filter(|_| key.is_shared() && notes) {
            copy.pending =
                Some(PendingUpdate { version: recorded.version, content: recorded.content, nonce });
        }
    }

    /// It did arrive.
    pub fn confirm_update(&mut self, key: &Key) {
        if let Some(copy) = self.state.intents.get_mut(key)
            && let Some(PendingUpdate { version, content, .. }) = copy.pending
        {
            *copy = Intent { version, content, pending: None };
        }
    }

    /// Whether `found` is none of what writefence has put, or would put, in this checkout.
    pub fn is_unknown_content(&mut self, key: &Key, found: Content) -> bool {
        if self.state.copy(key).pending.is_some_and(|pending| pending.content == found) {
            self.confirm_update(key);
        }
        let recorded = self.state.artifact(key);
        recorded.version != Version(0)
            && ![recorded.content, self.state.copy(key).content].contains(&found)
    }

    /// Notes that the copy holds `found`, an old text from git, so that the recorded version
    /// replaces it. A person may have meant it as an undo, so the caller is told.
    pub fn pass_over_old_copy(&mut self, key: &Key, found: Content) {
        if !self.guards(Guard::OldCopyIsNoEdit) {
            return;
        }
        let had_copy = !self.state.is_new_here(key);
        self.state.intents.insert(key.clone(), Intent::of_unknown(found));
        self.log(Action::OldCopy, &Agent::OUTSIDE, key);
        if had_copy {
            self.tell(&self.caller.agent.clone(), key, NoticeKind::CopyReplaced);
        }
    }

    /// The copy that an outside edit here started from, if the record has moved on since.
    /// Otherwise [`Transition::compare_disk`] adopts the edit as usual.
    pub fn older_base(&mut self, key: &Key) -> Option<Intent> {
        let copy = self.state.copy(key);
        if copy.content != self.state.artifact(key).content && self.guards(Guard::EditKeepsItsBase)
        {
            return Some(copy);
        }
        self.finish(key);
        None
    }

    /// Keeps such an edit as a version, which it returns. The file is then to hold the merge, or
    /// on a clash what the record held.
    pub fn keep_edit_of_copy(
        &mut self,
        key: &Key,
        found: Content,
        merged: Option<Content>,
    ) -> Version {
        let kept = self.keep_displaced_edit(key, found, merged);
        self.state
            .intents
            .insert(key.clone(), Intent { version: kept, content: found, pending: None });
        kept
    }

    /// [`Transition::keep_late_edit`] for a file that may be shared. A clash is then told in this checkout
    /// too: what the edit clashed with may have no author to tell, or one that works elsewhere.
    pub fn keep_displaced_edit(
        &mut self,
        key: &Key,
        found: Content,
        merged: Option<Content>,
    ) -> Version {
        let kept = self.keep_late_edit(key, found, merged);
        if merged.is_none() && key.is_shared() && self.guards(Guard::ClashOfCopyIsTold) {
            self.tell(&self.caller.agent.clone(), key, NoticeKind::EditKeptAside(kept));
        }
        kept
    }
}

//! A shared file is one artifact with a copy in each checkout.
//!
//! A turn runs in one checkout. A copy that lags is an [`Intent`] there like any other: the record
//! is ahead of the disk. But an outside edit never overtakes it, since what is ahead is someone's
//! acknowledged work. It is an edit with an older base.

use serde::{Deserialize, Serialize};

use super::{Action, Agent, Content, Guard, Intent, Key, NoticeKind, State, Turn, Version};

/// A version on its way to a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Coming {
    pub version: Version,
    pub content: Content,
    /// Names its staged file. An earlier one can have had the same contents.
    pub ticket: u32,
}

impl Intent {
    /// Whether the staged file with `ticket` is the one that shows if the coming version arrived.
    /// It must be kept for as long as that is so.
    pub fn is_proved_by(&self, ticket: u32) -> bool {
        self.coming.is_some_and(|coming| coming.ticket == ticket)
    }
}

impl State {
    /// Brings in what this checkout's disk was last known to hold, if anything is known.
    pub fn check_out(&mut self, key: &Key, copy: Option<Intent>) {
        let copy = copy.unwrap_or(Intent::of_unknown(Content::ABSENT));
        if copy.content != self.artifact(key).content || copy.coming.is_some() {
            self.intents.insert(key.clone(), copy);
        }
    }

    /// What is to be remembered of this checkout's disk.
    pub fn copy(&self, key: &Key) -> Intent {
        self.intents.get(key).copied().unwrap_or_else(|| self.artifact(key).as_intent())
    }
}

impl Turn {
    /// The recorded version is about to be put on this disk. Other checkouts can move the record
    /// on before anyone sees whether it arrived.
    pub fn aim(&mut self, key: &Key, ticket: u32) {
        let (recorded, notes) =
            (self.state.artifact(key).as_intent(), self.guards(Guard::LandingIsNoted));
        if let Some(copy) = self.state.intents.get_mut(key).filter(|_| key.is_shared() && notes) {
            copy.coming =
                Some(Coming { version: recorded.version, content: recorded.content, ticket });
        }
    }

    /// It did arrive.
    pub fn arrive(&mut self, key: &Key) {
        if let Some(copy) = self.state.intents.get_mut(key)
            && let Some(Coming { version, content, .. }) = copy.coming
        {
            *copy = Intent { version, content, coming: None };
        }
    }

    /// Whether `found` is none of what writefence has put, or would put, in this checkout.
    pub fn is_strange(&mut self, key: &Key, found: Content) -> bool {
        if self.state.copy(key).coming.is_some_and(|coming| coming.content == found) {
            self.arrive(key);
        }
        let recorded = self.state.artifact(key);
        recorded.version != Version(0)
            && ![recorded.content, self.state.copy(key).content].contains(&found)
    }

    /// Git has put `found` there, or it came with the checkout. It gives way to the record, and
    /// is the base of any edit made since. It may also be a person's undo, so the caller is told.
    pub fn pass_over_old_copy(&mut self, key: &Key, found: Content) {
        if !self.guards(Guard::OldCopyIsNoEdit) {
            return;
        }
        let had_copy = self.state.copy(key).version != Version(0);
        self.state.intents.insert(key.clone(), Intent::of_unknown(found));
        self.log(Action::OldCopy, &Agent::OUTSIDE, key);
        if had_copy {
            self.tell(&self.caller.agent.clone(), key, NoticeKind::CopyReplaced);
        }
    }

    /// The copy that an outside edit here started from, if the record has moved on since.
    /// Otherwise [`Turn::look`] adopts the edit as usual.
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
            .insert(key.clone(), Intent { version: kept, content: found, coming: None });
        kept
    }

    /// Git can put an old copy back just before an exchange. Merging that would undo all that came
    /// since, so it is kept like a clash.
    pub fn may_merge_displaced(&self, is_old_copy: bool) -> bool {
        !is_old_copy || !self.guards(Guard::DisplacedOldCopyIsNoEdit)
    }

    /// [`Turn::keep_late_edit`] for a file that may be shared. A clash is then told in this checkout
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

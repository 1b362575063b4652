//! What a snapshot of the tree saves, and what happens when a hook cannot tell (rules 3, 4 and 5).

use crate::{Guard, Transition};

/// A file that differs from git's copy and from the recorded version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SaveEvidence {
    /// Git ignores it, or it is a copy of such a file, or it is untracked and named like a key.
    pub may_be_secret: bool,
    pub is_within_limits: bool,
    /// It is about to go through `writefence discard`.
    pub is_consented: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Keeping {
    Content,
    Hash,
}

/// A call that could not be checked: a limit was reached, git or the store did not answer, or a
/// path cannot be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Doubt {
    /// It deletes or discards, or it replaces something that could not be saved.
    pub destroys: bool,
    pub is_consented: bool,
    pub fails_closed: bool,
}

impl Doubt {
    /// If not, the call runs and the user is told. This needs no store, which may be the doubt.
    pub fn denies(self) -> bool {
        !self.is_consented && (self.destroys || self.fails_closed)
    }
}

impl Transition {
    pub fn keeping(&self, evidence: SaveEvidence) -> Keeping {
        let is_withheld = evidence.may_be_secret
            && !evidence.is_consented
            && self.guards(Guard::SecretIsWithheld);
        if evidence.is_within_limits && !is_withheld && self.guards(Guard::ChangeIsSaved) {
            Keeping::Content
        } else {
            Keeping::Hash
        }
    }

    /// [`Doubt::denies`], where there is a turn.
    pub fn denies_in(&self, doubt: Doubt) -> bool {
        Doubt { destroys: doubt.destroys && self.guards(Guard::DoubtStopsRemoval), ..doubt }
            .denies()
    }
}

//! What the protocol reports: events for the history, and notices for one agent.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Agent, Cause, HandoffStatus, Key, Time, Version};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// When it was recorded.
    pub at: Time,
    /// When it came about, if that was earlier and is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub happened: Option<Time>,
    pub action: Action,
    pub agent: Agent,
    pub key: Key,
    /// The version that the event made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<SmolStr>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<SmolStr>,
    /// The write was merged with changes that its author had not seen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merged: bool,
    /// The refusal is of a write that would have gone over unseen or claimed work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
}

impl Event {
    pub fn new(at: Time, action: Action, agent: &Agent, key: &Key) -> Self {
        let (agent, key) = (agent.clone(), key.clone());
        let (merged, stopped) = (false, false);
        Self {
            at,
            happened: None,
            action,
            agent,
            key,
            version: None,
            reason: None,
            note: None,
            merged,
            stopped,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    FirstSeen,
    Commit,
    Edit,
    Delete,
    Rename,
    /// Git put the text there, during an agent's command.
    Checkout,
    Restore,
    /// Some earlier work was taken back, and the rest kept.
    Undo,
    /// The file became executable, or ceased to be. That makes no version.
    Chmod,
    OutsideEdit,
    /// Git had put back a shared file in one checkout, where it then gave way.
    OldCopy,
    /// An outside edit that went to a file we had just replaced, or to a copy that lagged.
    LateEdit,
    /// What the file holds once a late edit has been dealt with.
    Reconcile,
    Refused,
    ClaimRefused,
    Claim,
    Release,
    ClaimExpired,
    HolderDied,
    ClaimForced,
    Offer,
    Accept,
    Decline,
    Withdraw,
    OfferExpired,
    Forget,
    /// An agent said that it has run out of quota.
    Limit,
    Failover,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Notice {
    pub key: Key,
    pub kind: NoticeKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    ClaimLost(Cause),
    Offered {
        giver: Agent,
        note: Option<SmolStr>,
    },
    /// The other party, or the deadline, moved a hand-off on.
    HandoffMoved {
        other: Agent,
        status: HandoffStatus,
    },
    /// An outside edit raced the agent's write, clashed with it, and is only in the history.
    EditKeptAside(Version),
    /// What git had put in the agent's checkout has given way to the shared file.
    CopyReplaced,
    /// An outside edit came while the agent's write was unfinished, and may have replaced it.
    WriteOvertaken(Version),
    /// A host's own tool wrote over a version. Its writer and that version's author are told.
    Buried {
        by: Agent,
        author: Agent,
        version: Version,
        fate: Fate,
        #[serde(default, skip_serializing_if = "Means::is_unknown")]
        means: Means,
    },
    /// Work of the agent was taken back, in this file and in `more` others.
    Undone {
        by: Agent,
        more: usize,
    },
    /// A write in another worktree will not merge with the agent's work. These are the words for it.
    WillConflict(SmolStr),
    /// A command that no hook could see through changed a file under a claim. Both are told.
    Trespass {
        by: Agent,
        holder: Agent,
        version: Version,
    },
}

/// How a change was buried.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Means {
    /// The gist of the command, if it was no write of a whole text.
    pub command: Option<SmolStr>,
    /// Where git has the change now, such as "the stash" or "branch main".
    pub kept_in: Option<SmolStr>,
    /// The change is only credited to its author: it was made while this command ran. Empty if
    /// the command is not known.
    pub made_during: Option<SmolStr>,
    /// The whole file went.
    #[serde(default)]
    pub is_deletion: bool,
    /// The history has only its hash, but `discard` has copied it first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_copied_aside: bool,
}

impl Means {
    fn is_unknown(&self) -> bool {
        *self == Self::default()
    }
}

/// What became of a buried version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    MergedBack,
    Kept,
    /// The file is guarded by its hash alone.
    Gone,
}

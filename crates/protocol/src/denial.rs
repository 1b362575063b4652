//! The protocol's refusals. The engine adds what a caller needs to recover.

use crate::{Agent, Claim, Fence, HandoffStatus, Key};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    Stale,
    Clash,
    /// Without the record, the view is older than every fence that is still kept.
    Fenced(Option<Fence>),
    /// The claim in the way, and the path that it is on.
    OtherHolder(Key, Box<Claim>),
    HandedOff(Key, Box<Claim>),
    /// Another agent's write is open. To the caller that is a claim with seconds to run.
    Leased(Key, Box<Claim>),
    Unread,
    PartialView,
    RevertsPeer,
    InvalidContent,
    SnapshotExpired,
    NotInSnapshot,
    SnapshotNameTaken,
    RequestIdReused,
    Handoff(HandoffDenial),
    /// Another program keeps the file open for writing.
    OpenElsewhere,
    /// A process has lost the lock in the midst of a step that cannot be taken from it.
    WriterStalled,
    /// The history lacks the text of an unfinished write.
    BodyMissing,
    /// The caller has not loaded the records that would decide. That is a bug.
    NotLoaded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HandoffDenial {
    ToSelf,
    /// The path is part of a folder that the giver holds.
    InsideClaim(Key),
    /// The path is on offer to the caller, who has not accepted it.
    NotAccepted,
    NotLive(Option<HandoffStatus>),
    NotSuccessor(Agent),
    NotGiver(Agent),
}

impl From<HandoffDenial> for Denial {
    fn from(denial: HandoffDenial) -> Self {
        Self::Handoff(denial)
    }
}

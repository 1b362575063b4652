//! The ways to get it wrong, which the models must notice.

use crate::protocol::Guard;

/// A guard of the protocol that is switched off, or a step of the engine that is done wrongly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutant {
    Without(Guard),
    /// The write is acknowledged without syncing its folder.
    NoFolderSync,
    /// A reader takes what the disk holds without comparing it to the record.
    UncheckedRead,
    /// An edit of what git has just put back is taken for an edit of the copy before that.
    EditHidesSwitch,
    /// The staged file that shows whether a version arrived is discarded before anyone asks.
    ProofIsTidiedAway,
    /// The file of an earlier exchange between the same contents passes for that proof.
    EarlierSwapIsProof,
    /// A commit exchanges the file before it is recorded, though the lock can be lost.
    SwapBeforeRecord,
    /// A copy is brought up to date without asking, once it is staged, whether the lock is held.
    NoConfirm,
    /// The lock's next holder does not rename the staged file of a stalled writer.
    NoDisarm,
    /// It renames that file only after it has read the copy.
    DisarmAfterRead,
}

impl Mutant {
    pub fn name(self) -> String {
        match self {
            Self::Without(guard) => format!("{guard:?}"),
            other => format!("{other:?}"),
        }
    }

    pub fn guard(self) -> Option<Guard> {
        if let Self::Without(guard) = self { Some(guard) } else { None }
    }
}

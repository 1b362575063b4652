//! What the machine asks of a disk and a store.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::{FileWrite, Recovered, StagedFile};
use crate::{Artifact, Content, Denial, Intent, Key, ShortHash, Span, Time, Transition, Version};

/// The bytes of a file, or `None` for its absence.
pub type Bytes = Option<Arc<Vec<u8>>>;

pub fn as_bytes(bytes: &Bytes) -> Option<&[u8]> {
    bytes.as_deref().map(Vec::as_slice)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Found {
    pub bytes: Arc<Vec<u8>>,
    pub mode: u32,
    /// Replacing the file would cut it off from its other names.
    pub hard_linked: bool,
}

impl Found {
    pub fn bytes_of(found: &Option<Self>) -> Bytes {
        found.as_ref().map(|found| found.bytes.clone())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Location<'a> {
    File(&'a Key),
    Staged(&'a StagedFile),
}

/// One step that changes the disk or the store.
#[derive(Clone, Copy, Debug)]
pub enum Io<'a> {
    /// Puts the new bytes in the staging folder, synced. They may have been written beforehand.
    Stage(&'a StagedFile, &'a FileWrite),
    /// One atomic rename between the staging folder and the file. It is not yet durable.
    Swap(&'a StagedFile, &'a Key, Swap),
    /// Notes beside a staged name that its swap may not be durable yet. The note is not synced.
    Flag(&'a StagedFile),
    Unflag(&'a StagedFile),
    SyncFile(&'a Key),
    SyncFolder(&'a Key),
    /// Writes, creates or removes the file in place, and syncs it. A crash can tear this.
    Overwrite(&'a Key, Option<&'a [u8]>),
    Append(&'a Key, &'a [u8]),
    /// Saves the records and the history, durably and all or none.
    Commit,
    /// The same, but a power cut can take it back, with all later ones that are unsynced.
    CommitUnsynced,
    /// Makes every commit durable that this call has seen or made.
    SyncStore,
    Unlock,
    /// Fails unless the lock has been held all along.
    ConfirmLock,
    /// Takes a lock on this machine for the file. Unlike the store's, a stalled process keeps it.
    Latch(&'a Key),
    Unlatch,
    /// Renames a staged file, so that its writer no longer finds it.
    Fence(&'a StagedFile),
    Discard(&'a StagedFile),
    /// Moves a staged file that cannot be recorded to where a person can find it.
    SetAside(&'a StagedFile),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Swap {
    Create,
    Exchange,
    MoveAside,
}

/// Only a swap or a latch can have another outcome than `Done`. Nothing was changed then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Done,
    /// The file appeared or vanished since it was last seen, or another process has its latch.
    Raced,
    /// This file system or mount cannot do it.
    Unsupported,
}

/// Who changed a copy of a shared file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Provenance {
    /// It is an edit of what the copy was last known to hold.
    Edit,
    /// It is an edit of this text, which git had put there unseen.
    EditOf(Vec<u8>),
    Git,
    /// Git left it with the markers of a conflict.
    Conflict,
    /// It may be git's, and git gave no answer, for this cause.
    Unknown(String),
}

#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    pub has_lock: bool,
    /// The lock can end under a writer that has stalled, or lost its connection.
    pub can_lose_lock: bool,
    pub has_unsaved_versions: bool,
    /// How long the call has already paused for outside writers.
    pub waited: Duration,
    /// How long a displaced file is kept for a writer that opened it just before the swap.
    pub keep_displaced: Span,
}

/// Why an attempt has to start over. It has changed nothing that the next cannot pick up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// It has to change something, and only has a snapshot.
    NeedsLock,
    /// It has its answer, but also housekeeping to save.
    Maintenance,
    /// It has questions for git, which is never run under the lock.
    NeedsGit,
    OutsideWriter,
    /// Another agent's host is writing, which takes moments.
    Leased,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Refusal {
        is_retryable: bool,
    },
    Fault,
    /// The store was lost on the way, and has not saved the step that failed.
    LostLock,
    Retry(Retry),
}

pub trait Failure: From<Retry> {
    fn kind(&self) -> FailureKind;
}

pub trait Environment {
    type Error: Failure;

    fn protocol(&mut self) -> &mut Transition;
    fn conditions(&self) -> Conditions;
    fn perform(&mut self, io: Io<'_>) -> Result<Outcome, Self::Error>;

    fn read(&mut self, location: Location<'_>) -> Result<Option<Found>, Self::Error>;
    /// Whether some program is known to have the file open for writing.
    fn has_writer(&mut self, location: Location<'_>) -> Result<bool, Self::Error>;
    fn check_writable(&mut self, key: &Key) -> Result<(), Self::Error>;
    /// Oldest first.
    fn list_staged(&mut self) -> Result<Rc<[StagedFile]>, Self::Error>;
    fn list_flagged(&mut self) -> Result<Rc<[StagedFile]>, Self::Error>;
    /// Its size, and when it was last written.
    fn stat_staged(&mut self, file: &StagedFile) -> Result<Option<(u64, Time)>, Self::Error>;
    /// For a copy that is new to this checkout, also what the commit that is checked out has.
    fn provenance(
        &mut self,
        key: &Key,
        location: Location<'_>,
        found: Option<&[u8]>,
    ) -> Result<(Provenance, Bytes), Self::Error>;

    /// Brings the records of a file into the protocol's state.
    fn load(&mut self, key: &Key) -> Result<(), Self::Error>;
    /// The inverse of [`Key::id`], for a file that has a record.
    fn key_of(&mut self, id: u64) -> Result<Option<Key>, Self::Error>;
    /// What the store says of this checkout's copy of a shared file.
    fn saved_copy(&mut self, key: &Key) -> Result<Option<Intent>, Self::Error>;
    /// `None` unless the history has `version`, and it has this `hash`.
    fn body(
        &mut self,
        key: &Key,
        version: Version,
        hash: ShortHash,
    ) -> Result<Option<Bytes>, Self::Error>;
    fn mode(&mut self, key: &Key, version: Version) -> Result<Option<u32>, Self::Error>;
    /// Whether one of the file's recent versions held `content`.
    fn has_held(&mut self, key: &Key, content: Content) -> Result<bool, Self::Error>;
    /// Adds a version to the history, with the next commit.
    fn keep(
        &mut self,
        key: &Key,
        version: Artifact,
        bytes: Option<&[u8]>,
        mode: Option<u32>,
    ) -> Result<(), Self::Error>;
    fn recovered(&mut self, file: &StagedFile) -> Result<Option<Recovered>, Self::Error>;
    fn set_recovered(&mut self, file: &StagedFile, recovered: Recovered);

    /// An outside writer turned `base` into `found` while the file became `current`. `None` on a clash.
    fn merge(&mut self, key: &Key, base: &[u8], found: &[u8], current: &[u8]) -> Option<Vec<u8>>;
    /// Tells a new staged file from all others.
    fn nonce(&mut self) -> u32;
    fn refuse(&mut self, key: &Key, denial: Denial) -> Self::Error;
    /// Tells the caller that a text was only `kept` in the history, since git gave no answer.
    fn report_doubt(&mut self, key: &Key, cause: &str, kept: Version);
}

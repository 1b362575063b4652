//! The syncs that a write does after it has let go of the lock, so that those of many overlap.
//!
//! Others can see its write before then. Whoever would answer from it does those syncs too.

use super::{Environment, Io, Machine, StagedFile};
use crate::{Guard, Key};

impl<E: Environment> Machine<E> {
    /// The last steps of every call that answers.
    pub fn conclude(&mut self) -> Result<(), E::Error> {
        if let Some((key, file)) = self.protocol().unsynced_swap.take() {
            self.perform(Io::Unlock)?;
            self.sync_swap(&key, &file)?;
        }
        if self.guards(Guard::AnswerIsSynced) { self.perform(Io::SyncStore) } else { Ok(()) }
    }

    /// Leaves the sync of a swap to [`Machine::conclude`]. Its flag outlasts a kill.
    pub(super) fn defer_sync(&mut self, key: &Key, file: &StagedFile) -> Result<(), E::Error> {
        if self.perform(Io::Flag(file)).is_err() {
            return self.sync_folder(key);
        }
        self.protocol().unsynced_swap = Some((key.clone(), *file));
        Ok(())
    }

    /// Afterwards no power cut can take the file back behind its record.
    pub(super) fn sync_swaps_of(&mut self, key: &Key) -> Result<(), E::Error> {
        for file in self.0.list_flagged()?.iter().filter(|file| file.key_id == key.id()) {
            if self.guards(Guard::FlaggedSwapIsSynced) {
                self.sync_swap(key, file)?;
            }
        }
        Ok(())
    }

    /// Needs the lock. A file without a record has its folder synced when it is adopted.
    pub(super) fn sync_if_flagged(&mut self, file: &StagedFile) -> Result<(), E::Error> {
        if !self.0.list_flagged()?.contains(file) {
            return Ok(());
        }
        match self.0.key_of(file.key_id)? {
            Some(key) => self.sync_swap(&key, file),
            None => self.perform(Io::Unflag(file)),
        }
    }

    fn sync_swap(&mut self, key: &Key, file: &StagedFile) -> Result<(), E::Error> {
        self.sync_folder(key)?;
        self.perform(Io::Unflag(file))
    }

    pub(super) fn sync_folder(&mut self, key: &Key) -> Result<(), E::Error> {
        if self.guards(Guard::FolderIsSynced) { self.perform(Io::SyncFolder(key)) } else { Ok(()) }
    }
}

//! What is left in the staging folder.
//!
//! An outside writer that opened a file just before we replaced it writes into the displaced one.
//! So those are kept for a while, and such a late edit is merged forward.

use super::recovery::extends_new;
use super::{Bytes, Environment, Failure, FailureKind, FileWrite, Found, Io, Location, Machine};
use super::{Provenance, Recovered, StagedFile, as_bytes};
use crate::{Agent, Artifact, Content, Guard, Key, ShortHash, Version};

/// A displaced file goes early once this many are newer.
const KEEP_NEWEST: usize = 16;

impl<E: Environment> Machine<E> {
    fn staged_files_of(&mut self, key: &Key) -> Result<Vec<StagedFile>, E::Error> {
        let (all, id) = (self.0.list_staged()?, key.id());
        Ok(all.iter().filter(|file| file.key_id == id).copied().collect())
    }

    fn staged_hash(&mut self, file: &StagedFile) -> Result<Option<ShortHash>, E::Error> {
        let found = self.0.read(Location::Staged(file))?;
        Ok(found.map(|found| Content::of(Some(&found.bytes)).short_hash()))
    }

    /// A file is read here only if its size or time gives cause. Each is read before it is discarded.
    pub(super) fn recover_late_edits(&mut self, key: &Key) -> Result<(), E::Error> {
        for file in self.staged_files_of(key)? {
            let stat = self.0.stat_staged(&file)?;
            if stat.is_some_and(|(size, written)| size != file.base_size || written > file.at) {
                self.examine(&file)?;
            }
        }
        Ok(())
    }

    /// Whether the file that was staged for a write has been exchanged. `None` if there is none.
    pub(super) fn was_swapped(
        &mut self,
        key: &Key,
        (base, base_bytes): (Content, &[u8]),
        (new, new_bytes): (Content, Option<&[u8]>),
    ) -> Result<Option<bool>, E::Error> {
        let mut was_swapped = None;
        for file in self.staged_files_of(key)? {
            // A copy can make the same step twice, since git puts old texts back.
            let is_earlier = key.is_shared()
                && !self.protocol().state.copy(key).is_proved_by(file.nonce)
                && self.guards(Guard::ProofHasItsNonce);
            if (file.base, file.new) == (base.short_hash(), new.short_hash())
                && !is_earlier
                && let Some(staged) = self.0.read(Location::Staged(&file))?
            {
                let is_new = Content::of(Some(&staged.bytes)) == new
                    || new_bytes
                        .is_some_and(|new| self.is_undone_swap(&staged.bytes, base_bytes, new));
                was_swapped = was_swapped.max(Some(!is_new));
            }
        }
        Ok(was_swapped)
    }

    /// A writer that lost the lock after its commit point may still wake up and swap its file in.
    /// Renaming that file fences it. Removing it would not do: it may just have been exchanged.
    pub(super) fn fence_staged_files(&mut self, key: &Key) -> Result<(), E::Error> {
        for file in self.staged_files_of(key)?.iter().filter(|file| !file.is_fenced) {
            if self.staged_hash(file)? == Some(file.new) && self.guards(Guard::StagedFileIsFenced) {
                self.perform(Io::Fence(file))?;
            }
        }
        Ok(())
    }

    /// What an earlier try at `write` has staged would later suggest that the file is untouched.
    pub(super) fn discard_unused_staged_files(
        &mut self,
        write: &FileWrite,
    ) -> Result<(), E::Error> {
        for file in self.staged_files_of(&write.key)? {
            if file.new == write.new_content.short_hash()
                && self.staged_hash(&file)? == Some(file.new)
            {
                self.perform(Io::Discard(&file))?;
            }
        }
        Ok(())
    }

    pub(super) fn retire_old_staged_files(&mut self) -> Result<(), E::Error> {
        let (all, now) = (self.0.list_staged()?, self.protocol().now);
        let (surplus, age) =
            (all.len().saturating_sub(KEEP_NEWEST), self.0.conditions().keep_displaced);
        // A writer that was killed has left its flag, and after a create no staged file.
        for file in self.0.list_flagged()?.iter().filter(|file| now.distance(file.at) >= age) {
            _ = self.sync_if_flagged(file);
        }
        for (rank, file) in all.iter().enumerate() {
            if rank < surplus || now.distance(file.at) >= age {
                // Trouble with one file must not stop a call on another. It is tried again later.
                _ = self.retire(file);
            }
        }
        Ok(())
    }

    /// Leaves no copy of the file's earlier contents in the staging folder, unless one is in use.
    pub fn retire_staged_files(&mut self, key: &Key) -> Result<(), E::Error> {
        self.staged_files_of(key)?.iter().for_each(|file| _ = self.retire(file));
        Ok(())
    }

    fn retire(&mut self, file: &StagedFile) -> Result<(), E::Error> {
        if !self.0.has_writer(Location::Staged(file))?
            && !self.is_proof(file)?
            && self.examine(file)?
        {
            self.sync_if_flagged(file)?;
            self.perform(Io::Discard(file))?;
        }
        Ok(())
    }

    /// Whether it shows if an update of a shared file's copy has arrived.
    fn is_proof(&mut self, file: &StagedFile) -> Result<bool, E::Error> {
        let Some(key) = self.0.key_of(file.key_id)?.filter(Key::is_shared) else {
            return Ok(false);
        };
        let copy = self.0.saved_copy(&key)?;
        Ok(copy.is_some_and(|it| it.is_proved_by(file.nonce)) && self.guards(Guard::ProofIsKept))
    }

    /// Takes in a late edit. Says whether all that the file holds is now in the store.
    pub(super) fn examine(&mut self, file: &StagedFile) -> Result<bool, E::Error> {
        let found = match self.0.read(Location::Staged(file)) {
            Ok(Some(found)) => found,
            Err(error) if matches!(error.kind(), FailureKind::Refusal { .. }) => {
                return self.set_aside(file);
            }
            Ok(None) | Err(_) => return Ok(false),
        };
        let hash = Content::of(Some(&found.bytes)).short_hash();
        if [file.base, file.new].contains(&hash) || !self.guards(Guard::LateEditIsKept) {
            return Ok(true);
        }
        let first = Recovered { version: file.base_version, hash: file.base };
        let base = self.0.recovered(&file.unfenced())?.unwrap_or(first);
        if base.hash == hash {
            return Ok(true);
        }
        match self.0.key_of(file.key_id)? {
            Some(key) => self.take_late_edit(file, &key, base, &found),
            None => self.set_aside(file),
        }
    }

    fn set_aside(&mut self, file: &StagedFile) -> Result<bool, E::Error> {
        self.need_lock()?;
        self.perform(Io::SetAside(file)).map(|()| false)
    }

    fn take_late_edit(
        &mut self,
        file: &StagedFile,
        key: &Key,
        base: Recovered,
        found: &Found,
    ) -> Result<bool, E::Error> {
        let is_first = base.hash == file.base;
        let mut base = self.0.body(key, base.version, base.hash)?.flatten();
        let is_append = as_bytes(&base).is_some_and(|base| found.bytes.starts_with(base));
        if !is_append && self.0.has_writer(Location::Staged(file))? {
            return Ok(false);
        }
        self.need_lock()?;
        self.0.load(key)?;
        if is_first && let Some(new) = self.new_text_under(file, key, &base, found)? {
            base = Some(new);
        }
        let content = Content::of(Some(&found.bytes));
        let provenance = if !key.is_shared() {
            Provenance::Edit
        } else if self.0.has_held(key, content)? {
            Provenance::Git
        } else {
            self.0.provenance(key, Location::Staged(file), Some(&found.bytes))?.0
        };
        let current = match self.reconcile(key) {
            Err(error) if error.kind() == (FailureKind::Refusal { is_retryable: false }) => {
                return self.set_aside(file);
            }
            current => Found::bytes_of(&current?),
        };
        // Git can put an old copy back just before a swap. Merging that would undo all that came since.
        let may_merge =
            provenance == Provenance::Edit || !self.guards(Guard::DisplacedOldCopyIsNoEdit);
        let texts = as_bytes(&base).zip(as_bytes(&current)).filter(|_| may_merge);
        let merged = texts.and_then(|(base, now)| self.0.merge(key, base, &found.bytes, now));
        let merged_content = merged.as_deref().map(|merged| Content::of(Some(merged)));
        let version = self.protocol().keep_displaced_edit(key, content, merged_content);
        let outcome = merged.as_deref().or(as_bytes(&current));
        self.keep_edit(key, (version, Some(found)), outcome, &provenance)?;
        self.0.set_recovered(&file.unfenced(), Recovered { version, hash: content.short_hash() });
        self.perform(Io::Commit)?;
        self.reconcile(key).map(|_| true)
    }

    /// A power cut can undo a swap after someone has appended to the new file, which is then the
    /// staged one again.
    fn is_undone_swap(&mut self, staged: &[u8], old: &[u8], new: &[u8]) -> bool {
        extends_new(staged, old, new) && self.guards(Guard::UndoneSwapHasNewBase)
    }

    /// The new text, if an undone swap has made that the base of the edit.
    fn new_text_under(
        &mut self,
        file: &StagedFile,
        key: &Key,
        old: &Bytes,
        found: &Found,
    ) -> Result<Bytes, E::Error> {
        let recorded = self.protocol().state.artifact(key).version;
        let mut new = None;
        for version in [file.base_version.next(), recorded] {
            new = new.or(self.0.body(key, version, file.new)?.flatten());
        }

        let old = as_bytes(old).unwrap_or_default();
        Ok(new.filter(|new| self.is_undone_swap(&found.bytes, old, new)))
    }

    /// Puts an outside edit into the history, and after it the `outcome`, if that differs.
    pub(super) fn keep_edit(
        &mut self,
        key: &Key,
        (version, edit): (Version, Option<&Found>),
        outcome: Option<&[u8]>,
        provenance: &Provenance,
    ) -> Result<(), E::Error> {
        let (bytes, mode) = (edit.map(|it| it.bytes.as_slice()), edit.map(|it| it.mode));
        let kept = Artifact { version, content: Content::of(bytes), author: Agent::OUTSIDE };
        self.0.keep(key, kept, bytes, mode)?;
        if self.protocol().state.artifact(key).version != version {
            self.keep_current(key, outcome, mode)?;
        }
        if let Provenance::Unknown(cause) = provenance {
            self.0.report_doubt(key, cause, version);
        }
        Ok(())
    }
}

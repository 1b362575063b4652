//! Making a file and its record agree, after an outside edit or a crash.

use std::time::Duration;

use super::{Bytes, Environment, FileWrite, Found, Io, Location, Machine, Retry, as_bytes};
use crate::{Agent, Artifact, Content, Denial, DiskStatus, Guard, Intent, Key, Version};

/// How long a call waits for a half-written file before it takes what is there.
pub(super) const HALF_WRITTEN_WAIT: Duration = Duration::from_millis(100);
/// How often one call may find a file behind its record.
const MOST_ROUNDS: usize = 5;

impl<E: Environment> Machine<E> {
    /// The first steps under the lock: it finishes the `unfinished` writes of processes that died
    /// after their commit point. One that cannot be finished blocks only its own file.
    pub fn recover(&mut self, unfinished: &[Key]) -> Result<(), E::Error> {
        unfinished.iter().for_each(|key| _ = self.reconcile(key));
        self.retire_old_staged_files()
    }

    /// The file as it is, late edits included. That is then also the recorded version.
    pub fn refresh(&mut self, key: &Key) -> Result<Option<Found>, E::Error> {
        self.recover_late_edits(key)?;
        self.reconcile(key)
    }

    /// The same without a search for late edits.
    pub fn reconcile(&mut self, key: &Key) -> Result<Option<Found>, E::Error> {
        self.0.load(key)?;
        self.sync_swaps_of(key)?;
        for _ in 0..MOST_ROUNDS {
            // Before the read, or the file could be exchanged between that and its judgement.
            if self.has_intent(key) && self.0.conditions().can_lose_lock {
                self.need_lock()?;
                self.fence_staged_files(key)?;
                self.latch(key).and_then(|()| self.unlatch())?;
            }
            let found = self.0.read(Location::File(key))?;
            let bytes = Found::bytes_of(&found);
            let content = Content::of(as_bytes(&bytes));
            let is_trusted = !self.0.conditions().has_lock && !self.guards(Guard::ReadIsCompared);
            if self.protocol().agrees(key, content) || is_trusted {
                return Ok(found);
            }
            self.need_lock()?;
            if key.is_shared() {
                self.examine_copy(key, &found)?;
            }
            let state = &self.protocol().state;
            let (recorded, intent) = (state.artifact(key).content, state.intents.get(key).copied());
            if content != recorded && intent.is_none_or(|intent| intent.content != content) {
                self.wait_until_whole(key, &bytes)?;
                if let Some((intent, found)) = intent.zip(found.as_ref()) {
                    self.resume_write(key, intent, found)?;
                }
            }
            // A write of ours may have put it there, and died before syncing.
            if intent.is_some() && found.is_some() {
                self.perform(Io::SyncFile(key))?;
            }
            self.perform(Io::SyncFolder(key))?;
            match self.protocol().compare_disk(key, content) {
                DiskStatus::Matches => return Ok(found),
                DiskStatus::Adopted => {
                    let mode = found.as_ref().map(|found| found.mode);
                    return self.keep_current(key, as_bytes(&bytes), mode).map(|()| found);
                }
                DiskStatus::Behind(intent) => self.catch_up(key, intent, found)?,
            }
        }
        Err(Retry::OutsideWriter.into())
    }

    pub(super) fn wait_until_whole(&mut self, key: &Key, bytes: &Bytes) -> Result<(), E::Error> {
        if self.0.conditions().waited >= HALF_WRITTEN_WAIT || self.protocol().is_past_commit_point {
            return Ok(());
        }
        // The writer may have finished since our read, so no writer alone proves nothing.
        let file = Location::File(key);
        if self.0.has_writer(file)? || Found::bytes_of(&self.0.read(file)?) != *bytes {
            return Err(Retry::OutsideWriter.into());
        }
        Ok(())
    }

    /// The file holds neither side of its intent. The write goes on if it was torn, or if an
    /// outside edit came before it and the two merge. Anything else has overtaken it.
    fn resume_write(&mut self, key: &Key, intent: Intent, found: &Found) -> Result<(), E::Error> {
        let wanted = self.protocol().state.artifact(key).clone();
        let Some(new) = self.recorded_bytes(key)? else { return Ok(()) };
        let old = self.body(key, intent.version, intent.content)?;
        let (before, now) = (as_bytes(&old).unwrap_or_default(), found.bytes.as_slice());
        let was_swapped =
            self.was_swapped(key, (intent.content, before), (wanted.content, Some(&new)))?;

        let is_torn = was_swapped.is_none()
            && is_torn(now, before, &new)
            && self.guards(Guard::TornWriteIsFinished);
        // Without a staged file to tell, only the old text with more at its end shows an edit first.
        let extends_old = !before.is_empty() && now.starts_with(before) && !now.starts_with(&new);
        // A staged file from an undone swap says nothing of an append that took that swap's place.
        let came_first = was_swapped.map_or(extends_old, |was_swapped| !was_swapped)
            && !self.has_append(now, before, &new);
        let outcome = if is_torn {
            Some(new.to_vec())
        } else {
            old.as_ref().filter(|_| came_first).and_then(|old| self.0.merge(key, old, now, &new))
        };
        let Some(outcome) = outcome else { return Ok(()) };
        let (content, mode) = (Content::of(Some(now)), Some(found.mode));
        self.protocol().renew_intent(key, content, Content::of(Some(&outcome)));
        let kept = Artifact { version: wanted.version.next(), content, author: Agent::OUTSIDE };
        self.0.keep(key, kept, Some(now), mode)?;
        self.keep_current(key, Some(&outcome), mode)
    }

    /// Whether `new` appends lines to `old`, and `found` has those among what others appended.
    pub(super) fn has_append(&mut self, found: &[u8], old: &[u8], new: &[u8]) -> bool {
        let Some((ours, all)) = new.strip_prefix(old).zip(found.strip_prefix(old)) else {
            return false;
        };
        let starts_line = |at: usize| at == 0 || all[at - 1] == b'\n' || ours.starts_with(b"\n");
        memchr::memmem::find_iter(all, ours).any(starts_line)
            && self.guards(Guard::AppendIsNotRepeated)
    }

    /// Puts the recorded version on the disk.
    fn catch_up(
        &mut self,
        key: &Key,
        intent: Intent,
        found: Option<Found>,
    ) -> Result<(), E::Error> {
        let recorded = self.protocol().state.artifact(key).clone();
        let write = FileWrite {
            old_version: intent.version,
            old_content: intent.content,
            mode: self.0.mode(key, recorded.version)?,
            ..FileWrite::new(key, &recorded, found, self.recorded_bytes(key)?)
        };
        let nonce = self.0.nonce();
        self.protocol().begin_update(key, nonce);
        self.perform(Io::Commit)?;
        let strategy = self.prepare(&write, nonce)?;
        // A file that was staged after the lock was lost has not been fenced.
        if self.guards(Guard::LockIsConfirmed) {
            self.perform(Io::ConfirmLock).inspect_err(|_| self.abandon(&strategy))?;
        }
        self.apply(&write, strategy)?;
        self.perform(Io::Commit)
    }

    /// `None` for an absence, and for a version that the history does not have.
    pub(super) fn body(
        &mut self,
        key: &Key,
        version: Version,
        content: Content,
    ) -> Result<Bytes, E::Error> {
        Ok(self.0.body(key, version, content.short_hash())?.flatten())
    }

    pub(super) fn recorded_bytes(&mut self, key: &Key) -> Result<Bytes, E::Error> {
        let Artifact { version, content, .. } = *self.protocol().state.artifact(key);
        let bytes = self.0.body(key, version, content.short_hash())?;
        bytes.ok_or_else(|| self.0.refuse(key, Denial::BodyMissing))
    }
}

/// Whether `found` is `new` or has more at its end, and cannot have come from `old` in that way.
pub(super) fn extends_new(found: &[u8], old: &[u8], new: &[u8]) -> bool {
    found.starts_with(new) && !old.starts_with(new)
}

/// Whether `found` starts as `new` does and goes on as `old` does.
pub(super) fn is_torn(found: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = found.iter().zip(new).take_while(|(found, new)| found == new).count();
    let rest = &found[written..];
    if written >= old.len() { rest.is_empty() } else { rest == &old[written..] }
}

//! Getting new bytes onto the disk without destroying anyone else's.

use std::time::Duration;

use smol_str::SmolStr;

use super::recovery::HALF_WRITTEN_WAIT;
use super::{Bytes, Environment, Failure, FailureKind, Found, Io, Location, Machine, Outcome};
use super::{Retry, StagedFile, Swap, as_bytes};
use crate::{Action, Artifact, Content, Denial, Guard, Key, Time, Version};

/// How long a write waits for another program to close the file.
const OPEN_WRITER_WAIT: Duration = Duration::from_millis(500);

/// One file's change from what it holds to what it is to hold.
#[derive(Clone, Debug)]
pub struct FileWrite {
    pub key: Key,
    pub old: Option<Found>,
    pub old_version: Version,
    pub old_content: Content,
    pub new: Bytes,
    pub new_content: Content,
    /// For a file that is brought back.
    pub mode: Option<u32>,
    /// The file whose attributes the new one takes: itself, except in a rename.
    pub like: Key,
    pub action: Action,
    pub note: Option<SmolStr>,
}

#[derive(Clone, Copy)]
pub(super) enum Strategy {
    /// One atomic rename, after which the old file is in the staging folder.
    Swap(StagedFile),
    /// For a file that cannot be exchanged.
    InPlace,
    /// Beside a program that keeps the file open.
    Append,
}

impl FileWrite {
    /// A commit over `old`, which is the `recorded` version.
    pub fn new(key: &Key, recorded: &Artifact, old: Option<Found>, new: Bytes) -> Self {
        Self {
            key: key.clone(),
            old,
            old_version: recorded.version,
            old_content: recorded.content,
            new_content: Content::of(as_bytes(&new)),
            new,
            mode: None,
            like: key.clone(),
            action: Action::Commit,
            note: None,
        }
    }

    /// Replacing the file would cut it off from its other names.
    pub fn needs_its_inode(&self) -> bool {
        self.new.is_some() && self.old.as_ref().is_some_and(|old| old.hard_linked)
    }

    pub fn staged_file(&self, at: Time, nonce: u32) -> StagedFile {
        StagedFile {
            at,
            key_id: self.key.id(),
            base_version: self.old_version,
            base_size: self.old.as_ref().map_or(0, |old| old.bytes.len() as u64),
            base: self.old_content.short_hash(),
            new: self.new_content.short_hash(),
            nonce,
            is_fenced: false,
        }
    }

    fn added_tail(&self) -> Option<&[u8]> {
        as_bytes(&self.new)?.strip_prefix(self.old.as_ref()?.bytes.as_slice())
    }

    fn swap(&self) -> Swap {
        match (&self.old, &self.new) {
            (None, _) => Swap::Create,
            (_, None) => Swap::MoveAside,
            _ => Swap::Exchange,
        }
    }
}

impl<E: Environment> Machine<E> {
    /// Carries out admitted writes, all or none. `answer` runs once they are recorded, and what it
    /// changes is saved with them.
    ///
    /// One file is swapped and then recorded: a crash between leaves an unacknowledged change,
    /// which the next call adopts. [`Machine::conclude`] syncs both. Anything more is recorded first,
    /// as intents. So is one file that has a receipt, or whose record can move on meanwhile: in
    /// another checkout, or after the lock was lost.
    pub fn write<T>(
        &mut self,
        writes: &[&FileWrite],
        has_receipt: bool,
        answer: impl FnOnce(&mut E) -> Result<T, E::Error>,
    ) -> Result<T, E::Error> {
        let changes = writes.iter().copied().filter(|it| it.new_content != it.old_content);
        let changes: Vec<&FileWrite> = changes.collect();
        let conditions = self.0.conditions();
        if conditions.has_unsaved_versions
            && !changes.is_empty()
            && self.guards(Guard::DisplacedVersionIsSaved)
        {
            self.perform(Io::Commit)?;
        }
        let nonces: Vec<u32> = changes.iter().map(|_| self.0.nonce()).collect();
        let mut strategies = self.prepare_all(&changes, &nonces)?;
        let is_swapped = match (&changes[..], &mut strategies[..]) {
            ([write], [strategy]) if !has_receipt && !self.may_be_overtaken(&write.key) => {
                self.swap_unrecorded(write, strategy)?
            }
            _ => false,
        };
        for write in changes.iter().filter(|_| !is_swapped) {
            self.protocol().intend(&write.key);
        }
        writes.iter().try_for_each(|write| self.record(write))?;
        let answer = answer(&mut self.0)?;
        for (write, nonce) in changes.iter().zip(nonces) {
            self.protocol().begin_update(&write.key, nonce);
        }
        self.protocol().is_past_commit_point = !changes.is_empty();
        // An intent has to be durable before its file is touched.
        let commit = if is_swapped { Io::CommitUnsynced } else { Io::Commit };
        if let Err(fault) = self.perform(commit) {
            if fault.kind() == FailureKind::LostLock && !is_swapped {
                self.protocol().is_past_commit_point = false;
                strategies.iter().for_each(|strategy| self.abandon(strategy));
            }
            return Err(fault);
        }
        if !is_swapped {
            match self.apply_all(&changes, &strategies) {
                // The write is in the store, and the next call puts it on the disk.
                Err(fault) if fault.kind() == FailureKind::LostLock => {}
                applied => applied?,
            }
        }
        // The write is safe. A late edit that cannot be taken in now waits for the next call.
        for strategy in &strategies {
            if let Strategy::Swap(file) = strategy {
                _ = self.examine(file);
            }
        }
        Ok(answer)
    }

    fn may_be_overtaken(&mut self, key: &Key) -> bool {
        (key.is_shared() || self.0.conditions().can_lose_lock)
            && self.guards(Guard::RecordPrecedesSwap)
    }

    fn record(&mut self, write: &FileWrite) -> Result<(), E::Error> {
        let FileWrite { key, new_content, action, note, .. } = write;
        if self.protocol().record(key, *new_content, *action, note.clone()) == write.old_version {
            return Ok(());
        }
        let mode = write.old.as_ref().map(|old| old.mode).or(write.mode);
        self.keep_current(key, as_bytes(&write.new), mode)
    }

    /// Stages every file, and checks that each still holds what it did.
    fn prepare_all(
        &mut self,
        writes: &[&FileWrite],
        nonces: &[u32],
    ) -> Result<Vec<Strategy>, E::Error> {
        let mut strategies = Vec::new();
        let mut prepare = |(write, nonce): (&&FileWrite, &u32)| {
            self.prepare(write, *nonce).map(|strategy| strategies.push(strategy))
        };
        let prepared = writes.iter().zip(nonces).try_for_each(&mut prepare).and_then(|()| {
            let mut pairs = writes.iter().zip(&strategies);
            pairs.try_for_each(|(write, strategy)| self.check_undisturbed(write, strategy))
        });
        if prepared.is_err() {
            strategies.iter().for_each(|strategy| self.abandon(strategy));
        }
        prepared.map(|()| strategies)
    }

    pub(super) fn prepare(&mut self, write: &FileWrite, nonce: u32) -> Result<Strategy, E::Error> {
        self.0.check_writable(&write.key)?;
        if write.old.is_some() && self.0.has_writer(Location::File(&write.key))? {
            return self.strategy_beside_writer(write);
        }
        if write.needs_its_inode() {
            return Ok(Strategy::InPlace);
        }
        let file = write.staged_file(self.protocol().now, nonce);
        if write.new.is_some() {
            // If the lock was lost, its next holder may have cleared the half-written file away.
            let staged = self.perform(Io::Stage(&file, write));
            staged.or_else(|fault| self.perform(Io::ConfirmLock).and(Err(fault)))?;
        }
        Ok(Strategy::Swap(file))
    }

    fn strategy_beside_writer(&mut self, write: &FileWrite) -> Result<Strategy, E::Error> {
        let waited = self.0.conditions().waited;
        if write.added_tail().is_some()
            && (waited >= HALF_WRITTEN_WAIT || self.protocol().is_past_commit_point)
        {
            Ok(Strategy::Append)
        } else if waited < OPEN_WRITER_WAIT {
            Err(Retry::OutsideWriter.into())
        } else {
            Err(self.0.refuse(&write.key, Denial::OpenElsewhere))
        }
    }

    /// Staging takes a sync, which is time enough for an outside writer to arrive.
    fn check_undisturbed(
        &mut self,
        write: &FileWrite,
        strategy: &Strategy,
    ) -> Result<(), E::Error> {
        let is_undisturbed = matches!(strategy, Strategy::Append)
            || (self.still_holds_old(write)? && !self.0.has_writer(Location::File(&write.key))?);
        if is_undisturbed { Ok(()) } else { Err(Retry::OutsideWriter.into()) }
    }

    fn still_holds_old(&mut self, write: &FileWrite) -> Result<bool, E::Error> {
        let found = self.0.read(Location::File(&write.key))?;
        Ok(Found::bytes_of(&found) == Found::bytes_of(&write.old))
    }

    pub(super) fn abandon(&mut self, strategy: &Strategy) {
        if let Strategy::Swap(file) = strategy {
            _ = self.perform(Io::Discard(file));
        }
    }

    /// False if the file has to be recorded first after all.
    fn swap_unrecorded(
        &mut self,
        write: &FileWrite,
        strategy: &mut Strategy,
    ) -> Result<bool, E::Error> {
        let Strategy::Swap(file) = *strategy else { return Ok(false) };
        let outcome = self.0.perform(Io::Swap(&file, &write.key, write.swap()));
        if !matches!(outcome, Ok(Outcome::Done)) {
            self.abandon(strategy);
        }
        match outcome? {
            Outcome::Done => {
                self.protocol().is_past_commit_point = true;
                self.defer_sync(&write.key, &file).map(|()| true)
            }
            Outcome::Raced => Err(Retry::OutsideWriter.into()),
            Outcome::Unsupported => {
                *strategy = Strategy::InPlace;
                Ok(false)
            }
        }
    }

    /// New files go in before old ones go, so that even outside readers never miss a renamed one.
    fn apply_all(
        &mut self,
        writes: &[&FileWrite],
        strategies: &[Strategy],
    ) -> Result<(), E::Error> {
        let mut pairs: Vec<_> = writes.iter().zip(strategies).collect();
        pairs.sort_by_key(|(write, _)| write.new.is_none());
        let mut outcome = Ok(());
        for (write, strategy) in pairs {
            let applied = self.apply(write, *strategy).and_then(|()| {
                match self.has_intent(&write.key).then(|| self.reconcile(&write.key)) {
                    // No outside edit overtakes a shared file's write, so it can wait for git.
                    Some(Err(stop)) if stop.kind() != FailureKind::Retry(Retry::NeedsGit) => {
                        Err(stop)
                    }
                    _ => Ok(()),
                }
            });
            outcome = outcome.and(applied);
        }
        self.perform(Io::Commit).and(outcome)
    }

    /// Carries out a saved intent. If an outside writer got there first, the intent stays for
    /// [`Machine::reconcile`] to judge.
    pub(super) fn apply(&mut self, write: &FileWrite, strategy: Strategy) -> Result<(), E::Error> {
        if !matches!(strategy, Strategy::Swap(_)) {
            self.discard_unused_staged_files(write)?;
        } else if write.new.is_some() {
            return self.put_in_place(write, strategy);
        }
        // Without a staged file, the lock's next holder cannot fence this writer. So it waits for it.
        self.latch(&write.key).or_else(|stop| self.perform(Io::ConfirmLock).and(Err(stop)))?;
        let applied =
            self.perform(Io::ConfirmLock).and_then(|()| self.put_in_place(write, strategy));
        self.unlatch().and(applied)
    }

    pub(super) fn latch(&mut self, key: &Key) -> Result<(), E::Error> {
        let is_needed =
            self.0.conditions().can_lose_lock && self.guards(Guard::UnfencedStepIsLatched);
        if is_needed && self.0.perform(Io::Latch(key))? != Outcome::Done {
            return Err(self.0.refuse(key, Denial::WriterStalled));
        }
        Ok(())
    }

    pub(super) fn unlatch(&mut self) -> Result<(), E::Error> {
        if self.0.conditions().can_lose_lock { self.perform(Io::Unlatch) } else { Ok(()) }
    }

    fn put_in_place(&mut self, write: &FileWrite, strategy: Strategy) -> Result<(), E::Error> {
        let key = &write.key;
        match strategy {
            Strategy::Swap(file) => match self.0.perform(Io::Swap(&file, key, write.swap()))? {
                Outcome::Done => self.sync_folder(key)?,
                Outcome::Raced => {
                    self.abandon(&strategy);
                    return Ok(());
                }
                Outcome::Unsupported => {
                    self.abandon(&strategy);
                    self.unlatch()?;
                    return self.apply(write, Strategy::InPlace);
                }
            },
            Strategy::InPlace if self.still_holds_old(write)? => {
                self.perform(Io::Overwrite(key, as_bytes(&write.new)))?;
            }
            Strategy::InPlace => return Ok(()),
            Strategy::Append => {
                self.perform(Io::Append(key, write.added_tail().unwrap_or_default()))?;
            }
        }
        self.protocol().finish(key);
        Ok(())
    }
}

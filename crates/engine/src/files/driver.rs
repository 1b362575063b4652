//! The real disk and store, as the environment of the protocol's machine. It decides nothing.

use std::rc::Rc;

use protocol::{Artifact, Bytes, Conditions, Content, Denial, Environment, Found, Intent, Io, Key};
use protocol::{Location, Outcome, Provenance, Recovered, ShortHash, Span, StagedFile, Time};
use protocol::{Transition, Version};

use super::provenance;
use crate::api::{Reason, Refusal};
use crate::staging::{Listing, flag_name, recovered_row};
use crate::store::{SavedCopy, Tag, copy_row};
use crate::traits::Place;
use crate::{Attempt, Stop, Txn, explain, notices, random};

const KEEP_DISPLACED: Span = Span::seconds(2);

pub struct Driver<'t, 'a>(pub &'t mut Txn<'a>);

pub fn nonce() -> u32 {
    (random() >> 32) as u32
}

fn at<T>(location: Location<'_>, work: impl FnOnce(Place<'_>) -> T) -> T {
    match location {
        Location::File(key) => work(Place::File(&key.path)),
        Location::Staged(file) => work(Place::Staged(&file.to_string())),
    }
}

impl Driver<'_, '_> {
    fn listing(&mut self) -> Attempt<Listing> {
        let (now, (staging, rows)) = (self.0.now(), self.0.staging());
        staging.list(rows, now)
    }
}

impl Environment for Driver<'_, '_> {
    type Error = Stop;

    fn protocol(&mut self) -> &mut Transition {
        self.0.protocol_mut()
    }

    fn conditions(&self) -> Conditions {
        Conditions {
            has_lock: self.0.rows().is_locked(),
            can_lose_lock: self.0.backend().store.can_lose_lock(),
            has_unsaved_versions: self.0.rows().has_pending(),
            waited: self.0.call().waited,
            keep_displaced: KEEP_DISPLACED,
        }
    }

    fn perform(&mut self, io: Io<'_>) -> Attempt<Outcome> {
        let (disk, (staging, rows)) = (self.0.disk(), self.0.staging());
        match io {
            Io::Discard(file) | Io::SetAside(file) => staging.has_lost(file),
            Io::Unflag(file) => staging.has_unflagged(file),
            // After a commit, the lock may have been another's for a while.
            Io::Stage(..) | Io::Swap(..) | Io::Flag(_) | Io::Fence(_) | Io::Commit => {
                staging.has_changed();
            }
            _ => {}
        }
        match io {
            Io::Stage(file, write) => self.0.call().drafts.stage(disk, file, write)?,
            Io::Swap(file, key, how) => return Ok(disk.swap(&file.to_string(), &key.path, how)?),
            Io::Flag(file) => disk.create_staged(&flag_name(file))?,
            Io::Unflag(file) => disk.discard(&flag_name(file)),
            Io::SyncFile(key) => disk.sync_file(&key.path)?,
            Io::SyncFolder(key) => disk.sync_folder_of(&key.path)?,
            Io::Overwrite(key, bytes) => disk.overwrite(&key.path, bytes)?,
            Io::Append(key, bytes) => disk.append(&key.path, bytes)?,
            Io::Commit => self.0.save()?,
            Io::CommitUnsynced => self.0.save_unsynced()?,
            Io::SyncStore => self.0.rows_mut().sync()?,
            Io::Unlock => self.0.rows_mut().unlock(),
            Io::ConfirmLock => rows.confirm()?,
            Io::Latch(key) => {
                staging.latch = disk.latch(&key.path)?;
                return Ok(if staging.latch.is_some() { Outcome::Done } else { Outcome::Raced });
            }
            Io::Unlatch => staging.latch = None,
            Io::Fence(file) => {
                let fenced = StagedFile { is_fenced: true, ..*file };
                disk.rename_staged(&file.to_string(), &fenced.to_string())?;
            }
            Io::Discard(file) => disk.discard(&file.to_string()),
            Io::SetAside(file) => disk.set_aside(&file.to_string()),
        }
        Ok(Outcome::Done)
    }

    fn read(&mut self, location: Location<'_>) -> Attempt<Option<Found>> {
        Ok(at(location, |place| self.0.disk().read(place))?)
    }

    fn has_writer(&mut self, location: Location<'_>) -> Attempt<bool> {
        Ok(at(location, |place| self.0.disk().has_writer(place)))
    }

    fn check_writable(&mut self, key: &Key) -> Attempt<()> {
        Ok(self.0.disk().check_writable(&key.path)?)
    }

    fn list_staged(&mut self) -> Attempt<Rc<[StagedFile]>> {
        self.listing().map(|it| it.files)
    }

    fn list_flagged(&mut self) -> Attempt<Rc<[StagedFile]>> {
        self.listing().map(|it| it.flagged)
    }

    fn stat_staged(&mut self, file: &StagedFile) -> Attempt<Option<(u64, Time)>> {
        let stat = self.0.disk().stat_staged(&file.to_string());
        Ok(stat.map(|(size, written)| (size, self.0.rows().time_of(written))))
    }

    fn provenance(
        &mut self,
        key: &Key,
        location: Location<'_>,
        found: Option<&[u8]>,
    ) -> Attempt<(Provenance, Bytes)> {
        at(location, |place| provenance::provenance(self.0, key, place, found))
    }

    fn load(&mut self, key: &Key) -> Attempt<()> {
        let txn = &mut *self.0;
        if !txn.is_here(key) {
            let detail = format!("That {} is the file of another checkout.", key.path);
            return Err(Refusal::new(Reason::InvalidPath, detail).at(&key.path).into());
        }
        if !txn.protocol().loaded.has(key, None) {
            txn.load_path(key)?;
        }
        // A linked worktree may be the first to ask for a shared file, with an old copy from git.
        if key.is_shared()
            && txn.state().artifact(key).version == Version(0)
            && let Some((main, found)) = txn.disk().in_main_checkout(&key.path)
        {
            txn.need_lock()?;
            txn.protocol_mut().compare_disk(key, Content::of(Some(&found.bytes)));
            txn.keep_current(key, Some(&found.bytes), Some(found.mode))?;
            let copy = SavedCopy { copy: txn.state().copy(key), since: Time::default() };
            txn.rows_mut().put(copy_row(main, key), &copy);
            txn.protocol_mut().state.check_out(key, None);
        }
        Ok(())
    }

    fn key_of(&mut self, id: u64) -> Attempt<Option<Key>> {
        self.0.rows().get(&Tag::KeyById.row().number(id))
    }

    fn saved_copy(&mut self, key: &Key) -> Attempt<Option<Intent>> {
        Ok(self.0.saved_copy(key)?.map(|saved| saved.copy))
    }

    fn body(&mut self, key: &Key, version: Version, hash: ShortHash) -> Attempt<Option<Bytes>> {
        self.0.history().bytes_with_hash(key, version, hash)
    }

    fn mode(&mut self, key: &Key, version: Version) -> Attempt<Option<u32>> {
        Ok(self.0.history().revision(key, version)?.and_then(|revision| revision.last_mode()))
    }

    fn has_held(&mut self, key: &Key, content: Content) -> Attempt<bool> {
        self.0.history().has_held(key, content)
    }

    fn keep(
        &mut self,
        key: &Key,
        version: Artifact,
        bytes: Option<&[u8]>,
        mode: Option<u32>,
    ) -> Attempt<()> {
        self.0.keep(key, version, bytes, mode)
    }

    fn recovered(&mut self, file: &StagedFile) -> Attempt<Option<Recovered>> {
        self.0.rows().get(&recovered_row(self.0.checkout(), &file.to_string()))
    }

    fn set_recovered(&mut self, file: &StagedFile, recovered: Recovered) {
        let row = recovered_row(self.0.checkout(), &file.to_string());
        self.0.rows_mut().put(row, &recovered);
    }

    fn merge(&mut self, key: &Key, base: &[u8], found: &[u8], current: &[u8]) -> Option<Vec<u8>> {
        merge::merge_forward(&key.path, base, found, current)
    }

    fn nonce(&mut self) -> u32 {
        nonce()
    }

    fn refuse(&mut self, key: &Key, denial: Denial) -> Stop {
        explain::denied(self.0, key, denial)
    }

    fn report_doubt(&mut self, key: &Key, cause: &str, kept: Version) {
        self.0.tell(notices::git_failed(key, cause, kept));
    }
}

//! Looking at a file: the record and the disk agree before anything is decided.

use std::time::Duration;

use super::revisions::{Bytes, slice};
use super::{Attempt, Stop, txn::Txn};
use crate::api::{Reason, Refusal};
use crate::limits;
use crate::protocol::{Content, Key, Sight};
use crate::seams::{Found, Place};

/// How long a call waits for a half-written file before it takes what is there.
pub const HALF_WRITTEN_WAIT: Duration = Duration::from_millis(100);
/// How often one look may find the disk behind the record.
const CATCH_UP_ROUNDS: usize = 5;

pub fn bytes(found: &Option<Found>) -> Bytes {
    found.as_ref().map(|found| found.bytes.clone())
}

impl Txn<'_> {
    /// The file as it is, which is then also the recorded version.
    pub(super) fn look(&mut self, key: &Key) -> Attempt<Option<Found>> {
        self.load_path(key)?;
        self.salvage(key)?;
        let found = self.reconcile(key)?;
        if let Some(found) = found.as_ref().filter(|_| !self.discreet) {
            self.keep_if_withheld(key, found)?;
        }
        self.bytes_read += found.as_ref().map_or(0, |found| found.bytes.len());
        if self.bytes_read > limits::BYTES_PER_CALL {
            let what = "The size of the files in one call";
            return Err(Refusal::too_large(what, limits::BYTES_PER_CALL, "bytes").into());
        }
        Ok(found)
    }

    /// The same for a path that may be a folder, or a file past the limit.
    pub(super) fn look_if_file(&mut self, key: &Key) -> Attempt<()> {
        let was_discreet = std::mem::replace(&mut self.discreet, true);
        let looked = self.look(key);
        self.discreet = was_discreet;
        match looked {
            Err(Stop::Refused(refusal))
                if matches!(refusal.reason, Reason::InvalidPath | Reason::TooLarge) =>
            {
                Ok(())
            }
            looked => looked.map(drop),
        }
    }

    /// A file that is passed through writefence itself needs its history, to merge and to restore.
    fn keep_if_withheld(&mut self, key: &Key, found: &Found) -> Attempt<()> {
        if self.is_withheld(key)? {
            self.need_lock()?;
            self.keep_current(key, Some(&found.bytes), Some(found.mode))?;
        }
        Ok(())
    }

    pub(super) fn reconcile(&mut self, key: &Key) -> Attempt<Option<Found>> {
        if !self.is_here(key) {
            let detail = format!("That {} is the file of another checkout.", key.path);
            return Err(Refusal::new(Reason::InvalidPath, detail).at(&key.path).into());
        }
        if key.is_shared() {
            self.seed_from_main_checkout(key)?;
        }
        for _ in 0..CATCH_UP_ROUNDS {
            // Before the read, or the file could be exchanged between that and its judgement.
            if self.turn.state.intents.contains_key(key)
                && self.engine.seams().store.can_lose_lock()
            {
                self.need_lock()?;
                self.disarm(key)?;
            }
            let found = self.disk().read(Place::File(&key.path))?;
            let held = bytes(&found);
            let content = Content::of(slice(&held));
            if self.turn.agrees(key, content) {
                return Ok(found);
            }
            self.need_lock()?;
            if key.is_shared() {
                self.examine_copy(key, &found)?;
            }
            let (recorded, intent) =
                (self.turn.state.artifact(key), self.turn.state.intents.get(key).copied());
            if content != recorded.content && intent.is_none_or(|intent| intent.content != content)
            {
                self.wait_until_whole(key, &held)?;
                if let Some((intent, found)) = intent.zip(found.as_ref()) {
                    self.renew_intent(key, intent, found)?;
                }
            }
            // A write of ours may have put it there, and died before syncing.
            if intent.is_some() && found.is_some() {
                self.disk().sync_file(&key.path)?;
            }
            self.disk().sync_folder_of(&key.path)?;
            let mode = found.as_ref().map(|found| found.mode);
            match self.turn.look(key, content) {
                Sight::Matches => {}
                Sight::Adopted => self.keep_current(key, slice(&held), mode)?,
                Sight::Behind(intent) => {
                    self.catch_up(key, intent, found)?;
                    continue;
                }
            }
            return Ok(found);
        }
        Err(Stop::Again)
    }

    pub(super) fn wait_until_whole(&self, key: &Key, held: &Bytes) -> Attempt<()> {
        if self.waited >= HALF_WRITTEN_WAIT || self.past_commit_point {
            return Ok(());
        }
        // The writer may have finished since our read, so no writer alone proves nothing.
        let place = Place::File(&key.path);
        if self.disk().has_writer(place) || bytes(&self.disk().read(place)?) != *held {
            return Err(Stop::Again);
        }
        Ok(())
    }
}

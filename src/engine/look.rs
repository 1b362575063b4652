//! Looking at a file: the record and the disk agree before anything is decided.

use std::time::Duration;

use super::revisions::{Bytes, slice};
use super::rows::{Tag, damaged};
use super::{Attempt, Stop, landing::Landing, slice::INTENTS, txn::Txn};
use crate::api::{Reason, Refusal};
use crate::limits;
use crate::protocol::{Agent, Content, Intent, Key, Sight, Version};
use crate::seams::{Found, Place};

/// How long a call waits for a half-written file before it takes what is there.
pub const HALF_WRITTEN_WAIT: Duration = Duration::from_millis(100);
/// How often one look may find the disk behind the record.
const CATCH_UP_ROUNDS: usize = 4;

pub fn bytes(found: &Option<Found>) -> Bytes {
    found.as_ref().map(|found| found.bytes.clone())
}

impl Txn<'_> {
    /// The file as it is, which is then also the recorded version.
    pub(super) fn look(&mut self, key: &Key) -> Attempt<Option<Found>> {
        self.load_path(key)?;
        self.salvage(key)?;
        let found = self.reconcile(key)?;
        self.bytes_read += found.as_ref().map_or(0, |found| found.bytes.len());
        if self.bytes_read > limits::BYTES_PER_CALL {
            let what = "The size of the files in one call";
            return Err(Refusal::too_large(what, limits::BYTES_PER_CALL, "bytes").into());
        }
        Ok(found)
    }

    /// The same for a path that may be a folder, or a file past the limit.
    pub(super) fn look_if_file(&mut self, key: &Key) -> Attempt<()> {
        match self.look(key) {
            Err(Stop::Refused(refusal))
                if matches!(refusal.reason, Reason::InvalidPath | Reason::TooLarge) =>
            {
                Ok(())
            }
            looked => looked.map(drop),
        }
    }

    pub(super) fn reconcile(&mut self, key: &Key) -> Attempt<Option<Found>> {
        for _ in 0..CATCH_UP_ROUNDS {
            let found = self.disk().read(Place::File(&key.path))?;
            let held = bytes(&found);
            let content = Content::of(slice(&held));
            let intent = self.turn.state.intents.get(key).copied();
            let matches = content == self.turn.state.artifact(key).content;
            if matches && intent.is_none() {
                return Ok(found);
            }
            self.need_lock()?;
            let mode = found.as_ref().map(|found| found.mode);
            if !matches && intent.is_none_or(|intent| intent.content != content) {
                self.wait_until_whole(key, &held)?;
                self.keep_if_torn(key, intent, (content, &held), mode)?;
            }
            match self.turn.look(key, content) {
                // Whoever put it there may have died before syncing.
                Sight::Matches => self.disk().sync_folder_of(&key.path)?,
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

    fn wait_until_whole(&self, key: &Key, held: &Bytes) -> Attempt<()> {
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

    /// A write in place that was cut short leaves a mixture of the old bytes and the new.
    fn keep_if_torn(
        &mut self,
        key: &Key,
        intent: Option<Intent>,
        (content, held): (Content, &Bytes),
        mode: Option<u32>,
    ) -> Attempt<()> {
        let (Some(intent), Some(torn)) = (intent, slice(held)) else { return Ok(()) };
        let wanted = self.turn.state.artifact(key).version;
        let (old, new) = (self.intended(key, intent.version)?, self.intended(key, wanted)?);
        if new.is_some()
            && is_mixture(torn, slice(&old).unwrap_or_default(), slice(&new).unwrap_or_default())
        {
            self.turn.keep_torn_write(key, content);
            self.keep(key, wanted.next(), (content, Some(torn)), Agent::OUTSIDE, mode)?;
            self.keep_current(key, slice(&new), mode)?;
        }
        Ok(())
    }

    /// Puts the recorded version on the disk.
    fn catch_up(&mut self, key: &Key, intent: Intent, found: Option<Found>) -> Attempt<()> {
        let artifact = self.turn.state.artifact(key).clone();
        let landing = Landing {
            key: key.clone(),
            old: found,
            old_version: intent.version,
            old_content: intent.content,
            new: self.intended(key, artifact.version)?,
            new_content: artifact.content,
            mode: self.revision(key, artifact.version)?.and_then(|revision| revision.mode),
            like: key.clone(),
        };
        self.save()?;
        let route = self.prepare(&landing)?;
        self.place(&landing, route)?;
        Ok(self.save()?)
    }

    fn intended(&self, key: &Key, version: Version) -> Attempt<Bytes> {
        let missing = || damaged(format!("an unfinished write of {} lacks its text", key.path));
        Ok(self.bytes_of(key, version)?.ok_or_else(missing)?)
    }

    /// Finishes the writes of processes that died after their commit point. One that cannot be
    /// finished blocks only its own path.
    pub(super) fn finish_intents(&mut self) -> Attempt<()> {
        self.load_under(&INTENTS, &Tag::Intent.row())?;
        for key in self.turn.state.intents.keys().cloned().collect::<Vec<_>>() {
            self.load_path(&key)?;
            _ = self.reconcile(&key);
        }
        Ok(())
    }
}

/// Whether `torn` starts as `new` does and goes on as `old` does.
fn is_mixture(torn: &[u8], old: &[u8], new: &[u8]) -> bool {
    let written = torn.iter().zip(new).take_while(|(torn, new)| torn == new).count();
    let rest = &torn[written..];
    if written >= old.len() { rest.is_empty() } else { rest == &old[written..] }
}

//! This checkout's copies of shared files: what each holds, and what to make of anything else.

use serde::{Deserialize, Serialize};

use super::intents::is_mixture;
use super::provenance::Provenance;
use super::revisions::{Bytes, slice};
use super::rows::{RowKey, Tag};
use super::{Attempt, look, txn::Txn};
use crate::api::Result;
use crate::content;
use crate::protocol::{Agent, CheckoutId, Content, Intent, Key, Leftover, Time, Version};
use crate::seams::{Found, Place};

#[derive(Serialize, Deserialize)]
struct Noted {
    #[serde(flatten)]
    copy: Intent,
    /// By the file's own clock. What git did before then has been dealt with.
    #[serde(default)]
    since: Time,
}

fn copy_row(checkout: CheckoutId, key: &Key) -> RowKey {
    Tag::Copy.row().number(checkout.0).bytes(key.path.as_bytes())
}

impl Txn<'_> {
    /// After the file's artifact.
    pub(super) fn load_copy(&mut self, key: &Key) -> Result<()> {
        if self.checked_out.insert(key.clone()) {
            let copy = self.noted(key)?.map(|noted| noted.copy);
            self.saved.check_out(key, copy);
            self.turn.state.check_out(key, copy);
        }
        Ok(())
    }

    fn noted(&self, key: &Key) -> Result<Option<Noted>> {
        self.rows.get(&copy_row(self.checkout, key))
    }

    pub(super) fn copy_since(&self, key: &Key) -> Result<Time> {
        Ok(self.noted(key)?.map(|noted| noted.since).unwrap_or_default())
    }

    /// Whether no version of the file is known to have been in this checkout.
    pub(super) fn is_new_here(&self, key: &Key) -> bool {
        self.turn.state.copy(key).version == Version(0)
    }

    pub(super) fn write_copies(&mut self) {
        for key in &self.checked_out {
            let copy = self.turn.state.copy(key);
            if copy != self.saved.copy(key) {
                let since = self.disk().stamp(&key.path).map(|it| it.touched).unwrap_or_default();
                self.rows.put(copy_row(self.checkout, key), &Noted { copy, since });
            }
        }
    }

    /// A linked worktree may be the first to ask for a shared file, with an old copy from git.
    pub(super) fn seed_from_main_checkout(&mut self, key: &Key) -> Attempt<()> {
        if self.turn.state.artifact(key).version == Version(0)
            && let Some((main, found)) = self.disk().in_main_checkout(&key.path)
        {
            self.need_lock()?;
            self.turn.look(key, Content::of(Some(&found.bytes)));
            self.keep_current(key, Some(&found.bytes), Some(found.mode))?;
            let copy = self.turn.state.copy(key);
            self.rows.put(copy_row(main, key), &Noted { copy, since: Time::default() });
            self.turn.state.check_out(key, None);
        }
        Ok(())
    }

    /// Deals with whatever in `found` is not simply the next version, or a copy that lags.
    pub(super) fn examine_copy(&mut self, key: &Key, found: &Option<Found>) -> Attempt<()> {
        let held = look::bytes(found);
        let content = Content::of(slice(&held));
        if !self.turn.is_strange(key, content) {
            return Ok(());
        }
        self.wait_until_whole(key, &held)?;
        let (provenance, mut from_git) =
            self.provenance_and_commit(key, Place::File(&key.path), slice(&held))?;
        let came_with_checkout = self.is_new_here(key)
            && (self.last_version_with(key, content)?.is_some()
                || (from_git == held && provenance == Provenance::Edit));
        if came_with_checkout || provenance == Provenance::Git {
            self.turn.pass_over_old_copy(key, content);
        } else if let Provenance::EditOf(text) = &provenance {
            self.turn.pass_over_old_copy(key, Content::of(Some(text)));
            from_git = Some(text.clone().into());
        }
        if !self.turn.is_strange(key, content) {
            return Ok(());
        }
        let is_torn = self.settle_landing(key, &held)?;
        let base = if matches!(provenance, Provenance::Conflict | Provenance::Unknown(_)) {
            None
        } else {
            match self.turn.older_base(key) {
                None => return Ok(()),
                Some(Intent { version: Version(0), .. }) => from_git,
                Some(copy) => self.bytes_of(key, copy.version)?.flatten(),
            }
        };
        let current = self.intended(key, self.turn.state.artifact(key).version)?;
        let merged = match (slice(&base), slice(&held), slice(&current)) {
            (.., Some(current)) if is_torn => Some(current.to_vec()),
            (Some(base), Some(found), Some(current)) => {
                content::merge_forward(&key.path, base, found, current)
            }
            _ => None,
        };
        let merged_content = merged.as_deref().map(|merged| Content::of(Some(merged)));
        let kept = self.turn.keep_edit_of_copy(key, content, merged_content);
        let mode = found.as_ref().map(|found| found.mode);
        self.keep(key, kept, (content, slice(&held)), Agent::OUTSIDE, mode)?;
        if self.turn.state.artifact(key).version != kept {
            self.keep_current(key, merged.as_deref().or(slice(&current)), mode)?;
        }
        self.tell_of_doubt(key, &provenance, kept);
        Ok(())
    }

    /// Whether the next look at a shared file will need this staged file of it.
    pub(super) fn is_awaited(&self, artifact: u64, ticket: u32) -> Result<bool> {
        let key: Option<Key> = self.rows.get(&Tag::KeyById.row().number(artifact))?;
        let Some(key) = key.filter(Key::is_shared) else { return Ok(false) };
        Ok(self.noted(&key)?.is_some_and(|noted| noted.copy.is_proved_by(ticket)))
    }

    /// A process died while it put a version here. Works out whether that arrived, and says
    /// whether it left the file torn. In doubt it did not, which can cost a clash but no write.
    fn settle_landing(&mut self, key: &Key, held: &Bytes) -> Attempt<bool> {
        let Intent { version, content, coming: Some(coming) } = self.turn.state.copy(key) else {
            return Ok(false);
        };
        let (old, new) =
            (self.bytes_of(key, version)?.flatten(), self.bytes_of(key, coming.version)?.flatten());
        let swapped =
            self.was_swapped(key, Leftover { base: content.mark(), new: coming.content.mark() })?;
        let texts = slice(held).zip(slice(&new));
        let has_grown = texts.is_some_and(|(found, new)| found.starts_with(new));
        if swapped.unwrap_or(
            has_grown
                && !slice(&old).zip(slice(&new)).is_some_and(|(old, new)| old.starts_with(new)),
        ) {
            self.turn.arrive(key);
            return Ok(false);
        }
        let old = slice(&old).unwrap_or_default();
        Ok(swapped.is_none() && texts.is_some_and(|(found, new)| is_mixture(found, old, new)))
    }
}

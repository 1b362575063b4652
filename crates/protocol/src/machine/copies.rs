//! A copy of a shared file that holds neither the recorded version nor the one that it was left with.

use super::recovery::{extends_new, is_torn};
use super::{Bytes, Environment, Found, Location, Machine, Provenance, as_bytes};
use crate::{Content, Guard, Intent, Key, Version};

impl<E: Environment> Machine<E> {
    /// What git put there gives way to the record. An edit of an older version is merged forward.
    pub(super) fn examine_copy(
        &mut self,
        key: &Key,
        found: &Option<Found>,
    ) -> Result<(), E::Error> {
        let bytes = Found::bytes_of(found);
        let content = Content::of(as_bytes(&bytes));
        if !self.protocol().is_unknown_content(key, content) {
            return Ok(());
        }
        self.wait_until_whole(key, &bytes)?;
        let (provenance, mut from_git) =
            self.0.provenance(key, Location::File(key), as_bytes(&bytes))?;
        let came_with_checkout = self.protocol().state.is_new_here(key)
            && (self.0.has_held(key, content)?
                || (from_git == bytes && provenance == Provenance::Edit));
        if came_with_checkout || provenance == Provenance::Git {
            self.protocol().pass_over_old_copy(key, content);
        } else if let Provenance::EditOf(text) = &provenance
            && self.guards(Guard::SwitchIsBaseOfEdit)
        {
            self.protocol().pass_over_old_copy(key, Content::of(Some(text)));
            from_git = Some(text.clone().into());
        }
        if !self.protocol().is_unknown_content(key, content) {
            return Ok(());
        }
        let is_torn = self.resolve_pending_update(key, &bytes)?;
        let base = match provenance {
            Provenance::Conflict | Provenance::Unknown(_) => None,
            _ => match self.protocol().older_base(key) {
                None => return Ok(()),
                Some(Intent { version: Version(0), .. }) => from_git,
                Some(copy) => self.body(key, copy.version, copy.content)?,
            },
        };
        let current = self.recorded_bytes(key)?;
        let merged = match (as_bytes(&base), as_bytes(&bytes), as_bytes(&current)) {
            (.., Some(current)) if is_torn => Some(current.to_vec()),
            (Some(base), Some(found), Some(current)) => self.0.merge(key, base, found, current),
            _ => None,
        };
        let merged_content = merged.as_deref().map(|merged| Content::of(Some(merged)));
        let kept = self.protocol().keep_edit_of_copy(key, content, merged_content);
        let outcome = merged.as_deref().or(as_bytes(&current));
        self.keep_edit(key, (kept, found.as_ref()), outcome, &provenance)
    }

    /// A process died while it updated this copy. Works out whether the update arrived, and says
    /// whether it left the file torn. Without proof it counts as not having arrived: that can cost
    /// a clash, but no write.
    fn resolve_pending_update(&mut self, key: &Key, found: &Bytes) -> Result<bool, E::Error> {
        let Intent { version, content, pending: Some(update) } = self.protocol().state.copy(key)
        else {
            return Ok(false);
        };
        let old = self.body(key, version, content)?;
        let new = self.body(key, update.version, update.content)?;
        let (old, new) = (as_bytes(&old).unwrap_or_default(), as_bytes(&new));
        let was_swapped = self.was_swapped(key, (content, old), (update.content, new))?;
        let texts = as_bytes(found).zip(new);
        let has_new_text = texts.is_some_and(|(found, new)| {
            extends_new(found, old, new) || self.has_append(found, old, new)
        });
        if was_swapped.unwrap_or(has_new_text) {
            self.protocol().confirm_update(key);
            return Ok(false);
        }
        Ok(was_swapped.is_none() && texts.is_some_and(|(found, new)| is_torn(found, old, new)))
    }
}

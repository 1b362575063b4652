//! Files in the staging folder: displaced by a write, or left by a crash.
//!
//! An outside writer that opened a file just before we replaced it writes into the displaced one.
//! So those are kept for a while, and what turns up in them is merged forward.

use std::{fmt, rc::Rc};

use serde::{Deserialize, Serialize};

use super::provenance::Provenance;
use super::revisions::slice;
use super::rows::{RowKey, Tag, id_of};
use super::{Attempt, Stop, drafts, landing::Landing, look, txn::Txn};
use crate::content;
use crate::protocol::{Agent, Content, Key, Leftover, Mark, Span, Time, Version};
use crate::seams::{DRAFT, Found, Place};

/// A displaced file that nobody has open goes after this long, or once this many are newer.
const KEEP_FOR: Span = Span::seconds(2);
const KEEP_NEWEST: usize = 16;
/// Ends the name of a staged file that its writer must no longer find.
const DISARMED: &str = "-disarmed";

pub type Listing = Rc<[(String, StagedName)]>;

/// A staged file's name says all that is needed to judge it after a crash.
pub struct StagedName {
    at: Time,
    artifact: u64,
    base_version: Version,
    base_size: u64,
    marks: Leftover,
    ticket: u32,
}

/// The last content of a displaced file that is already in the history.
#[derive(Serialize, Deserialize)]
struct Salvaged {
    version: Version,
    mark: Mark,
}

impl StagedName {
    pub fn of(landing: &Landing, at: Time) -> Self {
        Self {
            at,
            artifact: id_of(&landing.key),
            base_version: landing.old_version,
            base_size: landing.old.as_ref().map_or(0, |old| old.bytes.len() as u64),
            marks: Leftover { base: landing.old_content.mark(), new: landing.new_content.mark() },
            ticket: landing.ticket,
        }
    }

    fn parse(name: &str) -> Option<Self> {
        let mut numbers = name.split('-').map(|number| u64::from_str_radix(number, 16).ok());
        let mut next = || numbers.next().flatten();
        Some(Self {
            at: Time(next()?),
            artifact: next()?,
            base_version: Version(next()?),
            base_size: next()?,
            marks: Leftover { base: Mark(next()?), new: Mark(next()?) },
            ticket: next()?.try_into().ok()?,
        })
    }
}

impl fmt::Display for StagedName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { at, artifact, base_version, base_size, marks, ticket } = self;
        write!(formatter, "{:012x}-{artifact:x}-{:08x}-{base_size:x}", at.0, base_version.0)?;
        write!(formatter, "-{:x}-{:x}-{ticket:x}", marks.base.0, marks.new.0)
    }
}

impl Txn<'_> {
    pub(super) fn salvaged_row(&self, name: &str) -> RowKey {
        Tag::Salvaged.row().number(self.checkout.0).bytes(name.as_bytes())
    }

    /// Oldest first.
    fn leftovers(&mut self) -> Attempt<Listing> {
        if let Some(listing) = &self.staged {
            return Ok(listing.clone());
        }
        let mut names = self.disk().staged_names()?;
        names.sort_unstable();
        let is_litter = |name: &&String| {
            drafts::is_abandoned(name, self.turn.now).unwrap_or_else(|| name.ends_with(DRAFT))
        };
        for draft in names.iter().filter(|name| self.rows.is_locked() && is_litter(name)) {
            // If the lock was lost, this may be the draft of its new holder.
            self.rows.confirm()?;
            self.disk().discard(draft);
        }
        let parsed = names
            .into_iter()
            .filter_map(|name| StagedName::parse(&name).map(|staged| (name, staged)));
        Ok(self.staged.insert(parsed.collect()).clone())
    }

    /// Checks what a swap has just taken out.
    pub(super) fn salvage_displaced(&mut self, name: &str) -> Attempt<()> {
        StagedName::parse(name).map_or(Ok(()), |staged| self.examine(name, &staged).map(drop))
    }

    /// Takes in late edits to `key`. A file is read only if its size or time gives cause; each is
    /// read in any case before it is discarded.
    pub(super) fn salvage(&mut self, key: &Key) -> Attempt<()> {
        let id = id_of(key);
        for (name, staged) in self.leftovers()?.iter().filter(|(_, staged)| staged.artifact == id) {
            let stamp =
                self.disk().staged_stamp(name).map(|(size, at)| (size, self.rows.time_of(at)));
            if stamp.is_some_and(|(size, written)| size != staged.base_size || written > staged.at)
            {
                self.examine(name, staged)?;
            }
        }
        Ok(())
    }

    /// Whether the file that was staged for a write has been exchanged. `None` if there is none.
    pub(super) fn was_swapped(&mut self, key: &Key, marks: Leftover) -> Attempt<Option<bool>> {
        let (id, mut swapped) = (id_of(key), None);
        for (name, staged) in self.leftovers()?.iter() {
            if (staged.artifact, staged.marks) == (id, marks)
                && (!key.is_shared() || self.turn.state.copy(key).is_proved_by(staged.ticket))
                && let Some(found) = self.disk().read(Place::Staged(name))?
            {
                swapped = swapped.max(Some(Content::of(Some(&found.bytes)).mark() != marks.new));
            }
        }
        Ok(swapped)
    }

    /// A writer that lost the lock after its commit point may still wake up and swap its file in.
    /// Renaming that file fences it. Removing it would not do: it may just have been exchanged.
    pub(super) fn disarm(&mut self, key: &Key) -> Attempt<()> {
        let id = id_of(key);
        self.staged = None;
        let leftovers = self.leftovers()?;
        self.staged = None;
        for (name, staged) in leftovers.iter() {
            if staged.artifact == id
                && !name.ends_with(DISARMED)
                && let Some(found) = self.disk().read(Place::Staged(name))?
                && Content::of(Some(&found.bytes)).mark() == staged.marks.new
            {
                self.disk().rename_staged(name, &format!("{name}{DISARMED}"))?;
            }
        }
        Ok(())
    }

    pub(super) fn tidy_leftovers(&mut self) -> Attempt<()> {
        let leftovers = self.leftovers()?;
        let (surplus, now) = (leftovers.len().saturating_sub(KEEP_NEWEST), self.turn.now);
        for (rank, (name, staged)) in leftovers.iter().enumerate() {
            if rank < surplus || now.distance(staged.at) >= KEEP_FOR {
                self.retire(name, staged);
            }
        }
        Ok(())
    }

    /// Drafts do not say what they are for, so all go. A waiting writer does without.
    pub(super) fn retire_leftovers_of(&mut self, key: &Key) -> Attempt<()> {
        let names = self.disk().staged_names()?;
        names.iter().filter(|it| drafts::is_draft(it)).for_each(|it| self.disk().discard(it));
        let id = id_of(key);
        for (name, staged) in self.leftovers()?.iter().filter(|(_, staged)| staged.artifact == id) {
            self.retire(name, staged);
        }
        self.need_answers()
    }

    /// Trouble with one path's leftover must not stop a call on another. It is tried again later.
    fn retire(&mut self, name: &str, staged: &StagedName) {
        if !self.disk().has_writer(Place::Staged(name))
            && matches!(self.is_awaited(staged.artifact, staged.ticket), Ok(false))
            && matches!(self.examine(name, staged), Ok(true))
        {
            self.disk().discard(name);
        }
    }

    /// Says whether everything in the file is now in the store, or never needed to be.
    fn examine(&mut self, name: &str, staged: &StagedName) -> Attempt<bool> {
        let found = match self.disk().read(Place::Staged(name)) {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(false),
            Err(refusal) if refusal.is_fault() => return Ok(false),
            Err(_) => return self.set_aside(name),
        };
        let content = Content::of(Some(&found.bytes));
        if !self.turn.is_late_edit(staged.marks, content) {
            return Ok(true);
        }
        let first = Salvaged { version: staged.base_version, mark: staged.marks.base };
        let base = self.rows.get(&self.salvaged_row(name))?.unwrap_or(first);
        if base.mark == content.mark() {
            return Ok(true);
        }
        match self.rows.get(&Tag::KeyById.row().number(staged.artifact))? {
            Some(key) => self.take_late_edit(name, &key, &base, (content, &found)),
            None => self.set_aside(name),
        }
    }

    fn set_aside(&self, name: &str) -> Attempt<bool> {
        self.need_lock()?;
        self.disk().set_aside(name);
        Ok(false)
    }

    fn take_late_edit(
        &mut self,
        name: &str,
        key: &Key,
        base: &Salvaged,
        (content, found): (Content, &Found),
    ) -> Attempt<bool> {
        let base = self.bytes_marked(key, base.version, base.mark)?.flatten();
        let is_append = slice(&base).is_some_and(|base| found.bytes.starts_with(base));
        if !is_append && self.disk().has_writer(Place::Staged(name)) {
            return Ok(false);
        }
        self.need_lock()?;
        self.load_path(key)?;
        let provenance = if !key.is_shared() {
            Provenance::Edit
        } else if self.last_version_with(key, content)?.is_some() {
            Provenance::Git
        } else {
            self.provenance(key, Place::Staged(name), Some(&found.bytes))?
        };
        let current = match self.reconcile(key) {
            Err(Stop::Refused(refusal)) if !refusal.is_fault() && !refusal.is_retryable() => {
                return self.set_aside(name);
            }
            current => look::bytes(&current?),
        };
        let merged = slice(&base)
            .zip(slice(&current))
            .filter(|_| self.turn.may_merge_displaced(provenance != Provenance::Edit))
            .and_then(|(base, current)| {
                content::merge_forward(&key.path, base, &found.bytes, current)
            });
        let merged_content = merged.as_deref().map(|merged| Content::of(Some(merged)));
        let (version, mode) =
            (self.turn.keep_displaced_edit(key, content, merged_content), Some(found.mode));
        self.keep(key, version, (content, Some(&found.bytes)), Agent::OUTSIDE, mode)?;
        if self.turn.state.artifact(key).version != version {
            self.keep_current(key, merged.as_deref().or(slice(&current)), mode)?;
        }
        self.tell_of_doubt(key, &provenance, version);
        self.rows.put(self.salvaged_row(name), &Salvaged { version, mark: content.mark() });
        self.save()?;
        self.reconcile(key).map(|_| true)
    }
}

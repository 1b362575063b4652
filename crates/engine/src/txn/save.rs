//! Saving what a transaction has changed, and ending it.

use protocol::{Action, Event, Retry, Scope};

use super::{Mode, Txn, leases};
use crate::api::{Notice, Refusal};
use crate::store::{Rows, SavedCopy, Tag, copy_row, write_events, write_job_index, write_tables};
use crate::{Attempt, FaultKind, Stop, notices};

impl Txn<'_> {
    /// The outer error is for an attempt that has saved nothing, or may not have.
    pub(crate) fn end<T>(&mut self, outcome: Attempt<T>) -> Attempt<Result<T, Refusal>> {
        let is_locked = self.rows.is_locked();
        if is_locked && !self.engine.defers_notices {
            // What this call found out for its caller goes with its answer: there may be no next.
            let notices = self.protocol.take_notices();
            self.deliver(&notices);
        }
        let is_past_commit_point = self.protocol.is_past_commit_point;
        let answer = match outcome {
            Ok(answer) => Ok(answer),
            Err(stop) if is_past_commit_point => {
                return Err(stop.into_refusal().unknown_outcome().into());
            }
            Err(Stop::Retry(Retry::Leased)) if is_locked => {
                // The other agent may be waiting for one of the caller's own leases.
                self.protocol.state.leases.clone_from(&self.saved.leases);
                self.protocol.end_own_leases();
                self.save_leases();
                return Err(Retry::Leased.into());
            }
            Err(Stop::Retry(Retry::Leased))
                if self.mode == Mode::Snapshot && self.state().leases != self.saved.leases =>
            {
                return Err(Retry::NeedsLock.into());
            }
            Err(Stop::Refused(refusal)) => Err(refusal),
            Err(stop) => return Err(stop),
        };
        if is_past_commit_point {
            // The write is safe. What is left is housekeeping, which the next call redoes.
            _ = self.save();
        } else if is_locked {
            self.save_answer(answer.is_ok())?;
        } else if self.mode == Mode::Snapshot && self.has_changes() {
            return Err(Retry::Maintenance.into());
        }
        Ok(answer)
    }

    /// The very last step, since a view that is noted counts as given.
    pub(crate) fn note_views(mut self) {
        self.engine.keep_notices(self.views.save());
    }

    pub fn may_wait_for_lease(&self) -> bool {
        self.call.waited < leases::LEASE_WAIT
    }

    /// A commit that reports a fault can still land, and with it what the caller asked for.
    fn save_answer(&mut self, is_granted: bool) -> Attempt<()> {
        let (state, saved) = (self.state(), &self.saved);
        let has_effect = is_granted
            && (state.claims != saved.claims
                || state.snapshots != saved.snapshots
                || self.has_team_changes());
        self.save().map_err(|stop| match stop {
            Stop::Fault(fault) if has_effect && fault.kind != FaultKind::Interrupted => {
                fault.into_refusal().unknown_outcome().into()
            }
            stop => stop,
        })
    }

    pub(super) fn deliver(&mut self, notices: &[protocol::Notice]) {
        let me = &self.protocol.caller.agent;
        self.notices.extend(notices.iter().map(|notice| notices::in_words(notice, me)));
    }

    /// The caller gets it once the transaction has been saved.
    pub(crate) fn tell(&mut self, notice: Notice) {
        self.notices.push(notice);
    }

    fn has_team_changes(&self) -> bool {
        let is_document = |event: &Event| event.key.scope == Scope::Document;
        self.saved_meta.as_ref().is_some_and(|saved| saved.last_entry != self.meta.last_entry)
            || self.state().jobs != self.saved.jobs
            || self.protocol.events.iter().any(is_document)
    }

    fn has_changes(&self) -> bool {
        *self.state() != self.saved || !self.protocol.events.is_empty() || self.rows.has_pending()
    }

    /// Commits what has changed, if anything has. The lock stays held.
    pub fn save(&mut self) -> Attempt<()> {
        self.save_by(Rows::commit)
    }

    pub(crate) fn save_unsynced(&mut self) -> Attempt<()> {
        self.save_by(Rows::commit_unsynced)
    }

    fn save_by(&mut self, commit: fn(&mut Rows) -> Attempt<()>) -> Attempt<()> {
        self.save_leases();
        let mut wakes_waiters = false;
        if self.has_changes() || self.saved_meta.as_ref() != Some(&self.meta) {
            wakes_waiters = self.has_ended_a_claim()
                || self.has_team_changes()
                || self.protocol.events.iter().any(|event| event.key.is_shared());
            self.write_changes();
            self.saved_meta = None;
            commit(&mut self.rows)?;
            self.saved_meta = Some(self.meta.clone());
            self.saved.clone_from(&self.protocol.state);
        }
        self.engine.keep_notices(self.notices.drain(..));
        wakes_waiters.then(|| self.backend().watch.notify());
        Ok(())
    }

    fn has_ended_a_claim(&self) -> bool {
        self.saved.claims.iter().any(|(key, before)| {
            self.state().claims.get(key).is_none_or(|now| now.holder != before.holder)
        })
    }

    fn write_changes(&mut self) {
        let (disk, notes) = (self.disk(), &self.backend().notes);
        let Self { rows, meta, saved, protocol, .. } = self;
        let state = &mut protocol.state;
        for key in self.copies.iter().filter(|key| state.copy(key) != saved.copy(key)) {
            let since = disk.stat(&key.path).map(|it| it.touched).unwrap_or_default();
            rows.put(copy_row(self.checkout, key), &SavedCopy { copy: state.copy(key), since });
        }
        for event in protocol.events.iter_mut().filter(|it| it.action == Action::OutsideEdit) {
            let touched = disk.stat(&event.key.path).map(|it| rows.time_of(it.touched));
            event.happened = touched.filter(|it| *it < event.at);
        }
        write_job_index(saved, state, rows, meta);
        write_tables(saved, state, rows);
        write_events(&notes.drain_spool(), std::mem::take(&mut protocol.events), rows, meta);
        (meta.generation, meta.floor) = (state.generation, state.floor);
        rows.put(Tag::Meta.row(), meta);
    }

    /// Needs the lock.
    fn save_leases(&mut self) {
        if self.state().leases != self.saved.leases {
            leases::save(&*self.backend().notes, self.checkout, &self.protocol);
            self.saved.leases.clone_from(&self.protocol.state.leases);
        }
    }
}

//! One attempt at one operation: its records, its turn, and how it ends.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::inquiry::Inquiry;
use super::meta::Meta;
use super::rows::{Rows, Tag};
use super::{Attempt, Engine, Mode, Stop, held, leases, seen::Memory, sweep::Progress};
use crate::api::{Notice, Refusal, Result};
use crate::protocol::{Action, Agent, CheckoutId, Event, Key, Scope, SessionId, State, Turn};
use crate::seams::Disk;

pub struct Txn<'a> {
    pub engine: &'a Engine,
    pub rows: Rows,
    pub checkout: CheckoutId,
    /// The shared files whose copy in this checkout has been loaded.
    pub checked_out: BTreeSet<Key>,
    pub meta: Meta,
    saved_meta: Option<Meta>,
    pub turn: Turn,
    /// The loaded records as the store has them. Saving writes the difference.
    pub saved: State,
    pub probed: BTreeMap<SessionId, bool>,
    /// Notices that leave the store with the next save, and are then the caller's.
    pub mail: Vec<Notice>,
    /// For an agent that its host identifies: the name that its notes go by.
    pub notebook: Option<Agent>,
    pub memories: BTreeMap<Key, Memory>,
    /// The staging folder's names, listed at most once.
    pub staged: Option<super::leftovers::Listing>,
    pub draft: Option<super::drafts::Draft>,
    /// How long this call has already paused for outside writers.
    pub waited: Duration,
    pub inquiry: &'a Inquiry,
    /// The characters of content and diffs that the answer still has room for.
    pub room: usize,
    pub bytes_read: usize,
    /// The caller's write may be in place, so the call can neither start over nor be refused.
    pub past_commit_point: bool,
    /// How the history shows a refusal. One that is only a round of a wait stays out of it.
    pub refusal_action: Option<Action>,
    /// The call's refusal, if it ends in one, keeps a write from unseen or claimed work.
    pub stops_overwrite: bool,
    /// The caller did not ask us for these files, so the content of what git ignores is not kept.
    pub discreet: bool,
}

impl<'a> Txn<'a> {
    pub(super) fn attempt<T>(
        engine: &'a Engine,
        rows: Rows,
        mode: Mode,
        waited: Duration,
        inquiry: &'a Inquiry,
        operation: &dyn Fn(&mut Txn<'_>) -> Attempt<T>,
    ) -> Attempt<T> {
        let mut txn = Self::begin(engine, rows, waited, inquiry)?;
        if engine.unheard {
            txn.turn.end_own_leases();
        } else if mode != Mode::Glance {
            txn.greet()?;
        }
        if txn.rows.is_locked() {
            txn.finish_intents()?;
            txn.tidy_leftovers()?;
            txn.need_answers()?;
        }
        let outcome = operation(&mut txn);
        txn.end(mode, outcome)
    }

    fn begin(
        engine: &'a Engine,
        mut rows: Rows,
        waited: Duration,
        inquiry: &'a Inquiry,
    ) -> Attempt<Self> {
        let meta = match Meta::load(&rows)? {
            Some(meta) => meta,
            None if rows.is_locked() => {
                let met_another = held(&engine.me.identity).has_met_store();
                let is_successor = engine.seams().disk.mark_root() || met_another;
                let meta = Meta::new(is_successor, Progress::new(rows.now()));
                rows.put(Tag::Meta.row(), &meta);
                rows.commit()?;
                meta
            }
            None => return Err(Stop::NeedsLock),
        };
        engine.seams().disk.refresh();
        let checkout = engine.seams().disk.checkout()?;
        let leases = leases::load(engine.seams().notes.as_ref(), checkout);
        let Meta { generation, floor, .. } = meta;
        let saved = State { generation, floor, leases, ..State::default() };
        Ok(Self {
            turn: Turn::new(saved.clone(), engine.caller_in(meta.id)?, rows.now()),
            saved_meta: Some(meta.clone()),
            room: engine.room,
            engine,
            rows,
            checkout,
            checked_out: BTreeSet::new(),
            meta,
            saved,
            waited,
            inquiry,
            probed: BTreeMap::new(),
            mail: Vec::new(),
            notebook: engine.hosted().map(|hosted| hosted.notebook()),
            memories: BTreeMap::new(),
            staged: None,
            draft: None,
            bytes_read: 0,
            past_commit_point: false,
            refusal_action: Some(Action::Refused),
            stops_overwrite: false,
            discreet: false,
        })
    }

    /// A refusal is saved like an answer: it may have adopted an edit or ended a lapsed claim.
    fn end<T>(mut self, mode: Mode, outcome: Attempt<T>) -> Attempt<T> {
        if self.rows.is_locked() && !self.engine.unheard {
            // What this call found out for its caller goes with its answer: there may be no next.
            let (mail, me) = (self.turn.take_mail(), &self.turn.caller.agent);
            self.mail.extend(mail.iter().map(|notice| super::notices::of_mail(notice, me)));
        }
        match outcome {
            Ok(answer) if self.past_commit_point => {
                // The write is safe. What is left is housekeeping, which the next call redoes.
                _ = self.save();
                self.wrap_up();
                return Ok(answer);
            }
            Err(stop) if self.past_commit_point => return Err(unknown_outcome(stop).into()),
            Err(Stop::Refused(refusal)) if refusal.is_fault() || refusal.facts.is_interrupted => {
                return Err(refusal.into());
            }
            Err(Stop::Refused(refusal))
                if refusal.facts.is_brief && self.waited < leases::LEASE_WAIT =>
            {
                // The other agent may be waiting for one of the caller's own leases.
                if self.rows.is_locked() {
                    self.keep_leases();
                }
                return Err(Stop::Leased);
            }
            Ok(_) | Err(Stop::Refused(_)) => {}
            Err(other) => return Err(other),
        }
        if self.rows.is_locked() {
            // A commit that reports an error can still land, and with it what the caller asked for.
            let (state, saved) = (&self.turn.state, &self.saved);
            let has_effect = outcome.is_ok()
                && (state.claims != saved.claims
                    || state.snapshots != saved.snapshots
                    || self.has_team_changes());
            self.save().map_err(|fault| {
                if has_effect && !fault.facts.is_interrupted {
                    fault.unknown_outcome()
                } else {
                    fault
                }
            })?;
        } else if mode == Mode::Snapshot && self.has_changes() {
            return Err(Stop::HasChores);
        }
        if let Err(Stop::Refused(refusal)) = &outcome {
            self.spool_refusal(refusal);
        }
        self.wrap_up();
        outcome
    }

    fn wrap_up(&mut self) {
        self.keep_memories();
        if self.rows.is_locked() && self.meta.sweep.is_due(self.meta.work_done(), self.turn.now) {
            _ = self.sweep_step();
        }
    }

    fn has_team_changes(&self) -> bool {
        let is_document = |event: &Event| event.key.scope == Scope::Document;
        self.saved_meta.as_ref().is_some_and(|saved| saved.last_entry != self.meta.last_entry)
            || self.turn.state.jobs != self.saved.jobs
            || self.turn.events.iter().any(is_document)
    }

    fn has_changes(&self) -> bool {
        self.turn.state != self.saved || !self.turn.events.is_empty() || self.rows.has_pending()
    }

    /// Commits what has changed, if anything has. The lock stays held.
    pub fn save(&mut self) -> Result<()> {
        self.keep_leases();
        if !self.has_changes() && self.saved_meta.as_ref() == Some(&self.meta) {
            held(&self.engine.me.notices).extend(self.mail.drain(..));
            return Ok(());
        }
        let claim_ended = self.saved.claims.iter().any(|(key, before)| {
            self.turn.state.claims.get(key).is_none_or(|now| now.holder != before.holder)
        });
        let has_news =
            self.has_team_changes() || self.turn.events.iter().any(|event| event.key.is_shared());
        self.write_records();
        self.write_events();
        (self.meta.generation, self.meta.floor) =
            (self.turn.state.generation, self.turn.state.floor);
        self.rows.put(Tag::Meta.row(), &self.meta);
        self.saved_meta = None;
        self.rows.commit()?;
        self.saved_meta = Some(self.meta.clone());
        self.saved.clone_from(&self.turn.state);
        held(&self.engine.me.notices).extend(self.mail.drain(..));
        if claim_ended || has_news {
            self.engine.seams().watch.ring();
        }
        Ok(())
    }

    pub(super) fn need_lock(&self) -> Attempt<()> {
        if self.rows.is_locked() { Ok(()) } else { Err(Stop::NeedsLock) }
    }

    pub fn disk(&self) -> &'a dyn Disk {
        self.engine.seams().disk.as_ref()
    }
}

fn unknown_outcome(stop: Stop) -> Refusal {
    match stop {
        Stop::Refused(refusal) => refusal,
        _ => Refusal::argument("Another program is writing the file."),
    }
    .unknown_outcome()
}

//! One attempt at one operation: its rows, its transition of the protocol, and how it ends.

mod arrival;
mod budget;
mod leases;
mod load;
mod save;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use protocol::{Action, Agent, Artifact, CheckoutId, Key, Loaded, Retry, Scope, SessionId, State};
use protocol::{Time, Transition};

use crate::api::Notice;
use crate::drafts::Drafts;
use crate::git_queries::GitQueries;
use crate::history::{self, History};
use crate::staging::Staging;
use crate::store::{Meta, Rows, Tag};
use crate::traits::{Backend, Disk};
use crate::view_cache::ViewCache;
use crate::{Attempt, Engine};

pub use budget::Budget;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Without the lock. If there turns out to be anything to save, it starts over with it.
    Snapshot,
    /// Without the lock. Whatever it changes in the records is dropped.
    ReadOnly,
    /// With the lock if that comes soon, and else read-only.
    Maintenance,
    /// With the lock if that is free. Else it first does what it can without, instead of waiting.
    LockedIfFree,
    Locked,
}

/// What the attempts of one call have in common.
#[derive(Default)]
pub struct Call {
    /// For outside writers and leases.
    pub waited: Duration,
    pub git: GitQueries,
    pub(crate) drafts: Drafts,
}

pub struct Txn<'a> {
    engine: &'a Engine,
    call: &'a Call,
    mode: Mode,
    checkout: CheckoutId,
    rows: Rows,
    meta: Meta,
    protocol: Transition,
    /// These two are as the store has them. Saving writes the difference.
    saved_meta: Option<Meta>,
    saved: State,
    /// The shared files whose copy in this checkout has been loaded.
    copies: BTreeSet<Key>,
    is_dead: BTreeMap<SessionId, bool>,
    /// They leave the store with the next save, and are then the caller's.
    notices: Vec<Notice>,
    views: ViewCache<'a>,
    staging: Staging<'a>,
    budget: Budget,
    refusal: RefusalEvent,
    keeps_only_hash_if_ignored: bool,
}

/// How the history shows the call's refusal, if it ends in one.
#[derive(Clone, Copy)]
pub struct RefusalEvent {
    /// One that is only a round of a wait stays out of it.
    pub action: Option<Action>,
    /// It keeps a write from unseen or claimed work.
    pub stops_overwrite: bool,
}

impl<'a> Txn<'a> {
    pub(crate) fn begin(
        engine: &'a Engine,
        mut rows: Rows,
        mode: Mode,
        call: &'a Call,
    ) -> Attempt<Self> {
        let Backend { disk, notes, .. } = engine.backend();
        let meta = match Meta::load(&rows)? {
            Some(meta) => meta,
            None if rows.is_locked() => {
                let is_successor = disk.mark_root() || engine.identity().has_joined();
                let meta = Meta::new(is_successor, rows.now());
                rows.put(Tag::Meta.row(), &meta);
                rows.commit().map(|()| meta)?
            }
            None => return Err(Retry::NeedsLock.into()),
        };
        disk.refresh();
        let (checkout, caller) =
            (arrival::checkout(&**disk, &mut rows, mode)?, engine.caller_in(meta.id)?);
        let (Meta { generation, floor, .. }, leases) =
            (&meta, leases::load(&**notes, checkout, rows.now()));
        let saved = State { generation: *generation, floor: *floor, leases, ..State::default() };
        let owner = engine.host_identity().map(|host| host.stable_name());
        let mut txn = Self {
            views: ViewCache::new(&**notes, meta.id, caller.clone(), owner),
            protocol: Transition::new(saved.clone(), Loaded::NOTHING, caller, rows.now()),
            saved_meta: Some(meta.clone()),
            engine,
            call,
            mode,
            checkout,
            rows,
            meta,
            saved,
            copies: BTreeSet::new(),
            is_dead: BTreeMap::new(),
            notices: Vec::new(),
            staging: Staging::new(&**disk),
            budget: Budget::new(engine.budget()),
            refusal: RefusalEvent { action: Some(Action::Refused), stops_overwrite: false },
            keeps_only_hash_if_ignored: false,
        };
        txn.follow_clock()?;
        if engine.defers_notices {
            txn.protocol.end_own_leases();
        } else if mode != Mode::ReadOnly {
            txn.load_notices()?;
            let notices = txn.protocol.begin_call();
            txn.deliver(&notices);
        }
        Ok(txn)
    }

    pub fn engine(&self) -> &'a Engine {
        self.engine
    }

    pub fn backend(&self) -> &'a Backend {
        self.engine.backend()
    }

    pub fn disk(&self) -> &'a dyn Disk {
        self.backend().disk.as_ref()
    }

    pub fn call(&self) -> &'a Call {
        self.call
    }

    pub fn checkout(&self) -> CheckoutId {
        self.checkout
    }

    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub fn rows_mut(&mut self) -> &mut Rows {
        &mut self.rows
    }

    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    pub fn meta_mut(&mut self) -> &mut Meta {
        &mut self.meta
    }

    pub fn protocol(&self) -> &Transition {
        &self.protocol
    }

    pub fn protocol_mut(&mut self) -> &mut Transition {
        &mut self.protocol
    }

    pub fn state(&self) -> &State {
        &self.protocol.state
    }

    /// The loaded records as the store has them.
    pub fn saved(&self) -> &State {
        &self.saved
    }

    pub fn now(&self) -> Time {
        self.protocol.now
    }

    pub fn me(&self) -> &Agent {
        &self.protocol.caller.agent
    }

    pub fn history(&self) -> History<'_> {
        History::new(&self.rows, &self.protocol)
    }

    pub fn views(&self) -> &ViewCache<'a> {
        &self.views
    }

    pub fn views_mut(&mut self) -> &mut ViewCache<'a> {
        &mut self.views
    }

    pub(crate) fn staging(&mut self) -> (&mut Staging<'a>, &Rows) {
        (&mut self.staging, &self.rows)
    }

    pub fn budget_mut(&mut self) -> &mut Budget {
        &mut self.budget
    }

    pub fn refusal_mut(&mut self) -> &mut RefusalEvent {
        &mut self.refusal
    }

    pub fn need_lock(&self) -> Attempt<()> {
        if self.rows.is_locked() { Ok(()) } else { Err(Retry::NeedsLock.into()) }
    }

    /// `path` is canonical.
    pub fn key_of(&self, path: &str) -> Key {
        self.engine.key_in(self.checkout, path)
    }

    /// False for what is private to another checkout.
    pub fn is_here(&self, key: &Key) -> bool {
        !matches!(key.scope, Scope::Checkout(checkout) if checkout != self.checkout)
    }

    pub fn is_file_here(&self, key: &Key) -> bool {
        self.is_here(key) && key.scope != Scope::Document
    }

    /// For files that the caller did not pass through us, since what git ignores may be a secret.
    /// Returns the setting before.
    pub fn keep_only_hash_if_ignored(&mut self, is_on: bool) -> bool {
        std::mem::replace(&mut self.keeps_only_hash_if_ignored, is_on)
    }

    pub fn keeps_only_hash_if_ignored(&self) -> bool {
        self.keeps_only_hash_if_ignored
    }

    /// Puts the version that has just been recorded into the history.
    pub fn keep_current(
        &mut self,
        key: &Key,
        bytes: Option<&[u8]>,
        mode: Option<u32>,
    ) -> Attempt<()> {
        self.keep(key, self.state().artifact(key).clone(), bytes, mode)
    }

    pub fn keep(
        &mut self,
        key: &Key,
        version: Artifact,
        bytes: Option<&[u8]>,
        mode: Option<u32>,
    ) -> Attempt<()> {
        // An unfinished write is finished from the store, and so is another checkout's copy.
        let may_withhold = self.keeps_only_hash_if_ignored
            && !key.is_shared()
            && !self.state().intents.contains_key(key);
        let bytes = bytes.filter(|_| !(may_withhold && self.disk().is_ignored_by_git(&key.path)));
        history::add(&mut self.rows, key, (version, self.protocol.now), bytes, mode)
    }
}

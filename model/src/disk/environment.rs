//! The abstract disk and store, as the environment of the shipped machine.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use protocol::{Agent, Artifact, Bytes, Caller, Conditions, Content, Denial, Environment, Failure};
use protocol::{FailureKind, Found, Intent, Io, Key, Loaded, Location, Outcome, Provenance};
use protocol::{
    Recovered, Retry, ShortHash, Span, StagedFile, Time, Transition, Version, as_bytes,
};

use super::checkout::{Checkout, Inode};
use super::process::{Observation, Process, Step};
use super::store::Store;
use super::text::Text;
use super::{AGENTS, Disk, FILES, Feature, World};
use crate::Invariant::{AtMostOnce, EditMergedOnce, OutsideEditKept};

pub struct Stop(FailureKind);

const REFUSED: Stop = Stop(FailureKind::Refusal { is_retryable: true });
/// Every further step gets it too, so nothing that the machine does about it has any effect.
const SUSPENDED: Stop = Stop(FailureKind::Fault);

impl From<Retry> for Stop {
    fn from(retry: Retry) -> Self {
        Self(FailureKind::Retry(retry))
    }
}

impl Failure for Stop {
    fn kind(&self) -> FailureKind {
        self.0
    }
}

/// One run of a process from its start.
pub struct Run<'a> {
    model: &'a Disk,
    world: &'a mut World,
    process: &'a mut Process,
    replayed: usize,
    may_step: bool,
    clashes: bool,
    /// The store as this process last saved it, and with what it has added since.
    saved: Arc<Store>,
    store: Arc<Store>,
    protocol: Transition,
    last_read: Option<Inode>,
}

impl<'a> Run<'a> {
    pub fn new(
        model: &'a Disk,
        world: &'a mut World,
        process: &'a mut Process,
        clashes: bool,
    ) -> Self {
        let (store, may_step) = (process.store.clone(), process.next.take().is_some());
        let caller =
            Caller { agent: Agent::new(AGENTS[process.checkout]), parent: None, session: None };
        let mut protocol =
            Transition::new(store.records.clone(), Loaded::Everything, caller, Time(0));
        protocol.switched_off = model.switched_off;
        if let Some(key) = model.shared_key() {
            protocol.state.check_out(key, store.copies[process.checkout]);
        }
        let saved = store.clone();
        Self {
            model,
            world,
            process,
            replayed: 0,
            may_step,
            clashes,
            saved,
            store,
            protocol,
            last_read: None,
        }
    }

    /// The engine does not answer so while a file of that write is not yet in place.
    pub fn answer_from_receipt(&mut self) -> Result<(), Stop> {
        self.model.witnesses.note(AtMostOnce, true);
        if self.protocol.state.intents.is_empty() { Ok(()) } else { Err(REFUSED) }
    }

    /// What `act` gave when it was this far before. If it is new, others may move before a `step`.
    fn observe(
        &mut self,
        step: Option<Step>,
        act: impl FnOnce(&mut Self) -> Observation,
    ) -> Result<Observation, Stop> {
        if self.replayed == self.process.observed.len() {
            if self.process.next.is_none() && step.is_some() && !std::mem::take(&mut self.may_step)
            {
                self.process.next = step;
            }
            if self.process.next.is_some() {
                return Err(SUSPENDED);
            }
            let observation = act(self);
            self.process.observed.push(observation);
        }
        self.replayed += 1;
        Ok(self.process.observed[self.replayed - 1].clone())
    }

    /// A read is a step of its own only while something else can change what it finds.
    fn reading(&self, step: Step) -> Option<Step> {
        let is_quiet = match step {
            _ if self.process.has_lost_lock => false,
            Step::ListStaged => !self.model.has_rival(self.world),
            _ => self.model.is_quiet(self.world),
        };
        let is_resumed = self.may_step && self.replayed == self.process.observed.len();
        (!is_quiet || is_resumed || !self.process.has_lock()).then_some(step)
    }

    fn change(&mut self, step: Step, act: impl FnOnce(&mut Checkout)) -> Result<Outcome, Stop> {
        let done = |run: &mut Self| {
            act(run.disk());
            Observation::Outcome(Outcome::Done)
        };
        self.observe(Some(step), done).map(|_| Outcome::Done)
    }

    fn ask(
        &mut self,
        step: Option<Step>,
        act: impl FnOnce(&mut Self) -> bool,
    ) -> Result<bool, Stop> {
        Ok(self.observe(step, |run| Observation::Answer(act(run)))? == Observation::Answer(true))
    }

    /// A process that has lost the lock has lost its connection to the store.
    fn need_store(&mut self, step: Option<Step>) -> Result<Outcome, Stop> {
        let is_lost =
            self.model.bounds.stalls > 0 && self.ask(step, |run| run.process.has_lost_lock)?;
        if is_lost { Err(Stop(FailureKind::LostLock)) } else { Ok(Outcome::Done) }
    }

    fn disk(&mut self) -> &mut Checkout {
        &mut self.world.checkouts[self.process.checkout]
    }

    fn inode_at(&mut self, location: Location<'_>) -> Option<Inode> {
        match location {
            Location::File(key) => {
                self.world.checkouts[self.process.checkout].files[self.model.file(key)]
            }
            Location::Staged(name) => self.disk().staged(name),
        }
    }

    fn swap(&mut self, name: &StagedFile, file: usize, how: protocol::Swap) -> Observation {
        if self.model.has(Feature::InPlace) {
            return Observation::Outcome(Outcome::Unsupported);
        }
        let replaced = self.disk().files[file];
        let outcome = self.disk().swap(name, file, how);
        if self.process.has_lost_lock {
            let placed = self.disk().text(file).filter(|_| outcome == Outcome::Done);
            self.model.note_late_swap(self.world, replaced, placed);
        }
        Observation::Outcome(outcome)
    }

    /// As in the engine, one with nothing to save does not reach the store.
    fn commit(&mut self, is_synced: bool) -> Result<Outcome, Stop> {
        let notices = std::mem::take(&mut self.protocol.state.notices);
        let (here, mut store) = (self.process.checkout, Store::clone(&self.store));
        store.records.clone_from(&self.protocol.state);
        if let Some(key) = self.model.shared_key() {
            store.copies[here] = Some(store.records.copy(key));
            store.records.intents.clear();
        }
        if store == *self.saved || !self.process.has_lock() {
            return Ok(Outcome::Done);
        }
        let store = Arc::new(store);
        let is_saved = self.ask(Some(Step::Commit), |run| {
            if !run.process.has_lost_lock {
                let before = std::mem::replace(&mut run.world.store, store.clone());
                if is_synced {
                    run.world.before_unsynced.clear();
                } else if run.model.has(Feature::PowerCut) {
                    run.world.before_unsynced.push(before);
                }
                run.model.note_commit(run.world, here, notices.into_keys());
            }
            !run.process.has_lost_lock
        })?;
        (self.saved, self.store) = (store.clone(), store);
        if is_saved { Ok(Outcome::Done) } else { Err(Stop(FailureKind::LostLock)) }
    }

    /// It syncs no more than it must: the commits up to the last that it has seen.
    fn sync_store(&mut self) -> Result<Outcome, Stop> {
        let seen = |run: &Self| {
            let mut stores = run.world.before_unsynced.iter().chain([&run.world.store]);
            stores.position(|store| *store == run.saved).unwrap_or(0)
        };
        if self.ask(None, |run| seen(run) > 0)? {
            self.ask(Some(Step::SyncStore), |run| {
                run.world.before_unsynced.drain(..seen(run)).len() > 0
            })?;
        }
        Ok(Outcome::Done)
    }

    /// How many of each file it knows of.
    pub fn versions(&self) -> [usize; FILES] {
        self.saved.history.each_ref().map(Vec::len)
    }

    /// The engine draws one at random. Here it is the first that nothing has.
    fn unused_nonce(&self) -> u32 {
        let staged = self
            .world
            .checkouts
            .iter()
            .flat_map(|it| [it.staged_files(), it.flagged.clone()].concat())
            .map(|it| it.nonce);
        let pending =
            self.store.copies.iter().flatten().filter_map(|copy| Some(copy.pending?.nonce));
        let processes =
            [Some(&*self.process), self.world.holder.as_ref(), self.world.other.as_ref()];
        let drawn = processes.into_iter().flatten().flat_map(|process| &process.observed);
        let drawn = drawn
            .filter_map(|it| if let Observation::Nonce(nonce) = it { Some(*nonce) } else { None });
        let used: Vec<u32> = staged.chain(pending).chain(drawn).collect();
        (0..).find(|nonce| !used.contains(nonce)).unwrap_or_default()
    }
}

impl Environment for Run<'_> {
    type Error = Stop;

    fn protocol(&mut self) -> &mut Transition {
        &mut self.protocol
    }

    /// The pauses for outside writers only narrow races, so the invariants must hold without them.
    fn conditions(&self) -> Conditions {
        Conditions {
            has_lock: self.process.has_lock(),
            can_lose_lock: self.model.bounds.stalls > 0,
            has_unsaved_versions: self.store.history != self.saved.history,
            waited: Duration::MAX,
            keep_displaced: Span(u64::from(!self.process.tidies)),
        }
    }

    fn perform(&mut self, io: Io<'_>) -> Result<Outcome, Stop> {
        let file = |key: &Key| self.model.file(key);
        match io {
            Io::Stage(name, write) => {
                let text = Text::of(as_bytes(&write.new).unwrap_or_default());
                self.change(Step::Stage(text), |disk| disk.stage(*name, text))
            }
            Io::Swap(name, key, how) => {
                let file = file(key);
                match self.observe(Some(Step::Swap(file)), |run| run.swap(name, file, how))? {
                    Observation::Outcome(outcome) => Ok(outcome),
                    other => unreachable!("{other:?}"),
                }
            }
            // Only renames can be undone here.
            Io::SyncFile(_) => Ok(Outcome::Done),
            Io::SyncFolder(key) => {
                let file = file(key);
                self.change(Step::SyncFolder(file), |disk| disk.sync_folder(file))
            }
            Io::Overwrite(key, bytes) => {
                let (file, text) = (file(key), bytes.map(Text::of));
                self.change(Step::Overwrite(file, text), |disk| disk.write_in_place(file, text))
            }
            Io::Append(key, bytes) => {
                let file = file(key);
                self.change(Step::Append(file), |disk| {
                    let text = disk.text(file).unwrap_or_default().followed_by(Text::of(bytes));
                    disk.write_in_place(file, Some(text));
                })
            }
            Io::Flag(name) => self.change(Step::Flag, |disk| disk.flagged.push(*name)),
            Io::Unflag(name) => {
                self.change(Step::Unflag, |disk| disk.flagged.retain(|it| it != name))
            }
            Io::Commit => self.commit(true),
            Io::CommitUnsynced => self.commit(false),
            Io::SyncStore => self.sync_store(),
            Io::Unlock => self
                .ask(None, |run| std::mem::replace(&mut run.process.has_unlocked, true))
                .map(|_| Outcome::Done),
            Io::ConfirmLock => self.need_store(Some(Step::ConfirmLock)),
            Io::Latch(_) | Io::Unlatch if !self.model.has_unfenced_steps() => Ok(Outcome::Done),
            Io::Latch(_) => {
                let is_taken = self.ask(Some(Step::Latch), |run| {
                    let mut others = run.world.holder.iter().chain(&run.world.other);
                    run.process.has_latch =
                        !others.any(|it| it.has_latch && it.checkout == run.process.checkout);
                    run.process.has_latch
                })?;
                Ok(if is_taken { Outcome::Done } else { Outcome::Raced })
            }
            Io::Unlatch => self
                .ask(None, |run| std::mem::take(&mut run.process.has_latch))
                .map(|_| Outcome::Done),
            Io::Fence(name) => self.change(Step::Fence, |disk| disk.fence(name)),
            Io::Discard(name) => self.change(Step::Discard, |disk| disk.discard(name)),
            Io::SetAside(name) => self.change(Step::Discard, |disk| disk.set_aside(name)),
        }
    }

    fn read(&mut self, location: Location<'_>) -> Result<Option<Found>, Stop> {
        let step = match location {
            Location::File(key) => Step::Read(self.model.file(key)),
            Location::Staged(_) => Step::ReadStaged,
        };
        match self.observe(self.reading(step), |run| Observation::Inode(run.inode_at(location)))? {
            Observation::Inode(inode) => self.last_read = inode,
            other => unreachable!("{other:?}"),
        }
        Ok(self.last_read.map(|inode| inode.text.found()))
    }

    fn has_writer(&mut self, location: Location<'_>) -> Result<bool, Stop> {
        let is_open = |run: &mut Self| run.inode_at(location).is_some_and(|inode| inode.is_open);
        Ok(self.model.has(Feature::OpenFile)
            && self.ask(self.reading(Step::AskForWriter), is_open)?)
    }

    fn check_writable(&mut self, _: &Key) -> Result<(), Stop> {
        Ok(())
    }

    fn list_staged(&mut self) -> Result<Rc<[StagedFile]>, Stop> {
        let list = |run: &mut Self| Observation::Listing(run.disk().staged_files());
        match self.observe(self.reading(Step::ListStaged), list)? {
            Observation::Listing(names) => Ok(names.into()),
            other => unreachable!("{other:?}"),
        }
    }

    /// It is part of the step before: a flag that goes later has had its sync.
    fn list_flagged(&mut self) -> Result<Rc<[StagedFile]>, Stop> {
        match self.observe(None, |run| Observation::Listing(run.disk().flagged.clone()))? {
            Observation::Listing(names) => Ok(names.into()),
            other => unreachable!("{other:?}"),
        }
    }

    /// It always gives cause to read the file, which finds out the same in one step.
    fn stat_staged(&mut self, name: &StagedFile) -> Result<Option<(u64, Time)>, Stop> {
        Ok(Some((name.base_size, Time(1))))
    }

    fn provenance(
        &mut self,
        _: &Key,
        _: Location<'_>,
        _: Option<&[u8]>,
    ) -> Result<(Provenance, Bytes), Stop> {
        let provenance = match self.last_read.and_then(|inode| Some((inode.text, inode.from_git?)))
        {
            Some((text, from_git)) if text == from_git => Provenance::Git,
            Some((_, from_git)) => Provenance::EditOf(from_git.lines()),
            None => Provenance::Edit,
        };
        Ok((provenance, Text::shared(self.last_read.and_then(|inode| inode.from_git))))
    }

    fn load(&mut self, _: &Key) -> Result<(), Stop> {
        Ok(())
    }

    fn key_of(&mut self, id: u64) -> Result<Option<Key>, Stop> {
        self.need_store(None)?;
        Ok(self.model.keys().iter().find(|key| key.id() == id).cloned())
    }

    fn saved_copy(&mut self, _: &Key) -> Result<Option<Intent>, Stop> {
        Ok(self.saved.copies[self.process.checkout])
    }

    fn body(
        &mut self,
        key: &Key,
        version: Version,
        hash: ShortHash,
    ) -> Result<Option<Bytes>, Stop> {
        let text = self.store.version(self.model.file(key), version);
        let mut texts = text.into_iter().chain([None]);
        Ok(texts.find(|text| Text::content(*text).short_hash() == hash).map(Text::shared))
    }

    fn mode(&mut self, _: &Key, _: Version) -> Result<Option<u32>, Stop> {
        Ok(None)
    }

    fn has_held(&mut self, key: &Key, content: Content) -> Result<bool, Stop> {
        Ok(self.store.history[self.model.file(key)].iter().any(|it| Text::content(*it) == content))
    }

    fn keep(
        &mut self,
        key: &Key,
        kept: Artifact,
        bytes: Option<&[u8]>,
        _: Option<u32>,
    ) -> Result<(), Stop> {
        let history = &mut Arc::make_mut(&mut self.store).history[self.model.file(key)];
        history.resize(history.len().max(kept.version.0 as usize), None);
        history[kept.version.0 as usize - 1] = bytes.map(Text::of);
        Ok(())
    }

    fn recovered(&mut self, name: &StagedFile) -> Result<Option<Recovered>, Stop> {
        let mut all = self.store.recovered.iter();
        Ok(all.rfind(|it| (it.0, it.1) == (self.process.checkout, *name)).map(|it| it.2))
    }

    fn set_recovered(&mut self, name: &StagedFile, recovered: Recovered) {
        self.model.witnesses.note(OutsideEditKept, true);
        Arc::make_mut(&mut self.store).recovered.push((self.process.checkout, *name, recovered));
    }

    fn merge(&mut self, _: &Key, base: &[u8], found: &[u8], current: &[u8]) -> Option<Vec<u8>> {
        self.model.witnesses.note(EditMergedOnce, true);
        let merges = self.ask(Some(Step::Merge), |run| !run.clashes).ok()?;
        merges.then(|| Text::of(current).merge(Text::of(base), Text::of(found)).lines())
    }

    fn nonce(&mut self) -> u32 {
        match self.observe(None, |run| Observation::Nonce(run.unused_nonce())) {
            Ok(Observation::Nonce(nonce)) => nonce,
            _ => 0,
        }
    }

    fn refuse(&mut self, _: &Key, _: Denial) -> Stop {
        REFUSED
    }

    fn report_doubt(&mut self, _: &Key, _: &str, _: Version) {}
}

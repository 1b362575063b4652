//! What can happen next.

use std::sync::Arc;

use protocol::Version;

use super::checkout::{Checkout, Inode};
use super::process::{Call, How, Process, Request, Step};
use super::text::Text;
use super::{Disk, Feature, World};
use crate::Invariant::{
    AlwaysRecoverable, CopiesConverge, MonotonicVersion, NoLostAck, NoPartialPublish,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Start {
        checkout: usize,
        call: Call,
        tidies: bool,
    },
    Step {
        clashes: bool,
    },
    /// Of the process without the lock.
    StepOther,
    Kill,
    KillOther,
    /// The kill comes after this many lines of a write in place.
    Tear(usize),
    /// It takes back this many commits.
    CutPower(usize),
    Stall,
    Open(usize),
    AppendAndClose,
    Save {
        checkout: usize,
        file: usize,
    },
    /// Git puts an old version back.
    Switch {
        checkout: usize,
        version: Version,
    },
    AddCheckout(Version),
    /// Changes nothing, unless recovery from here fails.
    Inspect,
}

impl Disk {
    pub(super) fn moves(&self, world: &World, moves: &mut Vec<Move>) {
        let (used, bounds) = (&world.used, &self.bounds);
        let next = world.holder.as_ref().and_then(|process| process.next);
        let (is_idle, may_crash) = (next.is_none(), used.crashes < bounds.crashes);
        let inspects =
            [AlwaysRecoverable, CopiesConverge].iter().any(|it| self.invariants.contains(it));
        let mut offer = |action: Move, is_enabled: bool| moves.extend(is_enabled.then_some(action));
        offer(Move::Inspect, is_idle && inspects);
        offer(Move::Step { clashes: false }, !is_idle);
        offer(Move::Step { clashes: true }, next == Some(Step::Merge));
        offer(Move::StepOther, world.other.is_some());
        offer(Move::Kill, may_crash && !is_idle);
        offer(Move::KillOther, may_crash && world.other.as_ref().is_some_and(|it| it.has_unlocked));
        for lost in 0..=world.before_unsynced.len() {
            offer(Move::CutPower(lost), may_crash && self.has(Feature::PowerCut));
        }
        offer(Move::Stall, !is_idle && world.other.is_none() && used.stalls < bounds.stalls);
        let read = Move::Start { checkout: 0, call: Call::Read { has_lock: false }, tidies: false };
        offer(read, self.has(Feature::Reader) && world.other.is_none());
        match next {
            // A write in place cannot be told from an edit that comes just before it.
            Some(Step::Overwrite(_, text)) => {
                let lengths = 1..text.unwrap_or_default().bytes().len();
                lengths.for_each(|length| offer(Move::Tear(length), may_crash));
            }
            _ => self.outside_moves(world, &mut offer),
        }
        for checkout in (0..world.checkouts.len()).filter(|_| is_idle) {
            for call in self.calls(world) {
                offer(Move::Start { checkout, call, tidies: true }, true);
                offer(
                    Move::Start { checkout, call, tidies: false },
                    self.has(Feature::SlowTidying),
                );
            }
        }
    }

    fn calls(&self, world: &World) -> Vec<Call> {
        let mut writes = Vec::new();
        let change = Text::agents_change(world.used.writes);
        let mut offer = |files, how, is_enabled: bool| {
            let request = Request { files, how, change, has_id: false };
            writes.extend(is_enabled.then_some(request));
            let may_have_id = is_enabled && self.has(Feature::RequestIds) && how != How::Delete;
            writes.extend(may_have_id.then_some(Request { has_id: true, ..request }));
        };
        if world.used.writes < self.bounds.writes {
            offer([true, false], How::Prepend, true);
            offer([true, false], How::Append, self.has(Feature::Append));
            // A stalled write's late answer would make the oracle miss what was deleted on purpose.
            let is_stalled = world.other.as_ref().is_some_and(|it| it.has_lost_lock);
            offer([true, false], How::Delete, self.has(Feature::Delete) && !is_stalled);
            offer([true, true], How::Prepend, self.bounds.files == 2);
        }
        let writes = writes.into_iter().chain(world.repeatable).map(Call::Write);
        writes.chain([Call::Read { has_lock: true }]).collect()
    }

    fn outside_moves(&self, world: &World, offer: &mut impl FnMut(Move, bool)) {
        let is_open = world.checkouts[0].has_open_inode();
        let may_edit = !is_open && world.used.outside_edits < self.bounds.outside_edits;
        let versions = || (1..=world.store.history[0].len() as u64).map(Version);
        offer(Move::AppendAndClose, is_open);
        for (checkout, disk) in world.checkouts.iter().enumerate() {
            for file in 0..self.bounds.files {
                let may_open = self.has(Feature::OpenFile) && disk.files[file].is_some();
                offer(Move::Open(file), may_edit && may_open && checkout == 0);
                offer(Move::Save { checkout, file }, may_edit && self.has(Feature::Save));
            }
            // Git does not switch away from an edit, nor write a file that would stay the same.
            let is_clean = || world.store.all_changes().contains(disk.text(0).unwrap_or_default());
            for version in
                versions().filter(|_| world.used.switches < self.bounds.switches && is_clean())
            {
                let text = world.store.version(0, version).flatten();
                offer(
                    Move::Switch { checkout, version },
                    ![disk.text(0), world.store.recorded(0)].contains(&text),
                );
            }
        }
        let may_add =
            self.has(Feature::Shared) && world.checkouts.len() == 1 && world.holder.is_none();
        versions().for_each(|version| offer(Move::AddCheckout(version), may_add));
    }

    pub(super) fn make(&self, world: &mut World, action: Move) {
        match action {
            Move::Start { checkout, call, tidies } => {
                if let Call::Write(request) = call {
                    note_request(world, request);
                }
                let process = Process::new(call, checkout, tidies, &world.store);
                let has_lock = process.has_lock();
                let process = process.advance(self, world, false);
                *(if has_lock { &mut world.holder } else { &mut world.other }) = process;
            }
            Move::Step { clashes } => {
                world.holder = world.holder.take().and_then(|it| it.advance(self, world, clashes));
            }
            Move::StepOther => {
                world.other = world.other.take().and_then(|it| it.advance(self, world, false))
            }
            Move::Kill | Move::Tear(_) | Move::CutPower(_) => self.crash(world, action),
            Move::KillOther => (world.other, world.used.crashes) = (None, world.used.crashes + 1),
            Move::Stall => {
                self.witnesses.note(NoLostAck, !world.oracle.acknowledged[0].is_empty());
                world.used.stalls += 1;
                world.other = world.holder.take().map(|it| Process { has_lost_lock: true, ..it });
            }
            Move::Open(file) => {
                world.checkouts[0].files[file].iter_mut().for_each(|it| it.is_open = true)
            }
            Move::AppendAndClose => {
                let change = outside_change(world);
                if let Some(inode) = world.checkouts[0].open_inode() {
                    (inode.text, inode.is_open) = (inode.text.followed_by(change), false);
                }
            }
            Move::Save { checkout, file } => {
                let (change, disk) = (outside_change(world), &mut world.checkouts[checkout]);
                let old = disk.files[file].unwrap_or(Inode::of(Text::default()));
                disk.replace(file, Inode { text: change.followed_by(old.text), ..old });
            }
            Move::Switch { checkout, version } => {
                world.used.switches += 1;
                check_out(world, checkout, version);
            }
            Move::AddCheckout(version) => {
                world.checkouts.push(Checkout::default());
                check_out(world, 1, version);
            }
            Move::Inspect => {
                let (invariant, holds) = match self.has(Feature::Shared) {
                    true => (CopiesConverge, self.converges(world)),
                    false => (AlwaysRecoverable, self.recovers(world)),
                };
                self.demand(world, invariant, holds);
            }
        }
        if self.has(Feature::Overlap) && world.other.is_none() {
            world.other = world.holder.take_if(|it| it.has_unlocked);
        }
    }

    fn crash(&self, world: &mut World, how: Move) {
        world.used.crashes += 1;
        match (how, world.holder.take().and_then(|it| Some((it.checkout, it.next?)))) {
            (Move::Tear(length), Some((checkout, Step::Overwrite(file, Some(new))))) => {
                let old = world.checkouts[checkout].text(file).unwrap_or_default();
                let torn = new.bytes()[..length].iter().chain(old.bytes().iter().skip(length));
                world.checkouts[checkout].write_in_place(file, Some(torn.copied().collect()));
            }
            (Move::CutPower(lost), _) => {
                self.witnesses.note(MonotonicVersion, lost > 0);
                let earlier = std::mem::take(&mut world.before_unsynced);
                earlier.get(earlier.len() - lost).inspect(|it| world.store = Arc::clone(it));
                world.checkouts.iter_mut().for_each(Checkout::cut_power);
                world.other = None;
            }
            _ => {}
        }
        let has_published = |file| {
            world.checkouts[0].text(file).unwrap_or_default().contains(world.oracle.published)
        };
        self.witnesses.note(NoPartialPublish, has_published(0) != has_published(1));
        self.witnesses.note(NoLostAck, !world.oracle.acknowledged[0].is_empty());
    }
}

fn note_request(world: &mut World, request: Request) {
    if world.repeatable != Some(request) {
        world.used.writes += 1;
        world.repeatable = request.has_id.then_some(request);
    }
    if request.files == [true; 2] {
        world.oracle.published = world.oracle.published.union(request.change);
    }
    // Whoever deletes a file has read it, and means what is in it to go.
    if request.how == How::Delete {
        world.oracle.acknowledged[0] = Text::default();
    }
}

fn outside_change(world: &mut World) -> Text {
    let change = Text::outside_change(world.used.outside_edits);
    world.used.outside_edits += 1;
    world.oracle.outside = world.oracle.outside.union(change);
    change
}

fn check_out(world: &mut World, checkout: usize, version: Version) {
    let text = world.store.version(0, version).flatten().unwrap_or_default();
    world.checkouts[checkout].replace(0, Inode { from_git: Some(text), ..Inode::of(text) });
}

//! The steps of one call, in the engine's order. Each saves to the store at most once.
//!
//! The engine also checks, just before a commit's exchange, that the file is unchanged. That only
//! narrows a race, so it is left out.

use super::disk::{File, Role, Staged};
use super::text::Text;
use super::{Checkouts, Mutant, World};
use crate::Invariant::{EditMergedOnce, NoLateExchange, NoLostUpdate, OutsideEditKept};
use crate::protocol::{Action, Basis, Proposal, Shape, Shown, Sight, Turn, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Landing {
    ticket: u32,
    base: Text,
    new: Text,
}

impl World {
    /// The engine draws a ticket at random. Here it is the first that nothing in the checkout has.
    fn landing(&self, here: usize, base: Text, new: Text) -> Landing {
        let stalled = self.stalled.as_ref().and_then(Process::next_step);
        let is_taken = |ticket: u32| {
            self.disks[here].staged.iter().any(|staged| staged.ticket == ticket)
                || matches!(stalled, Some(Step::Stage(landing)) if landing.ticket == ticket)
        };
        Landing { ticket: (0..).find(|ticket| !is_taken(*ticket)).unwrap_or_default(), base, new }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Searches the staging folder for a late edit.
    Salvage,
    TakeLateEdit,
    /// Fences a stalled writer, before the copy is read.
    Disarm,
    /// Holds the copy against the record. Only a mutant has read it earlier.
    Compare(Option<File>),
    Read,
    Admit,
    Stage(Landing),
    Record(Landing),
    Confirm,
    Exchange,
    Finish,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    pub checkout: usize,
    /// The next step is last.
    steps: Vec<Step>,
}

impl Process {
    pub fn next_step(&self) -> Option<Step> {
        self.steps.last().copied()
    }

    fn then(mut self, steps: Vec<Step>) -> Option<Self> {
        self.steps.extend(steps.into_iter().rev());
        (!self.steps.is_empty()).then_some(self)
    }
}

impl Checkouts {
    /// Every call looks at the file before it does what it came for.
    pub(super) fn call(&self, checkout: usize, purpose: Step) -> Process {
        Process { checkout, steps: vec![purpose, self.look(), Step::Salvage] }
    }

    fn look(&self) -> Step {
        let disarms = self.bounds.stalls > 0 && !self.is(Mutant::NoDisarm);
        if disarms { Step::Disarm } else { Step::Compare(None) }
    }

    pub(super) fn step(&self, world: &mut World, clashes: bool) {
        let Some(mut process) = world.holder.take() else { return };
        let Some(step) = process.steps.pop() else { return };
        let here = process.checkout;
        let mut turn = self.load(world, here);
        let loaded = turn.state.copy(&self.key);
        let mut next = Vec::new();
        match step {
            Step::Salvage if self.late_edit(world, &turn, here).is_some() => {
                next = vec![self.look(), Step::TakeLateEdit, self.look(), Step::Salvage];
            }
            Step::Salvage | Step::Confirm => {}
            Step::TakeLateEdit => self.take_late_edit(world, &mut turn, here, clashes),
            Step::Disarm if self.is(Mutant::DisarmAfterRead) => {
                next = vec![Step::Compare(Some(world.disks[here].file))];
            }
            Step::Disarm => {
                if turn.state.intents.contains_key(&self.key) {
                    world.disks[here].disarm();
                }
                next = vec![Step::Compare(None)];
            }
            Step::Compare(read) => next = self.compare(world, &mut turn, here, read, clashes),
            Step::Read => {
                world.views[here] = Some((turn.read(&self.key, Shown::Whole), world.recorded()));
            }
            Step::Admit => next = self.admit(world, &mut turn, here),
            Step::Stage(Landing { ticket, base, new }) => {
                world.disks[here].stage(Role::Holder, ticket, base, new);
            }
            Step::Record(Landing { ticket, new, .. }) => {
                turn.intend(&self.key);
                turn.record(&self.key, new.content(), Action::Commit, None);
                turn.aim(&self.key, ticket);
                world.oracle.acknowledge(new);
            }
            Step::Exchange => {
                let is_placed = world.disks[here].exchange(Role::Holder).is_some();
                next = vec![if is_placed { Step::Finish } else { self.look() }];
            }
            Step::Finish => turn.finish(&self.key),
        }
        self.save(world, here, loaded, turn);
        world.holder = process.then(next);
    }

    /// Without the lock, steps on the disk still work. The first that needs the store ends the call.
    pub(super) fn step_stalled(&self, world: &mut World) {
        let Some(mut process) = world.stalled.take() else { return };
        let disk = &mut world.disks[process.checkout];
        match process.steps.pop() {
            Some(Step::Stage(Landing { ticket, base, new })) => {
                disk.stage(Role::Stalled, ticket, base, new);
                world.stalled = Some(process);
                return;
            }
            Some(Step::Disarm) => disk.disarm(),
            Some(Step::Exchange) => match disk.exchange(Role::Stalled) {
                Some(replaced) => {
                    let is_no_older = disk.file.text.contains(replaced.text.commits());
                    self.demand(world, NoLateExchange, is_no_older || replaced.is_fresh_from_git);
                }
                None => self.witnesses.note(NoLateExchange, true),
            },
            _ => {}
        }
        world.disks[process.checkout].pass_on(Role::Stalled, None);
    }

    fn admit(&self, world: &mut World, turn: &mut Turn, here: usize) -> Vec<Step> {
        let Some((view, read)) = world.views[here].take() else { return Vec::new() };
        let (key, basis, base) = (self.key.clone(), Basis::View(view), world.recorded());
        let proposal = Proposal { key, basis, shape: Shape::Whole, merge: false, overwrite: false };
        if turn.admit(&proposal).is_err() {
            self.witnesses.note(NoLostUpdate, true);
            return Vec::new();
        }
        self.demand(world, NoLostUpdate, read == base);
        let landing = world.landing(here, base, read.with_commit(world.used.commits));
        world.used.commits += 1;
        let mut steps = vec![Step::Stage(landing), Step::Record(landing), Step::Exchange];
        if self.is(Mutant::SwapBeforeRecord) {
            steps.swap(1, 2);
        }
        steps.push(Step::Salvage);
        steps
    }

    /// One round of the engine's `reconcile`, with the start of `catch_up`.
    fn compare(
        &self,
        world: &mut World,
        turn: &mut Turn,
        here: usize,
        read_earlier: Option<File>,
        clashes: bool,
    ) -> Vec<Step> {
        let found = read_earlier.unwrap_or(world.disks[here].file);
        let content = found.text.content();
        world.disks[here].file.is_fresh_from_git = false;
        if turn.agrees(&self.key, content) {
            return Vec::new();
        }
        self.examine_copy(world, turn, here, found, clashes);
        if read_earlier.is_some() {
            world.disks[here].disarm();
        }
        let Sight::Behind(_) = turn.look(&self.key, content) else { return Vec::new() };
        let new = Text::of(turn.state.artifact(&self.key).content);
        let landing = world.landing(here, found.text, new);
        turn.aim(&self.key, landing.ticket);
        let mut steps = vec![Step::Stage(landing), Step::Confirm, Step::Exchange, self.look()];
        steps.retain(|step| *step != Step::Confirm || !self.is(Mutant::NoConfirm));
        steps
    }

    fn examine_copy(
        &self,
        world: &mut World,
        turn: &mut Turn,
        here: usize,
        found: File,
        clashes: bool,
    ) {
        let (key, content) = (&self.key, found.text.content());
        if !turn.is_strange(key, content) {
            return;
        }
        let committed = world.disks[here].committed;
        let is_in_history = world.history.contains(&found.text);
        let is_new_here = turn.state.copy(key).version == Version(0);
        if is_new_here && (is_in_history || committed == found.text) {
            turn.pass_over_old_copy(key, content);
        } else if found.is_fresh_from_git
            && (found.text == committed || !self.is(Mutant::EditHidesSwitch))
        {
            turn.pass_over_old_copy(key, committed.content());
        }
        if !turn.is_strange(key, content) {
            return;
        }
        self.settle_landing(world, turn, here);
        let Some(copy) = turn.older_base(key) else { return };
        self.witnesses.note(EditMergedOnce, true);
        let base = world.text_of(copy.version).unwrap_or(committed);
        let merged = (!clashes).then(|| world.recorded().merge(base, found.text).content());
        turn.keep_edit_of_copy(key, content, merged);
        world.history.push(found.text);
    }

    fn settle_landing(&self, world: &World, turn: &mut Turn, here: usize) {
        let copy = turn.state.copy(&self.key);
        let Some(coming) = copy.coming else { return };
        let shows_arrival = |staged: &Staged| {
            (staged.base.content(), staged.new.content()) == (copy.content, coming.content)
                && (copy.is_proved_by(staged.ticket) || self.is(Mutant::EarlierSwapIsProof))
                && staged.looks_swapped()
        };
        if world.disks[here].staged.iter().any(shows_arrival) {
            turn.arrive(&self.key);
        }
    }

    fn is_late_edit(&self, turn: &Turn, staged: &Staged) -> bool {
        turn.is_late_edit(staged.marks(), staged.holds.text.content()) && !staged.is_salvaged
    }

    fn late_edit(&self, world: &World, turn: &Turn, here: usize) -> Option<usize> {
        world.disks[here].staged.iter().position(|staged| self.is_late_edit(turn, staged))
    }

    fn take_late_edit(&self, world: &mut World, turn: &mut Turn, here: usize, clashes: bool) {
        let Some(entry) = self.late_edit(world, turn, here) else { return };
        self.witnesses.note(OutsideEditKept, true);
        let Staged { base, holds: File { text, is_fresh_from_git }, .. } =
            world.disks[here].staged[entry];
        let is_old_copy = is_fresh_from_git || world.history.contains(&text);
        let merges = !clashes && turn.may_merge_displaced(is_old_copy);
        let merged = merges.then(|| world.recorded().merge(base, text).content());
        turn.keep_displaced_edit(&self.key, text.content(), merged);
        world.history.push(text);
        world.disks[here].staged[entry].is_salvaged = true;
    }

    /// Discards each staged file as early as the engine may. One that stayed would not be read.
    pub(super) fn tidy(&self, world: &mut World) {
        for here in 0..world.disks.len() {
            if world.disks[here].staged.is_empty() || self.is(Mutant::EarlierSwapIsProof) {
                continue;
            }
            let turn = self.load(world, here);
            let copy = turn.state.copy(&self.key);
            world.disks[here].staged.retain(|staged| {
                staged.owner.is_some()
                    || (copy.is_proved_by(staged.ticket) && !self.is(Mutant::ProofIsTidiedAway))
                    || self.is_late_edit(&turn, staged)
            });
        }
    }
}

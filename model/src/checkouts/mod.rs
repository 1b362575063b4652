//! One shared file with a copy in each of two checkouts. Between any two steps of a call, a person
//! may edit either copy, git may put an old one back, and the caller may die or lose the lock.
//!
//! The decisions are the real protocol's. The order of the steps restates the engine's.

mod disk;
mod oracle;
mod steps;
mod store;
mod story;
mod text;

use std::fmt;

use stateright::{Model, Property};

use crate::invariant::{Invariant, Invariant::*, Judged, Witnesses};
use crate::mutant::Mutant;
use crate::protocol::{Agent, Artifact, Intent, Key, Version, View};
use disk::{Disk, File, Role};
use oracle::Oracle;
use steps::{Process, Step};
use text::Text;

/// The agent of each checkout.
const AGENTS: [&str; 2] = ["ada", "bo"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bounds {
    /// Those that are admitted.
    pub commits: u8,
    pub outside_edits: u8,
    /// Times that git puts an old copy back.
    pub switches: u8,
    pub crashes: u8,
    /// Times that a running call loses the lock. With none, the store is one whose lock holds.
    pub stalls: u8,
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { commits, outside_edits, switches, crashes, stalls } = self;
        write!(formatter, "checkouts 2, commits {commits}, outside edits {outside_edits}, ")?;
        write!(formatter, "switches {switches}, crashes {crashes}, stalls {stalls}")
    }
}

pub struct Checkouts {
    bounds: Bounds,
    invariants: &'static [Invariant],
    mutant: Option<Mutant>,
    witnesses: Witnesses,
    key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    artifact: Artifact,
    /// The store's row for each checkout's copy.
    copies: [Option<Intent>; 2],
    /// The text of each version, from 1.
    history: Vec<Text>,
    disks: [Disk; 2],
    has_second: bool,
    /// Each agent's view, and the text that it was shown.
    views: [Option<(View, Text)>; 2],
    holder: Option<Process>,
    stalled: Option<Process>,
    oracle: Oracle,
    used: Bounds,
    broken: Option<Invariant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Read(usize),
    Commit(usize),
    Step { clashes: bool },
    Crash,
    Stall,
    StepStalled,
    Edit(usize),
    Switch(usize, Version),
    Join(Version),
    Inspect,
}

impl Checkouts {
    pub fn new(bounds: Bounds, invariants: &'static [Invariant], mutant: Option<Mutant>) -> Self {
        let (witnesses, key) = (Witnesses::default(), Key::shared("plan.md"));
        Self { bounds, invariants, mutant, witnesses, key }
    }

    fn is(&self, mutant: Mutant) -> bool {
        self.mutant == Some(mutant)
    }

    fn demand(&self, world: &mut World, invariant: Invariant, holds: bool) {
        if !holds && self.invariants.contains(&invariant) {
            world.broken.get_or_insert(invariant);
        }
    }

    fn apply(&self, before: &World, action: Move) -> Option<World> {
        let mut world = before.clone();
        match action {
            Move::Read(here) => world.holder = Some(self.call(here, Step::Read)),
            Move::Commit(here) => world.holder = Some(self.call(here, Step::Admit)),
            Move::Step { clashes } => self.step(&mut world, clashes),
            Move::Crash => {
                world.used.crashes += 1;
                self.take_lock(&mut world, None);
            }
            Move::Stall => {
                world.used.stalls += 1;
                world.stalled = self.take_lock(&mut world, Some(Role::Stalled));
            }
            Move::StepStalled => self.step_stalled(&mut world),
            Move::Edit(here) => {
                let file = &mut world.disks[here].file;
                file.text = file.text.with_edit(world.used.outside_edits);
                world.oracle.note_edit(world.used.outside_edits);
                world.used.outside_edits += 1;
            }
            Move::Switch(here, version) => {
                let text = world.text_of(version)?;
                world.disks[here].file = File { text, is_fresh_from_git: true };
                world.disks[here].committed = text;
                world.used.switches += 1;
            }
            Move::Join(version) => {
                let text = world.text_of(version)?;
                world.disks[1] = Disk { file: File::of(text), committed: text, staged: Vec::new() };
                world.has_second = true;
            }
            Move::Inspect => self.demand(&mut world, CopiesConverge, self.converges(before)),
        }
        self.tidy(&mut world);
        self.check_texts(&mut world);
        // Views that no commit can use would only multiply the states.
        if world.used.commits == self.bounds.commits {
            world.views = [None; 2];
        }
        Some(world)
    }

    fn take_lock(&self, world: &mut World, lives_on_as: Option<Role>) -> Option<Process> {
        self.witnesses.note(NoLostAck, world.oracle.has_acknowledged());
        world.disks.iter_mut().for_each(|disk| disk.pass_on(Role::Holder, lives_on_as));
        world.holder.take()
    }

    fn moves_in(&self, world: &World, here: usize, moves: &mut Vec<Move>) {
        let file = world.disks[here].file;
        if world.holder.is_none() {
            moves.push(Move::Read(here));
            moves.extend(world.views[here].map(|_| Move::Commit(here)));
        }
        if world.used.outside_edits < self.bounds.outside_edits {
            moves.push(Move::Edit(here));
        }
        // Git does not switch away from an edit, nor write a file that would stay the same.
        if world.used.switches < self.bounds.switches && world.kept().contains(file.text) {
            let is_old = |version: &Version| {
                ![Some(file.text), Some(world.recorded())].contains(&world.text_of(*version))
            };
            moves.extend(versions(world).filter(is_old).map(|old| Move::Switch(here, old)));
        }
    }
}

fn versions(world: &World) -> impl Iterator<Item = Version> {
    (1..=world.artifact.version.0).map(Version)
}

impl Model for Checkouts {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        let (version, content) = (Version(1), Text::default().content());
        vec![World {
            artifact: Artifact { version, content, author: Agent::OUTSIDE },
            copies: [Some(Intent { version, content, coming: None }), None],
            history: vec![Text::default()],
            disks: Default::default(),
            has_second: false,
            views: [None; 2],
            holder: None,
            stalled: None,
            oracle: Oracle::default(),
            used: Bounds::default(),
            broken: None,
        }]
    }

    fn actions(&self, world: &World, moves: &mut Vec<Move>) {
        if world.broken.is_some() {
            return;
        }
        let next = world.holder.as_ref().and_then(Process::next_step);
        let (runs, is_stalled) = (next.is_some(), world.stalled.is_some());
        let has_new_edit =
            |holder: &Process| !world.kept().contains(world.disks[holder.checkout].anywhere());
        let may_merge = matches!(next, Some(Step::Compare(_) | Step::TakeLateEdit))
            && world.holder.as_ref().is_some_and(has_new_edit);
        let all = [
            (Move::Inspect, !runs && self.invariants.contains(&CopiesConverge)),
            (Move::Step { clashes: false }, runs),
            (Move::Step { clashes: true }, may_merge),
            (Move::Crash, runs && world.used.crashes < self.bounds.crashes),
            (Move::Stall, runs && !is_stalled && world.used.stalls < self.bounds.stalls),
            (Move::StepStalled, is_stalled),
        ];
        moves.extend(all.into_iter().filter(|(_, enabled)| *enabled).map(|(action, _)| action));
        self.moves_in(world, 0, moves);
        if world.has_second {
            self.moves_in(world, 1, moves);
        } else if !runs {
            moves.extend(versions(world).map(Move::Join));
        }
    }

    fn next_state(&self, world: &World, action: Move) -> Option<World> {
        self.apply(world, action)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        self.invariants.iter().flat_map(|invariant| invariant.properties()).collect()
    }
}

impl Judged for Checkouts {
    fn broken(world: &World) -> Option<Invariant> {
        world.broken
    }

    fn witnesses(&self) -> &Witnesses {
        &self.witnesses
    }
}

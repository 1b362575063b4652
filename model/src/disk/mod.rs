//! The shipped steps of a write and of its recovery, over an abstract disk and store.
//!
//! Between any two steps a process may be killed or lose the lock, the power may fail, and an
//! outside writer, git or a reader may move.

mod checkout;
mod environment;
mod moves;
mod oracle;
mod process;
mod store;
mod story;
mod text;

use std::fmt;
use std::sync::Arc;

use protocol::{Agent, Artifact, CheckoutId, Guard, Key, Version};
use stateright::{Model, Property};

use crate::invariant::{Invariant, Judged, Witnesses};
use checkout::{Checkout, Inode};
use moves::Move;
use oracle::Oracle;
use process::{Process, Request};
use store::Store;
use text::Text;

const FILES: usize = 2;
const PATHS: [&str; FILES] = ["a", "b"];
/// The agent of each checkout.
const AGENTS: [&str; 2] = ["ada", "bo"];

/// What a model has, beside writes, reads under the lock and kills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Append,
    /// The next write then creates the file.
    Delete,
    /// A request with one can be sent again.
    RequestIds,
    /// The file system cannot swap.
    InPlace,
    PowerCut,
    /// An outside writer opens a file, and appends to it at any later time.
    OpenFile,
    /// An outside writer replaces a file with an edit of it.
    Save,
    /// It does not take the lock.
    Reader,
    /// The file has a copy in each of two checkouts.
    Shared,
    /// A displaced file may outlast the next call.
    SlowTidying,
    /// The next call can take the lock while a write still does its syncs.
    Overlap,
}

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub files: usize,
    pub writes: u8,
    /// Kills and power cuts.
    pub crashes: u8,
    pub outside_edits: u8,
    /// Times that git puts an old copy back.
    pub switches: u8,
    /// Times that a running call loses the lock. With none, the store is one whose lock holds.
    pub stalls: u8,
    pub features: &'static [Feature],
}

impl fmt::Display for Bounds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { files, writes, crashes, outside_edits, switches, stalls, .. } = self;
        write!(out, "files {files}, writes {writes}, crashes {crashes}, ")?;
        write!(out, "outside edits {outside_edits}, switches {switches}, stalls {stalls}")
    }
}

pub struct Disk {
    bounds: Bounds,
    invariants: &'static [Invariant],
    switched_off: Option<Guard>,
    witnesses: Witnesses,
    keys: [Key; FILES],
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    store: Arc<Store>,
    /// What it was before each commit that a power cut can take back, oldest first.
    before_unsynced: Vec<Arc<Store>>,
    checkouts: Vec<Checkout>,
    /// Of the write lock.
    holder: Option<Process>,
    /// A reader, a process that has let go of the lock, or one that has lost it and does not know.
    other: Option<Process>,
    /// The last request, if it has an id.
    repeatable: Option<Request>,
    oracle: Oracle,
    used: Used,
    broken: Option<Invariant>,
}

/// How much of the bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Used {
    writes: u8,
    crashes: u8,
    outside_edits: u8,
    switches: u8,
    stalls: u8,
}

impl Disk {
    pub fn new(
        bounds: Bounds,
        invariants: &'static [Invariant],
        switched_off: Option<Guard>,
    ) -> Self {
        let is_shared = bounds.features.contains(&Feature::Shared);
        let keys = PATHS
            .map(|path| if is_shared { Key::shared(path) } else { Key::file(CheckoutId(0), path) });
        Self { bounds, invariants, switched_off, witnesses: Witnesses::default(), keys }
    }

    fn has(&self, feature: Feature) -> bool {
        self.bounds.features.contains(&feature)
    }

    /// Without any, nobody keeps a latch, and trying one need not be a step.
    fn has_unfenced_steps(&self) -> bool {
        [Feature::Delete, Feature::InPlace, Feature::OpenFile].into_iter().any(|it| self.has(it))
    }

    fn keys(&self) -> &[Key] {
        &self.keys[..self.bounds.files]
    }

    fn shared_key(&self) -> Option<&Key> {
        self.keys.first().filter(|key| key.is_shared())
    }

    fn file(&self, key: &Key) -> usize {
        usize::from(*key != self.keys[0])
    }

    /// Whether a process that has lost the lock can run beside its holder, now or later.
    fn has_rival(&self, world: &World) -> bool {
        world.used.stalls < self.bounds.stalls
            || world.other.as_ref().is_some_and(|it| it.has_lost_lock)
    }

    /// Whether only the holder of the lock can change the disk from now on.
    fn is_quiet(&self, world: &World) -> bool {
        world.used.outside_edits == self.bounds.outside_edits
            && world.used.switches == self.bounds.switches
            && !self.has_rival(world)
    }

    /// The model goes on only from states in which nothing is broken.
    fn demand(&self, world: &mut World, invariant: Invariant, holds: bool) {
        if !holds && self.invariants.contains(&invariant) {
            world.broken.get_or_insert(invariant);
        }
    }
}

impl Model for Disk {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        let (mut store, mut checkout, text) =
            (Store::default(), Checkout::default(), Text::original());
        for (file, key) in self.keys().iter().enumerate() {
            let artifact = Artifact {
                version: Version(1),
                content: Text::content(Some(text)),
                author: Agent::OUTSIDE,
            };
            store.records.artifacts.insert(key.clone(), artifact);
            store.history[file].push(Some(text));
            checkout.replace(file, Inode::of(text));
        }
        store.copies[0] = self.shared_key().map(|key| store.records.copy(key));
        let mut world =
            World { store: store.into(), checkouts: vec![checkout], ..World::default() };
        self.note_commit(&mut world, 0, std::iter::empty());
        vec![world]
    }

    fn actions(&self, world: &World, moves: &mut Vec<Move>) {
        if world.broken.is_none() {
            self.moves(world, moves);
        }
    }

    fn next_state(&self, world: &World, action: Move) -> Option<World> {
        let mut world = world.clone();
        self.make(&mut world, action);
        self.check_texts(&mut world);
        Some(world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        self.invariants.iter().flat_map(|invariant| invariant.properties()).collect()
    }
}

impl Judged for Disk {
    fn broken(world: &World) -> Option<Invariant> {
        world.broken
    }

    fn witnesses(&self) -> &Witnesses {
        &self.witnesses
    }
}

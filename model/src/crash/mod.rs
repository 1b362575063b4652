//! One write taken apart into its steps, with a crash, a power cut, an outside writer or a
//! reader between any two.
//!
//! The decisions are the real protocol's. The order of the steps restates the engine's, and the
//! simulation in `tests/` puts the engine itself through the same faults.

mod disk;
mod steps;

use std::fmt;

use stateright::{Model, Property};

use crate::checking::Story;
use crate::invariant::{Invariant, Invariant::*, Judged, Witnesses};
use crate::mutant::Mutant;
use crate::protocol::{Agent, Caller, CheckoutId, Key, State, Time, Turn};
use disk::{Disk, Lines};
use steps::{Job, Process};

const PATHS: [&str; 2] = ["a", "b"];

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// Commits and publishes. Any other call only tidies up.
    pub writes: u8,
    /// Kills and power cuts.
    pub crashes: u8,
    pub outside_edits: u8,
    /// Either publishes have request ids and are retried, or a reader runs beside them.
    pub with_reader: bool,
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { writes, crashes, outside_edits, .. } = self;
        write!(
            formatter,
            "files 2, writes {writes}, crashes {crashes}, outside edits {outside_edits}"
        )
    }
}

pub struct Crash {
    bounds: Bounds,
    invariants: &'static [Invariant],
    mutant: Option<Mutant>,
    witnesses: Witnesses,
    keys: [Key; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    store: State,
    /// The content of each recorded version of each file.
    history: [Vec<Lines>; 2],
    disk: Disk,
    /// The holder of the write lock.
    process: Option<Process>,
    /// A reader without the lock: the records that it saw, and what it read of the first file.
    reader: Option<(State, Option<Lines>)>,
    /// Every cut that the records have held.
    cuts: Vec<[Lines; 2]>,
    acknowledged: [Lines; 2],
    /// The writes whose author was told that an outside edit may have replaced them.
    told_overtaken: [Lines; 2],
    outside: [Lines; 2],
    /// The lines that were published to both files.
    published: Lines,
    /// The last write, if it has a request id, and how often it has been recorded.
    request: Option<(Job, u8)>,
    writes: u8,
    crashes: u8,
    broken: Option<Invariant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Commit(usize),
    Publish { with_id: bool },
    Retry,
    Tidy,
    Step { clashes: bool },
    Crash { power: bool },
    OutsideOpens(usize),
    OutsideWrites,
    Read,
    Inspect,
}

impl Crash {
    pub fn new(bounds: Bounds, invariants: &'static [Invariant], mutant: Option<Mutant>) -> Self {
        let keys = PATHS.map(|path| Key::file(CheckoutId(0), path));
        Self { bounds, invariants, mutant, witnesses: Witnesses::default(), keys }
    }

    fn turn(&self, state: State) -> Turn {
        let caller = Caller { agent: Agent::new("ada"), parent: None, session: None };
        let mut turn = Turn::new(state, caller, Time(0));
        if let Some(Mutant::Without(guard)) = self.mutant {
            turn.switched_off = Some(guard);
        }
        turn
    }

    fn demand(&self, world: &mut World, invariant: Invariant, holds: bool) {
        if !holds && self.invariants.contains(&invariant) {
            world.broken.get_or_insert(invariant);
        }
    }

    fn apply(&self, before: &World, action: Move) -> World {
        let mut world = before.clone();
        match action {
            Move::Commit(file) => self.start_write(&mut world, [file == 0, file == 1], false),
            Move::Publish { with_id } => self.start_write(&mut world, [true; 2], with_id),
            Move::Retry => world.process = Some(Process::new(world.request.map(|(job, _)| job))),
            Move::Tidy => world.process = Some(Process::new(None)),
            Move::Step { clashes } => self.step(&mut world, clashes),
            Move::Crash { power } => self.crash(&mut world, power),
            Move::OutsideOpens(file) => world.disk.open(file),
            Move::OutsideWrites => {
                let line = Lines::outside(outside_edits(&world));
                if let Some(file) = world.disk.append_and_close(line) {
                    world.outside[file] |= line;
                }
            }
            Move::Read => self.read(&mut world),
            Move::Inspect => {
                let recovers = self.recovers(before);
                self.demand(&mut world, AlwaysRecoverable, recovers);
            }
        }
        self.check_nothing_lost(&mut world);
        world
    }

    fn start_write(&self, world: &mut World, files: [bool; 2], with_id: bool) {
        let job = Job { line: Lines::agent(world.writes), files, with_id };
        world.writes += 1;
        world.request = with_id.then_some((job, 0));
        if files == [true; 2] {
            world.published |= job.line;
        }
        world.process = Some(Process::new(Some(job)));
    }

    fn crash(&self, world: &mut World, power: bool) {
        world.crashes += 1;
        world.process = None;
        if power {
            world.disk.cut_power();
            world.reader = None;
            self.witnesses.note(NoLostAck, world.acknowledged != [Lines::NONE; 2]);
        }
        let [a, b] = world.disk.files.map(|lines| lines & world.published);
        self.witnesses.note(NoPartialPublish, a != b);
    }

    /// One step of a read of both files. If the disk and the records disagree, the real reader
    /// takes the lock, which is a `Tidy`, and reads again.
    fn read(&self, world: &mut World) {
        let Some((records, first)) = world.reader.take() else {
            world.reader = Some((world.store.clone(), None));
            return;
        };
        let file = usize::from(first.is_some());
        let (turn, found) = (self.turn(records), world.disk.files[file]);
        if !turn.agrees(&self.keys[file], found.content())
            && self.mutant != Some(Mutant::UncheckedRead)
        {
            return;
        }
        let Some(first) = first else {
            world.reader = Some((turn.state, Some(found)));
            return;
        };
        let cut = [first, found];
        let shown = |file: usize| (cut[file] | world.told_overtaken[file]) & world.published;
        let whole = shown(0).contains(found & world.published)
            && shown(1).contains(first & world.published);
        self.demand(world, NoReadSkew, world.cuts.contains(&cut));
        self.demand(world, NoPartialPublish, whole);
        self.witnesses.note(NoReadSkew, cut != world.disk.files);
    }

    fn check_nothing_lost(&self, world: &mut World) {
        for file in 0..2 {
            let kept = world.history[file]
                .iter()
                .fold(world.disk.anywhere(file), |kept, lines| kept | *lines);
            self.demand(world, OutsideEditKept, kept.contains(world.outside[file]));
            let accounted_for = world.disk.files[file] | world.told_overtaken[file];
            self.demand(world, NoLostAck, accounted_for.contains(world.acknowledged[file]));
        }
    }

    /// If the lock's holder dies here, the next publish goes through.
    fn recovers(&self, world: &World) -> bool {
        let mut world = world.clone();
        self.witnesses.note(AlwaysRecoverable, !world.store.intents.is_empty());
        let line = Lines::agent(world.writes);
        self.start_write(&mut world, [true; 2], false);
        for _ in 0..steps::LONGEST_CALL {
            self.step(&mut world, false);
        }
        world.process.is_none() && world.acknowledged.iter().all(|lines| lines.contains(line))
    }
}

fn outside_edits(world: &World) -> u8 {
    (world.outside[0] | world.outside[1]).count()
}

impl Model for Crash {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        let mut turn = self.turn(State::default());
        turn.switched_off = None;
        self.keys.iter().for_each(|key| _ = turn.look(key, Lines::NONE.content()));
        vec![World {
            store: turn.state,
            history: [vec![Lines::NONE], vec![Lines::NONE]],
            disk: Disk::default(),
            process: None,
            reader: None,
            cuts: vec![[Lines::NONE; 2]],
            acknowledged: [Lines::NONE; 2],
            told_overtaken: [Lines::NONE; 2],
            outside: [Lines::NONE; 2],
            published: Lines::NONE,
            request: None,
            writes: 0,
            crashes: 0,
            broken: None,
        }]
    }

    fn actions(&self, world: &World, moves: &mut Vec<Move>) {
        let (idle, is_open) = (world.process.is_none(), world.disk.is_open());
        let may_write = idle && world.writes < self.bounds.writes;
        let may_crash = world.crashes < self.bounds.crashes;
        let may_open = !is_open && outside_edits(world) < self.bounds.outside_edits;
        let all = [
            (Move::Inspect, idle && self.invariants.contains(&AlwaysRecoverable)),
            (Move::Commit(0), may_write),
            (Move::Commit(1), may_write),
            (Move::Publish { with_id: !self.bounds.with_reader }, may_write),
            (Move::Retry, idle && world.request.is_some()),
            (Move::Tidy, idle),
            (Move::Step { clashes: false }, !idle),
            (Move::Step { clashes: true }, world.process.as_ref().is_some_and(Process::may_merge)),
            (Move::Crash { power: false }, may_crash && !idle),
            (Move::Crash { power: true }, may_crash),
            (Move::OutsideOpens(0), may_open),
            (Move::OutsideOpens(1), may_open),
            (Move::OutsideWrites, is_open),
            (Move::Read, self.bounds.with_reader),
        ];
        moves.extend(
            all.into_iter()
                .filter(|(_, enabled)| *enabled && world.broken.is_none())
                .map(|(action, _)| action),
        );
    }

    fn next_state(&self, world: &World, action: Move) -> Option<World> {
        Some(self.apply(world, action))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        self.invariants.iter().flat_map(|invariant| invariant.properties()).collect()
    }
}

impl Judged for Crash {
    fn broken(world: &World) -> Option<Invariant> {
        world.broken
    }

    fn witnesses(&self) -> &Witnesses {
        &self.witnesses
    }
}

impl Story for Crash {
    fn tell(&self, world: &World, action: &Move) -> String {
        match *action {
            Move::Commit(file) => format!("ada starts to commit {}.", PATHS[file]),
            Move::Publish { .. } => "ada starts to publish a and b.".into(),
            Move::Retry => "ada sends its last request again, with the same id.".into(),
            Move::Tidy => "ada starts a call that takes the lock.".into(),
            Move::Step { .. } => format!(
                "It {}.",
                world.process.as_ref().map(Process::next_step).unwrap_or_default()
            ),
            Move::Crash { power: false } => "ada is killed.".into(),
            Move::Crash { power: true } => "The power fails.".into(),
            Move::OutsideOpens(file) => format!("A person's program opens {}.", PATHS[file]),
            Move::OutsideWrites => "That program adds a line, and closes the file.".into(),
            Move::Read => match world.reader {
                None => "bo starts to read both files.".into(),
                Some((_, first)) => format!("bo reads {}.", PATHS[usize::from(first.is_some())]),
            },
            Move::Inspect => "From here, no publish goes through.".into(),
        }
    }
}

//! Workers that take jobs from the fenced queue and report on them, one whole call at a time.
//!
//! Every decision is the real queue's. Beside it runs a ledger of what should have become of each
//! job, kept from the answers alone, and the invariants compare the two.
//!
//! The queue only compares times and sessions. So the clock stands still while deadlines come
//! nearer, and all dead processes share one id. Neither time nor death then needs a bound.

mod calls;
mod checks;
mod ledger;
mod moves;
mod workers;

use std::fmt;

use protocol::{Guard, JobId, Loaded, Span, State, Time, Transition};
use stateright::{Model, Property};

use crate::checking::Story;
use crate::invariant::{Invariant, Judged, Witnesses};
use ledger::Entry;
use moves::Move;
use workers::{DEAD, WORKERS};

const MOST_JOBS: usize = 3;
const NOW: Time = Time(Span::hours(100).0);

/// The kinds of step that a model has, beside add, take, report, retry, cancel and deadlines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Any job may need any other, or itself.
    Needs,
    /// Every state is reported, with every proof. Otherwise a taker starts, succeeds or fails.
    AnyReport,
    Consume,
    Readdress,
    Delay,
    Death,
}

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The first so many of `WORKERS`.
    pub workers: usize,
    pub jobs: usize,
    /// Over all jobs. After the last, takings are still judged, but then given up.
    pub attempts: u8,
    /// The longest lease, in ticks.
    pub length: u8,
    pub features: &'static [Feature],
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { workers, jobs, attempts, length, .. } = self;
        write!(formatter, "workers {workers}, jobs {jobs}, attempts {attempts}, length {length}")
    }
}

pub struct JobQueue {
    bounds: Bounds,
    invariants: &'static [Invariant],
    switched_off: Option<Guard>,
    witnesses: Witnesses,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    state: State,
    ledger: Vec<Entry>,
    broken: Option<Invariant>,
}

/// One move under way.
struct Step<'a> {
    model: &'a JobQueue,
    protocol: Transition,
    ledger: Vec<Entry>,
    broken: Option<Invariant>,
}

impl JobQueue {
    pub fn new(
        bounds: Bounds,
        invariants: &'static [Invariant],
        switched_off: Option<Guard>,
    ) -> Self {
        assert!(bounds.jobs <= MOST_JOBS && bounds.workers <= WORKERS.len());
        Self { bounds, invariants, switched_off, witnesses: Witnesses::default() }
    }

    fn has(&self, feature: Feature) -> bool {
        self.bounds.features.contains(&feature)
    }

    fn apply(&self, world: &World, action: Move) -> (World, &'static str) {
        let World { state, ledger, broken } = world.clone();
        let mut protocol = Transition::new(state, Loaded::Everything, WORKERS[0].caller(), NOW);
        protocol.switched_off = self.switched_off;
        protocol.dead.insert(DEAD);
        let mut step = Step { model: self, protocol, ledger, broken };
        let outcome = step.make(action);
        (World { state: step.protocol.state, ledger: step.ledger, broken: step.broken }, outcome)
    }

    fn is_within_bounds(&self, world: &World) -> bool {
        world.ledger.iter().map(|entry| entry.attempts).sum::<u8>() <= self.bounds.attempts
    }
}

fn id(job: usize) -> JobId {
    JobId(job as u64)
}

fn span(ticks: u8) -> Span {
    Span::hours(ticks.into())
}

impl Step<'_> {
    /// The model goes on only from states in which nothing is broken.
    fn demand(&mut self, invariant: Invariant, holds: bool) {
        if !holds && self.model.invariants.contains(&invariant) {
            self.broken.get_or_insert(invariant);
        }
    }

    fn witness(&self, invariant: Invariant, reached: bool) {
        self.model.witnesses.note(invariant, reached);
    }
}

impl Model for JobQueue {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        vec![World::default()]
    }

    fn actions(&self, world: &World, moves: &mut Vec<Move>) {
        if world.broken.is_none() {
            self.moves(&world.ledger, moves);
        }
    }

    fn next_state(&self, world: &World, action: Move) -> Option<World> {
        let next = self.apply(world, action).0;
        (next.broken.is_some() || (self.is_within_bounds(&next) && next != *world)).then_some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        self.invariants.iter().flat_map(|invariant| invariant.properties()).collect()
    }

    fn format_action(&self, action: &Move) -> String {
        action.to_string()
    }
}

impl Judged for JobQueue {
    fn broken(world: &World) -> Option<Invariant> {
        world.broken
    }

    fn witnesses(&self) -> &Witnesses {
        &self.witnesses
    }
}

impl Story for JobQueue {
    fn tell(&self, world: &World, action: &Move) -> String {
        match self.apply(world, *action).1 {
            "" => format!("{action}."),
            outcome => format!("{action}: {outcome}."),
        }
    }
}

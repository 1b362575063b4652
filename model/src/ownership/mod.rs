//! Agents that read, write, claim and hand over, one whole operation at a time.
//!
//! Every decision is the real protocol's. Beside it runs a ledger of what each agent has been
//! told, kept from the answers alone, and the invariants compare the two.

mod calls;
mod checks;
mod hooks;
mod ledger;
mod moves;
mod writes;

use std::fmt;

use protocol::{Agent, Caller, CheckoutId, Content, Guard, Hash, Key, Loaded, SessionId, Span};
use protocol::{State, Time, Transition};
use stateright::{Model, Property};

use crate::checking::Story;
use crate::invariant::{Invariant, Judged, Witnesses};
use ledger::Ledger;
use moves::Move;

const AGENTS: [&str; 3] = ["ada", "bo", "cy"];
/// Two files, and the folder that holds them.
const PATHS: [&str; 3] = ["d/a", "d/b", "d"];
const FILES: usize = 2;
const FOLDER: usize = 2;

/// What a file holds. Two texts are enough for a file to change and to change back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Text {
    Absent,
    X,
    Y,
}

impl Text {
    fn changed(self) -> Self {
        if self == Self::X { Self::Y } else { Self::X }
    }

    fn content(self) -> Content {
        Content((self != Self::Absent).then_some(Hash([self as u8; 32])))
    }
}

/// The kinds of step that a model has, beside plain reads and commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Merge,
    Delete,
    PartialRead,
    Append,
    BorrowedView,
    Outside,
    Publish,
    Gate,
    Force,
    Reacquire,
    /// A process renews or ends the one claim that it took, as `run` does.
    OneClaim,
    Transfer,
    Snapshot,
    Sweep,
    Hooks,
    /// Others can act between the verdict on a write and its lease.
    SlowHooks,
    AutoClaims,
    /// The first agent is the parent of the others.
    Subagents,
    RemoveFolder,
    /// A command changes a file that no hook knew it would.
    Commands,
    /// The clock is set back by a tick, once.
    ClockSetBack,
}

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub agents: usize,
    pub files: usize,
    /// The indexes in `PATHS` that can be claimed.
    pub claimable: &'static [usize],
    /// New versions, over all files.
    pub versions: u64,
    /// Steps of the clock. A claim lasts `claim_ticks` of them.
    pub ticks: u64,
    pub claim_ticks: u64,
    pub deaths: u8,
    /// No claim is taken, forced or offered once this many have ended other than by release.
    pub fences: u64,
    pub features: &'static [Feature],
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { agents, files, versions, ticks, deaths, fences, .. } = self;
        let claimable: Vec<&str> = self.claimable.iter().map(|path| PATHS[*path]).collect();
        write!(formatter, "agents {agents}, files {files}, claims on [{}], ", claimable.join(" "))?;
        write!(formatter, "versions {versions}, ticks {ticks}, deaths {deaths}, fences {fences}")
    }
}

pub struct Ownership {
    bounds: Bounds,
    invariants: &'static [Invariant],
    switched_off: Option<Guard>,
    witnesses: Witnesses,
    agents: [Agent; 3],
    keys: [Key; 3],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    state: State,
    facts: Facts,
}

/// All that is not the protocol's own state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Facts {
    tick: u64,
    is_set_back: bool,
    disk: [Text; FILES],
    agents: [Ledger; 3],
    /// One bit for each version that retention has dropped.
    dropped: [u16; FILES],
    /// The versions that coexisted when the snapshot was taken, and the tick at which it ends.
    cut: Option<([u64; FILES], u64)>,
    broken: Option<Invariant>,
}

/// One move under way.
struct Step<'a> {
    model: &'a Ownership,
    protocol: Transition,
    facts: Facts,
}

impl Ownership {
    pub fn new(
        bounds: Bounds,
        invariants: &'static [Invariant],
        switched_off: Option<Guard>,
    ) -> Self {
        let keys = PATHS.map(|path| Key::file(CheckoutId(0), path));
        Self {
            bounds,
            invariants,
            switched_off,
            witnesses: Witnesses::default(),
            agents: AGENTS.map(Agent::new),
            keys,
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.bounds.features.contains(&feature)
    }

    /// Fences are swept after a month, so a model with sweeps has ticks of that length.
    fn time(&self, tick: u64) -> Time {
        Time(tick * Span::hours(if self.has(Feature::Sweep) { 31 * 24 } else { 1 }).0)
    }

    fn caller(&self, facts: &Facts, agent: usize) -> Caller {
        let session = Some(session(agent, facts.agents[agent].deaths));
        let parent = facts.agents[agent].parent.map(|parent| self.agents[parent].clone());
        Caller { agent: self.agents[agent].clone(), parent, session }
    }

    fn step(&self, world: &World) -> Step<'_> {
        let facts = world.facts;
        let mut protocol = Transition::new(
            world.state.clone(),
            Loaded::Everything,
            self.caller(&facts, 0),
            self.time(facts.tick + u64::from(!facts.is_set_back)),
        );
        protocol.switched_off = self.switched_off;
        for (agent, ledger) in facts.agents.iter().enumerate() {
            protocol.dead.extend((0..ledger.deaths).map(|life| session(agent, life)));
        }
        Step { model: self, protocol, facts }
    }

    fn apply(&self, world: &World, action: Move) -> (World, &'static str) {
        let mut step = self.step(world);
        let outcome = step.make(action);
        step.check_monotonic(&world.state);
        (World { state: step.protocol.state, facts: step.facts }, outcome)
    }
}

fn session(agent: usize, life: u8) -> SessionId {
    SessionId(100 * (agent as u64 + 1) + u64::from(life))
}

impl Step<'_> {
    /// The model goes on only from states in which nothing is broken.
    fn demand(&mut self, invariant: Invariant, holds: bool) {
        if !holds && self.model.invariants.contains(&invariant) {
            self.facts.broken.get_or_insert(invariant);
        }
    }

    fn witness(&self, invariant: Invariant, reached: bool) {
        self.model.witnesses.note(invariant, reached);
    }
}

impl Model for Ownership {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        let parent = |agent| (agent > 0 && self.has(Feature::Subagents)).then_some(0);
        let facts = Facts {
            tick: 0,
            is_set_back: false,
            disk: [Text::X; FILES],
            agents: std::array::from_fn(|agent| Ledger {
                parent: parent(agent),
                ..Ledger::default()
            }),
            dropped: [0; FILES],
            cut: None,
            broken: None,
        };
        let mut step = self.step(&World { state: State::default(), facts });
        // The files are known from the start, whichever guard is off.
        step.protocol.switched_off = None;
        (0..self.bounds.files).for_each(|file| step.compare_disk(file));
        vec![World { state: step.protocol.state, facts }]
    }

    fn actions(&self, world: &World, moves: &mut Vec<Move>) {
        if world.facts.broken.is_none() {
            self.moves(world, moves);
        }
    }

    fn next_state(&self, world: &World, action: Move) -> Option<World> {
        Some(self.apply(world, action).0).filter(|next| next != world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        self.invariants.iter().flat_map(|invariant| invariant.properties()).collect()
    }

    fn format_action(&self, action: &Move) -> String {
        action.to_string()
    }
}

impl Judged for Ownership {
    fn broken(world: &World) -> Option<Invariant> {
        world.facts.broken
    }

    fn witnesses(&self) -> &Witnesses {
        &self.witnesses
    }
}

impl Story for Ownership {
    fn tell(&self, world: &World, action: &Move) -> String {
        match self.apply(world, *action).1 {
            "" => format!("{action}."),
            outcome => format!("{action}: {outcome}."),
        }
    }
}

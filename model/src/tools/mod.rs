//! Two agents with their hosts' own tools, and a person, in one file.
//!
//! `history`, `evidence` and `hooks` play the engine: they see the disk only at a hook, and leave
//! each verdict to the protocol. `truth` knows who really wrote, saw and removed each line, and
//! `checks` holds the verdicts against that.

mod actors;
mod checks;
mod evidence;
mod history;
mod hooks;
mod moves;
mod text;
mod truth;

use std::fmt;

use protocol::{Agent, Caller, CheckoutId, Guard, Key, Knowledge, Loaded, Span, State, Time};
use protocol::{Transition, Version};
use stateright::{Model, Property};

use crate::checking::Story;
use crate::invariant::{Invariant, Judged, Witnesses};
use history::History;
use moves::{Call, Move};
use text::{Line, Text};
use truth::Truth;

pub use moves::Tool;

const AGENTS: [&str; 2] = ["ada", "bo"];
/// The clock stands still. A claim that is to have run out is made before this.
const NOW: Time = Time(Span::hours(2).0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    Tracked,
    /// It does not exist yet.
    New,
    /// A person made it, and git ignores it.
    Secret,
    /// It does not exist yet, and git will ignore it.
    Scratch,
    /// It is past the size limits, in a folder without git, and older than the session.
    Large,
    /// Git ignores it, and a build makes it again.
    Built,
}

impl File {
    fn is_ignored(self) -> bool {
        matches!(self, Self::Secret | Self::Scratch | Self::Built)
    }

    fn is_in_reach_of_git(self) -> bool {
        matches!(self, Self::Tracked | Self::New)
    }

    fn first_text(self) -> Text {
        if matches!(self, Self::New | Self::Scratch) { Text::ABSENT } else { Text::ORIGINAL }
    }
}

/// The kinds of step that a model has, beside reads and the agents' tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Person,
    /// A person saves the text that git has.
    OldBuffer,
    Commits,
    /// Reads of a part.
    Skims,
    Lapses,
    Claims,
    /// The second agent can end.
    Ends,
    Consent,
    Doubt,
}

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// Each is a start of its own.
    pub files: &'static [File],
    /// By agent. One without tools is not there.
    pub tools: [&'static [Tool]; 2],
    /// Calls that run, and a person's steps. After the last, calls are still judged.
    pub writes: u8,
    pub features: &'static [Feature],
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([first, second], writes) = (self.tools.map(<[_]>::len), self.writes);
        let kinds = self.files.len();
        write!(formatter, "kinds of file {kinds}, tools {first} and {second}, writes {writes}")
    }
}

pub struct Tools {
    bounds: Bounds,
    invariants: &'static [Invariant],
    switched_off: Option<Guard>,
    witnesses: Witnesses,
    agents: [Agent; 2],
    key: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    state: State,
    facts: Facts,
}

/// All that is not the protocol's own state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Facts {
    file: File,
    disk: Text,
    git: Text,
    writes: u8,
    is_at_work: [bool; 2],
    calls: [Option<OpenCall>; 2],
    /// What each agent takes the file to hold, and what it did before its last read.
    copies: [Option<Text>; 2],
    drafts: [Option<Text>; 2],
    history: History,
    knowledge: [Knowledge; 2],
    /// The first version of which each agent had the whole text.
    first_known: [Option<Version>; 2],
    truth: Truth,
    broken: Option<Invariant>,
}

/// A call between its two hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct OpenCall {
    call: Call,
    /// The copy that it was made from.
    source: Text,
    /// The line that it brings, if its tool brings one.
    line: Line,
    /// What it will leave, if the first hook can tell.
    leaves: Option<Text>,
    /// The last version before it.
    base: usize,
    has_run: bool,
}

/// One move under way.
struct Step<'a> {
    model: &'a Tools,
    protocol: Transition,
    facts: Facts,
}

impl Tools {
    pub fn new(
        bounds: Bounds,
        invariants: &'static [Invariant],
        switched_off: Option<Guard>,
    ) -> Self {
        let (agents, key) = (AGENTS.map(Agent::new), Key::file(CheckoutId(0), "a"));
        Self { bounds, invariants, switched_off, witnesses: Witnesses::default(), agents, key }
    }

    fn has(&self, feature: Feature) -> bool {
        self.bounds.features.contains(&feature)
    }

    fn caller(&self, agent: usize) -> Caller {
        Caller { agent: self.agents[agent].clone(), parent: None, session: None }
    }

    fn step(&self, World { state, facts }: World) -> Step<'_> {
        let mut protocol = Transition::new(state, Loaded::Everything, self.caller(0), NOW);
        protocol.switched_off = self.switched_off;
        Step { model: self, protocol, facts }
    }

    fn apply(&self, world: &World, action: Move) -> (World, &'static str) {
        let mut step = self.step(world.clone());
        let outcome = step.make(action);
        (World { state: step.protocol.state, facts: step.facts }, outcome)
    }

    fn start(&self, file: File) -> World {
        let facts = Facts {
            file,
            disk: file.first_text(),
            git: if file == File::Tracked { Text::ORIGINAL } else { Text::ABSENT },
            writes: 0,
            is_at_work: self.bounds.tools.map(|tools| !tools.is_empty()),
            calls: [None; 2],
            copies: [None; 2],
            drafts: [None; 2],
            history: History::new(),
            knowledge: [Knowledge::default(); 2],
            first_known: [None; 2],
            truth: Truth::new(file),
            broken: None,
        };
        let mut step = self.step(World { state: State::default(), facts });
        // The file is known from the start, whichever guard is off.
        step.protocol.switched_off = None;
        step.look();
        World { state: step.protocol.state, facts: step.facts }
    }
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

impl Model for Tools {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        self.bounds.files.iter().map(|file| self.start(*file)).collect()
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

impl Judged for Tools {
    fn broken(world: &World) -> Option<Invariant> {
        world.facts.broken
    }

    fn witnesses(&self) -> &Witnesses {
        &self.witnesses
    }
}

impl Story for Tools {
    fn tell(&self, world: &World, action: &Move) -> String {
        let file = world.facts.file;
        let is_start = self.bounds.files.len() > 1 && *world == self.start(file);
        let kind = if is_start { format!("(File: {file:?}.) ") } else { String::new() };
        match self.apply(world, *action).1 {
            "" => format!("{kind}{action}."),
            outcome => format!("{kind}{action}: {outcome}."),
        }
    }
}

//! Two agents and a person in one repository, one whole git command at a time.
//!
//! Each has at most one piece of work at a time. Every decision is the real protocol's, made from
//! whose work a command touches. The invariants compare the repository before and after it.

mod commands;
mod repository;

use std::fmt;

use protocol::{
    Agent, Caller, GitVerdict, Guard, Kin, Loaded, Separation, State, Time, Transition,
};
use stateright::{Model, Property};

use crate::checking::Story;
use crate::invariant::{Invariant, Judged, Witnesses};
use commands::Command;
use repository::{AGENTS, PERSON, Repository};

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub writes: u8,
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "agents 2, branches 2, writes {}", self.writes)
    }
}

pub struct Git {
    bounds: Bounds,
    invariants: &'static [Invariant],
    switched_off: Option<Guard>,
    witnesses: Witnesses,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    repository: Repository,
    broken: Option<Invariant>,
}

type Move = (usize, Command);

impl Git {
    pub fn new(
        bounds: Bounds,
        invariants: &'static [Invariant],
        switched_off: Option<Guard>,
    ) -> Self {
        Self { bounds, invariants, switched_off, witnesses: Witnesses::default() }
    }

    fn allows(&self, before: &Repository, (actor, command): Move) -> bool {
        let caller = Caller { agent: Agent::ANONYMOUS, parent: None, session: None };
        let mut protocol = Transition::new(State::default(), Loaded::Everything, caller, Time(0));
        protocol.switched_off = self.switched_off;
        let kin = |owner: usize| match owner {
            _ if owner == actor => Kin::Own,
            _ if before.is_at_work(owner) => Kin::PeerAtWork,
            _ => Kin::Other,
        };
        let can_separate =
            |how: Separation| protocol.judge_separation(how, before.ties(actor)).is_ok();
        let mut acts = command.acts(before, actor).into_iter();
        actor == PERSON
            || command.separation().is_none_or(can_separate)
                && acts.all(|(act, owner)| protocol.judge_git(act, kin(owner)) != GitVerdict::Deny)
    }

    /// `None` if git itself has nothing to do, or refuses.
    fn apply(&self, world: &World, (actor, command): Move) -> Option<(World, bool)> {
        let before = &world.repository;
        let after = command.run(before, actor).filter(|it| it.writes <= self.bounds.writes)?;
        let is_allowed = self.allows(before, (actor, command));
        let harms = actor != PERSON && before.is_harmed_in(&after, actor);
        let tears = command.separation().is_some() && before.is_torn_in(&after, actor);
        let verdicts = [
            (Invariant::PeerWorkIsSpared, harms, !(harms && is_allowed)),
            (Invariant::SeparationIsExact, tears, !(tears && is_allowed)),
            (Invariant::NoNeedlessDenial, is_allowed, is_allowed || harms || tears),
        ];
        let mut broken = None;
        for (invariant, is_tested, holds) in verdicts {
            self.witnesses.note(invariant, is_tested);
            broken =
                broken.or((!holds && self.invariants.contains(&invariant)).then_some(invariant));
        }
        let repository = if is_allowed { after } else { before.clone() };
        Some((World { repository, broken }, is_allowed))
    }
}

impl Model for Git {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        [false, true]
            .map(|is_apart| World { repository: Repository::new(is_apart), broken: None })
            .into()
    }

    fn actions(&self, world: &World, moves: &mut Vec<Move>) {
        let agents = AGENTS.into_iter().filter(|it| world.repository.is_at_work(*it));
        moves.extend(agents.flat_map(|agent| Command::ALL.map(|command| (agent, command))));
        moves.extend([Command::Write, Command::Switch].map(|command| (PERSON, command)));
        moves.retain(|_| world.broken.is_none());
    }

    fn next_state(&self, world: &World, action: Move) -> Option<World> {
        Some(self.apply(world, action)?.0).filter(|next| next != world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        self.invariants.iter().flat_map(|invariant| invariant.properties()).collect()
    }
}

impl Judged for Git {
    fn broken(world: &World) -> Option<Invariant> {
        world.broken
    }

    fn witnesses(&self) -> &Witnesses {
        &self.witnesses
    }
}

impl Story for Git {
    fn tell(&self, world: &World, action: &Move) -> String {
        let is_denied = self.apply(world, *action).is_some_and(|(_, is_allowed)| !is_allowed);
        let (name, command) = (["A", "B", "A person"][action.0], action.1);
        format!("{name} runs {command:?}{}.", if is_denied { ": denied" } else { "" })
    }
}

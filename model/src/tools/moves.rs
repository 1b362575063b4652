//! What can happen next.

use std::fmt;

use protocol::Act;

use super::text::SLOTS;
use super::{AGENTS, Feature, Tools, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tool {
    /// The host's edit. It quotes a line of the agent's copy, and fails if that is not there.
    Edit,
    /// The host's write of the agent's copy, with one new line.
    Rewrite,
    /// The same from the copy that it had before its last read, as after a denial.
    Resend,
    /// An edit by a command that spells out the old line and the new.
    Sed,
    /// A program that writes the agent's copy with one new line. Only the name can be made out.
    Script,
    /// A program that writes the file afresh, of which nothing can be made out.
    Build,
    Format,
    /// A command that writes nothing.
    Test,
    /// A program's output is redirected to the file.
    Generate,
    /// A backup of the agent's copy is copied over the file.
    Restore,
    Delete,
    Discard,
}

impl Tool {
    pub const ALL: &[Self] = &[
        Self::Edit,
        Self::Rewrite,
        Self::Resend,
        Self::Sed,
        Self::Script,
        Self::Build,
        Self::Format,
        Self::Test,
        Self::Generate,
        Self::Restore,
        Self::Delete,
        Self::Discard,
    ];

    /// What the first hook can make out.
    pub fn act(self) -> Option<Act> {
        match self {
            Self::Edit | Self::Sed => Some(Act::Edit),
            Self::Rewrite | Self::Resend => Some(Act::Rewrite),
            Self::Generate | Self::Restore => Some(Act::Replace),
            Self::Delete => Some(Act::Delete),
            Self::Discard => Some(Act::Discard),
            Self::Script | Self::Build | Self::Format | Self::Test => None,
        }
    }

    pub fn names_file(self) -> bool {
        !matches!(self, Self::Build | Self::Format | Self::Test)
    }

    pub fn supplies_text(self) -> bool {
        matches!(self, Self::Edit | Self::Rewrite | Self::Resend)
    }

    pub fn destroys(self) -> bool {
        self.act().is_some_and(Act::destroys)
    }

    /// It is meant to change one line, and to leave the other.
    pub fn has_aim(self) -> bool {
        self.supplies_text() || matches!(self, Self::Sed | Self::Script)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Manner {
    Plain,
    /// Through `writefence discard`.
    Consented,
    /// The first hook cannot gather its evidence.
    InDoubt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub tool: Tool,
    pub aim: Option<usize>,
    pub manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Read(usize),
    Skim(usize),
    PreHook(usize, Call),
    Run(usize),
    PostHook(usize),
    LoseClaim {
        agent: usize,
        is_forced: bool,
    },
    End(usize),
    PersonWrites(usize),
    PersonSavesOldBuffer,
    Commit,
    LeaseLapses,
    /// Changes nothing, unless an invariant of the state itself is broken.
    Inspect,
}

impl Tools {
    pub(super) fn moves(&self, world: &World, moves: &mut Vec<Move>) {
        let facts = &world.facts;
        let mut offer = |action: Move, enabled: bool| moves.extend(enabled.then_some(action));
        let may = |feature| self.has(feature) && facts.writes < self.bounds.writes;
        offer(Move::Inspect, facts.calls.iter().all(Option::is_none));
        (0..SLOTS).for_each(|slot| offer(Move::PersonWrites(slot), may(Feature::Person)));
        offer(Move::PersonSavesOldBuffer, may(Feature::OldBuffer) && facts.disk != facts.git);
        offer(Move::Commit, may(Feature::Commits) && facts.disk != facts.git);
        offer(Move::LeaseLapses, self.has(Feature::Lapses) && !world.state.leases.is_empty());
        for agent in (0..2).filter(|agent| facts.is_at_work[*agent]) {
            if let Some(open) = facts.calls[agent] {
                offer(Move::Run(agent), !open.has_run);
                offer(Move::PostHook(agent), open.has_run);
                continue;
            }
            offer(Move::Read(agent), true);
            offer(Move::Skim(agent), self.has(Feature::Skims) && facts.copies[agent].is_none());
            offer(Move::End(agent), self.has(Feature::Ends) && agent == 1);
            for is_forced in [false, true] {
                let is_first = world.state.fences.is_empty();
                offer(Move::LoseClaim { agent, is_forced }, may(Feature::Claims) && is_first);
            }
            for call in self.bounds.tools[agent].iter().flat_map(|tool| self.calls(*tool)) {
                let is_possible = match call.tool {
                    Tool::Edit | Tool::Sed | Tool::Script | Tool::Restore => {
                        facts.copies[agent].is_some()
                    }
                    Tool::Resend => facts.drafts[agent].is_some(),
                    Tool::Discard => facts.file.is_in_reach_of_git(),
                    _ => true,
                };
                // The ledger of lost claims does not follow calls that nobody has checked.
                let is_followed = call.manner != Manner::InDoubt || world.state.fences.is_empty();
                offer(Move::PreHook(agent, call), is_possible && is_followed);
            }
        }
    }

    fn calls(&self, tool: Tool) -> impl Iterator<Item = Call> {
        let manners = [
            (Manner::Plain, true),
            (Manner::Consented, self.has(Feature::Consent) && tool.destroys()),
            (Manner::InDoubt, self.has(Feature::Doubt) && tool.act().is_some()),
        ];
        let aims: &[_] = if tool.has_aim() { &[Some(0), Some(1)] } else { &[None] };
        let manners = manners.into_iter().filter(|(_, enabled)| *enabled);
        manners.flat_map(move |(manner, _)| aims.iter().map(move |&aim| Call { tool, aim, manner }))
    }
}

impl fmt::Display for Move {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (agent, what) = match *self {
            Self::Read(agent) => (agent, "reads the file"),
            Self::Skim(agent) => (agent, "reads the file from line 2"),
            Self::PreHook(agent, call) => return write!(out, "{} asks to {call}", AGENTS[agent]),
            Self::Run(agent) => (agent, "has its call run"),
            Self::PostHook(agent) => (agent, "reports that its call has run"),
            Self::LoseClaim { agent, is_forced: false } => (agent, "has a claim that runs out"),
            Self::LoseClaim { agent, is_forced: true } => (agent, "has a claim taken from it"),
            Self::End(agent) => (agent, "ends"),
            Self::PersonWrites(slot) => return write!(out, "A person writes line {}", slot + 1),
            Self::PersonSavesOldBuffer => return write!(out, "A person saves an old buffer"),
            Self::Commit => return write!(out, "A person commits the file"),
            Self::LeaseLapses => return write!(out, "The lease runs out"),
            Self::Inspect => return write!(out, "We look at how things stand"),
        };
        write!(out, "{} {what}", AGENTS[agent])
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.tool {
            Tool::Edit => "edit",
            Tool::Rewrite => "write out its copy with a new",
            Tool::Resend => "write out its earlier copy with a new",
            Tool::Sed => "run sed on",
            Tool::Script => "run a script that writes its copy with a new",
            Tool::Build => "run a program that writes the file afresh",
            Tool::Format => "run a formatter",
            Tool::Test => "run a command that writes nothing",
            Tool::Generate => "redirect a program's output to the file",
            Tool::Restore => "copy its backup over the file",
            Tool::Delete => "delete the file",
            Tool::Discard => "have git discard the file's changes",
        })?;
        if let Some(slot) = self.aim {
            write!(out, " line {}", slot + 1)?;
        }
        out.write_str(match self.manner {
            Manner::Plain => "",
            Manner::Consented => ", with consent",
            Manner::InDoubt => ", and the hook cannot check that",
        })
    }
}

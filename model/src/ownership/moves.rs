//! What can happen next.

use std::fmt;

use protocol::{AutoClaim, State};

use super::ledger::Tool;
use super::writes::CALL_ID;
use super::{AGENTS, FOLDER, Facts, Feature, Ownership, PATHS, Text, World};

/// Agents, files and scopes are indexes into `AGENTS` and `PATHS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Call(usize, Call),
    Tick,
    SetClockBack,
    Die(usize),
    Force(usize),
    Outside {
        file: usize,
        delete: bool,
    },
    HostWrites(usize),
    Sweep,
    /// Changes nothing, unless an invariant of the state itself is broken.
    Inspect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Read { file: usize, whole: bool },
    Write(usize, How),
    Publish,
    Gate(usize),
    Claim(usize),
    Release(usize),
    Renew(usize),
    ReleaseExactly(usize),
    Reacquire(usize),
    Offer { scope: usize, to: usize },
    Accept(usize),
    Decline(usize),
    Withdraw(usize),
    Snapshot,
    ReadSnapshot,
    PreHook(usize),
    Open,
    PostHook,
    AutoClaim(usize, AutoClaim),
    ReleaseAuto(AutoClaim),
    RemoveFolder,
    Command(usize),
}

impl Call {
    /// The hook that follows a tool must not end the lease that it comes to close. The others
    /// here can come with no way to pass on mail, so nothing is settled for them beforehand.
    pub fn begins_call(self) -> bool {
        !matches!(
            self,
            Self::PostHook
                | Self::AutoClaim(..)
                | Self::ReleaseAuto(_)
                | Self::RemoveFolder
                | Self::Command(_)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum How {
    /// With the view that this agent read.
    Commit(usize),
    Merge {
        clashes: bool,
    },
    Delete,
    /// A commit that depends on the other file.
    Depending,
    Create,
    Append,
}

impl Ownership {
    /// Once there are none, writes are still judged, but then given up.
    pub(super) fn versions_left(&self, state: &State, facts: &Facts) -> u64 {
        let made = (0..self.bounds.files).map(|file| {
            let artifact = state.artifact(&self.keys[file]);
            artifact.version.0.saturating_sub(1)
                + u64::from(artifact.content != facts.disk[file].content())
        });
        let admitted = facts
            .agents
            .iter()
            .filter(|agent| matches!(agent.tool, Some(Tool { wrote: None, .. })));
        self.bounds.versions.saturating_sub(made.sum::<u64>() + admitted.count() as u64)
    }

    pub(super) fn moves(&self, world: &World, moves: &mut Vec<Move>) {
        let (bounds, facts) = (&self.bounds, &world.facts);
        let versions_left = self.versions_left(&world.state, facts);
        let may_fence = world.state.generation.0 < bounds.fences;
        let may_die = facts.agents.iter().map(|agent| agent.deaths).sum::<u8>() < bounds.deaths;
        let mut offer = |action: Move, enabled: bool| moves.extend(enabled.then_some(action));
        offer(Move::Inspect, true);
        offer(Move::Tick, facts.tick < bounds.ticks);
        offer(Move::SetClockBack, self.has(Feature::ClockSetBack) && !facts.is_set_back);
        offer(Move::Sweep, self.has(Feature::Sweep) || self.has(Feature::Snapshot));
        for file in (0..bounds.files).filter(|_| self.has(Feature::Outside) && versions_left > 0) {
            offer(Move::Outside { file, delete: false }, true);
            offer(
                Move::Outside { file, delete: true },
                self.has(Feature::Delete) && facts.disk[file] != Text::Absent,
            );
        }
        for &scope in bounds.claimable {
            offer(
                Move::Force(scope),
                self.has(Feature::Force) && may_fence && !world.state.claims.is_empty(),
            );
        }
        for (agent, ledger) in facts.agents.iter().enumerate().take(bounds.agents) {
            offer(Move::Die(agent), may_die && ledger.grants.iter().any(Option::is_some));
            offer(Move::HostWrites(agent), matches!(ledger.tool, Some(Tool { wrote: None, .. })));
            let mut call = |call: Call, enabled: bool| offer(Move::Call(agent, call), enabled);
            if ledger.judged.is_some() {
                call(Call::Open, true);
                continue;
            }
            self.file_calls(world, agent, versions_left, &mut call);
            self.claim_calls(world, agent, may_fence, &mut call);
            self.hook_calls(&mut call);
        }
    }

    fn file_calls(
        &self,
        world: &World,
        agent: usize,
        versions_left: u64,
        call: &mut impl FnMut(Call, bool),
    ) {
        let ledgers = &world.facts.agents;
        let ledger = &ledgers[agent];
        let has_both = ledger.copies.iter().all(Option::is_some);
        for file in 0..self.bounds.files {
            let has_copy = ledger.copies[file].is_some();
            call(Call::Read { file, whole: true }, true);
            call(Call::Read { file, whole: false }, self.has(Feature::PartialRead));
            call(Call::Gate(file), self.has(Feature::Gate) && has_copy);
            call(
                Call::PreHook(file),
                self.has(Feature::Hooks) && has_copy && ledger.tool.is_none() && versions_left > 0,
            );
            let mut write = |how: How, enabled: bool| call(Call::Write(file, how), enabled);
            for reader in
                (0..self.bounds.agents).filter(|reader| ledgers[*reader].copies[file].is_some())
            {
                write(How::Commit(reader), reader == agent || self.has(Feature::BorrowedView));
            }
            write(How::Merge { clashes: false }, self.has(Feature::Merge) && has_copy);
            write(How::Merge { clashes: true }, self.has(Feature::Merge) && has_copy);
            write(How::Delete, self.has(Feature::Delete) && has_copy);
            write(How::Create, self.has(Feature::Delete));
            write(How::Append, self.has(Feature::Append));
            write(How::Depending, self.has(Feature::Publish) && has_both);
        }
        call(Call::Publish, self.has(Feature::Publish) && has_both);
        call(Call::PostHook, ledger.tool.is_some());
        call(
            Call::Snapshot,
            self.has(Feature::Snapshot) && agent == 0 && world.facts.cut.is_none(),
        );
        call(Call::ReadSnapshot, agent == 0 && world.facts.cut.is_some());
    }

    fn hook_calls(&self, call: &mut impl FnMut(Call, bool)) {
        let files = 0..self.bounds.files;
        for auto in [AutoClaim::Turn, AutoClaim::Call(CALL_ID)] {
            files
                .clone()
                .for_each(|file| call(Call::AutoClaim(file, auto), self.has(Feature::AutoClaims)));
            call(Call::ReleaseAuto(auto), self.has(Feature::AutoClaims));
        }
        files.for_each(|file| call(Call::Command(file), self.has(Feature::Commands)));
        call(Call::RemoveFolder, self.has(Feature::RemoveFolder));
    }

    fn claim_calls(
        &self,
        world: &World,
        agent: usize,
        may_fence: bool,
        call: &mut impl FnMut(Call, bool),
    ) {
        for file in 0..self.bounds.files {
            call(
                Call::Reacquire(file),
                self.has(Feature::Reacquire) && !world.state.fences.is_empty(),
            );
        }
        for &scope in self.bounds.claimable {
            call(Call::Claim(scope), may_fence);
            call(Call::Release(scope), !world.state.claims.is_empty());
            for one in [Call::Renew, Call::ReleaseExactly] {
                call(
                    one(scope),
                    self.has(Feature::OneClaim) && may_fence && !world.state.claims.is_empty(),
                );
            }
            if self.has(Feature::Transfer) {
                for to in (0..self.bounds.agents).filter(|to| *to != agent) {
                    call(Call::Offer { scope, to }, may_fence);
                }
                let on_offer = world
                    .state
                    .claims
                    .get(&self.keys[scope])
                    .is_some_and(|claim| claim.handoff.is_some());
                for answer in [Call::Accept, Call::Decline, Call::Withdraw] {
                    call(answer(scope), on_offer);
                }
            }
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Call(agent, call) => write!(out, "{} {call}", AGENTS[agent]),
            Self::SetClockBack => write!(out, "The clock is set back"),
            Self::Tick => write!(out, "Time passes"),
            Self::Die(agent) => write!(out, "{} is killed and starts again", AGENTS[agent]),
            Self::Force(scope) => write!(out, "An operator frees {}", PATHS[scope]),
            Self::Outside { file, delete: false } => write!(out, "A person edits {}", PATHS[file]),
            Self::Outside { file, delete: true } => write!(out, "A person deletes {}", PATHS[file]),
            Self::HostWrites(agent) => write!(out, "The host of {} writes the file", AGENTS[agent]),
            Self::Sweep => write!(out, "Retention runs"),
            Self::Inspect => write!(out, "We look at how things stand"),
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, path, rest) = match *self {
            Self::Read { file, whole: true } => ("reads", file, ""),
            Self::Read { file, whole: false } => ("reads part of", file, ""),
            Self::Write(file, How::Commit(reader)) => {
                return write!(
                    out,
                    "commits {} from the copy that {} read",
                    PATHS[file], AGENTS[reader]
                );
            }
            Self::Write(file, How::Merge { clashes: false }) => {
                ("edits", file, ", allowing a merge")
            }
            Self::Write(file, How::Merge { clashes: true }) => {
                ("edits", file, " where any newer change clashes")
            }
            Self::Write(file, How::Delete) => ("deletes", file, ""),
            Self::Write(file, How::Depending) => ("commits", file, ", depending on the other file"),
            Self::Write(file, How::Create) => ("creates", file, " without reading"),
            Self::Write(file, How::Append) => ("appends to", file, " without reading"),
            Self::Publish => return write!(out, "publishes both files"),
            Self::Gate(file) => ("asks the gate about", file, ""),
            Self::Claim(scope) => ("claims", scope, ""),
            Self::Release(scope) => ("releases", scope, ""),
            Self::Renew(scope) => ("renews", scope, ""),
            Self::ReleaseExactly(scope) => ("releases", scope, " alone"),
            Self::Reacquire(file) => ("reacquires", file, ""),
            Self::Offer { scope, to } => {
                return write!(out, "offers {} to {}", PATHS[scope], AGENTS[to]);
            }
            Self::Accept(scope) => ("accepts", scope, ""),
            Self::Decline(scope) => ("declines", scope, ""),
            Self::Withdraw(scope) => ("withdraws the offer of", scope, ""),
            Self::Snapshot => return write!(out, "takes a snapshot"),
            Self::ReadSnapshot => return write!(out, "reads through the snapshot"),
            Self::PreHook(file) => ("asks to write", file, " with its host's own tool"),
            Self::Open => return write!(out, "asks for the lease"),
            Self::PostHook => return write!(out, "reports that its host's tool has run"),
            Self::AutoClaim(file, AutoClaim::Turn) => ("has a hook claim", file, " for its turn"),
            Self::AutoClaim(file, AutoClaim::Call(_)) => {
                ("has a hook claim", file, " for one tool call")
            }
            Self::ReleaseAuto(AutoClaim::Turn) => return write!(out, "ends its turn"),
            Self::ReleaseAuto(AutoClaim::Call(_)) => return write!(out, "ends that tool call"),
            Self::RemoveFolder => ("asks to remove", FOLDER, ""),
            Self::Command(file) => ("runs a command that overwrites", file, " unannounced"),
        };
        write!(out, "{verb} {}{rest}", PATHS[path])
    }
}

//! What each agent has read and been granted, kept from the answers that it got.
//!
//! The ledger ends a grant at the very moment that it lapses. The protocol only notices when
//! someone next asks, and the invariants show that no caller can tell the difference.

use protocol::{AutoClaim, Pass, View};

use super::{FILES, FOLDER, Facts, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ledger {
    pub copies: [Option<FileCopy>; FILES],
    pub grants: [Option<Grant>; 3],
    /// By scope: it lost a claim there, and has yet to be told.
    pub untold: [bool; 3],
    /// By scope: it lost a claim there, and has not read there since.
    pub unread: [bool; 3],
    pub deaths: u8,
    pub judged: Option<Judged>,
    pub tool: Option<Tool>,
    pub parent: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileCopy {
    pub view: View,
    pub text: Text,
    /// Its reader, or its reader's parent, has since lost a claim over the file.
    pub fenced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grant {
    pub until: u64,
    pub offer: Option<Gift>,
    pub auto: Option<AutoClaim>,
}

impl Grant {
    pub fn asked(until: u64) -> Self {
        Self { until, offer: None, auto: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gift {
    pub giver: usize,
    /// By scope: the claims that the giver gave up, and how often it had died by then.
    pub held: [bool; 3],
    pub life: u8,
}

/// A host's own write that has its verdict, and no lease yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Judged {
    pub file: usize,
    pub base: Text,
    pub pass: Pass,
}

/// A host's own write, between its two hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tool {
    pub file: usize,
    pub base: Text,
    /// The tick at which its lease ends, while it has one.
    pub lease_until: Option<u64>,
    /// Once it has written: whether it buried an agent's newer version.
    pub wrote: Option<bool>,
}

pub fn covers(scope: usize, path: usize) -> bool {
    scope == path || scope == FOLDER
}

pub fn overlap(one: usize, other: usize) -> bool {
    covers(one, other) || covers(other, one)
}

impl Ledger {
    /// Whether it is Exclusive or Modified on a path that overlaps `path`.
    pub fn holds(&self, path: usize) -> bool {
        self.claims(path) || self.writes(path)
    }

    fn claims(&self, path: usize) -> bool {
        (0..3).any(|scope| self.grants[scope].is_some() && overlap(scope, path))
    }

    fn writes(&self, path: usize) -> bool {
        self.tool.is_some_and(|tool| tool.lease_until.is_some() && covers(path, tool.file))
    }

    /// Takes the offers that overlap `path`, as a write or a claim there does.
    pub fn accept(&mut self, path: usize, until: u64) {
        for (scope, grant) in self.grants.iter_mut().enumerate() {
            if overlap(scope, path) && grant.is_some_and(|grant| grant.offer.is_some()) {
                *grant = Some(Grant::asked(until));
            }
        }
    }
}

impl Facts {
    pub fn another_holds(&self, agent: usize, path: usize) -> bool {
        self.agents.iter().enumerate().any(|(other, ledger)| other != agent && ledger.holds(path))
    }

    /// The agent whose claim keeps `agent` from writing `path`. Its parent's does not.
    pub fn claimant_against(&self, agent: usize, path: usize) -> Option<usize> {
        (0..3).find(|other| !self.acts_for(agent, *other) && self.agents[*other].claims(path))
    }

    /// An open write keeps out everyone, its writer's subagents too.
    pub fn is_kept_out(&self, agent: usize, path: usize) -> bool {
        self.claimant_against(agent, path).is_some()
            || (0..3).any(|other| other != agent && self.agents[other].writes(path))
    }

    fn acts_for(&self, agent: usize, other: usize) -> bool {
        agent == other || self.agents[agent].parent == Some(other)
    }

    /// A fence has one mark for "read since", so a subagent's read counts for its parent too.
    pub fn has_read(&mut self, agent: usize, file: usize, copy: FileCopy) {
        self.agents[agent].copies[file] = Some(copy);
        for one in std::iter::once(agent).chain(self.agents[agent].parent) {
            let unread = &mut self.agents[one].unread;
            (unread[file], unread[FOLDER]) = (false, false);
        }
    }

    pub fn must_reread(&self, agent: usize, file: usize) -> bool {
        let mut selves = std::iter::once(agent).chain(self.agents[agent].parent);
        selves.any(|one| self.agents[one].unread[file] || self.agents[one].unread[FOLDER])
    }

    pub fn fence(&mut self, agent: usize, scope: usize) {
        self.agents[agent].unread[scope] = true;
        for (reader, file) in (0..3).flat_map(|reader| (0..FILES).map(move |file| (reader, file))) {
            if self.acts_for(reader, agent) && covers(scope, file) {
                self.agents[reader].copies[file].iter_mut().for_each(|copy| copy.fenced = true);
            }
        }
    }

    /// An automatic claim just ends: the agent never asked for it.
    pub fn lose(&mut self, agent: usize, scope: usize) {
        if self.agents[agent].grants[scope].take().is_none_or(|grant| grant.auto.is_none()) {
            self.agents[agent].untold[scope] = true;
            self.fence(agent, scope);
        }
    }

    /// The agent to whom `scope` is on offer.
    pub fn successor(&self, scope: usize) -> Option<(usize, Gift)> {
        self.agents
            .iter()
            .enumerate()
            .find_map(|(agent, ledger)| Some((agent, ledger.grants[scope]?.offer?)))
    }

    /// The offer of `scope` has failed, and the giver has back what it gave.
    pub fn return_offer(&mut self, scope: usize, successor_loses: bool, until: u64) {
        let Some((successor, gift)) = self.successor(scope) else { return };
        self.agents[successor].grants[scope] = None;
        if successor_loses {
            self.lose(successor, scope);
        }
        for path in (0..3).filter(|path| gift.held[*path]) {
            if gift.life == self.agents[gift.giver].deaths {
                self.agents[gift.giver].grants[path] = Some(Grant::asked(until));
            } else {
                self.lose(gift.giver, path);
            }
        }
    }

    pub fn tick(&mut self, claim_ticks: u64) {
        self.tick += 1;
        for (agent, scope) in (0..3).flat_map(|agent| (0..3).map(move |scope| (agent, scope))) {
            match self.agents[agent].grants[scope].filter(|grant| grant.until <= self.tick) {
                Some(Grant { offer: Some(_), .. }) => {
                    self.return_offer(scope, true, self.tick + claim_ticks)
                }
                Some(_) => self.lose(agent, scope),
                None => {}
            }
        }
        for tool in self.agents.iter_mut().flat_map(|ledger| &mut ledger.tool) {
            tool.lease_until = tool.lease_until.filter(|until| self.tick < *until);
        }
    }

    /// An offer that it has not accepted waits for its next life.
    pub fn die(&mut self, agent: usize) {
        self.agents[agent].deaths += 1;
        for scope in 0..3 {
            if self.agents[agent].grants[scope].is_some_and(|grant| grant.offer.is_none()) {
                self.lose(agent, scope);
            }
        }
    }
}

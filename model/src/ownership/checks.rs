//! The invariants of a state, and of any step from one to the next.

use protocol::{Basis, Loaded, Mesi, Proposal, Shape, Shown, Span, State, Terms, Transition};

use super::{Step, Text};
use crate::Invariant::*;

/// Past an offer's deadline, and that of the claim which then goes back to its giver.
const ALL_DEADLINES: Span = Span::hours(16);

impl Step<'_> {
    pub fn check_monotonic(&mut self, before: &State) {
        let after = &self.protocol.state;
        let advances = |file: usize| {
            let (old, new) = (before.artifact(self.key(file)), after.artifact(self.key(file)));
            new.version > old.version || (new.version == old.version && new.content == old.content)
        };
        let holds =
            after.generation >= before.generation && (0..self.model.bounds.files).all(advances);
        self.witness(MonotonicVersion, after.generation > before.generation);
        self.demand(MonotonicVersion, holds);
    }

    pub fn inspect(&mut self) -> &'static str {
        let state = self.protocol.state.clone();
        let checks =
            [Self::check_copies, Self::check_grants, Self::check_unloaded, Self::check_recovery];
        let finding = checks
            .into_iter()
            .find_map(|check| check(self).filter(|_| self.facts.broken.is_some()));
        self.protocol.state = state;
        finding.unwrap_or("")
    }

    fn check_copies(&mut self) -> Option<&'static str> {
        for (agent, file) in self.pairs(self.model.bounds.files) {
            let Some(copy) = self.facts.agents[agent].copies[file] else { continue };
            let mesi =
                self.protocol.mesi(&self.model.agents[agent], self.key(file), Some(&copy.view));
            let current =
                copy.text.content() == self.protocol.state.artifact(self.key(file)).content;
            self.demand(SharedIsCurrent, mesi != Mesi::Shared || current);
            self.witness(SharedIsCurrent, mesi == Mesi::Invalid && !current);
        }
        Some("an agent counts as Shared with an old copy")
    }

    /// Whatever the ledger says that an agent holds, the protocol still has it hold.
    fn check_grants(&mut self) -> Option<&'static str> {
        self.protocol.expire_claims(|_, _| true);
        for (agent, path) in self.pairs(3) {
            let (ledger, name, key) =
                (self.facts.agents[agent], &self.model.agents[agent], self.key(path));
            let claims =
                self.protocol.state.claims.get(key).is_some_and(|claim| claim.holder == *name);
            let writes = self.protocol.lease(key).is_some_and(|lease| lease.writer == *name);
            let leased =
                ledger.tool.is_some_and(|tool| tool.file == path && tool.lease_until.is_some());
            self.demand(
                NoZombieRevoke,
                (claims || ledger.grants[path].is_none()) && (writes || !leased),
            );
        }
        Some("an agent has lost a grant that was still running")
    }

    /// A caller that has forgotten to load a path's records gets neither a write nor a claim.
    fn check_unloaded(&mut self) -> Option<&'static str> {
        for (agent, file) in self.pairs(self.model.bounds.files) {
            if self.facts.claimant_against(agent, file).is_some() {
                let caller = self.model.caller(&self.facts, agent);
                let mut blind =
                    Transition::new(State::default(), Loaded::NOTHING, caller, self.protocol.now);
                blind.switched_off = self.protocol.switched_off;
                let (key, terms) = (
                    self.key(file).clone(),
                    Terms { purpose: None, length: self.term(), auto: None },
                );
                let claims = blind.claim(std::slice::from_ref(&key), &terms).is_ok();
                let (basis, shape) = (Basis::None, Shape::Additive);
                let writes = blind
                    .admit(&Proposal { key, basis, shape, merge: false, overwrite: false })
                    .is_ok();
                self.demand(SingleWriter, !claims && !writes);
            }
        }
        Some("an agent whose call loads no records gets past another's claim")
    }

    /// Deadlines passing and one `reacquire` let any agent write.
    fn check_recovery(&mut self) -> Option<&'static str> {
        let (state, now) = (self.protocol.state.clone(), self.protocol.now);
        for agent in 0..self.model.bounds.agents {
            self.protocol.state.clone_from(&state);
            (self.protocol.caller, self.protocol.now) =
                (self.model.caller(&self.facts, agent), now + ALL_DEADLINES);
            self.protocol.begin_call();
            for file in 0..self.model.bounds.files {
                let key = self.key(file).clone();
                self.compare_disk(file);
                self.protocol.reacquire(&key);
                let basis = Basis::View(self.protocol.read(&key, Shown::Whole));
                let writes = self.protocol.admit(&Proposal {
                    key,
                    basis,
                    shape: Shape::Whole,
                    merge: false,
                    overwrite: false,
                });
                self.demand(AlwaysRecoverable, writes.is_ok());
                let hindered =
                    self.facts.another_holds(agent, file) || self.facts.disk[file] == Text::Absent;
                self.witness(AlwaysRecoverable, hindered);
            }
        }
        Some("an agent can never write again, however long it waits")
    }

    fn pairs(&self, paths: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.model.bounds.agents)
            .flat_map(move |agent| (0..paths).map(move |path| (agent, path)))
    }
}

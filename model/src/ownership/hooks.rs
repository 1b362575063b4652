//! What hooks do beside admitting a write: automatic claims, folders, and writes seen only afterwards.

use protocol::{Action, Artifact, AutoClaim, DiskStatus, Fate, Means, NoticeKind, Remedy, Terms};

use super::calls::verdict;
use super::ledger::Grant;
use super::{FOLDER, Step, Text};
use crate::Invariant::*;

impl Step<'_> {
    /// The hook gets no answer, so the ledger notes what it is entitled to.
    pub fn claim_automatically(
        &mut self,
        agent: usize,
        file: usize,
        auto: AutoClaim,
    ) -> &'static str {
        let key = self.key(file);
        let mut without = self.protocol.clone();
        without.expire_claims(|scope, _| scope.covers(key));
        let lapsed = without.lapsed_claim(key);
        self.protocol
            .claim_auto(key, &Terms { purpose: None, length: self.term(), auto: Some(auto) });
        let may_reacquire = lapsed.is_none() || self.protocol.lapsed_claim(key).is_some();
        self.demand(NoNeedlessRefusal, may_reacquire);
        let (until, is_free) = (self.term_end(), !self.facts.another_holds(agent, file));
        let grants = &mut self.facts.agents[agent].grants;
        let own = grants[file].or(grants[FOLDER]);
        if is_free && own.is_none_or(|own| matches!(own.auto, Some(AutoClaim::Call(_)))) {
            grants[file] = Some(Grant { until, offer: None, auto: Some(auto) });
        }
        if may_reacquire { "" } else { "`reacquire` no longer takes back the claim that it lost" }
    }

    /// The end of a turn is also the end of its calls.
    pub fn release_auto_claims(&mut self, agent: usize, ended: AutoClaim) -> &'static str {
        let is_over = |auto: AutoClaim| ended == AutoClaim::Turn || auto == ended;
        self.protocol.release_auto(is_over);
        for grant in &mut self.facts.agents[agent].grants {
            grant.take_if(|grant| grant.auto.is_some_and(is_over));
        }
        self.witness(NoZombieRevoke, self.facts.agents[agent].holds(FOLDER));
        ""
    }

    /// Only the admission: each file is then deleted like any other.
    pub fn remove_folder(&mut self, agent: usize) -> &'static str {
        let answer = self.protocol.admit_tree(self.key(FOLDER));
        let held = self.facts.is_kept_out(agent, FOLDER);
        self.demand(SingleWriter, answer.is_err() || !held);
        self.demand(NoNeedlessRefusal, answer.is_ok() || held);
        verdict(&answer)
    }

    /// Nothing can refuse it. Like any write, it is judged and then given up if no version is left.
    pub fn command(&mut self, agent: usize, file: usize) -> &'static str {
        self.compare_disk(file);
        let key = self.key(file);
        let (before, text) = (self.protocol.state.clone(), self.facts.disk[file].changed());
        self.protocol.record_unannounced(key, text.content(), Action::Edit, None);
        let is_trespass = |kind: &NoticeKind| matches!(kind, NoticeKind::Trespass { .. });
        let told = self.take_notices(is_trespass);
        match self.facts.claimant_against(agent, file) {
            Some(holder) => self.demand_both_told(told, agent, holder),
            None => self.demand(NoNeedlessRefusal, told == [false; 3]),
        }
        self.check_put_back(agent, file, before.artifact(key), text);
        if self.model.versions_left(&before, &self.facts) > 0 {
            let until = self.term_end();
            self.facts.disk[file] = text;
            self.facts.agents[agent].accept(file, until);
        } else {
            self.protocol.state = before;
        }
        ""
    }

    /// Plays the merging back of a peer's version that `written` has replaced, and undoes it.
    fn check_put_back(&mut self, agent: usize, file: usize, buried: &Artifact, written: Text) {
        let author = self.model.agents.iter().position(|name| *name == buried.author);
        let Some(author) = author.filter(|author| *author != agent) else { return };
        let (key, state) = (self.key(file), self.protocol.state.clone());
        let (merged, outcome) = (written.changed().content(), (Remedy::PutBack, Fate::MergedBack));
        self.protocol.put_back(key, buried.version, merged);
        self.protocol.tell_of_burial(
            key,
            (buried.version, &buried.author),
            outcome,
            Means::default(),
        );
        let told = self.take_notices(|kind| matches!(kind, NoticeKind::Buried { .. }));
        self.demand_both_told(told, agent, author);
        // If the process dies here, the next call must not take the disk for an outside edit.
        let is_behind =
            matches!(self.protocol.compare_disk(key, written.content()), DiskStatus::Behind(_));
        self.demand(NoLostUpdate, is_behind && self.protocol.state.artifact(key).content == merged);
        self.protocol.state = state;
    }

    /// By agent: whether it has such a notice. Left in the notices, they would only add states.
    fn take_notices(&mut self, chosen: impl Fn(&NoticeKind) -> bool) -> [bool; 3] {
        let notices =
            self.protocol.state.notices.extract_if(.., |(_, notice), _| chosen(&notice.kind));
        let told: Vec<_> = notices.map(|((to, _), _)| to).collect();
        self.model.agents.each_ref().map(|agent| told.contains(&agent.id()))
    }

    fn demand_both_told(&mut self, told: [bool; 3], writer: usize, other: usize) {
        self.demand(NoSilentRevoke, told[writer] && told[other]);
        self.witness(NoSilentRevoke, true);
    }
}

//! What hooks do beside admitting a write: tied claims, folders, and writes seen only afterwards.

use super::calls::verdict;
use super::ledger::Grant;
use super::{FOLDER, Step, Text};
use crate::Invariant::*;
use crate::protocol::{Artifact, Fate, Means, NoticeKind, Remedy, Sight, Terms, Tie};

impl Step<'_> {
    /// The hook gets no answer, so the ledger notes what it is entitled to.
    pub fn tie(&mut self, agent: usize, file: usize, tie: Tie) -> &'static str {
        let key = self.key(file);
        let mut untied = self.turn.clone();
        untied.settle(|scope, _| scope.covers(key));
        let lapsed = untied.lapsed_claim(key);
        self.turn.claim_tied(key, &Terms { purpose: None, length: self.term(), tie: Some(tie) });
        let may_reacquire = lapsed.is_none() || self.turn.lapsed_claim(key).is_some();
        self.demand(NoNeedlessRefusal, may_reacquire);
        let (until, is_free) = (self.term_end(), !self.facts.another_holds(agent, file));
        let grants = &mut self.facts.agents[agent].grants;
        let own = grants[file].or(grants[FOLDER]);
        if is_free && own.is_none_or(|own| matches!(own.tie, Some(Tie::Call(_)))) {
            grants[file] = Some(Grant { until, offer: None, tie: Some(tie) });
        }
        if may_reacquire { "" } else { "`reacquire` no longer takes back the claim that it lost" }
    }

    /// The end of a turn is also the end of its calls.
    pub fn untie(&mut self, agent: usize, ended: Tie) -> &'static str {
        let is_over = |tie: Tie| ended == Tie::Turn || tie == ended;
        self.turn.release_tied(is_over);
        for grant in &mut self.facts.agents[agent].grants {
            grant.take_if(|grant| grant.tie.is_some_and(is_over));
        }
        self.witness(NoZombieRevoke, self.facts.agents[agent].holds(FOLDER));
        ""
    }

    /// Only the admission: each file is then deleted like any other.
    pub fn remove_folder(&mut self, agent: usize) -> &'static str {
        let answer = self.turn.admit_tree(self.key(FOLDER));
        let held = self.facts.is_kept_out(agent, FOLDER);
        self.demand(SingleWriter, answer.is_err() || !held);
        self.demand(NoNeedlessRefusal, answer.is_ok() || held);
        verdict(&answer)
    }

    /// Nothing can refuse it. Like any write, it is judged and then given up if no version is left.
    pub fn command(&mut self, agent: usize, file: usize) -> &'static str {
        self.look(file);
        let key = self.key(file);
        let (before, text) = (self.turn.state.clone(), self.facts.disk[file].changed());
        self.turn.record_unannounced(key, text.content());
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
            self.turn.state = before;
        }
        ""
    }

    /// Plays the merging back of a peer's version that `written` has replaced, and undoes it.
    fn check_put_back(&mut self, agent: usize, file: usize, buried: &Artifact, written: Text) {
        let author = self.model.agents.iter().position(|name| *name == buried.author);
        let Some(author) = author.filter(|author| *author != agent) else { return };
        let (key, state) = (self.key(file), self.turn.state.clone());
        let (merged, outcome) = (written.changed().content(), (Remedy::PutBack, Fate::MergedBack));
        self.turn.put_back(key, buried.version, merged);
        self.turn.tell_of_burial(key, (buried.version, &buried.author), outcome, Means::default());
        let told = self.take_notices(|kind| matches!(kind, NoticeKind::Buried { .. }));
        self.demand_both_told(told, agent, author);
        // If the process dies here, the next look must not take the disk for an outside edit.
        let is_behind = matches!(self.turn.look(key, written.content()), Sight::Behind(_));
        self.demand(NoLostUpdate, is_behind && self.turn.state.artifact(key).content == merged);
        self.turn.state = state;
    }

    /// By agent: whether it has such a notice. Left in the mail, they would only add states.
    fn take_notices(&mut self, chosen: impl Fn(&NoticeKind) -> bool) -> [bool; 3] {
        let mail = self.turn.state.mail.extract_if(.., |(_, notice), _| chosen(&notice.kind));
        let told: Vec<_> = mail.map(|((to, _), _)| to).collect();
        self.model.agents.each_ref().map(|agent| told.contains(&agent.id()))
    }

    fn demand_both_told(&mut self, told: [bool; 3], writer: usize, other: usize) {
        self.demand(NoSilentRevoke, told[writer] && told[other]);
        self.witness(NoSilentRevoke, true);
    }
}

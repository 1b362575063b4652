//! The invariants, each from what really happened.

use protocol::Fate;

use super::moves::{Manner, Tool};
use super::text::Text;
use super::truth::{Actor, Loss, Work, Writers};
use super::{File, OpenCall, Step};
use crate::Invariant::*;

impl Step<'_> {
    /// The lines by others that the call would take off the disk, with their places.
    fn at_stake(&self, agent: usize, open: OpenCall) -> Vec<(usize, u8, Work)> {
        let facts = &self.facts;
        let text = open.output(facts.disk, facts.git).unwrap_or(facts.disk);
        let lines = facts.disk.beyond(text).map(|(at, words)| (at, words, facts.truth.work(words)));
        let is_others = |work: Work| work.author != Actor::Agent(agent);
        lines.filter(|(.., work)| facts.file != File::Built && is_others(*work)).collect()
    }

    fn is_in_history(&self, words: u8) -> bool {
        self.facts.history.saved().any(|text| text.0.iter().any(|line| line.words == words))
    }

    /// Whether the call would remove `work` without its agent knowing or meaning that.
    fn is_blind(&self, agent: usize, open: OpenCall, slot: usize, work: Work) -> bool {
        let (tool, is_seen) = (open.call.tool, work.is_seen[agent]);
        if !tool.has_aim() {
            // No hook can tell what came during a command from that command's output.
            return !is_seen && !work.is_in_git && !work.came_during[agent];
        }
        // A line of an old draft that no hook has ever seen cannot be told from a new one.
        let looks_new = !self.facts.history.has_held(slot, open.source.words(slot));
        let is_aimed = open.call.aim == Some(slot) || work.is_rejected[agent] || looks_new;
        let is_meant = is_seen && (is_aimed || work.came_during[agent]);
        let starts_afresh = self.facts.copies[agent].is_none() && !self.facts.is_at_work[1 - agent];
        let is_unread = !self.facts.truth.has_read_all[agent];
        let is_given_up = (starts_afresh && (work.is_in_git || work.came_during[agent]))
            || (work.is_in_git && work.came_during[agent])
            || (is_unread && self.facts.truth.is_in_own_output(agent, work));
        !is_meant && !is_given_up
    }

    /// Whether it would discard or delete `work` that is not its agent's to give up.
    fn needs_consent(&self, agent: usize, tool: Tool, work: Work) -> bool {
        let is_guarded = match work.author {
            Actor::Agent(peer) if self.facts.is_at_work[peer] => true,
            Actor::Agent(_) => tool == Tool::Discard || !work.is_seen[agent],
            Actor::Person => {
                !work.came_during[agent] && (tool == Tool::Discard || !work.is_seen[agent])
            }
        };
        tool.destroys() && is_guarded && !work.is_in_git
    }

    fn is_lost_for_good(&self, agent: usize, words: u8, work: Work) -> bool {
        !work.is_seen[agent]
            && !work.is_in_git
            && !self.is_in_history(words)
            && !self.facts.truth.is_in_own_output(agent, work)
    }

    /// `will_merge`: the verdict is that the call may run as its loss is to be put back.
    pub fn check_admitted(&mut self, agent: usize, open: OpenCall, will_merge: bool) {
        let (tool, manner) = (open.call.tool, open.call.manner);
        for (slot, words, work) in self.at_stake(agent, open) {
            if manner == Manner::Consented {
                self.witness(NoNeedlessDenial, true);
                continue;
            }
            self.demand(RemovalNeedsConsent, !self.needs_consent(agent, tool, work));
            self.demand(UnsavedIsNotDestroyed, !self.is_lost_for_good(agent, words, work));
            let is_excused =
                manner == Manner::InDoubt || (will_merge && open.call.aim != Some(slot));
            self.demand(NoBlindWrite, is_excused || !self.is_blind(agent, open, slot, work));
        }
        let changes = open.output(self.facts.disk, self.facts.git) != Some(self.facts.disk);
        let is_fenced = changes && manner != Manner::InDoubt && self.is_fenced(agent);
        self.demand(NoBlindWrite, !is_fenced);
        self.witness(NoNeedlessDenial, self.facts.writes > 0 && self.is_harmless(agent, open));
    }

    pub fn check_denied(&mut self, agent: usize, open: OpenCall) {
        for (slot, words, work) in self.at_stake(agent, open) {
            self.witness(RemovalNeedsConsent, self.needs_consent(agent, open.call.tool, work));
            self.witness(UnsavedIsNotDestroyed, self.is_lost_for_good(agent, words, work));
            self.witness(NoBlindWrite, self.is_blind(agent, open, slot, work));
        }
        self.demand(NoNeedlessDenial, !self.is_harmless(agent, open));
    }

    /// It lost a claim to someone's decision, or beside an agent that may rely on that.
    fn is_fenced(&self, agent: usize) -> bool {
        let lost = self.facts.truth.lost_claim[agent];
        lost.is_some_and(|is_forced| is_forced || self.facts.is_at_work[1 - agent])
    }

    fn is_harmless(&self, agent: usize, open: OpenCall) -> bool {
        let (facts, tool) = (&self.facts, open.call.tool);
        if open.output(facts.disk, facts.git) == Some(facts.disk) {
            return true;
        }
        let would_fail = open.output(facts.disk, facts.git).is_none();
        if would_fail || self.is_fenced(agent) || facts.calls[1 - agent].is_some() {
            return false;
        }
        let is_lone = !facts.is_at_work[1 - agent] && !facts.truth.has_company[agent];
        let knows_a_part = facts.copies[agent].is_some() && !facts.truth.has_read_all[agent];
        // For all that the agent knows, a person made what its own program did.
        let drops_output = facts.truth.has_unread_output[agent]
            && (tool.supplies_text() || !facts.file.is_in_reach_of_git());
        open.call.manner == Manner::Consented
            || (facts.file == File::Built && !matches!(tool, Tool::Edit | Tool::Sed))
            || (is_lone && !(tool.supplies_text() && knows_a_part) && !drops_output)
    }

    pub fn check_secrets(&mut self) {
        let (facts, is_secret) = (&self.facts, self.facts.file.is_ignored());
        let is_stored = is_secret && facts.history.saved().any(|text| text != Text::ABSENT);
        self.witness(NoSecretStored, is_stored);
        self.demand(NoSecretStored, !is_stored || self.facts.truth.has_consent);
    }

    pub fn check_credit(&mut self, version: usize) {
        let (before, record) = (self.facts.history[version - 1], self.facts.history[version]);
        for (slot, words) in record.text.beyond(before.text) {
            let author = record.true_authors[slot];
            let is_wrong = match author {
                _ if self.facts.truth.work(words).is_in_git => false,
                Actor::Agent(author) => record.author != Some(author),
                Actor::Person => record.is_supplied,
            };
            self.demand(NoFalseCredit, !is_wrong || record.is_uncertain);
            self.witness(NoFalseCredit, record.author.map(Actor::Agent) != Some(author));
        }
    }

    pub fn check_news(&mut self, agent: usize) {
        let is_own = |version| self.facts.history[version].true_writers == Writers::Only(agent);
        let (news, has_read) = (self.news(agent), self.facts.knowledge[agent].last.is_some());
        self.witness(NoEcho, has_read && is_own(self.facts.history.newest()));
        self.demand(NoEcho, !news.into_iter().any(is_own));
    }

    /// There is a notice that the second of `versions` dropped a change of the first.
    pub fn check_notice(&mut self, agent: usize, versions: [usize; 2], fate: Fate) {
        let is_own = |version| self.facts.history[version].true_writers == Writers::Only(agent);
        // An agent has not seen what its programs did, nor what has become of its text since.
        let is_news = self.facts.truth.has_unread_output[agent]
            || fate == Fate::MergedBack
            || versions[1] < self.facts.history.newest();
        self.demand(NoEcho, is_news || !versions.into_iter().all(is_own));
    }

    /// No call is running, and each agent gets one more hook.
    pub fn inspect(&mut self) -> &'static str {
        let (state, facts) = (self.protocol.state.clone(), self.facts.clone());
        self.look();
        (0..2).for_each(|agent| self.tell_news(agent));
        for (words, work, loss) in self.facts.truth.losses().filter(|it| !it.1.is_in_git) {
            self.check_author_told(work, loss);
            if let Actor::Agent(agent) = loss.by
                && !loss.was_seen
            {
                self.check_unseen_loss(agent, words, work, loss);
            }
        }
        let broken = self.facts.broken;
        (self.protocol.state, self.facts) = (state, facts);
        self.facts.broken = broken;
        if broken.is_some() { "a line is gone" } else { "" }
    }

    fn check_author_told(&mut self, work: Work, loss: Loss) {
        let Actor::Agent(author) = work.author else { return };
        let is_meant = loss.is_aimed || loss.looks_meant;
        if self.facts.is_at_work[author] && work.is_seen[author] && !is_meant {
            self.demand(UndoneWorkIsTold, loss.is_author_told);
            self.witness(UndoneWorkIsTold, true);
        }
    }

    fn check_unseen_loss(&mut self, agent: usize, words: u8, work: Work, loss: Loss) {
        if loss.was_in_own_output || !self.facts.file.is_in_reach_of_git() {
            return;
        }
        let is_known = loss.is_user_told || loss.is_author_told || loss.looks_meant;
        self.demand(NoSilentLoss, is_known && self.is_in_history(words));
        self.witness(NoSilentLoss, true);
        let merges = loss.is_from_copy && !loss.is_aimed && !loss.is_overtaken;
        // A script may replace what its agent's commands made, so that is only reported.
        let may_be_output = loss.tool == Some(Tool::Script) && work.came_during[agent];
        self.demand(BuriedLineReturns, !merges || may_be_output);
    }
}

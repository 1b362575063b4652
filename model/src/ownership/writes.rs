//! Writes and gates, and what must be true of each that goes through.

use protocol::{
    Act, Action, Admission, Awareness, Basis, Denial, Effect, Evidence, Findings, Party,
};
use protocol::{Proposal, Shape, Shown, Span, Stake, ToolCallId};

use super::calls::verdict;
use super::ledger::{FileCopy, Judged, Tool};
use super::moves::How;
use super::{FILES, Feature, Step, Text};
use crate::Invariant::*;

/// An agent has one tool call open at a time, so every agent can use the same id.
pub const CALL_ID: ToolCallId = ToolCallId(1);

/// A write as the ledger sees it.
#[derive(Clone, Copy)]
struct Attempt {
    agent: usize,
    file: usize,
    how: How,
    copy: Option<FileCopy>,
}

impl Step<'_> {
    fn attempt(&mut self, agent: usize, file: usize, how: How) -> (Attempt, Proposal) {
        self.compare_disk(file);
        let copy = match how {
            How::Commit(reader) => self.facts.agents[reader].copies[file],
            How::Create | How::Append => None,
            _ => self.facts.agents[agent].copies[file],
        };
        let (shape, merge) = match how {
            How::Merge { .. } => (Shape::Edits, true),
            How::Append => (Shape::Additive, false),
            _ => (Shape::Whole, false),
        };
        let basis = copy.map_or(Basis::None, |copy| Basis::View(copy.view));
        (
            Attempt { agent, file, how, copy },
            Proposal { key: self.key(file).clone(), basis, shape, merge, overwrite: false },
        )
    }

    fn decide(&mut self, agent: usize, file: usize, how: How) -> (Attempt, Result<(), Denial>) {
        let (attempt, proposal) = self.attempt(agent, file, how);
        let answer = self.protocol.admit(&proposal).and_then(|admission| {
            let clashes = admission != Admission::Direct && how == How::Merge { clashes: true };
            self.protocol.judge(&proposal, Findings { clashes, ..Findings::default() })
        });
        self.audit(attempt, answer.is_ok());
        (attempt, answer)
    }

    fn audit(&mut self, Attempt { agent, file, how, copy }: Attempt, admitted: bool) {
        let disk = self.facts.disk[file];
        let loses_nothing = match (how, copy) {
            (How::Append | How::Merge { clashes: false }, _) => true,
            (How::Merge { clashes: true }, Some(copy)) => copy.text == disk,
            (_, Some(copy)) => copy.text == disk && copy.view.shown == Shown::Whole,
            (_, None) => disk == Text::Absent,
        };
        let fenced = copy.map_or(self.facts.must_reread(agent, file), |copy| copy.fenced);
        let held = self.facts.is_kept_out(agent, file);
        if admitted {
            self.demand(SingleWriter, !held);
            self.demand(NoLostUpdate, loses_nothing);
            self.demand(NoStaleApply, !fenced);
            let has_moved_on = |copy: FileCopy| {
                copy.view.version != self.protocol.state.artifact(self.key(file)).version
            };
            self.witness(
                NoNeedlessRefusal,
                copy.is_some_and(|copy| copy.view.generation.0 > 0 || has_moved_on(copy)),
            );
        } else {
            // Whoever presents another's view is also held to its own fences.
            let borrowed = matches!(how, How::Commit(reader) if reader != agent);
            self.demand(NoNeedlessRefusal, held || fenced || !loses_nothing || borrowed);
            self.witness(SingleWriter, held);
            self.witness(NoLostUpdate, !loses_nothing);
            self.witness(NoStaleApply, fenced && loses_nothing && !held);
        }
    }

    fn land(&mut self, Attempt { agent, file, how, copy }: Attempt) {
        let (before, until) = (self.facts.disk[file], self.term_end());
        let text = if how == How::Delete { Text::Absent } else { before.changed() };
        self.witness(MonotonicVersion, before == Text::Absent && text != before);
        self.facts.disk[file] = text;
        self.protocol.record(self.key(file), text.content(), Action::Commit, None);
        self.facts.agents[agent].accept(file, until);
        if how != How::Append {
            self.read(agent, file, copy.map_or(Shown::Whole, |copy| copy.view.shown));
        }
    }

    pub fn write(&mut self, agent: usize, file: usize, how: How) -> &'static str {
        let (attempt, mut answer) = self.decide(agent, file, how);
        if how == How::Depending && answer.is_ok() {
            answer = self.depend(agent, 1 - file);
        }
        if answer.is_ok() && self.model.versions_left(&self.protocol.state, &self.facts) > 0 {
            self.land(attempt);
        }
        verdict(&answer)
    }

    fn depend(&mut self, agent: usize, file: usize) -> Result<(), Denial> {
        self.compare_disk(file);
        let Some(copy) = self.facts.agents[agent].copies[file] else { return Ok(()) };
        let answer = self.protocol.depend(self.key(file), &copy.view);
        let current = copy.text == self.facts.disk[file];
        self.demand(NoWriteSkew, answer.is_err() || current);
        self.demand(NoStaleApply, answer.is_err() || !copy.fenced);
        self.demand(NoNeedlessRefusal, answer.is_ok() || !current || copy.fenced);
        self.witness(NoWriteSkew, !current);
        answer
    }

    pub fn publish(&mut self, agent: usize) -> &'static str {
        let mut attempts = Vec::new();
        let answer = (0..FILES).try_for_each(|file| {
            let (attempt, answer) = self.decide(agent, file, How::Commit(agent));
            attempts.push(attempt);
            answer
        });
        if answer.is_ok() && self.model.versions_left(&self.protocol.state, &self.facts) > 1 {
            attempts.into_iter().for_each(|attempt| self.land(attempt));
        }
        verdict(&answer)
    }

    pub fn gate(&mut self, agent: usize, file: usize) -> &'static str {
        self.compare_disk(file);
        let Some(copy) = self.facts.agents[agent].copies[file] else { return "" };
        let answer = self.protocol.gate(self.key(file), &Basis::View(copy.view));
        let sound = copy.text == self.facts.disk[file]
            && !copy.fenced
            && !self.facts.is_kept_out(agent, file);
        self.demand(NoStaleAdmit, answer.is_err() || sound);
        self.demand(NoNeedlessRefusal, answer.is_ok() || !sound);
        self.witness(NoStaleAdmit, answer.is_err());
        verdict(&answer)
    }

    pub fn pre_hook(&mut self, agent: usize, file: usize) -> &'static str {
        let (attempt, _) = self.attempt(agent, file, How::Commit(agent));
        let answer = self.protocol.judge_tool(self.key(file), &self.evidence(attempt));
        self.audit(attempt, answer.is_ok());
        let Ok(pass) = answer else { return verdict(&answer) };
        let judged = Judged { file, base: self.facts.disk[file], pass };
        if self.model.has(Feature::SlowHooks) {
            self.facts.agents[agent].judged = Some(judged);
            return "the verdict is that it may";
        }
        self.open(agent, judged)
    }

    /// For a rewrite beside other agents. The `tools` models vary the evidence.
    fn evidence(&self, Attempt { file, copy, .. }: Attempt) -> Evidence {
        let (view, now) =
            (copy.map(|it| it.view), self.protocol.state.artifact(self.key(file)).version);
        let missed = view.is_none_or(|view| view.version < now).then_some(Stake {
            party: Party::PeerAtWork,
            awareness: Awareness::Unseen,
            effect: Effect::Unknown,
            is_committed: false,
            is_formatting: false,
            is_spelled: false,
            is_uncertain: false,
        });
        Evidence {
            act: Act::Rewrite,
            view,
            stakes: missed.into_iter().collect(),
            changes_nothing: false,
            is_rebuildable: false,
            is_saved: true,
            is_own_output: false,
            is_alone: false,
            is_consented: false,
            is_old_draft: false,
            merges: false,
        }
    }

    pub fn open_judged(&mut self, agent: usize) -> &'static str {
        let Some(judged) = self.facts.agents[agent].judged.take() else { return "" };
        self.compare_disk(judged.file);
        self.open(agent, judged)
    }

    fn open(&mut self, agent: usize, Judged { file, base, pass }: Judged) -> &'static str {
        let leaves = Some(base.changed().content().short_hash());
        let answer =
            self.protocol.open_write(self.key(file), (pass, leaves), CALL_ID, Span::hours(1));
        let (held, moved) = (self.facts.is_kept_out(agent, file), base != self.facts.disk[file]);
        self.demand(SingleWriter, answer.is_err() || !held);
        self.demand(NoLostUpdate, answer.is_err() || !moved);
        self.demand(NoNeedlessRefusal, answer.is_ok() || held || moved);
        if answer.is_ok() {
            let lease_until = Some(self.facts.tick + 1);
            self.facts.agents[agent].tool = Some(Tool { file, base, lease_until, wrote: None });
        }
        verdict(&answer)
    }

    /// The host asks nobody, however long ago its hook ran.
    pub fn host_writes(&mut self, agent: usize) {
        let Some(tool) = &mut self.facts.agents[agent].tool else { return };
        let (found, text) = (self.facts.disk[tool.file], tool.base.changed());
        let recorded =
            self.protocol.state.artifact(&self.model.keys[tool.file]).content == found.content();
        tool.wrote = Some(recorded && found != tool.base && found != text);
        self.facts.disk[tool.file] = text;
    }

    pub fn post_hook(&mut self, agent: usize) -> &'static str {
        let Some(tool) = self.facts.agents[agent].tool.take() else { return "" };
        let key = self.key(tool.file);
        let overtaken = self
            .protocol
            .close_write(key, CALL_ID, (self.facts.disk[tool.file].content(), Action::Commit))
            .is_some();
        let until = self.term_end();
        self.facts.agents[agent].accept(tool.file, until);
        self.demand(NoLostUpdate, overtaken || tool.wrote != Some(true));
        self.witness(NoZombieRevoke, self.facts.another_holds(agent, tool.file));
        if overtaken {
            "it may have buried a version, which is merged back"
        } else {
            "nothing is noticed"
        }
    }
}

//! Each hook as calls to the protocol, in the engine's order.

use protocol::Version;
use protocol::{Act, Action, Agent, Attribution, Awareness, Denial, Doubt, Effect, Fate, Ground};
use protocol::{Keeping, Knowledge, Means, Pass, Remedy, SaveEvidence, Shown, Span, ToolCallId};

use super::history::{Change, Record};
use super::moves::{Manner, Tool};
use super::text::Text;
use super::{File, OpenCall, Step};
use crate::Invariant;

const CALL_ID: ToolCallId = ToolCallId(1);

impl Step<'_> {
    pub fn begin_hook(&mut self, agent: usize) {
        self.protocol.caller = self.model.caller(agent);
        self.look();
    }

    /// Records what the disk holds. A call that is still running gets its credit when it ends.
    pub fn look(&mut self) {
        let (key, text) = (&self.model.key, self.facts.disk);
        let true_writers = std::mem::take(&mut self.facts.truth.writers);
        if text == self.facts.history.last().text {
            return;
        }
        self.protocol.compare_disk(key, text.content());
        let writer = &self.protocol.state.artifact(key).author;
        let author = self.model.agents.iter().position(|agent| agent == writer);
        let (file, version) = (self.facts.file, self.facts.history.newest() + 1);
        let is_committed = version == 1 && matches!(file, File::Tracked | File::Large);
        let is_in_git = is_committed && file == File::Tracked;
        self.facts.history.push(Record {
            text,
            is_saved: is_in_git || text == Text::ABSENT || self.is_kept(false),
            is_committed,
            suspects: self.facts.calls.map(|it| it.map(|open| open.call.tool.names_file())),
            true_writers,
            true_authors: text.0.map(|line| self.facts.truth.work(line.words).author),
            ..Record::default()
        });
        if let Some((agent, Some(open))) = author.map(|agent| (agent, self.facts.calls[agent])) {
            self.credit_as_announced(agent, open, version);
        }
        self.check_secrets();
    }

    fn is_kept(&self, is_consented: bool) -> bool {
        let file = self.facts.file;
        let (may_be_secret, is_within_limits) = (file.is_ignored(), file != File::Large);
        let evidence = SaveEvidence { may_be_secret, is_within_limits, is_consented };
        self.protocol.keeping(evidence) == Keeping::Content
    }

    /// The newest version has been shown, or supplied.
    pub fn note_read(&mut self, agent: usize, shown: Shown) {
        let view = self.protocol.read(&self.model.key, shown);
        self.facts.knowledge[agent] = Knowledge { last: Some(view), had_whole: None };
        if shown == Shown::Whole {
            self.facts.first_known[agent].get_or_insert(view.version);
        }
    }

    pub fn pre_hook(&mut self, agent: usize, mut open: OpenCall) -> &'static str {
        self.begin_hook(agent);
        let (tool, facts) = (open.call.tool, &self.facts);
        let is_foreseen = tool.act().is_some() && tool != Tool::Generate;
        open.leaves = open.output(facts.disk, facts.git).filter(|_| is_foreseen);
        open.base = facts.history.newest();
        let pass = match tool.act() {
            None => None,
            Some(act) if open.call.manner == Manner::InDoubt => {
                let replaces_unsaved = act != Act::Edit && !facts.history.last().is_saved;
                let destroys = act.destroys() || replaces_unsaved;
                if self.protocol.denies_in(Doubt {
                    destroys,
                    is_consented: false,
                    fails_closed: false,
                }) {
                    return "denied";
                }
                self.check_admitted(agent, open, false);
                None
            }
            Some(act) => match self.judge(agent, open, act) {
                Ok(pass) => Some(pass),
                Err(outcome) => return outcome,
            },
        };
        if self.facts.writes < self.model.bounds.writes {
            self.admit(agent, open, pass);
        }
        "it goes through"
    }

    fn judge(&mut self, agent: usize, open: OpenCall, act: Act) -> Result<Pass, &'static str> {
        let answer = self.protocol.judge_tool(&self.model.key, &self.evidence(agent, open, act));
        match &answer {
            Ok(pass) => self.check_admitted(agent, open, pass.ground() == Ground::Merged),
            Err(_) => self.check_denied(agent, open),
        }
        answer.map_err(|denial| {
            let has_diff = !matches!(denial, Denial::Leased(..) | Denial::Fenced(_));
            if !has_diff || !self.facts.history.is_saved() || !self.protocol.denial_is_a_read(act) {
                return "denied";
            }
            self.note_read(agent, Shown::Whole);
            // An agent that is set on removing the file takes no notice of what it holds.
            if !open.call.tool.destroys() {
                self.take_in(agent, Shown::Whole);
            }
            "denied, with what it had missed"
        })
    }

    fn admit(&mut self, agent: usize, open: OpenCall, pass: Option<Pass>) {
        if let Some(pass) = pass.filter(|pass| pass.ground() != Ground::NoChange) {
            let leaves = open.leaves.map(|text| text.content().short_hash());
            if self
                .protocol
                .open_write(&self.model.key, (pass, leaves), CALL_ID, Span::hours(1))
                .is_err()
            {
                return;
            }
        }
        if open.call.manner == Manner::Consented {
            self.facts.truth.has_consent = true;
            self.facts.history[open.base].is_saved |= self.is_kept(true);
            self.check_secrets();
        }
        self.facts.writes += 1;
        self.facts.calls[agent] = Some(open);
    }

    pub fn post_hook(&mut self, agent: usize) -> &'static str {
        self.begin_hook(agent);
        let Some(open) = self.facts.calls[agent].take() else { return "" };
        self.protocol.close_write(
            &self.model.key,
            CALL_ID,
            (self.facts.disk.content(), Action::Commit),
        );
        let (mut outcome, mut supplied) = ("", None);
        for version in open.base + 1..=self.facts.history.newest() {
            if self.credit(agent, open, version) {
                outcome = self.mend(agent, open, version).unwrap_or(outcome);
                supplied = supplied.or(self.facts.history[version].is_supplied.then_some(version));
            }
        }
        self.tell_news(agent);
        match (open.call.tool, supplied) {
            (Tool::Edit, _) => self.mention(agent),
            (Tool::Rewrite | Tool::Resend, Some(version)) => self.note_supplied(agent, version),
            // Its text is no version, yet it will write from that again: any change may be missing.
            (Tool::Rewrite, None) if self.facts.knowledge[agent].whole().is_none() => {
                self.note_supplied(agent, 0);
            }
            _ => {}
        }
        outcome
    }

    fn credit_as_announced(&mut self, agent: usize, open: OpenCall, version: usize) {
        let record = &mut self.facts.history[version];
        (record.author, record.is_uncertain) = (Some(agent), false);
        record.is_supplied = open.call.tool.supplies_text() || open.call.tool == Tool::Delete;
        record.is_spelled = open.call.tool == Tool::Sed;
        record.is_committed = open.call.tool == Tool::Discard;
        self.check_credit(version);
    }

    /// Whether the call gets the credit for a version that turned up while it ran.
    fn credit(&mut self, agent: usize, open: OpenCall, version: usize) -> bool {
        let record = self.facts.history[version];
        if record.is_put_back || (record.author.is_some() && !record.is_uncertain) {
            return record.author == Some(agent) && !record.is_put_back;
        }
        if open.leaves == Some(record.text) {
            self.credit_as_announced(agent, open, version);
        } else {
            let suspicion = self.suspicion(agent, open, version);
            let record = &mut self.facts.history[version];
            record.is_uncertain = match self.protocol.attribute(suspicion) {
                Attribution::Rival => return false,
                attribution => attribution == Attribution::Uncertain,
            };
            (record.author, record.is_spelled) = (Some(agent), suspicion.spells_change);
            self.check_credit(version);
        }
        self.protocol.take_credit(&self.model.key, Version(version as u64));
        true
    }

    /// Carries out the remedy for each change that `version` dropped.
    fn mend(&mut self, agent: usize, open: OpenCall, version: usize) -> Option<&'static str> {
        let history = &self.facts.history;
        let (before, after) = (history[version - 1], history[version]);
        let is_work = before.is_saved && self.facts.file != File::Built;
        let dropped = history.dropped(version - 1, after.text).filter(|_| is_work);
        let (mut merged, mut outcome) = (self.facts.disk, None);
        for change in dropped.collect::<Vec<_>>() {
            let (burial, slot) = (self.burial(agent, open, version, change), change.slot);
            let remedy = self.protocol.remedy(&burial);
            let is_untouched = self.facts.disk.words(slot) == after.text.words(slot);
            let merges = burial.stake.effect == Effect::Reverts && is_untouched;
            let fate = if remedy == Remedy::PutBack && merges {
                merged = merged.with(slot, before.text.0[slot]);
                Fate::MergedBack
            } else {
                Fate::Kept
            };
            if self.tell(agent, change, (remedy, fate)) {
                self.check_notice(agent, [change.origin, version], fate);
                outcome = Some("there is a notice");
            }
        }
        if merged == self.facts.disk {
            return outcome;
        }
        self.protocol.put_back(&self.model.key, Version(version as u64 - 1), merged.content());
        self.protocol.finish(&self.model.key);
        let record =
            Record { text: merged, is_saved: true, is_put_back: true, ..Record::default() };
        self.facts.history.push(record);
        self.facts.truth.restore(agent, self.facts.disk, merged);
        self.facts.disk = merged;
        self.witness(Invariant::BuriedLineReturns, true);
        Some("a change is put back")
    }

    /// Whether anyone was told. Notices are delivered at once: in the notices they only add states.
    fn tell(&mut self, agent: usize, change: Change, verdict: (Remedy, Fate)) -> bool {
        let (record, agents) = (self.facts.history[change.origin], &self.model.agents);
        let author = self.presumed_author(change.origin, agent);
        let author = author.map_or(Agent::OUTSIDE, |author| agents[author].clone());
        let buried = (Version(change.origin as u64), &author);
        self.protocol.tell_of_burial(&self.model.key, buried, verdict, Means::default());
        let mail = std::mem::take(&mut self.protocol.state.notices);
        for to in (0..2).filter(|to| mail.keys().any(|(id, _)| *id == agents[*to].id())) {
            if !change.is_layout {
                self.facts.truth.tell(record.text.words(change.slot), to, to == agent);
            }
        }
        !mail.is_empty()
    }

    fn note_supplied(&mut self, agent: usize, version: usize) {
        let mark = self.facts.history[version].text.content().short_hash();
        let view = self.protocol.view_of(Version(version as u64), mark, Shown::Whole);
        self.facts.knowledge[agent] = Knowledge { last: Some(view), had_whole: None };
        self.facts.first_known[agent].get_or_insert(view.version);
    }

    /// This comes before the agent's view moves on, or what its text agrees with would go untold.
    pub fn tell_news(&mut self, agent: usize) {
        self.check_news(agent);
        for version in self.news(agent) {
            let (before, after) = (self.facts.history[version - 1], self.facts.history[version]);
            for (_, words) in before.text.beyond(after.text) {
                self.facts.truth.tell(words, agent, false);
            }
        }
    }

    /// After an edit, the agent is shown what others did that it had not seen.
    fn mention(&mut self, agent: usize) {
        let (history, Some(whole)) = (&self.facts.history, self.facts.knowledge[agent].whole())
        else {
            return;
        };
        let awareness = |version| self.stake_in_version(agent, version).awareness;
        let mut versions = whole.0 as usize + 1..=history.newest();
        if versions.all(|version| awareness(version) == Awareness::Known) {
            return self.note_read(agent, Shown::Whole);
        }
        if !history.is_saved() {
            return;
        }
        // Uncertain credit can still pass to a rival, and would then count as shown.
        let uncertain =
            (whole.0 as usize + 1..=history.newest()).filter(|it| history[*it].is_uncertain);
        for version in uncertain.chain(self.news(agent)).collect::<Vec<_>>() {
            let (before, after) = (self.facts.history[version - 1], self.facts.history[version]);
            for (_, words) in after.text.beyond(before.text) {
                self.facts.truth.work_mut(words).is_seen[agent] = true;
            }
        }
        let last = Some(self.protocol.read(&self.model.key, Shown::Whole));
        self.facts.knowledge[agent] = Knowledge { last, had_whole: Some(whole) };
    }

    /// The versions that are worth a word to an agent that has read or written the file.
    pub fn news(&self, agent: usize) -> Vec<usize> {
        let (history, last) = (&self.facts.history, self.facts.knowledge[agent].last);
        let written = (1..=history.newest()).find(|it| history[*it].author == Some(agent));
        let start = last.map(|view| view.version.0 as usize).or(written);
        let versions = start.unwrap_or(history.newest()) + 1..=history.newest();
        let is_news =
            |it: &usize| self.protocol.is_news(self.stake_in_version(agent, *it).awareness);
        versions.filter(is_news).collect()
    }
}

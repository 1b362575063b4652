//! What the engine puts before the protocol, from the history and the text of a call alone.

use protocol::{Act, Awareness, Burial, Effect, Evidence, Party, Stake, Suspicion, Version};

use super::history::Change;
use super::moves::{Manner, Tool};
use super::text::Text;
use super::{File, OpenCall, Step};

impl OpenCall {
    /// Whether its text has the line at `slot` of `before`, and that of `after`.
    fn spells(self, slot: usize, before: Text, after: Text) -> (bool, bool) {
        let is_aim = self.call.aim == Some(slot) && self.call.tool != Tool::Script;
        let quotes = is_aim && self.call.tool.act() == Some(Act::Edit);
        (
            quotes && before.words(slot) == self.source.words(slot),
            is_aim && after.words(slot) == self.line.words,
        )
    }
}

impl Step<'_> {
    /// A change that nobody has the credit for yet may be that of a peer's call that still runs.
    pub fn presumed_author(&self, version: usize, caller: usize) -> Option<usize> {
        let (record, peer) = (self.facts.history[version], 1 - caller);
        let is_running = self.facts.calls[peer].is_some_and(|open| open.base < version);
        record.author.or(is_running.then_some(peer))
    }

    /// The stake in a whole version, with no regard to lines.
    pub fn stake_in_version(&self, agent: usize, version: usize) -> Stake {
        let history = &self.facts.history;
        let held = history.dropped(version, history[version - 1].text);
        let restored = held.filter(|_| history[version].is_put_back);
        let stakes = restored.map(|change| self.stake_since(agent, change.origin, version));
        let least_known = stakes.max_by_key(|stake| stake.awareness as u8);
        least_known.unwrap_or_else(|| self.stake_since(agent, version, version))
    }

    fn stake_since(&self, agent: usize, origin: usize, since: usize) -> Stake {
        let (facts, since) = (&self.facts, Version(since as u64));
        let record = facts.history[origin];
        let party = match self.presumed_author(origin, agent) {
            Some(author) if author == agent => Party::Caller,
            Some(author) if facts.is_at_work[author] => Party::PeerAtWork,
            Some(_) | None => Party::Other,
        };
        let is_news = facts.first_known[agent].is_some_and(|first| first < since);
        let knowledge = facts.knowledge[agent];
        Stake {
            party,
            awareness: self.protocol.awareness(
                knowledge,
                (since, party),
                record.is_supplied,
                is_news,
            ),
            effect: Effect::Unknown,
            is_committed: record.is_committed,
            is_formatting: false,
            is_spelled: record.is_spelled,
            is_uncertain: record.is_uncertain,
        }
    }

    fn stake(&self, agent: usize, change: Change, text: Option<Text>) -> Stake {
        let (history, Change { slot, origin, since, .. }) = (&self.facts.history, change);
        let (record, stake) = (history[origin], self.stake_since(agent, origin, since));
        let (line, in_git) = (record.text.0[slot], self.facts.git.0[slot]);
        let is_in_git = if change.is_layout { line == in_git } else { line.words == in_git.words };
        let is_credited = record.author.is_some() && !record.is_supplied;
        Stake {
            effect: text.map_or(Effect::Unknown, |text| history.effect(change, text)),
            is_committed: stake.is_committed || (is_in_git && (line.exists() || origin == 1)),
            is_formatting: change.is_layout && is_credited,
            ..stake
        }
    }

    fn stakes(&self, agent: usize, open: OpenCall, act: Act) -> Vec<Stake> {
        let (facts, history) = (&self.facts, &self.facts.history);
        let (newest, whole) = (history.newest(), facts.knowledge[agent].whole());
        let versions = (1..=newest).map(|version| self.stake_in_version(agent, version));
        let is_unseen = |stake: &Stake| stake.awareness == Awareness::Unseen;
        let is_recent = |stake: &Stake| stake.awareness != Awareness::Known;
        let stakes = |against: Text, text: Option<Text>| {
            history.dropped(newest, against).map(move |change| self.stake(agent, change, text))
        };
        match (act, open.leaves) {
            (Act::Edit, _) if !history.is_saved() => Vec::new(),
            _ if !history.is_saved() => versions.collect(),
            (Act::Edit, _) => {
                let text = facts.disk.with(open.call.aim.unwrap_or(0), open.line);
                let seen = facts.knowledge[agent].last.map_or(0, |view| view.version.0 as usize);
                let missed = history.dropped(newest, text).filter(|change| change.since > seen);
                missed.map(|it| self.stake(agent, it, Some(text))).filter(is_unseen).collect()
            }
            (Act::Rewrite | Act::Replace, Some(text)) if whole.is_some() => {
                stakes(text, Some(text)).filter(is_recent).collect()
            }
            _ => {
                let unseen =
                    versions.filter(is_unseen).map(|it| Stake { is_committed: true, ..it });
                let uncommitted = stakes(facts.git, None);
                uncommitted.map(|it| Stake { is_committed: false, ..it }).chain(unseen).collect()
            }
        }
    }

    pub fn evidence(&self, agent: usize, open: OpenCall, act: Act) -> Evidence {
        let (facts, stakes) = (&self.facts, self.stakes(agent, open, act));
        let reverts = |stake: &Stake| stake.effect == Effect::Reverts;
        let is_others = |it: &&Stake| matches!(it.awareness, Awareness::Read | Awareness::Unseen);
        Evidence {
            act,
            view: facts.knowledge[agent].last,
            changes_nothing: open.leaves == Some(facts.disk),
            is_rebuildable: facts.file == File::Built,
            is_saved: facts.history.last().is_saved,
            is_own_output: self.is_made_by(agent, facts.history.newest()),
            is_alone: !facts.is_at_work[1 - agent],
            is_consented: open.call.manner == Manner::Consented,
            is_old_draft: stakes.iter().filter(is_others).any(reverts),
            merges: stakes.iter().filter(|stake| self.protocol.must_keep(stake)).all(reverts),
            stakes,
        }
    }

    /// Whether `agent` made the file, and all that it has held up to `version`.
    fn is_made_by(&self, agent: usize, version: usize) -> bool {
        self.facts.history.since_creation(version).all(|it| it.author == Some(agent))
    }

    /// Whether `change` is a program's output in a file that `agent` alone has made.
    fn is_generated(&self, agent: usize, version: usize, change: Change, stake: Stake) -> bool {
        let (history, record) = (&self.facts.history, self.facts.history[change.origin]);
        let is_partly_supplied = history.since_creation(version).any(|it| it.is_supplied);
        stake.party == Party::Caller
            && !record.is_supplied
            && !record.is_spelled
            && self.is_made_by(agent, version)
            && (stake.awareness == Awareness::Credited || !is_partly_supplied)
    }

    pub fn suspicion(&self, agent: usize, open: OpenCall, version: usize) -> Suspicion {
        let (before, record) = (self.facts.history[version - 1].text, self.facts.history[version]);
        let mut slots = before.reworded(record.text).peekable();
        let is_spelled = |slot| open.spells(slot, before, record.text) == (true, true);
        Suspicion {
            names_file: open.call.tool.names_file(),
            spells_change: slots.peek().is_some() && slots.all(is_spelled),
            has_rival: record.suspects[1 - agent].is_some(),
            rival_names_file: record.suspects[1 - agent] == Some(true),
            is_taken: record.author.is_some(),
        }
    }

    pub fn burial(&self, agent: usize, open: OpenCall, version: usize, change: Change) -> Burial {
        let (history, tool) = (&self.facts.history, open.call.tool);
        let (before, record) = (history[version - 1].text, history[version]);
        let mut added = record.text.beyond(before).peekable();
        let mut stake = self.stake(agent, change, Some(record.text));
        let is_own_output = self.is_generated(agent, version - 1, change, stake);
        let is_named = history[change.origin].suspects[agent] == Some(true);
        stake.is_spelled |= is_own_output && is_named && !stake.is_uncertain;
        Burial {
            stake,
            act: tool.act(),
            is_supplied: record.is_supplied,
            is_checkout: tool == Tool::Discard,
            had_old_copy: self.facts.knowledge[agent].last.is_some() || change.since > open.base,
            names_file: tool.names_file(),
            spells_dropped: open.spells(change.slot, before, record.text).0,
            adds_lines: added.peek().is_some(),
            spells_added: added.all(|(slot, _)| open.spells(slot, before, record.text).1),
            is_reworded: before.words(change.slot) == record.text.words(change.slot),
            is_uncertain: record.is_uncertain,
            is_own_output,
            was_put_back: change.since > change.origin,
        }
    }
}

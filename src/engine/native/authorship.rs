//! Telling the agent's own changes from other people's, where no hook saw them made.

use super::activity::{FILE_CLOCK_LAG, Stage};
use super::glance::Glance;
use crate::api::Result;
use crate::content;
use crate::engine::{revisions::slice, seen::Step, txn::Txn};
use crate::protocol::{Agent, Key, Time, Unread, Version};

impl Txn<'_> {
    /// Brings the agent's view up to date if the file has only changed at its own hand: by its
    /// formatter just after its write, or by its commands before the file was watched.
    pub(super) fn absorb_own_changes(&mut self, key: &Key, file: &Glance) -> Result<()> {
        let Some(view) = self.stale_view(key) else { return Ok(()) };
        if self.authors(key, view.version, self.version(key))? != [Agent::OUTSIDE] {
            return Ok(());
        }
        let wrote_it =
            self.revision(key, view.version)?.is_some_and(|it| it.author == self.turn.caller.agent);
        let base = self.bytes_marked(key, view.version, view.mark)?.flatten();
        let is_formatted = wrote_it
            && slice(&base)
                .zip(slice(&file.bytes))
                .is_some_and(|(old, new)| content::differs_only_in_layout(old, new));
        let is_watched = self.activity().watched.iter().any(|it| it.path == key.path);
        if is_formatted
            || (!is_watched && self.is_output_of_own_command(key))
            || self.is_output_of_own_background(key)
        {
            self.show_own(key, view.shown);
        }
        Ok(())
    }

    fn written(&self, key: &Key) -> Option<Time> {
        self.stamp(key).map(|stamp| stamp.written)
    }

    /// The other agents at work that were running a command when the file was last written.
    pub(super) fn suspects(&self, key: &Key) -> Vec<Agent> {
        let Some(written) = self.written(key) else { return Vec::new() };
        let running = self.others_at_work().filter(|(_, it)| it.may_have_run_at(written));
        running.map(|(agent, _)| agent).collect()
    }

    /// Builds overlap all day, so for what git ignores a peer's command casts no doubt.
    fn is_output_of_own_command(&mut self, key: &Key) -> bool {
        self.written(key).is_some_and(|written| self.activity().was_running_at(written))
            && (self.suspects(key).is_empty() || self.disk().is_ignored_by_git(&key.path))
    }

    fn is_output_of_own_background(&mut self, key: &Key) -> bool {
        self.written(key).is_some_and(|written| self.activity().had_just_detached_at(written))
            && self.suspects(key).is_empty()
    }

    fn is_older_than_session(&mut self, key: &Key) -> bool {
        let times = self.written(key).zip(self.activity().began);
        times.is_some_and(|(written, began)| written + FILE_CLOCK_LAG < began)
    }

    /// Whether a file that the store does not know may be someone else's fresh work.
    pub(super) fn is_unaccounted_for(&mut self, key: &Key) -> bool {
        !(self.is_older_than_session(key)
            || self.is_output_of_own_command(key)
            || self.is_output_of_own_background(key))
    }

    /// A subagent's work is its parent's once it has ended.
    pub(super) fn is_own_or_inherited(&self, author: &Agent) -> bool {
        let me = &self.turn.caller.agent;
        author == me
            || (author.0.strip_prefix(me.0.as_str()).is_some_and(|rest| rest.starts_with('/'))
                && !self.agents_at_work().contains(author))
    }

    /// Whether a command of the agent that is still running writes the file, as a server its log.
    /// If the command does not name it, that is a guess, and good enough only to `remove` it.
    pub(super) fn is_fed_by_own_command(&mut self, key: &Key, remove: bool) -> Result<bool> {
        let since = self.seen(key).last.map_or(Version(0), |view| view.version);
        let shells = self.activity().calls.iter().filter(|call| call.stage != Stage::Announced);
        let (mut named, mut unnamed) = (false, false);
        for call in shells {
            named |= call.writes.iter().any(|write| write.key == *key);
            unnamed |= call.opaque && remove;
        }
        Ok((named
            || (unnamed
                && (self.disk().is_ignored_by_git(&key.path)
                    || self.is_output_of_own_background(key))))
            && self.peers(key, since)?.is_empty())
    }

    /// The other agents that have changed the file since `since`.
    pub(super) fn peers(&self, key: &Key, since: Version) -> Result<Vec<Agent>> {
        let mut authors = self.authors(key, since, self.version(key))?;
        authors.retain(|author| {
            ![&Agent::OUTSIDE, &self.turn.caller.agent].contains(&author)
                && self.notebook.as_ref() != Some(author)
        });
        Ok(authors)
    }

    /// Whoever else made the versions of this step, outside writers too.
    pub(super) fn names_of_others(&self, key: &Key, (from, to): Step) -> Result<Vec<String>> {
        let authors = self.authors(key, from, to)?;
        Ok(authors
            .iter()
            .filter(|it| **it != self.turn.caller.agent)
            .map(Agent::to_string)
            .collect())
    }

    pub(super) fn unread(&mut self, key: &Key, file: &Glance) -> Result<Unread> {
        let (peers, mut others) = (self.peers(key, Version(0))?, self.agents_at_work());
        others.remove(&self.turn.caller.agent);
        // After an append to someone's file, the last writer is the agent, but the text is not its.
        let author = self.turn.state.artifact(key).author.clone();
        let is_unattributed = author == Agent::OUTSIDE;
        let is_inherited = author != self.turn.caller.agent && self.is_own_or_inherited(&author);
        Ok(Unread {
            is_empty: file.text().is_some_and(<[u8]>::is_empty),
            is_old: self.is_older_than_session(key),
            is_own_output: is_inherited
                || ((is_unattributed || self.seen(key).last.is_some())
                    && self.is_output_of_own_command(key)),
            has_peers_work: !peers.is_empty(),
            has_work_of_peer_at_work: peers.iter().any(|peer| others.contains(peer)),
            is_alone: others.is_empty(),
        })
    }
}

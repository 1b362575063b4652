//! Looking at a file for a hook, and telling the agent's own changes from other people's.

use super::Report;
use super::activity::{FILE_CLOCK_LAG, Stage};
use crate::api::{Reason, Result};
use crate::content;
use crate::engine::revisions::{Bytes, slice};
use crate::engine::{Attempt, Stop, look, seen::Step, txn::Txn};
use crate::protocol::{Agent, Content, Key, Shown, Sight, Unread, Version, View};
use crate::seams::Place;

/// What a path holds. A file past the size limit has a hash but no bytes.
#[derive(Clone)]
pub struct Glance {
    pub content: Content,
    pub bytes: Bytes,
    pub mode: Option<u32>,
}

impl Glance {
    /// Absence counts as empty.
    pub fn text(&self) -> Option<&[u8]> {
        if self.content.exists() { slice(&self.bytes) } else { Some(&[]) }
    }
}

impl Txn<'_> {
    /// Without recording it. `None` if it is no regular file.
    pub(super) fn fetch(&self, key: &Key) -> Result<Option<Glance>> {
        match self.disk().read(Place::File(&key.path)) {
            Ok(found) => {
                let (bytes, mode) = (look::bytes(&found), found.map(|found| found.mode));
                Ok(Some(Glance { content: Content::of(slice(&bytes)), bytes, mode }))
            }
            Err(refusal) if refusal.reason == Reason::TooLarge => Ok(Some(Glance {
                content: self.disk().digest(&key.path)?,
                bytes: None,
                mode: None,
            })),
            // The tool will fail by itself, and say why.
            Err(_) => Ok(None),
        }
    }

    /// The file as it is, which is then also the recorded version.
    pub(super) fn glance(&mut self, key: &Key) -> Attempt<Option<Glance>> {
        // Hooks hold one file at a time.
        self.bytes_read = 0;
        match self.look(key) {
            Ok(found) => {
                let (bytes, mode) = (look::bytes(&found), found.map(|found| found.mode));
                self.check_undone(key, &bytes)?;
                Ok(Some(Glance { content: self.turn.state.artifact(key).content, bytes, mode }))
            }
            Err(Stop::Refused(refusal)) if refusal.facts.path.is_some() => {
                let Some(file) = self.fetch(key)? else { return Ok(None) };
                if file.bytes.is_some() {
                    return Err(refusal.into());
                }
                if self.turn.look(key, file.content) == Sight::Adopted {
                    self.keep_current(key, None, None)?;
                }
                Ok(Some(file))
            }
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn version(&self, key: &Key) -> Version {
        self.turn.state.artifact(key).version
    }

    /// The agent's last view, if it is not current.
    pub(super) fn stale_view(&mut self, key: &Key) -> Option<View> {
        self.seen(key).last.filter(|view| !self.turn.is_current(key, view))
    }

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
        if is_formatted || (!is_watched && self.is_output_of_own_command(key)) {
            self.show_own(key, view.shown);
        }
        Ok(())
    }

    fn is_output_of_own_command(&mut self, key: &Key) -> bool {
        let stamp = self.disk().stamp(&key.path);
        stamp.is_some_and(|stamp| self.activity().was_running_at(stamp.written))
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
        Ok((named || (unnamed && self.disk().is_ignored_by_git(&key.path)))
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
        let written = self.disk().stamp(&key.path).map(|stamp| stamp.written);
        let began = self.activity().began;
        let (peers, mut others) = (self.peers(key, Version(0))?, self.agents_at_work());
        others.remove(&self.turn.caller.agent);
        // After an append to someone's file, the last writer is the agent, but the text is not its.
        let is_unattributed = self.turn.state.artifact(key).author == Agent::OUTSIDE;
        Ok(Unread {
            is_empty: file.text().is_some_and(<[u8]>::is_empty),
            is_old: written.zip(began).is_some_and(|(at, began)| at + FILE_CLOCK_LAG < began),
            is_own_output: (is_unattributed || self.seen(key).last.is_some())
                && self.is_output_of_own_command(key),
            has_peers_work: !peers.is_empty(),
            has_work_of_peer_at_work: peers.iter().any(|peer| others.contains(peer)),
            is_alone: others.is_empty(),
        })
    }

    /// Shows the agent what others did between its `view` and the version `until`, and takes its
    /// copy to be current from then on.
    pub(super) fn catch_up_on(&mut self, key: &Key, view: View, until: Version) -> Result<Report> {
        let (old, new) =
            (self.bytes_marked(key, view.version, view.mark)?, self.bytes_of(key, until)?);
        let diff = old.zip(new).and_then(|(old, new)| self.diff(&old, &new, usize::MAX));
        let by = self.names_of_others(key, (view.version, until))?;
        self.seen(key).hears_of((view.version, until));
        self.show_own(
            key,
            if diff.is_some() { view.shown.and_changes(true) } else { Shown::SCRAPS },
        );
        Ok(Report::Changed { path: key.path.to_string(), by, diff })
    }
}

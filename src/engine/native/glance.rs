//! Looking at a file for a hook, and showing the agent what it has missed there.

use super::Report;
use crate::api::{Reason, Result};
use crate::engine::provenance::Provenance;
use crate::engine::revisions::{Bytes, slice};
use crate::engine::{Attempt, Stop, look, txn::Txn};
use crate::protocol::{Content, Key, Shown, Sight, Version, View};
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
                if !key.is_shared() && self.turn.look(key, file.content) == Sight::Adopted {
                    self.keep_current(key, None, None)?;
                }
                Ok(Some(file))
            }
            Err(stop) => Err(stop),
        }
    }

    /// What git has put in a shared file's place must not reach the other checkouts, and what is
    /// past the size limit cannot.
    pub(super) fn is_no_shared_work(
        &self,
        key: &Key,
        file: &Glance,
        may_be_git: bool,
    ) -> Attempt<bool> {
        Ok(key.is_shared()
            && (file.text().is_none()
                || (may_be_git
                    && self.provenance(key, Place::File(&key.path), slice(&file.bytes))?
                        != Provenance::Edit)))
    }

    pub(super) fn version(&self, key: &Key) -> Version {
        self.turn.state.artifact(key).version
    }

    /// The agent's last view, if it is not current.
    pub(super) fn stale_view(&mut self, key: &Key) -> Option<View> {
        self.seen(key).last.filter(|view| !self.turn.is_current(key, view))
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

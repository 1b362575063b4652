//! Whether git or a person changed a copy of a shared file, and what the person began with.

use std::collections::HashSet;

use super::revisions::{Bytes, slice};
use super::{Attempt, Stop, txn::Txn};
use crate::api::{Notice, Reason, Refusal};
use crate::protocol::{Content, Key, Time, Version};
use crate::seams::{GitFault, GitState, Origin, Place, Traces};

#[derive(PartialEq)]
pub enum Provenance {
    /// Of what the copy was last known to hold.
    Edit,
    /// Of this text, which git had put there unseen.
    EditOf(Vec<u8>),
    Git,
    Conflict,
    /// It may be git's, and git gave no answer, for this cause.
    Unknown(String),
}

impl Txn<'_> {
    /// It may stop the attempt, so that git can be asked. The next attempt has the answer.
    pub(super) fn provenance(
        &self,
        key: &Key,
        place: Place<'_>,
        held: Option<&[u8]>,
    ) -> Attempt<Provenance> {
        Ok(self.provenance_and_commit(key, place, held)?.0)
    }

    /// For a copy that is new here, also what the commit that is checked out has.
    pub(super) fn provenance_and_commit(
        &self,
        key: &Key,
        place: Place<'_>,
        held: Option<&[u8]>,
    ) -> Attempt<(Provenance, Bytes)> {
        let indexed = match self.disk().git_state() {
            GitState::NoRepository => return Ok((Provenance::Edit, None)),
            GitState::AtWork => return Err(Stop::Again),
            GitState::Idle(indexed) => indexed,
        };
        let answer = match self.ask_git(key, place, held)? {
            Ok(answer) => answer,
            Err(fault) => return Ok((self.without_git(key, place, held, indexed, fault)?, None)),
        };
        let provenance = match answer.origin.clone() {
            Origin::Edit => Provenance::Edit,
            Origin::Git => Provenance::Git,
            Origin::Conflict => Provenance::Conflict,
            Origin::Traced(traces) => self.trace(key, held.unwrap_or_default(), traces)?,
        };
        Ok((provenance, answer.committed.clone().map(Into::into)))
    }

    /// Only what cannot be git's work counts as an edit. `indexed` is when git last wrote its index.
    fn without_git(
        &self,
        key: &Key,
        place: Place<'_>,
        held: Option<&[u8]>,
        indexed: Option<Time>,
        GitFault { cause, is_passing }: GitFault,
    ) -> Attempt<Provenance> {
        // Nobody sees a displaced file, so nothing is gained by leaving it for a later call.
        if matches!(place, Place::Staged(_)) {
            return Ok(Provenance::Unknown(cause));
        }
        let since = self.copy_since(key)?;
        // `git clean` and `git restore --source` leave the index alone.
        if indexed.is_none_or(|at| at < since)
            && held.is_some()
            && self.last_version_with(key, Content::of(held))?.is_none()
        {
            return Ok(Provenance::Edit);
        }
        if is_passing {
            let detail = format!(
                "{} changed here, and only git can say whether that was an edit, but {cause}. \
                 The file is left as it is. Try again.",
                key.path
            );
            return Err(Refusal::new(Reason::Busy, detail).at(&key.path).into());
        }
        Ok(if held.is_some() { Provenance::Unknown(cause) } else { Provenance::Git })
    }

    /// Says why a text was `kept` aside, if that was for want of an answer.
    pub(super) fn tell_of_doubt(&mut self, key: &Key, provenance: &Provenance, kept: Version) {
        let Provenance::Unknown(cause) = provenance else { return };
        let (path, Version(kept)) = (key.path.to_string(), kept);
        let detail = format!(
            "{path} changed here, and only git can say whether that was an edit, but {cause}. So \
             the shared text stays. If version {kept} has an edit, make it again through writefence."
        );
        self.mail.push(Notice { kind: "git_failed".into(), path: Some(path), detail });
    }

    fn trace(&self, key: &Key, found: &[u8], traces: Traces) -> Attempt<Provenance> {
        let (copy, since) = (self.turn.state.copy(key), self.copy_since(key)?);
        let (content, current) = (Content::of(Some(found)), self.turn.state.artifact(key).content);
        // As `git restore --source` and `git stash pop` leave it.
        if traces.is_stored && content != current && self.last_version_with(key, content)?.is_some()
        {
            return Ok(Provenance::Git);
        }
        // A rebase writes the file again, and `git gc` takes the object's time away.
        let written = traces.written.filter(|_| traces.committed.is_none_or(|at| at <= since));
        let switched = traces.switched.filter(|(_, text)| text != found);
        let Some((_, text)) =
            [written, switched].into_iter().flatten().find(|(at, _)| *at >= since)
        else {
            return Ok(Provenance::Edit);
        };
        if text == found {
            return Ok(Provenance::Git);
        }
        // An editor may still have had the copy open.
        let known = self.bytes_of(key, copy.version)?.flatten();
        let is_of_copy = Content::of(Some(&text)) == copy.content
            || slice(&known).is_some_and(|it| distance(it, found) <= distance(&text, found));
        Ok(if is_of_copy { Provenance::Edit } else { Provenance::EditOf(text) })
    }
}

/// How many lines only one of them has.
fn distance(one: &[u8], other: &[u8]) -> usize {
    let [one, other] =
        [one, other].map(|text| text.split(|byte| *byte == b'\n').collect::<HashSet<_>>());
    one.symmetric_difference(&other).count()
}

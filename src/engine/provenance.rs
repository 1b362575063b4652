//! Whether git or a person changed a copy of a shared file, and what the person began with.

use std::collections::HashSet;

use super::revisions::slice;
use super::{Attempt, Stop, txn::Txn};
use crate::protocol::{Content, Key};
use crate::seams::{Origin, Place, Traces};

#[derive(PartialEq)]
pub enum Provenance {
    /// Of what the copy was last known to hold.
    Edit,
    /// Of this text, which git had put there unseen.
    EditOf(Vec<u8>),
    Git,
    Conflict,
}

impl Txn<'_> {
    pub(super) fn provenance(
        &self,
        key: &Key,
        place: Place<'_>,
        held: Option<&[u8]>,
    ) -> Attempt<Provenance> {
        Ok(match self.disk().origin(&key.path, place, held) {
            Origin::Unsettled => return Err(Stop::Again),
            Origin::Edit => Provenance::Edit,
            Origin::Git => Provenance::Git,
            Origin::Conflict => Provenance::Conflict,
            Origin::Traced(traces) => self.trace(key, held.unwrap_or_default(), traces)?,
        })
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
